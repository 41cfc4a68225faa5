"""The commands."""

from pathlib import Path
from typing import Annotated

import typer

from bayesrank._support import defaults
from bayesrank._version import __version__
from bayesrank.cli import _flags as flags
from bayesrank.cli import _new_rows, _rank
from bayesrank.cli._compare import compare
from bayesrank.cli._output import Destinations
from bayesrank.cli._shared_flags import FlagSet, Running, outputs, with_flag_sets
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


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Which features matter, in order, and how sure that order is."""


command(_rank.rank)
command(_rank.rank_model)


@command
@with_flag_sets
def rank_summary(
    *,
    file: flags.Scores,
    ld: flags.Ld,
    n: flags.Rows = None,
    prior: flags.Prior = defaults.PRIOR,
    expected: flags.Expected = None,
    slab: flags.Slab = None,
    measure: flags.Measure = defaults.MEASURE,
    order: flags.Order = defaults.ORDER,
    level: flags.Level = defaults.LEVEL,
    destinations: Annotated[Destinations, FlagSet(outputs, without=("per", "by_class"))],
    z_column: flags.ZColumn = None,
    id_column: flags.IdColumn = None,
    ld_allele: flags.LdAllele = "auto",
    running: Running,
) -> None:
    """Rank variants from their z-scores and correlations, in place of rows."""
    destinations.check([Path(file), ld], prior)

    from bayesrank.api._rank_summary import rank_summary
    from bayesrank.cli import _summary, _work

    notes: list[str] = []
    with _work.notes_before_errors(notes), _work.quietly():
        ranking = rank_summary(
            _summary.read_scores(file, id_column, notes),
            _summary.read_correlations(ld, notes),
            n,
            z_column=z_column,
            id_column=id_column,
            ld_allele=ld_allele,
            prior=_work.prior_from_flags(prior, expected, slab),
            measure=measure,
            order=order,
            level=level,
            **running,
        )
    destinations.deliver(_work.contents_with_notes(ranking, notes))


@command
@with_flag_sets
def demo(
    *,
    prior: flags.Prior = defaults.PRIOR,
    seed: flags.Seed = 0,
    destinations: Annotated[Destinations, FlagSet(outputs, without=("by_class",))],
) -> None:
    """Rank ten measurements of 442 diabetes patients by how they predict progression."""
    destinations.check([], prior)

    from bayesrank.cli._work import contents_with_notes, diabetes, rank_quietly

    frame = diabetes()
    ranking = rank_quietly(
        frame, "progression", prior=prior, family="gaussian", rng=seed, progress=True
    )
    destinations.deliver(contents_with_notes(ranking, []))


@command
@with_flag_sets
def show(
    *,
    file: Annotated[Path, typer.Argument(help="A file that --save wrote.", metavar="FILE")],
    destinations: Annotated[Destinations, FlagSet(outputs, without=("save",))],
) -> None:
    """Print, plot or report a saved ranking."""
    destinations.check([file])

    from bayesrank.results import storage

    destinations.deliver(storage.read(file))


@command
def rows_needed(
    saved: flags.Saved,
    first: Annotated[str, typer.Argument(help="A feature.", metavar="A")],
    second: Annotated[str, typer.Argument(help="Another.", metavar="B")],
) -> None:
    """Say how many rows would probably settle the order of two features."""
    from bayesrank.results import planning, storage

    count = planning.rows_needed(storage.read(saved), first, second)
    print(f"{count:.0f}")
    if count == float("inf"):
        print_notes(["They may well be equal, so no number of rows is likely to be enough."])


command(compare)


command(_new_rows.predict)
command(_new_rows.explain)
command(_new_rows.score)
command(_new_rows.row_effects)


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
