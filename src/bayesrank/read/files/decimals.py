"""One decimal mark for the whole file, from the numbers that can have only one."""

import numpy as np

from bayesrank._support.errors import InputError
from bayesrank.read.files.raw import RawTable
from bayesrank.read.files.text_column import TextColumn, label_flags


def file_mark(columns: list[TextColumn], table: RawTable, usual: str | None) -> str:
    """The decimal mark of these number columns. It is never guessed where that changes a value."""
    witnesses: dict[str, TextColumn] = {}
    for column in columns:
        if column.evidence:
            witnesses.setdefault(column.best_mark(), column)
    if len(witnesses) > 1:
        point = _cited(witnesses["."], witnesses["."].evidence["."], table)
        comma = _cited(witnesses[","], witnesses[","].evidence[","], table)
        raise InputError(
            f"The file mixes decimal marks: it has {point} and {comma}. Use one mark throughout, "
            "or name the column that holds no measurements in --categorical or --exclude."
        )
    if witnesses:
        return next(iter(witnesses))
    if table.has_points:
        return "."
    if usual:
        return usual
    for column in columns:
        _refuse_ambiguous(column, table)
    return "."


def _refuse_ambiguous(column: TextColumn, table: RawTable) -> None:
    point, comma = column.reading(".").values, column.reading(",").values
    # 293 beside 3.449 is how thousands look, whatever the format.
    has_bare_integers = bool((point == comma).any())
    for cell in np.flatnonzero((point != comma) & ~np.isnan(point)).tolist():
        if has_bare_integers or not table.favours_points or "," in column.cells[cell]:
            raise InputError(
                f"{_cited(column, cell, table)} may be {point[cell]:g} or {comma[cell]:g}, and no "
                "other number settles it. Give --decimal . for the first or --decimal , for the "
                f"second, or {label_flags(column.name)}."
            )


def _cited(column: TextColumn, cell: int, table: RawTable) -> str:
    place = table.place(column.first_row(cell))
    return f"{column.cells[cell]!r} in column {column.name!r} ({place})"
