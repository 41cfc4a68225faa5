import warnings

import numpy as np
import pandas as pd
import pytest

import bayesrank


@pytest.fixture
def rank():
    """A quick, seeded ranking. With a gaussian target it is exact."""

    def quick(X, y, **options):
        with warnings.catch_warnings(action="ignore", category=bayesrank.ConvergenceWarning):
            defaults = {"prior": "ridge", "draws": 200, "chains": 1, "rng": 0, "n_jobs": 1}
            return bayesrank.rank(X, y, **defaults | options)

    return quick


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def frame(rng):
    """y depends on a, less on b, and not on c."""
    frame = pd.DataFrame(rng.normal(size=(120, 3)), columns=["a", "b", "c"])
    return frame.assign(y=3 * frame.a - 1.5 * frame.b + rng.normal(size=120))


@pytest.fixture
def noted():
    """Whether one note has all of these phrases."""
    return lambda ranking, *phrases: any(all(p in note for p in phrases) for note in ranking.notes)
