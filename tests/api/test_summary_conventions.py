"""Each program's results and correlations are read by that program's own conventions.

The columns are those that PLINK 1.9, PLINK 2 and GEMMA write, and that the others document.
"""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri
from typer.testing import CliRunner

import bayesrank
from bayesrank import InputError
from bayesrank.cli._app import app

N, P = 2000, 30
RIDGE = {"prior": "ridge", "draws": 40, "rng": 0, "n_jobs": 1}


def genotypes(correlation=0.93):
    """Counts of ALT, which is the major allele of about half of the variants."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(2 * N, P))
    for j in range(1, P):
        latent[:, j] = correlation * latent[:, j - 1] + (1 - correlation**2) ** 0.5 * latent[:, j]
    is_alt = latent < ndtri(rng.uniform(0.2, 0.8, P))
    return is_alt[:N] * 1.0 + is_alt[N:]


G = genotypes()
R = np.corrcoef(G.T, 0.4 * G[:, 15] + np.random.default_rng(1).normal(size=N))
Z, LD = R[-1, :-1] * np.sqrt((N - 2) / (1 - R[-1, :-1] ** 2)), R[:-1, :-1]
ALT_FREQUENCY = G.mean(axis=0) / 2
REF, ALT = np.array([list("GA"), list("CT"), list("AC")] * 10).T
MINOR, MAJOR = np.where(ALT_FREQUENCY < 0.5, [ALT, REF], [REF, ALT])
POSITIONS = 1000 + 10 * np.arange(P)
RS = [f"rs{j}" for j in range(P)]
BY_ALLELES = [f"1:{at}:{ref}:{alt}" for at, ref, alt in zip(POSITIONS, REF, ALT, strict=True)]


def signs(allele):
    return np.where(allele == ALT, 1, -1)


def frequency(allele):
    return np.where(allele == ALT, ALT_FREQUENCY, 1 - ALT_FREQUENCY)


def effects(allele, beta="BETA", se="SE", p="P"):
    columns = {beta: 0.03 * Z * signs(allele), se: 0.03, p: 2 * ndtr(-np.abs(Z))}
    return {name: values for name, values in columns.items() if name}


def plink2(names=RS, allele=MINOR):
    return pd.DataFrame(
        {"ID": names, "REF": REF, "ALT": ALT, "A1": allele, "A1_FREQ": frequency(allele)}
        | {"TEST": "ADD", "OBS_CT": N, **effects(allele)}
    )


def plink1(names=RS):
    return pd.DataFrame({"SNP": names, "A1": MINOR, "TEST": "ADD", "NMISS": N, **effects(MINOR)})


def gemma(names=RS):
    return pd.DataFrame(
        {"rs": names, "n_miss": 30 + np.arange(P), "allele1": ALT, "allele0": REF}
        | {"af": ALT_FREQUENCY, **effects(ALT, "beta", "se", "p_wald")}
    )


def square(allele, names=RS):
    return pd.DataFrame(LD * np.outer(signs(allele), signs(allele)), names, names)


def pairs(allele, names=RS, **listed):
    """Signed by `allele`. PLINK 2 lists some alleles too, and PLINK 1.9 none."""
    first, second = np.triu_indices(P, 1)
    stem, value = ("ID", "UNPHASED_R") if listed else ("SNP", "R")
    columns = {
        f"{name}_{end}": np.asarray(values)[places]
        for end, places in (("A", first), ("B", second))
        for name, values in {stem: names, **listed}.items()
    }
    return pd.DataFrame(columns | {value: square(allele).to_numpy()[first, second]})


def coefs(ranking, names):
    return ranking.table.coef[names].to_numpy()


EXPECTED = coefs(bayesrank.rank_summary(Z, LD, N, names=RS, **RIDGE), RS)


def assert_right(table, ld, allele, names=RS, n=N, **options):
    """The same fit as for counts of ALT, with effects for `allele`."""
    ranking = bayesrank.rank_summary(table, ld, n, **RIDGE | options)
    assert ranking.fit.rows == N
    np.testing.assert_allclose(coefs(ranking, names), EXPECTED * signs(allele), atol=1e-6)


TABLES = {
    "PLINK 2": plink2,
    "PLINK 2, omit-ref": lambda names: plink2(names, ALT),
    "GEMMA": gemma,
}
CORRELATIONS = {
    "PLINK 1.9": (MINOR, lambda names: pairs(MINOR, names)),
    "PLINK 2": (MINOR, lambda names: pairs(MAJOR, names, MAJ=MAJOR)),
    "ref-based": (ALT, lambda names: pairs(REF, names, REF=REF)),
    "cols=+ref,+alt": (MINOR, lambda names: pairs(MAJOR, names, REF=REF, ALT=ALT, MAJ=MAJOR)),
    "ref-based cols=+maj": (ALT, lambda names: pairs(REF, names, REF=REF, MAJ=MAJOR)),
    "square": (MINOR, lambda names: square(MAJOR, names)),
    "square, ref-based": (ALT, lambda names: square(REF, names)),
}


@pytest.mark.parametrize("names", [RS, BY_ALLELES], ids=["rs", "alleles"])
@pytest.mark.parametrize("ld", CORRELATIONS)
@pytest.mark.parametrize("table", TABLES)
def test_results_go_with_correlations_however_those_are_signed(table, ld, names):
    allele, correlations = CORRELATIONS[ld]
    assert_right(TABLES[table](names), correlations(names), allele, names)


@pytest.mark.parametrize("ld", ["PLINK 1.9", "PLINK 2", "ref-based", "square"])
def test_a_table_with_one_allele_is_aligned(ld):
    allele, correlations = CORRELATIONS[ld]
    assert_right(plink1(BY_ALLELES), correlations(BY_ALLELES), allele, BY_ALLELES)


@pytest.mark.parametrize("allele", [MINOR, ALT], ids=["minor", "alt"])
def test_bare_scores_may_be_for_the_last_allele_of_their_names(allele):
    z = pd.Series(Z * signs(allele), BY_ALLELES)
    assert_right(z, pairs(MAJOR, BY_ALLELES, MAJ=MAJOR), MINOR, BY_ALLELES)


def test_the_command_finds_one_signal_in_plink_2s_files(tmp_path):
    z, ld = tmp_path / "trait.glm.linear", tmp_path / "region.vcor"
    plink2(BY_ALLELES).rename(columns={"ID": "#ID"}).to_csv(z, sep="\t", index=False)
    listed = pairs(MAJOR, BY_ALLELES, MAJ=MAJOR).rename(columns={"ID_A": "#ID_A"})
    listed.to_csv(ld, sep="\t", index=False)
    flags = ["--ld", str(ld), "--ld-allele", "minor", "--format", "json", "--draws", "800"]
    result = CliRunner().invoke(app, ["rank-summary", str(z), *flags])
    assert [each["members"] for each in json.loads(result.stdout)["signals"]] == [[BY_ALLELES[15]]]


def two_variants(z, r):
    """Among others that do nothing, and are not correlated."""
    ld, others = np.eye(P), np.zeros(P - 2)
    ld[0, 1] = ld[1, 0] = r
    columns = {"SNP": RS, "A1": "A", "A2": "G", "EAF": [0.2, 0.8] * (P // 2), "Z": [*z, *others]}
    return pd.DataFrame(columns), ld, 50_000


def test_readings_that_the_data_cannot_tell_apart_need_ld_allele():
    given = two_variants([20, -20], 0.3)
    with pytest.raises(InputError, match="ld_allele='effect' or 'minor'"):
        bayesrank.rank_summary(*given, **RIDGE)
    opposed, alike = (
        bayesrank.rank_summary(*given, ld_allele=allele, **RIDGE).table.coef.abs().max()
        for allele in ("effect", "minor")
    )
    assert opposed / alike == pytest.approx(1.3 / 0.7, rel=0.05)
    with pytest.raises(InputError, match="needs columns for the effect allele, with REF"):
        bayesrank.rank_summary(*given, ld_allele="alt")


@pytest.mark.parametrize(("z", "r"), [([20, -20], 0.01), ([1, -1], 0.5)])
def test_readings_that_give_the_same_answer_need_no_choice(z, r):
    assert bayesrank.rank_summary(*two_variants(z, r), **RIDGE).table.coef["rs1"] < 0


def test_many_flips_that_no_column_explains_are_refused():
    with pytest.raises(InputError, match="different alleles"):
        bayesrank.rank_summary(pd.Series(Z, RS), square(MINOR), N, **RIDGE)


def test_pairs_that_plink_left_out_are_not_taken_for_zero():
    names = ["lead", "twin", "follower", "its twin"]
    listed = pd.DataFrame({"SNP_A": names[::2], "SNP_B": names[1::2], "R": 0.9})
    with pytest.raises(InputError, match=r"'lead' with 'follower'.*--ld-window-r2 0"):
        bayesrank.rank_summary(pd.Series([15, 13.5, 6, 5.4], names), listed, N, **RIDGE)
    apart = bayesrank.rank_summary(pd.Series([15, 13.5, 1, -0.1], names), listed, N, **RIDGE)
    assert apart.table.index[0] == "lead"


def meta_analysis(studies=5):
    columns = {"SNP": RS, "A1": ALT, "A2": "?", "N": studies, **effects(ALT, se=None)}
    return pd.DataFrame(columns | {"P(R)": 0.5, "Q": 0.4, "I": 0.0})


def metal():
    alleles = {"Allele1": np.char.lower(ALT), "Allele2": np.char.lower(REF)}
    return pd.DataFrame({"MarkerName": RS, **alleles, "Weight": N, "Zscore": Z, "Direction": "+-"})


@pytest.mark.parametrize("table", [gemma(), meta_analysis()], ids=["n_miss", "studies"])
def test_a_column_that_counts_something_else_is_not_the_people(table):
    assert_right(table, pairs(REF, REF=REF), ALT)
    with pytest.raises(InputError, match="Give n"):
        bayesrank.rank_summary(table, square(ALT))


def test_variants_in_fewer_studies_are_warned_of():
    uneven = meta_analysis(np.where(np.arange(P) % 7, 5, 4))
    ranking = bayesrank.rank_summary(uneven, square(ALT), N, **RIDGE)
    assert any("fewer studies" in text for text in ranking.warnings)


def test_a_column_that_counts_people_needs_no_n():
    assert_right(metal(), square(ALT), ALT, n=None)
    assert_right(plink1(), square(MINOR), MINOR, n=None)
    assert_right(gemma().assign(n_obs=N), square(ALT), ALT, n=None)


def test_a_weight_in_another_table_is_not_the_people():
    assert_right(gemma().assign(weight=900.0), square(ALT), ALT)


def test_a_count_far_below_n_does_not_overrule_it():
    with pytest.raises(InputError, match="no variant has more than 5 rows"):
        bayesrank.rank_summary(meta_analysis()[["SNP", "N", "BETA", "P"]], square(ALT), N)


def pan_ukb(*ancestries):
    frame = pd.DataFrame({"chr": 1, "pos": POSITIONS, "ref": REF, "alt": ALT})
    for ancestry in ancestries:
        z, se = (Z, 0.03) if ancestry == "EUR" else (Z[::-1], 0.1)
        columns = {"af": ALT_FREQUENCY, "beta": z * se, "se": se}
        columns["neglog10_pval"] = -np.log10(2 * ndtr(-np.abs(z)))
        frame = frame.assign(**{f"{name}_{ancestry}": values for name, values in columns.items()})
    return frame


def test_one_of_several_sets_of_results_is_named_by_its_effects():
    table, ld = pan_ukb("AFR", "EUR"), square(ALT, BY_ALLELES).iloc[::-1, ::-1]
    with pytest.raises(InputError, match=r"'beta_AFR', 'beta_EUR'.*z_column"):
        bayesrank.rank_summary(table, ld, N)
    assert_right(table, ld, ALT, BY_ALLELES, z_column="beta_EUR")
    assert_right(pan_ukb("EUR"), ld, ALT, BY_ALLELES)


@pytest.mark.parametrize("name", ["BETA", "b", "mine"])
def test_a_named_column_of_effects_or_scores_gives_the_scores(name):
    table = plink1().assign(b=Z * signs(MINOR), mine=Z * signs(MINOR))
    assert_right(table, square(MINOR), MINOR, z_column=name)


COUNTING_ALT = square(ALT, [f"{name}_{alt}" for name, alt in zip(RS, ALT, strict=True)])


@pytest.mark.parametrize(
    "alleles",
    [
        {"effect_allele": MINOR, "other_allele": MAJOR, "AF_Allele2": 0.3},
        {"A1": MINOR, "A2": MAJOR, "AF_Allele2": 0.3},
        {"Allele1": MINOR, "Allele2": MAJOR},
        {"Allele1": MAJOR, "Allele2": MINOR, "AF_Allele2": 0.3},
        {"effect_allele": MINOR, "ref": REF, "alt": ALT},
    ],
    ids=lambda alleles: " ".join(alleles),
)
def test_only_saige_has_effects_for_its_second_allele(alleles):
    assert_right(pd.DataFrame({"SNP": RS, **alleles, **effects(MINOR)}), COUNTING_ALT, ALT)


def other_strand(alleles):
    return np.char.translate(alleles, str.maketrans("ACGT", "TGCA"))


@pytest.mark.parametrize(
    "is_turned", [np.full(P, True), np.arange(P) % 2 == 0], ids=["all", "half"]
)
def test_correlations_of_the_other_strand_are_aligned(is_turned):
    listed = np.where(is_turned, other_strand(MAJOR), MAJOR)
    assert_right(gemma(), pairs(MAJOR, MAJ=listed), MINOR)


@pytest.mark.parametrize("ld", [COUNTING_ALT, pairs(REF, REF=REF)], ids=["in names", "listed"])
def test_a_variant_with_other_alleles_is_set_aside(ld):
    table = gemma()
    table.loc[3, ["allele1", "allele0"]] = ["T", "C"]
    ranking = bayesrank.rank_summary(table, ld, N, **RIDGE)
    assert set(RS) - set(ranking.table.index) == {"rs3"}
    assert any("'rs3', whose alleles differ" in note for note in ranking.notes)
