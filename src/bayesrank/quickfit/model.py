"""A penalised regression on a few columns, fitted by Newton's method.

It needs only a family's slopes and curvatures, so it serves every family.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design.weighting import Weighting
from bayesrank.families import Family, Response
from bayesrank.quickfit.ridge import RidgePath
from bayesrank.quickfit.whitened import PenalisedFit
from bayesrank.samplers.model import ADJUSTED_SD, NOISE_FLOOR
from bayesrank.study import Study, Whitening
from bayesrank.study.covariance import Covariance
from bayesrank.study.units import Units

MOST_STEPS, DONE = 25, 0.05  # the deviance that another step would gain
SETTLING_PASSES = 6
DEAR_CELLS = 100_000  # of columns, which are then not whitened afresh in every step
LEAST_CURVATURE = 1e-6  # of the mean, if a covariance has to divide by it
CLUSTER_VARIANCES = np.geomspace(1e-6, 1e2, 41)


@dataclass(frozen=True)
class QuickModel:
    """η = rest + the clusters' intercepts + coefs @ columns, on some or all of the rows."""

    response: Response
    parameters: Array
    rows: Array
    weights: Array  # how many rows each stands for
    columns: Array  # (column, row)
    origins: Array  # each column's number in the design, or -1
    precisions: Array
    coefs: Array  # (predictor, column)
    rest: Array | float = 0.0  # (predictor, row)
    noise: float = (
        1.0  # the variance of the errors, if the family has them, or else their dispersion
    )
    intercepts: Array | float = 0.0  # for each row, what random effects add
    cluster_variance: float = 0.0

    @classmethod
    def empty(
        cls, response: Response, fixed: Array, sample: tuple[Array, Array] | None = None
    ) -> "QuickModel":
        """Not yet fitted. `fixed` has every row of the intercept's column, then the adjusters'.

        A `sample` is some rows and their weights.
        """
        rows, weights = sample or (np.arange(len(response.y)), response.weights)
        coefs = np.zeros((response.n_predictors, len(fixed)))
        coefs[:, 0] = response.intercepts / fixed[0, 0]
        return cls(
            response,
            response.family.empty_parameters(response.target, response.study),
            rows,
            weights,
            columns=fixed[:, rows],
            origins=np.full(len(fixed), -1),
            precisions=np.full(len(fixed), 1 / (weights.sum() * ADJUSTED_SD**2)),
            coefs=coefs,
        )

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def study(self) -> Study:
        return self.response.study

    @property
    def is_sample(self) -> bool:
        return len(self.rows) < len(self.response.y)

    @cached_property
    def on_rows(self) -> Response:
        """The response of just its rows, with their weights."""
        return self.response.on_rows(self.rows, self.weights) if self.is_sample else self.response

    @cached_property
    def covariance(self) -> Covariance | None:
        """The study's, on these rows."""
        whole = self.study.covariance
        return whole.on_rows(self.rows) if whole and self.is_sample else whole

    @cached_property
    def related(self) -> Array | None:
        """As the study's, on these rows."""
        codes = self.study.related
        if codes is None or not self.is_sample:
            return codes
        return np.unique(codes[self.rows], return_inverse=True)[1]

    @cached_property
    def units(self) -> Units:
        return Units(self.study, self.rows, self.weights)

    @property
    def eta(self) -> Array:
        return self.rest + self.intercepts + self.coefs @ self.columns

    @property
    def errors(self) -> Array:
        """Of a numeric target."""
        return self.response.y[self.rows] - self.eta[0]

    @property
    def class_share(self) -> float:
        """K classes have only K - 1 free predictors."""
        return self.response.n_free / len(self.coefs)

    @cached_property
    def contrast_matrix(self) -> Array:
        """(contrast, predictor)"""
        return self.response.contrasts(np.eye(len(self.coefs)))

    def derivatives(self, eta: Array | None = None) -> tuple[Array, Array]:
        """The slopes and curvatures of the log likelihood, as (predictor, row)."""
        eta = self.eta if eta is None else eta
        if self.family.has_noise:  # a robust family pulls in its outliers, as Huber's loss does
            precisions = self.weights[None] / self.noise
            return precisions * self.family.typical(self.response.y[self.rows] - eta[0]), precisions
        slopes, curvatures = self.on_rows.derivatives(eta, self.parameters)
        return slopes, np.maximum(curvatures, 1e-12)

    def hessians(self, curvatures: Array) -> Array:
        """(predictor, column, column)"""
        grams = (each @ each.T for each in (self.columns * np.sqrt(c) for c in curvatures))
        # Identical columns in a perfect fit would swamp the precisions.
        return np.array([g + np.diag(self.precisions + 1e-12 * np.diag(g)) for g in grams])

    @property
    def _done(self) -> float:
        """A sample knows the coefficients less well than its weights say."""
        return DONE * len(self.response.y) / len(self.rows)

    @property
    def _steps_a_gram(self) -> int:
        return 1 if self.columns.size < DEAR_CELLS else 3

    def refitted(self, kept: Array | float = 1.0) -> "QuickModel":
        """With the best coefficients. `kept` is the share of each row that stays in."""
        if self.covariance is not None:
            return self._refitted_by_whitening(self.covariance, kept)
        model, inverses = self, None
        for _ in range(MOST_STEPS):
            slopes, curvatures = model.derivatives()
            gradient = (slopes * kept) @ self.columns.T - self.precisions * model.coefs
            if (
                inverses is not None
                and np.einsum("ki,kij,kj", gradient, inverses, gradient) < self._done
            ):
                break
            if inverses is None or not self.family.has_noise:
                inverses = np.linalg.inv(model.hessians(curvatures * kept))
            step = self.class_share * np.einsum("kij,kj->ki", inverses, gradient)
            if not self.family.has_noise:  # a long step on a log scale overshoots
                reach = 2 + np.abs(model.coefs @ self.columns) / 2
                step /= max(1, (np.abs(step @ self.columns) / reach).max())
            model = replace(model, coefs=model.coefs + step)
        return model

    def _refitted_by_whitening(self, covariance: Covariance, kept: Array | float) -> "QuickModel":
        """Generalised least squares, on working errors that are renewed until they settle."""
        model, gains = self, []
        for number in range(1 if self.family.is_gaussian else MOST_STEPS):
            ((whitening, errors),) = model.working_errors()
            if number % self._steps_a_gram == 0:
                columns = whitening(self.columns) * np.sqrt(kept)
                gram = columns @ columns.T
                inverse = np.linalg.inv(gram + np.diag(self.precisions + 1e-12 * np.diag(gram)))
            slopes = whitening.transposed(whitening(errors) * kept)
            step = inverse @ (self.columns @ slopes - self.precisions * model.coefs[0])
            if covariance.is_marginal and not self.family.has_noise:
                # A long memory leaves the level all but free, so it is that of the rows.
                left = np.average(errors - step @ self.columns, weights=whitening.precisions)
                step[0] += left / self.columns[0, 0]
            change, moves = step @ self.columns, np.zeros(len(errors))
            if not covariance.is_marginal:
                parts = zip(
                    covariance.effects,
                    covariance.predicted(whitening, errors - change),
                    strict=True,
                )
                moves += sum(effect.of_rows(coefs) for effect, coefs in parts) - model.intercepts
            length = 1.0
            if not self.family.has_noise:  # a long step on a log scale overshoots
                length /= max(1, (np.abs(change + moves) / (2 + np.abs(model.eta[0]) / 2)).max())
            intercepts = model.intercepts + length * moves
            model = replace(model, coefs=model.coefs + length * step, intercepts=intercepts)
            gains.append(whitening.precisions @ (change + moves) ** 2)
            if gains[-1] < self._done:
                break
        if covariance.is_marginal and self.family.is_separable and gains[-1] > min(gains):
            return self._refitted_as_independent(kept)
        return model

    def _refitted_as_independent(self, kept: Array | float) -> "QuickModel":
        """For when the steps run away, as one surprising row then outweighs all its neighbours.

        This fit always exists, and it estimates the same effects in the population.
        """
        plain = replace(self, response=self.response.without_covariance())
        return replace(self, coefs=plain.refitted(kept).coefs)

    def with_noise(self, used: float = 0.0) -> "QuickModel":
        """With the variance of its errors, of which the clusters have `used` so many."""
        if self.covariance is not None and self.covariance.is_marginal:
            ((whitening, errors),) = self.working_errors()
            count = self.weights.sum() if self.family.has_noise else len(self.rows)
            variance = self.noise * (whitening(errors) ** 2).sum() / count
            return replace(self, noise=max(float(variance), NOISE_FLOOR))
        if not self.family.has_noise:
            return self
        variance = np.average(self.family.typical(self.errors) ** 2, weights=self.weights)
        left = max(1 - used / self.weights.sum(), 0.01)
        return replace(self, noise=max(float(variance) / left, NOISE_FLOOR))

    def working_errors(self) -> list[tuple[Whitening, Array]]:
        """For each predictor, the errors of the least squares that is locally this model."""
        slopes, curvatures = self.derivatives()
        if self.covariance is not None:
            curvatures = curvatures[0]
            if not self.family.has_noise:
                arguments = self.on_rows.target, self.on_rows.study, self.eta, self.parameters
                curvatures = self.family.expected_curvatures(*arguments)
            curvatures = np.maximum(curvatures, LEAST_CURVATURE * curvatures.mean() + 1e-300)
            precisions = curvatures if self.family.has_noise else curvatures / self.noise
            return [
                (self.covariance.whitening(precisions), slopes[0] / curvatures + self.intercepts)
            ]
        errors = slopes / curvatures + self.intercepts
        whitenings = (self.study.whitening(each, self.cluster_variance) for each in curvatures)
        return list(zip(whitenings, errors, strict=True))

    @cached_property
    def whitened(self) -> list[PenalisedFit]:
        """For each predictor, with any clusters' intercepts integrated out."""
        return [
            PenalisedFit.at_mode(whitening, self.columns, errors, self.precisions)
            for whitening, errors in self.working_errors()
        ]

    def _with_intercepts(self, clusters: Array) -> "QuickModel":
        """The likeliest variance between clusters, and their intercepts under it."""
        slopes, curvatures = (np.bincount(clusters, each[0]) for each in self.derivatives())
        steps = slopes / curvatures
        if not self.family.has_noise:
            steps = np.clip(steps, -1 - 1 / curvatures, 1 + 1 / curvatures)
        means = np.zeros(len(steps))
        means[clusters] = self.intercepts
        means += steps
        path = RidgePath(curvatures, CLUSTER_VARIANCES)
        best = path.deviances(path.left @ (curvatures * means**2)).argmin()
        intercepts = (path.fitted[best] * means)[clusters]
        model = replace(self, intercepts=intercepts, cluster_variance=CLUSTER_VARIANCES[best])
        return model.with_noise(path.fitted[best].sum())

    def settled(self) -> "QuickModel":
        """Refitted, with the noise, the family's parameters and the clusters' intercepts too."""
        model, family = self.refitted(), self.family
        clusters = self.study.clusters if self.covariance is None else None
        if clusters is not None or len(self.parameters) > family.has_noise:
            for _ in range(SETTLING_PASSES):
                parameters = family.fitted_parameters(
                    self.on_rows.target, self.on_rows.study, model.eta, model.parameters
                )
                model = replace(model, parameters=parameters)
                if clusters is not None:
                    model = model._with_intercepts(clusters)
                model = model.refitted()
        return model.with_noise() if clusters is None else model

    def centred(self, terms: Array) -> Array:
        """(term, row), within any strata."""
        return Weighting(self.weights, self.study.strata).centred(terms.T).T

    def with_columns(
        self, columns: Array, origins: Array | int = -1, precisions: Array | None = None
    ) -> "QuickModel":
        """Not yet refitted. The new (column, row) are centred, and by default hardly shrunk."""
        if precisions is None:
            variances = np.maximum(columns**2 @ self.weights, 1e-300) / self.weights.sum()
            precisions = variances / self.family.default_slab**2 + variances * 1e-4
        return replace(
            self,
            columns=np.vstack([self.columns, columns]),
            origins=np.append(self.origins, np.broadcast_to(origins, len(columns))),
            precisions=np.append(self.precisions, precisions),
            coefs=np.hstack([self.coefs, np.zeros((len(self.coefs), len(columns)))]),
        )

    def without(self, is_dropped: Array) -> "QuickModel":
        """Not yet refitted. `is_dropped` is by column."""
        return replace(
            self,
            columns=self.columns[~is_dropped],
            origins=self.origins[~is_dropped],
            precisions=self.precisions[~is_dropped],
            coefs=self.coefs[:, ~is_dropped],
        )

    def importance(self, effect: Array, kept: Array | float = 1.0) -> float:
        """Of a (predictor, row) part of η, on the scale of the draws."""
        weights = self.weights * kept
        effect = effect - (effect @ weights / weights.sum())[:, None]
        return float((self.response.contrasts(effect) ** 2).sum(axis=0) @ weights)
