"""An importance that the chosen terms moved far is less sure than its own posterior says.

The terms were picked by the rows that they are fitted to, and other rows would pick others. If the
models with and without them were equally likely, half the move would be a standard deviation
(Buckland, Burnham and Augustin 1997). That much is added, but no more than the posterior has, so
that intervals still close with more rows.
"""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.quickfit.model import QuickModel

SHARE_OF_MOVE, MOST = 0.5, 1.0


def _effects(model: QuickModel, members: Array) -> Array:
    """The root of each feature's importance, from the (feature, column) `members`."""
    squares = (model.response.contrasts(model.coefs) ** 2).sum(axis=0)
    return np.sqrt(members @ (squares * (model.columns**2 @ model.weights)))


def choice_ratios(
    model: QuickModel, members: Array, is_chosen: Array, draws: Array, rng: np.random.Generator
) -> Array | float:
    """Factors for the (draw, feature) importances. `is_chosen` is by column of the model."""
    if not is_chosen.any():
        return 1.0
    without = model.without(is_chosen).refitted()
    moves = np.abs(_effects(model, members) - _effects(without, members[:, ~is_chosen]))
    roots = np.sqrt(draws) + 1e-150
    spreads = np.minimum(SHARE_OF_MOVE * moves, MOST * roots.std(axis=0))
    return (1 + spreads * rng.standard_normal(roots.shape) / roots) ** 2
