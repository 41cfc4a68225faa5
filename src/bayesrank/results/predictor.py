"""What is kept of the model for new rows."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.posterior.posterior import Posterior
from bayesrank.posterior.whole import Spread
from bayesrank.read.files.options import Habits
from bayesrank.read.lags import Lags
from bayesrank.read.outcome.target import Outcome
from bayesrank.results.incidence import Baseline
from bayesrank.results.latest import Latest
from bayesrank.results.noise import Noise
from bayesrank.terms.encoder import Encoder


@dataclass(frozen=True)
class FittedEffect:
    """What new rows need of a random effect."""

    column: str
    labels: list[str]
    means: Array  # each label's posterior mean, in the units of η
    #: The variance for a label that is not among those, over the effect's own.
    new_variance: float = 1.0
    # It is multiplied by (covariate - centre) / scale, if it has one.
    covariate: str | None = None
    centre: float = 0.0
    scale: float = 1.0
    variance: float = 0.0  # in the units of η
    #: For each label, the share of that variance that its rows leave.
    left: Array = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Predictor:
    """η = centre + scale × intercept + (terms - their centres) @ coefficients + offset."""

    encoder: Encoder
    outcome: dict[str, str]  # the name of the column in each role
    centre: float
    scale: float
    parameter_names: list[str]
    means: Array  # the posterior mean of every term's coefficient, in the data's units
    spread: Spread | None = None
    random_effects: list[FittedEffect] = field(default_factory=list)
    baseline: Baseline | None = None
    habits: Habits = field(default_factory=Habits)
    latest: Latest | None = None
    lags: Lags | None = None
    #: The largest target, if the data chose a log link. They cannot vouch for it beyond that.
    largest: float | None = None
    noise: Noise | None = None  # if an observation is a number
    limits: list[float | None] | None = None  # at which the target is censored
    #: For survival: the event's "label", or else the column that marked the "censored" rows.
    event: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, posterior: Posterior, outcome: Outcome) -> "Predictor":
        data, effects = posterior.data, []
        by_effect = zip(*posterior.sampled.random_means, strict=True)
        for effect, means in zip(outcome.study.random_effects, by_effect, strict=True):
            fitted = FittedEffect(
                effect.factor.name,
                effect.factor.labels,
                outcome.spread * np.mean(means, axis=0),
                float(effect.cluster_variances.mean()),
            )
            if own := effect.covariate:
                fitted = replace(fitted, covariate=own.name, centre=own.centre, scale=own.scale)
            effects.append(fitted)
        is_tamed = outcome.is_family_chosen and outcome.family.link.is_unbounded
        return cls(
            data.encoder,
            {role: variable.name for role, variable in outcome.columns.items()},
            outcome.centre,
            outcome.spread,
            list(data.response.parameter_names),
            posterior.means[data.terms.source] * data.terms.unit,
            posterior.spread,
            effects,
            largest=float(outcome.response.y.max()) if is_tamed else None,
        )

    @property
    def bounds(self) -> tuple[float, float]:
        lower, upper = self.limits or (None, None)
        return -np.inf if lower is None else lower, np.inf if upper is None else upper

    def tamed(self, means: Array) -> Array:
        """Past `largest`, they go on along the exponential's tangent."""
        if not (top := self.largest):
            return means
        return np.minimum(means, top * (1 + np.log(np.maximum(means / top, 1))))

    def without_labels(self) -> "Predictor":
        """To which every cluster is new."""
        none = np.empty(0)
        effects = [replace(each, labels=[], means=none, left=none) for each in self.random_effects]
        return replace(self, random_effects=effects)
