"""Rank each feature by itself, which needs no joint model and no chains."""

import numpy as np

from bayesrank._support import defaults
from bayesrank._support.errors import InputError
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes, warning
from bayesrank._support.workers import Workers
from bayesrank.measures.alone import ALONE
from bayesrank.pipeline.importances import ranked_importances
from bayesrank.pipeline.settings import Settings
from bayesrank.results.contents import Contents, Facts, ModelFit
from bayesrank.selection.associations import Associations
from bayesrank.terms.prepare import Prepared

FEWEST_DRAWS, MOST_DRAWS, CELLS = 200, 4000, 6e6
BYTES_A_CELL = 50


def rank_alone(
    prepared: Prepared, settings: Settings, rng: np.random.Generator, workers: Workers, notes: Notes
) -> Contents:
    data, outcome = prepared.dataset, prepared.table.outcome
    if settings.folds is not None:
        raise InputError("measure='alone' fits no model that folds could score. Leave folds out.")
    count = settings.sampling.draws
    count = count or int(np.clip(CELLS / data.design.n_columns, FEWEST_DRAWS, MOST_DRAWS))
    work = f"Ranking {len(data.names):,} features alone"
    require_memory(
        BYTES_A_CELL * count * data.design.n_columns, work, "Use fewer draws or columns."
    )
    found = Associations.of(data, workers)
    if not (has_evidence := bool(found.q_values.min() <= defaults.FDR)):
        text = "There is no evidence that any feature matters, so this order may be chance."
        notes.extend([warning("no_evidence", text)])
    facts = Facts(
        settings.order,
        settings.level,
        True,
        list(notes),
        target=outcome.name,
        classes=outcome.classes,
        n_rows=outcome.n_rows,
        family=outcome.family.name,
        adjusted=data.adjusted,
        imputations=len(data.imputed),
        seed=settings.seed,
        exact=True,
        evidence=has_evidence,
        fit=ModelFit(outcome.n_events),
        measure=ALONE.name,
    )
    # A feature without an effect has none in any draw, so its place among the others is by lot.
    draws = found.draws(count, rng) + 1e-12 * rng.random((count, len(data.names)))
    is_sure = found.q_values <= defaults.FDR
    more = {"prob_matters": found.prob_matters, "direction": found.signs * is_sure}
    more["q_value"] = found.q_values
    return ranked_importances(draws[None], found.means(), data.names, facts, more, workers)
