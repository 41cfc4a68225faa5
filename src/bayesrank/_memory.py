"""Refuse work that cannot fit in memory, before it starts."""

from pathlib import Path

import psutil

from bayesrank._errors import InputError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> int:
    available = int(psutil.virtual_memory().available)
    try:
        return min(available, int(CONTAINER_LIMIT.read_text()))
    except (OSError, ValueError):  # no container, or no limit
        return available


def size_in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):,.0f} MB"


def require_memory(size: float, work: str, remedy: str) -> None:
    if size > 1e8 and size > (available := available_bytes()):
        raise InputError(
            f"{work} needs about {size_in_words(size)} of memory, and "
            f"{size_in_words(available)} is available. {remedy}"
        )
