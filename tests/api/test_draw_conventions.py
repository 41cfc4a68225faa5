"""Other samplers' draws, by their own naming and layout."""

import numpy as np
import pandas as pd
import pytest

from bayesrank import InputError, rank_draws

NOISE = np.random.default_rng(0).normal(size=(400, 5)) / 10


def frame(**means):
    return pd.DataFrame(NOISE[:, : len(means)] + list(means.values()), columns=list(means))


def test_plain_stan_output_is_not_taken_for_brms():
    draws = frame(lp__=-50, b_raw=9, one=1, two=2).rename(
        columns={"one": "beta.1", "two": "beta.2"}
    )
    np.testing.assert_allclose(rank_draws(draws).table["coef"], [2, 1], atol=0.05)


def test_special_terms_of_brms_are_ranked():
    draws = frame(b_Intercept=5, b_age=1, bsp_moincome=2, sigma=3, lp__=-50)
    assert list(rank_draws(draws).table.index) == ["moincome", "age"]


def bambi(**means):
    xarray = pytest.importorskip("xarray")
    columns = frame(**means).items()
    return xarray.Dataset({k: (("chain", "draw"), v.to_numpy().reshape(2, -1)) for k, v in columns})


def test_a_positive_b_is_a_term_only_beside_another_scale():
    assert list(rank_draws(bambi(Intercept=0, a=1, b=2, sigma=1)).table.index) == ["b", "a"]
    assert list(rank_draws(bambi(Intercept=0, a=1, c=2, b=3, kappa=1)).table.index) == ["c", "a"]
    with pytest.raises(InputError, match=r"scale of a Laplace family.*variable="):
        rank_draws(bambi(Intercept=0, a=1, b=2))


def test_a_dict_with_the_draws_last_is_refused():
    with pytest.raises(InputError, match=r"400 draws of 3.*\.T"):
        rank_draws({"beta": NOISE[:, :3].T, "sigma": NOISE[:, 3:4].T})
    assert len(rank_draws({"beta": NOISE.T, "sigma": NOISE[0]}).table) == 400
