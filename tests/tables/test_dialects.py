"""A table written in a random ordinary dialect reads back with the same values."""

import csv
import gzip
import io

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

LABELS = ["red", "dark blue", "Zoë", "Smith, Ann", 'the "best"', "a;b", "café au lait"]
NAMES = ["age", "body mass", "Größe", "dose, daily", "s5", "CO(GT)"]

dialects = st.fixed_dictionaries(
    {
        "sep": st.sampled_from([",", ";", "\t", "|", " "]),
        "mark": st.sampled_from(".,"),
        "thousands": st.booleans(),
        "unit": st.sampled_from(["{}", "{}%", "{} €", "${}"]),
        "missing": st.sampled_from(["", "NA", "?", ".", "#N/A"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "title": st.sampled_from([[], [["Results"]], [["Results"], ["Draft"], []]]),
        "header": st.booleans(),
        "padding": st.sampled_from(["", " "]),
        "trailing": st.booleans(),
        "empty_row": st.booleans(),
        "gzip": st.booleans(),
    }
)


def random_table(rng):
    rows = int(rng.integers(6, 25))
    table = {"y": [0.25, *rng.normal(size=rows - 1).tolist()]}
    for name in rng.permutation(NAMES)[: rng.integers(1, 6)].tolist():
        values = [
            rng.choice(LABELS, rows),
            rng.integers(-50, 90_000, rows),
            np.round(rng.normal(size=rows) * 3000, 3),
        ][rng.integers(3)].tolist()
        values[rng.integers(rows)] = None
        table[name] = values
    return table


def spelled(value, dialect):
    if value is None:
        return dialect["missing"] or ("NA" if dialect["sep"] == " " else "")
    if isinstance(value, str):
        return value
    text = f"{value:,}" if dialect["thousands"] else repr(value)
    if dialect["mark"] == ",":
        text = text.translate(str.maketrans(".,", ",."))
    return dialect["unit"].format(text)


def written(table, dialect):
    rows = [[spelled(value, dialect) for value in row] for row in zip(*table.values(), strict=True)]
    if dialect["header"]:
        rows.insert(0, list(table))
    rows = [[dialect["padding"] + cell + dialect["padding"] for cell in row] for row in rows]
    if dialect["sep"] != " ":
        if dialect["empty_row"]:
            rows.insert(3, [""] * len(table))
        if dialect["trailing"]:
            rows = [[*row, ""] for row in rows]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=dialect["sep"],
        quoting=dialect["quoting"],
        lineterminator=dialect["line_end"],
    ).writerows(dialect["title"] + rows)
    data = text.getvalue().encode(dialect["encoding"])
    return gzip.compress(data) if dialect["gzip"] else data


@settings(
    max_examples=300,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(seed=st.integers(0, 2**32), dialect=dialects)
def test_any_ordinary_dialect_reads_back_the_same_values(read, cells, seed, dialect):
    table = random_table(np.random.default_rng(seed))
    frame, _ = read(written(table, dialect))
    names = list(table) if dialect["header"] else [f"x{index}" for index in range(len(table))]
    assert cells(frame) == dict(zip(names, table.values(), strict=True))
