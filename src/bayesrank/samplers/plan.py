"""Choose the sampler and the form of the data, and say beforehand what the work will take."""

import numpy as np

from bayesrank._support.forecast import ANNOUNCED_ABOVE, time_in_words
from bayesrank._support.memory import require_memory, size_in_words
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers, has_cluster
from bayesrank.design.matrix import NATIVE_COPY_BYTES
from bayesrank.samplers import cluster_summary, cost
from bayesrank.samplers.adaptive.rotated import WHOLE_CELLS
from bayesrank.samplers.adaptive.walks import effort
from bayesrank.samplers.model import Model, storage_type
from bayesrank.samplers.schedule import Schedule

EXACT_DRAWS = 4000
MOST_COMPRESSED_COLUMNS = 8000  # for a chain, which has no other need of a p × p matrix
MOST_CLUSTER_MEANS = 1 << 26
# Iterations a chain, warm-up included, that easy and hard data sets need.
EASY_RUN, HARD_RUN = 700, 4000
# For the adaptive prior's own sampler, over all chains: iterations, and products with X for aiming.
WARM_UP, EASY_WALK, HARD_WALK, AIMED_VECTORS = 600, 2000, 6000, 600
LARGEST_OFFERED = 20_000  # the side of a matrix to decompose
# What `ranking.recorder` keeps at most, and what it and the diagnostics need for each draw.
MOST_CELLS, LEADERS_KEPT, BYTES_A_DRAW = 100_000_000, 50, 200


def _needs_only_products(model: Model) -> bool:
    """Whether the likelihood sees only the inner products of the columns."""
    return model.family.is_gaussian and not model.study.random_effects


def is_exact(model: Model) -> bool:
    return model.prior._has_closed_form and _needs_only_products(model) and not model.has_slab


def walks_on_spectrum(model: Model) -> bool:
    """Whether `samplers.adaptive` can stand in for the general sampler."""
    return model.prior._has_indicators and _needs_only_products(model) and not model.has_slab


def _compresses(model: Model) -> bool:
    design, p = model.design, model.design.n_columns
    if not _needs_only_products(model) or design.n_rows <= p + len(model.fixed) + 1:
        return False
    is_needed = is_exact(model) or walks_on_spectrum(model)
    return is_needed or (p <= MOST_COMPRESSED_COLUMNS and p * p < cost.Shape.of(design).cells)


def _cluster_means(model: Model) -> int:
    """Their cells, which a summary holds densely a few times over."""
    assert model.study.clusters is not None
    return (int(model.study.clusters.max()) + 1) * (model.design.n_columns + len(model.fixed))


def summarises_clusters(model: Model) -> bool:
    study, p = model.study, model.design.n_columns
    if not model.family.is_gaussian or len(model.effects.block) != 1 or study.is_weighted:
        return False
    halves = 2 * cluster_summary.count_rows(model) * p < cost.Shape.of(model.design).cells
    return halves and p <= MOST_COMPRESSED_COLUMNS and _cluster_means(model) <= MOST_CLUSTER_MEANS


def with_fewest_rows(model: Model, workers: Workers) -> Model:
    if not _compresses(model):
        return model
    workers.progress.begin("Reading the rows", 1)
    return model.compressed(workers)


def _bytes_of_algebra(size: int) -> float:
    return 8.0 * 7 * size**2


def _bytes_of_draws(n_coefficients: int, draws: int) -> float:
    """Few coefficients are all kept, however many the draws. So are the leaders among many."""
    cells = min(n_coefficients * draws, max(MOST_CELLS, min(n_coefficients, LEADERS_KEPT) * draws))
    cell = np.dtype(storage_type(n_coefficients)).itemsize
    return (2.0 * cell + 4) * cells + BYTES_A_DRAW * draws


def require_memory_for_ridge(n_rows: int, n_columns: int) -> None:
    require_memory(
        _bytes_of_algebra(min(n_rows, n_columns)),
        f"Exact ridge on {n_rows:,} rows and {n_columns:,} columns",
        "Use fewer rows or columns, or prior='horseshoe', which needs no square matrix.",
    )


def _ridge_seconds(model: Model, draws: int, workers: Workers) -> float:
    design = model.design
    shape = cost.Shape.of(design)
    if design.n_rows <= design.n_columns:
        return cost.ridge(shape, draws, workers.count)
    return cost.compression(shape) / workers.count + cost.ridge(
        shape.square(), draws, workers.count
    )


def affordable_draws(
    models: list[Model], n_chains: int, count: int, seconds: float | None, workers: Workers
) -> int:
    """Of exact ridge, for each stream."""
    each = cost.ridge_draws(cost.Shape.of(models[0].design), n_chains * len(models)) / workers.count
    return count if seconds is None else min(count, max(int(seconds / each), 10))


def _adaptive_seconds(model: Model, draws: float, workers: Workers) -> float:
    """Rotating X and aiming take the place of ridge's exact moments, and a little more."""
    shape = cost.Shape.of(model.design)
    shape = shape.square() if shape.n_rows > shape.n_columns else shape
    passes = 1 if shape.n_rows * shape.n_columns <= WHOLE_CELLS else 4
    aiming = shape.cells * (passes * shape.n_rows + AIMED_VECTORS) * cost.MULTIPLY_ADD
    walking = draws * effort(shape).seconds + WARM_UP * effort(shape).walking_seconds
    return _ridge_seconds(model, 0, workers) + (aiming + walking) / workers.count


def _faster_prior(models: list[Model], draws: int | None, seconds: float, workers: Workers) -> str:
    """An offer of the best prior that would take a small part of this time, if there is one."""
    model = models[0]
    side = min(model.design.n_rows, model.design.n_columns)
    if not _needs_only_products(model) or model.has_slab or side > LARGEST_OFFERED:
        return ""
    adaptive = _adaptive_seconds(model, draws or EASY_WALK, workers) * len(models)
    ridge = _ridge_seconds(model, draws or EXACT_DRAWS, workers) * len(models)
    if adaptive < seconds / 3:
        return (
            f" prior='adaptive' (--prior adaptive) would take about {time_in_words(adaptive)}, and "
            "finds a few strong features about as well."
        )
    if ridge < seconds / 3:
        return (
            f" prior='ridge' (--prior ridge) would take about {time_in_words(ridge)}, but is "
            "worse at finding a few strong features among many."
        )
    return ""


def announce(models: list[Model], n_chains: int, draws: int | None, workers: Workers) -> list[Note]:
    """Refuse what cannot fit, and warn of what will take long. Gives notes for the result."""
    model, design, n_streams = models[0], models[0].design, n_chains * len(models)
    shape, notes, advice = cost.Shape.of(design), [], ""
    coefficients = design.n_columns * model.n_predictors
    memory = _bytes_of_draws(coefficients, (draws or 1000) * n_streams)
    memory += 400.0 * design.n_features + 24.0 * coefficients * n_streams
    if is_exact(model):
        memory += _bytes_of_algebra(min(design.n_rows, design.n_columns)) * len(models)
        fast = slow = _ridge_seconds(model, (draws or 0) * n_chains, workers) * len(models)
    elif walks_on_spectrum(model):
        side = min(design.n_rows, design.n_columns)
        rotated = 4.0 * min(side * design.n_columns, WHOLE_CELLS)
        memory += (_bytes_of_algebra(side) + rotated) * len(models)
        totals = (draws * n_streams,) * 2 if draws else (EASY_WALK, HARD_WALK)
        fast, slow = (_adaptive_seconds(model, t / len(models), workers) for t in totals)
        fast, slow = fast * len(models), slow * len(models)
    else:
        setup = 0.0
        if _compresses(model):
            setup, shape = cost.compression(shape) * len(models) / workers.count, shape.square()
            memory += _bytes_of_algebra(design.n_columns) * len(models)
        elif summarises_clusters(model):
            setup, rows = cost.compression(shape) * len(models), cluster_summary.count_rows(model)
            shape = cost.Shape(rows, shape.n_columns, rows * shape.n_columns)
            memory += _bytes_of_algebra(shape.n_columns) + 8.0 * _cluster_means(model) * (
                len(models) + 3
            )
        elif design.matrix.is_remote:
            text = (
                "A Markov chain reads every column at every step, so X was brought to the chains. "
                "Gaussian ridge leaves it on the cluster, as do most models of tall data."
            )
            notes.append(Note("gathered", text))
        width = getattr(getattr(design.matrix, "values", None), "itemsize", 1)
        memory += min(min(width, 4) * shape.cells, NATIVE_COPY_BYTES) * len(models)
        lanes = n_streams if has_cluster() else min(n_streams, workers.count)
        schedule = Schedule.of(model, shape)
        memory += schedule.memory() * n_streams
        each = schedule.seconds() * n_streams / lanes
        runs = (
            (draws + 200,) * 2 if draws else (EASY_RUN / len(models) + 100, HARD_RUN / len(models))
        )
        fast, slow = (setup + each * iterations for iterations in runs)
        advice = _faster_prior(models, draws and draws * n_chains, (fast * slow) ** 0.5, workers)
    work = f"Ranking {design.n_features:,} features on {design.n_rows:,} rows"
    require_memory(memory, work, "Use fewer columns, rows, chains or draws.")
    workers.progress.expect(fast)
    if (fast * slow) ** 0.5 > ANNOUNCED_ABOVE:
        time = (
            time_in_words(fast)
            if fast == slow
            else f"{time_in_words(fast)} to {time_in_words(slow)}"
        )
        workers.progress.say(
            f"{work} should take about {time} and {size_in_words(memory)}.{advice}"
        )
    return notes
