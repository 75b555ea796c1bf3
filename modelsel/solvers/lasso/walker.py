"""The state of several fits as they move from one penalty to the next."""

from concurrent.futures import Executor, wait

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.interruptible import aside
from modelsel.solvers.lasso import kernels
from modelsel.solvers.lasso.cox import risk_sets
from modelsel.solvers.lasso.design import FAMILIES, Design, Problem, aligned

# The size of a last step, in standard deviations. Folds only lend their held-out loss.
_TOLERANCE, _FOLD_TOLERANCE = 1e-7, 5e-5
_compiled: set[tuple[bool | None, ...]] = set()


class Walker:
    """Fits numbered as in `Design`. Penalties are on the scale of the data, as glmnet's are.

    `orthogonal` says that the columns are uncorrelated, which suits coordinate descent.
    """

    def __init__(
        self,
        problem: Problem,
        design: Design,
        fits: Ints,
        pool: Executor | None,
        threads: int,
        *,
        orthogonal: bool = False,
    ) -> None:
        self.problem, self.design, self.pool, self.threads = problem, design, pool, threads
        self.unit = 1 / design.weights.sum() if problem.family == "poisson" else design.y_scale
        starts = _block_starts(problem)
        widths = np.diff(starts, append=(problem.x.shape[1] + 1) * problem.classes)
        method, room, shift = _plan(problem, design, orthogonal=orthogonal)
        self.pivots = method == kernels.PIVOT or None
        self.descends = method != kernels.PIVOT or None
        has_ridge_in_factor = problem.l1_ratio < 1 and method == kernels.PIVOT
        self.data = kernels.Data(
            family=FAMILIES.index(problem.family),
            method=method,
            classes=problem.classes,
            exact=problem.family == "gaussian" and not (has_ridge_in_factor or problem.concavity),
            enough=0.0,
            concavity=float(problem.concavity),
            x=design.x,
            y=design.y,
            weights=design.weights,
            offset=design.offset,
            fold=design.fold,
            grams=design.grams[fits] if len(design.grams) else design.grams,
            width=np.repeat(widths, widths),
            everything=np.arange(widths.sum()),
            halt=np.zeros(1, bool),
        )
        l1, l2, self.unusable = _penalty_factors(problem, design, fits, starts, widths)
        self.state = _blank_state(l1, l2, design.y.shape, room, shift)
        if problem.family == "gaussian":  # Its curvature never changes.
            variance = design.variance[fits, :-1] * design.share[fits, None]
            self.state.bend[:, 1:] = problem.concavity * variance
        self.state.status["held_out"] = fits - 1
        # Noise may be far below an outcome's spread, and descent's steps fall short of Newton's.
        fold_tolerance = _FOLD_TOLERANCE / (10 if problem.family == "gaussian" else 1)
        tolerance = np.where(fits == 0, _TOLERANCE, fold_tolerance)
        self.tolerance = tolerance / (1 if method == kernels.PIVOT else 5)
        self.state.beta[:, : problem.classes] = _first_intercepts(problem)
        self.cox = risk_sets(problem, design, fits)
        self.all = np.arange(len(fits))

    def restart(self, fits: Ints, allowed: Mask | bool) -> None:
        """Confine these fits to the allowed coordinates, and forget all but their coefficients."""
        state = self.state
        state.barred[fits] = self.unusable[fits] | ~np.asarray(allowed)
        state.beta[state.barred] = 0
        state.step[fits] = 0
        for f in fits:
            used = np.flatnonzero(state.beta[f])
            state.watched[f, : len(used)] = used
            state.status["n_watched"][f] = len(used)
        for field, value in (("stage", kernels.CHECK), ("stale", 1), ("size", 0)):
            state.status[field][fits] = value

    def solve(self, fits: Ints, penalty: float, following: float) -> None:
        """Solve these fits at `penalty`, and get ready for the `following` one."""
        # A heavy ridge makes every step small, however far the gradient is from zero.
        ridge = penalty / self.unit * (1 - self.problem.l1_ratio)
        self.state.status["tolerance"] = self.tolerance / max(ridge, 1)
        self._run(fits, penalty, following)
        while len(cramped := fits[self.state.status["stage"][fits] == kernels.CRAMPED]):
            more = self.state.hessian.shape[1] // 2
            hessian = np.pad(self.state.hessian, [(0, 0), (0, more), (0, more)])
            self.state = self.state._replace(hessian=hessian)
            self.restart(cramped, ~self.state.barred[cramped])
            self._run(cramped, penalty, following)

    def _run(self, fits: Ints, penalty: float, following: float) -> None:
        methods = self.pivots, self.descends, self.problem.concavity > 0 or None
        levels = penalty / self.unit, (2 * following - penalty) / self.unit, *methods, self.cox
        variant = *methods, self.cox is None
        if variant not in _compiled:  # With no fits, this only compiles or loads the kernel.
            aside(kernels.solve, self.data, self.state, fits[:0].copy(), fits[:0].copy(), *levels)
            _compiled.add(variant)
        if self.pool is None:
            kernels.solve(self.data, self.state, fits, fits.copy(), *levels)
            return
        teams = [fits[i :: self.threads].copy() for i in range(min(self.threads, len(fits)))]
        try:
            jobs = [
                self.pool.submit(kernels.solve, self.data, self.state, team, team.copy(), *levels)
                for team in teams
            ]
            while wait(jobs, timeout=0.2).not_done:  # Windows cannot interrupt an endless wait.
                pass
            for job in jobs:
                job.result()
        except BaseException:
            self.data.halt[0] = True
            raise

    def largest_penalty(self) -> float:
        """The lasso penalty at which the first block would enter the first fit."""
        starts = _block_starts(self.problem)
        norms = np.sqrt(np.add.reduceat(self.state.gradient[0] ** 2, starts))
        factors = _block_factors(self.problem, self.design, self.all[:1], starts)[0][0]
        free = factors > 0
        return float(np.max(norms[free] / factors[free], initial=0) * self.unit)


def _blank_state(
    l1: Floats, l2: Floats, rows: tuple[int, ...], room: int, shift: int
) -> kernels.State:
    (fits, coordinates), (_, classes, chunk_size) = l1.shape, rows
    return kernels.State(
        status=np.zeros(fits, kernels.STATUS),
        beta=np.zeros(l1.shape),
        gradient=np.zeros(l1.shape),
        step=np.zeros(l1.shape),
        aimed=np.zeros(l1.shape),
        l1=l1,
        l2=l2,
        bend=np.zeros(l1.shape),
        barred=np.zeros(l1.shape, bool),
        watched=np.zeros(l1.shape, np.int64),
        members=np.zeros(l1.shape, np.int64),
        is_member=np.zeros(l1.shape, bool),
        hessian=np.zeros((fits, room, room)),
        curvature=aligned(fits, *rows),
        rows=aligned(fits, classes + 1, chunk_size),
        work=np.zeros((fits, 3, coordinates)),
        picked=np.zeros(l1.shape, np.int64),
        shift=np.zeros((fits, 2, shift)),
    )


def bytes_per_fit(problem: Problem, design: Design) -> int:
    """About how much memory one fit of a `Walker` takes."""
    _, room, shift = _plan(problem, design)
    coordinates = (problem.x.shape[1] + 1) * problem.classes
    copies = 1 if problem.follow_up is None else kernels.COX_ROWS + 4
    return 8 * (room**2 + 2 * shift + copies * design.y.size + 16 * coordinates)


def _plan(problem: Problem, design: Design, *, orthogonal: bool = False) -> tuple[int, int, int]:
    """The method for the quadratic model, the order of its Hessian and the length of its shift."""
    n, p = problem.x.shape
    coordinates = (p + 1) * problem.classes
    is_sparse = problem.l1_ratio >= 0.1
    # A lasso uses at most n columns. A penalty that needs more gets them as it goes.
    room = min(coordinates, (n + 32) * problem.classes)
    is_small = coordinates <= 256 and not orthogonal
    if (is_sparse or is_small) and len(_block_starts(problem)) == coordinates:
        return kernels.PIVOT, room, 0
    if is_sparse or p <= n:
        return kernels.DESCEND, room, coordinates
    return kernels.DESCEND_ROWS, 0, design.weights.size * (problem.classes + 1)


def _block_starts(problem: Problem) -> Ints:
    """The first coordinate of each block. A group spans its columns in all classes."""
    starts = np.ones((problem.x.shape[1] + 1, problem.classes), bool)
    if problem.groups is not None:
        starts[1:][problem.penalised, 1:] = False
        for span in problem.spans():
            starts[1:][span][1:] = False
    return np.flatnonzero(starts)


def _block_factors(
    problem: Problem, design: Design, fits: Ints, starts: Ints
) -> tuple[Floats, Floats, Floats]:
    """Per fit and block: the factor on the norm, that on its square, and the total variance.

    Scaling a column's penalty by its spread in a fold is the same as standardising afresh.
    """
    variance = np.column_stack([np.ones(len(fits)), design.variance[fits, :-1]])
    total = np.add.reduceat(variance.repeat(problem.classes, axis=1), starts, axis=1)
    widths = np.diff(starts, append=variance.shape[1] * problem.classes)
    columns = np.maximum(widths // problem.classes, 1)
    total *= columns / widths
    factor = np.pad(problem.factors_of(fits), ((0, 0), (1, 0)))
    factor = factor[:, starts // problem.classes] * design.share[fits, None]
    return factor * np.sqrt(total), factor * total / columns, total


def _penalty_factors(
    problem: Problem, design: Design, fits: Ints, starts: Ints, widths: Ints
) -> tuple[Floats, Floats, Mask]:
    l1, l2, variance = _block_factors(problem, design, fits, starts)
    if problem.family == "gaussian":
        spread = np.sqrt(design.variance[fits, -1:])
        l2 /= np.where(spread > 0, spread, 1)
    unusable = variance == 0
    unusable[:, : problem.classes] = not problem.intercept or problem.family == "cox"
    ratio = problem.l1_ratio
    return (
        (l1 * ratio).repeat(widths, axis=1),
        (l2 * (1 - ratio)).repeat(widths, axis=1),
        unusable.repeat(widths, axis=1),
    )


def coordinate_penalties(
    problem: Problem, design: Design, fit: int
) -> tuple[Ints, Floats, Floats, Mask]:
    """For each column in one fit: its block, its two factors, and whether it is unusable."""
    starts = _block_starts(problem)
    widths = np.diff(starts, append=problem.x.shape[1] + 1)
    l1, l2, unusable = _penalty_factors(problem, design, np.array([fit]), starts, widths)
    return starts.repeat(widths)[1:], l1[0, 1:], l2[0, 1:], unusable[0, 1:]


def _first_intercepts(problem: Problem) -> Floats | float:
    if problem.family in ("gaussian", "cox") or not problem.intercept:
        return 0.0
    weights = problem.weights / problem.weights.sum()
    mean = np.maximum(problem.outcomes() @ weights, 1e-12)
    if problem.family == "binomial":
        mean /= np.maximum(1 - mean, 1e-12)
    return np.log(mean) - weights @ problem.offset
