"""The bytes of a file, with limits on their size."""

import gzip
import io
import sys
import zlib
from pathlib import Path

from bayesrank._support.errors import InputError
from bayesrank._support.memory import require_memory, size_in_words

MOST_EXPANDED_BYTES = 4 * 10**9
COPIES = 3  # of its text, which reading a file holds at once beside the first
TOO_LARGE = "Save the columns that you need, as Parquet."


def load(path: str) -> bytes:
    """All the bytes of a file, or of standard input for "-", with gzip undone."""
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped to standard input. Pipe a table, or name a file.")
    data = sys.stdin.buffer.read() if path == "-" else _read_file(Path(path))
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as stream, io.BytesIO() as expanded:
            while expanded.write(stream.read(1 << 24)):
                check_expanded(expanded.tell())
            return expanded.getvalue()
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(
            f"The gzip data are cut short or damaged ({error}). Copy the file again."
        ) from error


def check_expanded(size: int) -> None:
    """Refuse a compressed file that would outgrow the limit, or the memory."""
    if size > MOST_EXPANDED_BYTES:
        limit = size_in_words(MOST_EXPANDED_BYTES)
        raise InputError(f"The file expands past the limit of {limit}. {TOO_LARGE}")
    work = f"The file expands to {size_in_words(size)} or more, and reading that"
    require_memory(COPIES * size, work, TOO_LARGE)


def _read_file(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Name the file that holds the table.")
        require_memory(path.stat().st_size, "Reading the file", TOO_LARGE)
        return path.read_bytes()
    except FileNotFoundError as error:
        raise InputError(f"There is no file {str(path)!r}. Check its name and folder.") from error
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
