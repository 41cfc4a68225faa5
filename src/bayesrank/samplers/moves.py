"""Moves on one linear predictor, given a weighted Gaussian problem. Each is reversible."""

import math
from collections.abc import Callable

import numpy as np

from bayesrank._arrays import Array
from bayesrank.families import Working
from bayesrank.samplers.kernels.block import WorkingSet, update_block
from bayesrank.samplers.kernels.direct import update_directly
from bayesrank.samplers.kernels.rows import Rows
from bayesrank.samplers.kernels.scales import choose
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
        self.design, self.working, self.k = model.design, working, k
        self.coefs, self.fixed, self.local = state.coefs[k], state.fixed[k], state.local[k]
        self.eta, self.squares = state.eta[k], state.squares[k]
        self.roots = None if working.weights is None else np.sqrt(working.weights)
        #: Whether the problem is exactly Gaussian, with no slab and no prior on unshrunk columns.
        self.is_flat = state.family.has_noise and working.excess is None and not model.has_slab

    def corrected(self, move: Callable[[], float | None]) -> bool:
        """Make a move, and undo it as often as its approximations demand.

        A move returns the log of its own acceptance ratio, or None if it is exact.
        """
        excess, state = self.working.excess, self.state
        if self.is_flat:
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
        backwards = rng.random() < 0.5
        for features, columns, store in design.stores(backwards):
            sweep(
                rng,
                store,
                design.starts[: features.stop - features.start + 1],
                self.tuning.widest,
                self.working.weights,
                state.noise,
                self.model.law(state.scale, features),
                fresh[features],
                backwards,
                residual,
                self.coefs[columns],
                self.local[features],
                self.squares[columns],
            )
        np.subtract(self.working.response, residual, out=self.eta)

    def weighted(self, values: Array) -> Array:
        return values if self.roots is None else values * self.roots

    def choose_working_set(self, unit: float | None = None) -> tuple[Array, Array, Array, float]:
        """Its features, their columns, all its values as (column, row), and the rate used."""
        tuning, design, n_fixed = self.tuning, self.design, len(self.fixed)
        if tuning.everything is not None:
            return np.arange(design.n_features), np.arange(design.n_columns), tuning.everything, 0.0
        if unit is None:
            weights = self.working.weights
            unit = self.state.noise / (1.0 if weights is None else float(weights.mean()))
        rate = min(self.state.scale / unit, tuning.most_rate)
        features = choose(self.rng, self.local, rate, tuning.base_rates)
        columns = design.columns_of(features)
        values = np.empty((n_fixed + len(columns), design.n_rows))
        values[:n_fixed] = self.model.fixed
        design.take(columns, values[n_fixed:])
        return features, columns, values, rate

    def _working_set(self, features: Array, columns: Array, rate: float, gram: Array) -> WorkingSet:
        coefs = np.concatenate([self.fixed, self.coefs[columns]])
        starts = np.concatenate([[len(self.fixed)], self.design.widths[features]]).cumsum()
        base_rates = self.tuning.base_rates[features]
        return WorkingSet(gram, starts, coefs, self.local[features], base_rates, rate)

    def update_working_set(
        self, features: Array, columns: Array, rate: float, gram: Array, score: Array
    ) -> Array:
        """Gives the change in the set's coefficients."""
        model, tuning, n_fixed = self.model, self.tuning, len(self.fixed)
        work = self._working_set(features, columns, rate, gram)
        before = work.coefs.copy()
        fresh, squares = model.draw_local(self.rng, features), np.empty(len(before))
        law, effort = model.law(self.state.scale, features), tuning.swap_effort
        swaps = update_block(
            self.rng, work, score, model.fixed_precisions, law, fresh, effort, squares
        )
        if not math.isfinite(work.coefs.sum()):
            return np.zeros_like(before)
        tuning.swaps += swaps
        self.fixed[:], self.coefs[columns] = work.coefs[:n_fixed], work.coefs[n_fixed:]
        self.local[features], self.squares[columns] = work.local, squares[n_fixed:]
        return work.coefs - before

    def block(self) -> None:
        """Update the large features and some candidates jointly, given the rest."""
        features, columns, values, rate = self.choose_working_set()
        weighted = self.weighted(values)
        if self.roots is None and self.tuning.everything is not None:
            gram = self.tuning.gram_of_everything
        else:
            gram = weighted @ weighted.T
        score = weighted @ self.weighted(self.working.response - self.eta)
        noise = self.state.noise
        step = self.update_working_set(features, columns, rate, gram / noise, score / noise)
        self.eta += step @ values

    def direct_block(self) -> None:
        """Like `block`, under the true likelihood. It outdates the latent variables."""
        assert self.working.direct is not None
        rng, model, tuning, n_fixed = self.rng, self.model, self.tuning, len(self.fixed)
        features, columns, values, rate = self.choose_working_set(tuning.unit)
        y, offset, _, log_size = self.working.direct
        signs, counts = (2.0 * y - 1, np.empty(0)) if log_size is None else (1.0, y.astype(float))
        margins, curvatures = signs * (self.eta + offset), tuning.curvatures[self.k]
        rows = Rows(values * signs, margins, margins.copy(), curvatures, counts, log_size or 0.0)
        work = self._working_set(features, columns, rate, gram=np.empty((0, 0)))
        fresh = np.stack([model.draw_local(rng, features) for _ in range(tuning.direct_rounds)])
        law = model.law(self.state.scale, features)
        update_directly(rng, rows, work, model.fixed_precisions, law, fresh)
        self.fixed[:], self.coefs[columns] = work.coefs[:n_fixed], work.coefs[n_fixed:]
        self.local[features], self.eta[:] = work.local, signs * margins - offset
