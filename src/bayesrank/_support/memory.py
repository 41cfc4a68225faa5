"""Refuse work that cannot fit in memory, before it starts."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from bayesrank._support.errors import InputError

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of cgroups: the limit's file, the usage's, and the prefix of whole-tree counts.
VERSION_1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
VERSION_2 = ("memory.max", "memory.current", "")


def _room_in(group: Path, limit: str, usage: str, prefix: str) -> int:
    room = int((group / limit).read_text()) - int((group / usage).read_text())
    with contextlib.suppress(OSError):  # cached files count as used, but give way when needed
        counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        room += sum(int(counts.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return room


def _room_in_cgroups() -> Iterator[int]:
    """For the process's own group and each above it: SLURM limits the job, not its steps."""
    if not MEMBERSHIPS.exists():
        return
    for line in MEMBERSHIPS.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        own = PurePosixPath(name.lstrip("/"))
        for group in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):  # not mounted here, or no limit
                files = VERSION_1 if controllers else VERSION_2
                yield _room_in(CGROUPS / controllers / group, *files)


def _room_in_address_space() -> Iterator[int]:
    """Under `ulimit -v`, which Grid Engine sets."""
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            yield limit - process.memory_info().vms


def available_bytes() -> int:
    free = int(psutil.virtual_memory().available)
    return max(0, min([free, *_room_in_cgroups(), *_room_in_address_space()]))


def size_in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):,.0f} MB"


def require_memory(size: float, work: str, remedy: str) -> None:
    if size > 1e8 and size > (available := available_bytes()):
        raise InputError(
            f"{work} needs about {size_in_words(size)} of memory, and "
            f"{size_in_words(available)} is available. {remedy}"
        )
