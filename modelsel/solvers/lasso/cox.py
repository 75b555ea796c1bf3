"""What the lasso needs for Cox's partial likelihood, besides its loops in `kernels.py`."""

from dataclasses import replace

import numpy as np

from modelsel.arrays import Ints
from modelsel.solvers.lasso import kernels
from modelsel.solvers.lasso.design import Design, Problem, aligned
from modelsel.solvers.survival.risk_sets import RiskSets, saturated


def risk_sets(problem: Problem, design: Design, fits: Ints) -> kernels.Cox | None:
    """The sets of all rows, and the events that each of these fits has in them."""
    if problem.follow_up is None:
        return None
    sets, rows = RiskSets.of(problem.follow_up), design.weights.size
    weights, folds = (each.ravel()[sets.events] for each in (design.weights, design.fold))
    trains = [folds != fit - 1 for fit in fits]
    failing = np.array([sets.of_events(weights * each) for each in trains])
    steps = np.array([sets.of_events(sets.counts * each) for each in trains])
    last, before = (
        np.pad(each, (0, rows - len(each) if len(each) else 0), constant_values=len(sets))
        for each in sets.spans[:2]
    )
    return kernels.Cox(
        last,
        before,
        sets.links,
        sets.events,
        failing,
        steps if problem.ties == "efron" else np.minimum(steps, 1),
        aligned(len(fits), kernels.COX_ROWS, rows),
        np.zeros((len(fits), 4, len(sets) + 1)),
    )


def saturated_loss(problem: Problem) -> float:
    assert problem.follow_up is not None
    sets = RiskSets.of(problem.follow_up)
    shares = replace(sets, weights=sets.weights / sets.weights.sum())
    return -saturated(shares, efron=problem.ties == "efron")
