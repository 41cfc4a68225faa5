"""An importance that the chosen terms moved far is less sure than its own posterior says.

The terms were picked by the rows that they are fitted to, and other rows would pick others. If the
models with and without them were equally likely, half the move would be a standard deviation
(Buckland, Burnham and Augustin 1997). That much is added, but no more than the posterior has, so
that intervals still close with more rows.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.model import QuickModel


def _effects(model: QuickModel, members: Array) -> Array:
    """The root of each feature's importance, from the (feature, column) `members`."""
    squares = (model.response.contrasts(model.coefs) ** 2).sum(axis=0)
    return np.sqrt(members @ (squares * (model.columns**2 @ model.weights)))


def choice_ratios(
    model: QuickModel, members: Array, is_chosen: Array, draws: Array, rng: np.random.Generator
) -> Array:
    """Factors for (imputation, draw, feature) importances. `is_chosen` is by column."""
    without = model.without(is_chosen).refitted()
    moves = np.abs(_effects(model, members) - _effects(without, members[:, ~is_chosen]))
    roots = np.sqrt(draws.astype(float)) + 1e-100
    spreads = np.minimum(moves / 2, roots.std(axis=(0, 1)))
    return (1 + spreads * rng.standard_normal(roots.shape) / roots) ** 2
