"""All that sampling gave, in the form that the later stages read."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Credit
from bayesrank.draws.kept import Draws, by_imputation
from bayesrank.posterior.effects import importance_of
from bayesrank.posterior.leading import Leading
from bayesrank.posterior.whole import Spread
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.outcome import Sampled
from bayesrank.terms.dataset import Dataset


@dataclass(frozen=True)
class Widening:
    """What the rows showed beyond the model's own account of its noise."""

    inflation: Array  # of each feature's sampling variance
    by_predictor: Array  # the same, as (predictor, feature)
    features: Array  # those that have `variance_ratios`
    #: (imputation, draw, feature): the population's variance of a feature's part, over the rows'.
    variance_ratios: Array


@dataclass(frozen=True)
class State:
    """Of a series, as its rows leave it."""

    times: Array  # each unit's last
    errors: Array  # the part of its error then that lasts
    slope: float  # of any trend, which is zero at the time `centre`
    centre: float
    level: float  # the mean error. That of a walk can be far from zero


@dataclass(frozen=True)
class Independent:
    """What the sampler saw, if the study's covariance whitened the rows."""

    models: list[Model]
    inflation: Array  # each part's sampling variance, over the usual one
    latest: State | None


@dataclass(frozen=True)
class Posterior:
    """Lists have an entry for each imputation. Figures are on the scale of `draws`."""

    data: Dataset
    models: list[Model]  # whose rows may be compressed
    sampled: Sampled
    draws: Draws
    leading: Leading
    whole: list[Batch]  # a few draws of every coefficient
    #: Of the features' effects, and then of the extra coefficients.
    means: Array
    variances: Array
    spread: Spread | None  # for predictions, if not all draws were kept
    independent: Independent | None = None
    explained: Array = field(default_factory=lambda: np.empty(0))  # draws of R²
    widening: Widening | None = None

    @property
    def credit(self) -> Credit:
        return self.data.credit

    @property
    def sampled_models(self) -> list[Model]:
        """Their columns' correlations say which features the data cannot tell apart."""
        return self.models if self.independent is None else self.independent.models

    @property
    def effect_unit(self) -> float:
        """Turns an effect into a standard deviation of the linear predictor."""
        return self.data.spread / math.sqrt(self.models[0].n_rows)

    @property
    def inflation(self) -> Array:
        return np.ones(self.credit.n_features) if self.widening is None else self.widening.inflation

    @cached_property
    def importances(self) -> Array:
        """(imputation, feature): mean squared effects from before widening.

        So doubt raises no feature.
        """
        pairs = zip(self.models, self.sampled.squares, strict=True)
        return np.array([importance_of(m.design, self.credit, squares) for m, squares in pairs])

    @cached_property
    def importance(self) -> Array:
        return self.importances.mean(axis=0)

    @cached_property
    def degrees(self) -> Array:
        """How many free coefficients each feature has.

        A sparse prior takes a remainder or a doubtful term away unless the data show it, so those
        count by their share.
        """
        model, widths = self.models[0], self.models[0].design.widths * 1.0
        if model.prior._is_sparse:
            sizes = model.design.importance(self.sampled.squares[0])
            is_unlikely = self.data.parts_where(lambda term: term.is_remainder or term.is_doubtful)
            for part in np.flatnonzero(is_unlikely).tolist():
                own = sizes[self.credit.features_of(part)].min()
                widths[part] *= sizes[part] / (sizes[part] + own)
        response = self.data.response
        return self.credit.totals(widths) * (
            response.n_free if response.family.link.per_class else 1
        )

    @property
    def leading_features(self) -> Array:
        """Those that the leading parts count towards, if their draws were kept."""
        features = [
            f for part in self.leading.parts.tolist() for f in self.credit.features_of(part)
        ]
        return np.intersect1d(features, self.draws.tracked).astype(int)

    def squared_effects(self, features: Array, step: int = 1) -> Array:
        """(imputation, draw, feature), for tracked features and every `step`th draw."""
        effects = self.draws.effects[..., np.searchsorted(self.draws.tracked, features)]
        return by_imputation(effects, len(self.models))[:, ::step] ** 2
