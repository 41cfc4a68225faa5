import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family
from bayesrank.families.links import Identity


class Gaussian(Family):
    name = "gaussian"
    description = "linear regression with Gaussian errors"
    target = "numbers"
    link = Identity()
    is_gaussian = True

    def __init__(self, y: Array, offset: Array | float = 0.0, n_rows: int | None = None) -> None:
        super().__init__(y, offset)
        #: The rows that `y` stands for, once compressed.
        self.n_rows = n_rows

    def variances(
        self, rng: np.random.Generator, eta: Array, intercepts: Array, parameters: Array
    ) -> tuple[Array, Array]:
        # Sums of squares survive compression, which single rows do not.
        explained, left = self.latent_variances(eta, parameters)
        return explained * (len(self.y) / self.n_rows if self.n_rows else 1), left

    def simulate(self, rng: np.random.Generator, eta: Array, parameters: Array) -> Array:
        return rng.normal(eta[0], np.sqrt(parameters[0] / self.weights))
