"""`rank_summary`: rank variants from their z-scores and correlations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support import defaults
from bayesrank._support.errors import check_choice
from bayesrank._support.notes import Notes
from bayesrank._support.progress import progress_display
from bayesrank._support.workers import wait_for_cluster, working
from bayesrank.api._arguments import checked_settings
from bayesrank.api._rank import finished
from bayesrank.pipeline.fit import fit
from bayesrank.priors import Prior
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.read.sumstats.rows import rows_from_statistics
from bayesrank.read.sumstats.signs import LD_ALLELES
from bayesrank.read.sumstats.statistics import read_statistics
from bayesrank.results.ranking import Ranking


def rank_summary(
    z: Any,
    ld: Any,
    n: Any = None,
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
    measure: str = defaults.MEASURE,
    z_column: str | None = None,
    id_column: str | None = None,
    ld_allele: str = "auto",
) -> Ranking:
    """Rank variants, or any features, from summary statistics in place of rows.

    The model is linear, and its effects are in standard deviations of the trait and the variant.

    Parameters
    ----------
    z : array-like
        Each variant's estimate over its standard error, from a regression on it alone. An array, or
        a Series or dict by name. Or a frame of an association study's results, with their alleles.
    ld : array-like
        The variants' signed correlations, best from the same people. An array, a frame by name, or
        PLINK's list of pairs.
    n : int or array-like, optional
        The number of rows behind the z-scores, or each variant's. A frame's own column comes first.
    names : list of str, optional
        The variants' names, if neither z nor ld carries them.
    prior, order, level, draws, chains, rng, n_jobs, progress, max_seconds, measure : optional
        As in `rank`.
    z_column, id_column : str, optional
        A frame's columns of z-scores or effects, and of names, if they are not found.
    ld_allele : str
        The allele that ld counts, if the data cannot tell: "effect" for the one that z is for,
        "alt" for ALT or REF, or "minor" for the minor or the major one.

    Returns
    -------
    Ranking
        The table of ranks, with its notes, effects, plots and report.

    Raises
    ------
    InputError
        If the names differ, or no data could have these statistics. It names the variants.
    """
    settings = checked_settings(
        prior, order, level, draws, chains, rng, n_jobs, max_seconds, measure
    )
    check_choice("ld_allele", ld_allele, LD_ALLELES)
    given = read_statistics(z, ld, n, names, (z_column, id_column), ld_allele, notes := Notes())
    most, fewest = int(given.counts.max()), int(given.counts.min())
    rows = (
        f"{most:,} rows" if most == fewest else f"{fewest:,} to {most:,} rows, each variant's own"
    )
    text = (
        f"Fitted to the z-scores and correlations of {rows}. Effects are in standard "
        "deviations of the trait, for one standard deviation of the variant."
    )
    notes.add("summary", text)
    with progress_display(progress) as display, working(n_jobs, display) as workers:
        wait_for_cluster(display.say)
        made = rows_from_statistics(given, notes)
        outcome = {"target": pd.Series(made.y, name="trait")}
        request = Request(
            "gaussian", nonlinear=False, interactions=False, robust=False, outcome=outcome
        )
        source = Source(np.asfortranarray(made.X), notes, made.names)
        contents = fit(source, replace(request, summarised_rows=made.worth), settings, workers)
    facts = replace(contents.facts, n_rows=most)
    # Without the variants' means and scales, new rows could only be misread.
    return finished(replace(contents, facts=facts, predictor=None))
