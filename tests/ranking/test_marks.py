"""The rule for what matters, the sets and the shortlist, on draws whose answer is known."""

import numpy as np
import pytest

from bayesrank._support.workers import SERIAL
from bayesrank.design import Credit, Design
from bayesrank.draws import recorder
from bayesrank.selection.marks import Marks, mark, shortlisted
from bayesrank.selection.neighbours import find_neighbours
from bayesrank.selection.sets import find_sets
from bayesrank.selection.signals import find_signals


def design_with(count, pairs):
    correlations = np.eye(count)
    for (i, j), r in pairs.items():
        correlations[i, j] = correlations[j, i] = r
    values, vectors = np.linalg.eigh(correlations)
    assert values.min() > -1e-9
    return Design.of((vectors * np.sqrt(np.maximum(values, 0))).T)


def neighbours(design, tracked=None, coefs=None):
    tracked = np.arange(design.n_features) if tracked is None else tracked
    is_doubtful = np.zeros(design.n_features, bool)
    return find_neighbours(
        [design],
        Credit(design.n_features),
        is_doubtful,
        [coefs],
        tracked,
        np.arange(len(tracked)),
        SERIAL,
    )


@pytest.mark.parametrize(
    ("r", "effects", "expected"),
    [
        (0.99, [1.5, 1.4, 1.9], [1, 0, 0]),  # a shared effect counts in full
        (0.99, [5, 6, 2.1], [0, 1, 1]),  # and once
        (-0.99, [1.5, -1.4, 0], [1, 0, 0]),
        (0.99, [6, -5, 0], [0, 0, 0]),  # opposed effects cancel
        (0.99, [30, -29, 0], [1, 1, 0]),  # unless their difference is large
        (0.6, [6, 3, 0], [1, 1, 0]),
        (0.6, [6, 2.2, 0], [1, 0, 0]),
        (0.4, [1.9, 1.8, 0], [0, 0, 0]),
    ],
)
def test_a_feature_matters_unless_a_larger_one_can_stand_in(r, effects, expected):
    near = neighbours(design_with(3, {(0, 1): r}))
    assert mark(np.array([effects], float), np.full(3, 2.0), near, SERIAL)[0].tolist() == expected


def sets_of(counts, design, level=0.95):
    """`counts` says in how many draws each combination of features is marked."""
    rows = [np.isin(np.arange(design.n_features), key) for key in counts]
    matters = np.repeat(rows, list(counts.values()), axis=0)
    marks = Marks(matters[None], neighbours(design), np.ones(design.n_features))
    return [s.tolist() for s in find_sets(np.zeros(matters.shape), marks, level)]


@pytest.mark.parametrize(
    ("r", "shared", "expected"),
    [(0.9, [0.9, 0.9], [[0, 1]]), (-0.9, [0.9, -0.9], [[0, 1]]), (0.9, [0.9, -0.9], [])],
)
def test_a_joint_effect_counts_in_draws_where_no_member_is_marked(r, shared, expected):
    effects = np.repeat([[3, 0], [0, 3], shared], [45, 35, 20], axis=0)
    marks = Marks(effects[None] > 2, neighbours(design_with(2, {(0, 1): r})), np.full(2, 1.6))
    assert [s.tolist() for s in find_sets(effects, marks, 0.95)] == expected


def test_a_share_of_a_marked_copys_effect_does_not_count():
    effects = np.repeat([[20, 3], [3, 20]], 50, axis=0)
    marks = Marks(effects[None] > 10, neighbours(design_with(2, {(0, 1): 0.999})), np.full(2, 1.6))
    assert [s.tolist() for s in find_sets(effects, marks, 0.95)] == [[0, 1]]


def test_a_set_is_as_small_as_the_level_allows():
    design = design_with(4, {(0, 1): 0.9, (0, 2): 0.9, (1, 2): 0.9})
    counts = {(1, 3): 70, (0, 3): 26, (2,): 4}
    assert sorted(sets_of(counts, design)) == [[1, 0], [3]]
    assert sets_of(counts, design, 0.99) == [[1, 0, 2]]
    assert sorted(sets_of(counts, design, 0.6)) == [[1], [3]]


def test_every_two_members_are_correlated():
    design = design_with(3, {(0, 1): 0.7, (0, 2): 0.7, (1, 2): 0.1})
    assert sets_of({(0,): 60, (1,): 20, (2,): 20}, design) == []


def test_two_effects_among_correlated_features_give_disjoint_sets():
    design = design_with(4, {(i, j): 0.8 for i in range(4) for j in range(i)})
    found = sets_of({(0, 2): 30, (0, 3): 25, (1, 2): 25, (1, 3): 20}, design)
    assert sorted(found) == [[0, 1], [2, 3]]


def test_an_identical_column_is_a_member_though_no_draw_chose_it():
    assert sets_of({(0,): 100}, design_with(3, {(0, 2): -1.0})) == [[0, 2]]


def test_the_shortlist_keeps_to_its_rate_and_is_not_padded():
    chances = np.array([0.6, 1.0, 0.9, 0.45, 1.0, 1.0, 0.7])
    assert shortlisted(chances, 0.1).tolist() == [1, 4, 5, 2, 6]
    assert shortlisted(chances, 0.01).tolist() == [1, 4, 5]
    assert 3 not in shortlisted(chances, 0.4)


def test_alignments_give_the_joint_importance_of_features_with_several_columns():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(50, 2))
    blocks = [np.linalg.qr(shared[:, :d] + 0.2 * rng.normal(size=(50, d)))[0] for d in (2, 1, 2)]
    X = np.hstack([block / np.sqrt(block.shape[1]) for block in blocks])
    design, coefs = Design.of(X, np.array([0, 2, 3, 5])), rng.normal(0.5, 1, (200, 1, 5))
    near = neighbours(design, coefs=coefs)
    effects = np.sqrt(design.importance(coefs[:, 0] ** 2))
    effects[:, 1] = coefs[:, 0, 2]
    joint = (effects @ near.among(np.arange(3), near.alignments) * effects).sum(axis=1)
    assert joint.mean() == pytest.approx(((coefs[:, 0] @ X.T) ** 2).sum(axis=1).mean(), rel=0.05)


def recorded(effects, included):
    n_draws, count = effects.shape
    kept = recorder.Recorder(1, count, np.empty(0, int), np.float64, SERIAL, {}, True)
    for stop in (n_draws // 4, n_draws):  # memory is bounded only at the second
        rows = slice(kept.filled[0], stop)
        kept.reserve(stop, -np.arange(count))
        kept.record(0, effects[rows], effects[rows, :0], 0.0, {}, included[rows])
    return kept.finish(1)


@pytest.mark.parametrize("bounded", [False, True])
def test_indicators_and_ranks_of_sets_survive_bounded_memory(monkeypatch, bounded):
    if bounded:
        monkeypatch.setattr(recorder, "EXACT_CELLS", 8000)
        monkeypatch.setattr(recorder, "TRACKED_CELLS", 1)
    rng = np.random.default_rng(0)
    effects = 0.01 * rng.normal(size=(200, 80))
    effects[np.arange(200), np.arange(200) % 2] = 5  # features 0 and 1 take turns
    effects[:, 2], effects[:, 3] = 7, 3
    effects[:60, 79] = 6  # beyond those that are tracked
    draws = recorded(effects, effects > 1)
    assert (draws.tail is not None) == bounded
    assert np.array_equal(draws.included[0], effects[:, draws.tracked] > 1)
    assert draws.inclusion == pytest.approx((effects > 1).mean(axis=0))

    near = neighbours(design_with(80, {(0, 1): 0.9}), draws.tracked)
    signals = find_signals(draws, Marks(draws.included, near, np.ones(len(draws.tracked))), 0.95)
    assert [s.members.tolist() for s in signals] == [[2], [0, 1], [3]]
    assert [s.importance for s in signals] == pytest.approx([49, 25, 9], rel=1e-3)
    assert [(s.ranks[0], s.ranks[2]) for s in signals] == [(1, 1), (2, 3), (3, 4)]
    assert signals[1].purity == pytest.approx(0.9)
