"""Ridge on many more columns than rows, solved in as many columns as rows.

Ridge's solution is a combination of the training rows, once each column is scaled to the same
penalty (Hastie and Tibshirani 2004, Biostatistics 5, 329). Their principal components span it.
"""

from dataclasses import replace

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.lasso.design import Problem, aligned
from modelsel.solvers.lasso.walker import Walker

_MOST_COORDINATES = 1500  # Beyond this, Ctrl-C would have to wait for the decomposition.
_BLOCK_COLUMNS = 2048


def can_narrow(problem: Problem) -> bool:
    n, p = problem.x.shape
    return problem.l1_ratio == 0 and p > 2 * n and n * problem.classes <= _MOST_COORDINATES


class Narrowed:
    """The only fit of a `wide` walker, as a `walker` on its free columns and the components."""

    def __init__(self, wide: Walker, fits: Ints) -> None:
        problem, design, classes = wide.problem, wide.design, wide.problem.classes
        chunks, width, size = design.x.shape
        l2, usable = wide.state.l2[0, ::classes], ~wide.unusable[0, ::classes]
        is_free = np.append(True, ~problem.penalised)
        self.x, self.free = design.x, np.flatnonzero(is_free)
        self.stretch = np.divide(1, l2, out=np.zeros(width), where=usable & (l2 > 0))
        products = np.zeros((chunks * size, chunks * size))
        for start in range(0, width, _BLOCK_COLUMNS):
            some = slice(start, start + _BLOCK_COLUMNS)
            rooted = np.hstack(list(design.x[:, some])) * np.sqrt(self.stretch[some, None])
            products += rooted.T @ rooted
        training = ((design.weights > 0) & (design.fold != fits[0] - 1)).ravel()
        values, vectors = np.linalg.eigh(products[np.ix_(training, training)])
        real = values > 1e-12 * values[-1]
        # Components are given unit variance, for which the solver's tolerances are meant.
        components = np.zeros((real.sum(), len(products)))
        components[:, training] = vectors[:, real].T * np.sqrt(len(values))
        self.to_rows = components / values[real, None]

        first = len(self.free)
        x = aligned(chunks, first + len(components), size)
        x[:, :first] = design.x[:, self.free]
        x[:, first:] = components.reshape(-1, chunks, size).swapaxes(0, 1)
        penalised = np.arange(1, x.shape[1]) >= first
        shape = np.broadcast_to(0.0, (len(problem.y), len(penalised)))
        narrow = replace(problem, x=shape, penalised=penalised, groups=None)
        variance = np.ones((len(design.variance), x.shape[1]))
        design = replace(design, x=x, variance=variance)
        self.walker = Walker(narrow, design, fits, wide.pool, 1, orthogonal=True)
        free, state = np.flatnonzero(is_free.repeat(classes)), self.walker.state
        state.l2[0, len(free) :] = (len(values) / values[real]).repeat(classes)
        state.beta[0, : len(free)] = wide.state.beta[0, free]
        self.walker.unusable[0, : len(free)] = wide.unusable[0, free]

    def widen(self, beta: Floats) -> Floats:
        """From rows of the narrow walker's coordinates to those of the wide one."""
        beta, first = beta.reshape(len(beta), -1, self.walker.problem.classes), len(self.free)
        on_rows = np.tensordot(beta[:, first:], self.to_rows, (1, 0))
        parts = np.split(on_rows.reshape(-1, on_rows.shape[2]), len(self.x), axis=1)
        slopes = sum(part @ chunk.T for part, chunk in zip(parts, self.x, strict=True))
        wide = (slopes * self.stretch).reshape(*on_rows.shape[:2], -1).mT
        wide[:, self.free] = beta[:, :first]
        return wide.reshape(len(beta), -1)
