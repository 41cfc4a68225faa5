"""Parquet, Stata, SPSS and SAS, which store each column's name and type."""

import io
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._errors import import_extra
from bayesrank.tables.encoding import decoded, detect_encoding, note_encoding
from bayesrank.tables.missing import MissingCodes
from bayesrank.tables.names import column_names
from bayesrank.tables.notes import Notes
from bayesrank.tables.options import ReadOptions, folded, label_names
from bayesrank.tables.raw import RawTable, refusing_damage
from bayesrank.tables.value_labels import labelled_column

ValueLabels = dict[str, dict[Any, str]]  # for each column, the label of each code
XPORT_ZERO = 2.0**-260  # what pandas makes of a zero in a SAS transport file
XPORT_CARD = 80


def read_typed(
    data: bytes, kind: str, options: ReadOptions, codes: MissingCodes, notes: Notes
) -> RawTable:
    description, reader = READERS[kind]
    with refusing_damage(description):
        frame, labels = reader(data, options, notes)
    names, unnamed = column_names(list(frame.columns), frame.shape[1], notes)
    declared = label_names(options)
    columns = []
    for name, (stored_name, column) in zip(names, frame.items(), strict=True):
        if known := labels.get(str(stored_name)):
            column = labelled_column(name, column, known, folded(name) in declared, codes, notes)
        elif isinstance(column.dtype, pd.CategoricalDtype) and codes:
            counts = column.value_counts()
            coded = [c for c, count in counts.items() if codes.claims(str(c).strip(), count)]
            column = column.cat.remove_categories(coded)
        columns.append(_values(column, options, notes))
    return RawTable(
        names,
        columns,
        np.arange(1, len(frame) + 1),
        "row",
        unnamed,
        favours_points=True,
        stores_types=True,
    )


def _values(column: pd.Series, options: ReadOptions, notes: Notes) -> Any:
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
        encoding = options.encoding or detect_encoding(b" ".join(filter(None, cells)))
        if options.encoding is None:
            note_encoding(encoding, notes)
        cells = [decoded(cell, encoding) if cell else "" for cell in cells]
    return np.array([str(cell) for cell in cells], dtype=object)


def _parquet(data: bytes, options: ReadOptions, notes: Notes) -> tuple[pd.DataFrame, ValueLabels]:
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading a Parquet file")
    frame = parquet.ParquetFile(io.BytesIO(data)).read().to_pandas()
    # An unnamed index of integers only numbers the rows of the frame that was saved.
    if frame.index.names == [None] and frame.index.dtype.kind in "iu":
        return frame.reset_index(drop=True), {}
    names = ["" if name is None else name for name in frame.index.names]
    index = frame.index.to_frame(index=False).set_axis(names, axis=1)
    index = index.loc[:, ~index.columns.isin(frame.columns)]
    return pd.concat([index, frame.reset_index(drop=True)], axis=1), {}


def _stata(data: bytes, options: ReadOptions, notes: Notes) -> tuple[pd.DataFrame, ValueLabels]:
    reader: Any = pd.read_stata(io.BytesIO(data), iterator=True, convert_categoricals=False)
    with reader:
        frame = reader.read()
        label_sets = reader.value_labels()
        # pandas has no public way to ask which set of labels a column uses.
        used = zip(frame.columns, reader._lbllist, strict=True)
        return frame, {name: label_sets[key] for name, key in used if key in label_sets}


def _spss(data: bytes, options: ReadOptions, notes: Notes) -> tuple[pd.DataFrame, ValueLabels]:
    pyreadstat = import_extra("pyreadstat", "spss", "Reading an SPSS file")
    with tempfile.TemporaryDirectory() as folder:  # older pyreadstat reads only from a path
        path = Path(folder, "table.sav")
        path.write_bytes(data)
        frame, about = pyreadstat.read_sav(str(path), user_missing=True, encoding=options.encoding)
    for name, ranges in about.missing_ranges.items():
        for bounds in ranges:
            declared = frame[name].between(bounds["lo"], bounds["hi"])
            frame[name] = frame[name].mask(declared)
        notes.about(name, "Applied the file's own missing-value codes in")
    return frame, about.variable_value_labels


def _sas(data: bytes, options: ReadOptions, notes: Notes) -> tuple[pd.DataFrame, ValueLabels]:
    return pd.read_sas(io.BytesIO(data), format="sas7bdat", encoding=None), {}


def _xport(data: bytes, options: ReadOptions, notes: Notes) -> tuple[pd.DataFrame, ValueLabels]:
    if len(data) % XPORT_CARD:
        raise ValueError("it is cut short")
    if data.count(b"HEADER RECORD*******MEMBER") > 1:
        raise ValueError("it holds several data sets")
    reader: Any = pd.read_sas(io.BytesIO(data), format="xport", encoding=None, iterator=True)
    with reader:
        # pandas takes blank text in the last rows for padding, and would lose those rows.
        content = data[reader.record_start :]
        used = max(len(content.rstrip(b" ")), len(content) - XPORT_CARD + 1)
        reader.nobs = -(-used // reader.record_length)
        frame = reader.read() if reader.nobs > 0 else pd.DataFrame()
    numeric = frame.select_dtypes("number")
    frame[numeric.columns] = numeric.mask(numeric == XPORT_ZERO, 0.0)
    return frame, {}


READERS = {
    "parquet": ("Parquet", _parquet),
    "stata": ("Stata data", _stata),
    "spss": ("SPSS data", _spss),
    "sas7bdat": ("SAS data", _sas),
    "xport": ("a SAS transport file of version 5", _xport),
}
