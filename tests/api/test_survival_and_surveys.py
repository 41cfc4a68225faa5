"""Survival and clustered studies, in the forms in which they are really kept."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick
from matplotlib.figure import Figure

import bayesrank
from bayesrank import InputError


def trial(n=600, seed=0):
    frame = features(rng := np.random.default_rng(seed), n, 3)
    times, ends = rng.exponential(np.exp(-0.7 * frame.a)), rng.uniform(0.2, 3, n)
    return frame.assign(time=np.minimum(times, ends), died=(times < ends) * 1)


def assert_same_fit(ranking, frame):
    expected = quick(frame, "time", event="died").table.coef
    assert np.allclose(ranking.table.coef[expected.index], expected)


def test_a_censoring_column_is_read_the_right_way_round():
    frame = trial()
    coded = frame.drop(columns="died").assign(CNSR=1 - frame.died)
    assert_same_fit(quick(coded, "time", event="CNSR"), frame)
    assert_same_fit(quick(coded.rename(columns={"CNSR": "lost"}), "time", censored="lost"), frame)


def test_blank_times_of_the_living_need_their_follow_up():
    frame = trial()
    kept = frame.assign(time=frame.time.where(frame.died > 0), days_to_last_visit=frame.time)
    with pytest.raises(InputError, match="follow_up='days_to_last_visit'"):
        quick(kept, "time", event="died")
    assert_same_fit(quick(kept, "time", event="died", follow_up="days_to_last_visit"), frame)


def test_a_status_or_a_start_is_not_ranked_unasked():
    with pytest.raises(InputError, match="event='died'"):
        quick(trial(), "time")
    assert "died" in quick(trial(), "time", keep="died").table.index
    with pytest.raises(InputError, match="entry='start'"):
        quick(trial().assign(start=lambda f: f.time / 3), "time", event="died")


def test_an_entry_may_be_negative():
    assert_same_fit(quick(trial().assign(came=-1.0), "time", event="died", entry="came"), trial())


def test_times_that_differ_by_rounding_are_tied():
    frame = trial().assign(time=lambda f: np.ceil(2 * f.time))
    rounded = frame.assign(time=frame.time * (1 + 1e-13 * frame.b))
    assert_same_fit(quick(rounded, "time", event="died"), frame)


def test_an_effect_that_reverses_with_time_is_found_and_saved(tmp_path):
    frame = features(rng := np.random.default_rng(0), 800, 3)
    early, late = (rng.exponential(np.exp(sign * frame.a - 0.3 * frame.b)) for sign in (-1, 1))
    frame = frame.assign(time=np.where(early < 0.5, early, 0.5 + late), died=1)
    ranking = quick(frame, "time", event="died")
    assert ranking.table.changes_with_time.to_dict() == {"a": 1, "b": 0, "c": 0}
    assert ranking.table.importance["a"] > 3 * ranking.table.importance["b"]
    ranking.save(tmp_path / "saved")
    opened = bayesrank.load(tmp_path / "saved")
    assert np.allclose(opened.predict(frame, time=1), ranking.predict(frame, time=1))
    assert opened.predict(frame, time=0.4).mean() == pytest.approx(
        (frame.time < 0.4).mean(), abs=0.02
    )


def test_proportional_hazards_seldom_change_with_time():
    changed = [
        notes_of(quick(trial(300, s), "time", event="died"), "changes_with_time") for s in range(15)
    ]
    assert sum(map(bool, changed)) <= 2


def test_the_chance_of_an_event_allows_for_other_causes():
    frame = features(rng := np.random.default_rng(0), 1500, 2)
    own, other = np.exp(0.7 * frame.a) / 2, np.exp(-0.5 * frame.b)
    times = rng.exponential([1 / own, 1 / other, np.full(1500, 3)])
    frame = frame.assign(time=times.min(axis=0), cause=(times.argmin(axis=0) + 1) % 3)
    ranking = quick(frame, "time", event="cause", positive=1)
    truth = own / (own + other) * (1 - np.exp(-own - other))
    assert np.abs(ranking.predict(frame, time=1) - truth).mean() < 0.025
    assert "cause-specific" in " ".join(ranking.notes)
    panel = np.ravel(ranking.plot("incidence", top=1, ax=Figure().add_subplot()))[0]
    assert np.all(np.diff([line.get_ydata()[-1] for line in panel.lines]) > 0)


def test_effects_within_and_between_clusters_are_both_given():
    rng, schools = np.random.default_rng(0), np.arange(900) // 6
    X, means = features(rng, 900, 2), rng.normal(size=150)
    y = 0.2 * X.a + (2 * means + 0.5 * rng.normal(size=150))[schools] + rng.normal(size=900)
    ranking = quick(X.assign(a=X.a + means[schools], school=schools), y, cluster="school")
    assert ranking.table.coef["a"] == pytest.approx(0.2, abs=0.08)
    assert ranking.effects().estimate["a[cluster mean]"] == pytest.approx(1.5, abs=0.25)
    assert notes_of(ranking, "between_clusters")


def test_thirty_sampling_units_give_intervals_that_cover():
    covered = 0
    for seed in range(50):
        rng, units = np.random.default_rng(seed), np.arange(600) // 20
        X = features(rng, 600, 2).assign(
            unit=units, layer=units // 10, x=rng.normal(size=30)[units]
        )
        y = X.x + rng.normal(size=30)[units] + rng.normal(size=600)
        row = (
            quick(X, y, adjust="x", psu="unit", survey_strata="layer", nonlinear=False)
            .effects()
            .loc["x"]
        )
        covered += row.low < 1 < row.high
    assert covered >= 45


def test_a_reversed_effect_is_reported_by_compare():
    X = features(rng := np.random.default_rng(0), 300, 3)
    both = [quick(X, sign * X.a + 2 * X.b + rng.normal(size=300)) for sign in (1, -1)]
    assert bayesrank.compare(*both).moved == ["a"]


@pytest.mark.parametrize("how", ["zero weights", "blank targets"])
def test_a_subgroup_keeps_the_sampling_units_that_it_empties(how):
    """Against Taylor linearisation, as in R's survey. Each stratum's own slope is in one unit."""
    rng, rows = np.random.default_rng(0), np.arange(40 * 4 * 20)
    strata, units = rows // 80, rows // 20
    X = pd.DataFrame(rng.normal(size=(len(rows), 2)), columns=["a", "b"])
    y = (1 + rng.normal(size=40)[strata]) * X.a + X.b + rng.normal(size=len(rows)) / 3
    is_in, weights = units % 4 < 2, rng.uniform(1, 2, len(rows))
    columns = X.assign(one=1).to_numpy() * np.sqrt(weights * is_in)[:, None]
    errors = y * np.sqrt(weights * is_in)
    errors -= columns @ np.linalg.lstsq(columns, errors)[0]
    totals = np.bincount(units, np.linalg.pinv(columns)[0] * errors).reshape(40, 4)
    wanted = np.sqrt(4 * totals.var(axis=1, ddof=1).sum())
    if how == "zero weights":
        weights = weights * is_in
    else:
        y = y.where(is_in)
    design = {"weights": weights, "psu": units, "survey_strata": strata}
    ranking = bayesrank.rank(X, y, **design, nonlinear=False, interactions=False, rng=0)
    assert ranking.table.loc["a", "coef_sd"] == pytest.approx(wanted, rel=0.15)
