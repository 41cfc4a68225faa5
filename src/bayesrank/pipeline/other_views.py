"""Orders beside the main one: for each class, and for when the effects cannot be ordered."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.draws.ranks import rank_rows, rank_scores
from bayesrank.measures.classes import measure_classes
from bayesrank.measures.measured import Measured
from bayesrank.posterior.leading import Leading
from bayesrank.posterior.posterior import Posterior
from bayesrank.results.contents import Standby
from bayesrank.results.predictor import term_draws
from bayesrank.terms.dataset import Dataset

SHOWN, FIRST = 5, 3
CORRELATED = 0.5  # a squared correlation


def _rank_ends(measured: Measured, level: float, workers: Workers) -> Array:
    ranks = rank_rows(measured.importances.reshape(-1, len(measured.features)), workers=workers)
    return np.quantile(ranks, [(1 - level) / 2, (1 + level) / 2], axis=0, method="inverted_cdf")


def class_ranks(
    data: Dataset, posterior: Posterior, leading: Leading, level: float, workers: Workers
) -> Array:
    """(class, rank | rank_low | rank_high | direction, feature)"""
    design, terms, count = posterior.models[0].design, data.terms, data.outcome.family.n_predictors
    result = np.zeros((count, 4, len(data.names)), np.int32)
    whole = posterior.whole_draws(0).coefs
    for own, each in zip(result, measure_classes(design, data.credit, leading, whole), strict=True):
        own[0], own[1:3] = rank_scores(-each.means[0]), _rank_ends(each, level, workers)
        own[1], own[2] = own[:2].min(axis=0), own[:3].max(axis=0)
    lone = np.intersect1d(np.flatnonzero(design.widths == 1), posterior.draws.tracked)
    lone = lone[np.argsort(result[:, 0, lone].min(axis=0), kind="stable")[:200]]
    for feature in lone:
        slopes = np.flatnonzero((terms.feature == feature) & ~terms.is_added)
        if (
            len(slopes) == count
            and (values := term_draws(posterior.draws, terms, slopes)) is not None
        ):
            rising = (values > 0).mean(axis=(0, 1))
            result[:, 3, feature] = np.sign(rising - 0.5) * (
                np.maximum(rising, 1 - rising) >= level
            )
    return result


def _signs(data: Dataset, features: Array) -> list[int]:
    """Of each lone column's correlation with the target, beyond the adjusted columns."""
    first, scores = data.imputed[0], data.outcome.family.scores()
    design, fixed = first.design, first.fixed
    left = design.weighted(scores[0] - design.weighted(scores[0]) @ fixed.T @ fixed)
    is_lone = (design.widths[features] == 1) & (len(scores) == 1)
    return list(
        (np.sign(design.read(design.starts[features]) @ left) * is_lone).astype(int).tolist()
    )


def standby(
    data: Dataset,
    posterior: Posterior,
    leading: Leading,
    table: pd.DataFrame,
    order: Array,
    alone: Array,
    rough_shares: Callable[[], Measured],
    level: float,
    workers: Workers,
    notes: Notes,
) -> Standby | None:
    """What can be said, if the leaders are too correlated for their effects to be ordered."""
    first, design = table.head(FIRST), posterior.models[0].design
    is_vague = (first["rank_high"] - first["rank_low"]).min() >= np.clip(len(table) / 4, 2, 20)
    if not is_vague or design.matrix.is_remote:
        return None
    overlaps = design.overlaps(order[:FIRST], workers)[:, : len(order)]
    if not (is_shared := (overlaps > CORRELATED).sum(axis=1) > 1).any():
        return None
    names = list(first.index[is_shared])
    text = (
        f"The effects cannot order the leaders, as other features are correlated with "
        f"{listing(names)}. To rank by each feature's share of the outcome, which divides the "
        "credit, use measure='share' (--measure share)."
    )
    notes.add("correlated_leaders", text, names)
    ends = [(1 - level) / 2, (1 + level) / 2]
    if len(leading.parts) < design.n_features:
        best = np.argsort(-alone, kind="stable")[:SHOWN]
        steps = np.append(0, ndtri(ends)) / max(data.outcome.n_rows - 3, 1) ** 0.5
        sizes = np.arctanh(np.sqrt(np.clip(alone[best], 0, 1 - 1e-9)))[:, None] + steps
        figures = np.tanh(np.maximum(sizes, 0)) ** 2
        return Standby("alone", list(data.names[best]), figures.tolist(), _signs(data, best), [])
    measured = rough_shares()
    means = measured.means.mean(axis=0)
    best = np.argsort(-means, kind="stable")[:SHOWN]
    figures = np.vstack([means[best], np.quantile(measured.importances[..., best], ends, (0, 1))])
    ranks = _rank_ends(measured, level, workers)[:, best].T.tolist()
    return Standby("share", list(data.names[best]), figures.T.tolist(), _signs(data, best), ranks)
