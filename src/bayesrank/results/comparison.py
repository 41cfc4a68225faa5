"""Rankings side by side, and the features whose place really differs."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, check_count, check_probability
from bayesrank._support.text import printable
from bayesrank.draws.kept import find
from bayesrank.results.contents import Contents
from bayesrank.results.ranking import Ranking, contents_of

MOST_SIGNS = 2000  # leading features whose signs are compared
SHOWN = 20
RANK_COLUMNS = ["rank", "rank_low", "rank_high"]


class _Side:
    """One ranking's draws for the features that every ranking has."""

    def __init__(self, contents: Contents, shared: pd.Index) -> None:
        self.contents, draws = contents, contents.draws
        self.features = contents.order[contents.table.index.get_indexer(shared)]
        self.slots = find(draws.tracked, self.features)
        table = contents.table.loc[shared]
        self.matters = table["rank_high"] < len(contents.table)
        if "prob_matters" in table and table["prob_matters"].notna().all():
            self.matters = table["prob_matters"] > 0.5
        self.n_own = draws.n_features - len(shared)
        is_own = ~np.isin(draws.tracked, self.features)
        self.terms = contents.terms.lone(len(contents.table))
        self.own_ranks = draws.pooled_ranks[:, is_own]
        # Draws that were not widened take a feature's spread as known, though it varies by sample.
        is_plain = contents.facts.n_rows and not len(draws.measured)
        error = (2 * (contents.facts.n_rows or 0)) ** -0.5 if is_plain else 0
        self.spreads = np.random.default_rng(0).lognormal(0, error, draws.count)

    def rank_bounds(self, at: int) -> tuple[Array, Array]:
        """Among the shared features, so that an extra feature moves no other."""
        best, worst = self.contents.draws.rank_bounds(self.features[at])
        unseen = self.n_own - self.own_ranks.shape[1]
        above = [(self.own_ranks < ranks[:, None]).sum(axis=1) for ranks in (best, worst)]
        return best - above[0] - unseen, worst - above[1]

    def sizes(self, at: int) -> Array:
        roots = self.contents.draws.roots(slots=slice(self.slots[at], self.slots[at] + 1))
        return roots.ravel().astype(float) * self.contents.root_unit * self.spreads

    def prob_positive(self, at: int) -> float:
        """NaN for a feature that has no one coefficient."""
        term = self.terms[self.features[at]]
        values = self.contents.term_draws(np.array([term])) if term >= 0 else None
        return np.nan if values is None else float((values > 0).mean())

    def meaning(self, at: int) -> tuple[object, ...]:
        """What its coefficient compares. Signs can be compared only where this is the same."""
        facts, name = self.contents.facts, self.contents.terms.names[self.terms[self.features[at]]]
        return facts.target, facts.classes, facts.family == "cox", name


def _prob_below(first: Array, second: Array) -> float:
    """That a draw of the first is less than an independent draw of the second."""
    return float(np.searchsorted(np.sort(first), second).mean() / len(first))


def _prob_higher(first: _Side, second: _Side, at: int) -> float:
    """That the feature ranks higher in the first, and not just because others fell."""
    probability = _prob_below(first.rank_bounds(at)[1], second.rank_bounds(at)[0])
    one, other = first.contents.facts, second.contents.facts
    is_one_scale = all(
        getattr(one, k) == getattr(other, k) for k in ("target", "family", "measure")
    )
    if is_one_scale and min(first.slots[at], second.slots[at]) >= 0:
        probability = min(probability, _prob_below(second.sizes(at), first.sizes(at)))
    return probability


def _changes(rankings: dict[str, Contents], shared: pd.Index, level: float) -> pd.DataFrame:
    sides = {label: _Side(contents, shared) for label, contents in rankings.items()}
    pairs = [(a, b) for pair in combinations(sides, 2) for a, b in (pair, pair[::-1])]
    probabilities = np.zeros((len(shared), len(pairs)))
    for at in np.flatnonzero(np.any([side.slots >= 0 for side in sides.values()], axis=0)):
        probabilities[at] = [_prob_higher(sides[a], sides[b], int(at)) for a, b in pairs]
    best = probabilities.max(axis=1)
    # Any feature that matters somewhere could seem to move by chance.
    n_open = np.any([side.matters for side in sides.values()], axis=0).sum()
    sure = 1 - (1 - level) / len(pairs) / max(n_open, 1)
    moved = best >= sure
    words = np.array([f"higher in {a} than in {b}" for a, b in pairs])[probabilities.argmax(axis=1)]
    change, opposed = np.where(moved, words, "").astype(object), np.zeros(len(shared))
    for at in np.flatnonzero(np.sum([side.slots >= 0 for side in sides.values()], axis=0) > 1)[
        :MOST_SIGNS
    ]:
        up = {label: side.prob_positive(at) for label, side in sides.items()}
        alike = [(a, b) for a, b in pairs if sides[a].meaning(at) == sides[b].meaning(at)]
        opposed[at], a, b = max(
            ((np.nan_to_num(up[a] * (1 - up[b])), a, b) for a, b in alike), default=(0, "", "")
        )
        if opposed[at] >= sure:
            change[at] = "; ".join(
                filter(None, [change[at], f"reversed: positive in {a}, negative in {b}"])
            )
            moved[at], best[at] = True, max(best[at], opposed[at])
    columns = {"prob_moved": best, "moved": moved, "change": change, "prob_reversed": opposed}
    return pd.DataFrame(columns, shared)


class Comparison(pd.DataFrame):
    """Made by `compare`: a frame of ranks whose columns are (label, rank | rank_low | rank_high).

    It also has the features that `moved`, `warnings`, and a `table` that adds the evidence for
    each move. Frames that are derived from it are plain ones.
    """

    _metadata = ["_rankings", "table", "moved", "warnings"]  # noqa: RUF012

    def __init__(self, rankings: dict[str, Contents], level: float) -> None:
        parts = {label: contents.table[RANK_COLUMNS] for label, contents in rankings.items()}
        ranks = pd.concat(parts, axis=1).astype("Int64").rename_axis("feature")
        places = ranks[[(label, "rank") for label in rankings]].astype(float)
        order = np.argsort(places.min(axis=1).to_numpy(), kind="stable")
        ranks, places = ranks.iloc[order], places.iloc[order]
        super().__init__(ranks)  # type: ignore[call-arg]
        self._rankings = rankings
        headings = [f"{name}[{label}]" for label in rankings for name in RANK_COLUMNS]
        table = ranks.set_axis(headings, axis=1)
        is_shared = places.notna().all(axis=1)
        if not is_shared.any():
            raise InputError("The rankings share no feature. Features are matched by name.")
        table = table.join(_changes(rankings, table.index[is_shared], level))
        table["moved"] = table["moved"].eq(True)
        table.loc[~is_shared, "change"] = [
            "only in " + ", ".join(np.array(list(rankings))[has])
            for has in places[~is_shared].notna().to_numpy()
        ]
        self.table: pd.DataFrame = table
        self.moved: list[str] = list(self.table.index[self.table["moved"]])
        self.warnings: list[str] = [
            f"{label}: {note.text}"
            for label, contents in rankings.items()
            for note in contents.facts.warnings
        ]

    def _shown(self, top: int) -> pd.DataFrame:
        return self.table[(np.arange(len(self.table)) < top) | self.table["moved"]]

    def plot(self, *, top: int = SHOWN, ax: Any = None) -> Any:  # type: ignore[override]
        """Draw each ranking's rank intervals together, and return the axes.

        Parameters
        ----------
        top : int
            How many leading features to draw. Those that moved are drawn too.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, on a new figure.
        """
        from bayesrank.results.plots import paired

        return paired.plot(self._shown(check_count("top", top, 1)), self._rankings, ax)

    def _repr_html_(self) -> None:
        """Notebooks then show the text, which has the moves and the warnings."""

    def __repr__(self) -> str:
        shown, cells = self._shown(SHOWN), {}
        for label in self._rankings:
            ranks = shown[[f"{name}[{label}]" for name in RANK_COLUMNS]]
            cells[printable(label)] = [
                "absent" if pd.isna(rank) else f"{rank} ({low}-{high})"
                for rank, low, high in ranks.itertuples(index=False)
            ]
        frame = pd.DataFrame(cells, [printable(name) for name in shown.index])
        frame.insert(len(cells), "change", list(map(printable, shown["change"])), True)
        count = self.table["prob_moved"].notna().sum()
        lines = [f"{len(self.moved):,} of {count:,} shared features moved.", frame.to_string()]
        lines.append(
            f"Ranks and their intervals, for {len(shown):,} of {len(self.table):,} features."
        )
        return "\n".join(lines + [f"Warning for {printable(text)}" for text in self.warnings])


def compare(*rankings: Ranking | Mapping[str, Ranking], level: float = 0.95) -> Comparison:
    """Put rankings side by side, and say which features really moved.

    Parameters
    ----------
    *rankings : Ranking, or one dict of them
        Two or more. A dict's keys are their labels, which are otherwise A, B and so on.
    level : float
        How sure a move must be. The doubt, 1 - level, is shared among all pairs and directions,
        and the features that matter.

    Returns
    -------
    Comparison
        A frame indexed by feature, whose columns are (label, rank | rank_low | rank_high). It also
        has a `table` of moves, the list `moved`, `warnings` and `plot()`.
    """
    given: dict[str, Any] = {chr(ord("A") + at): each for at, each in enumerate(rankings)}
    if len(rankings) == 1 and isinstance(rankings[0], Mapping):
        given = {str(label): each for label, each in rankings[0].items()}
    if len(given) < 2 or not all(isinstance(each, Ranking) for each in given.values()):
        raise InputError("compare needs two or more rankings: compare(a, b), or a dict of them.")
    contents = {label: contents_of(each) for label, each in given.items()}
    for label, each in contents.items():
        if not each.has_enough_draws:
            raise InputError(f"Ranking {label!r} has too few draws to compare. Rank with more.")
    return Comparison(contents, check_probability("level", level))
