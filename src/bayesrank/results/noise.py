"""How new observations scatter about their expected value, as the fitted rows' errors show it.

The family's own distribution is not trusted. Errors are taken on a scale on which they are roughly
alike, and only a table of their quantiles is kept, at a few sizes of prediction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from bayesrank._support.arrays import Array
from bayesrank.families import Family, Hurdle

SCORES = np.linspace(-4, 4, 41)  # the normal scores of the quantiles
KNOTS = np.array([0.02, 0.08, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92, 0.98])  # shares of the rows
ROWS_FOR_SHAPE, NARROWEST = 120, 0.06  # the half width of a window, in rows and as a share
TAIL_DEGREES = 8  # beyond the rows' errors, the tails are Student's


class Scale(NamedTuple):
    forward: Callable[[Array], Array]
    back: Callable[[Array], Array]
    #: Whether a value is whole. A uniform fraction is added to it, and its quantiles rounded down.
    is_whole: bool = False

    def of_means(self, means: Array) -> Array:
        return self.forward(means + self.is_whole / 2)


_PLAIN = Scale(np.asarray, np.asarray)
_SCALES = {
    "numbers": _PLAIN,
    "censored": _PLAIN,
    "amounts": Scale(lambda y: np.log(np.maximum(y, 1e-300)), np.exp),
    "counts": Scale(np.sqrt, lambda root: np.maximum(root, 0) ** 2, is_whole=True),
    "proportions": Scale(
        lambda y: np.arcsin(np.sqrt(y)), lambda angle: np.sin(np.clip(angle, 0, np.pi / 2)) ** 2
    ),
}


def amounts_of(family: Family) -> Family:
    """Of a hurdle, the family of what is not zero. Its predictor is the last."""
    return family.second if isinstance(family, Hurdle) else family


def scale_of(family: Family) -> Scale | None:
    """None if an observation is no number."""
    return _SCALES.get(amounts_of(family).target)


def _spread_near(knot: float, means: Array, sizes: Array, weights: Array) -> float:
    """A local line through the errors' sizes."""
    centre, usual = np.average([means, sizes], axis=1, weights=weights)
    variance = weights @ (means - centre) ** 2
    slope = weights @ ((means - centre) * sizes) / variance if variance > 0 else 0.0
    return float(max(usual + slope * (knot - centre), usual / 2, 1e-300))


def _quantiles(ordered: Array, weights: Array, count: float) -> Array:
    """At `SCORES`, such that a new one of `count` values falls below each as often as it says."""
    shares = (np.cumsum(weights) - weights / 2) / weights.sum()
    shares = (shares * count + 0.5) / (count + 1)
    levels, reach = ndtr(SCORES), 1 / (count + 1)
    within = np.clip(levels, reach, 1 - reach)
    degrees = np.clip(count - 1, 1, TAIL_DEGREES)
    beyond = stdtrit(degrees, levels) - stdtrit(degrees, within)
    return np.asarray(np.interp(within, shares, ordered) + beyond)


@dataclass(frozen=True)
class Noise:
    knots: Array  # expected values, ascending
    quantiles: Array  # (knot, score), of the errors

    @classmethod
    def of(cls, means: Array, errors: Array, weights: Array, count: float) -> "Noise":
        """The errors may repeat in several draws, and are worth `count` independent ones.

        Their size is easier to learn than their shape, so it may change faster with the mean.
        """
        order = np.argsort(means, kind="stable")
        means, errors, weights = means[order], errors[order], weights[order]
        shares = (np.cumsum(weights) - weights / 2) / weights.sum()
        knots = np.interp(KNOTS, shares, means)

        def windows(width: float) -> Array:
            return np.exp(-(((shares - KNOTS[:, None]) / width) ** 2) / 2)

        # One wild error must not set the size of its neighbours'.
        sizes = np.minimum(np.abs(errors), np.quantile(np.abs(errors), 1 - 2 / (count + 20)))
        near = zip(knots, windows(count**-0.3) * weights + 1e-300, strict=True)
        spreads = np.array([_spread_near(knot, means, sizes, each) for knot, each in near])
        shapes = errors / np.interp(means, knots, spreads)
        order, rows = np.argsort(shapes), []
        for window in windows(max(ROWS_FOR_SHAPE / count, NARROWEST)):
            share = (window @ weights) ** 2 / (window**2 @ weights) / weights.sum()
            rows.append(_quantiles(shapes[order], (window * weights)[order], share * count))
        return cls(knots, spreads[:, None] * np.array(rows))

    def near(self, means: Array) -> Array:
        """(row, score). Errors that grow towards an end of the fitted range go on growing."""
        knots, middle = self.knots, len(SCORES) // 2
        quantiles = np.column_stack([np.interp(means, knots, each) for each in self.quantiles.T])
        widths = self.quantiles[:, middle + 8] - self.quantiles[:, middle - 8] + 1e-300
        for end, inner in ((0, 3), (-1, -4)):
            if knots[end] != knots[inner]:
                beyond = np.maximum((means - knots[end]) / (knots[end] - knots[inner]), 0)
                quantiles *= 1 + beyond[:, None] * max(1 - widths[inner] / widths[end], 0)
        return quantiles
