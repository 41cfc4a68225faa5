"""The sampler for Gaussian data with few rows, which moves λ with every β integrated out."""

import math
from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank.design import Design
from bayesrank.families import Gaussian
from bayesrank.samplers import cost
from bayesrank.samplers.kernels.collapsed import Mix, Trace, iterate
from bayesrank.samplers.kernels.covariance import new_covariance
from bayesrank.samplers.kernels.law import GRID
from bayesrank.samplers.kernels.rescale import Tilt
from bayesrank.samplers.kernels.trades import OFFERS
from bayesrank.samplers.model import Model, State
from bayesrank.samplers.tuning import with_near_copies

MOST_ROWS = 160  # where the general moves catch up
MOST_CELLS = 1 << 23  # it keeps a copy of X in double precision
LONGEST_CALL = 0.05  # seconds, so that Ctrl-C is heard
MOST_SWEEPS, MOST_PARTS = 3, 4
MOST_TILT, MOST_MEAN_TILT = 16.0, 4.0
TICKETS_A_FEATURE = 4


def suits(model: Model, shape: cost.Shape) -> bool:
    """Whether these moves apply, and beat the general ones, for a design of this shape."""
    is_plain = isinstance(model.family, Gaussian) and not model.has_slab
    is_small = shape.n_rows <= MOST_ROWS and shape.n_rows * shape.n_columns <= MOST_CELLS
    return is_plain and is_small and model.prior._is_sparse and not model.design.has_groups


def _for_width(shape: cost.Shape, square: float, wide: float) -> float:
    """A setting that goes from one value at p = n to another at p = 32n."""
    return float(np.interp(math.log2(shape.n_columns / shape.n_rows), (0, 5), (square, wide)))


class Plan(NamedTuple):
    """The work of an iteration, before any tilt. See `Mix`."""

    rounds: int
    scale_steps: int
    trades: int
    visit_share: float
    sweeps: int
    parts: int
    in_rounds: float  # seconds
    in_rest: float

    @classmethod
    def of(cls, shape: cost.Shape) -> "Plan":
        """Sweeps are cheap, and do well while p is near n. Wider data need the rounds more."""
        steps, visit_share = round(_for_width(shape, 1, 6)), _for_width(shape, 0.25, 0.6)
        trades = round(max(shape.n_rows * _for_width(shape, 0.4, 0.8), 50) + shape.n_columns / 1000)
        a_round = cost.collapsed_round(shape, steps, trades * (1 + visit_share * OFFERS / 2))
        sweep, update = cost.collapsed_sweep(shape), cost.collapsed_update(shape)
        sweeps = min(max(round(0.5 * a_round / sweep), 1), MOST_SWEEPS)
        parts = min(math.ceil((sweep + update) / a_round), MOST_PARTS)
        rest = cost.collapsed_draw(shape) + (sweeps * sweep + update) / parts
        rounds = max(round(_for_width(shape, 0, 0.8) * rest / a_round), 1)
        return cls(rounds, steps, trades, visit_share, sweeps, parts, rounds * a_round, rest)

    def seconds(self, mean_tilt: float = 1.0) -> float:
        return mean_tilt * self.in_rounds + self.in_rest


class Collapsed:
    """One chain's settings and working matrices."""

    def __init__(self, model: Model) -> None:
        n, p = model.design.n_rows, model.design.n_columns
        self.plan = plan = Plan.of(cost.Shape.of(model.design))

        def exceeded_by(count: float) -> float:
            """The λ² that this many features are expected to exceed."""
            below = model.tabulated_priors.quantiles.below
            return math.exp(np.interp(1 - min(count / p, 0.5), below, GRID))

        self.mix = Mix(
            rounds=plan.rounds,
            tilt=Tilt(crowded=1 / exceeded_by(1.3 * n), most=1.0),
            scale_steps=plan.scale_steps,
            pair_moves=2,
            trades=plan.trades,
            visit_share=plan.visit_share,
            lowest=exceeded_by(min(0.7 * n, 4 + p / 12)),
            highest=exceeded_by(min(3.5, p / 4)),
            tickets=np.arange(p, dtype=np.int32),
            log_chances=np.full(p, -math.log(p)),
            sweeps=plan.sweeps,
            parts=plan.parts,
            afresh_every=1 if plan.parts == 1 else 32,
        )
        self.covariance = new_covariance(model.rotated)
        #: What an average iteration takes.
        self.seconds = plan.seconds()
        #: The importances that the model's other chains had found when they last met.
        self.heard: Array | float = 0.0
        # Iterations with τ² above `crowded`, and all of them. A guess steadies the first few.
        self._crowded, self._seen = 8, 32

    @property
    def longest_call(self) -> int:
        return math.ceil(LONGEST_CALL / self.plan.seconds(MOST_MEAN_TILT))

    def adapt(self, design: Design, importance: Array) -> None:
        self._favour(design, importance + self.heard)
        share = self._crowded / self._seen
        is_wide = design.n_columns > 4 * design.n_rows
        most = min(MOST_TILT, 1 + (MOST_MEAN_TILT - 1) / share) if is_wide else 1.0
        self.mix = self.mix._replace(tilt=self.mix.tilt._replace(most=most))
        self.seconds = self.plan.seconds(1 + (most - 1) * share)

    def _favour(self, design: Design, importance: Array) -> None:
        """Propose features that have mattered, their near-copies, and any other now and then.

        The very best get no more than the other leaders, which are the slower to mix.
        """
        shape = cost.Shape.of(design)
        leaders, even = round(2 ** _for_width(shape, 1.5, 4.3)), _for_width(shape, 0.35, 0.15)
        enough = np.sort(importance)[-leaders:][0]
        weights = with_near_copies(design, np.minimum(importance, enough))
        shares = (1 - even) * weights / weights.mean() + even
        counts = np.ceil(TICKETS_A_FEATURE * shares).astype(np.int64)
        tickets = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        self.mix = self.mix._replace(tickets=tickets, log_chances=np.log(counts / len(tickets)))

    def run(
        self, rng: np.random.Generator, model: Model, state: State, done: int, count: int
    ) -> Trace:
        """Make `count` iterations after `done`, or fewer if effects dwarf the noise."""
        p = model.design.n_columns
        trace = Trace(*(np.empty((count, width)) for width in (p, p, len(model.fixed), 2)))
        filled = iterate(
            rng,
            model.rotated,
            model.tabulated_priors,
            self.mix,
            self.covariance,
            done,
            state.scale,
            state.noise,
            state.local[0],
            trace,
        )
        reached = filled + (filled < count and not math.isnan(trace.scales[filled, 0]))
        if reached:
            state.coefs[0], state.fixed[0] = trace.coefs[reached - 1], trace.fixed[reached - 1]
            state.scale, state.noise = trace.scales[reached - 1].tolist()
            state.recompute_eta(model)
        scales, noises = trace.scales[:filled].T
        self._crowded += int((scales > self.mix.tilt.crowded * noises).sum())
        self._seen += filled
        return Trace(*(values[:filled] for values in trace))
