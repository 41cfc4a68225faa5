"""A feature that the adjusted columns nearly determine has little variation left to judge by."""

from collections.abc import Iterator

import numpy as np

from bayesrank._errors import listing
from bayesrank._notes import Note
from bayesrank.checks.fitted import Fitted

MOST_LEFT = 0.1  # of its variance, after adjusting
CLEAR = 4.0  # an importance, over the sampling variance that adjusting leaves it
LEADERS = 3


def check(fitted: Fitted) -> Iterator[Note]:
    left = fitted.data.left_by_adjusters
    is_unclear = fitted.importance * left < CLEAR * fitted.noise * fitted.degrees
    features = fitted.order[((left < MOST_LEFT) & is_unclear)[fitted.order]]
    if not len(features):
        return
    names, adjusted = list(fitted.names[features]), fitted.data.dataset.adjusted
    leads = features[0] in fitted.order[: int(np.clip(len(left) // 3, 1, LEADERS))]
    text = (
        f"Cannot judge {listing(names)}: the adjusted columns ({listing(adjusted, 4)}) leave "
        f"only {100 * left[features].max():.2g}% of the variance, too little to show an effect. "
        f"So a {'high' if leads else 'low'} rank says nothing here. Adjust for less, or name such "
        "a column in exclude (--exclude)."
    )
    yield Note("nearly_determined", text, tuple(names), "warning" if leads else "info")
