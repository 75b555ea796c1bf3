"""Best subsets by branch and bound, over any scorer (Furnival and Wilson 1974; Hofmann 2020).

A node is a model, some of whose terms are fixed. With its free terms in falling order of
importance, its i-th child drops the i-th and fixes those before it, so every subset is one node.
Dropping terms cannot improve a fit: a child is skipped if its misfit already fails the bar of
every rank that its descendants can have.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.space import Fitted, without

_UNINFORMATIVE = 1e-6


@dataclass(frozen=True, eq=False)
class Branching:
    """`base` counts the coefficients of no term. Unless `nested`, nothing can be skipped."""

    leaders: Leaders
    base: int
    nested: bool
    tick: Callable[[], None]

    def explore(self, model: Fitted, fixed: set[int], inherited: Floats) -> None:
        """`inherited` bounds the misfit without each term, from the larger models above."""
        scorer, scope = self.leaders.scorer, self.leaders.scope
        self.leaders.offer(model)
        self.tick()
        free = np.array([term for term in model.terms if term not in fixed], dtype=np.intp)
        if not len(free):
            return
        bounds, fits = self._bounds(model, free, inherited)
        order = free[np.argsort(-bounds[free], kind="stable")].tolist()
        widths = scope.widths.tolist()
        size = self.base + sum(widths[term] for term in model.terms)
        aliased = size - model.rank if self.nested and model.misfit < np.inf else size
        # The fewest of the later terms that make up each number of columns.
        fewest = np.full(size + 1, np.inf)
        fewest[0] = 0
        for at in reversed(range(len(order))):
            term, width = order[at], widths[order[at]]
            size -= width
            room = scope.max_terms - len(fixed) - at
            if self._is_open(bounds[term], size + (fewest <= room).nonzero()[0], aliased):
                held = fixed.union(order[:at], *(scope.margins[other] for other in order[:at]))
                if term not in held and not self._all_overfit(model, held):
                    terms = tuple(
                        t for t in model.terms if t != term and term not in scope.margins[t]
                    )
                    child = fits.get(terms) or scorer.fit(terms, model)
                    self.explore(child, held, bounds)
            np.minimum(fewest[width:], fewest[:-width] + 1, out=fewest[width:])

    def _bounds(
        self, model: Fitted, free: Ints, inherited: Floats
    ) -> tuple[Floats, dict[tuple[int, ...], Fitted]]:
        """Prices or, where they say nothing, the fits themselves."""
        scorer, bounds, fits = self.leaders.scorer, inherited.copy(), {}
        if self.nested and model.misfit < np.inf:
            bounds[free] = np.maximum(bounds[free], scorer.price_drops(model, free).misfit)
            for term in free[bounds[free] <= model.misfit + _UNINFORMATIVE].tolist():
                fit = scorer.fit(without(model.terms, term), model)
                fits[fit.terms] = fit
                bounds[term] = fit.misfit if fit.misfit < np.inf else model.misfit
                self.tick()
        return bounds, fits

    def _is_open(self, bound: float, sizes: Ints, aliased: int) -> bool:
        ranks = np.maximum(sizes[:, None] - np.arange(aliased + 1), 0) if aliased else sizes
        bars = self.leaders.bar[ranks]
        return bool(bars.size and bound <= (bar := bars.max()) and bar > -np.inf)

    def _all_overfit(self, model: Fitted, held: set[int]) -> bool:
        """Whether the fixed terms separate the classes by themselves."""
        scope = self.leaders.scope
        if not (self.nested and model.deviance < scope.min_deviance):
            return False
        return self.leaders.scorer.fit(tuple(held)).deviance < scope.min_deviance
