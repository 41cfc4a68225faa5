"""Awkward columns and targets get the right answer by default, in more than one family."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target

import bayesrank

FAMILIES = pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson"])


@FAMILIES
def test_columns_that_cancel_do_not_lead(rng, family):
    X = features(rng, 1500)
    gap = X.c.copy()
    X["c"] = X.b + 0.1 * gap
    y = target(family, X.a + 0.3 * gap, rng)
    ranking = quick(X, y, family=family)
    assert (ranking.table.index[0], ranking.table.rank_high["a"]) == ("a", 1)
    assert sorted(notes_of(ranking, "cancelling")[0].columns) == ["b", "c"]
    assert quick(X, y, family=family, robust=False).table["rank"]["a"] == 3


@pytest.mark.parametrize(
    ("pattern", "family"), [([0, 2, 0], "multinomial"), ([0, 1, 2], "gaussian")]
)
def test_whole_numbers_are_classes_only_if_out_of_order(rng, pattern, family):
    X, y = features(rng, 300), rng.integers(3, size=300)
    ranking = quick(X.assign(a=X.a + np.take(pattern, y), b=X.b + y / 2), y + 1)
    assert (ranking._contents.facts.family, ranking.table.index[0]) == (family, "a")


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_counts_with_an_exposure_get_the_family_that_they_have(rng, family):
    X, years = features(rng, 500), rng.uniform(5, 50, 500)
    spread = rng.gamma(2, 0.5, 500) if family == "negbin" else 1
    ranking = quick(X, rng.poisson(years * np.exp(X.a / 2) * spread), exposure=years)
    assert ranking._contents.facts.family == family


@FAMILIES
def test_a_category_of_hundreds_of_levels_is_ranked(rng, family):
    X, shops = features(rng, 2400, 2), rng.integers(240, size=2400)
    y = target(family, rng.normal(size=240)[shops] + 0.3 * X.a, rng)
    assert quick(X.assign(shop=[f"s{k}" for k in shops]), y, family=family).table.index[0] == "shop"


@FAMILIES
def test_a_date_is_ranked_by_its_season(rng, family):
    X, days = features(rng, 500), rng.integers(1500, size=500)
    X["sold"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    ranking = quick(X, target(family, 1.5 * np.sin(days / 58.13) + 0.3 * X.a, rng), family=family)
    assert ranking.table.index[0] == "sold"


@FAMILIES
def test_a_rare_first_level_is_not_the_reference(rng, family):
    X = features(rng, 200, 2).assign(
        zone=["Airport", *rng.choice(["High", "Low"], 199, p=[0.3, 0.7])]
    )
    effects = quick(X, target(family, X.a, rng), family=family).effects()
    assert set(effects.reference.dropna()) == {"Low"}


@pytest.mark.parametrize(
    "labels",
    [
        2**60 + np.arange(32),
        [
            "".join(c.upper() if k >> i & 1 else c for i, c in enumerate("abcde")) + "01"
            for k in range(32)
        ],
    ],
    ids=["long", "cased"],
)
def test_different_ids_stay_apart(rng, labels):
    X, people = features(rng, 320, 2), np.arange(320) % 32
    y = 3 * rng.normal(size=32)[people] + X.a + rng.normal(size=320)
    assert (
        quick(X.assign(person=np.take(labels, people)), y, cluster="person").fit.cluster_share > 0.8
    )


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_a_level_of_zeros_does_not_make_counts_run_away(rng, family):
    X = features(rng, 300, 2).assign(ward=rng.choice(list("uvwx"), 300))
    ranking = quick(
        X, rng.poisson(np.exp(1 + X.a / 2) * (X.ward != "w")), family=family, adjust="ward"
    )
    assert ranking.table.coef["a"] == pytest.approx(0.5, abs=0.1)
    assert ranking.predict(X.assign(ward="u")).max() < 40


@pytest.mark.parametrize(
    ("control", "case"), [("WT", "KO"), ("HC", "AD"), ("-", "+"), ("Nein", "Ja"), ("zeta", "beta")]
)
def test_the_control_is_not_the_positive_class(rng, control, case):
    X = features(rng, 100, 2)
    ranking = quick(X, np.where(X.a + rng.normal(size=100) > 0.7, case, control))
    assert set(ranking.effects().odds_of) == {case}


@FAMILIES
def test_a_label_that_is_mostly_absent_is_marked_and_not_invented(rng, family):
    X = features(rng, 1500, 3)
    X["pool"] = np.where(rng.random(1500) < 0.05, rng.choice(["fair", "good"], 1500), None)
    ranking = quick(X, target(family, X.a + 0.4 * X.b, rng), family=family)
    assert notes_of(ranking, "gaps_marked")[0].columns == ("pool",)
    assert ranking.table.rank_low["pool"] >= 3


def test_groups_that_overlap_are_parted(rng):
    X = features(rng, 200)
    ranking = quick(X, X.c + rng.normal(size=200), groups={"g": list("abc"), "h": list("cde")})
    assert (ranking.table.index[0], sorted(ranking.table.index[1:])) == ("g & h", ["g", "h"])


def test_the_cause_is_named_for_levels_of_labels_and_for_proportions(rng):
    X = features(rng, 50, 3)
    nested = X.set_axis(pd.MultiIndex.from_product([["lab"], list(X)]), axis=1)
    assert len(quick(nested, ("lab", "a")).table) == 2
    for arguments, options, cause in [
        ((nested, "a"), {}, "several levels"),
        ((X.set_index(["a", "b"]), "a"), {}, "reset_index"),
        ((X, rng.random(50)), {"family": "logistic"}, "proportions"),
    ]:
        with pytest.raises(bayesrank.InputError, match=cause):
            quick(*arguments, **options)
