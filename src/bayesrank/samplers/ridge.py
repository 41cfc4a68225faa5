"""Gaussian ridge, sampled exactly: independent draws from one eigendecomposition."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from bayesrank._native.compile import compiled
from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.design.compress import square_root
from bayesrank.samplers import cost
from bayesrank.samplers.model import Batch, Model, storage_type
from bayesrank.samplers.outcome import Sampled, Sink

GRID_POINTS = 1024
NEGLIGIBLE = 36.0  # in log density
GRID_REACH = 70.0  # in log τ²
MOST_AT_EDGE = 1e-6  # of the greatest density
BATCH_CELLS = 1 << 27
MOST_IN_BATCH = 1000


def _moments(
    block: Block, vectors: Array, mean: Array, mean_factors: Array, variances: Array
) -> Array:
    """Each column's mean, the variance within the row space, and its share of that space."""
    along = block.correlate(vectors)
    between = ((mean_factors @ along) ** 2).sum(axis=0)
    means = mean @ along
    along *= along
    return np.stack([means, between + variances @ along, along.sum(axis=0)])


@compiled
def _fill_with_normals(rng: np.random.Generator, sd: Array, out: Array) -> None:
    for b in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[b, j] = sd[b] * rng.standard_normal()


def _prior_draws(
    block: Block, seed: tuple[int, ...], sd: Array, out: Array | None
) -> tuple[Array, Array]:
    draws = np.empty((len(sd), block.values.shape[1]), sd.dtype) if out is None else out
    _fill_with_normals(np.random.Generator(np.random.SFC64(seed)), sd, draws)
    return draws, block.combine(draws)


def _corrections(block: Block, duals: Array, out: Array | None) -> Array:
    return block.correlate(duals) if out is None else np.add(out, block.correlate(duals), out=out)


class Spectrum:
    """X = U diag(d) V' after the unshrunk columns are projected out, and ridge's draws from it."""

    def __init__(self, model: Model, workers: Workers) -> None:
        # A smaller prior variance is the same as a shorter column.
        self.has_shares = bool(np.min(model.shares) < 1)
        self.roots = model.design.per_column(np.sqrt(model.shares)) if self.has_shares else 1.0
        self.model, self.workers = model, workers
        self.design = model.design.times(self.roots) if self.has_shares else model.design
        self.basis, self.triangle = np.linalg.qr(model.fixed.T)
        gram = self.design.row_gram(workers=workers)
        tolerance = 8 * np.finfo(float).eps * np.trace(gram)
        gram -= self.basis @ (self.basis.T @ gram)
        gram -= (gram @ self.basis) @ self.basis.T
        eigenvalues, vectors = np.linalg.eigh(gram)
        kept = eigenvalues > tolerance
        self.d2, self.vectors = eigenvalues[kept], vectors[:, kept]
        # Rounding tilts the weakest directions towards the adjusters, along which X is not weak.
        self.vectors -= self.basis @ (self.basis.T @ self.vectors)
        y = model.response.y - self.basis @ (model.response.y @ self.basis)
        self.u = y @ self.vectors
        shape, scale = model.noise_prior
        self.unexplained = float(((y - self.vectors @ self.u) ** 2).sum()) + 2 * scale
        self.degrees = model.n_rows - len(model.fixed) + 2 * shape

    @cached_property
    def _along_fixed(self) -> Array:
        return self.design.correlate(self.basis.T, self.workers).T

    def draw_coefs(
        self,
        rng: np.random.Generator,
        tau2: Array,
        noise: Array,
        target: Array,
        coefs: Array,
        rotated: Design | None = None,
    ) -> None:
        """Fill `coefs`: draw from the prior, then correct towards U'y, in two products.

        `rotated` is U'X, which saves two more.
        """
        design, count, dtype = rotated or self.design, len(coefs), coefs.dtype.type
        prior_sd, seed = np.sqrt(noise * tau2).astype(dtype), int(rng.integers(2**63))
        fits = np.zeros((count, design.n_rows), dtype)
        is_remote = design.matrix.is_remote

        def out(span: slice) -> Array | None:
            """Threads write in place. Other processes have to send their part back."""
            return None if is_remote else coefs[:, span]

        parts = design.map_columns(
            _prior_draws, lambda s: ((seed, s.start), prior_sd, out(s)), self.workers, dtype
        )
        for span, (draws, fit) in zip(design.spans, parts, strict=True):
            fits += fit
            if is_remote:
                coefs[:, span] = draws
        sd = np.sqrt(noise)[:, None]
        residuals = target - sd * rng.standard_normal((count, len(self.u)))
        residuals -= fits if rotated else fits @ self.vectors
        duals = residuals / (self.d2 + 1 / tau2[:, None])
        duals = (duals if rotated else duals @ self.vectors.T).astype(dtype)
        steps = design.map_columns(_corrections, lambda s: (duals, out(s)), self.workers, dtype)
        for span, step in zip(design.spans, steps, strict=True):
            if is_remote:
                coefs[:, span] += step

    def batch(self, rng: np.random.Generator, tau2: Array, noise: Array, coefs: Array) -> Batch:
        """Draw the unshrunk coefficients that go with these, and put these on the model's scale."""
        errors = np.sqrt(noise)[:, None] * rng.standard_normal((len(coefs), len(self.triangle)))
        fixed = self.model.response.y @ self.basis + errors
        if len(self.triangle) > 1:  # the intercept alone is orthogonal to X
            fixed -= coefs @ self._along_fixed.astype(coefs.dtype)
        fixed = solve_triangular(self.triangle, fixed.T).T
        if self.has_shares:
            coefs *= self.roots
        monitors = np.column_stack([np.log(tau2) / 2, noise])
        return Batch(
            coefs[:, None], fixed[:, None], monitors, noise[:, None], np.empty((len(noise), 0))
        )


class ExactRidge(Spectrum):
    """Only τ needs a grid."""

    def __init__(self, model: Model, workers: Workers) -> None:
        super().__init__(model, workers)
        self.tau2, self.misfit, self.weights = self._grid()

    def _grid(self) -> tuple[Array, Array, Array]:
        """Values of τ² that span the posterior mass, S(τ) at each, and their probabilities."""
        low, high = -GRID_REACH, GRID_REACH
        while True:
            grid = np.linspace(low, high, GRID_POINTS)
            gain = 1 + np.exp(grid)[:, None] * self.d2
            misfit = self.unexplained + (self.u**2 / gain).sum(axis=1)
            height = self.model.prior._global_log_density(grid, self.design.n_features)
            height -= (np.log(gain).sum(axis=1) + self.degrees * np.log(misfit)) / 2
            at_edge = height[[0, -1]].max() - height.max()
            if high - low == 2 * GRID_REACH and not at_edge < math.log(MOST_AT_EDGE):
                raise InputError(
                    f"{self.model.prior!r} puts the penalty beyond what can be computed, about "
                    "1e-15 to 1e15. Use a shape and a rate nearer to 1."
                )
            inside = np.flatnonzero(height > height.max() - NEGLIGIBLE)
            if inside[-1] - inside[0] > GRID_POINTS // 2 or high - low < 1e-9:
                weights = np.exp(height - height.max())
                return np.exp(grid), misfit, weights / weights.sum()
            low, high = grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, GRID_POINTS - 1)]

    def moments(self) -> tuple[Array, Array]:
        """The exact posterior mean and variance of each coefficient."""
        d, weights = np.sqrt(self.d2), self.weights
        shrunk = self.tau2[:, None] / (1 + self.tau2[:, None] * self.d2)
        noise = self.misfit / (self.degrees - 2)
        means = shrunk * d * self.u
        mean = weights @ means
        # The mean varies smoothly with τ, so a few directions carry all of its variance.
        within = (weights * noise) @ shrunk
        spread = np.sqrt(weights[:, None] / within) * (means - mean)
        factors = square_root(spread.T @ spread) * np.sqrt(within)
        arguments = ((self.vectors / d).T, mean, factors, within)
        parts = self.design.map_columns(_moments, lambda _: arguments, self.workers)
        mean, variance, share = np.concatenate(list(parts), axis=1)
        if len(d) < self.design.n_columns:  # the data say nothing in the other directions
            variance += np.where(share < 1 - 1e-10, 1 - share, 0) * (weights @ (noise * self.tau2))
        return mean * self.roots, variance * self.roots**2

    def draw(self, rng: np.random.Generator, coefs: Array) -> Batch:
        at = rng.choice(GRID_POINTS, len(coefs), p=self.weights)
        tau2, noise = self.tau2[at], self.misfit[at] / rng.chisquare(self.degrees, len(coefs))
        self.draw_coefs(rng, tau2, noise, self.u, coefs)
        return self.batch(rng, tau2, noise, coefs)


def product_type(model: Model) -> type[np.floating]:
    """With more rows than columns, the correction can cancel nearly all digits of a prior draw."""
    width = model.design.n_columns
    return np.float64 if model.n_rows > width else storage_type(width)


def batch_buffer(model: Model, draws: int) -> Array:
    """Room for a batch. Each one costs two passes over X, so they are few and of equal size."""
    width = model.design.n_columns
    n_batches = math.ceil(draws / max(1, min(MOST_IN_BATCH, BATCH_CELLS // width)))
    return np.empty((math.ceil(draws / n_batches), width), product_type(model))


def sample_ridge(
    models: list[Model],
    n_chains: int,
    draws: int,
    seed: np.random.SeedSequence,
    sink: Sink,
    workers: Workers,
) -> Sampled:
    """Put `draws` independent draws in each stream."""
    workers.progress.begin("Solving", len(models))
    solved, means, variances = [], [], []
    for model in models:
        solved.append(ExactRidge(model, workers))
        mean, variance = solved[-1].moments()
        means.append(mean[None])
        variances.append(variance)
        workers.progress.advance(1)
    squares = [mean[0] ** 2 + variance for mean, variance in zip(means, variances, strict=True)]
    importances = [m.design.importance(s) for m, s in zip(models, squares, strict=True)]
    sink.reserve(draws, np.sum(importances, axis=0))
    shape = cost.Shape.of(models[0].design)
    seconds = len(models) * cost.ridge_draws(shape, n_chains * draws) / workers.count
    workers.progress.expect(seconds)
    workers.progress.begin("Drawing", len(models) * n_chains * draws, seconds)
    rng = np.random.default_rng(seed)
    for number, ridge in enumerate(solved):
        buffer = batch_buffer(ridge.model, draws)  # the sink copies what it keeps
        for stream in range(number, n_chains * len(models), len(models)):
            for span in spans(draws, len(buffer)):
                sink.add(stream, ridge.draw(rng, buffer[: span.stop - span.start]))
                workers.progress.advance(span.stop - span.start)
    return Sampled(squares, means, variances, random_means=[[] for _ in models])
