"""The user's data as typed columns, with the role of each. Nothing has been learned from them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank.design.depth import Depth
from bayesrank.read.columns.dates import days_from_dates
from bayesrank.read.columns.in_use import Columns, read_columns
from bayesrank.read.columns.scales import scale_order
from bayesrank.read.columns.variable import Variable, read_variable
from bayesrank.read.inputs.roles import Request, Roles, resolve_roles
from bayesrank.read.inputs.source import Source
from bayesrank.read.outcome import survival
from bayesrank.read.outcome.design import (
    LABEL_ROLES,
    split_survival_target,
    with_finest_cluster_first,
)
from bayesrank.read.outcome.subgroup import units_by_stratum
from bayesrank.study import Covariate

LEAST_ROWS = 4  # with fewer, a coefficient has no posterior variance
MOST_CODES = 20  # whole numbers given as text are classes, up to this many


@dataclass(frozen=True)
class Rows:
    """The rows in use, and everything that must lose rows together."""

    source: Source  # with all rows
    numbers: Array  # in the source
    roles: Roles
    columns: Columns
    outcome: dict[str, Variable]  # by role
    outcome_columns: list[int]  # those of the outcome that are columns of X
    #: The columns whose missing values get an indicator, as imputing them would be guesswork.
    marked: frozenset[int] = frozenset()
    depth: Depth | None = None  # if `columns` has counts as logarithms relative to it
    survey_units: dict[str, int] = field(default_factory=dict)  # by stratum, among all rows

    @property
    def has_plain_target(self) -> bool:
        """Whether a row's target can be compared with another's as it is."""
        return not {"event", "trials", "exposure", "offset"} & set(self.outcome)

    def place(self, row: int) -> str:
        return self.source.place(int(self.numbers[row]))

    def covariate(self, name: str) -> Covariate | None:
        """The column of this name, if it is in use, complete, and holds numbers that vary."""
        j = self.source.by_name.get(name)
        if j is None or (j not in self.columns.others and j not in self.columns.plain):
            return None
        variable = self.columns.variable(j, name)
        if variable.levels is not None or variable.origin or not np.ptp(variable.values) > 0:
            return None
        return Covariate.standardised(name, variable.values)

    def on_rows(self, rows: Array) -> "Rows":
        outcome = {role: variable.on_rows(rows) for role, variable in self.outcome.items()}
        columns = self.columns.on_rows(rows)
        return replace(self, numbers=self.numbers[rows], columns=columns, outcome=outcome)

    def without_others(self, rows: Array, reason: str, notes: Notes) -> "Rows":
        dropped = len(self.numbers) - len(rows)
        if not dropped:
            return self
        if len(rows) < LEAST_ROWS:
            raise InputError(
                f"Too few rows: {counted(len(rows), 'row')} would be left after dropping "
                f"{dropped:,} {reason}, and at least {LEAST_ROWS} are needed."
            )
        text = f"Dropped {counted(dropped, 'row')} {reason}, leaving {len(rows):,}."
        notes.add("dropped_rows", text)
        return self.on_rows(rows)


def _in_order(target: Variable, levels: list[str]) -> Variable:
    """Any other label becomes missing."""
    codes = [levels.index(each) if each in levels else np.nan for each in target.levels or ()]
    values = np.array([*codes, np.nan])[np.nan_to_num(target.values, nan=-1).astype(int)]
    return Variable(target.name, values, levels, is_ordered=True)


def _as_grades(target: Variable, notes: Notes) -> Variable:
    labels = target.levels or []
    if scale := scale_order(labels):
        if others := [label for label in labels if label not in scale]:
            text = (
                f"Took {listing(others)} to mean that {target.name!r} is missing, as it has no "
                "place on a scale."
            )
            notes.add("reading", text, [target.name])
        return _in_order(target, scale)
    try:
        numbers = np.array([*map(float, labels), np.nan])
    except ValueError:
        raise InputError(
            f"The ordinal family needs to know the order of {listing(labels)} in "
            f"{target.name!r}. Make it an ordered pandas Categorical, or on the command line give "
            "them from lowest to highest in --levels."
        ) from None
    return Variable(target.name, numbers[np.nan_to_num(target.values, nan=-1).astype(int)])


def _read_target(
    source: Source, column: pd.Series, as_labels: bool, family: str, notes: Notes
) -> Variable:
    is_text = pd.api.types.infer_dtype(column) == "string"
    if family == "auto" and is_text:
        labels = column.dropna().unique()
        is_few = len(labels) <= min(MOST_CODES, len(column) / 3)
        as_labels |= is_few and all(map(str.isdecimal, labels))
    target = read_variable(column, as_labels, source.place, notes)
    if target.is_date and not as_labels and len(target.levels or ()) > MOST_CODES:
        target = days_from_dates(target, notes=notes)
    if target.levels not in (None, ["False", "True"]) and not target.is_ordered:
        # By itself, `auto` leaves out no answer, however far off the scale.
        is_scale = len(scale_order(target.levels or []) or ()) == len(target.levels or ())
        if family == "ordinal" or (family == "auto" and is_scale and not as_labels):
            target = _as_grades(target, notes)
    is_coded = source.has_genotypes and family == "auto" and target.levels is None
    if is_coded and set(target.values[~np.isnan(target.values)]) == {0, 1, 2}:
        raise InputError(
            f"The target {target.name!r} has the values 0, 1 and 2, which PLINK reads as missing, "
            "control and case. If they mean that, write -9 for 0. If not, name the family "
            "(--family gaussian or multinomial)."
        )
    return target


def read_rows(source: Source, request: Request, notes: Notes) -> Rows:
    if source.n_rows < LEAST_ROWS:
        raise InputError(
            f"Too few rows: X has {counted(source.n_rows, 'row')}, and at least {LEAST_ROWS} are "
            "needed."
        )
    parts = split_survival_target(request.outcome, source.frame.index)
    is_split = parts is not request.outcome
    parts, censored_label = survival.without_censored_label(parts, source)
    vectors = {role: source.vector(given, role) for role, given in parts.items()}
    for role, (column, j) in vectors.items():
        if j is not None or (role == "target" and not is_split):
            continue
        if (j := source.column_equal_to(column)) is None:
            vectors[role] = column.rename(source.free_name(str(column.name))), None
        elif role != "offset":  # values from X mean that column, which is then no feature
            vectors[role] = column, j
    places = {role: j for role, (_, j) in vectors.items()}
    roles = resolve_roles(source, request, places)
    outcome = {
        role: _read_target(source, column, j in roles.categorical, request.family, notes)
        if role == "target"
        else read_variable(column, role in LABEL_ROLES, source.place, notes)
        for role, (column, j) in vectors.items()
    }
    outcome = survival.with_one_time_and_event(
        outcome, source, request.positive, censored_label, notes
    )
    outcome = with_finest_cluster_first(outcome)
    columns = read_columns(source, roles, notes)
    in_x = [j for j in places.values() if j is not None]
    rows = Rows(source, np.arange(source.n_rows), roles, columns, outcome, in_x)
    return replace(rows, survey_units=units_by_stratum(outcome))
