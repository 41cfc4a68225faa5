"""Phenotypes and covariates, joined to samples by their IDs."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, counted, listing
from bayesrank.read.files.names import ROW_NAME
from bayesrank.read.files.options import ReadOptions
from bayesrank.read.files.reading import read_table

SampleTable = str | os.PathLike[str] | pd.DataFrame
FAMILY_IDS = ("FID", "#FID")
SAMPLE_IDS = ("IID", "#IID", "ID", "SAMPLE", "SAMPLE_ID", "SAMPLEID", "SAMPLE ID")
UNNAMED_IDS = ("x0", "x1")  # with no header, PLINK's own order


def id_columns(table: pd.DataFrame, role: str, like: str = "", has_fid: bool = False) -> list[Any]:
    """The column of sample IDs, then any of family IDs. `like` is the other table's ID column."""
    by_upper = {str(name).upper(): name for name in table.columns}
    family = [by_upper[name] for name in FAMILY_IDS if name in by_upper][:1]
    if sample := [by_upper[name] for name in (like.upper(), *SAMPLE_IDS) if name in by_upper]:
        return [sample[0], *family]
    if has_fid and tuple(table.columns[:2]) == UNNAMED_IDS:
        return list(UNNAMED_IDS[::-1])
    if table.shape[1] and (table.columns[0] == ROW_NAME or table.dtypes.iloc[0].kind == "O"):
        return [table.columns[0]]
    raise InputError(
        f"The {role} needs a column IID of sample IDs, and FID too if those repeat. It has "
        f"{listing(list(table.columns))}."
    )


def id_keys(*sides: pd.Series) -> list[list[str]]:
    """Both sides in one type: a spreadsheet or pandas may have turned the ID 007 into 7."""
    spelt = [list(map(str, side.tolist())) for side in sides]
    if not any(map(pd.api.types.is_numeric_dtype, sides)):
        return spelt
    spelt = [[name.removesuffix(".0") for name in side] for side in spelt]
    return [[str(int(name)) if name.isdecimal() else name for name in side] for side in spelt]


@dataclass
class Joiner:
    ids: pd.DataFrame  # of the samples that have features: their IDs, then any family IDs
    owner: str  # the file that those are in
    options: ReadOptions
    notes: list[str]
    missing_codes: tuple[Any, ...] = ()
    hint: str = ""  # for IDs that do not pair up

    def join(
        self, samples: pd.DataFrame, phenotypes: SampleTable | None, covariates: SampleTable | None
    ) -> tuple[pd.DataFrame, list[str]]:
        """`samples`, indexed by place, with the tables' columns. Also the covariates' names."""
        if phenotypes is not None:
            samples, _ = self._add(samples, phenotypes, "phenotype")
        if covariates is None:
            return samples, []
        return self._add(samples, covariates, "covariate")

    def _add(
        self, samples: pd.DataFrame, source: SampleTable, role: str
    ) -> tuple[pd.DataFrame, list[str]]:
        extra = self._matched(source, role)
        rows = samples.index.intersection(extra.index).sort_values()
        samples, extra = samples.loc[rows], extra.loc[rows]
        for name in extra.columns.intersection(samples.columns):
            if samples[name].astype(object).equals(extra[name].astype(object)):
                continue
            if role == "phenotype":
                raise InputError(
                    f"The phenotype table and the {self.owner} both have a column {name!r}, with "
                    "different values. Rename one."
                )
            extra = extra.rename(columns={name: f"covariate_{name}"})
            self.notes.append(f"Called the covariate {name!r} 'covariate_{name}', as it is taken.")
        return samples.join(extra.drop(columns=samples.columns, errors="ignore")), [*extra.columns]

    def _read(self, source: SampleTable, role: str) -> pd.DataFrame:
        if isinstance(source, pd.DataFrame):
            is_indexed = any(str(name).upper() in SAMPLE_IDS for name in source.index.names)
            return source.reset_index() if is_indexed else source
        ids = (*FAMILY_IDS, *SAMPLE_IDS, *UNNAMED_IDS[: self.ids.shape[1]], *self.ids.columns)
        target = self.options.target if role == "phenotype" else None
        table, notes = read_table(Path(source), replace(self.options, verbatim=ids, target=target))
        self.notes += [f"In the {role} table: {note}" for note in notes]
        return table

    def _matched(self, source: SampleTable, role: str) -> pd.DataFrame:
        """The table's rows for known samples, indexed by their place among those."""
        table = self._read(source, role)
        where = f"{role} table"
        names = id_columns(table, where, self.ids.columns[0], self.ids.shape[1] > 1)
        pairs = [id_keys(table[a], self.ids[b]) for a, b in zip(names, self.ids, strict=False)]
        given, known = (pd.MultiIndex.from_arrays(side) for side in zip(*pairs, strict=True))
        theirs, ours = table[names[0]].to_numpy(), self.ids.iloc[:, 0].to_numpy()
        for keys, ids, file in ((given, theirs, where), (known, ours, self.owner)):
            if keys.has_duplicates:
                raise InputError(
                    f"Sample IDs repeat in the {file}: {listing(list(ids[keys.duplicated()]))}. "
                    f"Give each sample one row, and a column FID if families share IDs.{self.hint}"
                )
        places = known.get_indexer(given)
        if (places < 0).all():
            first, second = ([" ".join(key[::-1]) for key in keys[:3]] for keys in (given, known))
            raise InputError(
                f"No sample in the {where} is in the {self.owner}. It has IDs such as "
                f"{listing(first)}, and the {self.owner} {listing(second)}.{self.hint}"
            )
        for absent, fault in (
            (list(theirs[places < 0]), f"in the {where} but not in the {self.owner}"),
            (list(np.delete(ours, places[places >= 0])), f"with no row in the {where}"),
        ):
            if absent:
                samples = counted(len(absent), "sample")
                self.notes.append(f"Left out {samples} {fault}: {listing(absent, 4)}.")
        table = table.drop(columns=names).set_axis(list(places)).loc[places >= 0]
        for code in self.missing_codes:
            is_code = table.isin([code, str(code)])
            if count := int(is_code.sum().sum()):
                cells = counted(count, "cell")
                self.notes.append(f"Read {code} as missing in {cells} of the {where}.")
                table = table.mask(is_code)
        return table.rename(columns=str)
