"""Small files that stand for huge tables are refused before they fill the memory."""

import gzip
import io
import tracemalloc
import zipfile

import openpyxl
import pytest

from bayesrank._support import memory as _memory
from bayesrank._support.errors import InputError
from bayesrank.read.files import delimited, source

MILLION_BYTES = gzip.compress(b"0,0\n" * 250_000)


def workbook(**cells):
    book = openpyxl.Workbook()
    for row in (["a", "y"], [1, 2], [3, 4]):
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
        book.active[place].number_format = "0.00"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_gzip_is_expanded_no_further_than_the_limit(read, monkeypatch):
    monkeypatch.setattr(source, "MOST_EXPANDED_BYTES", 20 * 10**6)
    tracemalloc.start()
    with pytest.raises(InputError, match="expands past the limit of 20 MB"):
        read(MILLION_BYTES * 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


def test_gzip_is_expanded_no_further_than_the_memory_allows(read, monkeypatch):
    monkeypatch.setattr(_memory, "available_bytes", lambda: 10**8)
    with pytest.raises(InputError, match=r"expands to \d\d MB or more.*100 MB is available"):
        read(MILLION_BYTES * 1000)


def test_a_workbook_that_expands_past_the_limit(read, monkeypatch):
    monkeypatch.setattr(source, "MOST_EXPANDED_BYTES", 10**6)
    with zipfile.ZipFile(saved := io.BytesIO(workbook()), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", b" " * 10**6)
    with pytest.raises(InputError, match="expands past the limit"):
        read(saved.getvalue())


def test_a_line_past_the_limit(read):
    with pytest.raises(InputError, match="Line 2 is longer than the limit of 50 MB"):
        read(b"a,y\n" + b"0" * (delimited.MOST_LINE_BYTES + 1))


def test_a_stray_cell_is_named(read):
    with pytest.raises(InputError, match="cell XFD1048576"):
        read(workbook(XFD1048576=1))


def test_a_far_cell_with_only_a_format_is_harmless(read, cells):
    assert cells(read(workbook(XFD1048576=None))[0]) == {"a": [1, 3], "y": [2, 4]}
