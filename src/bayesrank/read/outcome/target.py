"""What is to be explained: its columns, its family, and how it was scaled or coded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes, warning
from bayesrank.families import FAMILIES, Family, Response, Target
from bayesrank.families.matched import Matched, table_cells
from bayesrank.read.columns.levels import find_level
from bayesrank.read.columns.variable import Variable
from bayesrank.read.outcome import design, survival
from bayesrank.read.outcome.positive import positive_code
from bayesrank.read.usable import LARGEST
from bayesrank.study import Study

MOST_CLASSES = 100
RARE_CLASS = 5
LARGEST_COUNT = 1e9
LARGEST_OFFSET = 50  # on a log scale
MOST_MATCHED_CELLS = 2_000_000  # of work in one pass, beyond that of sets with one case


@dataclass(frozen=True)
class Outcome:
    #: By role, as given: "target", and any that go with it, such as "offset".
    columns: dict[str, Variable]
    response: Response
    centre: float = 0.0  # a numeric target, less its offset, is centre + spread * response.y
    spread: float = 1.0
    classes: list[str] | None = None
    competing: Array | None = None  # 1 where a time ended in an event of another kind

    @property
    def name(self) -> str:
        return self.columns["target"].name

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def study(self) -> Study:
        return self.response.study

    @property
    def offset(self) -> Array:
        """With the logarithm of any exposure."""
        return _offset(self.columns) + np.zeros(len(self.response.y))

    @property
    def n_rows(self) -> int:
        """As if each row were repeated as its frequency says."""
        return round(self.study.copies.sum())

    @property
    def n_events(self) -> float | None:
        """As observed, without sampling weights."""
        return self.family.link.events(self.response.y * design.observations(self.columns))


def _offset(columns: dict[str, Variable]) -> Array | float:
    offset = columns["offset"].values if "offset" in columns else 0.0
    return offset + (np.log(columns["exposure"].values) if "exposure" in columns else 0.0)


def _use(family: str) -> str:
    return f"family={family!r} (--family {family})"


def _automatic_family(target: Variable, distinct: Array, notes: Notes) -> str:
    if len(distinct) == 2:
        family, reason = "logistic", "has two values."
    elif target.levels is not None:
        family, reason = "multinomial", f"has {len(distinct):,} classes."
        reason += f" If they are in order, use {_use('ordinal')}."
    else:
        family, reason = "gaussian", "is a number."
        whole = (distinct == np.round(distinct)).all()
        if whole and len(distinct) <= min(10, len(target.values) / 3):
            reason += f" If its {len(distinct)} values are class codes, use {_use('multinomial')}."
            reason += f" If they are ordered grades, use {_use('ordinal')}."
        if whole and distinct[0] >= 0:
            reason += f" If it counts events, use {_use('negbin')} or 'poisson'."
    notes.add("family", f"Used the {family} family, as {target.name!r} {reason}", [target.name])
    return family


def _classes(
    target: Variable, binary: bool, positive: Any, copies: Array, notes: Notes
) -> tuple[Array, list[str]]:
    is_share = target.levels is None and target.values.min() >= 0 and target.values.max() <= 1
    target = target.as_categories()
    codes, classes = target.values, list(target.levels or [])
    if binary and len(classes) > 2 and is_share:
        raise InputError(
            f"The logistic family needs two classes, but {target.name!r} holds proportions. Give "
            "the counts of successes, with trials (--trials). Without those, use "
            f"{_use('gaussian')}."
        )
    if binary and len(classes) > 2:
        raise InputError(
            f"The logistic family needs two classes, but {target.name!r} has {len(classes):,}: "
            f"{listing(classes)}. Use {_use('multinomial')}, or recode it."
        )
    if len(classes) > max(2, copies.sum() / 2) or len(classes) > MOST_CLASSES:
        raise InputError(
            f"The target {target.name!r} has {len(classes):,} different values in {len(codes):,} "
            f"rows, such as {listing(classes[:3])}: too many to be classes. Choose another target, "
            "or merge its values into a few classes."
        )
    counts = np.bincount(codes.astype(int), copies).astype(int)
    if binary:
        if positive is None:
            code, is_rarer = positive_code(target, counts)
        else:
            code, is_rarer = find_level(positive, classes, target.name, "positive"), False
        if not code:
            codes, classes, counts = 1 - codes, classes[::-1], counts[::-1]
        text = f"The positive class of {target.name!r} is {classes[1]!r}, not {classes[0]!r}."
        if is_rarer:
            text += (
                " It is the rarer, as the labels do not say. To choose, use positive (--positive)."
            )
        notes.add("positive_class", text, [target.name])
    rare = np.flatnonzero(counts < max(RARE_CLASS, min(0.01 * copies.sum(), 20)))
    if len(rare):
        sizes = ", ".join(f"{classes[k]!r} has {counted(counts[k], 'row')}" for k in rare[:6])
        text = f"Rare classes say little about which features mark them: {sizes}."
        notes.extend([warning("rare_classes", text, [target.name])])
    return codes, classes


def _check_counts(target: Variable, family: str, place: Callable[[int], str]) -> None:
    values = target.values
    for faulty, fault in ((values < 0, "negative"), (values != np.round(values), "fractional")):
        if faulty.any():
            row = int(faulty.argmax())
            raise InputError(
                f"The {family} family needs counts, but {target.name!r} has the {fault} value "
                f"{values[row]:g} in {place(row)}. For rates, give the counts, with exposure "
                f"(--exposure). For other numbers, use {_use('gaussian')}."
            )
    if values.max() > LARGEST_COUNT:
        raise InputError(
            f"{target.name!r} reaches {values.max():g} in {place(int(values.argmax()))}, and the "
            f"{family} likelihood loses its digits above {LARGEST_COUNT:g}. Take logarithms and "
            f"use {_use('gaussian')}."
        )


def _check_offset(offset: Array, family: Family, notes: Notes) -> None:
    if family.target == "classes":
        raise InputError(f"The {family.name} family cannot take an offset. Use adjust instead.")
    if family.target == "numbers":
        return
    example = {"counts": "log(exposure)", "times": "a log hazard"}.get(family.target, "log odds")
    if np.abs(offset).max() > LARGEST_OFFSET:
        text = (
            f"The offset reaches {offset[np.abs(offset).argmax()]:g}, but it is added on the log "
            f"scale. Give it as {example}."
        )
        if family.target == "counts":
            text += " Or name the column in exposure (--exposure)."
        raise InputError(text)
    notes.add("offset", f"The offset was taken to be on the log scale already, such as {example}.")


def _ordered_levels(target: Variable, notes: Notes) -> tuple[Array, list[str]]:
    target = target.as_categories()
    levels = list(target.levels or [])
    if len(levels) > MOST_CLASSES:
        raise InputError(
            f"The ordinal family takes up to {MOST_CLASSES} levels, but {target.name!r} has "
            f"{len(levels):,}. Round it, or use {_use('student_t')}."
        )
    text = f"The levels of {target.name!r}, lowest first, are {listing(levels, 12)}."
    notes.add("levels", f"{text} An odds ratio above 1 favours higher levels.", [target.name])
    return target.values, levels


def _matched(y: Array, strata: Array, name: str, notes: Notes) -> Family:
    if table_cells(y, strata).sum() > MOST_MATCHED_CELLS + 10 * len(y):
        raise InputError(
            f"The strata of {name!r} have too many rows of each class for the exact conditional "
            "likelihood. Such large strata do not need it: name the column in adjust and "
            "categorical (--adjust, --categorical) instead."
        )
    text = f"Used conditional logistic regression, within {strata.max() + 1:,} sets of {name!r}."
    notes.add("family", text, [name])
    return Matched()


def _check_varies(target: Variable) -> None:
    if np.ptp(target.values) == 0:
        only = target.values[0]
        value = f"{only:g}" if target.levels is None else repr(target.levels[int(only)])
        raise InputError(
            f"The target {target.name!r} is constant: it has only one class or value, {value}, so "
            "there is nothing to explain. Choose another target."
        )


def make_outcome(
    columns: dict[str, Variable],
    study: Study,
    name: str,
    positive: Any,
    place: Callable[[int], str],
    notes: Notes,
) -> Outcome:
    """`columns` have no missing values, and `name` is a family's or "auto"."""
    target = columns["target"]
    if "trials" in columns:
        target = Variable(target.name, target.values / columns["trials"].values)
    if "event" not in columns:
        _check_varies(target)
    if name == "auto":
        implied = design.implied_family(columns)
        name = implied or _automatic_family(target, np.unique(target.values), notes)
    elif name == Matched.name:  # a fold repeats the choice
        name = "logistic"
    family = FAMILIES[name]
    design.check_roles(columns, family)
    if "offset" in columns:
        _check_offset(columns["offset"].values, family, notes)
    if positive is not None and (family.target not in ("binary", "times") or "trials" in columns):
        raise InputError(
            f"positive (--positive) picks one of two classes, but {target.name!r} has "
            f"{len(np.unique(target.values)):,} values and the {family.name} family. Leave it out, "
            f"or use a target with two values and {_use('logistic')}."
        )
    outcome = _coded(columns, target, family, study, positive, place, notes)
    if "cluster" in columns:
        design.check_clusters(columns, family)
    return outcome


def _standardised(
    target: Variable, offset: Array | float, family: Family, study: Study
) -> tuple[Array, float, float]:
    """The values less their offset, with the centre and the spread that they were freed of."""
    centre = float((target.values - offset).mean())
    values = target.values - offset - centre
    largest = np.abs(values).max()
    if largest <= 4 * np.spacing(np.abs(target.values).max()):
        raise InputError(f"The target {target.name!r} is constant, but for rounding or its offset.")
    if not 1 / LARGEST < largest < LARGEST:
        raise InputError(
            f"The target {target.name!r} is too large or too small to square. Rescale it."
        )
    typical = family.typical(values / largest)
    middle = study.average(typical)
    spread = float(largest * study.average((typical - middle) ** 2) ** 0.5)
    return (values - largest * middle) / spread, centre + float(largest * middle), spread


def _coded(
    columns: dict[str, Variable],
    target: Variable,
    family: Family,
    study: Study,
    positive: Any,
    place: Callable[[int], str],
    notes: Notes,
) -> Outcome:
    offset = _offset(columns)
    if family.target == "times":
        events, competing = survival.events(columns["event"], positive, notes)
        times, entry = survival.times_at_risk(columns)
        response = Response(family, Target(events, offset, times=times, entry=entry), study)
        return Outcome(columns, response, competing=competing if competing.any() else None)
    if "trials" in columns:
        return Outcome(columns, Response(family, Target(target.values, offset), study))
    if family.has_classes:
        if family.target == "ordered":
            codes, classes = _ordered_levels(target, notes)
        else:
            is_binary = family.target == "binary"
            codes, classes = _classes(target, is_binary, positive, study.copies, notes)
        if study.strata is not None:
            family = _matched(codes, study.strata, columns["strata"].name, notes)
        y = codes if family.target == "binary" else codes.astype(np.int64)
        response = Response(family, Target(y, offset, len(classes)), study)
        return Outcome(columns, response, classes=classes)
    if target.levels not in (None, ["False", "True"]):
        raise InputError(
            f"The {family.name} family needs numbers, but {target.name!r} has labels such as "
            f"{listing((target.levels or [])[:3])}. Leave the family on 'auto'."
        )
    if family.target == "counts":
        _check_counts(target, family.name, place)
        return Outcome(columns, Response(family, Target(target.values, offset), study))
    values, centre, spread = _standardised(target, offset, family, study)
    return Outcome(columns, Response(family, Target(values), study), centre, spread)
