"""The named mixes of moves, of which a schedule follows one for each predictor.

Repeats are set so that each move takes a share of an iteration's work.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from bayesrank.samplers import cost
from bayesrank.samplers.moves.collapsed import move_collapsed
from bayesrank.samplers.moves.direct import move_directly
from bayesrank.samplers.moves.global_scale import rescale
from bayesrank.samplers.moves.hamiltonian import move_hamiltonian
from bayesrank.samplers.moves.sweep import sweep
from bayesrank.samplers.moves.working_set import choose_working_set, move_working_set
from bayesrank.samplers.sizes import Sizes, by_width

MOST_SWEEPS, MOST_BLOCKS = 2, 24
RAREST_ROUND = 200  # iterations apart. Rarer ones cost time and memory, and hardly help to mix
DIRECT_SHARE, DIRECT_SHARE_WHEN_WIDE = 0.3, 1.2  # of the work on the swept matrix and the sweep
CLASS_PASS = 0.6  # of the work of another likelihood, as that of classes is in single precision
RESCALE_SHARE, MOST_RESCALES = 0.12, 4  # on each side of the sweep, beside a chosen working set


class Move(NamedTuple):
    kernel: Any
    argument: int = 1
    period: int = 1  # it is made once in this many iterations
    seconds: float = 0.0  # by `cost`


Recipe = Callable[[Sizes], list[Move]]


def seconds_of(moves: list[Move]) -> float:
    return sum(move.seconds / move.period for move in moves)


def a_rescale(sizes: Sizes) -> Move:
    model = sizes.model
    steps = 2 if sizes.is_faithful else 3 if model.family.has_noise else 4
    steps += sizes.relies_on_chosen_set + 4 * model.prior._has_indicators
    passes = model.n_predictors * cost.row_pass(sizes.shape.n_rows, 4)
    return Move(rescale, steps, 1, steps * passes + sizes.shape.n_columns * 1e-8)


def _a_sweep(sizes: Sizes) -> Move:
    return Move(sweep, seconds=cost.sweep(sizes.shape) / sizes.parts)


def _n_sweeps(share: float) -> int:
    return min(max(round(share), 1), MOST_SWEEPS)


def working_set(sizes: Sizes) -> list[Move]:
    """Every recipe but the first follows these two moves, and any of the random effects."""
    size, n = sizes.size, sizes.shape.n_rows
    # Short blocks mean a poor surrogate, which gets less time.
    blocks = math.ceil(
        min(sizes.swept_moves / sizes.block_moves, 1 + sizes.block_moves, MOST_BLOCKS)
    )
    work = cost.swept(size, blocks * sizes.block_moves) + (blocks + 1) * cost.row_pass(n, size)
    is_new = sizes.set_size or "draw_weights" in sizes.model.family.kernels
    gram = cost.gram(n, size) if is_new else 0.0
    return [Move(choose_working_set, seconds=gram), Move(move_working_set, blocks, 1, work)]


def _rare_rounds(sizes: Sizes, others: float) -> list[Move]:
    """Collapsed rounds now and then, beside moves that take the seconds `others`."""
    if not sizes.collapsed_share:
        return []
    seconds = sizes.round_seconds + cost.spread(sizes.shape) + cost.sweep(sizes.shape)
    period = math.ceil(seconds / (sizes.collapsed_share * others))
    if period > RAREST_ROUND and sizes.collapsed_share <= 1:
        return []
    return [Move(move_collapsed, 1, period, seconds)]


def _a_path(sizes: Sizes) -> Move:
    seconds = 5 * cost.row_pass(sizes.shape.n_rows, sizes.size / (3 if sizes.set_size else 1))
    return Move(move_hamiltonian, 1, 8 * sizes.rarity if sizes.is_faithful else 1, seconds)


def _direct(sizes: Sizes, seconds: float) -> Move:
    is_cheap = sizes.model.family.has_classes and sizes.set_size
    each = cost.row_pass(sizes.shape.n_rows, 3) * (CLASS_PASS if is_cheap else 1)
    return Move(move_directly, math.ceil(seconds / each), 1, seconds)


def collapsed(sizes: Sizes) -> list[Move]:
    """Numbers, with few rows. Sweeps do well while p is near n, and wider data need more rounds."""
    shape, a_round, a_sweep = sizes.shape, sizes.round_seconds, cost.sweep(sizes.shape)
    sweeps = _n_sweeps(0.5 * a_round / a_sweep)
    a_part = (a_sweep + cost.spread(shape) / sweeps) / sizes.parts
    rest = a_sweep + cost.kept_draw(shape) + sweeps * a_part
    count = max(round(by_width(shape, 0, 0.4) * rest / a_round), 1)
    rounds = Move(move_collapsed, count, 1, sizes.mean_weight * count * a_round + a_sweep)
    return [rounds] + [a_rescale(sizes), Move(sweep, seconds=a_part)] * sweeps


def narrow(sizes: Sizes) -> list[Move]:
    """Numbers, with every column in the working set."""
    core, a_sweep = working_set(sizes), _a_sweep(sizes)
    is_cheap = a_sweep.seconds <= 2 * cost.swept(sizes.size, sizes.block_moves)
    repeated = [a_rescale(sizes), a_sweep] if is_cheap else [a_rescale(sizes)]
    sweeps = _n_sweeps(0.1 * core[-1].seconds / a_sweep.seconds)
    return _rare_rounds(sizes, seconds_of([*core, a_sweep])) + repeated * sweeps


def wide(sizes: Sizes) -> list[Move]:
    """Numbers, with a chosen working set."""
    core, a_sweep, scale = working_set(sizes), _a_sweep(sizes), a_rescale(sizes)
    others = seconds_of([*core, a_sweep])
    # Each holds other features, so several move the scale much further than one long one.
    scales = [scale] * min(math.ceil(RESCALE_SHARE * others / scale.seconds), MOST_RESCALES)
    sweeps = [a_sweep] * _n_sweeps(0.1 * core[-1].seconds / a_sweep.seconds)
    return _rare_rounds(sizes, others) + scales + sweeps + scales


def faithful(sizes: Sizes) -> list[Move]:
    """Other families, if the surrogate is so close to the likelihood that little else is needed."""
    return [_a_path(sizes), _a_sweep(sizes)] if sizes.set_size else [_a_path(sizes)]


def rough_and_narrow(sizes: Sizes) -> list[Move]:
    """Other families, as when classes are nearly separated."""
    return [_a_path(sizes), _direct(sizes, DIRECT_SHARE * working_set(sizes)[-1].seconds)]


def rough_and_wide(sizes: Sizes) -> list[Move]:
    """The same, with a chosen working set."""
    path, a_sweep = _a_path(sizes), _a_sweep(sizes)
    work = working_set(sizes)[-1].seconds + a_sweep.seconds
    direct = _direct(sizes, DIRECT_SHARE_WHEN_WIDE * work / 2)
    if sizes.model.n_predictors > 1:
        return [path, direct, a_sweep]
    return [path, direct, a_rescale(sizes), direct, a_sweep]


def recipe_for(sizes: Sizes) -> Recipe:
    if sizes.is_collapsed:
        return collapsed
    if sizes.model.family.has_noise:
        return wide if sizes.set_size else narrow
    if sizes.is_faithful:
        return faithful
    return rough_and_wide if sizes.set_size else rough_and_narrow
