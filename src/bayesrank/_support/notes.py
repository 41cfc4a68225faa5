"""What a ranking tells its reader. Code goes by a note's kind and severity, never by its text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from bayesrank._support.errors import listing

#: A warning questions the result. Anything else that was done or found is information.
Severity = Literal["info", "warning"]


@dataclass(frozen=True)
class Note:
    kind: str  # docs/contributing/format.md lists them
    text: str
    columns: tuple[str, ...] = ()
    severity: Severity = "info"

    @property
    def headline(self) -> str:
        """Its first sentence, which says what was done. Any others advise."""
        masked = re.sub(r"'[^']*'", lambda name: "x" * len(name[0]), self.text)  # for its stops
        end = re.search(r"\. [A-Z]", masked)
        return self.text if end is None else self.text[: end.start() + 1]


#: The kinds of note that tell of rows, cells or columns which the model does not have as given.
REMOVALS = (
    *("dropped_rows", "repeated_rows", "left_out", "set_aside", "entry", "pooled_levels"),
    *("suspect_values", "far_target", "missing_code", "far_values"),
)


#: Those that tell how rows were found to depend on each other.
DEPENDENCE = ("series", "repeated_ids")


def note_about(
    kind: str, columns: list[str], before: str, after: str = ".", severity: Severity = "info"
) -> Note:
    """Say "`before` columns 'a', 'b'`after`"."""
    noun = "columns" if len(columns) > 1 else "column"
    return Note(kind, f"{before} {noun} {listing(columns, 4)}{after}", tuple(columns), severity)


def warning(kind: str, text: str, columns: Iterable[str] = ()) -> Note:
    return Note(kind, text, tuple(columns), "warning")


def from_reader(sentences: Iterable[str]) -> list[Note]:
    """Readers of files and of other libraries' objects give plain sentences."""
    return [Note("reading", sentence) for sentence in sentences]


class Notes:
    """Notes in the order of first mention. Columns that share a sentence share one note."""

    def __init__(self) -> None:
        # A shared note's text is the start of its sentence, and the key's second part the end.
        self._entries: dict[tuple[Note, str | None], dict[str, None]] = {}

    def add(self, kind: str, text: str, columns: Iterable[str] = ()) -> None:
        self.extend([Note(kind, text, tuple(columns))])

    def extend(self, notes: Iterable[Note]) -> None:
        for note in notes:
            self._entries.setdefault((note, None), {})

    def about(
        self, kind: str, column: str, before: str, after: str = ".", severity: Severity = "info"
    ) -> None:
        """Say "`before` column 'a'`after`"."""
        self._entries.setdefault((Note(kind, before, (), severity), after), {})[column] = None

    def __iter__(self) -> Iterator[Note]:
        for (note, after), columns in self._entries.items():
            if after is None:
                yield note
            else:
                yield note_about(note.kind, list(columns), note.text, after, note.severity)


class Log:
    """What a reader of files did. All its notes are of one kind, so it gives only sentences."""

    def __init__(self, notes: Notes | None = None) -> None:
        self._notes = Notes() if notes is None else notes

    def add(self, sentence: str, columns: Iterable[str] = ()) -> None:
        self._notes.add("reading", sentence, columns)

    def about(self, column: str, before: str, after: str = ".") -> None:
        self._notes.about("reading", column, before, after)

    def sentences(self) -> list[str]:
        return [note.text for note in self._notes]
