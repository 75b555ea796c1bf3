"""The replay of a stepwise search. Versions that stand at one model share its algebra."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.inference.after_selection.rules import Versions
from modelsel.solvers.search.criterion import TIE, Criterion
from modelsel.solvers.search.expansion import Expansion
from modelsel.solvers.search.space import Scope, Terms
from modelsel.solvers.search.submodels import Fitted, Submodels

_IDLE = -1e12  # the change for dropping a term that adds no coefficient, which goes first


@dataclass(frozen=True, eq=False)
class SearchRule:
    """What the replays of all searches by a criterion have."""

    scope: Scope
    criterion: Criterion

    @property
    def keep(self) -> Terms:
        return self.scope.keep

    @property
    def penalty(self) -> float | None:
        return self.criterion.first_charge if self.scope.size is None else None

    def among(self, offered: Terms) -> Self:
        return replace(self, criterion=self.criterion.among(offered))

    def score(self, model: Fitted, deviance: Floats) -> Floats:
        """The criterion of a whole model: infinite if it is out of scope."""
        if not self.scope.admits(len(model.terms)) or model.rank > self.scope.max_rank:
            return np.full(len(deviance), np.inf)
        extra = self.criterion.by_count[len(model.terms)] + model.dfs @ self.criterion.surcharges
        return self.criterion.score(deviance, model.rank, extra)


@dataclass(frozen=True, eq=False)
class StepwiseRule(SearchRule):
    """The moves of `stepping.walk`. A walk `to_the_end` chooses the best model on its path."""

    direction: str
    to_the_end: bool = False
    is_stand_in: bool = False  # for another search, and so trusted only where the two agree

    def choose(
        self, expansion: Expansion, models: Submodels, versions: Versions, offered: Terms
    ) -> Mask:
        chosen = np.zeros(versions.required.shape, dtype=bool)
        best, is_offered = np.full(len(chosen), np.inf), models.mask(offered)
        rule = self.among(offered)
        start = offered if self.direction == "backward" else tuple(sorted(self.keep))
        fatal = {"forward": versions.forbidden, "backward": versions.required}.get(self.direction)
        standing = {start: [np.arange(len(chosen))]}
        while standing:
            arriving = defaultdict(list)
            for terms, parts in standing.items():
                rows = np.concatenate(parts)
                model, scores = models.fit(terms, len(rows)), versions.scores[rows]
                deviance = versions.totals[rows] - model.explained(scores)
                leading = rows
                if self.to_the_end:
                    score = rule.score(model, deviance) - TIE * (self.direction == "backward")
                    leading = rows[score < best[rows] + TIE * model.has_aliases]
                    best[rows] = np.minimum(best[rows], score)
                chosen[leading] = models.mask(terms)
                for term, going in rule._moves(model, scores, deviance, is_offered):
                    movers = rows[going]
                    if not self.to_the_end:
                        chosen[movers, term] = term not in terms
                    if fatal is not None and (lost := fatal[movers, term]).any():
                        # A one-way search cannot undo this move.
                        movers = movers[~lost | versions.accept(chosen[movers], movers)]
                    if len(movers):
                        arriving[tuple(sorted({term}.symmetric_difference(terms)))].append(movers)
            standing = arriving
        return chosen

    def _moves(
        self, model: Fitted, scores: Floats, deviance: Floats, is_offered: Mask
    ) -> Iterator[tuple[int, Mask]]:
        """Each term that some versions move next, and which versions do."""
        scope, criterion = self.scope, self.criterion
        terms, rises, dfs = self._options(model, scores, is_offered)
        if not len(terms) or len(model.terms) == scope.size:
            return
        count, signs = len(model.terms), np.where(model.among.mask(model.terms)[terms], -1, 1)
        extras = criterion.by_count[count + signs] + criterion.surcharges[terms] * dfs
        changes = criterion.score(deviance[:, None] + rises, model.rank + dfs, extras)
        changes -= criterion.score(deviance, model.rank, criterion.by_count[count])[:, None]
        changes /= criterion.effects[terms]
        if model.has_aliases and (dfs == 0).any():
            changes[:, np.flatnonzero(dfs == 0)[-1]] = _IDLE
        least = changes.min(axis=1)
        picks = (changes <= least[:, None] + TIE).argmax(axis=1)
        if not (self.to_the_end or len(model.terms) > scope.max_terms):
            picks[least >= -TIE] = -1
        for pick in set(picks.tolist()) - {-1}:
            if dfs[pick] <= 0 or model.rank + dfs[pick] <= scope.max_rank:
                yield int(terms[pick]), picks == pick

    def _options(
        self, model: Fitted, scores: Floats, is_offered: Mask
    ) -> tuple[Ints, Floats, Ints]:
        """The drops and then the additions: their terms, and the changes in deviance and rank."""
        terms: Ints = np.empty(0, dtype=np.intp)
        rises, dfs = scores[:, :0], terms
        if self.direction != "forward":
            terms, (costs, lost) = self.scope.droppable(model.terms), model.costs(scores)
            rises, dfs = costs[:, terms], -lost[terms]
        if self.direction != "backward" and len(model.terms) < self.scope.max_terms:
            more, (gains, won) = self.scope.addable(model.terms), model.gains(scores)
            more = more[is_offered[more] & (won[more] > 0)]
            terms, dfs = np.concatenate([terms, more]), np.concatenate([dfs, won[more]])
            rises = np.concatenate([rises, -gains[:, more]], axis=1)
        return terms, rises, dfs
