"""What is set aside, what is kept, and the notes that say so."""

import numpy as np
import pandas as pd
import pytest

N = 120
SHUFFLED = np.random.default_rng(1).permutation(N)

NOT_MEASUREMENTS = {
    "index": (np.arange(N), "row numbers"),
    "row": (np.arange(N) + 1001, "row numbers"),
    "mobile": (7 * 10**9 + 7919 * SHUFFLED, "IDs"),
    "SampleID": (7 * SHUFFLED, "IDs"),
    "patient_no": (SHUFFLED, "IDs"),
    "name": ([f"person {i}" for i in SHUFFLED], "free text"),
}


@pytest.mark.parametrize("name", NOT_MEASUREMENTS)
def test_set_aside_unless_kept(rank, frame, noted, name):
    frame[name], reason = NOT_MEASUREMENTS[name]
    ranking = rank(frame, "y")
    assert list(ranking.table.index) == ["a", "b", "c"]
    assert noted(ranking, "Set aside", reason, repr(name), "--keep")
    assert f"in column {name!r}." in str(ranking)
    assert name in rank(frame, "y", keep=name).table.index


@pytest.mark.parametrize("name", ["lipid", "uric acid", "COVID", "cases", "counter"])
def test_measurements_with_names_like_ids_are_ranked(rank, frame, name):
    assert name in rank(frame.assign(**{name: SHUFFLED}), "y").table.index


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (4.2, "constant"),
        ("same", "constant"),
        (True, "constant"),
        (np.nan, "empty"),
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


def test_a_box_that_is_ticked_or_blank_is_ranked(rank, frame):
    is_ticked = SHUFFLED < 30
    frame = frame.assign(box=np.where(is_ticked, "x", None), y=frame.y + 20 * is_ticked)
    ranking = rank(frame, "y")
    assert ranking.table.index[0] == "box"
    assert np.std(ranking.predict(frame) - frame.y) < 1.2


def test_a_column_that_is_mostly_missing_is_marked(rank, frame, noted):
    ranking = rank(frame.assign(extra=np.where(SHUFFLED < 8, SHUFFLED, np.nan)), "y")
    assert list(ranking.table.index[:2]) == ["a", "b"]
    assert noted(ranking, "Marked 112 missing values", "'extra'")


def test_a_feature_that_the_adjusters_determine_is_left_out(rank, frame, noted):
    ranking = rank(frame.assign(twice=2 * frame.b), "y", adjust="b")
    assert list(ranking.table.index) == ["a", "c"]
    assert noted(ranking, "'twice'", "adjusted columns determine")
