"""The prior that `prior="auto"` stands for. docs/contributing/measurements.md has the evidence."""

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.design import Design
from bayesrank.families import Response
from bayesrank.priors import Adaptive, Horseshoe, Prior
from bayesrank.quickfit.ridge import RidgePath, principal_components
from bayesrank.samplers.sizes import WIDEST

MANY_FEATURES, ROWS_A_FEATURE = 150, 4
LARGEST_SIDE = 6000  # of the matrix that the adaptive prior's Gaussian sampler decomposes
FEWEST_WAVELENGTHS, LOOKED_AT = 20, 16
NEXT_WAVELENGTH = 0.99  # the squared correlation of neighbours in a spectrum
SOME_ROWS, SOME_COLUMNS = 2000, 200
CANCELLING = 100.0  # the sum of the parts' variances, over the variance of their sum
# Many features separate any classes: a few huge effects can, as can hundreds of large ones or a
# huge background. Chains could hardly pass between those, so each is capped.
SLAB, BACKGROUND, ROWS_A_LARGE_EFFECT, FEWEST_LARGE = 2.0, 20.0, 3, 20


def _is_spectrum(design: Design) -> bool:
    """Whether most features are all but the same as another."""
    if design.n_features < FEWEST_WAVELENGTHS:
        return False
    some = np.linspace(0, design.n_features - 1, LOOKED_AT).astype(int)
    overlaps = design.overlaps(some)
    own = overlaps[np.arange(LOOKED_AT), some, None]
    return bool(((overlaps > NEXT_WAVELENGTH * own).sum(axis=1) > 1).mean() >= 0.5)


def _lies_in_differences(design: Design, y: Array) -> bool:
    """Whether the likeliest ridge fit needs huge coefficients that cancel.

    The background can make such a fit, and so can a few large effects or dozens of them. Chains
    could hardly pass between those, and they predict alike, so it is left to the background.
    """
    values = design.read(np.arange(0, design.n_columns, design.n_columns // SOME_COLUMNS + 1))
    values, y = values - values.mean(axis=1, keepdims=True), y - y.mean()
    sizes, axes = principal_components(values, 1e-13)
    fits = (axes.T @ (values @ y)) ** 2 / sizes
    path = RidgePath(sizes / sizes[-1], np.geomspace(0.1, 1e12, 40))
    left = np.maximum(y @ y - path.fitted @ fits, 1e-9 * (y @ y))
    best = path.fitted[path.deviances(left, len(y) - 1).argmin()]
    apart = (best**2 * fits / sizes).sum() * (values**2).sum(axis=1).mean()
    return bool(apart > CANCELLING * (best**2 @ fits))


def automatic_prior(design: Design, response: Response) -> Prior:
    """Among few distinct features, the two order alike, and the horseshoe's chains agree sooner."""
    family = response.family
    is_wide = design.n_features > max(MANY_FEATURES, design.n_rows / ROWS_A_FEATURE)
    is_small = min(design.n_rows, design.n_columns) <= LARGEST_SIDE
    if family.is_gaussian:
        if not (is_small and design.widths.max() <= WIDEST):
            return Horseshoe()
        rows = np.arange(0, design.n_rows, design.n_rows // SOME_ROWS + 1)
        some = design if len(rows) == design.n_rows else design.on_rows(rows)
        if not design.matrix.is_remote and _is_spectrum(some):
            return Adaptive(most=1) if _lies_in_differences(some, response.y[rows]) else Adaptive()
    if not is_wide:
        return Horseshoe()
    if not family.has_classes or design.n_columns <= design.n_rows:
        return Adaptive()
    most = max(design.n_rows // ROWS_A_LARGE_EFFECT, FEWEST_LARGE)
    return Adaptive(slab=SLAB, background=BACKGROUND, most=most)
