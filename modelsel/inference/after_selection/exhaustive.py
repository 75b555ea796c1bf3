"""The replay of an exhaustive search: the tree of `branching`, climbed once for all versions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats, Mask
from modelsel.inference.after_selection.rules import Versions
from modelsel.inference.after_selection.stepwise import SearchRule
from modelsel.solvers.search.criterion import TIE
from modelsel.solvers.search.expansion import Expansion
from modelsel.solvers.search.space import Terms
from modelsel.solvers.search.submodels import Fitted, Submodels


@dataclass(frozen=True, eq=False)
class ExhaustiveRule(SearchRule):
    def choose(
        self, expansion: Expansion, models: Submodels, versions: Versions, offered: Terms
    ) -> Mask:
        count, guess = len(versions.scores), tuple(t for t in versions.likely if t in offered)
        first, rule = models.fit(guess, count), self.among(offered)
        best = rule.score(first, versions.totals - first.explained(versions.scores))
        chosen = np.tile(models.mask(guess), (count, 1))
        # Where only the guess will do, the first model to beat it settles the matter.
        needs_guess = (versions.required | versions.forbidden).all(axis=1) & versions.accept(chosen)
        pending = [(offered, frozenset(self.keep), np.arange(count), np.full(count, -np.inf))]
        while pending:
            terms, fixed, rows, bounds = pending.pop()
            if not len(rows := rows[bounds < best[rows]]):
                continue
            model, scores = models.fit(terms, len(rows)), versions.scores[rows]
            deviance = versions.totals[rows] - model.explained(scores)
            score = rule.score(model, deviance) + 2 * TIE * model.has_aliases
            if (wins := score < best[rows] - TIE).any():
                winners = rows[wins]
                chosen[winners] = models.mask(terms)
                best[winners] = np.where(needs_guess[winners], -np.inf, score[wins])
            children = rule._children(model, fixed, scores, deviance, best[rows])
            pending += [(smaller, held, rows, bound) for smaller, held, bound in children]
        return chosen

    def _children(
        self, model: Fitted, fixed: frozenset[int], scores: Floats, deviance: Floats, best: Floats
    ) -> Iterator[tuple[Terms, frozenset[int], Floats]]:
        """Each child that may hold a winner: its terms, its fixed terms, and bounds on scores."""
        free = np.array([term for term in model.terms if term not in fixed], dtype=np.intp)
        if not len(free):
            return
        margins, criterion = self.scope.margins, self.criterion
        costs = model.costs(scores)[0][:, free]
        order = np.argsort(-np.minimum(costs, costs[len(costs) // 2] * 4).sum(axis=0))
        free, dfs = free[order], model.dfs
        # A child holds the fixed terms and the earlier ones, and any more would only cost more.
        ranks, fees = (
            each[list(fixed)].sum() + each[free].cumsum() - each[free]
            for each in (dfs, dfs * criterion.surcharges)
        )
        counts = np.arange(len(fixed), len(model.terms))
        by_count = np.where(self.scope.admits(counts), criterion.by_count[counts], np.inf)
        further = criterion.penalty * criterion.effects.min() * counts * (not model.has_aliases)
        extras = fees + np.minimum.accumulate((by_count + further)[::-1])[::-1] - further
        ranks += len(model.among.base)
        bounds = criterion.score(deviance[:, None] + costs[:, order], ranks, extras)
        for at in np.flatnonzero((bounds < best[:, None]).any(axis=0)).tolist():
            term, earlier = int(free[at]), free[:at].tolist()
            held = fixed.union(earlier, *(margins[other] for other in earlier))
            if term not in held and len(held) <= self.scope.max_terms:
                terms = tuple(t for t in model.terms if t != term and term not in margins[t])
                yield terms, held, bounds[:, at]
