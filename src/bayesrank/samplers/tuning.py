"""Learn how to make a model's chains mix faster. They pool this, but not their states."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import NEAR_COPY
from bayesrank._support.workers import spans
from bayesrank.design import Design
from bayesrank.samplers import collinearity, cost
from bayesrank.samplers.chain import NOT_ATTACHED
from bayesrank.samplers.model import Model
from bayesrank.samplers.moves.surrogate import LEAST_WEIGHT
from bayesrank.samplers.prior_tables import quantiles
from bayesrank.samplers.schedule import Schedule
from bayesrank.samplers.sizes import OFFERS, by_width
from bayesrank.samplers.solvers.swept import TETHER
from bayesrank.samplers.state import (
    CLUSTERS,
    COLLAPSED,
    EXPANSIONS,
    HAMILTONIAN,
    SWEEP,
    WIDE,
    WORKING_SET,
    Chain,
    Mix,
    Range,
    Tuning,
)

NEIGHBOURHOODS = 64  # leaders whose near-copies are proposed as often as they are
PLACES_A_FEATURE = 4  # among the proposals, on average
MOST_COMPARED = 10_000  # features, each with all the others
MOST_WEIGHT, MOST_MEAN_WEIGHT = 16.0, 4.0
# Shares of the corrections that should pass.
BLOCK_ACCEPTANCE, SWEEP_ACCEPTANCE, PATH_ACCEPTANCE = 0.55, 0.7, 0.8

HELD, HIGHEST_WHEN_WIDE = Range(1.5, 25), 300  # the second with noise, at p = 32n
HELD_BESIDE_CHOSEN_SET = Range(0.3, 6)
SWEPT_MIX = Mix(0.65, 0.2, 0.0, 8, Range(3, 50))
CHOSEN_SET_MIX = replace(SWEPT_MIX, search=10)  # with noise
DIRECT_MIX = Mix(0.6, 0.3, 0.0, 6, Range(1, 20))
WIDE_DIRECT_MIX = Mix(0.3, 0.5, 0.0, 6, Range(0.3, 10))
REDRAWS_ONLY = Mix(1.0, 0.0, 0.0, 0, HELD)  # for a prior without local scales
PUT_OFF_ABOVE = 160
PAIR_SHARE, DIVISION_SHARE = 0.05, 0.12
LONE_SHARE = 0.5  # of the proposals without noise: those that follow each feature's fit alone


def _near_copies(design: Design, widest: int) -> Array:
    """Each feature with its closest match, if that is close. Many are compared only in runs."""
    narrow, pairs = np.flatnonzero(design.widths <= widest), [np.empty((0, 2), np.int64)]
    for run in spans(len(narrow), MOST_COMPARED**2 // max(len(narrow), MOST_COMPARED)):
        among = design.of_features(narrow[run])
        for span in spans(among.n_features, 256):
            own = np.arange(span.start, span.stop)
            likeness = among.overlaps(own)
            likeness[own - span.start, own] = 0
            found = narrow[run][np.column_stack([own, likeness.argmax(axis=1)])]
            pairs.append(found[likeness.max(axis=1) > NEAR_COPY**2])
    return np.ascontiguousarray(np.unique(np.sort(np.vstack(pairs), axis=1), axis=0))


def _rate_for(values: Array, widths: Array, wanted: float) -> float:
    """The rate at which features of these λ² bring about `wanted` columns to the working set."""
    rate = wanted / max(float(values @ widths), 1e-300)
    for _ in range(100):  # Newton's method climbs a concave curve from below
        missed = np.exp(-rate * values)
        short, slope = wanted - (1 - missed) @ widths, (values * missed) @ widths
        if short < 0.02 * wanted or slope <= 0:
            break
        rate += short / slope
    return float(rate)


def _growth(accepted: float, tried: float, wanted: float, power: float) -> float:
    """The factor for a length, if minus the log of its acceptance grows as its 1/power."""
    if not tried:
        return 1.0
    share = (accepted + wanted) / (tried + 1)
    return float(np.clip((math.log(wanted) / math.log(share)) ** power, 0.25, 4))


def _is_tethered(chain: Chain) -> bool:
    """Whether a coefficient is too large for the working set to remove it in one step."""
    largest = np.abs(chain.coefs[0, : len(chain.squares)]).max()
    return bool(TETHER * largest**2 > 0.1 * chain.noise)


class Tuner:
    def __init__(self, model: Model) -> None:
        self.model, self.shape = model, cost.Shape.of(model.design)
        self.schedule = Schedule.of(model, self.shape)
        self.importance = np.zeros(model.design.n_features)
        self.jump_centres = np.zeros(model.design.n_features)
        self.places = np.ones(model.design.n_features, np.int64)
        self.unit, self.step_size = 1 / model.family.information, 0.8
        self.sweep_chunk = model.design.n_features / 8
        self.wide_chunk = model.design.n_columns if model.family.has_noise else 32.0
        self.most_rate, self.most_weight, self.cluster_step = 1.0, 1.0, 0.6
        self._crowded_draws, self._draws = 8, 32  # a guess steadies the first few
        self._crowding = 0.0
        if model.design.widths.max() > self.schedule.widest:
            has_noise = model.family.has_noise
            offset = collinearity.offset_by_widest(model) if has_noise else None
            self.schedule.subspace = offset or collinearity.below(model, collinearity.NULL)

    @cached_property
    def pairs(self) -> Array:
        """Only a solver that always has both features can move them together."""
        is_useful = self.schedule.is_collapsed or not self.schedule.set_size
        if is_useful and self.model.prior._is_sparse:
            return _near_copies(self.model.design, self.schedule.widest)
        return np.empty((0, 2), np.int64)

    @cached_property
    def _lone_promise(self) -> Array:
        """By rank of correlation with the target, since a rarely proposed feature sticks."""
        design, scores = self.model.design, self.model.response.scores
        fits = design.per_feature((design.correlate(design.weighted(scores)) ** 2).sum(axis=0))
        promise = 1 / (np.argsort(np.argsort(-fits)) + 5.0) ** 1.3
        return promise / promise.mean()

    @cached_property
    def crowded(self) -> float:
        """The τ² at which somewhat more features than rows are above the noise."""
        share = min(1.3 * self.shape.n_rows / self.shape.n_columns, 0.5)
        return 1 / float(quantiles(self.model.tables.local_below, 1 - share))

    def tuning(self) -> Tuning:
        schedule, shape = self.schedule, self.shape
        each, shared = schedule.per_predictor(), schedule.shared()
        proposals = np.repeat(np.arange(len(self.places), dtype=np.int32), self.places)
        probabilities = self.places / len(proposals)
        pair, division = (PAIR_SHARE, DIVISION_SHARE) if len(self.pairs) else (0.0, 0.0)
        highest = math.exp(by_width(shape, *np.log([HELD.highest, HIGHEST_WHEN_WIDE])))
        large = Range(HELD.lowest, highest) if self.model.family.has_noise else HELD
        collapsed = Mix(0.0, 1 - schedule.visit_share - pair, pair, OFFERS, large)
        direct = DIRECT_MIX
        swept = replace(SWEPT_MIX, resize=SWEPT_MIX.resize - division)
        swept = replace(swept, pair=pair / 2, division=division)
        if schedule.set_size:
            swept, direct = SWEPT_MIX, WIDE_DIRECT_MIX
        if schedule.relies_on_chosen_set:
            swept, large = CHOSEN_SET_MIX, HELD_BESIDE_CHOSEN_SET
        if not self.model.prior._has_local_scales:
            swept = direct = REDRAWS_ONLY
        return Tuning(
            program=np.array([(m.kernel, m.argument, m.period) for m in each + shared], object),
            n_per_predictor=len(each),
            n_moves=len(each + shared),
            unit=self.unit,
            held=large,
            proposals=proposals,
            n_proposals=len(proposals),
            probabilities=probabilities,
            log_probabilities=np.log(probabilities),
            jump_centres=self.jump_centres,
            pairs=self.pairs,
            n_pairs=len(self.pairs),
            widest=schedule.widest,
            wide_chunk=math.ceil(self.wide_chunk),
            subspace=schedule.subspace or NOT_ATTACHED,
            parts=schedule.parts,
            sweep_chunk=math.ceil(self.sweep_chunk),
            set_size=schedule.set_size,
            most_rate=self.most_rate,
            swept_mix=swept,
            put_off_above=PUT_OFF_ABOVE,
            block_moves=math.ceil(schedule.block_moves),
            step_size=self.step_size,
            cluster_step=self.cluster_step,
            direct_mix=direct,
            collapsed_mix=collapsed,
            collapsed_moves=schedule.collapsed_moves,
            scale_steps=schedule.scale_steps,
            crowded=self.crowded,
            most_weight=self.most_weight,
        )

    def adapt(self, chains: list[Chain], squares: Array, log_taus: Array) -> None:
        """`squares` are summed over the chains' iterations since the last call."""
        design, schedule = self.model.design, self.schedule
        tried, accepted = np.sum([(chain.tried, chain.accepted) for chain in chains], axis=0)
        self.importance = 0.7 * self.importance + design.importance(squares)
        if schedule.set_size or schedule.is_collapsed:
            self._favour_leaders()
        elif self.model.prior._has_local_scales and not self.model.prior._has_indicators:
            means = design.per_feature(squares) / (len(log_taus) * self.model.n_predictors)
            self.jump_centres = np.maximum(
                means / design.widths / self.model.tables.units, self.jump_centres / 4
            )
        if self.model.family.has_noise:
            self._plan_collapsed_rounds(chains, log_taus, accepted[COLLAPSED], tried[COLLAPSED])
            if not schedule.is_nearly_perfect and any(map(_is_tethered, chains)):
                self._plan_for_perfect_fit()
        else:
            self._fit_surrogate(chains, tried[EXPANSIONS])
            if not chains[0].surrogate.is_settling:
                self._set_lengths(tried, accepted)
                schedule.is_capped |= any(map(self._is_capped, chains))
        if schedule.set_size:
            rates = [_rate_for(c.local[0], design.widths, schedule.set_size / 2) for c in chains]
            self.most_rate = float(np.median(rates))
        for chain in chains:
            chain.tried[:] = chain.accepted[:] = 0

    def _is_capped(self, chain: Chain) -> bool:
        rates = chain.scale * chain.local * self.model.tables.units * self.model.slabs
        return bool((rates > 1).mean() > 0.5)

    def _plan_for_perfect_fit(self) -> None:
        schedule = self.schedule
        schedule.is_nearly_perfect = True
        if schedule.subspace is None:
            schedule.subspace = collinearity.below(self.model, collinearity.WEAK)

    def _favour_leaders(self) -> None:
        """Propose features that have mattered, their near-copies, and any other now and then.

        The very best get no more than the other leaders, which are the slower to mix.
        """
        design, shape = self.model.design, self.shape
        count, even = round(2 ** by_width(shape, 1.5, 4.3)), by_width(shape, 0.35, 0.15)
        if not self.schedule.is_collapsed:  # a working set has room for many, and direct moves not
            count = self.schedule.set_size // (6 if self.model.family.has_noise else 20) + 1
        weights = np.minimum(self.importance, np.sort(self.importance)[-count:][0]) + 1e-300
        n_leaders = NEIGHBOURHOODS if self.model.family.has_noise else 2 * count
        leaders = np.argsort(-weights)[:n_leaders]
        likeness = np.square(np.square(design.overlaps(leaders)))
        weights = np.maximum(weights, (likeness * (weights[leaders, None] / 2)).max(axis=0))
        shares = (1 - even) * weights / weights.mean() + even
        if not (self.model.family.has_noise or self.model.summary):
            shares = (1 - LONE_SHARE) * shares + LONE_SHARE * self._lone_promise
        self.places = np.ceil(PLACES_A_FEATURE * shares).astype(np.int64)

    def _fit_surrogate(self, chains: list[Chain], count: float) -> None:
        """Match each row's mean slope and curvature."""
        parts = [chain.surrogate for chain in chains]
        sums = sum(np.array([s.predictor_sums, s.slope_sums, s.curvature_sums]) for s in parts)
        predictors, slopes, curvatures = np.divide(sums, count)
        weights = curvatures + LEAST_WEIGHT
        information = curvatures[:, : self.shape.n_rows].sum(axis=1).mean() / self.model.n_rows
        self.unit = 1 / max(information, 0.02)
        for chain, part in zip(chains, parts, strict=True):
            part.weights[:], part.response[:] = weights, predictors + slopes / weights
            part.predictor_sums[:] = part.slope_sums[:] = part.curvature_sums[:] = 0
            chain.working_set.is_current[:] = False

    def _set_lengths(self, tried: Array, accepted: Array) -> None:
        schedule, n_features = self.schedule, self.model.design.n_features
        moves = schedule.block_moves * _growth(
            accepted[WORKING_SET], tried[WORKING_SET], BLOCK_ACCEPTANCE, 1.5
        )
        was_whole = schedule.block_moves == schedule.swept_moves
        schedule.is_faithful = was_whole and accepted[WORKING_SET] > 0.7 * tried[WORKING_SET]
        schedule.block_moves = min(max(moves, 2), schedule.swept_moves)
        chunk = self.sweep_chunk * _growth(accepted[SWEEP], tried[SWEEP], SWEEP_ACCEPTANCE, 1.5)
        self.sweep_chunk = min(max(chunk, 8), n_features)
        chunk = self.wide_chunk * _growth(accepted[WIDE], tried[WIDE], SWEEP_ACCEPTANCE, 1.0)
        self.wide_chunk = min(max(chunk, 4), self.model.design.n_columns)
        growth = _growth(accepted[HAMILTONIAN], tried[HAMILTONIAN], PATH_ACCEPTANCE, 0.4)
        self.step_size = min(self.step_size * growth, 1.3)
        growth = _growth(accepted[CLUSTERS], tried[CLUSTERS], PATH_ACCEPTANCE, 0.4)
        self.cluster_step = min(self.cluster_step * growth, 1.6)

    def _plan_collapsed_rounds(
        self, chains: list[Chain], log_taus: Array, made: float, tried: float
    ) -> None:
        schedule, shape, model = self.schedule, self.shape, self.model
        if schedule.is_collapsed and made < 0.8 * tried:  # effects dwarf the noise
            schedule.is_collapsed, schedule.mean_weight, self.most_weight = False, 1.0, 1.0
        if not schedule.is_collapsed and schedule.may_collapse:
            # Most of the time if the features can fit nearly anything, and otherwise little.
            for chain in chains:
                signal = model.prior_variances(chain.scale, chain.local[0]) / chain.noise
                signal /= self.unit * model.design.column_widths
                self._crowding = max(self._crowding, (signal / (1 + signal)).sum() / model.n_rows)
            usual = 0.1 if schedule.set_size else 0.0
            schedule.collapsed_share = 4.0 if self._crowding > 0.6 else usual
            self._crowding = 0.8 * min(self._crowding, 2)
        has_crowded_modes = model.prior._is_sparse and not model.prior._has_indicators
        if schedule.is_collapsed and has_crowded_modes and shape.n_columns > 4 * shape.n_rows:
            self._crowded_draws += int((2 * log_taus > math.log(self.crowded)).sum())
            self._draws += log_taus.size
            share = self._crowded_draws / self._draws
            self.most_weight = min(MOST_WEIGHT, 1 + (MOST_MEAN_WEIGHT - 1) / share)
            schedule.mean_weight = 1 + (self.most_weight - 1) * share
