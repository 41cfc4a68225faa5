"""Relationship matrices as PLINK, GCTA and GEMMA write them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.memory import require_memory
from bayesrank.read.files.source import load

WITH_IDS = (".rel", ".rel.bin", ".rel.gz", ".grm", ".grm.bin", ".grm.gz")
GEMMA = (".cXX.txt", ".sXX.txt")
ENDINGS = (*WITH_IDS, *GEMMA, ".bed", ".fam")


def find_file(path: Path) -> Path:
    """PLINK and GCTA take a file's name without its ending, so that will do if only one fits."""
    if path.name.endswith(ENDINGS):
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}. Check its name and folder.")
        return path
    files = [file for end in (*WITH_IDS, *GEMMA) if (file := Path(f"{path}{end}")).is_file()]
    if len(files) != 1:
        raise InputError(
            f"Cannot take {str(path)!r} for a kinship. Name a file that ends in "
            f"{', '.join(ENDINGS)}."
        )
    return files[0]


def _id_file(path: Path) -> Path:
    stem = path.with_suffix("") if path.suffix in (".bin", ".gz") else path
    return Path(f"{stem}.id")


def _read_ids(path: Path) -> pd.DataFrame:
    """PLINK 2 writes a header, and may leave out the family IDs."""
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}, which says whose kinship this is.")
    text = load(str(path)).decode("utf-8-sig", "replace")
    lines = [line.split() for line in text.splitlines() if line.strip()]
    if len(widths := set(map(len, lines))) != 1:
        raise InputError(f"Every line of {path.name} must have a family ID and a sample ID.")
    if lines[0][0] in ("#FID", "#IID"):
        table = pd.DataFrame(lines[1:], columns=[name.lstrip("#") for name in lines[0]])
    else:
        table = pd.DataFrame(lines).rename(
            columns={0: "IID"} if widths == {1} else {0: "FID", 1: "IID"}
        )
    return table.filter(["IID", "FID"])


def _from_cells(cells: Array, size: int) -> Array:
    """From a whole square or a lower triangle, row by row."""
    if len(cells) == size**2:
        matrix = cells.reshape(size, size)
        if np.triu(matrix, 1).any():  # or it is PLINK's square0
            return matrix
    elif len(cells) == size * (size + 1) // 2:
        matrix = np.zeros((size, size))
        matrix[np.tri(size, dtype=bool)] = cells
    else:
        raise ValueError(f"its {len(cells):,} numbers are no square or triangle of {size:,} people")
    return matrix + np.tril(matrix, -1).T


def _binary(path: Path, size: int) -> Array:
    """No square or triangle in one precision has the length of one in the other."""
    is_double = path.stat().st_size in (8 * size**2, 4 * size * (size + 1))
    return _from_cells(np.fromfile(path, "<f8" if is_double else "<f4"), size)


def _pairs(path: Path, size: int) -> Array:
    """Each line has two people's numbers, how many variants they share, and their relationship."""
    table = np.loadtxt(io.BytesIO(load(str(path))), usecols=(0, 1, 3), ndmin=2)
    if not np.array_equal(table[:, :2].T - 1, np.tril_indices(size)):
        raise ValueError(f"it does not list every pair of {size:,} people, in order")
    return _from_cells(table[:, 2], size)


def _text(path: Path, size: int | None) -> Array:
    lines = load(str(path)).replace(b"NA", b"nan").strip().splitlines()
    cells = np.concatenate([np.array(line.split(), float) for line in lines])
    return _from_cells(cells, size or len(lines))


def read_matrix(path: Path) -> tuple[Array, pd.DataFrame | None]:
    """With its people's IDs, which GEMMA does not write."""
    ids = None if path.name.endswith(GEMMA) else _read_ids(_id_file(path))
    try:
        if ids is None:
            return _text(path, None), None
        require_memory(
            32.0 * len(ids) ** 2,
            f"Reading a kinship of {len(ids):,} people",
            "Write it for only those in X, with PLINK's --keep.",
        )
        if path.suffix == ".bin":
            return _binary(path, len(ids)), ids
        is_list = path.name.endswith((".grm", ".grm.gz"))
        return (_pairs if is_list else _text)(path, len(ids)), ids
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read the kinship in {path.name}: {error}. It may be cut short, or belong "
            "with other IDs. Write it again."
        ) from error
