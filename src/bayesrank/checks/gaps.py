"""Whether a value is missing can predict the target, and imputation erases that."""

from collections.abc import Iterator

import numpy as np

from bayesrank._errors import listing
from bayesrank._notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.features.columns import dense_values

MOST_CHANCE = 0.005
LEAST_GAPS, MOST_CELLS, TESTED = 5, 1 << 21, 6


def check(fitted: Fitted) -> Iterator[Note]:
    rows, survey, encoder = fitted.data.rows, fitted.data.survey, fitted.data.dataset.encoder
    indicated = [j for j, each in encoder.expansions.items() if each.fill is not None]
    at = np.flatnonzero(survey.gaps >= LEAST_GAPS)
    at = at[~np.isin(survey.numbers[at], indicated)]
    most = max(MOST_CELLS // survey.n_rows, TESTED)
    numbers = np.sort(survey.numbers[at[np.argsort(-survey.gaps[at], kind="stable")[:most]]])
    if not len(numbers):
        return
    residuals = fitted.residuals
    gaps = np.isnan(dense_values(rows.columns, numbers)[residuals.model.rows]).T.astype(float)
    rough = ((gaps @ residuals.slopes.T) ** 2).sum(axis=1) / (gaps.var(axis=1) + 1e-12)
    gains = {k: residuals.gain(gaps[[k]]) for k in np.argsort(-rough)[:TESTED]}
    found = {
        rows.source.names[numbers[k]]: importance
        for k, (chance, importance) in gains.items()
        if chance * len(numbers) < MOST_CHANCE and fitted.would_matter(importance)
    }
    if found:
        text = (
            f"Whether a value is missing predicts the target, in {listing(list(found))}. Filling "
            "in the gaps hides that: the strongest such gap would rank about "
            f"{fitted.place_of(max(found.values())):,}. Use missing='indicator' (--missing "
            "indicator) to rank each column together with its gap. If the outcome itself causes "
            "the gap, name the column in exclude (--exclude)."
        )
        yield warning("gap_predicts", text, found)
