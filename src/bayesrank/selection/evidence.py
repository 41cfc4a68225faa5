"""Is there any sign that the target depends on the features at all?

Ranks cannot say: some feature comes first even in pure noise. The check ignores the prior. In a
linear model of the family's scores, it looks for a few strong features, then for many weak ones.
Last, the likeliest are tested one by one in the family's own likelihood.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, logsumexp

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design
from bayesrank.design.blocks import Block
from bayesrank.design.weighting import Weighting
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.forward import ForwardSelection
from bayesrank.quickfit.whitened import WhitenedFit
from bayesrank.samplers.model import Model
from bayesrank.selection.linear import Linear, bends, linear_model
from bayesrank.selection.score_test import least_p_value

# A Bayes factor has mean one under pure noise, however hard a search looks for its terms.
LEAST_BAYES_FACTOR = 2.0
MATERIAL = 1.5  # an inflation that the sandwich's own error does not explain
ALIKE = 2.0  # the ratio of two inflations that one test can stand for
CANDIDATES, MOST_CHOSEN = 200, 16
CELLS_READ = 1 << 24
# A test at about 1%: at most 9 of 999 targets of noise do as well, or none of the first 199.
FIRST_TARGETS, TARGETS, MOST_BEATING = 199, 999, 9
ALPHA_OF_SINGLES, SINGLES = 0.01, 4  # the level for all parts together, and how many are tried


def _log_bayes_factor(fit: Array, width: Array | int, degrees: int) -> Array:
    """For models of `width` columns with R² = `fit`, under a mixture of g-priors."""
    g = degrees * 4.0 ** np.arange(-4, 2)[:, None]
    terms = width * np.log1p(g) + degrees * np.log1p(-np.minimum(fit, 1) * g / (1 + g))
    return logsumexp(-terms / 2, axis=0) - np.log(len(g))


def _stepwise_factors(
    fit: WhitenedFit, columns: Array, target: Array, start: list[int], most: int, degrees: int
) -> Array:
    """For each size, the log sum of the Bayes factors of the sets that a step weighs up.

    The search adds whitened `columns` to `start`, then removes them. The better direction counts.
    """
    best = np.full(most, -np.inf)
    selection, explained = ForwardSelection(columns, target, fit.basis), 0.0
    while (size := len(selection.chosen)) < most:
        gains = selection.gains()
        start = [j for j in start if gains[j] > 0]
        j = start.pop(0) if start else int(gains.argmax())
        if gains[j] <= 0:
            break
        best[size] = logsumexp(_log_bayes_factor(explained + gains[gains > 0], size + 1, degrees))
        explained += gains[j]
        selection.add(j)
    chosen = fit.projected_out(columns[selection.chosen])
    gram, along, kept = chosen @ chosen.T, chosen @ target, list(range(len(chosen)))
    while len(kept) > 1:
        inverse = np.linalg.pinv(gram[np.ix_(kept, kept)], hermitian=True)
        losses = (inverse @ along[kept]) ** 2 / np.diag(inverse)
        summed = logsumexp(_log_bayes_factor(explained - losses, len(kept) - 1, degrees))
        explained -= losses.min()
        kept.pop(int(losses.argmin()))
        best[len(kept) - 1] = max(best[len(kept) - 1], summed)
    return best


def _sparse_log_bayes_factor(
    model: Linear, target: Array, along: Array, fits: Array, likely: Array
) -> float:
    """A lower bound: the terms of single features, and of the small sets that a search meets."""
    design, degrees = model.design, model.n_rows - len(model.fit.basis)
    singles = logsumexp(_log_bayes_factor(fits, design.widths, degrees)) - np.log(len(fits))
    most = min(MOST_CHOSEN, design.n_columns, degrees // 2)
    if most < 2 or singles > 10:
        return float(singles)
    count = max(most, min(CANDIDATES, CELLS_READ // design.n_rows))
    columns = np.union1d(np.argsort(-(along**2) * design.column_widths)[:count], likely)
    values = design.read(columns)
    starts: list[list[int]] = [[], np.searchsorted(columns, likely).tolist()]
    factors = [_stepwise_factors(model.fit, values, target, s, most, degrees) for s in starts]
    sizes, p = np.arange(2, most + 1), design.n_columns
    log_priors = gammaln(sizes + 1) + gammaln(p - sizes + 1) - gammaln(p + 1)
    log_priors -= np.log(sizes * (sizes - 1))
    sets = logsumexp(np.max(factors, axis=0)[1:] + log_priors)
    return float(np.logaddexp(singles, sets) - np.log(2))


def _total_squares(block: Block, vectors: Array) -> Array:
    return (block.correlate(vectors) ** 2).sum(axis=1, dtype=np.float64)


def _summed_squares(design: Design, vectors: Array, workers: Workers) -> Array:
    parts = design.map_columns(_total_squares, lambda _: (vectors,), workers, np.float32)
    return np.sum(list(parts), axis=0)


def _beats_noise(
    model: Linear,
    observed: float,
    rng: np.random.Generator,
    workers: Workers,
) -> bool:
    """Whether the squared correlations add up to more than they do for targets of pure noise."""
    design, beating = model.design, 0
    for span in spans(TARGETS, min(FIRST_TARGETS, CELLS_READ // design.n_rows)):
        noise = rng.standard_normal((span.stop - span.start, design.n_rows))
        if model.strata is not None:
            noise = Weighting(strata=model.strata).centred(noise.T).T
        noise = model.fit.projected_out(noise)
        lengths = (noise**2).sum(axis=1)
        if model.n_rows > design.n_rows:  # the rows that compression left out
            lengths += rng.chisquare(model.n_rows - design.n_rows, len(noise))
        unit = (noise / np.sqrt(lengths)[:, None]).astype(np.float32)
        beating += int((_summed_squares(design, unit, workers) >= observed).sum())
        if beating > MOST_BEATING or (not beating and span.stop >= FIRST_TARGETS):
            break
    return beating <= MOST_BEATING


def _favourites(squares: Array) -> Array:
    """The columns of the largest posterior mean β²."""
    return np.argsort(-squares)[: MOST_CHOSEN // 2]


class _Screen:
    """The correlations of the `tested` parts' columns with the target, after adjusting."""

    def __init__(self, model: Model, tested: Array, workers: Workers) -> None:
        self.model = linear_model(replace(model, design=model.design.of_features(tested)))
        self.workers, design, errors = workers, self.model.design, self.model.fit.errors
        squares = (errors**2).sum(axis=1, keepdims=True) + self.model.hidden_squares
        self.targets = errors / np.maximum(np.sqrt(squares), 1e-9)
        self.along = design.correlate(self.targets, workers)
        #: (predictor, part): the share of variance that a part explains alone.
        self.fits = design.per_feature(self.along**2) * design.widths

    def has_evidence(self, likely: Array, inflation: float, rng: np.random.Generator) -> bool:
        """The `likely` columns only suggest where to search. Rows count for less by `inflation`."""
        inflation = inflation if inflation > MATERIAL else 1.0
        count = max(round(self.model.n_rows / inflation), len(self.model.fit.basis) + 2)
        fewer = replace(self.model, n_rows=count)
        factors = [
            _sparse_log_bayes_factor(fewer, *rows, likely)
            for rows in zip(self.targets, self.along, self.fits, strict=True)
        ]
        if logsumexp(factors) - np.log(len(factors)) > np.log(LEAST_BAYES_FACTOR):
            return True
        observed = float((self.along**2).sum(axis=1).mean()) / inflation
        return _beats_noise(self.model, observed, rng, self.workers)


@dataclass(frozen=True)
class Evidence:
    is_found: bool  # that any feature matters
    alone: Array  # the share of the target's variance that each feature explains by itself


def weigh_evidence(
    posterior: Posterior,
    by_design: Array,
    is_sure: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> Evidence:
    """`by_design` inflates each feature's variance, beyond what the test allows for.

    No test is needed if a feature `is_sure` to matter. Terms that were picked from many would pass
    for evidence, so they bring their own verdict.
    """
    data, model = posterior.data, posterior.sampled_models[0]
    tested = np.flatnonzero(~data.parts_where(lambda term: term.is_chosen))
    screen = _Screen(model, tested, workers)
    fits = np.zeros(model.design.n_features)
    fits[tested] = screen.fits.mean(axis=0)
    alone = fits[: len(data.names)]
    if is_sure or data.has_evident_terms:
        return Evidence(True, alone)
    sizes = model.design.importance(posterior.sampled.squares[0])
    singles = np.union1d(*(tested[np.argsort(-each[tested])[:SINGLES]] for each in (fits, sizes)))
    level = ALPHA_OF_SINGLES / len(tested)
    inflation = posterior.inflation * by_design
    inflation = np.append(inflation, inflation[[each[0] for each in data.credit.added]])[tested]
    # The test has one inflation, that of the surest part, and leaves out those with far more.
    common = float(inflation[np.argmax(fits[tested] / inflation)])
    squares, is_alike = posterior.sampled.squares[0], inflation < ALIKE * common
    # A leader that is left out is adjusted for, or its effect would be noise to the others.
    adjusted = np.intersect1d(_favourites(squares), model.design.columns_of(tested[~is_alike]))
    fixed = [model.design.read(adjusted)] if len(adjusted) else []
    if posterior.independent is None and len(bent := bends(data.response, data.imputed[0].fixed)):
        fixed.append(bent)
    if fixed or not is_alike.all():
        model, tested = replace(model, fixed=np.vstack([model.fixed, *fixed])), tested[is_alike]
        screen = _Screen(model, tested, workers)
    likely = _favourites(squares[model.design.columns_of(tested)])
    is_found = screen.has_evidence(likely, common, rng) or least_p_value(data, singles) < level
    return Evidence(is_found, alone)
