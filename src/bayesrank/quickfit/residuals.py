"""Would some more terms improve a quick model? A score test that odd rows cannot pass alone.

Rows are whitened first, so that every family and design becomes ordinary least squares.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from bayesrank._support.arrays import Array
from bayesrank.design.weighting import Weighting
from bayesrank.quickfit.model import QuickModel

NOTHING_NEW = 1e-7  # the share of a term that the model's columns leave unexplained


class Gain(NamedTuple):
    chance: float = 1.0  # of as good a fit if the terms had no effect
    importance: float = 0.0  # on the scale of the draws
    square: float = 0.0  # about χ² with `degrees`, if they had none
    degrees: int = 0


def _orthonormal(terms: Array, others: Array | None = None, is_symmetric: bool = False) -> Array:
    """The part of (term, row) that the orthonormal `others` lack."""
    terms = terms / np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), 1e-150)
    if others is not None:
        terms = terms - (terms @ others.T) @ others
    sizes, axes = np.linalg.eigh(terms @ terms.T)
    sizes, axes = sizes[sizes > NOTHING_NEW], axes[:, sizes > NOTHING_NEW]
    # The symmetric root keeps each row close to its own term, so that classes can be compared.
    return ((axes / np.sqrt(sizes)) @ axes.T if is_symmetric else (axes / np.sqrt(sizes)).T) @ terms


def unit_means(codes: Array, roots: Array) -> Any:
    """Sparse, orthonormal (row, unit): how whitened rows move with their unit."""
    sizes = np.bincount(codes, roots**2)
    return sparse.csr_array((roots / np.sqrt(sizes)[codes], (np.arange(len(codes)), codes)))


class Whitened:
    """A quick model's rows, as if their errors were independent and alike. Axes go by predictor."""

    def __init__(self, model: QuickModel) -> None:
        self.model, family = model, model.family
        slopes, self.curvatures = model.derivatives()
        self.roots, self.copies = np.sqrt(self.curvatures), family.copies[model.rows]
        self._clusters = None
        if family.clusters is not None:
            self._clusters = Weighting(self.curvatures[0], family.clusters)
            sizes = np.bincount(family.clusters, self.curvatures[0])
            self._shares = 1 - (1 + model.cluster_variance * sizes[:, None]) ** -0.5
        working = slopes / self.curvatures + model.intercepts
        self.errors = np.vstack([self.whitened(each[None], k) for k, each in enumerate(working)])

    def whitened(self, terms: Array, k: int) -> Array:
        if (clusters := self._clusters) is not None:
            terms = terms - (self._shares * clusters.stratum_means(terms.T))[clusters.strata].T
        return terms * self.roots[k].astype(terms.dtype, copy=False)

    def dispersion(self, errors: Array, used: float) -> float:
        """The variance of whitened errors, from which `used` degrees of freedom were taken."""
        count = self.copies.sum()
        mean = (self.curvatures * errors**2 / self.copies).sum() / self.curvatures.sum()
        mean *= count / max(count - used, 1)
        return max(float(mean), 1e-12 if self.model.family.has_noise else 1)


class Residuals(Whitened):
    """`errors` are orthogonal to `bases`."""

    def __init__(self, model: QuickModel) -> None:
        super().__init__(model)
        self.bases = [np.empty((0, len(model.rows)))] * len(self.errors)
        self.leverages = np.zeros(self.errors.shape)
        self._take_in(model.columns)  # what shrinkage left of the model's own effects is no misfit

    def _take_in(self, terms: Array) -> None:
        new = [_orthonormal(self.whitened(terms, k), old) for k, old in enumerate(self.bases)]
        self.bases = list(map(np.vstack, zip(self.bases, new, strict=True)))
        self.errors = self.errors - [(b @ e) @ b for b, e in zip(new, self.errors, strict=True)]
        self.leverages = self.leverages + [np.einsum("ij,ij->j", each, each) for each in new]

    def after(self, terms: Array) -> "Residuals":
        """With these (term, row) in the model too, to first order."""
        later = copy.copy(self)
        later._take_in(self.model.centred(terms))
        return later

    @property
    def slopes(self) -> Array:
        """Of the log likelihood."""
        return self.errors * self.roots

    def _combined(self, scores: Array) -> float:
        """χ² from (predictor, term) normal scores. Classes' scores are correlated and dependent."""
        if len(scores) == 1:
            return float((scores**2).sum())
        slopes = self.slopes
        unit = slopes / np.maximum(np.linalg.norm(slopes, axis=1), 1e-150)[:, None]
        sizes, axes = np.linalg.eigh(unit @ unit.T)
        return float(((axes.T @ scores)[1:] ** 2).sum(axis=1) @ (1 / np.maximum(sizes[1:], 0.05)))

    def _among_units(
        self,
        codes: Array,
        new: list[Array],
        fits: Array,
        left: Array,
        variance: float,
        spare: float,
    ) -> tuple[float, float]:
        """The variance of a score and its degrees of freedom, when rows come in related units.

        What lies between units is judged by as few observations as the model has left of them.
        """
        used = between = scatter = 0.0
        for k, basis in enumerate(self.bases):
            means = unit_means(codes, self.roots[k])
            used += ((np.vstack([basis, new[k]]) @ means) ** 2).sum() / len(left)
            between += ((fits[k] @ means) ** 2).sum()
            scatter += ((left[k] @ means) ** 2).sum() / len(left)
        sums, total = np.bincount(codes, (left * fits).sum(axis=0)), (fits**2).sum()
        free, between = max(len(sums) - used, 1), min(between / total, 1)
        shared = between * scatter / free + (1 - between) * variance
        own = sums @ sums / total * (len(sums) / free) ** (2 * between)
        return max(variance, shared, own), 1 / (between**2 / free + (1 - between) ** 2 / spare)

    def gain(self, terms: Array) -> Gain:
        """Of adding (term, row) to the model.

        The scores' variance is the larger of the model's and the rows' own (HC3). So neither
        unequal variances nor a few outliers look like an effect.
        """
        terms, several = self.model.centred(terms), len(self.bases) > 1
        new = [_orthonormal(self.whitened(terms, k), b, several) for k, b in enumerate(self.bases)]
        scores = np.array([each @ errors for each, errors in zip(new, self.errors, strict=True)])
        fits = np.array([score @ each for score, each in zip(scores, new, strict=True)])
        own = np.array([np.einsum("ij,ij->j", each, each) for each in new])
        width, used = round(own.sum(axis=1).max()), (self.leverages + own).sum(axis=1).max()
        spare, total = self.copies.sum() - used, float((scores**2).sum())
        if not width or spare < 3 or not total > 0:
            return Gain()
        left = self.errors - fits
        stretched = left / np.maximum(1 - (self.leverages + own) / self.copies, 0.05)
        # A row that the terms fit by itself has no error left to show its variance.
        squares = stretched**2 + (own / self.copies * self.errors) ** 2
        variance = max(self.dispersion(left, used), (squares * fits**2 / self.copies).sum() / total)
        if (codes := self.model.family.related) is not None:
            variance, spare = self._among_units(codes, new, fits, left, variance, spare)
        degrees, square = width * max(len(scores) - 1, 1), self._combined(scores) / variance
        importance = self.model.importance(fits / self.roots * self.model.class_share)
        if not self.model.family.has_noise:  # rows that say nothing can have any fit
            typical = self.curvatures.sum() / self.model.weights.sum() / len(scores)
            importance = min(importance, total / typical)
        return Gain(float(fdtrc(degrees, spare, square / degrees)), importance, square, degrees)
