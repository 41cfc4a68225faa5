"""Where a ranking goes: results to standard output or files, and notes to standard error."""

import os
import shutil
import stat
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesrank._support.errors import InputError, check_choice, check_count
from bayesrank._support.files import check_writable
from bayesrank._support.text import printable
from bayesrank.cli._streams import (
    check_stdout,
    print_notes,
    print_result,
    separator_for,
    write_text,
)

if TYPE_CHECKING:
    from bayesrank.results.contents import Contents

FORMATS = ("table", "csv", "json")
FORMAT_OF_SUFFIX = {".csv": "csv", ".tsv": "csv", ".json": "json"}
NOT_TEXT = (".xlsx", ".xls", ".parquet", ".html", ".png", ".svg", ".pdf", ".gz")
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def _real(path: Path) -> str:
    """Unlike pathlib, this leaves a bad name for its reader or writer to explain."""
    return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111


def with_companions(file: str) -> list[Path]:
    """The files that are read for this name."""
    ends = (".bim", ".fam") if file.endswith(".bed") else ()
    matrix = file.removesuffix(".bin").removesuffix(".gz")
    ids = [Path(f"{matrix}.id")] if matrix.endswith((".rel", ".grm")) else []
    return [Path(file), *map(Path(file).with_suffix, ends), *ids]


def _identity(path: Path) -> object:
    """The same for every name of one file. "-" is the file that the shell made standard input."""
    try:
        status = os.fstat(0) if str(path) == "-" else os.stat(_real(path))  # noqa: PTH116
    except (OSError, ValueError):
        return _real(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else _real(path)


@dataclass
class Destinations:
    form: str | None
    output: Path | None
    top: int | None
    report: Path | None
    plot: Path | None
    plot_kind: str
    save: Path | None
    effects: Path | None = None
    per: dict[str, float] = field(default_factory=dict)
    signals: Path | None = None
    by_class: Path | None = None
    fewest: Path | None = None

    def check(self, inputs: list[Path | None], prior: str | None = None) -> None:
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
            if self.plot_kind == "explanation":
                raise InputError("To draw an explanation, use bayesrank explain with --plot.")
            check_choice("--plot-kind", self.plot_kind, KINDS)
        elif self.plot_kind != "ranks":
            raise InputError("--plot-kind needs a file to draw in. Add --plot plot.png.")
        for flag, file in (
            ("--effects", self.effects),
            ("--signals", self.signals),
            ("--by-class", self.by_class),
            ("--fewest", self.fewest),
        ):
            if file is not None and file.suffix.lower() in (*NOT_TEXT, ".json"):
                raise InputError(f"{flag} cannot write {file}. Name a .csv or .tsv file.")
        if self.signals is not None or self.plot_kind == "signals":
            from bayesrank.results.signals import require_sparse_prior

            require_sparse_prior(prior)
        if self.per and self.effects is None:
            raise InputError("--per needs --effects: it sets the units of that file.")
        if self.output is None:
            check_stdout()
        taken = {_identity(path) for path in inputs if path is not None}
        files = (
            self.output,
            self.report,
            self.plot,
            self.save,
            self.effects,
            self.signals,
            self.by_class,
            self.fewest,
        )
        for path in filter(None, files):
            check_writable(path)
            if _identity(path) in taken:
                raise InputError(f"Writing {path} would overwrite another file of this run.")
            taken.add(_identity(path))

    def _result(self, contents: "Contents", form: str, file: Path | None) -> str:
        from bayesrank.results import export, terminal

        if form == "csv":
            return export.as_csv(contents, separator_for(file))
        if form == "json":
            return export.as_json(contents)
        on_screen = file is None and sys.stdout.isatty()
        width = max(shutil.get_terminal_size().columns, 76) if on_screen else 120
        unicode = file is not None or (sys.stdout.encoding or "").lower().startswith("utf")
        return terminal.as_text(contents, self.top or terminal.TOP, width, unicode) + "\n"

    def _write_result(self, contents: "Contents", file: Path | None) -> None:
        suffix = "" if self.output is None else self.output.suffix.lower()
        form = self.form or FORMAT_OF_SUFFIX.get(suffix, "table")
        result = self._result(contents, form, file)
        if file is None:
            print_result(result, is_data=form != "table")
        else:
            write_text(result, file)

    def _write_plot(self, contents: "Contents", file: Path) -> None:
        from bayesrank.results.plots import write_plot

        print_notes(write_plot(contents, self.plot_kind, self.top, file))

    def _write_effects(self, contents: "Contents", file: Path) -> None:
        from bayesrank.results.export import effects_as_csv

        write_text(effects_as_csv(contents, self.per, separator_for(file)), file)

    def _write_signals(self, contents: "Contents", file: Path) -> None:
        from bayesrank.results import export, signals

        write_text(export.frame_as_csv(signals.by_member(contents), separator_for(file)), file)

    def _write_classes(self, contents: "Contents", file: Path) -> None:
        from bayesrank.results import classes, export

        write_text(export.frame_as_csv(classes.long_by_class(contents), separator_for(file)), file)

    def _write_fewest(self, contents: "Contents", file: Path) -> None:
        from bayesrank.results import export, planning

        write_text(export.frame_as_csv(planning.fewest(contents), separator_for(file)), file)

    def _write_report(self, contents: "Contents", file: Path) -> None:
        from bayesrank.results.report import write_report

        write_report(contents, file)

    def deliver(self, contents: "Contents") -> None:
        """Write every output that can be written, and only then report those that cannot."""
        from bayesrank.results import storage

        faults: list[str] = []

        def attempt(write: Callable[[Any], object], file: Path | None) -> bool:
            try:
                write(file)
            except InputError as error:
                faults.append(str(error))
                return False
            except Exception as error:  # whatever it is, the other outputs are still wanted
                faults.append(f"Cannot write {file or 'the result'}: {error!r}.")
                return False
            if file is not None:
                print(f"Wrote {printable(file)}", file=sys.stderr)
            return True

        if self.save is not None:  # first, since the rest can be remade from it
            attempt(partial(storage.write, contents), self.save)
        print_notes([note.text for note in contents.facts.notes])
        write_result = partial(self._write_result, contents)
        if not attempt(write_result, self.output) and self.output and attempt(write_result, None):
            faults.append("The result went to standard output instead.")
        for write, file in (
            (partial(self._write_effects, contents.model), self.effects),
            (partial(self._write_signals, contents), self.signals),
            (partial(self._write_classes, contents), self.by_class),
            (partial(self._write_fewest, contents), self.fewest),
            (partial(self._write_report, contents), self.report),
            (partial(self._write_plot, contents), self.plot),
        ):
            if file is not None:
                attempt(write, file)
        if faults:
            raise InputError(" ".join(faults))
