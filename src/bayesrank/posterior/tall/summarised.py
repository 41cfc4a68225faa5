"""A model of a few rows that has the posterior of a tall one.

Rows whose η is too uncertain for a quadratic, such as those of rare levels, stay exact. The rest
become a quadratic whose slope is their mean slope over the posterior, which corrects for skew.
The family's own parameters are integrated out, and drawn afterwards given the coefficients.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers
from bayesrank.design import Design
from bayesrank.families import Logistic
from bayesrank.families.base import joint_log_likelihood
from bayesrank.posterior.tall.exact_rows import balanced_rows, rows_needed, separated_rows
from bayesrank.posterior.tall.expansion import ROUNDING, Expansion, Rows
from bayesrank.posterior.tall.mode import NotQuadratic, approximate
from bayesrank.posterior.tall.parameters import Parameters
from bayesrank.posterior.tall.random_effects import count_columns
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.summary import Quadratic, Summary, joint_fit

FEWEST_ROWS, ROWS_A_COEFFICIENT, MOST_COEFFICIENTS, MOST_PARAMETERS = 4000, 16, 3000, 15
FEWEST_DRAWS, MOST_DRAWS, DRAWN_CELLS = 8, 48, 5e6
FIRST_MOST_EXACT = 1400
MOST_EXACT_SHARE = 0.35  # of the rows. With more, a summary would save nothing
SCATTER = 2.0  # of the chains' starts, in standard deviations
SAMPLING_ERROR = 0.18  # of the spread that is allowed, from the choice of exact rows
CURVED = 0.1  # the share of a row's change in slope that a quadratic misses
NEGLIGIBLE = 0.15  # a standard deviation of the log likelihood that is missed
#: A standard deviation of log weights. Among many coefficients, it is the second for each.
MOST_SPREAD, MOST_SHIFT = 0.7, 0.05
LEAST_SHARE, MOST_DRIFT = 0.02, 5.0  # of the curvature, where the exact rows have taken all of it


def is_worth_summarising(model: Model) -> bool:
    """Gaussian rows have an exact summary."""
    count = model.n_predictors * (model.design.n_columns + len(model.fixed)) + count_columns(model)
    if model.family.has_noise or count > MOST_COEFFICIENTS:
        return False
    is_tall = model.design.n_rows >= max(FEWEST_ROWS, ROWS_A_COEFFICIENT * count)
    return is_tall and len(model.response.parameter_names) <= MOST_PARAMETERS


def _n_draws(rows: Rows) -> int:
    cells = rows.design.n_rows * rows.response.n_predictors
    return int(np.clip(DRAWN_CELLS / cells, FEWEST_DRAWS, MOST_DRAWS))


def _most_spread(n_coefficients: int) -> float:
    return max(MOST_SPREAD, MOST_SHIFT * n_coefficients**0.5)


def _explore(expansion: Expansion, draws: Array) -> tuple[Array, Array, Array]:
    """The draws' mean slopes, the log likelihood that each row would miss, and variances of η."""
    rows, count = expansion.rows, len(draws)
    base, means = expansion.slopes_at(expansion.eta), np.zeros(expansion.eta.shape)
    sizes, linear, totals = np.zeros(base.shape[1]), np.zeros(base.shape[1]), []
    squares = np.zeros(base.shape)
    for eta in rows.etas(draws):
        slopes, steps = expansion.slopes_at(eta), eta - expansion.eta
        means += slopes / count
        falls = expansion.falls(steps)
        squares += falls**2
        missed = np.einsum("ki,ki->i", slopes - base + falls, steps)
        sizes += np.abs(missed)
        linear += np.einsum("ki,ki->i", falls, steps)
        totals.append(missed.sum() / 3)
    is_needed = rows.are_independent and np.std(totals) > NEGLIGIBLE
    needs = sizes / (3 * count) * (sizes > CURVED * np.abs(linear)) * is_needed
    return means, needs, squares / count / expansion.own_curvatures**2


def _concave(whole: Array, taken: Array, gradient: Array) -> tuple[Array, Array]:
    """`whole` less `taken`, with enough curvature to bound the `gradient`, which comes second."""
    sizes, axes = np.linalg.eigh(whole)
    is_real = sizes > ROUNDING * sizes[-1]
    to_unit, back = (
        axes[:, is_real] / sizes[is_real] ** 0.5,
        axes[:, is_real] * sizes[is_real] ** 0.5,
    )
    lost, turn = np.linalg.eigh(to_unit.T @ taken @ to_unit)
    slopes, back = gradient @ to_unit @ turn, back @ turn
    left = np.maximum(1 - lost, np.clip(np.abs(slopes) / MOST_DRIFT, 1e-6, LEAST_SHARE))
    return (back * left) @ back.T, back @ slopes


def _made_rows(
    root: Array, hessian: Array, slopes: Array, first: int, stretch: float
) -> tuple[Array, Quadratic]:
    """For  slopes'u − u' hessian u / 2,  where u is `root` times each predictor's coefficients.

    Each block is turned so that its rows are independent, and divided by `stretch`.
    """
    size, count = len(root), len(hessian) // len(root)
    blocks = [slice(k * size, (k + 1) * size) for k in range(count)]
    turn = block_diag(*(np.linalg.eigh(hessian[own, own])[1] for own in blocks))
    coupling = turn.T @ hessian @ turn * stretch**2
    weights = np.maximum(np.diag(coupling), ROUNDING).reshape(count, size)
    for own in blocks:
        coupling[own, own] = 0
    quadratic = Quadratic(
        first, size, (slopes @ turn * stretch).reshape(count, size), weights, coupling
    )
    return turn.T @ np.tile(root, (count, 1)) / stretch, quadratic


@dataclass(frozen=True)
class Summarised:
    model: Model
    expansion: Expansion
    parameters: Parameters
    #: Whether it seemed to need a large sample of exact rows, as it does around poor draws.
    is_doubtful: bool

    @classmethod
    def of(
        cls, models: list[Model], rng: np.random.Generator, workers: Workers
    ) -> list["Summarised"]:
        """One for each imputation."""
        summaries, laplace = [], None
        for model in models:
            rows = Rows.of(model, workers)
            laplace = approximate(rows.without_far(), model, laplace)
            deviations = laplace.deviations(_n_draws(rows) // 2, rows, rng)
            around = laplace.mean, deviations, laplace.mean + SCATTER * deviations
            summaries.append(cls._around(model, rows, laplace.expansion, *around, rng, 0))
        return summaries

    def refined(self, batch: Batch, rng: np.random.Generator, failures: int) -> "Summarised":
        """Made again around draws of this one, with more exact rows for each failed check."""
        rows, coefs = self.expansion.rows, self._coefs(batch)
        mean, some = coefs.mean(axis=0), rng.permutation(coefs)[: _n_draws(rows) // 2]
        expansion = Expansion(rows.without_far(), mean, batch.parameters.mean(axis=0))
        return self._around(self.model, rows, expansion, mean, some - mean, some, rng, failures)

    @classmethod
    def _around(
        cls,
        model: Model,
        rows: Rows,
        expansion: Expansion,
        mean: Array,
        deviations: Array,
        starts: Array,
        rng: np.random.Generator,
        failures: int,
    ) -> "Summarised":
        """`expansion` leaves out the far rows. `deviations` are those of draws from their mean."""
        size = mean.size
        hessian = expansion.derivatives[1]
        parameters, cross = Parameters.of(expansion, mean, deviations), hessian[size:, :size]

        draws = mean + np.concatenate([deviations, -deviations])
        slopes, needs, variances = _explore(expansion, draws)
        sure = np.union1d(rows.far, separated_rows(expansion, variances))
        if len(sure) and not rows.are_independent:  # none can stay exact without the others
            raise NotQuadratic
        needs[sure] = 0
        wanted = rows_needed(needs, SAMPLING_ERROR * _most_spread(size) / 2**failures)
        if wanted + len(sure) > MOST_EXACT_SHARE * len(needs):
            raise NotQuadratic
        room = min(wanted, FIRST_MOST_EXACT * 2**failures)
        chosen, counts, taken = balanced_rows(expansion, needs, room, sure, rng)
        exact = rows.on_rows(chosen, model.response.weights[chosen] * counts)
        slopes[:, chosen] *= 1 - counts
        pull = rows.gradient(slopes).ravel() - parameters.steps @ cross

        # In these units the columns are orthonormal, and the made rows keep their inner products.
        root = rows.root
        inverse = np.kron(np.eye(len(mean)), np.linalg.pinv(root))
        whole = hessian[:size, :size] - cross.T @ parameters.dependence
        left, pull = _concave(
            inverse.T @ whole @ inverse, inverse.T @ taken @ inverse, pull @ inverse
        )
        stretch = math.sqrt(model.n_rows / len(root))
        at_zero = pull + left @ (mean @ root.T).ravel()
        made, quadratic = _made_rows(root, left, at_zero, len(chosen), stretch)

        p = model.design.n_columns
        own = np.vstack([exact.design.read(np.arange(p)), exact.fixed]).T
        values = np.vstack([own, made])
        weights = np.append(np.zeros(len(own)), np.full(len(made), stretch**2 / len(mean)))
        information = np.einsum("kki", expansion.curvatures).sum() / model.n_rows / len(mean)
        # Without exact rows, any family's kernels will do.
        of_exact = (
            exact.response if rows.are_independent else replace(exact.response, family=Logistic())
        )
        small = replace(
            model,
            design=Design.of(values[:, :p], model.design.starts, weights),
            fixed=values[:, p:].T.copy(),
            summary=Summary(of_exact, expansion.parameters, quadratic, float(information), starts),
        )
        is_doubtful = max(wanted, len(chosen) - len(sure)) > FIRST_MOST_EXACT
        return cls(small, replace(expansion, rows=rows), parameters, is_doubtful)

    def _coefs(self, batch: Batch) -> Array:
        return np.concatenate([batch.coefs, batch.fixed], axis=2)

    def batch(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """With draws of the family's parameters."""
        assert self.model.summary is not None
        monitors = batch.monitors.copy()
        monitors[:, 1] = 1 / self.model.summary.information
        steps = self.parameters.draw(self._coefs(batch), rng)
        parameters = self.expansion.parameters + steps @ self.expansion.directions
        return batch._replace(monitors=monitors, parameters=parameters)

    def log_weights(self, batch: Batch) -> Array:
        """The importance weights that would take these draws to the true posterior."""
        expansion, model, coefs = self.expansion, self.model, self._coefs(batch)
        assert model.summary is not None
        steps = (batch.parameters - expansion.parameters) @ np.linalg.pinv(expansion.directions)
        weights = -self.parameters.log_densities(coefs, steps)
        small = replace(expansion.rows, design=model.design, fixed=model.fixed)
        summary, quadratic = model.summary.likelihood(), model.summary.quadratic
        for at, (eta, made) in enumerate(
            zip(expansion.rows.etas(coefs), small.etas(coefs), strict=True)
        ):
            weights[at] += joint_log_likelihood(expansion.likelihood, eta)
            weights[at] -= joint_fit(summary, quadratic, np.ascontiguousarray(made))
            if steps.shape[1]:
                weights[at] += expansion.height(eta, steps[at]) - expansion.height(
                    eta, 0 * steps[at]
                )
        return weights

    def remarks(self, batch: Batch) -> list[Note]:
        response, etas = self.model.response, self.expansion.rows.eta(self._coefs(batch)[:2])
        return response.family.remarks(response.target, response.study, etas, batch.parameters)


def are_faithful(summaries: list[Summarised], draws: list[Batch]) -> bool:
    """Whether the importance weights of these draws, for each imputation, are about even."""
    variances = []
    for summary, batch in zip(summaries, draws, strict=True):
        step = len(batch.coefs) * len(draws) // (2 * _n_draws(summary.expansion.rows)) + 1
        some = batch.at(slice(None, None, min(step, len(batch.coefs) // 4)))
        variances.append(summary.log_weights(some).var(ddof=1))
    return bool(np.mean(variances) < _most_spread(summaries[0].expansion.coefs.size) ** 2)
