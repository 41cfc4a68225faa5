"""What the Gaussian sampler's kernels read and write. Notation: docs/contributing/moves.md.

All vectors of rows are in the basis of ridge's eigenvectors, where the background is diagonal.
"""

from dataclasses import dataclass

from bayesrank._native.random import Random
from bayesrank._native.structs import Address, Floats, IntMatrix, Ints, Matrix

# Rows of `Walker.sums`, which has an entry for each feature of the pool.
VISITS, PROBABILITIES, EXCESS, N_SUMS = range(4)


@dataclass
class Problem:
    n_rows: int
    n_columns: int  # of the whole design
    eigenvalues: Floats
    target: Floats
    unexplained: float  # the part of the misfit that no coefficient can reach
    degrees: float
    # As in `PriorTables`.
    global_density: Floats
    size_density: Floats
    inclusion_odds: Floats
    crowding: float


@dataclass
class Pool:
    """The features that a chain may include for a while. The kernels number only these."""

    n_features: int
    starts: Ints  # feature f has the columns starts[f]:starts[f + 1]
    values: Address  # padded columns in single precision
    cumulative: Floats  # the probability of proposing this feature or an earlier one
    own_odds: Floats  # as in `PriorTables`
    log_rarity: Floats  # those, less the log probability of being both in the pool and proposed


@dataclass
class Path:
    """A row for each kept draw."""

    scalars: Matrix  # h, g and σ²
    sizes: Ints  # how many columns have a large effect,
    columns: IntMatrix  # which they are,
    effects: Matrix  # and what that adds to their coefficients
    residuals: Matrix  # the target, less the large effects


@dataclass
class Held:
    """A draw of the members' effects b, for the moves that hold them."""

    effects: Floats  # for each column of the pool. Only the members' mean anything
    residual: Floats  # r, the target less those effects
    pairs: IntMatrix  # of correlated lone features that are in every pool
    n_pairs: int
    misfit: float = 0.0  # r'Dr + b'b/g, and what is unexplained


@dataclass
class Look:
    """Of the feature that was looked at last, as if it were no member. See `mean_square`."""

    precision: float = 0.0
    score: float = 0.0
    left: float = 0.0
    degrees: float = 0.0
    baseline: float = 0.0
    gain: float = 0.0  # its log Bayes factor
    first: int = 0  # its first place in the factor


@dataclass
class Walker:
    """With D = (I + hXX')⁻¹ and Z the included columns, `factor` is the root of Z'DZ + I/g."""

    random: Random
    problem: Problem
    pool: Pool
    path: Path
    held: Held
    look: Look
    background: float  # h
    large: float  # g
    n_members: int
    members: Ints
    is_member: Ints
    size: int
    columns: Ints  # of the members, in the order of `factor`
    factor: Matrix
    solved: Floats  # factor⁻¹ Z'Dy
    weights: Floats  # the diagonal of D
    weighted: Floats  # room for D times a column
    sums: Matrix
    holds_effects: bool = False
    null_misfit: float = 0.0  # with no member
    #: The background's posterior variance over σ², averaged over columns, with no member.
    spread: float = 0.0
    baseline_sum: float = 0.0  # over rounds, of σ² times that
