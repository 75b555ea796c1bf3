"""The penalty in the units of the data, for those who solve the problem in another form."""

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.lasso.design import Problem, lay_out


def charges(problem: Problem, penalty: float) -> tuple[Floats, Floats]:
    """a and r, where the fit minimises ``deviance / 2 + sum(a |b| + r b² / 2)``.

    That holds for one equation, without groups.
    """
    design = lay_out(problem, np.zeros(len(problem.y), int), 0)
    total = penalty * problem.weights.sum() * problem.factors_of(np.zeros(1, int))[0]
    ridge = (1 - problem.l1_ratio) / design.y_scale
    return total * problem.l1_ratio * design.scale, total * ridge * design.scale**2
