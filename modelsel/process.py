"""Settings that the whole process shares, borrowed so that threads leave them as they were.

A context that saves a setting and puts it back is not enough. Of two that overlap, the second
saves the first's change, and may be the last to put it back.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_LOCK = threading.RLock()
_CATCHING = ExitStack()
_listeners: list[tuple[int, list[Warning]]] = []


@contextmanager
def one_thread(pools: Any) -> Iterator[None]:
    """Limit the libraries of a `ThreadpoolController`. Only whoever lowers a limit raises it."""
    with _LOCK:
        wide = [each.filepath for each in pools.lib_controllers if each.num_threads != 1]
        limit = pools.select(filepath=wide).limit(limits=1).__enter__()
    try:
        yield
    finally:
        with _LOCK:
            limit.__exit__(None, None, None)


@contextmanager
def caught_warnings() -> Iterator[list[Warning]]:
    """Collect this thread's warnings in place of showing them.

    The first thread in changes Python's filters, and the last one out restores them.
    """
    listener: tuple[int, list[Warning]] = (threading.get_ident(), [])
    with _LOCK:
        if not _listeners:
            _CATCHING.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = _collect
        _listeners.append(listener)
    try:
        yield listener[1]
    finally:
        with _LOCK:
            _listeners[:] = [each for each in _listeners if each is not listener]
            if not _listeners:
                _CATCHING.close()


def _collect(message: Any, *_: Any, **__: Any) -> None:
    """A thread that is not listening is taken for a helper of the latest that is."""
    with _LOCK:
        own = [each for each in _listeners if each[0] == threading.get_ident()]
        for _thread, caught in (own or _listeners)[-1:]:
            caught.append(message)
