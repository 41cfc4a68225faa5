"""Named clusters that cannot have random intercepts become the sandwich's sampling units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes, warning
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank.read.columns.in_use import dense_values
from bayesrank.read.outcome.target import Outcome
from bayesrank.read.rows import Rows
from bayesrank.study import Factor
from bayesrank.study.study import FEWEST_UNITS
from bayesrank.study.units import ENOUGH_CLUSTERS

FEW_CLUSTERS = 5
MOST_BETWEEN = 0.1  # of the variance of the weights
TARGET_ROLES = ("target", "event", "entry", "exposure", "offset")


def _is_constant(values: Array, factor: Factor) -> bool:
    example = np.empty(len(factor.labels))
    example[factor.codes] = values
    return bool((example[factor.codes] == values).all())


def _with_one_target(outcome: Outcome, factors: list[Factor]) -> Factor | None:
    """The coarsest whose rows only repeat their cluster's target."""
    if "trials" in outcome.columns:
        return None
    parts = [outcome.columns[role].values for role in TARGET_ROLES if role in outcome.columns]
    for factor in reversed(factors):
        repeats = len(factor.labels) < outcome.n_rows
        if repeats and all(_is_constant(values, factor) for values in parts):
            return factor
    return None


def _weighs_clusters(weights: Array, factor: Factor) -> bool:
    """A random intercept would undo weights that differ between clusters, but not those within."""
    means = np.bincount(factor.codes, weights) / np.bincount(factor.codes)
    return bool(means[factor.codes].var() > MOST_BETWEEN * weights.var() + 1e-12)


def _why_no_intercepts(outcome: Outcome, finest: Factor, adjusted: list[str]) -> str | None:
    if adjusted:
        return f"each label of {listing(adjusted)} has a fixed effect"
    if "weights" in outcome.columns and _weighs_clusters(outcome.study.weights, finest):
        return "those would undo the weights' differences between clusters"
    if outcome.response.n_predictors > 1:
        return f"the {outcome.family.name} family has none"
    return None


def _is_crowded(unit: Factor, rows: Rows) -> bool:
    """Whether the columns of whole clusters could fit most of the clusters' levels."""
    numbers = np.array([*rows.columns.plain, *rows.columns.others], int)
    if len(unit.labels) >= ENOUGH_CLUSTERS or len(numbers) * len(unit.codes) > CHUNK_CELLS * 10:
        return False
    values = pd.DataFrame(dense_values(rows.columns, numbers))
    is_between = values.groupby(unit.codes).transform("mean").var() > values.var() / 2
    return bool(is_between.sum() >= len(unit.labels) / 2)


def _design_effect(outcome: Outcome, unit: Factor) -> float:
    """Kish's, for the target's mean."""
    scores = outcome.response.scores
    scores = scores - scores.mean(axis=1, keepdims=True)
    totals = np.array([np.bincount(unit.codes, each) for each in scores])
    return max(float((totals**2).sum() / (scores**2).sum()), 1)


def _note_shortcomings(unit: Factor, factors: list[Factor], notes: Notes) -> None:
    if len(unit.labels) <= FEWEST_UNITS:
        text = (
            f"{unit.name!r} has only {len(unit.labels)} clusters, which say little about how much "
            "they vary. A feature of whole clusters may lead by chance, so go by the intervals."
        )
        notes.extend([warning("few_clusters", text, [unit.name])])
    if others := [each.name for each in factors if not _is_constant(unit.codes, each)]:
        text = (
            f"Intervals allow for the clusters of {unit.name!r}, but not for those of "
            f"{listing(others)}, which do not lie within them. To allow for their baselines, name "
            "them in adjust (--adjust) too."
        )
        notes.extend([warning("clusters_ignored", text, others)])


def _note_few_intercepts(finest: Factor, notes: Notes) -> None:
    if len(finest.labels) < FEW_CLUSTERS:
        text = (
            f"{finest.name!r} has only {len(finest.labels)} clusters, which say little about their "
            "variance. Naming it in adjust and categorical instead assumes less."
        )
        notes.extend([warning("few_clusters", text, [finest.name])])


def with_cluster_units(outcome: Outcome, rows: Rows, is_robust: bool, notes: Notes) -> Outcome:
    """As it is, if the clusters can have random intercepts."""
    if "cluster" not in rows.outcome:
        return outcome
    study = outcome.study
    factors = [each.factor for each in study.random_effects if each.is_intercept]  # finest first
    in_adjust = rows.source.names[rows.roles.adjust]
    adjusted = [each.name for each in factors if each.name in in_adjust]
    weights, reason = study.weights, _why_no_intercepts(outcome, factors[0], adjusted)
    candidates = factors
    if (single := _with_one_target(outcome, factors)) is not None:
        if single.name in adjusted:
            raise InputError(
                f"The target never changes within a cluster of {single.name!r}, so adjusting for "
                "it leaves nothing to explain. Leave it out of adjust (--adjust)."
            )
        weights = weights / np.bincount(single.codes, study.copies)[single.codes]
        weights *= len(single.labels) / weights.sum()
        reason = (
            f"the target never changes within a cluster of {single.name!r}, so that each counts "
            "as one observation"
        )
        candidates = [each for each in factors if len(each.labels) <= len(single.labels)]
    elif reason is None:
        _note_few_intercepts(factors[0], notes)
        return outcome
    elif not is_robust:
        raise InputError(
            f"The clusters cannot have random intercepts, as {reason}. Only robust intervals can "
            "allow for them: leave out robust=False (--no-robust)."
        )
    enough = [each for each in candidates if len(each.labels) > FEWEST_UNITS]
    unit = enough[-1] if enough else candidates[0]
    text = (
        f"The {len(unit.labels):,} clusters of {unit.name!r} were the sampling units, with no "
        f"random intercepts, as {reason}."
    )
    if single is None and not adjusted and _is_crowded(unit, rows):
        # No errors would be left for the sandwich to see.
        effect = _design_effect(outcome, unit)
        weights = weights / effect
        text += (
            " As many columns describe whole clusters, the rows counted as "
            f"{weights.sum():,.0f} independent ones."
        )
    notes.add("cluster_units", text, [unit.name])
    _note_shortcomings(unit, [each for each in factors if each.name not in adjusted], notes)
    study = replace(study, weights=weights, units=unit.codes, random_effects=())
    return replace(outcome, response=replace(outcome.response, study=study))
