"""Importance as what a feature explains by itself, which `selection.associations` works out."""

from bayesrank.measures.base import Measure

ALONE = Measure(
    "alone",
    title="Explains alone",
    heading="alone",
    suffix="of the outcome's variation by itself",
    meaning="The share of the outcome's variance that the feature explains by itself, beyond any "
    "adjusted columns. Correlated features each get all of it.",
    definition="the share of the outcome's variance that it explains by itself, from a moderated t "
    "test (Smyth 2004) whose z-score was shrunk by a prior fitted to all features (Stephens 2017)",
    is_fraction=True,
)
