"""Columns whose missing values get an indicator, because imputing them would invent an effect."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from bayesrank._support.arrays import Array
from bayesrank._support.notes import warning
from bayesrank.read.guesses.decisions import Decision, MarkMissing
from bayesrank.read.inputs.roles import Request
from bayesrank.read.rows import MOST_CODES
from bayesrank.read.usable import Usable

ALPHA = 1e-3  # the probability that any column's values would fall in one class by luck
# The shares of missing labels and numbers, and the levels, past which imputing is mostly invention.
MOST_MISSING_LABELS, MOST_MISSING_NUMBERS, MOST_LEVELS = 0.5, 0.85, 50
# Imputing most of a column from fewer values would copy their chance link with the target.
FEWEST_DONORS = 50


def _log_choices(total: float, chosen: float) -> float:
    return float(gammaln(total + 1) - gammaln(total - chosen + 1))


def _in_one_class(data: Usable, incomplete: Array) -> Iterator[Decision]:
    """Such as the month of death."""
    classes = data.rows.outcome.get("event", data.rows.outcome["target"])
    labels, codes, sizes = np.unique(classes.values, return_inverse=True, return_counts=True)
    if len(labels) < 2 or (classes.levels is None and len(labels) > MOST_CODES):
        return
    most = math.log(ALPHA / incomplete.sum())
    for j in data.profile.numbers[incomplete & (data.profile.stats.present <= sizes.max())]:
        seen = codes[~np.isnan(data.variable(j).values)]
        log_p = _log_choices(sizes[seen[0]], len(seen)) - _log_choices(len(codes), len(seen))
        if (seen == seen[0]).all() and log_p < most:
            value = labels[seen[0]]
            label = f"{value:g}" if classes.levels is None else repr(classes.levels[int(value)])
            text = (
                f"{data.name(j)!r} has values only where {classes.name!r} is {label}, so being "
                "missing gives the outcome away. If it was recorded after the outcome, it hides "
                "the other features: name it in exclude (--exclude)."
            )
            yield MarkMissing(warning("one_class", text, [data.name(j)]), [int(j)])


def guess(data: Usable, request: Request) -> Iterator[Decision]:
    profile, columns = data.profile, data.rows.columns
    incomplete = profile.n_missing > 0
    if columns.matrix.mean_fills_missing:
        incomplete &= ~np.isin(profile.numbers, columns.plain)
    if not incomplete.any():
        return
    yield from _in_one_class(data, incomplete)
    if request.missing != "impute":
        return
    n_levels = np.zeros(len(profile.numbers), int)
    places = np.searchsorted(profile.numbers, list(columns.others))
    n_levels[places] = [len(each.levels or ()) for each in columns.others.values()]
    shares = profile.n_missing / profile.n_rows
    is_guesswork = shares > np.where(n_levels, MOST_MISSING_LABELS, MOST_MISSING_NUMBERS)
    is_guesswork |= n_levels > MOST_LEVELS
    is_guesswork |= (shares > 0.5) & (profile.stats.present < FEWEST_DONORS)
    yield MarkMissing(None, profile.numbers[incomplete & is_guesswork].tolist())
