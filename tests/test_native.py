"""The random numbers and the mathematics that kernels use, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy import stats

from bayesrank._native import vector_math
from bayesrank._native.kernel import kernel
from bayesrank._native.random import Random, gamma, normal, uniform
from bayesrank._native.structs import Floats, Matrix, padded_copy


@kernel
def fill(random: Random, out: Matrix, count: int) -> None:
    for i in range(count):
        out[0][i], out[1][i] = uniform(random), normal(random)
        out[2][i], out[3][i] = gamma(random, 0.3), gamma(random, 7.5)


@kernel
def evaluate(x: Floats, count: int, out: Matrix) -> None:
    for i in range(count):
        out[0][i], out[1][i] = vector_math.exp(x[i]), vector_math.softplus(x[i])
        out[2][i] = vector_math.log(abs(x[i]))


@pytest.fixture(scope="module")
def draws():
    out = np.empty((4, 400_000))
    fill(Random.of(0), out, out.shape[1])
    return out


@pytest.mark.parametrize(
    ("row", "law"),
    list(enumerate([stats.uniform(), stats.norm(), stats.gamma(0.3), stats.gamma(7.5)])),
)
def test_draws_follow_their_laws_into_the_tails(draws, row, law):
    levels = law.cdf(draws[row])
    assert stats.kstest(levels, "uniform").pvalue > 1e-3
    for tail in (levels, 1 - levels):
        for share in (0.01, 0.0002):
            assert stats.binomtest(int((tail < share).sum()), len(tail), share).pvalue > 1e-3
            assert stats.kstest(tail[tail < share] / share, "uniform").pvalue > 1e-3


def test_the_generator_is_numpys_sfc64(draws):
    assert draws[0, 0] == pytest.approx(np.random.Generator(np.random.SFC64(0)).random(), abs=1e-15)


def test_vector_functions_keep_their_digits():
    x = np.concatenate([np.linspace(-290, 290, 20_000), np.geomspace(1e-12, 3, 5000)])
    out, singles = np.empty((3, len(x))), padded_copy(-np.abs(x)).astype(np.float32)
    evaluate(x, len(x), out)
    vector_math.single_softplus(singles, len(x))
    np.testing.assert_allclose(out, [np.exp(x), np.logaddexp(0, x), np.log(abs(x))], rtol=2e-13)
    np.testing.assert_allclose(singles, np.logaddexp(0, -abs(x)), atol=3e-7, rtol=0)


@pytest.mark.parametrize("x", [np.ones(4, np.float32), np.ones(8)[::2], np.ones((1, 4))])
def test_a_kernel_refuses_memory_of_another_layout(x):
    with pytest.raises(TypeError, match="needs rows of float64"):
        evaluate(x, 4, np.empty((4, 4)))
