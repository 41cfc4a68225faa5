"""The commands."""

from pathlib import Path
from typing import Annotated

import typer

from bayesrank._support import defaults
from bayesrank._support.errors import InputError
from bayesrank._version import __version__
from bayesrank.cli import _flags as flags
from bayesrank.cli import _study as study
from bayesrank.cli._compare import compare
from bayesrank.cli._output import NOT_TEXT, Destinations
from bayesrank.cli._streams import print_notes

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


command = app.command(cls=flags.OnceOnly)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bayesrank {__version__}")
        raise typer.Exit


def _with_companions(file: str) -> list[Path]:
    ends = (".bim", ".fam") if file.endswith(".bed") else ()
    return [Path(file), *map(Path(file).with_suffix, ends)]


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Which features matter, in order, and how sure that order is."""


@command
def rank(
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
    prior: flags.Prior = defaults.PRIOR,
    expected: flags.Expected = None,
    slab: flags.Slab = None,
    family: flags.Family = defaults.FAMILY,
    nonlinear: flags.Nonlinear = None,
    curve: flags.Curve = None,
    interactions: flags.Interactions = None,
    pair: flags.Pair = None,
    robust: flags.Robust = defaults.ROBUST,
    order: flags.Order = defaults.ORDER,
    level: flags.Level = defaults.LEVEL,
    folds: flags.Folds = None,
    form: flags.Format = None,
    output: flags.Output = None,
    top: flags.Top = None,
    report: flags.Report = None,
    plot: flags.Plot = None,
    plot_kind: flags.PlotKind = "ranks",
    effects: flags.Effects = None,
    per: flags.Per = None,
    signals: flags.Signals = None,
    save: flags.Save = None,
    sheet: flags.Sheet = None,
    na: flags.Na = None,
    sep: flags.Sep = None,
    decimal: flags.Decimal = None,
    encoding: flags.Encoding = None,
    header: flags.Header = None,
    transpose: flags.Transpose = False,
    pheno: flags.Pheno = None,
    covar: flags.Covar = None,
    draws: flags.Draws = None,
    max_seconds: flags.MaxSeconds = None,
    chains: flags.Chains = defaults.CHAINS,
    seed: flags.Seed = 0,
    n_jobs: flags.Jobs = None,
    progress: flags.Progress = True,
    scheduler: flags.Scheduler = None,
) -> None:
    """Rank the columns of a file by how much of the target they explain."""
    destinations = Destinations(
        form, output, top, report, plot, plot_kind, save, effects, flags.steps(per), signals
    )
    destinations.check([*_with_companions(file), groups, pheno, covar], prior)
    for kind, switch, flag, is_on, named in (
        ("curves", "nonlinear", "--curve", nonlinear, curve),
        ("pairs", "interactions", "--pair", interactions, pair),
    ):
        if plot_kind == kind and is_on is False:
            raise InputError(f"--plot-kind {kind} has nothing to draw with --no-{switch}.")
        if named and is_on is not None:
            raise InputError(
                f"--{'no-' * (not is_on)}{switch} and {flag} both choose the {kind}. Use one."
            )

    from bayesrank.cli import _input
    from bayesrank.read.files import ReadOptions

    references = flags.pairs("--reference", reference, "COLUMN=LEVEL")
    labels = _input.every_reading(exclude, categorical, list(references), cluster)
    labels += tuple(name for name in (strata, psu, survey_strata) if name)
    reading = ReadOptions(
        sheet,
        tuple(na or ()),
        sep,
        decimal,
        encoding,
        header,
        as_text=labels,
        target=target,
        target_as_codes=family not in _input.FAMILIES_OF_LABELS and not levels,
        transpose=transpose,
    )
    data = _input.read(file, reading, pheno, covar)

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
            draws=draws,
            chains=chains,
            max_seconds=max_seconds,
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
            missing=missing,
            positive=positive,
            reference=references,
            folds=folds,
            rng=seed,
            n_jobs=n_jobs,
            progress=progress,
        )
    destinations.deliver(_work.contents_with_notes(ranking, data.notes))


@command
def rank_summary(
    file: flags.Scores,
    ld: flags.Ld,
    n: flags.Rows,
    prior: flags.Prior = defaults.PRIOR,
    expected: flags.Expected = None,
    slab: flags.Slab = None,
    order: flags.Order = defaults.ORDER,
    level: flags.Level = defaults.LEVEL,
    form: flags.Format = None,
    output: flags.Output = None,
    top: flags.Top = None,
    report: flags.Report = None,
    plot: flags.Plot = None,
    plot_kind: flags.PlotKind = "ranks",
    effects: flags.Effects = None,
    signals: flags.Signals = None,
    save: flags.Save = None,
    z_column: flags.ZColumn = None,
    id_column: flags.IdColumn = None,
    draws: flags.Draws = None,
    max_seconds: flags.MaxSeconds = None,
    chains: flags.Chains = defaults.CHAINS,
    seed: flags.Seed = 0,
    n_jobs: flags.Jobs = None,
    progress: flags.Progress = True,
) -> None:
    """Rank variants from their z-scores and correlations, in place of rows."""
    destinations = Destinations(
        form, output, top, report, plot, plot_kind, save, effects, signals=signals
    )
    destinations.check([Path(file), ld], prior)

    from bayesrank import api
    from bayesrank.cli import _summary, _work

    notes: list[str] = []
    with _work.notes_before_errors(notes), _work.quietly():
        ranking = api.rank_summary(
            _summary.read_scores(file, z_column, id_column, notes),
            _summary.read_correlations(ld, notes),
            n,
            prior=_work.prior_from_flags(prior, expected, slab),
            order=order,
            level=level,
            draws=draws,
            chains=chains,
            max_seconds=max_seconds,
            rng=seed,
            n_jobs=n_jobs,
            progress=progress,
        )
    destinations.deliver(_work.contents_with_notes(ranking, notes))


@command
def demo(
    prior: flags.Prior = defaults.PRIOR,
    seed: flags.Seed = 0,
    form: flags.Format = None,
    output: flags.Output = None,
    top: flags.Top = None,
    report: flags.Report = None,
    plot: flags.Plot = None,
    plot_kind: flags.PlotKind = "ranks",
    effects: flags.Effects = None,
    per: flags.Per = None,
    signals: flags.Signals = None,
    save: flags.Save = None,
) -> None:
    """Rank ten measurements of 442 diabetes patients by how they predict progression."""
    destinations = Destinations(
        form, output, top, report, plot, plot_kind, save, effects, flags.steps(per), signals
    )
    destinations.check([], prior)

    from sklearn.datasets import load_diabetes

    from bayesrank.cli._work import contents_with_notes, rank_quietly

    frame = load_diabetes(scaled=False, as_frame=True).frame
    frame = frame.rename(columns={"target": "progression"})
    ranking = rank_quietly(
        frame, "progression", prior=prior, family="gaussian", rng=seed, progress=True
    )
    destinations.deliver(contents_with_notes(ranking, []))


@command
def show(
    file: Annotated[Path, typer.Argument(help="A file that --save wrote.", metavar="FILE")],
    form: flags.Format = None,
    output: flags.Output = None,
    top: flags.Top = None,
    report: flags.Report = None,
    plot: flags.Plot = None,
    plot_kind: flags.PlotKind = "ranks",
    effects: flags.Effects = None,
    per: flags.Per = None,
    signals: flags.Signals = None,
) -> None:
    """Print, plot or report a saved ranking."""
    destinations = Destinations(
        form, output, top, report, plot, plot_kind, None, effects, flags.steps(per), signals
    )
    destinations.check([file])

    from bayesrank.results import storage

    destinations.deliver(storage.read(file))


command(compare)


@command
def predict(
    saved: flags.Saved,
    file: flags.File,
    output: flags.Output = None,
    time: flags.Time = None,
    sheet: flags.Sheet = None,
    na: flags.Na = None,
    sep: flags.Sep = None,
    decimal: flags.Decimal = None,
    encoding: flags.Encoding = None,
    header: flags.Header = None,
    transpose: flags.Transpose = False,
    pheno: flags.Pheno = None,
    covar: flags.Covar = None,
) -> None:
    """Predict the target for the rows of a file, as CSV, with a saved ranking's model."""
    if output is not None and output.suffix.lower() in (*NOT_TEXT, ".json"):
        raise InputError(f"predict cannot write {output}. Name a .csv or .tsv file.")
    inputs = [saved, *_with_companions(file), pheno, covar]
    Destinations("csv", output, None, None, None, "ranks", None).check(inputs)

    from bayesrank.cli import _input, _predict
    from bayesrank.read.files import ReadOptions
    from bayesrank.results import storage

    contents = storage.read(saved)
    reading = ReadOptions(
        sheet, tuple(na or ()), sep, decimal, encoding, header, transpose=transpose
    )
    data = _input.read(file, _predict.reading_for(contents, reading), pheno, covar)
    print_notes(data.notes)
    _predict.write_predictions(contents, data.table, time, output)


@command
def experiments(
    replicates: Annotated[int, typer.Option(help="Data sets a setting.", metavar="N")] = 100,
    out: Annotated[Path, typer.Option(help="Where results go.", metavar="DIR")] = Path(
        "experiments"
    ),
    crime: Annotated[
        Path | None, typer.Option(help="Add the Communities and Crime study.", metavar="FILE")
    ] = None,
    methods: Annotated[
        list[str] | None, typer.Option(help="Only these methods. Default: all.", metavar="NAMES")
    ] = None,
    seed: flags.Seed = 0,
    n_jobs: flags.Jobs = None,
    progress: flags.Progress = True,
    scheduler: flags.Scheduler = None,
) -> None:
    """Rerun Makalic and Schmidt's experiments, with rival methods on the same data."""
    from bayesrank.cli import _work

    names = [name.strip() for given in methods for name in given.split(",")] if methods else None
    with _work.cluster(scheduler):
        _work.experiments(out, replicates, names, crime, seed, n_jobs, progress)
