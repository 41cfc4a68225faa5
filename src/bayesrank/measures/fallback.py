"""What can be said of the leaders when they are too correlated for their effects to be ordered."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import interval_ends
from bayesrank.draws.ordering import Order
from bayesrank.measures.base import Measure
from bayesrank.measures.share import measure_shares
from bayesrank.posterior.posterior import Posterior
from bayesrank.selection.associations import Associations
from bayesrank.selection.evidence import Evidence

SHOWN, FIRST, DRAWS = 5, 3, 1000
CORRELATED = 0.5  # a squared correlation
ROUGH = 0.1  # the effort that shares get when they were not asked for


@dataclass(frozen=True)
class Fallback:
    """The first few features by a measure that can order them."""

    kind: str  # "share" of the target's variance, or what each explains "alone"
    features: list[str]
    figures: list[list[float]]  # for each, the estimate and the ends of its interval
    signs: list[int]  # of its correlation with the target, or 0 if it has several terms
    ranks: list[list[int]]  # for shares, the ends of each one's interval


def _correlated_leaders(posterior: Posterior, order: Order, workers: Workers) -> Array:
    """Those of the first few that have a correlated feature, if all their ranks are vague."""
    first, design, count = (
        order.features[:FIRST],
        posterior.sampled_models[0].design,
        len(order.features),
    )
    is_vague = (order.high - order.low)[first].min() >= np.clip(count / 4, 2, 20)
    if not is_vague or design.matrix.is_remote:
        return first[:0]
    overlaps = design.overlaps(first, workers)[:, :count]
    return first[(overlaps > CORRELATED).sum(axis=1) > 1]


def fallback_order(
    posterior: Posterior,
    measure: Measure,
    order: Order,
    evidence: Evidence,
    rng: np.random.Generator,
    workers: Workers,
    notes: Notes,
) -> Fallback | None:
    if not (evidence.is_found and measure.is_squared_effect):
        return None
    data, ends = posterior.data, interval_ends(order.level)
    if not (names := list(data.names[_correlated_leaders(posterior, order, workers)])):
        return None
    text = (
        f"The effects cannot order the leaders, as other features are correlated with "
        f"{listing(names)}. To rank by each feature's share of the outcome, which divides the "
        "credit, use measure='share' (--measure share)."
    )
    notes.add("correlated_leaders", text, names)
    alone = Associations.of(data, workers)
    if len(posterior.leading.parts) < data.design.n_features or posterior.draws.tail is not None:
        best = np.argsort(-(means := alone.means()), kind="stable")[:SHOWN]
        draws = alone.of_features(best).draws(DRAWS, rng)
        figures = np.vstack([means[best], np.quantile(draws, ends, axis=0)]).T.tolist()
        return Fallback("alone", list(data.names[best]), figures, alone.signs[best].tolist(), [])
    measured = measure_shares(posterior, ROUGH, rng, workers)
    means = measured.means.mean(axis=0)
    best = np.argsort(-means, kind="stable")[:SHOWN]
    figures = np.vstack([means[best], np.quantile(measured.importances[..., best], ends, (0, 1))])
    ranks = measured.rank_intervals(order.level, workers)[:, best].T.tolist()
    return Fallback(
        "share", list(data.names[best]), figures.T.tolist(), alone.signs[best].tolist(), ranks
    )
