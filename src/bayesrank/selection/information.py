"""How much the rows say of each predictor, where the sampler's one figure would mislead."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.model import QuickModel

MOST_REFITS = 8
LEAST_VARIANCE = 0.5  # of a feature's part of η. Less hardly changes the curvature
BEYOND_DOUBT = 200.0  # a squared z-score for each degree of freedom


def information(model: QuickModel) -> Array:
    """In an average row, by predictor."""
    return model.derivatives()[1].sum(axis=1) / model.weights.sum()


def hidden_information(posterior: Posterior, small: QuickModel) -> Array:
    """(predictor, feature): how much more an average row would say if the feature had no effect.

    An effect that nearly separates classes flattens the likelihood around itself, so its standard
    error grows faster than it does (Hauck and Donner 1977). The likelihood still falls steeply
    towards zero, and the curvature there is what says whether it matters.
    """
    design, credit = posterior.data.design, posterior.credit
    hidden = np.zeros((len(small.coefs), credit.n_features))
    if small.family.has_noise or posterior.independent is not None:
        return hidden
    importance, noise = posterior.importance, np.median(posterior.draws.monitors[..., 1])
    is_large = importance > LEAST_VARIANCE * small.weights.sum()
    is_doubted = importance < BEYOND_DOUBT * posterior.degrees * noise
    features = np.flatnonzero(is_large & is_doubted)
    for feature in features[np.argsort(-importance[features])][:MOST_REFITS].tolist():
        columns = design.columns_of(np.array(credit.parts_of(feature)))
        # Refitted, so that other features take over what they can.
        without = small.without(np.isin(small.origins, columns)).refitted()
        hidden[:, feature] = information(without) - information(small)
    return np.maximum(hidden, 0)
