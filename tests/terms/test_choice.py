"""By default, the data choose curves, levels, gaps and pairs, and straight data choose none."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import features, notes_of, quick, target, warned
from matplotlib.figure import Figure
from scipy.interpolate import CubicSpline

import bayesrank
from bayesrank import InputError
from bayesrank.terms.splines import bumps

FAMILIES = ["gaussian", "student_t", "logistic", "multinomial", "poisson", "negbin"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def words(ranking):
    return pd.Series(
        map(ranking._contents.added_to, range(len(ranking.table))), ranking.table.index
    )


def outcome(design, eta, rng):
    """The arguments of `rank` for a family or a study's design."""
    eta, n = np.asarray(eta), len(eta)
    if design == "cox":
        times, ends = rng.exponential(np.exp(-eta)), rng.exponential(3, n)
        return {"y": np.minimum(times, ends), "event": times < ends}
    if design == "ordinal":
        return {"y": np.digitize(rng.logistic(2 * eta), [-2, 0, 2]), "family": design}
    if design == "matched":
        scores = (2 * eta + rng.gumbel(size=n)).reshape(-1, 3)
        return {"y": (scores == scores.max(axis=1)[:, None]).ravel(), "strata": np.arange(n) // 3}
    if design == "clustered":
        labels = np.arange(n) // 6
        return {"y": rng.normal(eta + 4 * rng.normal(size=n)[labels]), "cluster": labels}
    if design == "weighted":
        return {"y": rng.normal(eta), "weights": rng.uniform(1, 4, n)}
    if design in FAMILIES:
        return {"y": target(design, eta, rng), "family": design}
    return {"y": rng.normal(eta), "prior": design}


DESIGNS = [*FAMILIES, "cox", "ordinal", "matched", "clustered", "weighted"]


@pytest.mark.long
@pytest.mark.parametrize("design", [*DESIGNS, "ridge", "lasso", "adaptive"])
def test_each_kind_of_term_is_found_and_leads(design, rng):
    X, gap = features(rng, 1200, 8).assign(x5=rng.integers(1, 6, 1200)), rng.random(1200) < 0.3
    eta = 0.5 * (X.a**2 - 1) + 0.6 * X.b * X.c + 1.2 * (X.x5 % 2) + 1.3 * gap + X.e / 5 - 1
    given = outcome(design, eta, rng)
    X.loc[gap, "d"] = np.nan
    ranking = quick(X, **given)
    added = words(ranking)
    assert set(added.index[:5]) == {"a", "b", "c", "d", "x5"}
    for name, wanted in {
        "a": "curve",
        "b": "with c",
        "c": "with b",
        "d": "gap",
        "x5": "levels",
    }.items():
        assert wanted in added[name]
    assert len(added) == 8
    assert (
        ranking.table.loc["a", "curve"]
        == ranking.table.loc["x5", "levels"]
        == ranking.table.loc["d", "gap"]
        == 1
    )
    assert ranking.table.loc["b", "partners"] >= 1
    assert len(notes_of(ranking, "added_terms")) == 1
    assert not warned(ranking) - {"influence"}


@pytest.mark.long
def test_straight_data_rarely_gain_a_term():
    gained = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = features(rng, 200, 12).assign(e=rng.integers(4, size=200), d=rng.lognormal(size=200))
        y = X.a - X.d + X.e + np.exp(X.a / 2) * rng.normal(size=200)  # the noise is unequal
        gained += any(words(quick(X, y, prior="ridge", draws=2)))
    assert gained <= 6


@pytest.mark.parametrize("prior", ["horseshoe", "ridge"])
def test_a_pair_counts_whole_towards_both_of_its_columns(prior, rng):
    """For independent columns, var(f) - var(E[f | the others]): Sobol's total index."""
    X = features(rng, 20_000, 3).assign(a=lambda X: 5 + 2 * X.a)
    y = X.a + 1.5 * (X.a - 5) * X.b + 2 * X.c + rng.normal(size=20_000)
    table = quick(X, y, prior=prior).table
    np.testing.assert_allclose(table["importance"][["a", "b", "c"]], [4 + 9, 9, 4], rtol=0.06)
    np.testing.assert_allclose(table["coef"][["a", "b", "c"]], [1, 0, 2], atol=0.07)


@pytest.mark.parametrize("form", [np.log, np.sqrt, lambda x: -np.log(x.max() + 0.3 - x)])
def test_a_curve_fits_a_skewed_column_and_keeps_its_average_slope(form, rng):
    X = features(rng, 1000, 3).assign(a=rng.lognormal(0, 1.3, 1000))
    X["a"] = X.a if form in (np.log, np.sqrt) else 200 - X.a
    truth = form(X.a) + X.b
    ranking = quick(X, truth + rng.normal(size=1000) / 5)
    assert np.std(ranking.predict(X) - truth) < 0.07
    assert ranking.table.loc["a", "coef"] == pytest.approx(
        np.polyfit(X.a, form(X.a), 1)[0], rel=0.03
    )
    assert ranking.table.loc["a", "importance"] == pytest.approx(form(X.a).var(), rel=0.05)
    assert ranking.coef_names[:3] == ["a", "b", "c"]
    grid, heights = ranking.plot("curves", top=1, ax=Figure().add_subplot()).lines[1].get_data()
    np.testing.assert_allclose(
        heights[5:-5], (form(pd.Series(grid)) - form(X.a).mean())[5:-5], atol=0.3
    )


def test_bumps_are_natural_cubic_splines():
    knots, points = np.array([0.1, 0.11, 0.5, 3, 900]), np.geomspace(0.1, 900, 50)
    spline = CubicSpline(knots, np.eye(5)[:, 1:-1], bc_type="natural")
    np.testing.assert_allclose(bumps(knots, points), spline(points), atol=1e-7)
    for end, step in ((0.1, -2.0), (900, 50.0)):
        np.testing.assert_allclose(
            bumps(knots, np.array([end + step]))[0], spline(end, 1) * step, atol=1e-7
        )


@pytest.mark.parametrize("adjust", [(), "code"])
def test_levels_are_contrasts_with_the_commonest(adjust, rng):
    codes = rng.choice([1, 2, 3, 6], 800, p=[0.2, 0.4, 0.2, 0.2])
    X, heights = features(rng, 800, 2).assign(code=codes), pd.Series({1: 1, 2: 0, 3: 3, 6: -1})
    ranking = quick(X, heights[codes].to_numpy() + X.a + rng.normal(size=800) / 5, adjust=adjust)
    effects = ranking.effects()
    np.testing.assert_allclose(
        effects["estimate"][["code[1]", "code[3]", "code[6]"]], [1, 3, -1], atol=0.06
    )
    assert effects.loc["code[3]", ["feature", "reference"]].tolist() == ["code", "2"]
    assert effects.loc["code", "estimate"] == pytest.approx(
        np.polyfit(codes, heights[codes], 1)[0], abs=0.02
    )
    new = pd.DataFrame({"a": 0.0, "b": 0.0, "code": [2, 3, 9]})
    np.testing.assert_allclose(ranking.predict(new), [0, 3, -1], atol=0.06)


def test_whole_numbers_on_a_line_stay_a_slope_whatever_their_name(rng):
    X = features(rng, 500, 2).assign(site=rng.integers(1, 6, 500))
    assert quick(X, X.site + rng.normal(size=500)).coef_names == ["a", "b", "site"]


@pytest.mark.parametrize("spread", [0.15, 1.0])
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_a_marker_of_a_curved_confounder_has_no_effect(family, spread):
    holds = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = features(rng, 500, 3).assign(
            marker=lambda X, rng=rng: X.a**2 + spread * rng.normal(size=500)
        )
        ranking = quick(
            X, target(family, (X.a**2 - 1) / 2 + X.b / 2, rng), adjust="a", prior="ridge"
        )
        holds += np.prod(ranking.effects().loc["marker", ["low", "high"]]) < 0
    assert holds >= 7


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_imputation_keeps_a_curve_and_a_pair(family, rng):
    X = features(rng, 2500, 4)
    y = target(family, 0.6 * (X.a**2 - 1) + 0.8 * X.b * X.c, rng)
    whole = quick(X, y).table["importance"]
    gappy = X.mask((rng.random(X.shape) < 0.4) & X.columns.isin(["a", "b"]))
    np.testing.assert_allclose(
        quick(gappy, y).table["importance"][["a", "b"]], whole[["a", "b"]], rtol=0.3
    )


def test_imputation_does_not_absorb_the_effect_of_a_gap(rng):
    X, gap = features(rng, 1500, 3), rng.random(1500) < 0.3
    y = 2 * X.a + 1.5 * gap + rng.normal(size=1500)
    effects = quick(X.assign(a=X.a.mask(gap)), y).effects()["estimate"]
    np.testing.assert_allclose(effects[["a", "a[is missing]"]], [2, 1.5], atol=0.25)


def test_near_copies_share_a_curve(rng):
    X = features(rng, 400).assign(b=lambda X: X.a + X.b / 100)
    ranking = quick(X, X.a**2 + rng.normal(size=400), draws=2000)
    assert 0.1 < ranking.prob_outranks("a", "b") < 0.9
    assert set(ranking.signals()["members"][0]) == {"a", "b"}


def test_the_columns_of_a_pair_both_matter(rng):
    X = features(rng, 400, 30)
    ranking = quick(X, X.x7 * X.x20 + rng.normal(size=400))
    assert sorted(ranking.shortlist(0.05)) == ["x20", "x7"]
    assert "no_evidence" not in warned(ranking)
    selector = bayesrank.BayesianRankSelector(random_state=0).fit(
        X, X.x7 * X.x20 + rng.normal(size=400)
    )
    assert list(selector.get_feature_names_out()) == ["x7", "x20"]


def test_a_pair_of_correlated_columns_predicts_tamely_between_the_rows(rng):
    X = features(rng, 1500, 3).assign(b=lambda X: X.a + X.b / 2)
    y = np.sin(2 * X.a) * np.cos(2 * X.b) * 2 + X.a * X.b + rng.normal(size=1500) / 5
    corners = pd.DataFrame({"a": [-1.5, 1.5], "b": [1.5, -1.5], "c": 0.0})
    assert np.abs(quick(X, y).predict(corners)).max() < y.abs().max()


def test_among_many_columns_a_bend_without_a_slope_is_found(rng):
    X = features(rng, 300, 1500)
    ranking = quick(
        X, X.x900**2 + X.a + X.a * X.x40 + X.x40 + rng.normal(size=300), prior="adaptive"
    )
    assert words(ranking)[:3].to_dict() == {"x900": "curve", "a": "with x40", "x40": "with a"}


@pytest.mark.usefixtures("blank_pictures")
def test_folds_choose_for_themselves_and_everything_is_saved(rng, tmp_path):
    X = features(rng, 500).assign(site=rng.choice(["u", "v", "w"], 500))
    y = X.a**2 + 2 * X.b * (X.site == "v") + rng.normal(size=500) / 3
    ranking = quick(X, y, folds=2, groups={"cd": ["c", "d"]})
    assert ranking.fit.heldout > 0.93
    ranking.save(tmp_path / "r")
    opened = bayesrank.load(tmp_path / "r")
    pd.testing.assert_frame_equal(opened.table, ranking.table)
    np.testing.assert_array_equal(opened.predict(X), ranking.predict(X))
    assert opened.effects().loc["b × site[v]", "feature"] == "b × site"
    opened.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    for words in (
        "Plot: Effect curves",
        "Plot: Interactions",
        "The effect of “b” depends on “site”",
        "splines for “a”",
    ):
        assert words in page


def test_the_options_undo_or_name_the_terms(rng):
    X = features(rng, 400, 4).assign(e=rng.integers(4, size=400))
    y = X.a**2 + X.b**2 + X.c * X.d + rng.normal(size=400)

    def added(**options):
        return {k: v for k, v in words(quick(X, y, prior="ridge", **options)).items() if v}

    assert added(nonlinear=False, interactions=False) == {}
    assert added(nonlinear=False) == {"c": "with d", "d": "with c"}
    assert added(nonlinear=["b", "e"], interactions=False) == {"b": "curve", "e": "levels"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("a", "or a list of columns"),
        (["z"], "no column 'z'"),
        (["y"], "not in the model"),
        (["u"], "cannot bend"),
    ],
)
def test_bad_curves_are_refused(given, message, rng):
    X = features(rng, 40).assign(y=rng.normal(size=40), u=[0, 1] * 20)
    with pytest.raises(InputError, match=message):
        quick(X, "y", nonlinear=given)
