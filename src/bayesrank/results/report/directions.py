"""Which way a feature acts, in words."""

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.text import number
from bayesrank.draws.kept import find
from bayesrank.families import Fractional
from bayesrank.results.contents import Contents
from bayesrank.results.levels import Level, strongest
from bayesrank.results.plots import estimates
from bayesrank.results.plots.estimates import Estimate
from bayesrank.results.plots.wording import named, percent
from bayesrank.results.ratios import ratio_column, readable
from bayesrank.results.report import shapes
from bayesrank.selection.sets import holds_effect
from bayesrank.terms.term import Pair


def outcome_words(contents: Contents, is_up: bool) -> str:
    facts = contents.facts
    way = "higher" if is_up else "lower"
    target = f"“{facts.target}”"
    ratio = ratio_column(contents)
    if ratio == "hazard_ratio":
        return f"a {way} hazard, so the event tended to come {'sooner' if is_up else 'later'}"
    if facts.link is not None and facts.link.is_ordered:
        return f"{way} odds of a higher level of {target}"
    if ratio == "odds_ratio" and facts.family != Fractional.name:
        being = f" being “{facts.positive}”" if facts.positive else ""
        return f"{way} odds of {target}{being}"
    return f"a {way} rate of {target}" if ratio == "rate_ratio" else f"{way} {target}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _marked(contents: Contents, feature: int, name: str) -> str:
    """As in the table of classes. Empty if no direction is sure."""
    if contents.class_ranks is None:
        return ""
    classes, signs = np.array(contents.facts.classes), contents.class_ranks[:, 3, feature]
    parts = [
        f"{way} likely to be {named(classes[signs == sign], 3).replace('” and ', '” or ')}"
        for way, sign in (("more", 1), ("less", -1))
        if sign in signs
    ]
    return f"rows with higher “{name}” were {', and '.join(parts)}." if parts else ""


def _classes(contents: Contents, terms: Array, name: str, levels: dict[int, Level]) -> str:
    """The two classes that the feature's clearest column tells apart best."""
    classes = contents.facts.classes or []
    first = int(strongest(contents, terms, 1)[0]) // len(classes) * len(classes)
    draws = contents.term_draws(first + np.arange(len(classes)))
    assert draws is not None
    draws = draws.reshape(-1, len(classes))[:: draws[..., 0].size // 500 + 1]
    gaps = draws[:, :, None] - draws[:, None]
    clarity = gaps.mean(axis=0) / (gaps.std(axis=0) + 1e-300)
    more, less = np.unravel_index(clarity.argmax(), clarity.shape)
    if estimates.estimate(gaps[:, more, less], contents.facts.level).low <= 0:
        return f"it is uncertain which class “{name}” points to."
    column = str(contents.terms.names[first]).removesuffix(f":{classes[0]}")
    rows = f"rows with higher “{column}”"
    if level := levels.get(first):
        rows = f"rows where “{level.column}” is “{level.level}”, and not “{level.reference}”,"
    return f"{rows} had higher odds of “{classes[more]}” against “{classes[less]}”."


def _parts(contents: Contents, term: int, step: str) -> str:
    """A hurdle's two effects, which follow the `term` that joins them."""
    figures = []
    for at in range(len(contents.facts.parts)):
        values = estimates.coefficient(contents, term + 1 + at)
        assert values is not None
        figures.append("{} ({} to {})".format(*estimates.printed(contents, _times(values, step))))
    if not figures:
        return ""
    return (
        f" That joins an odds ratio of {figures[0]} for having any, and a ratio of {figures[1]} "
        "for how much."
    )


def _times(values: Estimate, step: str) -> Estimate:
    return Estimate(*(value * float(step.replace(",", "")) for value in values))


def reliance(contents: Contents, place: int) -> str:
    facts = contents.facts
    name = contents.table.index[place]
    it = f"“{name.partition(' + ')[0]}”" if " + " in name else "it"
    predicted = f"chance of “{facts.positive}”" if facts.positive else f"“{facts.target}”"
    if sign := contents.table["direction"].iloc[place]:
        return (
            f"Where {it} is higher, the model predicts a {'higher' if sign > 0 else 'lower'} "
            f"{predicted}."
        )
    if ends := facts.extremes.get(name):
        return (
            f"The predicted {predicted} is highest where {it} is {ends[1]}, and lowest where it is "
            f"{ends[0]}."
        )
    return ""


def by_itself(contents: Contents, place: int) -> str:
    if not (sign := contents.table["direction"].iloc[place]):
        return ""
    facts, way = contents.facts, "higher" if sign > 0 else "lower"
    outcome = (
        f"a {way} chance of “{facts.positive}”" if facts.positive else f"{way} “{facts.target}”"
    )
    if facts.family == "cox":
        outcome = f"a {way} hazard"
    return f"By itself, a higher value or the later of two labels went with {outcome}."


def modification(contents: Contents, name: str) -> str:
    """How this feature changes the effect of the column whose modifiers were ranked."""
    joint, pair = contents.model, f"{contents.facts.modifiers_of} × {name}"
    if pair not in joint.table.index:
        return ""
    return shapes.pair_sentence(joint, pair, -1)


def direction(
    contents: Contents, place: int, levels: dict[int, Level], joint: Estimate | None = None
) -> str:
    """`joint` replaces the feature's own coefficient. The sentence starts in lower case."""
    feature = contents.order[place]
    name = str(contents.table.index[place])
    terms = estimates.terms_of(contents, feature)
    straight = estimates.without_splines(contents, terms)
    if feature not in contents.draws.tracked:
        return f"the direction of “{name}” is unknown, as its draws were not kept."
    coded = estimates.added_levels(contents, feature)
    pair = shapes.pair_sentence(contents, name, feature)
    curve = shapes.curve_sentence(contents, feature, len(coded) > 0)
    more = shapes.other_shapes(contents, feature, bool(pair))
    if pair:
        more = f" {capital(pair)}{more}"
    if curve:
        return curve + more
    if pair and any(each.name == name for each in contents.added if isinstance(each, Pair)):
        return pair
    if len(straight) < len(terms):
        return f"“{name}” was allowed a curved effect: see its curve under Plots.{more}"
    if contents.facts.per_class:
        is_number = not levels.keys() & set(terms.tolist())
        marked = _marked(contents, feature, name) if is_number else ""
        return (marked or _classes(contents, terms, name, levels)) + more
    terms = coded if len(coded) else terms
    term = int(strongest(contents, terms, 1)[0])
    values = joint or estimates.coefficient(contents, term)
    label = str(contents.terms.names[term])
    assert values is not None
    centre, low, high = estimates.printed(contents, values)
    step = "1"
    is_lone = len(terms) == 1 and not len(coded)
    if is_lone and ratio_column(contents):
        centre, low, high, step = readable(contents, place + 1)[place]
        if joint:
            centre, low, high = estimates.printed(contents, _times(joint, step))
    elif is_lone and not joint:
        centre = number(contents.table["coef"].iloc[place])

    level = levels.get(term)
    is_column = contents.predictor is not None and label in contents.predictor.encoder.columns
    unit = ""
    if is_column and not level:
        unit = " per unit" if step == "1" else f" per {step} units"
    figures = (
        f"{shapes.quantity(contents)} {centre}{unit}, {percent(contents.facts.level)} interval "
        f"{low} to {high}"
    )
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
            f"had {outcome_words(contents, values.low > 0)}"
        )
    else:
        subject = f"higher “{label}”" if is_column else f"the term “{label}”"
        text = f"{subject} went with {outcome_words(contents, values.low > 0)}"
    if feature in contents.additions and not len(coded):
        text = f"on average, {text}"
    text += f" ({figures})."
    if not joint:
        text += _parts(contents, term, step)
    if len(terms) > 1:
        text += f" That is the clearest of the {len(terms):,} effects of “{name}”."
    return text + more


def _joint_coefficient(contents: Contents, features: Array) -> Estimate | None:
    """Of the first feature, if it took over the others' effects, in the draws that have one."""
    terms = [estimates.terms_of(contents, feature) for feature in features]
    has_added = any(feature in contents.additions for feature in features)
    if contents.marks is None or max(map(len, terms)) > 1 or has_added:
        return None
    draws = contents.draws
    marks = contents.marks
    near = contents.marks.neighbours
    effects = draws.effects.reshape(draws.count, -1)
    slots = find(draws.tracked, features)
    own = effects[:, slots].astype(float)
    coefs = contents.term_draws(terms[0])
    assert coefs is not None
    unit = coefs.ravel() @ own[:, 0] / (own[:, 0] @ own[:, 0])
    values = unit * own @ near.among(slots, near.alignments)[0]
    return estimates.centred(contents, values[holds_effect(effects, marks, slots)])


def together(contents: Contents, members: list[str], levels: dict[int, Level]) -> str:
    """A signal's whole effect, in the unit of its likeliest member. Empty if it has no one size."""
    places = contents.table.index.get_indexer(pd.Index(members))
    if len(members) < 2 or not (joint := _joint_coefficient(contents, contents.order[places])):
        return ""
    way = direction(contents, places[0], levels, joint)
    return f"With “{members[0]}” standing for them all, {way}"
