"""The finding in plain words. Each sentence states a number that was computed for it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import counted
from bayesrank.draws import joint
from bayesrank.priors import _REGISTRY
from bayesrank.results.contents import Contents
from bayesrank.results.plots.wording import ORDERS, as_probability, named, percent, some_of
from bayesrank.results.signals import leading_signals
from bayesrank.samplers.convergence import LEADERS

MOST_NAMED = 10
MOST_EXAMPLES = 3
WORTH_NAMING = 0.05  # a probability of ranking first; among smaller ones the best is luck


@dataclass
class Finding:
    headline: str
    warnings: list[str]
    lesser_warnings: list[str]  # about one feature below the first few
    sections: dict[str, list[str]]


def top_size(contents: Contents) -> int:
    """What counts as near the top: at most half of the list, and ranks that are known exactly."""
    return max(1, min(MOST_NAMED, len(contents.table) // 2, len(contents.draws.tracked)))


def _tier_ends(contents: Contents) -> Array:
    """How many features are above each clear break in the first places, or else a later one."""
    ends = (
        np.flatnonzero(np.diff(joint.tiers(contents.draws, contents.order, contents.facts.level)))
        + 1
    )
    early = ends[ends <= MOST_NAMED]
    return early if len(early) else ends[2 * ends <= len(contents.table)][:1]


def _tier_sentences(contents: Contents, ends: Array) -> list[str]:
    names = contents.table.index
    sentences = []
    for start, end in pairwise([0, *ends]):
        worst = np.max([contents.draws.rank_bounds(f)[1] for f in contents.order[:end]], axis=0)
        probability = as_probability(float(np.mean(worst == end)))
        members = named(names[start:end])
        if end == 1:
            sentences.append(f"{members} ranks first with probability {probability}.")
        elif start == 0:
            sentences.append(
                f"{members} take the first {end} places, in some order, with probability "
                f"{probability}."
            )
        else:
            sentences.append(
                f"Next {'comes' if end - start == 1 else 'come'} {members}. The first {end} "
                f"features all outrank the rest with probability {probability}."
            )
    return sentences


def _near_the_top(contents: Contents) -> tuple[list[str], int]:
    """Those that are each surely near the top, and the shortest top for which that holds."""
    level = contents.facts.level
    draws = contents.draws
    places = np.flatnonzero(draws.prob_top(top_size(contents))[contents.order] >= level)
    if not len(places):
        return [], top_size(contents)
    ranks = np.array([draws.rank_bounds(feature)[1] for feature in contents.order[places]])
    size = next(k for k in range(1, MOST_NAMED + 1) if (ranks <= k).mean(axis=1).min() >= level)
    return list(contents.table.index[places]), size


def _top_sets(contents: Contents, ends: Array) -> list[str]:
    level = contents.facts.level
    names = contents.table.index
    sentences = []
    for k in sorted({1, min(3, top_size(contents))} - set(ends)):
        size = joint.top_set_size(contents.draws, contents.order, k, level)
        subject = "the most important feature" if k == 1 else f"the {k} most important"
        if size is not None and size > k:
            needed = f"all {size:,}" if size == len(names) else f"the first {size:,}"
            sentences.append(
                f"To be {percent(level)} sure of including {subject}, take {needed} features in "
                "the table."
            )
    return sentences


def _leaders(contents: Contents) -> tuple[str, list[str]]:
    names = contents.table.index
    level = percent(contents.facts.level)
    ends = _tier_ends(contents)
    sentences = _tier_sentences(contents, ends)
    sure, size = _near_the_top(contents)
    if len(ends) and ends[0] > MOST_NAMED:
        headline = f"A group of {ends[0]:,} features clearly leads."
    elif len(ends):
        headline = f"{named(names[: ends[0]])} clearly {'leads' if ends[0] == 1 else 'lead'}."
    elif sure:
        headline = f"{named(sure)} {'is' if len(sure) == 1 else 'are'} reliably near the top."
    else:
        headline = f"No feature clearly leads. {named(names[:1])} is first, but others could be."
    if not set(sure) <= set(names[: max(ends, default=0)]):
        sentences.append(
            f"{named(sure)} {'is' if len(sure) == 1 else 'are each'} in the top {size} of "
            f"{len(names):,} with probability {level} or more."
        )
    elif not sure and not len(ends):
        place = "first" if size == 1 else f"in the top {size}"
        sentences.append(f"No feature is {place} with probability {level} or more.")
    first = contents.draws.prob_top(1)[contents.order]
    if 1 not in ends and first.max() >= WORTH_NAMING:
        best = np.argsort(-first, kind="stable")[:MOST_EXAMPLES]
        best = best[first[best] >= WORTH_NAMING]
        listed = ", ".join(f"{named([names[at]])} {as_probability(first[at])}" for at in best)
        noun = "chances" if len(best) > 1 else "chance"
        sentences.append(f"The best {noun} of ranking first: {listed}.")
    return headline, sentences + _top_sets(contents, ends)


def _signals(found: pd.DataFrame, level: float) -> list[str]:
    sentences = []
    for row in found.head(MOST_NAMED).to_dict("records"):
        low, high = row["rank_low"], row["rank_high"]
        ranks = (
            f"{low:,}" if low == high else f"{low:,} {'or' if high == low + 1 else 'to'} {high:,}"
        )
        whose = "its" if len(row["members"]) == 1 else "their joint"
        sentences.append(
            f"{some_of(row['members'])} has an effect, with probability "
            f"{as_probability(row['prob'])}. If so, {whose} rank among them is {ranks} "
            f"({percent(level)} interval)."
        )
    if len(found) > MOST_NAMED:
        sentences.append(f"The table of signals has {len(found) - MOST_NAMED:,} more.")
    sentences.append(
        "Each of these is a signal: one feature, or several correlated ones, with an effect. A "
        "signal takes one place in these ranks, so they differ from those of single features."
    )
    return sentences


def _signal_headline(found: pd.DataFrame) -> str:
    members = found["members"][0]
    if found["rank_high"][0] == 1:
        return f"{some_of(members)} clearly leads."
    return f"{some_of(members)} matters, though it may not lead."


def _short_of(probability: float, level: float) -> str:
    """Rounding must not lift a probability to the level that it misses."""
    return (
        f"just under {percent(level)}"
        if round(probability, 2) >= level
        else as_probability(probability)
    )


def _neighbours(contents: Contents) -> list[str]:
    level = contents.facts.level
    names = contents.table.index[:MOST_NAMED]
    pairs = pairwise(contents.order[:MOST_NAMED])
    probabilities = [contents.draws.prob_outranks(first, second) for first, second in pairs]
    close = [
        (at, p) for at, p in enumerate(probabilities) if p is not None and max(p, 1 - p) < level
    ]
    if not close:
        return []
    examples = [
        f"{named([names[at]])} outranks {named([names[at + 1]])} with probability "
        f"{_short_of(p, level)}."
        for at, p in close[:MOST_EXAMPLES]
    ]
    if any(round(p, 2) < 0.5 for _, p in close[:MOST_EXAMPLES]):
        examples.append(
            f"The list is ordered by {ORDERS[contents.facts.order]}, so a feature can be listed "
            "above one that usually outranks it."
        )
    if len(close) <= MOST_EXAMPLES:
        return examples
    if len(close) == len(probabilities):
        pairs_in_doubt = "no pair of neighbours can"
    else:
        pairs_in_doubt = f"{len(close)} of the {len(probabilities)} pairs of neighbours cannot"
        if None in probabilities:
            pairs_in_doubt = f"at least {pairs_in_doubt}"
    return [
        f"In the first {len(names)} places, {pairs_in_doubt} be put in order with probability "
        f"{percent(level)}.",
        *examples,
    ]


def _near_copies(contents: Contents) -> list[str]:
    sets = contents.facts.near_copies
    sentences = [
        f"{named(members)} are near-copies: any one of them would fit about as well as all, so the "
        "data cannot say which matters."
        for members in sets[:MOST_EXAMPLES]
    ]
    if others := [members[0] for members in sets[MOST_EXAMPLES:]]:
        sentences.append(f"There are also near-copies of {named(others)}.")
    return sentences


def _convergence(contents: Contents) -> str:
    facts = contents.facts
    draws = counted(contents.draws.count, "draw")
    if facts.model:
        return f"The {draws} allow for the choice of rows, and for the error of the fit."
    if facts.exact:
        return f"The {draws} came straight from the posterior, so no chain had to converge."
    verdict = (
        f"The {draws} {'passed' if facts.converged else 'did not pass'} the convergence checks."
    )
    checked = contents.table.nlargest(LEADERS, "importance")[["rhat", "ess"]]
    if not np.isfinite(checked.to_numpy()).all():
        return verdict
    which = "" if len(checked) == len(contents.table) else f" among the {LEADERS} most important"
    return (
        f"{verdict} The worst R-hat{which} is {checked['rhat'].max():.3f}, and the "
        f"fewest effective draws are {checked['ess'].min():,.0f}. R-hat is near 1 when separate "
        "runs of the sampler agree, and effective draws count how many independent ones they equal."
    )


def _evidence(contents: Contents) -> list[str]:
    facts = contents.facts
    if facts.evidence is None:
        return [
            "The draws came from another sampler, so whether any feature matters at all was not "
            "checked. Some feature comes first even in pure noise."
        ]
    if not facts.evidence:
        return ["Pure noise often fits as well. That does not prove that no feature has an effect."]
    if facts.modifiers_of:
        return [
            f"There is evidence that some feature changes the effect of “{facts.modifiers_of}”."
        ]
    sentences = ["There is evidence that at least one feature is related to the target."]
    if facts.standing_out == 0:
        sentences.append("No single feature stands out from the noise, though.")
        prior = _REGISTRY.get(str(facts.prior))
        if prior and not prior._has_local_scales and len(contents.table) > (facts.n_rows or 0):
            sentences.append(
                f"With more features than rows, a {facts.prior} prior spreads any effect over all "
                "of them. If you expect only a few to matter, use the horseshoe prior."
            )
    elif facts.standing_out is not None:
        verb = "stands" if facts.standing_out == 1 else "stand"
        count = counted(facts.standing_out, "feature")
        sentences.append(f"Typically {count} {verb} out from the noise.")
        if facts.standing_out < len(contents.table) - 1:
            sentences.append("The order of the rest may be chance.")
    return [" ".join(sentences)]


def describe(contents: Contents) -> Finding:
    facts = contents.facts
    sections = {}
    first = set(contents.table.index[:3])
    lesser = [
        n.text for n in facts.warnings if n.kind == "influence" and first.isdisjoint(n.columns)
    ]
    # The headline itself says when there is no evidence.
    warnings = [n.text for n in facts.warnings if n.kind != "no_evidence" and n.text not in lesser]
    if facts.evidence is False:
        claim = f"changes the effect of “{facts.modifiers_of}”" if facts.modifiers_of else "matters"
        headline = f"There is no evidence that any feature {claim}: this order may be chance."
    elif len(contents.table) == 1:
        headline = f"{named(contents.table.index)} is the only feature, so there is no order."
    elif not contents.has_enough_draws:
        headline = f"With {counted(contents.draws.count, 'draw')}, no order can be relied on."
    else:
        headline, leaders = _leaders(contents)
        sections["At the top"] = leaders
        if (found := leading_signals(contents)) is not None:
            sections["Among the signals"] = _signals(found, facts.level)
            if contents.table.index[0] in found["members"][0]:
                headline = _signal_headline(found)
        if not facts.converged:
            headline = f"Provisional: {headline}"
        sections["What cannot be told apart"] = _near_copies(contents) + _neighbours(contents)
    sections["Can the run be trusted?"] = [
        *_evidence(contents),
        _convergence(contents),
        f"This is what one {facts.model} relies on. Another kind of model may rely on others."
        if facts.model
        else "All probabilities assume that the model and its prior suit the data.",
    ]
    return Finding(
        headline, warnings, lesser, {name: text for name, text in sections.items() if text}
    )
