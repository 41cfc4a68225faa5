"""Build the table from draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesrank._arrays import Array
from bayesrank._workers import Workers
from bayesrank.features.dataset import Curves, Terms
from bayesrank.ranking.draws import Draws
from bayesrank.ranking.ranks import rank_scores
from bayesrank.results.contents import Contents, Facts
from bayesrank.results.ratios import log_ratios, lone_terms
from bayesrank.samplers.diagnostics import diagnose

ORDERS = ("importance", "q75")


@dataclass
class Estimates:
    """On the recorded scale. Means and variances are of the effects, then the extras."""

    importances: Array  # (imputation, feature)
    means: Array
    variances: Array
    nonlinear: Array | None = None  # the share of each importance


def _diagnostics(draws: Draws, importances: Array, exact: bool, workers: Workers) -> Array:
    """R-hat and ESS, the worst of any imputation, and the error of the pooled importance."""
    count, n_features = importances.shape
    if exact:  # independent draws, and importances in closed form
        result = np.array([[1.0], [draws.count / count], [0.0]]).repeat(n_features, axis=1)
    else:
        result = np.full((3, n_features), np.nan)
        each = np.array(
            [diagnose(part, workers) for part in np.split(draws.effects, count, axis=1)]
        )
        within = np.sqrt((each[:, 2] ** 2).sum(axis=0)) / count
        result[:, draws.tracked] = each[:, 0].max(axis=0), each[:, 1].min(axis=0), within
    if count > 1:  # the spread between imputations includes the error within each
        result[2] = np.maximum(result[2], importances.std(axis=0, ddof=1) / np.sqrt(count))
    return result


def _add_ratios(contents: Contents, name: str) -> None:
    table = contents.table
    with np.errstate(over="ignore"):
        ratios = np.exp(log_ratios(contents, len(table)))
    first = list(table).index("coef_sd") + 1
    for at, suffix in enumerate(("", "_low", "_high")):
        table.insert(first + at, name + suffix, ratios[at])


def summarise(
    draws: Draws,
    estimates: Estimates,
    names: Array,
    effect_unit: float,
    terms: Terms,
    curves: Curves,
    facts: Facts,
    ratio: str | None,
    workers: Workers,
) -> Contents:
    tail = (1 - facts.level) / 2
    low, median, high, q75 = draws.quantiles([tail, 0.5, 1 - tail, 0.75], workers)
    importance = estimates.importances.mean(axis=0)
    by_importance = rank_scores(-importance)
    rank = by_importance if facts.order == "importance" else rank_scores(q75)
    keys = [by_importance, rank]
    if np.bincount(by_importance).max() > 1:  # list exact ties by name, not by position
        keys.insert(0, np.argsort(np.argsort(names)))
    order = np.lexsort(keys)
    rhat, ess, error = _diagnostics(draws, estimates.importances, facts.exact, workers)
    lone = lone_terms(terms.feature, len(names))
    source, unit = terms.source[lone], np.where(lone >= 0, terms.unit[lone], np.nan)
    columns = {
        "rank": rank,
        "rank_low": low,
        "rank_median": median,
        "rank_high": high,
        "importance": importance * effect_unit**2,
        "importance_mcse": error * effect_unit**2,
        **({} if estimates.nonlinear is None else {"nonlinear": estimates.nonlinear}),
        "coef": estimates.means[source] * unit,
        "coef_sd": np.sqrt(estimates.variances[source]) * unit,
        "rhat": rhat,
        "ess": ess,
    }
    index = pd.Index(names[order], name="feature")
    table = pd.DataFrame({name: values[order] for name, values in columns.items()}, index)
    contents = Contents(table, order, draws, effect_unit, terms, curves, facts)
    if ratio is not None:
        _add_ratios(contents, ratio)
    return contents
