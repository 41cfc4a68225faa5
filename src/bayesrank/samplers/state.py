"""Everything that a compiled iteration reads and writes. Notation: docs/contributing/moves.md.

Columns are numbered through the design's p columns and then the unshrunk ones. Matrices called
"per predictor" have a row for each linear predictor, and moves work on row `Chain.k`.
"""

import math
from dataclasses import dataclass

from bayesrank._native.random import Random
from bayesrank._native.structs import Address, Floats, IntMatrix, Ints, Matrix, ShortInts
from bayesrank.design.stores import Store
from bayesrank.families.base import Likelihood
from bayesrank.samplers.prior_tables import PriorTables
from bayesrank.samplers.summary import Quadratic

ROWS_A_CHUNK, COLUMNS_A_CHUNK = 512, 96  # that are copied out for one BLAS call


# Places in `Chain.tried` and `Chain.accepted`.
SWEEP, WORKING_SET, HAMILTONIAN, COLLAPSED, CLUSTERS, CLUSTER_VARIANCE = range(6)
EXPANSIONS, WIDE, COLLINEAR, N_TALLIES = range(6, 10)


@dataclass
class Data:
    n_rows: int
    n_observed: float  # the rows that those stand for, which are more once compressed
    n_features: int
    n_columns: int
    n_fixed: int
    n_predictors: int
    starts: Ints  # feature f has the columns starts[f]:starts[f + 1]
    owners: Ints  # the feature of each column
    fixed: Matrix  # the unshrunk columns
    every_column: Ints  # 0, 1, 2 and so on
    has_noise: bool


@dataclass
class Range:
    """A feature counts as large above a multiple of `noise_level` that is drawn from this range."""

    lowest: float
    highest: float


@dataclass
class Mix:
    """The shares of the moves of a local scale. Visits take what is left."""

    resize: float
    birth_or_death: float
    pair: float
    offers: int  # in a visit
    large: Range
    #: A visit makes this many times as many offers, but the extra ones go only to near-copies.
    search: int = 1
    division: float = 0.0  # a share, like the first three


@dataclass
class Subspace:
    """Directions in which the coefficients move together. See `moves.collinear`."""

    size: int
    n_features: int
    features: Ints  # those that take part
    n_columns: int
    columns: Ints  # all the unshrunk ones, and then those of the features
    directions: Matrix  # a row for each, with an entry for each of those columns


@dataclass
class Tuning:
    """Settings that decide how fast a chain mixes. None changes what it converges to."""

    #: Rows of (kernel, its argument, period): first those for each predictor, then the shared.
    program: IntMatrix
    n_per_predictor: int
    n_moves: int
    #: The sampling variance of a lone coefficient when σ is 1.
    unit: float
    held: Range  # in the moves of the global scale, and in a sweep under a surrogate
    proposals: ShortInts  # features, each repeated as often as it should be proposed
    n_proposals: int
    probabilities: Floats  # of each feature's being proposed
    log_probabilities: Floats
    jump_centres: Floats  # each feature's usual λ² times the scale, or zero
    pairs: IntMatrix  # near-copies
    n_pairs: int
    #: A feature of more columns is left to `moves.wide`, which corrects so many at a time.
    widest: int
    wide_chunk: int
    subspace: Subspace
    # The sweep.
    parts: int  # of the features; an iteration sweeps one, in turn
    sweep_chunk: int  # features between corrections
    # The working set.
    set_size: int  # in columns, as expected; 0 for all of them
    most_rate: float
    swept_mix: Mix
    put_off_above: int  # columns. Changes to a larger swept matrix are made in batches
    block_moves: int  # between corrections
    step_size: float
    cluster_step: float
    direct_mix: Mix
    # The collapsed rounds.
    collapsed_mix: Mix
    collapsed_moves: int
    scale_steps: int
    crowded: float  # the τ² around which the weight on the posterior rises,
    most_weight: float  # and its height


@dataclass
class Surrogate:
    """Per predictor: response ~ N(η + offset, σ² / weights). With noise, it is the likelihood."""

    response: Matrix
    weights: Matrix
    is_weighted: bool
    is_settling: bool  # then it follows the chain, and moves go uncorrected
    # Sums since the last adaptation.
    predictor_sums: Matrix
    slope_sums: Matrix
    curvature_sums: Matrix


@dataclass
class WorkingSet:
    """Some features' columns, after the unshrunk ones."""

    capacity: int
    size: int
    n_features: int
    features: Ints
    columns: Ints
    place_of: Ints  # for each feature in the set, where its first column is
    rate: float  # it was chosen with this rate for each unit of λ²
    grams: Matrix  # X'WX, with `capacity` rows for each predictor, if the set is everything
    gram: Matrix  # the current one among them
    is_current: Ints  # per predictor: whether a Gram matrix of everything can be used again
    is_new: bool  # whether it has been computed since the clusters saw it
    swept: Matrix
    saved_swept: Matrix
    pending: Matrix  # see `solvers.pending`
    n_pending: Ints
    values: Matrix  # a row for each of these: see `solvers.swept`
    chunk: Matrix


@dataclass
class Covariance:
    """C = σ² W⁻¹ + scale × spread: the covariance of y with every coefficient integrated out."""

    spread: Matrix
    summed: Floats  # each feature's variance in `spread`
    updates: int  # since it was summed afresh
    inverse: Matrix  # with the unshrunk coefficients integrated out too
    factor: Matrix
    spare: Matrix
    vectors: Matrix
    chunk: Matrix
    ceiling: float  # on a prior variance
    # The loaded column's x'C⁻¹x and x'C⁻¹y, and a change in its variance that `inverse` lacks.
    precision: float
    score: float
    pending: float
    misfit: float  # y'C⁻¹y, at the last factorisation
    #: Gives the unshrunk coefficients of η, and those of each column.
    fixed_duals: Matrix
    fixed_parts: Matrix


@dataclass
class Clusters:
    """See `moves.clusters`, and `solvers.cluster_blocks` for the order of a vector's entries."""

    count: int
    width: int  # the coefficients of each: an intercept, and then its slopes
    size: int  # count × width
    total: float  # of the clusters that those stand for
    a_chunk: int  # the clusters whose coefficients fit in a row of the working set's chunk
    n_rows: int  # the first rows, as any others are in no cluster
    codes: Ints  # for each of them
    covariates: Matrix  # a row for each slope
    base: Floats  # the offset, or with noise the target, without these effects
    variances: Floats  # of each effect
    values: Matrix
    information: Matrix  # row j is a vector: row j of every cluster's Z'WZ
    factor: Matrix  # likewise, of L
    column_sums: Matrix  # Z'Wx for each column of the working set
    gram: Matrix
    integrate_out: Address
    follow: Address


@dataclass
class RandomColumns:
    """See `moves.random_columns`."""

    count: int  # of sets
    starts: Ints  # set s has the unshrunk columns starts[s]:starts[s + 1]
    variances: Floats
    precisions: Floats  # of all unshrunk columns. The chain's `prior` reads these


@dataclass
class Scratch:
    """Room that any move may use."""

    residual: Floats
    trial: Matrix  # per predictor, like η
    direction: Matrix
    slopes: Floats
    curvatures: Floats
    columns: Ints
    amounts: Floats
    features: Ints
    saved_coefs: Floats
    saved_local: Floats
    cell: Matrix  # see `solvers.cell`
    reduced_cell: Matrix
    cell_values: Matrix
    cell_columns: Ints
    loaded: int  # the feature whose column a solver has at hand, or -1
    n_large: int
    threshold: float
    log_odds: float  # of the last proposal
    in_working_set: bool
    log_even_probability: float  # of each feature in it


@dataclass
class OwnRoom:
    """Arrays that each belong to one move. A page that is never touched takes no memory."""

    caps: Floats  # `global_scale`: each column's slab precision times its variance over the scale
    held_logs: Floats  # and the held features' log λ²
    variances: Floats  # `collapsed`: each column's prior variance
    capped_locals: Floats  # `marginal_scale`: λ² before the slab was taken out
    momentum: Floats  # `hamiltonian`
    coef_changes: Floats  # `noncentred_scale`
    scores: Floats  # `wide`: of a feature's columns
    precisions: Floats


@dataclass
class SubspaceRoom:
    """See `moves.collinear`. Matrices have a row for each direction, and one for the residual."""

    images: Matrix  # what each direction adds to η
    has_images: bool
    likelihood: Matrix
    problem: Matrix
    roots: Floats  # of the weights of the problem's equations
    reflectors: Floats  # these two are LAPACK's
    work: Floats


@dataclass
class Trace:
    """What a call keeps: a row for each kept draw, and sums over all iterations."""

    coefs: Address  # (draw, predictor, column)
    is_single: bool  # whether those are in single precision
    fixed: Matrix  # predictor after predictor
    included: Address  # a byte for each draw and feature, under a prior with indicators
    scalars: Matrix  # the scale, σ² and a row's information
    parameters: Matrix  # the family's own, but for σ²
    variances: Matrix  # of each effect in the clusters' blocks, and then each set of random columns
    coef_sums: Matrix  # per predictor
    square_sums: Floats


@dataclass
class Chain:
    random: Random
    data: Data
    store: Store
    prior: PriorTables
    likelihood: Likelihood
    quadratic: Quadratic
    tuning: Tuning
    surrogate: Surrogate
    working_set: WorkingSet
    covariance: Covariance
    clusters: Clusters
    random_columns: RandomColumns
    scratch: Scratch
    own: OwnRoom
    subspace_room: SubspaceRoom
    trace: Trace
    # The point in the posterior. The matrices are per predictor.
    coefs: Matrix
    local: Matrix  # λ²
    eta: Matrix
    scale: float  # σ²τ²; holding this rather than τ lets σ move freely
    noise: float  # σ²
    #: For each column, an estimate of β² with less noise than β² itself, or else -1.
    squares: Floats
    tried: Floats
    accepted: Floats
    # Under a prior with indicators: the λ² of included features, and how many there are in all.
    large: float
    n_included: int
    k: int = 0
    log_likelihood: float = 0.0  # of predictor k, in a family without noise
    information: float = 1.0  # in an average row, when σ is 1
    drift: float = math.inf  # how far the rounding error in η may have grown
    iterations: int = 0
    failures: int = 0  # iterations in which a move met a number that it could not compute
    has_failed: bool = False
    solver: Address = None
