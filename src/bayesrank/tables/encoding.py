"""Text in any usual encoding becomes UTF-8 with plain line ends."""

import codecs
import re

from bayesrank._errors import InputError
from bayesrank.tables.notes import Notes

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
    codecs.BOM_UTF8: "UTF-8",
}
CONTROL_CHARACTERS = re.compile(rb"[\x02-\x08\x0e-\x19]")
SAMPLE_BYTES = 4096


def normalised(data: bytes, encoding: str | None, notes: Notes) -> bytes:
    """The file's text as UTF-8, with no byte-order mark and with "\\n" ending each line."""
    chosen = encoding or detect_encoding(data)
    if "16" not in chosen and "32" not in chosen:
        _refuse_binary(data)
    if chosen != "UTF-8" or not data.isascii():
        data = decoded(data, chosen).replace("\ufeff", "").encode()
        _refuse_binary(data)
    if encoding is None:
        note_encoding(chosen, notes)
    if b"\r" in data:
        # A writer that translates line ends twice leaves "\r\r\n".
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")  # the end-of-file mark of DOS


def detect_encoding(data: bytes) -> str:
    """The encoding that a byte-order mark declares, or else the likeliest."""
    for mark, name in BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return name
    even, odd = data[0:SAMPLE_BYTES:2], data[1:SAMPLE_BYTES:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "UTF-16-LE"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "UTF-16-BE"
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError:
        return "Windows-1252"
    return "UTF-8"


def decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError as error:
        raise InputError(
            f"--encoding cannot be {encoding!r}. Give a name such as utf-8, cp1252 or utf-16."
        ) from error
    except UnicodeError as error:
        raise InputError(
            f"The file is not valid {encoding} text ({error}). Give its encoding with --encoding."
        ) from error


def note_encoding(detected: str, notes: Notes) -> None:
    if detected == "Windows-1252":
        notes.add("Read the text as Windows-1252, since it is not UTF-8. --encoding sets another.")
    elif detected != "UTF-8":
        notes.add(f"Read the text as {detected}.")


def _refuse_binary(data: bytes) -> None:
    # pandas would cut a cell short at a NUL, so look for that one in the whole file.
    if b"\0" in data or CONTROL_CHARACTERS.search(data, 0, SAMPLE_BYTES):
        raise InputError(
            "The file holds binary data, and is not an Excel, Parquet, Stata, SPSS or SAS file. "
            "Save the table as CSV or, if it is text, give its encoding with --encoding."
        )
