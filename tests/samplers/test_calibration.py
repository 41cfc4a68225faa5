"""Every prior, family and path keeps the posterior, and broken moves are caught."""

import math
from dataclasses import replace

import numpy as np
import pytest
from geweke import LIMIT, worst_z

from bayesrank.families import FAMILIES, logistic, poisson
from bayesrank.priors import _REGISTRY, Horseshoe, Ridge
from bayesrank.samplers import global_moves, marginal, model, moves

PATHS = ("whole", "sweep", "marginal", "compressed")
# The default ridge expects effects too small for a few rows to notice.
PRIORS = {name: kind() for name, kind in _REGISTRY.items()} | {"ridge": Ridge(shape=2, rate=1)}
OTHER_FAMILIES = [name for name in FAMILIES if name != "gaussian"]


def tame(prior, family):
    """Heavy tails would give counts that overflow."""
    return replace(prior, slab=0.7) if FAMILIES[family].target == "counts" else prior


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("prior", PRIORS)
def test_each_prior_on_each_path(prior, path):
    assert worst_z(PRIORS[prior], path=path) < LIMIT


@pytest.mark.parametrize("path", ["collapsed", "collapsed-compressed"])
@pytest.mark.parametrize("prior", [name for name, prior in PRIORS.items() if prior._is_sparse])
def test_sparse_priors_on_the_collapsed_paths(prior, path):
    assert worst_z(PRIORS[prior], path=path) < LIMIT


@pytest.mark.parametrize(
    "mix",
    [
        {"trades": 40, "visit_share": 0.0},
        {"trades": 20, "visit_share": 1.0},
        {"pair_moves": 15},
        {"sweeps": 10},
    ],
    ids=["births", "visits", "pairs", "sweeps"],
)
def test_each_collapsed_move_in_bulk(mix):
    assert worst_z(Horseshoe(expected=3), path="collapsed", **mix) < LIMIT


@pytest.mark.parametrize("path", ["whole", "sweep", "marginal"])
@pytest.mark.parametrize("family", OTHER_FAMILIES)
def test_each_family_on_each_path(family, path):
    assert worst_z(tame(Horseshoe(), family), family, path) < LIMIT


@pytest.mark.parametrize("prior", [name for name in PRIORS if name != "horseshoe"])
@pytest.mark.parametrize("family", ["logistic", "poisson", "multinomial"])
def test_other_priors_with_each_kind_of_family(family, prior):
    assert worst_z(tame(PRIORS[prior], family), family, "marginal") < LIMIT


@pytest.mark.parametrize(
    ("family", "path"),
    [
        ("gaussian", "whole"),
        ("gaussian", "sweep"),
        ("gaussian", "marginal"),
        ("logistic", "sweep"),
        ("multinomial", "sweep"),
    ],
)
def test_groups(family, path):
    assert worst_z(Horseshoe(), family, path, grouped=True) < LIMIT


@pytest.mark.parametrize("family", ["gaussian", "student_t"])
def test_sparse_columns(family):
    assert worst_z(Horseshoe(), family, "sparse") < LIMIT


@pytest.mark.parametrize("path", ["sweep", "marginal"])
def test_slab_and_expected_count(path):
    assert worst_z(Horseshoe(expected=4, slab=0.4), path=path) < LIMIT


def test_logistic_without_a_slab():
    assert worst_z(Horseshoe(slab=math.inf), "logistic", "marginal") < LIMIT


def test_marginal_moves_near_the_limit_of_precision(monkeypatch):
    monkeypatch.setattr(marginal, "WORST_CONDITION", 8.0)
    assert worst_z(Horseshoe(), path="marginal") < LIMIT


def test_a_working_set_that_forgets_how_it_was_chosen_fails(monkeypatch):
    real = moves.WorkingSet

    def forgetful(gram, starts, coefs, local, base_rates, rate):
        return real(gram, starts, coefs, local, base_rates + math.inf, rate)

    monkeypatch.setattr(moves, "WorkingSet", forgetful)
    assert worst_z(Horseshoe(), runs=600) > LIMIT


def test_a_scale_move_without_the_large_features_prior_fails(monkeypatch):
    monkeypatch.setattr(global_moves, "shifted_log_density", lambda *_: 0.0)
    assert worst_z(Horseshoe()) > LIMIT


def test_proposals_from_the_wrong_prior_fail(monkeypatch):
    real = moves.sweep

    def doubled(*arguments):
        real(*arguments[:7], 2 * arguments[7], *arguments[8:])

    monkeypatch.setattr(moves, "sweep", doubled)
    assert worst_z(PRIORS["lasso"]) > LIMIT


def test_wrong_latent_variables_fail(monkeypatch):
    real = logistic.polya_gamma
    monkeypatch.setattr(logistic, "polya_gamma", lambda rng, z: real(rng, np.zeros_like(z)))
    assert worst_z(Horseshoe(), "logistic") > LIMIT


def test_direct_moves_with_wrong_prior_proposals_fail(monkeypatch):
    real = moves.update_directly
    monkeypatch.setattr(moves, "update_directly", lambda *args: real(*args[:-1], 10 * args[-1]))
    assert worst_z(Horseshoe(), "logistic") > LIMIT


def test_an_uncorrected_expansion_fails(monkeypatch):
    monkeypatch.setattr(moves.Moves, "corrected", lambda self, move: bool(move()))
    # The broken chain runs off to counts too large to draw.
    monkeypatch.setattr(poisson, "_mean", lambda log_mean: np.exp(np.minimum(log_mean, 30)))
    assert worst_z(Horseshoe(slab=0.7), "poisson") > LIMIT


def test_a_marginal_move_that_miscounts_the_rows_fails(monkeypatch):
    real = marginal.walk_marginal_scales
    monkeypatch.setattr(
        marginal, "walk_marginal_scales", lambda *args: real(*args[:3], args[3] + 2, *args[4:])
    )
    assert worst_z(Horseshoe(), path="marginal", runs=400) > LIMIT


@pytest.mark.parametrize("visit_share", [0.0, 1.0])
def test_trades_that_forget_how_features_were_proposed_fail(visit_share):
    mix = {"log_chances": np.full(7, -math.log(7)), "trades": 20, "visit_share": visit_share}
    assert worst_z(Horseshoe(), path="collapsed", **mix) > LIMIT


def test_collapsed_moves_that_miscount_the_rows_fail(monkeypatch):
    real = model.rotate
    monkeypatch.setattr(model, "rotate", lambda *args: real(*args[:3], args[3] + 2))
    assert worst_z(Horseshoe(), path="collapsed") > LIMIT
