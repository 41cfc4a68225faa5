"""A skewed positive feature starts from its logarithm, if that fits better than its line.

The two are equally likely beforehand, and the prior shrinks whichever goes first as it does any
feature. The other stays in the model as a part of its own, so the choice decides no shape.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from bayesrank._support.arrays import Array
from bayesrank._support.means import mean_filled
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.quickfit.score_test import ScoreTest
from bayesrank.quickfit.screening import sampled_model
from bayesrank.read.inputs.roles import Request
from bayesrank.terms.asked import LEAST_DISTINCT, tally
from bayesrank.terms.dataset import Dataset
from bayesrank.terms.splines import TAIL, is_skewed_right
from bayesrank.terms.term import Logarithm, Term
from bayesrank.terms.variables import Variables

BETTER = 2.0  # in χ². Where the two fit alike, the line is the plainer account
# Were every feature of noise to take its better form, together they would pass for many weak
# effects. So those far from any shortlist keep their line: this is a false discovery rate.
IN_REACH = 0.2
MOST_READ, MOST_CELLS_READ, FEWEST_READ = 300, 1_000_000, 24


def _candidates(variables: Variables) -> Array:
    """The columns of lone features whose statistics allow a long tail above zero."""
    table, study = variables.table, variables.table.outcome.study
    _, mean, _, low, high = table.profile.stats
    is_open = (low >= 0) & (high - mean > 2 * (mean - low)) & ~table.profile.is_yes_no
    is_open &= (high % 1 > 0) | (high >= LEAST_DISTINCT - 1) | (high == 1)  # not codes or genotypes
    others = [*variables.adjusted, *(j for own in table.rows.roles.groups.values() for j in own)]
    others += [j for j, v in table.rows.columns.others.items() if v.levels or v.origin]
    others += [table.rows.source.by_name[name] for name in study.sloped]
    if (depth := table.rows.depth) is not None:  # those are logarithms already
        others += [*depth.counts, depth.column]
    return np.setdiff1d(table.profile.numbers[is_open], others)


def _rough_fits(cells: Any, offsets: Array, slopes: Array) -> Array:
    """How well the logarithm of each of (row, column) fits the (predictor, row) `slopes`."""
    if sparse.issparse(cells):
        logs = (cells @ sparse.diags_array(1 / offsets)).log1p()
    else:
        logs = np.log1p(mean_filled(cells) / offsets)
    squares = (logs * logs).sum(axis=0) - logs.sum(axis=0) ** 2 / logs.shape[0]
    return np.nan_to_num(((slopes @ logs) ** 2).sum(axis=0) / np.maximum(squares, 1e-12))


def _promising(variables: Variables, columns: Array, test: ScoreTest, workers: Workers) -> Array:
    """Of very many plain columns, those in the model and those whose logarithms fit its errors."""
    model, source, profile = test.model, variables.table.rows.columns, variables.table.profile
    room = int(np.clip(MOST_CELLS_READ // len(model.rows), FEWEST_READ, MOST_READ))
    room = FEWEST_READ if source.matrix.is_remote else room
    plain = np.intersect1d(columns, source.plain)
    if len(plain) <= room:
        return columns
    matrix, slots = source.matrix, source.slots[np.searchsorted(source.plain, plain)]
    matrix = matrix if len(model.rows) == variables.n_rows else matrix.keep_rows(model.rows)
    offsets = profile.stats.mean[np.searchsorted(profile.numbers, plain)] / 20
    slopes, spans = test.slopes - test.slopes.mean(axis=1)[:, None], matrix.column_spans(slots)
    tiles = [(slice(None), slots[span]) for span in spans]
    fits = matrix.map(_rough_fits, tiles, lambda i: (offsets[spans[i]], slopes), workers)
    return np.setdiff1d(columns, plain[np.argsort(-np.concatenate(list(fits)))[room:]])


def _logarithm(variables: Variables, j: int, values: Array, weights: Array) -> Logarithm | None:
    """Of the value itself. If some are zero, one of the lowest others is added first."""
    distinct, counts = tally(values, weights)
    if len(distinct) < LEAST_DISTINCT or not is_skewed_right(distinct, counts):
        return None
    profile = variables.table.profile
    at = np.searchsorted(profile.numbers, j)
    low, high = float(profile.stats.low[at]), float(profile.stats.high[at])
    pole = 0.0 if low > 0 else -float(np.quantile(values[values > 0], TAIL, method="lower"))
    return Logarithm(j, [low, high], pole, is_chosen=True)


def _chi_squares(test: ScoreTest, forms: Array, origins: Array) -> Array:
    """What each of (form, feature, row) would gain in place of the design's column `origins`."""
    model, gains = test.model, np.zeros(forms.shape[:2])
    is_origin = origins[:, None] == model.origins
    for fit, (_, errors), coefs in zip(test.fits, model.working_errors(), model.coefs, strict=True):
        response = fit.whitening(errors + coefs @ model.columns)
        # The direction that the fit would lose with that column, if it has it.
        lost = is_origin @ np.linalg.pinv(fit.basis @ fit.whitening(model.columns).T) @ fit.basis
        lost /= np.maximum(np.linalg.norm(lost, axis=1, keepdims=True), 1e-150)
        for at, terms in enumerate(forms):
            whitened = fit.whitening(model.centred(terms))
            new, along = fit.projected_out(whitened), (whitened * lost).sum(axis=1)
            scores = new @ fit.errors + along * (lost @ response)
            least = 1e-9 * (whitened**2).sum(axis=1) + 1e-300
            gains[at] += scores**2 / np.maximum((new**2).sum(axis=1) + along**2, least)
    return gains * model.class_share / test.dispersion(test.errors, len(test.fits[0].basis))


def _in_reach(p_values: Array, count: int) -> Array:
    """Benjamini and Hochberg's choice, among `count` of which these are the least."""
    ordered = np.sort(p_values)
    passing = ordered[ordered <= IN_REACH * np.arange(1, len(ordered) + 1) / count]
    return p_values <= passing.max(initial=-1)


def leading_logarithms(
    variables: Variables, straight: Dataset, request: Request, workers: Workers, notes: Notes
) -> list[Term]:
    if request.nonlinear != "auto" or not len(candidates := _candidates(variables)):
        return []
    data = straight.imputed[0]
    response = variables.table.response_without_copies(not request.robust)
    test = ScoreTest.of(sampled_model(data.design, data.fixed, response, workers)[0])
    model, firsts = test.model, data.design.starts[variables.owners[candidates]]
    columns = np.union1d(
        _promising(variables, candidates, test, workers), candidates[np.isin(firsts, model.origins)]
    ).tolist()
    given = variables.given(columns, None if len(model.rows) == variables.n_rows else model.rows)
    logs = [log for j in columns if (log := _logarithm(variables, j, given[j], model.weights))]
    if not logs:
        return []
    lines = np.column_stack([given[each.column] for each in logs])
    logged = np.hstack([each.at(given[each.column], {}) for each in logs])
    origins = firsts[np.searchsorted(candidates, [each.column for each in logs])]
    forms = np.array([mean_filled(lines).T, mean_filled(logged).T])
    of_line, of_log = _chi_squares(test, forms, origins)
    p_values = chdtrc(model.response.n_free, np.maximum(of_line, of_log))
    leads = (of_log > of_line + BETTER) & _in_reach(p_values, len(variables.feature_names))
    chosen = [each for each, is_first in zip(logs, leads, strict=True) if is_first]
    for each in chosen:
        before = "Started from the logarithm, which fits better than a straight line, in"
        after = ". The coefficient is still the average slope. To go without, use nonlinear=False "
        notes.about("logarithm", variables.names[each.column], before, after + "(--no-nonlinear).")
    return [*chosen]
