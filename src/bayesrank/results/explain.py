"""Each feature's part of a row's linear predictor, against the average row."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes
from bayesrank._support.workers import spans
from bayesrank.draws.kept import interval_ends
from bayesrank.results.contents import Contents
from bayesrank.results.model_draws import INTERVAL_DRAWS, ModelDraws
from bayesrank.results.placing import Beside, Placed, placed, predictor_of
from bayesrank.terms.term import Pair

BASELINE = "(baseline)"
CELLS_IN_CACHE, FEWEST_ROWS = 1 << 19, 2048
MOST_DRAWN = 100  # parts of one row


@dataclass(frozen=True)
class Explanation:
    """Of one row, in one predictor."""

    kind: ClassVar[str] = "explanation"
    predictor: str | None  # the class or the part of a hurdle, if the model has several
    baseline: float
    parts: pd.DataFrame  # part, low and high, the largest first. Only the first have intervals


def _shares(contents: Contents) -> tuple[list[str], sparse.csr_array]:
    """The features and then the adjusted columns, and the (term, those) share that each gets."""
    encoder, n_features = predictor_of(contents).encoder, len(contents.order)
    features = contents.terms.feature.reshape(len(encoder.centres), -1)[:, 0]
    owners = np.append(np.argsort(contents.order), -1)[features]
    used = np.flatnonzero(encoder.first_terms >= 0)
    adjusted = used[owners[encoder.first_terms[used]] < 0].tolist()
    for place, j in enumerate(adjusted, n_features):
        owners[encoder.terms_of([j])] = place
    terms, places, shares = [], [], []
    for each in encoder.added:
        if not (isinstance(each, Pair) and each.is_ranked):
            sharing = np.unique(owners[encoder.first_terms[each.columns]])
            terms.append(np.repeat(each.terms, len(sharing)))
            places.append(np.tile(sharing, len(each.terms)))
            shares.append(np.full(len(terms[-1]), 1 / len(sharing)))
            owners[each.terms] = -1
    own = np.flatnonzero(owners >= 0)
    cells = np.concatenate([own, *terms]), np.concatenate([owners[own], *places])
    names = [*contents.table.index, *encoder.columns[adjusted]]
    values = np.concatenate([np.ones(len(own)), *shares])
    return names, sparse.csr_array((values, cells), (len(owners), len(names)))


def _predictors(contents: Contents) -> dict[str | None, int]:
    """Each one's place among a term's coefficients."""
    facts = contents.facts
    if facts.parts:
        return {part: k for k, part in enumerate(facts.parts, 1)}
    if facts.per_class:
        return {label: k for k, label in enumerate(facts.classes or ())}
    return {None: 0}


def _add_parts(out: Array, weights: sparse.csr_array, values: Array) -> None:
    """To (owner, row), from (term, owner) weights and (row, term) values."""
    if len(values) > len(out) and weights.nnz < 2 * len(out):  # a tall copy would cost the most
        cells = weights.tocoo()
        for term, owner, weight in zip(cells.row, cells.col, cells.data, strict=True):
            out[owner] += weight * values[:, term]
    else:
        touched = np.unique(weights.indices)
        out[touched] += weights[:, touched].T @ values.T


def parts_of_rows(contents: Contents, rows: Placed) -> pd.DataFrame:
    model = ModelDraws.of(predictor_of(contents), contents.draws, contents.terms).at_mean()
    (names, shares), predictors = _shares(contents), _predictors(contents)
    columns = [*names, BASELINE, *(f"({name})" for name in rows.shifts)]
    shape = len(predictors), len(columns), rows.source.n_rows
    require_memory(
        8.0 * np.prod(shape), f"Explaining {shape[2]:,} rows", "Explain fewer at a time."
    )
    parts = np.zeros(shape)
    coefs = model.coefficients(np.arange(shares.shape[0]))[0]
    weights = [sparse.csr_array(shares * coefs[k][:, None]) for k in predictors.values()]
    for span in spans(shape[2], max(CELLS_IN_CACHE // shares.shape[0], FEWEST_ROWS)):
        for terms, block in rows.new.blocks(span):
            values = block.dense()
            for out, own in zip(parts, weights, strict=True):
                _add_parts(out[:, span], own[terms], values)
    parts[:, len(names)] = model.levels[0, list(predictors.values()), None]
    for at, shift in enumerate(rows.shifts.values(), len(names) + 1):
        parts[:, at] = shift
    labels = pd.Index(columns, dtype=object)
    if None not in predictors:
        level = "part" if contents.facts.parts else "class"
        labels = pd.MultiIndex.from_product([list(predictors), columns], names=[level, None])
    return pd.DataFrame(parts.reshape(-1, shape[2]).T, rows.index, labels, copy=False)


def explain(contents: Contents, X: Any, beside: Beside, notes: Notes) -> pd.DataFrame:
    return parts_of_rows(contents, placed(contents, X, beside, notes))


def explanation_at(contents: Contents, rows: Placed, place: int) -> Explanation:
    """Of several classes, it is for the likeliest. A hurdle's is for its expected value."""
    model = ModelDraws.of(predictor_of(contents), contents.draws, contents.terms, INTERVAL_DRAWS)
    mean, (names, shares) = model.at_mean(), _shares(contents)
    values = np.zeros(shares.shape[0])
    for terms, block in rows.new.blocks(slice(place, place + 1)):
        values[terms] = block.dense()[0]
    products = mean.coefficients(np.arange(len(values)))[0] * values
    label, k = None, 0
    if contents.facts.per_class:
        k = int((mean.levels[0] + products.sum(axis=1)).argmax())
        label = list(_predictors(contents))[k]
    figures = np.full((len(names), 3), np.nan)
    figures[:, 0] = products[k] @ shares
    largest = np.argsort(-np.abs(figures[:, 0]), kind="stable")[:MOST_DRAWN]
    terms = np.unique(shares[:, largest].nonzero()[0])
    draws = (model.coefficients(terms)[:, k] * values[terms]) @ shares[terms][:, largest]
    figures[largest, 1:] = np.quantile(draws, interval_ends(contents.facts.level), axis=0).T
    shifts = np.full((len(rows.shifts), 3), np.nan)
    shifts[:, 0] = [shift[place] for shift in rows.shifts.values()]
    labels = [*names, *(f"({name})" for name in rows.shifts)]
    parts = pd.DataFrame(np.vstack([figures, shifts]), labels, ["part", "low", "high"])
    order = np.argsort(-parts["part"].abs().to_numpy(), kind="stable")
    return Explanation(label, float(mean.levels[0, k]), parts.iloc[order])


def explain_row(contents: Contents, row: Any, notes: Notes) -> Explanation:
    if isinstance(row, int | str):
        raise InputError(
            "A ranking holds no rows, so row must have the values themselves, such as X.iloc[0]."
        )
    if isinstance(row, np.ndarray | list) and np.ndim(row) == 1:
        row = np.asarray(row)[None]
    rows = placed(contents, row, Beside(), notes)
    if rows.source.n_rows > 1:
        raise InputError(f"row must be one row, but it has {rows.source.n_rows:,}.")
    return explanation_at(contents, rows, 0)
