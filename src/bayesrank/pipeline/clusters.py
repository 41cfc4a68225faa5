"""How much of the variance lies between clusters, and which effects differ between them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank._support.notes import Notes
from bayesrank._support.text import number
from bayesrank.draws.kept import Draws
from bayesrank.posterior.posterior import Posterior
from bayesrank.read.outcome.study import OUTER_CLUSTERS
from bayesrank.read.outcome.target import Outcome
from bayesrank.results.contents import ModelFit
from bayesrank.results.predictor import term_draws
from bayesrank.terms.added import Between
from bayesrank.terms.dataset import Dataset


def with_cluster_share(
    fit: ModelFit, outcome: Outcome, posterior: Posterior, level: float, notes: Notes
) -> ModelFit:
    family, draws, outer = outcome.family, posterior.draws, posterior.sampled.outer_shares
    if family.clusters is None:
        return fit
    parameters = draws.shared["parameters"].reshape(draws.count, -1)
    between = family.cluster_variance(parameters)
    shares = between / (between + family.error_variance(parameters))
    share, low, high = np.quantile(shares, [0.5, (1 - level) / 2, (1 + level) / 2]).tolist()
    text, names = "", list[str]()
    for role, part in zip(("cluster", *OUTER_CLUSTERS), [1 - sum(outer), *outer], strict=False):
        column, spread = outcome.columns[role], outcome.spread * (part * np.median(between)) ** 0.5
        is_around = pd.Series(column.values).groupby(family.clusters).nunique().max() == 1
        place = f", {'around' if is_around else 'across'} those of {names[0]!r}," if names else ""
        text += (
            f"Each of the {len(column.levels or ()):,} clusters of {column.name!r}{place} has a "
            f"random intercept, with a standard deviation of {spread:.3g}. "
        )
        names.append(column.name)
    text += (
        f"Clusters hold {share:.0%} of the variance that the features leave ({100 * level:g}% "
        f"interval {low:.0%} to {high:.0%})."
    )
    notes.add("clusters", text, names)
    return replace(fit, cluster_share=share)


def note_between_effects(data: Dataset, draws: Draws, level: float, notes: Notes) -> None:
    for each in data.encoder.added:
        if not isinstance(each, Between):
            continue
        terms = np.array([data.encoder.first_terms[each.column], *each.terms])
        if (values := term_draws(draws, data.terms, terms)) is not None:
            levels = [0.5, (1 - level) / 2, (1 + level) / 2]
            ends = np.quantile(values.cumsum(axis=2), levels, axis=(0, 1)).T
            within, between = ("{} ({} to {})".format(*map(number, row)) for row in ends)
            own, mean = data.terms.names[terms]
            text = (
                f"The effect of {own!r} is {within} within clusters, and {between} between them. "
                f"Its coefficient is the first, and that of {mean!r} is their difference."
            )
            notes.add("between_clusters", text, [data.encoder.columns[each.column]])
