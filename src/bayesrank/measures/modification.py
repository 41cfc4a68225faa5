"""Importance as how much a feature changes another column's effect: that of their pair."""

from bayesrank.measures.base import Measure

MODIFICATION = Measure(
    "modification",
    title="Share of modification",
    heading="of modification",
    suffix="of the differences in that effect",
    meaning="The variance of the feature's interaction with the column, as a share of that of all "
    "features' interactions with it.",
    definition="the variance of its interaction with that column, in a regression that also has "
    "every feature's own effect",
)
