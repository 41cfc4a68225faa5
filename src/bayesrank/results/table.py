"""Build the table from draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import Draws
from bayesrank.draws.ranks import rank_scores
from bayesrank.draws.tail import RELATIVE_ERROR
from bayesrank.measures.measured import Measured
from bayesrank.results.ratios import coefficient_quantiles, lone_terms
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.terms.dataset import Terms

ORDERS = ("importance", "q75")


@dataclass
class Estimates:
    """On the recorded scale. Means and variances are of the effects, then the extras."""

    importances: Array  # (imputation, feature)
    means: Array
    variances: Array
    nonlinear: Array | None = None  # the share of each importance


def _diagnostics(draws: Draws, importances: Array, exact: bool, workers: Workers) -> Array:
    """R-hat, ESS and the error of the importance, over all imputations."""
    count, n_features = importances.shape
    if exact:  # independent draws, and importances in closed form
        result = np.array([[1.0], [draws.count], [0.0]]).repeat(n_features, axis=1)
    else:
        result = np.full((3, n_features), np.nan)
        pooled = diagnose(draws.effects, workers, count)
        result[:, draws.tracked] = pooled.rhat, pooled.ess, pooled.square_error
    if count > 1:  # the spread between imputations includes the error within each
        result[2] = np.maximum(result[2], importances.std(axis=0, ddof=1) / np.sqrt(count))
    return result


def error_of_means(draws: Draws, measured: Measured, workers: Workers) -> Array:
    """By feature, for a measure that has replaced every tracked feature's importance."""
    errors = np.full(draws.n_features, np.nan)
    errors[draws.tracked] = diagnose(
        np.sqrt(draws.importances), workers, len(measured.means)
    ).square_error
    return np.hypot(errors, measured.errors)


def bounded_memory_notes(draws: Draws) -> list[Note]:
    if draws.tail is None:
        return []
    text = (
        f"To bound memory, draws were kept for {len(draws.tracked):,} leading features. For the "
        f"rest, ranks up to {draws.tail.n_places:,} are exact, and lower ones are within "
        f"{RELATIVE_ERROR:.0%}."
    )
    return [Note("bounded_memory", text)]


def importance_ends(draws: Draws, unit: float, level: float, workers: Workers) -> dict[str, Array]:
    """By feature."""
    low, high = draws.importance_quantiles([(1 - level) / 2, (1 + level) / 2], workers) * unit**2
    return {"importance_low": low, "importance_high": high}


def summarise(
    draws: Draws,
    estimates: Estimates,
    names: Array,
    effect_unit: float,
    terms: Terms,
    order_by: str,
    level: float,
    exact: bool,
    ratio: str | None,
    workers: Workers,
) -> tuple[pd.DataFrame, Array]:
    """The table, best first, and the feature number of each of its rows."""
    tail = (1 - level) / 2
    low, median, high, q75 = draws.quantiles([tail, 0.5, 1 - tail, 0.75], workers)
    importance = estimates.importances.mean(axis=0)
    by_importance = rank_scores(-importance)
    rank = by_importance if order_by == "importance" else rank_scores(q75)
    keys = [by_importance, rank]
    if np.bincount(by_importance).max() > 1:  # list exact ties by name, not by position
        keys.insert(0, np.argsort(np.argsort(names)))
    order = np.lexsort(keys)
    rhat, ess, error = _diagnostics(draws, estimates.importances, exact, workers)
    lone = lone_terms(terms, len(names))
    source, unit = terms.source[lone], np.where(lone >= 0, terms.unit[lone], np.nan)
    coef, ratios = estimates.means[source] * unit, {}
    if ratio is not None:
        levels = [0.5, tail, 1 - tail]
        middle, *ends = coefficient_quantiles(draws, terms, np.arange(len(names)), levels, workers)
        with np.errstate(over="ignore"):
            ratios = dict(
                zip([ratio, f"{ratio}_low", f"{ratio}_high"], np.exp([middle, *ends]), strict=True)
            )
    columns = {
        "rank": rank,
        "rank_low": low,
        "rank_median": median,
        "rank_high": high,
        "importance": importance * effect_unit**2,
        "importance_mcse": error * effect_unit**2,
        **({} if estimates.nonlinear is None else {"nonlinear": estimates.nonlinear}),
        "coef": coef,
        "coef_sd": np.sqrt(estimates.variances[source]) * unit,
        **ratios,
        "rhat": rhat,
        "ess": ess,
    }
    index = pd.Index(names[order], name="feature")
    table = pd.DataFrame({name: values[order] for name, values in columns.items()}, index)
    return table, order
