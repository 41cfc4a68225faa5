"""Which few features to keep, and how many rows would settle the order of two."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bayesrank._support.errors import InputError
from bayesrank.draws.kept import find
from bayesrank.results.contents import Contents

SURE, POWER = 0.95, 0.8
MOST_TIMES = 1e6  # the present rows


def fewest(contents: Contents, k: int | None = None) -> pd.DataFrame:
    if (found := contents.fewest) is None:
        contents.require_coefficients("fewest")
        raise InputError(
            "fewest needs the features' correlations, which this ranking was saved or made "
            "without. Rank the data again with rank."
        )
    entered = np.argsort(contents.order)[found.features]
    places = np.append(entered, np.setdiff1d(np.arange(len(contents.order)), entered))
    places = places[: len(entered) if k is None else k]
    kept = np.full((len(places), 3), np.nan)
    kept[: len(entered)] = found.kept.T[: len(places)]
    return pd.DataFrame(kept, contents.table.index[places], ["kept", "kept_low", "kept_high"])


def rows_needed(contents: Contents, first: str, second: str) -> float:
    """A study of N rows estimates the difference of the importances' roots with a variance of 1/N.

    Its power is averaged over the posterior of that difference, and only the likelier order counts.
    """
    if (n_rows := contents.facts.n_rows) is None:
        raise InputError(
            "rows_needed needs the number of rows, which these draws did not come with."
        )
    features = np.array([contents.feature_named(first), contents.feature_named(second)])
    if features[0] == features[1]:
        raise InputError("rows_needed compares two features, and was given one twice.")
    if ((slots := find(contents.draws.tracked, features)) < 0).any():
        raise contents.discarded(f"Comparing {first!r} with {second!r}")
    importances = contents.draws.importances_at(slots)
    roots = np.sign(importances) * np.sqrt(np.abs(importances))
    differences = roots[:, 0] - roots[:, 1]
    z = differences * np.sign(np.median(differences)) / max(differences.std(), 1e-300)

    def lacking(log_times: float) -> float:
        return POWER - float(ndtr(z * math.exp(log_times / 2) - ndtri(SURE)).mean())

    reach = math.log(MOST_TIMES)
    if lacking(reach) > 0:
        return math.inf
    from scipy.optimize import brentq  # slow to import, and seldom needed

    times = math.exp(brentq(lacking, -reach, reach)) if lacking(-reach) > 0 else 0.0
    return float(max(math.ceil(n_rows * times), 1))
