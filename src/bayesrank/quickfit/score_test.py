"""Would some more terms improve a quick model? A score test that odd rows cannot pass alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from bayesrank._support.arrays import Array
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.whitened import WhitenedFit

DEPENDENT = 1.25  # times the rows' variance, beyond which the units' is taken to be the true one


class Gain(NamedTuple):
    p_value: float = 1.0
    importance: float = 0.0  # on the scale of the draws
    chi_square: float = 0.0
    degrees: int = 0
    spare: float = 0.0  # the degrees of freedom of the variance


def _unit_directions(codes: Array, roots: Array) -> sparse.csr_array:
    """Orthonormal (row, unit): how whitened rows move with their unit."""
    sizes = np.bincount(codes, roots**2)
    return sparse.csr_array((roots / np.sqrt(sizes)[codes], (np.arange(len(codes)), codes)))


def _without_bend(fit: WhitenedFit, eta: Array, most: float) -> WhitenedFit:
    """Curves and pairs could mend an approximate likelihood, which is no evidence of them."""
    (bend,) = fit.residualised(-(eta**2))
    size = np.clip(bend @ fit.errors / max(bend @ bend, 1e-300), 0, most)
    return replace(fit, errors=fit.errors - size * bend)


@dataclass(frozen=True)
class ScoreTest:
    """Arrays are (predictor, row)."""

    model: QuickModel
    fits: list[WhitenedFit]  # by predictor

    @classmethod
    def of(cls, model: QuickModel) -> "ScoreTest":
        # Unshrunk, as what shrinkage left of the model's own effects is no misfit.
        fits = [
            WhitenedFit.least_squares(whitening, model.columns, errors)
            for whitening, errors in model.working_errors()
        ]
        if most := model.response.most_bend:
            fits = [_without_bend(fits[0], model.centred(model.eta), most)]
        return cls(model, fits)

    def after(self, terms: Array) -> "ScoreTest":
        """With these (term, row) in the model too, to first order."""
        terms = self.model.centred(terms)
        return replace(self, fits=[fit.extended(terms) for fit in self.fits])

    @cached_property
    def errors(self) -> Array:
        """Whitened."""
        return np.array([fit.errors for fit in self.fits])

    @cached_property
    def curvatures(self) -> Array:
        return np.array([fit.whitening.precisions for fit in self.fits])

    @cached_property
    def roots(self) -> Array:
        return np.sqrt(self.curvatures)

    @cached_property
    def slopes(self) -> Array:
        """Of the log likelihood."""
        return np.array([fit.whitening.transposed(fit.errors) for fit in self.fits])

    @cached_property
    def copies(self) -> Array:
        return self.model.study.copies[self.model.rows]

    def dispersion(self, errors: Array, used: float) -> float:
        """The variance of whitened errors, from which `used` degrees of freedom were taken."""
        count = self.copies.sum()
        mean = (self.curvatures * errors**2 / self.copies).sum() / self.curvatures.sum()
        mean *= count / max(count - used, 1)
        return max(float(mean), 1e-12 if self.model.family.has_noise else 1)

    @cached_property
    def typical_dispersion(self) -> float:
        return self.dispersion(self.errors, 0)

    def rough_chi_squares(self, terms: Array) -> Array:
        """As `WhitenedFit.rough_gains`, over all predictors."""
        gains = np.sum([fit.rough_gains(terms) for fit in self.fits], axis=0)
        return gains * self.model.class_share / self.typical_dispersion

    def _combined(self, scores: Array) -> float:
        """χ² from (predictor, term) normal scores. Classes' scores are correlated and dependent."""
        if not self.model.family.link.per_class:
            return float((scores**2).sum())
        unit = self.slopes / np.maximum(np.linalg.norm(self.slopes, axis=1), 1e-150)[:, None]
        sizes, axes = np.linalg.eigh(unit @ unit.T)
        return float(((axes.T @ scores)[1:] ** 2).sum(axis=1) @ (1 / np.maximum(sizes[1:], 0.05)))

    @cached_property
    def _by_unit(self) -> list[tuple[sparse.csr_array, float, Array]]:
        """For each predictor: the units' directions, how many the fit uses, and their weights."""
        codes, found = self.model.related, []
        assert codes is not None
        for fit, roots in zip(self.fits, self.roots, strict=True):
            units = _unit_directions(codes, roots)
            # A row that the model thinks impossible has a boundless error, and no weight.
            weights = np.bincount(codes, roots**2) / np.bincount(codes)
            found.append((units, float(((fit.basis @ units) ** 2).sum()), weights / weights.mean()))
        return found

    def _among_units(
        self,
        codes: Array,
        new: list[Array],
        fitted: Array,
        left: Array,
        variance: float,
        spare: float,
    ) -> tuple[float, float]:
        """The variance of a score and its degrees of freedom, when rows come in related units.

        What lies between units is judged by as few observations as the model has left of them.
        """
        used = between = scatter = 0.0
        for k, (units, of_basis, weights) in enumerate(self._by_unit):
            used += (of_basis + ((new[k] @ units) ** 2).sum()) / len(left)
            between += ((fitted[k] @ units) ** 2).sum()
            scatter += (left[k] @ units) ** 2 @ weights / len(left)
        sums = np.bincount(codes, (left * fitted).sum(axis=0))
        total = (fitted**2).sum()
        free = max(len(sums) - used, 1)
        between = min(between / total, 1)
        shared = between * scatter / free + (1 - between) * variance
        own = sums @ sums / total * (len(sums) / free) ** (2 * between)
        if self.model.study.units is not None and between < 0.5:
            # Errors may depend on each other within a unit in any way, so only units repeat.
            shares = np.bincount(codes, (fitted**2).sum(axis=0)) / total
            own = max(own, ((sums / np.maximum(1 - shares, 0.05)) ** 2).sum() / total)
            if own > DEPENDENT * variance:
                spare = min(spare, max(1 / (shares @ shares) - 1, 1))
        return max(variance, shared, own), 1 / (between**2 / free + (1 - between) ** 2 / spare)

    def gain(self, terms: Array) -> Gain:
        """Of adding (term, row) to the model.

        The scores' variance is the larger of the model's and the rows' own (HC3). So neither
        unequal variances nor a few outliers look like an effect.
        """
        model, terms = self.model, self.model.centred(terms)
        new = [fit.new_directions(terms, is_symmetric=len(self.fits) > 1) for fit in self.fits]
        scores = np.array([each @ errors for each, errors in zip(new, self.errors, strict=True)])
        fitted = np.array([score @ each for score, each in zip(scores, new, strict=True)])
        own = np.array([np.einsum("ij,ij->j", each, each) for each in new])
        leverage = own + [fit.leverage for fit in self.fits]
        width, used = round(own.sum(axis=1).max()), leverage.sum(axis=1).max()
        spare = self.copies.sum() - used
        total = float((scores**2).sum())
        if not width or round(spare, 6) < 3 or not total > 0:
            return Gain()
        left = self.errors - fitted
        left_out = left / np.maximum(1 - leverage / self.copies, 0.05)
        # A row that the terms fit by itself has no error left to show its variance.
        squares = left_out**2 + (own / self.copies * self.errors) ** 2
        sandwich = (squares * fitted**2 / self.copies).sum() / total
        variance = max(self.dispersion(left, used), sandwich)
        if (codes := model.related) is not None:
            variance, spare = self._among_units(codes, new, fitted, left, variance, spare)
        degrees = width * model.response.n_free
        chi_square = self._combined(scores) / variance
        importance = model.importance(fitted / self.roots * model.class_share)
        if not model.family.has_noise:  # rows that say nothing can have any fit
            typical = self.curvatures.sum() / model.weights.sum() / len(scores)
            importance = min(importance, total / typical)
        p_value = float(fdtrc(degrees, spare, chi_square / degrees))
        return Gain(p_value, importance, chi_square, degrees, spare)
