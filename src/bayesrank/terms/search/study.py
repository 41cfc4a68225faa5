"""Terms that a study's design can call for: a cluster's mean, or a change with time."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.means import mean_filled
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.quickfit.screening import screened_model
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.periods import Spells
from bayesrank.terms.term import PERIOD, Between, OfColumn, Term, Varying
from bayesrank.terms.variables import Variables

# How often data that need none gain such a term. A Cox model's diagonal curvatures make its test
# about three times as strict as it claims.
ALPHA_OF_MEAN, ALPHA_OF_CHANGE = 0.03, 0.09
MOST_COLUMNS, MOST_LEVELS = 60, 8
LEAST_SHARE = 0.01  # of a column's variance, both within clusters and between them


def _fitted(
    variables: Variables, data: Dataset, workers: Workers
) -> tuple[QuickModel, dict[int, Array]]:
    """A quick model, and the values of the adjusted columns and of those in it, strongest first."""
    first = data.imputed[0]
    empty = QuickModel.empty(data.response, first.fixed)
    model = screened_model(first.design, empty, workers)[0]
    origins = model.origins[np.argsort(-np.abs(model.coefs[0]))]
    parts = np.searchsorted(first.design.starts, origins[origins >= 0], "right") - 1
    features = parts[parts < len(variables.feature_names)].tolist()
    columns = [*variables.adjusted, *(j for f in features for j in variables.columns_of(f))]
    values = variables.imputed(list(dict.fromkeys(columns))[:MOST_COLUMNS], 0)
    filled = {j: variables.expansion(j).filled(each) for j, each in values.items()}
    return model, {j: mean_filled(each) for j, each in filled.items()}


def _passing(test: ScoreTest, candidates: list[tuple[OfColumn, Array]], alpha: float) -> list[Term]:
    """The surest first, and then each other one beside it. Their terms are (row, term)."""
    found: list[Term] = []
    level = alpha / max(len(candidates), 1)
    while candidates:
        p_values = [test.gain(terms.T).p_value for _, terms in candidates]
        if min(p_values) > level * (1 + len(found)):
            break
        added, terms = candidates.pop(int(np.argmin(p_values)))
        found.append(replace(added, is_chosen=True))
        test = test.after(terms.T)
    return found


def cluster_means(variables: Variables, data: Dataset, workers: Workers) -> list[Term]:
    """For the columns whose effect between clusters differs from that within them."""
    if (codes := data.response.study.clusters) is None:
        return []
    model, values = _fitted(variables, data, workers)
    weights = data.response.weights
    candidates: list[tuple[OfColumn, Array]] = []
    sloped = data.response.study.sloped
    for j, own in values.items():
        starts = np.full(codes.max() + 1, np.inf)
        np.minimum.at(starts, codes, own)
        # If all clusters start alike, a mean says when one left, which its errors may decide.
        if variables.names[j] in sloped or (np.ptp(starts) == 0 and len(np.unique(own)) > 2):
            continue
        means = np.bincount(codes, own * weights) / np.bincount(codes, weights)
        share = means[codes].var() / own.var()
        if not variables.expansion(j).has_many_levels and LEAST_SHARE < share < 1 - LEAST_SHARE:
            line = [float(share), float(own.mean() * (1 - share))]
            candidates.append((Between(j, means.tolist(), line), means[codes, None]))
    return _passing(ScoreTest.of(model), candidates, ALPHA_OF_MEAN)


def changing_effects(
    variables: Variables, data: Dataset, workers: Workers, notes: Notes
) -> tuple[list[Term], Spells | None]:
    """For the columns whose hazards are not proportional, and the rows that their terms need."""
    if data.response.family.target != "times" or data.response.study.covariance is not None:
        return [], None
    spells = Spells(data.response)
    if not spells.periods.ends:
        return [], None
    whole, values = _fitted(variables, data, workers)
    rows, response = spells.rows, spells.response
    model = replace(whole, response=response, rows=np.arange(len(rows)), weights=response.weights)
    model = replace(
        model,
        columns=np.vstack([whole.columns[:1, rows], model.centred(whole.columns[1:, rows])]),
        intercepts=np.broadcast_to(whole.intercepts, len(whole.rows))[rows],
    )
    candidates: list[tuple[OfColumn, Array]] = []
    for j, own in values.items():
        expansion = replace(variables.expansion(j), scores=None)
        if len(expansion.term_names) <= MOST_LEVELS:
            levels = expansion.levels and expansion.levels[1:]
            term = Varying(j, expansion.terms(own).mean(axis=0).tolist(), levels or None)
            candidates.append((term, term.at(own[rows], {PERIOD: spells.scores})))
    if not (found := _passing(ScoreTest.of(model.refitted()), candidates, ALPHA_OF_CHANGE)):
        return [], None
    names = [variables.names[each.columns[0]] for each in found]
    ends = ", ".join(f"{end:.4g}" for end in spells.periods.ends)
    text = (
        f"Hazards are not proportional for {listing(names, 8)}, so the effect changes by a step "
        f"at the times {ends}. Importance includes that change, and the hazard ratio is an "
        "average over the events. To go without, use nonlinear=False (--no-nonlinear)."
    )
    notes.add("changes_with_time", text, names)
    return found, spells
