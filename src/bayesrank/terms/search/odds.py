"""The one rule of the search: a term's odds are its prior odds times its Bayes factor."""

import math

from bayesrank.quickfit.score_test import Gain

EXPECTED = 0.5  # terms in each group of candidates, before any is found
SURE, DOUBTFUL = 1.0, 0.05  # the odds at which a term is reported, and at which it is in the model
#: Where no model is right, samples differ on the best of two rivals more than their odds say.
TEMPERING = 0.5
NEARLY_SURE = 0.99  # the most support for a rival that lost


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
    return min((EXPECTED * (1 + n_found / 2) + n_alike) / searched, 1)


def support(log_odds: float, do_columns_matter: bool) -> float:
    """The share of its prior variance that a doubtful term keeps.

    It falls faster if the term alone could make a column seem to matter.
    """
    return min(math.exp(min(log_odds, 0) * (1 if do_columns_matter else 3)), NEARLY_SURE)
