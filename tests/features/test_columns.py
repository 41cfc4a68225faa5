"""What is set aside, what is kept, and the notes that say so."""

import warnings

import numpy as np
import pandas as pd
import pytest

from bayesrank import InputError

N = 120
SHUFFLED = np.random.default_rng(1).permutation(N)
DATES = pd.date_range("2024-01-01", periods=N)

NOT_MEASUREMENTS = {
    "counter": (np.arange(N), "row numbers"),
    "late counter": (np.arange(N) + 1001, "row numbers"),
    "SampleID": (7 * SHUFFLED, "IDs"),
    "patient_no": (SHUFFLED, "IDs"),
    "name": ([f"person {i}" for i in SHUFFLED], "free text"),
    "death": (DATES, "follow from the outcome"),
    "last visit": (DATES.strftime("%Y-%m-%d"), "follow from the outcome"),
}


@pytest.mark.parametrize("name", NOT_MEASUREMENTS)
def test_set_aside_unless_kept(rank, frame, noted, name):
    frame[name], reason = NOT_MEASUREMENTS[name]
    ranking = rank(frame, "y")
    assert list(ranking.table.index) == ["a", "b", "c"]
    assert noted(ranking, "Set aside", reason, repr(name), "--keep")
    assert name in rank(frame, "y", keep=name).table.index


@pytest.mark.parametrize("name", ["lipid", "uric acid", "COVID", "NO", "cases"])
def test_measurements_with_names_like_ids_are_ranked(rank, frame, name):
    assert name in rank(frame.assign(**{name: SHUFFLED}), "y").table.index


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (4.2, "constant"),
        ("same", "constant"),
        (True, "constant"),
        (np.nan, "empty"),
        (np.where(SHUFFLED < 30, 1, np.nan), "If a blank means no or zero"),
        (np.where(SHUFFLED < 8, SHUFFLED, np.nan), "mostly missing"),
    ],
)
def test_columns_that_say_nothing_are_left_out(rank, frame, noted, values, reason):
    ranking = rank(frame.assign(extra=values), "y")
    assert "extra" not in ranking.table.index
    assert noted(ranking, "'extra'", reason)


def test_spellings_of_a_label_are_merged(rank, frame, noted):
    clean = pd.Series(np.array(["north", "south", "west"])[SHUFFLED % 3])
    typed = clean.mask(SHUFFLED < 10, clean.str.upper()).mask(SHUFFLED > 110, " " + clean)
    ranking = rank(frame.assign(region=typed), "y")
    pd.testing.assert_frame_equal(ranking.table, rank(frame.assign(region=clean), "y").table)
    assert noted(ranking, "Merged labels of 'region'")


def test_case_tells_genotypes_apart(rank, frame, noted):
    ranking = rank(frame.assign(gene=np.array(["AA", "Aa", "aa"])[SHUFFLED % 3]), "y")
    assert noted(ranking, "'gene' (3 levels)")


def test_straight_numbers_are_labels_when_declared(rank, frame):
    frame["site"] = SHUFFLED % 3
    frame["y"] += 12 * (frame.site == 1)
    assert rank(frame, "y", nonlinear=False).table["rank"]["site"] > 2
    assert rank(frame, "y", nonlinear=False, categorical="site").table["rank"]["site"] == 1


def test_a_near_copy_of_the_target_gets_a_warning(rank, frame, noted):
    assert not noted(rank(frame, "y"), "copy of the target")
    assert noted(rank(frame.assign(leak=frame.y.round(1)), "y"), "copy of the target: 'leak'")


@pytest.mark.parametrize(("column", "code"), [("a", -999), ("b", 99), ("y", -200)])
def test_a_code_for_missing_is_missing(rank, frame, noted, column, code):
    blank = frame.copy()
    frame.loc[:5, column], blank.loc[:5, column] = code, np.nan
    ranking, expected = rank(frame, "y"), rank(blank, "y")
    assert noted(ranking, repr(column), f"Took {code},", "--keep")
    pd.testing.assert_frame_equal(ranking.table, expected.table)
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(ranking.predict(frame), expected.predict(blank))
    assert not noted(rank(frame, "y", keep=column), f"Took {code},")
    with pytest.raises(InputError, match="looks like a code for missing"):
        rank(frame, "y", missing="error")


@pytest.mark.parametrize("values", [SHUFFLED % 100, SHUFFLED % 19 - 9, 99 * (SHUFFLED % 2)])
def test_a_code_among_its_neighbours_gets_none(rank, frame, noted, values):
    assert not noted(rank(frame.assign(score=values), "y"), "--na")


def test_a_feature_that_the_adjusters_determine_is_left_out(rank, frame, noted):
    ranking = rank(frame.assign(twice=2 * frame.b), "y", adjust="b")
    assert list(ranking.table.index) == ["a", "c"]
    assert noted(ranking, "'twice'", "adjusted columns determine")
