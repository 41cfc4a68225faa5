"""Skewed features, counts of unequal depth and ordered labels, with default settings."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bayesrank
from bayesrank import InputError
from bayesrank.results.ranking import contents_of

DEPTH = "(log depth)"
ANSWERS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def rank(X, y, **options):
    return bayesrank.rank(X, y, rng=0, n_jobs=1, **options)


def named(values):
    return pd.DataFrame(values).add_prefix("x")


def columns_noted(ranking, kind):
    notes = contents_of(ranking).facts.notes
    return [name for note in notes if note.kind == kind for name in note.columns]


def reads(seed, n=60, p=120, change=0.0, level=3.0):
    """The cases are sequenced twice as deep. Only the first column can differ beyond that."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % 2
    means = np.tile(np.sort(rng.lognormal(level, 1.2, p))[::-1], (n, 1))
    means[:, 0] *= np.exp(change * y)
    depth = rng.lognormal(0, 0.3, n) * 2.0**y
    return rng.poisson(means * depth[:, None] * rng.gamma(5, 0.2, (n, p))), y


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_depth_alone_makes_no_gene_matter(seed):
    counts, y = reads(seed)
    ranking = rank(named(counts), y)
    assert ranking.table.index[0] == DEPTH
    assert set(ranking.shortlist()) <= {DEPTH}


def test_a_changed_gene_is_found_beside_the_depth():
    counts, y = reads(3, n=100, change=1.0)
    assert "x0" in rank(named(counts), y).shortlist()


@pytest.mark.long
def test_sparse_counts_give_the_dense_ones_predictions_after_loading(tmp_path):
    counts, y = reads(4, n=200, change=1.0, level=-0.5)
    rank(sparse.csr_array(counts), y).save(tmp_path / "sparse.rank")
    loaded, dense = bayesrank.load(tmp_path / "sparse.rank"), rank(counts, y)
    assert set(loaded.table.index[:2]) == {"x0", DEPTH}
    predicted = loaded.predict(sparse.csr_array(counts))
    np.testing.assert_allclose(predicted, dense.predict(counts), atol=0.05)
    np.testing.assert_allclose(loaded.predict(counts[:3]), predicted[:3], atol=1e-5)


def test_an_age_among_counts_stays_as_it_is():
    counts, _ = reads(5, n=150)
    rng = np.random.default_rng(5)
    frame = named(counts).assign(age=rng.integers(20, 80, 150))
    ranking = rank(frame, 0.1 * frame["age"] + rng.normal(size=150))
    assert DEPTH in ranking.table.index
    assert ranking.table.loc["age", "coef"] == pytest.approx(0.1, abs=0.015)


def _items(rng):
    return np.clip(np.round(3 + rng.normal(size=(150, 1)) + rng.normal(size=(150, 40))), 1, 5)


INNOCENT = {
    "genotypes": lambda rng: rng.binomial(2, rng.uniform(0.1, 0.5, (150, 1)), (150, 40)),
    "items of one trait": _items,
    "counts of equal depth": lambda rng: rng.poisson(rng.lognormal(2, 1, 40), (150, 40)),
    "a few counts": lambda rng: reads(0, n=150, p=8)[0],
}


@pytest.mark.parametrize("kind", INNOCENT)
def test_other_whole_numbers_get_no_depth(kind):
    rng = np.random.default_rng(6)
    X = INNOCENT[kind](rng)
    assert DEPTH not in rank(X, X[:, 0] / X[:, 0].std() + rng.normal(size=150)).table.index


@pytest.mark.long
def test_the_user_can_decide_on_counts():
    counts, y = reads(7)
    assert DEPTH not in rank(counts, y, counts=False).table.index
    assert DEPTH in rank(counts[:, :8], y, counts=True).table.index
    with pytest.raises(InputError, match="never negative"):
        rank(-counts - 1, y, counts=True)


def test_an_abundance_is_found_through_its_logarithm():
    found = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        y = rng.permutation(120) % 2
        values = rng.lognormal(0, 1.5, (120, 40))
        values[:, 0] *= 4.5**y
        ranking = rank(named(values), y)
        found += "x0" in ranking.shortlist() and "x0" in columns_noted(ranking, "logarithm")
    assert found >= 3


@pytest.mark.parametrize("through", [np.log, np.asarray])
def test_a_skewed_feature_gets_the_shape_that_it_has(through):
    rng = np.random.default_rng(8)
    X = named(rng.lognormal(0, 1.1, (400, 5)))
    truth = through(X["x0"]) / np.std(through(X["x0"]))
    ranking = rank(X, truth + rng.normal(size=400))
    assert columns_noted(ranking, "logarithm") == (["x0"] if through is np.log else [])
    assert np.std(ranking.predict(X) - truth) < 0.15
    assert ranking.table.loc["x0", "importance"] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("is_categorical", [False, True])
def test_ordered_labels_get_a_trend(is_categorical):
    rng = np.random.default_rng(9)
    codes = rng.integers(5, size=(400, 10))
    X = named(ANSWERS[codes])
    if is_categorical:
        X = named(codes).apply(lambda c: pd.Categorical.from_codes(c, list("edcba"), ordered=True))
    ranking = rank(X, 0.17 * codes[:, :3].sum(axis=1) + rng.normal(size=400))
    assert set(ranking.shortlist()) == {"x0", "x1", "x2"}
    np.testing.assert_allclose(ranking.table["coef"].iloc[:3], 0.17, atol=0.09)


def test_a_trend_hides_no_u_shape():
    rng = np.random.default_rng(10)
    codes = rng.integers(5, size=(400, 6))
    X, truth = named(ANSWERS[codes]), np.array([1, 0.25, 0, 0.25, 1])[codes[:, 0]]
    ranking = rank(X, truth + rng.normal(size=400))
    assert list(ranking.shortlist()) == ["x0"]
    assert np.std(ranking.predict(X) - truth) < 0.2
