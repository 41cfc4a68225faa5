"""From a model with a pair of one column and each feature, to a ranking of just those pairs."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from bayesrank._support import defaults
from bayesrank._support.notes import warning
from bayesrank._support.workers import Workers
from bayesrank.measures.modification import MODIFICATION
from bayesrank.pipeline.importances import ranked_importances
from bayesrank.results.contents import Contents
from bayesrank.selection.marks import shortlisted

_OF_MAIN_EFFECTS = ("no_evidence", "correlated_leaders", "near_copies", "cancelling", "influence")


def rank_modifiers(joint: Contents, column: str, workers: Workers) -> Contents:
    assert joint.predictor is not None
    encoder, draws = joint.predictor.encoder, joint.draws
    pairs = [pair for pair in encoder.pairs if pair.is_ranked and pair.name in joint.table.index]
    table = joint.table.loc[[pair.name for pair in pairs]]
    features = joint.order[joint.table.index.get_indexer(table.index)]
    per_term = len(joint.terms.names) // len(encoder.centres)
    owners = [joint.terms.feature[encoder.first_terms[p.sides[1][0]] * per_term] for p in pairs]
    names = joint.table.index.to_numpy()[np.argsort(joint.order)][owners]

    values = draws.importances_at(np.searchsorted(draws.tracked, features)) * joint.root_unit**2
    has_evidence = len(shortlisted(table["prob_matters"].to_numpy(), defaults.FDR)) > 0
    notes = [note for note in joint.facts.notes if note.kind not in _OF_MAIN_EFFECTS]
    if not has_evidence:
        text = (
            f"There is no evidence that any feature changes the effect of {column!r}, so this "
            "order may be chance."
        )
        notes.append(warning("no_evidence", text))
    facts = replace(joint.facts, notes=notes, evidence=has_evidence, measure=MODIFICATION.name)
    facts = replace(facts, modifiers_of=column, fallback=None, standing_out=None, near_copies=[])
    is_sure = table["coef"].abs() > ndtri((1 + facts.level) / 2) * table["coef_sd"]
    more = {"prob_matters": table["prob_matters"].to_numpy()}
    more["direction"] = np.where(is_sure, np.sign(table["coef"]), 0).astype(np.int64)
    values = values.reshape(*draws.effects.shape[:2], -1)
    ranked = ranked_importances(values, table["importance"].to_numpy(), names, facts, more, workers)
    return replace(ranked, joint=joint)
