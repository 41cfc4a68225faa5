"""Odds ratios are shown for a step that suits the feature."""

import re

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank.results.ratios import ratio_number
from bayesrank.results.report import tables

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


def ranked(units):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["dose", "trace", "income"])
    y = rng.logistic(size=300) < X @ [1.5, -1, 0.6]
    return bayesrank.rank(X * units, y, prior="ridge", draws=200, chains=1, rng=0)


def test_a_ratio_is_shown_with_the_step_that_it_is_for():
    ranking = ranked([0.01, 1e-8, 1000])
    assert ranking.table.odds_ratio["dose"] > 1e40  # the table stays per unit
    report = {column.title: column.cells for column in tables.compact(ranking._contents, 3).columns}
    (beside,) = ranking.plot("coefficients").child_axes
    assert report["Per"] == ["0.01", "1e-08", "1,000"]
    for at, (name, step) in enumerate(zip(report["Feature"], report["Per"], strict=True)):
        logs = ranking.coef_draws[..., ranking.coef_names.index(name)] * float(
            step.replace(",", "")
        )
        ratios = np.exp([np.median(logs), *np.quantile(logs, [0.025, 0.975])])
        mean, low, high = map(ratio_number, ratios)
        assert re.search(rf"{name} .* {mean} +{low}–{high} +{step}\n", repr(ranking))
        assert (report["Odds ratio"][at], report["95% interval"][at]) == (mean, f"{low} to {high}")
        per = f" per {step}" * (step != "1")
        assert beside.get_yticklabels()[at].get_text() == f"{mean} ({low} to {high}){per}"


def test_ordinary_ratios_have_no_step():
    ranking = ranked([1, 0.25, 10])
    assert "per" not in repr(ranking)
    assert "Per" not in [column.title for column in tables.compact(ranking._contents, 3).columns]


def test_ratios_that_stay_extreme_are_shown_as_bounds():
    shown = [ratio_number(value) for value in (np.inf, 1e15, 0, 1e-15, np.nan)]
    assert shown == [">1,000,000", ">1,000,000", "<0.000001", "<0.000001", ""]
