import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank.results.export import as_csv, as_json
from bayesrank.results.terminal import as_text

PLAIN = ["<script>alert(1)</script>", "$x_1$", "[bold]", "[/]", ":smile:", 'a,"b"', "a=b"]
FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1"]
CONTROLS = ["\x1b[2Jwiped", "two\nlines", "back\r=1+1"]
NAMES = PLAIN + FORMULAS + CONTROLS


@pytest.fixture(scope="module")
def ranking():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(100, len(NAMES))), columns=NAMES)
    y = X @ np.linspace(2, -1, len(NAMES)) + rng.normal(size=100)
    return bayesrank.rank(X, y.rename("[red]y\x07"), prior="ridge", draws=400, rng=0)


def test_the_terminal_shows_names_and_obeys_none(ranking):
    text = repr(ranking)
    escaped = [r"\x1b[2Jwiped", r"two\nlines", r"back\r=1+1", r"[red]y\x07"]
    assert [name for name in PLAIN + FORMULAS + escaped if name not in text] == []
    assert text.replace("\n", "").isprintable()


def test_a_narrow_ascii_terminal_cuts_no_number(ranking):
    text = as_text(ranking._contents, top=3, width=20, unicode=False)
    assert text.isascii()
    assert all(f"{coef:.2f}" in text for coef in ranking.table["coef"].head(3))
    assert "12 more features not shown" in text


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_spreadsheet_finds_no_formula(ranking, separator):
    text = io.StringIO(as_csv(ranking._contents, separator), newline="")
    header, *rows = csv.reader(text, delimiter=separator)
    assert header == ["feature", *ranking.table]
    expected = ["'" * (name in FORMULAS) + name for name in ranking.table.index]
    assert [row[0] for row in rows] == expected
    np.testing.assert_array_equal(np.array([row[1:] for row in rows], float), ranking.table)


def test_json_keeps_names_exactly(ranking):
    features = json.loads(as_json(ranking._contents))["features"]
    assert [feature["feature"] for feature in features] == list(ranking.table.index)
    assert [feature["coef"] for feature in features] == list(ranking.table["coef"])
