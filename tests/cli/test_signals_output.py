"""Signals and summary statistics, through the command."""

import json
import re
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
    assert page.index("<li>At least one of") < page.index("Feature by feature")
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
    assert "--z-column" in run("rank-summary", "z.csv", "--ld", "houses.csv", "--n", 80).err
