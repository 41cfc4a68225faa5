"""PLINK 1 genotypes, with phenotypes and covariates joined by sample ID."""

import csv
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, counted, import_extra
from bayesrank.design import GenotypeMatrix
from bayesrank.read.files.annotated import Annotated
from bayesrank.read.files.options import Habits, ReadOptions
from bayesrank.read.files.raw import refusing_damage
from bayesrank.read.files.samples import Joiner, SampleTable

MISSING_CODES = (-9, "NONE")


def _decode(path: Path, shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray) -> Any:
    from bed_reader import open_bed

    with open_bed(path, iid_count=shape[0], sid_count=shape[1], num_threads=1) as bed:
        return bed.read(np.s_[rows, columns], dtype="int8", order="F")


def _fields(path: Path) -> pd.DataFrame:
    """A .bim or .fam file as text. PLINK takes any spacing, and any word for an unknown sex."""
    try:
        table = pd.read_csv(
            path, sep=r"\s+", header=None, dtype=object, na_filter=False, quoting=csv.QUOTE_NONE
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if table.shape[1] < 5 or (table.iloc[:, -1] == "").any():
        raise InputError(f"Every line of {path} must have six fields. Write it again with PLINK.")
    return table


def _people(fam: pd.DataFrame) -> pd.DataFrame:
    return fam.iloc[:, :4].set_axis(["FID", "IID", "father", "mother"], axis=1)


def read_fam(path: Path) -> pd.DataFrame:
    return _people(_fields(path))


def _open(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    import_extra("bed_reader", "plink", "Reading PLINK files")
    for suffix in (".bed", ".bim", ".fam"):
        if not path.with_suffix(suffix).is_file():
            raise InputError(
                f"There is no file {path.with_suffix(suffix)}. PLINK data need a .bed, a .bim and "
                "a .fam file of the same name."
            )
    fam, bim = _fields(path.with_suffix(".fam")), _fields(path.with_suffix(".bim"))
    if path.stat().st_size != 3 + len(bim) * -(-len(fam) // 4):
        raise InputError(
            f"{path} is not the size for {len(fam):,} samples (.fam) and {len(bim):,} variants "
            "(.bim). It is cut short, or the three files do not belong together."
        )
    with refusing_damage("PLINK genotypes"):
        _decode(path, (len(fam), len(bim)), np.arange(1), np.arange(1))
    return fam, bim


def _fam_phenotype(fam: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    cells = fam.reindex(columns=[5], fill_value="NA")[5]
    values = pd.to_numeric(cells, errors="coerce")
    is_word = values.isna() & ~cells.str.upper().isin(["NA", "NAN", "NONE"])
    if is_word.any():
        notes.append("Read the .fam file's phenotype as text, with 0, -9, NA and NONE as missing.")
        return cells.where(is_word | ~values.fillna(0).isin([0, -9])).to_frame("phenotype")
    values = values.mask(values == -9)
    if values.dropna().isin([0, 1, 2]).all() and (values == 2).any():
        values = values.mask(values == 0)
        notes.append("Read the .fam file's phenotype as 1 = control, 2 = case and 0 = missing.")
    return values.to_frame("phenotype")


def read_plink(
    path: str | os.PathLike[str],
    *,
    phenotypes: SampleTable | None = None,
    covariates: SampleTable | None = None,
) -> Annotated:
    """Open a .bed file with its .bim and .fam, for `rank(genotypes, "name of a phenotype")`.

    Parameters
    ----------
    path : str or path-like
        The .bed file.
    phenotypes, covariates : path or data frame, optional
        Traits, and columns to adjust for. Each has a column IID, and FID where needed. Without
        `phenotypes`, the .fam file's is there as "phenotype".
    """
    return read_genotypes(path, phenotypes, covariates, ReadOptions())


def read_genotypes(
    path: str | os.PathLike[str],
    phenotypes: SampleTable | None,
    covariates: SampleTable | None,
    options: ReadOptions,
) -> Annotated:
    file = Path(path).expanduser().absolute()
    if file.suffix != ".bed":
        file = file.with_name(f"{file.name}.bed")
    fam, bim = _open(file)
    notes = ["Coefficients are per copy of the .bim file's first allele."]
    samples = _fam_phenotype(fam, notes) if phenotypes is None else pd.DataFrame(index=fam.index)
    people = _people(fam)
    ids = people[["IID", "FID"]]
    joiner = Joiner(ids, ".fam file", options, notes, MISSING_CODES)
    samples, adjusted = joiner.join(samples, phenotypes, covariates)
    rows = samples.index.to_numpy()
    variants = bim[1].to_numpy(object, copy=True)
    if (unnamed := variants == ".").any():
        variants[unnamed] = (bim[0] + ":" + bim.iloc[:, -3])[unnamed]
        notes.append(f"Named {counted(unnamed.sum(), 'variant')} with no ID by their position.")
    if on_x := int(bim[0].isin(["X", "x", "chrX", "23", "chr23"]).sum()):
        notes.append(
            f"For {counted(on_x, 'variant')} on chromosome X (23), males count as 0 or 2 copies, "
            "as a .bed file stores them. Give sex as a covariate."
        )
    matrix = GenotypeMatrix(partial(_decode, file, (len(fam), len(bim))), rows, len(bim))
    samples = samples.set_axis(list(fam[1][rows]))
    habits = Habits(list(options.na), alleles=list(bim.iloc[:, -2] + " " + bim.iloc[:, -1]))
    return Annotated(
        matrix,
        variants,
        samples,
        [*samples.columns],
        adjusted,
        notes,
        habits,
        ids.iloc[rows],
        people,
    )
