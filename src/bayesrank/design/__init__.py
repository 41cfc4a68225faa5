"""Dense, sparse, genotype and Dask matrices, standardised on the fly behind one protocol."""

from bayesrank.design.compress import compress
from bayesrank.design.credit import Credit
from bayesrank.design.dask_matrix import DaskMatrix
from bayesrank.design.design import Design
from bayesrank.design.genotypes import GenotypeMatrix
from bayesrank.design.matrix import DenseMatrix, Matrix
from bayesrank.design.scan import ColumnStats, scan
from bayesrank.design.sparse import SparseMatrix

__all__ = [
    "ColumnStats",
    "Credit",
    "DaskMatrix",
    "DenseMatrix",
    "Design",
    "GenotypeMatrix",
    "Matrix",
    "SparseMatrix",
    "compress",
    "scan",
]
