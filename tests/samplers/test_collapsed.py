"""The collapsed sampler beside the general one, and how a chain drives it."""

import numpy as np
import pytest
from scipy import integrate, stats

from bayesrank.design import Design
from bayesrank.families import Gaussian
from bayesrank.priors import _REGISTRY, Horseshoe
from bayesrank.samplers.chain import Chain
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.samplers.kernels.law import GRID
from bayesrank.samplers.kernels.quantiles import draw_local, tabulate
from bayesrank.samplers.model import Model


def unit_columns(values):
    centred = values - values.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0)


def make_model(n=20, p=120, spread=0.7):
    """Correlated features, one of them with the adjuster too."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    adjuster = X[:, :1] + rng.normal(size=(n, 1))
    y = 2 * X[:, 0] - X[:, 1] + adjuster[:, 0] + spread * rng.normal(size=n)
    family = Gaussian((y - y.mean()) / y.std())
    return Model.of(Design.of(unit_columns(X)), unit_columns(adjuster).T, family, Horseshoe())


def start(model):
    return Chain.start(model, np.random.SeedSequence(0))


@pytest.mark.parametrize("name", [name for name, kind in _REGISTRY.items() if kind._is_sparse])
def test_compiled_draws_follow_the_prior_into_its_tails(name):
    table, rng = _REGISTRY[name]()._local_log_density(GRID), np.random.default_rng(0)
    quantiles = tabulate(table)
    logs = np.log([draw_local(rng, quantiles) for _ in range(30_000)])
    levels = np.interp(logs, GRID, integrate.cumulative_trapezoid(np.exp(table), GRID, initial=0))
    for uniform in (levels, levels[levels < 0.02] * 50, (1 - levels[levels > 0.98]) * 50):
        assert stats.kstest(uniform, "uniform").pvalue > 1e-3


def test_both_samplers_find_one_posterior_on_wide_data():
    model, summaries = make_model(), []
    for collapsed, draws in ((True, 12_000), (False, 4000)):
        chain = start(model)
        if not collapsed:
            chain.collapsed = None
        chain.run(model, 200, 1, warming_up=True)
        coefs, fixed, monitors = chain.run(model, draws, 1, warming_up=False)
        assert not collapsed or chain.collapsed.mix.tilt.most > 2
        values = np.hstack([coefs[:, 0, :3], fixed[:, 0], monitors[:, :1]])
        values = np.hstack([values, np.abs(values)])
        summaries.append((values.mean(axis=0), values.var(axis=0) / diagnose(values[None]).ess))
    (ours, our_error), (theirs, their_error) = summaries
    assert np.abs((ours - theirs) / np.sqrt(our_error + their_error)).max() < 4


@pytest.mark.parametrize("p", [30, 1500])
def test_conditional_squares_agree_with_the_draws(p):
    model = make_model(p=p)
    chain = start(model)
    assert (chain.collapsed.mix.parts > 1) == (p > 1000)
    chain.run(model, 50, 1, warming_up=True)
    coefs = chain.run(model, 1500, 1, warming_up=False).coefs
    expected = (coefs.astype(float) ** 2).sum(axis=(0, 1))
    for part in np.array_split(np.arange(p), 2):
        assert chain.squares[part].sum() == pytest.approx(expected[part].sum(), rel=0.1)


def test_draws_do_not_depend_on_slices_or_thinning():
    model = make_model(p=1500)
    whole = start(model).run(model, 120, 1, warming_up=False)
    chain = start(model)
    pieces = [chain.run(model, draws, 3, warming_up=False) for draws in (1, 26, 13)]
    for expected, got in zip(whole, zip(*pieces, strict=True), strict=True):
        np.testing.assert_array_equal(np.concatenate(got), expected[2::3])


@pytest.mark.parametrize(("spread", "stays"), [(0.1, True), (1e-4, False)])
def test_the_general_moves_take_over_a_fit_that_is_too_exact(spread, stays):
    model = make_model(n=40, p=10, spread=spread)
    chain = start(model)
    chain.run(model, 100, 1, warming_up=True)
    coefs = chain.run(model, 400, 1, warming_up=False).coefs[:, 0, :2]
    assert (chain.collapsed is not None) == stays
    assert chain.counted == 400
    columns = np.vstack([model.design.read(np.arange(2)), model.fixed])
    slopes = np.linalg.lstsq(columns.T, model.family.y)[0][:2]
    assert (np.abs(coefs.mean(axis=0) - slopes) < coefs.std(axis=0)).all()
    assert (coefs.std(axis=0) < 2 * spread).all()
