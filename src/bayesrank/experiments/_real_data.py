"""The authors' two real data sets. Each is a frame whose last column is the target."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.datasets import load_diabetes

from bayesrank._support.errors import InputError, listing
from bayesrank._support.files import StrPath
from bayesrank.experiments._methods import apply_methods

COMPARED = ("default", "authors", "hall_miller", "hall_miller_spline", "forest_permutation")

_PUBLISHED_COLUMNS = 128
_IDENTIFIERS = 5
_CRIME_SHAPE = (319, 123)
_CRIME_TARGET = "ViolentCrimesPerPop"
_CRIME_REMEDY = (
    "Name communities.data from the UCI Communities and Crime data set, or a CSV file of its 319 "
    f"complete rows with a header, 122 features and {_CRIME_TARGET}."
)


def read_diabetes() -> pd.DataFrame:
    """The diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), in its own units."""
    return load_diabetes(as_frame=True, scaled=False).frame


def read_crime(path: StrPath) -> pd.DataFrame:
    """The 319 complete rows of Communities and Crime, from the published file or a cleaned CSV."""
    file = Path(path).expanduser()
    try:
        table = pd.read_csv(file, header=None, na_values="?", dtype=str)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "it is not a CSV file"
        raise InputError(f"Cannot read {file}: {reason}. {_CRIME_REMEDY}") from error
    first_row = list(table.iloc[0])
    has_header = _CRIME_TARGET in first_row
    if has_header:
        table = table.iloc[1:].set_axis(first_row, axis=1)
    if table.shape[1] == _PUBLISHED_COLUMNS:
        if not has_header:
            table = table.set_axis(_published_names(file), axis=1)
        table = table.iloc[:, _IDENTIFIERS:]
    table = table.dropna().reset_index(drop=True)
    if table.shape != _CRIME_SHAPE:
        raise InputError(
            f"{file} has {len(table):,} complete rows of {table.shape[1]:,} columns, so it is not "
            f"the authors' data. {_CRIME_REMEDY}"
        )
    if _CRIME_TARGET not in table:
        raise InputError(f"{file} has no column {_CRIME_TARGET}. {_CRIME_REMEDY}")
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float)
    if unusable := list(numbers.columns[~np.isfinite(numbers.to_numpy()).all(axis=0)]):
        raise InputError(f"{file} has non-numbers in {listing(unusable)}. {_CRIME_REMEDY}")
    return numbers[[*numbers.columns.drop(_CRIME_TARGET), _CRIME_TARGET]]


def _published_names(data_file: Path) -> list[str]:
    """Names from the .names file that is published beside the data, or else column numbers."""
    try:
        text = data_file.with_suffix(".names").read_text(encoding="latin-1")
    except OSError:
        text = ""
    names = re.findall(r"^@attribute\s+(\S+)", text, flags=re.MULTILINE)
    if len(names) == _PUBLISHED_COLUMNS:
        return names
    return [*(f"column {number}" for number in range(1, _PUBLISHED_COLUMNS)), _CRIME_TARGET]


def compare_ranks(data: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A row for each method and feature, with its rank and its interval if the method has one."""
    features, target = data.iloc[:, :-1], data.iloc[:, -1]
    tables = [
        pd.DataFrame(
            {
                "feature": features.columns,
                "method": name,
                "rank": rankdata(-scores.score, method="min").astype(int),
                "rank_low": scores.rank_low,
                "rank_high": scores.rank_high,
                "converged": scores.converged,
            }
        )
        .astype({"rank_low": "Int64", "rank_high": "Int64"})
        .sort_values("rank", kind="stable")
        for name, scores in apply_methods(features, target, COMPARED, rng=seed).items()
    ]
    return pd.concat(tables, ignore_index=True)
