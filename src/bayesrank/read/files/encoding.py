"""Bytes become text."""

import re

from bayesrank._support.errors import InputError
from bayesrank._support.notes import Log

NARROW = ["ascii", "utf-8", "cp1252"]
ANY_WIDTH = [*NARROW, "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
CONTROL_CHARACTERS = re.compile(rb"[\x02-\x08\x0e-\x19]")
BELL = b"\a"  # which chardet takes for a sign of binary data
MOST_CONTROLS = 0.02  # of the first bytes. A cell may hold a stray one
NOT_TEXT = (
    "The file holds binary data, or text in an unusual encoding. Save the table as CSV or, if it "
    "is text, give its encoding with --encoding."
)


def decoded(data: bytes, encoding: str | None, notes: Log, among: list[str] = ANY_WIDTH) -> str:
    """The text in the user's encoding, or else in the likeliest."""
    import chardet  # slow to import, and a frame needs none

    found = encoding
    if not found:
        seen = data.replace(BELL, b" ")
        found = chardet.detect(seen, max_bytes=len(data) + 1, include_encodings=among)["encoding"]
    if found is None:
        raise InputError(NOT_TEXT)
    try:
        text = data.decode(found)
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"Cannot read the text as {found} ({error}). Give the file's own encoding with "
            "--encoding, such as utf-8, cp1252 or utf-16."
        ) from error
    if not encoding and not found.lower().startswith(("ascii", "utf-8")):
        name = found.upper().replace("WINDOWS", "Windows")
        notes.add(f"Read the text as {name}. --encoding sets another.")
    return text


def normalised(data: bytes, encoding: str | None, notes: Log) -> bytes:
    """The file's text as UTF-8, with no byte-order mark and with "\\n" ending each line."""
    data = decoded(data, encoding, notes).replace("\ufeff", "").encode()
    # pandas would cut a cell short at a NUL, so look for that one in the whole file.
    start = data[:4096]
    if b"\0" in data or len(CONTROL_CHARACTERS.findall(start)) > 2 + MOST_CONTROLS * len(start):
        raise InputError(NOT_TEXT)
    # A writer that translates line ends twice leaves "\r\r\n", and DOS ends a file with \x1a.
    data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")
