"""Is there any sign that the target depends on the features at all?

Ranks cannot say: some feature comes first even in pure noise. The check ignores the prior, and is
made in a linear model of the family's scores. It looks for a few strong features, then for many
weak ones.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln, logsumexp

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.design.weighting import Weighting
from bayesrank.samplers.model import Model
from bayesrank.selection.independent import Linear, independent

# A Bayes factor has mean one under pure noise, however hard a search looks for its terms.
LEAST_BAYES_FACTOR = 2.0
MATERIAL = 1.5  # an inflation that the sandwich's own error does not explain
CANDIDATES, MOST_CHOSEN = 200, 16
# A test at about 1%: at most 9 of 999 targets of noise do as well, or none of the first 199.
FIRST_TARGETS, TARGETS, MOST_BEATING = 199, 999, 9


def _log_bayes_factor(fit: Array, width: Array | int, degrees: int) -> Array:
    """For models of `width` columns with R² = `fit`, under a mixture of g-priors."""
    g = degrees * 4.0 ** np.arange(-4, 2)[:, None]
    terms = width * np.log1p(g) + degrees * np.log1p(-np.minimum(fit, 1) * g / (1 + g))
    return logsumexp(-terms / 2, axis=0) - np.log(len(g))


def _stepwise_factors(
    gram: Array, along: Array, start: list[int], most: int, degrees: int
) -> Array:
    """For each size, the log sum of the Bayes factors of the sets that a step weighs up.

    The search adds columns to `start`, then removes them. The better direction counts.
    """
    best = np.full(most, -np.inf)
    chosen: list[int] = []
    left, scores, fit = gram.copy(), along.copy(), 0.0
    while len(chosen) < most:
        lengths = np.diag(left)
        gains = np.where(lengths > 1e-6 * np.diag(gram) + 1e-12, scores**2, 0) / (lengths + 1e-12)
        start = [j for j in start if gains[j] > 0]
        j = start.pop(0) if start else int(gains.argmax())
        if gains[j] <= 0:
            break
        fits = fit + gains[gains > 0]
        best[len(chosen)] = logsumexp(_log_bayes_factor(fits, len(chosen) + 1, degrees))
        fit += gains[j]
        chosen.append(j)
        column = left[j] / lengths[j]
        scores, left = scores - scores[j] * column, left - np.outer(left[j], column)
    while len(chosen) > 1:
        inverse = np.linalg.pinv(gram[np.ix_(chosen, chosen)], hermitian=True)
        losses = (inverse @ along[chosen]) ** 2 / np.diag(inverse)
        summed = logsumexp(_log_bayes_factor(fit - losses, len(chosen) - 1, degrees))
        fit -= losses.min()
        chosen.pop(int(losses.argmin()))
        best[len(chosen) - 1] = max(best[len(chosen) - 1], summed)
    return best


def _sparse_log_bayes_factor(
    model: Linear, basis: Array, target: Array, along: Array, fits: Array, likely: Array
) -> float:
    """A lower bound: the terms of single features, and of the small sets that a search meets."""
    design, degrees = model.design, model.n_rows - basis.shape[1]
    singles = logsumexp(_log_bayes_factor(fits, design.widths, degrees)) - np.log(len(fits))
    most = min(MOST_CHOSEN, design.n_columns, degrees // 2)
    if most < 2 or singles > 10:
        return float(singles)
    count = max(most, min(CANDIDATES, (1 << 24) // design.n_rows))
    columns = np.union1d(np.argsort(-(along**2) * design.column_widths)[:count], likely)
    values = design.read(columns)
    values = values - (values @ basis) @ basis.T
    gram, along = values @ values.T, values @ target
    starts: list[list[int]] = [[], np.searchsorted(columns, likely).tolist()]
    factors = np.max([_stepwise_factors(gram, along, s, most, degrees) for s in starts], axis=0)
    sizes, p = np.arange(2, most + 1), design.n_columns
    log_priors = gammaln(sizes + 1) + gammaln(p - sizes + 1) - gammaln(p + 1)
    log_priors -= np.log(sizes * (sizes - 1))
    sets = logsumexp(factors[1:] + log_priors)
    return float(np.logaddexp(singles, sets) - np.log(2))


def _total_squares(block: Block, vectors: Array) -> Array:
    return (block.correlate(vectors) ** 2).sum(axis=1, dtype=np.float64)


def _summed_squares(design: Design, vectors: Array, workers: Workers) -> Array:
    parts = design.map_columns(_total_squares, lambda _: (vectors,), workers, np.float32)
    return np.sum(list(parts), axis=0)


def _beats_noise(
    model: Linear,
    basis: Array,
    observed: float,
    rng: np.random.Generator,
    workers: Workers,
) -> bool:
    """Whether the squared correlations add up to more than they do for targets of pure noise."""
    design, beating = model.design, 0
    for span in spans(TARGETS, min(FIRST_TARGETS, (1 << 24) // design.n_rows)):
        noise = rng.standard_normal((span.stop - span.start, design.n_rows))
        if model.strata is not None:
            noise = Weighting(strata=model.strata).centred(noise.T).T
        noise -= (noise @ basis) @ basis.T
        lengths = (noise**2).sum(axis=1)
        if model.n_rows > design.n_rows:  # the rows that compression left out
            lengths += rng.chisquare(model.n_rows - design.n_rows, len(noise))
        unit = (noise / np.sqrt(lengths)[:, None]).astype(np.float32)
        beating += int((_summed_squares(design, unit, workers) >= observed).sum())
        if beating > MOST_BEATING or (not beating and span.stop >= FIRST_TARGETS):
            break
    return beating <= MOST_BEATING


class Screen:
    """The correlations of every column with the target, after adjusting."""

    def __init__(self, model: Linear, workers: Workers) -> None:
        self.model, self.workers, design = model, workers, model.design
        self.basis = np.linalg.qr(self.model.fixed.T)[0]
        targets = self.model.scores - (self.model.scores @ self.basis) @ self.basis.T
        squares = (targets**2).sum(axis=1, keepdims=True) + self.model.hidden_squares
        self.targets = targets / np.maximum(np.sqrt(squares), 1e-9)
        self.along = design.correlate(self.targets, workers)
        #: (predictor, feature): the share of variance that a feature explains alone.
        self.fits = design.per_feature(self.along**2) * design.widths

    def has_evidence(self, squares: Array, inflation: float, rng: np.random.Generator) -> bool:
        """`squares`, the posterior mean of each β², only suggests where to search.

        The rows count for less by `inflation`.
        """
        inflation = inflation if inflation > MATERIAL else 1.0
        count = max(round(self.model.n_rows / inflation), self.basis.shape[1] + 2)
        fewer = replace(self.model, n_rows=count)
        factors = [
            _sparse_log_bayes_factor(fewer, self.basis, *rows, favourites(squares))
            for rows in zip(self.targets, self.along, self.fits, strict=True)
        ]
        if logsumexp(factors) - np.log(len(factors)) > np.log(LEAST_BAYES_FACTOR):
            return True
        observed = float((self.along**2).sum(axis=1).mean())
        observed /= inflation
        return _beats_noise(self.model, self.basis, observed, rng, self.workers)


def favourites(squares: Array) -> Array:
    """The columns of the largest posterior mean β²."""
    return np.argsort(-squares)[: MOST_CHOSEN // 2]


def screen_of(
    model: Model, tested: Array, workers: Workers, adjusted: Array | None = None
) -> Screen:
    """`tested` are features, and `adjusted` are columns."""
    if adjusted is not None and len(adjusted):
        model = replace(model, fixed=np.vstack([model.fixed, model.design.read(adjusted)]))
    return Screen(independent(replace(model, design=model.design.of_features(tested))), workers)
