"""Where a ranking goes: results to standard output or files, and notes to standard error."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bayesrank._errors import InputError, check_choice, check_count
from bayesrank._files import atomic_write, check_writable
from bayesrank._text import printable

if TYPE_CHECKING:
    from bayesrank.results.ranking import Ranking

FORMATS = ("table", "csv", "json")
FORMAT_OF_SUFFIX = {".csv": "csv", ".tsv": "csv", ".json": "json"}
NOT_TEXT = (".xlsx", ".xls", ".parquet", ".html", ".png", ".svg", ".pdf", ".gz")
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)


@dataclass
class Destinations:
    form: str | None
    output: Path | None
    top: int | None
    report: Path | None
    plot: Path | None
    plot_kind: str
    save: Path | None

    def check(self, inputs: list[Path | None]) -> None:
        """Find every fault before the work, not after it."""
        if self.form is not None:
            check_choice("--format", self.form, FORMATS)
        if self.top is not None:
            check_count("--top", self.top, 1)
        if self.output is not None and self.output.suffix.lower() in NOT_TEXT:
            raise InputError(
                f"-o writes text, not {self.output.suffix} files. Name a .csv, .json or .txt file, "
                "or use --report or --plot."
            )
        if self.plot is not None:
            from bayesrank.results.plots import KINDS

            check_choice("The ending of --plot", self.plot.suffix.lower(), PLOT_SUFFIXES)
            check_choice("--plot-kind", self.plot_kind, KINDS)
        elif self.plot_kind != "ranks":
            raise InputError("--plot-kind needs a file to draw in. Add --plot plot.png.")
        taken = {path.expanduser().resolve() for path in inputs if path is not None}
        for path in filter(None, (self.output, self.report, self.plot, self.save)):
            check_writable(path)
            if (resolved := path.expanduser().resolve()) in taken:
                raise InputError(f"Writing {path} would overwrite another file of this run.")
            taken.add(resolved)

    def _result(self, ranking: "Ranking") -> str:
        from bayesrank.results import export, terminal

        suffix = "" if self.output is None else self.output.suffix.lower()
        form = self.form or FORMAT_OF_SUFFIX.get(suffix, "table")
        if form == "csv":
            return export.as_csv(ranking._contents, "\t" if suffix == ".tsv" else ",")
        if form == "json":
            return export.as_json(ranking._contents)
        on_screen = self.output is None and sys.stdout.isatty()
        width = max(shutil.get_terminal_size().columns, 76) if on_screen else 120
        unicode = self.output is not None or (sys.stdout.encoding or "").lower().startswith("utf")
        return terminal.as_text(ranking._contents, self.top or terminal.TOP, width, unicode) + "\n"

    def deliver(self, ranking: "Ranking") -> None:
        if self.save is not None:  # first, since the rest can be remade from it
            ranking.save(self.save)
        print_notes(ranking.notes)
        if self.output is None:
            result = self._result(ranking)
            if sys.stdout.isatty():  # CSV keeps names exact, and a terminal would obey them
                result = "\n".join(map(printable, result.split("\n")))
            print(result, end="", flush=True)
        else:
            with atomic_write(self.output) as stream:
                stream.write(self._result(ranking).encode(errors="backslashreplace"))
        if self.report is not None:
            ranking.report(self.report)
        if self.plot is not None:
            from bayesrank.results.plots import write_plot

            write_plot(ranking._contents, self.plot_kind, self.top, self.plot)
        for path in filter(None, (self.save, self.output, self.report, self.plot)):
            print(f"Wrote {printable(path)}", file=sys.stderr)
