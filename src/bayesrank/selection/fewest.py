"""The order in which features best rebuild the model's fit, by projection and forward selection.

A part joins once all its features have, so two that act only together can enter one after the
other. The adjusted columns are in from the start, and what they could fit does not count.
"""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design import Credit
from bayesrank.draws.kept import interval_ends
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.rows import spread_rows

MOST_STEPS, MOST_DRAWS = 100, 200
FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 4000, 30_000, 3e6
NOTHING_NEW = 1e-8  # of a column's variance


@dataclass(frozen=True)
class Fewest:
    features: Array  # in order of entry
    kept: Array  # (mean | low | high, step): the share of the fit's variance


def _products(posterior: Posterior, workers: Workers) -> tuple[Array, Array, Array]:
    """Beyond the unshrunk columns: the leading columns' Gram matrix, their (column, draw, contrast)
    products with some draws' fits, and the squares of those fits.

    The first draw is the mean. Columns that do not lead stay at their mean.
    """
    data, leading, response = posterior.data.imputed[0], posterior.leading, posterior.data.response
    design, weights = data.design, response.weights
    wanted = np.clip(MOST_CELLS / max(len(leading.columns), 1), FEWEST_ROWS, MOST_ROWS)
    if len(rows := spread_rows(design.n_rows, wanted)) < design.n_rows:
        design = design.on_rows(rows)
    others = response.contrasts(posterior.sampled.means[0]).astype(float)
    others[:, leading.columns] = 0
    rest = design.combine(others, workers) if others.any() else np.zeros((len(others), len(rows)))
    roots = np.sqrt(weights[rows])
    values = np.vstack([design.read(leading.columns), rest]) * roots
    axes = np.linalg.qr((data.fixed[:, rows] * roots).T)[0]
    values -= values @ axes @ axes.T
    gram, count = values @ values.T, len(leading.columns)
    draws = leading.shrunk.reshape(-1, *leading.shrunk.shape[2:])
    some = np.concatenate([draws.mean(axis=0)[None], draws[:: len(draws) // MOST_DRAWS + 1]])
    ones = np.broadcast_to(np.eye(len(rest)), (len(some), len(rest), len(rest)))
    coefs = np.concatenate([response.contrasts(some), ones], axis=2)
    products = coefs @ gram
    squares = (products * coefs).sum(axis=(1, 2))
    return gram[:count, :count].copy(), products[..., :count].transpose(2, 0, 1).copy(), squares


class _Projection:
    """What the features that have entered leave of the Gram matrix and the products."""

    def __init__(self, gram: Array, products: Array, owners: Array) -> None:
        """`owners` are the first and the last feature of each column."""
        self.gram, self.products, self.owners = gram, products, owners
        self._scales = 1 / np.sqrt(
            np.maximum(np.diag(gram), 1e-6 * np.diag(gram).max(initial=1e-30))
        )
        self.entered: list[int] = []
        self._is_in = np.zeros(owners.shape, bool)

    def _columns(self, features: tuple[int, ...]) -> Array:
        """Those that would join with these."""
        is_new = (self.owners[..., None] == features).any(axis=2)
        return np.flatnonzero((is_new | self._is_in).all(axis=0) & is_new.any(axis=0))

    def _directions(self, columns: Array) -> Array:
        """(direction, column), orthonormal under what is left."""
        scales = self._scales[columns]
        sizes, axes = np.linalg.eigh(self.gram[np.ix_(columns, columns)] * np.outer(scales, scales))
        return (axes[:, sizes > NOTHING_NEW] / np.sqrt(sizes[sizes > NOTHING_NEW])).T * scales

    def _gain(self, features: tuple[int, ...]) -> float:
        columns = self._columns(features)
        return float(((self._directions(columns) @ self.products[columns, 0]) ** 2).sum())

    def best(self) -> int | None:
        """Two that share a part are judged by their mean gain, and the better goes first."""
        is_in, (first, last) = self._is_in, self.owners
        waiting, counts = np.unique(self.owners[~is_in], return_counts=True)
        if not len(waiting):
            return None
        left = np.diag(self.gram)
        is_new = left * self._scales**2 > NOTHING_NEW
        alone = (self.products[:, 0] ** 2).sum(axis=1) * is_new / np.where(is_new, left, 1)
        gains = np.bincount(first, alone, waiting.max() + 1)[waiting]
        gains[counts > 2] = [self._gain((f,)) for f in waiting[counts > 2].tolist()]
        best, most = int(gains.argmax()), gains.max()
        is_shared = (first != last) & ~is_in.any(axis=0)
        for two in sorted(set(map(tuple, self.owners[:, is_shared].T.tolist()))):
            if (gain := self._gain(two) / 2) > most:
                places = np.searchsorted(waiting, np.array(two))
                best, most = places[gains[places].argmax()], gain
        return int(waiting[best])

    def add(self, feature: int) -> Array:
        """Gives each draw's gain."""
        columns = self._columns((feature,))
        directions = self._directions(columns)
        along, gained = (
            directions @ self.gram[columns],
            np.tensordot(directions, self.products[columns], 1),
        )
        self.gram -= along.T @ along
        self.products -= np.tensordot(along.T, gained, 1)
        self.entered.append(feature)
        self._is_in |= self.owners == feature
        return (gained**2).sum(axis=(0, 2))


def _owners(credit: Credit, parts: Array, widths: Array) -> Array:
    features = [credit.features_of(part) for part in parts.tolist()]
    ends = np.array([(each[0], each[-1]) for each in features], int).reshape(-1, 2)
    return np.repeat(ends, widths, axis=0).T


def find_fewest(posterior: Posterior, level: float, workers: Workers) -> Fewest:
    gram, products, squares = _products(posterior, workers)
    parts = posterior.leading.parts
    owners = _owners(posterior.credit, parts, posterior.data.design.widths[parts])
    projection, gains = _Projection(gram, products, owners), list[Array]()
    while len(gains) < MOST_STEPS and (feature := projection.best()) is not None:
        gains.append(projection.add(feature)[1:])
    shares = np.cumsum(gains, axis=0).reshape(-1, len(squares) - 1) / (squares[1:] + 1e-300)
    shares = shares.clip(0, 1)
    kept = np.vstack([shares.mean(axis=1), np.quantile(shares, interval_ends(level), axis=1)])
    return Fewest(np.array(projection.entered, int), kept)
