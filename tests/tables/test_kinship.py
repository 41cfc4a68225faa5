"""A kinship in each of its forms, and whose rows it is matched to."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from bayesrank import InputError, read_plink
from bayesrank._support.notes import Notes
from bayesrank.read.inputs.source import Source
from bayesrank.read.kinship import genotypes, read_kinship

N = 12
IDS = [f"p{i}" for i in range(N)]
_rng = np.random.default_rng(0)
COUNTS = _rng.binomial(2, 0.4, (N, 40)).astype(float)
_means = COUNTS.mean(axis=0)
_scores = (COUNTS - _means) / np.sqrt(_means * (1 - _means / 2))
K = _scores @ _scores.T / 40
ORDER = _rng.permutation(N)
X = pd.DataFrame({"x": _rng.normal(size=N)})
NAMED = X.set_axis(IDS)
LOWER = K[np.tril_indices(N)]


def read(given, table=X):
    notes = Notes()
    return read_kinship(given, Source(table, Notes()), notes), list(notes)


def assert_is(given, table, rows):
    expected = K[np.ix_(rows, rows)]
    matrix, (note,) = read(given, table)
    np.testing.assert_allclose(matrix, expected / expected.diagonal().mean(), atol=3e-4)
    assert matrix.dtype == np.float64
    assert np.linalg.eigvalsh(matrix)[0] > -1e-8
    assert note.kind == "kinship"


def lines(rows):
    return "".join("\t".join(f"{cell:.6g}" for cell in row) + "\n" for row in rows).encode()


TRIANGLE = lines(K[i, : i + 1] for i in range(N))
PAIRS = lines((i + 1, j + 1, 40, K[i, j]) for i in range(N) for j in range(i + 1))
LAYOUTS = {
    "square.rel": lines(K),
    "square0.rel": lines(np.tril(K)),
    "triangle.rel": TRIANGLE,
    "triangle.rel.gz": gzip.compress(TRIANGLE),
    "square.rel.bin": K.tobytes(),
    "square4.rel.bin": K.astype("<f4").tobytes(),
    "triangle.rel.bin": LOWER.tobytes(),
    "gcta.grm.bin": LOWER.astype("<f4").tobytes(),
    "gcta.grm.gz": gzip.compress(PAIRS),
}


def write(folder, name, content, ids=None):
    (folder / name).write_bytes(content)
    ids = ids or "".join(f"{each}\t{each}\n" for each in IDS)
    (folder / (".".join(name.split(".")[:2]) + ".id")).write_text(ids)
    return folder / name


@pytest.fixture
def bed(tmp_path):
    bed_reader = pytest.importorskip("bed_reader")

    def write(count=N, **properties):
        properties = {"iid": [f"p{i}" for i in range(count)]} | properties
        counts = np.resize(COUNTS, (count, 40))
        bed_reader.to_bed(tmp_path / "study.bed", counts, properties=properties)
        return tmp_path / "study.bed"

    return write


@pytest.mark.parametrize("name", LAYOUTS)
def test_files_are_matched_by_id(tmp_path, name):
    assert_is(write(tmp_path, name, LAYOUTS[name]), NAMED.iloc[ORDER[:9]], ORDER[:9])


@pytest.mark.parametrize("header", ["#IID\n{}", "#FID\tIID\n0\t{}"])
def test_plink_2_heads_its_ids(tmp_path, header):
    head, line = header.split("\n")
    path = write(tmp_path, "a.rel", TRIANGLE, "\n".join([head, *map(line.format, IDS)]))
    assert_is(path, X.assign(animal=np.array(IDS)[ORDER]), ORDER)


def test_families_may_share_sample_ids(tmp_path):
    path = write(tmp_path, "a.rel", TRIANGLE, "".join(f"f{i // 3} {i % 3}\n" for i in range(N)))
    assert_is(path, X.assign(FID=[f"f{i // 3}" for i in ORDER], IID=ORDER % 3), ORDER)
    with pytest.raises(InputError, match="IDs repeat"):
        read(path, X.assign(IID=ORDER % 3))


def test_a_damaged_file_is_refused(tmp_path):
    for name in ("gcta.grm.bin", "triangle.rel"):
        with pytest.raises(InputError, match="no square or triangle of 12"):
            read(write(tmp_path, name, LAYOUTS[name][:-40]))


def test_gemma_follows_the_fam_file(bed, tmp_path):
    (tmp_path / "a.cXX.txt").write_bytes(lines(K / 2))
    data = read_plink(bed(), phenotypes=pd.DataFrame({"IID": IDS[:2:-1], "y": range(N - 3)}))
    assert_is(tmp_path / "a.cXX.txt", data, range(3, N))


def test_arrays_and_frames():
    frame = pd.DataFrame(K, IDS, IDS)
    assert_is(3 * K, X, range(N))
    assert_is(sparse.coo_matrix(K), X, range(N))
    assert_is(frame.iloc[ORDER, ::-1], NAMED, range(N))
    assert_is(pd.DataFrame(K).iloc[ORDER, ORDER], X, range(N))
    visits = np.arange(N) // 2
    assert_is(frame, X.assign(ID=np.array(IDS)[visits]), visits)


def test_genotypes_in_chunks(bed, monkeypatch):
    monkeypatch.setattr(genotypes, "CELLS_AT_ONCE", 7 * N)
    assert_is(np.c_[COUNTS, np.zeros(N), np.full(N, np.nan)], X, range(N))
    assert_is(pd.DataFrame(COUNTS, IDS), NAMED.iloc[ORDER], ORDER)
    assert_is(bed(), NAMED.iloc[ORDER], ORDER)
    assert_is(read_plink(bed()), NAMED.iloc[ORDER], ORDER)


def test_a_slightly_negative_eigenvalue_is_mended():
    matrix, (note,) = read(K - 0.005 * np.eye(N))
    assert np.linalg.eigvalsh(matrix)[0] > 0
    assert matrix.diagonal().mean() == pytest.approx(1)
    assert "gained 0.01" in note.text


@pytest.mark.parametrize(
    ("given", "table", "cause"),
    [
        (K[:, 1:], X, "not square"),
        (np.abs(K)[:, :-1], X, "not square"),
        (COUNTS - 1, X, "Nor is it genotypes"),
        (np.tril(K), X, "not symmetric"),
        (K[1:, 1:], X, "not of the rows' size"),
        (np.where(np.eye(N), K, np.nan), X, "missing"),
        (K - 0.5 * np.eye(N), X, "far from positive"),
        (1 - np.eye(N), X, "not distances"),
        (IDS, X, "cluster"),
        (pd.DataFrame(K, IDS, IDS), NAMED.rename({"p3": "q3"}), "lacks 1 row.*'q3'"),
        (pd.DataFrame(K), X.iloc[ORDER], "different orders"),
        ("absent.rel", X, "no file"),
        (sparse.eye(10**6), np.zeros((10**6, 1)), "needs about"),
    ],
)
def test_errors_name_the_cause(given, table, cause):
    with pytest.raises(InputError, match=cause):
        read(given, table)


def test_a_pedigree_is_used_unasked(bed):
    # A child of two siblings comes first. Their father has no line, and one has a half-brother.
    father, mother = ["p1", "sire", "sire", "0", "sire", "sire"], ["p2", "p3", "p3", "0", "0", "0"]
    data = read_plink(bed(6, fid=list("aaaaab"), father=father, mother=mother))
    matrix, (note,) = read(None, data)
    matrix /= matrix[1, 1]
    np.testing.assert_allclose(matrix[0], [1.25, 0.75, 0.75, 0.5, 0.25, 0])
    np.testing.assert_allclose(matrix[1], [0.75, 1, 0.5, 0.5, 0.25, 0])
    assert "the parents" in note.text
    assert read(False, data) == (None, [])


def test_shared_family_ids_are_siblings(bed):
    path = bed(6, fid=list("aab00c"))
    expected = np.eye(6)
    expected[0, 1] = expected[1, 0] = 0.5
    np.testing.assert_allclose(read(None, read_plink(path))[0], expected)
    np.testing.assert_allclose(read(path.with_suffix(".fam"), read_plink(path))[0], expected)


@pytest.mark.parametrize(
    "fid", [["0"] * N, IDS, ["study"] * N, ["CEU"] * 200 + ["YRI"] * 150 + ["JPT"] * 9]
)
def test_labels_that_are_no_families(bed, fid):
    assert read(None, read_plink(bed(len(fid), fid=fid))) == (None, [])


def test_an_unusable_pedigree_gets_a_warning(bed):
    circular = read_plink(bed(4, father=["p1", "p0", "0", "0"]))
    matrix, (note,) = read(None, circular)
    assert (matrix, note.severity) == (None, "warning")
    matrix, (note,) = read(None, read_plink(bed(6000, fid=np.arange(6000) // 2 + 1)))
    assert (matrix, note.severity) == (None, "warning")
