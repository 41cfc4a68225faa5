"""Importances become ranks within each draw, and one list."""

from dataclasses import replace

from bayesrank._support.workers import Workers
from bayesrank.draws.ordering import Order, with_importances, with_ranks
from bayesrank.measures import Measured
from bayesrank.pipeline.settings import Settings
from bayesrank.posterior.posterior import Posterior


def rank_features(
    posterior: Posterior, measured: Measured, settings: Settings, workers: Workers
) -> tuple[Posterior, Order]:
    draws = with_importances(posterior.draws, measured.features, measured.importances)
    draws = with_ranks(draws, workers)
    means, names = measured.means.mean(axis=0), posterior.data.names
    order = Order.of(draws, means, names, settings.order, settings.level, workers)
    return replace(posterior, draws=draws), order
