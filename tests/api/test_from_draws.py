import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import bayesrank
from bayesrank import InputError, rank_draws

NAMES = [f"gene {letter}" for letter in "lkjihgfedcba"]
RNG = np.random.default_rng(0)
BETA = RNG.normal(np.arange(12) * (-1) ** np.arange(12), 1, (2, 150, 12))
SIGMA = RNG.gamma(50, size=(2, 150))


def test_the_authors_worked_example():
    table = rank_draws([[2.3, -6.3, -3.5, 0.2, -0.8, 3.1, 1.6, -2.1]]).table.sort_index()
    for column in ("rank", "rank_low", "rank_median", "rank_high"):
        assert list(table[column]) == [4, 1, 2, 8, 7, 3, 6, 5]


def test_the_table_is_what_plain_numpy_gives():
    pooled, ranking = BETA.reshape(-1, 12), rank_draws(BETA, names=NAMES, level=0.8)
    table, ranks = ranking.table.loc[NAMES], rankdata(-np.abs(pooled), axis=1)
    ends = np.quantile(ranks, [0.1, 0.5, 0.9], axis=0, method="inverted_cdf")
    np.testing.assert_array_equal(table[["rank_low", "rank_median", "rank_high"]].T, ends)
    moments = [(pooled**2).mean(axis=0), pooled.mean(axis=0), pooled.std(axis=0)]
    np.testing.assert_allclose(table[["importance", "coef", "coef_sd"]].T, moments)
    np.testing.assert_allclose(ranking.prob_top(3)[NAMES], (ranks <= 3).mean(axis=0))
    assert ranking.prob_outranks(NAMES[3], NAMES[4]) == np.mean(ranks[:, 3] < ranks[:, 4])


def test_q75_ties_share_the_lowest_rank():
    table = rank_draws([[9, 5, 4, 1], [9, 4, 5, 1]] * 2, order="q75").table
    assert list(table["rank"]) == [1, 2, 2, 4]


def test_ties_never_favour_position():
    draws = np.zeros((4000, 5))
    draws[:, 2] = 1
    ranking = rank_draws(draws, names=list("edcba"))
    assert ranking.table["rank"].to_dict() == {"c": 1, "a": 2, "b": 2, "d": 2, "e": 2}
    assert list(ranking.table.index) == list("cabde")
    np.testing.assert_allclose(ranking.prob_top(2).drop("c"), 0.25, atol=0.025)
    assert ranking.prob_outranks("e", "a") == pytest.approx(0.5, abs=0.025)


def test_x_gives_the_scale_by_name():
    X = pd.DataFrame({"mm": [-1000, 1000], "one": [1, 1], "m": [-1, 1]})
    table = rank_draws([[2, 0.01, 50]], names=["m", "mm", "one"], X=X).table
    assert table["importance"].to_dict() == pytest.approx({"mm": 100, "m": 4})
    assert table["coef"].to_dict() == pytest.approx({"mm": 0.01, "m": 2})


def test_chains_that_disagree_are_reported():
    agreeing = np.random.default_rng(1).normal(size=(4, 500, 3))
    assert rank_draws(agreeing).converged
    apart = rank_draws(agreeing + np.arange(4)[:, None, None])
    assert not apart.converged
    assert "R-hat" in apart.notes[-1]


def inference_data():
    """As PyMC returns it."""
    arviz = pytest.importorskip("arviz")
    posterior = {"slopes": BETA, "sigma": SIGMA}
    labels = {"coords": {"gene": NAMES}, "dims": {"slopes": ["gene"]}}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(posterior=posterior, **labels)
    return arviz.from_dict({"posterior": posterior}, **labels)


def stan_table(pattern="beta[{}]"):
    table = pd.DataFrame(BETA.reshape(-1, 12), columns=[pattern.format(j + 1) for j in range(12)])
    table = table.sort_index(axis=1)  # beta[10] before beta[2]
    return table.assign(chain__=np.repeat([1.0, 2.0], 150), lp__=-99.0, sigma=SIGMA.ravel())


def numpyro_mcmc():
    def get_samples(group_by_chain=False):
        samples = {"beta": BETA, "sigma": SIGMA, "mu": np.ones((2, 150, 40))}
        return {k: v if group_by_chain else np.concatenate(v) for k, v in samples.items()}

    return SimpleNamespace(get_samples=get_samples)


LABELLED = {
    "InferenceData": inference_data,
    "posterior": lambda: inference_data().posterior,
    "transposed": lambda: inference_data().posterior["slopes"].transpose("gene", "draw", "chain"),
    "stacked": lambda: inference_data().posterior["slopes"].stack(sample=["chain", "draw"]),
}
UNLABELLED = {
    "NumPyro": numpyro_mcmc,
    "NumPyro's dictionary": lambda: numpyro_mcmc().get_samples(group_by_chain=True),
    "CmdStanPy": lambda: SimpleNamespace(draws_pd=stan_table),
    "CmdStan's file": lambda: stan_table("beta.{}"),
}


@pytest.mark.parametrize("source", [*LABELLED, *UNLABELLED])
def test_other_samplers_output_keeps_its_chains_and_names(source):
    ranking = rank_draws((LABELLED | UNLABELLED)[source]())
    np.testing.assert_array_equal(ranking.coef_draws, BETA)
    assert ranking.coef_names == (NAMES if source in LABELLED else [f"x{j}" for j in range(12)])


def test_arvizs_wide_table():
    data = inference_data()
    if not hasattr(data, "to_dataframe"):
        pytest.skip("this ArviZ has no to_dataframe")
    ranking = rank_draws(data.to_dataframe())
    np.testing.assert_array_equal(ranking.coef_draws, BETA)
    assert ranking.coef_names == NAMES


def test_pooled_draws_are_one_chain():
    frame = pd.DataFrame(np.concatenate(BETA), columns=NAMES)
    for pooled in (numpyro_mcmc().get_samples(), frame):
        np.testing.assert_array_equal(rank_draws(pooled).coef_draws, BETA.reshape(1, -1, 12))


def test_a_variable_is_never_guessed_between_equals():
    draws = {"u": BETA, "v": 2 * BETA}
    with pytest.raises(InputError, match="variable="):
        rank_draws(draws)
    np.testing.assert_array_equal(rank_draws(draws, variable="v").coef_draws, 2 * BETA)


@pytest.mark.parametrize(
    ("draws", "options", "fault"),
    [
        ([[1, np.nan]], {}, "'x1' have missing"),
        ([[1, 2]], {"names": ["a"]}, "1 names, but 2"),
        ([[1, 2]], {"names": ["a", "a"]}, "repeat"),
        ([[1, 2]], {"X": np.eye(3)}, "3 columns"),
        ([["a", "b"]], {}, "real numbers"),
        (np.ones((2, 2, 2, 2)), {}, r"\(chain, draw, feature\)"),
        ({"beta": BETA}, {"variable": "betta"}, "'beta'"),
        ({}, {}, "no variables"),
        (pd.DataFrame({"a": [1], "b": [2]}), {"names": ["b", "a"]}, "another order"),
    ],
)
def test_refusals_name_the_fault(draws, options, fault):
    with pytest.raises(InputError, match=fault):
        rank_draws(draws, **options)


def test_to_arviz_and_back():
    arviz = pytest.importorskip("arviz")
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.normal(size=(60, 3)) * [1, 100, 0.01], columns=["c", "a", "b"])
    y = X @ np.array([1, 0.02, 0]) + rng.normal(size=60)
    ranking = bayesrank.rank(X, y, prior="ridge", draws=400, robust=False, rng=0)
    data = ranking.to_arviz()
    np.testing.assert_array_equal(data.posterior["coef"], ranking.coef_draws)
    importance = data.posterior["importance"].sel(feature=list(X))
    np.testing.assert_allclose(importance, ranking.coef_draws**2 * X.var(ddof=0).to_numpy(), 1e-5)
    np.testing.assert_array_equal(data.posterior["rank"], rankdata(-importance, axis=-1))
    assert "coef[a]" in arviz.summary(data, var_names=["coef"]).index
    assert rank_draws(data, X=X).prob_top(1).equals(ranking.prob_top(1))


# Short runs of Bambi 0.17 on rows.csv, and of brms 2.23, as those libraries gave them.
REAL = Path(__file__).parent / "draws"


def test_bambi_terms_are_matched_by_name():
    posterior = pytest.importorskip("xarray").Dataset.from_dict(
        json.loads((REAL / "bambi.json").read_text())
    )
    rows = pd.read_csv(REAL / "rows.csv")
    with pytest.raises(InputError, match=r"no column for 'np.log\(income\)'"):
        bayesrank.rank_draws(posterior, X=rows.assign(one_more=1.0))
    rows["np.log(income)"] = np.log(rows.income)
    table = bayesrank.rank_draws(posterior, X=rows.iloc[:, ::-1]).table
    columns = {
        "dose": rows.dose,
        "age:income": rows.age * rows.income,
        "dose:site[York]": rows.dose * (rows.site == "York"),
    }
    assert len(table) == 7
    for term, column in columns.items():
        assert table.importance[term] == pytest.approx(
            table.coef[term] ** 2 * column.var(), rel=0.03
        )


def test_only_the_terms_of_a_brms_frame_are_ranked():
    ranking = bayesrank.rank_draws(pd.read_csv(REAL / "brms.csv"))
    assert ranking.coef_names == ["Trt1", "Age", "volume", "Trt1:Age", "moExp"]
