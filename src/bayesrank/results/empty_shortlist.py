"""Why nothing is shortlisted, for a reader who sees an interval that excludes zero."""

import numpy as np

from bayesrank._support.defaults import FDR
from bayesrank._support.errors import listing
from bayesrank.draws.kept import interval_ends
from bayesrank.results.contents import Contents
from bayesrank.results.ratios import ratio_column
from bayesrank.results.signals import leading_signals, shortlist

LEADERS, MOST_TERMS = 20, 2000


def _clear_of_zero(contents: Contents) -> list[str]:
    """The leaders with a term whose interval excludes zero."""
    names, ends = [], interval_ends(contents.facts.level)
    for name, feature in zip(contents.table.index[:LEADERS], contents.order, strict=False):
        terms = np.flatnonzero(contents.terms.feature == feature)[:MOST_TERMS]
        if (draws := contents.term_draws(terms)) is not None:
            low, high = np.quantile(draws, ends, axis=(0, 1))
            if ((low > 0) | (high < 0)).any():
                names.append(name)
    return names


def _reason(contents: Contents, name: str) -> str:
    if contents.facts.evidence is False:
        return "Some intervals do that by chance, and pure noise often fits as well as this model."
    found = leading_signals(contents)
    for members in [] if found is None else found["members"]:
        if name in members and len(members) > 1:
            return (
                f"At least one of {listing(members)} matters, but they are correlated, and the "
                "data cannot say which."
            )
    # Rounded down, so that it does not seem to be enough.
    probability = np.floor(100 * contents.table["prob_matters"][name]) / 100
    return (
        f"Its probability of mattering is {probability:.2f}, and the list needs {1 - FDR:.2f}. To "
        "matter, an effect must not only have a sure sign, but be larger than noise often makes "
        "one, with no correlated feature able to stand in for it."
    )


def why_empty(contents: Contents) -> str:
    """Of the default shortlist. Empty if there is nothing to explain."""
    if "prob_matters" not in contents.table or not contents.has_enough_draws:
        return ""
    if not contents.facts.has_coefficients:
        return ""
    if shortlist(contents, FDR) or not (names := _clear_of_zero(contents)):
        return ""
    name = str(contents.table["prob_matters"][names].idxmax())
    nothing = "a ratio of 1" if ratio_column(contents) else "zero"
    return (
        f"The shortlist is empty, though an interval for {name!r} excludes {nothing}. "
        f"{_reason(contents, name)}"
    )
