"""Search the residuals for curves, and for products of two features.

Every candidate gets a rough score from a few matrix products, and the best get a careful test.
What passes joins the model, so that a curve is not taken for a product, and the search goes on.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesrank._arrays import Array
from bayesrank.checks.fitted import Fitted
from bayesrank.checks.residuals import Residuals
from bayesrank.features.encoding import LEAST_DISTINCT
from bayesrank.features.pair_terms import products, widest_pair

TESTED_CURVES, TESTED_PAIRS, MOST_ROUNDS = 4, 10, 4
CURVE_REACH = 2.5  # standard deviations, beyond which a trial curve is level


class Finding(NamedTuple):
    features: tuple[int, ...]  # one for a curve, and two for a product
    searched: float  # how many candidates it has to stand out from
    chance: float = 1.0  # that any of so many would fit as well by luck
    importance: float = 0.0


def _bends(values: Array) -> Array:
    """(2, ..., row): squares and cubes of standardised values."""
    clipped = np.clip(values, -CURVE_REACH, CURVE_REACH)
    return np.array([clipped * clipped, clipped * clipped * clipped])


def _surprise(squares: Array, degrees: Array | int) -> Array:
    """Roughly minus the log of the chance of so large a χ², by the cube-root approximation."""
    spread = np.float32(2 / 9) / degrees
    return np.maximum(np.cbrt(squares / degrees) - 1 + spread, 0) ** 2 / (2 * spread)


def _best(scores: Array, count: int) -> Array:
    top = np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    return top[scores[top] > -np.inf]


class Search:
    """Among `features`, which go by their places in that list."""

    def __init__(self, fitted: Fitted, features: Array) -> None:
        model, has_effect, values = (
            fitted.small_model,
            fitted.is_clear[features],
            fitted.values_of(features),
        )
        self.features, self.widths = features, np.array(list(map(len, values)))
        self.starts = np.append(0, np.cumsum(self.widths))
        self.values = np.vstack(values)
        self.values = self.values / np.maximum(self.values.std(axis=1, keepdims=True), 1e-150)
        lone = np.flatnonzero(self.widths == 1)
        some = np.sort(self.values[self.starts[lone], :: len(model.rows) // 500 + 1], axis=1)
        self.continuous = lone[(np.diff(some) > 0).sum(axis=1) >= LEAST_DISTINCT - 1]
        self.pair_widths = np.outer(self.widths, self.widths).astype(np.float32)
        allowed = np.triu(self.pair_widths <= widest_pair(len(model.rows)), 1)
        # Pairs with two, one or no main effects share the odds equally, so the few that have two
        # need less evidence than the many that have none.
        kinds = has_effect[:, None].astype(np.int8) + has_effect
        counts = np.bincount(kinds[allowed], minlength=3).astype(np.float32)
        self.searched = np.where(allowed, (counts * np.count_nonzero(counts))[kinds], np.inf)
        self.model = model

    def _columns(self, place: int) -> Array:
        return self.values[self.starts[place] : self.starts[place + 1]]

    def _candidates(self, residuals: Residuals) -> Iterator[Finding]:
        slopes, curvatures = residuals.slopes, residuals.curvatures
        weights = curvatures.sum(axis=0) / max(curvatures.sum(), 1e-150)
        scale = np.sqrt(np.maximum((slopes**2).sum(axis=1, keepdims=True), 1e-150))
        # Each row of these has a sum of squares of one, or a sum of one.
        slopes, weights = (slopes / scale).astype(np.float32), weights.astype(np.float32)
        values = self.values.astype(np.float32)
        free, lines = max(len(slopes) - 1, 1), values[self.starts[self.continuous]]
        values -= (values @ weights)[:, None]

        known: list[Array] = []
        bending = np.zeros(len(lines))
        for term in (lines, *_bends(lines)):
            term = term - (term @ weights)[:, None]
            for other in known:
                term -= ((term * other) @ weights)[:, None] * other
            term /= np.sqrt(term**2 @ weights + 1e-12)[:, None]
            bending += bool(known) * ((term @ slopes.T) ** 2).sum(axis=1)
            known.append(term)
        for at in _best(bending, TESTED_CURVES):
            yield Finding((int(self.continuous[at]),), len(self.continuous))

        rooted = values * values * np.sqrt(weights)
        squares = np.zeros((len(values), len(values)), np.float32)
        for each in slopes:
            squares += ((values * each) @ values.T) ** 2
        squares *= self.model.class_share / (rooted @ rooted.T + np.float32(1e-6))
        if len(values) > len(self.features):
            for axis in (0, 1):
                squares = np.add.reduceat(squares, self.starts[:-1], axis=axis)
        scores = _surprise(squares, self.pair_widths * free) - np.log(self.searched)
        for at in _best(scores.ravel(), TESTED_PAIRS):
            pair = divmod(int(at), len(self.features))
            yield Finding(pair, float(self.searched[pair]))

    def _terms(self, finding: Finding) -> tuple[Array, Array]:
        """The new terms, and the columns that they are made from."""
        sides = [self._columns(place) for place in finding.features]
        if len(sides) == 1:
            return _bends(sides[0][0]), sides[0]
        return products(sides[0].T, sides[1].T).T, np.vstack(sides)

    def _tested(self, finding: Finding, residuals: Residuals) -> Finding:
        chance, importance = residuals.gain(*self._terms(finding))
        return finding._replace(chance=chance * finding.searched, importance=importance)

    def run(self, residuals: Residuals, most_chance: float, most: int) -> list[Finding]:
        """At most `most` findings, the surest first."""
        found: dict[tuple[int, ...], Finding] = {}
        for _ in range(MOST_ROUNDS):
            waiting, before = list(self._candidates(residuals)), len(found)
            while len(found) < most:
                tested = [self._tested(f, residuals) for f in waiting if f.features not in found]
                if not (waiting := [f for f in tested if f.chance < most_chance]):
                    break
                best = min(waiting, key=lambda f: (f.chance, -f.importance))
                found[best.features] = best
                residuals = Residuals(residuals.model.with_terms(np.vstack(self._terms(best))))
            if len(found) in (before, most):
                break
        return [
            f._replace(features=tuple(self.features[list(f.features)].tolist()))
            for f in found.values()
        ]
