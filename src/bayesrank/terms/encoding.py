"""A column's own terms, and the orthonormal columns that stand for some terms in a design."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank.design.weighting import Weighting
from bayesrank.quickfit.whitened import inverse_root

LEAST_SUPPORT = 0.2
MANY_TERMS = 32


def indicators(codes: Array, n_levels: int) -> Array:
    """(row, level), without the first level."""
    return (codes == np.arange(1, n_levels)[:, None]).astype(float).T


@dataclass(frozen=True)
class Expansion:
    """A number or a trend is one term, and a category has one for each level but its first."""

    name: str
    levels: list[str] | None = None
    origin: str | None = None  # the date from which days are counted
    fill: float | None = None  # what stands in for missing values, if they are not imputed
    date_format: str | None = None
    # The line lacks these codes, and stops at those of the two bounds that are not None.
    missing_codes: list[float] | None = None
    bounds: list[float | None] | None = None
    scores: list[float] | None = None  # each level's place along a trend

    @property
    def has_many_levels(self) -> bool:
        return len(self.levels or ()) > 2

    @property
    def term_names(self) -> list[str]:
        if self.levels is None or self.scores:
            return [self.name]
        return [f"{self.name}[{level}]" for level in self.levels[1:]]

    def filled(self, values: Array) -> Array:
        return values if self.fill is None else np.where(np.isnan(values), self.fill, values)

    def terms(self, values: Array) -> Array:
        if self.levels is None:
            return values[:, None]
        if self.scores:
            return np.take(self.scores, np.nan_to_num(values).astype(int))[:, None]
        return indicators(values, len(self.levels))


def combined(terms: Array, mixing: Array) -> Array:
    """Their product, by columns in memory as terms are. Mixing the two layouts is slow."""
    return (mixing.T @ terms.T).T


def orthonormal(terms: Array, most: int | None = None) -> tuple[Array, Array]:
    """Columns Q that span the terms, or their `most` main directions, and T with Q = terms @ T."""
    lengths = np.linalg.norm(terms, axis=0)
    units = 1 / np.where(lengths > 0, lengths, 1)
    if len(units) == 1:
        return terms * units, units[None]
    if len(units) > MANY_TERMS and most in (None, len(units)):
        # This root costs far less, and keeps each column close to its own level.
        sizes, axes = np.linalg.eigh(terms.T @ terms * np.outer(units, units))
        if sizes[0] > 1e-6:
            transform = units[:, None] * (axes / np.sqrt(sizes)) @ axes.T
            return combined(terms, transform), transform
    left, sizes, right = np.linalg.svd(terms * units, full_matrices=False)
    kept = np.flatnonzero(sizes > 1e-7)[:most]
    signs = np.sign(right[kept].sum(axis=1) + 1e-9)  # a lone column keeps its sign
    return left[:, kept] * signs, units[:, None] * right[kept].T * (signs / sizes[kept])


def _to_unit_variance(terms: Array) -> Array:
    """T, such that the columns of terms @ T are orthonormal."""
    gram = terms.T @ terms
    units = 1 / np.sqrt(np.maximum(np.diag(gram), 1e-300))
    return units[:, None] * inverse_root(gram * np.outer(units, units), 1e-12).T


def supported(terms: Array, sides: list[Array], weights: Array) -> Array:
    """A (term, term) projection on those combinations of a pair's terms that the rows can show.

    Correlated sides leave corners without rows. A combination that varies only there would get
    as much prior importance as any other, and so would give wild predictions for new rows.
    """
    roots = np.sqrt(weights / weights.sum())[:, None]
    # In these units, every combination would have a variance of one if the sides were independent.
    units = np.kron(*(_to_unit_variance(side * roots) for side in sides))
    weighted = terms * roots
    gram = weighted.T @ weighted
    variances, axes = np.linalg.eigh(units.T @ gram @ units)
    is_kept = variances > LEAST_SUPPORT
    kept = units @ axes[:, is_kept]
    return kept / variances[is_kept] @ kept.T @ gram


def within_strata(terms: Array, weighting: Weighting) -> Array:
    """Centred (row, term), with ordinary inner products. A term that the strata fix is zero."""
    centred = weighting.centred(terms)
    if weighting.strata is not None:  # all that is left of such a term is rounding
        centred[:, np.abs(centred).max(axis=0) < 1e-10 * np.ptp(terms, axis=0)] = 0
    centred *= weighting.roots
    return centred


@dataclass(frozen=True)
class Encoded:
    values: Array  # (row, column); a part's d columns are orthogonal, of squared length 1/d
    starts: Array
    to_terms: Any  # sparse (column, term): coefficients in the terms' own units


def encode(
    terms: Array, parts: list[Array], weighting: Weighting, widths: Array | None = None
) -> Encoded:
    """`parts` lists the places of each among the (row, term). `widths` are the most for each."""
    values = np.empty((len(terms), sum(map(len, parts))), order="F")
    starts, lengths, places, entries = [0], [], [np.empty(0, int)], [np.empty(0)]
    for at, part in enumerate(parts):
        most = None if widths is None else int(widths[at])
        basis, transform = orthonormal(within_strata(terms[:, part], weighting), most)
        first, width = starts[-1], basis.shape[1]
        values[:, first : first + width] = basis / (weighting.roots * width**0.5)
        starts.append(first + width)
        lengths += [len(part)] * width
        places += [part] * width
        entries.append(transform.T.ravel() / width**0.5)
    to_terms = sparse.csr_array(
        (np.concatenate(entries), np.concatenate(places), np.cumsum([0, *lengths])),
        shape=(starts[-1], terms.shape[1]),
    )
    return Encoded(values[:, : starts[-1]], np.array(starts), to_terms)
