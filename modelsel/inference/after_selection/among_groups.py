"""Errors for a mixed model whose search has flattered the variance between groups.

Terms that are constant within groups are chosen for explaining the few groups well. So that
variance comes from the model of every candidate or, where that leaves too little to estimate it,
from the model of the kept terms alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.inference.distributions import critical_value
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, pose_mixed, regress

_FEWEST_DF = 1.5


def solved(family: Family, data: Observations) -> Solution | None:
    """None if it cannot be fitted, which for a mixed model is an error."""
    try:
        solution = regress(family, data)
    except ModelselError:
        if not family.random:
            raise
        return None
    return solution if solution.converged else None


@dataclass(frozen=True, eq=False)
class Unflattered:
    """For the `chosen` model of some `columns` of `data`, of which some were `kept`.

    `full` is the model of the columns `offered`.
    """

    chosen: Solution
    data: Observations
    columns: Ints
    kept: Ints
    full: Solution | None
    offered: Ints

    def _spread(self, contrasts: Floats) -> Floats:
        """The same contrasts, of the full model's coefficients."""
        first = int(self.data.intercept)
        places = np.append(np.arange(first), first + self.offered.searchsorted(self.columns))
        spread = np.zeros((len(contrasts), first + len(self.offered)))
        spread[:, places] = contrasts
        return spread

    def tested_in_full(self, contrasts: Floats) -> tuple[Floats, Floats, float]:
        """The full model's estimates, their covariance and its df."""
        assert self.full and self.full.uncertainty and self.full.family.random
        spread = self._spread(contrasts)
        root = spread @ self.full.root * np.sqrt(self.full.family.random.residual)
        return spread @ self.full.coef, root @ root.T, self.full.uncertainty.firm.joint_df(spread)

    def units(self, contrasts: Floats, dfs: Floats) -> Floats:
        """Standard errors that allow for their df. `dfs` are the chosen model's."""
        reach, is_free = np.full(len(contrasts), np.nan), ~np.isin(self.columns, self.kept)
        # A term that had to win its place is judged further out, where t's tail is heavier still.
        was_chosen = contrasts[:, int(self.data.intercept) :][:, is_free].any(axis=1)
        level = np.where(was_chosen, 0.99, 0.95)
        if self.full and self.full.uncertainty:
            own = self.full.uncertainty.firm.dfs(self._spread(contrasts))
            errors = np.linalg.norm(contrasts @ self._full_root, axis=1)
            reach = np.where(own >= _FEWEST_DF, errors * critical_value(level, own), np.nan)
        if np.isnan(reach[dfs > 0]).any():
            errors = np.linalg.norm(contrasts @ self._kept_root, axis=1)
            reach = np.where(np.isnan(reach), errors * critical_value(level, dfs), reach)
        return reach / critical_value(level, np.inf)

    @cached_property
    def _full_root(self) -> Floats:
        return self._root_under(self.full)

    @cached_property
    def _kept_root(self) -> Floats:
        return self._root_under(solved(self.chosen.family, self.data.with_columns(self.kept)))

    def _root_under(self, other: Solution | None) -> Floats:
        """Of the chosen coefficients' covariance, if the variances were another model's."""
        data, variation = self.data.with_columns(self.columns), (other or self.chosen).family.random
        assert variation
        model, basis, _ = pose_mixed(self.chosen.family, data)
        coef = solve_triangular(basis.to_design, self.chosen.coef[basis.kept])
        slots = self.chosen.family.slots(data.intercept, len(self.columns))
        return basis.spread(slots) @ model.root_under(coef, variation)
