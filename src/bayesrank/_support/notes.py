"""What a ranking tells its reader. Code goes by a note's kind and severity, never by its text."""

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
                continue
            noun = "columns" if len(columns) > 1 else "column"
            named = f"{noun} {listing(list(columns), 4)}"
            yield Note(note.kind, f"{note.text} {named}{after}", tuple(columns), note.severity)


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
