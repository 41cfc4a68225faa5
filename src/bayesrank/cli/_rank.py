"""The commands that rank a table."""

from typing import Annotated

from bayesrank._support import defaults
from bayesrank._support.errors import InputError
from bayesrank.cli import _flags as flags
from bayesrank.cli import _study as study
from bayesrank.cli._output import Destinations, with_companions
from bayesrank.cli._shared_flags import FlagSet, Reading, Running, outputs, with_flag_sets


@with_flag_sets
def rank(
    *,
    file: flags.File,
    target: flags.Target,
    adjust: flags.Adjust = None,
    exclude: flags.Exclude = None,
    categorical: flags.Categorical = None,
    keep: flags.Keep = None,
    groups: flags.Groups = None,
    offset: flags.Offset = None,
    missing: flags.Missing = defaults.MISSING,
    positive: flags.Positive = None,
    reference: flags.Reference = None,
    event: study.Event = None,
    censored: study.Censored = None,
    follow_up: study.FollowUp = None,
    entry: study.Entry = None,
    strata: study.Strata = None,
    cluster: study.Cluster = None,
    weights: study.Weights = None,
    psu: study.Psu = None,
    survey_strata: study.SurveyStrata = None,
    frequency: study.Frequency = None,
    trials: study.Trials = None,
    exposure: study.Exposure = None,
    levels: study.Levels = None,
    ordered_by: study.OrderedBy = None,
    no_order: study.NoOrder = False,
    lags: study.Lags = None,
    slopes: study.Slopes = None,
    no_slopes: study.NoSlopes = False,
    kinship: study.Kinship = None,
    no_kinship: study.NoKinship = False,
    limits: study.Limits = None,
    counts: study.Counts = None,
    prior: flags.Prior = defaults.PRIOR,
    expected: flags.Expected = None,
    slab: flags.Slab = None,
    family: flags.Family = defaults.FAMILY,
    nonlinear: flags.Nonlinear = None,
    curve: flags.Curve = None,
    interactions: flags.Interactions = None,
    pair: flags.Pair = None,
    robust: flags.Robust = defaults.ROBUST,
    measure: flags.Measure = defaults.MEASURE,
    modifiers_of: flags.ModifiersOf = None,
    order: flags.Order = defaults.ORDER,
    level: flags.Level = defaults.LEVEL,
    folds: flags.Folds = None,
    destinations: Annotated[Destinations, FlagSet(outputs)],
    reading: Reading,
    pheno: flags.Pheno = None,
    covar: flags.Covar = None,
    running: Running,
    scheduler: flags.Scheduler = None,
) -> None:
    """Rank the columns of a file by how much of the target they explain.

    Most runs need only the flags under Options. COLUMNS are separated by commas.
    """
    relatives = with_companions(str(kinship)) if kinship else []
    destinations.check([*with_companions(file), groups, pheno, covar, *relatives], prior)
    for flag, opposite, clash in (
        ("--ordered-by", "--no-order", ordered_by and no_order),
        ("--lags", "--no-order", lags and no_order),
        ("--slopes", "--no-slopes", slopes and no_slopes),
        ("--kinship", "--no-kinship", kinship and no_kinship),
    ):
        if clash:
            raise InputError(f"{flag} and {opposite} contradict each other. Use one.")
    if destinations.plot_kind == "calibration" and folds is None:
        raise InputError("--plot-kind calibration needs held-out rows. Add --folds 5.")
    lag_counts, limit_pair = study.lag_counts(lags), study.limit_pair(limits)
    for kind, switch, flag, is_on, named in (
        ("curves", "nonlinear", "--curve", nonlinear, curve),
        ("pairs", "interactions", "--pair", interactions, pair),
    ):
        if destinations.plot_kind == kind and is_on is False:
            raise InputError(f"--plot-kind {kind} has nothing to draw with --no-{switch}.")
        if named and is_on is not None:
            typed = f"--{switch}" if is_on else f"--no-{switch}"
            raise InputError(f"{typed} and {flag} both choose the {kind}. Use one.")

    from bayesrank.cli import _input
    from bayesrank.read.files import ReadOptions

    references = flags.pairs("--reference", reference, "COLUMN=LEVEL")
    labels = _input.every_reading(exclude, categorical, list(references), cluster)
    labels += tuple(name for name in (strata, psu, survey_strata) if name)
    options = ReadOptions(
        **reading,
        as_text=labels,
        target=target,
        target_as_codes=family not in _input.FAMILIES_OF_LABELS and not levels,
    )
    data = _input.read(file, options, pheno, covar)

    from bayesrank.cli import _levels, _work  # only now, so that a bad file is refused quickly

    chosen_prior = _work.prior_from_flags(prior, expected, slab)
    with _work.notes_before_errors(data.notes), _work.cluster(scheduler):
        if levels:
            data.table = _levels.with_ordered_target(
                data.table, data.column(target), levels, family
            )
        ranking = _work.rank_quietly(
            data.table,
            data.column(target),
            prior=chosen_prior,
            family=family,
            order=order,
            level=level,
            groups=None if groups is None else data.groups(groups),
            adjust=data.columns(adjust),
            exclude=data.columns(exclude),
            categorical=data.columns(categorical),
            keep=data.columns(keep),
            nonlinear=data.columns(curve)
            or (defaults.NONLINEAR if nonlinear is None else nonlinear),
            interactions=list(map(data.pair, pair or ()))
            or (defaults.INTERACTIONS if interactions is None else interactions),
            robust=robust,
            measure=measure,
            modifiers_of=modifiers_of and data.column(modifiers_of),
            offset=offset,
            event=event,
            entry=entry,
            strata=strata,
            cluster=data.columns(cluster),
            censored=censored,
            follow_up=follow_up,
            psu=psu,
            survey_strata=survey_strata,
            weights=weights,
            frequency=frequency,
            trials=trials,
            exposure=exposure,
            ordered_by=None if no_order else ordered_by or defaults.ORDERED_BY,
            lags=lag_counts,
            slopes=False if no_slopes else data.columns(slopes) or defaults.SLOPES,
            kinship=False if no_kinship else kinship,
            limits=limit_pair,
            counts=defaults.COUNTS if counts is None else counts,
            missing=missing,
            positive=positive,
            reference=references,
            folds=folds,
            **running,
        )
    destinations.deliver(_work.contents_with_notes(ranking, data.notes))


@with_flag_sets
def rank_model(
    *,
    file: flags.File,
    target: flags.Target,
    model: flags.Model = "boosting",
    exclude: flags.Exclude = None,
    categorical: flags.Categorical = None,
    keep: flags.Keep = None,
    groups: flags.Groups = None,
    weights: study.Weights = None,
    cluster: study.Together = None,
    folds: flags.ModelFolds = 5,
    order: flags.Order = defaults.ORDER,
    level: flags.Level = defaults.LEVEL,
    destinations: Annotated[
        Destinations, FlagSet(outputs, without=("effects", "per", "signals", "by_class", "fewest"))
    ],
    reading: Reading,
    seed: flags.Seed = 0,
    n_jobs: flags.Jobs = None,
    progress: flags.Progress = True,
) -> None:
    """Rank the columns that boosting, a forest or a linear model relies on."""
    destinations.check([*with_companions(file), groups])

    from bayesrank.cli import _input
    from bayesrank.read.files import ReadOptions

    labels = _input.every_reading(exclude, categorical, [cluster] if cluster else [])
    options = ReadOptions(**reading, as_text=labels, target=target)
    data = _input.read(file, options, None, None)

    from bayesrank.api import _rank_model as api
    from bayesrank.cli import _work

    with _work.notes_before_errors(data.notes):
        ranking = api.rank_model(
            model,
            data.table,
            data.column(target),
            folds=folds,
            groups=None if groups is None else data.groups(groups),
            exclude=data.columns(exclude),
            categorical=data.columns(categorical),
            keep=data.columns(keep),
            weights=weights,
            cluster=cluster,
            order=order,
            level=level,
            rng=seed,
            n_jobs=n_jobs,
            progress=progress,
        )
    destinations.deliver(_work.contents_with_notes(ranking, data.notes))
