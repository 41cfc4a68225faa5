"""Settings that decide how fast a chain mixes. None of them changes what it converges to."""

import math
from functools import cached_property

import numpy as np

from bayesrank._arrays import Array
from bayesrank.design import Design
from bayesrank.families import Family, Gaussian
from bayesrank.samplers import cost
from bayesrank.samplers.model import Model, State

SMALLEST_BLOCK, LARGEST_BLOCK = 64, 400
WHOLE_DESIGN_BLOCK = 160  # up to this many columns, the working set is all of them
MOST_MARGINAL_ROWS = 4000
NEIGHBOURHOODS = 64
SWAP_SHARE = 0.7  # of the time that the rest of an iteration takes
FIRST_SWAP_EFFORT = 0.5
ALMOST_SURE = 3.0  # as a rate of being chosen


def block_size(shape: cost.Shape) -> int:
    """The working set that costs a little less than a sweep."""
    if shape.n_columns <= WHOLE_DESIGN_BLOCK:
        return shape.n_columns
    budget, size = 0.7 * (cost.sweep(shape) + cost.INTERPRETER), SMALLEST_BLOCK
    while size < LARGEST_BLOCK and cost.block(shape.n_rows, size) < budget:
        size += 8
    return min(size, shape.n_columns)


def _gaussian_cost(shape: cost.Shape) -> float:
    return cost.INTERPRETER + cost.sweep(shape) + cost.block(shape.n_rows, block_size(shape))


def _latent_cost(shape: cost.Shape) -> float:
    return 1.3 * _gaussian_cost(shape) + shape.n_rows * 3e-7


def iteration_cost(shape: cost.Shape, family: Family) -> float:
    """Seconds for an iteration of the general moves, without the marginal one."""
    if isinstance(family, Gaussian):
        return _gaussian_cost(shape)
    return family.n_predictors * _latent_cost(shape) * (1 if family.has_noise else 2)


def _rate_for(values: Array, widths: Array, wanted: float) -> float:
    """The rate at which `choose` picks about `wanted` columns from features of these values."""
    rate = wanted / max(float(values @ widths), 1e-300)
    for _ in range(100):  # Newton's method climbs a concave curve from below
        missed = np.exp(-rate * values)
        short, slope = wanted - (1 - missed) @ widths, (values * missed) @ widths
        if short < 0.02 * wanted or slope <= 0:
            break
        rate += short / slope
    return float(rate)


def with_near_copies(design: Design, weights: Array) -> Array:
    """Raise the weight of each feature that could stand in for one of the heaviest."""
    leaders = np.argsort(-weights)[:NEIGHBOURHOODS]
    likeness = np.square(np.square(design.overlaps(leaders)))
    return np.maximum(weights, (likeness * (weights[leaders, None] / 2)).max(axis=0))


class Tuning:
    def __init__(self, model: Model, size: int | None = None) -> None:
        design = model.design
        self.size = size or block_size(cost.Shape.of(design))
        self.widest = int(design.widths.max())
        #: The values of a working set that holds every column, if it does.
        self.everything: Array | None = None
        self.base_rates = np.full(design.n_features, self.size / design.n_columns / 2)
        if self.size >= design.n_columns:
            self.everything = np.vstack([model.fixed, np.empty((self.size, design.n_rows))])
            design.take(np.arange(self.size), self.everything[len(model.fixed) :])
            self.base_rates[:] = math.inf
        self.most_rate = 0.0
        self.swap_effort = FIRST_SWAP_EFFORT
        self.swaps = 0
        self.marginal_every = 0
        #: The sampling variance of a lone coefficient when σ is 1.
        self.unit = 1.0
        self.importance = np.zeros(design.n_features)
        self._crowding = 0.0
        self.direct_rounds = 0
        #: (predictor, row): the mean curvature of the log likelihood, for the direct moves.
        self.curvatures = np.full((model.family.n_predictors, design.n_rows), 0.25)
        self.curvature_sums = np.zeros_like(self.curvatures)

    @cached_property
    def gram_of_everything(self) -> Array:
        assert self.everything is not None
        return self.everything @ self.everything.T

    def adapt(self, model: Model, state: State, importance: Array, iterations: int) -> None:
        """Learn from the summed importances of the last few iterations, and from the state."""
        design = model.design
        self.unit = 1 / max(state.family.information(state.eta, 1.0), 0.02)
        self._plan_marginal_moves(model)
        self._plan_swaps(design, self.swaps / iterations / len(state.coefs))
        if self.curvature_sums.any():
            self.curvatures = self.curvature_sums / iterations + 1e-4
            self.curvature_sums[:] = 0
            self._plan_direct_moves(model)
        self.importance = 0.7 * self.importance + importance
        if self.everything is None:
            self.most_rate = _rate_for(state.local[0], design.widths, self.size / 2)
            self._favour_candidates(design)

    def take_over(self, model: Model, state: State) -> None:
        """Plan for a chain that has made none of these moves yet."""
        self.swap_effort = FIRST_SWAP_EFFORT
        self.see_crowding(model, state)
        self._plan_marginal_moves(model)

    def _plan_direct_moves(self, model: Model) -> None:
        """Give them about half of the time. Counts need them less, and pay more for each."""
        design = model.design
        rounds = _latent_cost(cost.Shape.of(design)) / cost.direct_round(design.n_rows, self.size)
        self.direct_rounds = int(np.clip(round(rounds), 1, 3)) if model.family.has_classes else 1

    def _plan_swaps(self, design: Design, swaps: float) -> None:
        """Offers are cheap and accepted ones dear, so these are held to a share of the time."""
        shape = cost.Shape.of(design)
        budget = _gaussian_cost(shape) + (self.marginal_every == 1) * cost.marginal(shape)
        wanted = SWAP_SHARE * budget / cost.swap(self.size)
        change = np.clip(wanted / max(swaps, 0.1), 0.5, 2)
        self.swap_effort, self.swaps = float(np.clip(self.swap_effort * change, 0.05, 1.5)), 0

    def see_crowding(self, model: Model, state: State) -> None:
        """Note the most parameters in effective use for each row, forgetting slowly."""
        design = model.design
        signal = model.prior_variances(state.scale, state.local[0]) / (self.unit * state.noise)
        signal /= design.column_widths
        self._crowding = max(self._crowding, min((signal / (1 + signal)).sum() / model.n_rows, 2.0))

    def _plan_marginal_moves(self, model: Model) -> None:
        """Spend most of the time on them if the features can fit nearly anything, else little."""
        design = model.design
        if design.n_rows > MOST_MARGINAL_ROWS:
            return
        # Only σ can shrink to nothing. Classes and counts have direct moves for their flat regions.
        share = 4.0 if self._crowding > 0.6 and model.family.has_noise else 0.1
        self._crowding *= 0.8
        shape = cost.Shape.of(design)
        budget = share * iteration_cost(shape, model.family)
        self.marginal_every = math.ceil(cost.marginal(shape) / budget)

    def _favour_candidates(self, design: Design) -> None:
        """Offer the working set features that have mattered, their near-copies, and any other."""
        wanted = self.size / 3
        rate = _rate_for(self.importance, design.widths, wanted)
        rates = np.minimum(rate * self.importance, ALMOST_SURE)
        rates = with_near_copies(design, rates)
        rates *= _rate_for(rates, design.widths, wanted * 1.25)
        self.base_rates = rates + self.size / design.n_columns / 6
