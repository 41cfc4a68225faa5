"""`Ranking.predict`: the posterior mean for new rows."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes
from bayesrank.read.columns.levels import UNSEEN
from bayesrank.read.inputs.source import Source
from bayesrank.read.outcome.design import use
from bayesrank.results.contents import Contents
from bayesrank.results.model_draws import mean_prediction
from bayesrank.results.placing import Beside, family_of, label_codes, new_rows, placed, predictor_of
from bayesrank.results.predictor import Predictor
from bayesrank.terms.term import PERIOD


def _risks_by(
    time: Any, predictor: Predictor, source: Source, offset: Array, notes: Notes
) -> Array:
    if (baseline := predictor.baseline) is None:
        raise InputError(
            "time is for a ranking of survival times. If this is one, it was saved without its "
            "baseline hazard: rank again."
        )
    if (
        isinstance(time, bool)
        or not isinstance(time, Real)
        or not 0 <= float(time) <= baseline.times[-1]
    ):
        raise InputError(
            f"time must be a number from 0 to {baseline.times[-1]:g}, when follow-up ends, not "
            f"{time!r}."
        )
    strata = np.zeros(source.n_rows, int)
    if baseline.strata:
        name = predictor.outcome["strata"]
        strata = label_codes(source, name, baseline.strata)
        if (strata == UNSEEN).any():
            raise InputError(
                "Each stratum has its own baseline hazard, but "
                f"{source.place(int(strata.argmin()))} has no value of {name!r} that the model "
                "saw."
            )

    def log_risks(score: float) -> Array:
        new = new_rows(predictor, source, notes, {PERIOD: np.array(score)}).new
        values = new.combined(np.vstack([predictor.means, baseline.competing]))
        values[0] += offset
        return values

    return baseline.risks(
        log_risks, strata, int(np.searchsorted(baseline.times, float(time), "right")), True
    )[0]


def predict(
    contents: Contents, X: Any, beside: Beside, notes: Notes, time: Any = None
) -> Array | pd.DataFrame:
    predictor, rows = predictor_of(contents), placed(contents, X, beside, notes)
    if time is not None:
        return _risks_by(time, predictor, rows.source, rows.shift, notes)
    family = family_of(contents)
    mean = mean_prediction(predictor, contents.draws, contents.terms, family.link, rows)
    if predictor.largest and (count := int((mean > predictor.largest).sum())):
        text = (
            f"For {counted(count, 'row')}, the prediction is above {predictor.largest:g}, the "
            "largest value that was fitted. Beyond that it grows in a straight line, and not "
            f"exponentially. For the model's own value, rank with {use(family.name)}."
        )
        notes.add("beyond_largest", text)
    if len(mean) <= 2:
        return np.asarray(mean[-1])
    return pd.DataFrame(mean.T, rows.index, contents.facts.classes)
