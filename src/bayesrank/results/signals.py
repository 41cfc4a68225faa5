"""Signals and the shortlist, by name."""

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError
from bayesrank.priors import _REGISTRY
from bayesrank.results.contents import Contents
from bayesrank.selection.marks import shortlisted
from bayesrank.selection.signals import Signal

COLUMNS = {
    **{"members": object, "prob": float, "purity": float, "importance": float},
    **{"rank_low": int, "rank_high": int, "rank_median": int},
}


def require_sparse_prior(name: str | None) -> None:
    if name in _REGISTRY and not _REGISTRY[name]._can_select():
        raise InputError(
            f"The {name} prior cannot give signals. It assumes that every feature has an effect, "
            "and spreads each effect over all correlated features, so its draws never say which "
            "of them could do without the others. Rank again with prior='horseshoe' "
            "(--prior horseshoe)."
        )


def _unmarked(contents: Contents, query: str) -> InputError:
    if contents.facts.family is None or not contents.facts.has_coefficients:
        return InputError(
            f"{query} needs the level of noise and the features' correlations, which only "
            "the draws of rank carry. Use rank with its default measure."
        )
    return InputError(
        f"{query} needs what bayesrank {contents.facts.version} did not save. Rank the data again."
    )


def shortlist(contents: Contents, fdr: float) -> list[str]:
    if "prob_matters" not in contents.table:
        raise _unmarked(contents, "A shortlist")
    if "q_value" in contents.table:
        return list(contents.table.index[contents.table["q_value"] <= fdr])
    if contents.facts.evidence is False:
        return []
    places = shortlisted(contents.table["prob_matters"].to_numpy(), fdr)
    return list(contents.table.index[np.sort(places)])


def _as_in_table(contents: Contents, signal: Signal, members: list[str]) -> float:
    """Its importance under the caps that its members' have, and no less than any of theirs."""
    draws, own = contents.draws, contents.table["importance"][members]
    effects = draws.effects[..., np.searchsorted(draws.tracked, signal.members)].astype(float)
    joint = signal.importance / max((effects**2).mean(axis=(0, 1)).sum(), 1e-300) * own.sum()
    return float(max(joint, own.max()))


def signals(contents: Contents, level: float) -> pd.DataFrame:
    require_sparse_prior(contents.facts.prior)
    if contents.marks is None:
        raise _unmarked(contents, "Finding signals")
    has_evidence = contents.facts.evidence is not False
    rows, names = [], contents.table.index.to_numpy()[np.argsort(contents.order)]
    for signal in contents.signals(level) if has_evidence else ():
        importance, (low, median, high) = signal.importance * contents.effect_unit**2, signal.ranks
        members = list(names[signal.members])
        if contents.facts.importance.is_squared_effect:
            importance = _as_in_table(contents, signal, members)
        rows.append((members, signal.prob, signal.purity, importance, low, high, median))
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def leading_signals(contents: Contents) -> pd.DataFrame | None:
    """The signals, if any has several members. Otherwise the table of features says it all."""
    if (
        contents.marks is None
        or not contents.has_enough_draws
        or not contents.facts.importance.is_squared_effect
    ):
        return None
    found = signals(contents, contents.facts.level)
    return found if any(len(members) > 1 for members in found["members"]) else None


def by_member(contents: Contents) -> pd.DataFrame:
    """A row for each member of each signal, which suits a spreadsheet."""
    found = signals(contents, contents.facts.level)
    found.index = pd.RangeIndex(1, len(found) + 1, name="signal")
    found.insert(1, "size", [len(members) for members in found["members"]])
    table = found.explode("members").rename(columns={"members": "feature"})
    table.insert(1, "prob_matters", contents.table["prob_matters"][table["feature"]].to_numpy())
    return table
