"""A robust family takes a target's commonest value for the truth, and the rest for outliers."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.read.outcome.design import use


def tied_rows(fitted: Fitted) -> Array:
    """Those with the median, if they are most rows and the family is robust. Otherwise none."""
    family, response = fitted.table.outcome.family, fitted.table.outcome.response
    if family.has_noise and not family.is_gaussian:
        rows = np.flatnonzero(response.y == np.quantile(response.y, 0.5, method="lower"))
        if response.weights[rows].sum() > response.weights.sum() / 2:
            return rows
    return np.empty(0, int)


def check(fitted: Fitted) -> Iterator[Note]:
    if not len(rows := tied_rows(fitted)):
        return
    outcome = fitted.table.outcome
    values = outcome.columns["target"].values
    value = f"{values[rows[0]]:.7g}"
    family = "hurdle" if values[rows[0]] == values.min() == 0 else "gaussian"
    text = (
        f"{outcome.name!r} is {value} in {len(rows):,} of {len(values):,} rows. The "
        f"{outcome.family.name} family takes the others for outliers, so effects collapse towards "
        f"zero and this order may mean nothing. Use {use(family)}, or rank whether it is {value} "
        "with 'logistic'."
    )
    yield warning("tied_target", text, [outcome.name])
