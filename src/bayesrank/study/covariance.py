"""The covariance of the rows' errors, with estimates of all its parts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.study.random_effect import RandomEffect
from bayesrank.study.relatives import Relatives
from bayesrank.study.series import Series
from bayesrank.study.steps import Deflation, Scaling, Step
from bayesrank.study.whitening import Whitening

FREE = 1e3  # standard errors, in a prior that leaves a coefficient to the data


@dataclass(frozen=True)
class Covariance:
    """A row's own noise, plus random effects, a series and kinship.

    Each part's variance is a ratio to that of the average row's noise.
    """

    effects: tuple[RandomEffect, ...] = ()
    ratios: tuple[float, ...] = ()
    series: Series | None = None
    relatives: Relatives | None = None
    #: Whether the sampler learns the effects' variances itself, and only quick fits use these. If
    #: not, it samples the rows as this covariance whitens them.
    is_sampled: bool = False
    #: Whether a row's precision is that of its whole error. If not, it is that of its own noise.
    is_marginal: bool = True

    @cached_property
    def shares(self) -> Array:
        """What each effect adds to an average row's variance."""
        return np.multiply(self.ratios, [np.mean(each.row_variances) for each in self.effects])

    @cached_property
    def total(self) -> float:
        """The variance of an average row's whole error."""
        in_time = self.series.ratio * self.series.share if self.series else 0.0
        genetic = self.relatives.ratio if self.relatives else 0.0
        return float(1 + self.shares.sum() + in_time + genetic)

    def _stays_within(self, codes: Array) -> bool:
        """Whether the steps before the effects' keep these clusters apart."""
        if self.relatives is not None:
            return False
        if self.series is None:
            return True
        units = self.series.timeline.units
        cluster_of_unit = np.zeros(units.max() + 1, codes.dtype)
        cluster_of_unit[units] = codes
        return np.array_equal(cluster_of_unit[units], codes)

    def _with_effects(self, whitening: Whitening) -> Whitening:
        """Those of the first factor cost little, as each touches one cluster."""
        first, spreads = self.effects[0].factor, np.sqrt(self.ratios / whitening.precisions.mean())
        by_cluster, dense = [], []
        for effect, spread in zip(self.effects, spreads, strict=True):
            is_own = effect.factor.name == first.name and effect.precision is None
            if is_own and self._stays_within(first.codes):
                by_cluster.append(np.full(len(first.codes), spread) * effect.multipliers)
            else:
                dense.append(spread * effect.columns())
        if by_cluster:
            columns = whitening(np.array(by_cluster))
            whitening = whitening.then(Deflation.by_cluster(columns, first.codes))
        if dense:
            whitening = whitening.then(Deflation.of_columns(whitening(np.vstack(dense))))
        return whitening

    def whitening(self, precisions: Array) -> Whitening:
        steps: list[Step] = []
        if self.relatives is not None:
            steps.append(self.relatives.deflation())
        if self.series is not None:
            steps.append(self.series.innovations(precisions))
            if self.series.echoes:
                steps.append(self.series.autoregression)
        whitening = Whitening(precisions, steps=tuple(steps))
        if self.effects:
            whitening = self._with_effects(whitening)
        if self.series is not None and self.series.trend is not None:
            trend = whitening(self.series.trend)
            whitening = whitening.then(Deflation.of_columns(FREE * trend / np.linalg.norm(trend)))
        return (
            whitening.then(Scaling(1 / self.total, len(precisions)))
            if self.is_marginal
            else whitening
        )

    def solved(self, whitening: Whitening, errors: Array) -> Array:
        """V⁻¹ times the errors, where V has each row's own noise at the precisions' scale."""
        return whitening.transposed(whitening(errors)) / (self.total if self.is_marginal else 1)

    def predicted(self, whitening: Whitening, errors: Array) -> list[Array]:
        """Each effect's best linear predictions for its clusters."""
        solved = self.solved(whitening, errors) / whitening.precisions.mean()
        found = []
        for effect, ratio in zip(self.effects, self.ratios, strict=True):
            sums = ratio * np.bincount(effect.factor.codes, solved * effect.multipliers)
            found.append(sums if effect.precision is None else effect.root @ (sums @ effect.root))
        return found

    def on_rows(self, rows: Array) -> "Covariance":
        """Every cluster must keep a row. Relatives cannot be subset."""
        assert self.relatives is None
        effects = tuple(each.on_rows(rows) for each in self.effects)
        return replace(self, effects=effects, series=self.series and self.series.on_rows(rows))
