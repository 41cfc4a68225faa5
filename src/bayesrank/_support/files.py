"""Write a file whole or not at all."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bayesrank._support.errors import InputError

StrPath = str | os.PathLike[str]


@contextmanager
def _explaining(path: StrPath, *faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except faults as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot write {path}: {cause}.") from error


def _target(path: StrPath) -> tuple[Path, bool]:
    """The file to write, and whether it is a pipe or a device, which must not be replaced."""
    # ValueError is for a NUL in the name, and RuntimeError for ~nobody or a loop of links.
    with _explaining(path, OSError, ValueError, RuntimeError):
        target = Path(path).expanduser()
        if target.is_dir():
            raise InputError(f"Cannot write {target}: it is a folder. Give a file name.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {target}: permission denied.")
        is_stream = target.exists() and not target.is_file()
        return (target if is_stream else target.resolve()), is_stream


@contextmanager
def _removed_afterwards(path: Path) -> Iterator[BinaryIO]:
    """Even if the process is told to end, as a batch system does when its time is up."""

    def end(number: int, _: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_ours = threading.current_thread() is threading.main_thread()
    is_ours = is_ours and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    stream = path.open("xb")
    try:
        if is_ours:
            signal.signal(signal.SIGTERM, end)
        with stream:
            yield stream
    finally:
        path.unlink(missing_ok=True)
        if is_ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _scratch_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")


def check_writable(path: StrPath) -> None:
    """Write a trial file, so that long work is not lost to a bad name or a full disk at its end."""
    target, is_stream = _target(path)
    if is_stream:  # a trial would reach its reader
        return
    trial = _scratch_beside(target) if target.exists() else target
    with _explaining(path, OSError), _removed_afterwards(trial) as stream:
        stream.write(b"\n")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a scratch file that replaces `path` only once it is complete."""
    target, is_stream = _target(path)
    with _explaining(path, OSError):
        if is_stream:
            with target.open("wb") as device:
                yield device
            return
        scratch = _scratch_beside(target)
        with _removed_afterwards(scratch) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            stream.close()  # Windows renames no open file
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
