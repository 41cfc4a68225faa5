"""Column names that are stripped, present and unique."""

import unicodedata
from collections.abc import Sequence

from bayesrank._errors import listing
from bayesrank.tables.notes import Notes

ROW_NAME = "row_name"


def column_names(
    header: Sequence[object] | None, width: int, notes: Notes
) -> tuple[list[str], frozenset[str]]:
    """The names of `width` columns, and those among them that fill a gap in the header."""
    if header is None:
        return [f"x{position}" for position in range(width)], frozenset()
    given = [unicodedata.normalize("NFC", " ".join(str(cell).split())) for cell in header[:width]]
    given += [""] * (width - len(given))
    taken = set(given)
    seen: set[str] = set()
    last_suffix: dict[str, int] = {}  # spares thousands of equal names a quadratic search
    names: list[str] = []
    unnamed: list[str] = []
    renamed: list[str] = []
    for position, original in enumerate(given):
        name = stem = original or (f"column_{position + 1}" if position else ROW_NAME)
        if not original or original in seen:
            while name in taken:
                last_suffix[stem] = last_suffix.get(stem, 1) + 1
                name = f"{stem}_{last_suffix[stem]}"
            taken.add(name)
            (renamed if original else unnamed).append(name)
        seen.add(original)
        names.append(name)
    if renamed:
        notes.add(f"Numbered the repeats of column names: {listing(renamed, 4)}.")
    return names, frozenset(unnamed)
