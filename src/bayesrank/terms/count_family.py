"""Choose between the Poisson and the negative binomial, for counts with an exposure."""

import numpy as np

from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.families import FAMILIES
from bayesrank.quickfit.forward import forward_model
from bayesrank.quickfit.model import QuickModel
from bayesrank.terms.dataset import Dataset

CLEAR = 2.0  # standard errors. The negative binomial costs little where it was not needed


def choose_count_family(data: Dataset, workers: Workers, notes: Notes) -> None:
    """Changes the outcome's family, if the counts vary more than a quick Poisson fit allows."""
    poisson, first = data.outcome.family, data.imputed[0]
    if poisson.name != "poisson":
        return
    empty = QuickModel.empty(poisson, first.fixed, np.arange(len(poisson.y)), poisson.weights)
    model = forward_model(first.design, empty, workers)[0]
    means = np.exp(np.minimum(model.eta[0] + poisson.offset, 300))
    # The score test of Dean and Lawless (1989), with the fit's own coefficients allowed for.
    spare = max(1 - len(model.columns) / poisson.copies.sum(), 0.1)
    excess = poisson.copies @ ((poisson.y - means) ** 2 / spare - poisson.y)
    text = "Used the poisson family, as there is an exposure."
    if excess > CLEAR * (2 * poisson.copies @ means**2) ** 0.5:
        data.outcome.family = FAMILIES["negbin"](poisson.y, poisson.offset).of_same_rows(poisson)
        text = (
            "Used the negbin family, as there is an exposure and the counts vary more than a "
            "Poisson model allows. For that model, use family='poisson' (--family poisson)."
        )
    notes.add("family", text, [data.outcome.name])
