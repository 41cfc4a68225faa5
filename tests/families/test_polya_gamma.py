"""Pólya–Gamma(1, z) draws against the closed forms of Polson, Scott and Windle (2013)."""

import numpy as np
import pytest

from bayesrank.families.polya_gamma import polya_gamma


def log_cosh(x):
    return np.logaddexp(x, -x) - np.log(2)


# The method changes at |z| = 3.125 and at 80.
@pytest.mark.parametrize("z", [0, 0.5, -2, 3.1, 3.2, -10, 79, 81, 1e4])
def test_moments_and_laplace_transform(z):
    draws = polya_gamma(np.random.default_rng(0), np.full(200_000, float(z)))
    half = np.tanh(z / 2)
    mean = half / (2 * z) if z else 1 / 4
    variance = (2 * half - z * (1 - half**2)) / (4 * z**3) if z else 1 / 24
    checks = [(draws, mean), ((draws - mean) ** 2, variance)]
    for t in (1 / mean, 5 / mean):
        transform = np.exp(log_cosh(z / 2) - log_cosh(np.sqrt(z**2 / 4 + t / 2)))
        checks.append((np.exp(-t * draws), transform))
    assert draws.min() > 0
    for values, expected in checks:
        assert abs(values.mean() - expected) < 4.5 * values.std() / len(values) ** 0.5
