"""Other libraries' frames and columns, as pandas'."""

from typing import Any

import pandas as pd


def library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _without_pyarrow(column: Any) -> pd.Series:
    """Polars' own conversion needs pyarrow, which is an extra."""
    import narwhals.stable.v2 as nw

    if column.dtype in (nw.Enum, nw.Categorical):
        levels = getattr(column.dtype, "categories", None)
        labels = pd.Categorical(column.to_list(), levels, ordered=column.dtype == nw.Enum)
        return pd.Series(labels, name=column.name)
    if column.dtype.is_nested():
        return pd.Series(column.to_list(), name=column.name, dtype=object)
    return pd.Series(column.to_numpy(), name=column.name)


def as_pandas(data: Any) -> Any:
    """A frame or column of any library that Narwhals knows. All else comes back as it is."""
    # A Dask frame may be too large to gather unasked.
    if library_of(data) in ("pandas", "numpy", "builtins", "dask"):
        return data
    import narwhals.stable.v2 as nw

    known = nw.from_native(data, pass_through=True, allow_series=True)
    known = known.collect() if isinstance(known, nw.LazyFrame) else known
    if not isinstance(known, nw.DataFrame | nw.Series):
        return data.to_pandas() if library_of(data) == "pyarrow" else data
    if not known.implementation.is_polars():
        return known.to_pandas()
    if isinstance(known, nw.Series):
        return _without_pyarrow(known)
    return pd.DataFrame({column.name: _without_pyarrow(column) for column in known.iter_columns()})
