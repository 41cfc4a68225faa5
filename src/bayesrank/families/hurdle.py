"""Zeros beside amounts or counts, in two parts: whether there is any, and how much if there is.

The first part is logistic. The second is another family's, with no weight for the rows of zeros.
Each has its own predictor, and `focus` turns the likelihood into that of either.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.special import expit

from bayesrank._native.kernel import address_of, kernel
from bayesrank._native.memory import copy
from bayesrank._native.structs import Matrix
from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Likelihood, Target, focus, log_likelihood
from bayesrank.families.dispersed import Dispersed
from bayesrank.families.gamma import Gamma
from bayesrank.families.links import Link
from bayesrank.families.logistic import Logistic
from bayesrank.families.truncated import Truncated
from bayesrank.study import Study

ANY, AMOUNT = range(2)
# Rows of `numbers`. Two are the second part's own, and each part then has a target and weights.
TARGETS, WEIGHTS = 2, 4
NUDGE = 1e-3

_any_log_likelihood = Logistic.precise_log_likelihood
_any_derivatives = Logistic.kernels["derivatives"]
_amount_log_likelihood = Gamma.kernels["log_likelihood"]
_amount_derivatives = Gamma.kernels["derivatives"]
_count_log_likelihood = Truncated.kernels["log_likelihood"]
_count_derivatives = Truncated.kernels["derivatives"]


@kernel
def _take_rows(rows: Likelihood, k: int) -> None:
    copy(rows.y, rows.numbers[TARGETS + k], rows.size)
    copy(rows.weights, rows.numbers[WEIGHTS + k], rows.size)
    if k == ANY:
        rows.log_likelihood = address_of(_any_log_likelihood)
        rows.derivatives = address_of(_any_derivatives)


@kernel
def _focus_with_amounts(rows: Likelihood, etas: Matrix, k: int) -> None:
    rows.log_likelihood = address_of(_amount_log_likelihood)
    rows.derivatives = address_of(_amount_derivatives)
    _take_rows(rows, k)


@kernel
def _focus_with_counts(rows: Likelihood, etas: Matrix, k: int) -> None:
    rows.log_likelihood = address_of(_count_log_likelihood)
    rows.derivatives = address_of(_count_derivatives)
    _take_rows(rows, k)


@kernel
def _joint(rows: Likelihood, etas: Matrix) -> float:
    """It leaves the focus on the second part, whose parameter is updated next."""
    total = 0.0
    for k in range(AMOUNT + 1):
        focus(rows.focus, rows, etas, k)
        total += log_likelihood(rows.log_likelihood, rows, etas[k])
    return total


class TwoParts(Link):
    """Its η may have the parts' predictors after others, and only those two count."""

    scale = "the log of the mean {target}"
    importance = (
        "the variance of a feature's part of the logarithm of the expected value, to which both "
        "parts of the model add by their average slopes"
    )
    parts = ("any", "amount")
    is_unbounded = True

    def __init__(self, of_amount: Link) -> None:
        self.of_amount = of_amount

    def mean(self, eta: Array, parameters: Array) -> Array:
        return expit(eta[:, -2:-1]) * self.of_amount.mean(eta[:, -1:], parameters)


def _whether(target: Target) -> Target:
    return Target((target.y > 0).astype(float))


def _how_much(target: Target, study: Study) -> tuple[Target, Study]:
    """Zeros become any valid amount, and lose their weight."""
    is_any = target.y > 0
    amounts = np.where(is_any, target.y, target.y[is_any].min(initial=max(target.y.max(), 1)))
    return Target(amounts, ceiling=target.ceiling), replace(study, weights=study.weights * is_any)


class Hurdle(Family):
    name = "hurdle"
    description = "hurdle model, with a logistic part for any amount and a gamma part for its size"
    target = "mixed"
    second: ClassVar[Dispersed] = Gamma()
    link = TwoParts(second.link)
    ratio = "mean_ratio"
    default_slab = Logistic.default_slab
    has_precision = True
    kernels = second.kernels | {"focus": _focus_with_amounts, "joint": _joint}

    def parameter_names(self, target: Target) -> tuple[str, ...]:
        return self.second.parameter_names(target)

    def empty_parameters(self, target: Target, study: Study) -> Array:
        return self.second.empty_parameters(*_how_much(target, study))

    def first_parameters(self, rng: np.random.Generator, target: Target, study: Study) -> Array:
        return self.second.first_parameters(rng, target, study)

    def fitted_parameters(
        self, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Array:
        return self.second.fitted_parameters(*_how_much(target, study), eta[AMOUNT:], parameters)

    def intercepts(self, target: Target, study: Study) -> Array:
        first = Logistic().intercepts(_whether(target), study)
        return np.append(first, self.second.intercepts(*_how_much(target, study)))

    def part_slopes(self, target: Target, study: Study) -> Array:
        """The first is the mean of 1 − P(any), and so the share of zeros whatever the model."""
        eta = self.intercepts(target, study)[AMOUNT] + np.array([0, NUDGE])
        means = self.second.link.mean(eta, self.empty_parameters(target, study)).ravel()
        return np.array([study.average(target.y == 0), np.log(means[1] / means[0]) / NUDGE])

    def likelihood(self, target: Target, study: Study, parameters: Array) -> Likelihood:
        rows, n = self.second.likelihood(*_how_much(target, study), parameters), len(target.y)
        numbers = np.zeros((WEIGHTS + 2, n))
        if rows.numbers is not None:
            numbers[:TARGETS, : rows.numbers.shape[1]] = rows.numbers
        numbers[TARGETS:] = target.y > 0, rows.y[:n], study.weights, rows.weights
        return replace(rows, n_predictors=2, numbers=numbers, **self.kernels)

    def log_posterior(self, target: Target, study: Study, eta: Array, parameters: Array) -> float:
        return self.second.log_posterior(*_how_much(target, study), eta[AMOUNT:], parameters)

    def scores(self, target: Target, study: Study) -> Array:
        second = self.second.scores(*_how_much(target, study)) * (target.y > 0)
        return np.vstack([Logistic().scores(_whether(target), study), second])

    def baseline(self, target: Target, study: Study) -> Array:
        return np.full((1, len(target.y)), study.average(target.y))

    def cdf(self, values: Array, eta: Array, parameters: Array) -> Array:
        return 1 - expit(eta[ANY]) * (1 - self.second.cdf(values, eta[AMOUNT:], parameters))

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        is_any = rng.random(eta.shape[1]) < expit(eta[ANY])
        amounts = self.second.simulate(rng, target, study, eta[AMOUNT:], parameters).y
        return replace(target, y=amounts * is_any)


class CountHurdle(Hurdle):
    description = (
        "hurdle model, with a logistic part for any count and a zero-truncated negative binomial "
        "part for its size"
    )
    second = Truncated()
    link = TwoParts(second.link)
    default_slab = second.default_slab
    kernels = second.kernels | {"focus": _focus_with_counts, "joint": _joint}
