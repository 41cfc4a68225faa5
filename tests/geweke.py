"""Geweke's (2004) test of a whole chain, for any prior, family and path.

Parameters drawn from the prior, and data drawn from them, are one exact posterior draw. A correct
step keeps it one, and so does drawing new data. Many short runs of both must therefore go on
looking like the prior. Starting each run exactly means that slow mixing cannot fail the test.
"""

from dataclasses import replace

import numpy as np
from responses import random_effect, response_of
from scipy import sparse

from bayesrank._native.random import Random
from bayesrank._support.workers import SERIAL
from bayesrank.design import Design, SparseMatrix
from bayesrank.families import FAMILIES
from bayesrank.samplers.adaptive.walks import State, Walks
from bayesrank.samplers.chain import Point, new_chain, run
from bayesrank.samplers.cluster_summary import summarise
from bayesrank.samplers.collinearity import spanned_by
from bayesrank.samplers.model import Model
from bayesrank.samplers.moves.clusters import COEFS
from bayesrank.samplers.prior_tables import cumulative, quantiles
from bayesrank.samplers.schedule import Schedule
from bayesrank.samplers.state import Range
from bayesrank.samplers.tuning import Tuner
from bayesrank.study import Covariate

RUNS, STEPS, PRIOR_DRAWS = 150, 5, 2500
ITERATIONS = 4  # for each new target
# With σ, unshrunk columns have flat priors. Wherever they start, all else must then be calibrated.
FIXED_PRECISIONS = np.array([0.5, 1.0])
PLACES = np.array([1, 2, 12, 4, 1, 3, 6])  # uneven proposals, so that the odds must allow for them
LIMIT = 4.2  # standard errors, over about 20 statistics
# The working set is everything, or some features; or collapsed rounds replace it, or join it.
PATHS = ("whole", "set", "collapsed", "joined")


def make_design(n, is_sparse, grouped):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n, 7))
    values[:, 2:4] = values[:, :2] + 0.3 * values[:, 2:4]  # so that swaps are accepted
    if is_sparse:
        values[rng.random(values.shape) < 0.4] = 0
        scale = 1 / np.linalg.norm(values - values.mean(axis=0), axis=0)
        matrix = SparseMatrix(sparse.csc_array(values))
        return Design(matrix, np.arange(7), values.mean(axis=0), scale, np.arange(8))
    starts = np.array([0, 2, 4, 5, 6, 7] if grouped else range(8))
    parts = np.split(values - values.mean(axis=0), starts[1:-1], axis=1)
    return Design.of(np.hstack([np.linalg.qr(p)[0] / p.shape[1] ** 0.5 for p in parts]), starts)


def make_effects(design, clusters, slopes):
    """Slopes in the design's own columns, off centre so that they compete with the intercept."""
    columns = design.read(np.arange(slopes + 1))[1:] * design.n_rows**0.5 + 0.7
    covariates = [None, *(Covariate("x", 0.0, 1.0, column) for column in columns)]
    return tuple(random_effect(clusters, covariate=each) for each in covariates)


def make_model(prior, family, design, clusters, slopes=0):
    """`family` is a name, or a function from the number of rows to a response."""
    n = design.n_rows
    if isinstance(family, str):
        kind = FAMILIES[family]
        has_offset = kind.target not in ("numbers", "classes", "mixed")
        offset = np.linspace(-0.5, 1.0, n) if has_offset else 0.0
        response = response_of(kind, np.arange(n) % 3.0 + (kind.target == "amounts"), offset)
    else:
        response = family(n)
    if clusters is not None:
        study = replace(response.study, random_effects=make_effects(design, clusters, slopes))
        response = replace(response, study=study)
    family = response.family
    adjuster = np.linspace(-1, 1, n) / np.linalg.norm(np.linspace(-1, 1, n))
    shares = np.geomspace(1, 0.3, design.n_features) if design.has_groups else 1.0
    model = Model.of(design, adjuster[None], response, prior, shares=shares)
    noise_prior = (4.0, 4.0) if family.has_noise else (0.0, 0.0)
    precisions = np.zeros(2) if family.has_noise else FIXED_PRECISIONS
    slabs = model.slabs * np.geomspace(1, 8, design.n_features)
    return replace(
        model, prior=prior, slabs=slabs, fixed_precisions=precisions, noise_prior=noise_prior
    )


def flatten_local_prior(monkeypatch):
    """A deliberate fault: the moves take the log local scales to have a flat prior."""
    real = make_model

    def flattened(*arguments):
        model = real(*arguments)
        model.tables.local_density[:] = 0
        return model

    monkeypatch.setitem(globals(), "make_model", flattened)


def make_subspace(model):
    """Any directions will do. These leave out the last column, and take in the unshrunk ones."""
    directions = np.zeros((3, 9))
    directions[0, [0, 2]] = 1, -1
    directions[1, [1, 3, 7]] = 1, -0.8, 0.3
    directions[2, [0, 4, 5, 8]] = 0.4, 1, 0.7, -0.5
    return spanned_by(model, directions)


def make_tuning(model, path, widest=32, collinear=False):
    """Awkward settings, which a correct sampler does not mind."""
    tuner = Tuner(model)
    tuner.schedule, tuner.wide_chunk = Schedule.of(model, tuner.shape, widest), 1
    schedule, count = tuner.schedule, model.design.n_features
    schedule.set_size, schedule.is_collapsed = 0 if path == "whole" else 3, path == "collapsed"
    schedule.collapsed_share = 1e6 * (path == "joined")
    schedule.block_moves = 6
    schedule.is_nearly_perfect = collinear
    schedule.subspace = make_subspace(model) if collinear else None
    tuner.places, tuner.sweep_chunk, tuner.most_rate = PLACES[:count], 3, 0.4
    if model.prior._has_local_scales and not model.prior._has_indicators:
        tuner.jump_centres = 4.0 * PLACES[:count]
    tuner.crowded, tuner.most_weight = 1.0, 4.0
    pairs = [[0, 2], [1, 3], [2, count - 1]] * model.prior._is_sparse
    tuner.pairs = np.array(pairs, np.int64).reshape(-1, 2)
    tuning = replace(tuner.tuning(), held=Range(0.3, 5), parts=2, scale_steps=3)
    tuning.collapsed_moves = min(tuning.collapsed_moves, 8)
    for name in ("swept_mix", "direct_mix", "collapsed_mix"):
        setattr(tuning, name, replace(getattr(tuning, name), large=Range(0.1, 3), offers=3))
    return schedule, tuning


def only(tuning, *moves):
    """Keep the named moves, with those that prepare for them."""
    kept = [row for row in tuning.program if row[0].__name__ in moves]
    return replace(tuning, program=np.array(kept), n_per_predictor=len(kept), n_moves=len(kept))


def changed(model, tables, **changes):
    """A copy with the prior's tables at hand, only to save time."""
    model = replace(model, **changes)
    vars(model)["tables"] = tables
    return model


def draw_prior(model, tau_below, rng):
    family, tables = model.family, model.tables
    # From the prior, but for σ².
    parameters = family.first_parameters(rng, model.response.target, model.study)
    if family.has_noise:
        parameters[0] = model.noise_prior[1] / rng.gamma(model.noise_prior[0])
    scale = quantiles(tau_below, rng.random()) * (parameters[0] if family.has_noise else 1)
    local = quantiles(tables.local_below, rng.random((model.n_predictors, len(tables.units))))
    local, large = local if tables.has_local_scales else np.ones_like(local), 1.0
    if tables.has_indicators:
        tau2 = scale / (parameters[0] if family.has_noise else 1)
        large = 1 + local[0, 0] * (1 / tau2 + tables.crowding)
        probabilities = 1 / np.arange(1, local.size + 2) ** 2
        count = rng.choice(len(probabilities), p=probabilities / probabilities.sum())
        local = np.where(rng.permutation(local.size).reshape(local.shape) < count, large, 1.0)
    coefs = rng.normal(0, np.sqrt(model.prior_variances(scale, local)))
    fixed = rng.normal(0, FIXED_PRECISIONS**-0.5, (model.n_predictors, 2))
    if model.study.clusters is None:
        return Point(np.hstack([coefs, fixed]), local, scale, parameters, large=large)
    spreads = rng.standard_exponential(len(model.study.random_effects))
    blocks = rng.normal(0, spreads[:, None], (len(spreads), model.study.clusters.max() + 1))
    return Point(np.hstack([coefs, fixed]), local, scale, parameters, blocks, large, spreads**2)


def with_random_effects(model, point, eta):
    for at, effect in enumerate(model.study.random_effects):
        eta = eta + effect.of_rows(point.cluster_coefs[at])
    return eta


def statistics_of_clusters(point):
    """Each effect's variance, and the mean squares and products of the standardised effects."""
    if not np.ndim(point.cluster_coefs):
        return []
    standard = point.cluster_coefs / np.sqrt(point.cluster_variances)[:, None]
    products = standard @ standard.T / standard.shape[1]
    return [*point.cluster_variances, *products[np.triu_indices(len(products))]]


def statistics(model, point):
    coefs, fixed, logs = point.coefs[:, :-2], point.coefs[:, -2:], np.log(point.local)
    standard = coefs / np.sqrt(model.prior_variances(point.scale, point.local))
    extra = []
    if model.prior._has_indicators:  # a trace of the coefficients breaks the ties
        logs += 1e-6 * standard[:, model.design.starts[:-1]]
        extra = [np.log(point.large), (point.local > 1).sum() + 1e-3 * standard[0, 1]]
    return [
        *extra,
        np.log(point.scale / (point.parameters[0] if model.family.has_noise else 1)),
        *point.parameters,
        logs.mean(),
        logs.max(),
        logs[0, 0] - logs[0, 2 - model.design.has_groups],
        (standard**2).mean(),
        standard[0, 0] * standard[0, 2],
        np.abs(coefs).max(),
        (model.fixed_precisions * fixed**2).sum(),
        *statistics_of_clusters(point),
    ]


def misfit(response, eta, parameters):
    """How far the target is from η, which must be the same before and after a step."""
    if response.family.has_noise:
        return np.log1p((response.y - eta[0]) ** 2 / parameters[0]).sum()
    return np.log1p(response.derivatives(eta, parameters)[0] ** 2).sum()


def step_on_spectrum(model, point, random, spoil):
    """The adaptive prior's own sampler, which integrates out all but h, g and the members."""
    walks, rng = Walks(model, SERIAL), np.random.default_rng(random.words[0])
    random.words[0] = rng.integers(2**63)
    walks.weights = PLACES[: model.design.n_features] / PLACES[: model.design.n_features].sum()
    walks.pairs = np.array(
        [[2, 3], [2, 4], [3, 4]] if model.design.has_groups else [[0, 2], [1, 3]]
    )
    spoil(walks)
    h = point.scale / point.parameters[0]
    state = State(h, h * (point.large - 1), np.flatnonzero(point.local[0] > 1))
    segment = walks.walk(state, rng, 1, 1)
    batch, (h, g, noise) = walks.complete(segment, rng, np.empty((1, 7))), segment.scalars[0]
    coefs, local = np.hstack([batch.coefs[0], batch.fixed[0]]), 1 + batch.included * g / h
    return Point(coefs, local, h * noise, batch.parameters[0], large=1 + g / h), None


def step_on_summary(model, schedule, tuning, point, random, spoil):
    """The clusters that became zero keep only their length, so their direction is drawn anew."""
    summary, rng = summarise(model, SERIAL), np.random.default_rng(random.words[0])
    rotated, (intercepts,) = [], point.cluster_coefs
    for members, _, rotation in summary.rotations:
        rotated += list(seen := intercepts[members] @ rotation)
        hidden = np.linalg.norm(intercepts[members] - rotation @ seen)
        rotated += [hidden] * (len(members) > len(seen))
    point = point._replace(cluster_coefs=np.array([rotated]))
    point, _ = step(
        changed(summary.model, model.tables), schedule, tuning, point, random, False, spoil
    )
    intercepts = summary.original_intercepts(point.cluster_coefs[0])
    for members, span, rotation in summary.rotations:
        if len(members) > rotation.shape[1]:
            direction = rng.normal(size=len(members))
            direction -= rotation @ (direction @ rotation)
            length = point.cluster_coefs[0, span.stop]
            intercepts[members] += length * direction / np.linalg.norm(direction)
    return point._replace(cluster_coefs=intercepts[None]), None


def step(model, schedule, tuning, point, random, compressed, spoil):
    """Some iterations from `point`. Gives the next point, and the η that the chain kept."""
    if compressed and model.study.clusters is not None:
        return step_on_summary(model, schedule, tuning, point, random, spoil)
    if compressed:
        model = changed(model.compressed(SERIAL), model.tables)
    if schedule is None:
        return step_on_spectrum(model, point, random, spoil)
    chain = new_chain(replace(schedule, model=model), point, random)
    if not model.family.has_noise:  # a surrogate that knows nothing of the target
        chain.surrogate.response[:] = np.cos(np.arange(chain.eta.shape[1]))
        chain.surrogate.weights[:] = np.linspace(0.05, 0.4, chain.eta.shape[1])
    chain.iterations = int(random.words[0] % 2)
    spoil(chain)
    chain, batch, *_ = run(chain, model, tuning, 1, ITERATIONS)
    blocks = 0.0
    if chain.clusters is not None:
        blocks = chain.clusters.values[COEFS].reshape(chain.clusters.width, -1)
    if model.prior._has_indicators:
        assert chain.n_included == (chain.local > 1).sum()
        assert (batch.included[0] == (chain.local > 1).any(axis=0)).all()
    point = Point(
        chain.coefs,
        chain.local,
        chain.scale,
        batch.parameters[0],
        blocks,
        chain.large,
        batch.variances[0],
    )
    return point, chain.eta


def worst_z(
    prior,
    family="gaussian",
    path="set",
    *,
    grouped=False,
    is_sparse=False,
    compressed=False,
    clustered=False,
    slopes=0,
    collinear=False,
    widest=32,
    seed=0,
    runs=RUNS,
    retune=lambda tuning: tuning,
    spoil=lambda chain: None,
):
    """The largest departure from the prior, in standard errors."""
    rng, random = np.random.default_rng(seed), Random.of(seed)
    n = 7 if path in ("collapsed", "joined") and not compressed else 14
    # Of unequal sizes, and nearly following the adjuster. A summary needs many of one size.
    sizes = [1] * 13 + [2] * 18 + [4] if compressed else [1, 2, 3, 5, 3]
    n = sum(sizes) if clustered and compressed else n
    clusters = np.repeat(np.arange(len(sizes)), sizes)[:n] if clustered else None
    model = make_model(prior, family, make_design(n, is_sparse, grouped), clusters, slopes)
    tau_below = cumulative(model.tables.global_density)
    schedule, tuning = None, None
    if path != "spectrum":
        schedule, tuning = make_tuning(model, path, widest, collinear)
    tuning, columns = retune(tuning), np.vstack([model.design.read(np.arange(7)), model.fixed])
    n_reference = PRIOR_DRAWS * runs // RUNS
    reference = [statistics(model, draw_prior(model, tau_below, rng)) for _ in range(n_reference)]

    seen, fit_changes = [], np.zeros(runs)
    for at in range(runs):
        point = draw_prior(model, tau_below, rng)
        for _ in range(STEPS):
            before, own = with_random_effects(model, point, point.coefs @ columns), point.parameters
            target = model.family.simulate(rng, model.response.target, model.study, before, own)
            response = replace(model.response, target=target)
            model = changed(model, model.tables, response=response)
            fit_changes[at] -= misfit(response, before, own)
            point, kept = step(model, schedule, tuning, point, random, compressed, spoil)
            after = point.coefs @ columns
            fitted = with_random_effects(model, point, after)
            fit_changes[at] += misfit(response, fitted, point.parameters)
            if kept is not None and not compressed:
                drift = response.identified(kept[:, :n] - after)
                assert np.abs(drift).max() < 1e-4 * (1 + np.abs(after).max())
            seen.append(statistics(model, point))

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
