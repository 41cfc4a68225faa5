"""The table of effects: every term but the doubtful ones, in the data's units."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, suggestion
from bayesrank._support.workers import spans
from bayesrank.read.files.options import folded
from bayesrank.results.contents import Contents
from bayesrank.results.levels import term_levels
from bayesrank.results.ratios import ratio_column
from bayesrank.terms.term import Pair

CHUNK_CELLS = 1 << 22


def _origins(contents: Contents) -> tuple[Array, Array]:
    """For each term, the name of its column or pair, and its reference level or None."""
    names, references = contents.terms.names.copy(), np.full(len(contents.terms.names), None)
    for term, level in term_levels(contents).items():
        names[term], references[term] = level.column, level.reference
    if contents.predictor is None:  # the names are all that such a ranking knows of its columns
        return names, references
    encoder = contents.predictor.encoder
    by_term, used = (
        names.reshape(len(encoder.centres), -1),
        np.flatnonzero(encoder.first_terms >= 0),
    )
    by_term[encoder.first_terms[used]] = encoder.columns[used, None]
    for each in encoder.added:
        by_term[each.terms] = (
            each.name if isinstance(each, Pair) else encoder.columns[each.columns[0]]
        )
    return names, references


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
        if pd.notna(references[chosen & ~contents.terms.is_added]).any():
            raise InputError(f"per names {str(name)!r}, which has levels and so no unit.")
        if (
            isinstance(step, bool)
            or not isinstance(step, Real)
            or not 0 < abs(float(step)) < math.inf
        ):
            raise InputError(f"per needs a number other than 0 for {str(name)!r}, not {step!r}.")
        steps[chosen] = float(step)
    if contents.predictor is not None:
        by_term = steps.reshape(len(contents.predictor.encoder.centres), -1)
        for each in contents.added:  # a pair comes after its sides
            sides = (
                [by_term[side, 0] for side in each.side_terms] if isinstance(each, Pair) else [1, 1]
            )
            by_term[each.terms] = np.outer(*sides).reshape(-1, 1)
    return steps


def effects(contents: Contents, per: Any = None) -> pd.DataFrame:
    contents.require_coefficients("The table of effects")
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
    goes_by_origin = terms.feature < 0
    for pair in contents.predictor.encoder.pairs if contents.predictor else ():
        goes_by_origin |= columns == pair.name
    table = {
        "feature": np.where(goes_by_origin, columns, features[terms.feature]),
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
        if contents.facts.positive is not None:
            table["odds_of"] = np.full(len(steps), contents.facts.positive, object)
    if parts := contents.facts.parts:
        table["part"] = np.resize(np.array(["expected", *parts], object), len(steps))
    return pd.DataFrame(table, pd.Index(terms.names, name="term"))[~contents.is_doubtful]
