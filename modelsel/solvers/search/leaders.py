"""The best models among those seen."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.search.criterion import TIE, Criterion
from modelsel.solvers.search.space import Scope, Scorer, Submodel, Terms, without
from modelsel.solvers.search.stepping import without_idle_term


class Leader(NamedTuple):
    score: float
    model: Submodel

    def precedes(self, other: "Leader") -> bool:
        """Of equally good models, the one with the fewest and earliest terms ranks first."""
        if abs(self.score - other.score) > TIE:
            return self.score < other.score
        own, its = self.model, other.model
        return (own.rank, len(own.terms), own.terms) < (its.rank, len(its.terms), its.terms)


class Leaders:
    """The `n_best` models of all or, `by_rank`, of each number of coefficients.

    Ranks that compete for the same places are in one of the `groups`. `bar[rank]` is the score that
    a model must not exceed to earn a place.
    """

    def __init__(
        self, scorer: Scorer, scope: Scope, criterion: Criterion, n_best: int, *, by_rank: bool
    ) -> None:
        self.scorer, self.scope, self.criterion = scorer, scope, criterion
        self.n_best, self.by_rank = n_best, by_rank
        ranks = np.arange(scope.base + scope.widths.sum() + 1)
        self.groups = ranks * by_rank
        self.bar = np.where(ranks <= scope.max_rank, np.inf, -np.inf)
        self.places: dict[int, list[Leader]] = defaultdict(list)
        self.overfitted: Submodel | None = None  # the smallest such model seen
        self.unbeatable = -np.inf  # a misfit that no model improves on
        self._tried: set[Terms] = set()

    def offer(self, model: Submodel) -> None:
        if len(model.terms) > self.scope.max_terms or model.misfit == np.inf:
            return
        if self.scope.overfits(model):
            if self.overfitted is None or model.rank < self.overfitted.rank:
                self.overfitted = model.bare()
            return
        score, group = self.criterion.of(model), int(self.groups[model.rank])
        if score > self.bar[model.rank] or not self.scope.admits(len(model.terms)):
            return
        entry = Leader(score, model._replace(terms=tuple(sorted(model.terms)), state=None))
        rivals = self.places[group]
        if any(rival.model.terms == entry.model.terms for rival in rivals):
            return
        if model.has_aliases:
            drops = self.scope.droppable(model.terms)
            if without_idle_term(self.scorer, model, drops):
                return
        rivals.insert(sum(rival.precedes(entry) for rival in rivals), entry)
        del rivals[self.n_best :]
        if len(rivals) == self.n_best:
            np.minimum(self.bar, self._bar(rivals[-1]), out=self.bar, where=self.groups == group)

    def offer_terms(self, terms: Terms, near: Submodel | None = None) -> None:
        """Fit and offer the model of these sorted terms, unless that has been done."""
        if terms not in self._tried:
            self._tried.add(terms)
            self.offer(self.scorer.fit(terms, near))

    def _bar(self, last: Leader) -> float:
        """An exact fit closes its rank, where every other could only tie with it."""
        misfit, is_plain = last.model.misfit, self.by_rank and not self.criterion.has_extras
        is_final = is_plain and misfit - 1e-10 * abs(misfit) <= self.unbeatable
        return -np.inf if is_final else last.score + TIE

    def has_room(self, bound: float, ranks: Ints, extras: Any) -> bool:
        """Whether a model with no less misfit than `bound` could enter, at one of these ranks."""
        return bool((self.criterion.score(bound, ranks, extras) < self.bar[ranks]).any())

    @cached_property
    def least_by_count(self) -> Floats:
        """The least charge for a model with from [i] to [j] terms: infinite if none is allowed."""
        counts = np.arange(len(self.criterion.by_count))
        allowed = self.scope.admits(counts) & (counts >= counts[:, None])
        return np.minimum.accumulate(np.where(allowed, self.criterion.by_count, np.inf), axis=1)

    def offer_moves(self, model: Submodel, *, adding: bool, tick: Callable[[], None]) -> None:
        """Offer the models that are one term larger, or smaller, than `model`."""
        scorer, scope, sign = self.scorer, self.scope, 1 if adding else -1
        terms = scope.addable(model.terms) if adding else scope.droppable(model.terms)
        if not (len(terms) and scope.admits(len(model.terms) + sign)):
            return
        bounds, ranks = (scorer.price_additions if adding else scorer.price_drops)(model, terms)
        extras = self.criterion.extra_after(model.terms, terms, sign)
        for move in self.criterion.score(bounds, ranks, extras).argsort().tolist():
            term = int(terms[move])
            highest = model.rank + scope.widths[term] if adding else model.rank
            possible = np.arange(max(ranks[move], 0), min(highest + 1, len(self.bar)))
            if self.has_room(bounds[move], possible, extras[move]):
                moved = (*model.terms, term) if adding else without(model.terms, term)
                self.offer(scorer.fit(moved, model))
                tick()

    def models(self) -> list[Submodel]:
        """Group after group, each from its best down."""
        return [leader.model for group in sorted(self.places) for leader in self.places[group]]
