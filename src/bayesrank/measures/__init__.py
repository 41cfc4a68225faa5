"""Draws of coefficients become importances. Each measure is one file."""

from bayesrank.measures.alone import ALONE
from bayesrank.measures.base import Measure, Measured
from bayesrank.measures.effect import EFFECT
from bayesrank.measures.given import GIVEN
from bayesrank.measures.modification import MODIFICATION
from bayesrank.measures.reliance import RELIANCE
from bayesrank.measures.share import SHARE

__all__ = ["MEASURES", "Measure", "Measured", "measure_named"]

MEASURES: dict[str, Measure] = {
    each.name: each for each in (EFFECT, SHARE, ALONE, MODIFICATION, RELIANCE, GIVEN)
}


def measure_named(name: str) -> Measure:
    """Of a result. One from a later release is shown as if its importances had been given."""
    return MEASURES.get(name, GIVEN)
