"""What the draws say beyond an order: which features matter, and whether any does."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.posterior.posterior import Posterior
from bayesrank.selection.evidence import Evidence, weigh_evidence
from bayesrank.selection.inflation import variance_inflation
from bayesrank.selection.marks import Marks, find_marks
from bayesrank.selection.standing import Standing, near_copies, stand_out

SURE = 0.98


@dataclass(frozen=True)
class Answer:
    order: Array  # of the features, best first
    evidence: Evidence
    standing: Standing
    marks: Marks
    prob_matters: Array
    near_copies: list[Array]


def conclude(
    posterior: Posterior, order: Array, rng: np.random.Generator, workers: Workers
) -> Answer:
    models, own = posterior.models, np.arange(posterior.credit.n_features)
    inflated = variance_inflation(posterior, workers)
    evidence = weigh_evidence(posterior, inflated.beyond_tests, rng, workers)
    inflation = inflated.total * posterior.inflation
    sizes = posterior.degrees, posterior.importance
    standing = stand_out(posterior.draws, *sizes, models[0].n_rows, inflation)
    marks, prob_matters = find_marks(posterior, standing, workers)
    if standing.n_features and prob_matters.max() > SURE:  # whatever the linear tests could see
        evidence = replace(evidence, is_found=True)
    copies = []
    if evidence.is_found:
        designs = [model.design.of_features(own) for model in posterior.sampled_models]
        means = list(map(posterior.data.response.contrasts, posterior.sampled.means))
        copies = near_copies(designs, means, order, standing, workers)
    return Answer(order, evidence, standing, marks, prob_matters, copies)
