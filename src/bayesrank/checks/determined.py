"""A feature that the adjusted columns nearly determine has little variation left to judge by."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.errors import listing
from bayesrank._support.notes import Note
from bayesrank.checks.fitted import Fitted

MOST_LEFT = 0.1  # of its variance, after adjusting
CLEAR = 4.0  # an importance, over the sampling variance that adjusting leaves it
LEADERS = 3


def check(fitted: Fitted) -> Iterator[Note]:
    left = fitted.prepared.left_by_adjusters
    is_unclear = (
        fitted.posterior.importance * left < CLEAR * fitted.noise * fitted.posterior.degrees
    )
    features = fitted.answer.order[((left < MOST_LEFT) & is_unclear)[fitted.answer.order]]
    if not len(features):
        return
    names, adjusted = list(fitted.data.names[features]), fitted.data.adjusted
    leads = features[0] in fitted.answer.order[: int(np.clip(len(left) // 3, 1, LEADERS))]
    text = (
        f"Cannot judge {listing(names)}: the adjusted columns ({listing(adjusted, 4)}) leave "
        f"only {100 * left[features].max():.2g}% of the variance, too little to show an effect. "
        f"So a {'high' if leads else 'low'} rank says nothing here. Adjust for less, or name such "
        "a column in exclude (--exclude)."
    )
    yield Note("nearly_determined", text, tuple(names), "warning" if leads else "info")
