"""Mark, in each draw, the features that matter. docs/contributing/method.md states the rule."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from bayesrank._native.compile import compiled
from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import FALSE_ALARM
from bayesrank._support.workers import Workers, spans
from bayesrank.draws.kept import Draws, find
from bayesrank.posterior.effects import effects_of
from bayesrank.posterior.posterior import Posterior
from bayesrank.samplers.model import Model
from bayesrank.selection.neighbours import IDENTICAL, Neighbours, find_neighbours
from bayesrank.selection.standing import Standing

CELLS_IN_CACHE = 1 << 20
LEAST_HEAD = 0.15  # of the threshold. A smaller effect takes in no others, and is not sorted
USUAL_INFLATION = 1.25  # which the sandwich's own error often gives
ONE_STANDARD_ERROR = 0.3173  # as a rate of false alarms
# Under a horseshoe, the share of draws beyond this point is the chance that an effect is real.
CALIBRATED = 0.2
LEAST_LISTED = 2 / 3


@dataclass(frozen=True)
class Marks:
    matters: Array  # (chain, draw, tracked feature), true or false
    neighbours: Neighbours
    thresholds: Array  # for each tracked feature, on the joint effect of a set that has it

    @property
    def pooled(self) -> Array:
        return self.matters.reshape(-1, self.matters.shape[-1])


@compiled
def _credit_heads(
    effects: Array,
    thresholds: Array,
    by_size: Array,
    starts: Array,
    others: Array,
    correlations: Array,
    alignments: Array,
    matters: Array,
) -> None:
    """Judge one draw's features, after each has been folded into a larger one that can replace it.

    A feature is a head unless a larger head could take over its effect, and lose less than the
    threshold. `by_size` lists the possible heads, largest first, and ends at -1.
    """
    count = effects.shape[1]
    pair_to_head, head_of = np.empty(count, np.int64), np.empty(count, np.int64)
    joint = np.empty(count, np.float64)
    for d in range(effects.shape[0]):
        for k in range(count):
            head_of[k], joint[k] = -1, 0.0
        for k in by_size[d]:
            if k < 0:
                break
            if head_of[k] >= 0:
                lost = effects[d, k] ** 2 * (1 - correlations[pair_to_head[k]] ** 2)
                if lost < thresholds[k] ** 2:
                    continue
            head_of[k] = k
            for pair in range(starts[k], starts[k + 1]):
                j = others[pair]
                if head_of[j] < 0 or (
                    head_of[j] != j and correlations[pair] > correlations[pair_to_head[j]]
                ):
                    head_of[j], pair_to_head[j] = k, pair
        for k in range(count):
            if head_of[k] == k:
                joint[k] += effects[d, k]
            elif head_of[k] >= 0:
                joint[head_of[k]] += alignments[pair_to_head[k]] * effects[d, k]
        for k in range(count):
            matters[d, k] = abs(joint[k]) > thresholds[k]


def mark(effects: Array, thresholds: Array, neighbours: Neighbours, workers: Workers) -> Array:
    """Whether each of (draw, feature) `effects` passes its threshold, with those it takes over."""
    matters = np.empty(effects.shape, bool)
    linked = np.flatnonzero(np.diff(neighbours.starts))
    starts = np.append(neighbours.starts[linked], len(neighbours.others))
    pairs = np.searchsorted(linked, neighbours.others), neighbours.correlations

    def of_span(span: slice) -> None:
        np.greater(np.abs(effects[span]), thresholds.astype(effects.dtype), out=matters[span])
        if len(linked):
            chunk = np.ascontiguousarray(effects[span][:, linked], float)
            sizes = np.where(np.abs(chunk) > LEAST_HEAD * thresholds[linked], np.abs(chunk), 0)
            by_size = np.argsort(-sizes, axis=1)
            by_size[np.arange(len(linked)) >= np.count_nonzero(sizes, axis=1)[:, None]] = -1
            judged = np.empty(chunk.shape, bool)
            _credit_heads(
                chunk, thresholds[linked], by_size, starts, *pairs, neighbours.alignments, judged
            )
            matters[span, linked] = judged

    workers.each(of_span, spans(len(effects), CELLS_IN_CACHE // effects.shape[1]))
    return matters


def _thresholds(posterior: Posterior, standing: Standing, false_alarm: float) -> Array:
    """The prior has allowed for the number of features only in the noise that the model knew of."""
    distinct, inverse = np.unique(posterior.degrees, return_inverse=True)
    own, strict = (
        chdtri(distinct, rate)[inverse] for rate in (false_alarm, FALSE_ALARM / len(inverse))
    )
    unknown = np.maximum(1 - USUAL_INFLATION / standing.view.widening, 0)
    noise = standing.noise * standing.inflation * standing.view.relief
    return np.sqrt(noise * (own + unknown * (strict - own)))


def _false_alarms(posterior: Posterior) -> tuple[float, float]:
    """For a feature and for a set. Only a sparse prior has allowed for the number of features.

    With indicators, the background is a ridge, which spreads an effect thinly and shrinks it hard.
    One feature in it must be beyond doubt, but a set must pass in nearly every draw anyway.
    """
    prior, strict = posterior.models[0].prior, FALSE_ALARM / len(posterior.degrees)
    if prior._has_indicators:
        return strict, ONE_STANDARD_ERROR
    if not prior._is_sparse:
        return strict, strict
    # Correlations may be from a panel, whose errors pass for small effects.
    rate = FALSE_ALARM if posterior.data.response.study.summarised_rows else CALIBRATED
    return rate, rate


def _prior_spread(model: Model, draws: Draws) -> float:
    """στ. Near-copies with no effect have coefficients this large, which cancel."""
    noise = draws.shared["parameters"][..., 0] if model.family.has_noise else 1.0
    return float(np.median(np.exp(draws.monitors[..., 0]) * np.sqrt(noise)))


def _shared_by_copies(probabilities: Array, neighbours: Neighbours) -> Array:
    """Identical features have one probability, whichever of them the draws favoured."""
    is_copy = neighbours.correlations >= IDENTICAL
    owners, count = neighbours.owners[is_copy], len(probabilities)
    totals = probabilities + np.bincount(owners, probabilities[neighbours.others[is_copy]], count)
    return totals / (1 + np.bincount(owners, minlength=count))


def find_marks(
    posterior: Posterior, standings: list[Standing], workers: Workers
) -> tuple[Marks, Array]:
    """The marks of the tracked features, and for every feature the probability that it matters."""
    models, credit, draws = posterior.models, posterior.credit, posterior.draws
    degrees, (standing, *of_parts) = posterior.degrees, standings
    tracked, imputations = draws.tracked, range(len(models))
    keys = [-posterior.importance[tracked]]
    if draws.included is not None:
        keys.append(-draws.included.sum(axis=(0, 1)))
    contrasts = posterior.data.response.contrasts
    has_several = degrees.max() > 1 or bool(credit.added)
    coefs = [contrasts(posterior.whole[m].coefs) if has_several else None for m in imputations]
    designs = [model.design for model in posterior.sampled_models]
    is_doubtful = posterior.data.parts_where(lambda term: term.is_doubtful)
    neighbours = find_neighbours(
        designs, credit, is_doubtful, coefs, tracked, np.lexsort(keys), workers
    )
    del coefs
    alarms, probabilities = _false_alarms(posterior), np.zeros(draws.n_features)
    thresholds, set_thresholds = (_thresholds(posterior, standing, alarm) for alarm in alarms)
    set_thresholds = np.maximum(set_thresholds, _prior_spread(models[0], draws))
    matters = mark(standing.view.effects, thresholds[tracked], neighbours, workers)
    if of_parts:  # a leading feature matters if it does in either part
        matters[:, tracked_slots(draws, posterior.leading_features)] = False
    for part in of_parts:
        own = _thresholds(posterior, part, alarms[0])
        matters |= mark(part.view.effects, own[tracked], neighbours, workers)
    matters = matters.reshape(draws.effects.shape)
    if draws.included is not None:  # among few features, the background can hold strong effects too
        assert draws.inclusion is not None
        included, inflation = draws.included, posterior.inflation
        if len(doubted := np.flatnonzero(inflation[tracked] > USUAL_INFLATION)):
            included, least = included.copy(), _thresholds(posterior, standing, ONE_STANDARD_ERROR)
            included[..., doubted] &= np.abs(draws.effects[..., doubted]) > least[tracked[doubted]]
        matters |= included
        probabilities = draws.inclusion.copy()
    elif draws.tail is not None:
        for m in imputations:
            whole = contrasts(posterior.whole[m].coefs)
            for draw in whole:
                passes = np.abs(effects_of(designs[m], credit, draw[None])[0]) > thresholds
                probabilities += passes / (len(whole) * len(models))
    marks = Marks(matters, neighbours, set_thresholds[tracked])
    counts = marks.pooled.sum(axis=0, dtype=np.uint32)
    probabilities[tracked] = _shared_by_copies(counts / draws.count, neighbours)
    return marks, np.minimum(probabilities, 1)


def tracked_slots(draws: Draws, features: Array) -> Array:
    slots = find(draws.tracked, features)
    return slots[slots >= 0]


def shortlisted(probabilities: Array, fdr: float) -> Array:
    """The most features, likeliest first, whose mean probability of no effect is within `fdr`.

    Sure features leave room under the rate, which must not be filled with unlikely ones.
    """
    count = np.count_nonzero(probabilities > np.clip(1 - fdr, 0.5, LEAST_LISTED))
    order = np.argsort(-probabilities, kind="stable")[:count]
    rates = np.cumsum(1 - probabilities[order]) / np.arange(1, len(order) + 1)
    return order[rates <= fdr + 1e-12]
