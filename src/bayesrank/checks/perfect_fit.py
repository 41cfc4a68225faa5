"""A target with no noise was probably computed from the features."""

from collections.abc import Iterator

import numpy as np

from bayesrank._notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.samplers.model import NOISE_FLOOR


def check(fitted: Fitted) -> Iterator[Note]:
    variance = np.median(fitted.draws.monitors[..., 1])
    if fitted.models[0].family.has_noise and variance < 100 * NOISE_FLOOR:
        text = "The features fit the target perfectly, with no noise left over."
        yield warning("perfect_fit", text)
