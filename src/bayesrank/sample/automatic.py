"""The prior that `prior="auto"` stands for. docs/contributing/measurements.md has the evidence."""

import numpy as np

from bayesrank.design import Design
from bayesrank.families import Family
from bayesrank.priors import Adaptive, Horseshoe, Prior
from bayesrank.samplers.schedule import WIDEST

MANY_FEATURES, ROWS_A_FEATURE = 150, 4
LARGEST_SIDE = 6000  # of the matrix that the adaptive prior's Gaussian sampler decomposes
FEWEST_ALIKE, LOOKED_AT, ALIKE = 20, 16, 0.99  # the last is a squared correlation
# Many features separate any classes: a few huge effects can, as can hundreds of large ones or a
# huge background. Chains could hardly pass between those, so each is capped.
SLAB, BACKGROUND, ROWS_A_LARGE_EFFECT, FEWEST_LARGE = 2.0, 20.0, 3, 20


def _has_near_copies(design: Design) -> bool:
    """Whether most features have one, as the wavelengths of a spectrum do."""
    if design.n_features < FEWEST_ALIKE or design.matrix.is_remote:
        return False
    design = (
        design.on_rows(np.arange(0, design.n_rows, design.n_rows // 2000 + 1))
        if design.n_rows > 4000
        else design
    )
    some = np.linspace(0, design.n_features - 1, LOOKED_AT).astype(int)
    overlaps = design.overlaps(some)
    own = overlaps[np.arange(LOOKED_AT), some, None]
    return bool(np.median((overlaps > ALIKE * own).sum(axis=1)) > 1)


def automatic_prior(design: Design, family: Family) -> Prior:
    """Among few distinct features, the two order alike, and the horseshoe's chains agree sooner."""
    is_wide = design.n_features > max(MANY_FEATURES, design.n_rows / ROWS_A_FEATURE)
    is_small = min(design.n_rows, design.n_columns) <= LARGEST_SIDE
    if family.is_gaussian:
        suits = is_small and design.widths.max() <= WIDEST and (is_wide or _has_near_copies(design))
        return Adaptive() if suits else Horseshoe()
    if not is_wide:
        return Horseshoe()
    if not family.has_classes or design.n_columns <= design.n_rows:
        return Adaptive()
    most = max(design.n_rows // ROWS_A_LARGE_EFFECT, FEWEST_LARGE)
    return Adaptive(slab=SLAB, background=BACKGROUND, most=most)
