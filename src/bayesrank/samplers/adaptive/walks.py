"""One model's part in the Gaussian sampler: its walks, what aims them, and what they add up to."""

import math
from typing import NamedTuple

import numpy as np

from bayesrank._native.random import Random
from bayesrank._native.structs import WIDTH, padded, padded_copy
from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.samplers import cost
from bayesrank.samplers.adaptive.aim import View
from bayesrank.samplers.adaptive.rotated import Rotated
from bayesrank.samplers.adaptive.state import (
    EXCESS,
    N_SUMS,
    PROBABILITIES,
    VISITS,
    Held,
    Look,
    Path,
    Problem,
    Walker,
)
from bayesrank.samplers.adaptive.walk import walk
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.ridge import Spectrum

# Proposals are spread evenly, by the probability of being included, and by its root.
EVEN_SHARE, INCLUSION_SHARE, ROOT_SHARE = 0.15, 0.45, 0.4
MOST_PROBABILITY = 0.2  # a surer feature needs no more proposals
MOST_ROUNDS = 24  # in an iteration
# Beyond this many members, moves that hold the effects take over from those that cost O(nk).
FEW_MEMBERS, MOST_HELD_MOVES = 12, 4000
MOST_PAIRED, PAIRED_ABOVE = 200, 0.6  # the likeliest features, and a correlation between two


class State(NamedTuple):
    """A chain between iterations. Every coefficient, and σ², is integrated out."""

    h: float
    g: float
    members: Array  # the features with a large effect, in order


class Segment(NamedTuple):
    """Consecutive draws of a chain, but for the background's coefficients."""

    scalars: Array  # (draw, 3): h, g and σ²
    residuals: Array  # (draw, rotated row)
    # An entry for each large effect in each draw.
    draws: Array
    columns: Array
    effects: Array
    features: Array
    # Sums for the features of the pool.
    pooled: Array
    sums: Array
    baseline_sum: float

    def state(self, draw: int) -> State:
        h, g, _ = self.scalars[draw].tolist()
        return State(h, g, np.unique(self.features[self.draws == draw]))


class Effort(NamedTuple):
    """Of one iteration."""

    rounds: int
    # In a round, as `walk` names them.
    steps: int
    moves: int
    held_moves: int
    walking_seconds: float
    seconds: float  # with the draw of every coefficient


def effort(shape: cost.Shape, count: float = 8, lone: float = 8) -> Effort:
    """The members have `count` columns, and `lone` of them have just one.

    The moves get about as long as the draw, so that few draws are needed. Many members mix slowly,
    and get twice as long.
    """
    n, share = min(shape.n_rows, shape.n_columns), min(FEW_MEMBERS / max(lone, 1), 1)
    steps, moves = round(4 * share**2), round((30 + 5 * min(count, FEW_MEMBERS)) * share**0.5)
    held_moves = min(round(20 + 0.5 * lone**2), MOST_HELD_MOVES)
    a_column = cost.PROPOSAL + (count + 4) * n * cost.CELL + count**2 * cost.CELL
    a_round = (1.6 * moves + (steps + 2) * count / 2) * a_column + (steps + 2) * n * cost.ROW
    a_round += 1.2 * held_moves * (cost.PROPOSAL + 2 * n * cost.CELL)
    a_draw = cost.ridge_draws(shape, 1) + 4 * n * shape.n_rows * cost.MULTIPLY_ADD
    rounds = min(
        max(round(min(0.7 / share**2, 2) * a_draw / a_round), math.ceil(3 * share)), MOST_ROUNDS
    )
    return Effort(rounds, steps, moves, held_moves, rounds * a_round, rounds * a_round + a_draw)


class Walks:
    def __init__(self, model: Model, workers: Workers) -> None:
        self.model, self.design = model, model.design
        self.spectrum = spectrum = Spectrum(model, workers)
        self.rotated, tables = Rotated(spectrum), model.tables
        self.problem = Problem(
            len(spectrum.u),
            self.design.n_columns,
            padded_copy(spectrum.d2),
            padded_copy(spectrum.u),
            spectrum.unexplained,
            spectrum.degrees,
            tables.global_density,
            tables.local_density,
            tables.inclusion_odds,
            tables.crowding,
        )
        # The most members that the prior allows, and one more that is only looked at.
        self._capacity = int(np.sort(self.design.widths)[-len(tables.inclusion_odds) :].sum())
        count = self.design.n_features
        self.probabilities, self.weights = np.zeros(count), np.full(count, 1 / count)
        self.pairs = np.empty((0, 2), np.int64)
        self.effort = effort(cost.Shape.of(self.design))
        self.forget()

    def forget(self) -> None:
        """Start the sums afresh."""
        self._sums = np.zeros((N_SUMS, self.design.n_features))
        self._baseline_sum, self._iterations, self._drawn = 0.0, 0, 0
        self._coef_sums, self._square_sums = np.zeros((2, self.design.n_columns))

    def scattered(self, rng: np.random.Generator) -> State:
        """A start with a random background, from none to most of the variance."""
        h = math.exp(rng.uniform(-7, 1)) * self.model.n_rows / self.design.n_features
        g = math.exp(rng.uniform(2, 5)) * (1 + h * self.problem.crowding)
        return State(h, g, np.empty(0, np.int64))

    def walk(self, state: State, rng: np.random.Generator, draws: int, thin: int) -> Segment:
        pooled, pool = self.rotated.pool(self.weights, state.members, rng)
        n, room, count = max(self.problem.n_rows, 1), self._capacity + WIDTH, len(state.members)
        members, is_member = np.zeros(room, np.int64), np.zeros(len(pooled), np.int64)
        members[:count] = np.searchsorted(pooled, state.members)
        is_member[members[:count]] = True
        pairs = self.pairs
        sizes, columns = np.zeros(draws, np.int64), np.empty((draws, room), np.int64)
        path = Path(np.empty((draws, 3)), sizes, columns, np.empty((draws, room)), padded(draws, n))
        walker = Walker(
            Random.of(int(rng.integers(2**63))),
            self.problem,
            pool,
            path,
            Held(np.zeros(pool.starts[-1]), padded(n), pooled.searchsorted(pairs), len(pairs)),
            Look(),
            state.h,
            state.g,
            count,
            members,
            is_member,
            size=0,
            columns=np.zeros(room, np.int64),
            factor=np.empty((room, room)),
            solved=np.zeros(room),
            weights=padded(n),
            weighted=padded(n),
            sums=np.zeros((N_SUMS, len(pooled))),
        )
        rounds, steps, moves, held_moves, *_ = self.effort
        walk(walker, draws, rounds * thin, steps, moves, held_moves)
        kept = np.nonzero(np.arange(sizes.max()) < sizes[:, None])
        slots = np.searchsorted(pool.starts, columns[kept], "right") - 1
        return Segment(
            path.scalars,
            path.residuals[:, : self.problem.n_rows],
            kept[0],
            self.design.starts[pooled[slots]] + columns[kept] - pool.starts[slots],
            path.effects[kept],
            pooled[slots],
            pooled,
            walker.sums,
            walker.baseline_sum,
        )

    def count(self, segment: Segment) -> None:
        """A feature that is only sometimes in the pool is there more often when included."""
        is_always = self.rotated.probabilities(self.weights)[segment.pooled] == 1
        self._sums[:, segment.pooled] += segment.sums * is_always
        self._baseline_sum += segment.baseline_sum
        self._iterations += len(segment.scalars)

    def complete(self, segment: Segment, rng: np.random.Generator, coefs: Array) -> Batch:
        """Fill `coefs` with the background's draws, as ridge does, and add the large effects."""
        h, _, noise = segment.scalars.T
        self.spectrum.draw_coefs(rng, h, noise, segment.residuals, coefs, self.rotated.as_design)
        coefs[segment.draws, segment.columns] += segment.effects
        included = np.zeros((len(coefs), self.design.n_features), bool)
        included[segment.draws, segment.features] = True
        batch = self.spectrum.batch(rng, h, noise, coefs)
        self._coef_sums += coefs.sum(axis=0)
        if self.design.has_groups:
            self._square_sums += np.einsum("ij,ij->j", coefs, coefs)
        self._drawn += len(coefs)
        return batch._replace(included=included)

    def aim(self, states: list[State]) -> None:
        """Look at every feature from these states, of all chains at once, and tune the walks."""
        design, sums, n = self.design, self._sums, self.problem.n_rows
        columns = [design.columns_of(state.members) for state in states]
        every = np.unique(np.concatenate(columns))
        values = self.rotated.read(every)[:, :n].astype(float)
        odds = design.per_column(self.rotated.odds)
        views = [
            View.of(
                self.problem,
                h,
                g,
                len(members),
                own,
                values[np.searchsorted(every, own)],
                odds[own],
            )
            for (h, g, members), own in zip(states, columns, strict=True)
        ]
        probabilities, excess = design.per_feature(self.rotated.aim(views))
        probabilities = np.maximum(
            probabilities / len(views), sums[PROBABILITIES] / (sums[VISITS] + len(views))
        )
        sums[VISITS] += len(views)
        sums[EXCESS] += excess
        self.probabilities = (self.probabilities + np.nan_to_num(probabilities)) / 2
        capped = np.minimum(self.probabilities, MOST_PROBABILITY) + 1e-30
        self.weights = EVEN_SHARE / len(capped) + INCLUSION_SHARE * capped / capped.sum()
        self.weights += ROOT_SHARE * np.sqrt(capped) / np.sqrt(capped).sum()
        size = float(np.mean(list(map(len, columns))))
        lone = float(np.mean([(design.widths[state.members] == 1).sum() for state in states]))
        self.pairs, self.effort = self._likely_pairs(), effort(cost.Shape.of(design), size, lone)

    def _likely_pairs(self) -> Array:
        is_fit = (self.rotated.probabilities(self.weights) == 1) & (self.design.widths == 1)
        likely = np.flatnonzero(is_fit)
        likely = np.sort(
            likely[np.argsort(-self.probabilities[likely], kind="stable")[:MOST_PAIRED]]
        )
        values = self.rotated.read(self.design.starts[likely])
        return likely[np.argwhere(np.triu(np.abs(values @ values.T) > PAIRED_ABOVE, 1))]

    def means(self) -> Array:
        return self._coef_sums[None] / self._drawn

    def _lone_squares(self) -> Array:
        baseline = self._baseline_sum / self._iterations
        squares = np.maximum(baseline + self._sums[EXCESS] / self._sums[VISITS], 1e-3 * baseline)
        return squares * self.model.shares

    def squares(self) -> Array:
        """A lone column's is a mean of conditional means, which has far less noise than draws."""
        is_lone = self.design.column_widths == 1
        lone = self.design.per_column(self._lone_squares())
        return np.where(is_lone, lone, self._square_sums / self._drawn)

    def importance(self) -> Array:
        """Before there are draws. It also favours the features that could replace a member."""
        squares = self._lone_squares()
        return squares + self.probabilities * squares.max()
