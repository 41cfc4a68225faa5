"""The rows that have an outcome, and the columns that hold anything, with their statistics."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.read.columns.profile import Profile
from bayesrank.read.columns.variable import Variable, check_finite
from bayesrank.read.outcome import design
from bayesrank.read.rows import Rows

LARGEST = 1e140  # squares of larger numbers, and of their reciprocals, leave the range of a float
CHEAP_CELLS = 20_000_000
FEWEST_MISSING = 5  # cells, for being missing to say anything


@dataclass(frozen=True)
class Usable:
    rows: Rows
    profile: Profile  # of its columns

    @property
    def is_cheap_to_copy(self) -> bool:
        matrix, n_cells = self.rows.columns.matrix, self.profile.n_rows * len(self.profile.numbers)
        return n_cells <= CHEAP_CELLS and not (matrix.is_remote or matrix.mean_fills_missing)

    def name(self, j: int) -> str:
        return str(self.rows.source.names[j])

    def variable(self, j: int) -> Variable:
        return self.rows.columns.variable(j, self.name(j))

    def without(self, numbers: Array | list[int]) -> "Usable":
        """Without these columns."""
        rows = replace(self.rows, columns=self.rows.columns.without(numbers))
        return Usable(rows, self.profile.without(numbers))

    def with_variables(self, variables: dict[int, Variable]) -> "Usable":
        """In place of the columns with these numbers."""
        rows = replace(self.rows, columns=self.rows.columns.with_variables(variables))
        return Usable(rows, self.profile.with_variables(variables))

    def with_outcome(self, role: str, variable: Variable) -> "Usable":
        return Usable(
            replace(self.rows, outcome=self.rows.outcome | {role: variable}), self.profile
        )


def _with_whole_outcome(rows: Rows, missing: str, notes: Notes) -> Rows:
    for role, variable in rows.outcome.items():
        if role not in ("target", "event", *design.LABEL_ROLES) and variable.levels is not None:
            raise InputError(f"The {role} must be numbers, not {listing(variable.levels[:3])}.")
        check_finite(variable, rows.place)
        refused = missing == "error" if role == "target" else missing != "drop"
        if refused and (is_missing := np.isnan(variable.values)).any():
            place = rows.place(int(is_missing.argmax()))
            raise InputError(
                f"Column {variable.name!r} has a missing value in {place}. "
                "Fill it in, or use missing='drop' (--missing drop)."
            )
    for role in list(rows.outcome):
        variable = rows.outcome[role]
        reason = f"with no value of {variable.name!r}" if role == "target" else f"with no {role}"
        rows = rows.without_others(np.flatnonzero(~np.isnan(variable.values)), reason, notes)
    is_empty, reason = design.empty_rows(rows.outcome, rows.place)
    return rows.without_others(np.flatnonzero(~is_empty), reason, notes)


def _blank_as_level(variable: Variable) -> Variable:
    """For a column with one value, such as a box that is ticked or left blank."""
    (label,) = variable.as_categories().on_rows(None).levels or []
    values = np.where(np.isnan(variable.values), 0.0, 1.0)
    return Variable(variable.name, values, ["(blank)", label], fill=0.0, is_ordered=True)


def profiled(rows: Rows, workers: Workers, notes: Notes) -> Usable:
    """Without the columns that never vary."""
    data = Usable(rows, profile := Profile.of(rows.columns, workers))
    stats, numbers = profile.stats, profile.numbers
    for j in numbers[stats.infinite][:1]:
        check_finite(data.variable(j), rows.place)
    width = np.where(stats.constant, 1, stats.high - stats.low)
    for j in numbers[(width > LARGEST) | (width < 1 / LARGEST)][:1]:
        raise InputError(
            f"Column {data.name(j)!r} is too large or too small to square. Rescale it."
        )
    is_ticked = stats.constant & (np.minimum(stats.present, profile.n_missing) >= FEWEST_MISSING)
    is_ticked &= stats.low == stats.high
    if rows.columns.matrix.mean_fills_missing:
        is_ticked &= ~np.isin(numbers, rows.columns.plain)
    ticked = {j: _blank_as_level(data.variable(j)) for j in numbers[is_ticked].tolist()}
    for variable in ticked.values():
        before = "Took blank for a level of its own, beside the only value of"
        notes.about("reading", variable.name, before)
    is_idle = stats.constant & ~is_ticked
    for j, present in zip(numbers[is_idle], stats.present[is_idle], strict=True):
        notes.about("left_out", data.name(j), f"Left out the {'constant' if present else 'empty'}")
    return data.without(numbers[is_idle]).with_variables(ticked)


def usable_part(rows: Rows, missing: str, workers: Workers, notes: Notes) -> Usable:
    return profiled(_with_whole_outcome(rows, missing, notes), workers, notes)
