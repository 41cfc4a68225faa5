"""Put a target's labels in the order that --levels gives."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank.read.columns.levels import UNSEEN, level_codes
from bayesrank.read.columns.variable import read_variable
from bayesrank.read.inputs.source import Source


def with_ordered_target(table: Any, target: str, flag: list[str], family: str) -> Any:
    """One flag is split at its commas. Labels that hold commas need a flag each."""
    if family != "ordinal":
        raise InputError(
            "--levels orders the target of --family ordinal. Add that, or leave it out."
        )
    levels = [label.strip() for label in (flag if len(flag) > 1 else flag[0].split(","))]
    if len(set(levels)) < len(levels):
        raise InputError(f"--levels must name each label once, not {listing(levels, 12)}.")
    source = Source(table, Notes())
    column, j = source.vector(target, "target")
    variable = read_variable(column, True, source.place, Notes())
    labels = variable.levels or []
    places = level_codes(labels, levels)
    if absent := [label for label, at in zip(labels, places, strict=True) if at == UNSEEN]:
        raise InputError(f"--levels lacks {listing(absent)}, which {variable.name!r} has.")
    if j is None or j < source.n_in_matrix:
        raise InputError(f"--levels needs a column of labels, but {variable.name!r} is a feature.")
    codes = np.array([*places, -1])[np.nan_to_num(variable.values, nan=-1).astype(int)]
    samples = table.samples.copy(deep=False)
    ordered = pd.Categorical.from_codes(codes, pd.Index(levels), ordered=True)
    samples.isetitem(j - source.n_in_matrix, ordered)
    return replace(table, samples=samples)
