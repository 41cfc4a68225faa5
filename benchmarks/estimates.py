"""What the cost model expects of studies that are too large to run here. Nothing is timed."""

from dataclasses import replace

import numpy as np

from bayesrank._support.forecast import time_in_words
from bayesrank._support.memory import size_in_words
from bayesrank.design import Design
from bayesrank.priors import Horseshoe
from bayesrank.samplers import cost, plan
from bayesrank.samplers.model import Model, gaussian_rows
from bayesrank.samplers.schedule import Schedule
from bayesrank.samplers.sizes import LARGEST_SET

STUDIES = [(5000, 500_000), (50_000, 500_000), (500_000, 800_000)]
RIDGE_DRAWS = 1000


def iteration_seconds(shape):
    """The schedule takes its sizes from `shape`, so a small model can stand in for the study."""
    values = np.random.default_rng(0).standard_normal((10, 2 * LARGEST_SET))
    model = Model.of(Design.of(values), np.empty((0, 10)), gaussian_rows(values[:, 0]), Horseshoe())
    return Schedule.of(replace(model, n_rows=shape.n_rows), shape).seconds()


def main():
    print("| Study | X as int8 | Ridge, on one core | Horseshoe, a core for each chain |")
    print("|---|---:|---|---|")
    for n, p in STUDIES:
        shape = cost.Shape(n, p, float(n * p))
        ridge = time_in_words(cost.ridge(shape, RIDGE_DRAWS, 1))
        runs = (iteration_seconds(shape) * count for count in (plan.EASY_RUN, plan.HARD_RUN))
        cells = [
            f"{n:,} × {p:,}",
            size_in_words(shape.cells),
            f"{ridge}, {size_in_words(plan._bytes_of_algebra(n))}",
            " to ".join(map(time_in_words, runs)),
        ]
        print(f"| {' | '.join(cells)} |")
