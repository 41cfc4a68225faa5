"""`rank_summary` gives what `rank` would, and names the variants at fault when it cannot."""

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank import InputError

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

RIDGE = {"prior": "ridge", "draws": 40, "rng": 0}


def study(n=400, p=30, seed=0):
    """Standardised variants whose neighbours correlate at 0.95, and a trait with two causes."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = 0.95 * X[:, j - 1] + np.sqrt(1 - 0.95**2) * X[:, j]
    X[:, 6] = X[:, 5]
    frame = pd.DataFrame(X).add_prefix("rs").assign(y=X[:, 5] - X[:, -3] / 2 + rng.normal(size=n))
    frame = (frame - frame.mean()) / frame.std(ddof=0)
    return frame.drop(columns="y"), frame.y


def statistics(X, y):
    r = X.corrwith(y)
    return r * np.sqrt((len(y) - 2) / (1 - r**2)), X.corr(), len(y)


@pytest.mark.parametrize("shape", [(400, 30), (25, 60)], ids=str)
def test_exact_ridge_is_the_same_as_on_the_rows(shape):
    X, y = study(*shape)
    summary = bayesrank.rank_summary(*statistics(X, y), **RIDGE)
    expected, columns = (
        bayesrank.rank(X, y, robust=False, **RIDGE).table,
        ["importance", "coef", "coef_sd"],
    )
    assert np.allclose(summary.table.loc[expected.index, columns], expected[columns], rtol=1e-4)
    assert summary.fit.rows == shape[0]
    assert not [note for note in summary.notes if "Shrank" in note or "ld " in note]


def test_the_horseshoe_agrees_with_the_rows_and_not_with_a_wrong_n():
    (X, y), options = study(), {"draws": 2000, "chains": 2, "n_jobs": 1}
    z, ld, n = statistics(X, y)
    expected = bayesrank.rank(X, y, rng=0, **options)

    def worst_gap(ranking):
        first, second = expected.table.head(5), ranking.table.loc[expected.table.index[:5]]
        error = np.hypot(first.importance_mcse, second.importance_mcse)
        return ((first.importance - second.importance).abs() / error).max()

    summary = bayesrank.rank_summary(z, ld, n, rng=1, **options)
    assert (
        worst_gap(summary) < 4 < worst_gap(bayesrank.rank_summary(z, ld, 3 * n, rng=1, **options))
    )
    assert sorted(summary.signals().members[0]) == ["rs5", "rs6"]
    assert summary.fit.r2 == pytest.approx(expected.fit.r2, abs=0.01)
    assert not summary.warnings
    with pytest.raises(InputError, match="summary statistics"):
        summary.predict(X)


@pytest.mark.parametrize("prior", ["horseshoe", "adaptive"])
def test_rounded_statistics_of_more_variants_than_rows_give_the_signal(prior):
    z, ld, n = statistics(*study(150, 200))
    options = {"prior": prior, "draws": 400, "chains": 1, "rng": 0}
    ranking = bayesrank.rank_summary(z.round(2), ld.round(3), n, **options)
    assert {"rs5", "rs6"} <= set(ranking.signals().members[0])


def test_names_pair_the_variants():
    z, ld, n = statistics(*study())
    expected = bayesrank.rank_summary(z, ld, n, **RIDGE).table
    shuffled = bayesrank.rank_summary(z.to_dict(), ld.iloc[::-1, np.roll(range(30), 7)], n, **RIDGE)
    bare = bayesrank.rank_summary(list(z), ld.to_numpy(), n, names=z.index, **RIDGE)
    for ranking in (shuffled, bare):
        assert np.allclose(ranking.table.coef[expected.index], expected.coef)


def with_cells(ld, cells):
    ld = ld.copy()
    for (row, column), value in cells.items():
        ld.loc[row, column] = value
    return ld


def both_ways(first, second, value):
    return {(first, second): value, (second, first): value}


FAULTS = {
    "Only in z: 'other'. Only in ld: 'rs3'": lambda z, ld: (z.rename({"rs3": "other"}), ld),
    "repeat in z: 'rs4'": lambda z, ld: (z.rename({"rs3": "rs4"}), ld),
    "29 variants, but ld has 30": lambda z, ld: (z.to_numpy()[1:], ld),
    "square": lambda z, ld: (z, ld.iloc[1:]),
    "missing or infinite for 'rs3'": lambda z, ld: (z.mask(z.index == "rs3"), ld),
    "values for 'rs3'": lambda z, ld: (z, ld.assign(rs3=np.nan).T.assign(rs3=np.nan)),
    "diagonal is not 1 for 'rs3'": lambda z, ld: (z, with_cells(ld, {("rs3", "rs3"): 2})),
    "not symmetric.*'rs3' with 'rs9'": lambda z, ld: (z, with_cells(ld, {("rs3", "rs9"): 0})),
    "semi-definite.*'rs[39]', 'rs[39]'": lambda z, ld: (
        z,
        with_cells(ld, both_ways("rs3", "rs9", -0.7)),
    ),
    "may hold r²": lambda z, ld: (z * (-1) ** np.arange(30), ld**2),
    "more than all of the variance": lambda z, ld: (z * 0 + 500, ld),
}


@pytest.mark.parametrize("message", FAULTS)
def test_bad_statistics_are_refused_by_name(message):
    z, ld, n = statistics(*study())
    with pytest.raises(InputError, match=message):
        bayesrank.rank_summary(*FAULTS[message](z, ld), n, **RIDGE)


def messages(z, ld, n):
    try:
        return " ".join(bayesrank.rank_summary(z, ld, n, **RIDGE).warnings)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("n", [400, 100_000])
@pytest.mark.parametrize("flipped", [["rs3"], ["rs5"], ["rs2", "rs9"]], ids=str)
def test_flipped_alleles_are_named(flipped, n):
    z, ld, _ = statistics(*study())
    z = z / np.hypot(z, 20) * 20  # as if the same scores came from a larger study
    z[flipped] *= -1
    named = messages(z, ld, n).partition("contradicts its neighbours', for ")[2].partition(".")[0]
    assert sorted(named.split(", ")) == list(map(repr, flipped))


def test_identical_variants_with_different_scores_are_named():
    z, ld, n = statistics(*study())
    z["rs6"] -= 4
    assert "'rs6'" in messages(z, ld, 100 * n)


@pytest.mark.parametrize("shape", [(400, 30), (150, 200)], ids=str)
def test_rounding_gives_no_warning(shape):
    for seed in range(5):
        z, ld, n = statistics(*study(*shape, seed))
        assert not messages(z.round(2), ld.round(3), n)


def test_correlations_from_a_small_panel_are_shrunk_with_a_warning():
    z, _, n = statistics(*study(2000, 80))
    panel = study(60, 80, seed=1)[0].corr()
    ranking = bayesrank.rank_summary(z, panel, n, **RIDGE)
    assert "do not match ld well" in " ".join(ranking.warnings)
