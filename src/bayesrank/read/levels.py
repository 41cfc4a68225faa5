"""Match a value to a known level, however either was typed: 1, 1.0 and "1" are one level."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from bayesrank._support.errors import InputError, listing
from bayesrank.read.variable import Variable, plainly_spelt

UNSEEN = -1


def _spelt(value: object) -> str:
    return unicodedata.normalize("NFC", str(value).strip())


def _folded(value: object) -> str:
    return plainly_spelt(str(value))


def _as_number(value: object) -> float | None:
    text = _folded(value).replace(",", ".")
    try:
        return float({"false": "0", "true": "1"}.get(text, text))
    except ValueError:
        return None


def level_codes(values: Iterable[object], levels: list[str]) -> list[int]:
    """The closest spelling decides. One that would fit two levels fits neither."""
    lookups: list[tuple[Callable[[object], Any], dict[Any, int]]] = []
    for key in (_spelt, _folded, _as_number):
        keys = list(map(key, levels))
        counts = Counter(keys)
        codes = {k: code for code, k in enumerate(keys) if k is not None and counts[k] == 1}
        lookups.append((key, codes))
    return [
        next((codes[key(value)] for key, codes in lookups if key(value) in codes), UNSEEN)
        for value in values
    ]


def find_level(wanted: object, levels: list[str], column: str, option: str) -> int:
    (code,) = level_codes([wanted], levels)
    if code == UNSEEN:
        raise InputError(
            f"{option} (--{option}) is {str(wanted)!r}, but in the rows used {column!r} has only "
            f"{listing(levels, 12)}."
        )
    return code


def with_reference(variable: Variable, wanted: object) -> Variable:
    """The first level is the reference. The others keep their order."""
    levels, codes = variable.levels or [], variable.values
    first = find_level(wanted, levels, variable.name, "reference")
    moved = (codes + (codes < first)) * (codes != first)
    return Variable(variable.name, moved, [levels[first], *levels[:first], *levels[first + 1 :]])
