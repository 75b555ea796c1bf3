"""Refusing work that would not fit in memory, before any of it is done."""

import math
import os
from pathlib import Path

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError

SMALLER_JOB = "use fewer terms, levels or rows"
_ALWAYS_FITS = 1 << 26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # a number of bytes, or "max"


def require_memory(floats: int, what: str) -> None:
    """Refuse what would take over half of the memory, or more than the process may."""
    size = 8 * floats
    if size < _ALWAYS_FITS:
        return
    try:
        if 2 * size > _memory():
            raise MemoryError
        np.empty(size, dtype=np.uint8)  # reserved but never touched, so it costs nothing
    except MemoryError:
        raise ModelselError(
            f"{what} needs {size / 1e9:,.1f} GB, too much for this computer's memory; "
            f"{SMALLER_JOB}."
        ) from None


def _memory() -> float:
    """In bytes. Windows needs no figure, since it refuses to reserve more than it has."""
    if not hasattr(os, "sysconf"):
        return math.inf
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = _CONTAINER_LIMIT.read_bytes().strip() if _CONTAINER_LIMIT.is_file() else b""
    return min(installed, int(limit)) if limit.isdigit() else installed


def repeated(counts: Floats, width: int) -> Ints:
    """Each position as often as it counts, for what can only be learned from single rows."""
    total = int(counts.sum())
    require_memory(total * (width + 1), f"Learning from {total:,} counted rows one by one")
    return np.repeat(np.arange(len(counts)), counts.astype(np.intp))
