"""The path of any `Likelihood` with one set of slopes, by proximal Newton steps.

The compiled walk is faster, but needs each loss written into it. This serves the ordinal and the
conditional models, with the same scaling, penalties and grid.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.errors import ModelselError
from modelsel.memory import require_memory
from modelsel.solvers.families import Family
from modelsel.solvers.lasso.design import Design, Problem, lay_out
from modelsel.solvers.lasso.path import SATURATED, Path, default_grid, has_levelled, stages
from modelsel.solvers.lasso.quadratic import Penalty, minimum
from modelsel.solvers.lasso.walker import coordinate_penalties
from modelsel.solvers.likelihoods import Likelihood, deviance_at, likelihood
from modelsel.solvers.newton import Point
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import minimise

_MOST_STEPS = 100
MOST_IN_RIDGE = 3000  # columns, all of which share one dense information matrix
# A last step, in standard deviations. What it leaves is about its square.
_SETTLED, _FOLD_SETTLED = 1e-4, 3e-3


@dataclass(eq=False)
class _Fit:
    """Standardised rows, with weights that sum to their share of all. `coef` is the present one."""

    family: Family
    data: Observations
    penalty: Penalty
    usable: Mask
    settled: float
    concavity: float
    known: tuple[Floats, Point] | None = None

    def __post_init__(self) -> None:
        self.watched = np.flatnonzero(self.usable & self.penalty.is_free)
        self.model = self._model(self.watched)
        self.cuts = self.model.slots.cuts
        null = self._model(self.watched[:0])
        self.null_deviance = minimise(null, *null.starts()).deviance
        best = minimise(self.model, *self.model.starts())
        self.coef, self.deviance = best.coef, best.deviance
        self.gradient = self.model.residuals(self.coef) @ self.data.x

    def _model(self, columns: Ints) -> Likelihood:
        return likelihood(self.family, self.data.with_columns(columns))

    def solve(self, level: float, following: float) -> bool:
        """Columns are watched once they pass the strong rule, or break the optimum's condition."""
        wanted = self.penalty.exceeded(self.gradient, max(following, level / 2)) & self.usable
        while True:
            if len(new := np.setdiff1d(np.flatnonzero(wanted), self.watched)):
                self.watched = np.append(self.watched, new)
                require_memory(
                    6 * len(self.watched) ** 2, f"A path of {len(self.watched):,} columns"
                )
                self.model, self.coef = self._model(self.watched), np.pad(self.coef, (0, len(new)))
            converged = self._descend(self.penalty.of(self.watched, self.cuts, level))
            self.gradient = self.model.residuals(self.coef) @ self.data.x
            wanted = self.penalty.exceeded(self.gradient, level) & self.usable
            wanted[self.watched] = False
            if not wanted.any():
                return converged

    def _descend(self, whole: Penalty) -> bool:
        """From where the likelihood was last worked out, if that had the same columns."""
        if self.known is None or len(self.known[0]) < len(self.coef):
            self.known = self.coef, self.model(self.coef)
        self.coef, point = self.known
        for _ in range(_MOST_STEPS):
            step, penalty = self._step(point, whole)
            if np.abs(step).max(initial=0) < self.settled:
                self.coef = self.coef + step
                gain = float(step @ (2 * point.score - point.information @ step))
                self.deviance = point.deviance - gain
                return True
            now = point.deviance / 2 + penalty(self.coef)
            for _ in range(40):
                point = self.model(self.coef + step)
                if point.deviance / 2 + penalty(self.coef + step) <= now + 1e-13:
                    break
                step = step / 2
            else:
                break
            self.coef, self.deviance = self.coef + step, point.deviance
            self.known = self.coef, point
        return False

    def _step(self, point: Point, penalty: Penalty) -> tuple[Floats, Penalty]:
        """To the quadratic model's minimum. MCP's is that of a lasso whose slopes follow it."""
        _, score, information = point
        step, bends = np.zeros(len(score)), self.concavity * information.diagonal()
        for _ in range(_MOST_STEPS if self.concavity else 1):
            start, last = self.coef + step, step
            own = penalty.faded(start, bends)
            step = minimum(information, score - information @ step, start, own) - self.coef
            if np.abs(step - last).max(initial=0) < self.settled / 10:
                break
        return step, own

    def solutions(self, *, relax: bool) -> Floats:
        """The cut-points and every slope; if asked, then also refitted without the penalty."""
        found = np.zeros((1 + relax, self.cuts + len(self.usable)))
        found[0, np.r_[: self.cuts, self.watched + self.cuts]] = self.coef
        if relax:
            used = np.flatnonzero((found[0, self.cuts :] != 0) | self.usable & self.penalty.is_free)
            places = np.r_[: self.cuts, used + self.cuts]
            found[1, places] = minimise(self._model(used), found[0, places], tolerance=1e-12).coef
        return found


def newton_paths(
    family: Family,
    data: Observations,
    problem: Problem,
    penalties: Floats | None,
    fold: Ints | None,
    *,
    relax: bool,
    tick: Callable[[], None],
) -> Iterator[Path]:
    """As `paths` gives them, for the `problem` that was made of this `data`."""
    if problem.l1_ratio == 0 and (width := data.x.shape[1]) > MOST_IN_RIDGE:
        raise ModelselError(
            f"A ridge fit by {family.model_phrase}, which the adaptive lasso needs too, takes up "
            f"to {MOST_IN_RIDGE:,} columns, and these are {width:,}: use the plain lasso, or "
            "thin the candidates with ms.prep.screen."
        )
    n_folds = 0 if fold is None else int(fold.max()) + 1
    fold = np.zeros(len(data), np.intp) if fold is None else fold
    design, top = lay_out(problem, fold, n_folds), 0.0
    whole = replace(data, x=_standardised(design, data.x)).with_weights(
        data.weights / data.weights.sum()
    )
    for number in range(n_folds + 1):
        blocks, l1, l2, unusable = coordinate_penalties(problem, design, number)
        own = whole.take(np.flatnonzero(fold != number - 1)) if number else whole
        settled = _FOLD_SETTLED if number else _SETTLED
        settled /= 100 if problem.concavity else 1  # Its steps shrink only by a steady share.
        fit = _Fit(family, own, Penalty(blocks, l1, l2), ~unusable, settled, problem.concavity)
        if not number:
            lasso = coordinate_penalties(replace(problem, l1_ratio=1.0), design, 0)
            top = Penalty(*lasso[:-1]).largest_level(fit.gradient) / max(problem.l1_ratio, 1e-3)
        grid = default_grid(problem, top) if penalties is None else penalties
        with np.errstate(all="ignore"):
            found, converged = _walk(problem, fit, grid, top, relax, penalties is None, tick)
        penalties = grid[: len(found)]
        yield _collected(problem, design, fit.cuts, penalties, found, converged)


def _standardised(design: Design, x: Floats) -> Floats:
    z = np.array(x, order="F")
    for span, rotation in design.rotations:
        z[:, span] = z[:, span] @ rotation
    z -= design.centre
    z /= design.scale
    return z


def _walk(
    problem: Problem,
    fit: _Fit,
    grid: Floats,
    top: float,
    relax: bool,
    may_end: bool,
    tick: Callable[[], None],
) -> tuple[Floats, Mask]:
    found: list[Floats] = []
    converged, explained, last, has_run_away = [], [], top, False
    for level, wanted in stages(top, grid):
        is_done, last = not has_run_away and fit.solve(level, 2 * level - max(last, level)), level
        if problem.concavity and not (is_done and fit.deviance > SATURATED * fit.null_deviance):
            is_done, has_run_away = False, True
            if may_end and found:
                break
        tick()
        if wanted:
            found.append(fit.solutions(relax=relax))
            converged.append(is_done)
            explained.append(1 - fit.deviance / max(fit.null_deviance, 1e-300))
            if may_end and (top == 0 or has_levelled(problem, explained)):
                break
    return np.array(found), np.array(converged)


def _collected(
    problem: Problem, design: Design, cuts: int, penalties: Floats, found: Floats, converged: Mask
) -> Path:
    """With a column for each linear predictor, which all have the same slopes."""
    is_used = found[..., cuts:].any(axis=(0, 1)) | ~problem.penalised
    for span, _ in design.rotations:
        is_used[span] = True
    columns = np.flatnonzero(is_used)
    beta = np.zeros((*found.shape[:2], 1 + len(columns), max(cuts, 1)))
    beta[..., 0, :cuts], beta[..., 1:, :] = -found[..., :cuts], found[..., cuts + columns, None]
    coef = design.original(beta.swapaxes(0, 1), columns)
    coef[..., 0, cuts:] = 0
    relaxed = coef[1] if len(coef) > 1 else None
    return Path(penalties, columns, coef[0], relaxed, design.spread[columns], converged)


def held_out_deviance(
    path: Path, gammas: Sequence[float], family: Family, held: Observations
) -> tuple[Floats, Floats]:
    """The weight of these rows, and their mean deviance at each gamma and penalty."""
    x, total = held.x[:, path.columns], held.weights.sum(keepdims=True)
    solutions = np.concatenate([path.blend(gamma) for gamma in gammas])
    etas = (family.predictor(x @ coef[1:] + coef[0], held.offset) for coef in solutions)
    losses = np.array(list(map(deviance_at(family, held.response), etas)))
    return total, (losses / total).reshape(1, len(gammas), -1)
