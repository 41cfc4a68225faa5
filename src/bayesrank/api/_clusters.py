"""How much of the variance lies between clusters."""

from dataclasses import replace

import numpy as np

from bayesrank._support.notes import Notes
from bayesrank.ranking.draws import Draws
from bayesrank.read.outcome import Outcome
from bayesrank.results.contents import ModelFit


def with_cluster_share(
    fit: ModelFit, outcome: Outcome, draws: Draws, level: float, notes: Notes
) -> ModelFit:
    family = outcome.family
    if family.clusters is None:
        return fit
    parameters, name = (
        draws.shared["parameters"].reshape(draws.count, -1),
        outcome.columns["cluster"].name,
    )
    between = family.cluster_variance(parameters)
    shares = between / (between + family.error_variance(parameters))
    share, low, high = np.quantile(shares, [0.5, (1 - level) / 2, (1 + level) / 2]).tolist()
    spread = outcome.spread * np.median(between) ** 0.5
    text = (
        f"Each of the {family.clusters.max() + 1:,} clusters of {name!r} has a random intercept, "
        f"with a standard deviation of {spread:.3g}. Clusters hold {share:.0%} of the variance "
        f"that the features leave ({100 * level:g}% interval {low:.0%} to {high:.0%})."
    )
    notes.add("clusters", text, [name])
    return replace(fit, cluster_share=share)
