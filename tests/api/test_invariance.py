"""What must not change a ranking: units, the order of columns, and the number of threads."""

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank.design import matrix
from bayesrank.draws import ranks, recorder
from bayesrank.samplers import ensemble

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


def data(n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    y = X[:, :4] @ [3.0, -2.0, 1.2, -0.7] + 0.3 * rng.normal(size=n)
    return pd.DataFrame(X).add_prefix("v"), y


def alternating(X, first, second):
    return np.resize([first, second], X.shape[1])


CHANGES = {
    "columns rescaled": lambda X, y: (X * alternating(X, 1e-8, 1e8), y),
    "columns negated": lambda X, y: (X * alternating(X, -1, 1), y),
    "columns shifted": lambda X, y: (X + alternating(X, 1e-8, 1e8), y),
    "columns reordered": lambda X, y: (X.sample(frac=1, axis=1, random_state=0), y),
    "rows reordered": lambda X, y: (X[::-1], y[::-1]),
    "target shrunk": lambda X, y: (X, y * 1e-8),
    "target stretched": lambda X, y: (X, y * -1e8),
    "target shifted": lambda X, y: (X, y + 1e8),
}


@pytest.mark.parametrize("shape", [(60, 12), (20, 300)])
@pytest.mark.parametrize("change", CHANGES)
def test_the_ridge_order_ignores_units_position_and_seed(shape, change):
    X, y = data(*shape)
    before = bayesrank.rank(X, y, prior="ridge", draws=8, rng=0).table
    after = bayesrank.rank(*CHANGES[change](X, y), prior="ridge", draws=8, rng=1).table
    assert list(after.index) == list(before.index)
    shares = [(table.importance / table.importance.sum()).to_numpy() for table in (before, after)]
    assert shares[1] == pytest.approx(shares[0], rel=1e-5)


@pytest.mark.parametrize("change", CHANGES)
def test_the_horseshoe_leaders_ignore_units_and_position(change):
    table = bayesrank.rank(*CHANGES[change](*data(60, 12)), draws=200, chains=2, rng=0).table
    assert list(table.index[:4]) == ["v0", "v1", "v2", "v3"]
    assert list(table.rank_median[:4]) == [1, 2, 3, 4]


@pytest.mark.parametrize("prior", ["ridge", "horseshoe"])
@pytest.mark.parametrize("case", ["tall", "wide", "bounded", "imputed"])
def test_one_seed_gives_one_result_on_any_number_of_threads(prior, case, monkeypatch):
    # Small pieces, so that the threads have something to share.
    monkeypatch.setattr(matrix, "TILE_CELLS", 1000)
    monkeypatch.setattr(ranks, "CHUNK_CELLS", 1000)
    monkeypatch.setattr(ensemble, "WARM_UP_WINDOWS", (10, 10))
    X, y = data(*{"tall": (3000, 8), "imputed": (40, 6)}.get(case, (30, 300)))
    if case == "imputed":
        X.iloc[::7, 1] = np.nan
    if case == "bounded":
        monkeypatch.setattr(recorder, "EXACT_CELLS", 0)
        monkeypatch.setattr(recorder, "TRACKED_CELLS", 0)
    one, three, other = (
        bayesrank.rank(X, y, prior=prior, draws=80, chains=2, rng=seed, n_jobs=jobs)
        for seed, jobs in ((5, 1), (5, 3), (6, 1))
    )
    pd.testing.assert_frame_equal(one.table, three.table, check_exact=True)
    assert one.notes == three.notes
    effects = [ranking._contents.draws.effects for ranking in (one, three, other)]
    assert np.array_equal(effects[0], effects[1])
    assert not np.array_equal(effects[0], effects[2])
