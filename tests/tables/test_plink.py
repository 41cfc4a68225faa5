"""PLINK genotypes, joined to phenotypes and covariates by sample ID."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank import InputError, read_plink
from bayesrank.cli import main

bed_reader = pytest.importorskip("bed_reader")

N, P = 90, 12
IDS, VARIANTS = [f"{i:03}" for i in range(N)], [f"rs{j}" for j in range(P)]
_rng = np.random.default_rng(0)
COUNTS = pd.DataFrame(_rng.binomial(2, 0.4, (N, P)).astype(float), columns=VARIANTS)
PEOPLE = pd.DataFrame({"IID": IDS, "age": _rng.normal(50, 10, N).round(1)})
PEOPLE["height"] = (2 * COUNTS.rs3 - COUNTS.rs7 + 0.2 * PEOPLE.age + _rng.normal(size=N)).round(3)
HEIGHTS, AGES = PEOPLE[["IID", "height"]], PEOPLE[["IID", "age"]]


@pytest.fixture
def bed(tmp_path):
    def write(counts=COUNTS, **properties):
        properties = {"iid": IDS, "sid": VARIANTS} | properties
        bed_reader.to_bed(tmp_path / "study.bed", np.array(counts), properties=properties)
        return tmp_path / "study.bed"

    return write


def rank(X, y="height", **options):
    return bayesrank.rank(X, y, **{"prior": "ridge", "draws": 100, "rng": 0} | options)


def assert_same(table, expected):
    figures = ["importance", "coef", "coef_sd"]
    pd.testing.assert_frame_equal(table[figures], expected[figures], rtol=1e-4)


def test_the_command_joins_shuffled_files_by_id(bed, tmp_path, monkeypatch, capsys):
    pheno, covar = tmp_path / "pheno.txt", tmp_path / "covar.csv"
    HEIGHTS.sample(frac=1, random_state=1).to_csv(pheno, sep=" ", index=False)
    AGES.sample(frac=1, random_state=2).to_csv(covar, index=False)
    flags = ["--pheno", pheno, "--covar", covar, "--prior", "ridge", "--format", "json"]
    flags += ["--draws", 100]
    monkeypatch.setattr(sys, "argv", list(map(str, ["", "rank", bed(), "-t", "last", *flags])))
    with pytest.raises(SystemExit, match="0"):
        main()
    table = pd.DataFrame(json.loads(capsys.readouterr().out)["features"]).set_index("feature")
    assert list(table.index[:2]) == ["rs3", "rs7"]
    assert_same(table, rank(COUNTS.assign(age=PEOPLE.age), PEOPLE.height, adjust="age").table)


def test_the_adaptive_prior_agrees_with_a_table(bed):
    options = {"prior": "adaptive", "draws": None, "nonlinear": False}
    table = rank(read_plink(bed(), phenotypes=HEIGHTS), **options).table
    assert list(table.index[:2]) == ["rs3", "rs7"]
    expected = rank(COUNTS, PEOPLE.height, **options).table
    np.testing.assert_allclose(table.coef[:2], expected.coef[:2], rtol=0.05)


def test_mismatches_are_reported(bed):
    stranger = pd.DataFrame({"IID": ["x9"], "height": [1.0]})
    ranking = rank(
        read_plink(bed(), phenotypes=pd.concat([HEIGHTS[2:], stranger]), covariates=AGES[:-1])
    )
    assert {
        "Left out 1 sample in the phenotype table but not in the .fam file: 'x9'.",
        "Left out 2 samples with no row in the phenotype table: '000', '001'.",
        "Left out 1 sample with no row in the covariate table: '089'.",
    } <= set(ranking.notes)
    matched = COUNTS.assign(age=PEOPLE.age, height=PEOPLE.height)[2:-1]
    assert_same(ranking.table, rank(matched, adjust="age").table)


def test_missing_genotypes_take_the_mean_with_a_note(bed):
    counts = COUNTS.copy()
    counts.loc[:8, "rs3"] = np.nan
    ranking = rank(read_plink(bed(counts), phenotypes=HEIGHTS))
    assert any("mean genotype for 9 missing values" in note for note in ranking.notes)
    assert_same(ranking.table, rank(counts.fillna(counts.mean()), PEOPLE.height).table)


def test_minus_nine_is_a_missing_phenotype(bed):
    heights = HEIGHTS.assign(height=HEIGHTS.height.mask(HEIGHTS.index < 5, -9))
    ranking = rank(read_plink(bed(), phenotypes=heights))
    assert "Read -9 as missing in 5 cells of the phenotype table." in ranking.notes
    assert_same(ranking.table, rank(COUNTS[5:], PEOPLE.height[5:]).table)


def test_family_ids_tell_samples_apart_in_a_file_with_no_header(bed, tmp_path):
    keys = {"fid": [f"f{i // 3}" for i in range(N)], "iid": ["1", "2", "3"] * (N // 3)}
    rows = pd.DataFrame(keys).assign(height=PEOPLE.height)[::-1]
    rows.to_csv(tmp_path / "pheno", sep="\t", header=False, index=False)
    ranking = rank(read_plink(bed(**keys), phenotypes=tmp_path / "pheno"), "x2", kinship=False)
    assert_same(ranking.table, rank(COUNTS, PEOPLE.height).table)


def test_ids_that_became_numbers_still_match(bed):
    ranking = rank(read_plink(bed(), phenotypes=HEIGHTS.astype({"IID": int})[::-1]))
    assert_same(ranking.table, rank(COUNTS, PEOPLE.height).table)


@pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
def test_the_fam_files_case_status(bed):
    status = np.where(PEOPLE.height > PEOPLE.height.median(), "2", "1")
    status[:4] = "0"
    ranking = rank(read_plink(bed(pheno=status)), "phenotype", chains=1)
    assert "Dropped 4 rows with no value of 'phenotype', leaving 86." in ranking.notes
    assert ranking.table.odds_ratio["rs3"] > 1


@pytest.mark.parametrize(
    ("phenotypes", "message"),
    [
        (HEIGHTS.assign(IID="s" + HEIGHTS.IID), "No sample in the phenotype table.*'s000'.*'000'"),
        (pd.concat([HEIGHTS, HEIGHTS[:1]]), "IDs repeat in the phenotype table: '000'"),
        (HEIGHTS.drop(columns="IID"), "needs a column IID"),
        (HEIGHTS.assign(height=np.arange(N) % 3), "0, 1 and 2, which PLINK reads as missing"),
    ],
)
def test_faults_in_phenotypes(bed, phenotypes, message):
    with pytest.raises(InputError, match=message):
        rank(read_plink(bed(), phenotypes=phenotypes))


def test_a_covariate_never_replaces_a_phenotype_of_its_name(bed, tmp_path):
    for name in ("height", "age"):  # as `plink --pca` writes them
        rows = PEOPLE.assign(FID="0")[["FID", "IID", name]]
        rows.to_csv(tmp_path / name, sep=" ", header=False, index=False)
    genotypes = read_plink(bed(), phenotypes=tmp_path / "height", covariates=tmp_path / "age")
    expected = rank(COUNTS.assign(age=PEOPLE.age), PEOPLE.height, adjust="age")
    assert_same(rank(genotypes, "x2").table, expected.table)


def test_one_table_may_hold_the_phenotype_and_the_covariates(bed):
    expected = rank(COUNTS.assign(age=PEOPLE.age), PEOPLE.height, adjust="age")
    assert_same(rank(read_plink(bed(), phenotypes=PEOPLE, covariates=PEOPLE)).table, expected.table)


def test_missing_codes_in_a_text_covariate(bed, tmp_path):
    sites = pd.DataFrame({"#IID": IDS, "site": ["-9", "NONE", *["east", "west"] * 44]})
    sites.to_csv(tmp_path / "covar", sep="\t", index=False)
    site = read_plink(bed(), covariates=tmp_path / "covar").samples["site"]
    assert site[:2].isna().all()
    assert set(site[2:]) == {"east", "west"}


def test_a_text_phenotype_in_the_fam_file(bed):
    status = ["-9", "NONE", *["case", "control"] * 44]
    phenotype = read_plink(bed(pheno=status)).samples["phenotype"]
    assert phenotype[:2].isna().all()
    assert list(phenotype[2:]) == status[2:]


def test_any_spacing_and_an_unknown_sex(bed):
    path = bed()
    path.with_suffix(".bim").write_text("".join(f"1  {name} 0 5 A G\n" for name in VARIANTS))
    path.with_suffix(".fam").write_text("".join(f"0\t{name}\t0\t0\tNA\t-9\n" for name in IDS))
    assert_same(rank(read_plink(path, phenotypes=HEIGHTS)).table, rank(COUNTS, PEOPLE.height).table)


def test_variants_on_x_get_a_note(bed):
    ranking = rank(read_plink(bed(chromosome=["1"] * 10 + ["X", "23"]), phenotypes=HEIGHTS))
    assert any("2 variants on chromosome X (23), males count" in note for note in ranking.notes)


def test_incomplete_files_are_refused(bed):
    path = bed()
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(InputError, match="cut short"):
        read_plink(path)
    path.with_suffix(".bim").unlink()
    with pytest.raises(InputError, match=r"no file .*study\.bim"):
        read_plink(path)


def test_new_genotypes_are_counted_by_the_alleles_of_the_fit(bed, tmp_path):
    alleles = {"allele_1": ["A"] * P, "allele_2": ["G"] * P}
    rank(first := read_plink(bed(**alleles), phenotypes=HEIGHTS)).save(tmp_path / "saved")
    expected = (ranking := bayesrank.load(tmp_path / "saved")).predict(first)
    swapped = bed(2 - COUNTS, allele_1=["G"] * P, allele_2=["A"] * P)
    with pytest.warns(UserWarning, match="other allele of 12 variants"):
        assert np.allclose(ranking.predict(read_plink(swapped)), expected)
    with pytest.raises(InputError, match="alleles of 'rs0'"):
        ranking.predict(read_plink(bed(**alleles | {"allele_2": ["C"] * P})))
