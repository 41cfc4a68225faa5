"""Features beside columns that describe their samples: AnnData, or any table with phenotypes."""

import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.errors import InputError, import_extra, listing
from bayesrank.read.files.names import ROW_NAME
from bayesrank.read.files.options import Habits, ReadOptions
from bayesrank.read.files.raw import refusing_damage
from bayesrank.read.files.reading import read_table
from bayesrank.read.files.samples import FAMILY_IDS, SAMPLE_IDS, Joiner, id_columns

SIDEWAYS = " If the features are in rows, give --transpose."


@dataclass(frozen=True, repr=False)
class Annotated:
    """What `read_plink` gives, to be passed to `rank` as X. Its fields are not public."""

    matrix: Any  # of features, or None if those are in `samples`
    names: np.ndarray  # of the matrix's columns
    samples: pd.DataFrame
    annotations: list[str]  # the columns of `samples` that are used only if they are named
    covariates: list[str]  # those of them that are adjusted for
    notes: list[str]
    habits: Habits = field(default_factory=Habits)
    #: Each sample's ID, then any family ID. The index is its place in `fam`, if there is one.
    ids: pd.DataFrame | None = None
    fam: pd.DataFrame | None = None  # everyone in a .fam file, with their parents

    def __repr__(self) -> str:
        count = len(self.names) + self.samples.shape[1] - len(self.annotations)
        return f"<{len(self.samples):,} samples, {count:,} features>"


def from_anndata(data: Any) -> Annotated:
    """X stays as it is, sparse or not. A backed X is read into memory."""
    others = [f"layers[{name}]" for name in data.layers if name is not None]
    if data.raw is not None:
        others.append("raw")
    if (matrix := data.X) is None:
        raise InputError("The AnnData has no X. Set it to the layer that you want to rank.")
    matrix, samples = (x.to_memory() if hasattr(x, "to_memory") else x for x in (matrix, data.obs))
    notes = [f"Read the AnnData's X, and not its {listing(others)}."] if others else []
    samples = samples.rename(columns=str)
    return Annotated(matrix, data.var_names.to_numpy(object), samples, [*samples], [], notes)


def read_h5ad(file: str, pheno: Path | None, covar: Path | None, options: ReadOptions) -> Annotated:
    anndata = import_extra("anndata", "anndata", "Reading an .h5ad file")
    if not Path(file).is_file():
        raise InputError(f"There is no file {file!r}. Check its name and folder.")
    # It warns of repeated names, which get a note, and of files from its older versions.
    with refusing_damage("AnnData"), warnings.catch_warnings(action="ignore"):
        data = from_anndata(anndata.read_h5ad(file))
    if not (pheno or covar):
        return data
    ids = pd.DataFrame({"IID": data.samples.index})
    joiner = Joiner(ids, ".h5ad file", options, data.notes)
    samples, covariates = joiner.join(data.samples.reset_index(drop=True), pheno, covar)
    rows = samples.index.to_numpy()
    matrix = data.matrix if len(rows) == len(ids) else data.matrix[rows]
    samples = samples.set_axis(data.samples.index[rows])
    return Annotated(matrix, data.names, samples, [*samples.columns], covariates, data.notes)


def read_with_phenotypes(
    file: str, pheno: Path | None, covar: Path | None, options: ReadOptions
) -> Annotated:
    """Any table. The flags that describe its layout do not describe the other two files."""
    verbatim = (*options.verbatim, *FAMILY_IDS, *SAMPLE_IDS) if pheno or covar else options.verbatim
    frame, notes = read_table(file, replace(options, verbatim=verbatim))
    features = frame.columns.drop(frame.attrs.pop("annotations"))
    habits = frame.attrs.pop("habits")
    covariates: list[str] = []
    ids = None
    if pheno or covar:
        ids = frame[[ROW_NAME] if options.transpose else id_columns(frame, "table")]
        shared = replace(options, sheet=None, sep=None, header=None, transpose=False)
        joiner = Joiner(ids, "table", shared, notes, hint="" if options.transpose else SIDEWAYS)
        frame, covariates = joiner.join(frame, pheno, covar)
        ids = ids.iloc[frame.index]
        frame.index = pd.Index(ids.iloc[:, 0].to_numpy(), name=ids.columns[0])
        features = features.drop([*ids.columns, *covariates], errors="ignore")
    elif options.transpose:
        frame.index = pd.Index(frame[ROW_NAME].to_numpy(), name="sample")
    else:
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="data row")
    if options.transpose:  # the samples' names now label the rows
        frame = frame.drop(columns=ROW_NAME)
    annotations = [*frame.columns.drop(features)]
    return Annotated(None, np.array([], object), frame, annotations, covariates, notes, habits, ids)
