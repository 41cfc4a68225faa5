"""Counts from samples of different depth become logarithms relative to each row's size."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtr

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.design.depth import Depth, split_missing, weighted_totals
from bayesrank.design.relative import relative_matrix
from bayesrank.read.columns.variable import Variable
from bayesrank.read.guesses import identifiers
from bayesrank.read.guesses.decisions import SetAside
from bayesrank.read.inputs.roles import Request
from bayesrank.read.usable import Usable, profiled

NAME = "(log depth)"
FEWEST_COLUMNS, MOST_COLUMNS = 30, 0.8  # the second is a share of the table's
NEAR_CEILING = 0.8  # of the highest values of nearly all columns
LEAST_SPREAD, LEAST_AGREEMENT = 0.05, 0.5  # of the sizes, and between those from two halves
CLEAR = 3.5  # standard errors
ODD_COLUMNS = 0.002  # the share of true counts that may pass for codes


def _is_whole(cells: Any) -> Array:
    fractions = split_missing(cells)[0]
    values = fractions.data if sparse.issparse(fractions) else fractions
    values -= np.floor(values)
    return fractions.sum(axis=0) == 0


def _moments(cells: Any, sizes: Array, means: Array) -> Array:
    """Of each column's departures from mean × size: their squares, and products with the size."""
    values, missing = split_missing(cells)
    powers = np.array([sizes, sizes**2])
    (first, second), along = powers.sum(axis=1)[:, None] - powers @ missing, sizes @ values
    squares = (values * values).sum(axis=0) - 2 * means * along + means**2 * second
    return np.array([squares, along - means * second - values.sum(axis=0) + means * first])


@dataclass(frozen=True)
class _Counts:
    """Some plain columns of a table."""

    data: Usable
    numbers: Array
    workers: Workers

    def only(self, is_kept: Array) -> "_Counts":
        return replace(self, numbers=self.numbers[is_kept])

    def stat(self, name: str) -> Array:
        profile = self.data.profile
        return getattr(profile.stats, name)[np.searchsorted(profile.numbers, self.numbers)]

    @property
    def slots(self) -> Array:
        columns = self.data.rows.columns
        return columns.slots[np.searchsorted(columns.plain, self.numbers)]

    def of_columns(self, task: Any, arguments: Any = lambda _: ()) -> Array:
        """`task(cells, *arguments(span))` for spans of the columns, joined."""
        matrix, slots = self.data.rows.columns.matrix, self.slots
        spans = matrix.column_spans(slots)
        tiles = [(slice(None), slots[span]) for span in spans]
        parts = matrix.map(task, tiles, lambda i: arguments(spans[i]), self.workers)
        return np.concatenate(list(parts), axis=-1)

    def totals(self, weights: Array) -> Array:
        matrix = self.data.rows.columns.matrix
        return weighted_totals(matrix, self.slots, weights, self.stat("mean"), self.workers)

    def sizes(self, *weights: Array) -> Array:
        """(k, row), with a mean near one."""
        seen, expected = self.totals(np.column_stack(weights))
        return np.divide(seen, expected, out=np.ones(seen.shape), where=expected > 1e-12).T

    def moments(self, sizes: Array) -> Array:
        means = self.stat("mean")
        return self.of_columns(_moments, lambda span: (sizes, means[span]))

    @property
    def rough_weights(self) -> Array:
        """A common column counts for no more than another."""
        return 1 / (1 + self.stat("mean"))

    def weights(self) -> Array:
        """A negative binomial's, so a column that goes its own way has little say in the size.

        The size stays a sum of counts, which zeros do not bias as they do a median of ratios.
        """
        means, (sizes,) = self.stat("mean"), self.sizes(self.rough_weights)
        excess = np.maximum(self.moments(sizes)[0] / self.stat("present") / means - 1, 0)
        usual = np.median((excess / means)[means >= np.median(means)])
        return 1 / (1 + np.maximum(excess, usual * means))


def _open_columns(data: Usable, workers: Workers) -> _Counts:
    rows, profile = data.rows, data.profile
    is_open = np.isin(profile.numbers, rows.columns.plain) & (profile.stats.low >= 0)
    is_open &= ~np.isin(profile.numbers, list(rows.roles.kept))
    return _Counts(data, profile.numbers[is_open], workers)


def _is_wide(counts: _Counts) -> bool:
    n_ranked = len(counts.data.profile.numbers) - len(counts.data.rows.roles.adjust)
    return len(counts.numbers) >= max(FEWEST_COLUMNS, MOST_COLUMNS * n_ranked)


def _are_bounded(counts: _Counts) -> bool:
    """Genotypes, pixels and answers share a ceiling, or vary less than counts can."""
    highs, means = counts.stat("high"), counts.stat("mean")
    variances = counts.stat("squares") / counts.stat("present")
    is_at_ceiling = highs >= NEAR_CEILING * np.quantile(highs, 0.9)
    is_narrow = variances[means >= np.median(means)] < means[means >= np.median(means)]
    return bool(highs.max() <= 2 or is_at_ceiling.mean() > 0.5 or is_narrow.mean() > 0.5)


def _differ_in_depth(counts: _Counts) -> bool:
    """Whether the rows' totals differ, and two halves of the columns agree on which are deep."""
    is_odd, weights = np.arange(len(counts.numbers)) % 2, counts.rough_weights
    totals, *halves = counts.sizes(np.ones(len(weights)), weights * is_odd, weights * (1 - is_odd))
    (first, shared), (_, second) = np.cov(halves)
    needed = max(LEAST_AGREEMENT, np.tanh(CLEAR / (len(totals) - 3) ** 0.5))
    agree = shared > needed * (first * second) ** 0.5
    return bool(agree and min(shared, totals.var()) > LEAST_SPREAD**2)


def _follow_depth(counts: _Counts) -> Array:
    """For each column. An age or a sex among the counts does not."""
    means, present, squares = map(counts.stat, ("mean", "present", "squares"))
    (sizes,) = counts.sizes(counts.rough_weights)
    spread = ((sizes - 1) ** 2).sum()
    slopes = 1 + counts.moments(sizes)[1] / means / spread  # one for a count, and else zero
    errors = np.sqrt(squares / present / spread) / means
    is_flat = (slopes < 0.5) & (slopes > -CLEAR * errors) & (slopes < 1 - CLEAR * errors)
    return ~is_flat & (chdtr(present - 1, squares / means) > ODD_COLUMNS)


def _recognised(counts: _Counts) -> _Counts | None:
    counts = counts.only((counts.stat("low") % 1 == 0) & (counts.stat("high") % 1 == 0))
    if not _is_wide(counts) or _are_bounded(counts):
        return None
    aside = [e.columns for e in identifiers.guess(counts.data) if isinstance(e, SetAside)]
    is_id = np.isin(counts.numbers, [j for columns in aside for j in columns])
    counts = counts.only(counts.of_columns(_is_whole) & ~is_id)
    if not (_is_wide(counts) and _differ_in_depth(counts)):
        return None
    followers = counts.only(_follow_depth(counts))
    return followers if _is_wide(followers) else None


def _note(counts: _Counts, sizes: Array, name: str, notes: Notes) -> None:
    low, high = np.quantile(sizes, [0.05, 0.95])
    names, plain = counts.data.rows.source.names, counts.data.rows.columns.plain
    others = list(names[np.setdiff1d(plain, counts.numbers)])
    text = (
        f"Took {counted(len(counts.numbers), 'column')} for counts, and ranked log(1 + count / "
        f"size), with each row's size as the feature {name!r}. Nine in ten rows have {low:.2g} to "
        f"{high:.2g} times the usual size."
    )
    if others:
        text += f" These are taken as they are: {listing(others)}."
    text += " To take a column as it is, name it in keep (--keep), or for all use counts=False "
    notes.add("counts", text + "(--no-counts).", [name])


def with_relative_counts(data: Usable, request: Request, workers: Workers, notes: Notes) -> Usable:
    """Adds the depth to the source's columns."""
    rows = data.rows
    if request.counts is False or request.summarised_rows is not None:
        return data
    counts: _Counts | None = _open_columns(data, workers)
    assert counts is not None
    if request.counts is not True:
        counts = None if rows.source.has_genotypes else _recognised(counts)
    elif rows.source.has_genotypes or len(counts.numbers) < 2:
        raise InputError(
            "counts (--counts) needs two or more features that are counts: numbers that are never "
            "negative, and no genotypes."
        )
    if counts is None:
        return data
    weights = counts.weights()
    depth = Depth(len(rows.source.names), counts.numbers, weights, counts.stat("mean"), 0.0)
    sizes = depth.sizes(counts.totals(weights[:, None]))
    usual, least = np.median(sizes[sizes > 0]), sizes[sizes > 0].min() / 2
    depth = replace(depth, means=depth.means * usual, least=float(least / usual))
    sizes = np.maximum(sizes, least) / usual
    logs = np.full(rows.source.n_rows, np.nan)
    logs[rows.numbers] = np.log(sizes)
    rows.source.add(pd.Series(logs, rows.source.frame.index, name=NAME))
    name = rows.source.names[depth.column]
    _note(counts, sizes, name, notes)
    is_count = np.isin(np.arange(rows.columns.matrix.shape[1]), counts.slots)
    columns = replace(rows.columns, matrix=relative_matrix(rows.columns.matrix, sizes, is_count))
    columns = columns.with_variables({depth.column: Variable(name, np.log(sizes))})
    roles = replace(rows.roles, kept=rows.roles.kept | {depth.column})
    return profiled(replace(rows, columns=columns, roles=roles, depth=depth), workers, notes)
