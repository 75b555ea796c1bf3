"""The best models of each rank among those seen."""

from collections.abc import Callable, Sequence

import numpy as np

from modelsel.arrays import Ints
from modelsel.solvers.search.space import Scope, Scorer, Submodel, without
from modelsel.solvers.search.stepping import TIE, Score, without_idle_term

_TIE = 1e-10  # of a misfit


class Leaders:
    """`bar[rank]` is the misfit that a model must not exceed to earn a place.

    Given a `score`, only the model that minimises it is wanted, and others may be passed over.
    """

    def __init__(self, scorer: Scorer, scope: Scope, n_best: int, score: Score | None) -> None:
        self.scorer, self.scope, self.n_best = scorer, scope, n_best
        self.score, self.best_score = score, np.inf
        ranks = np.arange(scope.base + scope.widths.sum() + 1)
        # One rank too many is open until a model shows that the limit leaves something out.
        self.bar = np.where(ranks <= scope.max_rank + 1, np.inf, -np.inf)
        self.by_rank: dict[int, list[Submodel]] = {}
        self.overfitted: Submodel | None = None  # the smallest such model seen
        self.unbeatable = -np.inf  # a misfit that no model improves on

    def offer(self, model: Submodel) -> None:
        """Of equally good models, the one with the fewest and earliest terms ranks first."""
        if len(model.terms) > self.scope.max_terms or model.misfit == np.inf:
            return
        if self.scope.overfits(model):
            if self.overfitted is None or model.rank < self.overfitted.rank:
                self.overfitted = model.bare()
            if model.rank > self.scope.max_rank:
                self.bar[model.rank] = -np.inf
            return
        entry = model._replace(terms=tuple(sorted(model.terms)), state=None)
        rivals = self.by_rank.setdefault(model.rank, [])
        if model.misfit > self.bar[model.rank] or any(r.terms == entry.terms for r in rivals):
            return
        if model.has_aliases:
            drops = self.scope.droppable(model.terms)
            if without_idle_term(self.scorer, model, drops):
                return
        rivals.insert(sum(_precedes(rival, entry) for rival in rivals), entry)
        del rivals[self.n_best :]
        if self.score:
            self.best_score = min(self.best_score, self.score(model.misfit, model.rank))
        if len(rivals) == self.n_best:
            last = rivals[-1].misfit
            beatable = last - _TIE * abs(last) > self.unbeatable
            self.bar[model.rank] = last + _TIE * abs(last) if beatable else -np.inf

    def has_room(self, bound: float, ranks: Ints) -> bool:
        """Whether a model with one of these ranks, and no less misfit than `bound`, could enter."""
        ranks = ranks[bound <= self.bar[ranks]]
        if self.score and len(ranks):
            return bool(self.score(bound, ranks.min()) <= self.best_score + TIE)
        return bool(len(ranks))

    def offer_moves(self, model: Submodel, *, adding: bool, tick: Callable[[], None]) -> None:
        """Offer the models that are one term larger, or smaller, than `model`."""
        scorer, scope = self.scorer, self.scope
        terms = scope.addable(model.terms) if adding else scope.droppable(model.terms)
        if not len(terms):
            return
        bounds, ranks = (scorer.price_additions if adding else scorer.price_drops)(model, terms)
        for move in bounds.argsort().tolist():
            term = int(terms[move])
            highest = model.rank + scope.widths[term] if adding else model.rank
            possible = np.arange(max(ranks[move], 0), min(highest + 1, len(self.bar)))
            if self.has_room(bounds[move], possible):
                moved = (*model.terms, term) if adding else without(model.terms, term)
                self.offer(scorer.fit(moved, model))
                tick()

    def models(self) -> Sequence[Submodel]:
        return [model for rank in sorted(self.by_rank) for model in self.by_rank[rank]]


def _precedes(first: Submodel, second: Submodel) -> bool:
    if abs(first.misfit - second.misfit) > _TIE * abs(first.misfit):
        return first.misfit < second.misfit
    return (len(first.terms), first.terms) < (len(second.terms), second.terms)
