"""What leads, how much it holds, which way it acts, and how sure that is."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.text import number
from bayesrank.measures.fallback import Fallback
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.fit_line import WIDEST_INTERVAL
from bayesrank.results.levels import Level, contrasts, term_levels
from bayesrank.results.plots import estimates
from bayesrank.results.plots.wording import named, percent, predictor_scale, some_of
from bayesrank.results.portions import as_percent, portions, total_importance
from bayesrank.results.ratios import ratio_column, ratio_number
from bayesrank.results.report.directions import (
    capital,
    direction,
    joint_coefficient,
    outcome_words,
    reliance,
)
from bayesrank.results.signals import leading_signals

MOST_DESCRIBED = 5
FALLBACK = {
    "share": (
        "The features are too correlated for their separate effects to be ordered, so these are "
        "shares of the outcome, which divide the credit. The tables below have the effects."
    ),
    "alone": "Many features are correlated, and the data cannot say which of them matter once the "
    "others are known. These do best one at a time. Being the best of so many flatters them a "
    "little.",
}


class Leader(NamedTuple):
    name: str
    size: str
    way: str


def _places(low: int, high: int) -> str:
    return (
        f"rank {low:,}"
        if low == high
        else f"rank {low:,} {'or' if high == low + 1 else 'to'} {high:,}"
    )


def _holds(figures: Any, what: str) -> str:
    share, low, high = map(as_percent, figures)
    return f"{share} {what} ({low} to {high})" if low else f"{share} {what}"


def _of_feature(contents: Contents, place: int, figures: Array, levels: dict[int, Level]) -> Leader:
    facts = contents.facts
    row = contents.table.iloc[place]
    size = (
        f"{_places(int(row['rank_low']), int(row['rank_high']))}, "
        f"{_holds(figures, facts.importance.suffix)}"
    )
    if facts.model:
        way = reliance(contents, place)
    elif facts.target is None:  # what another sampler's coefficient means is not known
        way = ""
    else:
        way = capital(direction(contents, place, levels))
    return Leader(f"“{row.name}”", size, way)


def _of_signal(contents: Contents, row: Any, levels: dict[int, Level]) -> Leader:
    members = row["members"]
    places = contents.table.index.get_indexer(pd.Index(members))
    share = as_percent(row["importance"] / max(total_importance(contents), row["importance"]))
    size = f"{_places(row['rank_low'], row['rank_high'])}, about {share} of the fit"
    if len(members) == 1:
        leader = _of_feature(contents, places[0], portions(contents, places[0] + 1)[:, -1], levels)
        return leader._replace(
            size=f"{size.partition(', about')[0]}, {leader.size.partition(', ')[2]}"
        )
    text = "They are correlated, so it is not sure which matters."
    if joint := joint_coefficient(contents, contents.order[places]):
        text += (
            f" With “{members[0]}” standing for them all, "
            f"{direction(contents, places[0], levels, joint)}"
        )
    elif contents.facts.per_class or ratio_column(contents) is None:
        text += f" For “{members[0]}” alone, {direction(contents, places[0], levels)}"
    return Leader(some_of(members), size, text)


def _of_fallback(contents: Contents, fallback: Fallback) -> list[Leader]:
    leaders = []
    levels = contrasts(contents)
    what = "of the outcome's variation"
    if fallback.kind == "alone":
        what += " on its own"
    for at, (name, sign) in enumerate(zip(fallback.features, fallback.signs, strict=True)):
        size = f"{_places(*fallback.ranks[at])}, " if at < len(fallback.ranks) else ""
        feature = contents.order[contents.table.index == name][0]
        level = levels.get(int(estimates.terms_of(contents, feature)[0]))
        subject = f"“{level.level}”, against “{level.reference}”," if level else "Higher values"
        way = f"{subject} went with {outcome_words(contents, sign > 0)}." if sign else ""
        leaders.append(Leader(f"“{name}”", size + _holds(fallback.figures[at], what), way))
    return leaders


def leaders(contents: Contents) -> list[Leader]:
    """Nothing where the order may be chance."""
    if contents.facts.evidence is False or not contents.has_enough_draws:
        return []
    if contents.facts.fallback:
        return _of_fallback(contents, contents.facts.fallback)
    levels = contrasts(contents)
    if (found := leading_signals(contents)) is not None:
        return [
            _of_signal(contents, row, levels)
            for row in found.head(MOST_DESCRIBED).to_dict("records")
        ]
    figures = portions(contents, MOST_DESCRIBED).T
    return [_of_feature(contents, place, own, levels) for place, own in enumerate(figures)]


def explained(facts: Facts) -> str:
    fit = facts.fit
    if facts.model and fit.heldout is not None:
        return (
            f"In rows it had not seen, the model explains {max(fit.heldout, 0):.0%} of the "
            f"outcome's variation."
        )
    if facts.evidence is False or fit.r2 is None or fit.r2_low is None or fit.r2_high is None:
        return ""
    if fit.concordance is not None:
        return (
            f"Of two people, the model gives the higher risk to the one whose event came first in "
            f"{fit.concordance:.0%} of pairs (the concordance; 50% is chance)."
        )
    if fit.r2_high - fit.r2_low > WIDEST_INTERVAL:
        return "How much of the outcome's variation the fit explains is unclear."
    scale = ", on its hidden continuous scale" if facts.link and facts.link.is_latent else ""
    figures = fit.r2, fit.r2_low, fit.r2_high
    return (
        f"In these rows, the fit explains "
        f"{_holds(figures, 'of the variation in the outcome')}{scale}."
    )


def missed(contents: Contents) -> str:
    """What could have been missed."""
    facts = contents.facts
    size = contents.facts.fit.detectable
    if size is None:
        return ""
    effect = f"a change of {number(size, 2)} in {predictor_scale(facts, 80)}"
    if ratio := ratio_column(contents):
        effect = (
            f"{'an' if ratio[0] == 'o' else 'a'} {ratio.replace('_', ' ')} of "
            f"{ratio_number(np.exp(size))}"
        )
    return (
        f"These data would probably have found {effect} for one standard deviation of a feature. "
        "A smaller effect may be real, and yet be ranked as noise."
    )


def context(contents: Contents) -> list[str]:
    facts = contents.facts
    sentences = []
    if facts.evidence is not False and contents.has_enough_draws:
        if facts.fallback:
            sentences.append(FALLBACK[facts.fallback.kind])
        elif facts.model:
            sentences.append(
                "Each share is what the model loses when the feature is shuffled. That misleads "
                "it, so it can lose more than it explains."
            )
        elif facts.has_coefficients and facts.target:
            sentences.append("Each effect holds the other features fixed.")
        sentences.append(
            f"Ranges are {percent(facts.level)} intervals: each holds the true value with that "
            f"probability."
        )
        if (ratio := ratio_column(contents)) and not facts.fallback:
            article = "An" if ratio[0] == "o" else "A"
            sentences.append(f"{article} {ratio.replace('_', ' ')} of 1 means no effect.")
    if facts.adjusted:
        sentences.append(f"The model was adjusted for {named(facts.adjusted)}.")
    return sentences


def references(contents: Contents) -> list[str]:
    by_column = {level.column: level.reference for level in term_levels(contents).values()}
    return [f"“{reference}” for “{column}”" for column, reference in by_column.items()]
