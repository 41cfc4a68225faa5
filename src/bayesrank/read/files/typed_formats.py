"""Parquet, Stata, SPSS, SAS and ARFF, which store each column's name and type."""

import io
import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import import_extra
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Log
from bayesrank.read.files.arff import read_arff
from bayesrank.read.files.encoding import NARROW, decoded
from bayesrank.read.files.missing import MissingCodes
from bayesrank.read.files.names import column_names
from bayesrank.read.files.options import ReadOptions, folded
from bayesrank.read.files.raw import RawTable, refusing_damage
from bayesrank.read.files.source import TOO_LARGE
from bayesrank.read.files.value_labels import labelled_column

ValueLabels = dict[str, dict[Any, str]]  # for each column, the label of each code
XPORT_CARD = 80
# Whole names of formats, without their widths. A user's own format, such as MONEY, is none of them.
SAS_FORMATS = {
    "days": r"DATE|DAY|DOWNAME|JUL(DAY|IAN)|MON(NAME|TH|YY)|QTRR?|WEEK(DAT[EX]|DAY|[UVW])|YEAR"
    r"|WORDDAT[EX]|YYMON|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(IS|[BE])8601DA"
    r"|NLDATE[A-Z]{0,3}|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO",
    "moments": r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)"
    r"|(IS|[BE])8601(D[NTXZ]|LX)|NLDATM[A-Z]{0,3}|EURDFDT",
    "seconds": r"TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(IS|[BE])8601(T[MXZ]|LZ)|NLTIM(E|AP)",
}
SPSS_FORMATS = {"moments": r"[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR", "seconds": r"[DM]?TIME"}


def read_typed(
    data: bytes, kind: str, options: ReadOptions, codes: MissingCodes, notes: Log
) -> RawTable:
    description, reader = READERS[kind]
    with refusing_damage(description):
        frame, labels = reader(data, options, notes)
    names, unnamed = column_names(list(frame.columns), frame.shape[1], notes)
    declared = options.label_names
    target = folded(options.target or "")
    if target in ("last", "-1") and names and target not in map(folded, names):
        target = folded(names[-1])
    columns = []
    for name, (stored_name, column) in zip(names, frame.items(), strict=True):
        if known := labels.get(str(stored_name)):
            as_codes = options.target_as_codes and folded(name) == target
            is_declared = folded(name) in declared
            column = labelled_column(name, column, known, is_declared, as_codes, codes, notes)
        elif isinstance(column.dtype, pd.CategoricalDtype) and codes:
            counts = column.value_counts()
            coded = [c for c, count in counts.items() if codes.claims(str(c).strip(), count)]
            column = column.cat.remove_categories(coded)
        columns.append(_values(column, options, notes))
    rows = np.arange(1, len(frame) + 1)
    return RawTable(names, columns, rows, "row", unnamed, favours_points=True, stores_types=True)


def _values(column: pd.Series, options: ReadOptions, notes: Log) -> Any:
    """A NumPy array for numbers and text, and pandas' own for categories, dates and booleans."""
    if column.dtype.kind in "iuf":
        if isinstance(column.dtype, np.dtype):
            return column.to_numpy()
        plain = getattr(column.dtype, "numpy_dtype", float)
        if column.hasnans:
            return column.to_numpy(plain if column.dtype.kind == "f" else float, na_value=np.nan)
        return column.to_numpy(plain)
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "bmM":
        return column.array
    content = pd.api.types.infer_dtype(column, skipna=True)
    if content == "boolean":
        return column.astype("boolean").array
    if content in ("decimal", "integer", "floating", "mixed-integer-float"):
        return column.to_numpy(object, na_value=np.nan).astype(float)
    cells = column.astype(object).where(column.notna(), "").tolist()
    if content == "bytes":
        lines = b"\n".join((cell or b"").replace(b"\n", b" ") for cell in cells)
        cells = decoded(lines, options.encoding, notes, NARROW).split("\n")
    return np.array([str(cell) for cell in cells], dtype=object)


def _parquet(data: bytes, options: ReadOptions, notes: Log) -> tuple[pd.DataFrame, ValueLabels]:
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading a Parquet file")
    file = parquet.ParquetFile(io.BytesIO(data))
    cells = file.metadata.num_rows * file.metadata.num_columns
    require_memory(4 * cells, f"Reading the file's {cells:,} cells", TOO_LARGE)
    frame = file.read().to_pandas()
    # An unnamed index of integers only numbers the rows of the frame that was saved.
    if frame.index.names == [None] and frame.index.dtype.kind in "iu":
        return frame.reset_index(drop=True), {}
    names = ["" if name is None else name for name in frame.index.names]
    index = frame.index.to_frame(index=False).set_axis(names, axis=1)
    index = index.loc[:, ~index.columns.isin(frame.columns)]
    return pd.concat([index, frame.reset_index(drop=True)], axis=1), {}


def _stata(data: bytes, options: ReadOptions, notes: Log) -> tuple[pd.DataFrame, ValueLabels]:
    reader: Any = pd.read_stata(io.BytesIO(data), iterator=True, convert_categoricals=False)
    with reader:
        frame = reader.read()
        label_sets = reader.value_labels()
        # pandas has no public way to ask which set of labels a column uses.
        used = zip(frame.columns, reader._lbllist, strict=True)
        return frame, {name: label_sets[key] for name, key in used if key in label_sets}


def _as_times(column: pd.Series, written: str, is_sas: bool) -> Any:
    """Dates or durations, if the column's format `written` is for those. Otherwise None."""
    if column.dtype.kind != "f":
        return None
    formats = SAS_FORMATS if is_sas else SPSS_FORMATS
    for meaning, pattern in formats.items():
        if re.fullmatch(rf"({pattern})[\d.]*", written):
            milliseconds = column.to_numpy() * (864e5 if meaning == "days" else 1e3)
            durations = milliseconds.round().astype("timedelta64[ms]")
            if meaning == "seconds":
                return durations
            return np.datetime64("1960-01-01" if is_sas else "1582-10-14", "ms") + durations
    return None


def _readstat(
    kind: str, data: bytes, options: ReadOptions, notes: Log
) -> tuple[pd.DataFrame, ValueLabels]:
    """pyreadstat knows only some formats of dates, and wraps a duration at 24 hours."""
    import pyreadstat

    if kind == "xport" and len(data) % XPORT_CARD:
        raise ValueError("it is cut short")
    if kind == "xport" and data.count(b"HEADER RECORD*******MEMB") > 1:
        raise ValueError("it holds several data sets")
    reading: dict[str, Any] = {
        "sav": {"user_missing": True, "encoding": options.encoding},
        "sas7bdat": {"encoding": options.encoding},
        # It names no encoding, so text stays bytes for now, which Latin-1 gives back exactly.
        "xport": {"encoding": "latin1"},
    }
    is_sas = kind in ("sas7bdat", "xport")
    read = getattr(pyreadstat, f"read_{kind}")
    frame, about = read(io.BytesIO(data), disable_datetime_conversion=True, **reading.get(kind, {}))
    for name, ranges in about.missing_ranges.items():
        notes.about(name, "Applied the file's own missing-value codes in")
        for bounds in ranges:
            frame[name] = frame[name].mask(frame[name].between(bounds["lo"], bounds["hi"]))
    for name, written in about.original_variable_types.items():
        if kind == "xport" and about.readstat_variable_types[name] == "string":
            frame[name] = frame[name].str.encode("latin1")
        times = _as_times(frame[name], written or "", is_sas)
        if times is not None:
            frame[name] = times
    labels = {} if is_sas else about.variable_value_labels
    return frame, labels


READERS: dict[str, tuple[str, Any]] = {
    "parquet": ("Parquet", _parquet),
    "stata": ("Stata data", _stata),
    "spss": ("SPSS data", partial(_readstat, "sav")),
    "por": ("an SPSS portable file", partial(_readstat, "por")),
    "sas7bdat": ("SAS data", partial(_readstat, "sas7bdat")),
    "xport": ("a SAS transport file", partial(_readstat, "xport")),
    "arff": ("ARFF", read_arff),
}
