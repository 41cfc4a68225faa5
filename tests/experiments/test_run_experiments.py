import shutil
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank._support.errors import ConvergenceWarning, InputError
from bayesrank.experiments import _forest, run_experiments
from bayesrank.experiments._real_data import read_crime
from bayesrank.experiments._simulation import summarise

QUICK = {"methods": ["lasso_path", "hall_miller"], "diabetes": False, "replicates": 2, "n_jobs": 1}


def scores_of(folder, **options):
    run_experiments(folder, **QUICK | options)
    return pd.read_csv(folder / "scores.csv").drop(columns="seconds")


def test_a_run_writes_its_files_and_reports_progress(tmp_path):
    calls = []
    out = tmp_path / "new" / "folder"
    summary = run_experiments(out, **QUICK, progress=lambda *call: calls.append(call))
    assert calls == [(done, 12) for done in range(13)]
    assert {file.name for file in out.iterdir()} == {"scores.csv", "summary.csv", "top_x.png"}
    assert (out / "top_x.png").read_bytes().startswith(b"\x89PNG")
    pd.testing.assert_frame_equal(summary, pd.read_csv(out / "summary.csv"), check_dtype=False)
    scores = pd.read_csv(out / "scores.csv")
    means = scores.groupby(["function", "snr", "method"], sort=False)["top_x"].mean()
    assert list(summary["mean"]) == list(means)
    assert len(summary) == 12


@pytest.mark.long
def test_scores_depend_on_the_seed_and_on_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr("bayesrank.experiments._run._write_figure", lambda figure, path: None)
    scores = scores_of(tmp_path)
    with joblib.parallel_config(backend="loky"):
        pd.testing.assert_frame_equal(scores_of(tmp_path, n_jobs=2), scores)
    part = scores.query("replicate == 1 and method == 'hall_miller'").reset_index(drop=True)
    pd.testing.assert_frame_equal(scores_of(tmp_path, replicates=1, methods=["hall_miller"]), part)
    assert not scores_of(tmp_path, seed=1).equals(scores)


def test_summary_statistics():
    values = np.random.default_rng(0).normal(50, 10, 900)
    common = {"function": "I", "snr": 1, "replicate": np.arange(900), "seconds": 1.0}
    default = pd.DataFrame(common | {"method": "default", "top_x": values, "converged": True})
    rival = default.assign(method="rival", top_x=values + 3, converged=np.arange(900) > 1)
    row = summarise(pd.concat([default, rival[::-1]])).iloc[1]
    assert row["mean_se"] == pytest.approx(10 / 30, rel=0.1)
    assert row["median_se"] == pytest.approx(1.2533 * 10 / 30, rel=0.4)
    assert row["q75"] - row["q25"] == pytest.approx(13.49, rel=0.1)
    assert (row["minus_default"], row["minus_default_se"]) == pytest.approx((3, 0), abs=1e-9)
    assert row["not_converged"] == 2


def test_fits_that_did_not_converge_are_counted_and_warned_of_once(tmp_path, monkeypatch):
    table = pd.DataFrame({"rank": [1], "rank_low": [1], "rank_high": [9]}, index=["x3"])
    stuck = SimpleNamespace(table=table, converged=False)
    monkeypatch.setattr(bayesrank, "rank", lambda *_, **__: stuck, raising=False)
    with pytest.warns(ConvergenceWarning, match="12 fits") as caught:
        summary = run_experiments(tmp_path, **QUICK | {"methods": ["default"]})
    assert len(caught) == 1
    assert list(summary["not_converged"]) == [2] * 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 0}, "replicates"),
        ({"seed": -1}, "seed"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"crime": "absent.data"}, "absent.data"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run_experiments(tmp_path / "out", **QUICK | options)
    assert not (tmp_path / "out").exists()


def test_an_unwritable_result_is_refused_before_any_work(tmp_path):
    (tmp_path / "top_x.png").mkdir()
    with pytest.raises(InputError, match="folder"):
        run_experiments(tmp_path, **QUICK, progress=lambda *_: pytest.fail("work began"))


def test_diabetes_study(tmp_path, monkeypatch):
    monkeypatch.setattr(_forest, "TREES", 40)
    run_experiments(tmp_path, **QUICK | {"diabetes": True, "replicates": 1})
    ranks = pd.read_csv(tmp_path / "diabetes.csv").set_index(["method", "feature"])
    for method in ("hall_miller", "forest_permutation"):
        assert set(ranks.loc[method].index[:2]) == {"bmi", "s5"}
    # Sex matters only given the other features, so a marginal method puts it last.
    assert ranks.loc[("hall_miller", "sex"), "rank"] == 10
    assert ranks.loc[("default", "sex"), "rank"] <= 6
    assert ranks.loc[("default", "bmi"), "rank_high"] <= 4
    assert ranks.loc["forest_permutation", "rank_low"].isna().all()
    assert (tmp_path / "diabetes.png").exists()


def test_both_forms_of_the_crime_file_give_the_same_rows(data_dir, tmp_path):
    cleaned = read_crime(data_dir / "paper" / "communities_319.csv")
    assert cleaned.shape == (319, 123)
    pd.testing.assert_frame_equal(read_crime(data_dir / "paper" / "communities.data"), cleaned)
    without_names = read_crime(shutil.copy(data_dir / "paper" / "communities.data", tmp_path))
    np.testing.assert_array_equal(without_names, cleaned)
    assert without_names.columns[0] == "column 6"


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\xff\xfe\x00\x80"])
def test_another_file_is_not_taken_for_the_crime_data(tmp_path, content):
    (tmp_path / "other.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"communities\.data"):
        read_crime(tmp_path / "other.csv")
