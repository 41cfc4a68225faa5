"""How much more the coefficients vary from sample to sample than the model believes."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.model import QuickModel
from bayesrank.study.units import ENOUGH_CLUSTERS

LEAST_LEFT = 0.05  # of a unit's error, once the fit has leaned towards it
BEYOND_CHANCE = 2.0  # standard errors of an inflation


def _power(matrix: Array, exponent: float) -> Array:
    sizes, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(sizes, 1e-13 * sizes[-1]) ** exponent) @ axes.T


def _has_few_large_units(model: QuickModel) -> bool:
    """Outside a survey, and such that the likelihood counts each as several observations."""
    if model.study.units is None or model.units.strata is not None:
        return False
    return bool(1 < len(model.units.counts) < min(ENOUGH_CLUSTERS, model.weights.sum() / 2))


def _from_unit_levels(model: QuickModel, k: int, noise: float) -> Array:
    """Each coefficient's sampling variance from the units' levels, if no feature explains those.

    A few features of whole units can fit the levels of a few units, and leave no errors to see.
    """
    fit, units, is_feature = model.whitened[k], model.units, model.origins >= 0
    errors = fit.errors + model.coefs[k, is_feature] @ fit.columns[is_feature]
    directions = fit.whitening(np.ones((1, len(errors))))
    sizes, sums = units.totals(directions**2)[0], units.totals(directions * errors)[0]
    between = sums @ (sums / (sizes + 1e-300)) - sums.sum() ** 2 / sizes.sum()
    variance = max(between / noise - (len(sizes) - 1), 0) / (
        sizes.sum() - sizes @ sizes / sizes.sum()
    )
    return variance * (units.totals(fit.sensitivities * directions) ** 2).sum(axis=1)


class Sandwich:
    """For one predictor of a small model, and all its columns.

    With the rows whitened, let H be the columns' Gram matrix, P the prior precisions, and J the sum
    of the units' squared scores. The model's covariance is M = (H + P)⁻¹, and the one that holds is
    M (J + P) M.
    """

    def __init__(self, model: QuickModel, k: int) -> None:
        fit, units = model.whitened[k], model.units
        self._fit, errors = fit, fit.errors
        left = np.maximum(1 - fit.leverage / (units.counts if units.are_rows else 1), LEAST_LEFT)
        # HC3. A Cox model's diagonal curvatures overstate leverage, and a survey's strata have a
        # correction of their own.
        power = 1.0 if model.family.has_intercept and units.strata is None else 0.5
        variance = 1.0
        if model.family.has_noise:  # only the pattern of the errors' sizes is news to the posterior
            variance = ((errors / left**power) ** 2).sum() / model.weights.sum() + 1e-12
            errors = errors / np.sqrt(variance)
        influences = units.totals(fit.sensitivities * errors)
        if not units.are_rows:  # a unit's leverage, in the direction of its own errors
            along = (influences * units.totals(fit.columns * errors)).sum(axis=0)
            left = np.maximum(1 - along / (units.totals(errors[None] ** 2)[0] + 1e-300), LEAST_LEFT)
        self.influences = units.deviations(influences / left**power)  # (column, unit)
        self._sampling = self.influences @ self.influences.T
        by_row = fit.sensitivities**2
        expected = by_row.sum(axis=1)
        allowance = 1.0 if units.are_rows else units.allowance(units.totals(by_row))
        ratios = np.diag(self._sampling) * allowance / np.maximum(expected, 1e-300)
        if _has_few_large_units(model):
            added = _from_unit_levels(model, k, variance)
            ratios = np.maximum(ratios, 1 + added / np.maximum(expected, 1e-300))
        #: Of each coefficient's sampling variance.
        self.inflation = np.maximum(ratios, 1)
        #: The same, without what chance alone would give. Among units, chance is hard to judge.
        self.evident_inflation = self.inflation
        if units.are_rows:
            chance = 2 * (by_row**2 / units.counts).sum(axis=1) / np.maximum(expected**2, 1e-300)
            excess = self.inflation - 1
            self.evident_inflation = np.maximum(
                self.inflation - BEYOND_CHANCE**2 * chance / np.maximum(excess, 1e-9), 1
            )
        self._variances = np.diag(fit.covariance) + (self.inflation - 1) * expected

    @property
    def added_to_intercept(self) -> float:
        """The variance that the model's own leaves out, for the first column."""
        return float(self._variances[0] - self._fit.covariance[0, 0])

    def widening(self, chosen: Array) -> Array:
        """A matrix that takes the chosen coefficients' deviations to ones that hold.

        No direction narrows. Taking the wider of two noisy estimates in every direction would be
        too much, so each coefficient is then brought to its own variance.
        """
        covariance, among = self._fit.covariance, np.ix_(chosen, chosen)
        holding = self._sampling + covariance * self._fit.precisions @ covariance
        spreads = np.sqrt(np.diag(covariance))[chosen]
        model = covariance[among] / np.outer(spreads, spreads)
        holding = holding[among] / np.outer(spreads, spreads)
        root, whitening = _power(model, 0.5), _power(model, -0.5)
        sizes, axes = np.linalg.eigh(whitening @ holding @ whitening)
        factor = root @ (axes * np.sqrt(np.maximum(sizes, 1))) @ axes.T
        wanted = np.sqrt(self._variances[chosen]) / spreads
        factor *= (wanted / np.linalg.norm(factor, axis=1))[:, None]
        return spreads[:, None] * (factor @ whitening) / spreads
