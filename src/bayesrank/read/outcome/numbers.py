"""A numeric target: the values that each family allows, and the scale that it is fitted on."""

import math
from typing import NamedTuple

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank.families import Family, Target
from bayesrank.read.columns.variable import Variable
from bayesrank.read.inputs.roles import Limits
from bayesrank.read.outcome.design import Place, use
from bayesrank.read.usable import LARGEST
from bayesrank.study import Study

LARGEST_COUNT = 1e9
LARGEST_AMOUNT = 1e30  # and one over it is the smallest. The intercept's prior ends near there
FEWEST_EXACT = 3  # rows within the limits


class Scaled(NamedTuple):
    """The values as given are centre + spread * target.y, with any offset that was taken out."""

    target: Target
    centre: float = 0.0
    spread: float = 1.0


def are_counts(values: Array) -> bool:
    return bool(0 <= values.min() <= values.max() <= LARGEST_COUNT and not (values % 1).any())


def _faults(values: Array, family: Family) -> list[tuple[Array, str, str]]:
    """Which rows break a rule, what the family needs, and the remedy."""
    plain = f"For other numbers, use {use('gaussian')}."
    rates = f"For rates, give the counts, with exposure (--exposure). {plain}"
    sizes = f"amounts from {1 / LARGEST_AMOUNT:g} to {LARGEST_AMOUNT:g}"
    is_extreme = (values > LARGEST_AMOUNT) | ((values > 0) & (values < 1 / LARGEST_AMOUNT))
    if family.target == "counts":
        return [
            ((values < 0) | (values % 1 != 0), "counts", rates),
            (values > LARGEST_COUNT, f"counts up to {LARGEST_COUNT:g}", f"Use {use('gamma')}."),
        ]
    if family.target == "amounts":
        return [
            (values < 0, "positive amounts", plain),
            (values == 0, "positive amounts", f"For amounts with zeros, use {use('hurdle')}."),
            (is_extreme, sizes, "Rescale it."),
        ]
    if family.target == "mixed":
        return [
            (values < 0, "zeros and positive amounts", plain),
            (is_extreme, sizes, "Rescale it."),
        ]
    remedy = f"Divide percentages by 100. {plain}"
    return [((values < 0) | (values > 1), "proportions from 0 to 1", remedy)]


def check_values(target: Variable, family: Family, place: Place) -> None:
    for is_faulty, needed, remedy in _faults(target.values, family):
        if is_faulty.any():
            row = int(is_faulty.argmax())
            raise InputError(
                f"The {family.name} family needs {needed}, but {target.name!r} has "
                f"{target.values[row]:g} in {place(row)}. {remedy}"
            )
    if family.target != "mixed":
        return
    if target.values.all():
        other = "negbin" if are_counts(target.values) else "gamma"
        raise InputError(
            f"The hurdle family needs zeros, but {target.name!r} has none. Use {use(other)}."
        )
    if not np.ptp(target.values[target.values > 0]):
        raise InputError(
            f"{target.name!r} has one value beside 0, so the hurdle family has no amounts to "
            f"explain. Use {use('logistic')}."
        )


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


def _censored(
    target: Variable,
    offset: Array | float,
    limits: Limits,
    family: Family,
    study: Study,
    notes: Notes,
) -> Scaled:
    lower = -math.inf if limits[0] is None else limits[0]
    upper = math.inf if limits[1] is None else limits[1]
    values = target.values.clip(lower, upper)
    if np.count_nonzero((lower < values) & (values < upper)) < FEWEST_EXACT:
        raise InputError(
            f"Fewer than {FEWEST_EXACT} values of {target.name!r} lie within the limits: it runs "
            f"from {target.values.min():g} to {target.values.max():g}. Correct limits (--limits)."
        )
    _, centre, spread = _standardised(Variable(target.name, values), offset, family, study)
    sides = [
        f"at or {side} {limit:g} in {counted(int((values == limit).sum()), 'row')}"
        for side, limit in (("below", lower), ("above", upper))
        if math.isfinite(limit)
    ]
    text = (
        f"{target.name!r} was taken as censored {' and '.join(sides)}. Effects and predictions are "
        "of its value as it would be without limits."
    )
    notes.add("family", text, [target.name])
    scaled = (lower - centre) / spread, (upper - centre) / spread
    return Scaled(
        Target((values - centre) / spread, offset / spread, limits=scaled), centre, spread
    )


def scaled_target(
    target: Variable,
    offset: Array | float,
    limits: Limits | None,
    family: Family,
    study: Study,
    place: Place,
    notes: Notes,
) -> Scaled:
    if limits is not None:
        return _censored(target, offset, limits, family, study, notes)
    if family.has_noise:
        values, centre, spread = _standardised(target, offset, family, study)
        return Scaled(Target(values), centre, spread)
    check_values(target, family, place)
    return Scaled(Target(target.values, offset))
