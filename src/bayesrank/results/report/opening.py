"""What leads, how much it holds, which way it acts, and how sure that is."""

from typing import Any, NamedTuple

import numpy as np

from bayesrank._support.errors import counted
from bayesrank._support.text import number
from bayesrank.results import findings, planning
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.findings import Leader
from bayesrank.results.fit_line import WIDEST_INTERVAL
from bayesrank.results.levels import Level, contrasts, term_levels
from bayesrank.results.plots.wording import named, percent, predictor_scale
from bayesrank.results.portions import as_percent
from bayesrank.results.ratios import ratio_column, ratio_number
from bayesrank.results.report.directions import (
    by_itself,
    capital,
    direction,
    modification,
    reliance,
    together,
)
from bayesrank.results.row_effects import average_effect_sentences

MOST_STAND_INS = 4
ENOUGH_KEPT, MOST_KEPT = 0.9, 10
OUTSIDE = (
    "A share is a mean over the draws, so a few large draws can put it outside its own interval."
)


class Told(NamedTuple):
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


def _way(contents: Contents, leader: Leader, levels: dict[int, Level]) -> str:
    facts = contents.facts
    if facts.model:
        return reliance(contents, leader.place)
    if facts.modifiers_of is not None:
        return capital(modification(contents, leader.name))
    if facts.measure == "alone":
        return by_itself(contents, leader.place)
    if facts.target is None:  # what another sampler's coefficient means is not known
        return ""
    way = capital(direction(contents, leader.place, levels))
    if not leader.stand_ins:
        return way
    doubt = (
        f"It is correlated with {named(leader.stand_ins, MOST_STAND_INS)}. At least one of these "
        "matters, but the data cannot say which: see Signals."
    )
    joint = together(contents, leader.signal, levels)
    return f"{doubt} {joint}" if joint else f"{way} {doubt}"


def leaders(contents: Contents) -> list[Told]:
    levels, suffix = contrasts(contents), contents.facts.importance.suffix
    return [
        Told(
            f"“{each.name}”",
            f"{_places(*each.ranks)}, {_holds(each.share, suffix)}",
            _way(contents, each, levels),
        )
        for each in findings.leaders(contents)
    ]


def standing(contents: Contents) -> list[str]:
    """Whether the run can be trusted, and what its outcome is."""
    facts = contents.facts
    doubts = counted(len(facts.warnings), "warning")
    sentences = ["The run passed its checks."]
    if not facts.converged:
        sentences = ["The sampler did not converge, so do not rely on this order yet."]
    elif facts.warnings:
        sentences = [f"The computation is sound, but read its {doubts}."]
    if facts.fit.events is not None and facts.n_rows is not None:
        events = round(facts.fit.events)
        sentences.append(f"There are {counted(events, 'event')} in {counted(facts.n_rows, 'row')}.")
    if facts.positive is not None:
        sentences.append(f"The event is “{facts.target}” being “{facts.positive}”.")
    elif (predictor := contents.model.predictor) and (coding := predictor.event):
        column = coding.get("censored") or predictor.outcome["event"]
        event = f"being “{coding['label']}”" if "label" in coding else "not marking a row censored"
        sentences.append(f"The event is “{column}” {event}, and “{facts.target}” is its time.")
    return sentences + average_effect_sentences(contents)


def fewest(contents: Contents) -> str:
    if contents.fewest is None or contents.facts.evidence is False or len(contents.table) < 3:
        return ""
    table = planning.fewest(contents)
    enough = table[table["kept"] >= ENOUGH_KEPT]
    if not len(enough) or (count := table.index.get_indexer(enough.index)[0] + 1) > MOST_KEPT:
        return ""
    return (
        f"To predict with fewer features, keep {named(table.index[:count], MOST_KEPT)}, which "
        f"rebuild{'s' if count == 1 else ''} {_holds(enough.iloc[0], 'of the fit')}."
    )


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
    if size is None or facts.modifiers_of is not None:
        return ""
    effect = f"a change of {number(size, 2)} in {predictor_scale(facts, 80)}"
    if ratio := ratio_column(contents.model):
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
        if facts.measure == "alone":
            sentences.append(
                "Each feature is taken by itself, so correlated ones repeat each other."
            )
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
        if any(each.is_outside for each in findings.leaders(contents)):
            sentences.append(OUTSIDE)
        if ratio := ratio_column(contents.model):
            article = "An" if ratio[0] == "o" else "A"
            sentences.append(f"{article} {ratio.replace('_', ' ')} of 1 means no effect.")
    if facts.adjusted:
        sentences.append(f"The model was adjusted for {named(facts.adjusted)}.")
    return sentences


def references(contents: Contents) -> list[str]:
    by_column = {level.column: level.reference for level in term_levels(contents).values()}
    return [f"“{reference}” for “{column}”" for column, reference in by_column.items()]
