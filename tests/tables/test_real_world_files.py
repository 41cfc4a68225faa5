"""Files as statistical packages, spreadsheets and instruments really write them."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest


@pytest.fixture
def written(tmp_path):
    def write(kind, columns, **about):
        getattr(pyreadstat, f"write_{kind}")(pd.DataFrame(columns), tmp_path / "file", **about)
        return (tmp_path / "file").read_bytes()

    return write


@pytest.mark.parametrize("name", ["MONEY8.", "YEARSED.", "WEEKSF."])
def test_a_format_of_the_user_is_not_a_date(read, written, name):
    assert read(written("xport", {"x": [12.0, 16]}, variable_format={"x": name}))[0].x.tolist() == [
        12,
        16,
    ]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("xport", f) for f in ("TIME8.", "HOUR5.", "MMSS8.", "E8601TZ.")),
        ("sav", "TIME8"),
        ("sav", "DTIME11"),
    ],
)
def test_a_duration_does_not_wrap(read, written, kind, name):
    frame = read(written(kind, {"x": [1800.0, 30 * 3600]}, variable_format={"x": name}))[0]
    assert (frame.x / pd.Timedelta(hours=1)).tolist() == [0.5, 30]


@pytest.mark.parametrize(("code", "label"), [(8, "Weiß nicht"), (6, "Don't know"), (-1, "Skipped")])
def test_a_non_answer_is_not_on_the_scale(read, written, code, label):
    labels = {"y": {1: "Not at all", 5: "Completely", code: label}}
    data = written("sav", {"y": [1.0, 2, 3, 4, 5, code]}, variable_value_labels=labels)
    assert read(data, target="y", target_as_codes=True)[0].y.dropna().tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["Ü", "é", "Ø", "µg", "Ä"])
@pytest.mark.parametrize("rows", ["A,1.5\nB,2.5\n" * 20, "{0},1\n" * 30], ids=["once", "always"])
def test_one_accent_keeps_its_encoding(read, encoding, label, rows):
    text = ("a,b\n" + rows + "{0},1\n").format(label)
    assert read(text.encode(encoding))[0].a.iloc[-1] == label


def test_a_bell_in_a_cell_is_text(read):
    assert read("note,y\nring\a,1\nquiet,2\n")[0].note.tolist() == ["ring\a", "quiet"]


@pytest.mark.parametrize("kind", ["xls", "xlsx"])
def test_notes_above_and_below_a_sheet_are_skipped(read, kind):
    table = [[f"person {k}", "actor", 50 + k, k % 2, k / 3, k * 2] for k in range(10)]
    rows = [
        ["Some"],
        ["people", "write", "here", None, "and", "here"],
        ["name", "job", "age", "kids", "a", "b"],
        *table,
    ]
    rows += [["Others"], [None, "write"], [None, None, "at the", "bottom,"], [None] * 5 + ["too!"]]
    stream = io.BytesIO()
    if kind == "xlsx":
        pd.DataFrame(rows).to_excel(stream, header=False, index=False)
    else:
        sheet = (book := pytest.importorskip("xlwt").Workbook()).add_sheet("data")
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                sheet.write(i, j, cell)
        book.save(stream)
    frame, notes = read(stream.getvalue(), target="age")
    assert frame.age.tolist() == list(range(50, 60))
    assert any("4 rows of text below" in note for note in notes)


def test_protein_groups_give_their_intensities(read):
    frame = pd.DataFrame({"Protein IDs": ["P1;P2", "REV__P3", "P4"], "Score": [3.5, 1, 2]})
    for start, first in (("Peptides", 1), ("Intensity", 100), ("LFQ intensity", 200)):
        frame[[f"{start} A", f"{start} B"]] = first + np.arange(6).reshape(3, 2)
    frame["Reverse"] = ["", "+", ""]
    found = read(frame.to_csv(sep="\t", index=False), transpose=True)[0]
    assert found.to_dict("list") == {"row_name": ["A", "B"], "P1;P2": [200, 201], "P4": [204, 205]}
