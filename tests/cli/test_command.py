"""Flags reach the library, results go to standard output, and notes to standard error."""

import io
import json
import sys
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

import bayesrank


def table_of(text, **options):
    return pd.read_csv(io.StringIO(text), index_col="feature", **options)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--adjust age,town --exclude noise", {"adjust": ["age", "town"], "exclude": "noise"}),
        ("--exclude t --exclude AGE", {"exclude": ["t", "age"]}),
        ("--no-nonlinear --no-interactions", {"nonlinear": False, "interactions": False}),
        ("--curve age", {"nonlinear": ["age"]}),
        ("--nonlinear --offset t", {"nonlinear": True, "offset": "t"}),
        ("--order q75 --level 0.5", {"order": "q75", "level": 0.5}),
        ("--seed 7 --chains 2", {"rng": 7, "chains": 2}),
    ],
)
def test_the_command_gives_the_librarys_result(rank, houses, flags, options):
    defaults = {"prior": "ridge", "draws": 200, "rng": 0}
    expected = bayesrank.rank(houses, "price", **defaults | options)
    code, out, err = rank("--format", "csv", *flags.split())
    assert code == 0
    assert out.startswith("feature,rank,")
    pd.testing.assert_frame_equal(table_of(out), expected.table, check_dtype=False)
    assert {f"Note: {note}" for note in expected.notes} <= set(err.splitlines())


def test_the_default_seed_is_fixed(rank):
    assert rank("--format", "csv") == rank("--format", "csv", "--n-jobs", 1)
    assert rank("--format", "csv").out != rank("--format", "csv", "--seed", 1).out


def test_the_table_is_cut_short_but_csv_is_not(rank):
    out = rank("--top", 2).out
    assert "area" in out
    assert "3 more features not shown" in out
    assert len(table_of(rank("--top", 2, "--format", "csv").out)) == 5


def test_json_holds_the_notes_of_reading_too(rank, houses):
    houses.to_csv("german.csv", sep=";", decimal=",", index=False)
    page = json.loads(rank("--format", "json", file="german.csv").out)
    assert [row["feature"] for row in page["features"]][:3] == ["area", "age", "t"]
    assert "decimal marks" in page["notes"][0]


def test_a_column_named_by_a_letter_of_the_target_is_still_numbers(rank, houses):
    houses.rename(columns={"t": "p"}).to_csv("german.csv", sep=";", decimal=",", index=False)
    assert "Read text as numbers" not in rank(file="german.csv").err


def test_standard_input(rank, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("houses.csv").read_bytes())))
    assert rank(file="-") == rank()


def test_files_are_written_and_shown_again(rank, run):
    files = ["-o", "out.tsv", "--save", "saved", "--report", "out.html", "--plot", "out.svg"]
    assert rank(*files)[:2] == (0, "")
    assert list(table_of(Path("out.tsv").read_text(), sep="\t").index[:2]) == ["area", "age"]
    for page in ("out.html", "out.svg"):
        assert "area" in Path(page).read_text(encoding="utf-8")
    assert run("show", "saved") == rank()
    assert run("show", "saved", "--format", "json").out == rank("--format", "json").out


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", "home,area\nhome,age\n"),
        ("g.csv", "group,column\nhome,area\nhome,age\n"),
        ("g.tsv", "area\thome\nage\thome\n"),
        ("g.txt", "home area age\n"),
        ("g.json", '{"home": ["area", "age"]}'),
        ("g.gmt", "home\tabout homes\tarea\tage\tabsent\n"),
    ],
)
def test_groups_from_a_file(rank, name, text):
    Path(name).write_text(text)
    table = table_of(rank("--groups", name, "--format", "csv").out)
    assert table.index[0] == "home"
    assert set(table.index[1:]) == {"t", "noise", "town"}


def test_demo(run):
    code, out, _ = run("demo", "--prior", "ridge", "--format", "csv")
    assert code == 0
    assert set(table_of(out).index[:3]) == {"bmi", "s5", "bp"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target prize", "Did you mean 'price'?"),
        ("--adjust areas", "Did you mean 'area'"),
        ("--level 95", "between 0 and 1"),
        ("--seed -1", "at least 0"),
        ("--top 0", "--top"),
        ("--format xml", "'json'"),
        ("--prior spike", "'horseshoe'"),
        ("--expected 3", "does not apply to the ridge prior"),
        ("--family poisson", "needs counts"),
        ("--groups absent.csv", "absent.csv"),
        ("--pheno houses.csv", "needs a column IID"),
        ("--plot out.gif", "'.png'"),
        ("--plot-kind heatmap", "Add --plot"),
        ("--plot out.png --plot-kind curves --no-nonlinear", "nothing to draw"),
        ("--nonlinear --curve age", "Use one"),
        ("-o absent/out.csv", "does not exist"),
        ("-o out.xlsx", "writes text"),
        ("-o houses.csv", "overwrite"),
    ],
)
def test_bad_input_exits_2_with_one_line(rank, flags, message):
    code, out, err = rank(*flags.split())
    assert (code, out) == (2, "")
    assert err.splitlines()[-1].startswith("Error: ")
    assert message in err.splitlines()[-1]


def test_show_refuses_a_file_that_is_not_a_ranking(run, houses):
    code, _, err = run("show", "houses.csv")
    assert code == 2
    assert "houses.csv" in err


def test_rows_are_counted_from_one(rank, houses):
    houses.loc[0, "age"] = None
    houses.to_csv("houses.csv", index=False)
    assert "'age' has a missing value in data row 1," in rank("--missing", "error").err


def test_a_family_for_numbers_takes_a_labelled_scales_codes(rank, houses):
    houses["price"] = pd.qcut(houses.price, 7, labels=False) + 1.0
    houses.to_csv("houses.csv", index=False)
    pyreadstat.write_sav(houses, "h.sav", variable_value_labels={"price": {1: "low", 7: "high"}})
    flags = ("--family", "gaussian", "--format", "csv")
    assert rank(*flags, file="h.sav")[:2] == (0, rank(*flags).out)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_plot_finds_a_font_or_says_that_there_is_none(rank, houses):
    # Of Matplotlib's own fonts, STIX has the first letter, and none has the second.
    houses.rename(columns={"area": "\U0001d49c"}).to_csv("houses.csv", index=False)
    assert "boxes" not in rank("--plot", "plot.pdf").err
    assert b"STIX" in Path("plot.pdf").read_bytes() or b"Math" in Path("plot.pdf").read_bytes()
    houses.rename(columns={"area": "\U0003fff0"}).to_csv("houses.csv", index=False)
    code, _, err = rank("--plot", "plot.png")
    assert (code, err.count("which no installed font has")) == (0, 1)
