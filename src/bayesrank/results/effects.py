"""The table of effects: every term, in the data's units."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._arrays import Array
from bayesrank._errors import InputError, suggestion
from bayesrank._workers import spans
from bayesrank.results.contents import Contents
from bayesrank.results.ratios import ratio_column
from bayesrank.tables.options import folded

CHUNK_CELLS = 1 << 22


def _origins(contents: Contents) -> tuple[Array, Array]:
    """For each term, its column's name, and its reference level or None."""
    names = contents.terms.names
    if contents.predictor is None:  # the names are all that such a ranking knows of its columns
        return names, np.full(len(names), None)
    encoder = contents.predictor.encoder
    count, used = len(names) // len(encoder.centres), np.flatnonzero(encoder.first_terms >= 0)
    levels = np.full(len(encoder.columns) + 1, None)  # the last is for the columns left out
    for j, expansion in encoder.expansions.items():
        levels[j] = expansion.levels[0] if expansion.levels else None
    column = np.full(len(encoder.centres), -1)
    column[encoder.terms_of(used)] = used.repeat(encoder.n_terms[used])
    column = column.repeat(count)
    return np.where(column < 0, names, encoder.columns[column]), levels[column]


def steps_of(contents: Contents, per: Any) -> Array:
    """For each term, the increase in its column that its effect is for."""
    if not isinstance(per, Mapping | None):
        raise InputError("per must map a column to its step: {'age': 10}.")
    (columns, references), steps = _origins(contents), np.ones(len(contents.terms.names))
    in_model = contents.terms.source >= 0
    for name, step in (per or {}).items():
        chosen = in_model & (columns == str(name))
        if not chosen.any():  # as in `rank`, case and spaces need not match
            alike = {each for each in columns[in_model] if folded(each) == folded(name)}
            chosen = in_model & (columns == (alike.pop() if len(alike) == 1 else None))
        if not chosen.any():
            hint = suggestion(name, columns[in_model])
            raise InputError(f"per names {str(name)!r}, which is no column of the model. {hint}")
        if pd.notna(references[chosen]).any():
            raise InputError(f"per names {str(name)!r}, which has levels and so no unit.")
        if (
            isinstance(step, bool)
            or not isinstance(step, Real)
            or not 0 < abs(float(step)) < math.inf
        ):
            raise InputError(f"per needs a number other than 0 for {str(name)!r}, not {step!r}.")
        steps[chosen] = float(step)
    if contents.predictor is not None:
        encoder = contents.predictor.encoder
        by_term = steps.reshape(len(encoder.centres), -1)
        by_term[encoder.gap_terms()] = 1
        for own, (first, second) in zip(encoder.pair_terms(), encoder.side_terms(), strict=True):
            by_term[own] = np.outer(by_term[first, 0], by_term[second, 0]).reshape(-1, 1)
    return steps


def effects(contents: Contents, per: Any = None) -> pd.DataFrame:
    terms, tail, steps = contents.terms, (1 - contents.facts.level) / 2, steps_of(contents, per)
    adjusted = (terms.feature < 0) & (terms.source >= 0) & (contents.facts.target is not None)
    is_kept = (terms.feature < 0) | np.isin(terms.feature, contents.draws.tracked)
    kept, figures = np.flatnonzero(is_kept & (terms.source >= 0)), np.full((4, len(steps)), np.nan)
    for span in spans(len(kept), CHUNK_CELLS // contents.draws.count):
        values = contents.term_draws(kept[span])
        assert values is not None
        values *= steps[kept[span]]
        figures[:3, kept[span]] = np.quantile(values, [0.5, tail, 1 - tail], axis=(0, 1))
        figures[3, kept[span]] = values.std(axis=(0, 1))
    (median, low, high, sd), (columns, references) = figures, _origins(contents)
    features = contents.table.index.to_numpy()[np.argsort(contents.order)]
    table = {
        "feature": np.where(terms.feature < 0, columns, features[terms.feature]),
        "reference": references,
        "adjusted": adjusted,
        "estimate": median,
        "sd": sd,
        "low": low,
        "high": high,
    }
    if ratio_column(contents):
        with np.errstate(over="ignore"):
            table |= {"ratio": np.exp(median), "ratio_low": np.exp(low), "ratio_high": np.exp(high)}
    return pd.DataFrame(table, pd.Index(terms.names, name="term"))
