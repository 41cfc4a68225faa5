from functools import partial

import numpy as np
import pytest
from scipy import stats

from bayesrank._support.workers import working
from bayesrank.draws.ranks import rank_rows, rank_scores

rank_effects = partial(rank_rows, key=np.abs)


def test_signed_importances_rank_from_the_highest():
    values = np.array([[-3.0, 0.0, 1e-30, -1e-30, 3e38, -3e38, 2.0]])
    assert rank_rows(values).tolist() == [[6, 4, 3, 5, 1, 7, 2]]


def test_the_authors_example():
    draw = np.array([[2.3, -6.3, -3.5, 0.2, -0.8, 3.1, 1.6, -2.1]])
    assert rank_effects(draw).tolist() == [[4, 1, 2, 8, 7, 3, 6, 5]]


@pytest.mark.parametrize("p", [1, 2, 300, 65_535, 65_536])
def test_ranks_follow_size_over_the_whole_range_of_floats(p):
    rng = np.random.default_rng(0)
    effects = rng.choice([-1, 1], (5, p)) * 10 ** rng.uniform(-46, 38, (5, p))
    effects = effects.astype(np.float32)
    with working(2) as workers:
        ranks = rank_effects(effects, 0, workers)
    assert (np.sort(ranks) == np.arange(1, p + 1)).all()
    assert (np.diff(np.take_along_axis(np.abs(effects), ranks.argsort(), 1)) <= 0).all()


def test_ties_take_every_order_equally_often():
    ranks = rank_effects(np.tile([0.0, 2.0, -0.0, 0.0, -2.0, 1.0], (12_000, 1)))
    assert (ranks[:, 5] == 3).all()
    _, counts = np.unique(ranks, axis=0, return_counts=True)
    assert len(counts) == 12
    assert stats.chisquare(counts).pvalue > 1e-3


def test_ties_do_not_depend_on_how_draws_are_cut_into_blocks():
    zeros = np.zeros((20, 6))
    assert (rank_effects(zeros)[13:] == rank_effects(zeros[13:], first_draw=13)).all()


def test_scores_that_tie_share_the_lowest_rank():
    assert rank_scores(np.array([7.0, 2.0, 1.0, 2.0 + 1e-14])).tolist() == [4, 2, 1, 2]
