"""Importances that the user drew, which `rank_draws` takes as they are."""

from bayesrank.measures.base import Measure

GIVEN = Measure(
    "given",
    title="Share",
    heading="",
    suffix="of the total",
    meaning="The feature's share of all importance that is above zero.",
    definition="the value that was drawn for it",
)
