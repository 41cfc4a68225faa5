"""Published files read as they are."""

import numpy as np
import pytest

from bayesrank.read.files import ReadOptions, read_table


@pytest.mark.parametrize(
    ("name", "shape", "text_columns", "missing_cells", "note_count"),
    [
        ("paper/diabetes.data", (442, 11), 0, 0, 0),
        ("paper/communities.data", (1994, 128), 1, 39202, 2),
        ("paper/communities_319.csv", (319, 123), 0, 0, 0),
        ("wide/riboflavin.csv.gz", (71, 4089), 0, 0, 0),
        ("wide/golub.csv.gz", (72, 7130), 0, 0, 0),
        ("messy/winequality-red.csv", (1599, 12), 0, 0, 0),
        ("messy/Hitters.csv", (322, 21), 4, 59, 1),
        ("messy/titanic.csv", (891, 12), 5, 866, 0),
        ("messy/breast-cancer-wisconsin.csv", (569, 32), 1, 0, 0),
        ("messy/imports-85.data", (205, 26), 10, 59, 2),
        ("messy/AirQualityUCI.csv", (9357, 15), 2, 0, 3),
    ],
)
def test_no_options_are_needed(data_dir, name, shape, text_columns, missing_cells, note_count):
    frame, notes = read_table(data_dir / name, ReadOptions())
    assert frame.shape == shape
    assert frame.select_dtypes(exclude="number").shape[1] == text_columns
    assert frame.isna().to_numpy().sum() == missing_cells
    assert len(notes) == note_count


def test_the_air_quality_files_agree_to_the_rounding_of_the_csv(data_dir):
    text, sheet = (
        read_table(data_dir / f"messy/AirQualityUCI.{kind}", ReadOptions(na=("-200",)))[0]
        for kind in ("csv", "xlsx")
    )
    assert list(text) == list(sheet)
    assert text.isna().to_numpy().sum() == 16701
    steps = {"CO(GT)": 0, "C6H6(GT)": 0.1, "T": 0.1, "RH": 0.1, "AH": 1e-4}
    for name in text.columns[2:]:
        np.testing.assert_allclose(text[name], sheet[name], atol=steps.get(name, 1) / 2 + 1e-9)


@pytest.fixture
def parso(data_dir):
    """Test files of the epam/parso project, since no free library writes .sas7bdat."""
    if not (folder := data_dir.parent / "cases").is_dir():
        pytest.skip("the SAS files are not beside BAYESRANK_DATA")
    return lambda name: read_table(folder / f"{name}.sas7bdat", ReadOptions())[0]


def test_sas_leaves_out_deleted_rows(parso):
    assert parso("all_rand_normal_with_deleted2").shape == (32, 8)


def test_sas_names_are_in_the_files_encoding(parso):
    assert list(parso("chinese_column_works")) == ["测试"]
