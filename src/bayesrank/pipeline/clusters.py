"""How much of the variance lies between clusters, and which effects differ between them."""

import numpy as np
import pandas as pd

from bayesrank._support.notes import Notes
from bayesrank._support.text import number
from bayesrank.draws.kept import interval_ends
from bayesrank.posterior.effects import term_draws
from bayesrank.posterior.posterior import Posterior
from bayesrank.study import Factor
from bayesrank.terms.term import Between


def _place(factor: Factor, first: Factor) -> str:
    if factor.name == first.name:
        return ""
    is_around = pd.Series(factor.codes).groupby(first.codes).nunique().max() == 1
    return f", {'around' if is_around else 'across'} those of {first.name!r},"


def cluster_share(posterior: Posterior, level: float, notes: Notes) -> float | None:
    """Of the variance that the features leave."""
    response, draws = posterior.data.response, posterior.draws
    if not (effects := response.study.random_effects):
        return None
    parameters, variances = (
        draws.shared[name].reshape(draws.count, -1) for name in ("parameters", "variances")
    )
    between = response.study.added_variances(variances).sum(axis=1)
    shares = between / (between + response.error_variance(parameters))
    share, low, high = np.quantile(shares, [0.5, *interval_ends(level)]).tolist()
    sentences = []
    for effect, variance in zip(effects, np.median(variances, axis=0), strict=True):
        unit = effect.covariate.scale if effect.covariate else 1.0
        sentences.append(
            f"Each of the {effect.n_clusters:,} clusters of {effect.factor.name!r}"
            f"{_place(effect.factor, effects[0].factor)} has {effect.description}, with a standard "
            f"deviation of {posterior.data.spread * variance**0.5 / unit:.3g}."
        )
        if effect.covariate is not None:
            sentences.append("Its effect and interval are those of the average cluster.")
    sentences.append(
        f"Clusters hold {share:.0%} of the variance that the features leave ({100 * level:g}% "
        f"interval {low:.0%} to {high:.0%})."
    )
    notes.add("clusters", " ".join(sentences), dict.fromkeys(e.factor.name for e in effects))
    return share


def note_between_effects(posterior: Posterior, level: float, notes: Notes) -> None:
    data, draws = posterior.data, posterior.draws
    for each in data.encoder.added:
        if not isinstance(each, Between):
            continue
        terms = np.array([data.encoder.first_terms[each.column], *each.terms])
        if (values := term_draws(draws, data.terms, terms)) is not None:
            levels = [0.5, *interval_ends(level)]
            ends = np.quantile(values.cumsum(axis=2), levels, axis=(0, 1)).T
            within, between = ("{} ({} to {})".format(*map(number, row)) for row in ends)
            own, mean = data.terms.names[terms]
            text = (
                f"The effect of {own!r} is {within} within clusters, and {between} between them. "
                f"Its coefficient is the first, and that of {mean!r} is their difference."
            )
            notes.add("between_clusters", text, [data.encoder.columns[each.column]])
