"""A rough model of the time that each kind of work takes on one core, in seconds.

It sets the mix of moves and the cap on work. A clock would do that better, but then a seed would
not reproduce a result.
"""

from typing import NamedTuple

from bayesrank.design import Design, SparseMatrix

MULTIPLY_ADD = 5e-11  # in a large matrix product
CELL = 4e-10  # of a matrix, in a loop over columns
CONVERT = 1.5e-9  # to standardise a cell
FEATURE = 5e-8  # of scalar work for each feature in an iteration
RANK = 3.5e-8  # to draw, rank and summarise one coefficient
INTERPRETER = 2e-4  # an iteration


class Shape(NamedTuple):
    n_rows: int
    n_columns: int
    cells: float  # that a pass touches; a sparse matrix's count four times, being scattered

    @classmethod
    def of(cls, design: Design) -> "Shape":
        cells = float(design.n_rows * design.n_columns)
        if isinstance(design.matrix, SparseMatrix):
            cells = min(4.0 * design.matrix.values.nnz, cells)
        return cls(design.n_rows, design.n_columns, cells)

    def square(self) -> "Shape":
        """After compression."""
        return Shape(self.n_columns, self.n_columns, float(self.n_columns**2))


def sweep(shape: Shape) -> float:
    return shape.n_columns * FEATURE + shape.cells * CELL


def block(n_rows: int, size: int) -> float:
    return n_rows * size * (size * MULTIPLY_ADD / 2 + CONVERT) + size**3 * 1e-10 + size * 1.5e-6


def swap(size: int) -> float:
    return 2e-6 + size**2 * 5e-10


def direct_round(n_rows: int, size: int) -> float:
    return size * (n_rows * 8e-9 + 5e-7)


def eigendecomposition(size: int) -> float:
    return size**3 * 5 * MULTIPLY_ADD + size**2 * 1e-7


def marginal(shape: Shape) -> float:
    gram = shape.cells * (shape.n_rows * MULTIPLY_ADD / 2 + 2 * CONVERT)
    return gram + eigendecomposition(shape.n_rows) / 2 + INTERPRETER


def _row_product(n_rows: int) -> float:
    """Of a vector with a symmetric n × n matrix."""
    return 5e-8 + n_rows**2 * 6e-11


def collapsed_round(shape: Shape, scale_steps: int, proposals: float) -> float:
    products = shape.n_rows * (1.5 + scale_steps / 2) + 1.7 * proposals
    return products * _row_product(shape.n_rows) + shape.n_columns * 3e-9


def collapsed_sweep(shape: Shape) -> float:
    return 2e-6 + shape.n_columns * (FEATURE + shape.n_rows * CELL)


def collapsed_update(shape: Shape) -> float:
    """Of the covariance, once every feature has been swept."""
    return shape.n_columns * _row_product(shape.n_rows) * 0.6


def collapsed_draw(shape: Shape) -> float:
    """Drawing, ranking and diagnosing every coefficient."""
    return 5e-6 + shape.n_columns * (2 * shape.n_rows * CELL + 4 * RANK)


def compression(shape: Shape) -> float:
    return shape.cells * (shape.n_columns * MULTIPLY_ADD / 2 + CONVERT)


def ridge(shape: Shape, draws: int, cores: int) -> float:
    products = shape.cells * MULTIPLY_ADD * (1.5 * shape.n_rows + draws)
    return (products + draws * shape.n_columns * RANK) / cores + eigendecomposition(shape.n_rows)
