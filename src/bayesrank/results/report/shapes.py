"""Curves and pairs in words."""

from itertools import pairwise

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.families import Fractional
from bayesrank.results.contents import Contents
from bayesrank.results.levels import strongest
from bayesrank.results.plots import curves, estimates, pairs
from bayesrank.results.plots.wording import named, rounded
from bayesrank.results.ratios import ratio_column
from bayesrank.terms.term import Cycle, Missing, Varying

TURN, FLAT = 0.15, 0.05  # shares of a curve's whole range
MOST_SEGMENTS = 3
MOST_LEVELS = 4
FEWEST_GRADES = 5  # for levels that only rise or only fall to be told as a curve


def quantity(contents: Contents) -> str:
    plain = "change in log odds" if contents.facts.per_class else "difference"
    return (ratio_column(contents) or plain).replace("_", " ")


def _figure(contents: Contents, draws: Array) -> str:
    return "{} ({} to {})".format(*estimates.printed(contents, estimates.centred(contents, draws)))


def _subject(contents: Contents, k: int) -> str:
    facts = contents.facts
    ratio = ratio_column(contents)
    label = facts.classes[k] if facts.per_class and facts.classes else facts.positive
    if ratio == "hazard_ratio":
        return "the hazard"
    if label or (ratio == "odds_ratio" and facts.family != Fractional.name):
        subject = f"the chance of “{facts.target}”"
        if label:
            return f"{subject} being “{label}”"
        return f"{subject} being higher" if facts.classes else subject
    return f"“{facts.target}”"


def _segments(heights: Array) -> list[tuple[int, int]]:
    """The first and last points of each rise or fall, without its level ends."""
    turns = [0, len(heights) - 1]
    span = np.ptp(heights)
    for _ in range(MOST_SEGMENTS):
        for start, end in pairwise(sorted(set(turns))):
            part = heights[start : end + 1] * (np.sign(heights[end] - heights[start]) or 1)
            falls = np.maximum.accumulate(part) - part
            if falls.max() > TURN * span:
                turns += [start + int(falls.argmax()), start + int(part[: falls.argmax()].argmax())]
    found = []
    for start, end in pairwise(sorted(set(turns))):
        change = heights[end] - heights[start]
        if abs(change) > TURN * span:
            done = (heights[start : end + 1] - heights[start]) / change
            last = int(np.argmax(done >= 1 - FLAT))
            first = int(np.flatnonzero(done[:last] <= FLAT)[-1])
            is_near = np.array([first, end - start - last]) < len(heights) / 10
            found.append(
                (start if is_near[0] else start + first, end if is_near[1] else start + last)
            )
    return found


def curve_sentence(contents: Contents, feature: int, has_levels: bool) -> str:
    """Empty if the feature has no curve, or no segment of it surely rises or falls."""
    own = np.flatnonzero(contents.curves.feature == feature)
    if len(own) != 1:
        return ""
    heights = curves.heights_of(contents, own[0])
    grid = contents.curves.grid[own[0]]
    k = int(heights.mean(axis=1).var(axis=1).argmax())
    name = contents.curves.names[own[0]]
    parts: list[str] = []
    segments = _segments(heights[k].mean(axis=0))[:MOST_SEGMENTS]
    if has_levels and (len(segments) > 1 or len(np.unique(grid)) < FEWEST_GRADES):
        return ""
    for start, end in segments:
        change = heights[k, :, end] - heights[k, :, start]
        _, low, high = estimates.estimate(change, contents.facts.level)
        if low > 0 or high < 0:
            first, last = rounded(grid[[start, end]], np.ptp(grid))
            way = "rises" if low > 0 else "falls"
            goes = "" if parts else f"as “{name}” goes "
            parts.append(
                f"{way} {goes}from {first} to {last}: {quantity(contents)} "
                f"{_figure(contents, change)}"
            )
    return f"{_subject(contents, k)} {'; and '.join(parts)}." if parts else ""


def pair_sentence(contents: Contents, name: str, feature: int) -> str:
    """For a pair that is ranked, or a feature's surest: one side's effect at the other's values."""
    if contents.predictor is None:
        return ""
    encoder = contents.predictor.encoder
    count = estimates.coefficient_count(contents)
    for pair in (encoder.pairs[at] for at in pairs.drawable(contents)):
        owners = list(contents.terms.feature[encoder.first_terms[pair.columns] * count])
        if pair.name == name if pair.is_ranked else feature in owners:
            break
    else:
        return ""
    along, across = pairs.sides_of(encoder, pair)
    if owners[1] == feature:
        along, across = across, along
    if not along.labels:
        along = pairs.few_values(along)
    across = pairs.few_values(across)
    across = across._replace(values=across.values[:MOST_LEVELS])
    heights, k = pairs.joint_effect(contents, pair, along, across)
    last = len(along.values) - 1
    if along.labels:  # the level whose difference from the first changes most
        means = heights.mean(axis=0)
        last = 1 + int(np.ptp(means[:, 1:] - means[:, :1], axis=0).argmax())
    own, other = (
        [f"“{label}”" if side.labels else label for label in pairs.labels_of(side)]
        for side in (along, across)
    )
    side, partner = encoder.columns[[along.column, across.column]]
    parts = [
        f"{_figure(contents, heights[:, at, last] - heights[:, at, 0])} where "
        f"{f'“{partner}”' if not at else 'it'} is {label}"
        for at, label in enumerate(other)
    ]
    target = f" for {_subject(contents, k)}" if contents.facts.per_class else ""
    effects = heights[:, :, last] - heights[:, :, 0]
    means = effects.mean(axis=0)
    gap = estimates.estimate(
        effects[:, means.argmax()] - effects[:, means.argmin()], contents.facts.level
    )
    depends = "depends" if gap.low > 0 else "may depend"
    return (
        f"the effect of “{side}” {depends} on “{partner}”. For {own[last]} against {own[0]}, the "
        f"{quantity(contents)}{target} is {'; '.join(parts)}."
    )


def _change_with_time(contents: Contents, feature: int) -> str:
    varying = [each.terms for each in contents.added if isinstance(each, Varying)]
    terms = np.concatenate([each for each in varying if contents.terms.feature[each[0]] == feature])
    term = int(strongest(contents, terms, 1)[0])
    values = estimates.coefficient(contents, term)
    assert values is not None
    way = "rises" if values.low > 0 else "falls" if values.high < 0 else "may change"
    label = str(contents.terms.names[term]).replace(", by period", "").replace("[by period]", "")
    factor = "{} ({} to {})".format(*estimates.printed(contents, values))
    return (
        f" That is an average over time: the hazard ratio for one unit of “{label}” {way}, by a "
        f"factor of {factor} from each period to the next."
    )


def _gap(contents: Contents, feature: int) -> str:
    terms = np.flatnonzero(contents.terms.feature == feature)
    gaps = [term for each in contents.added if isinstance(each, Missing) for term in each.terms]
    own = terms[np.isin(terms // estimates.coefficient_count(contents), gaps)]
    found = [estimates.coefficient(contents, term) for term in own]
    is_sure = any(each and (each.low > 0 or each.high < 0) for each in found)
    return f" Whether it is missing {'matters' if is_sure else 'may matter'} too."


def other_shapes(contents: Contents, feature: int, is_pair_told: bool) -> str:
    kinds, partners = contents.additions.get(feature, ([], []))
    cycles = [
        each.name for each in contents.added if isinstance(each, Cycle) and each.name in kinds
    ]
    text = ""
    if "gap" in kinds:
        text += _gap(contents, feature)
    if "suspect values" in kinds:
        text += " That is apart from some values that have terms of their own."
    if cycles:
        text += f" Its {' and '.join(dict.fromkeys(cycles))} matters too."
    if "changes with time" in kinds:
        text += _change_with_time(contents, feature)
    if "cluster mean" in kinds:
        text += " That is within clusters: between them it differs."
    partners_told = 1 if is_pair_told else 0
    if len(partners) > partners_told:
        text += f" The model pairs it with {named(partners, 4)}."
    return text
