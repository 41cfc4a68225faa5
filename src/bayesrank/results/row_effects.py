"""The effect of one column in each row, where other features change it."""

from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError
from bayesrank._support.notes import Notes
from bayesrank._support.text import number
from bayesrank._support.thresholds import CHUNK_CELLS
from bayesrank._support.workers import spans
from bayesrank.draws.kept import interval_ends
from bayesrank.results.contents import Contents
from bayesrank.results.effects import effects
from bayesrank.results.model_draws import INTERVAL_DRAWS, ModelDraws
from bayesrank.results.placing import Beside, placed, predictor_of
from bayesrank.results.ratios import ratio_column


def average_effect_sentences(contents: Contents) -> list[str]:
    """Of the column whose modifiers were ranked, if any."""
    if (name := contents.facts.modifiers_of) is None:
        return []
    table, joint = effects(contents.model), contents.model
    is_own = (table["feature"] == name) & ~joint.terms.is_added[~joint.is_doubtful]
    is_own &= table.get("part", "expected") == "expected"
    keys = ["ratio", "ratio_low", "ratio_high"] if "ratio" in table else ["estimate", "low", "high"]
    what = (ratio_column(joint) or "effect").replace("_", " ")
    sentences = []
    for term, row in table[is_own].iterrows():
        middle, low, high = map(number, row[keys])
        against = "for one unit" if pd.isna(row["reference"]) else f"against {row['reference']}"
        sentences.append(
            f"The average {what} of {term}, {against}, is {middle} "
            f"({100 * joint.facts.level:g}% interval {low} to {high})."
        )
    return sentences


def row_effects(contents: Contents, X: Any, beside: Beside, notes: Notes) -> pd.DataFrame:
    if (name := contents.facts.modifiers_of) is None:
        raise InputError(
            "Each row's own effect needs a ranking of modifiers. Rank with modifiers_of "
            "(--modifiers-of)."
        )
    joint = contents.model
    predictor, new = predictor_of(joint), placed(joint, X, beside, notes).new
    encoder = predictor.encoder
    j = int(np.flatnonzero(encoder.columns == name)[0])
    added = [term for each in encoder.added if j in each.columns for term in each.terms]
    terms = np.array(encoder.terms_of([j]) + added)
    model = ModelDraws.of(predictor, joint.draws, joint.terms, INTERVAL_DRAWS)
    coefs, found = model.coefficients(terms), {}
    labels = list(enumerate(joint.facts.classes or ())) if joint.facts.per_class else [(0, None)]
    for level, change in new.changes(j).items():
        for k, label in labels:
            figures = []
            for rows in spans(len(change), CHUNK_CELLS // len(coefs)):
                draws = change[rows, encoder.places(terms)] @ coefs[:, k].T
                ends = np.quantile(draws, interval_ends(joint.facts.level), axis=1)
                figures.append(np.column_stack([draws.mean(axis=1), *ends]))
            frame = pd.DataFrame(
                np.vstack(figures), new.source.frame.index, ["effect", "low", "high"]
            )
            found[level if label is None else f"{level}:{label}"] = frame
    return pd.concat(found, axis=1) if len(found) > 1 else next(iter(found.values()))
