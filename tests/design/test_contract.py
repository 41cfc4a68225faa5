"""One contract for every form of a matrix, checked against plain algebra on a dense copy."""

import pickle
from functools import cache

import numpy as np
import pytest
from scipy import sparse

import bayesrank
from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Matrix, padded, padded_copy
from bayesrank._support.notes import Notes
from bayesrank._support.workers import working
from bayesrank.design import Design, compress, dask_matrix, design, genotypes, matrix, scan
from bayesrank.design import sparse as sparse_matrix
from bayesrank.design.blocks import as_dense
from bayesrank.design.stores import Store, add, close_vector, open_vector, product, read
from bayesrank.read.inputs.source import Source
from bayesrank.samplers import sizes
from bayesrank.terms import variables

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

FORMS = ["float64", "float32", "int8", "fortran", "memmap", "csc", "csr", "plink", "dask"]
FORMS += ["streamed"]
SHAPES = {"wide": (60, 130), "tall": (2100, 40)}


@cache
def counts(shape):
    """Common variants, then ones rare enough that sparse tiles stay sparse."""
    n, p = SHAPES[shape]
    rng = np.random.default_rng(0)
    X = rng.binomial(2, np.where(np.arange(p) < (32 if n < p else 3), 0.4, 0.003), (n, p))
    X[rng.integers(n, size=p), np.arange(p)] = 1  # so that none is constant
    y = X[:, :3] @ [3.0, -2.0, 1.0] + 0.4 * rng.normal(size=n)
    return X.astype(float), y


def as_plink(X, folder):
    pytest.importorskip("bed_reader").to_bed(
        folder / "x.bed", X, {"sid": [f"x{j}" for j in range(X.shape[1])]}
    )
    return bayesrank.read_plink(folder / "x.bed")


@pytest.fixture(params=FORMS)
def in_form(request, tmp_path, monkeypatch):
    """Turns a dense matrix into what a user would pass. Tiles are small, so there are several."""
    form = request.param
    for module in (matrix, sparse_matrix):
        monkeypatch.setattr(module, "TILE_CELLS", 100)
    monkeypatch.setattr(dask_matrix, "REMOTE_TILE_CELLS", 1 << 15)
    if form.startswith("streamed"):  # as if too large to copy or cache
        monkeypatch.setattr(design, "CACHED_CELLS", 5000)
        for module in (matrix, design, genotypes):
            monkeypatch.setattr(module, "NATIVE_COPY_BYTES", 0)
    if form == "fortran":  # as if large enough for chains to use in place
        monkeypatch.setattr(matrix, "SINGLE_COPY_BYTES", 0)

    def convert(X):
        if form in ("csc", "csr"):
            return sparse.csc_array(X) if form == "csc" else sparse.csr_matrix(X.astype(np.int8))
        if form.endswith("plink"):
            return as_plink(X, tmp_path)
        if form == "dask":
            return pytest.importorskip("dask.array").from_array(X, (len(X) // 2 + 1, 70))
        if form == "memmap":
            np.save(tmp_path / "x.npy", X.astype(np.int8))
            return np.load(tmp_path / "x.npy", mmap_mode="r")
        values = X.astype(form if form in ("float32", "int8") else float)
        values = np.asfortranarray(values) if form == "fortran" else values
        values.flags.writeable = False
        return values

    convert.form = form
    return convert


def standardised(X):
    X = X - np.nanmean(X, axis=0)
    return np.nan_to_num(X) / np.sqrt(np.nansum(X**2, axis=0))


def assert_close(actual, expected, tolerance=1e-10):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@kernel
def visit(store: Store, count: int, vectors: Matrix, taken: Matrix, results: Matrix) -> None:
    open_vector(store, vectors[1], vectors[0], True)
    for j in range(count - 1, -1, -1):
        read(store.read, store, j, 8, store.n_rows - 8, taken[j])
        add(store.add, store, j, results[2][j])  # and back, so that sums must be kept up
        add(store.add, store, j, -results[2][j])
        results[0][j] = product(store.product, store, j)
        results[1][j] = store.square
    for j in range(count):
        add(store.add, store, j, results[2][j])
    close_vector(store)


def through_kernels(design, weights, vector, coefs):
    """The columns from row 8, their weighted products and squares, and vector + X coefs."""
    n, p = design.n_rows, design.n_columns
    vectors, taken, results = (
        padded_copy(np.array([weights, vector])),
        padded(p, n),
        np.array([coefs] * 3),
    )
    with design.store() as store:
        visit(store, p, vectors, taken, results)
    return taken[:, : n - 8], results[0], results[1], vectors[1, :n]


def check_contract(held, X, tolerance=1e-10):
    rng, single = np.random.default_rng(0), 1e-4
    columns = np.delete(np.arange(X.shape[1]), [4, 7])
    assert held.shape == X.shape
    np.testing.assert_array_equal(as_dense(held.read(slice(3, 9), columns)), X[3:9, columns])
    with working(2) as workers:
        stats = scan(held, workers)
        assert_close(stats.present, (~np.isnan(X)).sum(axis=0))
        assert_close([stats.low, stats.high], [np.nanmin(X, axis=0), np.nanmax(X, axis=0)])
        columns = columns[~stats.constant[columns]]
        centre, scale = stats.mean[columns], stats.squares[columns] ** -0.5
        ours = Design(held, columns, centre, scale, np.arange(len(columns) + 1))
        Z, few = standardised(X[:, columns]), np.array([9, 0, len(columns) - 1])
        vectors, coefs = rng.normal(size=(3, len(Z))), rng.normal(size=len(columns))
        assert_close(ours.read(few), Z.T[few], tolerance)
        assert_close(ours.correlate(vectors, workers), vectors @ Z, tolerance)
        assert_close(ours.correlate(vectors.astype(np.float32), workers), vectors @ Z, single)
        assert_close(ours.overlaps(few, workers), (Z.T[few] @ Z) ** 2, single)
        parts = ours.map_columns(lambda b, c: b.combine(c), lambda s: (coefs[None, s],), workers)
        assert_close(sum(parts)[0], Z @ coefs, tolerance)
        if len(Z) < len(columns):
            assert_close(ours.row_gram(workers=workers), Z @ Z.T, tolerance)
            assert_close(ours.row_gram(coefs**2, workers), Z * coefs**2 @ Z.T, tolerance)
        else:
            small, extra = compress(ours, vectors, workers)
            before = np.vstack([Z.T, vectors])
            after = np.vstack([small.read(np.arange(len(columns))), extra])
            assert small.n_rows <= len(before)
            assert_close(after @ after.T, before @ before.T, tolerance / len(Z))
    # What Markov chains use, after the trip that a cluster would give it.
    weights = rng.uniform(0.1, 2, len(Z))
    taken, products, squares, total = through_kernels(
        pickle.loads(pickle.dumps(ours)), weights, vectors[0], coefs
    )
    assert_close(taken, Z.T[:, 8:], single)
    assert_close(products, (weights * vectors[0]) @ Z, single)
    assert_close(squares, weights @ Z**2, single)
    assert_close(total, vectors[0] + Z @ coefs, single)


# Whole runs on a streamed PLINK file take minutes, so only the contract has that form.
@pytest.mark.parametrize("in_form", [*FORMS, "streamed plink"], indirect=True)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_contract(in_form, shape):
    X, _ = counts(shape)
    held = Source(in_form(X), Notes()).matrix
    check_contract(held, X)
    rows = np.flatnonzero(np.arange(len(X)) % 5)
    check_contract(held.keep_rows(rows).keep_rows(np.arange(2, len(rows))), X[rows[2:]])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_missing_genotype_is_its_variants_mean(shape, tmp_path):
    X = counts(shape)[0].copy()
    X[::9, :3] = np.nan
    check_contract(Source(as_plink(X, tmp_path), Notes()).matrix, X)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csc_array])
def test_a_large_mean_does_not_swallow_a_columns_spread(convert, shape):
    X = np.where(np.arange(SHAPES[shape][1]) < 3, 0, counts(shape)[0])
    X[1::2, 3:32] = X[2::4, 3:32] = X[12:, 3:32] = 0
    X[:, 0] = 1e8 + counts(shape)[0][:, 0]
    check_contract(Source(convert(X), Notes()).matrix, X, tolerance=1e-6)


def test_an_error_in_reading_a_tile_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(design, "NATIVE_COPY_BYTES", 0)
    ours = Design.of(standardised(counts("wide")[0][:, :3]))
    monkeypatch.setattr(ours.matrix, "read", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        through_kernels(ours, np.ones(ours.n_rows), np.ones(ours.n_rows), np.ones(3))


@cache
def reference(shape, prior):
    X, y = counts(shape)
    return bayesrank.rank(X, y, prior=prior, robust=False, draws=4000, rng=0).table


@pytest.mark.parametrize(
    ("shape", "prior"), [("wide", "ridge"), ("tall", "ridge"), ("wide", "horseshoe")]
)
def test_every_form_gives_the_same_ranking(in_form, shape, prior, monkeypatch):
    if in_form.form.startswith("streamed"):  # what is too large to hold has too many rows for these
        monkeypatch.setattr(sizes, "MOST_COLLAPSED_ROWS", 0)
    (X, y), draws = counts(shape), 400
    ranking = bayesrank.rank(in_form(X), y, prior=prior, draws=draws, robust=False, chains=1, rng=1)
    expected = reference(shape, prior)
    table = ranking.table.loc[expected.index]
    if prior == "ridge":
        for column in ("rank", "importance", "coef", "coef_sd"):
            assert_close(table[column], expected[column], 1e-8)
        spread = ranking.coef_draws[0].std(axis=0) / expected.coef_sd[ranking.coef_names]
        assert_close(spread, np.ones(len(spread)), 0.25)
    else:
        assert list(ranking.table.index[:3]) == list(expected.index[:3])
        assert_close(table.coef_sd[:3], expected.coef_sd[:3], 0.25)
    means = ranking.coef_draws[0].mean(axis=0)[[int(name[1:]) for name in expected.index]]
    errors = (means - expected.coef) / expected.coef_sd * table.ess.clip(upper=draws) ** 0.5
    assert np.abs(errors[: None if prior == "ridge" else 3]).max() < 4.5
    for name in expected.index[:3]:
        assert abs(table.rank_median[name] - expected.rank_median[name]) <= 1


def test_unsorted_and_repeated_sparse_entries_are_summed_in_a_copy():
    X = sparse.csc_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3]), shape=(4, 1))
    held = Source(X, Notes()).matrix
    assert as_dense(held.read(slice(None), np.array([0]))).ravel().tolist() == [2, 0, 5, 0]
    assert (X.data.tolist(), X.indices.tolist()) == ([1, 2, 4], [2, 0, 2])


@pytest.mark.long
@pytest.mark.parametrize("prior", ["horseshoe", "ridge", "adaptive"])
def test_added_terms_sit_beside_every_form(in_form, prior, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.4, (300, 340)).astype(float)
    y = 2 * (X[:, 5] == 1) + 1.5 * X[:, 9] * X[:, 200] + rng.normal(size=300)
    widths, read_out = [], variables.dense_values
    monkeypatch.setattr(
        variables, "dense_values", lambda c, j: widths.append(len(j)) or read_out(c, j)
    )
    ranking = bayesrank.rank(in_form(X), y, prior=prior, draws=100, chains=1, rng=0)
    assert set(ranking.table.index[:3]) == {"x5", "x9", "x200"}
    assert ranking.table.loc["x5", "levels"] == ranking.table.loc["x9", "partners"] == 1
    shrunk = 0.35 if prior == "ridge" else 1
    assert ranking.table.loc["x5", "importance"] == pytest.approx(shrunk, rel=0.3)
    assert np.corrcoef(ranking.predict(in_form(X)), y)[0, 1] > 0.85
    assert max(widths) < X.shape[1]
