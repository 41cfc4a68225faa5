"""Importance as a feature's Shapley share of the target's variance.

The leaders divide the variance of their fit. Any other feature keeps that of its own part, as if it
were uncorrelated with the rest. In each draw, all are then scaled to add up to R².
"""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers, spans
from bayesrank.design import Design
from bayesrank.measures.base import Measure, Measured
from bayesrank.measures.shapley import Game
from bayesrank.posterior.posterior import Posterior
from bayesrank.study.resampling import Resampling

MOST_GRAM_CELLS = 2e7  # parts × columns²
WORK = 1.2e10  # orders × (columns + OVERHEAD)³
OVERHEAD, MOST_ORDERS, MOST_BUNDLES, MOST_REDRAWS, REDRAW_ORDERS = 70, 6000, 500, 250, 8
ROUGH_DRAWS = 600


def _players(design: Design, parts: Array, sizes: Array) -> Array:
    """The places of the largest of these parts that there is room for, ascending."""
    order = np.argsort(-sizes, kind="stable")
    cells = np.arange(1, len(parts) + 1) * np.cumsum(design.widths[parts[order]]) ** 2.0
    return np.sort(order[cells <= MOST_GRAM_CELLS])


def _grams(design: Design, fixed: Array, weights: Array, resampling: Resampling) -> Array:
    """(bundle, column, column), with the unshrunk columns first."""
    grams, width = [], len(fixed) + design.n_columns
    for span in spans(
        resampling.count, int(MOST_GRAM_CELLS * resampling.count / width / len(weights))
    ):
        rows = np.flatnonzero((span.start <= resampling.bundles) & (resampling.bundles < span.stop))
        part = design if len(rows) == len(weights) else design.on_rows(rows)
        values = np.vstack([fixed[:, rows], part.read(np.arange(design.n_columns))]).T
        values = values * np.sqrt(weights[rows, None])
        bundles = resampling.bundles[rows]
        grams += [(own := values[bundles == b]).T @ own for b in range(span.start, span.stop)]
    return np.array(grams)


def _centred(gram: Array) -> Array:
    """From one whose first column is the intercept's, and whose weights may have any total."""
    return (gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]) / gram[0, 0]


def _gains(
    game: Game,
    grams: Array,
    coefs: Array,
    orders: Array,
    redraws: Array,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Array, Array, Array]:
    """Each of the (redraw, bundle) weights gives some draws another covariance of the columns.

    A few orders are enough for the change that this makes. Chance correlations lend a weak feature
    some of a strong one's share, and a redraw lends it as much again. So the mean change is also
    the sample's bias. The draws are freed of that, and it is given with the orders' errors.
    """
    whole = _centred(grams.sum(axis=0))
    gains, errors = game.mean_gains(whole, orders, coefs, workers)
    few = rng.random((len(redraws), REDRAW_ORDERS // 2, game.n_features)).argsort(axis=2)
    few = np.concatenate([few, game.n_features - 1 - few], axis=1)

    def redraw(at: int) -> Array:
        own, gram = slice(at, None, len(redraws)), _centred(np.tensordot(redraws[at], grams, 1))
        change = game.gains(gram, few[at], coefs[own]) - game.gains(whole, few[at], coefs[own])
        gains[own] += change
        return np.asarray(change.mean(axis=0))

    changes = np.array(list(workers.map(redraw, range(min(len(redraws), len(coefs))))))
    bias = np.zeros(len(errors))
    if len(changes) > 1:
        mean, doubt = changes.mean(axis=0), changes.var(axis=0, ddof=1) / len(changes)
        bias = mean * np.maximum(1 - doubt / (mean**2 + 1e-300), 0)
        bias = np.minimum(bias, gains.mean(axis=0) - mean)
        gains -= mean + bias
    gains += errors * rng.standard_normal(gains.shape)  # so that intervals allow for it
    return np.maximum(gains, 0), errors, bias


def _dealt(explained: Array, variances: Array, rng: np.random.Generator) -> Array:
    """A value of R² for each draw. They rise with its fit's variance, as the spreads allow."""
    logs = np.log(variances + 1e-300)
    apart = max(logit(np.clip(explained, 1e-12, 1 - 1e-12)).var() - logs.var(), 0) ** 0.5
    places = (logs + apart * rng.standard_normal(logs.shape)).ravel().argsort().argsort()
    return np.quantile(explained, (places + 0.5) / places.size, method="hazen").reshape(logs.shape)


def measure_shares(
    posterior: Posterior, effort: float, rng: np.random.Generator, workers: Workers
) -> Measured:
    """With an `effort` below 1, from fewer draws and orders."""
    step = 1 if effort == 1 else posterior.draws.count // ROUGH_DRAWS + 1
    imputed, study, credit = posterior.data.imputed, posterior.data.response.study, posterior.credit
    leading = replace(posterior.leading, coefs=posterior.leading.coefs[:, ::step])
    tracked = posterior.draws.tracked
    design = imputed[0].design.of_features(leading.parts)
    coefs = posterior.data.response.contrasts(leading.coefs)
    sizes = design.importance((coefs[..., leading.n_adjusters :] ** 2).sum(axis=2))
    owners = [credit.features_of(part) for part in leading.parts.tolist()]
    kept = np.flatnonzero([np.isin(each, tracked).all() for each in owners])
    kept = kept[_players(design, kept, sizes.mean(axis=(0, 1))[kept])]
    players = np.unique(np.array([f for at in kept for f in owners[at]], int))
    slots, gains = np.searchsorted(tracked, players), posterior.squared_effects(tracked, step)
    first, errors = np.zeros(gains.shape[:2]), np.zeros(credit.n_features)
    lent = np.zeros((len(gains), gains.shape[2]))
    if len(kept):
        ends = np.searchsorted(players, [(owners[at][0], owners[at][-1]) for at in kept])
        unshrunk = np.full((leading.n_adjusters, 2), len(players))
        game = Game(len(players), np.vstack([unshrunk, ends.repeat(design.widths[kept], axis=0)]))
        columns = np.append(np.arange(len(unshrunk)), len(unshrunk) + design.columns_of(kept))
        count = min(effort * WORK / (len(columns) + OVERHEAD) ** 3, MOST_ORDERS) / len(imputed)
        orders = game.orders(int(count), rng)
        most = int(np.clip(effort * MOST_GRAM_CELLS / 2 / len(columns) ** 2, 20, MOST_BUNDLES))
        resampling = Resampling(study.related, study.copies, most, rng)
        n_redraws = int(np.clip(count / 4, 20 / len(imputed) + 1, effort * MOST_REDRAWS))
        if posterior.widening is None:
            n_redraws = 0
        for at in kept:
            gains[..., np.searchsorted(tracked, owners[at])] -= sizes[..., at, None]
        np.maximum(gains, 0, out=gains)
        for m, each in enumerate(imputed):
            columns_in_play = each.design.of_features(leading.parts[kept])
            grams = _grams(columns_in_play, each.fixed, study.weights, resampling)
            own = coefs[m][..., columns].astype(np.float32)
            found, error, bias = _gains(
                game, grams, own, orders, resampling.weights(n_redraws), rng, workers
            )
            gains[m][:, slots] += found[:, :-1]
            lent[m, slots] = bias[:-1]
            first[m], errors[players] = found[:, -1], error[:-1]
    means = posterior.importances.copy()
    means[:, tracked] = 0
    totals = gains.sum(axis=2) + first + means.sum(axis=1, keepdims=True)
    scales = _dealt(posterior.explained, totals, rng) / np.maximum(totals, 1e-300)
    gains *= scales[..., None]
    means *= scales.mean(axis=1, keepdims=True)
    # The estimate is the sample's own share, as other programs give it.
    own = np.maximum(gains.mean(axis=1) + lent * scales.mean(axis=1, keepdims=True), 0)
    own *= (gains.mean(axis=1).sum(axis=1) / np.maximum(own.sum(axis=1), 1e-300))[:, None]
    means[:, tracked] = own
    return Measured(tracked, gains, means, errors * scales.mean())


def _compute(posterior: Posterior, rng: np.random.Generator, workers: Workers) -> Measured:
    measured, n_leading = measure_shares(posterior, 1, rng, workers), len(posterior.leading.parts)
    text = (
        "Importance is each feature's share of the outcome's variance. Sampling the orders of "
        f"entry left a Monte Carlo error of at most {np.max(measured.errors):.1g} in any share."
    )
    if posterior.data.adjusted:
        text += " The adjusted columns entered first, so the shares add up to R² less theirs."
    if n_leading < posterior.data.design.n_features:
        text += (
            f" Only the {n_leading:,} largest effects divided their credit. Any other "
            "feature has just its own effect, as if it were uncorrelated with the rest."
        )
    return replace(measured, notes=(Note("shares", text),))


SHARE = Measure(
    "share",
    title="Share of outcome",
    heading="share",
    suffix="of the outcome's variation",
    meaning="The feature's Shapley share of the outcome's variance. Correlated features divide it.",
    definition="its Shapley share of the outcome's variance, which is its mean gain in R² over "
    "sampled orders of entry (Lindeman, Merenda and Gold)",
    compute=_compute,
    is_fraction=True,
)
