"""Terms that a study's design can call for: a cluster's mean, or a change with time."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families.cox import Cox
from bayesrank.quickfit.forward import forward_model
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.residuals import Residuals
from bayesrank.terms.added import PERIOD, Added, Between, OfColumn, Varying
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.periods import Spells
from bayesrank.terms.variables import Variables

# That data which need none gain such a term. A Cox model's diagonal curvatures make its test about
# three times as strict as it claims.
CHANCE_OF_MEAN, CHANCE_OF_CHANGE = 0.03, 0.09
MOST_COLUMNS, MOST_LEVELS = 60, 8
LEAST_SHARE = 0.01  # of a column's variance, both within clusters and between them


def _fitted(
    variables: Variables, data: Dataset, workers: Workers
) -> tuple[QuickModel, dict[int, Array]]:
    """A quick model, and the values of the adjusted columns and of those in it, strongest first."""
    first, family = data.imputed[0], data.outcome.family
    empty = QuickModel.empty(family, first.fixed, np.arange(variables.n_rows), family.weights)
    model = forward_model(first.design, empty, workers)[0]
    origins = model.origins[np.argsort(-np.abs(model.coefs[0]))]
    parts = np.searchsorted(first.design.starts, origins[origins >= 0], "right") - 1
    features = parts[parts < len(variables.feature_names)].tolist()
    columns = [*variables.adjusted, *(j for f in features for j in variables.columns_of(f))]
    values = variables.imputed(list(dict.fromkeys(columns))[:MOST_COLUMNS], 0)
    filled = {j: variables.expansion(j).filled(each) for j, each in values.items()}
    return model, {
        j: np.where(np.isnan(each), np.nanmean(each), each) for j, each in filled.items()
    }


def _passing(
    residuals: Residuals, candidates: list[tuple[OfColumn, Array]], chance: float
) -> list[Added]:
    """The surest first, and then each other one beside it. Their terms are (row, term)."""
    found: list[Added] = []
    bar = chance / max(len(candidates), 1)
    while candidates:
        chances = [residuals.gain(terms.T).chance for _, terms in candidates]
        if min(chances) > bar * (1 + len(found)):
            break
        added, terms = candidates.pop(int(np.argmin(chances)))
        found.append(replace(added, is_chosen=True))
        residuals = residuals.after(terms.T)
    return found


def cluster_means(variables: Variables, data: Dataset, workers: Workers) -> list[Added]:
    """For the columns whose effect between clusters differs from that within them."""
    if (codes := data.outcome.family.clusters) is None:
        return []
    (model, values), weights = _fitted(variables, data, workers), data.outcome.family.weights
    candidates: list[tuple[OfColumn, Array]] = []
    for j, own in values.items():
        means = np.bincount(codes, own * weights) / np.bincount(codes, weights)
        share = means[codes].var() / own.var()
        if len(variables.expansion(j).term_names) == 1 and LEAST_SHARE < share < 1 - LEAST_SHARE:
            line = [float(share), float(own.mean() * (1 - share))]
            candidates.append((Between(j, means.tolist(), line), means[codes, None]))
    return _passing(Residuals(model), candidates, CHANCE_OF_MEAN)


def changing_effects(
    variables: Variables, data: Dataset, workers: Workers, notes: Notes
) -> tuple[list[Added], Spells | None]:
    """For the columns whose hazards are not proportional, and the rows that their terms need."""
    if (
        not isinstance(family := data.outcome.family, Cox)
        or not (spells := Spells(family)).periods.ends
    ):
        return [], None
    (whole, values), rows = _fitted(variables, data, workers), spells.rows
    model = replace(
        whole, family=spells.family, rows=np.arange(len(rows)), weights=spells.family.weights
    )
    model.columns = np.vstack([whole.columns[:1, rows], model.centred(whole.columns[1:, rows])])
    model.intercepts = np.broadcast_to(whole.intercepts, len(whole.rows))[rows]
    candidates: list[tuple[OfColumn, Array]] = []
    for j, own in values.items():
        if len((expansion := variables.expansion(j)).term_names) <= MOST_LEVELS:
            levels = expansion.levels and expansion.levels[1:]
            term = Varying(j, expansion.terms(own).mean(axis=0).tolist(), levels or None)
            candidates.append((term, term.at(own[rows], {PERIOD: spells.scores})))
    if not (found := _passing(Residuals(model.refitted()), candidates, CHANCE_OF_CHANGE)):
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
