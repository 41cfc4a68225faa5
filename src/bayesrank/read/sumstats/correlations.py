"""Read correlations as a square or as PLINK's list of pairs, with any alleles that they count."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.memory import require_memory
from bayesrank._support.notes import Notes
from bayesrank.design.blocks import as_dense
from bayesrank.read.inputs.frames import as_pandas

SQUARE_MATRICES = 12  # held at once, at the peak of a run
_ALLELE_IN_NAME = re.compile(
    r"(.+)_([ACGT]+)(?:\(/([ACGT]+)\))?"
)  # rs12_A, from PLINK's --recode A
#: PLINK 2 signs its pairs by the major allele, or with ref-based by REF, and lists that allele. For
#: each way, the columns of the allele that is taken as counted, and those of the other.
ALLELE_COLUMNS = {"minor": (("NONMAJ",), ("MAJ",)), "alt": (("ALT", "ALT1"), ("REF",))}

ALL_PAIRS = (
    "For all pairs, give PLINK --ld-window-r2 0, and widen its --ld-window and --ld-window-kb."
)


class NamedAlleles(NamedTuple):
    """By the variants' names. Either may lack some, or all."""

    counted: dict[str, str]
    other: dict[str, str]

    def of(self, names: Array) -> tuple[Array, Array]:
        counted, other = (np.array([each.get(name, "") for name in names], object) for each in self)
        return counted, other


class Correlations(NamedTuple):
    values: Array
    names: Array | None
    alleles: dict[str, NamedAlleles]  # for each way in which the values may be signed
    lacks_pairs: bool = False  # whose values are 0


def labels_of(index: pd.Index, owner: str) -> Array | None:
    """None for the numbers that pandas gives by default."""
    if index.equals(pd.RangeIndex(len(index))):
        return None
    labels = np.array([str(label) for label in index], object)
    if (repeated := pd.Index(labels).duplicated()).any():
        raise InputError(f"These names repeat in {owner}: {listing(list(labels[repeated]))}.")
    return labels


def numbers_of(values: Any, owner: str) -> Array:
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            return values.to_numpy(float, na_value=np.nan)
        return np.asarray(as_dense(values), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{owner} must hold only numbers: {error}.") from error


def places_of(wanted: Array, given: Array, first: str, second: str, hint: str = "") -> Array:
    """Where each name that `first` wants is among those that `second` gives."""
    only = []
    for owner, own, other in ((first, wanted, given), (second, given, wanted)):
        lone = own[~pd.Index(own).isin(other)]
        if len(lone):
            only.append(f"Only in {owner}: {listing(list(lone))}.")
    if only:
        raise InputError(
            f"The names differ between {first} and {second}. {' '.join(only)} Keep the variants "
            f"that both have, under the same names. {hint}".rstrip()
        )
    return pd.Index(given).get_indexer(pd.Index(wanted))


def _require_memory_for(n_variants: int) -> None:
    require_memory(
        8.0 * SQUARE_MATRICES * n_variants**2,
        f"Ranking {n_variants:,} variants from their correlations",
        "Rank one region at a time.",
    )


def _listed_alleles(frame: pd.DataFrame, ends: Array, stems: tuple[str, ...]) -> dict[str, str]:
    for stem in stems:
        if {f"{stem}_A", f"{stem}_B"} <= set(frame.columns):
            alleles = pd.Series(frame[[f"{stem}_A", f"{stem}_B"]].to_numpy().ravel(), ends.ravel())
            alleles = alleles[~alleles.index.duplicated()].dropna().astype(str)
            return {str(name): each for name, each in alleles.items() if "," not in each}
    return {}


def _from_pairs(frame: pd.DataFrame, stem: str, notes: Notes) -> Correlations:
    column = next((name for name in ("R", "UNPHASED_R", "PHASED_R") if name in frame), None)
    if column is None:
        raise InputError(
            "The list of pairs has no signed correlations, and r² cannot serve. Write it with "
            "plink --r or plink2 --r-unphased."
        )
    ends = frame[[f"{stem}_A", f"{stem}_B"]].astype(str).to_numpy()
    codes, names = pd.factorize(ends.ravel())
    _require_memory_for(len(names))
    first, second = codes.reshape(-1, 2).T
    values = np.eye(len(names))
    values[first, second] = values[second, first] = numbers_of(frame[column], "ld")
    is_given = np.eye(len(names), dtype=bool)
    is_given[first, second] = is_given[second, first] = True
    if absent := int((~is_given).sum()) // 2:
        text = f"The list lacks {absent:,} pairs, which were taken as uncorrelated. {ALL_PAIRS}"
        notes.add("summary", text)
    alleles = {}
    for kind, columns in ALLELE_COLUMNS.items():
        if any(named := NamedAlleles(*(_listed_alleles(frame, ends, each) for each in columns))):
            alleles[kind] = named
    return Correlations(values, np.array(names, object), alleles, absent > 0)


def read_correlations(ld: Any, notes: Notes) -> Correlations:
    ld = as_pandas(ld)
    if isinstance(ld, pd.DataFrame):
        pairs = ld.rename(columns={"#ID_A": "ID_A"})  # PLINK 2 marks its first column
        for stem in ("SNP", "ID"):
            if {f"{stem}_A", f"{stem}_B"} <= set(pairs.columns):
                return _from_pairs(pairs, stem, notes)
    # A sparse or mapped matrix is judged by its shape, before it is made dense.
    if not hasattr(ld, "shape") or np.isnan(ld.shape).any():  # Dask may not know it yet
        ld = numbers_of(ld, "ld")
    if len(ld.shape) != 2 or ld.shape[0] != ld.shape[1]:
        raise InputError(f"ld must be a square matrix, but its shape is {ld.shape}.")
    _require_memory_for(ld.shape[0])
    values = numbers_of(ld, "ld")
    if not isinstance(ld, pd.DataFrame):
        return Correlations(values, None, {})
    rows, columns = labels_of(ld.index, "ld's rows"), labels_of(ld.columns, "ld's columns")
    if rows is not None and columns is not None:
        values = values[places_of(columns, rows, "ld's columns", "its rows")]
    return Correlations(values, rows if columns is None else columns, {})


def with_alleles_from_names(ld: Correlations, wanted: Array) -> Correlations:
    """A name loses its allele if that makes it one of the `wanted`."""
    if ld.names is None or ld.alleles:
        return ld
    names = ld.names.copy()
    named = NamedAlleles({}, {})
    known = set(wanted)
    for at, name in enumerate(names):
        if name not in known and (match := _ALLELE_IN_NAME.fullmatch(name)) and match[1] in known:
            names[at] = match[1]
            named.counted[match[1]] = match[2]
            named.other[match[1]] = match[3] or ""
    return ld._replace(names=names, alleles={"named": named} if named.counted else {})
