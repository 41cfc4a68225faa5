"""Give a study a covariance, and estimate it."""

from dataclasses import replace
from typing import Any, NamedTuple

from bayesrank._support.workers import Workers
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.reml import estimated
from bayesrank.quickfit.screening import sampled_model
from bayesrank.read.outcome.target import Outcome
from bayesrank.study import RandomEffect, Study
from bayesrank.study.covariance import Covariance
from bayesrank.terms.dataset import Dataset

# With more clusters their variances are well known, and whitening is far quicker than sampling.
MOST_SAMPLED_CLUSTERS = 200
FIRST_RATIO = 0.5


def with_study(outcome: Outcome, study: Study) -> Outcome:
    return replace(outcome, response=replace(outcome.response, study=study))


class Estimated(NamedTuple):
    outcome: Outcome
    model: QuickModel
    gain: float  # the deviance that a series gains


def with_estimates(
    outcome: Outcome, data: Dataset, workers: Workers, is_new: bool = True
) -> Estimated:
    """Its covariance is estimated from a quick fit of these data. A new one starts from none."""
    study, first, starts = outcome.study, data.imputed[0], data.design.starts
    model = sampled_model(first.design, first.fixed, outcome.response, workers)[0]
    is_spread = study.covariance is not None and (
        study.covariance.series or study.covariance.relatives
    )
    rounds = [starts] if outcome.family.is_gaussian else [starts, starts]
    for chosen in [None, *rounds] if is_new and is_spread else rounds:
        covariance, gain = estimated(model, chosen)
        effects = covariance.effects if study.random_effects else ()
        study = replace(study, covariance=covariance, random_effects=effects)
        outcome = with_study(outcome, study)
        model = replace(model, response=outcome.response).settled()
    return Estimated(outcome, model, gain)


def with_covariance(outcome: Outcome, **parts: Any) -> Outcome:
    """With these parts too, not yet estimated. It also decides how they will be sampled."""
    study, family = outcome.study, outcome.family
    effects = study.random_effects or (study.covariance.effects if study.covariance else ())
    ratios = (FIRST_RATIO,) * len(effects)
    covariance = replace(study.covariance or Covariance(), effects=effects, ratios=ratios, **parts)
    is_sampled = covariance.series is None and covariance.relatives is None
    if is_sampled and family.is_gaussian:
        is_sampled = effects[0].n_clusters <= MOST_SAMPLED_CLUSTERS
    is_marginal = family.has_noise or not is_sampled
    covariance = replace(covariance, is_sampled=is_sampled, is_marginal=is_marginal)
    if not (is_sampled or family.has_noise):  # the effects are then those in the population
        study = replace(study, units=study.related, random_effects=())
    return with_study(outcome, replace(study, covariance=covariance))


def with_slopes(outcome: Outcome, found: list[RandomEffect]) -> Outcome:
    first, *others = outcome.study.random_effects
    study = replace(outcome.study, random_effects=(first, *found, *others))
    return with_covariance(with_study(outcome, study))
