"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bayesrank._errors import InputError

StrPath = str | os.PathLike[str]


def check_writable(path: StrPath) -> None:
    """Refuse a path that cannot be written, so that long work is not lost at its end."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder. Give a file name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"Cannot write {target}: permission denied.")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a scratch file that replaces `path` only once it is complete."""
    check_writable(path)
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        # A pipe or a device such as /dev/stdout must not be replaced.
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with scratch.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)
