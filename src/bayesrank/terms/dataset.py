"""Data ready for a sampler, with the way back to the user's names and units."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Credit, Design
from bayesrank.families import Response
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.term import Term


@dataclass(frozen=True)
class Imputed:
    """The data under one imputation."""

    design: Design
    adjusters: Array  # (column, row), orthonormal and centred
    to_extras: Any  # sparse: maps the design's and then the adjusters' coefficients to the extras
    #: Each imputation centres its columns a little differently. This @ extras moves its intercept
    #: to their common centre.
    shift: Array
    #: Sparse (column, held term): the design's columns, then the adjusters', from centred terms.
    to_terms: Any

    @property
    def fixed(self) -> Array:
        """The unshrunk (column, row): the intercept's, of unit length, then the adjusters."""
        ones = np.ones(self.design.n_rows)
        return np.vstack([ones / self.design.weighted(ones).sum() ** 0.5, self.adjusters])


@dataclass(frozen=True)
class TermTable:
    """The columns of `coef_draws`, then any doubtful terms. Each column of X has its place.

    A term is `unit` times a recorded number: effect `source` if that is below the number of
    features, and an extra coefficient from there on. Source -1 is a column left out: always zero.
    """

    names: Array
    source: Array
    unit: Array
    feature: Array  # the feature that a term belongs to, or -1
    is_yes_no: Array  # whether it has two values, so that a fraction of a unit means nothing
    #: Whether the data added it to a feature, whose own term then keeps its meaning.
    is_added: Array
    #: For each term with two values, the lower if they are one unit apart, and otherwise NaN.
    noes: Array = field(default_factory=lambda: np.empty(0))

    def lone(self, n_features: int) -> Array:
        """For each feature its term, or -1 if it has several. Any that the data added aside."""
        owned = np.flatnonzero((self.feature >= 0) & ~self.is_added)
        lone = np.empty(n_features, int)
        lone[self.feature[owned]] = owned
        return np.where(np.bincount(self.feature[owned], minlength=n_features) == 1, lone, -1)


@dataclass(frozen=True)
class Curves:
    """For each column with a shape, its centred effect at `grid` is `basis @ coefficients`."""

    names: Array
    feature: Array
    #: (variable, piece), counted as for one linear predictor, and padded with the first.
    terms: Array
    grid: Array  # (variable, point)
    basis: Array  # (variable, point, term)

    @classmethod
    def none(cls) -> "Curves":
        terms, grid = np.empty((0, 0), int), np.empty((0, 0))
        return cls(np.empty(0, object), np.empty(0, int), terms, grid, np.empty((0, 0, 0)))


@dataclass(frozen=True)
class Periods:
    ends: list[float]  # of all but the last
    scores: list[float]  # they rise by one a period
    rows: Array  # the row of the table that each spell belongs to


@dataclass(frozen=True)
class Dataset:
    names: Array  # of the features
    response: Response
    spread: float  # of a numeric target, which `response` has in these units
    encoder: Encoder
    imputed: list[Imputed]
    terms: TermTable
    extra_owners: Array
    curves: Curves
    adjusted: list[str]
    credit: Credit
    #: The terms of each part of the design that comes after those of the columns themselves.
    parts: list[Term]
    #: Each part's prior odds of a large effect, relative to an ordinary feature's.
    prior_odds: Array
    observed: Array  # each part's share of rows that were not imputed
    #: Whether the terms that the data chose are by themselves evidence that something matters.
    has_evident_terms: bool = False
    periods: Periods | None = None  # if an effect changes with time

    @property
    def design(self) -> Design:
        """Of the first imputation. Every other has the same parts, of the same widths."""
        return self.imputed[0].design

    def parts_where(self, holds: Callable[[Term], bool]) -> Array:
        """For each part of the design, whether it has added terms of which that holds."""
        n_own = self.design.n_features - len(self.parts)
        return np.append(np.zeros(n_own, bool), np.array(list(map(holds, self.parts)), bool))

    @property
    def are_indicators(self) -> Array:
        return self.parts_where(lambda each: each.is_indicator)

    @property
    def prior_shares(self) -> Array:
        """Of an ordinary prior variance. A feature gains none from terms that it was asked for."""
        owners = np.arange(self.design.n_features)
        for part, features in enumerate(self.credit.added, self.credit.n_features):
            if not self.parts[part - len(owners)].is_chosen:
                owners[part] = features[0]
        shares = 1 / np.bincount(owners)[owners]
        shares[len(owners) - len(self.parts) :] *= [each.support for each in self.parts]
        return shares
