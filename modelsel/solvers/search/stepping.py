"""The stepwise loop, with the rules of R's `step` (Venables and Ripley 2002, section 6.8)."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.search.space import Scope, Scorer, Submodel, without

# From misfit and rank to a score on the scale of AIC. It rises with both, and lower is better.
Score = Callable[[Any, Any], Any]
TIE = 1e-7
_NONE = np.empty(0, dtype=np.intp)


def walk(
    scorer: Scorer,
    scope: Scope,
    score: Score,
    direction: str,
    tick: Callable[[], None],
    *,
    to_the_end: bool = False,
    divisors: Floats | None = None,
) -> Iterator[Submodel]:
    """Yield the first model, then the model after each move.

    The walk ends when no move lowers the score or, if `to_the_end`, when none is left. Moves are
    ranked by their change in the score, over any of the terms' `divisors`.
    """
    model = scorer.fit(scope.everything if direction == "backward" else scope.keep)
    divisors = np.ones(len(scope.margins)) if divisors is None else divisors
    while True:
        yield model
        adding = direction != "backward" and len(model.terms) < scope.max_terms
        additions = scope.addable(model.terms) if adding else _NONE
        drops = scope.droppable(model.terms) if direction != "forward" else _NONE
        forced = to_the_end or len(model.terms) > scope.max_terms
        moved = without_idle_term(scorer, model, drops) or _best_move(
            scorer, score, model, drops, additions, forced, divisors, tick
        )
        if moved is None:
            return
        model = moved


def without_idle_term(scorer: Scorer, model: Submodel, drops: Ints) -> Submodel | None:
    """As in R, the last term that adds no coefficient leaves before any scores are compared."""
    for term in drops[::-1].tolist() if model.has_aliases else ():
        smaller = scorer.fit(without(model.terms, term), model)
        if smaller.matches(model):
            return smaller
    return None


def _best_move(
    scorer: Scorer,
    score: Score,
    model: Submodel,
    drops: Ints,
    additions: Ints,
    forced: bool,
    divisors: Floats,
    tick: Callable[[], None],
) -> Submodel | None:
    """Fit the moves in order of their bounds, until no bound can reach the best score found.

    Ties go to staying put, then to drops, then to additions, each in the order of its terms.
    """
    sides = ((scorer.price_drops, drops), (scorer.price_additions, additions))
    priced = [score(*price(model, terms)) for price, terms in sides if len(terms)]
    if not priced:
        return None
    now, over = score(model.misfit, model.rank), divisors[np.concatenate([drops, additions])]
    origin = now if np.isfinite(now) else 0.0
    bounds, bar = (np.concatenate(priced) - origin) / over, np.inf if forced else now - origin
    best, best_move = None, -1
    for move in bounds.argsort().tolist():
        if bounds[move] > bar + TIE:
            break
        if move < len(drops):
            trial = scorer.fit(without(model.terms, int(drops[move])), model)
        else:
            trial = scorer.fit((*model.terms, int(additions[move - len(drops)])), model)
        tick()
        if trial.matches(model) or trial.misfit == np.inf:
            continue
        value = (score(trial.misfit, trial.rank) - origin) / over[move]
        if value < bar - TIE or (value <= bar + TIE and move < best_move):
            best, best_move, bar = trial, move, value
    return best
