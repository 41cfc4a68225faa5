"""`rank_summary`: rank variants from their z-scores and correlations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support import defaults
from bayesrank._support.errors import check_count
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes
from bayesrank._support.progress import progress_display
from bayesrank._support.workers import wait_for_cluster, working
from bayesrank.api._fit import fit
from bayesrank.api._rank import checked_settings, finished
from bayesrank.priors import Prior
from bayesrank.read.roles import Request
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.read.summary.rows import rows_from_statistics
from bayesrank.read.summary.statistics import read_statistics
from bayesrank.results.ranking import Ranking

SQUARE_MATRICES = 8


def rank_summary(
    z: Any,
    ld: Any,
    n: int,
    *,
    names: Sequence[str] | None = None,
    prior: str | Prior = defaults.PRIOR,
    order: str = defaults.ORDER,
    level: float = defaults.LEVEL,
    draws: int | None = None,
    chains: int = defaults.CHAINS,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_seconds: float | None = None,
) -> Ranking:
    """Rank variants, or any features, from summary statistics in place of rows.

    The model is linear, and its effects are in standard deviations of the trait and the variant.

    Parameters
    ----------
    z : array-like
        Each variant's estimate over its standard error, from a regression on it alone. An array, or
        a Series or dict by name.
    ld : array-like
        The variants' signed correlations, best from the same people. An array, or a frame by name.
    n : int
        The number of rows behind the z-scores.
    names : list of str, optional
        The variants' names, if neither z nor ld carries them.
    prior, order, level, draws, chains, rng, n_jobs, progress, max_seconds : optional
        As in `rank`.

    Returns
    -------
    Ranking
        The table of ranks, with its notes, effects, plots and report.

    Raises
    ------
    InputError
        If the names differ, or no data could have these statistics. It names the variants.
    """
    n = check_count("n", int(n) if isinstance(n, float) and n % 1 == 0 else n, LEAST_ROWS)
    settings = checked_settings(prior, order, level, draws, chains, rng, n_jobs, max_seconds)
    notes = Notes()
    notes.add(
        "summary",
        f"Fitted to the z-scores and correlations of {n:,} rows. Effects are in standard "
        "deviations of the trait, for one standard deviation of the variant.",
    )
    scores, matrix, known = read_statistics(z, ld, names, notes)
    work = f"Ranking {len(scores):,} variants from their correlations"
    require_memory(8.0 * SQUARE_MATRICES * matrix.size, work, "Rank one region at a time.")
    with progress_display(progress) as display, working(n_jobs, display) as workers:
        wait_for_cluster(display.say)
        X, y = rows_from_statistics(scores, matrix, n, known, notes)
        request = Request(
            "gaussian",
            nonlinear=False,
            interactions=False,
            robust=False,
            outcome={"target": pd.Series(y, name="trait")},
        )
        settings = replace(settings, summarised_rows=n)
        contents = fit(np.asfortranarray(X), known, request, settings, None, workers)
    facts = replace(contents.facts, n_rows=n, notes=[*notes, *contents.facts.notes])
    # Without the variants' means and scales, new rows could only be misread.
    return finished(replace(contents, facts=facts, predictor=None))
