"""The posterior to be sampled, and draws from it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.workers import SERIAL, Workers
from bayesrank.design import Design, compress
from bayesrank.design.weighting import copied
from bayesrank.families import Family, Gaussian, Response, Target
from bayesrank.priors import Prior
from bayesrank.samplers.effects import Effects, split_effects
from bayesrank.samplers.prior_tables import CELLS, GRID, REACH, PriorTables, cumulative, quantiles
from bayesrank.samplers.slab import squared_steps
from bayesrank.samplers.summary import Summary
from bayesrank.study import RandomEffect, Study

# A perfect fit has no proper posterior, so σ² is kept above this share of the target's variance.
NOISE_FLOOR = 1e-10
FLOOR_BESIDE_SLOPES = 1e-6  # only their priors tell random slopes from the fixed one
# Without σ, flat priors fail under separation. These standard deviations are wide on a log scale.
INTERCEPT_SD = 100.0
ADJUSTED_SD = 10.0
ROW_SD = 15.0  # with a log link, the most that the adjusters together give one row's η


def noise_floor(study: Study) -> float:
    return FLOOR_BESIDE_SLOPES if study.sloped else NOISE_FLOOR


def gaussian_rows(y: Array) -> Response:
    """Of rows that were transformed to be independent and alike."""
    return Response(Gaussian(), Target(y), Study.independent(len(y)))


@dataclass(frozen=True)
class Model:
    """η = fixed'γ + Xβ, with unit-length rows in `fixed`: the intercept, then the adjusters."""

    design: Design
    fixed: Array
    response: Response
    prior: Prior
    n_rows: int  # observations, which the design's rows may be weighted or compressed to stand for
    fixed_precisions: Array
    noise_prior: tuple[float, float]  # the shape and scale of an inverse gamma on σ²
    slab: float
    slabs: Array  # what the slab adds to each feature's prior precision
    #: Each feature's prior odds of a large effect, relative to an ordinary feature's.
    odds: Array | float = 1.0
    #: Each one's share of an ordinary feature's prior variance.
    shares: Array | float = 1.0
    #: How many clusters each one stands for. See `cluster_summary`.
    cluster_counts: Array | float = 1.0
    #: Random effect s has the columns fixed[random_starts[s]:random_starts[s + 1]].
    random_starts: tuple[int, ...] = ()
    #: If the design's rows only stand for those of `response`.
    summary: Summary | None = None

    @classmethod
    def of(
        cls,
        design: Design,
        adjusters: Array,
        response: Response,
        prior: Prior,
        odds: Array | float = 1.0,
        shares: Array | float = 1.0,
        workers: Workers = SERIAL,
        are_indicators: Array | bool = False,
    ) -> "Model":
        family, study = response.family, response.study
        n = round(study.weights.sum())
        fixed = np.vstack([np.full(design.n_rows, n**-0.5), adjusters])
        precisions = 1 / (n * np.array([INTERCEPT_SD] + [ADJUSTED_SD] * len(adjusters)) ** 2)
        if family.link.is_unbounded and len(adjusters):
            # A level whose counts are all zero has only its prior, and exp(η) soon overflows.
            reach = (adjusters**2).sum(axis=0).max()
            precisions[1:] = np.clip(reach / ROW_SD**2, precisions[1:], 1 / n)
        noise_prior = (0.0, n * noise_floor(study) / 2 if family.has_noise else 0.0)
        if family.has_noise:
            precisions[:] = 0
        slab = family.default_slab if prior.slab is None else prior.slab
        slabs = np.zeros(design.n_features)
        if slab < math.inf:
            slabs = squared_steps(design, response.scores, workers, are_indicators) / (n * slab**2)
            if family.is_separable:
                prior = prior._for_classes(n, design.n_features)
        if family.is_gaussian and study.is_weighted and not study.random_effects:
            # Rows times the roots of their weights need none, so they suit every Gaussian method.
            roots = np.sqrt(study.weights)
            design = Design.of(copied(design, lambda rows: rows * roots[:, None]), design.starts)
            fixed, response = fixed * roots, gaussian_rows(response.y * roots)
        return cls(
            design, fixed, response, prior, n, precisions, noise_prior, slab, slabs, odds, shares
        )

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def study(self) -> Study:
        return self.response.study

    @cached_property
    def effects(self) -> Effects:
        return split_effects(self.study)

    @property
    def n_predictors(self) -> int:
        return self.response.n_predictors

    def compressed(self, workers: Workers) -> "Model":
        """The same Gaussian posterior on about p rows, so that draws stop costing O(n)."""
        design, extra = compress(self.design, np.vstack([self.fixed, self.response.y]), workers)
        response = gaussian_rows(extra[-1].copy())
        return replace(self, design=design, fixed=extra[:-1].copy(), response=response)

    def with_random_columns(self, effects: tuple[RandomEffect, ...]) -> "Model":
        """These effects become columns whose precision is learned."""
        sets = [effect.columns() for effect in effects]
        if not sets:
            return self
        starts = np.cumsum([len(self.fixed), *map(len, sets)])
        return replace(
            self,
            fixed=np.vstack([self.fixed, *sets]),
            fixed_precisions=np.append(self.fixed_precisions, np.ones(starts[-1] - starts[0])),
            random_starts=tuple(starts.tolist()),
        )

    def standing_for(self, n_rows: int) -> "Model":
        """The Gaussian model of `n_rows` rows that have the same correlations as these."""
        ratio = n_rows / self.n_rows
        return replace(
            self,
            response=gaussian_rows(self.response.y * math.sqrt(ratio)),
            n_rows=n_rows,
            noise_prior=(self.noise_prior[0], self.noise_prior[1] * ratio),
            slabs=np.full(self.design.n_features, 1 / (n_rows * self.slab**2)),
        )

    @property
    def has_slab(self) -> bool:
        return self.slab < math.inf

    @cached_property
    def tables(self) -> PriorTables:
        prior, (n, p) = self.prior, (self.design.n_rows, self.design.n_columns)
        unit = prior._global_unit(self.n_rows, self.design.n_features)
        overall = prior._global_log_density(GRID - math.log(unit), self.design.n_features)
        if abs(GRID[overall.argmax()]) > REACH - 20:
            raise InputError(
                f"{prior!r} puts the overall shrinkage beyond what can be computed. Use settings "
                "nearer to the defaults."
            )
        local = prior._local_log_density(GRID)
        below = cumulative(local)
        known = quantiles(below, np.arange(CELLS + 1) / CELLS)
        # All but about n features are too small to be told from noise.
        small = np.minimum(known, quantiles(below, max(1 - n / p, 0))).mean()
        is_continuous = prior._has_local_scales and not prior._has_indicators
        background = max(p / n - 1, 0) * (small if is_continuous else 1) / 2
        units = self.shares * self.design.widths**-prior._width_power
        if prior._has_cauchy_tails:  # under which the odds of a large effect go with the scale
            units = units * np.square(self.odds)
        return PriorTables(
            overall,
            local,
            below,
            known,
            prior._has_local_scales,
            units,
            self.design.has_groups or bool((units != 1).any()),
            self.slabs,
            self.has_slab,
            self.fixed_precisions,
            *self.noise_prior,
            background,
            prior._has_indicators,
            prior._inclusion_log_odds(self.design.n_features * self.n_predictors),
            np.log(np.broadcast_to(self.odds, self.design.n_features)) * prior._has_indicators,
            max(self.design.n_features / self.n_rows, 1.0),
        )

    def prior_variances(self, scale: float, local: Array) -> Array:
        """One for each column."""
        raw = scale * self.tables.units * local
        return self.design.per_column(raw / (1 + raw * self.slabs))


class Batch(NamedTuple):
    """Consecutive draws from one chain, on the scale of the design."""

    coefs: Array  # (draw, predictor, column)
    fixed: Array  # (draw, predictor, unshrunk column)
    monitors: Array  # (draw, 2): log τ, and the sampling variance of a lone coefficient
    parameters: Array  # (draw, k): the family's own, as named by `Family.parameter_names`
    variances: Array  # (draw, random effect)
    #: (draw, feature): which have a large effect, if the prior `_has_indicators`. It stays last.
    included: Array | None = None

    def at(self, span: slice) -> "Batch":
        return Batch._make(None if part is None else part[span] for part in self)


def storage_type(n_columns: int) -> type[np.floating]:
    """Draws are kept in single precision once there are enough for memory to matter."""
    return np.float64 if n_columns <= 256 else np.float32
