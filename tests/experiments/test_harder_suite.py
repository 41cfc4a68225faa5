import importlib
from pathlib import Path

import numpy as np
import pytest

from bayesrank.experiments import Dataset
from bayesrank.experiments._scores import Scores


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


def test_copies_mirror_images_and_constants_are_dropped(benchmark_module):
    a, b = np.array([0, 1, 2, 2, 0]), np.array([0, 1, 2, 2, 1])
    X = np.column_stack([a, np.ones(5), 2 - a, b, a]).astype(np.int8)
    kept = benchmark_module("harder_designs").distinct_columns(X)
    np.testing.assert_array_equal(kept, np.column_stack([a, b]))


def test_coverage_is_of_the_rank_by_explained_variance(benchmark_module):
    # The true ranks are 2, 1 and 3: the second column makes up for its coefficient by its scale.
    X = np.outer([-1.0, 1.0], [1, 10, 1, 1])
    data = Dataset(X, np.zeros(2), np.arange(3), np.array([3.0, -1.0, 2.0, 0.0]))
    scores = Scores(np.array([4.0, 3, 1, 2]), np.array([2, 1, 4, 1]), np.array([4, 1, 4, 4]))
    row = benchmark_module("harder").measure(data, scores, 0)
    measured = [row[key] for key in ("top_x", "in_top_k", "coverage", "width")]
    assert measured == pytest.approx([4, 2 / 3, 2 / 3, 5 / 3])


def test_it_prints_a_table_and_says_what_it_skipped(benchmark_module, monkeypatch, capsys):
    monkeypatch.delenv("BAYESRANK_DATA", raising=False)
    arguments = "harder.py --replicates 2 --n-jobs 1 --only mice dense --methods hall_miller"
    monkeypatch.setattr("sys.argv", arguments.split())
    benchmark_module("harder").main()
    printed = capsys.readouterr().out
    assert "Skipped mice: set BAYESRANK_DATA" in printed
    assert "| Mean TopX | Hall–Miller, linear |\n|---|---:|\n| dense | " in printed
    assert "| mice |" not in printed
