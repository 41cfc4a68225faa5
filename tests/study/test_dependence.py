"""Series, panels, units, slopes and relatives are allowed for where they are, and only there."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.datasets import load_breast_cancer

import bayesrank
from bayesrank._support.means import group_means
from bayesrank.terms.dependence.tests import between_slopes

FAMILIES = pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def drifting(rng, shape, rho=0.95):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=shape), axis=0)


def series(rng, family="gaussian", n=400, effect=1.0):
    table = pd.DataFrame(drifting(rng, (n, 8)), columns=list("abcdefgh"))
    table["y"] = target(family, effect * table.a + drifting(rng, n), rng)
    return table.assign(date=pd.date_range("2020-01-01", periods=n))


@FAMILIES
def test_features_that_only_drift_are_not_shortlisted(rng, family):
    table = series(rng, family, 800, 1.5)
    ranking = quick(table, "y", family=family)
    assert ranking.shortlist()[0] == "a"
    assert len(ranking.shortlist()) <= 1 + (family == "logistic")  # which is only approximate
    assert "in the order of 'date'" in str(ranking)
    assert len(quick(table, "y", family=family, ordered_by=None).shortlist()) > 2


@pytest.mark.parametrize("form", ["index", "periods", "year", "calendar", "own order", "shuffled"])
def test_time_is_found_in_any_form(rng, form):
    table = series(rng)
    dates = table.pop("date")
    table = {
        "index": table.set_index(dates).sample(frac=1, random_state=0),
        "periods": table.assign(when=pd.period_range("1900Q1", periods=400, freq="Q").astype(str)),
        "year": table.assign(year=np.arange(1600, 2000)).sample(frac=1, random_state=0),
        "calendar": table.assign(month=dates.dt.month, day=dates.dt.day, year=dates.dt.year).sample(
            frac=1, random_state=0
        ),
        "own order": table,
        "shuffled": table.assign(date=dates).sample(frac=0.7, random_state=0),  # uneven steps
    }[form]
    ranking = quick(table, "y")
    assert notes_of(ranking, "series")
    assert list(ranking.shortlist()) == ["a"]


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
@pytest.mark.parametrize("by", [["y"], ["a"], ["group", "y"]])
def test_a_sorted_file_is_no_series(rng, family, by):
    table = features(rng, 400).assign(group=rng.choice(list("uvw"), 400))
    table["y"] = target(family, table.a + np.sin(6 * table.a), rng)
    assert not notes_of(quick(table.sort_values(by), "y", nonlinear=False), "series")


@pytest.mark.parametrize(("name", "start"), [("years", 0), ("year_built", 1950)])
def test_a_trait_in_years_is_a_feature_and_no_order_in_time(rng, name, start):
    table, years = features(rng, 600), rng.integers(1, 25, 600)
    table["y"] = table.a + 2 * (years > 3) + 2 * (years > 6) + rng.normal(size=600)
    ranking = quick(table.assign(**{name: start + years}), "y", nonlinear=False)
    assert not notes_of(ranking, "series")
    assert set(ranking.shortlist()) == {"a", name}


def test_numbered_days_that_some_rows_share_are_a_series_in_the_order_of_the_file(rng):
    table = series(rng).drop(columns="date").assign(day=(rng.random(400) < 0.85).cumsum())
    assert "in the order of 'day'" in str(quick(table, "y"))


def test_rows_amid_a_walk_are_predicted_at_its_mean_level(rng):
    table = features(rng, 300).assign(date=pd.date_range("2020-01-01", periods=300))
    table["y"] = table.a + 8 * np.sin(np.arange(300) / 95) + rng.normal(0, 0.3, 300).cumsum()
    ranking = quick(table.set_index("date"), "y")
    with pytest.warns(UserWarning, match="not the latest errors"):
        predicted = ranking.predict(table.set_index("date"))
    assert predicted.mean() == pytest.approx(table.y.mean(), abs=0.5)


PATTERNS = {
    "pairs": lambda rng: np.arange(120) % 2,
    "blocks": lambda rng: np.delete(np.arange(122) // 6 % 2, [40, 77]),
    "doses": lambda rng: np.tile([0.0, 0.5, 1.0, 2.0], 30),
    "matched sets": lambda rng: np.hstack([np.arange(k) == 0 for k in rng.integers(2, 5, 50)]) * 1,
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_target_that_a_design_laid_out_is_no_series(rng, pattern):
    y = PATTERNS[pattern](rng)
    table = features(rng, len(y))
    ranking = quick(table.assign(a=table.a + 1.3 * y), y)
    assert not notes_of(ranking, "series")
    assert ranking.shortlist() == ["a"]


def test_a_file_sorted_by_a_lost_near_copy_of_the_target_is_no_series(rng):
    size = np.sort(rng.normal(size=80))
    table = pd.DataFrame({"y": size + rng.normal(0, 0.05, 80), "x": size + rng.normal(0, 0.4, 80)})
    ranking = quick(table, "y")
    assert not notes_of(ranking, "series")
    assert ranking.shortlist() == ["x"]
    assert notes_of(quick(table.assign(year=1900 + np.arange(80)), "y"), "series")


@pytest.mark.parametrize("keys", [["band"], ["band", "b"], ["site", "band"]])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_file_sorted_by_bands_of_the_target_is_no_series(rng, family, keys):
    table = features(rng, 600).assign(site=rng.integers(12, size=600) * ("site" in keys))
    table["y"] = target(family, table.a - 1, rng)
    table = table.assign(band=table.y > 0).sort_values(keys, kind="stable")
    ranking = quick(table.drop(columns="band").reset_index(drop=True), "y")
    assert not notes_of(ranking, "series")
    assert ranking.shortlist()[0] == "a"


def test_batches_that_are_each_sorted_by_class_are_no_series(rng):
    y = np.repeat([0, 1, 0, 1], [27, 11, 20, 14])
    table = features(rng, 72).add(np.repeat([0, 2], [38, 34]), axis=0)
    table["a"] += 3 * y
    assert not notes_of(quick(table, y), "series")
    assert notes_of(quick(table.set_index(pd.date_range("2020", periods=72)), y), "series")


def test_classes_that_drift_with_what_all_but_separates_them_are_no_series():
    X, y = load_breast_cancer(return_X_y=True)
    assert not notes_of(quick(X, y), "series")


@pytest.mark.parametrize("seed", [2, 7, 22, 101])
def test_a_few_wrong_labels_do_not_send_a_sharp_series_of_classes_astray(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(drifting(rng, (1000, 5)), columns=list("abcde"))
    chances = expit(8 * X.a + 4 * X.b + 3 * drifting(rng, 1000, 0.98))
    y = (rng.random(1000) < chances) ^ (rng.random(1000) < 0.005)
    table = quick(X.assign(date=pd.date_range("2020-01-01", periods=1000)), y).table
    assert list(table.index[:2]) == ["a", "b"]
    assert 2 < table.coef["a"] < 10  # in the population, so less than 8


def test_a_series_that_starts_with_zeros_is_still_one(rng):
    table = series(rng).drop(columns="date")
    table["y"] = (np.arange(400) > 60) * (table.y - table.y.min() + 0.1)
    assert notes_of(quick(table, "y", family="gaussian"), "series")


@pytest.mark.parametrize("has_dates", [False, True])
def test_a_year_is_not_judged_by_the_drift_within_each(rng, has_dates):
    table = features(rng, 2400).assign(year=2000 + np.arange(2400) // 200)
    season = np.arange(2400) % 200 / 200
    table["y"] = table.a + season + drifting(rng, 2400, 0.5)
    if has_dates:
        table.index = pd.date_range("2000-01-01", "2011-12-31", periods=2400)
    ranking = quick(table, "y", nonlinear=False, interactions=False)
    assert notes_of(ranking, "series")
    assert abs(ranking.table.loc["year", "coef"]) < 0.1


def test_a_file_sorted_into_two_groups_keeps_their_effect(rng):
    table = features(rng, 200).assign(sex=np.repeat(["f", "m"], 100))
    batches = np.repeat(rng.normal(0, 0.7, 20), 10)  # that the table does not name
    ranking = quick(table.assign(y=2 * (table.sex == "m") + batches + rng.normal(size=200)), "y")
    assert not notes_of(ranking, "series")
    assert "sex" in ranking.shortlist()


def test_an_experiment_in_the_order_of_its_factors_is_no_series(rng):
    table = pd.DataFrame({"machine": np.repeat(list("uvw"), 24), "worker": np.arange(72) // 4 % 6})
    y = np.repeat([0, 4, 8], 24) + rng.normal(size=18).repeat(4) + rng.normal(size=72) / 3
    ranking = quick(table, y, categorical="worker")
    assert ranking.shortlist()[0] == "machine"
    assert not notes_of(ranking, "series")


def test_walks_that_all_grow_are_not_related_for_that(rng):
    walks = pd.DataFrame(rng.normal(0.6, 1, (200, 5)).cumsum(axis=0), columns=list("abcdy"))
    assert not len(quick(walks, "y").shortlist())


def test_a_trend_with_independent_errors_is_no_series(rng):
    table = features(rng, 80).assign(year=np.arange(1940, 2020))
    ranking = quick(table, (table.year - 1940) / 20 + table.a / 3 + rng.normal(size=80) / 3)
    assert ranking.table.index[0] == "year"
    assert not notes_of(ranking, "series")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["negbin", "ordinal"])
def test_overdispersed_counts_and_grades_in_a_series_keep_their_effect(seed, family):
    rng = np.random.default_rng(seed)
    table = features(rng, 400, 2).assign(week=np.arange(400))
    eta = table.a / 2 + drifting(rng, 400, 0.9)
    grades = np.digitize(eta + rng.logistic(size=400), [-2, -1, 0, 1, 2])
    y = rng.poisson(np.exp(3 + eta)) if family == "negbin" else grades
    ranking = quick(table, y, family=family, adjust="a")
    assert ranking.effects().estimate["a"] == pytest.approx(
        0.47, abs=0.1 if family == "negbin" else 0.2
    )
    if family == "negbin":
        with pytest.warns(UserWarning, match="not the latest errors"):
            assert ranking.predict(table).mean() == pytest.approx(y.mean(), rel=0.25)


@pytest.mark.parametrize("form", ["in the index", "a blank date"])
def test_unrelated_walks_of_a_panel_are_not_shortlisted(rng, form):
    table = pd.DataFrame(rng.normal(size=(20, 30, 5)).cumsum(axis=0).reshape(600, 5))
    table.columns = list("abcdy")
    table["date"] = pd.date_range("2000", periods=20, freq="YS").repeat(30)
    table["firm"] = [f"f{k % 30}" for k in range(600)]
    if form == "in the index":
        table = table.set_index(["date", "firm"])
    else:
        table.loc[77, "date"] = None
    ranking = quick(table.sample(frac=1, random_state=0), "y")
    assert not set(ranking.shortlist()) & set("abcd")
    assert "'date' within each 'firm'" in notes_of(ranking, "series")[0].text


def test_a_forecast_keeps_the_trend_when_time_is_the_index(rng):
    table = features(rng, 210, 2).set_index(pd.date_range("2020-01-01", periods=210))
    table["y"] = table.a + np.arange(210) / 5 + drifting(rng, 210, 0.6)
    errors = table.y[200:] - quick(table[:200], "y").predict(table[200:])
    assert errors.abs().max() < 3


@pytest.mark.parametrize("form", ["year and month", "named months", "absent days", "weekdays"])
def test_a_lag_is_one_step_of_the_calendar(rng, form):
    table = features(rng, 240, 2)
    table["y"] = 2 * table.a.shift(fill_value=0) + rng.normal(size=240) / 2
    months = pd.date_range("2000-01", periods=240, freq="MS")
    table = {
        "year and month": table.assign(year=months.year, month=months.month),
        "named months": table.assign(year=months.year, month=months.month_name()),
        "absent days": table.assign(date=pd.date_range("2020", periods=240)).sample(
            180, random_state=0
        ),
        "weekdays": table.assign(date=pd.bdate_range("2020", periods=240)),
    }[form]
    ranking = quick(table, "y", lags={"a": 1})
    assert ranking.effects().estimate["a[lag 1]"] == pytest.approx(2, abs=0.15)
    assert ("Imputed 1 missing" in " ".join(ranking.notes)) == (form != "absent days")


def test_a_series_does_not_take_the_place_of_the_targets_own_lag(rng):
    table = features(rng, 300, 2).assign(day=np.arange(300), y=drifting(rng, 300, 0.8))
    effects = quick(table, "y", lags={"y": 1}).effects()
    assert effects.estimate["y[lag 1]"] == pytest.approx(0.8, abs=0.1)


def test_a_season_in_the_errors_is_allowed_for(rng):
    values = drifting(rng, (30, 12, 7), 0.9).reshape(360, 7)
    table = pd.DataFrame(values[:, :6], columns=list("abcdef")).assign(month=np.arange(360))
    ranking = quick(table, table.a / 2 + values[:, 6])
    assert list(ranking.shortlist()) == ["a"]
    assert "lags 12" in notes_of(ranking, "series")[0].text


def panel(rng, family="gaussian"):
    state, year = np.tile(np.arange(40), 20), np.repeat(np.arange(2000, 2020), 40)
    table = pd.DataFrame({"state": [f"s{k}" for k in state], "year": year})
    for law in range(6):
        table[f"law{law}"] = (year >= rng.integers(2003, 2030, 40)[state]) * 1
    table["a"] = rng.normal(size=800)
    eta = table.a / 2 + rng.normal(size=40)[state] / 2 + drifting(rng, (20, 40), 0.9).ravel()
    return table.assign(y=target(family, eta, rng))


@pytest.mark.parametrize("family", ["gaussian", "poisson", "multinomial"])
def test_placebo_laws_are_not_shortlisted(rng, family):
    ranking = quick(panel(rng, family), "y", family=family)
    assert set(ranking.shortlist()) - {"state"} == {"a"}
    assert "of 'year' within each 'state'" in notes_of(ranking, "series")[0].text


@FAMILIES
@pytest.mark.parametrize("name", ["code", "pupil_id"])
def test_the_traits_of_numbered_units_do_not_look_real(rng, family, name):
    unit = rng.integers(60, size=1200)
    table = features(rng, 60).iloc[unit].reset_index(drop=True)
    table = table.assign(a=rng.normal(size=1200), **{name: unit + 1})
    ranking = quick(
        table, target(family, table.a / 2 + rng.normal(size=60)[unit], rng), family=family
    )
    assert set(ranking.shortlist()) - {name} == {"a"}


def test_ages_with_a_smooth_effect_are_no_units(rng):
    table = features(rng, 1200, 2).assign(age=rng.integers(20, 80, 1200))
    ranking = quick(table, np.sin(table.age / 10) + rng.normal(size=1200) / 2)
    assert (ranking.table.curve["age"], ranking.table.levels["age"]) == (1, 0)
    assert not notes_of(ranking, "repeated_ids")


def test_an_excluded_column_that_follows_from_the_target_is_no_unit(rng):
    table = features(rng, 500, 2)
    table["y"] = table.a + rng.normal(size=500)
    ranking = quick(table.assign(grade=(table.y * 5).round()), "y", exclude="grade")
    assert ranking.table.coef["a"] == pytest.approx(1, abs=0.1)


def visits(rng, count, spread=0.5):
    """Patients leave after a high value."""
    y = rng.normal(size=(count, 1)) + (0.5 + spread * rng.normal(size=(count, 1))) * np.arange(6)
    y += rng.normal(size=y.shape) / 2
    who, when = np.nonzero(np.cumsum(y > 2, axis=1) - (y > 2) == 0)
    columns = {"id": who, "time": when, "trait": rng.normal(size=count)[who], "y": y[who, when]}
    return pd.DataFrame(columns)


@pytest.mark.parametrize(("count", "spread"), [(150, 0.5), (600, 0.5), (150, 0)])
def test_dropout_does_not_bias_a_slope(rng, count, spread, tmp_path):
    table = visits(rng, count, spread)
    quick(table, "y", cluster="id").save(tmp_path / "saved")
    ranking = bayesrank.load(tmp_path / "saved")
    assert ranking.effects().low["time"] < 0.5 < ranking.effects().high["time"]
    assert ("random slope in 'time'" in notes_of(ranking, "clusters")[0].text) == bool(spread)
    assert np.std(table.y - ranking.predict(table)) < 0.5


@FAMILIES
def test_an_effect_that_differs_by_site_around_zero_is_not_sure(rng, family):
    table, site = features(rng, 2000, 3), np.arange(2000) // 250
    slopes = np.array([1.2, 0.9, 0.6, 0.4, 0.2, 0, -0.6, -1.1])[site]
    table = table.assign(site=site, y=target(family, slopes * table.a + table.b / 3, rng))
    ranking = quick(table, "y", family=family, cluster="site")
    assert list(ranking.shortlist()) == ["b"]
    assert ranking.effects().low["a"] < 0 < ranking.effects().high["a"]


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_traits_of_families_do_not_look_real_with_a_kinship(rng, family):
    home = np.arange(600) // 15
    table = features(rng, 600, 12) / 2 + rng.normal(size=(40, 12))[home]
    y = target(family, table.a * 0.8 + 1.5 * rng.normal(size=40)[home], rng)
    kinship = (np.eye(600) + 9 * (home[:, None] == home)) / 10
    assert list(quick(table, y, kinship=kinship).shortlist()) == ["a"]
    assert len(quick(table, y, ordered_by=None).shortlist()) > 2


def test_folds_go_forward_and_give_unrelated_walks_no_credit(rng):
    walks = pd.DataFrame(rng.normal(size=(300, 6)).cumsum(axis=0), columns=list("abcdey"))
    walks["day"] = np.arange(300)
    assert quick(walks, "y", folds=3, ordered_by=None).fit.heldout > 0.7
    assert abs(quick(walks, "y", folds=3).fit.heldout) < 0.1
    assert quick(walks.assign(y=walks.y + walks.a), "y", folds=3).fit.heldout > 0.35


@pytest.mark.parametrize("is_panel", [False, True])
def test_predictions_use_the_latest_errors_or_say_that_they_do_not(rng, is_panel, tmp_path):
    table = (
        panel(rng)
        if is_panel
        else series(rng).assign(
            y=lambda t: t.a + rng.normal(size=400).cumsum() + 9 * (t.index > 200)
        )
    )
    count = 40 if is_panel else 1
    past, following = table[:-count], table[-count:]
    quick(past, "y").save(tmp_path / "saved")
    ranking = bayesrank.load(tmp_path / "saved")
    earlier = following.assign(**{"year": 2001} if is_panel else {"date": past.date[0]})
    with pytest.warns(UserWarning, match="not the latest errors"):
        without = ranking.predict(earlier)
    errors = [np.mean((following.y - each) ** 2) for each in (ranking.predict(following), without)]
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.filterwarnings("ignore:Filled in missing values")
@pytest.mark.parametrize("shops", [1, 5])
def test_lags_are_terms_of_their_feature(rng, shops, tmp_path):
    table = features(rng, 300, 3).assign(week=np.arange(300) // shops, shop=np.arange(300) % shops)
    table["y"] = 2 * table.a.shift(2 * shops, fill_value=0) + table.b / 2 + rng.normal(size=300) / 2
    table = table.sample(frac=1, random_state=0)
    quick(table, "y", lags={"a": 3}).save(tmp_path / "saved")
    ranking = bayesrank.load(tmp_path / "saved")
    assert list(ranking.table.index[:2]) == ["a", "b"]
    assert ranking.effects().estimate["a[lag 2]"] == pytest.approx(2, abs=0.15)
    assert np.std(table.y - ranking.predict(table)) < 0.65


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lags": {"a": 2}}, "lags needs the order"),
        ({"lags": {"a": 2}, "ordered_by": None}, "lags needs the order"),
        ({"lags": {"a": 2}, "ordered_by": "tied"}, "one row at a time"),
        ({"lags": {"a": 0}}, "lags of 'a'"),
        ({"lags": ["a"]}, "must map a column"),
        ({"ordered_by": "site"}, "needs numbers or dates"),
        ({"ordered_by": "holed"}, "has no value in row 3"),
        ({"ordered_by": "absent"}, "no column 'absent'"),
        ({"slopes": ["a"]}, "needs random intercepts"),
        ({"slopes": ["tied"], "cluster": "site"}, "varies within the clusters"),
    ],
)
def test_errors_name_the_cause(rng, options, cause):
    table = features(rng, 60, 2).assign(tied=np.arange(60) % 6 / 7, y=rng.normal(size=60))
    table["site"], table["holed"] = [f"s{k % 6}" for k in range(60)], table.b.mask(table.index == 3)
    with pytest.raises(bayesrank.InputError, match=cause):
        quick(table, "y", **options)


def test_a_perfect_fit_beside_random_slopes_is_ranked(rng):
    people = pd.DataFrame(rng.integers(30, size=(130, 3)), columns=["age", "weight", "height"])
    table = people.assign(y=rng.normal(size=130)).sample(1000, replace=True, random_state=0)
    table = table.assign(dose=rng.normal(size=1000), height=table.height.map("h{}".format))
    table = table.assign(person=table.index.map("p{}".format)).reset_index(drop=True)
    ranking = quick(table, "y", cluster="age", slopes=["weight", "dose"], keep=["person"])
    assert notes_of(ranking, "perfect_fit")
    assert ranking.table.importance.max() < 100


def test_a_row_that_seems_impossible_hides_no_curve_among_units(rng):
    table = features(rng, 3000, 3).assign(pair=np.arange(3000) // 2)
    table["y"] = target("logistic", 3 * table.a + table.b**2 / 2 - 1, rng)
    table.loc[0, ["a", "y", "pair"]] = 30, 0, -1
    ranking = quick(table, "y", psu="pair", keep="a")
    assert "a curve for 'b'" in notes_of(ranking, "added_terms")[0].text


def test_among_thousands_of_clusters_a_trace_of_a_slope_is_passed_over(rng):
    errors, codes = rng.normal(size=200_000), np.arange(200_000) // 10
    column = rng.normal(size=200_000)

    def p_value(spread):
        left = errors + column * rng.normal(0, spread, 20_000)[codes]
        return between_slopes(*(v - group_means(v, codes) for v in (column, left)), codes)

    assert p_value(0.08) == 1
    assert p_value(0.2) < 1e-6
