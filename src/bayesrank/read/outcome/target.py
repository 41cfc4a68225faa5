"""What is to be explained: its columns, its family, and how it was scaled or coded."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes
from bayesrank.families import FAMILIES, Family, Response, Target
from bayesrank.families.censored import Censored
from bayesrank.families.hurdle import CountHurdle
from bayesrank.families.links import Identity
from bayesrank.families.matched import Matched
from bayesrank.read.columns.scales import is_non_answer
from bayesrank.read.columns.variable import Variable
from bayesrank.read.inputs.roles import Request
from bayesrank.read.outcome import design, survival
from bayesrank.read.outcome.classes import class_codes, matched_family, ordered_codes
from bayesrank.read.outcome.design import use
from bayesrank.read.outcome.numbers import are_counts, scaled_target
from bayesrank.study import Study

LARGEST_OFFSET = 50  # on a log scale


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


def _automatic_family(target: Variable, notes: Notes) -> str:
    """Numbers start as Gaussian. A fit will show whether another family suits them better."""
    count = len(np.unique(target.values))
    if count == 2:
        family, reason = "logistic", "has two values."
    elif target.levels is None:
        return "gaussian"
    elif target.is_ordered and not any(map(is_non_answer, target.levels)):
        family, reason = "ordinal", f"has {count:,} labels in order."
        reason += f" If their order means nothing, use {use('multinomial')}."
    else:
        family, reason = "multinomial", f"has {count:,} classes."
        reason += f" If they are in order, use {use('ordinal')}."
    notes.add("family", f"Used the {family} family, as {target.name!r} {reason}", [target.name])
    return family


def _family(columns: dict[str, Variable], name: str, request: Request, notes: Notes) -> Family:
    target = columns["target"]
    if name == "auto" and request.limits is None:
        name = design.implied_family(columns) or _automatic_family(target, notes)
    if request.limits is not None:
        if name not in ("auto", "gaussian", Censored.name) or "event" in columns:
            raise InputError(
                "limits (--limits) is for numbers with Gaussian errors, and takes no other family "
                "or event. For skewed amounts, give the logarithms of the target and of its limits."
            )
        return Censored()
    if name == Matched.name:  # a fold repeats the choice
        return FAMILIES["logistic"]
    if name == CountHurdle.name and are_counts(target.values):
        return CountHurdle()
    return FAMILIES[name]


def _check_offset(offset: Array, family: Family, notes: Notes) -> None:
    if family.target in ("classes", "mixed"):
        raise InputError(f"The {family.name} family cannot take an offset. Use adjust instead.")
    if isinstance(family.link, Identity):
        return
    examples = {"counts": "log(exposure)", "amounts": "log(exposure)", "times": "a log hazard"}
    example = examples.get(family.target, "log odds")
    if np.abs(offset).max() > LARGEST_OFFSET:
        text = (
            f"The offset reaches {offset[np.abs(offset).argmax()]:g}, but it is added on the log "
            f"scale. Give it as {example}."
        )
        if family.link.is_unbounded:
            text += " Or name the column in exposure (--exposure)."
        raise InputError(text)
    notes.add("offset", f"The offset was taken to be on the log scale already, such as {example}.")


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
    request: Request,
    place: Callable[[int], str],
    notes: Notes,
) -> Outcome:
    """`columns` have no missing values, and `name` is a family's or "auto"."""
    target = columns["target"]
    if "trials" in columns:
        target = Variable(target.name, target.values / columns["trials"].values)
    if "event" not in columns:
        _check_varies(target)
    family, positive = _family(columns, name, request, notes), request.positive
    design.check_roles(columns, family)
    if "offset" in columns:
        _check_offset(columns["offset"].values, family, notes)
    if positive is not None and (family.target not in ("binary", "times") or "trials" in columns):
        raise InputError(
            f"positive (--positive) picks one of two classes, but {target.name!r} has "
            f"{len(np.unique(target.values)):,} values and the {family.name} family. Leave it out, "
            f"or use a target with two values and {use('logistic')}."
        )
    outcome = _coded(columns, target, family, study, request, place, notes)
    if "cluster" in columns:
        design.check_clusters(columns, family)
    return outcome


def _coded(
    columns: dict[str, Variable],
    target: Variable,
    family: Family,
    study: Study,
    request: Request,
    place: Callable[[int], str],
    notes: Notes,
) -> Outcome:
    offset, positive = _offset(columns), request.positive
    if family.target == "times":
        events, competing = survival.events(columns["event"], positive, notes)
        times, entry = survival.times_at_risk(columns)
        response = Response(family, Target(events, offset, times=times, entry=entry), study)
        return Outcome(columns, response, competing=competing if competing.any() else None)
    if "trials" in columns:
        return Outcome(columns, Response(family, Target(target.values, offset), study))
    if family.has_classes:
        if family.target == "ordered":
            codes, classes = ordered_codes(target, notes)
        else:
            is_binary = family.target == "binary"
            codes, classes = class_codes(target, is_binary, positive, study.copies, notes)
        if study.strata is not None:
            family = matched_family(codes, study.strata, columns["strata"].name, notes)
        y = codes if family.target == "binary" else codes.astype(np.int64)
        response = Response(family, Target(y, offset, len(classes)), study)
        return Outcome(columns, response, classes=classes)
    if target.levels not in (None, ["False", "True"]):
        raise InputError(
            f"The {family.name} family needs numbers, but {target.name!r} has labels such as "
            f"{listing((target.levels or [])[:3])}. Leave the family on 'auto'."
        )
    scaled = scaled_target(target, offset, request.limits, family, study, place, notes)
    return Outcome(columns, Response(family, scaled.target, study), scaled.centre, scaled.spread)
