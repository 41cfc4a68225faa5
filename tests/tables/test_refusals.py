"""Bad files and flags get a message with the cause."""

import gzip

import numpy as np
import pytest

from bayesrank._support.errors import InputError
from bayesrank.read.files import ReadOptions, read_table

TEXT = "a,b,y\n1,u,9\n3,v,4\n5,u,6\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        (",,\n,,\n", "empty"),
        ("a,b,y\n", "no rows of data"),
        (TEXT + "7,u\n", "Line 5 has 2 fields, but the header has 3.*--sep"),
        (TEXT + "7,u,1,2\n", "Line 5 has 4 fields"),
        (TEXT + "7\n", "Line 5 has 1 field"),
        ("a,b,c,y\n1,2,3\n4,5,6\n", "Line 2 has 3 fields"),
        ("a,y\n1,5,2\n1,7,3\n", "one name fewer"),
        (TEXT + '7,"u,1\n8,v,2\n', "quotation mark.*line 5"),
        (TEXT + '7,",1\n8,",2\n', "quotation mark.*line 5"),
        (TEXT + "7,u,1\0\n", "binary"),
        ("a,b\n1,293\n2,3.449\n", "may be 3.449 or 3449"),
        ("a;b\n1.5;2,5\n", "mixes decimal marks"),
        ("a,b\n1,15%\n2,0.2\n", "mixes units"),
        ("a,b\n1,$5\n2,€5\n", "mixes units"),
        ('[{"a": 1}]', "JSON"),
        pytest.param(gzip.compress(TEXT.encode())[:-9], "gzip", id="gzip"),
        pytest.param(np.random.default_rng(0).bytes(999), "binary", id="junk"),
        (b"a,b\n1,\x81\n", "--encoding"),
        ("##fileformat=VCFv4.2\n#CHROM\tPOS\n", "VCF.*plink2 --vcf"),
        (b"l\x1b\x10\x05\0\0\0", r"\.pgen.*--make-bed"),
        ("+1 1:0.5 7:-1e-3\n-1 2:1 3:4\n", "libsvm.*load_svmlight_file"),
        (b"\x89HDF\r\n", "h5ad"),
        (b"PK\x03\x04junk", "Excel"),
        (b"<stata_dta>junk", "Stata"),
        (b"HEADER RECORD*******LIBRARY", "SAS"),
    ],
)
def test_bad_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("flag", "value"),
    [("sep", "::"), ("decimal", ";"), ("encoding", "morse"), ("header", "0"), ("header", "9")],
)
def test_bad_flags(read, flag, value):
    with pytest.raises(InputError, match=f"--{flag}"):
        read(TEXT, **{flag: value})


def test_bad_paths(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path, ReadOptions())
    with pytest.raises(InputError, match=r"no file .*absent\.csv"):
        read_table(tmp_path / "absent.csv", ReadOptions())
