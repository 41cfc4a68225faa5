"""The log likelihood of all rows to second order, by differences of the family's own slopes.

Coefficients are (predictor, column), with the design's columns and then the unshrunk ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, combinations_with_replacement

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design
from bayesrank.design.compress import inner_products, square_root
from bayesrank.families import Response
from bayesrank.families.base import Likelihood, all_derivatives
from bayesrank.families.conditional import Conditional
from bayesrank.quickfit.whitened import inverse_root
from bayesrank.samplers.model import Model

NUDGE = 0.01  # of η
FAR, MOST_FAR = 8.0, 300  # times the mean leverage, and rows
ROUNDING, LEAST_CURVATURE = 1e-10, 1e-12
HELD_CELLS, FEWEST_HELD = 1 << 24, 4  # of η, for several draws at once, and draws


@dataclass(frozen=True)
class Rows:
    design: Design
    fixed: Array
    response: Response
    #: (free parameter, parameter). A step of one is a few standard errors at most.
    directions: Array
    workers: Workers

    @classmethod
    def of(cls, model: Model, workers: Workers) -> "Rows":
        free = model.family.free_directions(model.response.target, model.study)
        return cls(model.design, model.fixed, model.response, free * 2 / model.n_rows**0.5, workers)

    def on_rows(self, rows: Array, weights: Array) -> "Rows":
        design, response = self.design.on_rows(rows), self.response.on_rows(rows, weights)
        return replace(self, design=design, fixed=self.fixed[:, rows], response=response)

    @cached_property
    def root(self) -> Array:
        """Few rows with the same weighted inner products."""
        weighted = self.fixed * self.response.weights
        cross = self.design.correlate(weighted, self.workers)
        gram = np.block(
            [[self.design.gram(self.workers), cross.T], [cross, weighted @ self.fixed.T]]
        )
        return square_root(gram, ROUNDING)

    @cached_property
    def far(self) -> Array:
        """The rows of the greatest leverage, each of which could throw Newton's method."""
        if not self.are_independent:
            return np.empty(0, int)
        inverse = np.linalg.pinv(self.root)[: self.design.n_columns]
        leverages = self.design.forms(inverse @ inverse.T, self.workers) * self.response.weights
        rows = np.flatnonzero(leverages > FAR * leverages.mean())
        return rows[np.argsort(-leverages[rows])[:MOST_FAR]]

    def without_far(self) -> "Rows":
        """They stay, with no weight to speak of."""
        weights = self.response.weights.copy()
        weights[self.far] *= 1e-30
        study = replace(self.response.study, weights=weights)
        return replace(self, response=replace(self.response, study=study))

    def eta(self, coefs: Array) -> Array:
        flat, p = coefs.reshape(-1, coefs.shape[-1]), self.design.n_columns
        eta = self.design.combine(flat[:, :p], self.workers)
        eta += flat[:, p:] @ self.fixed
        return eta.reshape(*coefs.shape[:-1], -1)

    def etas(self, draws: Array) -> Iterator[Array]:
        for span in spans(
            len(draws), max(HELD_CELLS // (self.design.n_rows * draws.shape[1]), FEWEST_HELD)
        ):
            yield from self.eta(draws[span])

    def gradient(self, slopes: Array) -> Array:
        return np.hstack([self.design.correlate(slopes, self.workers), slopes @ self.fixed.T])

    def gram(self, weights: Array) -> Array:
        return inner_products(self.design, self.fixed, self.workers, weights)

    def hessian(self, curvatures: Array) -> Array:
        """From (predictor, predictor, row) to a square of all coefficients."""
        count, width = len(curvatures), self.design.n_columns + len(self.fixed)
        blocks, is_shared = np.zeros((count, count, width, width)), self.response.n_free < count
        for j, k in (combinations if is_shared else combinations_with_replacement)(range(count), 2):
            if curvatures[j, k].any():
                blocks[j, k] = blocks[k, j] = self.gram(curvatures[j, k])
        if is_shared:  # adding the same to all classes changes nothing
            blocks[range(count), range(count)] = -blocks.sum(axis=1)
        return blocks.transpose(0, 2, 1, 3).reshape(count * width, -1)

    @property
    def are_independent(self) -> bool:
        """Whether the log likelihood is a sum over them."""
        return not isinstance(self.response.family, Conditional)


@dataclass(frozen=True)
class Expansion:
    """Its variables are the flat coefficients, and then steps in the family's free parameters."""

    rows: Rows
    coefs: Array
    parameters: Array

    @cached_property
    def eta(self) -> Array:
        return self.rows.eta(self.coefs)

    @cached_property
    def likelihood(self) -> Likelihood:
        response = self.rows.response
        return response.family.likelihood(response.target, response.study, self.parameters)

    def slopes_at(self, eta: Array) -> Array:
        return self.rows.response.identified(all_derivatives(self.likelihood, eta)[0])

    @cached_property
    def curvatures(self) -> Array:
        """(predictor, predictor, row). They are rough unless the rows are independent."""
        if not self.rows.are_independent:
            return all_derivatives(self.likelihood, self.eta)[1][None]
        nudges = NUDGE * np.eye(len(self.eta))[..., None]
        falls = [self.slopes_at(self.eta - e) - self.slopes_at(self.eta + e) for e in nudges]
        curvatures = np.array(falls) / (2 * NUDGE)
        if self.rows.response.family.is_separable:  # or rounding could give sure rows either sign
            signs = 2 * np.eye(len(falls))[..., None] - 1
            return signs * np.maximum(signs * curvatures, 0)
        return curvatures

    @cached_property
    def own_curvatures(self) -> Array:
        """(predictor, row)"""
        return np.einsum("kki->ki", self.curvatures) + LEAST_CURVATURE

    @property
    def unit_of_eta(self) -> float:
        return self.rows.response.family.unit_of_eta(self.parameters)

    def falls(self, steps: Array) -> Array:
        """In the (predictor, row) slopes of the quadratic, after these steps in η.

        Over `own_curvatures`, they are the steps of each class against the others.
        """
        return np.einsum("jki,ki->ji", self.curvatures, steps)

    def _hessian_by_columns(self) -> Array:
        count = self.coefs.size
        nudge = NUDGE * self.rows.response.weights.sum() ** 0.5 / 100  # rare levels move further
        falls = np.empty((count, count))
        for span in spans(count, HELD_CELLS // self.eta.size):
            steps = self.rows.eta(nudge * np.eye(count)[span, None])
            changes = [self.slopes_at(self.eta - e) - self.slopes_at(self.eta + e) for e in steps]
            falls[span] = self.rows.gradient(np.vstack(changes))
        return (falls + falls.T) / (4 * nudge)

    @property
    def directions(self) -> Array:
        return self.rows.directions

    def height(self, eta: Array, steps: Array) -> float:
        """The log posterior of the family's parameters given η, after these steps."""
        response, moved = self.rows.response, self.parameters + steps @ self.directions
        return response.family.log_posterior(response.target, response.study, eta, moved)

    def heights_around(self, eta: Array) -> Array:
        """(up | down, free parameter): after one step."""
        units = np.eye(len(self.directions))
        return np.array([[self.height(eta, side * unit) for unit in units] for side in (1, -1)])

    def _of_parameters(self) -> tuple[Array, Array, Array]:
        """Their gradient, their own Hessian, and that with the coefficients."""
        response, units = self.rows.response, np.eye(len(self.directions))
        here = self.height(self.eta, np.zeros(len(units)))
        up, down = self.heights_around(self.eta)
        own = np.diag(2 * here - up - down)
        for a, b in combinations(range(len(units)), 2):
            both = sum(self.height(self.eta, side * (units[a] + units[b])) for side in (1, -1))
            own[a, b] = own[b, a] = (2 * here - both - own[a, a] - own[b, b]) / 2
        falls = [
            response.derivatives(self.eta, self.parameters - step)[0]
            - response.derivatives(self.eta, self.parameters + step)[0]
            for step in self.directions
        ]
        return (
            (up - down) / 2,
            own,
            self.rows.gradient(np.vstack(falls) / 2).reshape(len(units), -1),
        )

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The gradient, and the Hessian with its sign reversed."""
        gradient = self.rows.gradient(self.slopes_at(self.eta)).ravel()
        if self.rows.are_independent:
            hessian = self.rows.hessian(self.curvatures)
        else:
            hessian = self._hessian_by_columns()
        if not len(self.directions):
            return gradient, hessian
        slopes, own, cross = self._of_parameters()
        return np.append(gradient, slopes), np.block([[hessian, cross.T], [cross, own]])

    @cached_property
    def to_unit(self) -> Array:
        """Directions of the flat coefficients, in each of which the curvature is one."""
        whole = self.derivatives[1][: self.coefs.size, : self.coefs.size]
        return inverse_root(whole, ROUNDING * np.trace(whole))
