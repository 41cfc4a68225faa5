from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from bayesrank._support.arrays import Array
from bayesrank.families.base import Family, Target
from bayesrank.families.links import Identity
from bayesrank.study import Study


class Gaussian(Family):
    name = "gaussian"
    description = "linear regression with Gaussian errors"
    target = "numbers"
    link = Identity()
    is_gaussian = True

    def cdf(self, values: Array, eta: Array, parameters: Array) -> Array:
        return ndtr((values - eta[0]) / np.sqrt(parameters[0]))

    def simulate(
        self, rng: np.random.Generator, target: Target, study: Study, eta: Array, parameters: Array
    ) -> Target:
        return replace(target, y=rng.normal(eta[0], np.sqrt(parameters[0] / study.weights)))
