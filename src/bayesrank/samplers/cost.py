"""A rough model of the time that each kind of work takes on one core, in seconds.

It sets the mix of moves and the cap on work. A clock would do that better, but then a seed would
not reproduce a result.
"""

from typing import NamedTuple

from bayesrank.design import Design

MULTIPLY_ADD = 5e-11  # in a large matrix product
CELL = 2e-10  # of a matrix, in one product with a column
SYMMETRIC_CELL = 6e-11  # of a small symmetric matrix, in a product or an update
CONVERT = 1.5e-9  # to standardise a cell
ROW = 3e-9  # of a likelihood, or of its derivatives
FEATURE = 6e-8  # of scalar work for each feature in a sweep
PROPOSAL = 2e-7  # of scalar work in a move of a local scale
RANK = 3.5e-8  # to draw, rank and summarise one coefficient


class Shape(NamedTuple):
    n_rows: int
    n_columns: int
    cells: float  # that a pass touches; a sparse matrix's count four times, being scattered

    @classmethod
    def of(cls, design: Design) -> "Shape":
        cells = float(design.n_rows * design.n_columns)
        if (stored := design.matrix.n_stored()) is not None:
            cells = min(4.0 * stored, cells)
        return cls(design.n_rows, design.n_columns, cells)

    def square(self) -> "Shape":
        """After compression."""
        return Shape(self.n_columns, self.n_columns, float(self.n_columns**2))


def sweep(shape: Shape) -> float:
    return shape.n_columns * FEATURE + 2 * shape.cells * CELL


def row_pass(n_rows: int, n_columns: float) -> float:
    """Adding some columns to η, and finding its likelihood."""
    return PROPOSAL + n_rows * (n_columns * CELL + ROW)


def gram(n_rows: float, size: int) -> float:
    return n_rows * size * (size * MULTIPLY_ADD / 2 + 4 * CELL)


def symmetric_product(size: int) -> float:
    return 5e-8 + size**2 * SYMMETRIC_CELL


def swept(size: int, moves: float) -> float:
    return moves * 2 * PROPOSAL + (size / 3 + moves / 2) * symmetric_product(size)


def qr(n_rows: int, n_columns: int) -> float:
    return 5 * PROPOSAL + n_rows * n_columns * (n_columns * 3 * MULTIPLY_ADD + 5 * CELL)


def collapsed_round(shape: Shape, scale_steps: int, proposals: float) -> float:
    products = shape.n_rows * (2.5 + scale_steps) / (1 + shape.n_rows / 250) + 1.5 * proposals
    return products * symmetric_product(shape.n_rows) + shape.n_columns * 5e-9


def spread(shape: Shape) -> float:
    """Updating the covariance, once every feature has been swept."""
    return 0.8 * gram(shape.n_columns, shape.n_rows)


def kept_draw(shape: Shape) -> float:
    """Recording, ranking and diagnosing every coefficient."""
    return 5e-6 + shape.n_columns * 3 * RANK


def eigendecomposition(size: int) -> float:
    return size**3 * 5 * MULTIPLY_ADD + size**2 * 1e-7


def compression(shape: Shape) -> float:
    return shape.cells * (shape.n_columns * MULTIPLY_ADD / 2 + CONVERT)


def ridge_draws(shape: Shape, draws: int) -> float:
    return draws * (shape.cells * MULTIPLY_ADD + shape.n_columns * RANK)


def ridge(shape: Shape, draws: int, cores: int) -> float:
    products = shape.cells * MULTIPLY_ADD * 1.5 * shape.n_rows
    return (products + ridge_draws(shape, draws)) / cores + eigendecomposition(shape.n_rows)
