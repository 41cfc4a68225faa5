"""Changes to a large swept matrix wait until one product can make several, which is faster."""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.memory import OUR_LOWER, TRANSPOSED, dsyrk, shifted
from bayesrank._native.structs import Floats
from bayesrank.samplers.solvers.symmetric import add_scaled
from bayesrank.samplers.state import WorkingSet

#: `WorkingSet.pending` has room for so many vectors x whose xx' is to be added, and then taken off.
BATCH = 12


@kernel
def flush(work: WorkingSet) -> None:
    for side in range(2):
        if work.n_pending[side]:
            rows, sign = shifted(work.pending, side * BATCH), 1.0 - 2 * side
            count = work.n_pending[side]
            dsyrk((OUR_LOWER, TRANSPOSED, work.size + 1, count, sign, rows, 1.0, work.swept))
        work.n_pending[side] = 0


@kernel
def put_off(work: WorkingSet, factor: float, x: Floats) -> None:
    """The addition of factor × xx'."""
    side, root = int(factor < 0), math.sqrt(abs(factor))
    if work.n_pending[side] == BATCH:
        flush(work)
    row = work.pending[side * BATCH + work.n_pending[side]]
    for i in range(work.size + 1):
        row[i] = root * x[i]
    work.n_pending[side] += 1


@inlined
def entry(work: WorkingSet, i: int, j: int) -> float:
    value = work.swept[i][j] if i > j else work.swept[j][i]
    for side in range(2):
        for at in range(side * BATCH, side * BATCH + work.n_pending[side]):
            value += (1 - 2 * side) * work.pending[at][i] * work.pending[at][j]
    return value


@inlined
def catch_up(work: WorkingSet, k: int, column: Floats) -> None:
    """Bring a copy of column k up to date."""
    for side in range(2):
        for at in range(side * BATCH, side * BATCH + work.n_pending[side]):
            row = work.pending[at]
            add_scaled(column, column, (1 - 2 * side) * row[k], row, work.size + 1)
