"""Features that alone give the target away, judged on the first imputation."""

from collections.abc import Iterator

import numpy as np

from bayesrank._support.errors import listing
from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.checks.separation import separating

COPY_OF_TARGET = 0.98  # the share of its variance that one feature explains
LEAST_SPARE_ROWS = 10
SUSPECTS = 20  # features checked for separation, from each of two orders


def check(fitted: Fitted) -> Iterator[Note]:
    model, fits = fitted.posterior.models[0], fitted.answer.evidence.alone
    spare = model.n_rows - len(model.fixed) - model.design.widths[: len(fits)] >= LEAST_SPARE_ROWS
    copies = np.flatnonzero(spare & (fits > COPY_OF_TARGET))
    leaks = [("copy_of_target", "All but a copy of the target", copies)]
    if model.family.has_classes and not model.family.link.scatter(model.response.y).any():
        suspects = np.setdiff1d(
            [fitted.answer.order[:SUSPECTS], np.argsort(-fits)[:SUSPECTS]], copies
        )
        found = separating(model.design, model.response.y.astype(int), suspects)
        leaks.append(("separation", "Enough alone to separate the classes perfectly", found))
    for kind, fault, features in leaks:
        if names := list(fitted.data.names[features]):
            text = (
                f"{fault}: {listing(names)}. If such a feature is derived from the target, it "
                "hides the others: name it in exclude (--exclude)."
            )
            yield warning(kind, text, names)
