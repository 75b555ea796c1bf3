"""The stepwise loop, with the rules of R's `step` (Venables and Ripley 2002, section 6.8)."""

from collections.abc import Callable, Iterator

import numpy as np

from modelsel.arrays import Ints
from modelsel.solvers.search.criterion import TIE, Criterion
from modelsel.solvers.search.space import Scope, Scorer, Submodel, Terms, without

_NONE = np.empty(0, dtype=np.intp)


def walk(
    scorer: Scorer,
    scope: Scope,
    criterion: Criterion,
    direction: str,
    tick: Callable[[], None],
    *,
    to_the_end: bool = False,
    start: Terms | None = None,
) -> Iterator[Submodel]:
    """Yield the first model, then the model after each move.

    The walk ends when no move lowers the score or, if `to_the_end`, when none is left. Moves are
    ranked by their change in the score, over their term's design effect.
    """
    usual = scope.everything if direction == "backward" else scope.keep
    model = scorer.fit(usual if start is None else start)
    while True:
        yield model
        adding = direction != "backward" and len(model.terms) < scope.max_terms
        additions = scope.addable(model.terms) if adding else _NONE
        drops = scope.droppable(model.terms) if direction != "forward" else _NONE
        forced = to_the_end or len(model.terms) > scope.max_terms
        moved = without_idle_term(scorer, model, drops) or _best_move(
            scorer, criterion, model, drops, additions, forced, tick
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
    criterion: Criterion,
    model: Submodel,
    drops: Ints,
    additions: Ints,
    forced: bool,
    tick: Callable[[], None],
) -> Submodel | None:
    """Fit the moves in order of their bounds, until no bound can reach the best score found.

    Ties go to staying put, then to drops, then to additions, each in the order of its terms.
    """
    sides = ((scorer.price_drops, drops, -1), (scorer.price_additions, additions, 1))
    priced = [
        criterion.score(*price(model, terms), criterion.extra_after(model.terms, terms, sign))
        for price, terms, sign in sides
        if len(terms)
    ]
    if not priced:
        return None
    now, over = criterion.of(model), criterion.effects[np.concatenate([drops, additions])]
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
        value = (criterion.of(trial) - origin) / over[move]
        if value < bar - TIE or (value <= bar + TIE and move < best_move):
            best, best_move, bar = trial, move, value
    return best
