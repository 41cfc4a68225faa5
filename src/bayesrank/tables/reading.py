"""The way in: from a path to a frame and its notes."""

import os

import pandas as pd

from bayesrank._errors import InputError
from bayesrank.tables.delimited import read_delimited
from bayesrank.tables.encoding import normalised
from bayesrank.tables.excel import read_excel
from bayesrank.tables.frame import finished_frame
from bayesrank.tables.missing import MissingCodes
from bayesrank.tables.notes import Notes
from bayesrank.tables.options import ReadOptions
from bayesrank.tables.raw import RawTable
from bayesrank.tables.source import format_of, load
from bayesrank.tables.typed_formats import read_typed

FORMATS_OF_FLAG = {
    "sheet": ("xlsx", "xls"),
    "sep": ("text",),
    "header": ("text", "xlsx", "xls"),
    "encoding": ("text", "spss", "sas7bdat", "xport"),
}


def read_table(
    source: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
) -> tuple[pd.DataFrame, list[str]]:
    """Read a file, or standard input for "-". Return the frame and notes for the user.

    Names are unique stripped strings, numbers are exact, text is stripped, and missing cells are
    NaN. A file that can be read in two ways raises InputError, which names the flag to give.
    """
    notes, codes = Notes(), MissingCodes(options.na)
    try:
        table = _raw_table(load(os.fspath(source)), options, codes, notes)
        return finished_frame(table, options, codes, notes), notes.sentences()
    except MemoryError as error:
        raise InputError(
            "The file does not fit in memory. Save the columns that you need, as Parquet."
        ) from error


def _raw_table(data: bytes, options: ReadOptions, codes: MissingCodes, notes: Notes) -> RawTable:
    kind = format_of(data)
    for flag, formats in FORMATS_OF_FLAG.items():
        if getattr(options, flag) is not None and kind not in formats:
            notes.add(f"Ignored --{flag}, which does not apply to {kind} files.")
    if kind == "text":
        return read_delimited(normalised(data, options.encoding, notes), options, notes)
    if kind in ("xlsx", "xls"):
        return read_excel(data, kind, options, notes)
    return read_typed(data, kind, options, codes, notes)
