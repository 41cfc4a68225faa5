"""Pair z-scores with correlations by name, and make both count the same alleles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, check_count, counted, listing
from bayesrank._support.notes import Notes
from bayesrank.read.inputs.containers import array_names
from bayesrank.read.inputs.frames import as_pandas
from bayesrank.read.inputs.source import checked_names
from bayesrank.read.rows import LEAST_ROWS
from bayesrank.read.sumstats.columns import association_table
from bayesrank.read.sumstats.correlations import (
    ALL_PAIRS,
    labels_of,
    numbers_of,
    places_of,
    read_correlations,
    with_alleles_from_names,
)
from bayesrank.read.sumstats.signs import HARMLESS, POSSIBLE_SIGNAL, aligning_signs

ROUNDING = 0.011  # of a correlation that was written with two decimals
COIN_TOSSES = 14  # so many independent, small z-scores are never all positive
MOST_LEADS = 50  # variants whose absent pairs are checked
MOST_FEWER = 10  # times n. A column that is always smaller still may count something else


@dataclass(frozen=True)
class Statistics:
    z: Array
    ld: Array  # symmetric
    counts: Array  # of the rows behind each z-score
    names: Array

    def of_variants(self, kept: Array) -> "Statistics":
        return Statistics(
            self.z[kept], self.ld[np.ix_(kept, kept)], self.counts[kept], self.names[kept]
        )


def _table(
    z: Any, columns: tuple[str | None, str | None], known: set[str], notes: Notes
) -> tuple[pd.DataFrame, bool]:
    """As `association_table` gives it, and whether z was such a table."""
    z = pd.Series(z) if isinstance(z, Mapping) else as_pandas(z)
    if isinstance(z, pd.DataFrame):
        if z.shape[1] > 1 or any(columns):
            return association_table(z, *columns, known, notes), True
        z = z.iloc[:, 0]
    values = numbers_of(z, "z")
    if values.ndim != 1 or not len(values):
        raise InputError(f"z must have one number a variant, but its shape is {values.shape}.")
    return pd.DataFrame({"z": values}, z.index if isinstance(z, pd.Series) else None), False


def _counts(n: Any, table: pd.DataFrame, notes: Notes) -> Array:
    if np.ndim(n) or isinstance(n, Mapping):
        n = pd.Series(n) if isinstance(n, Mapping) else n
        is_named = isinstance(n, pd.Series) and table.index.isin(n.index).all()
        counts = numbers_of(n[table.index] if is_named else n, "n")
        if counts.shape != (len(table),):
            raise InputError(
                f"n must be one number, or one for each of the {len(table):,} variants."
            )
        return counts
    if n is not None:
        n = check_count("n", int(n) if isinstance(n, float) and n % 1 == 0 else n, LEAST_ROWS)
    if "n" not in table:
        if n is None:
            raise InputError("Give n (--n), the number of rows behind the z-scores.")
        return np.full(len(table), float(n))
    counts = table["n"].fillna(n or table["n"].median()).to_numpy(float)
    if n is not None and counts.max() * MOST_FEWER < n:
        raise InputError(
            f"n is {n:,}, but by the table no variant has more than {counts.max():,.0f} rows. If "
            "the table is right, leave out n (--n). If its column counts something else, rename it."
        )
    if n is not None and (counts != n).any():
        notes.add("summary", f"Took the numbers of rows from the table, in place of {n:,}.")
    return counts


def _check_values(z: Array, ld: Array, names: Array) -> None:
    if (faulty := ~np.isfinite(z)).any():
        raise InputError(
            f"z is missing or infinite for {listing(list(names[faulty]))}. Give the real values, "
            "or leave them out of z and ld."
        )
    n_missing = (~np.isfinite(ld)).sum(axis=1)
    if n_missing.any():
        worst = names[n_missing == n_missing.max()]
        raise InputError(
            f"ld has missing or infinite values for {listing(list(worst))}. "
            "A variant that does not vary has no correlations: leave it out of z and ld."
        )
    if (faulty := np.abs(np.diag(ld) - 1) > ROUNDING).any():
        raise InputError(
            f"ld must hold correlations, but its diagonal is not 1 for "
            f"{listing(list(names[faulty]))}. Divide covariances by the standard deviations."
        )
    for excess, fault, remedy in (
        (np.abs(ld - ld.T), "is not symmetric", "Give both triangles, with one order of variants"),
        (np.abs(ld) - 1, "has values beyond ±1", "Give correlations"),
    ):
        i, j = np.unravel_index(excess.argmax(), excess.shape)
        if excess[i, j] > ROUNDING:
            raise InputError(
                f"ld {fault}: it has {ld[i, j]:.3g} for {names[i]!r} with {names[j]!r}, and "
                f"{ld[j, i]:.3g} the other way round. {remedy}."
            )


def _check_signs(z: Array, ld: Array, signs: Array) -> None:
    if z.min() < 0:
        return
    ld = ld * np.outer(signs, signs)
    small, large = z < 2.5, z > 3
    independent = small.sum() ** 2 / max((ld[np.ix_(small, small)] ** 2).sum(), 1)
    opposed = (ld[np.ix_(large, large)] < -0.7).sum(axis=1)
    if independent >= COIN_TOSSES or (opposed > 2).sum() > 2:  # more than a flip or two explains
        raise InputError(
            "No z-score is negative, so they have lost their signs, as those from p-values do. "
            "Give each the sign of its effect."
        )


def _check_absent_pairs(given: Statistics) -> None:
    """Taken as uncorrelated, a variant that only follows another would be a signal of its own."""
    sizes, z = np.abs(given.ld), np.abs(given.z)
    large = np.flatnonzero(z > POSSIBLE_SIGNAL)
    weakest = sizes[sizes > 0].min()  # PLINK leaves out all that are weaker
    for i in large[np.argsort(-z[large])[:MOST_LEADS]]:
        absent = large[sizes[i, large] == 0]
        possible = np.maximum((sizes[i] * sizes[absent]).max(axis=1), weakest)
        if len(doubtful := absent[possible * z[i] > HARMLESS]):
            raise InputError(
                f"ld lacks the pairs of {given.names[i]!r} with "
                f"{listing(list(given.names[doubtful]))}, which decide whether they are one "
                f"signal. {ALL_PAIRS}"
            )


def read_statistics(
    z: Any,
    ld: Any,
    n: Any,
    names: Any,
    columns: tuple[str | None, str | None],
    ld_allele: str,
    notes: Notes,
) -> Statistics:
    """`columns` may name those of the z-scores and of the variants, if z is a table."""
    found = read_correlations(ld, notes)
    table, is_table = _table(z, columns, set(() if found.names is None else found.names), notes)
    counts = _counts(n, table, notes)
    if is_table and found.names is not None:
        # A variant with no name or no result may be in neither.
        is_wanted = table.index.notna() & (np.isfinite(table["z"]) | table.index.isin(found.names))
        if dropped := int((~is_wanted).sum()):
            notes.add(
                "left_out", f"Left out {counted(dropped, 'variant')} with no name or no result."
            )
        table, counts = table[is_wanted], counts[is_wanted]
    of_z = labels_of(table.index, "z")
    if of_z is not None:
        found = with_alleles_from_names(found, of_z)
    matrix, of_ld = found.values, found.names
    if of_z is not None and of_ld is not None:
        places = places_of(of_z, of_ld, "z", "ld", ALL_PAIRS if found.lacks_pairs else "")
        if (places != np.arange(len(places))).any():
            matrix = matrix[np.ix_(places, places)]
            notes.add("summary", "Matched ld to z by name, as their orders differ.")
    elif len(table) != len(matrix):
        raise InputError(f"z has {len(table):,} variants, but ld has {len(matrix):,}.")
    elif of_z is not None or of_ld is not None:
        text = f"Paired z with ld by position, as only {'ld' if of_z is None else 'z'} has names."
        notes.add("paired_by_position", text)
    known = of_ld if of_z is None else of_z
    if names is not None:
        named = checked_names(names, len(table), "variants")
        if known is not None and (differ := named != known).any():
            raise InputError(
                f"The names differ from those that z or ld carries: {listing(list(named[differ]))} "
                f"against {listing(list(known[differ]))}. Leave names out."
            )
        known = named
    given = Statistics(
        table["z"].to_numpy(), matrix, counts, array_names(len(table)) if known is None else known
    )
    is_absent = np.isnan(given.z)
    if is_table and 0 < is_absent.sum() < len(table):
        absent = list(given.names[is_absent])
        notes.add("left_out", f"Left out {listing(absent)}, for having no result.", absent)
        given = given.of_variants(np.flatnonzero(~is_absent))
        table = table[~is_absent]
    _check_values(given.z, given.ld, given.names)
    if (few := ~(given.counts >= LEAST_ROWS)).any():
        raise InputError(
            f"n must be at least {LEAST_ROWS}, and is not for {listing(list(given.names[few]))}."
        )
    if found.lacks_pairs:
        _check_absent_pairs(given)
    matrix = (given.ld + given.ld.T) / 2
    signs = aligning_signs(
        table, given.names, matrix, given.counts, found.alleles, ld_allele, notes
    )
    _check_signs(given.z, matrix, signs)
    return replace(given, z=given.z * signs, ld=matrix).of_variants(np.flatnonzero(signs))
