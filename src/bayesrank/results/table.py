"""Build the table from draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import Draws, interval_ends
from bayesrank.draws.ordering import Order
from bayesrank.draws.tail import RELATIVE_ERROR
from bayesrank.measures.base import Measured
from bayesrank.results.ratios import coefficient_quantiles
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.terms.dataset import TermTable

Columns = dict[str, Array]  # by feature


@dataclass(frozen=True)
class Estimates:
    """On the recorded scale. Means and variances are of the effects, then the extras."""

    importances: Array  # (imputation, feature)
    means: Array
    variances: Array
    unit: float  # turns the root of an importance into that of the table's
    is_exact: bool  # whether draws are independent, and the importances' means known
    #: The importances' Monte Carlo errors, if the effects' own diagnostics do not give them.
    errors: Array | None = None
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
    roots = np.sqrt(np.abs(draws.importances))
    errors[draws.tracked] = diagnose(roots, workers, len(measured.means)).square_error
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


def _ratios(draws: Draws, terms: TermTable, name: str, level: float, workers: Workers) -> Columns:
    features, levels = np.arange(draws.n_features), [0.5, *interval_ends(level)]
    with np.errstate(over="ignore"):
        ratios = np.exp(coefficient_quantiles(draws, terms, features, levels, workers))
    return dict(zip([name, f"{name}_low", f"{name}_high"], ratios, strict=True))


def ranking_table(
    draws: Draws,
    order: Order,
    estimates: Estimates,
    names: Array,
    terms: TermTable,
    workers: Workers,
    ratio: str | None = None,
    more: Columns | None = None,
) -> pd.DataFrame:
    """Best first. `ratio` is what exp(coefficient) is called, and `more` are further columns."""
    rhat, ess, errors = _diagnostics(draws, estimates.importances, estimates.is_exact, workers)
    if estimates.errors is not None:
        errors = estimates.errors
    columns = {
        "rank": order.rank,
        "rank_low": order.low,
        "rank_median": order.median,
        "rank_high": order.high,
        "importance": estimates.importances.mean(axis=0) * estimates.unit**2,
        "importance_mcse": errors * estimates.unit**2,
    }
    if estimates.nonlinear is not None:
        columns["nonlinear"] = estimates.nonlinear
    lone = terms.lone(len(names))
    source, unit = terms.source[lone], np.where(lone >= 0, terms.unit[lone], np.nan)
    columns["coef"] = estimates.means[source] * unit
    columns["coef_sd"] = np.sqrt(estimates.variances[source]) * unit
    if ratio is not None:
        columns |= _ratios(draws, terms, ratio, order.level, workers)
    columns |= {"rhat": rhat, "ess": ess} | (more or {})
    ends = draws.importance_quantiles(interval_ends(order.level), workers) * estimates.unit**2
    columns["importance_low"], columns["importance_high"] = ends
    index = pd.Index(names[order.features], name="feature")
    return pd.DataFrame({name: each[order.features] for name, each in columns.items()}, index)
