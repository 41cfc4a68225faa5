"""A target with no noise was probably computed from the features."""

from collections.abc import Iterator

from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted
from bayesrank.checks.ties import tied_rows


def check(fitted: Fitted) -> Iterator[Note]:
    if fitted.is_perfect:
        if len(tied_rows(fitted)) or (
            len(fitted.table.repeats[0]) and not fitted.answer.has_evidence
        ):
            return  # their own warnings name the cause
        text = "The features fit the target perfectly, with no noise left over."
        yield warning("perfect_fit", text)
