"""The bytes of a file, and the format that they are in."""

import gzip
import re
import sys
import zlib
from pathlib import Path

from bayesrank._errors import InputError

# Contents decide, not extensions: standard input has none, and many an ".xls" is text.
SIGNATURES = {
    "xlsx": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x08\x10-\x1f]",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
UNSUPPORTED = {
    "a bzip2, xz or zstd archive": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "a tar archive": rb"(?s).{257}ustar[\x00 ]",
    "a PDF": rb"%PDF-",
    "an R data file": rb"RD[XA][23]\n|X\n\x00\x00",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")',
}


def load(path: str) -> bytes:
    """All the bytes of a file, or of standard input for "-", with gzip undone."""
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe a table, or name a file.")
        data = sys.stdin.buffer.read()
    else:
        data = _read_file(Path(path))
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (EOFError, OSError, zlib.error) as error:
            raise InputError(
                f"The gzip data are cut short or damaged ({error}). Copy the file again."
            ) from error
    return data


def _read_file(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Name the file that holds the table.")
        return path.read_bytes()
    except FileNotFoundError as error:
        raise InputError(f"There is no file {str(path)!r}. Check its name and folder.") from error
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def format_of(data: bytes) -> str:
    """A key of SIGNATURES, or "text"."""
    start = data[:512]
    for name, signature in SIGNATURES.items():
        if re.match(signature, start):
            return name
    for description, signature in UNSUPPORTED.items():
        if re.match(signature, start):
            raise InputError(f"The file is {description}. Save the table as CSV and name that.")
    return "text"
