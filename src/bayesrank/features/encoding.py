"""Expand variables into terms (dummies, spline pieces), and orthonormalise each feature's terms."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from bayesrank._arrays import Array
from bayesrank.design.weighting import Weighting

KNOT_QUANTILES = (0, 0.25, 0.5, 0.75, 1)
LEAST_DISTINCT = 10  # for a column to count as continuous


def _quantiles(values: Array, weights: Array) -> Array:
    """For whole weights, those of the values repeated that often."""
    order = np.argsort(values)
    ends = np.cumsum(weights[order])
    places = np.array(KNOT_QUANTILES) * (ends[-1] - 1)
    below, above = (
        values[order[np.minimum(np.searchsorted(ends, places // 1 + step, "right"), len(ends) - 1)]]
        for step in (0, 1)
    )
    return below + (above - below) * (places % 1)


def spline_knots(values: Array, weights: Array | None = None) -> Array | None:
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if len(distinct) < LEAST_DISTINCT:
        return None
    if weights is None:
        knots = np.unique(np.quantile(present, KNOT_QUANTILES))
    else:
        inner = _quantiles(present, weights[~np.isnan(values)])[1:-1]
        knots = np.unique([distinct[0], *inner, distinct[-1]])
    # A pile of ties, such as zeros, would swallow knots.
    return knots if len(knots) == len(KNOT_QUANTILES) else np.quantile(distinct, KNOT_QUANTILES)


@dataclass
class Expansion:
    """How one variable becomes terms. With knots, the first term is the variable itself."""

    name: str
    levels: list[str] | None = None
    knots: Array | None = None
    origin: str | None = None  # the date from which days are counted
    fill: float | None = None  # what stands in a gap, if the last term marks the gaps

    @property
    def term_names(self) -> list[str]:
        if self.fill is not None:
            return [*replace(self, fill=None).term_names, f"{self.name}[is missing]"]
        if self.levels is not None:
            return [f"{self.name}[{level}]" for level in self.levels[1:]]
        inner = 0 if self.knots is None else len(self.knots) - 2
        return [self.name] + [f"{self.name}[knot {k + 1}]" for k in range(inner)]

    @property
    def is_linear(self) -> list[bool]:
        """For each term, whether it is other than a piece of a curve."""
        pieces = range(1, 0 if self.knots is None else len(self.knots) - 1)
        return [k not in pieces for k in range(len(self.term_names))]

    def terms(self, values: Array) -> Array:
        if self.fill is not None:
            gaps = np.isnan(values)
            known = replace(self, fill=None).terms(np.where(gaps, self.fill, values))
            return np.column_stack([known, gaps])
        if self.levels is not None:
            return (values[:, None] == np.arange(1, len(self.levels))).astype(float)
        if self.knots is None:
            return values[:, None]
        # Natural cubic splines that are 1 at one inner knot and 0 at every other knot.
        low, width = self.knots[0], self.knots[-1] - self.knots[0]
        heights = np.eye(len(self.knots))[:, 1:-1]
        from scipy.interpolate import CubicSpline  # slow to import, and seldom needed

        bumps = CubicSpline((self.knots - low) / width, heights, bc_type="natural")
        places = (values - low) / width
        inside = np.clip(places, 0, 1)  # beyond the data, curves go on as straight lines
        heights = bumps(inside) + bumps(inside, 1) * (places - inside)[:, None]
        return np.column_stack([values, heights])


def orthonormal(terms: Array, is_linear: Array) -> tuple[Array, Array, int]:
    """Columns Q that span the centred terms, T with Q = terms @ T, and how many are linear."""
    lengths = np.linalg.norm(terms, axis=0)
    units = np.diag(1 / np.where(lengths > 0, lengths, 1))
    basis, transform, n_linear = np.empty((len(terms), 0)), np.empty((len(units), 0)), 0
    for part in (is_linear, ~is_linear):
        n_linear = basis.shape[1]
        if not part.any():
            continue
        mixing = units[:, part]
        mixing = mixing - transform @ (basis.T @ (terms @ mixing))
        left, sizes, right = np.linalg.svd(terms @ mixing, full_matrices=False)
        kept = sizes > 1e-7
        signs = np.sign(right[kept].sum(axis=1) + 1e-9)  # a lone column keeps its sign
        basis = np.hstack([basis, left[:, kept] * signs])
        transform = np.hstack([transform, mixing @ right[kept].T * (signs / sizes[kept])])
    return basis, transform, n_linear


@dataclass
class Encoded:
    values: Array  # (row, column); a feature's d columns are orthogonal, of squared length 1/d
    starts: Array
    to_terms: Any  # sparse (column, term): coefficients in the terms' own units
    is_linear: Array  # for each column
    centres: Array  # the mean of each term of these features, and 0 for the other terms


def encode(
    table: Array, expansions: list[Expansion], features: list[list[int]], weighting: Weighting
) -> Encoded:
    """`features` lists the variables of each. Terms are numbered through all `expansions`."""
    term_starts = np.cumsum([0] + [len(expansion.term_names) for expansion in expansions])
    most = sum(term_starts[v + 1] - term_starts[v] for members in features for v in members)
    values, is_linear = np.empty((len(table), most), order="F"), np.ones(most, bool)
    starts, lengths, term_ids, entries = [0], [], [np.empty(0, int)], [np.empty(0)]
    centres = np.zeros(term_starts[-1])
    for members in features:
        ids = np.concatenate([np.arange(term_starts[v], term_starts[v + 1]) for v in members])
        terms = np.hstack([expansions[v].terms(table[:, v]) for v in members])
        centres[ids] = weighting.mean(terms)
        raw, terms = terms, weighting.centred(terms)
        if weighting.strata is not None:  # all that is left of a term that they fix is rounding
            terms[:, np.abs(terms).max(axis=0) < 1e-10 * np.ptp(raw, axis=0)] = 0
        terms *= weighting.roots
        if len(ids) == 1:
            basis = terms
            transform, n_linear = np.array([[1 / np.linalg.norm(basis)]]), 1
            basis *= transform
        else:
            linear = [each for v in members for each in expansions[v].is_linear]
            basis, transform, n_linear = orthonormal(terms, np.array(linear))
        first, width = starts[-1], basis.shape[1]
        values[:, first : first + width] = basis / weighting.roots / width**0.5
        is_linear[first + n_linear : first + width] = False
        starts.append(first + width)
        lengths += [len(ids)] * width
        term_ids += [ids] * width
        entries.append(transform.T.ravel() / width**0.5)
    to_terms = sparse.csr_array(
        (np.concatenate(entries), np.concatenate(term_ids), np.cumsum([0, *lengths])),
        shape=(starts[-1], term_starts[-1]),
    )
    used = slice(starts[-1])
    return Encoded(values[:, used], np.array(starts), to_terms, is_linear[used], centres)
