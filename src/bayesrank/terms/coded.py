"""The terms of a tall table as codes, and a few made rows that have the same moments."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.workers import Workers
from bayesrank.design.coded import Basis, Factor, Product
from bayesrank.design.compress import square_root
from bayesrank.terms.encoder import Encoder, Values
from bayesrank.terms.term import OfColumn, Pair

LEAST_CELLS, ROWS_A_TERM = 400_000, 8
ROUNDING = 1e-11  # of a term's variance, in sums over many rows


def is_tall(n_rows: int, n_terms: int) -> bool:
    return n_rows * n_terms > LEAST_CELLS and n_rows > ROWS_A_TERM * n_terms


@dataclass(frozen=True)
class _Part:
    """Its centred terms are the factor's columns times `table`, as (level, number, term)."""

    factor: Factor
    table: Array
    centres: Array


def _part(codes: Array | None, terms: Array, shares: Array, centres: Array | None) -> _Part:
    """`terms` are those of each code, or of each row. The default centres are their means."""
    if centres is None:
        centres = (shares if codes is None else np.bincount(codes, shares, len(terms))) @ terms
    if codes is None:
        factor = Factor(numbers=np.ascontiguousarray(terms.T), centres=centres[:, None])
        return _Part(factor, np.eye(len(centres))[None], centres)
    return _Part(Factor(len(terms), codes.astype(np.int32)), (terms - centres)[:, None], centres)


def _coded_terms(
    encoder: Encoder, values: Values, given: Values
) -> Iterator[tuple[int, Array | None, Array]]:
    """Each part's first term, any codes, and its terms."""
    filled = {j: each.filled(values[j]) for j, each in encoder.expansions.items()}
    for j, expansion in encoder.expansions.items():
        first = int(encoder.first_terms[j])
        if len(expansion.term_names) > 1:
            levels = np.arange(len(expansion.levels or ()))
            yield first, filled[j].astype(int), expansion.terms(levels)
        else:
            yield first, None, expansion.terms(filled[j])
    for each in encoder.added:
        if isinstance(each, OfColumn):
            own = filled[each.column]
            codes, terms = each.coded(own) or (None, each.at(own, given))
            yield each.terms[0], codes, terms


def _products(
    pair: Pair, parts: dict[int, _Part], encoder: Encoder
) -> list[tuple[Product, Array, Array]]:
    """Of each part of one side with each of the other: its terms, and (basis column, term)."""
    ids = np.reshape(pair.terms, [len(side) for side in pair.side_terms])
    sides = [
        [(parts[first], at) for at, first in enumerate(side) if first in parts]
        for side in pair.side_terms
    ]
    found = []
    for one, row in sides[0]:
        for other, column in sides[1]:
            own = ids[row : row + len(one.centres), column : column + len(other.centres)].ravel()
            table = np.einsum("ais,bjt->abijst", one.table, other.table).reshape(-1, len(own))
            found.append((Product((one.factor, other.factor)), encoder.places(own), table))
    return found


@dataclass(frozen=True)
class CodedTerms:
    """One imputation's held terms, before any projection. They are `basis @ table`, centred."""

    basis: Basis
    gram: Array  # of the basis, with the rows' weights
    table: Array
    means: Array  # of a pair, that of the product of its centred sides
    rows: Array  # (made row, term). With equal weights, they have the terms' covariance

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        values: tuple[Values, Values],
        weights: Array,
        is_centred: bool,
        workers: Workers,
    ) -> "CodedTerms":
        """`values` are imputed and as given. The encoder has its centres if it `is_centred`."""
        shares, means = weights / weights.sum(), np.zeros(len(encoder.held))
        parts, pieces = {}, []
        for first, codes, terms in _coded_terms(encoder, *values):
            ids = first + np.arange(terms.shape[1])
            parts[first] = _part(codes, terms, shares, encoder.centres[ids] if is_centred else None)
            part, places = parts[first], encoder.places(ids)
            means[places] = part.centres
            pieces.append((Product((part.factor,)), places, part.table.reshape(-1, len(ids))))
        pieces += [each for pair in encoder.pairs for each in _products(pair, parts, encoder)]
        basis = Basis(len(weights), [product for product, _, _ in pieces])
        table = np.zeros((basis.width, len(means)))
        for start, (_, places, own) in zip(basis.starts, pieces, strict=True):
            table[start : start + len(own), places] = own
        gram = basis.in_tiles(lambda some, rows: some.gram(shares[rows]), workers)
        table[0] = -gram[0] @ table
        rows = _made_rows(table.T @ gram @ table, gram, table)
        return cls(basis, gram * weights.sum(), table, means - table[0], rows)


def _made_rows(covariance: Array, gram: Array, table: Array) -> Array:
    """Twice as many as there are terms, in opposite pairs so that their mean is zero."""
    sizes = np.sqrt(np.diag(gram) @ table**2) + 1e-300  # before any cancelling
    root = square_root(covariance / np.outer(sizes, sizes), ROUNDING) * sizes
    root = np.pad(root, ((0, len(sizes) - len(root)), (0, 0))) * len(sizes) ** 0.5
    return np.vstack([root, -root])
