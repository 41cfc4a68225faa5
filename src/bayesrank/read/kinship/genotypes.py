"""The genomic relationship matrix, as PLINK and GCTA define it."""

import numpy as np
from scipy.linalg.blas import dsyrk

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError
from bayesrank._support.workers import spans
from bayesrank.design import Matrix
from bayesrank.design.blocks import as_dense

CELLS_AT_ONCE = 1 << 22


def _standardised(counts: Array) -> Array:
    """The variants that vary. A missing call counts as the mean."""
    counts = counts[:, np.fmax.reduce(counts) > np.fmin.reduce(counts)]
    means = np.nanmean(counts, axis=0)
    return np.nan_to_num((counts - means) / np.sqrt(means * (1 - means / 2)), copy=False)


def genomic_relationship(genotypes: Matrix, places: Array) -> tuple[Array, int]:
    """Between the people at these places. Also how many variants vary among them."""
    people, rows = np.unique(places, return_inverse=True)
    chosen, (height, width) = genotypes.keep_rows(people), genotypes.shape
    upper, used = np.zeros((len(people), len(people)), order="F"), 0
    for part in spans(width, max(CELLS_AT_ONCE // len(people), 1)):
        counts = as_dense(chosen.read(slice(None), np.arange(part.start, part.stop))).astype(float)
        if (is_outside := (counts < 0) | (counts > 2)).any():
            raise InputError(
                f"The kinship is not square: it has {height:,} rows and {width:,} columns. Nor is "
                f"it genotypes, as it holds {counts[is_outside][0]:g}. Those count alleles from 0 "
                "to 2, with NaN for a missing call."
            )
        if (scores := _standardised(counts)).size:
            upper = dsyrk(1.0, scores, 1.0, upper, overwrite_c=True)
            used += scores.shape[1]
    if not used:
        raise InputError("No variant in the kinship's genotypes varies among the rows of X.")
    return (upper + np.triu(upper, 1).T)[np.ix_(rows, rows)] / used, used
