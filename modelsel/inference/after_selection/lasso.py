"""The replay of a lasso, elastic net, adaptive lasso or MCP at a fixed penalty.

It is an active-set method: versions whose coefficients have the same signs share one solve. Each
step goes towards the optimum for those signs and stops where one would change, so the objective
always falls and no pattern of signs comes back.
"""

from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.inference.after_selection.rules import Versions, alike, with_margins
from modelsel.solvers.search.expansion import Expansion
from modelsel.solvers.search.space import Terms
from modelsel.solvers.search.submodels import Submodels

_TRACE = 1e-10  # of ridge, which makes aliased columns solvable
_SLACK = 1e-6
_MOST_ROUNDS = 100  # of MCP's linear approximation (Zou and Li 2008)
_SETTLED = 1e-3  # of the penalty


@dataclass(frozen=True, eq=False)
class LassoRule:
    """It minimises ``deviance / 2 + sum(absolute |b| + squared b² / 2)`` over the columns' b.

    A term is chosen if any of its columns is, and brings its margins. An adaptive lasso divides
    `absolute` by |b| of the fit whose only charges are its `ridge` ones. Under MCP, `absolute`
    fades by `concavity` times the information for each unit of |b|.
    """

    absolute: Floats
    squared: Floats
    keep: Terms
    margins: tuple[Terms, ...]
    is_tuned: bool
    ridge: Floats | None = None
    concavity: float = 0.0

    penalty = None

    def choose(
        self, expansion: Expansion, models: Submodels, versions: Versions, offered: Terms
    ) -> Mask:
        base, lengths = (len(models.base), 0), expansion.lengths
        absolute, columns = np.full(models.size, np.inf), models.columns(offered)
        absolute[columns] = (np.pad(self.absolute, base) / lengths)[columns]
        squared = np.pad(self.squared, base) / lengths**2 + _TRACE
        absolute = absolute / self._sizes(expansion, models, versions.scores, columns)
        # All versions start from the solution for one of them, which is near.
        coef = np.zeros((1, models.size))
        start = models.fit(tuple(term for term in versions.likely if term in offered))
        middle = [len(versions.scores) // 2]
        coef[:, start.columns] = start.solve(versions.scores[middle])
        _Descent(models, absolute[middle], squared, versions.scores[middle], coef).run()
        coef = coef.repeat(len(versions.scores), axis=0)
        slopes, rows = absolute, np.arange(len(coef))
        for _ in range(_MOST_ROUNDS if self.concavity else 1):
            _Descent(models, slopes, squared, versions.scores, coef).run(rows)
            # A trace of slope remains, so that only kept columns are free of their signs.
            faded = np.maximum(absolute - self.concavity * np.abs(coef), _SLACK * absolute)
            rows = np.flatnonzero(~np.isclose(faded, slopes, rtol=_SETTLED, atol=0).all(axis=1))
            slopes = faded
        chosen = np.tile(models.mask(self.keep), (len(coef), 1))
        rows, used = coef[:, base[0] :].nonzero()
        chosen[rows, models.owners[used + base[0]]] = True
        return with_margins(chosen, self.margins)

    def _sizes(
        self, expansion: Expansion, models: Submodels, scores: Floats, columns: Ints
    ) -> Floats:
        """What divides each column's charge, in each version."""
        sizes, lengths = np.ones(scores.shape), expansion.lengths[columns]
        if self.ridge is not None:
            models.spend(len(columns), len(scores))
            ridge = np.pad(self.ridge, (len(models.base), 0))[columns] / lengths**2 + _TRACE
            block = models.information.rows(columns)[:, columns] + np.diag(ridge)
            coef = np.linalg.solve(block, scores[:, columns].T).T / lengths
            sizes[:, columns] = np.maximum(np.abs(coef), 1e-100)
        return sizes


@dataclass(frozen=True, eq=False)
class _Descent:
    """Moves `coef` to the optimum, in place. Each version has its own `absolute`."""

    models: Submodels
    absolute: Floats
    squared: Floats
    scores: Floats
    coef: Floats

    def run(self, rows: Ints | None = None) -> None:
        signs = np.sign(self.coef).astype(np.int8) * (self.absolute > 0)
        rows = np.arange(len(signs)) if rows is None else rows
        while len(rows):
            groups = [rows[group] for group in alike(signs[rows])]
            rows = np.concatenate([self._step(group, signs) for group in groups])

    def _step(self, rows: Ints, signs: Ints) -> Ints:
        """Take one step, update `signs`, and return the versions that need another."""
        active = np.flatnonzero((signs[rows[0]] != 0) | (self.absolute[0] == 0))
        self.models.spend(len(active) // 4, len(rows))
        own, information = signs[rows[0], active], self.models.information.rows(active)
        block, cells = information[:, active] + np.diag(self.squared[active]), np.ix_(rows, active)
        goal = np.linalg.solve(block, (self.scores[cells] - own * self.absolute[cells]).T).T
        now, crosses = self.coef[cells], goal * own < 0
        shares = np.divide(now, now - goal, out=np.ones(now.shape), where=crosses)
        share = shares.min(axis=1, initial=1.0, keepdims=True)
        stopped = crosses & (shares == share)
        self.coef[cells] = np.where(stopped, 0, now + share * (goal - now))
        signs[cells] = np.where(stopped, 0, own)
        arrived = ~stopped.any(axis=1)
        slopes = self.scores[rows[arrived]] - goal[arrived] @ information
        slopes[:, active] = 0
        excess = np.abs(slopes) - self.absolute[rows[arrived]] * (1 + _SLACK)
        each, worst = np.arange(len(slopes)), excess.argmax(axis=1)
        enters = excess[each, worst] > 0
        signs[rows[arrived][enters], worst[enters]] = np.sign(slopes[each, worst][enters])
        return np.concatenate([rows[~arrived], rows[arrived][enters]])
