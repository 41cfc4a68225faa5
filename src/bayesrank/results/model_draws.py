"""Draws of the whole model, and what they give for new rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import spans
from bayesrank.draws.kept import Draws
from bayesrank.families.links import Link
from bayesrank.posterior.effects import term_draws
from bayesrank.results.placing import Placed
from bayesrank.results.predictor import Predictor
from bayesrank.terms.dataset import TermTable

MOST_ABOVE_MEDIAN = 4.0
INTERVAL_DRAWS = 2000  # which put an end of an interval within 3% of its half width


@dataclass(frozen=True)
class ModelDraws:
    """Without `draws`, there is one: the posterior mean."""

    predictor: Predictor
    terms: TermTable
    draws: Draws | None
    intercepts: Array  # (draw, predictor)
    parameters: Array  # (draw, k)
    variances: Array  # (draw, random effect)

    @classmethod
    def of(
        cls, predictor: Predictor, draws: Draws, terms: TermTable, most: int | None = None
    ) -> "ModelDraws":
        """All the draws, or at most about so many."""
        kept = slice(None, None, -(-draws.count // (most or draws.count)))
        thinned = replace(draws, effects=draws.effects[:, kept], extras=draws.extras[:, kept])
        intercepts, parameters, variances = (
            draws.shared[name][:, kept].reshape(thinned.count, -1)
            for name in ("intercepts", "parameters", "variances")
        )
        if not intercepts.size:
            intercepts = np.zeros(
                (thinned.count, len(terms.names) // len(predictor.encoder.centres))
            )
        if (spread := predictor.spread) is not None:
            steps = (
                spread.intercepts if spread.intercepts.size else np.zeros((len(spread.terms), 1))
            )
            intercepts = intercepts.mean(axis=0) + steps
            parameters, variances = spread.parameters, spread.variances
        return cls(predictor, terms, thinned, intercepts, parameters, variances)

    def at_mean(self) -> "ModelDraws":
        shared = self.intercepts, self.parameters, self.variances
        means = (each.mean(axis=0, dtype=float)[None] for each in shared)
        return ModelDraws(self.predictor, self.terms, None, *means)

    @property
    def levels(self) -> Array:
        """(draw, predictor): η of the average row."""
        return self.predictor.centre + self.predictor.scale * self.intercepts

    def coefficients(self, chosen: Array) -> Array:
        """(draw, predictor, term), in the data's units."""
        n_predictors, spread = self.intercepts.shape[1], self.predictor.spread
        ids = (chosen * n_predictors + np.arange(n_predictors)[:, None]).ravel()
        values: Array | None = self.predictor.means[ids]
        if self.draws is not None and spread is not None:
            values = self.predictor.means[ids] + spread.terms[:, ids] * self.terms.unit[ids]
        elif self.draws is not None:
            values = term_draws(self.draws, self.terms, ids)
        if values is None:
            raise InputError(
                "Intervals for new rows need draws that this ranking was saved without. Rank the "
                "data again."
            )
        return values.reshape(*self.intercepts.shape, len(chosen))

    def etas(self, rows: Placed, link: Link) -> Iterator[tuple[slice, Array]]:
        """A span of the rows and its (draw, predictor, row), until all are given."""
        shift, outputs = rows.shift, max(self.parameters.shape[1], 1)
        length = max(CHUNK_CELLS // max(self.intercepts.size, 32), 256) // outputs
        for span in spans(len(shift), length):
            eta = self.levels[..., None] + shift[span]
            for chosen, block in rows.new.blocks(span):
                coefs = self.coefficients(chosen).reshape(self.intercepts.size, len(chosen))
                eta += block.combine(coefs).reshape(eta.shape)
            if link.is_unbounded:  # or a few draws from a flat tail would make the whole mean
                middle = np.median(eta[:: len(eta) // 200 + 1], axis=0)
                eta = np.minimum(eta, middle + MOST_ABOVE_MEDIAN)
            yield span, eta

    def means(self, link: Link, eta: Array, unknown: Array) -> Array:
        """(draw, output, row): the link's mean, averaged over new clusters."""
        if link.is_linear or not self.predictor.random_effects:
            return link.mean(eta, self.parameters)
        return link.mean_over_clusters(eta, self.parameters, (self.variances @ unknown)[:, None])


def mean_prediction(
    predictor: Predictor, draws: Draws, terms: TermTable, link: Link, rows: Placed
) -> Array:
    """(output, row), averaged over the posterior."""
    model = ModelDraws.of(predictor, draws, terms)
    if link.is_linear:
        model = model.at_mean()
    parts = [
        model.means(link, eta, rows.unknown[:, span]).mean(axis=0)
        for span, eta in model.etas(rows, link)
    ]
    return predictor.tamed(np.hstack(parts))
