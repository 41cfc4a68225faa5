"""A feature that tracks the curve of an adjusted column can hide that curve from its test.

So such a column gets a curve if a feature that seems to matter is curved in it.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri

from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.quickfit.whitened import WhitenedFit
from bayesrank.study import Whitening
from bayesrank.terms.search.forms import Form, Forms

CONFOUNDED = 0.01  # the p-value below which a feature is curved in an adjusted column


def hidden_curves(test: ScoreTest, forms: Forms, adjusted: list[int]) -> Iterator[Form]:
    if not adjusted:
        return
    model = test.model
    variances = np.array([fit.covariance.diagonal() for fit in model.whitened])
    seems_to_matter = (model.coefs**2 > 2 * variances).any(axis=0) & (model.origins >= 0)
    if not seems_to_matter.any():
        return
    features = WhitenedFit.least_squares(
        Whitening(model.weights), model.columns[model.origins < 0], model.columns[seems_to_matter]
    )
    squares = np.maximum((features.errors**2).sum(axis=1), 1e-300)
    count = min(model.weights.sum(), test.copies.sum(), 1000)
    for j in adjusted:
        for form in forms.shapes(j)[:1]:
            curved = ((features.errors @ features.new_directions(form.terms).T) ** 2).sum(axis=1)
            critical = chdtri(len(form.terms), CONFOUNDED / len(squares) / len(adjusted))
            if (curved / squares).max() * count > critical:
                yield form
