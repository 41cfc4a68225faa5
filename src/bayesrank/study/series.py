"""Errors that depend on earlier ones, within each unit of a panel.

Beside its own noise, each row has the value at its time of an Ornstein-Uhlenbeck process, which is
an AR(1) for uneven steps. A long memory makes it a random walk.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats, Ints, Matrix
from bayesrank._support.arrays import Array
from bayesrank.study.steps import Triangular


@dataclass(frozen=True)
class Timeline:
    """Where each row stands in time."""

    times: Array
    units: Array  # codes
    order: Array  # of the rows: by unit, and then by time

    @classmethod
    def of(cls, times: Array, units: Array | None = None, ties: Array | None = None) -> "Timeline":
        """Rows of one time are put in the order of `ties`."""
        units = np.zeros(len(times), int) if units is None else units
        return cls(
            times, units, np.lexsort((times, units) if ties is None else (ties, times, units))
        )

    @cached_property
    def steps(self) -> Array:
        """In `order`, the time since the row before. It is infinite at the start of a unit."""
        is_first = np.diff(self.units[self.order], prepend=-1) != 0
        return np.where(is_first, np.inf, np.diff(self.times[self.order], prepend=0.0))

    @cached_property
    def usual_step(self) -> float:
        moves = self.steps[np.isfinite(self.steps) & (self.steps > 0)]
        return float(np.median(moves)) if len(moves) else 1.0

    @cached_property
    def span(self) -> float:
        """Of the average unit."""
        is_first = np.isinf(self.steps)
        return max(float(self.steps[~is_first].sum() / is_first.sum()), self.usual_step)

    def pairs(self, lag: int) -> tuple[Array, Array]:
        """The rows that have one so many places before them in their unit, and those."""
        later, earlier = self.order[lag:], self.order[:-lag]
        is_pair = self.units[later] == self.units[earlier]
        return later[is_pair], earlier[is_pair]

    def autoregression(self, echoes: tuple[tuple[int, float], ...], left: float) -> Triangular:
        """A row that lacks some of its past is only scaled."""
        count, (lags, coefficients) = len(self.order), np.transpose(echoes)
        places = np.arange(count)[:, None] - np.append(0, lags).astype(int)
        has_past = np.isin(self.order, self.pairs(int(lags.max()))[0])
        cells = np.outer(has_past, np.append(1, -coefficients) / left**0.5)
        cells[~has_past, 0] = 1
        back = np.argsort(self.order)
        starts = np.arange(count + 1) * places.shape[1]
        parts = cells[back].ravel(), self.order[places][back].ravel(), starts
        return Triangular(sparse.csr_array(parts, (count, count)))

    def on_rows(self, rows: Array) -> "Timeline":
        return Timeline.of(self.times[rows], self.units[rows])


@kernel
def _filter(
    count: int,
    n_rows: int,
    order: Ints,
    before: Floats,
    after: Floats,
    decays: Floats,
    gains: Floats,
    values: Matrix,
    errors: Matrix,
) -> None:
    for k in range(count):
        own, out, last, carried = values[k], errors[k], 0.0, 0.0
        for at in range(n_rows):
            value = own[order[at]] * before[at]
            error = value - decays[at] * last - carried
            out[order[at]], last, carried = error * after[at], value, gains[at] * error


@dataclass(frozen=True)
class Innovations:
    """The Kalman filter's errors of prediction, each over its standard deviation.

    Once each row has lost its `decays` times the one before, the covariance is tridiagonal.
    """

    order: Array
    roots: Array  # of the precisions that the rows were scaled by, in `order`
    decays: Array
    factor: Array  # that covariance's unit bidiagonal factor, in LAPACK's banded form
    variances: Array

    @classmethod
    def of(cls, order: Array, precisions: Array, decays: Array, variance: float) -> "Innovations":
        noise = 1 / precisions[order]
        diagonal = noise + decays**2 * np.roll(noise, 1) + variance * (1 - decays**2)
        variances, below, _ = lapack.dpttrf(diagonal, -decays[1:] * noise[:-1])
        factor = np.array([np.ones(len(order)), np.append(below, 0)], order="F")
        return cls(order, noise**-0.5, decays, factor, variances)

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.variances * self.roots**2).sum())

    def _in_place(self, ordered: Array) -> Array:
        values = np.empty(ordered.shape)
        values[..., self.order] = ordered
        return values

    def __call__(self, values: Array) -> Array:
        rows = np.ascontiguousarray(values, float).reshape(-1, len(self.order))
        errors, gains = np.empty(rows.shape), np.ascontiguousarray(self.factor[1])
        scales = 1 / self.roots, self.variances**-0.5
        _filter(*rows.shape, self.order, *scales, self.decays, gains, rows, errors)
        return errors.reshape(values.shape)

    def transposed(self, values: Array) -> Array:
        columns = (values[..., self.order] / np.sqrt(self.variances)).reshape(-1, len(self.order))
        solved = lapack.dtbtrs(self.factor, columns.T, uplo="L", trans="T", diag="U")[0]
        ordered = solved.T.reshape(values.shape)
        ordered[..., :-1] -= self.decays[1:] * ordered[..., 1:]
        return self._in_place(ordered / self.roots)

    def forecast_errors(self, values: Array) -> Array:
        """From each row's past, in the values' own units, if the rows needed no scaling."""
        return self(values) * self._in_place(np.sqrt(self.variances))


@dataclass(frozen=True)
class Series:
    timeline: Timeline
    memory: float = 1.0  # the time in which the correlation falls to 1/e
    ratio: float = 1.0  # the process's variance, over that of a row's own noise
    #: What that leaves, such as a season, is an autoregression with these (lag, coefficient).
    echoes: tuple[tuple[int, float], ...] = ()
    left: float = 1.0  # the share of the variance that those leave
    #: A (1, row) column of unit variance: the steady drift that no feature of time can stand for.
    trend: Array | None = None

    @property
    def share(self) -> float:
        """Of the process's variance, the part that the rows show about their own mean."""
        if self.timeline.units.max() > 0:
            return 1.0
        spans = self.timeline.span / self.memory
        return float(1 - 2 * (spans + np.expm1(-spans)) / spans**2)

    @property
    def correlation(self) -> float:
        """Of neighbours' errors, apart from any echoes."""
        lasting = self.ratio * self.share
        return float(np.exp(-self.timeline.usual_step / self.memory) * lasting / (1 + lasting))

    def innovations(self, precisions: Array) -> Innovations:
        decays = np.exp(-self.timeline.steps / self.memory)
        variance = self.ratio / precisions.mean()
        return Innovations.of(self.timeline.order, precisions, decays, variance)

    @cached_property
    def autoregression(self) -> Triangular:
        return self.timeline.autoregression(self.echoes, self.left)

    def latest(self, solved: Array, precisions: Array) -> tuple[Array, Array]:
        """Each unit's last time, and the process then. `solved` are V⁻¹ times the errors."""
        times, units = self.timeline.times, self.timeline.units
        last = np.full(units.max() + 1, -np.inf)
        np.maximum.at(last, units, times)
        sums = np.bincount(units, np.exp((times - last[units]) / self.memory) * solved)
        return last, self.ratio / precisions.mean() * sums

    def on_rows(self, rows: Array) -> "Series":
        trend = None if self.trend is None else self.trend[:, rows]
        return replace(self, timeline=self.timeline.on_rows(rows), trend=trend)
