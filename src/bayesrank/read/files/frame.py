"""The steps that every format shares, from raw columns to the finished frame."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Log
from bayesrank.read.files.decimals import file_mark
from bayesrank.read.files.missing import MissingCodes
from bayesrank.read.files.names import ROW_NAME
from bayesrank.read.files.options import Habits, ReadOptions, folded
from bayesrank.read.files.raw import RawTable, is_text
from bayesrank.read.files.text_column import TextColumn

SUMMARY_LABEL = re.compile(r"(?:(?:grand )?totals?|sum|mean|average):?", re.IGNORECASE)
LARGEST_EXACT_INTEGER = 2**53


def finished_frame(
    table: RawTable, options: ReadOptions, codes: MissingCodes, notes: Log
) -> pd.DataFrame:
    if len(table.places) == 0 or not table.names:
        raise InputError(
            "The file has no rows of data. If its one row is data, give --header none. If it has "
            "more rows, give its --encoding."
        )
    while not table.stores_types and _ends_in_summary(table):
        notes.add(f"Dropped {table.place(-1)}, which is labelled as a total or an average.")
        columns = [column[:-1] for column in table.columns]
        table = replace(table, columns=columns, places=table.places[:-1])
    typed, habits = _typed_columns(table, options, codes, notes)
    codes.report(notes)
    frame = pd.DataFrame(_without_empty(typed, table, options, notes))
    frame.attrs["habits"] = habits
    frame.attrs["annotations"] = [n for n in table.names[: table.n_annotations] if n in frame]
    return frame


def _ends_in_summary(table: RawTable) -> bool:
    """Whether the last row starts with a label such as "Total" that no other row has."""
    for column in table.columns:
        last = column[-1]
        if is_text(column) and str(last).strip():
            is_label = SUMMARY_LABEL.fullmatch(str(last).strip())
            return bool(is_label and len(column) > 2 and (column == last).sum() == 1)
        if not is_text(column) and not pd.isna(last):
            break
    return False


def _typed_columns(
    table: RawTable, options: ReadOptions, codes: MissingCodes, notes: Log
) -> tuple[dict[str, Any], Habits]:
    typed = dict(zip(table.names, table.columns, strict=True))
    texts = [TextColumn(name, cells, codes) for name, cells in typed.items() if is_text(cells)]
    declared = options.label_names | {ROW_NAME}
    measured = [
        column
        for column in texts
        if folded(column.name) not in declared
        and column.holds_numbers(column.best_mark())
        and (folded(column.name) == folded(options.target) or not column.has_padded_codes())
    ]
    mark = options.decimal_mark or file_mark(measured, table, options.usual_decimal)
    habits = Habits(list(options.na), mark)
    measured_names = {column.name for column in measured}
    may_be_numbers = declared - set(map(folded, options.verbatim))
    for column in texts:
        if column.name in measured_names or (
            folded(column.name) in may_be_numbers
            and column.spells_each_number_once(mark)
            and not column.has_padded_codes()
        ):
            numbers = typed[column.name] = _whole(column.numbers(mark, table.place, notes))
            if unit := max(column.reading(mark).units, default=""):
                habits.units[column.name] = unit
            if table.stores_types and not np.isnan(numbers).all():
                notes.about(column.name, "Read numbers that were stored as text in")
        else:
            typed[column.name] = column.labels(notes, options.levels.get(column.name))
    if codes:
        for name, values in typed.items():
            if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
                typed[name] = codes.blanked(values)
    return typed, habits


def _whole(numbers: np.ndarray) -> np.ndarray:
    """Integers where all are whole, as pandas gives for a clean file."""
    if ((numbers == np.round(numbers)) & (np.abs(numbers) < LARGEST_EXACT_INTEGER)).all():
        return numbers.astype(np.int64)
    return numbers


def _without_empty(
    typed: dict[str, Any], table: RawTable, options: ReadOptions, notes: Log
) -> dict[str, Any]:
    # A column that the user named stays, or they would be told that it does not exist.
    wanted = options.label_names | {folded(options.target or "")}
    kept = {}
    dropped_unnamed = 0
    for name, values in typed.items():
        is_wanted = options.keep_empty or folded(name) in wanted
        if pd.isna(values[0]) and pd.isna(values).all() and not is_wanted:
            if name in table.unnamed:
                dropped_unnamed += 1
            else:
                notes.about(name, "Dropped", " for having no values.")
            continue
        kept[name] = values
        if name in table.unnamed and name.startswith(ROW_NAME):
            notes.add(f"The first column has no name. Read it as row names, called {name!r}.")
        elif name in table.unnamed:
            notes.about(name, "Made up a name, where the file has none, for")
    if dropped_unnamed:
        notes.add(f"Dropped {counted(dropped_unnamed, 'column')} with no name and no values.")
    if not kept:
        raise InputError("Every cell of the table is missing. Check the file and --na.")
    if table.made_up_names and not options.transpose:
        notes.add(
            "Read the file as having no header, and named its columns x0, x1, ... by position. "
            f"The last is {next(reversed(kept))!r}. If a {table.unit} holds names, give --header."
        )
    return kept
