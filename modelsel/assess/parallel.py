"""The one loop over resamples."""

import math
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from time import monotonic
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from modelsel.display.progress import progress
from modelsel.errors import check_jobs
from modelsel.process import caught_warnings, one_thread

Answer = TypeVar("Answer")

_START_UP = 2.5  # seconds that new processes spend on imports, which their help must win back
_HAND_OVER = 1.0  # what must be won by those of a recent call, which joblib keeps for five minutes
_KEPT = 240
_LEAST_TIMED = 0.3
_BATCHES_PER_WORKER = 8
_last_used: dict[int, float] = {}  # when so many local workers last finished


def run(
    work: Callable[[int], Answer], count: int, n_jobs: int | None, label: str, *, then: int = 0
) -> list[Answer]:
    """``[work(0), ..., work(count - 1)]``, the same wherever it is worked out.

    Work starts in this process, and moves to `n_jobs` others (by default one for each core) if
    enough is left to pay for them, counting so many like it that will `then` follow. Another back
    end chosen with `joblib.parallel_config` gets all of it. BLAS has one thread everywhere, since
    its rounding depends on their number.
    """
    from joblib import effective_n_jobs
    from joblib.parallel import LokyBackend, get_active_backend

    check_jobs(n_jobs)
    backend, configured = get_active_backend()
    workers = effective_n_jobs(n_jobs or configured or -1)
    is_local = isinstance(backend, LokyBackend)
    answers: list[Answer] = []
    with progress(count, label) as advance, one_thread(ThreadpoolController()):
        started = monotonic()
        while len(answers) < count and (is_local or workers == 1):
            answers.append(work(len(answers)))
            advance()
            done, elapsed = len(answers), monotonic() - started
            if done == 1:  # The first may have loaded or compiled code, so it is not timed.
                started = monotonic()
            elif _workers_pay(workers, elapsed, done - 1, count - done + then):
                break
        if len(answers) < count:
            batches = _dispatch(work, range(len(answers), count), workers, backend, is_local)
            with (
                caught_warnings(),
                closing(batches),
            ):  # Closing stops the workers, and joblib warns.
                for batch in batches:
                    answers += batch
                    advance(len(batch))
            if is_local:
                _last_used[workers] = monotonic()
    return answers


def _workers_pay(workers: int, elapsed: float, done: int, left: int) -> bool:
    saved = elapsed / done * (left - math.ceil(left / workers))
    are_waiting = monotonic() - _last_used.get(workers, -math.inf) < _KEPT
    return elapsed >= _LEAST_TIMED and saved >= (_HAND_OVER if are_waiting else _START_UP)


def _dispatch(
    work: Callable[[int], Answer], indices: range, workers: int, backend: Any, is_local: bool
) -> Any:
    from joblib import Parallel, delayed
    from joblib.parallel import LokyBackend

    options: dict[str, Any] = {}
    if is_local:
        options = {"backend": LokyBackend(inner_max_num_threads=1), "initializer": _leave_ctrl_c}
    if backend.supports_return_generator:
        options["return_as"] = "generator"
    size = -(-len(indices) // (workers * _BATCHES_PER_WORKER))
    batches = (indices[start : start + size] for start in range(0, len(indices), size))
    parallel = Parallel(workers, batch_size=1, **options)
    with _ctrl_c_held() if is_local else nullcontext():
        results: Iterator[list[Answer]] = parallel(delayed(_batch)(work, each) for each in batches)
    yield from results


def _batch(work: Callable[[int], Answer], indices: range) -> list[Answer]:
    with one_thread(ThreadpoolController()):
        return [work(index) for index in indices]


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Workers born in here inherit the hold, which covers them until `_leave_ctrl_c` runs."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    for tracker in (resource_tracker, loky_tracker):  # Starting either would lift the hold.
        tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _leave_ctrl_c() -> None:
    """The terminal interrupts workers too. The parent ends them, without their tracebacks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
