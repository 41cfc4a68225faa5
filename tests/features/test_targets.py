"""family="auto", and the notes about targets."""

import numpy as np
import pandas as pd
import pytest


def thirds(y):
    return pd.qcut(y, 3, labels=False)


@pytest.mark.parametrize(
    ("recode", "family", "hints"),
    [
        (lambda y: y, "gaussian", []),
        (lambda y: y.abs().mul(9).round(), "gaussian", ["negbin"]),
        (lambda y: thirds(y) - 1, "gaussian", ["class codes"]),
        (thirds, "gaussian", ["class codes", "negbin"]),
        (lambda y: y > 0, "logistic", []),
        (lambda y: np.where(y > 0, 2.5, -1), "logistic", []),
        (lambda y: thirds(y).astype("category"), "multinomial", []),
        (lambda y: thirds(y).astype(str), "multinomial", []),
    ],
)
def test_the_automatic_family_is_stated(rank, frame, recode, family, hints):
    ranking = rank(frame.assign(y=recode(frame.y)), "y", draws=20)
    (note,) = (note for note in ranking.notes if note.startswith("Used the"))
    assert note.startswith(f"Used the {family} family")
    assert [hint for hint in ("class codes", "negbin") if hint in note] == hints
    assert ("odds_ratio" in ranking.table) == (family == "logistic")


@pytest.mark.parametrize(
    ("positive", "negative"),
    [(1, 0), (True, False), ("M", "B"), ("case", "control"), ("fraud", "not fraud"), (10, 9)],
)
def test_the_positive_class_is_the_one_named(rank, frame, noted, positive, negative):
    ranking = rank(frame.assign(y=np.where(frame.y > 0, positive, negative)), "y", draws=20)
    assert noted(ranking, f"positive class of 'y' is '{positive}', not '{negative}'")
    assert ranking.table.odds_ratio["a"] > 1 > ranking.table.odds_ratio["b"]
    assert not noted(ranking, "Rare")


def test_a_rare_class_gets_a_note(rank, frame, noted):
    frame["y"] = ["other"] * 2 + ["low", "high"] * 59
    assert noted(rank(frame, "y", draws=20), "Rare classes", "'other' has 2 rows")


def test_a_target_in_another_case_is_found(rank, frame, noted):
    assert noted(rank(frame, "Y"), "Took 'Y' to mean the column 'y'")
