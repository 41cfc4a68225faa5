"""Numbers, labels and missing cells."""

import numpy as np
import pytest

from bayesrank._support.errors import InputError


@pytest.fixture
def column(read, cells):
    """Read cells as the column 'v' of a tab-separated file."""

    def values_and_notes(texts, **options):
        rows = "".join(f"{index}\t{text}\n" for index, text in enumerate(texts))
        frame, notes = read("i\tv\n" + rows, **options)
        return cells(frame)["v"], " ".join(notes)

    return values_and_notes


@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_exact(column, mark):
    values = (np.random.default_rng(0).normal(size=300) * np.logspace(-30, 30, 300)).tolist()
    assert column([repr(value).replace(".", mark) for value in values])[0] == values


@pytest.mark.parametrize(
    ("texts", "values", "note"),
    [
        (["1,234", "2,5"], [1.234, 2.5], "commas as decimal"),
        (["1,234", "2.5"], [1234, 2.5], "thousands"),
        (["1.234", "2,5"], [1234, 2.5], "thousands"),
        (["1.234", "1.234.567"], [1234, 1234567], "thousands"),
        (["1\u202f234,5", "1'000"], [1234.5, 1000], "thousands"),
        (["1,23,456", "7"], [123456, 7], "thousands"),
        (["12%", "7.5 %"], [12, 7.5], "Removed '%'"),
        (["-$1,200.50", "($3.00)", "4"], [-1200.5, -3, 4], "Removed '$'"),
        (["70 kg", "81.5kg"], [70, 81.5], "Removed 'kg'"),
        (["\u22123", "?", "null"], [-3, None, None], "Read '?' as missing"),
        (["u", "NA", "v"], ["u", None, "v"], "Read 'NA' as missing"),
        (["AG", "NA", "GG"], ["AG", None, "GG"], "Read 'NA' as missing"),
        (["EU", "NA", "AS"], ["EU", "NA", "AS"], "Kept 'NA' as a label"),
        (["Mild", "None", "Na"], ["Mild", "None", "Na"], "Kept 'None' as a label"),
        (["TRUE", "", "FALSE"], ["TRUE", None, "FALSE"], ""),
        (["Inf", "Inf", "Sup"], ["Inf", "Inf", "Sup"], ""),
        (["Zoe\u0308", "Zo\u00eb"], ["Zo\u00eb", "Zo\u00eb"], ""),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"], ""),
        (["10.03.2004", "11.03.2004"], ["10.03.2004", "11.03.2004"], ""),
        ([*"4444444fr"], [*"4444444fr"], "as labels"),
        (["11", "12", "13", "A1", "B2", "C3"], ["11", "12", "13", "A1", "B2", "C3"], ""),
    ],
)
def test_spellings(column, texts, values, note):
    found, notes = column(texts)
    assert found == values
    assert note in notes


@pytest.mark.parametrize(
    ("texts", "word"),
    [
        (["12", "7", "n.d.", "9"], "n.d."),
        (["12", "7", "None", "9"], "None"),
        (["12", "7", "-", "9"], "-"),
        (["12", "7", *[f"<0.{digit}" for digit in range(1, 9)], *"345689"], "<0.1"),
        (["12", "7", *["LOD"] * 30, *"345689"], "LOD"),
        (["12", "7", *"abcdefgh", *map(str, range(20, 40))], "a"),
    ],
)
def test_a_stray_word_is_refused_until_a_flag_settles_it(column, texts, word):
    with pytest.raises(InputError) as error:
        column(texts)
    for part in ("'v'", f"line 4 has {word!r}", "--na", "--categorical v", "--exclude v"):
        assert part in str(error.value)
    assert column(texts, as_text=("V",))[0] == texts
    words = tuple(text for text in texts if not text.isdecimal())
    assert column(texts, na=words)[0][:3] == [12, 7, None]


@pytest.mark.parametrize("mark", ".,")
def test_an_ambiguous_mark_is_never_guessed(column, mark):
    texts = [f"1{mark}234", "987", f"12{mark}500"]
    with pytest.raises(InputError, match=r"line 2.*1234.*--decimal"):
        column(texts)
    assert column(texts, decimal=mark)[0] == [1.234, 987, 12.5]
    assert column(texts, decimal=".,".replace(mark, ""))[0] == [1234, 987, 12500]
    assert len(column(texts, as_text=("v",))[0]) == 3


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;b\n1.234;0,5\n", 1234),
        ("a;b\n1.234;0.5\n", 1.234),
        ("a;b\n1.234;0.5\n?;0.5\n", 1.234),
        ('a,b\n"1,234",0.5\n', 1234),
        ('a,b\n1.234,"0,5"\n', 1234),
        ("a,b\n1.234,5\n", 1.234),
        pytest.param("a;b\n" + "1.234;7\n" * 500 + "1;0,5\n", 1234, id="late"),
    ],
)
def test_other_columns_settle_the_mark(read, text, value):
    assert read(text)[0]["a"][0] == value


@pytest.mark.parametrize("texts", [["-200", "3"], ["-200.0", "3"], ["-200,0", "3,0"]])
def test_a_missing_code_matches_by_value(column, texts):
    values, notes = column(texts, na=("-200", "99"))
    assert values == [None, 3]
    assert "'-200' as missing in 1 cell." in notes
    assert "'99' matched no cell" in notes


def test_a_missing_code_is_not_a_thousand_times_itself(column):
    assert column(["999.000", "999", "0,5"], na=("999",))[0] == [999_000, None, 0.5]
    assert column(["999.000", "?", "0.5"], na=("999",))[0] == [None, None, 0.5]


def test_leading_zeros_mark_codes(column):
    assert column(["104"] * 300 + ["002", "", "010"])[0][-4:] == ["104", "002", None, "010"]
    assert column(["01", "02", "10"], as_text=("v",))[0] == ["01", "02", "10"]
    assert column(["01", "02", "10"], target="v")[0] == [1, 2, 10]
    assert column([f"{age:02}" for age in range(60)])[0] == list(range(60))
    assert column(["0", "0.5", "100"])[0] == [0, 0.5, 100]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["prix €", "µg/m³", "T °C", "Âge"])
def test_encodings(read, encoding, name):
    text = f"a\t{name}\ty\n" + "2\t0\t?\n-1\t2\t0\n" * 10
    frame, notes = read(text.encode(encoding))
    assert list(frame) == ["a", name, "y"]
    assert any("--encoding" in note for note in notes) == (encoding != "utf-8")


def test_the_users_encoding_decides(read):
    assert list(read("вес,y\n1,2\n".encode("cp1251"), encoding="cp1251")[0]) == ["вес", "y"]


def test_declared_codes_stay_apart(column):
    assert column(["250.1", "250.10"], as_text=("v",))[0] == ["250.1", "250.10"]
    assert column(["1", "?", "2"], as_text=("v",))[0] == [1, None, 2]


def test_an_empty_column_that_the_user_named_stays(read):
    assert list(read("a,b,c,y\n1,,,\n2,,,\n", as_text=("B",), target="y")[0]) == ["a", "b", "y"]
