import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import bayesrank
from bayesrank.cli._app import app


def halves(seed, planted=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 20))
    y = X[:, :6] @ [3, 2, 1, 0.5, 0.3, 0.2] + rng.normal(size=600)
    y[300:] += planted * X[300:, 19]
    quick = {"prior": "ridge", "draws": 400, "rng": seed, "n_jobs": 1}
    return [bayesrank.rank(X[rows], y[rows], **quick) for rows in (slice(300), slice(300, None))]


@pytest.mark.parametrize("seed", range(3))
def test_halves_of_one_data_set_hardly_move(seed):
    assert len(bayesrank.compare(*halves(seed)).moved) <= 2


def test_a_planted_effect_moves_and_those_that_it_passes_do_not():
    result = bayesrank.compare(*halves(0, planted=4))
    assert result.table.loc["x19", "change"] == "higher in B than in A"
    assert not {"x0", "x1", "x2"} & set(result.moved)
    ax = result.plot(ax=Figure().add_subplot())
    assert "x19 (moved)" in [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.filterwarnings("error")
def test_the_result_is_a_frame_of_each_rankings_ranks():
    rankings = dict(zip(["women", "men"], halves(0, planted=4), strict=True))
    result, names = bayesrank.compare(rankings), ["rank", "rank_low", "rank_high"]
    assert isinstance(result, pd.DataFrame)
    assert list(result.columns) == [(label, name) for label in rankings for name in names]
    for label, ranking in rankings.items():
        expected = ranking.table.loc[result.index, names]
        pd.testing.assert_frame_equal(result[label], expected, check_dtype=False)
    assert result.loc["x19", ("men", "rank")] == 1
    assert type(result.head(2).copy()) is pd.DataFrame
    assert "x19" in result.to_csv()
    assert pickle.loads(pickle.dumps(result)).moved == result.moved


def test_the_command_shows_a_feature_that_one_ranking_lacks(tmp_path):
    draws = np.random.default_rng(0).normal([9, 6, 3], 0.1, (400, 3))
    bayesrank.rank_draws(draws, names=["a", "b", "c"]).save(tmp_path / "all")
    bayesrank.rank_draws(draws[:, 1:], names=["b", "c"]).save(tmp_path / "some")
    command = ["compare", str(tmp_path / "all"), str(tmp_path / "some")]
    assert "0 of 2 shared features moved" in CliRunner().invoke(app, command).output
    files = ["-o", str(tmp_path / "out.csv"), "--plot", str(tmp_path / "out.svg")]
    assert CliRunner().invoke(app, command + files).exit_code == 0
    assert pd.read_csv(tmp_path / "out.csv", index_col=0).loc["a", "change"] == "only in all"
    assert "a (not in all)" in (tmp_path / "out.svg").read_text()
