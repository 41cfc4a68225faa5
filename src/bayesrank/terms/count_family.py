"""Choose between the Poisson and the negative binomial, for counts with an exposure."""

from dataclasses import replace

import numpy as np

from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families import FAMILIES, Response
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.screening import screened_model
from bayesrank.terms.dataset import Dataset

LEAST_Z = 2.0  # the negative binomial costs little where it was not needed


def count_response(data: Dataset, name: str, workers: Workers, notes: Notes) -> Response:
    """That of `data`, unless its counts vary more than a quick Poisson fit allows."""
    poisson, first, copies = data.response, data.imputed[0], data.response.study.copies
    model = screened_model(first.design, QuickModel.empty(poisson, first.fixed), workers)[0]
    means = np.exp(np.minimum(model.eta[0] + poisson.target.offset, 300))
    # The score test of Dean and Lawless (1989), with the fit's own coefficients allowed for.
    spare = max(1 - len(model.columns) / copies.sum(), 0.1)
    excess = copies @ ((poisson.y - means) ** 2 / spare - poisson.y)
    if excess <= LEAST_Z * (2 * copies @ means**2) ** 0.5:
        notes.add("family", "Used the poisson family, as there is an exposure.", [name])
        return poisson
    text = (
        "Used the negbin family, as there is an exposure and the counts vary more than a "
        "Poisson model allows. For that model, use family='poisson' (--family poisson)."
    )
    notes.add("family", text, [name])
    return replace(poisson, family=FAMILIES["negbin"])
