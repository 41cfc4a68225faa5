"""AnnData, features in rows, and phenotypes that are joined to any table."""

import io
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bayesrank

N = 60
_rng = np.random.default_rng(0)
IDS = pd.Index([f"S{i}" for i in range(N)], dtype=object)
NAMES = pd.Index([f"gene{j}" for j in range(8)], dtype=object)
GENES = pd.DataFrame(_rng.poisson(0.8, (N, 8)).astype(float), IDS, NAMES)
AGE = _rng.normal(50, 10, N).round(1)
SCORE = (2 * GENES.gene3 - GENES.gene5 + 0.1 * AGE + _rng.normal(size=N)).round(3).to_numpy()
PEOPLE = pd.DataFrame({"age": AGE, "leak": SCORE + 1, "score": SCORE}, IDS)
PEOPLE.columns = PEOPLE.columns.astype(object)  # older anndata writes no other kind of text
QUICK = {"prior": "ridge", "draws": 200, "rng": 0}


def assert_same(table, rows=slice(None)):
    """As for one clean frame, adjusted for age."""
    frame = GENES.assign(age=AGE, score=SCORE).iloc[rows]
    expected = bayesrank.rank(frame, "score", adjust="age", **QUICK).table
    assert list(table.index) == list(expected.index)
    np.testing.assert_allclose(table["importance"], expected["importance"], rtol=1e-4)


@pytest.fixture
def command(rank):
    def table_and_notes(file, *flags):
        code, out, err = rank("--target", "score", "--format", "csv", *flags, file=file)
        assert code == 0, err
        return pd.read_csv(io.StringIO(out), index_col="feature"), err

    return table_and_notes


@pytest.fixture
def anndata():
    return pytest.importorskip("anndata")


def annotated(anndata, matrix, obs=PEOPLE, names=NAMES):
    return anndata.AnnData(matrix, obs.copy(), pd.DataFrame(index=pd.Index(names, dtype=object)))


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_anndata_in_python(anndata, kind):
    data = annotated(anndata, kind(GENES.to_numpy()))
    ranking = bayesrank.rank(data, "score", adjust="age", **QUICK)
    assert_same(ranking.table)
    assert any(note.startswith("Left out column 'leak'") for note in ranking.notes)
    np.testing.assert_allclose(ranking.predict(data), ranking.predict(GENES.assign(age=AGE)))
    assert_same(bayesrank.rank(data[10:], "score", adjust="age", **QUICK).table, slice(10, None))


def test_a_sparse_x_stays_sparse(anndata):
    rows, genes = 40_000, 500
    rng = np.random.default_rng(0)
    X = sparse.random(rows, genes, 0.002, "csr", random_state=rng)
    obs = pd.DataFrame({"y": 9 * X[:, 7].toarray()[:, 0] + rng.normal(size=rows)})
    data = annotated(anndata, X, obs.rename(index=str), [f"g{j}" for j in range(genes)])
    bayesrank.rank(GENES, SCORE, **QUICK)  # so that imports are not counted
    tracemalloc.start()
    ranking = bayesrank.rank(data, "y", n_jobs=1, **QUICK)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ranking.table.index[0] == "g7"
    assert peak < 8 * rows * genes / 2


def test_the_target_comes_from_obs_though_a_gene_has_its_name(anndata):
    data = annotated(anndata, GENES.to_numpy(), names=["score", *NAMES[1:]])
    table = bayesrank.rank(data, "score", adjust="age", **QUICK).table
    assert_same(table.rename(index={"score_2": "gene0"}))


def test_an_h5ad_file(anndata, command):
    annotated(anndata, sparse.csr_matrix(GENES.to_numpy())).write_h5ad("cells.h5ad")
    assert_same(command("cells.h5ad", "--adjust", "age")[0])
    backed = anndata.read_h5ad("cells.h5ad", backed="r")
    assert_same(bayesrank.rank(backed, "score", adjust="age", **QUICK).table)
    backed.file.close()
    PEOPLE[["age"]][:4:-1].to_csv("ages.csv")
    assert_same(command("cells.h5ad", "--covar", "ages.csv")[0], slice(5, None))


def test_an_h5ad_file_needs_its_extra(rank, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    assert "'anndata' extra" in rank(file="cells.h5ad").err


@pytest.mark.parametrize("id_name", ["sample_id", "barcode"])
@pytest.mark.parametrize("flags", [(), ("--transpose",)])
def test_phenotypes_and_covariates_join_any_table(command, id_name, flags):
    (GENES.T if flags else GENES.rename_axis(id_name)).to_csv("genes.tsv", sep="\t")
    people = PEOPLE.rename_axis(id_name).sample(frac=1, random_state=0)
    people[["leak", "score"]].rename(index={"S0": "stranger"}).to_csv("pheno.csv")
    people[["age"]].drop("S1").to_csv("covar.csv", sep=";")
    files = ("--pheno", "pheno.csv", "--covar", "covar.csv")
    table, notes = command("genes.tsv", "--sep", "tab", *files, *flags)
    assert_same(table, slice(2, None))
    assert "1 sample in the phenotype table but not in the table: 'stranger'" in notes
    assert "1 sample with no row in the covariate table: 'S1'" in notes


def test_a_join_that_fails_names_the_cause(rank):
    GENES.T.to_csv("genes.csv")
    PEOPLE.to_csv("pheno.csv")
    assert "give --transpose" in rank("--pheno", "pheno.csv", file="genes.csv").err
    GENES.assign(score=1.0).to_csv("genes.csv")
    assert "both have a column 'score'" in rank("--pheno", "pheno.csv", file="genes.csv").err


def test_a_series_matrix_has_its_own_phenotypes(command):
    lines = [
        "\t".join(["!Sample_characteristics_ch1", *(f'"{name}: {value}"' for value in column)])
        for name, column in PEOPLE.items()
    ]
    table = GENES.T.rename_axis("ID_REF").to_csv(sep="\t")
    lines += ["!series_matrix_table_begin", table + "!series_matrix_table_end"]
    Path("series.txt").write_text("\n".join(lines))
    assert_same(command("series.txt", "--transpose", "--adjust", "age")[0])
