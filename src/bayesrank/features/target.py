"""Choose the family for a target, check that they suit each other, and scale or code it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesrank._arrays import Array
from bayesrank._errors import InputError, counted, listing
from bayesrank.families import FAMILIES, Family
from bayesrank.features.cleaning import LARGEST
from bayesrank.features.variable import Variable

MOST_CLASSES = 100
RARE_CLASS = 5
LARGEST_COUNT = 1e9
LARGEST_OFFSET = 50  # on a log scale
# These are the negative class, wherever the alphabet puts them.
_NEGATIVE = re.compile(r"controls?|ctrl|healthy|normal|unaffected|none|no[nt]?([\W_].*)?", re.I)


@dataclass
class Target:
    name: str
    family: Family
    spread: float = 1.0  # what a numeric target was divided by
    classes: list[str] | None = None


def _use(family: str) -> str:
    return f"family={family!r} (--family {family})"


def _automatic_family(target: Variable, distinct: Array, notes: list[str]) -> str:
    if len(distinct) == 2:
        family, reason = "logistic", "has two values."
    elif target.levels is not None:
        family, reason = "multinomial", f"has {len(distinct):,} classes."
    else:
        family, reason = "gaussian", "is a number."
        whole = (distinct == np.round(distinct)).all()
        if whole and len(distinct) <= min(10, len(target.values) / 3):
            reason += f" If its {len(distinct)} values are class codes, use {_use('multinomial')}."
        if whole and distinct[0] >= 0:
            reason += f" If it counts events, use {_use('negbin')} or 'poisson'."
    notes.append(f"Used the {family} family, as {target.name!r} {reason}")
    return family


def _classes(target: Variable, binary: bool, notes: list[str]) -> tuple[Array, list[str]]:
    target = target.as_categories()
    codes, classes = target.values, list(target.levels or [])
    if binary and len(classes) > 2:
        raise InputError(
            f"The logistic family needs two classes, but {target.name!r} has {len(classes):,}: "
            f"{listing(classes)}. Use {_use('multinomial')}, or recode it."
        )
    if len(classes) > max(2, len(codes) / 2) or len(classes) > MOST_CLASSES:
        raise InputError(
            f"The target {target.name!r} has {len(classes):,} different values in {len(codes):,} "
            f"rows, such as {listing(classes[:3])}: too many to be classes. Choose another target, "
            "or merge its values into a few classes."
        )
    if [bool(_NEGATIVE.fullmatch(label)) for label in classes] == [False, True]:
        codes, classes = 1 - codes, classes[::-1]
    if binary:
        notes.append(
            f"The positive class of {target.name!r} is {classes[1]!r}, not {classes[0]!r}."
        )
    counts = np.bincount(codes.astype(int))
    rare = np.flatnonzero(counts < max(RARE_CLASS, min(0.01 * len(codes), 20)))
    if len(rare):
        sizes = ", ".join(f"{classes[k]!r} has {counted(counts[k], 'row')}" for k in rare[:6])
        notes.append(f"Rare classes say little about which features mark them: {sizes}.")
    return codes, classes


def _check_counts(target: Variable, family: str, place: Callable[[int], str]) -> None:
    values = target.values
    for faulty, fault in ((values < 0, "negative"), (values != np.round(values), "fractional")):
        if faulty.any():
            row = int(faulty.argmax())
            raise InputError(
                f"The {family} family needs counts, but {target.name!r} has the {fault} value "
                f"{values[row]:g} in {place(row)}. For rates, give the counts, with the log of the "
                f"exposure as the offset. For other numbers, use {_use('gaussian')}."
            )
    if values.max() > LARGEST_COUNT:
        raise InputError(
            f"{target.name!r} reaches {values.max():g} in {place(int(values.argmax()))}, and the "
            f"{family} likelihood loses its digits above {LARGEST_COUNT:g}. Take logarithms and "
            f"use {_use('gaussian')}."
        )


def _check_offset(offset: Array, family: type[Family], notes: list[str]) -> None:
    if family.target == "classes":
        raise InputError(f"The {family.name} family cannot take an offset. Use adjust instead.")
    if family.target == "numbers":
        return
    example = "log(exposure)" if family.target == "counts" else "log odds"
    if np.abs(offset).max() > LARGEST_OFFSET:
        raise InputError(
            f"The offset reaches {offset[np.abs(offset).argmax()]:g}, but it is added on the log "
            f"scale. Give it as {example}."
        )
    notes.append(f"The offset was taken to be on the log scale already, such as {example}.")


def make_target(
    target: Variable,
    name: str,
    offset: Array | None,
    place: Callable[[int], str],
    notes: list[str],
) -> Target:
    """`target` has no missing values, and `name` is a family's or "auto"."""
    distinct = np.unique(target.values)
    if len(distinct) == 1:
        only = distinct[0]
        value = f"{only:g}" if target.levels is None else repr(target.levels[int(only)])
        raise InputError(
            f"The target {target.name!r} is constant: it has only one class or value, {value}, so "
            "there is nothing to explain. Choose another target."
        )
    family = FAMILIES[_automatic_family(target, distinct, notes) if name == "auto" else name]
    if offset is not None:
        _check_offset(offset, family, notes)
    shift = 0.0 if offset is None else offset
    if family.target in ("binary", "classes"):
        codes, classes = _classes(target, family.target == "binary", notes)
        return Target(target.name, family(codes, shift), classes=classes)
    if target.levels not in (None, ["False", "True"]):
        raise InputError(
            f"The {family.name} family needs numbers, but {target.name!r} has labels such as "
            f"{listing((target.levels or [])[:3])}. Leave the family on 'auto'."
        )
    if family.target == "counts":
        _check_counts(target, family.name, place)
        return Target(target.name, family(target.values, shift))
    values = target.values - shift
    values = values - values.mean()
    largest = np.abs(values).max()
    if largest <= 4 * np.spacing(np.abs(target.values).max()):
        raise InputError(f"The target {target.name!r} is constant, but for rounding or its offset.")
    if not 1 / LARGEST < largest < LARGEST:
        raise InputError(
            f"The target {target.name!r} is too large or too small to square. Rescale it."
        )
    typical = family.typical(values / largest)
    values, spread = values - largest * typical.mean(), float(largest * typical.std())
    return Target(target.name, family(values / spread), spread)
