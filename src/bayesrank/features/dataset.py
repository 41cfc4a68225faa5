"""Data ready for a sampler, with the way back to the user's names and units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrank._arrays import Array
from bayesrank.design import Design
from bayesrank.features.encoder import Encoder
from bayesrank.features.outcome import Outcome


@dataclass
class Imputed:
    """The data under one imputation."""

    design: Design
    adjusters: Array  # (column, row), orthonormal and centred
    to_extras: Any  # sparse: see `Collector`
    is_linear: Array  # for each column of the design
    shift: Array  # see `Collector`
    filled: dict[int, Array]  # by column, the values that were put in its gaps

    @property
    def fixed(self) -> Array:
        """The unshrunk (column, row): the intercept's, of unit length, then the adjusters."""
        ones = np.ones(self.design.n_rows)
        return np.vstack([ones / self.design.weighted(ones).sum() ** 0.5, self.adjusters])


@dataclass
class Terms:
    """The columns of `coef_draws`. Every column of X has its place, in order.

    A term is `unit` times a recorded number: effect `source` if that is below the number of
    features, and an extra coefficient from there on. Source -1 is a column left out: always zero.
    """

    names: Array
    source: Array
    unit: Array
    feature: Array  # the feature that a term belongs to, or -1
    is_yes_no: Array  # whether it has two values, so that a fraction of a unit means nothing


@dataclass
class Curves:
    """For each spline variable, its centred effect at `grid` is `basis @ coefficients`."""

    names: Array
    feature: Array
    first_term: Array  # counted as if there were one linear predictor
    grid: Array  # (variable, point)
    basis: Array  # (variable, point, term)

    @classmethod
    def none(cls) -> "Curves":
        no_numbers = np.empty(0, int)
        return cls(
            np.empty(0, object), no_numbers, no_numbers, np.empty((0, 0)), np.empty((0, 0, 0))
        )


@dataclass
class Dataset:
    names: Array  # of the features
    outcome: Outcome
    encoder: Encoder
    imputed: list[Imputed]
    terms: Terms
    extra_owners: Array
    curves: Curves
    adjusted: list[str]
    #: Each feature's prior odds of a large effect, relative to an ordinary feature's.
    prior_odds: Array
