"""From a quick fit's errors to a study that allows for how they depend on each other."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.quickfit.screening import sampled_model
from bayesrank.read.inputs.roles import Request
from bayesrank.read.order import is_automatic, joint_codes
from bayesrank.read.outcome.target import Outcome
from bayesrank.study.relatives import Relatives
from bayesrank.study.series import Series
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.dependence import slopes, units
from bayesrank.terms.dependence.estimates import (
    with_covariance,
    with_estimates,
    with_slopes,
    with_study,
)
from bayesrank.terms.dependence.labels import Labels, labelled_columns
from bayesrank.terms.dependence.time import Ordering, find_ordering, free_trend
from bayesrank.terms.search.result import Chosen
from bayesrank.terms.term import Levels, Term
from bayesrank.terms.variables import Variables

FEWEST_STRETCHES, MOST_CROSSED = 10, 60
LEAST_GAIN = 2.0  # in deviance, for a series to stay. Missing one costs more than a needless one


@dataclass(frozen=True)
class Dependence:
    outcome: Outcome  # with the study that allows for it
    terms: list[Term] = field(default_factory=list)
    ordering: Ordering | None = None
    notes: list[Note] = field(default_factory=list)
    without_series: Outcome | None = None


def as_given(variables: Variables, request: Request) -> Outcome:
    """With the kinship and the slopes that the user named."""
    outcome = variables.table.outcome
    if request.slopes != "auto" and (named := slopes.named_slopes(variables, request.slopes)):
        outcome = with_slopes(outcome, named)
    if request.kinship is None:
        return outcome
    if outcome.response.n_predictors > 1:
        raise InputError(
            "kinship (--kinship) is not supported with more than two classes. Name the families "
            "in cluster (--cluster), with kinship=False (--no-kinship)."
        )
    numbers = variables.table.rows.numbers
    is_whole = np.array_equal(numbers, np.arange(request.kinship.shape[0]))
    kinship = request.kinship if is_whole else request.kinship[numbers][:, numbers]
    return with_covariance(outcome, relatives=Relatives.of(kinship))


def _in_stretches(outcome: Outcome, ordering: Ordering) -> Outcome:
    """Several classes have no one error to whiten, so a series is cut into long units."""
    timeline = ordering.timeline
    codes = timeline.units
    if codes.max() + 1 < FEWEST_STRETCHES:
        count = max(FEWEST_STRETCHES, round(len(codes) ** (1 / 3) * 2))
        codes = np.argsort(timeline.order) * count // len(codes)
    return with_study(outcome, replace(outcome.study, units=codes))


def _with_unit(
    variables: Variables, chosen: Chosen, labels: list[Labels], request: Request
) -> tuple[Dependence, Labels | None]:
    outcome, added = variables.table.outcome, list[Term]()
    if outcome.study.related is not None:
        return Dependence(outcome), None
    if request.robust and request.nonlinear in ("auto", True):
        added = units.levels_of_codes(variables, chosen, labels)
    terms = chosen.added + added
    if (unit := units.find_unit(variables, chosen, labels, terms)) is None:
        return Dependence(outcome, added), None
    if not request.robust:
        return Dependence(outcome, notes=[units.ignored(unit)]), None
    as_levels = [each.column for each in terms if isinstance(each, Levels)]
    has_levels = unit.is_in_model and (not unit.is_numeric or unit.column in as_levels)
    outcome, note = units.with_unit(variables, unit, has_levels)
    return Dependence(outcome, added, notes=[note]), unit


def _may_be_series(outcome: Outcome, request: Request) -> bool:
    """A row that stands for several has no one place in time."""
    if "frequency" in outcome.columns or outcome.family.target == "times":
        return False
    is_survey = "psu" in outcome.columns or "survey_strata" in outcome.columns
    return not is_automatic(request.ordered_by) or (request.robust and not is_survey)


def _panel_unit(outcome: Outcome, unit: Labels | None) -> tuple[str, Array] | None:
    if (cluster := outcome.columns.get("cluster")) is not None:
        return cluster.name, cluster.values.astype(np.int64)
    return None if unit is None or unit.is_in_model else (unit.name, unit.codes)


def _crosses(ordering: Ordering, unit: Labels) -> bool:
    """Whether a series runs across so many units that their intercepts would be slow to fit."""
    series = ordering.timeline.units
    return unit.count > MOST_CROSSED and joint_codes(series, unit.codes).max() > series.max()


def _with_series(found: Dependence, ordering: Ordering, variables: Variables) -> Dependence:
    if found.outcome.response.n_predictors > 1:
        return replace(found, outcome=_in_stretches(found.outcome, ordering), ordering=ordering)
    timeline = ordering.timeline
    series = Series(timeline, timeline.usual_step, trend=free_trend(ordering, variables))
    outcome = with_covariance(found.outcome, series=series)
    return replace(found, outcome=outcome, ordering=ordering, without_series=found.outcome)


def find_dependence(
    variables: Variables, straight: Dataset, chosen: Chosen, request: Request, workers: Workers
) -> Dependence:
    """The tests allow for the chosen terms, so that a missed curve does not pass for dependence."""
    outcome, test = variables.table.outcome, chosen.after
    is_matched = outcome.study.strata is not None and outcome.family.has_classes
    if outcome.study.summarised_rows or is_matched or request.kinship is not None:
        return Dependence(outcome)
    labels = labelled_columns(variables)
    found, unit = _with_unit(variables, chosen, labels, request)
    if unit is not None and found.outcome.study.clusters is not None:
        first, response = straight.imputed[0], found.outcome.response
        test = ScoreTest.of(sampled_model(first.design, first.fixed, response, workers)[0])
    may_slope = request.robust and request.slopes == "auto"
    if may_slope and (sloped := slopes.find_slopes(variables, test, straight.design.starts)):
        outcome, model, _ = with_estimates(with_slopes(found.outcome, sloped), straight, workers)
        found, test = replace(found, outcome=outcome), ScoreTest.of(model)
    if not _may_be_series(found.outcome, request):
        return found
    panel = _panel_unit(found.outcome, unit)
    ordering = find_ordering(variables, test, request.ordered_by, labels, panel)
    if ordering is None:
        return found
    if unit is not None and found.outcome.study.clusters is not None and _crosses(ordering, unit):
        outcome, note = units.with_unit(variables, unit, is_modelled=True)
        found = replace(found, outcome=outcome, notes=[note])
    return _with_series(found, ordering, variables)


def settled(found: Dependence, data: Dataset, workers: Workers, is_new: bool) -> Dependence:
    """With the estimates that these terms leave, and without a series that they make needless."""
    if found.outcome.study.covariance is None:
        return found
    outcome, _, gain = with_estimates(found.outcome, data, workers, is_new)
    if found.without_series is not None and gain < LEAST_GAIN:
        return Dependence(found.without_series, found.terms, None, found.notes)
    return replace(found, outcome=outcome)
