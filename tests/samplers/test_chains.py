"""Whole chains, with adaptation on: against independent answers, and against each other."""

import math

import numpy as np
import pytest
from responses import gaussian, response_of
from scipy import special, stats

import bayesrank
from bayesrank._support.workers import SERIAL
from bayesrank.design import Design
from bayesrank.priors import Horseshoe
from bayesrank.samplers import run, sizes, tuning
from bayesrank.samplers.clock import Clock
from bayesrank.samplers.convergence import Verdict
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.samplers.model import Batch, Model


def unit_columns(values):
    centred = values - values.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0)


def make_model(n=20, p=120, spread=0.7):
    """Correlated features, one of them with the adjuster too."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    adjuster = X[:, :1] + rng.normal(size=(n, 1))
    y = 2 * X[:, 0] - X[:, 1] + adjuster[:, 0] + spread * rng.normal(size=n)
    response = gaussian((y - y.mean()) / y.std())
    return Model.of(Design.of(unit_columns(X)), unit_columns(adjuster).T, response, Horseshoe())


def sample(model, draws):
    chains = run.Chains([model], 1, np.random.SeedSequence(0), SERIAL)
    chains.warm_up(draws, Clock(None))
    batches = [batch for _, batch in chains.advance(draws, 1, warming_up=False)]
    return chains, Batch(*(np.concatenate(part) for part in list(zip(*batches, strict=True))[:5]))


COUNTS = np.array([0.0, 0, 0, 3, 4, 1, 0, 2])
ROW_LIKELIHOODS = {
    "poisson": lambda eta, _: stats.poisson.logpmf(COUNTS, np.exp(eta)),
    "negbin": lambda eta, size: stats.nbinom.logpmf(COUNTS, size, size / (size + np.exp(eta))),
    "logistic": lambda eta, _: stats.bernoulli.logpmf(COUNTS > 0, special.expit(eta)),
}


@pytest.mark.parametrize("family", ROW_LIKELIHOODS)
def test_an_adapting_chain_agrees_with_importance_sampling(family):
    """The first feature's rows are all zero, so its posterior has the prior's tail on one side."""
    rng, size = np.random.default_rng(0), 400_000
    X = unit_columns(np.column_stack([np.arange(8) < 3, np.cos(np.arange(8))]))
    y = COUNTS if family != "logistic" else (COUNTS > 0) * 1.0
    model = Model.of(Design.of(X), np.empty((0, 8)), response_of(family, y), Horseshoe(1, slab=3))
    model.fixed_precisions[:] = 1 / 16
    coefs = sample(model, 15_000)[1].coefs[:, 0]

    raw = (rng.standard_cauchy((size, 1)) * rng.standard_cauchy((size, 2))) ** 2
    points = rng.normal(0, np.sqrt(1 / (1 / raw + model.slabs)))
    eta = points @ X.T + rng.normal(0, 4, (size, 1)) / math.sqrt(8)
    sizes = rng.standard_exponential((size, 1)) ** -2
    weights = np.exp(ROW_LIKELIHOODS[family](eta, sizes).sum(axis=1))
    for j, cut in ((0, -8), (0, -3), (0, -0.3), (1, -1), (1, 0.1)):
        expected = np.average(points[:, j] < cut, weights=weights)
        assert np.mean(coefs[:, j] < cut) == pytest.approx(expected, abs=0.02)
    assert 0.02 < np.mean(coefs[:, 0] < -8) < 0.5


@pytest.mark.long
def test_both_solvers_find_one_posterior_on_wide_data(monkeypatch):
    model, summaries = make_model(), []
    for is_collapsed in (True, False):
        if not is_collapsed:
            monkeypatch.setattr(sizes, "MOST_COLLAPSED_ROWS", 0)
            monkeypatch.setattr(sizes, "MOST_COVARIANCE_ROWS", 0)
        chains, batch = sample(model, 5000)
        assert (chains.tuners[0].most_weight > 2) == is_collapsed
        values = np.hstack([batch.coefs[:, 0, :3], batch.fixed[:, 0], batch.monitors[:, :1]])
        values = np.hstack([values, np.abs(values)])
        summaries.append((values.mean(axis=0), values.var(axis=0) / diagnose(values[None]).ess))
    (ours, our_error), (theirs, their_error) = summaries
    assert np.abs((ours - theirs) / np.sqrt(our_error + their_error)).max() < 4


@pytest.mark.long
@pytest.mark.parametrize("p", [30, 1500])
def test_conditional_squares_agree_with_the_draws(p):
    chains, batch = sample(make_model(p=p), 600)
    assert (chains.tuners[0].schedule.parts > 1) == (p > 1000)
    expected = (batch.coefs.astype(float) ** 2).mean(axis=(0, 1))
    for part in np.array_split(np.arange(p), 2):
        assert chains.squares()[0][part].sum() == pytest.approx(expected[part].sum(), rel=0.1)


def test_draws_do_not_depend_on_slices(monkeypatch):
    whole = sample(make_model(), 200)[1]
    monkeypatch.setattr(run, "BATCH_CELLS", 1000)
    for expected, got in zip(whole[:4], sample(make_model(), 200)[1], strict=False):
        np.testing.assert_allclose(got, expected, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
@pytest.mark.parametrize(("rhat", "fewest", "most"), [(1.02, 10_000, 10_500), (3.0, 3000, 4000)])
def test_a_hopeless_run_stops_long_before_the_cap(rhat, fewest, most, monkeypatch):
    monkeypatch.setattr(run, "CAP_BOUNDS", (3000, 10_000))
    monkeypatch.setattr(run, "judge", lambda *_: Verdict(rhat, 1000))
    X = np.random.default_rng(0).normal(size=(50, 4))
    ranking = bayesrank.rank(X[:, 1:], X[:, 0], rng=0)
    assert not ranking.converged
    assert fewest <= ranking._contents.draws.count <= most


@pytest.mark.long
def test_the_global_scale_mixes_beside_a_working_set():
    chains, batch = sample(make_model(n=200, p=1000), 4000)
    assert chains.tuners[0].schedule.relies_on_chosen_set
    assert diagnose(batch.monitors[None, :, :1]).ess[0] > 100


def test_warm_up_foresees_the_leaders_among_many_features():
    """Only the features that it picks keep their draws when memory is bounded."""
    rng = np.random.default_rng(0)
    X, noise = unit_columns(rng.normal(size=(200, 4000))), rng.normal(size=200)
    y = 30 * X[:, 0] + noise
    model = Model.of(Design.of(X), np.empty((0, 200)), gaussian(y / y.std()), Horseshoe())
    chains = run.Chains([model], 2, np.random.SeedSequence(0), SERIAL)
    chains.warm_up(100, Clock(None))
    likeliest = [0, *np.argsort(-np.abs(noise @ X))[:19]]
    assert np.isin(likeliest, np.argsort(-chains.importance())[:100]).all()
    assert not np.isin(likeliest, np.argsort(-chains.tuners[0].importance)[:100]).all()


def test_an_offset_does_not_pass_for_a_residual_in_foreseeing_the_leaders():
    rng = np.random.default_rng(0)
    X, offset = unit_columns(rng.normal(size=(200, 2000))), 1 + rng.normal(size=200)
    means = np.exp(offset + 10 * X[:, 0])
    y = rng.poisson(means) * 1.0
    response = response_of("poisson", y, offset)
    model = Model.of(Design.of(X), np.empty((0, 200)), response, Horseshoe())
    chains = run.Chains([model], 2, np.random.SeedSequence(0), SERIAL)
    chains.warm_up(100, Clock(None))
    assert np.corrcoef(chains._slope_sums[0][0], y - means)[0, 1] > 0.6


@pytest.mark.parametrize(("spread", "stays"), [(0.1, True), (1e-5, False)])
def test_the_working_set_takes_over_a_fit_that_is_too_exact(spread, stays):
    model = make_model(n=40, p=30, spread=spread)
    chains, batch = sample(model, 400)
    coefs = batch.coefs[:, 0, :2]
    assert chains.tuners[0].schedule.is_collapsed == stays
    columns = np.vstack([model.design.read(np.arange(2)), model.fixed])
    slopes = np.linalg.lstsq(columns.T, model.response.y)[0][:2]
    assert (np.abs(coefs.mean(axis=0) - slopes) < 2 * coefs.std(axis=0)).all()
    assert (coefs.std(axis=0) < 3 * spread).all()


def test_tall_classes_need_few_passes_over_the_rows():
    rng = np.random.default_rng(0)
    X = unit_columns(rng.normal(size=(5000, 12)))
    response = response_of("logistic", (rng.logistic(50 * X[:, 0] - 1) > 0) * 1.0)
    chains, batch = sample(Model.of(Design.of(X), np.empty((0, 5000)), response, Horseshoe()), 400)
    moves = {move.kernel.__name__: move for move in chains.tuners[0].schedule.per_predictor()}
    assert moves["move_working_set"].argument == 1
    assert not {"sweep", "move_directly"} & set(moves)
    assert diagnose(batch.coefs[None, :, 0]).ess.min() > 120


@pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
def test_numerical_failures_are_counted_and_warned_of(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    y = X[:, 0] + rng.normal(size=60) > 0

    def failure_notes():
        ranking = bayesrank.rank(X, y, draws=200, chains=1, rng=0)
        return [text for text in ranking.warnings if "could not compute" in text]

    assert not failure_notes()
    real = tuning.Tuner._fit_surrogate

    def with_a_hole(tuner, chains, count):
        real(tuner, chains, count)
        chains[0].surrogate.response[0, 0] = np.nan

    monkeypatch.setattr(tuning.Tuner, "_fit_surrogate", with_a_hole)
    assert len(failure_notes()) == 1


def test_the_working_set_has_room_when_every_feature_is_a_group():
    rng = np.random.default_rng(0)
    blocks = [np.linalg.qr(unit_columns(rng.normal(size=(300, 8))))[0] for _ in range(200)]
    X = np.hstack(blocks) / 8**0.5
    y = 40 * X[:, 0] + rng.normal(size=300)
    design = Design.of(X, np.arange(0, 1601, 8))
    chains, _ = sample(Model.of(design, np.empty((0, 300)), gaussian(y / y.std()), Horseshoe()), 5)
    sizes = []
    for _ in range(20):
        list(chains.advance(1, 1, warming_up=False))
        sizes.append(chains.chains[0].working_set.n_features)
    assert np.mean(np.array(sizes) > 0) > 0.7
