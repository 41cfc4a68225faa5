"""What a guess can do to a table, and the step that does it."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, Notes
from bayesrank._support.workers import Workers
from bayesrank.read.columns.variable import Variable
from bayesrank.read.usable import Usable, profiled


@dataclass(frozen=True)
class Decision:
    """By itself it only says something."""

    note: Note | None


@dataclass(frozen=True)
class SetAside(Decision):
    columns: list[int]


@dataclass(frozen=True)
class Recode(Decision):
    column: int
    variable: Variable


@dataclass(frozen=True)
class MarkMissing(Decision):
    columns: list[int]


@dataclass(frozen=True)
class ChangeOutcome(Decision):
    role: str
    variable: Variable
    column: int | None = None  # the one that takes this role, and so is no feature


@dataclass(frozen=True)
class CountOnce(Decision):
    copies: Array  # the rows that repeat earlier ones


def apply(decisions: list[Decision], data: Usable, workers: Workers, notes: Notes) -> Usable:
    """Rows and columns in `decisions` are those of `data`."""
    notes.extend(each.note for each in decisions if each.note is not None)
    data = data.with_variables({e.column: e.variable for e in decisions if isinstance(e, Recode)})
    copies = np.empty(0, int)
    for decision in decisions:
        match decision:
            case SetAside(columns=columns):
                data = data.without(columns)
            case MarkMissing(columns=columns):
                marked = data.rows.marked.union(columns)
                data = Usable(replace(data.rows, marked=marked), data.profile)
            case ChangeOutcome(role=role, variable=variable, column=None):
                data = data.with_outcome(role, variable)
            case ChangeOutcome(role=role, variable=variable, column=int(j)):
                data = data.with_outcome(role, variable).without([j])
                rows = replace(data.rows, outcome_columns=[*data.rows.outcome_columns, j])
                data = Usable(rows, data.profile)
            case CountOnce():
                copies = decision.copies
    if not len(copies):
        return data
    distinct = np.delete(np.arange(data.profile.n_rows), copies)
    return profiled(data.rows.on_rows(distinct), workers, notes)
