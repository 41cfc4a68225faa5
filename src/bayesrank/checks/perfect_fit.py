"""A target with no noise was probably computed from the features."""

from collections.abc import Iterator

from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.checks.ties import tied_rows


def check(fitted: Fitted) -> Iterator[Note]:
    if fitted.is_perfect and not len(tied_rows(fitted)):  # whose own warning names the cause
        text = "The features fit the target perfectly, with no noise left over."
        yield warning("perfect_fit", text)
