"""Posteriors whose coefficients are spread over variables, as Bambi's are."""

import numpy as np
import pandas as pd
import pytest

from bayesrank import InputError, rank_draws

RNG = np.random.default_rng(0)
DRAWS = {
    "Intercept": RNG.normal(9, 0.1, (2, 100)),
    "age": RNG.normal(3, 0.1, (2, 100)),
    "site": RNG.normal([1, -2], 0.1, (2, 100, 2)),
    "tnf_alpha": RNG.normal(0.5, 0.1, (2, 100)),
    "sigma": RNG.normal(5, 0.1, (2, 100)),
    "1|ward": RNG.normal(7, 0.1, (2, 100, 3)),
    "1|ward_sigma": RNG.normal(7, 0.1, (2, 100)),
    "mu": RNG.normal(8, 0.1, (2, 100, 6)),
}
DIMENSIONS = {"site": ["site_dim"], "1|ward": ["ward__factor_dim"], "mu": ["__obs__"]}


@pytest.fixture
def posterior():
    variables = {k: (["chain", "draw", *DIMENSIONS.get(k, [])], v) for k, v in DRAWS.items()}
    return pytest.importorskip("xarray").Dataset(variables, {"site_dim": ["Leeds", "York"]})


def test_every_term_of_a_bambi_model_is_ranked(posterior):
    ranking = rank_draws(posterior)
    assert list(ranking.table.index) == ["age", "site[York]", "site[Leeds]", "tnf_alpha"]
    np.testing.assert_allclose(ranking.table["coef"], [3, -2, 1, 0.5], atol=0.05)
    assert any("and not 'Intercept', 'sigma', '1|ward'" in note for note in ranking.notes)
    numeric = posterior[["Intercept", "age", "tnf_alpha", "sigma"]]
    assert list(rank_draws(numeric).table.index) == ["age", "tnf_alpha"]


def test_the_models_own_data_give_the_scales(posterior):
    sites = ["Bath", "Leeds", "York", "York"]
    data = pd.DataFrame({"y": 1, "site": sites, "age": [0, 0, 0, 0.1], "tnf_alpha": [0, 9, 0, 9]})
    table = rank_draws(posterior, X=data).table
    assert list(table.index) == ["tnf_alpha", "site[York]", "site[Leeds]", "age"]
    assert table["importance"]["site[York]"] == pytest.approx(4 * 0.25, rel=0.05)


def test_variable_may_be_a_list(posterior):
    columns = {"age": DRAWS["age"].ravel(), "sigma": DRAWS["sigma"].ravel()}
    columns |= {f"site[{j + 1}]": DRAWS["site"][..., j].ravel() for j in range(2)}
    for draws, names in (
        (posterior, ["age", "site[York]", "site[Leeds]"]),
        (DRAWS, ["age", "site[1]", "site[0]"]),
        (pd.DataFrame(columns), ["age", "site[2]", "site[1]"]),
    ):
        table = rank_draws(draws, variable=["site", "age"]).table
        assert list(table.index) == names
        np.testing.assert_allclose(table["coef"], [3, -2, 1], atol=0.05)
        with pytest.raises(InputError, match="Did you mean 'age'"):
            rank_draws(draws, variable=["site", "ages"])
