"""Geweke's (2004) test of a whole chain, for any prior, family and path.

Parameters drawn from the prior, and data drawn from them, are one exact posterior draw. A correct
step keeps it one, and so does drawing new data. Many short runs of both must therefore go on
looking like the prior. Starting each run exactly means that slow mixing cannot fail the test.
"""

import copy
from dataclasses import replace

import numpy as np
from scipy import sparse

from bayesrank._workers import SERIAL
from bayesrank.design import Design, SparseMatrix
from bayesrank.families import FAMILIES
from bayesrank.samplers.chain import Chain
from bayesrank.samplers.collapsed import Collapsed
from bayesrank.samplers.kernels.law import GRID
from bayesrank.samplers.kernels.rescale import Tilt
from bayesrank.samplers.model import Model, State
from bayesrank.samplers.tuning import Tuning

RUNS, STEPS, PRIOR_DRAWS = 120, 15, 2500
# With σ, unshrunk columns have flat priors. Wherever they start, all else must then be calibrated.
FIXED_PRECISIONS = np.array([0.5, 1.0])
TICKETS = np.array([1, 2, 12, 4, 1, 3, 6])  # uneven, so that the odds must allow for them
LIMIT = 4.2  # standard errors, over about 20 statistics


def make_design(path, grouped):
    rng = np.random.default_rng(0)
    n = 7 if path == "collapsed" else 6 if path == "marginal" else 14
    values = rng.normal(size=(n, 7))
    values[:, 2:4] = values[:, :2] + 0.3 * values[:, 2:4]  # so that swaps are accepted
    if path == "sparse":
        values[rng.random(values.shape) < 0.4] = 0
        scale = 1 / np.linalg.norm(values - values.mean(axis=0), axis=0)
        matrix = SparseMatrix(sparse.csc_array(values))
        return Design(matrix, np.arange(7), values.mean(axis=0), scale, np.arange(8))
    starts = np.array([0, 2, 4, 5, 7] if grouped else range(8))
    parts = np.split(values - values.mean(axis=0), starts[1:-1], axis=1)
    return Design.of(np.hstack([np.linalg.qr(p)[0] / p.shape[1] ** 0.5 for p in parts]), starts)


def make_model(prior, family_name, path, grouped):
    design = make_design(path, grouped)
    n = design.n_rows
    kind = FAMILIES[family_name]
    offset = 0.0 if kind.target in ("numbers", "classes") else np.linspace(-0.5, 1.0, n)
    family = kind(np.arange(n) % 3.0, offset)
    for _ in range(40):  # whatever a family learns in warm-up must not depend on the test's data
        family.tune(np.zeros((1, n)), accepted=False)
    family.damping = 0.3
    adjuster = np.linspace(-1, 1, n) / np.linalg.norm(np.linspace(-1, 1, n))
    model = Model.of(design, adjuster[None], family, prior)
    noise_prior = (4.0, 4.0) if family.has_noise else (0.0, 0.0)
    precisions = np.zeros(2) if family.has_noise else FIXED_PRECISIONS
    slabs = model.slabs * np.geomspace(1, 8, design.n_features)
    return replace(
        model, prior=prior, slabs=slabs, fixed_precisions=precisions, noise_prior=noise_prior
    )


def make_tuning(model, path):
    tuning = Tuning(model, size=None if path in ("whole", "compressed") else 3)
    if tuning.everything is None:
        tuning.most_rate = 0.4
        tuning.base_rates = np.linspace(0.1, 1.5, model.design.n_features)
    tuning.swap_effort = 2.0
    tuning.direct_rounds = 2
    tuning.curvatures = np.linspace(0.1, 0.6, model.design.n_rows) + tuning.curvatures
    tuning.marginal_every = 2 if path in ("marginal", "compressed") else 0
    return tuning


def draw_prior(model, tau_cdf, rng):
    family = model.family
    shape, scale = model.noise_prior
    noise = scale / rng.gamma(shape) if family.has_noise else 1.0
    global_scale = noise * np.exp(np.interp(rng.random(), tau_cdf, GRID))
    local = np.stack([model.draw_local(rng) for _ in range(family.n_predictors)])
    coefs = rng.normal(0, np.sqrt(model.prior_variances(global_scale, local)))
    fixed = rng.normal(0, FIXED_PRECISIONS**-0.5, (family.n_predictors, 2))
    state = State.at(model, coefs, fixed, local, global_scale, noise)
    state.family.start(rng)
    return state


def statistics(model, state):
    variances = model.prior_variances(state.scale, state.local)
    standard = state.coefs / np.sqrt(variances)
    logs = np.log(state.local)
    return [
        np.log(state.scale / state.noise),
        np.log(state.noise) + (state.family.log_size if state.family.name == "negbin" else 0),
        logs.mean(),
        logs.max(),
        logs[0, 0] - logs[0, 2 - model.design.has_groups],
        (standard**2).mean(),
        standard[0, 0] * standard[0, 2],
        np.abs(state.coefs).max(),
        (model.fixed_precisions * state.fixed**2).sum(),
    ]


def step_collapsed(model, chain, path, changes):
    """Two iterations, so that the second has to carry on from the first's covariance."""
    state, current = chain.state, replace(model, family=chain.state.family)
    if path == "collapsed-compressed":
        current = current.compressed(SERIAL)
    for table in ("local_table", "global_table", "tabulated_priors"):
        setattr(current, table, getattr(model, table))  # only to save time
    current.rotated = current.rotated._replace(pairs=np.array([[0, 2], [1, 3], [2, 5]]))
    moves = Collapsed(current)
    mix = {"rounds": 2, "scale_steps": 3, "trades": 6, "visit_share": 0.3, "tilt": Tilt(1.0, 4.0)}
    mix |= {"sweeps": 1, "parts": 2, "afresh_every": 5, "lowest": 0.3, "highest": 10.0}
    mix |= {"tickets": np.repeat(np.arange(7, dtype=np.int32), TICKETS)}
    mix |= {"log_chances": np.log(TICKETS / TICKETS.sum())}
    mix |= {"pair_moves": 1}
    moves.mix = moves.mix._replace(**mix | changes)
    start = State.at(current, state.coefs, state.fixed, state.local, state.scale, state.noise)
    moves.run(chain.rng, current, start, chain.iterations, 2)
    state.scale, state.noise, chain.iterations = start.scale, start.noise, chain.iterations + 1
    state.recompute_eta(model)


def step(model, chain, path, changes):
    if path.startswith("collapsed"):
        step_collapsed(model, chain, path, changes)
        return
    if path != "compressed":
        chain.step(model)
        return
    state = chain.state
    small = replace(model, family=state.family).compressed(SERIAL)
    start = State.at(small, state.coefs, state.fixed, state.local, state.scale, state.noise)
    inner = Chain(chain.rng, start, make_tuning(small, path))
    inner.iterations, chain.iterations = chain.iterations, chain.iterations + 1
    inner.step(small)
    state.scale, state.noise = start.scale, start.noise


def worst_z(prior, family="gaussian", path="sweep", grouped=False, seed=0, runs=RUNS, **mix):
    """The largest departure from the prior, in standard errors. `mix` is for collapsed paths."""
    rng = np.random.Generator(np.random.SFC64(seed))
    model = make_model(prior, family, path, grouped)
    tuning = make_tuning(model, path)
    density = np.exp(model.global_table - model.global_table.max())
    tau_cdf = (np.cumsum(density) - density / 2) / density.sum()
    n_reference = PRIOR_DRAWS * runs // RUNS
    reference = [statistics(model, draw_prior(model, tau_cdf, rng)) for _ in range(n_reference)]

    seen, fit_changes = [], np.zeros(runs)
    for run in range(runs):
        chain = Chain(rng, draw_prior(model, tau_cdf, rng), copy.copy(tuning))
        state = chain.state
        for _ in range(STEPS):
            state.family.y = state.family.simulate(rng, state.eta, state.noise)
            before = copy.copy(state.family).log_likelihood(state.eta, state.noise)
            step(model, chain, path, mix)
            kept = state.eta.copy()
            state.recompute_eta(model)
            drift = kept - state.eta  # classes may all shift alike
            drift -= drift.mean(axis=0) * (len(drift) > 1)
            assert path == "compressed" or np.abs(drift).max() < 1e-4 * (1 + np.abs(kept).max())
            if state.family.name != "negbin":  # the likelihood leaves out its terms
                fit_changes[run] += state.family.log_likelihood(state.eta, state.noise) - before
            seen.append(statistics(model, state))

    scores = [fit_changes.mean() / max(fit_changes.std() / runs**0.5, 1e-12)]
    for expected, got in zip(np.transpose(reference), np.transpose(seen), strict=True):
        if np.ptp(expected) == 0:
            continue
        centred = np.searchsorted(np.sort(expected), got).reshape(runs, STEPS) / n_reference - 0.5
        for values, mean, variance in ((centred, 0, 1 / 12), (centred**2, 1 / 12, 1 / 180)):
            by_run = values.mean(axis=1)
            error = np.sqrt(by_run.var() / runs + variance / n_reference)
            scores.append((by_run.mean() - mean) / error)
    return float(np.abs(scores).max())
