"""The prior that `prior="auto"` stands for. docs/contributing/measurements.md has the evidence."""

from bayesrank.design import Design
from bayesrank.families import Family
from bayesrank.priors import Adaptive, Horseshoe, Prior
from bayesrank.samplers.schedule import WIDEST

MANY_FEATURES, ROWS_A_FEATURE = 150, 4
LARGEST_SIDE = 6000  # of the matrix that the adaptive prior's Gaussian sampler decomposes


def automatic_prior(design: Design, family: Family) -> Prior:
    """Among few features, the two order alike, and the horseshoe's chains agree sooner."""
    is_wide = design.n_features > max(MANY_FEATURES, design.n_rows / ROWS_A_FEATURE)
    fits = min(design.n_rows, design.n_columns) <= LARGEST_SIDE and design.widths.max() <= WIDEST
    return Adaptive() if is_wide and (fits or not family.is_gaussian) else Horseshoe()
