"""Gaussian ridge, sampled exactly: independent draws from one eigendecomposition."""

import numpy as np
from scipy.linalg import solve_triangular

from bayesrank._arrays import Array
from bayesrank._workers import Workers, spans
from bayesrank.design.blocks import Block
from bayesrank.samplers.model import Batch, Model, storage_type
from bayesrank.samplers.outcome import Outcome, Sink

GRID_POINTS = 1024
NEGLIGIBLE = 36.0  # in log density
BATCH_CELLS = 1 << 26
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


def _prior_draws(block: Block, seed: tuple[int, ...], sd: Array, width: int) -> tuple[Array, Array]:
    # Double precision normals are the faster ones to draw.
    normals = np.random.Generator(np.random.SFC64(seed)).standard_normal((len(sd), width))
    draws = np.multiply(normals, sd[:, None], dtype=sd.dtype)
    return draws, block.combine(draws)


def _correlate(block: Block, vectors: Array) -> Array:
    return block.correlate(vectors)


class ExactRidge:
    """With X = U diag(d) V' after the unshrunk columns are projected out, only τ needs a grid."""

    def __init__(self, model: Model, workers: Workers) -> None:
        self.model, self.workers, self.design = model, workers, model.design
        self.basis, self.triangle = np.linalg.qr(model.fixed.T)
        gram = self.design.row_gram(workers=workers)
        tolerance = 8 * np.finfo(float).eps * np.trace(gram)
        gram -= self.basis @ (self.basis.T @ gram)
        gram -= (gram @ self.basis) @ self.basis.T
        eigenvalues, vectors = np.linalg.eigh(gram)
        kept = eigenvalues > tolerance
        self.d2, self.vectors = eigenvalues[kept], vectors[:, kept]
        y = model.family.y - self.basis @ (model.family.y @ self.basis)
        self.u = y @ self.vectors
        shape, scale = model.noise_prior
        self.unexplained = float(((y - self.vectors @ self.u) ** 2).sum()) + 2 * scale
        self.degrees = model.n_rows - len(model.fixed) + 2 * shape
        self.tau2, self.misfit, self.weights = self._grid()

    def _grid(self) -> tuple[Array, Array, Array]:
        """Values of τ² that span the posterior mass, S(τ) at each, and their probabilities."""
        low, high = -70.0, 70.0
        while True:
            grid = np.linspace(low, high, GRID_POINTS)
            gain = 1 + np.exp(grid)[:, None] * self.d2
            misfit = self.unexplained + (self.u**2 / gain).sum(axis=1)
            height = self.model.prior._global_log_density(grid, self.design.n_features)
            height -= (np.log(gain).sum(axis=1) + self.degrees * np.log(misfit)) / 2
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
        _, sizes, directions = np.linalg.svd(np.sqrt(weights)[:, None] * (means - mean), False)
        factors = (sizes[:, None] * directions)[sizes > 1e-8 * sizes.max(initial=0)]
        arguments = ((self.vectors / d).T, mean, factors, (weights * noise) @ shrunk)
        parts = self.design.map_columns(_moments, lambda _: arguments, self.workers)
        mean, variance, share = np.concatenate(list(parts), axis=1)
        if len(d) < self.design.n_columns:  # the data say nothing in the other directions
            variance += np.where(share < 1 - 1e-10, 1 - share, 0) * (weights @ (noise * self.tau2))
        return mean, variance

    def draw(self, rng: np.random.Generator, count: int) -> Batch:
        """Draw from the prior, then correct towards the data: two products with X."""
        design, dtype = self.design, storage_type(self.design.n_columns)
        at = rng.choice(GRID_POINTS, count, p=self.weights)
        tau2, noise = self.tau2[at], self.misfit[at] / rng.chisquare(self.degrees, count)
        prior_sd, seed = np.sqrt(noise * tau2).astype(dtype), int(rng.integers(2**63))
        coefs = np.empty((count, design.n_columns), dtype)
        fits = np.zeros((count, design.n_rows))
        parts = design.map_columns(
            _prior_draws,
            lambda span: ((seed, span.start), prior_sd, span.stop - span.start),
            self.workers,
            dtype,
        )
        for span, (draws, fit) in zip(design.spans, parts, strict=True):
            coefs[:, span] = draws
            fits += fit
        sd = np.sqrt(noise)[:, None]
        gaps = self.u - fits @ self.vectors - sd * rng.standard_normal((count, len(self.u)))
        pulls = ((gaps / (self.d2 + 1 / tau2[:, None])) @ self.vectors.T).astype(dtype)
        corrections = design.map_columns(_correlate, lambda _: (pulls,), self.workers, dtype)
        for span, correction in zip(design.spans, corrections, strict=True):
            coefs[:, span] += correction
        fixed = self.model.family.y @ self.basis + sd * rng.standard_normal(
            (count, len(self.triangle))
        )
        if len(self.triangle) > 1:  # the intercept alone is orthogonal to X
            fixed -= coefs @ design.correlate(self.basis.T.astype(dtype), self.workers).T
        fixed = solve_triangular(self.triangle, fixed.T).T
        return Batch(coefs[:, None], fixed[:, None], np.column_stack([np.log(tau2) / 2, noise]))


def sample_ridge(
    models: list[Model],
    n_chains: int,
    draws: int,
    seed: np.random.SeedSequence,
    sink: Sink,
    workers: Workers,
) -> Outcome:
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
    sink.reserve(draws, models[0].design.importance(squares[0]))
    workers.progress.begin("Drawing", len(models) * n_chains * draws)
    rng = np.random.default_rng(seed)
    for stream in range(n_chains * len(models)):
        ridge = solved[stream % len(models)]
        for span in spans(draws, min(MOST_IN_BATCH, BATCH_CELLS // ridge.design.n_columns)):
            sink.add(stream, ridge.draw(rng, span.stop - span.start))
            workers.progress.advance(span.stop - span.start)
    return Outcome(squares, means, variances)
