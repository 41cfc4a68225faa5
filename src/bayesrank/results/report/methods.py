"""How the ranking was made, in words fit for a paper."""

import numpy as np

from bayesrank._support.errors import counted
from bayesrank._support.notes import REMOVALS
from bayesrank.families import family_named
from bayesrank.families.links import Link
from bayesrank.measures.share import SHARE
from bayesrank.results.contents import Contents
from bayesrank.results.fit_line import model_name
from bayesrank.results.plots.estimates import coefficient_count
from bayesrank.results.plots.wording import ORDERS, named, percent
from bayesrank.results.report.conduct import convergence_sentences, data_sentences
from bayesrank.results.report.opening import missed
from bayesrank.results.report.study import study_sentences
from bayesrank.selection.neighbours import LEAST_CORRELATION
from bayesrank.terms.term import Pair

MOST_ADJUSTED = 100
CHANGES = (
    *("added_terms", "changes_with_time", "between_clusters", "repeated_ids", "series", "kinship"),
    *("clusters", "lags", "cancelling", "imputed", "gaps_marked", "counts", "event_coding"),
    *REMOVALS,
)
CITATION = (
    "Makalic, E. and Schmidt, D. F. (2011). A simple Bayesian algorithm for feature ranking in "
    "high dimensional regression problems. In AI 2011: Advances in Artificial Intelligence, "
    "Lecture Notes in Computer Science 7106, pages 223–230. Springer."
)


def summary(contents: Contents) -> str:
    facts = contents.facts
    parts = [counted(len(contents.table), "feature")]
    if facts.n_rows is not None:
        parts += [
            counted(facts.n_rows, "row"),
            model_name(facts),
        ]
    return ", ".join([*parts, counted(contents.draws.count, "draw")])


def changes(contents: Contents) -> list[str]:
    """The notes on terms that were added and on data that were repaired."""
    return [note.text for note in contents.facts.notes if note.kind in CHANGES]


def _reliance(contents: Contents) -> list[str]:
    facts = contents.facts
    folds = contents.facts.fit.folds
    how = f"cross-fitted in {folds} folds of" if folds != 1 else "fitted beforehand, and scored on"
    raised = ", with the variance raised for the error of the fit" if folds != 1 else ""
    sentences = [
        f"A {facts.model} for “{facts.target}” was {how} {facts.n_rows:,} rows, with seed "
        f"{facts.seed}.",
        "A feature's importance was the rise in held-out squared error when it was shuffled, over "
        "five shuffles, as a share of the error of a constant prediction.",
        f"Draws came from a Bayesian bootstrap of the rows or their clusters{raised}.",
    ]
    return sentences + [
        f"{named(note.columns, MOST_ADJUSTED)} were shuffled together, being near-copies."
        for note in facts.notes
        if note.kind == "near_copies" and note.severity == "info"
    ]


def _alone(contents: Contents) -> list[str]:
    facts = contents.facts
    given = f", given {named(facts.adjusted, MOST_ADJUSTED)}" if facts.adjusted else ""
    return [
        f"Each feature was tested alone against “{facts.target}” in {facts.n_rows:,} rows{given}.",
        "P-values were adjusted by the method of Benjamini and Hochberg (1995).",
    ]


def _model(contents: Contents) -> list[str]:
    facts, predictor = contents.facts, contents.predictor
    settings = ", ".join(f"{name} = {value:g}" for name, value in facts.prior_settings.items())
    family = family_named(facts.family, predictor.parameter_names if predictor else ())
    model = family.description if family else "regression"
    sentences = [
        f"The model for “{facts.target}” was a Bayesian {model}, fitted to {facts.n_rows:,} rows, "
        f"with the {facts.prior} prior{f' ({settings})' if settings else ''} on the coefficients "
        "of the standardised features."
    ]
    if facts.classes and facts.positive is not None:
        sentences.append(f"The odds are of “{facts.classes[1]}” against “{facts.classes[0]}”.")
    elif facts.classes:
        kind = "classes" if facts.per_class else "levels, lowest first,"
        sentences.append(f"The {kind} were {named(facts.classes)}.")
    if facts.adjusted:
        adjusted = named(facts.adjusted, MOST_ADJUSTED)
        sentences.append(f"The model was adjusted for {adjusted}, without shrinkage or rank.")
    for note in (note for note in facts.notes if note.kind == "gaps_marked"):
        columns = named(note.columns, MOST_ADJUSTED) if note.columns else "incomplete columns"
        sentences.append(f"Missing values of {columns} had an indicator, and were not imputed.")
    return sentences


_ADDED = {
    "curve": "natural cubic splines for",
    "levels": "a term for each level of",
    "cycle": "seasonal or weekly terms for",
    "between": "the cluster means of",
    "varying": "a change with time in the effect of",
    "steps": "step functions for",
    "gap": "an indicator of missing values in",
}


def _terms(contents: Contents) -> list[str]:
    sure = [each for each in contents.added if each.is_chosen and not each.is_doubtful]
    chosen = [each for each in sure if not (isinstance(each, Pair) and each.is_ranked)]
    columns = contents.predictor.encoder.columns if contents.predictor else np.empty(0)
    sentences = []
    asked = sum(
        not contents.terms.is_added[own[1] * coefficient_count(contents)]
        for own in contents.curves.terms
    )
    if asked:
        sentences.append(f"Natural cubic splines were used for {counted(asked, 'variable')}.")
    names = {
        kind: dict.fromkeys(columns[e.columns[0]] for e in chosen if e.kind == kind)
        for kind in _ADDED
    }
    parts = [f"{_ADDED[kind]} {named(own, MOST_ADJUSTED)}" for kind, own in names.items() if own]
    if pairs := [each.name for each in chosen if isinstance(each, Pair)]:
        parts.append(
            f"the interactions {named(pairs, MOST_ADJUSTED)}, each counted towards both of "
            "its variables"
        )
    if parts:
        sentences.append(
            "Further terms were chosen by score tests that allowed for the number of candidates: "
            f"{'; '.join(parts)}. The coefficient of such a variable is its average effect."
        )
    if count := sum(each.is_doubtful for each in contents.added):
        sentences.append(
            f"The intervals allow for {counted(count, 'further term')} that the data left in "
            "doubt, by keeping such terms in the model with low prior odds."
        )
    ranked = [each.name for each in contents.added if isinstance(each, Pair) and each.is_ranked]
    if any(note.kind == "interactions" for note in contents.facts.notes):
        found = (
            f"those found were ranked as features: {named(ranked, MOST_ADJUSTED)}"
            if ranked
            else "none was found"
        )
        sentences.append(
            f"Pairs of features were searched for interactions, allowing for their number, "
            f"and {found}."
        )
    elif ranked:
        sentences.append(
            f"These interactions were ranked as features: {named(ranked, MOST_ADJUSTED)}."
        )
    return sentences


def paragraph(contents: Contents, has_signals: bool = False) -> str:
    facts = contents.facts
    draws = counted(contents.draws.count, "draw")
    chains = counted(len(contents.draws.ranks), "chain" if facts.target is None else "Markov chain")
    sentences = [
        f"We ranked {counted(len(contents.table), 'feature')} with bayesrank {facts.version}, "
        "following Makalic and Schmidt (2011)."
    ]
    if facts.target is None:
        sentences.append(f"The {draws}, in {chains}, came from another sampler.")
    elif facts.model:
        sentences += data_sentences(contents) + _reliance(contents)
    elif facts.measure == "alone":
        sentences += data_sentences(contents) + _alone(contents)
    else:
        model = contents.model
        sentences += data_sentences(contents) + _model(model) + study_sentences(model)
        sentences += _terms(model)
        each = " for each imputation" if facts.imputations > 1 else ""
        how = "independently" if facts.exact else f"from {chains}{each}"
        sentences.append(f"We took {draws} of the posterior in all, {how}, with seed {facts.seed}.")
        if facts.robust:
            sentences.append(
                "The leading coefficients' draws were widened to the larger of the model's and the "
                "sandwich (HC3) variance, and allowed for the sampling error of the features' "
                "variances."
            )
    sentences += convergence_sentences(contents)
    importance = facts.importance.definition or (facts.link or Link).importance
    sentences.append(
        f"In each draw, features were ranked by importance: {importance}. The list is ordered by "
        f"{ORDERS[facts.order]}. Intervals are equal-tailed {percent(facts.level)} credible "
        "intervals, and each holds for one feature at a time."
    )
    if facts.fallback and facts.fallback.kind == "share":
        sentences.append(f"As the features were correlated, we also gave each {SHARE.definition}.")
    if contents.class_ranks is not None:
        sentences.append(
            "For each class, features were also ranked by the variance of their part of its log "
            "odds against the other classes, weighted by how often rows were in doubt between them."
        )
    if detectable := missed(contents):
        sentences.append(detectable.partition(" A smaller")[0])
    if has_signals:
        sentences.append(
            "Signals are disjoint sets of features with absolute correlations of at least "
            f"{LEAST_CORRELATION:g}, each holding an effect with posterior probability "
            f"{percent(facts.level)} or more, and ranked by their joint importance."
        )
    return " ".join(sentences)
