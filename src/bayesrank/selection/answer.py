"""What the draws say beyond an order: which features matter, and whether any does."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support import defaults
from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.posterior.posterior import Posterior
from bayesrank.quickfit.model import QuickModel
from bayesrank.selection.evidence import Evidence, weigh_evidence
from bayesrank.selection.inflation import variance_inflation
from bayesrank.selection.marks import Marks, find_marks, shortlisted
from bayesrank.selection.standing import Standing, count_standing, near_copies, stand_out
from bayesrank.selection.views import views_of

BEYOND_DOUBT = 0.999


@dataclass(frozen=True)
class Answer:
    order: Array  # of the features, best first
    evidence: Evidence
    standing: Standing  # of the effects by which features are ranked
    n_standing_out: int
    marks: Marks
    prob_matters: Array
    near_copies: list[Array]


def _is_any_sure(posterior: Posterior, prob_matters: Array) -> bool:
    """A doubtful term was picked from many, and can lift a feature of noise onto the shortlist."""
    is_doubtful = posterior.data.parts_where(lambda term: term.is_doubtful)
    has_doubt = posterior.credit.totals(is_doubtful.astype(float)) > 0
    is_firm = ~has_doubt | (prob_matters > BEYOND_DOUBT)
    return bool(is_firm[shortlisted(prob_matters, defaults.FDR)].any())


def conclude(
    posterior: Posterior,
    small: QuickModel,
    order: Array,
    rng: np.random.Generator,
    workers: Workers,
) -> Answer:
    own = np.arange(posterior.credit.n_features)
    inflated = variance_inflation(posterior, workers)
    standings = [stand_out(posterior, view, inflated.total) for view in views_of(posterior, small)]
    standing = standings[0]
    marks, prob_matters = find_marks(posterior, standings, workers)
    is_sure = _is_any_sure(posterior, prob_matters)
    evidence = weigh_evidence(posterior, inflated.beyond_tests, is_sure, rng, workers)
    copies = []
    if evidence.is_found:
        designs = [model.design.of_features(own) for model in posterior.sampled_models]
        means = list(map(posterior.data.response.contrasts, posterior.sampled.means))
        copies = near_copies(designs, means, order, standing, workers)
    return Answer(order, evidence, standing, count_standing(standings), marks, prob_matters, copies)
