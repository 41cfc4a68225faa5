"""What the draws say beyond an order: which features matter, and whether any does."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.posterior.posterior import Posterior
from bayesrank.samplers.model import class_contrasts
from bayesrank.selection.independent import variance_inflation
from bayesrank.selection.marks import Marks, find_marks
from bayesrank.selection.standing import Standing, near_copies, stand_out


@dataclass
class Answer:
    order: Array  # of the features, best first
    has_evidence: bool
    standing: Standing
    marks: Marks
    prob_matters: Array
    near_copies: list[Array]


def conclude(posterior: Posterior, order: Array, has_evidence: bool, workers: Workers) -> Answer:
    models, draws, own = posterior.models, posterior.draws, np.arange(posterior.credit.n_features)
    designs = [model.design.of_features(own) for model in models]
    inflation = variance_inflation(designs[0], models[0].family, posterior, workers)
    inflation = (1 + (inflation - 1).sum(axis=0)) * posterior.inflation
    sizes = posterior.degrees, posterior.importance
    standing = stand_out(draws, *sizes, models[0].n_rows, inflation)
    marks, prob_matters = find_marks(posterior, standing, workers)
    means = list(map(class_contrasts, posterior.sampled.means))
    copies = near_copies(designs, means, order, standing, workers) if has_evidence else []
    return Answer(order, has_evidence, standing, marks, prob_matters, copies)
