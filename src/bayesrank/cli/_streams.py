"""Standard output and error, which may be closed, full or read by a program that has left."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from bayesrank._support.errors import InputError
from bayesrank._support.files import atomic_write
from bayesrank._support.text import printable


def _discard(stream: TextIO) -> None:
    """Python flushes a stream again at exit, and would fail again."""
    with contextlib.suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Forgiving:
    """A stream whose failure is no reason to stop."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except (OSError, ValueError):
            _discard(self._stream)
        return len(text)

    def flush(self) -> None:
        """`write` has done so."""


@contextlib.contextmanager
def dependable_streams() -> Iterator[None]:
    """Messages that cannot be shown are lost, and characters that cannot be are spelt out."""
    if sys.stderr is None:  # or print would send messages to standard output
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with contextlib.redirect_stderr(_Forgiving(sys.stderr)):  # type: ignore[type-var]
        yield


def check_stdout() -> None:
    if sys.stdout is None:
        raise InputError("Standard output is closed. Name a file for the result with -o.")


def print_result(text: str, *, is_data: bool) -> None:
    """Data, such as CSV and JSON, are UTF-8 whatever the locale, as they are in a file."""
    check_stdout()
    if sys.stdout.isatty():  # CSV keeps names exact, and a terminal would obey them
        text = "\n".join(map(printable, text.split("\n")))
    try:
        if is_data and hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        print(text, end="", flush=True)
    except BrokenPipeError:  # the reader has all that it wants, as with `| head`
        _discard(sys.stdout)
    except OSError as error:
        _discard(sys.stdout)
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)


def separator_for(file: Path | None) -> str:
    return "\t" if file is not None and file.suffix.lower() == ".tsv" else ","


def write_text(text: str, file: Path) -> None:
    with atomic_write(file) as stream:
        stream.write(text.encode(errors="backslashreplace"))
