"""Leave out the few rows with a value so far out that it would decide the order.

A value is far if the gap before it is longer than the column's own tail can explain. That tail is
taken to fall off as a power, unless the other values are compact and symmetric.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import counted
from bayesrank._support.notes import Notes
from bayesrank.read.columns.variable import Variable
from bayesrank.read.repairs.cleaning import Profile
from bayesrank.read.rows import Rows

MOST_FAR, ROWS_A_FAR_ONE = 5, 15  # in a column
ALPHA = 0.01  # that any column of a table has so long a gap
LEAST_SHARE, LEAST_RATIO = 0.1, 2.0  # of the column's variance, and to the next distance
FEWEST_IN_TAIL, MOST_IN_TAIL = 12, 50
COMPACT = 4.5  # standard deviations
MOST_COLUMNS_READ, FEW_COLUMNS, MOST_ROWS_LOST = 300, 100, 0.05
CLEAR = 3.5  # standard errors


def _chance_of_gap(deviations: Array, count: int) -> float:
    """`deviations` from the median go from the largest down. The gap follows `count` of them."""
    sizes, rest = np.abs(deviations), deviations[count:] / abs(deviations[count])
    length = int(np.clip(len(sizes) // 10, FEWEST_IN_TAIL, MOST_IN_TAIL))
    tail, spread = np.abs(rest[: length + 1]), rest.std()
    tail, ratio = tail[tail > 0], sizes[count - 1] / sizes[count]
    if len(tail) < FEWEST_IN_TAIL * 2 // 3:  # a rare feature
        return 1.0
    skewness = abs(((rest - rest.mean()) ** 3).mean()) / spread**3
    if spread * COMPACT > 1 and skewness < 1:
        gap = (ratio - 1) / max((tail[:-1] - tail[-1]).mean(), 0.4 * spread)
    else:
        gap = np.log(ratio) / max(np.log(tail[:-1] / tail[-1]).mean(), 0.3)
    return float((1 + count * gap / (len(tail) - 1)) ** (1 - len(tail)))


def far_rows(values: Array, n_columns: int) -> Array:
    present = np.flatnonzero(~np.isnan(values))
    deviations = values[present] - np.median(values[present])
    order = np.argsort(-np.abs(deviations), kind="stable")
    deviations = deviations[order] / max(abs(deviations[order[0]]), 1e-300)
    sizes, held = np.abs(deviations), np.cumsum(deviations**2)
    for count in range(min(MOST_FAR, len(present) // ROWS_A_FAR_ONE), 0, -1):
        is_apart = sizes[count - 1] > LEAST_RATIO * sizes[count] > 0
        is_large = is_apart and held[count - 1] > LEAST_SHARE * held[-1]
        if is_large and _chance_of_gap(deviations, count) * n_columns < ALPHA:
            return np.sort(present[order[:count]])
    return present[:0]


def _line(values: Array, target: Array, without: Array) -> tuple[float, Array]:
    """The slope in standard errors, and the rises that it gives for the rows `without`."""
    used = np.setdiff1d(np.flatnonzero(~np.isnan(values)), without, assume_unique=True)
    x, y = values[used] - values[used].mean(), target[used] - target[used].mean()
    slope = x @ y / max(x @ x, 1e-300)
    error = np.linalg.norm(y - slope * x) / max(np.linalg.norm(x) * len(x) ** 0.5, 1e-300)
    return abs(slope) / max(error, 1e-300), slope * (values[without] - values[used].mean())


def _is_borne_out(values: Array, target: Array, far: Array) -> bool:
    """Whether the line through the other rows foretells the target of these."""
    strength, rises = _line(values, target, far)
    seen = target[far] - np.delete(target, far).mean()
    return strength > CLEAR and bool((np.abs(seen - rises) < np.abs(seen + rises) / 3).all())


def _are_carriers(values: Array, far: Array) -> bool:
    """As of a rare allele, in dosages or probabilities that are nearly zero in the other rows."""
    return bool(np.nanmin(values) >= 0 and 0.5 <= values[far].min() <= values[far].max() <= 2)


def _suspects(rows: Rows, profile: Profile) -> list[Variable]:
    present, mean, squares, low, high = profile.stats
    shares = np.maximum(high - mean, mean - low) ** 2 / squares
    is_suspect = (shares > LEAST_SHARE / MOST_FAR) & (shares * present > 8) & ~profile.is_yes_no
    if not rows.columns.matrix.holds_measurements:
        is_suspect &= ~np.isin(profile.numbers, rows.columns.plain)
    at, most = np.flatnonzero(is_suspect), MOST_COLUMNS_READ
    if rows.columns.matrix.is_remote:  # little of it is to be fetched
        most = len(shares) // most + 1
    numbers = profile.numbers[at[np.argsort(-shares[at], kind="stable")][:most]]
    variables = (rows.columns.variable(j, rows.source.names[j]) for j in numbers.tolist())
    return [each for each in variables if each.levels is None]


def _found(rows: Rows, profile: Profile, checks_target: bool) -> list[tuple[Variable, Array]]:
    target, count, found = rows.outcome["target"], len(profile.numbers), []
    is_amount = target.levels is None and not {"event", "trials", "exposure", "offset"} & set(
        rows.outcome
    )
    suspects = _suspects(rows, profile)
    far = (
        far_rows(target.values, min(count, 10)) if is_amount and checks_target else np.empty(0, int)
    )
    if len(far) and not any(_is_borne_out(v.values, target.values, far) for v in suspects):
        found.append((target, far))
    for variable in suspects:
        values = variable.values
        if not len(far := far_rows(values, count)):
            continue
        if _are_carriers(values, far):
            continue
        if is_amount and _is_borne_out(values, target.values, far):
            continue
        # Among very many columns, a row is not given up for one that has no part in the order.
        strengths = (_line(values, target.values, each)[0] for each in (far, far[:0]))
        if count <= FEW_COLUMNS or max(strengths) > CLEAR:
            found.append((variable, far))
    return found


def without_far_values(rows: Rows, profile: Profile, family: str, notes: Notes) -> Rows:
    if "frequency" in rows.outcome:
        return rows
    kept_names, lost = set(rows.source.names[list(rows.roles.kept)]), np.empty(0, int)
    for variable, far in _found(rows, profile, family not in ("student_t", "laplace", "ordinal")):
        more = np.union1d(lost, far)
        if variable.name in kept_names or len(more) > max(
            MOST_ROWS_LOST * profile.n_rows, len(far)
        ):
            continue
        lost, others = more, np.delete(variable.values, far)
        cells = ", ".join(f"{variable.values[row]:.7g} in {rows.place(row)}" for row in far)
        text = (
            f"Left out {counted(len(far), 'row')} in which {variable.name!r} is far from the rest, "
            f"which lie between {np.nanmin(others):.4g} and {np.nanmax(others):.4g}: {cells}. If "
            "that is no error, name the column in keep (--keep), or use robust=False (--no-robust)."
        )
        notes.add("far_values", text, [variable.name])
    return rows.on_rows(np.delete(np.arange(profile.n_rows), lost)) if len(lost) else rows
