"""A name alone neither removes a column nor reverses a meaning, and odd labels are read."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, outcome, quick, warned

import bayesrank

FAMILIES = pytest.mark.parametrize("family", ["gaussian", "logistic"])
N = 120
ROWS = np.arange(N)
MONTHS = pd.date_range("1980", periods=N, freq="MS")
MEASUREMENTS = {
    "year": 1900 + ROWS,
    "age": ROWS,
    "temperature": ROWS + 1,
    "mobile_impressions": 10**7 + 7919 * ROWS**2,
    "litter": np.sort(np.random.default_rng(0).poisson(6, N)),
    "last_purchase": MONTHS,
    "quarter": [f"{1980 + k // 4}Q{k % 4 + 1}" for k in ROWS],
    "half": [f"H{k % 2 + 1} {1950 + k // 2}" for k in ROWS],
    "month": MONTHS.strftime("%b %Y"),
    "shift": np.repeat(["06:00", "14:00", "22:00"], N // 3),
    "card": np.repeat([*map(str, range(2, 11)), *"JQK"], N // 12),
    "drive": np.repeat(["4", "f", "r"], [80, 30, 10]),
}


@FAMILIES
@pytest.mark.parametrize("name", MEASUREMENTS)
def test_a_leader_that_looks_like_an_id_or_text_is_ranked(rng, family, name):
    X = features(rng, N, 2).assign(**{name: MEASUREMENTS[name]})
    ranking = quick(X, **outcome(family, ROWS / 30 - 2 + X.a / 4, rng), draws=100)
    assert ranking.table.index[0] == name


def test_numbered_labels_may_have_letters(rng):
    homes = np.array([*map(str, range(100, 139)), "136A"]).repeat(3)
    X = features(rng, N, 2).assign(home=homes)
    assert "'home' (40 levels)" in notes_of(quick(X, X.a + X.b**2), "categories")[0].text


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson", "cox"])
def test_the_row_number_of_a_file_sorted_by_the_target_stays_out(rng, family):
    X = features(rng, N, 2)
    arguments = outcome(family, X.a, rng)
    X["X"] = np.argsort(np.argsort(arguments["y"])) + 1
    assert list(quick(X, **arguments).table.index) == ["a", "b"]
    assert "X" in quick(X, **arguments, keep="X", draws=40).table.index


def test_another_column_in_the_order_of_the_target_gets_a_warning(rng):
    X = features(rng, N, 2).assign(y=np.sort(rng.normal(size=N)), ticket=500 + 3 * ROWS)
    ranking = quick(X, "y")
    assert ranking.table.index[0] == "ticket"
    assert "sorted_by_target" in warned(ranking)


def test_a_count_along_which_the_target_rises_smoothly_is_ranked(rng):
    X = features(rng, N, 2).assign(load=ROWS + 1)
    ranking = quick(X, 2 * X.load + rng.normal(size=N) / 4)
    assert ranking.table.index[0] == "load"
    assert "sorted_by_target" not in warned(ranking)


def test_dates_that_cannot_be_read_are_labels_if_they_repeat(rng):
    X = features(rng, N, 2).assign(day=rng.choice(["01/02/2024", "03/04/2024"], N))
    assert "day" in quick(X, X.a + X.b**2, keep="day").table.index


@pytest.mark.parametrize("family", ["gaussian", "cox"])
def test_a_date_that_follows_from_the_outcome_is_ranked_with_a_warning(rng, family):
    X, start = features(rng, N, 2), pd.Timestamp("2020-01-01")
    arguments = outcome(family, X.a, rng)
    X["admitted"] = start + pd.to_timedelta(rng.integers(20, size=N), "D")
    X["left"] = X.admitted + pd.to_timedelta((50 * arguments["y"]).round(), "D")
    ranking = quick(X, **arguments)
    assert "left" in ranking.table.index
    assert notes_of(ranking, "late_date")[0].columns == ("left",)


@pytest.fixture
def study(rng):
    X = features(rng, N, 2)
    return X.assign(time=rng.exponential(np.exp(-X.a)))


@pytest.mark.parametrize(
    ("name", "events"), [("not_censored", 90), ("uncensored", 90), ("is_censored", 30)]
)
def test_a_name_reverses_the_events_only_if_it_matches_whole(study, name, events):
    ranking = quick(study.assign(**{name: (ROWS < 90) * 1}), "time", event=name, draws=40)
    assert ranking.fit.events == events


def test_an_unclear_name_is_asked_about(study):
    with pytest.raises(bayesrank.InputError, match="not clear whether"):
        quick(study.assign(death_censored_loss=ROWS % 2), "time", event="death_censored_loss")


def test_a_label_means_censored_only_if_it_matches_whole_or_is_named(study):
    def fate(last, **options):
        fates = np.array(["relapse", "non-relapse death", last])[ROWS % 3]
        ranking = quick(study, "time", event=fates, positive="relapse", draws=40, **options)
        return notes_of(ranking, "positive_class")[0].text

    assert "'alive' were censored. Rows with 'non-relapse death' left" in fate("alive")
    assert "'well' were censored. Rows with 'non-relapse death' left" in fate(
        "well", censored="well"
    )
    with pytest.raises(bayesrank.InputError, match="--censored"):
        fate("well")
    with pytest.raises(bayesrank.InputError, match="both the event and censored"):
        fate("well", censored="relapse")


def test_of_two_labels_the_censored_one_settles_the_event(study):
    fates = np.where(ROWS < 90, "sold", "listed")
    assert quick(study, "time", event=fates, censored="listed", draws=40).fit.events == 90
