"""`Ranking.predict`: the posterior mean for new rows, with any intervals."""

from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import check_probability, counted
from bayesrank._support.notes import Notes
from bayesrank.read.outcome.design import use
from bayesrank.results.contents import Contents
from bayesrank.results.intervals import intervals, note_few_draws
from bayesrank.results.model_draws import mean_prediction
from bayesrank.results.placing import Beside, Placed, family_of, placed, predictor_of
from bayesrank.results.risks import Risks


def _means(contents: Contents, rows: Placed, notes: Notes) -> Array:
    predictor, family = predictor_of(contents), family_of(contents)
    mean = mean_prediction(predictor, contents.draws, contents.terms, family.link, rows)
    if predictor.largest and (count := int((mean > predictor.largest).sum())):
        text = (
            f"For {counted(count, 'row')}, the prediction is above {predictor.largest:g}, the "
            "largest value that was fitted. Beyond that it grows in a straight line, and not "
            f"exponentially. For the model's own value, rank with {use(family.name)}."
        )
        notes.add("beyond_largest", text)
    return mean


def _with_ends(
    contents: Contents, rows: Placed, mean: Array, ends: dict[str, Array]
) -> pd.DataFrame:
    # The mean of a very skewed posterior can lie beyond its quantiles.
    columns = {"prediction": mean} | ends
    columns |= {"low": np.minimum(ends["low"], mean), "high": np.maximum(ends["high"], mean)}
    if len(mean) <= 2:
        return pd.DataFrame({name: values[-1] for name, values in columns.items()}, rows.index)
    labels = [contents.facts.classes or [], list(columns)]
    values = np.stack(list(columns.values()), axis=1).reshape(-1, mean.shape[1]).T
    return pd.DataFrame(
        values, rows.index, pd.MultiIndex.from_product(labels, names=["class", None])
    )


def predict(
    contents: Contents,
    X: Any,
    beside: Beside,
    notes: Notes,
    time: Any = None,
    interval: float | None = None,
) -> Array | pd.DataFrame:
    level = None if interval is None else check_probability("interval", interval, 0.9)
    rows = placed(contents, X, beside, notes)
    risks = None if time is None else Risks(contents, rows, time, notes)
    mean = _means(contents, rows, notes) if risks is None else risks.at()[None]
    if level is not None:
        note_few_draws(contents, level, notes)
        ends = intervals(contents, rows, level) if risks is None else risks.interval(level)
        return _with_ends(contents, rows, mean, ends)
    if len(mean) <= 2:
        return np.asarray(mean[-1])
    return pd.DataFrame(mean.T, rows.index, contents.facts.classes)
