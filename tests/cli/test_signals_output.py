"""Signals and summary statistics, through the command."""

import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

QUICK = ("--draws", 400, "--chains", 1)


def test_signals_lead_the_table_and_are_written_everywhere(run, houses):
    houses["price"] += houses.area
    houses.assign(**{"=<b>size": houses.area * 2}).to_csv("houses.csv", index=False)
    files = ("--signals", "s.csv", "--report", "r.html", "--save", "saved")
    code, out, _ = run("rank", "houses.csv", "-t", "price", *QUICK, *files)
    assert code == 0
    assert out.index("one of 2: ") < out.index("Single features")
    written = pd.read_csv("s.csv")
    assert written.signal.tolist() == [1, 1, 2, 3]
    assert set(written.feature[:2]) == {"area", "'=<b>size"}
    assert written.rank_high.tolist() == [1, 1, 2, 3]
    page = Path("r.html").read_text(encoding="utf-8")
    assert re.search('id="headline">(Provisional: )?At least one of .* clearly leads', page)
    assert page.index("At least one of these matters") < page.index("Among the signals")
    assert "Plot: Rank intervals of signals" in page
    assert "<b>size" not in page

    shown = run("show", "saved", "--format", "json", "--plot", "s.svg", "--plot-kind", "signals")
    assert [len(each["members"]) for each in json.loads(shown.out)["signals"]] == [2, 1, 1]
    assert "or 1 other" in Path("s.svg").read_text(encoding="utf-8")


def test_without_stand_ins_the_table_is_printed_alone(run, houses):
    out = run("rank", "houses.csv", "-t", "price", *QUICK).out
    assert "area" in out
    assert "Signals" not in out


def test_no_signals_give_a_file_with_only_its_header(run, houses):
    run("rank", "houses.csv", "-t", "noise", *QUICK, "--signals", "s.csv")
    assert pd.read_csv("s.csv").shape == (0, 10)


def test_ridge_refuses_signals_before_the_work(rank):
    code, out, err = rank("--signals", "s.csv")
    assert (code, out) == (2, "")
    assert "cannot give signals" in err


@pytest.mark.parametrize("form", ["named", "bare", "header", "npy"])
def test_summary_files_give_the_ranking_of_the_rows(run, rank, houses, form):
    X = houses[["t", "area", "age", "noise"]]
    r, ld = X.corrwith(houses.price), X.corr()
    z = r * np.sqrt(78 / (1 - r**2))
    if form == "named":
        z.rename_axis("SNP").rename("Z").to_csv("z.txt")
        ld.iloc[::-1, ::-1].to_csv("ld.txt")
    else:
        columns = {"CHR": 1, "ID": z.index, "BETA": z / 10, "SE": 0.1}
        pd.DataFrame(columns).to_csv("z.txt", sep="\t", index=False)
        ld.to_csv("ld.txt", sep=" ", index=False, header=form == "header")
        np.save("ld.npy", ld)
    options = ("--ld", "ld.npy" if form == "npy" else "ld.txt", "--n", 80, "--prior", "ridge")
    result = run("rank-summary", "z.txt", *options, "-o", "summary.csv")
    assert result.code == 0, result.err
    rank("--exclude", "town", "-o", "rows.csv")
    summary, rows = (pd.read_csv(name, index_col=0) for name in ("summary.csv", "rows.csv"))
    assert list(summary.index) == list(rows.index)
    assert np.allclose(summary.importance, rows.importance / houses.price.var(ddof=0), rtol=1e-4)


def test_a_summary_file_without_scores_names_the_flag(run, houses):
    houses[["area", "age"]].to_csv("z.csv", index=False)
    houses[["area", "age"]].corr().to_csv("ld.csv")
    assert "--z-column" in run("rank-summary", "z.csv", "--ld", "ld.csv", "--n", 80).err


def test_summary_files_as_programs_write_them(run, houses):
    rows = ["rs1\t0.5\t0.05\t900", "rs2\t#NA\t#NA\t900", "rs3\t-0.01\t0.05\t900"]
    Path("z.tsv").write_text("\n".join(["rsid\tbeta\tstandard_error\tn", *rows]))
    Path("square.ld").write_text("1\t0.2\t0\t\n0.2\t1\t0\t\n0\t0\t1\t\n")
    pairs = [" SNP_A  SNP_B  R ", " rs1  rs2  0.2 ", " rs1  rs3  0 ", " rs2  rs3  0 "]
    Path("pairs.ld").write_text("\n".join(pairs))
    square, listed = (run("rank-summary", "z.tsv", "--ld", ld) for ld in ("square.ld", "pairs.ld"))
    assert square.out == listed.out
    assert square.out.startswith("2 features ranked")
    assert "Left out 'rs2'" in square.err


def test_correlations_too_large_for_memory_are_refused_unread(run, houses, monkeypatch):
    monkeypatch.setattr("bayesrank._support.memory.available_bytes", lambda: 10**8)
    pd.DataFrame({"z": np.linspace(-1, 1, 2000)}).to_csv("z.csv", index=False)
    np.save("ld.npy", np.eye(2000, dtype=np.float32))
    arguments = ("rank-summary", "z.csv", "--ld", "ld.npy", "--n", 80)
    assert "Ranking 2,000 variants" in run(*arguments).err
    tracemalloc.start()  # only now, as the first run imports modules
    try:
        run(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < Path("ld.npy").stat().st_size / 2
