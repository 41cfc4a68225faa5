"""Pairs in a small designed experiment, where each one that is left out swells the noise.

So a few pairs are tested together. The design is balanced, which makes a plain F test hold, while
a sandwich of so few rows would cost most of the power.
"""

import math

import numpy as np
from scipy.special import fdtrc

from bayesrank._support.arrays import Array
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.quickfit.screening import FEWEST_SPARE

ALPHA = 0.02  # how often an additive experiment gains a pair
SHARES = (0.55, 0.25, 0.1, 0.1)  # of that, for one pair, for two together, and so on


def leading_pair(test: ScoreTest, pairs: list[Array], searched: int) -> tuple[int, float]:
    """The best of the (term, row) `pairs`, and the p-value of the surest set that it leads.

    That is adjusted for all sets of the `searched` pairs.
    """
    (before,), chosen, p_value = test.fits, list[int](), 1.0
    for share in SHARES[: len(pairs)]:
        options = [test.after(terms) for terms in pairs]
        chosen.append(int(np.argmin([(each.errors**2).sum() for each in options])))
        test = options[chosen[-1]]
        used = len(test.fits[0].basis)
        degrees, spare = used - len(before.basis), test.copies.sum() - used
        if not degrees or spare < FEWEST_SPARE:
            break
        gained = (before.errors**2).sum() - (test.errors**2).sum()
        ratio = max(gained, 0) / degrees / test.dispersion(test.errors, used)
        sets = math.comb(searched, len(chosen))
        p_value = min(p_value, float(fdtrc(degrees, spare, ratio)) * sets / share)
    return chosen[0], p_value
