"""Judge predictions for rows that the model has not seen: a score, and their calibration."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import betaincinv, logit, ndtri, stdtrit

from bayesrank._support.arrays import Array
from bayesrank.draws.kept import interval_ends
from bayesrank.families import Logistic, Poisson, Response, Target
from bayesrank.quickfit.model import QuickModel
from bayesrank.study import Study
from bayesrank.study.resampling import Resampling
from bayesrank.study.units import Units

MOST_BUNDLES, FEWEST_REDRAWS, MOST_REDRAWS, REDRAWN_ROWS = 1000, 40, 1000, 2_000_000
ROWS_A_GROUP, MOST_GROUPS, MOST_GROUPS_OF_EVENTS = 20, 10, 5


@dataclass(frozen=True)
class Heldout:
    kind: ClassVar[str] = "calibration"
    score: float
    low: float
    high: float
    slope: float  # of what was observed on what was predicted, on the scale of η
    #: (output, group, predicted | observed | low | high), for groups of like predictions.
    groups: Array
    n_folds: int | None = None


def with_interval(
    score_at: Callable[[Array], float],
    units: Array | None,
    copies: Array,
    level: float,
    rng: np.random.Generator,
) -> tuple[float, float, float]:
    """By a Bayesian bootstrap of the units. `score_at` takes a factor for each row's weight."""
    codes = None if units is None else np.unique(units, return_inverse=True)[1]
    resampling, score = Resampling(codes, copies, MOST_BUNDLES, rng), score_at(np.ones(len(copies)))
    count = int(np.clip(REDRAWN_ROWS // len(copies), FEWEST_REDRAWS, MOST_REDRAWS))
    scores = [score_at(each[resampling.bundles]) for each in resampling.weights(count)]
    ends = interval_ends(level)
    if count < MOST_REDRAWS:  # so many rows make it normal
        steps = np.std(scores) * stdtrit(count - 1, ends)
    else:
        steps = np.quantile(scores, ends) - score
    # This bootstrap is too sure of itself when the units are few.
    n_units = max(copies.sum() if codes is None else codes.max() + 1, 2)
    steps *= ((n_units + 1) / (n_units - 1)) ** 0.5 * stdtrit(n_units - 1, ends[1]) / ndtri(ends[1])
    return score, min(score + steps[0], score), float(np.clip(score + steps[1], score, 1))


def _fitted(response: Response, columns: Array) -> QuickModel:
    model = QuickModel.empty(response, np.ones((1, len(response.y))))
    return model.with_columns(model.centred(columns)).refitted()


def _slope(response: Response, predicted: Array, observed: Array) -> float:
    """Several classes share one, each against the rest."""
    family, weights = response.family, response.weights
    if not np.ptp(predicted, axis=1).any():
        return np.nan
    if not family.has_intercept:
        return float(_fitted(response, predicted).coefs[0, 1])
    if family.link.is_linear:
        centred = predicted[0] - np.average(predicted[0], weights=weights)
        return float(weights @ (centred * observed[0]) / (weights @ centred**2))
    weights = np.tile(weights, len(predicted))
    study, y = Study(weights, np.ones(len(weights))), observed.ravel()
    if family.link.is_unbounded:
        line = np.log(np.maximum(predicted, 1e-12 * predicted.mean()))
        simple = Response(Poisson(), Target(y / y.mean()), study)
    else:
        line, simple = logit(predicted.clip(1e-9, 1 - 1e-9)), Response(Logistic(), Target(y), study)
    classes = np.repeat(np.eye(len(predicted))[1:], predicted.shape[1], axis=1)
    return float(_fitted(simple, np.vstack([line.ravel(), classes])).coefs[0, 1])


def _members(predicted: Array, weights: Array, count: int) -> Array:
    """(group, row): whether it is in each of about so many groups of equal weight."""
    order = np.argsort(predicted, kind="stable")
    shares = np.cumsum(weights[order]) / weights.sum()
    codes = np.searchsorted(
        np.interp(np.arange(1, count) / count, shares, predicted[order]), predicted
    )
    return np.asarray(codes == np.unique(codes)[:, None])


def _group_means(response: Response, members: Array, observed: Array, level: float) -> Array:
    """(observed | low | high, group). A share gets Jeffreys's interval, at its effective size."""
    study = response.study
    shares = members * study.weights / (members @ study.weights)[:, None]
    means, ends = shares @ observed, np.array(interval_ends(level))[:, None]
    units = Units(replace(study, unit_strata=None), np.arange(len(observed)), study.weights)
    variances = (units.deviations(units.totals(shares * (observed - means[:, None]))) ** 2).sum(
        axis=1
    )
    if response.family.has_classes:
        sizes = members @ study.weights if units.are_rows else members.sum(axis=1)
        sizes = np.minimum(sizes, (means * (1 - means) + 1e-12) / (variances + 1e-12 / sizes))
        bounds = betaincinv(means * sizes + 0.5, (1 - means) * sizes + 0.5, ends)
        return np.array([means, np.minimum(bounds[0], means), np.maximum(bounds[1], means)])
    sizes = np.maximum((units.totals(shares) > 0) @ units.counts, 2)
    errors = np.sqrt(variances * sizes / (sizes - 1))
    return np.vstack([means, means + stdtrit(sizes - 1, ends) * errors])


def _group_contrasts(response: Response, members: Array, mean: float, level: float) -> Array:
    """The same without a baseline: each group's η against their mean, which is as predicted."""
    model = _fitted(response, members[1:] * 1.0)
    contrasts = (np.eye(len(members)) - members @ response.weights / response.weights.sum())[:, 1:]
    errors = np.sqrt(np.diag(contrasts @ model.whitened[0].covariance[1:, 1:] @ contrasts.T))
    steps = np.append(0, ndtri(interval_ends(level)))[:, None]
    return np.asarray(mean + contrasts @ model.coefs[0, 1:] + steps * errors)


def _groups(response: Response, predicted: Array, observed: Array, level: float) -> Array:
    family, weights = response.family, response.weights
    count = int(np.clip(weights.sum() // ROWS_A_GROUP, 2, MOST_GROUPS))
    if not family.has_intercept:
        count = min(count, MOST_GROUPS_OF_EVENTS)
    groups = np.full((len(predicted), count, 4), np.nan)
    for own, values, seen in zip(groups, predicted, observed, strict=True):
        members = _members(values, weights, count)
        own[: len(members), 0] = members @ (weights * values) / (members @ weights)
        if family.has_intercept:
            own[: len(members), 1:] = _group_means(response, members, seen, level).T
        elif len(members) > 1:
            mean = float(np.average(values, weights=weights))
            own[: len(members), 1:] = _group_contrasts(response, members, mean, level).T
    return groups


def judged(response: Response, predicted: Array, level: float, rng: np.random.Generator) -> Heldout:
    """`predicted` are (output, row). They and the target are in the data's units, with offsets."""
    family, target, study = response.family, response.target, response.study
    rows, offset = np.arange(len(target.y)), family.has_noise * target.offset
    scored = replace(target, y=target.y - offset, offset=0.0) if family.has_noise else target

    def score_at(factors: Array) -> float:
        return family.heldout_score(
            scored, study, rows, study.weights * factors, predicted - offset
        )

    units = study.units
    if units is None and family.target == "binary":
        units = study.strata  # a matched set is drawn whole
    with np.errstate(divide="ignore"):  # a class may have no row here
        score, low, high = with_interval(score_at, units, study.copies, level, rng)
    if family.is_separable:  # a few rows can be in the right order by luck
        sizes = np.bincount((target.y > 0) * 1, study.weights, 2)
        fewest = sizes[1] if family.target == "times" else max(sizes.min(), 1)
        low = min(low, ((1 - level) / 2) ** (1 / fewest)) if score > 1 - 1e-12 else low
    observed = target.y[None] * 1.0
    if len(predicted) > 1:
        observed = (target.y == np.arange(len(predicted))[:, None]) * 1.0
    shown = slice(-1 if len(predicted) == 2 else 0, None)
    seen = predicted[shown].clip(*target.limits), observed[shown]
    return Heldout(score, low, high, _slope(response, *seen), _groups(response, *seen, level))
