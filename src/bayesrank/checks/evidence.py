"""Some feature comes first even in pure noise, so say when that may be all there is."""

from collections.abc import Iterator

from bayesrank._support.notes import Note, warning
from bayesrank.checks.fitted import Fitted


def check(fitted: Fitted) -> Iterator[Note]:
    if not fitted.answer.evidence.is_found:
        yield warning(
            "no_evidence",
            "There is no evidence that any feature matters: pure noise often fits as well, so this "
            "order may be chance.",
        )
