"""Least squares on whitened rows, to which a fit of any family and study design reduces.

The search for terms, the test for evidence, the sandwich and the checks all read such a fit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.forward import ForwardSelection
from bayesrank.study import Whitening

NOTHING_NEW = 1e-7  # the share of a term that the fit's columns leave unexplained
LEAST_PRECISION = 1e-11  # of a column's own, so that identical columns have a covariance


def inverse_root(gram: Array, least: float, is_symmetric: bool = False) -> Array:
    """R, such that R gram R' is the identity in the directions in which `gram` exceeds `least`."""
    sizes, axes = np.linalg.eigh(gram)
    axes = axes[:, sizes > least]
    root = (axes / np.sqrt(sizes[sizes > least])).T
    return axes @ root if is_symmetric else root


@dataclass(frozen=True)
class WhitenedFit:
    """For one predictor. Arrays run along the whitened rows, and the hat matrix is basis' basis."""

    whitening: Whitening
    basis: Array  # (direction, row)
    errors: Array

    @classmethod
    def least_squares(cls, whitening: Whitening, columns: Array, response: Array) -> "WhitenedFit":
        """Of `response` on (column, row). Neither is whitened yet."""
        empty = cls(whitening, np.empty((0, columns.shape[1])), whitening(response))
        return empty.extended(columns)

    @cached_property
    def leverage(self) -> Array:
        return np.einsum("ij,ij->j", self.basis, self.basis)

    def projected_out(self, whitened: Array) -> Array:
        return whitened - (whitened @ self.basis.T) @ self.basis

    def residualised(self, terms: Array) -> Array:
        """Whitened, and without what the fit's columns explain."""
        return self.projected_out(self.whitening(terms))

    def new_directions(self, terms: Array, is_symmetric: bool = False) -> Array:
        """Orthonormal rows that span what (term, row) would add.

        A symmetric root keeps each row close to its own term, so that classes can be compared.
        """
        terms = self.whitening(terms)
        terms = terms / np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), 1e-150)
        terms = self.projected_out(terms)
        return inverse_root(terms @ terms.T, NOTHING_NEW, is_symmetric) @ terms

    def extended(self, terms: Array) -> "WhitenedFit":
        """With these (term, row) in the fit too, unshrunk."""
        new = self.new_directions(terms)
        errors = self.errors - (self.errors @ new.T) @ new
        return WhitenedFit(self.whitening, np.vstack([self.basis, new]), errors)

    def forward_selection(self, candidates: Array) -> ForwardSelection:
        """Among (candidate, row), beyond the fit's own columns."""
        return ForwardSelection(self.whitening(candidates), self.errors, self.basis)

    def rough_gains(self, terms: Array) -> Array:
        """(candidate, k): the squares that each of (candidate, term, row) gains by its first k + 1.

        Single precision makes this quick, so it is for choosing what to test with care.
        """
        count, width, n_rows = terms.shape
        whitened = self.whitening(terms.reshape(-1, n_rows)).astype(np.float32, copy=False)
        known = (whitened @ self.basis.T.astype(np.float32)).reshape(count, width, -1)
        scores = (whitened @ self.errors.astype(np.float32)).reshape(count, width, 1)
        whitened = whitened.reshape(terms.shape)
        grams = (whitened @ whitened.transpose(0, 2, 1)).astype(float)
        grams += (1e-4 * grams + 1e-20) * np.eye(width) - known @ known.transpose(0, 2, 1)
        steps = np.linalg.solve(np.linalg.cholesky(grams), scores)[..., 0]
        return np.cumsum(steps**2, axis=1)


@dataclass(frozen=True)
class PenalisedFit(WhitenedFit):
    """At the posterior mode, under independent normal priors with these `precisions`."""

    columns: Array  # whitened
    precisions: Array
    root: Array  # basis = root @ columns

    @classmethod
    def at_mode(
        cls, whitening: Whitening, columns: Array, errors: Array, precisions: Array
    ) -> "PenalisedFit":
        """Neither the (column, row) nor the errors are whitened yet."""
        columns = whitening(columns)
        gram = columns @ columns.T
        lengths = np.diag(gram) + precisions + 1e-300
        precisions = precisions + LEAST_PRECISION * lengths
        scales = lengths**-0.5
        scaled = (gram + np.diag(precisions)) * np.outer(scales, scales)
        root = np.linalg.inv(np.linalg.cholesky(scaled)) * scales
        return cls(whitening, root @ columns, whitening(errors), columns, precisions, root)

    @cached_property
    def covariance(self) -> Array:
        """Of the coefficients, if the model is right."""
        return self.root.T @ self.root

    @cached_property
    def sensitivities(self) -> Array:
        """(column, row): how far each coefficient moves with each whitened error."""
        return self.root.T @ self.basis
