import numpy as np
import pytest
from scipy.special import comb
from scipy.stats import chisquare

from bayesrank._support.errors import InputError
from bayesrank.experiments import top_x


def test_it_is_the_worst_rank_of_a_true_feature():
    score = np.abs([2.3, -6.3, -3.5, 0.2, -0.8, 3.1, 1.6, -2.1])
    assert [top_x(score, [j]) for j in range(8)] == [4, 1, 2, 8, 7, 3, 6, 5]
    assert top_x(score, [1, 7, 5]) == 5


@pytest.mark.parametrize("true", [[0, 1], [8, 9]])
def test_one_score_for_all_gets_the_top_x_of_a_random_order(true):
    rng = np.random.default_rng(0)
    results = [top_x(np.ones(10), true, rng=rng) for _ in range(2000)]
    chances = (np.arange(2, 11) - 1) / comb(10, 2)
    assert chisquare(np.bincount(results, minlength=11)[2:], 2000 * chances).pvalue > 0.001


def test_only_ties_are_left_to_chance():
    assert {top_x([1, 1, 1 + 1e-15, 0, 1], [0], rng=seed) for seed in range(60)} == {2, 3, 4}


@pytest.mark.parametrize(
    ("score", "true"),
    [([1, np.nan], [0]), ([1, 2], []), ([1, 2], [2]), ([1, 2], [-1]), ([1, 2], [True, False])],
)
def test_unusable_input_is_refused(score, true):
    with pytest.raises(InputError):
        top_x(score, true)
