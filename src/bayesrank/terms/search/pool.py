"""The features and adjusted columns that are searched, on the rows of a quick model."""

import math
from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.terms.search.rough import missing_scores
from bayesrank.terms.term import cells_key
from bayesrank.terms.variables import Variables

FEWEST_COLUMNS, MOST_COLUMNS, MOST_POOL_CELLS, MOST_PRODUCTS = 24, 300, 6e5, 5e8
# When the user asks for a search of pairs.
FEWEST_WHEN_ASKED, MOST_WHEN_ASKED, CELLS_WHEN_ASKED = 100, 2000, 5e7


@dataclass
class Member:
    name: str
    columns: list[int]
    is_ranked: bool
    is_significant: bool  # whether it is known to matter, as an adjusted column is taken to be


def _traces(block: Block, vectors: Array) -> Array:
    """How well each column's squares fit each vector."""
    sums = block.correlate_squares(vectors)
    spreads = block.fourth_powers() - sums[-1] ** 2 / vectors.shape[1]
    return sums[:-1] ** 2 / np.maximum(spreads, 1e-6 * sums[-1] ** 2 / vectors.shape[1] + 1e-30)


def _promising(design: Design, variables: Variables, test: ScoreTest, workers: Workers) -> Array:
    """Each feature's best place in the orders of what it may add.

    A bend leaves a trace in its column's squares. A product with no main effects leaves only larger
    errors at its columns' extremes.
    """
    slopes, count = test.slopes, len(variables.feature_names)
    spread = (slopes**2).sum(axis=0)
    vectors = np.vstack([slopes, spread - spread.mean(), np.ones(len(spread))])
    vectors[:-1] /= np.maximum(np.abs(vectors[:-1]).max(), 1e-300)
    single = vectors.astype(np.float32)
    traces = np.hstack(list(design.map_columns(_traces, lambda _: (single,), workers, np.float32)))
    model = test.model
    lines = np.zeros(design.n_columns)
    lines[model.origins[model.origins >= 0]] = (model.coefs[:, model.origins >= 0] ** 2).sum(axis=0)
    scores = [
        design.importance(each)[:count] for each in (traces[:-1].sum(axis=0), traces[-1], lines)
    ]
    incomplete = np.flatnonzero(variables.n_missing * (variables.owners[variables.dense] >= 0))
    if len(incomplete) and not variables.marks_missing:
        fits = missing_scores(np.isnan(variables.cells[np.ix_(model.rows, incomplete)]).T, test)
        scores.append(np.zeros(count))
        np.maximum.at(scores[-1], variables.owners[variables.dense[incomplete]], fits)
    places = [np.where(each > 0, np.argsort(np.argsort(-each)), count) for each in scores]
    return np.min(places, axis=0)


class Pool:
    """All features if they are few. If not, those that matter and those that promise most."""

    def __init__(
        self,
        variables: Variables,
        design: Design,
        test: ScoreTest,
        significant: Array,
        is_asked: bool,
        workers: Workers,
    ) -> None:
        """`design` has the model's rows, and `significant` are those of its columns that matter."""
        rows, count = test.model.rows, len(variables.feature_names)
        affordable = min(
            math.sqrt(MOST_PRODUCTS / len(test.errors) / len(rows)), MOST_POOL_CELLS / len(rows)
        )
        room = np.clip(affordable, FEWEST_COLUMNS, MOST_COLUMNS)
        if design.matrix.is_remote:
            room = min(room, max(count // 50, FEWEST_COLUMNS))
        if is_asked:
            room = np.clip(CELLS_WHEN_ASKED / len(rows), FEWEST_WHEN_ASKED, MOST_WHEN_ASKED)
        is_significant = np.isin(
            np.arange(count), np.searchsorted(design.starts, significant, "right") - 1
        )
        features, widths = np.arange(count), design.widths[:count]
        if widths.sum() > room:
            places = _promising(design, variables, test, workers) - count * is_significant
            others = variables.table.rows.columns.others  # a date's season leaves no trace
            dates = variables.owners[[j for j, each in others.items() if each.origin]]
            places[dates[dates >= 0]] = -1
            # A wide category would crowd out many numbers, and has few pairs that can be tested.
            features = np.argsort(places + count * 2 * (widths > room / 8), kind="stable")
            features = features[widths[features] <= room]
            features = np.sort(features[np.cumsum(widths[features]) <= room])
        self.features, self.n_left_out = features, count - len(features)
        self.members = [
            Member(
                variables.feature_names[f], variables.columns_of(f), True, bool(is_significant[f])
            )
            for f in features.tolist()
        ]
        # A pair with the clusters' fixed effects would leave no clusters to test it against.
        adjusted = [j for j in variables.adjusted if j not in variables.table.rows.outcome_columns]
        self.members += [Member(variables.names[j], [j], False, True) for j in adjusted]
        self.member_of = {j: at for at, member in enumerate(self.members) for j in member.columns}
        self.given = variables.given(
            list(self.member_of), None if len(rows) == variables.n_rows else rows
        )
        self.expansions = {j: variables.expansion(j) for j in self.member_of}
        self._terms: dict[int, Array] = {}
        #: Without the cells that hold a code, which has its own term.
        self.is_missing = {j: np.isnan(values) for j, values in self.given.items()}
        for j in self.given:
            if (cells := variables.context.get(cells_key(j))) is not None:
                self.is_missing[j] = np.isnan(cells[rows])

    def is_present(self, columns: list[int]) -> Array:
        return ~np.any([np.isnan(self.given[j]) for j in columns], axis=0)

    def centred(self, terms: Array, column: int) -> Array:
        """(row, term), with zero where the column is missing."""
        is_present = self.is_present([column])[:, None]
        terms = np.where(is_present, terms, 0)
        return (terms - terms.sum(axis=0) / max(is_present.sum(), 1)) * is_present

    def own_terms(self, column: int) -> Array:
        if column not in self._terms:
            self._terms[column] = self.centred(
                self.expansions[column].terms(self.given[column]), column
            )
        return self._terms[column]
