"""A table in partitions: a Dask frame, or a folder of Parquet files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, import_extra
from bayesrank.read.files.annotated import Annotated
from bayesrank.read.files.raw import refusing_damage

GATHERED_CELLS = 50_000_000  # A smaller table is much quicker in memory.


def _as_array(frame: Any, lengths: tuple[int, ...]) -> Any:
    """Slices of `to_dask_array` lose their dependencies on a cluster."""
    import dask.array

    chunks = [
        dask.array.from_delayed(part.to_numpy(float, na_value=np.nan), (n, frame.shape[1]), float)
        for part, n in zip(frame.to_delayed(), lengths, strict=True)
    ]
    return dask.array.concatenate(chunks)


def from_dask_frame(frame: Any) -> Annotated:
    """The numbers of a large one stay where they are. Other columns are gathered."""
    lengths = tuple(frame.map_partitions(len).compute())
    numbers = [name for name, kind in frame.dtypes.items() if kind.kind in "iuf"]
    if not numbers or sum(lengths) * frame.shape[1] <= GATHERED_CELLS:
        return Annotated(None, np.array([], object), frame.compute(), [], [], [])
    others = pd.DataFrame(index=pd.RangeIndex(sum(lengths)))
    if len(numbers) < frame.shape[1]:
        others = frame.drop(columns=numbers).compute().reset_index(drop=True)
    matrix = _as_array(frame[numbers], lengths)
    return Annotated(matrix, np.array(numbers, object), others, [], [], [])


def read_folder(folder: Path) -> Annotated:
    if not any(folder.rglob("*.parquet")):
        raise InputError(
            f"{str(folder)!r} is a folder without Parquet files. Name the table's file."
        )
    frames = import_extra("dask.dataframe", "dask", "Reading a folder of Parquet files")
    with refusing_damage("Parquet"):
        data = from_dask_frame(frames.read_parquet(folder, parquet_file_extension=".parquet"))
    samples = data.samples.reset_index(drop=data.samples.index.name is None)
    return replace(
        data, samples=samples.set_axis(pd.RangeIndex(1, len(samples) + 1, name="data row"))
    )
