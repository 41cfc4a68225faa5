"""`rank_summary` gives what `rank` would, and names the variants at fault when it cannot."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import ndtr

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


def notes_by_kind(z, ld, n):
    notes = bayesrank.rank_summary(z, ld, n, **RIDGE)._contents.facts.notes
    kinds = ("flipped_allele", "set_aside", "ld_mismatch")
    return {note.kind: sorted(note.columns) for note in notes if note.kind in kinds}


@pytest.mark.parametrize("n", [400, 100_000])
@pytest.mark.parametrize("flipped", [["rs3"], ["rs5"], ["rs2", "rs9"]], ids=str)
def test_flipped_alleles_are_undone(flipped, n):
    z, ld, _ = statistics(*study())
    z = z / np.hypot(z, 20) * 20  # as if the same scores came from a larger study
    expected = bayesrank.rank_summary(z, ld, n, **RIDGE).table.coef.sort_index()
    z[flipped] *= -1
    assert notes_by_kind(z, ld, n) == {"flipped_allele": flipped}
    assert np.allclose(
        bayesrank.rank_summary(z, ld, n, **RIDGE).table.coef.sort_index(), expected, atol=1e-6
    )


def test_a_score_that_its_twin_contradicts_is_set_aside():
    z, ld, n = statistics(*study())
    z["rs6"] -= 4
    assert notes_by_kind(z, ld, 100 * n)["set_aside"] == ["rs6"]


@pytest.mark.parametrize("shape", [(400, 30), (150, 200)], ids=str)
def test_rounding_changes_nothing(shape):
    for seed in range(5):
        z, ld, n = statistics(*study(*shape, seed))
        assert not notes_by_kind(z.round(2), ld.round(3), n)


NAMES = [f"rs{j}" for j in range(60)]
LD = pd.DataFrame(0.9 ** np.abs(np.subtract.outer(range(60), range(60))), NAMES, NAMES)
ROOT = np.linalg.cholesky(LD)
QUICK = {"draws": 600, "chains": 2, "rng": 0, "n_jobs": 1}


def scores(size, seed=0):
    return size * LD["rs10"] + ROOT @ np.random.default_rng(seed).normal(size=60)


def signals(z, ld=LD, n=50_000, **options):
    return list(bayesrank.rank_summary(z, ld, n, **QUICK | options).signals().members)


@pytest.mark.parametrize("people", [50, 500])
def test_a_panel_makes_no_false_signal(people):
    for seed in range(3):
        panel = np.random.default_rng(9 + seed).normal(size=(people, 60)) @ ROOT.T
        found = signals(scores(60, seed), pd.DataFrame(panel, columns=NAMES).corr())
        assert all("rs10" in members for members in found)
        assert found or people < len(NAMES)


def test_each_variant_has_its_own_number_of_rows():
    counts = np.where(np.arange(60) % 3, 50_000, 10_000)
    z = np.where(counts < 50_000, 0.2**0.5 * scores(20) + 0.8**0.5 * scores(0, 1), scores(20))
    table = pd.DataFrame({"SNP": NAMES, "Z": z, "N": counts})
    assert signals(table, n=None) == signals(pd.Series(z, NAMES), n=counts) == [["rs10"]]


def test_few_rows_do_not_make_an_effect_smaller():
    ranking = bayesrank.rank_summary([20, 20 * 5**0.5], np.eye(2), [10_000, 50_000], **QUICK)
    assert list(ranking.table.importance) == pytest.approx([0.0385, 0.0385], rel=0.1)


def results(**columns):
    z, error = scores(12).to_numpy(), np.linspace(0.01, 0.05, 60)
    known = {"z": z, "beta": z * error, "se": error, "p": 2 * ndtr(-np.abs(z))}
    return pd.DataFrame({"SNP": NAMES} | {k: v(**known) for k, v in columns.items()})


FORMATS = {
    "SAIGE": results(
        Tstat=lambda z, se, **_: z / se, BETA=lambda beta, **_: beta, SE=lambda se, **_: se
    ),
    "fastGWA": results(
        T=lambda z, se, **_: z / se, SE_T=lambda se, **_: 1 / se, P=lambda p, **_: p
    ),
    "odds ratios": results(OR=lambda beta, **_: np.exp(beta), SE=lambda se, **_: se),
    "no errors": results(b=lambda beta, **_: beta, P=lambda p, **_: p),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_program_gives_the_same_scores(name):
    expected, found = (
        bayesrank.rank_summary(z, LD, 50_000, **RIDGE) for z in (scores(12), FORMATS[name])
    )
    assert np.allclose(found.table.coef[NAMES], expected.table.coef[NAMES], atol=1e-7)


@pytest.mark.parametrize(
    ("z", "ld", "message"),
    [
        (results(T=lambda z, se, **_: z / se, P=lambda p, **_: p), LD, "p-values disagree"),
        (results(P=lambda p, **_: p, POS=lambda z, **_: z * 0), LD, "need a sign"),
        (scores(0).abs(), np.eye(60), "lost their signs"),
        (scores(9), pd.DataFrame({"SNP_A": ["rs0"], "SNP_B": ["rs1"], "R2": [0.8]}), "r² cannot"),
    ],
)
def test_statistics_without_signs_or_scale_are_refused(z, ld, message):
    with pytest.raises(InputError, match=message):
        bayesrank.rank_summary(z, ld, 50_000, **RIDGE)


def test_an_infinite_score_in_a_table_is_not_dropped_as_absent():
    table = pd.DataFrame({"SNP": ["a", "b", "c"], "Z": [np.inf, -1.0, 0.5]})
    with pytest.raises(bayesrank.InputError, match="infinite for 'a'"):
        bayesrank.rank_summary(table, np.eye(3), 1000)


@pytest.mark.parametrize("form", ["sparse", "lazy", "pairs"])
def test_too_many_variants_are_refused_before_their_square_is_made(form):
    count = 400_000  # whose square would take over a terabyte
    if form == "sparse":
        ld = sparse.identity(count, format="csr")
    elif form == "lazy":
        ld = np.broadcast_to(np.float32(1), (count, count))
    else:
        names = [f"rs{j}" for j in range(count)]
        ld = pd.DataFrame({"SNP_A": names[::2], "SNP_B": names[1::2], "R": 0.5})
    with pytest.raises(InputError, match=r"Ranking 400,000 variants .* one region at a time"):
        bayesrank.rank_summary(np.ones(count), ld, 1000)
