"""Solutions along a grid of penalties, for all rows and for each fold's training rows.

The grid and the rules that end it are those of Friedman, Hastie and Tibshirani's glmnet, or for
MCP those of Breheny and Huang's ncvreg.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import entr

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.lasso import kernels
from modelsel.solvers.lasso.cox import saturated_loss
from modelsel.solvers.lasso.design import Design, Problem, lay_out
from modelsel.solvers.lasso.narrow import Narrowed, can_narrow
from modelsel.solvers.lasso.walker import Walker, bytes_per_fit

GRID_SIZE = 100
_WORTH_THREADS = 1_000_000  # multiplications in a pass over the rows
_LEAST_MEMORY = 2**26
_SEPARATED = 0.01  # A row on the wrong side costs log 2; this share of that proves there is none.
SATURATED = 0.01  # of the null deviance, at which ncvreg gives up


@dataclass(frozen=True, eq=False)
class Path:
    """One fit's solutions, on the scale of the data, for the columns that it ever uses."""

    penalties: Floats
    columns: Ints
    coef: Floats  # penalties, intercept then columns, classes
    relaxed: Floats | None  # the same models refitted without the penalty
    spread: Floats  # of each column in all rows
    converged: Mask
    held_out_mse: Floats | None = None  # where cross-products give it without the rows

    @property
    def nonzero(self) -> Ints:
        """How many columns each solution uses, in any class."""
        return self.coef[:, 1:].any(axis=2).sum(axis=1)

    def blend(self, gamma: float) -> Floats:
        """`gamma` of the penalised solutions, and the rest of their refits."""
        if self.relaxed is None:
            return self.coef
        return gamma * self.coef + (1 - gamma) * self.relaxed


def paths(
    problem: Problem,
    penalties: Floats | None = None,
    fold: Ints | None = None,
    *,
    relax: bool = False,
    threads: int = 1,
    tick: Callable[[], None] = lambda: None,
) -> Iterator[Path]:
    """The path for all rows, then the one that leaves out each fold 0, 1, ... in turn.

    `penalties` must decrease; left out, they are chosen on all rows. `tick` is called after each.
    """
    n_folds = 0 if fold is None else int(fold.max()) + 1
    design = lay_out(problem, np.zeros(len(problem.y), int) if fold is None else fold, n_folds)
    n, p = problem.x.shape
    memory = max(problem.x.nbytes // 2, _LEAST_MEMORY // (8 if n > 10 * p else 1))
    narrows = can_narrow(problem) and not relax
    together = 1 if narrows else max(memory // bytes_per_fit(problem, design), threads, 2)
    large = problem.x.size * problem.classes**2 * min(n_folds + 1, 10) > _WORTH_THREADS
    top = 0.0
    # Large jobs run off the main thread even when alone, which leaves it free for Ctrl-C.
    with ThreadPoolExecutor(threads) if large else nullcontext() as pool:
        for fits in np.array_split(np.arange(n_folds + 1), -(-(n_folds + 1) // together)):
            walker = Walker(problem, design, fits, pool, threads)
            if relax:  # One kernel with both methods compiles faster than one for each.
                walker.pivots = True
            null_loss = _fit_unpenalised(walker)
            if problem.concavity and problem.family in ("binomial", "multinomial"):
                walker.data = walker.data._replace(enough=SATURATED * null_loss)
            top = top if fits[0] else walker.largest_penalty() / max(problem.l1_ratio, 1e-3)
            grid = default_grid(problem, top)
            grid, baseline = (grid, null_loss) if penalties is None else (penalties, None)
            walk = partial(_walk, grid=grid, top=top, null_loss=baseline, tick=tick)
            if narrows:
                steps = _widened(Narrowed(walker, fits), walk)
            else:
                steps = walk(walker, _relaxer(walker, fits) if relax else None)
            del walker  # or two teams' rows would be in memory at once
            penalties = grid[: len(steps)]
            yield from _collect(problem, design, fits, penalties, steps)


def default_grid(problem: Problem, top: float) -> Floats:
    n, p = problem.x.shape
    least = (0.001 if n > p else 0.05) if problem.concavity else 0.01 if n < p else 1e-4
    return top * np.geomspace(1, least, GRID_SIZE)


def _fit_unpenalised(walker: Walker) -> float:
    """Fit what has no penalty. Returns the first fit's loss with an intercept alone."""
    problem = walker.problem
    walker.restart(walker.all, walker.data.everything < problem.classes)
    walker.solve(walker.all, 0.0, 0.0)
    null_loss = float(walker.state.status["loss"][0])
    free = np.append(True, ~problem.penalised).repeat(problem.classes)
    # The grid starts from the gradient at a restart, so the last restart must find nothing to do.
    fits = walker.all
    for _ in range(4):
        walker.restart(fits, free)
        walker.solve(fits, 0.0, 0.0)
        status, fits = walker.state.status[0], fits[:1]
        if status["passes"] == 1 and status["size"] < 1e-13:
            break
    return null_loss


@dataclass(frozen=True)
class _Step:
    """The coordinates that any fit uses at one penalty, and their values (kinds, fits, used)."""

    used: Ints
    values: Floats
    stages: Ints


def _walk(
    walker: Walker,
    relaxer: Walker | None,
    grid: Floats,
    top: float,
    null_loss: float | None,
    tick: Callable[[], None],
) -> list[_Step]:
    """Given a `null_loss`, the walk ends once the loss has levelled off."""
    problem, state = walker.problem, walker.state
    least_loss = _saturated_loss(walker)
    steps: list[_Step] = []
    explained: list[float] = []
    walker.restart(going := walker.all, True)
    for (penalty, wanted), (following, _) in pairwise([*stages(top, grid), (grid[-1], False)]):
        walker.solve(going, penalty, following)
        tick()
        if problem.concavity:  # Without a penalty on large effects, a fit can run away for good.
            if walker.data.enough:
                state.status["stage"][~(state.status["loss"] >= walker.data.enough)] = (
                    kernels.FAILED
                )
            going = np.flatnonzero(state.status["stage"] == kernels.DONE)
            if null_loss is not None and steps and 0 not in going:
                break
        if not wanted:
            continue
        # Near a perfect ordering, Cox's hazards leave the kernel's range before the path levels.
        if steps and null_loss and walker.cox and state.status["stage"][0] == kernels.FAILED:
            break
        kinds = [state.beta] if relaxer is None else [state.beta, _relax(relaxer, walker, top)]
        values = np.array(kinds)
        used = np.flatnonzero(values.any(axis=(0, 1)))
        reached = np.maximum(state.status["stage"], (relaxer or walker).state.status["stage"])
        steps.append(_Step(used, values[:, :, used], reached))
        if null_loss is not None:
            loss = state.status["loss"][0]
            explained.append((null_loss - loss) / max(null_loss - least_loss, 1e-300))
            if top == 0 or has_levelled(problem, explained):
                break
    return steps


def _widened(narrow: Narrowed, walk: Callable[[Walker, None], list[_Step]]) -> list[_Step]:
    steps = walk(narrow.walker, None)
    beta = np.zeros((len(steps), narrow.walker.state.beta.size))
    for row, step in zip(beta, steps, strict=True):
        row[step.used] = step.values.ravel()
    return [
        _Step(np.flatnonzero(row), row[row != 0][None, None], step.stages)
        for row, step in zip(narrow.widen(beta), steps, strict=True)
    ]


def stages(top: float, grid: Floats) -> Iterator[tuple[float, bool]]:
    """The grid, with stepping stones in its wide gaps, since a warm start must be near."""
    last = top
    for penalty in grid.tolist():
        while (last := 0.6 * last) > max(penalty, 1e-6 * top):
            yield last, False
        last = min(penalty, top)
        yield penalty, True


def has_levelled(problem: Problem, explained: list[float]) -> bool:
    if len(explained) < 5:
        return False
    now, family = explained[-1], problem.family
    if problem.concavity:  # MCP's loss is level between one column's entry and the next.
        return now > (0.99 if family == "cox" else 0.999)
    if family == "cox":
        return now > 0.99 or now - explained[-5] < 1e-3 * now
    if family == "poisson":
        return now > 0.999 or now - explained[-5] < 1e-4 * now
    return now > 0.999 or now - explained[-2] < 1e-5 * (now if family == "gaussian" else 1)


def _saturated_loss(walker: Walker) -> float:
    data, family = walker.data, walker.problem.family
    if family == "cox":
        return saturated_loss(walker.problem)
    if family in ("gaussian", "multinomial"):
        return 0.0
    losses = (entr(y) + (entr(1 - y) if family == "binomial" else y) for y in data.y)
    return float(sum(map(np.vdot, data.weights, losses)))


def _relaxer(walker: Walker, fits: Ints) -> Walker:
    plain = replace(walker.problem, groups=None, l1_ratio=1.0)
    relaxer = Walker(plain, walker.design, fits, walker.pool, walker.threads)
    relaxer.descends = walker.descends
    if plain.family in ("binomial", "multinomial"):
        lightest = float(plain.weights.min() / plain.weights.sum())
        relaxer.data = relaxer.data._replace(enough=_SEPARATED * lightest)
    return relaxer


def _relax(relaxer: Walker, walker: Walker, top: float) -> Floats:
    """Refit the columns in use. A trace of penalty keeps separated classes finite."""
    problem, beta = walker.problem, walker.state.beta
    in_use = beta.reshape(len(beta), -1, problem.classes).any(axis=2)
    in_use |= np.append(True, ~problem.penalised)
    allowed = in_use.repeat(problem.classes, axis=1) & ~relaxer.unusable
    unsolved = relaxer.state.status["passes"] == 0
    changed = np.flatnonzero((allowed == relaxer.state.barred).any(axis=1) | unsolved)
    if len(changed):
        far = changed[relaxer.state.status["loss"][changed] < relaxer.data.enough]
        relaxer.state.beta[far] = beta[far]
        relaxer.restart(changed, allowed[changed])
        relaxer.solve(changed, 1e-9 * top * max(problem.l1_ratio, 1e-3), 0.0)
    return relaxer.state.beta


def _collect(
    problem: Problem, design: Design, fits: Ints, penalties: Floats, steps: list[_Step]
) -> Iterator[Path]:
    classes, free = problem.classes, np.append(True, ~problem.penalised)
    used = np.concatenate([step.used for step in steps])
    numbers = np.repeat(np.arange(len(steps)), [len(step.used) for step in steps])
    values = np.concatenate([step.values for step in steps], axis=-1)
    converged = np.array([step.stages for step in steps]) == kernels.DONE
    for index, fit in enumerate(fits):
        own = values[:, index].any(axis=0)
        column, kind = np.divmod(used[own], classes)
        is_used = free.copy()
        is_used[column] = True
        for span, _ in design.rotations:
            is_used[1:][span] = True
        kept = np.flatnonzero(is_used)
        beta = np.zeros((len(values), len(steps), len(kept), classes))
        beta[:, numbers[own], np.searchsorted(kept, column), kind] = values[:, index, own]
        mse = design.held_out_mse(fit, beta[0, ..., 0], kept) if fit else None
        columns = kept[1:] - 1
        coef = design.original(beta, columns)
        coef[:, :, 0] *= problem.follow_up is None
        if classes > 1:  # Only differences between classes matter, where no penalty decides.
            coef[:, :, free[kept]] -= coef[:, :, free[kept]].mean(axis=-1, keepdims=True)
            coef[1:] -= coef[1:].mean(axis=-1, keepdims=True)
        relaxed = coef[1] if len(coef) > 1 else None
        spread = design.spread[columns]
        yield Path(penalties, columns, coef[0], relaxed, spread, converged[:, index], mse)
