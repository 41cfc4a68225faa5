"""Each feature's own association with the target, given the adjusted columns.

A column is regressed on the scores of a model without features, which for a numeric target or two
classes gives the usual t test. Variances are moderated across the columns (Smyth 2004). If rows
come in units, their totals give the variance instead. The z-scores are then shrunk by a mixture of
normal priors that is fitted to all of them (Stephens 2017).
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, digamma, ndtri, polygamma, softmax, stdtr

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design.blocks import Block
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.whitened import WhitenedFit
from bayesrank.study import Whitening
from bayesrank.terms.dataset import Dataset, Imputed

FEWEST_MODERATED = 50  # columns
PRIOR_DEGREES = np.geomspace(0.05, 1e4, 200)
LEAST_SPREAD, SPREAD_STEP = 1.5, 1.5  # of the effects that matter, in standard errors
NULL_COUNT, EM_STEPS = 2.0, 100
#: Correlated features can all look a little large by chance. So no more are taken to matter than
#: this many times those that Benjamini and Hochberg's rule finds at this rate, and one.
TIMES_FOUND, RATE = 4.0, 0.1


class _Tests(NamedTuple):
    """As (direction, column)."""

    t: Array
    degrees: Array
    correlations: Array


def _null_fit(data: Dataset, imputed: Imputed) -> tuple[WhitenedFit, Array]:
    """The unshrunk columns, and orthonormal (direction, row) in which the target departs."""
    study = data.response.study
    covariance = study.covariance and replace(study.covariance, effects=(), ratios=())
    plain = replace(data.response, study=replace(study, random_effects=(), covariance=None))
    model = QuickModel.empty(plain, imputed.fixed).settled()
    scores = (
        model.errors[None] if model.family.has_noise else model.derivatives()[0] / study.weights
    )
    whitening = covariance.whitening(study.weights) if covariance else Whitening(study.weights)
    fit = WhitenedFit.least_squares(whitening, imputed.fixed, scores[0])
    return fit, fit.new_directions(model.centred(scores))[-plain.n_free :]


def _moderated(variances: Array, degrees: float) -> tuple[Array, float]:
    """Towards their common level, by as many degrees of freedom as their likeness is worth."""
    if len(variances) < FEWEST_MODERATED:
        return variances, degrees
    logs = np.log(np.maximum(variances, 1e-5 * np.median(variances) + 1e-300))
    spread = logs.var(ddof=1) - polygamma(1, degrees / 2)
    more = PRIOR_DEGREES[np.abs(polygamma(1, PRIOR_DEGREES / 2) - spread).argmin()]
    level = logs.mean() - digamma(degrees / 2) + digamma(more / 2) + np.log(degrees / more)
    return (more * np.exp(level) + degrees * variances) / (more + degrees), degrees + more


def _sums(block: Block, fit: WhitenedFit, directions: Array, units: Array | None) -> Array:
    """(k, column): the squares, the products with each direction, and any units' variances."""
    columns = fit.residualised(block.dense().T)
    along, found = directions @ columns.T, [np.einsum("ij,ij->i", columns, columns)]
    if units is None:
        return np.vstack([*found, along])
    left = columns - along.T @ directions
    leverage = fit.leverage + (directions**2).sum(axis=0)
    for each in directions:
        totals = sparse.csr_array((each, (np.arange(len(each)), units)))
        # The share of a unit's total that the fit takes, if its errors are one and the same.
        level = sparse.csr_array((fit.whitening.roots, (np.arange(len(each)), units)))
        sizes = np.bincount(units, fit.whitening.precisions)
        taken = ((np.vstack([fit.basis, directions]) @ level) ** 2).sum(axis=0) / sizes
        taken = np.maximum(
            taken, np.bincount(units, leverage * each**2) / (totals**2).sum(axis=0).clip(1e-300)
        )
        found.append((left @ totals) ** 2 @ (1 / np.maximum(1 - taken, 0.05)))
    return np.vstack([found[0], along, *found[1:]])


def _units(data: Dataset) -> Array | None:
    """Rows with sampling weights are each a unit."""
    study = data.response.study
    if study.related is None and (study.weights != study.copies).any():
        return np.arange(len(study.weights))
    return study.related


def _tests(data: Dataset, imputed: Imputed, workers: Workers) -> _Tests:
    (fit, directions), units, design = _null_fit(data, imputed), _units(data), imputed.design
    parts = design.map_columns(_sums, lambda _: (fit, directions, units), workers)
    squares, *rest = np.hstack(list(parts))
    along, study = np.array(rest[: len(directions)]), data.response.study
    correlations = along / np.sqrt(np.maximum(squares, 1e-300))
    used = len(fit.basis) + len(directions) + study.stratum_codes.max()
    if units is None:
        degrees = max((study.summarised_rows or study.copies.sum()) - used, 1)
        variances = np.maximum(squares - (along**2).sum(axis=0), 1e-12 * squares + 1e-300) / degrees
        in_units = design.scale**-2.0  # of the columns that were not encoded
        is_plain, all_degrees = design.scale != 1, np.full(along.shape, float(degrees))
        moderated, all_degrees[:, is_plain] = _moderated((variances * in_units)[is_plain], degrees)
        variances[is_plain] = moderated / in_units[is_plain]
        return _Tests(along / np.sqrt(variances), all_degrees, correlations)
    shares = np.array([np.bincount(units, each**2) for each in directions])
    degrees = np.maximum(1 / (shares**2).sum(axis=1, keepdims=True) - 1 - len(directions), 1)
    t = along / np.sqrt(np.maximum(rest[len(directions) :], 1e-300))
    return _Tests(t, np.broadcast_to(degrees, t.shape), correlations)


def _z_scores(tests: _Tests) -> Array:
    """With the same tails, or where those underflow by Wallace's approximation."""
    tails = stdtr(tests.degrees, -np.abs(tests.t))
    far = np.sqrt(tests.degrees * np.log1p(tests.t**2 / tests.degrees))
    return np.sign(tests.t) * np.where(tails > 1e-290, -ndtri(np.maximum(tails, 1e-290)), far)


def _adjusted(p_values: Array) -> Array:
    order = np.argsort(-p_values)
    rates = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    return np.minimum.accumulate(rates)[np.argsort(order)]


def _memberships(squares: Array, widths: Array, variances: Array, most: float) -> Array:
    """(feature, variance). The first is no effect, and the others' prior is at most `most`."""
    logs = -(widths[:, None] * np.log1p(variances) + squares[:, None] / (1 + variances)) / 2
    fits, shares = softmax(logs, axis=1), np.full(len(variances), most / len(variances))
    shares[0] += 1 - shares.sum()
    for _ in range(EM_STEPS):
        counts = shares * (1 / (fits @ shares) @ fits) + 1 / len(shares)
        counts[0] += NULL_COUNT
        mattering = min(counts[1:].sum() / counts.sum(), most)
        shares = np.append(1 - mattering, mattering * counts[1:] / counts[1:].sum())
    return fits * shares / (fits @ shares)[:, None]


@dataclass(frozen=True)
class Associations:
    z: Array  # (direction, column)
    errors: Array  # the standard errors of the correlations, on Fisher's scale
    owners: Any  # (column, feature), sparse
    variances: Array  # of the prior's normal parts, in standard errors
    memberships: Array  # (feature, part)
    q_values: Array  # Benjamini and Hochberg's adjusted p-values

    @classmethod
    def of(cls, data: Dataset, workers: Workers) -> "Associations":
        tests = [_tests(data, each, workers) for each in data.imputed]
        scores = np.array(list(map(_z_scores, tests)))
        z = scores.mean(axis=0)
        if len(tests) > 1:  # Rubin's rule
            z /= np.sqrt(1 + (1 + 1 / len(tests)) * scores.var(axis=0, ddof=1))
        sizes = np.arctanh(np.mean([e.correlations for e in tests], axis=0).clip(-0.9999, 0.9999))
        errors = np.abs(sizes) / np.maximum(np.abs(z), 1e-9)
        design, credit = data.design, data.credit
        parts = design.per_column(np.arange(design.n_features))
        places = [(j, f) for j, part in enumerate(parts.tolist()) for f in credit.features_of(part)]
        owners = sparse.csr_array((np.ones(len(places)), tuple(zip(*places, strict=True))))
        squares, widths = (z**2).sum(axis=0) @ owners, len(z) * owners.sum(axis=0)
        q_values = _adjusted(chdtrc(widths, squares))
        count = np.log(max(2 * np.sqrt(squares.max()) / LEAST_SPREAD, 2)) / np.log(SPREAD_STEP)
        variances = np.append(0, (LEAST_SPREAD * SPREAD_STEP ** np.arange(count + 1)) ** 2)
        most = min((TIMES_FOUND * (q_values <= RATE).sum() + 1) / (len(squares) + 1), 0.9)
        memberships = _memberships(squares, widths, variances, most)
        return cls(z, errors, owners, variances, memberships, q_values)

    def of_features(self, features: Array) -> "Associations":
        owners = self.owners[:, features]
        columns = np.flatnonzero(owners.sum(axis=1))
        own = self.z[:, columns], self.errors[:, columns], owners[columns]
        return Associations(
            *own, self.variances, self.memberships[features], self.q_values[features]
        )

    @property
    def prob_matters(self) -> Array:
        return 1 - self.memberships[:, 0]

    @property
    def signs(self) -> Array:
        """Of a lone column's association with one predictor, or else zero."""
        is_lone = (self.owners.sum(axis=0) == 1) & (len(self.z) == 1)
        return np.where(is_lone, np.sign(self.z[0]) @ self.owners, 0).astype(np.int64)

    def _shares(self, effects: Array) -> Array:
        """(draw, feature), from (draw, direction, column) effects in standard errors."""
        odds = (np.sinh(np.minimum(np.abs(effects) * self.errors, 10)) ** 2).mean(
            axis=1
        ) @ self.owners
        return odds / (1 + odds)

    @property
    def _first_owners(self) -> Array:
        return self.owners.indices[self.owners.indptr[:-1]]

    def means(self) -> Array:
        """Near enough to the posterior means of `draws`, and without their noise."""
        kept, memberships = self.variances / (1 + self.variances), self.memberships
        shares = [self._shares(np.sqrt((k * self.z) ** 2 + k)[None])[0] for k in kept]
        return (memberships * np.transpose(shares)).sum(axis=1)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """(draw, feature): the share of the target's variance that each explains by itself."""
        ends = np.cumsum(self.memberships, axis=1)[:, :-1].T.astype(np.float32)
        chances, parts = (
            rng.random((count, ends.shape[1]), np.float32),
            np.zeros((count, ends.shape[1]), np.int8),
        )
        for end in ends:
            parts += chances > end
        kept = (self.variances / (1 + self.variances)).astype(np.float32)[
            parts[:, None, self._first_owners]
        ]
        noise = rng.standard_normal((count, *self.z.shape), np.float32)
        return self._shares(kept * self.z.astype(np.float32) + np.sqrt(kept) * noise)
