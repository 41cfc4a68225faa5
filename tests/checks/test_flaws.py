"""Each flaw gets its warning, with the right columns and rows, and clean data get none."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target, warned
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.datasets import load_diabetes

from bayesrank import InputError
from bayesrank.priors import Horseshoe

FAMILIES = ["gaussian", "student_t", "logistic", "multinomial", "poisson"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(300, 6), (80, 200)])
@pytest.mark.parametrize("family", [*FAMILIES, "negbin", "laplace"])
def test_clean_data_get_no_warning(family, shape, rng):
    X = features(rng, *shape)
    ranking = quick(X, target(family, 1.2 * X.a - X.c, rng), family=family)
    assert not warned(ranking)


@pytest.mark.parametrize(
    ("family", "shape", "column", "row", "value"),
    [
        ("gaussian", (150, 5), "a", 17, 9999),
        ("gaussian", (60, 300), "x200", 0, -4321),
        ("gaussian", (25_000, 5), "a", 24_999, 1e6),
        ("logistic", (400, 5), "a", 3, 30),
        ("poisson", (200, 8), "e", 199, 750),
    ],
)
def test_a_stray_value_leaves_the_line(family, shape, column, row, value, rng):
    X = features(rng, *shape)
    y = target(family, X.a + X.b / 2, rng)
    y = np.where(np.arange(len(y)) == 3, 0, y)
    X.loc[row, column] = value
    ranking = quick(X, y, family=family)
    assert (ranking.fit["rows"], ranking.table.index[0]) == (shape[0], "a")
    if column == "x200":  # among so many, only a column that matters is searched
        return
    (note,) = notes_of(ranking, "suspect_values")
    assert note.columns == (column,)
    assert f"{value:.7g} in row {row}." in note.text


@pytest.mark.parametrize("shape", [(200, 5), (50, 300), (25_000, 5)])
def test_an_extreme_target_is_named_unless_the_family_is_robust(shape, rng):
    X = features(rng, *shape)
    y = target("gaussian", X.a, rng)
    y[41] = 5000
    (note,) = notes_of(quick(X, y, robust=False), "outlier")
    assert "row 41 (5000)" in note.text
    ranking = quick(X, y)
    assert "5000 in row 41" in notes_of(ranking, "far_target")[0].text
    without = quick(X.drop(41), np.delete(y, 41)).table["importance"]["a"]
    assert ranking.table["importance"]["a"] == pytest.approx(without, rel=0.3)
    if shape == (200, 5):
        assert not warned(quick(X, y, family="student_t"))


def test_a_leader_that_rests_on_a_rare_level(rng):
    X = features(rng, 300).assign(roof=rng.choice(["tile", "slate", "tin"], 300))
    y = target("gaussian", X.a + X.b / 2 + X.c / 3, rng)
    X.loc[123, "roof"], y[123] = "thatch", y[123] + 14
    (note,) = notes_of(quick(X, y, robust=False), "influence")
    assert note.columns == ("roof",)
    assert "rests on row 123." in note.text


@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_an_exposure_with_two_cases(family, rng):
    X = features(rng, 600).assign(exposed=0)
    y = (rng.random(600) < expit(X.a / 2 - 3.5)).to_numpy(int, copy=True)
    X.loc[[5, 70], "exposed"], y[[5, 70]] = 1, 1 if family == "logistic" else 3
    (note,) = notes_of(quick(X, y, family=family, draws=1000), "influence")
    assert note.columns == ("exposed",)
    assert "row 5 and row 70" in note.text


def test_the_doubtful_end_of_a_short_list_rests_on_no_rows():
    frame = load_diabetes(as_frame=True, scaled=False).frame
    assert not notes_of(quick(frame, "target", draws=1000), "influence")


def test_a_common_exposure_with_the_same_effect_is_left_alone(rng):
    X = features(rng, 600).assign(exposed=rng.random(600) < 0.05)
    assert not warned(quick(X, rng.random(600) < expit(X.a / 2 - 3 + 4 * X.exposed)))


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_repeated_rows_are_named_and_are_no_evidence(family):
    rng = np.random.default_rng(1)
    X = features(rng, 40, 120).assign(y=target(family, np.zeros(40), rng))
    assert warned(quick(X, "y")) == {"no_evidence"}
    ranking = quick(pd.concat([X, X[3:15], X[3:15]], ignore_index=True), "y")
    assert "24 repeated rows" in notes_of(ranking, "repeated_rows")[0].text
    assert "row 40 = row 3" in notes_of(ranking, "repeated_rows")[0].text
    assert warned(ranking) == {"no_evidence"}
    assert ranking.fit["rows"] == 40


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_repeated_row_of_genotypes(form, rng):
    X = rng.binomial(2, 0.3, (100, 400)).astype(float)
    y = (X[:, 7] + rng.normal(size=100) > 0.6).astype(int)
    X[90], y[90] = X[2], y[2]
    assert "row 90 = row 2" in notes_of(quick(form(X), y), "repeated_rows")[0].text
    X[90, 399] = 2 - X[90, 399] // 2 * 2
    assert not notes_of(quick(form(X), y), "repeated_rows")


@pytest.mark.parametrize("kind", ["few values", "linked", "rounded", "replicates"])
def test_rows_that_repeat_by_chance_pass(kind, rng):
    if kind == "linked":
        haplotypes = rng.integers(2, size=(25, 60))
        X = haplotypes[rng.integers(25, size=(2, 400))].sum(axis=0)
    elif kind == "replicates":
        X = rng.normal(size=(40, 4)).repeat(10, axis=0)
    else:
        X = rng.integers(2, size=(400, 4))
    y = X[:, 0] + rng.normal(size=400)
    y = y.round(1) if kind == "rounded" else y > y.mean()
    assert pd.DataFrame(X).assign(y=y).duplicated().any()
    assert not notes_of(quick(X, y, draws=40), "repeated_rows")


def test_a_feature_that_the_adjusters_nearly_determine_does_not_lead():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = features(rng, 600).assign(age=rng.integers(25, 75, 600))
        X["born"] = 1970 - X.age + rng.integers(2, size=600)
        ranking = quick(X, target("gaussian", X.age / 20 + X.b / 5, rng), adjust="age", draws=2000)
        assert ranking.table.index[0] == "b"
        assert notes_of(ranking, "nearly_determined")[0].columns == ("born",)


def test_such_a_feature_still_leads_if_the_data_are_clear(rng):
    X = features(rng, 600)
    X["after"] = X.a + rng.normal(size=600) / 20
    ranking = quick(X, target("gaussian", 10 * (X.after - X.a) + X.b / 5, rng), adjust="a")
    assert ranking.table["coef"].iloc[0] == pytest.approx(10, rel=0.25)
    assert not notes_of(ranking, "nearly_determined")


@pytest.mark.parametrize("zeros", [0, 0.6])
def test_the_slab_does_not_overrule_a_skewed_exposure(zeros, rng):
    X = features(rng, 500)
    X["a"] = np.exp(2 * X.a) * (rng.random(500) >= zeros)
    y = (rng.random(500) < expit(X.a - 1.5 + X.b / 2)).to_numpy(int)
    terms = np.column_stack([X, np.ones(500)])
    best = minimize(lambda b: (np.logaddexp(0, terms @ b) - y * (terms @ b)).sum(), np.zeros(6)).x
    ranking = quick(X, y, draws=1000)
    low, high = ranking.effects().loc["a", ["low", "high"]]
    assert 0.5 < low < best[0] < high
    assert not notes_of(ranking, "slab")


def test_the_slab_still_holds_a_rare_variant_with_imputed_dosages(rng):
    X = features(rng, 500).assign(dosage=rng.random(500) / 500)
    y = target("logistic", X.a / 2, rng)
    X.loc[np.flatnonzero(y)[:3], "dosage"] = 1
    ranking = quick(X, y, draws=1000)
    assert ranking.table.index[0] == "a"
    assert ranking.effects().loc["dosage", "high"] < 25


def test_a_slab_that_binds_is_named(rng):
    X = features(rng, 500)
    ranking = quick(X, target("logistic", X.b, rng), prior=Horseshoe(slab=0.2))
    assert notes_of(ranking, "slab")[0].columns == ("b",)


@pytest.mark.parametrize(("family", "tied"), [("student_t", 0.0), ("laplace", 7.5)])
def test_a_robust_family_on_a_mostly_tied_target(family, tied, rng):
    X = features(rng, 300)
    y = tied + np.maximum(target("gaussian", X.b, rng) - 1.6, 0)
    ranking = quick(X, y, family=family)
    assert f"is {tied:g} in {(y == tied).sum()} of 300" in notes_of(ranking, "tied_target")[0].text
    assert "perfect_fit" not in warned(ranking)
    assert "tied_target" not in warned(quick(X, y))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_product_and_a_curve_are_told_apart(family, rng):
    X = features(rng, 600, 12)
    X["e"] = 0.8 * X.d + 0.6 * X.e  # so that d × e looks much like d²
    ranking = quick(X, target(family, 0.6 * X.a * X.x9 + X.c / 2 - X.d**2 / 2, rng), family=family)
    table = ranking.table
    assert set(table.index[table["partners"] > 0]) == {"a", "x9"}
    assert table.index[table["curve"] > 0][0] == "d"


def test_unequal_variances_are_no_misfit():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = features(rng, 500)
        y = X.a / 3 + (0.2 + abs(X.a * X.b)) * rng.normal(size=500)
        assert not notes_of(quick(X, y, prior="ridge"), "added_terms")


def test_names_of_ids_are_told_from_words_that_end_like_them(rng):
    X = pd.DataFrame(
        {name: rng.permutation(900)[:90] for name in ["pid", "PID", "SUBJID", "lipid"]}
    )
    ranking = quick(X, rng.normal(size=90), prior="ridge")
    assert notes_of(ranking, "set_aside")[0].columns == ("pid", "PID", "SUBJID")


@pytest.mark.parametrize("stray", ["s999", "s7"])
def test_a_stray_label_does_not_hide_a_shuffled_target(stray, rng):
    X = features(rng, 50).rename(index="s{}".format)
    y = X.a.rename({"s3": stray})
    assert notes_of(quick(X, y, prior="ridge"), "paired_by_position")
    with pytest.raises(InputError, match=r"different orders, but for .*'s3'"):
        quick(X, y.sample(frac=1, random_state=0))


def test_ames_warns_of_the_one_house_with_a_tile_roof(data_dir):
    houses = pd.read_csv(data_dir / "studies" / "ames.csv").dropna(axis=1)
    ranking = quick(
        houses.assign(price=np.log(houses.price)), "price", nonlinear=False, interactions=False
    )
    (row,) = np.flatnonzero(houses["Roof.Matl"] == "ClyTile")
    (note,) = [n for n in notes_of(ranking, "influence") if n.columns == ("Roof.Matl",)]
    assert f"row {row}" in note.text
    assert "PID" not in ranking.table.index
