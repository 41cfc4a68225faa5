"""The marginal likelihood of ridge regression, over a grid of prior variances.

Random intercepts are such a regression too, on the clusters' indicators.
"""

import numpy as np

from bayesrank._support.arrays import Array


def principal_components(columns: Array, least: float) -> tuple[Array, Array]:
    """Of (column, row): the eigenvalues above the share `least` of the largest, and their axes.

    The orthonormal components along the rows are (axes / √eigenvalues)' @ columns.
    """
    sizes, axes = np.linalg.eigh(columns @ columns.T)
    is_kept = sizes > least * sizes[-1]
    return sizes[is_kept], axes[:, is_kept]


class RidgePath:
    """`sizes` are the Gram matrix's eigenvalues, and `variances` are in units of the noise's."""

    def __init__(self, sizes: Array, variances: Array) -> None:
        signals = variances[:, None] * sizes
        #: (variance, direction): the share of the target that the fit keeps, and that it leaves.
        self.fitted, self.left = signals / (1 + signals), 1 / (1 + signals)
        self._log_determinants = np.log1p(signals).sum(axis=1)

    def deviances(self, squares_left: Array, degrees: float | None = None) -> Array:
        """From the penalised sum of squares under each variance, along the last axis.

        With `degrees` of freedom the noise's variance is estimated too, and without it is 1.
        """
        misfit = squares_left if degrees is None else degrees * np.log(squares_left + 1e-300)
        return self._log_determinants + misfit
