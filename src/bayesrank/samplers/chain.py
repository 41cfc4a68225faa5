"""Start a chain, and run it for a while."""

import math
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from bayesrank._native.kernel import Kernel
from bayesrank._native.random import Random
from bayesrank._native.structs import PADDING, WIDTH, padded, padded_copy
from bayesrank._support.arrays import Array
from bayesrank.families.base import Likelihood
from bayesrank.samplers.loop import iterate
from bayesrank.samplers.model import Batch, Model, storage_type
from bayesrank.samplers.moves import clusters, collinear
from bayesrank.samplers.prior_tables import GRID, quantiles
from bayesrank.samplers.schedule import Schedule
from bayesrank.samplers.solvers import covariance, pending, swept
from bayesrank.samplers.state import (
    COLUMNS_A_CHUNK,
    N_TALLIES,
    ROWS_A_CHUNK,
    Chain,
    Clusters,
    Covariance,
    Data,
    OwnRoom,
    RandomColumns,
    Scratch,
    Subspace,
    SubspaceRoom,
    Surrogate,
    Trace,
    Tuning,
    WorkingSet,
)
from bayesrank.samplers.summary import no_quadratic

NOT_ATTACHED: Any = None  # the parts that all chains of a model share are attached for each run


def _integers(*shape: int) -> Array:
    return np.zeros(shape, np.int64)


def _square(size: int) -> Array:
    """Its rows are an odd number of cache lines apart, so that a column spreads over the cache."""
    side = size + -size % (2 * PADDING) + PADDING
    return padded(side, side)


def _working_set(model: Model, schedule: Schedule, widest: int) -> WorkingSet:
    design, count = model.design, model.n_predictors
    capacity = len(model.fixed) + schedule.shape.n_columns
    if schedule.set_size:
        capacity = min(capacity, len(model.fixed) + 2 * schedule.set_size + 3 * widest)
    return WorkingSet(
        capacity,
        size=0,
        n_features=0,
        features=_integers(capacity),
        columns=_integers(capacity),
        place_of=_integers(design.n_features),
        rate=0.0,
        grams=padded(capacity * (1 if schedule.set_size else count), capacity),
        gram=None,
        is_current=_integers(count),
        is_new=True,
        swept=_square(capacity + 1),
        saved_swept=_square(capacity + 1),
        pending=padded(2 * pending.BATCH, capacity + 1),
        n_pending=_integers(2),
        values=padded(swept.N_VALUES, capacity + 3 * WIDTH),
        chunk=padded(capacity, max(min(ROWS_A_CHUNK, design.n_rows), capacity) + 3 * WIDTH),
    )


def _covariance(model: Model, widest: int) -> Covariance:
    n, n_fixed, duals = model.design.n_rows, len(model.fixed), np.linalg.pinv(model.fixed.T)
    return Covariance(
        spread=_square(n),
        summed=np.zeros(model.design.n_features),
        updates=covariance.MOST_UPDATES,
        inverse=_square(n),
        factor=_square(n + n_fixed + 1),
        spare=_square(n + n_fixed + 1),
        vectors=padded(covariance.COLUMNS + 2 * widest, n),
        chunk=padded(max(COLUMNS_A_CHUNK, n_fixed + 1), n),
        ceiling=0.0,
        precision=0.0,
        score=0.0,
        pending=0.0,
        misfit=0.0,
        fixed_duals=padded_copy(duals),
        fixed_parts=padded_copy(model.design.correlate(duals)),
    )


def _clusters(model: Model, rows: Likelihood, point: "Point", capacity: int) -> Clusters:
    """It also puts their coefficients into `rows`."""
    block, codes = model.effects.block, np.ascontiguousarray(model.study.clusters, np.int64)
    count, width = int(codes.max()) + 1, len(block)
    size, counts = count * width, np.broadcast_to(model.cluster_counts, count)
    coefs = np.broadcast_to(point.cluster_coefs, (width, count))
    values = np.zeros((clusters.N_VALUES, size))
    values[clusters.COEFS], values[clusters.COUNTS] = coefs.ravel(), np.tile(counts, width)
    placed, sign = (rows.y, -1) if model.family.has_noise else (rows.offset, 1)
    base = placed.copy()
    placed[: len(codes)] += sign * model.effects.block_of_rows(coefs)
    covariates = np.array([slope.multipliers for slope in block[1:]], float)
    return Clusters(
        count,
        width,
        size,
        total=float(counts.sum()),
        a_chunk=max(min(ROWS_A_CHUNK, model.design.n_rows) // width, 1),
        n_rows=len(codes),
        codes=codes,
        covariates=covariates.reshape(width - 1, len(codes)),
        base=base,
        variances=np.ones(width) * point.cluster_variances,
        values=values,
        information=np.zeros((width, size)),
        factor=np.zeros((width, size)),
        column_sums=np.zeros((capacity, size)),
        gram=_square(capacity),
        integrate_out=clusters.integrate_out,
        follow=clusters.follow,
    )


def _random_columns(model: Model, point: "Point") -> RandomColumns:
    starts, precisions = np.array(model.random_starts, np.int64), model.fixed_precisions.copy()
    variances = np.ones(max(len(starts) - 1, 0)) * point.random_variances
    widths = np.diff(starts)
    precisions[len(precisions) - widths.sum() :] = np.repeat(1 / variances, widths)
    return RandomColumns(len(variances), starts, variances, precisions)


def _scratch(model: Model, widest: int) -> Scratch:
    n, count = model.design.n_rows, model.n_predictors
    width = model.design.n_columns + len(model.fixed) + count + WIDTH
    return Scratch(
        residual=padded(n),
        trial=padded(count, n),
        direction=padded(count, n),
        slopes=padded(n),
        curvatures=padded(n),
        columns=_integers(width),
        amounts=np.zeros(width),
        features=_integers(count * width),
        saved_coefs=np.zeros(width),
        saved_local=np.zeros(width),
        cell=_square(2 * widest + 1),
        reduced_cell=_square(2 * widest + 1),
        cell_values=np.zeros((3, 2 * widest)),
        cell_columns=_integers(2 * widest),
        loaded=0,
        n_large=0,
        threshold=0.0,
        log_odds=0.0,
        in_working_set=False,
        log_even_probability=0.0,
    )


def _subspace_room(space: Subspace, n_rows: int) -> SubspaceRoom:
    count, length = space.size + 1, max(n_rows, space.size + space.n_columns)
    return SubspaceRoom(
        images=padded(count, n_rows),
        has_images=False,
        likelihood=padded(count, count),
        problem=padded(count, length),
        roots=padded(length),
        reflectors=padded(count),
        work=padded(collinear.WORK_A_COLUMN * count),
    )


class Point(NamedTuple):
    """A point in the posterior. `coefs` has the design's columns and then the unshrunk ones."""

    coefs: Array
    local: Array
    scale: float
    parameters: Array
    cluster_coefs: Array | float = 0.0  # (effect of the block, cluster)
    large: float = 1.0  # the λ² of included features, under a prior with indicators
    cluster_variances: Array | float = 0.0  # of each effect of the block
    random_variances: Array | float = 0.3  # of each set of random columns


def _with_coefs(point: Point, coefs: Array, model: Model) -> Point:
    """With scales that allow them. From further off, a few outlying rows could trap a chain."""
    design, tables = model.design, model.tables
    sizes = design.per_feature(coefs[:, : design.n_columns] ** 2) / design.widths / tables.units
    if tables.has_local_scales and not tables.has_indicators:
        return point._replace(coefs=coefs, local=np.maximum(point.local, sizes / point.scale))
    return point._replace(coefs=coefs, scale=float(sizes.mean()))


def scattered(model: Model, rng: np.random.Generator) -> Point:
    """A random start, from nearly empty to crowded, so that chains begin far apart."""
    family, response, design, tables = model.family, model.response, model.design, model.tables
    parameters = family.first_parameters(rng, response.target, response.study)
    fixed = np.zeros((model.n_predictors, len(model.fixed)))
    fixed[:, 0] = response.intercepts * math.sqrt(model.n_rows)
    noise = unit = parameters[0] if family.has_noise else 1.0
    if model.summary is not None:
        unit = 1 / max(model.summary.information, 0.01)
    elif not family.has_noise:
        curvatures = response.derivatives(fixed @ model.fixed, parameters)[1]
        unit = 1 / max(curvatures.sum(axis=1).mean() / model.n_rows, 0.01)
    plausible = GRID[tables.global_density > tables.global_density.max() - 25]
    log_tau2 = math.log(unit / noise) + 2 * (rng.uniform(-1, 3) - math.log(design.n_features))
    scale = noise * math.exp(np.clip(log_tau2, plausible[0], plausible[-1]))
    local = np.ones((model.n_predictors, design.n_features))
    large = 1 + 16 * (unit / scale + tables.crowding)
    if tables.has_indicators:
        first = np.flatnonzero(rng.random(local.size) < min(3 / local.size, 0.5))
        local.flat[first[: len(tables.inclusion_odds) - 1]] = large
    elif tables.has_local_scales:
        local = quantiles(tables.local_below, rng.random(local.shape))
    coefs = rng.normal(0, np.sqrt(np.minimum(model.prior_variances(scale, local), unit)))
    point = Point(np.hstack([coefs, fixed]), local, scale, parameters, large=large)
    if model.summary is not None:
        point = _with_coefs(point, rng.choice(model.summary.starts), model)
    return point._replace(cluster_variances=rng.uniform(0.05, 1.5, len(model.effects.block)))


def new_chain(schedule: Schedule, point: Point, random: Random) -> Chain:
    model = schedule.model
    family, study, design = model.family, model.study, model.design
    widest = min(int(design.widths.max()), schedule.widest)
    has_clusters = study.clusters is not None
    shape = model.n_predictors, design.n_rows
    if (summary := model.summary) is None:
        rows = family.likelihood(model.response.target, study, point.parameters)
    else:
        rows = summary.likelihood()
    work = _working_set(model, schedule, widest)
    blocks = _clusters(model, rows, point, work.capacity) if has_clusters else NOT_ATTACHED
    is_weighted = bool(family.kernels) or study.is_weighted
    response, weights = padded(*shape), padded(*shape)
    response[:], weights[:, : design.n_rows] = rows.y, 1 if summary else study.weights
    sums = (padded(*shape) for _ in range(3))
    return Chain(
        random,
        data=NOT_ATTACHED,
        store=NOT_ATTACHED,
        prior=NOT_ATTACHED,
        likelihood=rows,
        quadratic=summary.quadratic if summary else no_quadratic(),
        tuning=NOT_ATTACHED,
        surrogate=Surrogate(response, weights, is_weighted, False, *sums),
        working_set=work,
        clusters=blocks,
        random_columns=_random_columns(model, point),
        covariance=_covariance(model, widest) if schedule.may_collapse else NOT_ATTACHED,
        scratch=_scratch(model, widest),
        own=OwnRoom(*np.zeros((len(fields(OwnRoom)), point.coefs.size + WIDTH))),
        subspace_room=NOT_ATTACHED,
        trace=NOT_ATTACHED,
        coefs=point.coefs.copy(),
        local=point.local.copy(),
        eta=padded(*shape),
        scale=point.scale,
        noise=point.parameters[0] if family.has_noise else 1.0,
        squares=np.full(design.n_columns, -1.0),
        tried=np.zeros(N_TALLIES),
        accepted=np.zeros(N_TALLIES),
        large=point.large,
        n_included=int((point.local > 1).sum()),
        information=family.information,
    )


def _data(model: Model) -> Data:
    design, family, n_fixed = model.design, model.family, len(model.fixed)
    return Data(
        design.n_rows,
        model.n_rows,
        design.n_features,
        design.n_columns,
        n_fixed,
        model.n_predictors,
        design.starts.astype(np.int64, copy=False),
        design.per_column(np.arange(design.n_features)),
        padded_copy(model.fixed),
        np.arange(design.n_columns + n_fixed),
        family.has_noise,
    )


def kernels_of(chain: Chain, model: Model, tuning: Tuning) -> list[Kernel]:
    """Those that `run` reaches by address, or calls itself."""
    with model.design.store() as store:
        parts = [*vars(store).values(), *vars(chain.likelihood).values(), *tuning.program[:, 0]]
    parts += [] if chain.clusters is None else vars(chain.clusters).values()
    return [part for part in (iterate, *parts) if isinstance(part, Kernel)]


class Segment(NamedTuple):
    """A chain after some iterations, its kept draws, and sums over all of those iterations."""

    chain: Chain
    batch: Batch
    coef_sums: Array
    square_sums: Array


def run(chain: Chain, model: Model, tuning: Tuning, draws: int, thin: int) -> Segment:
    """It changes the chain's arrays in place."""
    count, p, has_indicators = len(chain.coefs), model.design.n_columns, model.prior._has_indicators
    coefs = np.empty((draws, count, p), storage_type(p))
    fixed = np.empty((draws, count * len(model.fixed)))
    included = np.zeros((draws, model.design.n_features), bool) if has_indicators else None
    scalars = np.empty((draws, 3))
    parameters = np.empty((draws, chain.likelihood.n_parameters))
    variances = np.empty((draws, len(model.effects.block) + chain.random_columns.count))
    sums = np.zeros((count, p)), np.zeros(p)
    kept = fixed, included, scalars, parameters, variances
    trace = Trace(coefs.reshape(-1), coefs.itemsize == 4, *kept, *sums)
    program = np.array([(move.address, *rest) for move, *rest in tuning.program], np.int64)
    with model.design.store() as store:
        parts: Any = {"data": _data(model), "store": store, "trace": trace}
        parts["prior"] = replace(model.tables, fixed_precisions=chain.random_columns.precisions)
        parts["tuning"] = replace(tuning, program=program)
        if tuning.subspace is not None:
            parts["subspace_room"] = _subspace_room(tuning.subspace, model.design.n_rows)
        chain = replace(chain, **parts)
        iterate(chain, draws, thin)
    scales, noises, informations = scalars.T
    batch = Batch(
        coefs,
        fixed.reshape(draws, count, -1),
        np.column_stack([np.log(scales / noises) / 2, noises / np.maximum(informations, 1e-12)]),
        np.column_stack([noises, parameters]) if model.family.has_noise else parameters,
        variances,
        included,
    )
    detached = replace(chain, **dict.fromkeys(parts, NOT_ATTACHED))
    squares = trace.square_sums
    if count > 1:  # of the contrasts, which the kernels do not know
        squares = thin * np.square(model.response.contrasts(coefs)).sum(axis=(0, 1), dtype=float)
    return Segment(detached, batch, trace.coef_sums, squares)
