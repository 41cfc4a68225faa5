"""Separators, headers, names and the rows around a table."""

import io
import sys

import pytest

from bayesrank._support.errors import InputError
from bayesrank.read.files import ReadOptions, read_table

CLEAN = {"a": [1.5, 3, 5], "b": ["u", "v", "u"], "y": [9, 4, 6]}
BODY = "1.5,u,9\n3,v,4\n5,u,6\n"


@pytest.mark.parametrize("sep", ",\t;")
def test_a_clean_file_gives_no_notes(read, cells, sep):
    frame, notes = read(("a,b,y\n" + BODY).replace(",", sep))
    assert (cells(frame), notes) == (CLEAN, [])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Trial 7\n\na,b,y\n" + BODY, "Skipped 1 line of text above"),
        ("Trial 7,,\nYear:,2024,\n,,\na,b,y\n" + BODY, "Skipped 2 lines of text above"),
        ("Trial, final, really, 2024\na,b,y\n" + BODY, "Skipped 1 line"),
        ("# made by, and for, us\na,b,y\n" + BODY, "Skipped 1 line"),
        ("Inputs,,Outcome\na,b,y\n" + BODY, "Skipped 1 line"),
        ("a,b,y\n" + BODY + ",,\nSource: us,,\n", "Skipped 1 line of text below"),
        ("a,b,y\n" + BODY + "\nSource,ward returns\n,see,below\n", "Skipped 2 lines of text below"),
        ("a,b,y\n" + BODY + "Total,,19\n", "Dropped line 5"),
        ("a,b,y\n\n1.5,u,9\n,,\n3,v,4\n5,u,6", "Dropped 2 empty rows"),
        ("a,b,y\n" + BODY.replace("\n", ",\n"), "Dropped 1 column with no name"),
        ("a,b,y,z\n" + BODY.replace("\n", ",\n"), "Dropped column 'z'"),
        ("a,b,y,\n" + BODY, ""),
        ("a,b,y\n" + BODY + ",,\u00a0\n", "Dropped 1 empty row"),
        ("sep=;\n" + ("a,b,y\n" + BODY).replace(",", ";"), ""),
        (" a , b ,y\n" + BODY.replace(",", " , "), ""),
        ("  a   b y\n 1.5  u 9 \n 3    v 4\n 5    u 6\n", ""),
        ("# a b y\n" + BODY.replace(",", " "), ""),
        ('"a\n",b,y\n' + BODY, ""),
    ],
)
def test_what_surrounds_a_table_is_removed_and_noted(read, cells, text, note):
    frame, notes = read(text)
    assert cells(frame) == CLEAN
    assert note in " ".join(notes) if note else notes == []


@pytest.mark.parametrize("header", ['"",a,y', "a,y"])
@pytest.mark.parametrize("sep", ", \t")
def test_row_names_from_r(read, cells, header, sep):
    frame, notes = read(f'{header}\n"p",1,7\n"q",3,4\n"r",5,6\n'.replace(",", sep))
    assert cells(frame) == {"row_name": ["p", "q", "r"], "a": [1, 3, 5], "y": [7, 4, 6]}
    assert "row names" in notes[0]


def test_repeated_and_absent_names_never_collide(read):
    frame, notes = read("a,a,a_2,,column_4\n1,2,3,4,5\n")
    assert list(frame) == ["a", "a_3", "a_2", "column_4_2", "column_4"]
    assert "'a_3'" in notes[0]
    assert "'column_4_2'" in notes[1]


def test_no_header_keeps_a_sparse_first_row(read, cells):
    frame, notes = read(",,9\n3,v,1\n5,u,4\n")
    assert cells(frame) == {"x0": [None, 3, 5], "x1": [None, "v", "u"], "x2": [9, 1, 4]}
    assert "The last is 'x2'" in notes[0]


def test_a_table_of_labels(read):
    assert list(read("smoker,ill\nyes,no\nno,no\nyes,yes\n")[0]) == ["smoker", "ill"]
    assert read("yes,no\nno,no\nyes,yes\n")[0].shape == (3, 2)


def test_a_last_row_of_data_is_no_footnote(read):
    assert len(read("a,b,y\n" + BODY + "\nNA,v,NA\n")[0]) == 4
    assert len(read("smoker,ill\nyes,no\nno,no\n\nyes,yes\n")[0]) == 3


@pytest.mark.parametrize("answers", [["3", "5", "3"], ["Agree", "Never", "Agree"]])
@pytest.mark.parametrize("target", [None, "Q2"])
def test_qualtrics_labels_are_not_respondents(read, cells, answers, target):
    text = 'Q1,Q2\n"Do you\nsmoke?",How calm?\n'
    text += '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
    frame, notes = read(text + "".join(f"Yes,{answer}\n" for answer in answers), target=target)
    assert cells(frame.astype(str)) == {"Q1": ["Yes"] * 3, "Q2": answers}
    assert notes == ["Skipped 2 rows of Qualtrics' labels under the names."]


def test_numbers_as_names(read):
    body = "0.5,0.1,0.7,3\n0.2,0.9,0.4,1\n0.3,0.2,0.8,2\n"
    assert list(read("400,402,404,y\n" + body)[0]) == ["400", "402", "404", "y"]
    assert list(read("7,3,5,Y\n" + body, target="y")[0]) == ["7", "3", "5", "Y"]
    for unclear in ("0,1,2,3\n", "0.6,n.d.,0.5,4\n"):
        with pytest.raises(InputError, match="--header 1 for names, or --header none"):
            read(unclear + body)
    assert read("0,1,2,3\n" + body, header="1")[0].shape == (3, 4)
    assert read("0,1,2,3\n" + body, header="none")[0].shape == (4, 4)


def test_flags_override_detection(read, cells):
    text = ("p,q,r\n\na,b,y\n" + BODY).replace(",", ":")
    assert cells(read(text, sep=":", header="3")[0]) == CLEAN


def test_a_quoted_line_break_is_one_cell_and_lines_still_count(read):
    text = 'a,b\n1,"two\nlines"\n2,v\n3,w\n'
    assert read(text)[0]["b"][0] == "two\nlines"
    with pytest.raises(InputError, match="line 6 has 'oops'"):
        read(text + "oops,z\n")


def test_standard_input(monkeypatch, cells):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"a,b,y\n{BODY}".encode())))
    assert cells(read_table("-", ReadOptions())[0]) == CLEAN


def test_a_note_about_many_columns_is_short(read):
    rows = [[f"g{index}" for index in range(2000)], ["0,5"] * 2000, ["?"] * 2000, ["2"] * 2000]
    _, notes = read("\n".join(map(";".join, rows)))
    assert len(notes) == 2
    assert all(len(note) < 120 and "1,996 more" in note for note in notes)
