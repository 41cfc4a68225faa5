"""`rank`: check the options, then pass the data through the stages."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bayesrank._support import defaults
from bayesrank._support.errors import (
    ConvergenceWarning,
    InputError,
    check_choice,
)
from bayesrank._support.notes import Notes
from bayesrank._support.progress import progress_display
from bayesrank._support.workers import wait_for_cluster, working
from bayesrank.api._arguments import (
    checked_counts,
    checked_curves,
    checked_lags,
    checked_limits,
    checked_pairs,
    checked_settings,
    checked_slopes,
    cluster_roles,
)
from bayesrank.families import FAMILIES
from bayesrank.pipeline.fit import fit
from bayesrank.priors import Prior
from bayesrank.read.inputs.roles import Request
from bayesrank.read.inputs.source import Source
from bayesrank.results.contents import Contents
from bayesrank.results.ranking import Ranking


def finished(contents: Contents) -> Ranking:
    for note in contents.facts.warnings:
        if note.kind == "not_converged":
            warnings.warn(note.text, ConvergenceWarning, stacklevel=3)
    return Ranking(contents)


def rank(
    X: Any,
    y: Any,
    *,
    prior: str | Prior = defaults.PRIOR,
    family: str = defaults.FAMILY,
    order: str = defaults.ORDER,
    level: float = defaults.LEVEL,
    draws: int | None = None,
    chains: int = defaults.CHAINS,
    groups: Mapping[Any, Any] | None = None,
    adjust: Any = (),
    exclude: Any = (),
    categorical: Any = (),
    keep: Any = (),
    nonlinear: bool | str | Sequence[Any] = defaults.NONLINEAR,
    interactions: bool | str | Sequence[tuple[Any, Any]] = defaults.INTERACTIONS,
    robust: bool = defaults.ROBUST,
    measure: str = defaults.MEASURE,
    modifiers_of: Any = None,
    offset: Any = None,
    event: Any = None,
    censored: Any = None,
    follow_up: Any = None,
    entry: Any = None,
    strata: Any = None,
    cluster: Any = None,
    weights: Any = None,
    psu: Any = None,
    survey_strata: Any = None,
    frequency: Any = None,
    trials: Any = None,
    exposure: Any = None,
    ordered_by: Any = defaults.ORDERED_BY,
    lags: Mapping[Any, int] | None = None,
    slopes: bool | str | Sequence[Any] = defaults.SLOPES,
    kinship: Any = None,
    limits: tuple[float | None, float | None] | None = None,
    counts: bool | str = defaults.COUNTS,
    missing: str = defaults.MISSING,
    positive: Any = None,
    reference: Mapping[Any, Any] | None = None,
    folds: Any = None,
    names: Sequence[str] | None = None,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    max_seconds: float | None = None,
) -> Ranking:
    """Rank the columns of X by how much of y they explain, with an interval for each rank.

    Parameters
    ----------
    X : table or matrix
        Data frame (pandas or Polars), array, sparse matrix, Dask array, or from `read_plink`.
    y : str or array-like
        The target's values, or the name of its column in X.
    prior : str or Prior
        "auto", which goes by the table's shape, "horseshoe", "horseshoe+", "adaptive", "lasso",
        "ridge", or an object from `bayesrank.priors`.
    family : str
        "auto", "gaussian", "student_t", "laplace", "logistic", "multinomial", "poisson", "negbin",
        "gamma", "fractional", "hurdle", "ordinal" or "cox". For numbers, "auto" is "gaussian"
        unless another describes them clearly better.
    order : str
        "importance" (posterior mean importance) or "q75" (75th percentile of rank).
    level : float
        The probability that an interval holds.
    draws : int, optional
        Kept draws over all chains. None takes as many as convergence needs.
    chains : int
        How many independent chains check each other.
    groups : dict, optional
        {"name": [columns]}; each group gets one rank.
    adjust : list of str, or array-like
        Columns that are in the model, but neither shrunk nor ranked. Or their values: one a row, or
        a frame of several.
    exclude : list of str, optional
        Columns to leave out.
    categorical : list of str, optional
        Columns to treat as labels even though they hold numbers.
    keep : list of str, optional
        Columns to take as they are, though they look like IDs or free text, or seem to hold errors.
        The target can be one.
    nonlinear : "auto", bool or list of str
        "auto" gives a column a curve, a term for each level or a term for being missing where
        the data show one. True curves every continuous column, and a list just those. False adds
        nothing.
    interactions : "auto", bool or list of pairs
        "auto" adds the pairs that the data show, and counts each towards both of its columns. True
        ranks them as features named "a × b", as does a list such as [("age", "dose")].
    robust : bool
        Whether intervals should hold though the model's noise is wrong, and far values, copied rows
        and columns that cancel be kept from deciding the order. False gives the plain posterior.
    measure : str
        "effect", the variance of a feature's own part of the fit, or "share", its Shapley share of
        the target's variance, which divides the credit among correlated features. "alone" is what
        it explains by itself, as in a test of each gene.
    modifiers_of : str, optional
        Rank the features by how much they change this column's effect.
    offset : str or array-like
        Values, or a column's name, added to the linear predictor: log(exposure) for counts.
    event : str or array-like
        1 where the time y ended in the event, and 0 where it was censored. It implies "cox". This
        and the next eleven are a column's name, or one value a row.
    censored : str or array-like
        In place of `event`: 0 where the time ended in the event. Beside an `event` that has several
        labels, it is the label that means censored.
    follow_up : str or array-like
        The time of the rows in which y is blank, such as those who are still alive.
    entry : str or array-like
        The time from which a row is at risk.
    strata : str or array-like
        A baseline for each label, conditioned away: for "cox", or matched sets of two classes.
    cluster : str, array-like or list
        A random intercept for each label. Several columns may be nested or crossed.
    weights : str or array-like
        Sampling or inverse-probability weights. Intervals allow for them.
    psu, survey_strata : str or array-like
        A survey's sampling units, and the strata that they were drawn within.
    frequency : str or array-like
        How many identical rows each row stands for.
    trials : str or array-like
        The number of trials, whose successes y counts.
    exposure : str or array-like
        For counts, the time or population at risk. Its logarithm is the offset.
    ordered_by : str or None
        The column that puts the rows in time order. "auto" finds one, or tries the rows' own order,
        and uses it if errors depend on earlier ones. None means that the order says nothing.
    lags : dict, optional
        {"column": count}; up to so many earlier values are terms of that feature.
    slopes : "auto", False or list of str
        With clusters, the columns whose effects differ between them. "auto" goes by the data.
    kinship : matrix or path, optional
        How related the rows are: a square matrix, a file of one, or genotypes to work it out from.
    limits : (lower, upper), optional
        A detection limit and a ceiling, either of which may be None. A target at or beyond one is
        censored: its true value is unknown, and lies on that side.
    counts : "auto" or bool
        Whether the features are counts from samples of different depth. If so, their logarithms are
        ranked relative to each row's size, which is a feature of its own.
    missing : str
        "impute", "indicator" (being missing is a term), "drop" or "error".
    positive : label, optional
        Which of the target's two labels is the positive class, or which code is the event.
    reference : dict, optional
        {"column": level}; the level that the column's other levels are compared with.
    folds : int or array-like, optional
        Also score the model on held-out rows, in this many folds. Or each row's fold.
    names : list of str, optional
        The names of an array's columns.
    rng : int or numpy.random.Generator, optional
        A seed or NumPy Generator. One seed gives one result, whatever `n_jobs` is.
    n_jobs : int, optional
        Threads to use. None is every core.
    progress : bool, optional
        Whether to report on standard error. None shows bars only on a terminal.
    max_seconds : float, optional
        Stop sampling after this long. A note says whether the chains had agreed.

    Returns
    -------
    Ranking
        The table of ranks, with its notes, effects, plots and report.

    Raises
    ------
    InputError
        A ValueError that names the column, row or option at fault, and the remedy.
    """
    check_choice("family", family, ["auto", *FAMILIES])
    if robust not in (True, False):
        raise InputError(f"robust must be True or False, not {robust!r}.")
    check_choice("missing", missing, ["impute", "indicator", "drop", "error"])
    settings = checked_settings(
        prior, order, level, draws, chains, rng, n_jobs, max_seconds, measure
    )
    beside_target = {
        "offset": offset,
        "event": event,
        "entry": entry,
        "strata": strata,
        **cluster_roles(cluster),
        "weights": weights,
        "frequency": frequency,
        "trials": trials,
        "exposure": exposure,
        "censored": censored,
        "follow_up": follow_up,
        "psu": psu,
        "survey_strata": survey_strata,
    }
    if not robust and (psu is not None or survey_strata is not None):
        raise InputError("psu and survey_strata act on the intervals, so they need robust=True.")
    if modifiers_of is not None and (measure != "effect" or interactions != defaults.INTERACTIONS):
        raise InputError(
            "modifiers_of ranks pairs of its own, so leave out measure and interactions."
        )
    request = Request(
        modifiers_of=modifiers_of,
        family=family,
        groups=groups,
        adjust=adjust,
        exclude=exclude,
        categorical=categorical,
        keep=keep,
        nonlinear=checked_curves(nonlinear),
        interactions=checked_pairs(interactions),
        robust=bool(robust),
        missing=missing,
        positive=positive,
        reference=reference,
        ordered_by=ordered_by,
        lags=checked_lags(lags),
        slopes=checked_slopes(slopes),
        kinship=kinship,
        limits=checked_limits(limits),
        counts=checked_counts(counts),
        outcome={"target": y} | {k: v for k, v in beside_target.items() if v is not None},
    )
    with progress_display(progress) as display, working(n_jobs, display) as workers:
        wait_for_cluster(display.say)
        contents = fit(Source(X, Notes(), names), request, replace(settings, folds=folds), workers)
    return finished(contents)
