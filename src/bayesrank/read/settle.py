"""The steps of reading that come before the rows are dealt into folds."""

from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.read.counts import with_relative_counts
from bayesrank.read.guesses.decide import decide
from bayesrank.read.guesses.decisions import apply
from bayesrank.read.inputs.roles import Request
from bayesrank.read.rows import Rows
from bayesrank.read.usable import Usable, usable_part


def settle(rows: Rows, request: Request, workers: Workers, notes: Notes) -> Usable:
    data = usable_part(rows, request.missing, workers, notes)
    data = with_relative_counts(data, request, workers, notes)
    return apply(decide(data, request), data, workers, notes)
