"""Sample rows that a covariance has made independent, and take the draws back to the rows given.

A target that is not a number is first replaced by its working response in a quick fit. That gives
the quasi-likelihood of generalised estimating equations, with a dispersion that is learned.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Design, compress
from bayesrank.design.weighting import copied
from bayesrank.families import Response
from bayesrank.posterior.mapped import Mapped
from bayesrank.posterior.posterior import State
from bayesrank.posterior.tall.expansion import Rows
from bayesrank.posterior.tall.mode import NotQuadratic, approximate
from bayesrank.posterior.tall.summarised import is_worth_summarising
from bayesrank.priors import Horseshoe, Prior
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.screening import screened_model
from bayesrank.samplers.model import Batch, Model, gaussian_rows
from bayesrank.samplers.outcome import Sampled
from bayesrank.study import Whitening
from bayesrank.study.covariance import Covariance
from bayesrank.terms.dataset import Dataset, Imputed

SHRINKING_PASSES = 4
ROWS_A_COLUMN = 200  # above which the whitened rows are compressed at once


def _shrunk(model: QuickModel, design: Design) -> QuickModel:
    """With each part's likeliest prior variance, by MacKay's updates.

    Many free columns all but separate classes, and chains could not leave such a working response.
    """
    own = np.flatnonzero(model.origins >= 0)
    parts = np.searchsorted(design.starts, model.origins[own], "right") - 1
    precisions, coefs = model.precisions.copy(), model.coefs.copy()
    # At first, each part of the log odds has a variance of one.
    precisions[own], coefs[:, own] = 1 / model.weights.sum(), 0
    model = replace(model, coefs=coefs, noise=1.0)
    for _ in range(SHRINKING_PASSES):
        model = replace(model, precisions=precisions.copy()).refitted()
        known = 1 - precisions[own] * model.whitened[0].covariance.diagonal()[own]
        counts, squares = (
            np.bincount(parts, each)[parts] for each in (known, model.coefs[0, own] ** 2)
        )
        precisions[own] = np.maximum(counts, 1e-6) / (squares + 1e-6)
    return model


def _quick_fit(data: Dataset, workers: Workers) -> QuickModel:
    """Of very many rows, the fit that takes them as independent is as good a start."""
    response, first = data.response, data.imputed[0]
    empty = QuickModel.empty(response, first.fixed)
    plain = response.without_covariance()
    model = Model.of(first.design, first.adjusters, plain, Horseshoe(), workers=workers)
    if is_worth_summarising(model):
        rows = Rows.of(model, workers)
        with suppress(NotQuadratic):
            fit = approximate(rows.without_far(), model).next_expansion()
            return replace(empty, coefs=0 * empty.coefs, rest=fit.eta, parameters=fit.parameters)
    screened = screened_model(data.design, empty, workers)[0]
    return _shrunk(screened, data.design) if response.family.is_separable else screened


@dataclass(frozen=True)
class Working:
    """The least squares that stands for the model."""

    response: Response
    covariance: Covariance
    whitening: Whitening
    values: Array  # of the target, on the scale of η
    parameters: Array  # the family's own

    @classmethod
    def of(cls, data: Dataset, workers: Workers) -> "Working":
        response, covariance = data.response, data.response.study.covariance
        assert covariance is not None
        if response.family.is_gaussian:
            whitening = covariance.whitening(response.weights)
            return cls(response, covariance, whitening, response.y, np.ones(1))
        model = _quick_fit(data, workers)
        ((whitening, errors),) = replace(model, noise=1.0).working_errors()
        return cls(response, covariance, whitening, model.eta[0] + errors, model.parameters)

    def errors(self, data: Imputed, coefs: Array) -> Array:
        """Given the design's coefficients, and with the best unshrunk ones."""
        left = self.values - data.design.combine(coefs.astype(float))[0]
        fixed = np.linalg.lstsq(self.whitening(data.fixed).T, self.whitening(left), rcond=None)[0]
        errors = left - fixed @ data.fixed
        if self.response.family.has_noise:
            return errors
        return errors - np.average(errors, weights=self.whitening.precisions)

    def latest(self, data: Dataset, sampled: Sampled) -> State | None:
        if (series := self.covariance.series) is None:
            return None
        errors, slope = self.errors(data.imputed[0], sampled.means[0]), 0.0
        precisions, times = self.whitening.precisions, series.timeline.times
        if series.trend is not None:
            plain = replace(self.covariance, series=replace(series, trend=None))
            whitening = plain.whitening(precisions)
            trend = whitening(series.trend)[0]
            drift = series.trend[0] * (trend @ whitening(errors) / (trend @ trend))
            errors, slope = errors - drift, float(np.cov(drift, times, ddof=0)[0, 1] / times.var())
        plain = replace(self.covariance, series=replace(series, echoes=(), trend=None))
        solved = plain.solved(plain.whitening(precisions), errors)
        level = float(np.average(errors, weights=precisions))
        return State(*series.latest(solved, precisions), slope, times.mean(), level)


class WhitenedRows:
    """One imputation's. Its parts are orthonormal again, as the samplers expect."""

    def __init__(self, working: Working, data: Imputed, workers: Workers) -> None:
        self.working, self.data, design = working, data, data.design
        axes, self._root = np.linalg.qr(working.whitening(data.fixed).T)
        values = copied(design, lambda block: working.whitening(block.T).T, workers)
        fixed, target = axes.T.copy(), working.whitening(working.values)
        self._n_rows = len(target)
        if len(target) > ROWS_A_COLUMN * (design.n_columns + len(fixed)):
            few, extra = compress(Design.of(values), np.vstack([fixed, target]), workers)
            values, fixed, target = few.read(few.columns).T, extra[:-1].copy(), extra[-1]
        self.fixed, level = fixed, fixed[0]
        self._levels = level.astype(values.dtype) @ values
        for span in design.spans:
            values[:, span] -= np.outer(level, self._levels[span])
        squares = np.einsum("ij,ij->j", values, values).astype(float)
        #: Of each part. Its coefficients' sampling variance is that of the noise, over this.
        self.information = design.per_feature(squares)
        self._scales = np.where(design.column_widths == 1, squares**-0.5, 1.0)
        values *= self._scales.astype(values.dtype)
        self._mixings: list[tuple[slice, Array]] = []
        for part in np.flatnonzero(design.widths > 1):
            span = slice(*design.starts[part : part + 2])
            sizes, turn = np.linalg.eigh(values[:, span].T.astype(float) @ values[:, span])
            mixing = turn / np.sqrt(np.maximum(sizes, 1e-12 * sizes[-1]) * len(sizes)) @ turn.T
            values[:, span] = values[:, span] @ mixing
            self._mixings.append((span, mixing))
        self.design = Design.of(values, design.starts)
        shares = working.whitening.precisions / working.whitening.precisions.sum()
        self._row_level, self._fixed_means = working.values @ shares, data.fixed @ shares
        self._column_means = design.correlate(shares[None])[0]
        self._level = float(level @ target)
        left = target - self._level * level
        self._spread = float(np.linalg.norm(left) / self._n_rows**0.5)
        self.response = gaussian_rows(left / np.linalg.norm(left) * len(left) ** 0.5)

    def model(self, prior: Prior, odds: Array, shares: Array) -> Model:
        model = Model.of(self.design, self.fixed[1:], self.response, prior, odds, shares)
        model = replace(model, fixed=self.fixed)
        return model if model.n_rows == self._n_rows else model.standing_for(self._n_rows)

    def coefs(self, whitened: Array) -> Array:
        """Along the last axis."""
        coefs = whitened * (self._spread * self._scales).astype(whitened.dtype)
        for span, mixing in self._mixings:
            coefs[..., span] = coefs[..., span] @ mixing
        return coefs

    def squares(self, whitened: Array, drawn: Array) -> Array:
        """Mean squares. Those of a part with several columns can only come from the draws."""
        is_lone = self.design.column_widths == 1
        return np.where(is_lone, whitened * (self._spread * self._scales) ** 2, drawn)

    def batch(self, whitened: Batch) -> Batch:
        response, covariance = self.working.response, self.working.covariance
        coefs, fixed = self.coefs(whitened.coefs), whitened.fixed * self._spread
        fixed[..., 0] += self._level - coefs @ self._levels
        total = whitened.parameters[:, :1] * self._spread**2
        parameters = np.tile(self.working.parameters, (len(coefs), 1))
        variances = np.empty((len(coefs), 0))
        if response.family.has_noise:
            parameters[:, :1] = total * (1 - covariance.shares.sum() / covariance.total)
            variances = total * covariance.ratios / covariance.total
        # These two are for a part that has the usual information.
        usual = total / np.median(self.information)
        noise = parameters[:, :1] if response.family.has_noise else 1.0
        monitors = np.hstack([whitened.monitors[:, :1] + np.log(usual / noise) / 2, usual])
        fixed = fixed @ np.linalg.inv(self._root).T
        if not response.family.has_noise:  # the level is that of the rows, as in the quick fit
            left = self._row_level - coefs @ self._column_means - fixed @ self._fixed_means
            fixed[..., 0] += left / self._fixed_means[0]
        return Batch(coefs, fixed, monitors, parameters, variances, whitened.included)


def unwhitened(whitened: Sampled, imputed: list[WhitenedRows], sink: Mapped) -> Sampled:
    squares, means, random_means = [], [], []
    for m, rows in enumerate(imputed):
        squares.append(rows.squares(whitened.squares[m], sink.moments(m)[1]))
        means.append(rows.coefs(whitened.means[m]))
        working, predicted = rows.working, []
        if working.response.study.random_effects:
            errors = working.errors(rows.data, means[m])
            predicted = working.covariance.predicted(working.whitening, errors)
        random_means.append(predicted)
    return Sampled(squares, means, None, whitened.converged, whitened.notes, random_means)
