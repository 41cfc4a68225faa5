"""Tell which form the kinship has, and bring it to the rows of X."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted
from bayesrank._support.notes import Notes, warning
from bayesrank.design import Matrix
from bayesrank.design.blocks import as_dense
from bayesrank.read.files.annotated import Annotated
from bayesrank.read.files.plink import read_fam, read_plink
from bayesrank.read.inputs.containers import as_matrix
from bayesrank.read.inputs.frames import as_pandas
from bayesrank.read.inputs.source import Source
from bayesrank.read.kinship.files import find_file, read_matrix
from bayesrank.read.kinship.genotypes import genomic_relationship
from bayesrank.read.kinship.matching import ids_in, pair_by_labels, pair_rows
from bayesrank.read.kinship.pedigree import Pedigree
from bayesrank.read.kinship.validity import checked, is_cut_square, require_room

MOST_ROWS_UNASKED = 5000  # the cost grows with their cube

#: A matrix over the rows of X, and words for where it came from.
Found = tuple[Array, str]


def _from_genotypes(genotypes: Matrix, places: Array, how: str) -> Found:
    matrix, count = genomic_relationship(genotypes, places)
    return matrix, f"worked out from {counted(count, 'variant')}, {how}"


def _from_plink(data: Annotated, source: Source) -> Found:
    if data.ids is None or data.fam is None:
        raise InputError("kinship must be a matrix, a file, genotypes or what read_plink gives.")
    return _from_genotypes(data.matrix, *pair_rows(data.ids, len(data.ids), source))


def _from_file(path: Path, source: Source) -> Found:
    if path.suffix == ".bed":
        return _from_plink(read_plink(path), source)
    if path.suffix == ".fam":
        fam = read_fam(path)
        places, how = pair_rows(fam[["IID", "FID"]], len(fam), source)
        pedigree = Pedigree(fam)
        return pedigree.relationship(places), f"{pedigree.basis} in {path.name}, {how}"
    matrix, ids = read_matrix(path)
    places, how = pair_rows(ids, len(matrix), source)
    return matrix[np.ix_(places, places)], f"in {path.name}, {how}"


def _with_columns_as_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """A square frame, with its columns in the order of its rows if the labels show that."""
    rows, columns = (axis.to_flat_index().map(str) for axis in frame.axes)
    if rows.is_unique and set(rows) == set(columns):
        return frame.iloc[:, columns.get_indexer(rows)]
    return frame.set_axis(frame.columns) if ids_in(frame.index) is None else frame


def _numbers(given: Any) -> Any:
    if sparse.issparse(given):
        return sparse.csr_array(given)
    try:
        if isinstance(given, pd.DataFrame):
            return given.to_numpy(float, na_value=np.nan)
        if np.ma.isMaskedArray(given):
            return np.ma.filled(given.astype(float), np.nan)
        values = np.asarray(given)
        return values if values.dtype.kind in "biuf" else values.astype(float)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"kinship must be a square matrix of numbers, or genotypes ({error}). A frame's IDs "
            "go in its index, and labels of families in cluster."
        ) from error


def _from_values(given: Any, source: Source) -> Found:
    has_labels = isinstance(given, pd.DataFrame)
    given = as_pandas(given)
    if has_labels and given.shape[0] == given.shape[1]:
        given = _with_columns_as_rows(given)
    values = _numbers(given)
    if values.ndim != 2 or not all(values.shape):
        raise InputError(
            f"kinship must be a square matrix, but its shape is {values.shape}. Labels of "
            "families go in cluster."
        )
    height, width = values.shape
    if height != width and is_cut_square(values):
        raise InputError(
            f"The kinship is not square: it has {height:,} rows and {width:,} columns. Give each "
            "person one of each."
        )
    if has_labels:
        places, how = pair_by_labels(given.index, source)
    else:
        places, how = pair_rows(None, height, source)
    if height == width:
        return as_dense(values[np.ix_(places, places)]), f"that was given, {how}"
    genotypes = as_matrix(values)
    assert isinstance(genotypes, Matrix)
    return _from_genotypes(genotypes, places, how)


def _unasked(source: Source, notes: Notes) -> Found | None:
    data = source.annotated
    if data is None or data.fam is None or data.ids is None:
        return None
    pedigree, places = Pedigree(data.fam), data.ids.index.to_numpy()
    if not pedigree.relates(places):
        return None
    cause = f"That is done unasked only for up to {MOST_ROWS_UNASKED:,} rows."
    if source.n_rows <= MOST_ROWS_UNASKED:
        try:
            require_room(source.n_rows)
            origin = f"{pedigree.basis} in the .fam file. To ignore that, use kinship=False"
            return pedigree.relationship(places), f"{origin} (--no-kinship)"
        except InputError as error:
            cause = str(error)
    text = (
        f"The .fam file shows relatives, but the model does not allow for them. {cause} Name that "
        "file or a matrix in kinship (--kinship), or give the families in cluster (--cluster)."
    )
    notes.extend([warning("kinship", text)])
    return None


def _find(given: Any, source: Source, notes: Notes) -> Found | None:
    if given is None:
        return _unasked(source, notes)
    if given is False:
        return None
    require_room(source.n_rows)
    if isinstance(given, str | os.PathLike):
        return _from_file(find_file(Path(given).expanduser()), source)
    if isinstance(given, Annotated):
        return _from_plink(given, source)
    return _from_values(given, source)


def read_kinship(given: Any, source: Source, notes: Notes) -> Array | None:
    """(row, row) over all rows of `source`: positive semi-definite, with a mean diagonal of 1."""
    if (found := _find(given, source, notes)) is None:
        return None
    matrix, added = checked(found[0], source)
    if np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()):
        notes.add("kinship", "Ignored the kinship, in which no two rows are related.")
        return None
    text = f"Allowed for relatives, with the kinship {found[1]}."
    if added:
        text += f" It was not quite positive semi-definite, so its diagonal gained {added:g}."
    notes.add("kinship", text)
    return matrix
