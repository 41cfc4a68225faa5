"""Under a prior with large effects over a background, say how the two share the signal."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.posterior.explained import background_share

THIN_ABOVE = 0.75  # the background's median share


def check(fitted: Fitted) -> Iterator[Note]:
    if not fitted.posterior.models[0].prior._has_indicators or not fitted.answer.evidence.is_found:
        return
    shares = [
        background_share(model, fitted.posterior.whole[m], fitted.workers)
        for m, model in enumerate(fitted.posterior.models)
    ]
    share, low, high = np.quantile(np.concatenate(shares), [0.5, 0.025, 0.975], method="weibull")
    yield Note(
        "background",
        f"Of the variance that the features explain, {share:.0%} (95% interval {low:.0%} to "
        f"{high:.0%}) is a background that is spread over all of them. The rest is from effects "
        "that stand above it.",
    )
    if share > THIN_ABOVE and not fitted.answer.n_standing_out:
        yield warning(
            "thin_signal",
            "The signal is spread thinly over many features, and none stands out. Together they "
            "predict, but their order says little.",
        )
