"""Rank the features within each draw."""

from collections.abc import Callable

import numpy as np

from bayesrank._native.compile import compiled, inlined
from bayesrank._support.arrays import Array
from bayesrank._support.workers import SERIAL, Workers, spans

CHUNK_CELLS = 1 << 17
COLUMN_BITS = 30
LARGEST_SIZE = 0x7FFFFFFF  # the bits of a single-precision number, without its sign
LAST_KEY = (1 << 32) - 1  # keeps every key among the bit patterns of ordinary doubles


def rank_type(n_features: int) -> type:
    return np.uint16 if n_features < 1 << 16 else np.uint32


@compiled
def _pack(bits: Array, keys: Array) -> None:
    """Keys that sort by falling value and carry their column, as sorting beats an argsort."""
    for b in range(bits.shape[0]):
        for j in range(bits.shape[1]):
            size = np.int64(bits[b, j] & LARGEST_SIZE)
            signed = -size if bits[b, j] > LARGEST_SIZE else size
            keys[b, j] = (LAST_KEY - LARGEST_SIZE - signed) << COLUMN_BITS | j


@inlined
def _scramble(x: np.uint64) -> np.uint64:
    """SplitMix64's mixing function: a random number that depends on `x` alone."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@compiled
def _unpack(keys: Array, first_draw: int, ranks: Array) -> None:
    """Shuffle each run of equal values, so that position decides nothing, and write the ranks."""
    for b in range(keys.shape[0]):
        row, start = keys[b], 0
        salt = _scramble(np.uint64(first_draw + b + 1))
        for i in range(1, row.size):
            if row[i] >> COLUMN_BITS != row[start] >> COLUMN_BITS:
                start = i
                continue
            noise = _scramble(salt + np.uint64(i) * np.uint64(0x9E3779B97F4A7C15))
            other = start + np.int64(noise % np.uint64(i - start + 1))
            row[i], row[other] = row[other], row[i]
        for i in range(row.size):
            ranks[b, row[i] & (1 << COLUMN_BITS) - 1] = i + 1


def rank_rows(
    values: Array,
    first_draw: int = 0,
    workers: Workers = SERIAL,
    key: Callable[[Array], Array] = np.asarray,
) -> Array:
    """Rank 1 for the highest `key` in each row. `first_draw` numbers the rows, to seed ties."""
    ranks: Array = np.empty(values.shape, rank_type(values.shape[1]))

    def of_span(span: slice) -> None:
        chunk = np.ascontiguousarray(key(values[span]), np.float32)
        keys = np.empty(chunk.shape, np.int64)
        _pack(chunk.view(np.uint32), keys)
        keys.view(np.float64).sort(axis=1)  # the same order, by faster instructions
        _unpack(keys, first_draw + span.start, ranks[span])

    workers.each(of_span, spans(len(values), CHUNK_CELLS // values.shape[1]))
    return ranks


def rank_scores(scores: Array) -> Array:
    """Rank 1 for the lowest score. Scores equal but for rounding share the lowest rank."""
    order = np.argsort(scores)
    ordered = scores[order]
    is_new = np.append(True, np.diff(ordered) > 1e-10 * np.abs(ordered[1:]))
    ranks = np.empty(len(scores), np.int64)
    ranks[order] = np.maximum.accumulate(np.where(is_new, np.arange(1, len(scores) + 1), 0))
    return ranks
