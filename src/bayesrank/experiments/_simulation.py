"""The authors' simulation: one data set's scores, and the summary of many."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesrank.experiments._designs import FUNCTIONS, linear_data
from bayesrank.experiments._methods import apply_methods
from bayesrank.experiments._scores import Floats, top_x

ROWS, FEATURES = 50, 100
SNRS = (1, 8)


def score_replicate(
    function: str, snr: int, replicate: int, methods: Sequence[str], seed: int
) -> pd.DataFrame:
    """Draw one data set and score every method on it, a row each."""
    # Seeded by what it is, so a short run is the start of a long one, on any number of workers.
    stream = np.random.SeedSequence(seed, spawn_key=(FUNCTIONS.index(function), snr, replicate))
    for_data, for_methods, for_ties = stream.spawn(3)
    data = linear_data(function, n=ROWS, p=FEATURES, snr=snr, rng=for_data)
    return pd.DataFrame(
        {
            "function": function,
            "snr": snr,
            "replicate": replicate,
            "method": name,
            "true_features": data.true.size,
            "top_x": top_x(scores.score, data.true, rng=for_ties),
            "seconds": scores.seconds,
            "converged": scores.converged,
        }
        for name, scores in apply_methods(data.X, data.y, methods, rng=for_methods).items()
    )


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """TopX for each setting and method: its centre, its spread and their standard errors."""
    rows = []
    for (function, snr), setting in scores.groupby(["function", "snr"]):
        paired = setting.pivot(index="replicate", columns="method", values="top_x")
        for method, runs in setting.groupby("method", sort=False):
            values = runs["top_x"]
            row = {
                "function": function,
                "snr": snr,
                "method": method,
                "replicates": len(values),
                "mean": values.mean(),
                "mean_se": values.sem(),
                "median": values.median(),
                "median_se": _median_standard_error(values.to_numpy(float)),
                "sd": values.std(),
                "q25": values.quantile(0.25),
                "q75": values.quantile(0.75),
            }
            if "default" in paired:
                # The methods saw the same data, so a difference has its own standard error.
                excess = paired[method] - paired["default"]
                row |= {"minus_default": excess.mean(), "minus_default_se": excess.sem()}
            row["median_seconds"] = runs["seconds"].median()
            row["not_converged"] = int((~runs["converged"]).sum())
            rows.append(row)
    return pd.DataFrame(rows)


def _median_standard_error(values: Floats) -> float:
    """By the bootstrap, as TopX is discrete and skewed."""
    if values.size < 2:
        return float("nan")
    resamples = np.random.default_rng(0).choice(np.sort(values), size=(4000, values.size))
    return float(np.median(resamples, axis=1).std(ddof=1))
