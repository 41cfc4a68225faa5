"""The command `bayesrank compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bayesrank._support.errors import InputError
from bayesrank._support.files import atomic_write
from bayesrank._support.text import printable
from bayesrank.cli._output import Destinations
from bayesrank.cli._streams import print_notes, print_result, separator_for, write_text


def compare(
    files: Annotated[list[Path], typer.Argument(help="Files that --save wrote.", metavar="SAVED")],
    level: Annotated[float, typer.Option(help="How sure a move must be.")] = 0.95,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every row to a .csv or .tsv file.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw to a .png, .svg or .pdf file.")] = None,
) -> None:
    """Put saved rankings side by side, and say which features really moved."""
    if len(files) < 2 or len(set(files)) < len(files):
        raise InputError("compare needs two or more different files: bayesrank compare A B.")
    if output is not None and output.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"compare cannot write {output}. Name a .csv or .tsv file.")
    Destinations(None, output, None, None, plot, "ranks", None).check([*files])

    from bayesrank.results import comparison, export
    from bayesrank.results.ranking import load

    labels = [file.stem for file in files]
    if len(set(labels)) < len(files):
        labels = list(map(str, files))
    result = comparison.compare(dict(zip(labels, map(load, files), strict=True)), level=level)
    if output is None:
        print_result(f"{result}\n", is_data=False)
    else:
        print_notes(result.warnings)
        write_text(export.frame_as_csv(result.table, separator_for(output)), output)
        print(f"Wrote {printable(output)}", file=sys.stderr)
    if plot is not None:
        from matplotlib.figure import Figure

        figure = Figure((8.5, 7), layout="constrained")
        result.plot(ax=figure.add_subplot())
        with atomic_write(plot) as stream:
            figure.savefig(stream, format=plot.suffix[1:].lower(), dpi=200)
        print(f"Wrote {printable(plot)}", file=sys.stderr)
