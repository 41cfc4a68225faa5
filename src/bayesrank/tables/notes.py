"""Notes for the user, kept short however many columns they concern."""

from collections.abc import Iterable

from bayesrank._errors import listing


class Notes:
    """Sentences in the order of first mention. Columns that share a sentence share one note."""

    def __init__(self) -> None:
        self._columns: dict[tuple[str, str], list[str]] = {}

    def add(self, sentence: str) -> None:
        self._columns.setdefault((sentence, ""), [])

    def about(self, column: str, before: str, after: str = ".") -> None:
        """Say "`before` column 'a'`after`"."""
        self._columns.setdefault((before, after), []).append(column)

    def sentences(self) -> list[str]:
        return [
            f"{before} {_named(columns)}{after}" if columns else before
            for (before, after), columns in self._columns.items()
        ]


def _named(columns: list[str]) -> str:
    return f"column{'' if len(columns) == 1 else 's'} {listing(columns, 4)}"


def excerpt(cells: Iterable[object], most: int = 50) -> str:
    """Quote the start of a cell or a row."""
    text = " ".join(str(cell) for cell in cells).strip()
    return repr(text if len(text) <= most else text[:most] + "...")
