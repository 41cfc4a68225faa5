"""Excel, Parquet, Stata, SPSS and SAS."""

import io
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from bayesrank._support.errors import InputError

TABLE = {"dose": [0.0, -200.0, 0.1, None], "arm": [" a", "é", "", "a"]}


def saved(frame, kind, path, **options):
    if kind == "sav":
        pyreadstat.write_sav(frame, str(path), **options)
    elif kind in ("xpt", "xpt8"):
        version = 5 if kind == "xpt" else 8
        pyreadstat.write_xport(frame, str(path), file_format_version=version, **options)
    elif kind == "parquet":
        pytest.importorskip("pyarrow")
        frame.to_parquet(path)
    elif kind == "dta":
        frame.to_stata(path, write_index=False, **options)
    else:
        frame.to_excel(path, index=False, engine="openpyxl")
    return path.read_bytes()


@pytest.fixture
def save(tmp_path):
    return lambda table, kind, **options: saved(
        pd.DataFrame(table), kind, tmp_path / f"saved.{kind}", **options
    )


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "dta", "sav", "xpt", "xpt8"])
def test_every_format_gives_the_same_frame(read, save, cells, kind):
    frame, notes = read(save(TABLE, kind), na=("-200",))
    assert cells(frame) == {"dose": [0, None, 0.1, None], "arm": ["a", "é", None, "a"]}
    assert notes == ["Read '-200' as missing in 1 cell."]
    with pytest.raises(InputError, match=r"'v'.*row [34] has 'n\.d\.'"):
        read(save({"v": ["12", "7", "n.d.", "9"], "y": [1.0, 2, 3, 4]}, kind))
    with pytest.raises(InputError, match="Cannot read the file as"):
        read(save(TABLE, kind)[:301])


def test_sas_keeps_last_rows_with_blank_text(read, save):
    table = {"y": [1.0, 2, 3], "remark": ["sixteen letters.", "", ""]}
    assert read(save(table, "xpt"))[0]["y"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("kind", ["xpt", "xpt8"])
@pytest.mark.parametrize("spelling", ["DATE9.", "YYMMDD10.", "MONYY7.", "WORDDATE."])
def test_sas_dates_are_dates(read, save, kind, spelling):
    data = save({"visit": [0.0, 22000], "y": [1.0, 2]}, kind, variable_format={"visit": spelling})
    assert read(data)[0]["visit"].astype(str).tolist() == ["1960-01-01", "2020-03-26"]


@pytest.mark.parametrize(
    ("word", "encoding", "flag"), [("Genève", "cp1252", None), ("测试", "gbk", "gbk")]
)
def test_a_transport_files_text_in_another_encoding(read, save, word, encoding, flag):
    data = save({"town": ["PLACE-HOLDER", "Bern"], "y": [1.0, 2]}, "xpt")
    data = data.replace(b"PLACE-HOLDER", word.encode(encoding).ljust(12))
    assert read(data, encoding=flag)[0]["town"].tolist() == [word, "Bern"]


def test_an_spss_portable_file(read, cells, tmp_path):
    pyreadstat.write_por(pd.DataFrame({"DOSE": [1.5, None], "ARM": ["a", "b"]}), tmp_path / "p")
    assert cells(read((tmp_path / "p").read_bytes())[0]) == {"DOSE": [1.5, None], "ARM": ["a", "b"]}


def test_arff(read, cells):
    text = "% About\n@RELATION r\n@attribute dose real\n@attribute site {2,1}\n@data\n"
    frame, _ = read(text + "1.5,1\n?,2\n3,?\n")
    assert cells(frame) == {"dose": [1.5, None, 3], "site": ["1", "2", None]}
    with pytest.raises(InputError, match=r"ARFF.*CSVSaver"):
        read(text + "{0 1.5}\n")


@pytest.mark.parametrize(
    ("kind", "option"), [("dta", "value_labels"), ("sav", "variable_value_labels")]
)
@pytest.mark.parametrize("target", ["Mood", "last"])
def test_a_scale_with_labelled_ends_gives_its_codes_on_request(read, save, kind, option, target):
    labels = {"mood": {1: "not at all", 7: "very much"}, "sex": {1: "male", 2: "female"}}
    data = save({"sex": [1, 2, 1], "mood": [7, 1, 4]}, kind, **{option: labels})
    frame, notes = read(data, target=target, target_as_codes=True)
    assert frame.to_dict("list") == {"sex": ["male", "female", "male"], "mood": [7, 1, 4]}
    assert "'1 = not at all', '7 = very much'" in notes[0]
    assert list(read(data, target=target)[0]["mood"]) == ["very much", "not at all", "4"]


def test_notes_in_several_cells_below_a_sheet(read, cells):
    rows = [["beds", "nurses", "stay"], [1, 2, 3], [4, 5, 6], []]
    rows += [["Source:", "ward", "returns"], [None, "see also", "appendix"], ["Year:", 2024]]
    frame, notes = read(workbook(data=rows))
    assert cells(frame) == {"beds": [1, 4], "nurses": [2, 5], "stay": [3, 6]}
    assert "Skipped 3 rows of text below" in notes[-1]


def test_a_qualtrics_workbook(read, cells):
    rows = [["ResponseId", "Q1"], ["Response ID", "How calm?"], ["R_1", "Very"], ["R_2", "No"]]
    assert cells(read(workbook(data=rows))[0])["Q1"] == ["Very", "No"]


def test_a_sheet_as_people_lay_it_out(read, cells):
    rows = [["Trial"], [], [None, "a", "y"], [None, 1.234, True], [None, "2,5", False]]
    frame, notes = read(workbook(data=[*rows, [None, "#DIV/0!", True]]))
    assert cells(frame) == {"a": [1.234, 2.5, None], "y": ["TRUE", "FALSE", "TRUE"]}
    assert "'Trial'" in notes[0]


def test_choice_of_sheet(read):
    data = workbook(about=[["Read me"]], one=[["a", "b"], [1, 2]], two=[["a", "Y"], [3, 4]])
    frame, notes = read(data)
    assert list(frame) == ["a", "b"]
    assert "Read sheet 'one'" in notes[0]
    for options in ({"sheet": "TWO"}, {"sheet": "3"}, {"target": "y"}):
        assert list(read(data, **options)[0]) == ["a", "Y"]
    with pytest.raises(InputError, match="--sheet one of 'about', 'one', 'two'"):
        read(data, sheet="4")


@pytest.mark.parametrize(
    ("kind", "option"), [("dta", "value_labels"), ("sav", "variable_value_labels")]
)
def test_value_labels(read, save, cells, kind, option):
    table = {"sex": [2, 1, 9] * 5, "age": [*range(30, 44), 99]}
    labels = {"sex": {1: "male", 2: "female", 9: "unknown"}, "age": {99: "refused"}}
    data = save(table, kind, **{option: labels})
    with pytest.raises(InputError, match=r"'age'.*row 15.*'refused'.*--na 99"):
        read(data)
    frame, _ = read(data, na=("99", "unknown"))
    assert list(frame["sex"].cat.categories) == ["male", "female"]
    assert cells(frame) == {"sex": ["female", "male", None] * 5, "age": [*range(30, 44), None]}


def test_a_code_matches_single_precision(read, save):
    frame, _ = read(save({"v": np.float32([99.9, 1])}, "dta"), na=("99.9",))
    assert frame["v"].isna().tolist() == [True, False]


def test_spss_declares_its_own_missing_codes(read, save, cells):
    frame, notes = read(save({"v": [1.0, 99]}, "sav", missing_ranges={"v": [99]}))
    assert cells(frame) == {"v": [1, None]}
    assert "missing-value codes" in notes[0]


def test_parquet_types_and_index(read, save, cells):
    table = {
        "count": pd.array([1, None], dtype="Int64"),
        "price": [Decimal("1.5"), None],
        "postcode": ["01234", "98765"],
        "group": pd.Categorical(["u", "v"]),
    }
    frame, _ = read(save(pd.DataFrame(table, index=pd.Index(["p", "q"], name="id")), "parquet"))
    assert cells(frame) == {
        "id": ["p", "q"],
        "count": [1, None],
        "price": [1.5, None],
        "postcode": ["01234", "98765"],
        "group": ["u", "v"],
    }
    assert frame["count"].dtype == frame["price"].dtype == float


@pytest.mark.parametrize(
    ("start", "module", "extra"),
    [
        (b"PAR1\x15", "pyarrow.parquet", "parquet"),
        (b"\xd0\xcf\x11\xe0", "xlrd", "xls"),
    ],
)
def test_a_missing_extra_is_named(read, monkeypatch, start, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"'{extra}' extra"):
        read(start)


def test_merged_cells_among_the_data_get_a_note(read):
    book = openpyxl.Workbook()
    for row in (["Results"], ["site", "dose"], ["north", 1.5], [None, 2.5], ["south", 3.5]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A3:A4")
    book.save(saved := io.BytesIO())
    frame, notes = read(saved.getvalue())
    assert frame.site.isna().tolist() == [False, True, False]
    assert any(note.startswith("Merged cells ('A3:A4')") for note in notes)
