"""Column names that are stripped, present and unique."""

import unicodedata
from collections.abc import Iterable, Sequence

from bayesrank._support.errors import listing
from bayesrank._support.notes import Log

ROW_NAME = "row_name"


def numbered_repeats(given: Sequence[str], notes: Log, taken: Iterable[str] = ()) -> list[str]:
    """age, age_2, age_3. Names in `taken` count as having come first."""
    names = list(given)
    seen = set(taken)
    in_use = {*names, *seen}
    last_suffix: dict[str, int] = {}  # spares thousands of equal names a quadratic search
    for position, stem in enumerate(given):
        while stem in seen and names[position] in in_use:
            last_suffix[stem] = last_suffix.get(stem, 1) + 1
            names[position] = f"{stem}_{last_suffix[stem]}"
        in_use.add(names[position])
        seen.add(stem)
    if renamed := [name for name, stem in zip(names, given, strict=True) if name != stem]:
        notes.add(f"Numbered the repeats of column names: {listing(renamed, 4)}.", renamed)
    return names


def column_names(
    header: Sequence[object] | None, width: int, notes: Log
) -> tuple[list[str], frozenset[str]]:
    """The names of `width` columns, and those among them that the header leaves blank."""
    if header is None:
        return [f"x{position}" for position in range(width)], frozenset()
    given = [unicodedata.normalize("NFC", " ".join(str(cell).split())) for cell in header[:width]]
    given += [""] * (width - len(given))
    named = numbered_repeats([name for name in given if name], notes)
    fillers = [f"column_{j + 1}" if j else ROW_NAME for j, name in enumerate(given) if not name]
    fillers = numbered_repeats(fillers, Log(), named)
    own, made_up = iter(named), iter(fillers)
    return [next(own if name else made_up) for name in given], frozenset(fillers)
