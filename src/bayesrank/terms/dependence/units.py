"""Any column of labels or codes within which the scores are correlated is a unit."""

from dataclasses import replace

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.means import group_means, mean_filled
from bayesrank._support.notes import Note, warning
from bayesrank.families import Response
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.read.columns.variable import Variable
from bayesrank.read.outcome.target import Outcome
from bayesrank.read.table import Table
from bayesrank.study import Factor
from bayesrank.study.kinds import intercepts
from bayesrank.study.study import FEWEST_UNITS
from bayesrank.terms.asked import levels_of, tally
from bayesrank.terms.dependence import tests
from bayesrank.terms.dependence.labels import Labels, set_aside_labels
from bayesrank.terms.search.forms import MOST_CODES
from bayesrank.terms.search.result import Chosen
from bayesrank.terms.term import Curve, Cycle, Levels, Steps, Term, added_of
from bayesrank.terms.variables import Variables

ALPHA = 0.01
ENOUGH_UNITS, UNITS_A_COLUMN = 20, 10
MATERIAL = 1.5  # the least growth of a variance, for a column of the model to be a unit
MOST_SCORES, MOST_LEVELS, ROWS_A_LEVEL = 10, 600, 4
MOST_COPIED_CELLS = 1e8  # as a model of the units needs a dense copy


def _of_scores(test: ScoreTest, codes: Array) -> tests.Excess:
    """For the leading columns, each times the errors."""
    model, errors = test.model, tests.held(test.slopes)
    leading = np.argsort(-np.abs(model.coefs[:, 1:]).max(axis=0))[:MOST_SCORES] + 1
    found = [tests.Excess()]
    for column in model.columns[leading]:
        within = column - group_means(column, codes)
        if within.std() > 0.1 * column.std():
            found.append(tests.within_units(tests.held(within * errors), codes))
    best = min(found)
    return best._replace(p_value=best.p_value * len(found))


def _of_codes(variables: Variables, chosen: Chosen, labels: Labels) -> tests.Excess:
    """Beyond the column's own shape. Other terms were chosen as if the rows were independent, and
    those of the units' traits can fit each unit's level."""
    test, rows, j = chosen.before, chosen.before.model.rows, labels.column
    values = mean_filled(variables.given([j])[j][rows])
    for each in added_of(j, chosen.added):
        if isinstance(each, Curve | Cycle) or (isinstance(each, Steps) and len(each.edges) == 1):
            test = test.after(each.at(values, {}).T)
    return tests.within_units(tests.held(test.slopes), labels.codes[rows])


def _has_many_codes(variables: Variables, labels: Labels) -> bool:
    """More than the search gives a term each. Dates are left to the series."""
    is_many = labels.is_numeric and labels.count > MOST_CODES
    return is_many and variables.expansion(labels.column).origin is None


def levels_of_codes(variables: Variables, chosen: Chosen, labels: list[Labels]) -> list[Term]:
    """For whole numbers whose effects no curve follows."""
    most = min(MOST_LEVELS, variables.n_rows / ROWS_A_LEVEL)
    coded = [each for each in labels if _has_many_codes(variables, each) and each.count <= most]
    excesses = [_of_codes(variables, chosen, each) for each in coded]
    if not coded or (best := min(excesses)).p_value > ALPHA / len(coded) or best.ratio < MATERIAL:
        return []
    j, weights = coded[excesses.index(best)].column, variables.table.outcome.study.weights
    return [replace(levels_of(j, *tally(variables.given([j])[j], weights)), is_chosen=True)]


def _shares_target(response: Response, labels: Labels) -> bool:
    excess = tests.within_units(tests.held(response.scores), labels.codes)
    return labels.count >= FEWEST_UNITS and excess.p_value < ALPHA


def _is_set_aside_unit(test: ScoreTest, labels: Labels) -> bool:
    """Many columns can fit each unit's level, and leave nothing of it in the errors."""
    codes = labels.codes[test.model.rows]
    best = min(_of_scores(test, codes), tests.within_units(tests.held(test.slopes), codes))
    is_in_errors = labels.count >= FEWEST_UNITS and best.p_value < ALPHA
    return is_in_errors or _shares_target(test.model.response, labels)


def _coarsest(found: list[Labels]) -> Labels | None:
    """That still has enough labels. IDs come before other labels, and those before numbers."""
    best = min(((each.is_in_model, each.is_numeric) for each in found), default=None)
    found = [each for each in found if (each.is_in_model, each.is_numeric) == best]
    enough = [each for each in found if each.count >= ENOUGH_UNITS]
    if enough:
        return min(enough, key=lambda each: each.count)
    return max(found, key=lambda each: each.count, default=None)


def repeating_id(table: Table) -> Labels | None:
    """By the target alone, for a model that is not ours."""
    labels = set_aside_labels(table)
    return _coarsest([each for each in labels if _shares_target(table.outcome.response, each)])


def find_unit(
    variables: Variables, chosen: Chosen, labels: list[Labels], terms: list[Term]
) -> Labels | None:
    test, as_levels = chosen.after, {each.column for each in terms if isinstance(each, Levels)}
    found = [each for each in labels if not each.is_in_model and _is_set_aside_unit(test, each)]
    in_model = [each for each in labels if each.is_in_model and each.count >= ENOUGH_UNITS]
    for each in in_model:
        excess = tests.Excess()
        if not each.is_numeric or each.column in as_levels:
            excess = _of_scores(test, each.codes[test.model.rows])
        elif _has_many_codes(variables, each):
            excess = _of_codes(variables, chosen, each)
        if excess.p_value < ALPHA / len(in_model) and excess.ratio > MATERIAL:
            found.append(each)
    return _coarsest(found)


def _intraclass_correlation(scores: Array, codes: Array) -> float:
    sizes = np.bincount(codes)
    scores = scores - scores.mean(axis=1, keepdims=True)
    within = sum(((each - group_means(each, codes)) ** 2).sum() for each in scores)
    return float(max(1 - within / (len(codes) - len(sizes)) / scores.var(axis=1).sum(), 0))


def ignored(unit: Labels) -> Note:
    text = (
        f"Rows with the same {unit.name!r} are related, so these ranks look surer than they are. "
        f"Use cluster={unit.name!r} (--cluster)."
    )
    return warning("repeated_ids", text, [unit.name])


def with_unit(variables: Variables, unit: Labels, is_modelled: bool) -> tuple[Outcome, Note]:
    """Wider intervals are enough for classes and counts, while the columns are few.

    Many could fit each unit's own level of the target, and leave no errors to widen them by. The
    model must then know of the units, unless their level `is_modelled` by terms or a series.
    """
    outcome, codes, n_columns = variables.table.outcome, unit.codes, len(variables.ranked)
    family, study, sizes = outcome.family, outcome.study, np.bincount(codes)
    correlation = 0.0
    if not is_modelled and n_columns < MOST_COPIED_CELLS / len(codes):
        is_crowded = n_columns > len(sizes) / UNITS_A_COLUMN
        if is_crowded or family.is_continuous:
            correlation = _intraclass_correlation(outcome.response.scores, codes)
    text = (
        f"Rows with the same {unit.name!r} are related, so its {unit.count:,} values count as units"
    )
    takes_intercepts = (
        family.target not in ("classes", "mixed", "times") and "weights" not in outcome.columns
    )
    if 0 < correlation < 0.999 and takes_intercepts:
        factor = Factor(unit.name, list(map(str, range(len(sizes)))), codes)
        study = replace(study, random_effects=tuple(intercepts.find([factor], None)))
        columns = outcome.columns | {"cluster": Variable(unit.name, codes * 1.0, factor.labels)}
        outcome, text = replace(outcome, columns=columns), f"{text}, with a random intercept."
    else:
        design_effects = 1 + (sizes[codes] - 1) * correlation
        study = replace(study, units=codes, weights=study.weights / design_effects)
        text += " in every interval."
    if family.target == "binary" and not unit.is_in_model:
        text += f" If they are matched sets, use strata={unit.name!r} (--strata)."
    outcome = replace(outcome, response=replace(outcome.response, study=study))
    return outcome, Note("repeated_ids", text, (unit.name,))
