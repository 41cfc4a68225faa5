"""Match a value to a known level, however either was typed: 1, 1.0 and "1" are one level."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank.read.columns.variable import Variable, plainly_spelt

UNSEEN = -1
POOLED = "(other)"
RARE_REFERENCE = 0.25  # of the rows that the commonest level has


def _spelt(value: object) -> str:
    return unicodedata.normalize("NFC", str(value).strip())


def _folded(value: object) -> str:
    return plainly_spelt(str(value))


def _as_number(value: object) -> Decimal | None:
    text = _folded(value).replace(",", ".")
    try:
        return Decimal({"false": "0", "true": "1"}.get(text, text))
    except InvalidOperation:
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


def level_counts(variable: Variable) -> Array:
    codes = variable.values[~np.isnan(variable.values)].astype(int)
    return np.bincount(codes, minlength=len(variable.levels or ()))


def _with_first(variable: Variable, first: int) -> Variable:
    levels, codes = variable.levels or [], variable.values
    moved = np.where(codes == first, 0.0, codes + (codes < first))
    return replace(
        variable, values=moved, levels=[levels[first], *levels[:first], *levels[first + 1 :]]
    )


def with_reference(variable: Variable, wanted: object) -> Variable:
    """The first level is the reference. The others keep their order."""
    return _with_first(
        variable, find_level(wanted, variable.levels or [], variable.name, "reference")
    )


def with_common_reference(variable: Variable) -> Variable:
    """Every contrast with a rare level would be as uncertain as that level."""
    if variable.is_ordered or len(variable.levels or ()) < 3:
        return variable
    counts = level_counts(variable)[: -1 if (variable.levels or [])[-1] == POOLED else None]
    is_rare = counts[0] < RARE_REFERENCE * counts.max()
    return _with_first(variable, int(counts.argmax())) if is_rare else variable


def with_rare_levels_pooled(variable: Variable, most: int) -> Variable:
    counts, levels = level_counts(variable), variable.levels or []
    common = np.sort(np.argsort(-counts, kind="stable")[: most - 1])
    codes = np.append(np.full(len(levels), len(common)), np.nan)
    codes[common] = np.arange(len(common))
    values = codes[np.nan_to_num(variable.values, nan=-1).astype(int)]
    return Variable(variable.name, values, [*(levels[code] for code in common), POOLED])
