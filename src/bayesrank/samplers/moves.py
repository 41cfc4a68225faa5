"""Moves on one linear predictor, given a weighted Gaussian problem. Each is reversible."""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from bayesrank._arrays import Array
from bayesrank.families import Working
from bayesrank.samplers.kernels.block import WorkingSet, update_block
from bayesrank.samplers.kernels.scales import choose, sum_log1p, walk_marginal_scales
from bayesrank.samplers.kernels.sweep import sweep
from bayesrank.samplers.model import Model, State
from bayesrank.samplers.tuning import Tuning


class Moves:
    """The moves on predictor k while its latent variables stay as they are."""

    def __init__(
        self,
        rng: np.random.Generator,
        model: Model,
        state: State,
        tuning: Tuning,
        k: int,
        working: Working,
    ) -> None:
        self.rng, self.model, self.state, self.tuning = rng, model, state, tuning
        self.design, self.working = model.design, working
        self.coefs, self.fixed, self.local = state.coefs[k], state.fixed[k], state.local[k]
        self.eta, self.squares = state.eta[k], state.squares[k]
        self.roots = None if working.weights is None else np.sqrt(working.weights)

    def corrected(self, move: Callable[[], float | None]) -> bool:
        """Make a move, and undo it as often as its approximations demand.

        A move returns the log of its own acceptance ratio, or None if it is exact.
        """
        excess, state = self.working.excess, self.state
        if excess is None and not self.model.slab_precision:
            move()
            return True
        arrays = (self.coefs, self.fixed, self.local, self.eta)
        saved, scalars = [array.copy() for array in arrays], (state.scale, state.noise)
        log_ratio = move() or 0.0
        if excess is not None:
            log_ratio += excess(self.eta) - excess(saved[-1])
        if log_ratio >= -self.rng.standard_exponential():
            return True
        for array, old in zip(arrays, saved, strict=True):
            array[:] = old
        state.scale, state.noise = scalars
        return False

    def sweep(self) -> None:
        """Update each feature in turn, given all the others."""
        rng, design, state = self.rng, self.design, self.state
        residual = self.working.response - self.eta
        fresh = self.model.draw_local(rng)
        backwards, law = rng.random() < 0.5, self.model.law(state.scale)
        for features, columns, store in design.stores(backwards):
            sweep(
                rng,
                store,
                design.starts[: features.stop - features.start + 1],
                self.tuning.widest,
                self.working.weights,
                state.noise,
                law,
                fresh[features],
                backwards,
                residual,
                self.coefs[columns],
                self.local[features],
                self.squares[columns],
            )
        np.subtract(self.working.response, residual, out=self.eta)

    def _weighted(self, values: Array) -> Array:
        return values if self.roots is None else values * self.roots

    def _choose_working_set(self) -> tuple[Array, Array, Array, float]:
        """Its features, their columns, all its values as (column, row), and the rate used."""
        tuning, design, n_fixed = self.tuning, self.design, len(self.fixed)
        if tuning.everything is not None:
            return np.arange(design.n_features), np.arange(design.n_columns), tuning.everything, 0.0
        weights = self.working.weights
        unit = self.state.noise / (1.0 if weights is None else float(weights.mean()))
        rate = min(self.state.scale / unit, tuning.most_rate)
        features = choose(self.rng, self.local, rate, tuning.base_rates)
        columns = design.columns_of(features)
        values = np.empty((n_fixed + len(columns), design.n_rows))
        values[:n_fixed] = self.model.fixed
        design.take(columns, values[n_fixed:])
        return features, columns, values, rate

    def _update_working_set(
        self, features: Array, columns: Array, rate: float, gram: Array, score: Array
    ) -> Array:
        """Gives the change in the set's coefficients."""
        model, tuning, n_fixed = self.model, self.tuning, len(self.fixed)
        before = np.concatenate([self.fixed, self.coefs[columns]])
        starts = np.concatenate([[n_fixed], self.design.widths[features]]).cumsum()
        local, base_rates = self.local[features], tuning.base_rates[features]
        work = WorkingSet(gram, starts, before.copy(), local, base_rates, rate)
        fresh, squares = model.draw_local(self.rng, features), np.empty(len(before))
        law, effort = model.law(self.state.scale), tuning.swap_effort
        swaps = update_block(
            self.rng, work, score, model.fixed_precisions, law, fresh, effort, squares
        )
        if not math.isfinite(work.coefs.sum()):
            return np.zeros_like(before)
        tuning.swaps += swaps
        self.fixed[:], self.coefs[columns] = work.coefs[:n_fixed], work.coefs[n_fixed:]
        self.local[features], self.squares[columns] = local, squares[n_fixed:]
        return work.coefs - before

    def block(self) -> None:
        """Update the large features and some candidates jointly, given the rest."""
        features, columns, values, rate = self._choose_working_set()
        weighted = self._weighted(values)
        if self.roots is None and self.tuning.everything is not None:
            gram = self.tuning.gram_of_everything
        else:
            gram = weighted @ weighted.T
        score = weighted @ self._weighted(self.working.response - self.eta)
        noise = self.state.noise
        step = self._update_working_set(features, columns, rate, gram / noise, score / noise)
        self.eta += step @ values

    def _row_covariance(self, variances: Array) -> Array:
        covariance = self.design.row_gram(variances)
        return covariance if self.roots is None else covariance * np.outer(self.roots, self.roots)

    def marginal(self) -> float:
        """Move the scales with every coefficient integrated out, then draw them all.

        The slab is left out, to keep the covariance linear in the scale, and returned as a ratio.
        """
        variances = self.state.scale * self.design.per_column(self.local)
        before = self._log_slab_factor()
        self._redraw_scales_and_coefs(variances, self._row_covariance(variances))
        return self._log_slab_factor() - before

    def _log_slab_factor(self) -> float:
        precision = self.model.slab_precision
        if not precision:
            return 0.0
        volume = sum_log1p(self.design.per_column(self.local), self.state.scale * precision)
        return (volume - precision * float(self.coefs.dot(self.coefs))) / 2

    def marginal_block(self) -> None:
        """`block` with the small features integrated out too, then `marginal`.

        When p > n the small features can stand in for the noise. σ is then tiny, and no move that
        conditions on them gets anywhere. This one is not reversible and knows no slab.
        """
        features, columns, values, rate = self._choose_working_set()
        variances = self.state.scale * self.design.per_column(self.local)
        variances[columns] = 0
        covariance = self._row_covariance(variances)
        with_noise = covariance + self.state.noise * np.eye(len(covariance))
        factor, failed = lapack.dpotrf(with_noise, lower=True)
        values = self._weighted(values)
        if not failed:
            fit = np.concatenate([self.fixed, self.coefs[columns]]) @ values
            residual = blas.dtrsv(factor, self._weighted(self.working.response) - fit, lower=True)
            white = blas.dtrsm(1.0, factor, values.T, lower=True).T
            self._update_working_set(features, columns, rate, white @ white.T, white @ residual)
        variances = self.state.scale * self.design.per_column(self.local)
        scaled = values[len(self.fixed) :] * np.sqrt(variances[columns])[:, None]
        self._redraw_scales_and_coefs(variances, covariance + scaled.T @ scaled)

    def _redraw_scales_and_coefs(self, variances: Array, covariance: Array) -> None:
        rng, model, state = self.rng, self.model, self.state
        baseline = self.fixed @ model.fixed
        response = self._weighted(self.working.response - baseline)
        eigenvalues, vectors = np.linalg.eigh(covariance)
        eigenvalues = np.maximum(eigenvalues, 0)
        factor, state.noise = walk_marginal_scales(
            rng,
            eigenvalues,
            (response @ vectors) ** 2,
            model.n_rows,
            model.global_table,
            state.scale,
            state.noise,
            state.family.has_noise,
            model.noise_prior,
        )
        state.scale *= factor
        variances = variances * factor
        # Draw from the prior, then correct towards the data (Bhattacharya et al. 2016).
        self.coefs[:] = np.sqrt(variances) * rng.standard_normal(len(variances))
        response -= self._weighted(self.design.combine(self.coefs))
        response -= math.sqrt(state.noise) * rng.standard_normal(len(response))
        solved = vectors @ (response @ vectors / (state.noise + factor * eigenvalues))
        self.coefs += variances * self.design.correlate(self._weighted(solved))
        self.eta[:] = baseline + self.design.combine(self.coefs)
