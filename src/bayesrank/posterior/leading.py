"""Every draw of the leading parts' coefficients, which the later stages adjust."""

from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Design

MOST_PARTS, MOST_COLUMNS, MOST_COEFFICIENTS = 200, 1500, 3000


def leading_parts(design: Design, scores: Array, n_predictors: int) -> Array:
    """Ascending. A part that is too wide for the room that is left is passed over."""
    room, chosen = min(MOST_COLUMNS, MOST_COEFFICIENTS // n_predictors), []
    for part in np.argsort(-scores, kind="stable")[:MOST_PARTS].tolist():
        if design.widths[part] <= room:
            room -= design.widths[part]
            chosen.append(part)
    return np.sort(np.array(chosen, int))


@dataclass(frozen=True)
class Leading:
    parts: Array
    columns: Array  # of those parts, in the design
    #: (imputation, draw, predictor, coefficient): the adjusters', then those of `columns`.
    coefs: Array

    @property
    def n_adjusters(self) -> int:
        return self.coefs.shape[-1] - len(self.columns)

    @property
    def shrunk(self) -> Array:
        return self.coefs[..., self.n_adjusters :]
