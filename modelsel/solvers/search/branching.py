"""Best subsets by branch and bound (Furnival and Wilson 1974; Hofmann and others 2007).

A node is a model, some of whose terms are fixed. With its free terms in falling order of
importance, its i-th child drops the i-th and fixes those before it, so every subset is one node.
Dropping terms cannot improve a fit: a child is skipped if its misfit already fails the bar of
every rank that its descendants can have.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.search.convex import Convex
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.least_squares import LeastSquares
from modelsel.solvers.search.space import Scope, Scorer, Submodel, Terms, without
from modelsel.solvers.search.stepping import walk, without_idle_term

_FEWEST_COMPILED = 13  # Fewer terms are searched before numba has loaded.
_NO_BOUND = -1e100  # below any misfit, yet above the bar of a rank that is closed


def has_compiled_tree(scorer: Scorer) -> bool:
    return isinstance(scorer, LeastSquares) or (isinstance(scorer, Convex) and scorer.is_plain)


@dataclass(frozen=True, eq=False)
class Branching:
    """Offers `leaders` every model that could earn a place.

    Unless every model spans its submodels, which `nested` says, nothing can be skipped.
    """

    leaders: Leaders
    nested: bool
    tick: Callable[[], None]

    @property
    def scorer(self) -> Scorer:
        return self.leaders.scorer

    @property
    def scope(self) -> Scope:
        return self.leaders.scope

    def search(self) -> None:
        scorer, scope, criterion = self.scorer, self.scope, self.leaders.criterion
        root = scorer.fit(scope.useful)
        if scope.overfits(root):
            self.leaders.offer(root)
        if self._hand_over(root, set(scope.keep)):
            return
        if self.nested and root.misfit < np.inf:
            self.leaders.unbeatable = root.misfit
        # Two greedy searches set bars that let most of the tree be skipped from the start.
        for way in ("backward", "forward"):
            for model in walk(scorer, scope, criterion, way, self.tick, to_the_end=True):
                self.leaders.offer(model)
        self._explore(root, set(scope.keep), np.full(len(scope.widths), _NO_BOUND))

    def _hand_over(self, model: Submodel, fixed: set[int]) -> bool:
        """Search below a well-conditioned model in compiled code, if this is one."""
        scorer = self.scorer
        if not (
            isinstance(scorer, LeastSquares | Convex)
            and has_compiled_tree(scorer)
            and len(self.scope.useful) - len(self.scope.keep) >= _FEWEST_COMPILED
            and model.state is not None
            and model.deviance >= self.scope.min_deviance
            and scorer.geometry.is_regular_in(model.terms)
        ):
            return False
        from modelsel.solvers.search.tree.handover import search_below

        return search_below(scorer, self.leaders, model, fixed, self.tick)

    def _explore(self, model: Submodel, fixed: set[int], inherited: Floats) -> None:
        """`inherited` bounds the misfit without each term, from the larger models above."""
        margins, widths = self.scope.margins, self.scope.widths.tolist()
        self.leaders.offer(model)
        self.tick()
        free = [term for term in model.terms if term not in fixed]
        if not free or self._hand_over(model, fixed):
            return
        bounds, fits = self._bounds(model, np.array(free), inherited)
        # Aliased terms come first, so that the large branches are rid of them at once.
        idle = {term for term, fit in fits.items() if fit.matches(model)}
        order = sorted(free, key=lambda term: (term not in idle, -bounds[term]))
        size = self.scope.base + sum(widths[term] for term in model.terms)
        aliased = size - model.rank if self.nested else size
        fees, most = self.leaders.criterion.fees, len(model.terms) - 1
        fee = fees[list(model.terms)].sum()
        # Of the later terms, for each number of columns: the fewest, and the least fee.
        least = np.full((size + 1, 2), np.inf)
        least[0] = 0
        for at, term in reversed(list(enumerate(order))):
            size, fee, count = size - (width := widths[term]), fee - fees[term], len(fixed) + at
            more = (least[:, 0] < np.inf).nonzero()[0]
            counts = count + least[more, 0].astype(np.intp), np.minimum(count + more, most)
            extras = fee + least[more, 1] + self.leaders.least_by_count[counts]
            if self._is_open(bounds[term], size + more, extras, aliased):
                held = fixed.union(order[:at], *(margins[other] for other in order[:at]))
                if term not in held and not self._is_spoilt(model, held):
                    terms = tuple(t for t in model.terms if t != term and term not in margins[t])
                    known = term in fits and fits[term].terms == terms
                    self._explore(
                        fits[term] if known else self.scorer.fit(terms, model), held, bounds
                    )
            np.minimum(least[width:], np.add(least[:-width], (1, fees[term])), out=least[width:])

    def _bounds(
        self, model: Submodel, free: Ints, inherited: Floats
    ) -> tuple[Floats, dict[int, Submodel]]:
        """Prices or, where they say nothing, the fits themselves."""
        bounds, fits = inherited.copy(), {}
        if self.nested and model.misfit < np.inf:
            bounds[free] = np.maximum(bounds[free], self.scorer.price_drops(model, free).misfit)
            for term in free[bounds[free] <= model.misfit + 1e-9 * abs(model.misfit)].tolist():
                fits[term] = fit = self.scorer.fit(without(model.terms, term), model)
                bounds[term] = fit.misfit if fit.misfit < np.inf else model.misfit
                self.tick()
        return bounds, fits

    def _is_open(self, bound: float, sizes: Ints, extras: Floats, aliased: int) -> bool:
        if not aliased:
            return self.leaders.has_room(bound, sizes, extras)
        ranks = np.maximum(sizes[:, None] - np.arange(aliased + 1), 0)
        return self.leaders.has_room(bound, ranks, extras[:, None])

    def _is_spoilt(self, model: Submodel, held: set[int]) -> bool:
        """Whether the fixed terms already separate the classes, or include an idle one for good."""
        scope = self.scope
        if not (self.nested and (model.has_aliases or model.deviance < scope.min_deviance)):
            return False
        terms: Terms = tuple(held)
        least = self.scorer.fit(terms)
        never_needed = np.intersect1d(scope.droppable(model.terms), terms).astype(np.intp)
        return scope.overfits(least) or bool(without_idle_term(self.scorer, least, never_needed))
