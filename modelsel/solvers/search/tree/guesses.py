"""Good models at next to no cost, whose scores let the compiled tree skip most of itself."""

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.search.geometry import sum_by_term
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.space import Terms


def good_guesses(
    leaders: Leaders, matrix: Floats, free: Terms, fixed: set[int]
) -> tuple[list[Terms], float]:
    """A model that no move of one or two terms improves, and its best neighbours.

    `matrix` is a node's. Where the size is fixed, what a column gains at the margin comes second.
    """
    scope, criterion = leaders.scope, leaders.criterion
    widths, is_sized = scope.widths[list(free)], scope.size is not None
    own = np.append(np.arange(widths.sum()), -1)
    matrix = matrix[np.ix_(own, own)]
    most = max((scope.max_terms if scope.size is None else scope.size) - len(fixed), 0)
    unit = -matrix[-1, -1] / criterion.log_rows if criterion.log_rows else criterion.dispersion
    charges = criterion.first_charge * unit * criterion.effects[list(free)] * widths
    costs = sum_by_term(matrix[-1, :-1] ** 2 / matrix.diagonal()[:-1], widths)
    held, repeats = np.zeros(len(free), dtype=bool), np.tri(len(free), k=-1, dtype=bool)
    held[np.argsort(charges - costs)[:most]] = True
    held &= (costs > charges) | is_sized
    for _ in range(len(free)):
        changes, signs = _changes(matrix, held, widths), np.where(held, -1, 1)
        counts = held.sum() + _of_pairs(signs)
        losses = changes + _of_pairs(signs * charges)
        losses[repeats | (counts != most if is_sized else counts > most)] = np.inf
        few = np.argpartition(losses, min(leaders.n_best, losses.size) - 1, axis=None)
        nearest = sorted(few[: leaders.n_best], key=losses.item)
        moves = [list({*divmod(at, len(held))}) for at in nearest if losses.item(at) < np.inf]
        if not losses.item(nearest[0]) < 0:
            break
        held[moves[0]] ^= True
    chosen = {free[at] for at in held.nonzero()[0].tolist()}
    sets = (chosen.symmetric_difference(free[at] for at in move) for move in [[], *moves[:-1]])
    guesses = [tuple(sorted(fixed.union(g, *(scope.margins[term] for term in g)))) for g in sets]
    return guesses, float((-changes.diagonal() / widths).max(initial=0)) * is_sized


def _of_pairs(values: Floats | Ints) -> Floats:
    """The sum for each pair, and on the diagonal each one alone."""
    return values + values[:, None] - np.diag(values)


def _changes(matrix: Floats, held: Mask, widths: Ints) -> Floats:
    """The change in deviance as each pair of terms moves. For wide terms it is only rough."""
    out = np.repeat(~held, widths).nonzero()[0]
    inverse = np.linalg.inv(matrix[np.ix_(out, out)])
    solved = inverse @ matrix[out]
    swept = matrix - matrix[out].T @ solved
    swept[out], swept[:, out] = solved, solved.T
    swept[np.ix_(out, out)] = -inverse
    coef, pivots, cross = swept[-1, :-1], swept.diagonal()[:-1], swept[:-1, :-1]
    alone, ratios = coef**2 / pivots, cross / pivots[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        # What the second column changes once the first has moved, beyond what it would alone.
        joint = (coef - ratios * coef[:, None]) ** 2 / (pivots - ratios * cross) - alone
    np.fill_diagonal(joint, 0)
    joint = sum_by_term(sum_by_term(joint, widths).T, widths)
    np.fill_diagonal(joint, 0)
    return _of_pairs(sum_by_term(alone, widths)) + joint
