"""Setting a branch of the search up for the compiled tree, and reading its result."""

from collections.abc import Callable
from itertools import compress

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.interruptible import aside
from modelsel.solvers.search.convex import Convex
from modelsel.solvers.search.geometry import Geometry
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.least_squares import LeastSquares
from modelsel.solvers.search.space import Submodel, Terms
from modelsel.solvers.search.tree import dropping_tree as tree
from modelsel.solvers.search.tree.guesses import good_guesses

_WORK_PER_CALL = 5_000_000  # matrix cells, which take well under a second
_loaded: set[type] = set()


def search_below(
    scorer: LeastSquares | Convex,
    leaders: Leaders,
    model: Submodel,
    fixed: set[int],
    tick: Callable[[], None],
) -> bool:
    """Offer `leaders` the subsets of a model that hold the `fixed` terms and can earn a place.

    False if one of them proved too hard to fit here.
    """
    free = tuple(term for term in model.terms if term not in fixed)
    terms, loose = (*free, *fixed), len(scorer.geometry.columns(free))
    if isinstance(scorer, LeastSquares):
        matrix, rows, least = _root_matrix(scorer.geometry, tuple(fixed), free), None, scorer.floor
        columns: Ints = np.arange(loose)
    else:
        columns, coef, inverse = scorer.estimates(model, terms)
        matrix = np.block([[inverse, coef[:, None]], [coef, -model.misfit]])
        rows, least = _rows(scorer, len(coef)), 0.0
    rate = 0.0
    if not (leaders.by_rank or leaders.places) and loose:
        guesses, rate = good_guesses(leaders, matrix, free, fixed)
        for guess in guesses:
            leaders.offer_terms(guess, model)
    race = _race(leaders, terms, least, rate)
    stack = _stack(race, len(free), matrix, columns)
    stack.ceilings[0, :loose] = 1e100 if rows else _ceilings(matrix[:loose, :loose])
    arguments, level = (race, stack, None if rows else True, rows), 0
    if type(scorer) not in _loaded:  # With no work, this only compiles or loads the kernel.
        aside(tree.advance, *arguments, level, 0)
        _loaded.add(type(scorer))
    while level >= 0:
        level = tree.advance(*arguments, level, _WORK_PER_CALL)
        tick()
    for present in race.best_terms[race.best_terms[..., -1]].tolist():
        leaders.offer_terms(tuple(sorted(compress(terms, present))), model)
    return level == tree.FINISHED


def _race(leaders: Leaders, terms: Terms, least: float, rate: float) -> tree.Race:
    """Its terms end with one that every model has, which marks a place as taken."""
    scope, criterion = leaders.scope, leaders.criterion

    def converted(charges: Floats) -> Floats:
        if not criterion.log_rows:
            return charges * criterion.dispersion
        with np.errstate(over="ignore"):
            return np.exp(charges / criterion.log_rows)

    widths, place = scope.widths[list(terms)], {term: at for at, term in enumerate(terms)}
    contains = np.zeros((len(terms) + 1, len(terms) + 1), dtype=bool)
    for at, term in enumerate(terms):
        for inner in scope.margins[term]:
            contains[at, place[inner]] = True
    ranks = np.arange(len(leaders.bar))
    charges = np.zeros(len(ranks)) if leaders.by_rank else criterion.charge(ranks)
    charges[leaders.bar == -np.inf] = np.inf
    best = np.full((leaders.groups[-1] + 1, leaders.n_best), np.inf)
    for group, places in leaders.places.items():
        if len(places) == leaders.n_best:
            last = places[-1].model
            extra = criterion.extra(last.terms) + charges[last.rank]
            join = np.multiply if criterion.log_rows else np.add
            best[group] = join(last.misfit, converted(np.array(extra)))
    return tree.Race(
        is_product=bool(criterion.log_rows),
        has_extras=criterion.has_extras or scope.size is not None or scope.max_terms < len(terms),
        least=float(least),
        rate=float(rate),
        widths=widths.astype(np.int64),
        contains=contains,
        fees=converted(criterion.fees[list(terms)]),
        by_size=converted(charges[scope.base :]),
        by_count=converted(leaders.least_by_count),
        groups=leaders.groups[scope.base :].astype(np.int64),
        best=best,
        best_terms=np.zeros((*best.shape, len(contains)), dtype=bool),
    )


def _stack(race: tree.Race, n_free: int, matrix: Floats, columns: Ints) -> tree.Stack:
    depth, side, widths = n_free + 2, len(matrix), race.widths[:n_free]
    stack = tree.Stack(
        nodes=np.zeros(depth, tree.NODE),
        free=np.zeros((depth, depth), tree.FREE),
        present=np.ones((depth, len(race.contains)), dtype=bool),
        matrix=np.empty((depth, side, side)),
        columns=np.zeros((depth, side), dtype=np.int64),
        ceilings=np.zeros((depth, side)),
        duals=np.zeros((depth, side)),
        fewest=np.empty((depth, side), dtype=np.int64),
        cheapest=np.empty((depth, side)),
        lightest=np.empty((depth, side)),
        everything=np.arange(side),
        picked=np.zeros(side, dtype=np.int64),
        work=np.zeros((tree.WORK, side)),
    )
    fee = (np.prod if race.is_product else np.sum)(race.fees[n_free:])
    sizes = widths.sum(), side - 1, -1, race.widths.sum(), 0
    stack.nodes[0], stack.matrix[0] = (len(race.widths), n_free, *sizes, 0, 0.0, fee), matrix
    stack.columns[0, :-1] = columns
    stack.free["term"][0, :n_free] = np.arange(n_free)
    stack.free["start"][0, :n_free] = widths.cumsum() - widths
    return stack


def _root_matrix(geometry: Geometry, fixed: Terms, free: Terms) -> Floats:
    own = geometry.columns(free)
    columns: Ints = np.append(geometry.columns(fixed), own)
    vectors = np.vstack([geometry.vectors[columns], geometry.target])
    triangle = triangle_of(np.vstack([vectors.T, np.zeros(len(vectors))]))[
        -len(own) - 1 :, -len(own) - 1 :
    ]
    root = lapack.dtrtri(triangle[:-1, :-1])[0] if len(own) else np.empty((0, 0))
    coef = root @ triangle[:-1, -1]
    return np.block([[root @ root.T, coef[:, None]], [coef, -(triangle[-1, -1] ** 2)]])


def _ceilings(inverse: Floats) -> Floats:
    """Its diagonal times its correlations' largest eigenvalue."""
    scales = inverse.diagonal() ** -0.5
    largest = np.linalg.eigvalsh(inverse * scales * scales[:, None]).max(initial=1)
    return (1 + 1e-8) * largest * inverse.diagonal()


def _rows(scorer: Convex, width: int) -> tree.Rows:
    deviance, n = scorer.deviance, scorer.z.shape[1]
    return tree.Rows(
        is_logistic=scorer.careful.family.is_binomial,
        constant=float(deviance.saturated),
        precision=float(deviance.precision),
        z=scorer.z,
        y=np.array(deviance.y, dtype=float),
        weights=np.array(deviance.weights, dtype=float),
        offset=np.array(scorer.offset, dtype=float),
        rooted=np.zeros((width + 1, n)),
        shifts=np.zeros((width + 1, n)),
        each=np.zeros((tree.EACH, n)),
        products=np.zeros((width + 1, width + 1)),
    )
