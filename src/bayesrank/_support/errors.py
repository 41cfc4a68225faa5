"""The error for bad input, and helpers that word it."""

import difflib
import importlib
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """The sampler stopped before its draws could be trusted."""


def listing(items: Sequence[object], most: int = 6) -> str:
    """Quote the first few items, and count the rest."""
    shown = ", ".join(repr(str(item)) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def excerpt(cells: Iterable[object], most: int = 50) -> str:
    """Quote the start of a cell or a row."""
    text = " ".join(str(cell) for cell in cells).strip()
    return repr(text if len(text) <= most else text[:most] + "...")


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(wanted: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest known names, or else the first few."""
    by_folded = {str(name).casefold(): str(name) for name in known}
    close = difflib.get_close_matches(str(wanted).casefold(), by_folded, n=3)
    if close:
        return f"Did you mean {' or '.join(repr(by_folded[name]) for name in close)}?"
    return f"The choices are {listing(list(by_folded.values()), 12)}."


def check_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not one of an option's choices."""
    known = list(choices)
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{option} cannot be {value!r}. Choose from {listing(known, 12)}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {module.partition('.')[0]}. Install bayesrank with its "
            f"'{extra}' extra: pip install \".[{extra}]\" in a checkout."
        ) from error


def check_count(option: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_probability(option: str, value: object, usual: float = 0.95) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{option} must be between 0 and 1, such as {usual}, not {value!r}.")
    return float(value)
