"""Signs that one cluster's label covers two different people."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import counted, listing
from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.read.columns.variable import Variable, words_of
from bayesrank.read.outcome.design import CLUSTER_ROLES
from bayesrank.read.rows import Rows

MOST_COLUMNS, MOST_CELLS = 200, 5_000_000
FEWEST_CLUSTERS = 10
FEW = 0.1  # of the clusters
BELOW_CHANCE = 5  # times fewer changes than shuffled rows would show
LEAST_LIKENESS = 0.05  # the chance that two people agree in all that did not change
LEAST_CORRELATION, UNRELATED = 0.2, 0.25  # within a site, and the part of it left across sites

# These match a name's words, in lower case and joined by spaces.
_FOR_LIFE = re.compile(r"(is )?(sex|gender|male|female)|dob|yob|born|birth ?(year|date)|.*of birth")
_SITE = re.compile(
    r"(site|cent(er|re)|clinic|hospital|school|study|cohort|country)( (id|no|code|name))?"
)


def _columns(rows: Rows) -> pd.DataFrame:
    """Codes, with NaN for missing. Columns that were left out can tell people apart too."""
    source = rows.source
    first = source.n_in_matrix if source.n_in_matrix > MOST_COLUMNS else 0
    target = rows.outcome["target"].name
    numbers = [j for j in range(first, source.n_in_x) if source.names[j] != target]
    count = min(MOST_COLUMNS, max(MOST_CELLS // len(rows.numbers), 5))
    columns = {}
    for j in sorted(numbers, key=lambda j: not _is_for_life(source.names[j]))[:count]:
        column = source.series(j)
        if column.dtype.kind == "O":  # whose cells may be lists
            column = column.astype(str).mask(column.isna())
        codes = pd.factorize(column)[0][rows.numbers]
        columns[source.names[j]] = np.where(codes < 0, np.nan, codes)
    return pd.DataFrame(columns, range(len(rows.numbers)))


def _is_for_life(name: str) -> bool:
    return bool(_FOR_LIFE.fullmatch(words_of(name)))


def _changes(table: pd.DataFrame, codes: Array) -> pd.DataFrame:
    """(cluster, column)"""
    grouped = table.groupby(codes)
    return grouped.max() > grouped.min()


def _traits(table: pd.DataFrame, codes: Array) -> tuple[pd.DataFrame, pd.Series]:
    """The changes of the columns that describe clusters, and how often two rows agree in each."""
    changes, seen = _changes(table, codes), table.groupby(codes).count()
    repeated, agreement = (seen > 1).sum(), {}
    for name in table.columns[(repeated >= FEWEST_CLUSTERS) & (changes.sum() <= FEW * repeated)]:
        shares = table[name].value_counts(normalize=True).to_numpy()
        # A rare event is absent from most clusters too.
        by_chance = (1 - shares[0] ** (seen[name][seen[name] > 1] - 1)).sum()
        if by_chance >= BELOW_CHANCE * max(changes[name].sum(), 1):
            agreement[name] = shares @ shares
    return changes[list(agreement)], pd.Series(agreement, dtype=float)


def _are_separate(table: pd.DataFrame, first: str, second: str, n_clusters: int) -> bool:
    """Unlike a town and its size, which many share and which change together when one moves."""
    pair = table[[first, second]].dropna()
    return bool(len(pair.drop_duplicates()) > min(pair.nunique().max(), n_clusters / 2))


def _changing_traits(table: pd.DataFrame, cluster: Variable) -> Note | None:
    """People do change their dose or address. So it takes a trait for life, or several at once."""
    changes, agreement = _traits(table, cluster.values)
    is_shared = changes.loc[:, list(map(_is_for_life, changes.columns))].any(axis=1)
    is_alike = ~changes @ np.log(agreement) >= np.log(LEAST_LIKENESS)
    for first, second in combinations(changes.columns[changes[is_alike].any()][:10], 2):
        if _are_separate(table, first, second, len(changes)):
            is_shared |= is_alike & changes[first] & changes[second]
    if not is_shared.any():
        return None
    names = list(changes.columns[changes[is_shared].any()])
    labels = [(cluster.levels or [])[int(code)] for code in changes.index[is_shared]]
    text = (
        f"{counted(len(labels), 'label')} of {cluster.name!r} may cover more than one person: "
        f"{listing(labels, 4)}. There the rows differ in {listing(names, 4)}, as in hardly any "
        "other cluster. Give each person a label of their own, or correct those values."
    )
    return warning("shared_label", text, [cluster.name, *names])


def _products(scores: Array, codes: Array) -> Array:
    """The sum and the number of the products of two rows of one cluster."""
    sums, sizes = np.bincount(codes, scores), np.bincount(codes)
    return np.array([sums @ sums - scores @ scores, sizes @ (sizes - 1)])


def _are_strangers(scores: Array, labels: Array, sites: Array, cells: Array) -> bool:
    """Whether a label's targets go together within a site, and not across sites."""
    scores = scores - pd.Series(scores).groupby(sites).transform("mean").to_numpy()
    within = _products(scores, cells)
    across = _products(scores, labels) - within
    if not within[1]:
        return False
    shared = within[0] / within[1]
    least = max(LEAST_CORRELATION, 4 / np.sqrt(within[1] / 2)) * scores.var()
    return bool(shared > least and across[0] / across[1] < UNRELATED * shared)


def _restarting(table: pd.DataFrame, cluster: Variable, scores: Array) -> Note | None:
    """The same raters or varieties may really be at every site, so the rows must show otherwise."""
    labels = cluster.values.astype(np.int64)
    for_life = table.loc[:, list(map(_is_for_life, table.columns))]
    for name in filter(lambda name: _SITE.fullmatch(words_of(name)), table.columns):
        sites = pd.factorize(table[name], use_na_sentinel=False)[0]
        cells = pd.factorize(labels * (sites.max() + 1) + sites)[0]
        if cells.max() + 1 < max(2 * FEWEST_CLUSTERS, 1.5 * (labels.max() + 1)):
            continue
        traits = for_life[_traits(for_life, cells)[0].columns]
        differ = (_changes(traits, labels).mean() > FEW).any()
        if differ or _are_strangers(scores, labels, sites, cells):
            text = (
                f"The labels of {cluster.name!r} seem to start again in each {name!r}, so that one "
                "covers different people. If so, join the two columns into one label, and give "
                "that as cluster (--cluster)."
            )
            return warning("shared_label", text, [cluster.name, name])
    return None


def check(fitted: Fitted) -> Iterator[Note]:
    outcome = fitted.table.outcome
    if not (clusters := list(filter(None, map(outcome.columns.get, CLUSTER_ROLES)))):
        return
    table = _columns(fitted.table.rows)
    for cluster in clusters:
        others = table.drop(columns=cluster.name, errors="ignore")
        restarting = _restarting(others, cluster, outcome.response.scores[0])
        if note := restarting or _changing_traits(others, cluster):
            yield note
