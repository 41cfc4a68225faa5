"""From a quick fit's errors to a study that allows for how they depend on each other."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bayesrank._support.errors import InputError
from bayesrank._support.notes import Note
from bayesrank._support.workers import Workers
from bayesrank.quickfit.model import QuickModel
from bayesrank.quickfit.reml import estimated
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.quickfit.screening import sampled_model
from bayesrank.read.inputs.roles import Request
from bayesrank.read.order import JOINED, is_automatic
from bayesrank.read.outcome.target import Outcome
from bayesrank.study import RandomEffect, Study
from bayesrank.study.covariance import Covariance
from bayesrank.study.relatives import Relatives
from bayesrank.study.series import Series
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.dependence import slopes, units
from bayesrank.terms.dependence.labels import labelled_columns
from bayesrank.terms.dependence.time import Ordering, find_ordering
from bayesrank.terms.search.result import Chosen
from bayesrank.terms.term import Levels, Term
from bayesrank.terms.variables import Variables

# With more clusters their variances are well known, and whitening is far quicker than sampling.
MOST_SAMPLED_CLUSTERS = 200
FIRST_RATIO = 0.5
FEWEST_STRETCHES = 10
LEAST_GAIN = 2.0  # in deviance, for a series to stay. Missing one costs more than a needless one


@dataclass(frozen=True)
class Dependence:
    outcome: Outcome  # with the study that allows for it
    terms: list[Term] = field(default_factory=list)
    ordering: Ordering | None = None
    notes: list[Note] = field(default_factory=list)
    without_series: Outcome | None = None


def _with_study(outcome: Outcome, study: Study) -> Outcome:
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
        outcome = _with_study(outcome, study)
        model = replace(model, response=outcome.response).settled()
    return Estimated(outcome, model, gain)


def _with_covariance(outcome: Outcome, **parts: object) -> Outcome:
    """With these parts too, not yet estimated. It also decides how they will be sampled."""
    study, family = outcome.study, outcome.family
    effects = study.random_effects or (study.covariance.effects if study.covariance else ())
    ratios = (FIRST_RATIO,) * len(effects)
    covariance = replace(study.covariance or Covariance(), effects=effects, ratios=ratios, **parts)  # type: ignore[arg-type]
    is_sampled = covariance.series is None and covariance.relatives is None
    if is_sampled and family.is_gaussian:
        is_sampled = effects[0].n_clusters <= MOST_SAMPLED_CLUSTERS
    is_marginal = family.has_noise or not is_sampled
    covariance = replace(covariance, is_sampled=is_sampled, is_marginal=is_marginal)
    if not (is_sampled or family.has_noise):  # the effects are then those in the population
        study = replace(study, units=study.related, random_effects=())
    return _with_study(outcome, replace(study, covariance=covariance))


def _with_slopes(outcome: Outcome, found: list[RandomEffect]) -> Outcome:
    first, *others = outcome.study.random_effects
    study = replace(outcome.study, random_effects=(first, *found, *others))
    return _with_covariance(_with_study(outcome, study))


def as_given(variables: Variables, request: Request) -> Outcome:
    """With the kinship and the slopes that the user named."""
    outcome = variables.table.outcome
    if request.slopes != "auto" and (named := slopes.named_slopes(variables, request.slopes)):
        outcome = _with_slopes(outcome, named)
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
    return _with_covariance(outcome, relatives=Relatives.of(kinship))


def _in_stretches(outcome: Outcome, ordering: Ordering) -> Outcome:
    """Several classes have no one error to whiten, so a series is cut into long units."""
    timeline = ordering.timeline
    codes = timeline.units
    if codes.max() + 1 < FEWEST_STRETCHES:
        count = max(FEWEST_STRETCHES, round(len(codes) ** (1 / 3) * 2))
        codes = np.argsort(timeline.order) * count // len(codes)
    return _with_study(outcome, replace(outcome.study, units=codes))


def find_dependence(
    variables: Variables,
    straight: Dataset,
    chosen: Chosen,
    request: Request,
    workers: Workers,
) -> Dependence:
    """The tests allow for the chosen terms, so that a missed curve does not pass for dependence."""
    test, terms = chosen.after, chosen.added
    outcome, added, notes = variables.table.outcome, list[Term](), []
    study, family = outcome.study, outcome.family
    is_counted = bool((study.copies != 1).any()) or "frequency" in outcome.columns
    is_matched = study.strata is not None and family.has_classes
    has_relatives = study.covariance is not None and study.covariance.relatives is not None
    if study.summarised_rows or is_matched or has_relatives:
        return Dependence(outcome)
    labels, unit = labelled_columns(variables), None
    if study.related is None:
        if request.robust and request.nonlinear in ("auto", True):
            added = units.levels_of_codes(variables, chosen, labels)
        unit = units.find_unit(variables, chosen, labels, terms + added)
    if unit is not None and not request.robust:
        notes.append(units.ignored(unit))
    elif unit is not None:
        as_levels = [each.column for each in terms + added if isinstance(each, Levels)]
        has_levels = unit.is_in_model and (not unit.is_numeric or unit.column in as_levels)
        outcome, note = units.with_unit(variables, unit, has_levels)
        notes.append(note)
        if outcome.study.clusters is not None:
            first = straight.imputed[0]
            test = ScoreTest.of(
                sampled_model(first.design, first.fixed, outcome.response, workers)[0]
            )
    may_slope = request.robust and request.slopes == "auto"
    if may_slope and (found := slopes.find_slopes(variables, test, straight.design.starts)):
        outcome, model, _ = with_estimates(_with_slopes(outcome, found), straight, workers)
        test = ScoreTest.of(model)
    is_auto = is_automatic(request.ordered_by)
    is_survey = "psu" in outcome.columns or "survey_strata" in outcome.columns
    if is_counted or family.target == "times" or (is_auto and (is_survey or not request.robust)):
        return Dependence(outcome, added, None, notes)
    named = None
    if (codes := outcome.study.clusters) is not None:
        named = outcome.study.random_effects[0].factor.name, codes
    elif (cluster := outcome.columns.get("cluster")) is not None:
        named = cluster.name, cluster.values.astype(np.int64)
    elif unit is not None and request.robust and not unit.is_in_model:
        named = unit.name, unit.codes
    if (ordering := find_ordering(variables, test, request.ordered_by, labels, named)) is None:
        return Dependence(outcome, added, None, notes)
    if outcome.response.n_predictors > 1:
        return Dependence(_in_stretches(outcome, ordering), added, ordering, notes)
    parts = ordering.time.name.split(JOINED) if ordering.time else []
    has_time = np.isin(variables.names[variables.table.profile.numbers], parts).any()
    series = Series(ordering.timeline, ordering.timeline.usual_step, has_trend=not has_time)
    return Dependence(_with_covariance(outcome, series=series), added, ordering, notes, outcome)


def settled(found: Dependence, data: Dataset, workers: Workers, is_new: bool) -> Dependence:
    """With the estimates that these terms leave, and without a series that they make needless."""
    if found.outcome.study.covariance is None:
        return found
    outcome, _, gain = with_estimates(found.outcome, data, workers, is_new)
    if found.without_series is not None and gain < LEAST_GAIN:
        return Dependence(found.without_series, found.terms, None, found.notes)
    return replace(found, outcome=outcome)


def _correlations(series: Series) -> str:
    lasting = series.ratio * series.share
    near = np.exp(-series.timeline.usual_step / series.memory) * lasting / (1 + lasting)
    if lags := ", ".join(str(lag) for lag, _ in sorted(series.echoes)):
        return f"They also repeat at the lags {lags}."
    return f"Neighbours' errors have a correlation of {near:.2f}."


def described(dependence: Dependence) -> list[Note]:
    notes, covariance = list(dependence.notes), dependence.outcome.study.covariance
    if (ordering := dependence.ordering) is not None:
        text = f"Errors depend on earlier ones in {ordering.description}, and "
        if covariance is None or (series := covariance.series) is None:
            text += "intervals allow for that."
        else:
            text += f"the model allows for that. {_correlations(series)}"
        text += " If the order means nothing, use ordered_by=None (--no-order)."
        notes.append(Note("series", text, (ordering.time.name,) if ordering.time else ()))
    if covariance is not None and covariance.relatives is not None:
        share = covariance.relatives.ratio / covariance.total
        text = f"Kinship accounts for {share:.0%} of the variance that the leaders leave."
        notes.append(Note("kinship", text))
    return notes
