"""Refusing work that would not fit in memory, before any of it is done."""

import os

import numpy as np

from modelsel.errors import ModelselError

SMALLER_JOB = "use fewer terms, levels or rows"
_ALWAYS_FITS = 1 << 26


def require_memory(floats: int, what: str) -> None:
    """Refuse what would take over half of the memory, or more than the process may."""
    size = 8 * floats
    if size < _ALWAYS_FITS:
        return
    try:
        has_figure = hasattr(os, "sysconf")
        if has_figure and 2 * size > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
            raise MemoryError
        np.empty(size, dtype=np.uint8)  # reserved but never touched, so it costs nothing
    except MemoryError:
        raise ModelselError(
            f"{what} needs {size / 1e9:,.1f} GB, too much for this computer's memory; "
            f"{SMALLER_JOB}."
        ) from None
