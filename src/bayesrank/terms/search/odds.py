"""The one rule of the search: a term's odds are its prior odds times its Bayes factor."""

import math

from bayesrank.quickfit.score_test import Gain

EXPECTED = 0.5  # terms in each group of candidates, before any is found
SURE, DOUBTFUL = 1.0, 0.05  # the odds at which a term is reported, and at which it is in the model
#: Where no model is right, samples differ on the best of two rivals more than their odds say.
TEMPERING = 0.5


def log_bayes_factor(gain: Gain) -> float:
    """Under Zellner's prior with its likeliest scale, less one for that choice."""
    if not gain.degrees:
        return -math.inf
    deviance = gain.spare * math.log1p(gain.chi_square / gain.spare)
    ratio = max(deviance / gain.degrees, 1)
    return gain.degrees / 2 * (ratio - 1 - math.log(ratio)) - 1


def prior_odds(searched: float, n_alike: int, n_found: int) -> float:
    """Of one among the `searched` of its group, which has `n_alike` of the terms found so far.

    Each term that the data show makes others likelier, and most of all those like it.
    """
    return min((EXPECTED * (1 + CROSS * n_found) + n_alike) / searched, 1)


CROSS = 0.5
