"""A target of labels becomes codes from 0."""

from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes, warning
from bayesrank.families import Family
from bayesrank.families.matched import Matched, table_cells
from bayesrank.read.columns.levels import find_level
from bayesrank.read.columns.variable import Variable
from bayesrank.read.outcome.design import use
from bayesrank.read.outcome.positive import positive_code

MOST_CLASSES = 100
RARE_CLASS = 5
MOST_MATCHED_CELLS = 2_000_000  # of work in one pass, beyond that of sets with one case


def class_codes(
    target: Variable, binary: bool, positive: Any, copies: Array, notes: Notes
) -> tuple[Array, list[str]]:
    is_share = target.levels is None and target.values.min() >= 0 and target.values.max() <= 1
    target = target.as_categories()
    codes, classes = target.values, list(target.levels or [])
    if binary and len(classes) > 2 and is_share:
        raise InputError(
            f"The logistic family needs two classes, but {target.name!r} holds proportions. Give "
            "the counts of successes, with trials (--trials). Without those, use "
            f"{use('fractional')}."
        )
    if binary and len(classes) > 2:
        raise InputError(
            f"The logistic family needs two classes, but {target.name!r} has {len(classes):,}: "
            f"{listing(classes)}. Use {use('multinomial')}, or recode it."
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


def ordered_codes(target: Variable, notes: Notes) -> tuple[Array, list[str]]:
    target = target.as_categories()
    levels = list(target.levels or [])
    if len(levels) > MOST_CLASSES:
        raise InputError(
            f"The ordinal family takes up to {MOST_CLASSES} levels, but {target.name!r} has "
            f"{len(levels):,}. Round it, or use {use('student_t')}."
        )
    text = f"The levels of {target.name!r}, lowest first, are {listing(levels, 12)}."
    notes.add("levels", f"{text} An odds ratio above 1 favours higher levels.", [target.name])
    return target.values, levels


def matched_family(y: Array, strata: Array, name: str, notes: Notes) -> Family:
    if table_cells(y, strata).sum() > MOST_MATCHED_CELLS + 10 * len(y):
        raise InputError(
            f"The strata of {name!r} have too many rows of each class for the exact conditional "
            "likelihood. Such large strata do not need it: name the column in adjust and "
            "categorical (--adjust, --categorical) instead."
        )
    text = f"Used conditional logistic regression, within {strata.max() + 1:,} sets of {name!r}."
    notes.add("family", text, [name])
    return Matched()
