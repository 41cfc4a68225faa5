"""Tables with a feature in each row."""

import pytest

from bayesrank._support.errors import InputError

GENES = "".join(f"g{j},{j}.5,2,{-j}\n" for j in range(12))
SERIES = """!Series_title\t"A study"

!Sample_title\t"s0"\t"s1"\t"s2"
!Sample_characteristics_ch1\t"age: 30"\t"age: 31"\t"state: ill"
!Sample_characteristics_ch1\t"state: ill"\t"state: well"\t""
!series_matrix_table_begin
"ID_REF"\t"GSM0"\t"GSM1"\t"GSM2"
"1000_at"\t-0.6\t0.06\tnull
"1001_at"\t0.64\t-1.25\t1.0
!series_matrix_table_end
"""


@pytest.mark.parametrize("corner", ["gene,", ",", ""])
@pytest.mark.parametrize("outcome", [[1, 0, 1], ["case", "control", "case"]])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_target_among_the_rows(read, cells, corner, outcome, is_first):
    row = ",".join(map(str, ["outcome", *outcome])) + "\n"
    text = f"{corner}A,B,C\n" + (row + GENES if is_first else GENES + row)
    with pytest.raises(InputError, match=r"in rows.*--transpose"):
        read(text, target="outcome")
    frame, _ = read(text, target="outcome", transpose=True)
    assert frame.shape == (3, 14)
    expected = {"row_name": ["A", "B", "C"], "g3": [3.5, 2, -3], "outcome": outcome}
    assert cells(frame[list(expected)]) == expected


def test_decimal_commas_and_repeated_genes(read, cells):
    frame, _ = read("gene;A;B;\nTP53;0,5;3;\nTP53;1,25;NA;\n", transpose=True)
    assert cells(frame) == {"row_name": ["A", "B"], "TP53": [0.5, 3], "TP53_2": [1.25, None]}


def test_columns_that_describe_the_genes_are_not_samples(read, cells):
    text = "Geneid,Biotype,Length,A,B\n7157,coding,2500,4,5\n672,coding,7000,6,7\n"
    frame, notes = read(text, transpose=True)
    assert cells(frame) == {"row_name": ["A", "B"], "7157": [4, 5], "672": [6, 7]}
    assert "'Biotype', 'Length'" in notes[0]


def test_numbers_as_sample_names_need_the_header_flag(read):
    text = "gene,1007,1002,1031\n" + GENES
    with pytest.raises(InputError, match="--header 1"):
        read(text, transpose=True)
    assert list(read(text, transpose=True, header="1")[0]["row_name"]) == [1007, 1002, 1031]


def test_a_geo_series_matrix(read, cells):
    with pytest.raises(InputError, match=r"in rows.*--transpose.*'age', 'state'"):
        read(SERIES, target="age")
    frame, _ = read(SERIES, transpose=True)
    assert cells(frame) == {
        "row_name": ["GSM0", "GSM1", "GSM2"],
        "title": ["s0", "s1", "s2"],
        "age": [30, 31, None],
        "state": ["ill", "well", "ill"],
        "1000_at": [-0.6, 0.06, None],
        "1001_at": [0.64, -1.25, 1],
    }
    assert frame.attrs["annotations"] == ["row_name", "title", "age", "state"]
