"""The way in: from a path to a frame and its notes."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayesrank._support.errors import InputError
from bayesrank._support.notes import Log
from bayesrank.read.files import transposed
from bayesrank.read.files.delimited import read_delimited
from bayesrank.read.files.encoding import normalised
from bayesrank.read.files.excel import read_excel
from bayesrank.read.files.frame import finished_frame
from bayesrank.read.files.missing import MissingCodes
from bayesrank.read.files.options import ReadOptions
from bayesrank.read.files.raw import RawTable
from bayesrank.read.files.signatures import format_of
from bayesrank.read.files.source import TOO_LARGE, load
from bayesrank.read.files.typed_formats import read_typed

FORMATS_OF_FLAG = {
    "sheet": ("xlsx", "xls"),
    "sep": ("text",),
    "header": ("text", "xlsx", "xls"),
    "encoding": ("text", "spss", "sas7bdat", "xport", "arff"),
}


def read_table(source: str | Path, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """Read a file, or standard input for "-". Return the frame and notes for the user.

    Names are unique stripped strings, numbers are exact, text is stripped, and missing cells are
    NaN. A file that can be read in two ways raises InputError, which names the flag to give.
    `frame.attrs` holds the file's "habits", and its "annotations": columns that are no features.
    """
    notes = Log()
    codes = MissingCodes(options.na)
    try:
        table = _raw_table(load(str(source)), options, codes, notes)
        frame = finished_frame(table, options, codes, notes)
    except MemoryError as error:
        raise InputError(f"The file does not fit in memory. {TOO_LARGE}") from error
    return frame, notes.sentences()


def _raw_table(data: bytes, options: ReadOptions, codes: MissingCodes, notes: Log) -> RawTable:
    kind = format_of(data)
    for flag, formats in FORMATS_OF_FLAG.items():
        if getattr(options, flag) is not None and kind not in formats:
            notes.add(f"Ignored --{flag}, which does not apply to {kind} files.")
    if options.transpose:  # the target then labels a row, and is no sign of the header
        options = replace(options, target=None)
    traits: dict[str, list[str]] = {}
    if kind == "text":
        data = normalised(data, options.encoding, notes)
        data, traits = transposed.split_series_matrix(data, options)
        table = read_delimited(data, options, notes)
    elif kind in ("xlsx", "xls"):
        table = read_excel(data, kind, options, notes)
    else:
        table = read_typed(data, kind, options, codes, notes)
    if options.transpose:
        return transposed.transposed(table, traits, options, notes)
    transposed.refuse_features_in_rows(table, options.target)
    return table
