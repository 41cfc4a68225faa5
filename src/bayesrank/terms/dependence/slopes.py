"""Columns whose effects differ between clusters."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.means import group_means, mean_filled
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.study import Covariate, RandomEffect, Study
from bayesrank.terms.dependence import tests
from bayesrank.terms.variables import Variables

ALPHA = 0.1  # a slope that was not needed costs little, and one that was missed costs coverage
MOST_SLOPES, MOST_TESTED = 3, 20
LEAST_WITHIN = 0.05  # of a column's variance


def _covariate(variables: Variables, j: int, codes: Array) -> Covariate | None:
    """If the column is one term, and varies within the clusters."""
    expansion = variables.expansion(j)
    if expansion.has_many_levels:
        return None
    values = mean_filled(variables.given([j])[j])
    if (values - group_means(values, codes)).var() < LEAST_WITHIN * values.var():
        return None
    return Covariate.standardised(expansion.name, values)


def _slope(study: Study, covariate: Covariate) -> RandomEffect:
    factor = study.random_effects[0].factor
    return RandomEffect(f"a random slope in {covariate.name!r}", factor, covariate)


def named_slopes(variables: Variables, names: list[Any]) -> list[RandomEffect]:
    study, found = variables.table.outcome.study, []
    if names and study.clusters is None:
        raise InputError(
            "slopes (--slopes) needs random intercepts. Name their column in cluster (--cluster), "
            "without weights or several classes."
        )
    for j in variables.table.rows.source.find_all(names, "slopes"):
        assert study.clusters is not None
        is_used = j in variables.table.profile.numbers
        if not is_used or (covariate := _covariate(variables, j, study.clusters)) is None:
            raise InputError(
                f"slopes names {variables.names[j]!r}, which is no column of numbers or of two "
                "labels that is in the model and varies within the clusters."
            )
        found.append(_slope(study, covariate))
    if len(found) > MOST_SLOPES:
        raise InputError(f"slopes takes up to {MOST_SLOPES} columns, not {len(found)}.")
    return found


def _strongest_columns(variables: Variables, test: ScoreTest, starts: Array) -> list[int]:
    """An effect that is zero on average is in no model, so of few columns all are tried."""
    model = test.model
    origins = model.origins[np.argsort(-np.abs(model.coefs[0]))]
    parts = np.searchsorted(starts, origins[origins >= 0], "right") - 1
    features = [
        *parts[parts < len(variables.feature_names)].tolist(),
        *range(min(len(variables.feature_names), MOST_TESTED)),
    ]
    columns = [*variables.adjusted, *(j for f in features for j in variables.columns_of(f))]
    return list(dict.fromkeys(columns))[:MOST_TESTED]


def find_slopes(variables: Variables, test: ScoreTest, starts: Array) -> list[RandomEffect]:
    """`starts` are those of the design that `test` was fitted to, with its random intercepts."""
    study = test.model.study
    if (codes := study.clusters) is None:
        return []
    fit, found = test.fits[0], []
    # Without the clusters' levels, so that an intercept that is not normal passes for no slope.
    within = replace(fit.whitening, cluster_variance=1e12)
    errors = tests.held(fit.errors[None] / fit.whitening.roots)
    errors = within(errors)
    for j in _strongest_columns(variables, test, starts):
        if (covariate := _covariate(variables, j, codes)) is not None:
            excess = tests.between_slopes(within(covariate.values), errors[0], codes)
            found.append((excess, j, covariate))
    passing = [
        each for p_value, _, each in sorted(found)[:MOST_SLOPES] if p_value < ALPHA / len(found)
    ]
    return [_slope(study, covariate) for covariate in passing]
