"""Bytes become text."""

import math
import re

import charset_normalizer

from bayesrank._support.errors import InputError
from bayesrank._support.notes import Log

NARROW = ["ascii", "utf_8", "cp1252"]
ANY_WIDTH = [*NARROW, "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# A table has too much punctuation to pass for prose, so no candidate is too messy.
JUDGING = {"threshold": math.inf, "steps": 1, "chunk_size": 4096, "preemptive_behaviour": False}
CONTROL_CHARACTERS = re.compile(rb"[\x02-\x08\x0e-\x19]")
NOT_TEXT = (
    "The file holds binary data, or text in an unusual encoding. Save the table as CSV or, if it "
    "is text, give its encoding with --encoding."
)


def decoded(data: bytes, encoding: str | None, notes: Log, among: list[str] = ANY_WIDTH) -> str:
    """The text in the user's encoding, or else in the likeliest."""
    if encoding is not None:
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"Cannot read the text with --encoding {encoding} ({error}). Give the file's "
                "encoding, such as utf-8, cp1252 or utf-16."
            ) from error
    match = charset_normalizer.from_bytes(data, cp_isolation=among, **JUDGING).best()  # type: ignore[arg-type]
    if match is None:
        raise InputError(NOT_TEXT)
    if match.encoding not in ("ascii", "utf_8"):
        name = match.encoding.upper().replace("_", "-").replace("CP", "Windows-")
        notes.add(f"Read the text as {name}. --encoding sets another.")
    return str(match)


def normalised(data: bytes, encoding: str | None, notes: Log) -> bytes:
    """The file's text as UTF-8, with no byte-order mark and with "\\n" ending each line."""
    data = decoded(data, encoding, notes).replace("\ufeff", "").encode()
    # pandas would cut a cell short at a NUL, so look for that one in the whole file.
    if b"\0" in data or CONTROL_CHARACTERS.search(data, 0, 4096):
        raise InputError(NOT_TEXT)
    # A writer that translates line ends twice leaves "\r\r\n", and DOS ends a file with \x1a.
    data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")
