"""Importances on a scale that a reader knows: as shares of the fit, or of the outcome."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import spans
from bayesrank.draws.kept import find
from bayesrank.results.contents import Contents


def as_percent(share: float) -> str:
    if share != share:
        return ""
    if abs(share) < 0.0005:
        return "0%" if share <= 0 else "<0.1%"
    return ">99%" if 0.995 <= share <= 1 else f"{share:.{int(abs(share) < 0.0995)}%}"


def total_importance(contents: Contents) -> float:
    return float(contents.table["importance"].clip(lower=0).sum()) or 1.0


def portions(contents: Contents, count: int) -> Array:
    """(estimate | low | high, row), for the first rows. The ends are NaN without kept draws."""
    shown, draws = contents.table.head(count), contents.draws
    if contents.facts.importance.is_fraction:
        return shown[["importance", "importance_low", "importance_high"]].to_numpy().T
    result, level = np.full((3, len(shown)), np.nan), contents.facts.level
    result[0] = shown["importance"] / total_importance(contents)
    untracked = contents.table["importance"].to_numpy()[~np.isin(contents.order, draws.tracked)]
    totals = np.full(draws.count, untracked.sum() / contents.root_unit**2 + 1e-300)
    step, every = max(1, (1 << 21) // draws.count), np.arange(len(draws.tracked))
    for span in spans(len(every), step):
        totals += np.maximum(draws.importances_at(every[span]), 0).sum(axis=1)
    slots = find(draws.tracked, contents.order[: len(shown)])
    for span in spans(len(kept := np.flatnonzero(slots >= 0)), step):
        shares = draws.importances_at(slots[kept[span]]) / totals[:, None]
        result[1:, kept[span]] = np.quantile(shares, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return result
