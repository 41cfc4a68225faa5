"""Intervals for new rows: of the expected value or risk, and of a new observation."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtr, ndtri

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank.draws.kept import find, interval_ends, ordered_quantiles
from bayesrank.families import Family
from bayesrank.results.contents import Contents
from bayesrank.results.model_draws import INTERVAL_DRAWS, ModelDraws
from bayesrank.results.noise import SCORES, Scale, amounts_of, scale_of
from bayesrank.results.placing import Placed, family_of, predictor_of

MIDDLE = len(SCORES) // 2


def normal_scores(count: int, seed: int) -> Array:
    """Evenly spread and shuffled, so that an interval is the same each time."""
    return np.random.default_rng(seed).permutation(ndtri((np.arange(count) + 0.5) / count))


def _from_missing(contents: Contents, rows: Placed) -> Array:
    """A value that was filled in leaves its feature's part in doubt, but for what predicted it."""
    encoder, draws = predictor_of(contents).encoder, contents.draws
    features = contents.terms.feature.reshape(len(encoder.centres), -1)[:, 0]
    variances = np.zeros(rows.source.n_rows)
    for j, is_missing in rows.new.gaps().items():
        term = encoder.first_terms[j]
        if features[term] < 0:  # an adjusted column, whose terms are in units of their spread
            own = encoder.terms_of([j])
            means, units = (
                each.reshape(len(features), -1)[own, 0]
                for each in (predictor_of(contents).means, contents.terms.unit)
            )
            size = np.sum((means / np.where(units > 0, units, np.inf)) ** 2)
        elif (slot := find(draws.tracked, features[[term]])[0]) >= 0:
            size = np.mean(draws.effects[..., slot].astype(float) ** 2)
        else:
            continue
        variances += is_missing * size * contents.effect_unit**2 * encoder.filler.left_of(term)
    return variances


def with_all_doubt(contents: Contents, rows: Placed) -> Placed:
    """Refuses a ranking that lacks what its intervals need."""
    predictor = predictor_of(contents)
    is_old = any(each.labels and not len(each.left) for each in predictor.random_effects)
    is_old |= predictor.baseline is not None and not len(predictor.baseline.variances)
    if is_old or (predictor.noise is None and scale_of(family_of(contents)) is not None):
        raise InputError(
            f"Intervals for new rows need what bayesrank {contents.facts.version} did not save. "
            "Rank the data again."
        )
    return replace(rows, doubt=rows.doubt + _from_missing(contents, rows))


def _sorted(values: Array) -> Array:
    """From (draw, ...) to (..., draw)."""
    return np.sort(np.ascontiguousarray(np.moveaxis(values, 0, -1)))


def _at(curves: Array, levels: Array) -> Array:
    """Each row's quantile at its own level, from (row, score)."""
    places = np.interp(ndtri(np.clip(levels, 0, 1)), SCORES, np.arange(len(SCORES)))
    below, rows = np.minimum(places.astype(int), len(SCORES) - 2), np.arange(len(curves))
    return curves[rows, below] + (places - below) * (curves[rows, below + 1] - curves[rows, below])


def _level_of(curves: Array, values: Array) -> Array:
    """The reverse of `_at`."""
    below = np.clip((curves < values[:, None]).sum(axis=1) - 1, 0, len(SCORES) - 2)
    low, high = (curves[np.arange(len(curves)), below + step] for step in (0, 1))
    share = np.clip((values - low) / np.maximum(high - low, 1e-300), 0, 1)
    return ndtr(SCORES[below] + share * (SCORES[1] - SCORES[0]))


def _new_curves(model: ModelDraws, family: Family, scale: Scale, eta: Array) -> Array:
    """(row, score): quantiles of the error plus the expected value, joined as normal ones would."""
    assert model.predictor.noise is not None
    means = amounts_of(family).link.mean(eta[:, -1:], model.parameters)[:, 0]
    means = ordered_quantiles(_sorted(scale.of_means(model.predictor.tamed(means))), ndtr(SCORES))
    errors = model.predictor.noise.near(means[:, MIDDLE])
    middles = means[:, [MIDDLE]], errors[:, [MIDDLE]]
    return np.asarray(
        sum(middles) + np.sign(SCORES) * np.hypot(means - middles[0], errors - middles[1])
    )


def _new_ends(model: ModelDraws, family: Family, scale: Scale, eta: Array, level: float) -> Array:
    """(low | high, row). Where ties leave the lower tail short, the upper one takes its share."""
    curves, tail = _new_curves(model, family, scale, eta), (1 - level) / 2
    zeros = np.zeros(len(curves))
    if family.link.parts:
        zeros = np.minimum(expit(-eta[:, -2]).mean(axis=0), 1 - 1e-12)

    def quantiles(levels: Array) -> Array:
        values = scale.back(_at(curves, (levels - zeros) / (1 - zeros)))
        if scale.is_whole:
            values = np.maximum(np.floor(values), bool(family.link.parts))
        return np.where(levels > zeros, values, 0)

    low, below = quantiles(tail + 0 * zeros), np.full(len(curves), tail)
    if scale.is_whole:
        below = np.minimum(zeros + (1 - zeros) * _level_of(curves, scale.forward(low)), tail)
    if scale.is_whole or family.link.parts:
        below[low == 0] = 0
    return np.clip([low, quantiles(below + level)], *model.predictor.bounds)


def intervals(contents: Contents, rows: Placed, level: float) -> dict[str, Array]:
    """(output, row) for "low" and "high", and for "new_low" and "new_high" if there are any."""
    predictor, family, rows = (
        predictor_of(contents),
        family_of(contents),
        with_all_doubt(contents, rows),
    )
    model = ModelDraws.of(predictor, contents.draws, contents.terms, INTERVAL_DRAWS)
    scale, parts = scale_of(family), []
    first, second = (normal_scores(len(model.levels), seed)[:, None, None] for seed in (0, 1))
    steps = (model.levels - model.levels.mean(axis=0))[..., None]
    for span, eta in model.etas(rows, family.link):
        if rows.doubt[span].any() or rows.settled[span].any():
            eta += first * np.sqrt(rows.doubt[span]) - steps * rows.settled[span]
        means = _sorted(model.means(family.link, eta, rows.unknown[:, span]))
        ends = predictor.tamed(np.moveaxis(ordered_quantiles(means, interval_ends(level)), -1, 0))
        if scale is not None:
            if rows.unknown[:, span].any() or rows.drift[span].any():
                unknown = predictor.scale**2 * model.variances @ rows.unknown[:, span]
                eta += second * np.sqrt(unknown + rows.drift[span])[:, None]
            ends = np.vstack([ends, _new_ends(model, family, scale, eta, level)[:, None]])
        parts.append(ends)
    names = ("low", "high", "new_low", "new_high")
    return dict(zip(names, np.concatenate(parts, axis=-1), strict=False))


def note_few_draws(contents: Contents, level: float, notes: Notes) -> None:
    spread = predictor_of(contents).spread
    count = min(contents.draws.count if spread is None else len(spread.terms), INTERVAL_DRAWS)
    if (count + 1) * (1 - level) < 2:
        text = f"{count:,} draws are too few for a {100 * level:g}% interval, so it is too narrow."
        notes.add("draws", text)
