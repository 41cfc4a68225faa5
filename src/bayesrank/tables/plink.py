"""PLINK 1 genotypes, with phenotypes and covariates joined by sample ID."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._errors import InputError, counted, import_extra, listing
from bayesrank.tables.options import ReadOptions
from bayesrank.tables.reading import read_table

SampleTable = str | os.PathLike[str] | pd.DataFrame
FAMILY_IDS, SAMPLE_IDS = ("FID", "#FID"), ("IID", "#IID", "ID", "SAMPLE", "SAMPLE_ID")
UNNAMED_IDS = ("x0", "x1")  # with no header, PLINK's own order
PLINK_MISSING = -9


@dataclass(frozen=True, repr=False)
class Genotypes:
    """What `read_plink` gives, to be passed to `rank` as X. Its fields are not public."""

    decode: Any  # (samples, variants) -> int8 counts of the first allele, -127 if missing
    rows: np.ndarray  # the samples in use
    variants: np.ndarray
    samples: pd.DataFrame  # their phenotypes and covariates
    covariates: list[str]
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Genotypes: {len(self.rows):,} samples, {len(self.variants):,} variants>"


def _decode(path: Path, shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray) -> Any:
    from bed_reader import open_bed

    with open_bed(path, iid_count=shape[0], sid_count=shape[1], num_threads=1) as bed:
        return bed.read(np.s_[rows, columns], dtype="int8", order="F")


def _open(path: Path) -> Any:
    bed_reader = import_extra("bed_reader", "plink", "Reading PLINK files")
    for suffix in (".bed", ".bim", ".fam"):
        if not path.with_suffix(suffix).is_file():
            raise InputError(
                f"There is no file {path.with_suffix(suffix)}. PLINK data need a .bed, a .bim and "
                "a .fam file of the same name."
            )
    try:
        bed = bed_reader.open_bed(path)
        n_samples, n_variants = len(bed.iid), len(bed.sid)
    except (ValueError, IndexError) as error:
        raise InputError(f"Cannot read {path} with its .bim and .fam files: {error}") from error
    if path.stat().st_size != 3 + n_variants * -(-n_samples // 4):
        raise InputError(
            f"{path} is not the size for {n_samples:,} samples (.fam) and {n_variants:,} variants "
            "(.bim). It is cut short, or the three files do not belong together."
        )
    return bed


def _id_columns(table: pd.DataFrame, role: str) -> tuple[Any, Any]:
    by_upper = {str(name).upper(): name for name in table.columns}
    family, sample = (
        next((by_upper[name] for name in names if name in by_upper), None)
        for names in (FAMILY_IDS, SAMPLE_IDS)
    )
    if sample is not None:
        return family, sample
    if tuple(table.columns[:2]) == UNNAMED_IDS:
        return UNNAMED_IDS
    raise InputError(
        f"The {role} table needs a column IID of sample IDs, and FID too if those repeat. It has "
        f"{listing(list(table.columns))}."
    )


def _keys(given: pd.Series, in_fam: np.ndarray) -> tuple[Any, Any]:
    """Both sides in one type: a spreadsheet or pandas may have turned the ID 007 into 7."""
    if not pd.api.types.is_numeric_dtype(given):
        return given.astype(str).to_numpy(object), in_fam.astype(object)
    spelt = [str(number).removesuffix(".0") for number in given.tolist()]
    return spelt, [str(int(name)) if name.isdecimal() else name for name in in_fam.tolist()]


def _joined(
    source: SampleTable, role: str, bed: Any, options: ReadOptions, notes: list[str]
) -> pd.DataFrame:
    """The table's rows for samples in the .fam file, indexed by their place there."""
    if isinstance(source, pd.DataFrame):
        is_indexed = any(str(name).upper() in SAMPLE_IDS for name in source.index.names)
        table = source.reset_index() if is_indexed else source
    else:
        ids = (*FAMILY_IDS, *SAMPLE_IDS, *UNNAMED_IDS)
        table, read_notes = read_table(source, replace(options, verbatim=ids))
        notes += [f"In the {role} table: {note}" for note in read_notes]
    family, sample = _id_columns(table, role)
    pairs = [_keys(table[sample], bed.iid)]
    if family is not None:
        pairs.append(_keys(table[family], bed.fid))
    given, known = (pd.MultiIndex.from_arrays(side) for side in zip(*pairs, strict=True))
    for keys, names, where in (
        (given, table[sample], f"{role} table"),
        (known, bed.iid, ".fam file"),
    ):
        if keys.has_duplicates:
            raise InputError(
                f"Sample IDs repeat in the {where}: {listing(list(names[keys.duplicated()]))}. "
                "Give each sample one row, with a column FID if families share IDs."
            )
    places = known.get_indexer(given)
    if (places < 0).all():
        ours, theirs = (
            listing([" ".join(map(str, key[::-1])) for key in keys[:3]]) for keys in (given, known)
        )
        raise InputError(
            f"No sample in the {role} table is in the .fam file. It has IDs such as {ours}, and "
            f"the .fam file {theirs}."
        )
    for absent, fault in (
        (list(table[sample][places < 0]), f"in the {role} table but not in the .fam file"),
        (list(np.delete(bed.iid, places[places >= 0])), f"with no row in the {role} table"),
    ):
        if absent:
            notes.append(
                f"Left out {counted(len(absent), 'sample')} {fault}: {listing(absent, 4)}."
            )
    table = table.drop(columns=[name for name in (family, sample) if name is not None])
    table = table.set_axis(list(places)).loc[places >= 0].rename(columns=str)
    if coded := int((table == PLINK_MISSING).sum().sum()):
        notes.append(f"Read -9 as missing in {counted(coded, 'cell')} of the {role} table.")
    return table.mask(table == PLINK_MISSING)


def _fam_phenotype(bed: Any, notes: list[str]) -> pd.DataFrame:
    values = pd.to_numeric(pd.Series(bed.pheno), errors="coerce").replace(PLINK_MISSING, np.nan)
    if values.dropna().isin([0, 1, 2]).all() and (values == 2).any():
        values = values.replace(0, np.nan)
        notes.append(
            "Read the .fam file's phenotype as 1 for control, 2 for case and 0 for missing."
        )
    return values.to_frame("phenotype")


def read_plink(
    path: str | os.PathLike[str],
    *,
    phenotypes: SampleTable | None = None,
    covariates: SampleTable | None = None,
) -> Genotypes:
    """Open a .bed file with its .bim and .fam, for `rank(genotypes, "name of a phenotype")`.

    `phenotypes` and `covariates` are files or frames with a column IID, and FID where needed.
    Without `phenotypes`, the .fam file's is there as "phenotype". Covariates are adjusted for.
    """
    return read_genotypes(path, phenotypes, covariates, ReadOptions())


def read_genotypes(
    path: str | os.PathLike[str],
    phenotypes: SampleTable | None,
    covariates: SampleTable | None,
    options: ReadOptions,
) -> Genotypes:
    file = Path(path).expanduser().absolute()
    file = file if file.suffix == ".bed" else file.with_name(f"{file.name}.bed")
    bed, notes = _open(file), ["Coefficients are per copy of the .bim file's first allele."]
    if phenotypes is None:
        samples = _fam_phenotype(bed, notes)
    else:
        samples = _joined(phenotypes, "phenotype", bed, options, notes)
    adjusted: list[str] = []
    if covariates is not None:
        extra = _joined(covariates, "covariate", bed, replace(options, target=None), notes)
        adjusted = list(extra.columns)
        samples = samples.drop(columns=adjusted, errors="ignore").join(extra, how="inner")
    samples = samples.sort_index()
    rows = samples.index.to_numpy()
    variants = bed.sid.astype(object)
    if (unnamed := variants == ".").any():
        places = zip(bed.chromosome[unnamed], bed.bp_position[unnamed], strict=True)
        variants[unnamed] = [f"{chromosome}:{position}" for chromosome, position in places]
        notes.append(f"Named {counted(unnamed.sum(), 'variant')} with no ID by their position.")
    decode = partial(_decode, file, (len(bed.iid), len(variants)))
    return Genotypes(decode, rows, variants, samples.set_axis(bed.iid[rows]), adjusted, notes)
