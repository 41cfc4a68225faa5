"""An effect far beyond the slab is one that the data want larger than the prior allows."""

from collections.abc import Iterator

from bayesrank._support.errors import listing
from bayesrank._support.notes import Note, warning
from bayesrank.checks import leaks
from bayesrank.checks.fitted import Fitted

BINDING = 2.0  # in standard deviations of the slab


def check(fitted: Fitted) -> Iterator[Note]:
    model = fitted.posterior.models[0]
    # A contrast of two classes has twice the variance of one coefficient.
    squares = model.design.importance(fitted.posterior.sampled.squares[0]) * model.slabs
    squares /= 2 if model.family.link.per_class else 1
    is_bound = fitted.data.credit.totals(squares > BINDING**2)
    names = list(fitted.data.names[fitted.answer.order[is_bound[fitted.answer.order]]])
    # No slab is wide enough for a feature that separates the classes, and it has its own warning.
    leaking = {name for note in leaks.check(fitted) for name in note.columns} if names else set()
    if names := [name for name in names if name not in leaking]:
        text = (
            f"The slab of {model.slab:g} holds back the effect of {listing(names)}: the data ask "
            "for more than the prior allows, so the coefficient and importance may be too small. "
            f"Transform a skewed column, or give the prior slab={4 * model.slab:g} "
            f"(--slab {4 * model.slab:g})."
        )
        yield warning("slab", text, names)
