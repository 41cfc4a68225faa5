"""The stages that follow sampling, for the fit on all rows: widen, measure and rank."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import listing
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.draws.kept import Draws
from bayesrank.draws.ordering import with_ranks
from bayesrank.draws.recorder import Moments
from bayesrank.measures.effect import measure_effects
from bayesrank.measures.measured import Measured
from bayesrank.measures.share import measure_shares
from bayesrank.pipeline.infer import Inferred
from bayesrank.posterior.collector import by_chain, by_imputation
from bayesrank.posterior.leading import Leading
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.model import QuickModel
from bayesrank.results.ratios import lone_terms
from bayesrank.results.table import Estimates
from bayesrank.terms.dataset import Dataset
from bayesrank.widen.small_model import small_model
from bayesrank.widen.stretch import Widened, widen

NAMED_LEADERS, ROUGH_DRAWS = 10, 600


def _leaders(data: Dataset, leading: Leading, draws: Draws) -> Array:
    candidates = [f for part in leading.parts.tolist() for f in data.credit.features_of(part)]
    return np.intersect1d(candidates, draws.tracked).astype(int)


def small_models(
    data: Dataset, posterior: Posterior, count: int, workers: Workers
) -> list[QuickModel]:
    """For the first imputations."""
    family, order = data.outcome.family, np.argsort(-posterior.importance, kind="stable")
    return [
        small_model(
            each.design,
            each.fixed,
            family,
            data.credit,
            order,
            posterior.sampled,
            m,
            posterior.whole_draws(m),
            workers,
        )
        for m, each in enumerate(data.imputed[:count])
    ]


def _variances(draws: Draws, features: Array, workers: Workers) -> Array:
    """Of these features' effects, then of the kept extras."""
    effects = draws.effects[..., np.searchsorted(draws.tracked, features)]
    return np.append(Moments.variance(effects, workers), Moments.variance(draws.extras, workers))


def _note_cancelling(measured: Measured, data: Dataset, importance: Array, notes: Notes) -> None:
    leaders = set(np.argsort(-importance)[:NAMED_LEADERS].tolist())
    for features in measured.cancelling:
        if len(features) > 1 and leaders.intersection(features):
            names = list(data.names[sorted(features, key=lambda f: -importance[f])])
            text = (
                f"The effects of {listing(names)} largely cancel, so their importance was capped "
                "by what they explain together. Their coefficients are as fitted. To rank them "
                "as one, put them in groups (--groups). For no cap, use robust=False "
                "(--no-robust)."
            )
            notes.add("cancelling", text, names)


def widened_draws(
    data: Dataset,
    inferred: Inferred,
    models: list[QuickModel],
    is_robust: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Widened, Estimates]:
    """The draws in `inferred` are moved where they are."""
    posterior, estimates, _, collector = inferred
    draws, leading = posterior.draws, collector.take_leading(posterior.draws)
    if not is_robust:
        return Widened.not_at_all(leading, draws.n_features), estimates
    widened = widen(leading, models, data.imputed[0].design, data.credit, data.observed, rng)
    features = _leaders(data, leading, draws)
    before = _variances(draws, features, workers)
    collector.put_leading(draws, leading, widened.leading, features)
    variances = estimates.variances.copy()
    moved = np.append(features, draws.n_features + draws.extra_ids)
    variances[moved] *= (_variances(draws, features, workers) + 1e-300) / (before + 1e-300)
    return widened, replace(estimates, variances=variances)


def _squares(posterior: Posterior, features: Array, step: int = 1) -> Array:
    draws = posterior.draws
    effects = draws.effects[..., np.searchsorted(draws.tracked, features)]
    return by_imputation(effects, len(posterior.models))[:, ::step] ** 2


def capped_effects(data: Dataset, posterior: Posterior, widened: Widened, notes: Notes) -> Measured:
    features = _leaders(data, widened.leading, posterior.draws)
    designs, squares = [model.design for model in posterior.models], _squares(posterior, features)
    measured = measure_effects(
        designs, data.credit, widened, features, squares.astype(float), posterior.importances
    )
    _note_cancelling(measured, data, posterior.importance, notes)
    return measured


def at_unit_variance(data: Dataset, posterior: Posterior) -> Measured | None:
    """Rows made from summary statistics vary less than a variant does, if less is known."""
    lone = lone_terms(data.terms, len(data.names))
    factors, tracked = (
        data.terms.unit[lone] ** 2 * posterior.models[0].n_rows,
        posterior.draws.tracked,
    )
    if factors.max() < 1.001:
        return None
    return Measured(
        tracked, _squares(posterior, tracked) * factors[tracked], posterior.importances * factors
    )


def shares(
    data: Dataset,
    posterior: Posterior,
    leading: Leading,
    explained: Array,
    is_robust: bool,
    effort: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Measured:
    """With less than full `effort`, from fewer draws and orders."""
    step = 1 if effort == 1 else posterior.draws.count // ROUGH_DRAWS + 1
    tracked = posterior.draws.tracked
    effects = Measured(tracked, _squares(posterior, tracked, step), posterior.importances)
    return measure_shares(
        [(each.design, each.fixed) for each in data.imputed],
        data.outcome.family,
        data.credit,
        replace(leading, coefs=leading.coefs[:, ::step]),
        effects,
        explained,
        is_robust,
        effort,
        rng,
        workers,
    )


def ranked(draws: Draws, measured: Measured | None, workers: Workers) -> Draws:
    if measured is not None:
        kept = by_chain(measured.importances, len(draws.effects))
        kept = kept.astype(draws.effects.dtype, copy=False)
        draws = replace(draws, measured=measured.features, importances=kept)
    return with_ranks(draws, workers)
