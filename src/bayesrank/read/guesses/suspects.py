"""A feature's spikes and far values leave its line, and get terms of their own.

The prior then decides whether they say anything, so nobody has to know whether 999 is real.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import counted
from bayesrank._support.notes import Note
from bayesrank._support.thresholds import MANY_COLUMNS
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.columns.variable import Suspects, Variable, on_line
from bayesrank.read.guesses import apart
from bayesrank.read.guesses.decisions import Decision, Recode
from bayesrank.read.inputs.roles import Request
from bayesrank.read.usable import Usable

FEW_COLUMNS = 100  # among more, only usual codes and far values that touch the order are sought
MOST_COLUMNS_READ, MOST_CELLS_READ = 300, 2_000_000
LEAST_GAP = 0.08  # of a column's range, before a spike that is no usual code
REMOTE = 3  # ranges of the other values, past which any spike may be a code
CLEAR = 3.5  # standard errors


def _line(values: Array, target: Array, without: Array) -> tuple[float, Array]:
    """The slope in standard errors, and the rises that it gives for the rows `without`."""
    used = np.setdiff1d(np.flatnonzero(~np.isnan(values)), without, assume_unique=True)
    x, y = values[used] - values[used].mean(), target[used] - target[used].mean()
    slope = x @ y / max(x @ x, 1e-300)
    error = np.linalg.norm(y - slope * x) / max(np.linalg.norm(x) * len(x) ** 0.5, 1e-300)
    return abs(slope) / max(error, 1e-300), slope * (values[without] - values[used].mean())


def _far_rows(data: Usable, values: Array) -> Array:
    """None if the line through the other rows foretells their target, as then they are on it."""
    target, n_columns = data.rows.outcome["target"], len(data.profile.numbers)
    if not len(far := apart.far_rows(values, n_columns)):
        return far
    strength, rises = _line(values, target.values, far)
    if target.levels is None and data.rows.has_plain_target and strength > CLEAR:
        seen = target.values[far] - np.delete(target.values, far).mean()
        if (np.abs(seen - rises) < np.abs(seen + rises) / 3).all():
            return far[:0]
    fits = max(strength, _line(values, target.values, far[:0])[0]) > CLEAR
    return far if fits or n_columns <= FEW_COLUMNS else far[:0]


def _has_tall_end(values: Array) -> Array:
    """For each of (row, column), whether many rows share an end that lies apart."""
    found = np.zeros(values.shape[1], bool)
    for signed in (values, -values):
        ends = np.fmax.reduce(signed)
        is_end = signed == ends
        gaps = ends - np.fmax.reduce(np.where(is_end, -np.inf, signed))
        is_apart = gaps > LEAST_GAP * (ends - np.fmin.reduce(signed))
        found |= is_apart & (is_end.sum(axis=0) >= apart.FEWEST_IN_SPIKE)
    return found


def _candidates(data: Usable) -> list[int]:
    """The columns that are worth reading, by their statistics."""
    profile, columns = data.profile, data.rows.columns
    present, mean, squares, low, high = profile.stats
    # Shares, probabilities and doses of an allele have no room for a code or a typing error.
    is_open = ((low < 0) | (high > 2)) & ~profile.is_yes_no
    others = [j for j, each in columns.others.items() if each.levels or each.origin]
    is_open &= ~np.isin(profile.numbers, [*data.rows.roles.kept, *others])
    if not columns.matrix.holds_measurements:
        is_open &= ~np.isin(profile.numbers, columns.plain)
    shares = np.maximum(high - mean, mean - low) ** 2 / squares
    may_be_far = (shares > apart.LEAST_SHARE / apart.MOST_FAR) & (shares * present > 8)
    may_spike = np.isin(low, apart.LOW_CODES) | np.isin(high, apart.HIGH_CODES)
    most = len(shares) // MOST_COLUMNS_READ + 1 if columns.matrix.is_remote else MOST_COLUMNS_READ
    is_small = profile.n_rows * is_open.sum() <= MOST_CELLS_READ and not columns.matrix.is_remote
    if is_small and len(shares) <= FEW_COLUMNS:
        may_spike[is_open] |= _has_tall_end(dense_values(columns, profile.numbers[is_open]))
    farthest = np.argsort(-np.where(is_open & may_be_far, shares, 0), kind="stable")[:most]
    is_read = is_open & may_spike & (np.cumsum(is_open & may_spike) <= MOST_COLUMNS_READ)
    is_read[farthest] |= (is_open & may_be_far)[farthest]
    return profile.numbers[is_read].tolist()


def _note(data: Usable, variable: Variable, far: Array) -> Note:
    assert variable.suspects is not None
    cells, spikes = variable.suspects.cells, variable.suspects.spikes
    parts = [f"{each:.10g} in {counted(int((cells == each).sum()), 'row')}" for each in spikes]
    parts += [f"{cells[row]:.7g} in {data.rows.place(row)}" for row in far]
    text = (
        f"Gave terms of their own to values of {variable.name!r} that stand apart from the rest, "
        f"which lie between {np.nanmin(variable.values):.4g} and {np.nanmax(variable.values):.4g}: "
        f"{', '.join(parts)}. Their rows stay, and the slope is that among the rest. To leave them "
        "on the line, name the column in keep (--keep)."
    )
    return Note("suspect_values", text, (variable.name,))


def _recoded(data: Usable, j: int, request: Request) -> Recode | None:
    variable, n_columns = data.variable(j), len(data.profile.numbers)
    cells = variable.values
    spikes = apart.spikes_of(cells) if n_columns <= FEW_COLUMNS else apart.usual_spikes_of(cells)
    codes = apart.usual_codes(spikes)
    rest = on_line(cells, spikes, None).copy()
    far = _far_rows(data, rest) if request.robust else np.empty(0, int)
    if not spikes and not len(far):
        return None
    rest[far] = np.nan
    low, high = float(np.nanmin(rest)), float(np.nanmax(rest))
    reach = REMOTE * (high - low)
    codes = [each for each in spikes if each in codes or not low - reach < each < high + reach]
    # What a code hides may confound other effects, so it is imputed, unless it is the usual case.
    is_cheap = n_columns <= MANY_COLUMNS or j in data.rows.roles.adjust
    if request.missing != "impute" or not is_cheap or np.isnan(rest).mean() > 0.5:
        codes = []
    kept = on_line(cells, codes, None)
    bounds = [low if (kept < low).any() else None, high if (kept > high).any() else None]
    tails = [(e, side) for e, side in ((low, -1), (high, 1)) if (side * (cells[far] - e) > 0).any()]
    variable = replace(
        variable,
        values=on_line(cells, codes, bounds),
        suspects=Suspects(cells, spikes, tails),
        missing_codes=codes or None,
        bounds=bounds,
    )
    return Recode(_note(data, variable, far), j, variable)


def guess(data: Usable, request: Request) -> Iterator[Decision]:
    if request.summarised_rows is None:
        yield from filter(None, (_recoded(data, j, request) for j in _candidates(data)))
