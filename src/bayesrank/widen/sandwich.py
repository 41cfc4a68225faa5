"""How much more the coefficients vary from sample to sample than the model believes."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.residuals import Whitened
from bayesrank.widen.units import Units

LEAST_LEFT = 0.05  # of a unit's error, once the fit has leaned towards it


def _power(matrix: Array, exponent: float) -> Array:
    sizes, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(sizes, 1e-13 * sizes[-1]) ** exponent) @ axes.T


class Sandwich:
    """For one predictor of a small model, and all its columns.

    With the rows whitened, let H be the columns' Gram matrix, P the prior precisions, and J the sum
    of the units' squared scores. The model's covariance is M = (H + P)⁻¹, and the one that holds is
    M (J + P) M.
    """

    def __init__(self, rows: Whitened, k: int, units: Units) -> None:
        model = rows.model
        columns, errors = rows.whitened(model.columns, k), rows.errors[k]
        gram = columns @ columns.T
        self._units_of = 1 / np.sqrt(np.diag(gram) + model.precisions + 1e-300)
        columns, gram = (
            columns * self._units_of[:, None],
            gram * np.outer(self._units_of, self._units_of),
        )
        self._prior = np.diag(model.precisions * self._units_of**2 + 1e-11)
        self._inverse = np.linalg.inv(gram + self._prior)
        levers = self._inverse @ columns
        own = (levers * columns).sum(axis=0)
        left = np.maximum(1 - own / (units.counts if units.are_rows else 1), LEAST_LEFT)
        # HC3. A Cox model's diagonal curvatures overstate leverage, and a survey's strata have a
        # correction of their own.
        power = 1.0 if model.family.has_intercept and units.strata is None else 0.5
        if model.family.has_noise:  # only the pattern of the errors' sizes is news to the posterior
            errors = errors / np.sqrt(
                ((errors / left**power) ** 2).sum() / model.weights.sum() + 1e-12
            )
        influences = units.totals(levers * errors)
        if not units.are_rows:  # a unit's leverage, in the direction of its own errors
            along = (influences * units.totals(columns * errors)).sum(axis=0)
            left = np.maximum(1 - along / (units.totals(errors[None] ** 2)[0] + 1e-300), LEAST_LEFT)
        self.influences = units.deviations(influences / left**power)  # (column, unit)
        expected = levers**2
        allowance = 1.0 if units.are_rows else units.allowance(units.totals(expected))
        self._sampling = self.influences @ self.influences.T
        ratios = np.diag(self._sampling) * allowance / np.maximum(expected.sum(axis=1), 1e-300)
        #: Of each coefficient's sampling variance.
        self.inflation = np.maximum(ratios, 1)
        self._variances = np.diag(self._inverse) + (self.inflation - 1) * expected.sum(axis=1)
        self.influences = self.influences * self._units_of[:, None]

    def stretch(self, chosen: Array) -> Array:
        """A matrix that takes the chosen coefficients' deviations to ones that hold.

        No direction narrows. Taking the wider of two noisy estimates in every direction would be
        too much, so each coefficient is then brought to its own variance.
        """
        among = np.ix_(chosen, chosen)
        holding = self._sampling + self._inverse @ self._prior @ self._inverse
        spreads = np.sqrt(np.diag(self._inverse))[chosen]
        model, holding = (
            each[among] / np.outer(spreads, spreads) for each in (self._inverse, holding)
        )
        root, whitening = _power(model, 0.5), _power(model, -0.5)
        sizes, axes = np.linalg.eigh(whitening @ holding @ whitening)
        factor = root @ (axes * np.sqrt(np.maximum(sizes, 1))) @ axes.T
        factor *= (np.sqrt(self._variances[chosen]) / spreads / np.linalg.norm(factor, axis=1))[
            :, None
        ]
        scales = spreads * self._units_of[chosen]
        return scales[:, None] * (factor @ whitening) / scales
