"""How the ranking was made, in words fit for a paper."""

from bayesrank._errors import counted
from bayesrank.families import family_named
from bayesrank.families.links import Link
from bayesrank.ranking.neighbours import LEAST_CORRELATION
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.plots.wording import ORDERS, named, percent
from bayesrank.results.report.conduct import convergence_sentences, data_sentences
from bayesrank.results.report.study import study_sentences

MOST_ADJUSTED = 100
CITATION = (
    "Makalic, E. and Schmidt, D. F. (2011). A simple Bayesian algorithm for feature ranking in "
    "high dimensional regression problems. In AI 2011: Advances in Artificial Intelligence, "
    "Lecture Notes in Computer Science 7106, pages 223–230. Springer."
)


def summary(contents: Contents) -> str:
    facts, parts = contents.facts, [counted(len(contents.table), "feature")]
    if facts.n_rows is not None:
        parts += [counted(facts.n_rows, "row"), f"{facts.family} family", f"{facts.prior} prior"]
    return ", ".join([*parts, counted(contents.draws.count, "draw")])


def _model(facts: Facts) -> list[str]:
    settings = ", ".join(f"{name} = {value:g}" for name, value in facts.prior_settings.items())
    model = family.description if (family := family_named(facts.family)) else "regression"
    sentences = [
        f"The model for “{facts.target}” was a Bayesian {model}, fitted to {facts.n_rows:,} rows, "
        f"with a {facts.prior} prior{f' ({settings})' if settings else ''} on the coefficients of "
        "the standardised features."
    ]
    if facts.classes and facts.positive is not None:
        sentences.append(f"The odds are of “{facts.classes[1]}” against “{facts.classes[0]}”.")
    elif facts.classes:
        kind = "classes" if facts.per_class else "levels, lowest first,"
        sentences.append(f"The {kind} were {named(facts.classes)}.")
    if facts.adjusted:
        adjusted = named(facts.adjusted, MOST_ADJUSTED)
        sentences.append(f"The model was adjusted for {adjusted}, without shrinkage or rank.")
    if any(note.kind == "gaps_marked" for note in facts.notes):
        sentences.append("Each incomplete column had an indicator of its missing values.")
    return sentences


def _pairs(contents: Contents) -> list[str]:
    pairs = contents.predictor.encoder.pairs if contents.predictor else []
    names = named([pair.name for pair in pairs], MOST_ADJUSTED) if pairs else "none"
    if any(note.kind == "interactions" for note in contents.facts.notes):
        return [
            "Pairs of features were searched for interactions, allowing for their number, and "
            f"those found were ranked as features: {names}."
        ]
    return [f"These interactions were ranked as features: {names}."] if pairs else []


def paragraph(contents: Contents, has_signals: bool = False) -> str:
    facts, draws = contents.facts, counted(contents.draws.count, "draw")
    chains = counted(len(contents.draws.ranks), "chain" if facts.target is None else "Markov chain")
    sentences = [
        f"We ranked {counted(len(contents.table), 'feature')} with bayesrank {facts.version}, "
        "following Makalic and Schmidt (2011)."
    ]
    if facts.target is None:
        sentences.append(f"The {draws}, in {chains}, came from another sampler.")
    else:
        sentences += data_sentences(contents) + _model(facts) + study_sentences(contents)
        if count := len(contents.curves.names):
            sentences.append(
                f"Natural cubic splines were used for {counted(count, 'continuous variable')}."
            )
        sentences += _pairs(contents)
        each = " for each imputation" * (facts.imputations > 1)
        how = "independently" if facts.exact else f"from {chains}{each}"
        sentences.append(f"We took {draws} of the posterior in all, {how}, with seed {facts.seed}.")
    sentences += convergence_sentences(contents)
    importance = (facts.link or Link).importance
    sentences.append(
        f"In each draw, features were ranked by importance: {importance}. The list is ordered by "
        f"{ORDERS[facts.order]}. Intervals are equal-tailed {percent(facts.level)} credible "
        "intervals, and each holds for one feature at a time."
    )
    if has_signals:
        sentences.append(
            "Signals are disjoint sets of features with absolute correlations of at least "
            f"{LEAST_CORRELATION:g}, each holding an effect with posterior probability "
            f"{percent(facts.level)} or more, and ranked by their joint importance."
        )
    return " ".join(sentences)
