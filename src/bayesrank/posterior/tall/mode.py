"""A point in the thick of the posterior, by Newton's method under a normal prior for each part."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from bayesrank._support.arrays import Array
from bayesrank.families.base import joint_log_likelihood
from bayesrank.posterior.tall.expansion import Expansion, Rows
from bayesrank.quickfit.rows import sample_of_rows
from bayesrank.samplers.model import Model

MOST_STEPS, MOST_HALVINGS, VARIANCE_PASSES = 30, 25, 2
NEAR = 0.5  # the squared distance from the mode that is left, in standard deviations a coefficient
LONG_STEP, MOST_OF_LONG_STEPS = 0.7, 2.0  # of η, and the squared distance in all such rows
FIRST_VARIANCE = 0.3  # of each part of η


class NotQuadratic(ArithmeticError):
    """The likelihood is too far from a quadratic."""


@dataclass(frozen=True)
class Laplace:
    """A normal approximation of the posterior, in the variables of an expansion."""

    expansion: Expansion
    variances: Array  # (predictor, part)
    precisions: Array  # of the coefficients' priors
    factor: Array  # the lower Cholesky factor of the precision
    step: Array  # from the expansion's point to the mean

    @classmethod
    def of(cls, expansion: Expansion, variances: Array, model: Model) -> "Laplace":
        gradient, hessian = expansion.derivatives
        shrunk = model.design.per_column(1 / variances + model.slabs)
        precisions = np.hstack([shrunk, np.tile(model.fixed_precisions, (len(shrunk), 1))])
        free = np.zeros(len(expansion.directions))
        precision, size = hessian + np.diag(np.append(precisions, free)), precisions.size
        factor, fault = lapack.dpotrf(precision, lower=True)
        if fault > size:  # far from a good fit, it is concave only in coefficients or parameters
            precision[size:, :size] = 0
            factor, fault = lapack.dpotrf(precision, lower=True)
        if fault or not np.isfinite(factor).all():
            raise NotQuadratic
        pull = gradient - np.append(precisions * expansion.coefs, free)
        return cls(expansion, variances, precisions, factor, cho_solve((factor, True), pull))

    def _as_coefs(self, variables: Array) -> Array:
        coefs = self.expansion.coefs
        return variables[..., : coefs.size].reshape(*variables.shape[:-1], *coefs.shape)

    @property
    def mean(self) -> Array:
        return self.expansion.coefs + self._as_coefs(self.step)

    @property
    def is_near(self) -> bool:
        """On average, and for the rows that still move far, as a level without events does."""
        if ((self.step @ self.factor) ** 2).sum() >= NEAR * len(self.step):
            return False
        expansion = self.expansion
        falls = expansion.falls(expansion.rows.eta(self._as_coefs(self.step)))
        steps = falls / expansion.own_curvatures
        is_long = np.abs(steps) > LONG_STEP * expansion.unit_of_eta
        return bool((falls * steps)[is_long].sum() < MOST_OF_LONG_STEPS)

    def deviations(self, count: int, rows: Rows, rng: np.random.Generator) -> Array:
        """Draws of the coefficients less their mean. Far rows get the usual information."""
        size, weights = self.mean.size, rows.response.weights
        precision = self.factor @ self.factor.T
        if len(rows.far):
            usual = self.expansion.curvatures.sum(axis=2, keepdims=True) / weights.sum()
            far = rows.on_rows(rows.far, weights[rows.far])
            precision[:size, :size] += far.hessian(usual * far.response.weights)
        normal, factor = rng.standard_normal((len(self.step), count)), np.linalg.cholesky(precision)
        return self._as_coefs(solve_triangular(factor, normal, lower=True, trans="T").T)

    def with_likelier_variances(self, model: Model) -> "Laplace":
        """A step of expectation and maximisation."""
        spreads = (lapack.dtrtri(self.factor, lower=True)[0] ** 2).sum(axis=0)
        squares = (self.mean**2 + self._as_coefs(spreads))[:, : model.design.n_columns]
        return Laplace.of(self.expansion, model.design.importance(squares), model)

    def next_expansion(self) -> Expansion:
        """As much of the step as raises the posterior."""
        old, change = self.expansion, self._as_coefs(self.step)
        along, steps = old.rows.eta(change), self.step[change.size :]

        def height(share: float) -> float:
            eta = old.eta + share * along
            total = joint_log_likelihood(old.likelihood, eta)
            if len(steps):
                total += old.height(eta, share * steps) - old.height(eta, 0 * steps)
            return total - (self.precisions * (old.coefs + share * change) ** 2).sum() / 2

        here = height(0)
        for share in 0.5 ** np.arange(MOST_HALVINGS):
            if height(share) > here:
                parameters = old.parameters + share * steps @ old.directions
                return Expansion(old.rows, old.coefs + share * change, parameters)
        raise NotQuadratic


def _settled(expansion: Expansion, variances: Array, model: Model) -> Laplace:
    rows, family = expansion.rows, model.family
    for _ in range(MOST_STEPS):
        if family.has_precision:  # far from its mode, its curvature can have any sign
            arguments = rows.response.target, rows.response.study, expansion.eta
            parameters = family.fitted_parameters(*arguments, expansion.parameters)
            expansion = Expansion(rows, expansion.coefs, parameters)
        laplace = Laplace.of(expansion, variances, model)
        for _ in range(VARIANCE_PASSES):
            laplace = laplace.with_likelier_variances(model)
        if laplace.is_near:
            return laplace
        expansion, variances = laplace.next_expansion(), laplace.variances
    raise NotQuadratic


def approximate(rows: Rows, model: Model, near: Laplace | None = None) -> Laplace:
    """The long first steps are made on a sample, unless another imputation's is `near`."""
    if near is not None:
        with suppress(NotQuadratic):
            start = Expansion(rows, near.mean, near.expansion.parameters)
            return _settled(start, near.variances, model)
    response, p = rows.response, rows.design.n_columns
    coefs = np.zeros((response.n_predictors, p + len(rows.fixed)))
    coefs[:, p] = response.intercepts / rows.fixed[0, 0]
    parameters = model.family.empty_parameters(model.response.target, model.study)
    variances = np.full((len(coefs), rows.design.n_features), FIRST_VARIANCE * model.n_rows)
    some, weights = sample_of_rows(rows.design, response)
    if (share := len(some) / rows.design.n_rows) < 1:
        # With weights of about one, the prior counts as it should for so few rows.
        sample = rows.on_rows(some, weights * share)
        last = _settled(Expansion(sample, coefs, parameters), variances, model).next_expansion()
        coefs, parameters = last.coefs, last.parameters
    return _settled(Expansion(rows, coefs, parameters), variances, model)
