"""Read the two files of `bayesrank rank-summary`."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, listing, suggestion
from bayesrank.read.files import ReadOptions, read_table
from bayesrank.read.inputs import array_names

# As programs for association studies write them, in lower case and without punctuation.
IDS = ("snp", "rsid", "id", "variant", "variantid", "snpid", "marker", "markername", "name")
SCORES = ("z", "zscore", "zstat", "tstat", "t")
ESTIMATES = ("beta", "b", "effect", "estimate")
ERRORS = ("se", "stderr", "standarderror", "sebeta")


def _column(frame: pd.DataFrame, usual: tuple[str, ...], given: str | None = None) -> str | None:
    if given is not None and given not in frame:
        raise InputError(f"There is no column {given!r}. {suggestion(given, frame.columns)}")
    plain = {re.sub(r"[\W_]", "", name.casefold()): name for name in frame.columns}
    return given or next((plain[name] for name in usual if name in plain), None)


def _numbers(frame: pd.DataFrame, name: str) -> pd.Series:
    if frame[name].dtype.kind not in "iuf":
        raise InputError(f"Column {name!r} must hold numbers.")
    return frame[name]


def read_scores(file: str, z: str | None, names: str | None, notes: list[str]) -> pd.Series:
    frame, said = read_table(file, ReadOptions(verbatim=IDS if names is None else (names,)))
    notes += said
    numeric = list(frame.select_dtypes("number").columns)
    labels = [name for name in frame.columns if name not in numeric]
    names = _column(frame, IDS, names) or next(iter(labels), None)
    estimate, error = _column(frame, ESTIMATES), _column(frame, ERRORS)
    is_lone = len(numeric) == 1 and frame[numeric[0]].min() < 0 and not estimate
    if z := _column(frame, SCORES, z) or (numeric[0] if is_lone else None):
        scores, source = _numbers(frame, z), repr(z)
    elif estimate and error:
        scores = _numbers(frame, estimate) / _numbers(frame, error)
        source = f"{estimate!r} over {error!r}"
    else:
        raise InputError(
            f"Cannot tell which column of {file} has the z-scores, among "
            f"{listing(list(frame.columns), 12)}. Name it with --z-column."
        )
    notes.append(f"Took the z-scores from {source}{f' and names from {names!r}' * bool(names)}.")
    return scores.set_axis(pd.RangeIndex(len(frame)) if names is None else pd.Index(frame[names]))


def read_correlations(file: Path, notes: list[str]) -> Any:
    """A square of numbers, with or without names above it and to its left."""
    if file.suffix.lower() == ".npy":
        try:
            return np.load(file, allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise InputError(f"Cannot read {file} as a NumPy array: {error}") from error
    frame, said = read_table(file, ReadOptions(keep_empty=True))
    has_header = list(frame.columns) != list(array_names(frame.shape[1]))
    notes += said if has_header else []
    if frame.shape[1] == len(frame) + 1:
        frame = frame.set_index(frame.columns[0])
    else:
        frame = frame.reset_index(drop=True)
    return frame if has_header else frame.set_axis(pd.RangeIndex(frame.shape[1]), axis=1)
