"""A ceiling on a learned precision, for tables whose columns could fit every row.

The Gaussian family's prior shrinks with its noise. Other families' priors do not, so their chains
can drift to a perfect fit by many columns, which hides the real effects.
"""

import math
from dataclasses import replace

from bayesrank._support.workers import Workers
from bayesrank.quickfit.screening import sampled_model
from bayesrank.terms.dataset import Dataset

ROWS_A_COLUMN = 2
REACH = 3.0  # standard errors of a log precision


def with_ceiling(data: Dataset, workers: Workers) -> Dataset:
    """It is a little above the precision in a fit of the clear effects."""
    response, first = data.response, data.imputed[0]
    if not response.family.has_precision:
        return data
    is_telling = response.y > 0 if response.family.link.parts else slice(None)
    n_rows = response.weights[is_telling].sum()
    if n_rows > ROWS_A_COLUMN * first.design.n_columns:
        return data
    model = sampled_model(first.design, first.fixed, response, workers)[0]
    target = replace(response.target, ceiling=model.parameters[0] + REACH * math.sqrt(2 / n_rows))
    return replace(data, response=replace(response, target=target))
