"""Leading features that the data cannot tell apart."""

from collections.abc import Iterator

from bayesrank._errors import listing
from bayesrank._notes import Note
from bayesrank.checks.fitted import Fitted
from bayesrank.ranking.standing import one_surely_matters

MOST_NOTES = 5


def check(fitted: Fitted) -> Iterator[Note]:
    for members in fitted.near_copies[:MOST_NOTES]:
        claim = (
            "at least one of them matters, and the data cannot say which"
            if one_surely_matters(fitted.draws, members, fitted.degrees, fitted.standing.noise)
            else "the data cannot say which of them matters, if any"
        )
        names = tuple(fitted.names[members])
        text = f"These features are near-copies: {claim}: {listing(names)}."
        yield Note("near_copies", text, names)
    if others := tuple(fitted.names[members[0]] for members in fitted.near_copies[MOST_NOTES:]):
        text = f"These leading features have near-copies too: {listing(others, 20)}."
        yield Note("near_copies", text, others)
