"""Whether the z-scores would fit the correlations far better with many signs reversed.

One flipped allele stands out from its neighbours. Many hide each other, and pass for real effects.
"""

import numpy as np
from scipy.special import betaln

from bayesrank._support.arrays import Array
from bayesrank.read.sumstats.mismatch import USUAL_FLOOR, Rotated, advantage, deviance

FLIP_COST = 2.0  # in deviance, while searching
CLEAR = 14.0  # the deviance that the flips must gain, beyond what choosing among them would


def _improved(signs: Array, products: Array) -> Array:
    """Reverse one sign at a time, while that lowers the quadratic form and the flips' cost."""
    signs, pulls = signs.copy(), products @ signs
    while True:
        gains = 4 * (signs * pulls - np.diag(products)) - FLIP_COST * signs
        if gains[j := gains.argmax()] < 1e-6:
            return signs
        pulls -= 2 * signs[j] * products[j]
        signs[j] *= -1


def hidden_flips(rotated: Rotated, ld: Array, scores: Array, floor: float) -> Array:
    """The places of the variants whose signs are clearly wrong together, if any are."""
    count, lead = len(scores), np.abs(scores).argmax()
    floor = max(floor, USUAL_FLOOR)
    whitened = rotated.axes * scores / np.sqrt(rotated.sizes + floor)[:, None]
    products = whitened.T @ whitened
    with_lead = np.where(scores * ld[lead] * scores[lead] < 0, -1.0, 1.0)
    given = deviance(rotated, scores, floor)
    for start in (np.ones(count), with_lead if with_lead.sum() > 0 else -with_lead):
        signs = _improved(start, products)
        flips = np.flatnonzero(signs < 0)
        after = deviance(rotated, scores * signs, floor) if len(flips) else given
        choice = -2 * betaln(len(flips) + 1, count - len(flips) + 1)
        if advantage(after, given, count) > CLEAR + choice:
            return flips
    return np.empty(0, int)
