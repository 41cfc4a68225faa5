"""The list of all guesses."""

from bayesrank.read.guesses import (
    copies,
    identifiers,
    incomplete,
    levels,
    ordered,
    spells,
    suspects,
    target,
)
from bayesrank.read.guesses.decisions import Decision, SetAside
from bayesrank.read.inputs.roles import Request
from bayesrank.read.usable import Usable

#: These see only the columns that are not set aside.
GUESSES = (
    spells.guess,
    levels.guess,
    ordered.guess,
    incomplete.guess,
    target.guess,
    suspects.guess,
    copies.guess,
)


def decide(data: Usable, request: Request) -> list[Decision]:
    """Raises InputError where only the user can know."""
    decisions = list(identifiers.guess(data))
    data = data.without([j for e in decisions if isinstance(e, SetAside) for j in e.columns])
    return decisions + [decision for guess in GUESSES for decision in guess(data, request)]
