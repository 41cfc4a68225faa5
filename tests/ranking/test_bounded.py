"""Summaries in bounded memory, against the same draws kept in full."""

import tracemalloc

import numpy as np
import pytest

import bayesrank
from bayesrank._support.workers import SERIAL
from bayesrank.draws import recorder
from bayesrank.draws.ordering import with_ranks
from bayesrank.draws.tail import RELATIVE_ERROR, Tail
from bayesrank.posterior import leading
from bayesrank.samplers import ridge
from bayesrank.samplers.convergence import judge

KEPT = recorder.FEWEST_TRACKED


def bound_memory(patch, exact_cells=0):
    patch.setattr(recorder, "EXACT_CELLS", exact_cells)
    patch.setattr(recorder, "TRACKED_CELLS", 0)
    patch.setattr(recorder, "RANKED_CELLS", 50_000)


def data(p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, p))
    return X, 3 * X[:, 0] + X[:, 1] + rng.normal(size=80)


@pytest.fixture(scope="module")
def pair():
    options = {"prior": "ridge", "draws": 400, "rng": 0, "adjust": [5], "robust": False}
    with pytest.MonkeyPatch.context() as patch:
        bound_memory(patch)
        bounded = bayesrank.rank(*data(1500), **options)
    return bayesrank.rank(*data(1500), **options), bounded


def test_rank_intervals_are_exact_near_the_top_and_within_the_stated_error_below(pair):
    exact, bounded = (r.table[["rank_low", "rank_median", "rank_high"]] for r in pair)
    assert exact.index.equals(bounded.index)
    errors = np.abs(bounded / exact - 1).to_numpy()
    assert RELATIVE_ERROR / 2 < errors.max() <= RELATIVE_ERROR + 1e-12
    assert not errors[:KEPT].any()
    assert (exact[KEPT:] <= KEPT).to_numpy().any()
    assert not errors[exact <= KEPT].any()
    assert any(f"within {RELATIVE_ERROR:.0%}" in note for note in pair[1].notes)
    assert not any("bound memory" in note for note in pair[0].notes)


def test_a_leader_that_was_not_tracked_is_judged_by_its_ranks(monkeypatch):
    bound_memory(monkeypatch)
    sink = recorder.Recorder(2, 80, np.empty(0, int), float, SERIAL, {})
    sink.reserve(500, np.arange(80))
    for chain, effects in enumerate(np.random.default_rng(0).normal(size=(2, 500, 80))):
        effects[:, :2] *= [3, 1 + 3 * chain]
        sink.record(chain, effects, effects[:, :0], 0.0, {})
    agreed, apart = np.moveaxis(sink.traces(-np.arange(80))[..., :2, None], 2, 0)
    assert judge(agreed).converged
    assert not judge(apart).converged


def test_prob_top_is_exact_near_the_top_and_within_the_stated_error_below(pair):
    exact, bounded = pair
    for k in (1, 10, KEPT, 1499, 10_000):
        assert bounded.prob_top(k).equals(exact.prob_top(k))
    for k in (KEPT + 1, 200, 777, 1490):
        assert (bounded.prob_top(k) >= exact.prob_top(int(k / (1 + RELATIVE_ERROR)))).all()
        assert (bounded.prob_top(k) <= exact.prob_top(int(k / (1 - RELATIVE_ERROR)))).all()


def test_a_query_is_answered_exactly_or_says_that_draws_were_discarded(pair):
    exact, bounded = pair
    names = list(exact.table.index)
    assert bounded.prob_outranks(*names[3:5]) == exact.prob_outranks(*names[3:5])
    assert bounded.top_set(2) == exact.top_set(2)
    for query in (
        lambda: bounded.coef_draws,
        lambda: bounded.prob_outranks(*names[-2:]),
        lambda: bounded.top_set(KEPT + 1),
        lambda: bounded.simultaneous_intervals(),
    ):
        with pytest.raises(ValueError, match="draws that were discarded"):
            query()


def test_a_bounded_ranking_survives_saving(pair, tmp_path):
    pair[1].save(tmp_path / "saved")
    assert bayesrank.load(tmp_path / "saved").prob_top(200).equals(pair[1].prob_top(200))


def test_summarising_can_start_after_draws_were_kept_and_thinned(monkeypatch):
    sizes = np.geomspace(1, 1e-4, 400)
    effects = np.random.default_rng(0).normal(size=(2, 100, 400)) * sizes
    effects[..., 0] = 100

    def record():
        sink = recorder.Recorder(2, 400, np.empty(0, int), np.float32, SERIAL, {})
        for wanted, rows in ((40, slice(40)), (80, slice(40, 100))):
            sink.reserve(wanted, sizes)
            for stream, block in enumerate(effects[:, rows]):
                sink.record(stream, block, block[:, :0], 0.0, {})
            assert wanted == 80 or sink.thin()
        return with_ranks(sink.finish(2), SERIAL), sink.effect_moments.mean_and_variance()

    exact, _ = record()
    bound_memory(monkeypatch, exact_cells=2 * 50 * 400)
    bounded, moments = record()
    assert (exact.tail, len(bounded.tracked)) == (None, KEPT)
    assert (bounded.ranks == exact.ranks[..., :KEPT]).all()
    assert (bounded.prob_top(KEPT) == exact.prob_top(KEPT)).all()
    levels = [0.025, 0.5, 0.975]
    assert bounded.quantiles(levels) == pytest.approx(exact.quantiles(levels), rel=0.0201)
    assert (bounded.prob_outranks(0, 399), bounded.prob_outranks(398, 399)) == (1, None)
    np.testing.assert_allclose(moments, [effects.mean((0, 1)), effects.var((0, 1))])


@pytest.mark.parametrize("places", [50, 1000])
def test_every_rank_to_a_million_is_binned_within_the_stated_error(places):
    tail = Tail.empty(1, 1_000_000, places)
    ranks = np.arange(places + 1, 1_000_001)
    assert (abs(tail.middles.repeat(np.diff(tail.edges)) - ranks) <= RELATIVE_ERROR * ranks).all()


def test_counts_do_not_overflow():
    tail, count = Tail.empty(1, 3, 1), 70_000
    tail.leaders = np.empty((1, count, 1), np.int32)
    tail.add(0, 0, np.tile(np.array([1, 2, 3], np.uint16), (count, 1)), SERIAL)
    assert tail.count_within(2).tolist() == [count, count, 0]


def test_more_draws_need_no_matrix_of_draws_by_features(monkeypatch):
    bound_memory(monkeypatch)
    monkeypatch.setattr(ridge, "MOST_IN_BATCH", 25)
    monkeypatch.setattr(leading, "MOST_PARTS", 10)
    (X, y), peaks = data(4000), []
    for draws in (100, 300, 2300):  # the first may compile
        tracemalloc.start()
        bayesrank.rank(X, y, prior="ridge", draws=draws, rng=0, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 2000 * 4000 / 2  # half a byte a cell


def test_widened_leaders_keep_their_ranks_in_bounded_memory(monkeypatch):
    X, y = data(1500)
    y += 4 * X[:, 1] ** 3 * np.random.default_rng(1).normal(size=80) / 8
    exact = bayesrank.rank(X, y, prior="ridge", draws=400, rng=0)
    bound_memory(monkeypatch)
    bounded = bayesrank.rank(X, y, prior="ridge", draws=400, rng=0)
    np.testing.assert_allclose(bounded.prob_top(10)[:5], exact.prob_top(10)[:5], atol=0.05)
    assert bounded.prob_top(10).sum() == pytest.approx(10)
