"""A feature whose labels have an order gets a trend along them."""

from collections.abc import Iterator
from dataclasses import replace

from bayesrank._support.notes import note_about
from bayesrank.read.columns.scales import FEWEST_STEPS, is_non_answer, scale_order
from bayesrank.read.columns.variable import Variable
from bayesrank.read.guesses.decisions import Decision, Recode
from bayesrank.read.inputs.roles import Request
from bayesrank.read.usable import Usable

MOST_LEVELS = 20  # more are as a rule units, which R's data sets often put in order of their means


def _scale(variable: Variable) -> list[str] | None:
    if variable.levels is None or len(variable.levels) > MOST_LEVELS:
        return None
    if not variable.is_ordered:
        return scale_order(variable.levels)
    answers = [label for label in variable.levels if not is_non_answer(label)]
    return answers if len(answers) >= FEWEST_STEPS else None


def guess(data: Usable, request: Request) -> Iterator[Decision]:
    if request.nonlinear is False:
        return
    roles, found = data.rows.roles, dict[tuple[str, str], list[str]]()
    # The levels of an adjusted column are not shrunk, and those of a group are shrunk together.
    left_alone = {*roles.adjust, *(j for members in roles.groups.values() for j in members)}
    left_alone |= roles.categorical.difference(roles.references)
    for j, variable in data.rows.columns.others.items():
        if j not in left_alone and (scale := _scale(variable)):
            found.setdefault((scale[0], scale[-1]), []).append(variable.name)
            yield Recode(None, j, replace(variable, scale=scale))
    for (lowest, highest), names in found.items():
        before = f"Fitted a trend from {lowest!r} to {highest!r}, a step for each label, in"
        after = (
            ". Each level can depart from it as far as the data show. For labels without an "
            "order, use categorical (--categorical)."
        )
        yield Decision(note_about("trend", names, before, after))
