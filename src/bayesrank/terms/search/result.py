"""Run the search on a data set, and say what it found."""

from dataclasses import dataclass, field, replace

from bayesrank._support.errors import counted, listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families import Response
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.quickfit.screening import is_experiment, sampled_model
from bayesrank.read.inputs.roles import Request
from bayesrank.terms.asked import pair_of
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.search.choose import Search
from bayesrank.terms.search.named import bent_pairs
from bayesrank.terms.search.pool import Pool
from bayesrank.terms.term import PERIODS, Logarithm, Pair, Term
from bayesrank.terms.variables import Variables

EVIDENT = 0.003  # the p-value at which a term is evidence that something matters
_PHRASES = {
    "curve": "a curve for",
    "steps": "steps in",
    "levels": "a term for each level of",
    **{name: f"the {name} of" for name in PERIODS},
    "gap": "a term for being missing in",
}


@dataclass(frozen=True)
class Chosen:
    before: ScoreTest  # of a quick model without the added terms
    after: ScoreTest  # with them, but for bands of steps
    added: list[Term] = field(default_factory=list)
    doubtful: list[Term] = field(default_factory=list)
    is_evident: bool = False
    replaced: list[Pair] = field(default_factory=list)  # named pairs, which `added` has bent


def _note_added(variables: Variables, added: list[Term], notes: Notes) -> None:
    names = {
        kind: [variables.names[e.columns[0]] for e in added if e.word == kind] for kind in _PHRASES
    }
    parts = [
        f"{_PHRASES[kind]} {listing(list(dict.fromkeys(own)), 8)}"
        for kind, own in names.items()
        if own
    ]
    undoing = ["nonlinear=False (--no-nonlinear)"] if parts else []
    counting = ""
    if pairs := [each.name for each in added if isinstance(each, Pair)]:
        parts.append(f"the {'pairs' if len(pairs) > 1 else 'pair'} {listing(pairs, 8)}")
        undoing.append("interactions=False (--no-interactions)")
        counting = " A pair counts towards both of its columns."
    text = f"Added what the data show: {'; '.join(parts)}.{counting}"
    text += f" To go without, use {' and '.join(undoing)}."
    notes.add(
        "added_terms", text, dict.fromkeys(variables.names[[j for e in added for j in e.columns]])
    )


def _note_ranked_pairs(
    variables: Variables, search: Search, found: list[str], notes: Notes
) -> None:
    names, features = variables.feature_names, search.pool.features
    count = int(search.candidates.is_allowed.sum())
    result = f"found {listing(found, 12)}" if found else "found none that stands out from chance"
    text = f"Searched {counted(count, 'pair')} of features for interactions, and {result}."
    if skipped := len(features) * (len(features) - 1) // 2 - count:
        text += f" Passed over {counted(skipped, 'pair')} with over {search.forms.widest} terms."
    notes.add("interactions", text, found)
    if len(features) < len(names):
        text = (
            f"The search for interactions took in only {len(features):,} of {len(names):,} "
            "features: those that lead without pairs, and those that leave a trace in the "
            f"residuals. They are {listing(list(names[features]))}. To test another pair, name it "
            "in interactions (--pair)."
        )
        notes.add("interactions_limited", text, names[features])


def _has_full_likelihood(response: Response) -> bool:
    """If it leaves out or only approximates how rows are related, spare terms would fit that."""
    study = response.study
    return study.units is None and (response.family.has_noise or not study.is_whitened)


def choose_terms(
    variables: Variables,
    straight: Dataset,
    asked: list[Term],
    request: Request,
    workers: Workers,
    notes: Notes,
) -> Chosen:
    """`straight` has the terms that were `asked` for, and no others."""
    ranks_pairs = request.interactions is True
    has_own_pairs = request.modifiers_of is not None or request.interactions not in ("auto", True)
    kinds = set() if has_own_pairs else {"pair"}
    if request.nonlinear is not False:
        kinds |= {"gap"}
    if request.nonlinear in ("auto", True):
        kinds |= {"shape", "threshold", "cycle"}
    can_shrink = _has_full_likelihood(straight.response)
    if "shape" in kinds and can_shrink:
        kinds |= {"bands"}
    workers.progress.begin("Choosing terms", 1)
    data = straight.imputed[0]
    response = variables.table.response_without_copies(not request.robust)
    model, significant, design = sampled_model(data.design, data.fixed, response, workers)
    test = ScoreTest.of(model)
    if not kinds:
        return Chosen(test, test)
    pool = Pool(variables, design, test, significant, ranks_pairs, workers)
    if not pool.members:
        return Chosen(test, test)
    search = Search(pool, test, asked, kinds, ranks_pairs, is_experiment(design, response), workers)
    found, added = search.run(), []
    bent = list(bent_pairs(search.test, search.forms, asked)) if "shape" in kinds else []
    if request.robust and request.has_prior_odds and can_shrink:
        found = found + search.doubtful()
    n_mattering = sum(each.is_ranked and each.is_significant for each in pool.members)
    usual_odds = max(n_mattering, 1) / len(variables.feature_names)  # those of a feature
    for finding in found:
        each = finding.added
        if isinstance(each, Pair):
            named = pair_of(
                variables, [pool.members[at].name for at in finding.members], each.sides
            )
            each = replace(each, name=named.name, values=named.values, is_ranked=ranks_pairs)
        added.append(replace(each, odds=min(finding.prior_odds / usual_odds, 1)))
    doubtful = [each for each in added if each.is_doubtful]
    added = [each for each in added if not each.is_doubtful]
    curves = [each for _, terms in bent for each in terms[:-1]]
    if ranks_pairs:
        _note_ranked_pairs(
            variables, search, [each.name for each in added if isinstance(each, Pair)], notes
        )
    earlier = [each for each in asked if each.is_chosen and not isinstance(each, Logarithm)]
    if (
        counted_terms := earlier
        + curves
        + [e for e in added if not (isinstance(e, Pair) and ranks_pairs)]
    ):
        _note_added(variables, counted_terms, notes)
    ranked = [f.p_value for f in found if any(pool.members[at].is_ranked for at in f.members)]
    added += [each for _, terms in bent for each in terms]
    is_evident, replaced = bool(min(ranked, default=1) < EVIDENT), [pair for pair, _ in bent]
    return Chosen(test, search.without_bands(), added, doubtful, is_evident, replaced)
