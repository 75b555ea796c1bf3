"""The decorator of every compiled loop."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """``numba.njit(cache=True, nogil=True, **options)``, as ``@kernel`` or ``@kernel(...)``."""
    if function is None:
        return partial(kernel, **options)
    try:
        compiled = numba.njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # Neither the installation nor the home folder can hold a cache.
        compiled = numba.njit(nogil=True, **options)(function)
        _NOTICE.message = _UNCACHED
    _NOTICE.kernels.add(compiled)
    return compiled


_CACHED = "Compiling modelsel's solvers. This happens once per installation."
_UNCACHED = "Compiling modelsel's solvers. To keep them, set NUMBA_CACHE_DIR to a writable folder."


class _Notice(event.Listener):
    """Explains the first pause. numba sends this event only when its cache has missed."""

    def __init__(self) -> None:
        self.kernels: set[object] = set()
        self.message = _CACHED
        in_document = "QUARTO_FIG_FORMAT" in os.environ
        self.silent = in_document or sys.stderr is None

    def on_start(self, event: Any) -> None:
        if not self.silent and event.data["dispatcher"] in self.kernels:
            self.silent = True
            if multiprocessing.parent_process() is None:
                sys.stderr.write(f"{self.message}\n")
                sys.stderr.flush()

    def on_end(self, event: Any) -> None:
        """Nothing is left to say."""


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)
