"""Work on blocks of rows that stay in the processor's cache, and who shares it between cores.

BLAS shares out a wide matrix's products well. On a narrow one its threads mostly wait for each
other, several times over on a busy machine, so there it gets one and the blocks are shared out.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np

from modelsel.arrays import Floats
from modelsel.process import one_thread

Part = TypeVar("Part")

_WIDEST_BY_ROWS = 16
_BLOCK_CELLS = 1 << 18
_WIDE_ROWS, _FEWEST_ROWS = 1024, 256
_MOST_PRODUCTS = 1 << 33
_BLOCKS_WORTH_THREADS = 6
_NARROW = 128  # columns
_WORTH_SHARING = 1 << 28  # multiplications in a matrix's cross-products: a few milliseconds
_UNSHARED_CELLS = 1 << 13  # BLAS keeps so small a matrix to one thread by itself
_MOST_THREADS = 4  # more would only queue for the interpreter


def cores() -> int:
    """How many cores this process may use. A worker of `validate` already has its share."""
    return 1 if multiprocessing.parent_process() else os.cpu_count() or 1


def blas_suited_to(matrix: Floats) -> AbstractContextManager[Any]:
    """A context in which BLAS has one thread, if `matrix` is narrow or not large."""
    is_large = matrix.shape[1] > _NARROW and matrix.size * matrix.shape[1] > _WORTH_SHARING
    if is_large or matrix.size < _UNSHARED_CELLS:
        return nullcontext()
    return one_blas_thread()


def one_blas_thread() -> AbstractContextManager[Any]:
    """A context in which rounding does not depend on the number of cores."""
    return one_thread(_blas())


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Blocks that fill the cache or, if wide, that BLAS is done with in time to hear Ctrl-C."""
    width = max(n_columns, 1)
    size = max(_BLOCK_CELLS // width, min(_WIDE_ROWS, _MOST_PRODUCTS // width**2), _FEWEST_ROWS)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def over_blocks(work: Callable[[slice], Part], n_rows: int, n_columns: int) -> Iterable[Part]:
    """`work` of each block, in order, so that sums do not depend on the number of threads."""
    blocks = row_blocks(n_rows, n_columns)
    if len(blocks) < _BLOCKS_WORTH_THREADS or n_columns > _NARROW or cores() == 1:
        return map(work, blocks)
    return shared_out(work, blocks)


def shared_out(work: Callable[[Any], Part], items: Sequence[Any]) -> list[Part]:
    """`work` of each item, in order, on as many threads as are of use."""
    if (threads := min(cores(), _MOST_THREADS, len(items))) <= 1:
        return list(map(work, items))
    context = copy_context()  # NumPy keeps its error settings there
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda item: context.copy().run(work, item), items))


def in_step(jobs: Sequence[Iterator[None]], tick: Callable[[int], None]) -> None:
    """Run jobs of equally many steps, a few at a time. Ctrl-C is heard between steps."""
    threads, context = min(cores(), _MOST_THREADS, len(jobs)), copy_context()

    def step(job: Iterator[None]) -> bool:
        return context.copy().run(next, job, True) is None

    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(jobs), threads):
            few = jobs[start : start + threads]
            while done := sum((pool.map if len(few) > 1 else map)(step, few)):
                tick(done)


def over_columns(work: Callable[[slice], None], n_rows: int, n_columns: int) -> None:
    """`work` on a share of a tall matrix's columns for each core, or on all of a small one's."""
    if n_rows * n_columns < _BLOCKS_WORTH_THREADS * _BLOCK_CELLS or (count := cores()) == 1:
        work(slice(None))
        return
    size = -(-n_columns // min(count, _MOST_THREADS))
    with ThreadPoolExecutor(min(count, _MOST_THREADS)) as pool:
        list(pool.map(work, (slice(at, at + size) for at in range(0, n_columns, size))))


def matvec(matrices: Floats, vectors: Floats) -> Floats:
    """A product for each of a stack. NumPy has this and `vecmat` from version 2.2."""
    return (matrices @ vectors[..., None])[..., 0]


def vecmat(vectors: Floats, matrices: Floats) -> Floats:
    return (vectors[..., None, :] @ matrices)[..., 0, :]


def block_gram(z: Floats, weights: Floats) -> Floats:
    rooted = z * np.sqrt(weights)[:, None]
    return np.dot(rooted.T, rooted)


def weighted_gram(z: Floats, weights: Floats) -> Floats:
    """z' W z, for weights that are not negative."""
    if z.size <= _BLOCK_CELLS and z.shape[1] <= _NARROW:
        return block_gram(z, weights)
    parts = over_blocks(lambda rows: block_gram(z[rows], weights[rows]), *z.shape)
    return sum(parts, np.zeros((z.shape[1], z.shape[1])))


def by_rows(x: Floats, matrix: Floats) -> Floats:
    """``x @ matrix``, in which equal rows give equal results, and so stay tied in an AUC.

    BLAS rounds a row by its place in a block, unless the product is wide.
    """
    if not 0 < matrix.shape[1] <= _WIDEST_BY_ROWS:
        return x @ matrix
    columns = np.ascontiguousarray(matrix.T)
    return np.array([np.einsum("ij,j->i", x, column) for column in columns]).T
