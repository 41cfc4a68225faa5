"""Residuals that show a curve, or a product of two features, that the model lacks."""

import math
from collections.abc import Iterator

import numpy as np

from bayesrank._errors import listing
from bayesrank._notes import Note, warning
from bayesrank.checks import gaps, outliers
from bayesrank.checks.fitted import Fitted
from bayesrank.checks.search import Search

MOST_CHANCE = 0.005  # for all curves together, and again for all products
MOST_COLUMNS, MOST_PRODUCTS, MOST_CELLS = 300, 3e8, 4e5
MOST_NAMED = 4


def check(fitted: Fitted) -> Iterator[Note]:
    model, dataset = fitted.small_model, fitted.data.dataset
    n_rows = len(model.rows)
    affordable = min(math.sqrt(MOST_PRODUCTS / len(model.coefs) / n_rows), MOST_CELLS / n_rows)
    leaders = fitted.order[:MOST_COLUMNS]
    leaders = leaders[leaders < len(fitted.names) - len(dataset.encoder.pairs)]
    room = np.clip(affordable, 20, MOST_COLUMNS)
    leaders = leaders[model.design.widths[leaders] <= room]
    leaders = np.sort(leaders[np.cumsum(model.design.widths[leaders]) <= room])
    if not len(leaders):
        return
    search = Search(fitted, leaders)
    found = search.run(fitted.residuals, MOST_CHANCE, MOST_NAMED)
    found = [each for each in found if fitted.would_matter(each.importance)]
    if found:  # a stray value, or gaps that were filled in wrongly, also bend the residuals
        causes = [*outliers.check_columns(fitted), *gaps.check(fitted)]
        blamed = {name for note in causes for name in note.columns}
        found = [each for each in found if blamed.isdisjoint(fitted.names[list(each.features)])]
    if curves := [each for each in found if len(each.features) == 1]:
        names = [fitted.names[each.features[0]] for each in curves]
        place = fitted.place_of(max(each.importance for each in curves))
        text = (
            f"The residuals show a curved effect of {listing(names)}. A straight line misses it, "
            f"and so may rank too low: the strongest bend alone would rank about {place:,}. Use "
            "nonlinear=True (--nonlinear), or transform a skewed column."
        )
        yield warning("curve", text, names)
    if pairs := [each for each in found if len(each.features) == 2]:
        sides = [fitted.names[list(each.features)] for each in pairs]
        place = fitted.place_of(max(each.importance for each in pairs))
        named = ", and of ".join(f"{first!r} and {second!r}" for first, second in sides)
        text = (
            f"The residuals show an interaction of {named}. The ranking leaves out what features "
            f"do together, so these may rank too low: the strongest pair would rank about "
            f"{place:,}. Use interactions=True (--interactions)."
        )
        yield warning("interaction", text, dict.fromkeys(np.concatenate(sides)))
