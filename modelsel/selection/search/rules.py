"""A search as plain rules, which inference can replay."""

import numpy as np

from modelsel.inference.after_selection.exhaustive import ExhaustiveRule
from modelsel.inference.after_selection.rules import Criterion, Rule, Unreplayable
from modelsel.inference.after_selection.stepwise import StepwiseRule
from modelsel.selection.search.problem import SearchProblem
from modelsel.solvers.search.expansion import misfit_is_logarithmic


def search_rule(
    problem: SearchProblem,
    criterion: str,
    way: str,
    n: float,
    *,
    to_the_end: bool = False,
) -> Rule | Unreplayable | None:
    """`way` is a direction or "exhaustive". None if every candidate is kept."""
    scope = problem.scope
    if len(scope.keep) == len(scope.margins):
        return None
    if criterion == "cv":
        return Unreplayable("cross_validation", scope.keep)
    penalty = {"bic": float(np.log(problem.bic_size(n))), "adjr2": 1.0}.get(criterion, 2.0)
    is_logarithmic = criterion != "cp" and misfit_is_logarithmic(problem.family)
    dispersion = problem._cp_scale[1] if criterion == "cp" else 1.0
    if not dispersion > 0:  # as when screening left the search fewer candidates than these
        return Unreplayable("no_full_model", scope.keep, penalty)
    scale = Criterion(penalty, n, is_logarithmic, dispersion, problem.effects, criterion == "adjr2")
    if way == "exhaustive":
        return ExhaustiveRule(scope, scale)
    return StepwiseRule(scope, scale, way, to_the_end)
