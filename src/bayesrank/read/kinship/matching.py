"""Find each row of X among a kinship's people.

A frame of IDs has a column of sample IDs, and then any of family IDs.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank.read.files.samples import SAMPLE_IDS, id_columns, id_keys
from bayesrank.read.inputs.row_labels import is_reordered
from bayesrank.read.inputs.source import Source

#: Each row's place among the people, and words for how it was found.
Pairing = tuple[Array, str]


def _is_count(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def ids_in(index: pd.Index) -> pd.DataFrame | None:
    """Unless it only counts the rows. Two levels are family and sample, as in PLINK."""
    if _is_count(index) or index.name == "data row":
        return None
    levels = index.to_frame(index=False)
    if any(str(name).upper() in SAMPLE_IDS for name in levels):
        return levels[id_columns(levels, "index")]
    return levels.iloc[:, :-3:-1]


def _declared_ids(source: Source, by_numbers: bool) -> Iterator[tuple[pd.DataFrame, str]]:
    """Numbers in an index with no name may be IDs, or only what is left of a count."""
    frame = source.frame
    if source.annotated is not None and source.annotated.ids is not None:
        yield source.annotated.ids, "ID"
        return
    if any(str(name).upper() in SAMPLE_IDS for name in frame.columns):
        names = id_columns(frame, "table")
        yield frame[names], f"the column {str(names[0])!r}"
    is_unsure = frame.index.name is None and frame.index.dtype.kind in "iu"
    if (ids := ids_in(frame.index)) is not None and (by_numbers or not is_unsure):
        yield ids, "X's index"


def _possible_ids(source: Source) -> Iterator[tuple[pd.DataFrame, str]]:
    """Those that count only if they name the same people as the kinship does."""
    if not isinstance(source.frame.index, pd.RangeIndex):
        yield source.frame.index.to_frame(index=False), "X's index"
    for name, column in source.frame.items():
        if column.dtype.kind in "Oiu" and column.is_unique:
            yield column.to_frame(), f"the column {str(name)!r}"


def _places(rows: pd.DataFrame, people: pd.DataFrame) -> Array:
    """-1 for a row that is absent. Family IDs count only where sample IDs are not enough."""
    width = 1
    if not people.iloc[:, 0].is_unique or not rows.iloc[:, 0].is_unique:
        width = min(rows.shape[1], people.shape[1])
    pairs = [id_keys(rows.iloc[:, k], people.iloc[:, k]) for k in range(width)]
    wanted, known = (pd.MultiIndex.from_arrays(side) for side in zip(*pairs, strict=True))
    if known.has_duplicates:
        if wanted.equals(known):
            return np.arange(len(known))
        repeated = list(people.iloc[:, 0][known.duplicated()])
        raise InputError(
            f"IDs repeat in the kinship: {listing(repeated)}. Give each person one row, and X a "
            "column FID if families share IDs."
        )
    return np.asarray(known.get_indexer(wanted))


def _by_position(count: int, source: Source) -> Pairing:
    if count == source.n_rows:
        return np.arange(count), "paired with the rows by position"
    data = source.annotated
    if data and data.fam is not None and data.ids is not None and count == len(data.fam):
        return data.ids.index.to_numpy(), "taken to be in the order of the .fam file"
    raise InputError(
        f"The kinship is not of the rows' size: it is for {count:,} people, and X has "
        f"{source.n_rows:,} rows. Give one for each row, in their order, or give IDs to both."
    )


def pair_rows(
    people: pd.DataFrame | None, count: int, source: Source, by_numbers: bool = False
) -> Pairing:
    """`people` are the IDs, if any, of the kinship's `count` people."""
    if people is None:
        return _by_position(count, source)
    tried = [(_places(ids, people), ids, how) for ids, how in _declared_ids(source, by_numbers)]
    for places, _, how in tried:
        if places.min() >= 0:
            return places, f"matched by {how}"
    if people.iloc[:, 0].is_unique:
        for ids, how in _possible_ids(source):
            # Small whole numbers could be among a longer list of IDs by chance.
            is_telling = count == source.n_rows or ids.dtypes.iloc[0].kind == "O"
            if is_telling and (places := _places(ids, people)).max() >= 0:
                if places.min() >= 0:
                    return places, f"matched by {how}"
                if ids.dtypes.iloc[0].kind == "O":
                    tried.append((places, ids, how))
    if not tried:
        places, how = _by_position(count, source)
        return places, f"{how}, as X has no IDs"
    places, ids, how = max(tried, key=lambda each: (each[0] >= 0).sum())
    absent = list(ids.iloc[:, 0][places < 0])
    raise InputError(
        f"The kinship lacks {counted(len(absent), 'row')} of X, going by {how}: "
        f"{listing(absent, 4)}. It has IDs such as {listing(list(people.iloc[:3, 0]))}. Leave out "
        "those rows, or mend the IDs. A plain array is paired by position."
    )


def pair_by_labels(labels: pd.Index, source: Source) -> Pairing:
    """For a kinship that came as a frame."""
    index = source.frame.index
    if _is_count(labels) and is_reordered(labels, index):
        raise InputError(
            "X and the kinship have the same row labels in different orders. Use .loc on the "
            "kinship to pair them by label, or .to_numpy() to pair them by position."
        )
    if labels.equals(index):
        return np.arange(len(index)), "matched by X's index"
    if _is_count(index) and len(labels) == len(index) and set(labels) == set(index):
        return np.asarray(labels.get_indexer(index)), "matched by X's index"
    return pair_rows(ids_in(labels), len(labels), source, by_numbers=True)
