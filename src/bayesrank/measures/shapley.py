"""Divide the variance of a linear fit among features, by its mean gain over orders of entry.

With the columns' Gram matrix written LL' in some order, the squares of L'β are the gains as each
column enters. The unshrunk columns enter first, and a pair's when the later of its features does.
"""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import Workers, spans

RIDGE = 1e-9  # so that a copy of an earlier column gains nothing
BALANCED = 10  # orders that start at evenly spaced places of one circle


@dataclass(frozen=True)
class Game:
    n_features: int
    #: (column, 2): a column's features, or its one feature twice. `n_features` enters first.
    owners: Array

    def orders(self, count: int, rng: np.random.Generator) -> Array:
        """(set, order, feature): places of entry. Each set has early and late ones for all."""
        n = self.n_features
        shifts = np.unique(np.arange(BALANCED) * n // BALANCED)
        circles = rng.random((max(count // (2 * len(shifts)), 2), 1, n)).argsort(axis=2)
        places = (circles + shifts[:, None]) % n
        return np.concatenate([places, n - 1 - places], axis=1)

    def steps(self, gram: Array, places: Array) -> tuple[Array, Array]:
        """For each (order, column): the vector l that gains (l'β)², and the feature that gains."""
        entries = np.pad(places, ((0, 0), (0, 1)), constant_values=-1)[:, self.owners]
        order = entries.max(axis=2).argsort(axis=1, kind="stable")
        gainers = self.owners[np.arange(len(self.owners)), entries.argmax(axis=2)]
        gram = gram + np.diag(RIDGE * np.diag(gram) + 1e-30)
        vectors = np.empty((len(places), *gram.shape), np.float32)
        for each, columns in zip(vectors, order, strict=True):
            each[:, columns] = np.linalg.cholesky(gram[columns][:, columns]).T
        return vectors, np.take_along_axis(gainers, order, axis=1)

    def gains(self, gram: Array, places: Array, coefs: Array) -> Array:
        """(draw, feature and then the unshrunk), from (draw, predictor, column). For few orders."""
        vectors, gainers = self.steps(gram, places)
        squares = ((coefs @ vectors.reshape(gainers.size, -1).T) ** 2).sum(axis=1)
        totals = [np.bincount(gainers.ravel(), each, self.n_features + 1) for each in squares]
        return np.array(totals) / len(places)

    def mean_gains(
        self, gram: Array, orders: Array, coefs: Array, workers: Workers
    ) -> tuple[Array, Array]:
        """As `gains`, for many orders and draws. Also the error of the mean over the draws."""
        width, players = len(gram), range(self.n_features + 1)
        flat = coefs.reshape(-1, width)
        moments = flat.T @ flat / len(coefs)

        def forms_of(span: slice) -> tuple[Array, list[Array]]:
            """Each feature's gains are one quadratic form in β."""
            sets = orders[span]
            vectors, gainers = self.steps(gram, sets.reshape(-1, self.n_features))
            vectors, gainers = vectors.reshape(-1, width), gainers.ravel()
            means = (vectors @ moments * vectors).sum(axis=1).reshape(len(sets), -1)
            pairs = zip(gainers.reshape(means.shape), means, strict=True)
            by_set = [np.bincount(*pair, len(players)) / sets.shape[1] for pair in pairs]
            return np.array([(own := vectors[gainers == f]).T @ own for f in players]), by_set

        forms, by_set = np.zeros((len(players), width, width), np.float32), []
        for part, means in workers.map(
            forms_of, spans(len(orders), CHUNK_CELLS // (orders.shape[1] * width**2))
        ):
            forms += part / (orders.size // self.n_features)
            by_set += means
        gains = workers.map(lambda f: np.einsum("ij,ij->i", flat @ forms[f], flat), players)
        totals = np.reshape(list(gains), (len(players), len(coefs), -1)).sum(axis=2).T
        return totals, np.std(by_set, axis=0, ddof=1) / len(by_set) ** 0.5
