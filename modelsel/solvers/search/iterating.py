"""Newton's method as searches need it: from a neighbouring model, and keeping its last iterate.

Coefficients run column by column, and within a column equation by equation.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints
from modelsel.solvers.families import Family
from modelsel.solvers.regression import Solution
from modelsel.solvers.search.geometry import positions

PRECISION = 1e-8  # of a deviance, in units of one row's weight
_MOST_HALVINGS = 20
_SETTLED = 0.01  # a last change in a linear predictor


class Loss(Protocol):
    def at(self, eta: Floats) -> Any:
        """The fit there: its `deviance`, each row's `residual`, and a `precision` of deviance."""

    def gram(self, at: Any, z: Floats) -> Floats:
        """The information on these columns."""

    def reach(self, at: Any, change: Floats) -> float:
        """How far a step goes, relative to the distance over which the information changes."""


class Start(NamedTuple):
    """A larger model's information, as a `guide`, saves working it out for the first step."""

    coef: Floats
    guide: Floats | None = None


class Iterate(NamedTuple):
    """The last iterate of a fit, and the tiny step that remained. `z` has a row per column."""

    columns: Ints
    z: Floats
    coef: Floats
    at: Any
    information: Floats
    factor: Floats
    step: Floats
    change: Floats

    @property
    def deviance(self) -> float:
        """After that step."""
        return max(float(self.at.deviance - self.change @ self.at.residual), 0.0)

    @property
    def is_settled(self) -> bool:
        """A separated fit also ends, with coefficients that are still on their way."""
        return bool(np.abs(self.change).max() < _SETTLED)

    def solution(self, family: Family, centre: Floats | None) -> Solution:
        """For one equation, in the data's own order. With an intercept, z is x less a `centre`."""
        to_design = np.eye(len(self.columns))[self.columns.argsort()]
        if centre is not None:
            to_design[0] -= centre @ to_design[1:]
        coef, root = to_design @ (self.coef + self.step), to_design @ lapack.dtrtri(self.factor)[0]
        none = np.zeros(len(coef))
        return Solution(family, coef, root, none > 0, none, self.deviance, 0, converged=True)

    def places(self, columns: Ints) -> Ints:
        """Where these columns' coefficients stand."""
        own = positions(self.columns, columns)
        if len(self.coef) == len(self.columns):
            return own
        return np.arange(len(self.coef)).reshape(len(self.columns), -1)[own].ravel()

    def start_for(self, columns: Ints, equations: int = 1) -> Start:
        """The coefficients of a larger or smaller model that best reproduce this predictor."""
        coef = self.coef + self.step
        if (more := len(columns) - len(self.columns)) >= 0:
            return Start(np.concatenate([coef, np.zeros(more * equations)]))
        if not len(kept := self.places(columns)):
            return Start(coef[:0])
        information = self.information[kept]
        return Start(lapack.dposv(guide := information[:, kept], information @ coef)[1], guide)


def converge(
    loss: Loss, every_z: Floats, columns: Ints, offset: Floats, start: Start, most: int
) -> Iterate | None:
    """Iterate until the step's own error, its gain times its reach, is negligible."""
    z, (coef, guide) = every_z[columns], start
    at = loss.at(eta := predictor(coef, z) + offset)
    if not len(columns):
        return Iterate(columns, z, coef, at, np.empty((0, 0)), np.empty((0, 0)), coef, 0 * eta)
    for _ in range(most * bool(np.isfinite(at.deviance))):
        information, is_exact = (loss.gram(at, z), True) if guide is None else (guide, False)
        score, guide = (z @ at.residual.reshape(-1, z.shape[1]).T).ravel(), None
        factor, failed = lapack.dpotrf(information)
        if failed:
            break
        step = lapack.dpotrs(factor, score)[0]
        change, gain = predictor(step, z), step @ score
        if is_exact and gain < 1e5 * at.precision and gain * loss.reach(at, change) < at.precision:
            return Iterate(columns, z, coef, at, information, factor, step, change)
        for _ in range(_MOST_HALVINGS):
            trial = loss.at(moved := eta + change)
            if trial.deviance <= at.deviance + at.precision:
                break
            step, change = step / 2, change / 2
        else:
            break
        coef, eta, at = coef + step, moved, trial
    return None


def predictor(coef: Floats, z: Floats) -> Floats:
    """For one vector of coefficients, or for each row of a matrix of them."""
    if coef.shape[-1] == len(z):
        return coef @ z
    by_equation = coef.reshape(-1, len(z), coef.shape[-1] // len(z)).mT
    return (by_equation.reshape(-1, len(z)) @ z).reshape(*coef.shape[:-1], -1)
