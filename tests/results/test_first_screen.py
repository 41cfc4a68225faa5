"""In a browser, the top of the report says what leads, which way, by how much and how surely."""

import re

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target
from matplotlib.figure import Figure

import bayesrank


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def read(page, tmp_path, blank_pictures):
    def text_of(ranking, part="#finding"):
        ranking.report(tmp_path / "report.html")
        page.set_viewport_size({"width": 390, "height": 844})
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        return page.inner_text(part)

    return text_of


def figures(pattern, text):
    return [
        float(each) for each in re.search(pattern.replace("#", r"(-?[\d.]+\d|\d)"), text).groups()
    ]


def test_importances_are_shares_and_coefficients_have_intervals(rng, read, page):
    X = features(rng, 2000)
    ranking = quick(X, 3 * X.a + X.b + rng.normal(size=2000))
    share, low, high = figures(r"“a”: rank 1, #% of the fit \(#% to #%\)", read(ranking))
    assert 86 < low <= share <= high < 94
    assert (
        page.locator("#directions li").first.bounding_box()["y"]
        < page.viewport_size["height"] - 100
    )
    row = page.inner_text("#features tbody tr")
    assert figures(r"\t# to #(?:\t|$)", row) == pytest.approx([2.96, 3.04], abs=0.06)
    assert "would probably have found" in page.inner_text("#missed")
    assert "●" in ranking._repr_html_()


@pytest.mark.parametrize(("p", "words"), [(40, "share"), (400, "alone")])
def test_correlated_features_still_give_names(rng, read, page, p, words):
    hidden = rng.normal(size=(90, 1))
    X = features(rng, 90, p) * 0.4 + hidden * (np.arange(p) < 30)
    ranking = quick(X, hidden[:, 0] > 0.4 * rng.normal(size=90), draws=800)
    assert words in read(ranking, "#second").lower()
    assert ranking._contents.facts.fallback.features[0] in page.inner_text("#second table")
    assert f"“{ranking.table.index[0]}”" in page.inner_text("#directions")
    assert set(ranking._contents.facts.fallback.features) <= set(X.columns[:30])
    assert "measure='share'" in notes_of(ranking, "correlated_leaders")[0].text
    assert "1.00000" not in page.inner_text("#features")


@pytest.mark.parametrize("interactions", ["auto", True])
def test_a_pair_is_told_by_one_side_at_each_level_of_the_other(rng, read, interactions):
    X = pd.DataFrame({"smokes": rng.choice(["no", "yes"], 900), "sex": rng.choice(["f", "m"], 900)})
    y = (X.smokes == "yes") * np.where(X.sex == "f", -4, -1) + rng.normal(size=900) / 2
    text = read(quick(X, y, interactions=interactions))
    pattern = r"“yes” against “no”, the difference is # .*? is “f”; # .*? is “m”"
    assert figures(pattern, text) == pytest.approx([-4, -1], abs=0.15)


def test_a_curve_says_where_it_rises_and_falls(rng, read, page):
    X = pd.DataFrame(rng.uniform(0, 10, (600, 2)), columns=["dose", "age"])
    text = read(quick(X, rng.normal(size=600) - (X.dose - 6) ** 2))
    _, top, start, _ = figures(r"rises as “dose” goes from # to #:.*? falls from # to #:", text)
    assert 4.5 < top <= start < 7.2
    assert "a curve for 'dose'" in page.inner_text("#changes")
    assert "splines for “dose”" in page.inner_text("#methods")


def test_a_yes_or_no_column_is_one_contrast_everywhere(rng, read, page):
    X = features(rng, 400, 2).assign(treated=rng.integers(2, size=400))
    ranking = quick(X, X.a - 2.7 * X.treated + rng.normal(size=400) / 4)
    assert "Compared with “0”, rows where “treated” is “1” had lower" in read(ranking)
    assert "1 vs 0" in page.inner_text("#features")
    ax = ranking.plot("coefficients", ax=Figure().add_subplot())
    assert ax.lines[1].get_xdata() == pytest.approx([-2.7], abs=0.1)


def test_classes_are_not_compared_with_levels_and_labels_are_whole(rng, read, page):
    name = "the length of the bill from its tip to its base, in mm"
    X = (
        features(rng, 400, 2)
        .rename(columns={"a": name})
        .assign(sex=rng.choice(["female", "male"], 400))
    )
    kinds = np.take(
        ["Adelie", "Chinstrap", "Gentoo"], target("multinomial", X[name] + (X.sex == "male"), rng)
    )
    ranking = quick(X, kinds)
    assert "“male”, and not “female”, had higher odds of “Gentoo” against “Adelie”" in read(ranking)
    assert f"{name} (higher, rank" in page.inner_text("#classes")
    assert "ranked as features" not in page.inner_text("main")
    label = ranking.plot(ax=Figure().add_subplot()).get_yticklabels()[0].get_text()
    assert label.replace("\n", " ") == name


def test_survival_has_its_concordance_and_no_latent_share(rng, read):
    X = features(rng, 400, 2)
    text = read(quick(X, rng.exponential(np.exp(-X.a)), event=np.ones(400)))
    assert figures(r"#% of pairs \(the concordance", text) == pytest.approx([73], abs=3)
    assert "ariance explained" not in text


def test_the_first_screen_has_the_event_its_ratio_and_what_was_done(rng, read, page):
    X = features(rng, 400, 3).assign(status=rng.choice(["alive", "dead"], 400), same=1.0)
    X["days"] = rng.exponential(np.exp(-X.a))
    X.loc[:19, "b"], X.loc[20:24, "days"] = np.nan, np.nan
    text = read(bayesrank.rank(X, "days", event="status", positive="dead", rng=0))
    assert "The event is “status” being “dead”" in text
    assert figures(r"hazard ratio # per unit", text) == pytest.approx([2.7], abs=0.6)
    assert re.match("The run passed|The computation is sound", page.inner_text("#standing"))
    for done in ("Imputed 20 missing", "Dropped 5 rows", "'same'"):
        assert done in page.inner_text("#changes")


@pytest.mark.parametrize("width", [1024, 1280, 1440])
def test_a_desktop_shows_the_whole_table_with_its_units(rng, read, page, width):
    X = features(rng, 500, 4).add_prefix("measurement_").assign(income=rng.normal(0, 9000, 500))
    read(quick(X, X.measurement_a**2 + X.income / 5000 + rng.logistic(size=500) > 1))
    page.set_viewport_size({"width": width, "height": 900})
    box = page.locator("#features").bounding_box()
    assert page.evaluate("(e => e.scrollWidth <= e.clientWidth)(features.parentElement)")
    assert box["x"] >= 0
    assert page.locator("#features th", has_text=re.compile("^Per")).is_visible()
    page.emulate_media(media="print")
    assert float(page.evaluate("getComputedStyle(features).fontSize")[:-2]) * 0.75 >= 8


def test_a_phone_keeps_the_names_of_the_classes(rng, read, page):
    X = features(rng, 400, 4)
    read(quick(X, np.take(["Adelie", "Chinstrap", "Gentoo"], target("multinomial", X.a, rng))))
    name = page.locator("#classes td", has_text="Chinstrap").first
    name.scroll_into_view_if_needed()
    box = name.bounding_box()
    middle = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    assert "Chinstrap" in page.evaluate("at => document.elementFromPoint(...at).innerText", middle)


def test_a_slope_that_differs_between_sites_is_on_the_first_screen(rng, read):
    X = features(rng, 600, 2).assign(site=np.arange(600) // 50)
    y = (1 + rng.normal(size=12))[X.site] * X.a + rng.normal(size=600) / 2
    assert "a random slope in 'a'" in read(bayesrank.rank(X, y, cluster="site", rng=0), "#changes")


def test_a_pair_is_not_told_at_values_that_few_rows_have(rng, read):
    X = features(rng, 1500, 2).assign(siblings=rng.choice([0, 1, 5], 1500, p=[0.6, 0.36, 0.04]))
    text = read(quick(X, X.a * (1 + X.siblings) + rng.normal(size=1500) / 2, keep="siblings"))
    pattern = r"For # against #, the difference is # .*? “siblings” is 0; # \(.*?\) where it is 1\."
    high, low, without, with_one = figures(pattern, text)
    assert [without, with_one] == pytest.approx([high - low, 2 * (high - low)], rel=0.06)
    assert not re.search(r"is -?0\.\d{3}[;.]", text)


@pytest.mark.parametrize(("shift", "verb"), [(0, "may matter"), (2, "matters")])
def test_being_missing_matters_only_if_its_interval_says_so(rng, read, shift, verb):
    X = features(rng, 600, 2)
    y, is_missing = X.a + rng.normal(size=600), rng.random(600) < 0.2
    ranking = quick(X.assign(a=X.a.mask(is_missing)), y + shift * is_missing, missing="indicator")
    assert f"Whether it is missing {verb} too" in read(ranking)


def test_a_page_of_modifiers_has_no_rank_from_the_model_behind_it(rng, read):
    X = features(rng, 600, 3).assign(arm=rng.choice(["drug", "placebo"], 600))
    y = 2 * X.a + X.a**2 + (X.arm == "drug") * X.b + rng.normal(size=600) / 2
    ranking = quick(X, y, modifiers_of="arm")
    assert "some feature changes the effect of “arm”" in read(ranking)
    assert np.ravel(ranking.plot("pairs"))[0].get_title() == "arm × b"
    assert [ax.get_title() for ax in np.ravel(ranking.plot("curves"))] == [""]


def test_a_pair_that_is_ranked_has_its_rank_above_its_plot(rng):
    X = features(rng, 600, 3)
    ranking = quick(X, 2 * X.a + X.a * X.b + rng.normal(size=600) / 2, interactions=True)
    assert np.ravel(ranking.plot("pairs"))[0].get_title() == "Rank 2: a × b"


def test_the_two_parts_of_a_cost_are_not_both_called_mean_ratios(rng, read, page):
    X = features(rng, 800, 2)
    y = (rng.logistic(size=800) < X.a - 1) * rng.gamma(2, np.exp(X.b / 2))
    text = read(quick(X, y, family="hurdle"), "#table")
    assert "Mean ratio" not in page.inner_text("#terms")
    assert "“:any” has the odds ratio" in text


def test_a_small_share_of_variance_is_the_same_in_both_places(rng, read):
    X = features(rng, 4000, 2)
    text = read(quick(X, 0.08 * X.a + rng.normal(size=4000)))
    (share,) = figures("the fit explains #%", text)
    assert 0 < share < 2
    assert figures("Variance explained: #%", text) == [share]


def test_a_phone_shows_the_small_tables_whole(rng, read, page):
    hidden = rng.normal(size=(90, 1))
    X = features(rng, 90, 40) * 0.4 + hidden * (np.arange(40) < 30)
    X["Embarked"] = rng.choice(["Cherbourg", "Queenstown", "Southampton"], 90)
    read(quick(X, hidden[:, 0] > 0.4 * rng.normal(size=90), draws=800))
    for table in ("#second table", "#terms"):
        box = page.locator(table).bounding_box()
        assert box["x"] + box["width"] <= 390


def test_each_class_has_a_dot_for_its_average_slope_beside_a_curve(rng):
    X = features(rng, 900, 2)
    kinds = np.take(["x", "y", "z"], target("multinomial", X.a**2 + X.a + X.b, rng))
    ranking = quick(X, kinds)
    assert "a curve for 'a'" in " ".join(ranking.notes)
    assert len(ranking.plot("coefficients", ax=Figure().add_subplot()).lines[0].get_xdata()) == 6
