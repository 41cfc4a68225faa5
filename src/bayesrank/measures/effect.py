"""Importance as the variance of a feature's part of the linear predictor."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers
from bayesrank.measures.base import Measure, Measured
from bayesrank.measures.cancelling import cancelled
from bayesrank.measures.separated import separated
from bayesrank.posterior.posterior import Posterior, Widening

WORTH_SAYING = 0.2  # of a feature's importance, if the cap takes it
NAMED_LEADERS = 10


def _cancelling_notes(posterior: Posterior, sets: list[set[int]]) -> Iterator[Note]:
    importance = posterior.importance
    leaders = set(np.argsort(-importance)[:NAMED_LEADERS].tolist())
    for features in sets:
        if len(features) > 1 and leaders & features:
            names = list(posterior.data.names[sorted(features, key=lambda f: (-importance[f], f))])
            text = (
                f"The effects of {listing(names)} largely cancel, so their importance was capped "
                "by what they explain together. Their coefficients are as fitted. To rank them "
                "as one, put them in groups (--groups). For no cap, use robust=False "
                "(--no-robust)."
            )
            yield Note("cancelling", text, tuple(names))


def _capped(posterior: Posterior, features: Array, squares: Array) -> tuple[Array, list[set[int]]]:
    """The features' `squares` under the cap, and the sets of features that undo each other."""
    credit, parts = posterior.credit, posterior.leading.parts
    coefs = posterior.data.response.contrasts(posterior.leading.shrunk)
    designs = [model.design.of_features(parts) for model in posterior.models]
    importances = designs[0].importance((coefs.astype(float) ** 2).sum(axis=2))
    excess, sums = cancelled(designs, coefs, importances)
    capped, sets = squares.copy(), list[set[int]]()
    if (response := posterior.data.response).family.is_separable:
        beyond = np.maximum(separated(designs, coefs, importances, response) - excess, 0)
        for at in np.flatnonzero(beyond.any(axis=(0, 1))).tolist():
            capped[..., np.isin(features, credit.features_of(parts[at]))] -= beyond[..., at, None]
    for at, members in sums.items():
        own = np.flatnonzero(np.isin(features, credit.features_of(parts[at])))
        capped[..., own] -= excess[..., at, None]
        if (excess[..., at].mean() > WORTH_SAYING * squares[..., own].mean(axis=(0, 1))).any():
            # The others that matter to the sum are those of a like size.
            sizes = importances[..., members].mean(axis=(0, 1))
            large = parts[members][sizes > 0.1 * importances[..., at].mean()]
            named = {f for part in large.tolist() for f in credit.features_of(part)}
            merged = named.union(*(each for each in sets if each & named))
            sets = [*(each for each in sets if not each & named), merged]
    return np.maximum(capped, 0), sets


def _robust(posterior: Posterior, widening: Widening) -> Measured:
    features = posterior.leading_features
    squares = posterior.squared_effects(features).astype(float)
    capped, sets = _capped(posterior, features, squares)
    means = posterior.importances.copy()
    means[:, features] *= (capped.mean(axis=(0, 1)) + 1e-300) / (squares.mean(axis=(0, 1)) + 1e-300)
    _, places, theirs = np.intersect1d(features, widening.features, return_indices=True)
    capped[..., places] *= widening.variance_ratios[..., theirs]
    return Measured(features, capped, means, notes=tuple(_cancelling_notes(posterior, sets)))


def _compute(posterior: Posterior, rng: np.random.Generator, workers: Workers) -> Measured:
    if posterior.widening is not None:
        return _robust(posterior, posterior.widening)
    data, tracked = posterior.data, posterior.draws.tracked
    if n_rows := data.response.study.summarised_rows:
        # Rows made from summary statistics vary less than a variant does, if less is known of it.
        factors = data.terms.unit[data.terms.lone(len(data.names))] ** 2 * n_rows
        if factors.max() >= 1.001:
            squares = posterior.squared_effects(tracked) * factors[tracked]
            return Measured(tracked, squares, posterior.importances * factors)
    return Measured(tracked[:0], posterior.squared_effects(tracked[:0]), posterior.importances)


EFFECT = Measure(
    "effect",
    title="Share of fit",
    heading="of fit",
    suffix="of the fit",
    meaning="The variance of the feature's part of the fit, as a share of that of all features' "
    "parts.",
    compute=_compute,
    is_squared_effect=True,
)
