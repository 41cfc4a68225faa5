"""A survey's subgroup keeps the sampling units that have none of its rows.

How many of its rows a unit has is itself left to chance, so an empty unit has a total of zero.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank.read.columns.variable import Variable
from bayesrank.study import Study


def _labels(columns: dict[str, Variable]) -> list[str]:
    return getattr(columns.get("survey_strata"), "levels", None) or [""]


def units_by_stratum(columns: dict[str, Variable]) -> dict[str, int]:
    """Empty unless these columns of the outcome are a survey's."""
    if not {"psu", "survey_strata"} & set(columns):
        return {}
    count = len(columns["target"].values)
    strata = columns["survey_strata"].values if "survey_strata" in columns else np.zeros(count)
    units = pd.Series(columns["psu"].values if "psu" in columns else np.arange(count))
    sizes = units.groupby(strata).nunique()
    return {
        _labels(columns)[int(code)]: size for code, size in zip(sizes.index, sizes, strict=True)
    }


def with_empty_units(study: Study, columns: dict[str, Variable], sampled: dict[str, int]) -> Study:
    """`sampled` is `units_by_stratum` from before any row was dropped."""
    if study.unit_strata is None:
        return study
    left = np.bincount(study.unit_strata)
    lost = np.maximum([sampled.get(label, 0) for label in _labels(columns)] - left, 0)
    return replace(
        study, unit_strata=np.append(study.unit_strata, np.repeat(np.arange(len(left)), lost))
    )
