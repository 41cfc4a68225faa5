"""Does a single part improve on the empty model, under the family and the study's design?

The sandwich of the full fit can be huge just because an effect is, as when the noise grows with
the mean and one unit has most of both. Ranks give every unit a bounded say.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, chdtri, ndtri

from bayesrank._support.arrays import Array
from bayesrank.families import Response
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.terms.dataset import Dataset

WIDEST = 32  # columns of a part


def _rank_shares(values: Array) -> Array:
    """Between 0 and 1. Ties share their middle rank, though rounding has parted them."""
    rounded = np.round(values / max(np.abs(values).max(), 1e-300), 9)
    _, inverse, counts = np.unique(rounded, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[inverse]


def _empty_test(response: Response, fixed: Array) -> ScoreTest:
    # Other families' errors change shape with the mean, so their ranks would follow an exposure.
    if response.family.has_noise and response.study.covariance is None:
        errors = QuickModel.empty(response, fixed).refitted().errors
        response = replace(response, target=replace(response.target, y=ndtri(_rank_shares(errors))))
    return ScoreTest.of(QuickModel.empty(response, fixed).settled())


def least_p_value(data: Dataset, parts: Array) -> float:
    """Of these parts of the design, each beside the adjusted columns alone."""
    if data.response.study.summarised_rows:  # made rows have only their inner products right
        return 1.0
    design, least = data.design, 1.0
    test = _empty_test(data.response, data.imputed[0].fixed)
    for part in parts[design.widths[parts] <= WIDEST]:
        columns = design.read(design.columns_of(np.array([part]))).astype(float)
        gain = test.gain(_rank_shares(columns[0])[None] if len(columns) == 1 else columns)
        if gain.degrees:
            # Imputed values repeat the chance pattern of the observed ones, and add their own.
            known = data.observed[part] / (2 - data.observed[part])
            chi_square = known * chdtri(gain.degrees, gain.p_value)
            least = min(least, float(chdtrc(gain.degrees, chi_square)))
    return least
