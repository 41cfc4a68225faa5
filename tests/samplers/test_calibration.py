"""Every prior, family and path keeps the posterior, and broken moves are caught."""

import math
from dataclasses import replace

import geweke
import numpy as np
import pytest
from geweke import LIMIT, PATHS, RUNS, only, worst_z

from bayesrank._native.kernel import kernel
from bayesrank._native.memory import clear, shifted
from bayesrank.families import FAMILIES
from bayesrank.priors import _REGISTRY, Adaptive, Horseshoe, Ridge
from bayesrank.samplers import chain
from bayesrank.samplers.moves.clusters import COUNTS, follow
from bayesrank.samplers.moves.surrogate import correct
from bayesrank.samplers.state import WORKING_SET, Chain, Mix, Range

# The default ridge expects effects too small for a few rows to notice.
PRIORS = {name: _REGISTRY[name]() for name in ("lasso", "horseshoe", "horseshoe+", "adaptive")}
PRIORS["ridge"] = Ridge(shape=2, rate=1)
ROBUST = ["student_t", "laplace"]
WITHOUT_NOISE = ["logistic", "multinomial", "poisson", "negbin"]
LARGE = Range(0.1, 3)
MIXES = {
    "resizes": Mix(1, 0, 0, 0, LARGE),
    "births": Mix(0, 1, 0, 0, LARGE),
    "pairs": Mix(0, 0, 1, 0, LARGE),
    "visits": Mix(0, 0, 0, 4, LARGE),
    "divisions": Mix(0, 0, 0, 0, LARGE, division=1),
}
# For each solver: a family and a path that use it, its mix, and the moves that it needs.
SOLVERS = {
    "swept": ("gaussian", "whole", "swept_mix", ["choose_working_set", "move_working_set"]),
    "covariance": ("gaussian", "collapsed", "collapsed_mix", ["move_collapsed"]),
    "direct": ("logistic", "set", "direct_mix", ["expand", "move_directly"]),
}


@kernel
def _stay(chain: Chain) -> bool:
    return correct(chain, WORKING_SET, 0.0)


@kernel
def _follow_without_slopes(chain: Chain) -> bool:
    clusters = chain.clusters
    for at in range(chain.working_set.size):
        clear(shifted(clusters.column_sums[at], clusters.count), clusters.size - clusters.count)
    chain.working_set.is_new = True  # so that the next Gram matrix is right
    return follow(chain)


def tame(prior, family):
    """Heavy tails would give counts that overflow."""
    return replace(prior, slab=0.7) if FAMILIES[family].target == "counts" else prior


def in_bulk(solver, mix, **changes):
    family, path, name, moves = SOLVERS[solver]
    changes |= {name: MIXES[mix], "block_moves": 30, "collapsed_moves": 30}
    return worst_z(
        Horseshoe(expected=3), family, path, retune=lambda t: only(replace(t, **changes), *moves)
    )


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("prior", PRIORS)
def test_each_prior_on_each_path(prior, path):
    assert worst_z(PRIORS[prior], path=path) < LIMIT


@pytest.mark.parametrize("path", ["whole", "collapsed"])
def test_compressed_rows(path):
    assert worst_z(Horseshoe(), path=path, compressed=True) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("solver", SOLVERS)
def test_each_move_of_a_local_scale_on_each_solver(solver, mix):
    assert in_bulk(solver, mix) < LIMIT


def test_visits_that_search_for_near_copies():
    mix = replace(MIXES["visits"], search=10)

    def alone(tuning):
        tuning = replace(tuning, swept_mix=mix, block_moves=30)
        return only(tuning, "choose_working_set", "move_working_set")

    assert worst_z(Horseshoe(expected=3), path="set", retune=alone) < LIMIT


@pytest.mark.parametrize(
    ("family", "path"),
    [(family, path) for family in ROBUST + WITHOUT_NOISE for path in ("whole", "set")]
    + [(family, "collapsed") for family in ROBUST],
)
def test_each_family_on_each_path(family, path):
    assert worst_z(tame(Horseshoe(), family), family, path) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize(
    ("family", "prior"),
    [
        ("logistic", "lasso"),
        ("logistic", "ridge"),
        ("poisson", "horseshoe+"),
        ("multinomial", "ridge"),
    ],
)
def test_other_priors_with_other_families(family, prior):
    assert worst_z(tame(PRIORS[prior], family), family) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize(
    ("family", "path"),
    [
        ("gaussian", "whole"),
        ("gaussian", "set"),
        ("gaussian", "collapsed"),
        ("student_t", "joined"),
        ("logistic", "set"),
        ("multinomial", "whole"),
    ],
)
def test_groups(family, path):
    assert worst_z(Horseshoe(), family, path, grouped=True) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
@pytest.mark.parametrize("path", ["whole", "set"])
def test_changes_to_the_swept_matrix_that_are_put_off(family, path):
    def put_off(tuning):
        return replace(tuning, put_off_above=0, block_moves=20)

    assert worst_z(Horseshoe(), family, path, grouped=True, retune=put_off) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize(
    ("family", "path"), [("gaussian", "set"), ("student_t", "joined"), ("logistic", "set")]
)
def test_sparse_columns(family, path):
    assert worst_z(Horseshoe(), family, path, is_sparse=True) < LIMIT


@pytest.mark.parametrize(
    ("family", "path"),
    [("gaussian", "whole"), ("student_t", "joined"), ("logistic", "whole"), ("logistic", "set")],
)
def test_random_intercepts(family, path):
    assert worst_z(Horseshoe(), family, path, clustered=True) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("path", ["whole", "set"])
def test_random_intercepts_on_a_summary_of_the_rows(path):
    assert worst_z(Horseshoe(), path=path, clustered=True, compressed=True, grouped=True) < LIMIT


def test_a_summary_that_forgets_how_many_clusters_a_row_stands_for_fails():
    def forget(chain):
        chain.clusters.values[COUNTS] = 1

    assert worst_z(Horseshoe(), clustered=True, compressed=True, spoil=forget) > LIMIT


@pytest.mark.long
def test_intercepts_that_do_not_follow_the_working_set_fail():
    def forget(chain):
        chain.clusters.follow = _stay

    def alone(tuning):
        return only(tuning, "choose_working_set", "move_working_set")

    assert worst_z(Horseshoe(), path="whole", clustered=True, retune=alone) < LIMIT
    assert worst_z(Horseshoe(), path="whole", clustered=True, retune=alone, spoil=forget) > LIMIT


@pytest.mark.long
@pytest.mark.parametrize(
    ("family", "path", "slopes"),
    [("gaussian", "whole", 2), ("student_t", "set", 1), ("logistic", "whole", 2)],
)
def test_random_slopes(family, path, slopes):
    def in_uneven_chunks(chain):
        chain.clusters.a_chunk = 2

    options = {"clustered": True, "slopes": slopes, "spoil": in_uneven_chunks}
    assert worst_z(Horseshoe(), family, path, **options) < LIMIT


def test_blocks_that_follow_the_working_set_without_their_slopes_fail():
    def forget(chain):
        chain.clusters.follow = _follow_without_slopes

    def alone(tuning):
        return only(tuning, "choose_working_set", "move_working_set")

    options = {"clustered": True, "slopes": 2, "runs": 60, "retune": alone}
    assert worst_z(Horseshoe(), path="whole", **options) < LIMIT
    assert worst_z(Horseshoe(), path="whole", spoil=forget, **options) > LIMIT


@pytest.mark.long
@pytest.mark.parametrize(
    ("family", "prior"),
    [
        ("gaussian", "horseshoe"),
        ("student_t", "lasso"),
        ("logistic", "horseshoe"),
        ("logistic", "adaptive"),
    ],
)
def test_features_of_many_columns(family, prior):
    assert worst_z(PRIORS[prior], family, "whole", grouped=True, widest=1) < LIMIT


@pytest.mark.long
def test_a_wide_move_that_is_not_corrected_fails():
    def alone(tuning):
        return only(tuning, "expand", "move_wide")

    options = {"grouped": True, "widest": 1, "retune": alone, "runs": 6 * RUNS}
    assert worst_z(Horseshoe(), "logistic", "whole", **options) < LIMIT

    def skip_correction(chain):
        chain.surrogate.is_settling = True

    assert worst_z(Horseshoe(), "logistic", "whole", spoil=skip_correction, **options) > LIMIT


@pytest.mark.parametrize("move", ["rescale_noncentred", "redraw_large_locals"])
def test_the_moves_for_separable_classes_alone(move):
    assert worst_z(Horseshoe(slab=1), "logistic", "whole", retune=lambda t: only(t, move)) < LIMIT


@pytest.mark.parametrize("path", ["set", "collapsed"])
def test_slab_and_expected_count(path):
    assert worst_z(Horseshoe(expected=4, slab=0.4), path=path) < LIMIT


@pytest.mark.parametrize(
    ("family", "path", "options"),
    [
        ("gaussian", "spectrum", {"is_sparse": True}),
        ("gaussian", "spectrum", {"grouped": True, "compressed": True}),
        ("gaussian", "set", {"clustered": True}),
        ("student_t", "joined", {"grouped": True}),
        ("logistic", "whole", {}),
        ("poisson", "set", {}),
        ("multinomial", "whole", {"grouped": True}),
    ],
)
def test_the_adaptive_prior(family, path, options):
    assert worst_z(tame(Adaptive(), family), family, path, **options) < LIMIT


def test_the_adaptive_prior_with_a_slab_on_the_covariance():
    assert worst_z(Adaptive(slab=0.4), path="collapsed") < LIMIT


@pytest.mark.parametrize("path", ["spectrum", "set"])
def test_the_wrong_odds_of_inclusion_fail(path, monkeypatch):
    real = Adaptive._inclusion_log_odds
    monkeypatch.setattr(Adaptive, "_inclusion_log_odds", lambda *given: real(*given) + 0.7)
    assert worst_z(Adaptive(), path=path) > LIMIT


def test_the_moves_that_hold_the_large_effects_alone():
    def alone(walks):
        walks.effort = walks.effort._replace(rounds=1, steps=0, moves=0, held_moves=150)

    def with_wrong_degrees(walks):
        alone(walks)
        walks.problem.degrees += 4

    assert worst_z(Adaptive(), path="spectrum", spoil=alone) < LIMIT
    assert worst_z(Adaptive(), path="spectrum", spoil=with_wrong_degrees) > LIMIT


def test_ridge_with_a_slab_on_the_covariance():
    assert worst_z(replace(PRIORS["ridge"], slab=0.4), path="collapsed") < LIMIT


def test_logistic_without_a_slab():
    assert worst_z(Horseshoe(slab=math.inf), "logistic") < LIMIT


def test_a_low_ceiling_on_the_collapsed_moves_keeps_the_posterior(monkeypatch):
    """The ceiling is a multiple of the noise level, which these settings make tiny."""
    real = geweke.make_model

    def without_background(*arguments):
        model = real(*arguments)
        model.tables.background = 0.0
        return model

    def lowered(tuning):
        large = Range(1e6, 1e7)
        mix = replace(tuning.collapsed_mix, large=large)
        return only(replace(tuning, unit=5e-7, held=large, collapsed_mix=mix), "move_collapsed")

    monkeypatch.setattr(geweke, "make_model", without_background)
    chains = []
    assert worst_z(Horseshoe(), path="collapsed", retune=lowered, spoil=chains.append) < LIMIT
    made = sum(each.accepted.sum() for each in chains) / sum(each.tried.sum() for each in chains)
    assert 0.1 < made < 0.7  # the ceiling does bind


@pytest.mark.long
@pytest.mark.parametrize("mix", ["births", "visits"])
@pytest.mark.parametrize("solver", ["covariance", "direct"])
def test_moves_that_forget_how_features_were_proposed_fail(solver, mix):
    assert in_bulk(solver, mix, log_probabilities=np.full(7, -math.log(7))) > LIMIT


@pytest.mark.parametrize(
    ("family", "moves"),
    [
        ("gaussian", ["sweep"]),
        ("gaussian", ["choose_working_set", "move_working_set"]),
        ("logistic", ["expand", "move_directly"]),
    ],
)
def test_proposals_from_the_wrong_prior_fail(family, moves, monkeypatch):
    real = geweke.make_model

    def doubled(*arguments):
        model = real(*arguments)
        model.tables.local_quantiles *= 2
        return model

    monkeypatch.setattr(geweke, "make_model", doubled)
    assert worst_z(PRIORS["lasso"], family, retune=lambda tuning: only(tuning, *moves)) > LIMIT


def test_a_scale_move_with_the_wrong_prior_for_held_features_fails(monkeypatch):
    geweke.flatten_local_prior(monkeypatch)
    assert worst_z(Horseshoe(), retune=lambda tuning: only(tuning, "rescale")) > LIMIT


def test_an_uncorrected_surrogate_fails():
    def settle(chain):
        chain.surrogate.is_settling = True

    def on_the_surrogate(tuning):
        return only(tuning, "choose_working_set", "move_working_set")

    assert worst_z(Horseshoe(), "logistic", "whole", spoil=settle, retune=on_the_surrogate) > LIMIT


def test_the_wrong_latent_weights_fail():
    def use_laplace(chain):
        chain.likelihood.draw_weights = FAMILIES["laplace"].kernels["draw_weights"]

    assert worst_z(Horseshoe(), "student_t", spoil=use_laplace) > LIMIT


@pytest.mark.parametrize("move", ["rescale", "move_collapsed"])
def test_moves_that_miscount_the_rows_fail(move, monkeypatch):
    real = chain._data
    monkeypatch.setattr(chain, "_data", lambda model: replace(real(model), n_observed=10))
    assert worst_z(Horseshoe(), path="collapsed", retune=lambda t: only(t, move)) > LIMIT
