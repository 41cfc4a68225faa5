"""The posterior to be sampled, and a point in it."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank._errors import InputError
from bayesrank._workers import Workers
from bayesrank.design import Design, compress
from bayesrank.families import Family, Gaussian
from bayesrank.priors import Prior
from bayesrank.samplers.kernels.law import GRID, REACH, Law
from bayesrank.samplers.kernels.quantiles import tabulate
from bayesrank.samplers.kernels.rotated import Priors, Rotated, rotate

# A perfect fit has no proper posterior, so σ² is kept above this share of the target's variance.
NOISE_FLOOR = 1e-10
# Without σ, flat priors fail under separation. These standard deviations are wide on a log scale.
INTERCEPT_SD = 100.0
ADJUSTED_SD = 10.0


@dataclass
class Model:
    """η = fixed'γ + Xβ, with unit-length rows in `fixed`: the intercept, then the adjusters."""

    design: Design
    fixed: Array
    family: Family
    prior: Prior
    n_rows: int  # of the data; the design has fewer once compressed
    fixed_precisions: Array
    noise_prior: tuple[float, float]  # the shape and scale of an inverse gamma on σ²
    slab: float
    slabs: Array  # what the slab adds to each feature's prior precision

    @classmethod
    def of(cls, design: Design, adjusters: Array, family: Family, prior: Prior) -> "Model":
        n = design.n_rows
        fixed = np.vstack([np.full(n, n**-0.5), adjusters])
        precisions = 1 / (n * np.array([INTERCEPT_SD] + [ADJUSTED_SD] * len(adjusters)) ** 2)
        noise_prior = (0.0, n * NOISE_FLOOR / 2 * family.has_noise)
        if family.has_noise:
            precisions[:] = 0
        slab = family.default_slab if prior.slab is None else prior.slab
        slabs = np.zeros(design.n_features)
        if slab < math.inf:
            # A rare variant's standard deviation is far less than its step. Capped for that, three
            # carriers with one outcome would have the largest effect in the data.
            slabs = np.maximum(design.kurtosis() / 3, 1) / (n * slab**2)
            if family.has_classes:
                prior = prior._for_classes(n, design.n_features)
        return cls(design, fixed, family, prior, n, precisions, noise_prior, slab, slabs)

    def compressed(self, workers: Workers) -> "Model":
        """The same Gaussian posterior on about p rows, so that draws stop costing O(n)."""
        design, extra = compress(self.design, np.vstack([self.fixed, self.family.y]), workers)
        family = Gaussian(extra[-1].copy(), n_rows=self.n_rows)
        return replace(self, design=design, fixed=extra[:-1].copy(), family=family)

    @property
    def has_slab(self) -> bool:
        return self.slab < math.inf

    @cached_property
    def global_table(self) -> Array:
        table = self.prior._global_log_density(GRID, self.design.n_features)
        if abs(GRID[table.argmax()]) > REACH - 20:
            raise InputError(
                f"{self.prior!r} puts the overall shrinkage beyond what can be computed. Use "
                "settings nearer to the defaults."
            )
        return table

    @cached_property
    def local_table(self) -> Array:
        return self.prior._local_log_density(GRID)

    @cached_property
    def tabulated_priors(self) -> Priors:
        quantiles = tabulate(self.local_table)
        return Priors(self.local_table, quantiles, self.global_table, *self.noise_prior)

    @cached_property
    def rotated(self) -> Rotated:
        columns = np.empty((self.design.n_columns, self.design.n_rows))
        self.design.take(np.arange(len(columns)), columns)
        return rotate(columns, self.family.y, self.fixed, self.n_rows)

    @cached_property
    def local_units(self) -> Array:
        """Each feature's λ² is this times a draw from the prior."""
        return self.design.widths**-self.prior._width_power

    def draw_local(self, rng: np.random.Generator, features: Array | slice = slice(None)) -> Array:
        units = self.local_units[features]
        return units * self.prior._draw_local(rng, len(units))

    def law(self, scale: float, features: Array | slice) -> Law:
        kind = self.prior._has_local_scales, self.prior._width_power
        return Law(self.local_table, scale, self.slabs[features], *kind)

    def prior_variances(self, scale: float, local: Array) -> Array:
        """One for each column."""
        raw = scale * local
        return self.design.per_column(raw / (1 + raw * self.slabs) if self.has_slab else raw)


@dataclass
class State:
    """Arrays have a row for each linear predictor."""

    coefs: Array
    fixed: Array
    local: Array  # λ²
    scale: float  # σ²τ²; holding this rather than τ lets σ move freely
    noise: float  # σ²
    family: Family
    eta: Array
    squares: Array  # for each coefficient, an unbiased estimate of β² with less noise than β²

    @classmethod
    def at(
        cls, model: Model, coefs: Array, fixed: Array, local: Array, scale: float, noise: float
    ) -> "State":
        eta = np.empty((len(coefs), model.design.n_rows))
        state = cls(coefs, fixed, local, scale, noise, copy.copy(model.family), eta, coefs**2)
        state.recompute_eta(model)
        return state

    @classmethod
    def scattered(cls, model: Model, rng: np.random.Generator) -> "State":
        """A random start, from nearly empty to crowded, so that chains begin far apart."""
        family, design = model.family, model.design
        noise = rng.uniform(0.1, 2.0) if family.has_noise else 1.0
        fixed = np.zeros((family.n_predictors, len(model.fixed)))
        fixed[:, 0] = family.intercepts() * math.sqrt(model.n_rows)
        unit = 1 / max(family.information(fixed @ model.fixed, noise), 0.01)
        plausible = GRID[model.global_table > model.global_table.max() - 25]
        log_tau2 = math.log(unit / noise) + 2 * (rng.uniform(-1, 3) - math.log(design.n_features))
        scale = noise * math.exp(np.clip(log_tau2, plausible[0], plausible[-1]))
        local = np.stack([model.draw_local(rng) for _ in fixed])
        spread = np.sqrt(np.minimum(model.prior_variances(scale, local), unit))
        state = cls.at(
            model, spread * rng.standard_normal(spread.shape), fixed, local, scale, noise
        )
        state.family.start(rng)
        return state

    def recompute_eta(self, model: Model) -> None:
        for k, coefs in enumerate(self.coefs):
            self.eta[k] = self.fixed[k] @ model.fixed + model.design.combine(coefs)


class Batch(NamedTuple):
    """Consecutive draws from one chain, on the scale of the design."""

    coefs: Array  # (draw, predictor, column)
    fixed: Array  # (draw, predictor, unshrunk column)
    monitors: Array  # (draw, 2): log τ, and the sampling variance of a lone coefficient
    parameters: Array  # (draw, k): the family's own, as named by `Family.parameter_names`


def storage_type(n_columns: int) -> type[np.floating]:
    """Draws are kept in single precision once there are enough for memory to matter."""
    return np.float64 if n_columns <= 256 else np.float32


def class_contrasts(coefs: Array) -> Array:
    """Centre over the predictors (axis -2), so that squares add up to the mean squared contrast."""
    n_predictors = coefs.shape[-2]
    if n_predictors == 1:
        return coefs
    return (coefs - coefs.mean(axis=-2, keepdims=True)) * math.sqrt(2 / (n_predictors - 1))
