"""Which way the leading features act, by how much, and what the model allowed for."""

import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.text import number
from bayesrank.ranking.draws import find
from bayesrank.ranking.sets import holds_effect
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.fit_line import WIDEST_INTERVAL
from bayesrank.results.levels import Level, strongest, term_levels
from bayesrank.results.plots import estimates
from bayesrank.results.plots.estimates import Estimate
from bayesrank.results.plots.wording import named, percent, some_of
from bayesrank.results.ratios import ratio_column, readable
from bayesrank.results.signals import leading_signals

MOST_DESCRIBED = 5


def _outcome(contents: Contents, term: int, is_up: bool) -> str:
    facts, way = contents.facts, "higher" if is_up else "lower"
    target, ratio = f"“{facts.target}”", ratio_column(contents)
    if facts.per_class and facts.classes:
        label = facts.classes[term % len(facts.classes)]
        return f"{way} odds of {target} being “{label}”, against the average class"
    if ratio == "hazard_ratio":
        return f"a {way} hazard, so the event tended to come {'sooner' if is_up else 'later'}"
    if facts.link is not None and facts.link.is_ordered:
        return f"{way} odds of a higher level of {target}"
    if ratio == "odds_ratio":
        return f"{way} odds of {target}" + f" being “{facts.positive}”" * bool(facts.positive)
    return f"a {way} rate of {target}" if ratio else f"{way} {target}"


def _shapes(contents: Contents, feature: int) -> str:
    """Sentences on the curve, the gap and the partners of a feature."""
    kinds, partners = contents.additions.get(feature, ([], []))
    text = " Its effect is curved: see its curve under Plots." * ("curve" in kinds)
    text += " Whether it is missing matters too." * ("gap" in kinds)
    return text + (f" Its effect depends on {named(partners)}." if partners else "")


def _direction(
    contents: Contents, place: int, levels: dict[int, Level], joint: Estimate | None = None
) -> str:
    """`joint` replaces the feature's own coefficient. The sentence starts in lower case."""
    feature, name = contents.order[place], str(contents.table.index[place])
    terms = estimates.terms_of(contents, feature)
    straight = estimates.without_splines(contents, terms)
    if feature not in contents.draws.tracked:
        return f"the direction of “{name}” is unknown, as its draws were not kept."
    if len(straight) < len(terms):
        return f"“{name}” was allowed a curved effect: see its curve under Plots."
    if len(coded := estimates.added_levels(contents, feature)):
        terms = coded
    term = int(strongest(contents, terms, 1)[0])
    values, label = joint or estimates.coefficient(contents, term), str(contents.terms.names[term])
    assert values is not None
    (centre, low, high), step = estimates.printed(contents, values), "1"
    is_lone = len(terms) == 1 and not len(coded)
    if is_lone and ratio_column(contents):
        centre, low, high, step = readable(contents, place + 1)[place]
        if joint:
            scaled = Estimate(*(value * float(step) for value in joint))
            centre, low, high = estimates.printed(contents, scaled)
    elif is_lone and not joint:
        centre = number(contents.table["coef"].iloc[place])
    if contents.facts.per_class and contents.facts.classes:
        classes = contents.facts.classes
        label = label.removesuffix(f":{classes[term % len(classes)]}")

    level = levels.get(term)
    is_column = contents.predictor is not None and label in contents.predictor.encoder.columns
    plain = "change in log odds" if contents.facts.per_class else "difference"
    quantity = (ratio_column(contents) or plain).replace("_", " ")
    unit = "" if level or not is_column else " per unit" if step == "1" else f" per {step} units"
    figures = f"{quantity} {centre}{unit}, {percent(contents.facts.level)} interval {low} to {high}"
    if values.low <= 0 <= values.high and level:
        text = (
            f"it is uncertain which way rows where “{level.column}” is “{level.level}” differ from "
            f"those where it is “{level.reference}”"
        )
    elif values.low <= 0 <= values.high:
        text = f"the direction of “{label}” is uncertain"
    elif level:
        text = (
            f"compared with “{level.reference}”, rows where “{level.column}” is “{level.level}” "
            f"had {_outcome(contents, term, values.low > 0)}"
        )
    else:
        subject = f"higher “{label}”" if is_column else f"the term “{label}”"
        text = f"{subject} went with {_outcome(contents, term, values.low > 0)}"
    choice = f" That is the clearest of the {len(terms):,} effects of “{name}”." * (len(terms) > 1)
    shapes = _shapes(contents, feature)
    return f"{'on average, ' * bool(shapes and not len(coded))}{text} ({figures}).{choice}{shapes}"


def _joint_coefficient(contents: Contents, features: Array) -> Estimate | None:
    """Of the first feature, if it took over the others' effects, in the draws that have one."""
    terms = [estimates.terms_of(contents, feature) for feature in features]
    has_added = any(feature in contents.additions for feature in features)
    if contents.marks is None or max(map(len, terms)) > 1 or has_added:
        return None
    draws, marks, near = contents.draws, contents.marks, contents.marks.neighbours
    effects, slots = draws.effects.reshape(draws.count, -1), find(draws.tracked, features)
    own, coefs = effects[:, slots].astype(float), contents.term_draws(terms[0])
    assert coefs is not None
    unit = coefs.ravel() @ own[:, 0] / (own[:, 0] @ own[:, 0])
    values = unit * own @ near.among(slots, near.alignments)[0]
    return estimates.centred(contents, values[holds_effect(effects, marks, slots)])


def _described(contents: Contents, members: list[str], levels: dict[int, Level]) -> str:
    places = contents.table.index.get_indexer(pd.Index(members))
    if len(members) == 1:
        text = _direction(contents, places[0], levels)
        return text[0].upper() + text[1:]
    text = f"{some_of(members)} matters. They are correlated, so it is not sure which."
    if joint := _joint_coefficient(contents, contents.order[places]):
        direction = _direction(contents, places[0], levels, joint)
        text += f" If so, and with “{members[0]}” standing for them all, {direction}"
    return text


def directions(contents: Contents) -> list[str]:
    """Nothing where the order may be chance, or where a coefficient's meaning is unknown."""
    facts = contents.facts
    if facts.target is None or facts.evidence is False or not contents.has_enough_draws:
        return []
    names, levels = contents.table.index, term_levels(contents)
    if (found := leading_signals(contents)) is None:
        sets = [[name] for name in names[:MOST_DESCRIBED]]
    else:
        sets = list(found["members"][:MOST_DESCRIBED])
    return [_described(contents, members, levels) for members in sets]


def _explained(facts: Facts) -> list[str]:
    fit = facts.fit
    if fit.r2 is None or fit.r2_low is None or fit.r2_high is None or facts.evidence is False:
        return []
    if fit.r2_high - fit.r2_low > WIDEST_INTERVAL:
        return ["How much of the variation the model explains is unclear."]
    share = "over 99%" if fit.r2 >= 0.995 else f"about {fit.r2:.0%}"
    return [f"In these rows, the model explains {share} of the variation in the outcome."]


def context(contents: Contents) -> list[str]:
    facts, sentences = contents.facts, []
    if directions(contents):
        sentences.append(
            "Each effect holds the other features fixed. An interval is the range that holds the "
            f"true value with probability {percent(facts.level)}, if the model is right."
        )
        if ratio := ratio_column(contents):
            article = "An" if ratio[0] == "o" else "A"
            sentences.append(f"{article} {ratio.replace('_', ' ')} of 1 means no effect.")
    if facts.adjusted:
        sentences.append(f"The model was adjusted for {named(facts.adjusted)}.")
    return sentences + _explained(facts)


def references(contents: Contents) -> list[str]:
    by_column = {level.column: level.reference for level in term_levels(contents).values()}
    return [f"“{reference}” for “{column}”" for column, reference in by_column.items()]
