"""The decorator of every compiled loop."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba.core import caching, event


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """``numba.njit(cache=True, nogil=True, **options)``, as ``@kernel`` or ``@kernel(...)``."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(nogil=True, **options)(function)
    try:
        compiled._cache = _DispensableCache(function)  # where cache=True puts numba's own
    except RuntimeError:  # Neither the installation nor the home folder can hold a cache.
        _NOTICE.message = _UNCACHED
    _NOTICE.kernels.add(compiled)
    return compiled


class _DispensableCache(caching.FunctionCache):
    """Files that a crash or a full disk has spoilt cost a compilation, and nothing more."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling damaged bytes can raise almost anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # It reads the index too, which may not have been mended.
            super().save_overload(sig, data)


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
                with suppress(OSError):
                    sys.stderr.write(f"{self.message}\n")
                    sys.stderr.flush()

    def on_end(self, event: Any) -> None:
        """Nothing is left to say."""


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)
