"""Read the two files of `bayesrank rank-summary`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError
from bayesrank.read.files import ReadOptions, read_table
from bayesrank.read.inputs.containers import array_names
from bayesrank.read.sumstats.columns import IDS


def read_scores(file: str, names: str | None, notes: list[str]) -> pd.DataFrame:
    frame, said = read_table(
        file, ReadOptions(verbatim=(*IDS, "variant_id") if names is None else (names,))
    )
    notes += said
    return frame


def read_correlations(file: Path, notes: list[str]) -> Any:
    """A square of numbers, with or without names above it and to its left. Or a list of pairs."""
    if file.suffix.lower() == ".npy":
        try:
            # Mapped, so that one too large for memory is refused before it is read.
            return np.load(file, mmap_mode="r", allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise InputError(f"Cannot read {file} as a NumPy array: {error}") from error
    frame, said = read_table(file, ReadOptions(keep_empty=True))
    if {"SNP_A", "ID_A", "#ID_A"} & set(frame.columns):
        return frame
    has_header = list(frame.columns) != list(array_names(frame.shape[1]))
    notes += [text for text in said if has_header and "Made up a name" not in text]
    if frame.shape[1] > len(frame) and frame.iloc[:, -1].isna().all():  # each line ends in a tab
        frame = frame.iloc[:, :-1]
    if not has_header and (beside := file.with_name(f"{file.name}.vars")).is_file():
        notes.append(f"Took the names in {beside.name} as those of the correlations.")
        names = read_table(beside, ReadOptions(header="none", verbatim=("x0",)))[0]["x0"]
        if len(names) != frame.shape[1]:
            raise InputError(f"{beside} has {len(names):,} names, for {frame.shape[1]:,} variants.")
        return frame.set_axis(pd.Index(names), axis=1).reset_index(drop=True)
    if frame.shape[1] == len(frame) + 1:
        frame = frame.set_index(frame.columns[0])
    else:
        frame = frame.reset_index(drop=True)
    return frame if has_header else frame.set_axis(pd.RangeIndex(frame.shape[1]), axis=1)
