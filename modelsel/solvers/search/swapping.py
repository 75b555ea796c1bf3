"""A local search that adds, drops and exchanges terms, among any number of candidates.

It walks in the likelihood's expansion around the best model so far, where all moves are priced at
once. Where none helps it takes the least harmful, and may not undo that for a while (Glover's tabu
search). The best models that it passes are fitted exactly, and it starts again from any winner.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import regress
from modelsel.solvers.search.criterion import TIE
from modelsel.solvers.search.expansion import MOST_DENSE, Factored, expand
from modelsel.solvers.search.geometry import Geometry
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.space import Submodel, Terms
from modelsel.solvers.search.submodels import Fitted, Submodels

_FEW = 100  # candidates, whose moves cost so little that the walk is longer, and also from the top
_PATIENCE, _PATIENCE_AMONG_MANY = 25, 6  # moves without a new best
_TENURE = 7  # moves for which a term stays where it was put
_FURTHER_SIZES = 10
_MOST_BARRED = 5
_NOBODY = -1


class _Moves(NamedTuple):
    """A model's score, and that after each move of a term out, a term in, or both."""

    now: float
    leaving: Ints
    entering: Ints
    scores: Floats

    def made(self, terms: Terms, move: int) -> Terms:
        moved = {int(self.leaving[move]), int(self.entering[move])} - {_NOBODY}
        return tuple(sorted(moved.symmetric_difference(terms)))

    def best(self, count: int) -> list[int]:
        some = np.argpartition(np.append(self.scores, [np.inf] * count), count - 1)[:count]
        some = some[some < len(self.scores)]
        return some[np.isfinite(self.scores[some])].tolist()


@dataclass(frozen=True, eq=False)
class _Landscape:
    """An expansion, in which a model's misfit is the `total` less what it explains."""

    models: Submodels
    scores: Floats
    total: float
    least: float  # misfit, below which it cannot tell models apart
    leaders: Leaders
    barred: Terms = ()

    def _score(self, misfit: Any, rank: Any, extra: Any) -> Floats:
        scope, rank = self.leaders.scope, rank + self.leaders.scope.base - len(self.models.base)
        scores = self.leaders.criterion.score(np.maximum(misfit, self.least), rank, extra)
        return np.where(rank <= scope.max_rank, scores, np.inf)

    def moves(self, terms: Terms) -> _Moves:
        """Exchanges are left out while a simpler move helps."""
        scope, criterion, model = self.leaders.scope, self.leaders.criterion, self.models.fit(terms)
        drops, additions, count = scope.droppable(terms), scope.addable(terms), len(terms)
        additions = np.setdiff1d(additions, self.barred) if self.barred else additions
        misfit = self.total - float(model.explained(self.scores))
        now = float(self._score(misfit, model.rank, criterion.extra(terms)))
        now = now if scope.admits(count) else np.inf
        least, most = (0, scope.max_terms) if scope.size is None else (scope.size, scope.size)
        found = [_Moves(now, drops[:0], drops[:0], np.empty(0))]
        if count > least and len(drops):
            costs, lost = (each[..., drops] for each in model.costs(self.scores[None]))
            extras = criterion.extra_after(terms, drops, -1)
            scores = self._score(misfit + costs[0], model.rank - lost, extras)
            scores[lost == 0] = min(now, 1e100) - 1e-3  # An idle term should go.
            found.append(_Moves(now, drops, np.full(len(drops), _NOBODY), scores))
        if count < most and len(additions):
            gains, won = (each[..., additions] for each in model.gains(self.scores[None]))
            extras = criterion.extra_after(terms, additions, 1)
            scores = self._score(misfit - gains[0], model.rank + won, extras)
            scores[won == 0] = np.inf
            found.append(_Moves(now, np.full(len(additions), _NOBODY), additions, scores))
        is_stuck = all(each.scores.min(initial=np.inf) >= now - TIE for each in found)
        if is_stuck and len(drops := drops[model.dfs[drops] > 0]) and len(additions):
            scores = self._exchanges(model, misfit, drops, additions).ravel()
            pairs = drops.repeat(len(additions)), np.tile(additions, len(drops))
            found.append(_Moves(now, *pairs, scores))
        _, *parts = zip(*found, strict=True)
        return _Moves(now, *map(np.concatenate, parts))

    def _exchanges(self, model: Fitted, misfit: float, drops: Ints, additions: Ints) -> Floats:
        criterion = self.leaders.criterion
        falls, won = (each[:, additions] for each in model.exchanges(self.scores, drops))
        fees = criterion.fees[additions] - criterion.fees[drops, None]
        ranks = model.rank + won - model.dfs[drops, None]
        scores = self._score(misfit - falls, ranks, criterion.extra(model.terms) + fees)
        scores[(won == 0) | self.leaders.scope.are_margins(drops, additions)] = np.inf
        return scores

    def walk(self, terms: Terms, patience: int, tick: Callable[[], None]) -> dict[Terms, float]:
        """The scores of the models that it visits, and of the best that are one move away."""
        scope, seen = self.leaders.scope, dict[Terms, float]()
        freed = np.zeros(len(scope.margins) + 1, dtype=np.intp)  # the step at which each may move
        tenure, best, step, idle = min(_TENURE, len(freed) // 4 + 1), np.inf, 0, 0
        while True:
            moves, step = self.moves(terms), step + 1
            tick()
            seen[terms] = moves.now
            if moves.now < best - TIE:
                best, idle = moves.now, 0
            is_better = moves.scores < best - TIE
            if not is_better.any():
                idle += 1
                for move in moves.best(self.leaders.n_best):
                    seen[moves.made(terms, move)] = moves.scores[move]
            is_free = np.maximum(freed[moves.leaving], freed[moves.entering]) <= step
            allowed = np.where(is_free | is_better, moves.scores, np.inf)
            if idle > patience or allowed.min(initial=np.inf) == np.inf or step > 20 * len(freed):
                return seen
            terms = moves.made(terms, move := int(allowed.argmin()))
            freed[[moves.leaving[move], moves.entering[move]]] = step + 1 + tenure * bool(idle)
            freed[_NOBODY] = 0


@dataclass(frozen=True, eq=False)
class Swapping:
    family: Family
    data: Observations
    geometry: Geometry
    tick: Callable[[], None]

    def search(self, leaders: Leaders, start: Terms | None = None) -> None:
        """Offer `leaders` the best models that it finds."""
        scope, slots = (
            leaders.scope,
            self.family.slots(self.data.intercept, len(self.geometry.live)),
        )
        first = leaders.scorer.fit(scope.keep if start is None else start)
        leaders.offer(first)
        if first.misfit == np.inf or not len(self.geometry.live):
            return
        if not (landscape := self._around(first, leaders)):
            raise ModelselError(
                f"A swap search by {self.family.model_phrase} takes up to {MOST_DENSE:,} "
                f"coefficients where they outnumber the rows, and these are {slots.size:,}: "
                "thin the candidates with ms.prep.screen, or use ms.lasso."
            )
        is_few = len(scope.useful) <= _FEW
        patience = _PATIENCE if is_few else _PATIENCE_AMONG_MANY
        self._climb(leaders, landscape, first.terms, patience)
        if is_few and start is None and (top := self._from_the_top(leaders)):
            self._climb(leaders, top, scope.useful, patience)

    def search_sizes(self, leaders: Leaders, most: int | None) -> None:
        """For each number of terms up to `most`, or to a little beyond the best."""
        scorer, scope, criterion = leaders.scorer, leaders.scope, leaders.criterion
        overall = Leaders(scorer, scope, criterion, 1, by_rank=False)
        self.search(overall)
        winners, start = overall.models(), tuple(sorted(scope.keep))
        if most is None:
            most = _FURTHER_SIZES + (len(winners[0].terms) if winners else 0)
        for size in range(len(start), min(most, len(scope.useful)) + 1):
            own = Leaders(
                scorer, replace(scope, size=size), criterion, leaders.n_best, by_rank=False
            )
            self.search(own, start)
            if not (found := own.models()):
                break
            winners, start = winners + found, found[0].terms
        for model in winners:
            leaders.offer_terms(model.terms)

    def _from_the_top(self, leaders: Leaders) -> _Landscape | None:
        scope = leaders.scope
        if scope.base + scope.widths.sum() > scope.max_rank or not scope.useful:
            return None
        return self._around(leaders.scorer.fit(scope.useful), leaders)

    def _climb(
        self, leaders: Leaders, landscape: _Landscape | None, start: Terms, patience: int
    ) -> None:
        while landscape:
            seen = landscape.walk(start, patience, self.tick)
            # Far from its centre an expansion may mislead, so the nearest models get a turn too.
            for scores in (seen, {} if self.family.is_linear else self._nearest(landscape, start)):
                finite = (terms for terms in scores if scores[terms] < np.inf)
                for terms in sorted(finite, key=scores.__getitem__)[: leaders.n_best]:
                    leaders.offer_terms(terms)
                    self.tick()
                if (best := leaders.models()[:1]) and best[0].terms != start:
                    break
            if not best and (entered := [t for terms in seen for t in terms if t not in start]):
                # Every model failed, as when one term separates the classes: try without the first.
                landscape = replace(landscape, barred=(*landscape.barred, entered[0]))
                if len(landscape.barred) <= _MOST_BARRED:
                    continue
            if self.family.is_linear or not best or best[0].terms == start:
                return
            landscape, start = self._around(best[0], leaders), best[0].terms

    def _nearest(self, landscape: _Landscape, terms: Terms) -> dict[Terms, float]:
        moves, scope = landscape.moves(terms), landscape.leaders.scope
        near = {moves.made(terms, move): moves.scores[move] for move in moves.best(10)}
        return {each: score for each, score in near.items() if scope.admits(len(each))}

    @cached_property
    def _columns(self) -> list[Ints]:
        ends, columns = self.geometry.widths.cumsum().tolist(), np.arange(len(self.geometry.live))
        return [columns[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    @cached_property
    def _least_squares(self) -> tuple[Submodels, Floats, float]:
        vectors, target = self.geometry.vectors, self.geometry.target
        lengths = np.sqrt(np.vecdot(vectors, vectors))
        models = Submodels(Factored(vectors, lengths), np.empty(0, dtype=np.intp), self._columns)
        return models, vectors @ target / lengths, float(target @ target)

    def _around(self, model: Submodel, leaders: Leaders) -> _Landscape | None:
        if self.family.is_linear:
            models, scores, total = self._least_squares
            return _Landscape(models, scores, total, 1e-13 * total, leaders)
        if model.misfit == np.inf:
            return None
        live, own = self.geometry.live, self.geometry.columns(np.sort(model.terms))
        data = self.data if len(live) == self.data.x.shape[1] else self.data.with_columns(live)
        solution = regress(self.family, data.with_columns(own))
        slots = solution.family.slots(data.intercept, len(live))
        slopes, coef = slots.slopes(np.arange(slots.size)), np.zeros(slots.size)
        base = np.setdiff1d(np.arange(slots.size), slopes)
        coef[np.union1d(base, slopes[:, own])] = solution.coef
        if not (expansion := expand(solution.family, data, coef)):
            return None
        places = [slopes[:, columns].ravel() for columns in self._columns]
        models, used = Submodels(expansion.information, base, places), np.flatnonzero(coef)
        used = np.union1d(base, used)
        scores = expansion.score + expansion.coef[used] @ expansion.information.rows(used)
        total = model.misfit + float(models.fit(model.terms).explained(scores))
        return _Landscape(models, scores, total, model.misfit - 0.999 * model.deviance, leaders)
