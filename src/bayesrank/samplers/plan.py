"""Choose the sampler and the form of the data, and say beforehand what the work will take."""

from bayesrank._memory import require_memory, size_in_words
from bayesrank._notes import Note
from bayesrank._workers import Workers, has_cluster
from bayesrank.design.matrix import NATIVE_COPY_BYTES
from bayesrank.families import Gaussian
from bayesrank.priors import Ridge
from bayesrank.samplers import collapsed, cost
from bayesrank.samplers.model import Model
from bayesrank.samplers.tuning import iteration_cost

EXACT_DRAWS = 4000
MOST_COMPRESSED_COLUMNS = 8000  # for a chain, which has no other need of a p × p matrix
# Iterations a chain, warm-up included, that easy and hard data sets need.
EASY_RUN, HARD_RUN = 700, 4000
ANNOUNCED_ABOVE = 20.0  # seconds
BYTES_OF_DRAWS = 1.2e9  # at most, with the batch being worked on


def is_exact(model: Model) -> bool:
    is_ridge = isinstance(model.prior, Ridge) and not model.has_slab
    return is_ridge and isinstance(model.family, Gaussian)


def _compresses(model: Model) -> bool:
    design, p = model.design, model.design.n_columns
    if not isinstance(model.family, Gaussian) or design.n_rows <= p + len(model.fixed) + 1:
        return False
    return is_exact(model) or (p <= MOST_COMPRESSED_COLUMNS and p * p < cost.Shape.of(design).cells)


def with_fewest_rows(model: Model, workers: Workers) -> Model:
    if not _compresses(model):
        return model
    workers.progress.begin("Reading the rows", 1)
    return model.compressed(workers)


def _bytes_of_algebra(size: int) -> float:
    return 8.0 * 7 * size**2


def require_memory_for_ridge(n_rows: int, n_columns: int) -> None:
    require_memory(
        _bytes_of_algebra(min(n_rows, n_columns)),
        f"Exact ridge on {n_rows:,} rows and {n_columns:,} columns",
        "Use fewer rows or columns, or prior='horseshoe', which needs no square matrix.",
    )


def _in_words(seconds: float) -> str:
    for limit, unit, length in ((100, "s", 1), (100 * 60, "min", 60), (48 * 3600, "h", 3600)):
        if seconds < limit:
            return f"{float(f'{max(seconds / length, 1):.2g}'):.0f} {unit}"
    return f"{seconds / 86400:,.0f} days"


def _ridge_seconds(model: Model, draws: int, workers: Workers) -> float:
    design = model.design
    shape = cost.Shape.of(design)
    if design.n_rows <= design.n_columns:
        return cost.ridge(shape, draws, workers.count)
    return cost.compression(shape) / workers.count + cost.ridge(
        shape.square(), draws, workers.count
    )


def announce(models: list[Model], n_chains: int, draws: int | None, workers: Workers) -> list[Note]:
    """Refuse what cannot fit, and warn of what will take long. Gives notes for the result."""
    model, design, n_streams = models[0], models[0].design, n_chains * len(models)
    shape, notes, advice = cost.Shape.of(design), [], ""
    coefficients = design.n_columns * model.family.n_predictors
    memory = min(6.0 * coefficients * (draws or 1000) * n_streams, BYTES_OF_DRAWS)
    memory += 400.0 * design.n_features + 24.0 * coefficients * n_streams
    if is_exact(model):
        memory += _bytes_of_algebra(min(design.n_rows, design.n_columns)) * len(models)
        fast = slow = _ridge_seconds(model, (draws or 0) * n_chains, workers) * len(models)
    else:
        setup = 0.0
        if _compresses(model):
            setup, shape = cost.compression(shape) * len(models) / workers.count, shape.square()
            memory += _bytes_of_algebra(design.n_columns) * len(models)
        elif design.matrix.is_remote:
            text = (
                "A Markov chain reads every column at every step, so X was brought to the chains. "
                "Gaussian ridge leaves it on the cluster, as does any gaussian model of tall data."
            )
            notes.append(Note("gathered", text))
        width = getattr(getattr(design.matrix, "values", None), "itemsize", 1)
        memory += min(min(width, 4) * shape.cells, NATIVE_COPY_BYTES) * len(models)
        memory += 80.0 * coefficients * n_streams + 16.0 * 400 * shape.n_rows * workers.count
        lanes = n_streams if has_cluster() else min(n_streams, workers.count)
        each = iteration_cost(shape, model.family)
        if collapsed.suits(model, shape):
            each = collapsed.Plan.of(shape).seconds()
            memory += 16.0 * shape.n_rows * shape.n_columns * len(models)
        each *= n_streams / lanes
        runs = (draws + 200,) * 2 if draws else (EASY_RUN, HARD_RUN)
        fast, slow = (setup + each * iterations for iterations in runs)
        ridge = _ridge_seconds(model, EXACT_DRAWS, workers) * len(models)
        if isinstance(model.family, Gaussian) and ridge < fast / 3:
            advice = (
                f" prior='ridge' (--prior ridge) would take about {_in_words(ridge)}, but is worse "
                "at finding a few strong features among many."
            )
    work = f"Ranking {design.n_features:,} features on {design.n_rows:,} rows"
    require_memory(memory, work, "Use fewer columns, rows or chains.")
    if (fast * slow) ** 0.5 > ANNOUNCED_ABOVE:
        time = _in_words(fast) if fast == slow else f"{_in_words(fast)} to {_in_words(slow)}"
        workers.progress.say(
            f"{work} should take about {time} and {size_in_words(memory)}.{advice}"
        )
    return notes
