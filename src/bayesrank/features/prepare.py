"""From the user's X and y to a `Dataset`, with a note for everything done on the way."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._arrays import Array
from bayesrank._errors import InputError, counted, listing
from bayesrank._workers import Workers
from bayesrank.features import cleaning
from bayesrank.features.assembly import Assembly
from bayesrank.features.codes import note_suspected_codes
from bayesrank.features.columns import Columns, read_columns
from bayesrank.features.dataset import Dataset
from bayesrank.features.roles import Request, resolve_roles
from bayesrank.features.source import Source
from bayesrank.features.target import make_target
from bayesrank.features.variable import Variable, read_variable
from bayesrank.tables.notes import Notes

LEAST_ROWS = 4  # with fewer, a coefficient has no posterior variance
MOST_CODES = 20  # whole numbers given as text are classes, up to this many


class Rows:
    """The rows still in use, and everything that must lose rows together."""

    def __init__(
        self, source: Source, columns: Columns, target: Variable, offset: Variable | None
    ) -> None:
        self.source, self.columns, self.target, self.offset = source, columns, target, offset
        self.numbers = np.arange(source.n_rows)

    def place(self, row: int) -> str:
        return self.source.place(int(self.numbers[row]))

    def keep(self, rows: Array, reason: str, notes: list[str]) -> None:
        dropped = len(self.numbers) - len(rows)
        if not dropped:
            return
        if len(rows) < LEAST_ROWS:
            raise InputError(
                f"Too few rows: {counted(len(rows), 'row')} would be left after dropping "
                f"{dropped:,} {reason}, and at least {LEAST_ROWS} are needed."
            )
        notes.append(f"Dropped {counted(dropped, 'row')} {reason}, leaving {len(rows):,}.")
        self.numbers, self.columns = self.numbers[rows], self.columns.on_rows(rows)
        self.target = self.target.on_rows(rows)
        self.offset = self.offset and self.offset.on_rows(rows)

    def keep_complete(self, variable: Variable, role: str, notes: list[str]) -> None:
        self.keep(np.flatnonzero(~np.isnan(variable.values)), f"with no {role}", notes)

    def survey(self, workers: Workers, notes: Notes) -> cleaning.Survey:
        survey = cleaning.Survey(self.columns, workers)
        cleaning.drop_unusable(self.columns, survey, self.source.names, self.place, notes)
        return survey


def _read_target(
    source: Source, column: pd.Series, as_labels: bool, family: str, notes: Notes
) -> Variable:
    is_text = pd.api.types.infer_dtype(column) == "string"
    if family == "auto" and is_text:
        labels = column.dropna().unique()
        is_few = len(labels) <= min(MOST_CODES, len(column) / 3)
        as_labels |= is_few and all(map(str.isdecimal, labels))
    target = read_variable(column, as_labels, source.place, notes)
    is_coded = source.genotypes and family == "auto" and target.levels is None
    if is_coded and set(target.values[~np.isnan(target.values)]) == {0, 1, 2}:
        raise InputError(
            f"The target {target.name!r} has the values 0, 1 and 2, which PLINK reads as missing, "
            "control and case. If they mean that, write -9 for 0. If not, name the family "
            "(--family gaussian or multinomial)."
        )
    return target


def _check_outcomes(rows: Rows, missing: str) -> None:
    if rows.offset is not None and rows.offset.levels is not None:
        raise InputError(f"The offset must be numbers, not {listing(rows.offset.levels[:3])}.")
    for variable, refused in ((rows.target, missing == "error"), (rows.offset, missing != "drop")):
        if variable is None:
            continue
        cleaning.check_finite(variable, rows.place)
        if refused and (gaps := np.isnan(variable.values)).any():
            place = rows.place(int(gaps.argmax()))
            raise InputError(
                f"Column {variable.name!r} has a missing value in {place}. "
                "Fill it in, or use missing='drop' (--missing drop)."
            )


def _note_variables(columns: Columns, adjusted: list[str], notes: list[str]) -> None:
    described = [
        f"{v.name!r} ({v.levels[1]!r} against {v.levels[0]!r})"
        if len(v.levels) == 2
        else f"{v.name!r} ({len(v.levels):,} levels)"
        for v in columns.others.values()
        if v.levels is not None
    ]
    if described:
        more = f" and {len(described) - 12:,} more" if len(described) > 12 else ""
        notes.append(f"Treated as categories: {', '.join(described[:12])}{more}.")
    if adjusted:
        notes.append(f"Adjusted for {listing(adjusted, 12)}: in the model, but not ranked.")


def _explained_by_adjusters(dataset: Dataset, workers: Workers) -> Array:
    version = dataset.versions[0]
    design = version.design
    if not len(version.adjusters):
        return np.zeros(design.n_features, bool)
    return design.per_feature((design.correlate(version.adjusters, workers) ** 2).sum(0)) > 1 - 1e-9


def prepare(
    data: Any,
    y: Any,
    request: Request,
    check_size: Callable[[int, int], None],
    seed: np.random.SeedSequence,
    workers: Workers,
    notes: list[str],
) -> Dataset:
    source, column_notes = Source(data, notes), Notes()
    if source.n_rows < LEAST_ROWS:
        raise InputError(
            f"Too few rows: X has {counted(source.n_rows, 'row')}, and at least {LEAST_ROWS} are "
            "needed."
        )
    target_column, target_at = source.vector(y, "target")
    offset_column, offset_at = None, None
    if request.offset is not None:
        offset_column, offset_at = source.vector(request.offset, "offset")
    roles = resolve_roles(source, request, {"the target": target_at, "the offset": offset_at})
    check_size(source.n_rows, len(source.names) - len(roles.unused))

    place = source.place
    rows = Rows(
        source,
        read_columns(source, roles, column_notes),
        _read_target(
            source, target_column, target_at in roles.categorical, request.family, column_notes
        ),
        None if offset_column is None else read_variable(offset_column, False, place, column_notes),
    )
    _check_outcomes(rows, request.missing)
    rows.keep_complete(rows.target, f"value of {rows.target.name!r}", notes)
    if rows.offset is not None:
        rows.keep_complete(rows.offset, "offset", notes)
    survey = rows.survey(workers, column_notes)
    if survey.gaps.any() and request.missing == "error":
        cleaning.refuse_gaps(rows.columns, survey, source.names, rows.place)
    if survey.gaps.any() and request.missing == "drop":
        gaps = cleaning.describe_gaps(source.names[survey.numbers], survey.gaps, survey.n_rows)
        rows.keep(cleaning.complete_rows(rows.columns, survey), f"for {gaps}", notes)
        survey = rows.survey(workers, column_notes)
    cleaning.screen_mostly_missing(rows.columns, survey, source.names, roles.wanted, column_notes)
    offset = None if rows.offset is None else rows.offset.values
    target = make_target(rows.target, request.family, offset, rows.place, notes)
    note_suspected_codes(rows.columns, survey, source.names, rows.target, column_notes)

    omitted = [j for j in (target_at, offset_at) if j is not None]
    if source.genotypes:
        omitted = [j for j in roles.unused if j >= source.n_in_matrix]
    while True:
        if np.isin(survey.numbers, roles.adjust).all():
            causes = " ".join(column_notes.sentences())
            raise InputError(f"There are no features to rank. {causes}".strip())
        assembly = Assembly(rows.columns, survey, roles, source.names, request.nonlinear)
        building_notes: list[str] = []
        dataset = assembly.build(target, omitted, seed, workers, building_notes)
        n_adjusters = len(dataset.versions[0].adjusters)
        if survey.n_rows < LEAST_ROWS + n_adjusters:
            raise InputError(
                f"Too few rows: adjusting for {counted(n_adjusters, 'column')} needs at least "
                f"{LEAST_ROWS + n_adjusters:,}, and there are {survey.n_rows:,}. Adjust for fewer."
            )
        # The data say nothing about such a feature, so its prior alone would rank it.
        explained = dataset.names[_explained_by_adjusters(dataset, workers)]
        if not len(explained):
            break
        gone = [j for name in explained for j in roles.groups.get(name) or [source.find(name, "")]]
        for j in gone:
            column_notes.about(
                source.names[j], "Left out", ", which the adjusted columns determine."
            )
        survey.keep(~np.isin(survey.numbers, gone), rows.columns)
    notes += column_notes.sentences()
    _note_variables(rows.columns, dataset.adjusted, notes)
    notes += building_notes
    return dataset
