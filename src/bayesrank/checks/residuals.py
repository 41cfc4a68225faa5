"""Would some more terms improve the small model? A score test that odd rows cannot pass alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from bayesrank._arrays import Array
from bayesrank.checks.small_model import SmallModel

NOTHING_NEW = 1e-7  # the share of a term that the model's columns leave unexplained


class Gain(NamedTuple):
    chance: float  # of as good a fit if the terms had no effect
    importance: float  # on the scale of the draws


def _orthonormal(terms: Array, weights: Array, others: Array | None = None) -> Array:
    """The part of `terms` that the orthonormal `others` lack, orthonormal under these weights."""
    terms = terms / np.maximum(np.sqrt(terms**2 @ weights), 1e-150)[:, None]
    if others is not None:
        terms = terms - ((terms * weights) @ others.T) @ others
    sizes, axes = np.linalg.eigh((terms * weights) @ terms.T)
    sizes, axes = sizes[sizes > NOTHING_NEW], axes[:, sizes > NOTHING_NEW]
    # The symmetric root keeps each row close to its own term, so that classes can be compared.
    return (axes / np.sqrt(sizes)) @ axes.T @ terms


class Residuals:
    def __init__(self, model: SmallModel) -> None:
        self.model = model
        self.slopes, self.curvatures = model.derivatives()
        self.bases = [_orthonormal(model.columns, each) for each in self.curvatures]
        self.leverages = np.array([(each**2).sum(axis=0) for each in self.bases]) * self.curvatures
        pairs = zip(self.bases, self.slopes, strict=True)
        # What shrinkage left of the model's own effects is no misfit.
        self.slopes = self.slopes - self.curvatures * [(b @ s) @ b for b, s in pairs]

    def _combined(self, scores: Array) -> float:
        """χ² from (predictor, term) normal scores. Classes' scores are correlated and dependent."""
        if len(scores) == 1:
            return float((scores**2).sum())
        unit = self.slopes / np.maximum(np.linalg.norm(self.slopes, axis=1), 1e-150)[:, None]
        sizes, axes = np.linalg.eigh(unit @ unit.T)
        return float(((axes.T @ scores)[1:] ** 2).sum(axis=1) @ (1 / np.maximum(sizes[1:], 0.05)))

    def gain(self, terms: Array, beside: Array | None = None) -> Gain:
        """Of adding (term, row) to the model and the columns `beside`.

        The scores' variance is the larger of the model's and the rows' own (HC3). So neither
        unequal variances nor a few outliers look like an effect.
        """
        terms = self.model.centred(terms)
        scores, effects, errors, inflated, widths, used = [], [], [], [], [], 0.0
        for basis, slopes, weights, leverages in zip(
            self.bases, self.slopes, self.curvatures, self.leverages, strict=True
        ):
            if beside is not None:
                more = _orthonormal(self.model.centred(beside), weights, basis)
                slopes = slopes - weights * ((more @ slopes) @ more)
                basis, leverages = np.vstack([basis, more]), leverages + weights * (more**2).sum(0)
            new = _orthonormal(terms, weights, basis)
            own = weights * (new**2).sum(axis=0)
            scores.append(new @ slopes)
            effects.append(scores[-1] @ new)
            errors.append(slopes - weights * effects[-1])
            # A row that the terms fit by itself has no error left to show its variance.
            stretched = errors[-1] / np.maximum(1 - leverages - own, 0.05)
            inflated.append(np.hypot(stretched, own * slopes))
            widths.append(own.sum())
            used = max(used, (leverages + own).sum())
        width, spare = round(max(widths)), len(self.model.rows) - used
        total = float(np.square(scores).sum())
        if not width or spare < 3 or not total > 0:
            return Gain(1.0, 0.0)
        dispersion = np.square(errors).sum() / self.curvatures.sum() * (spare + used) / spare
        if not self.model.family.has_noise:
            dispersion = max(dispersion, 1)
        by_rows = np.square(np.multiply(inflated, effects)).sum() / total
        if (clusters := self.model.family.clusters) is not None:
            sums = np.bincount(clusters, np.multiply(errors, effects).sum(axis=0))
            by_rows = max(by_rows, sums @ sums / total * len(sums) / max(len(sums) - 1, 1))
        degrees = width * max(len(scores) - 1, 1)
        ratio = self._combined(np.array(scores)) / degrees / max(dispersion, by_rows, 1e-12)
        importance = self.model.importance(np.array(effects) * self.model.class_share)
        return Gain(float(fdtrc(degrees, spare, ratio)), importance)
