"""Variance inflation factors."""

import numpy as np
import pandas as pd

from modelsel.core.fit import require_fit
from modelsel.display import Header, Row, Table
from modelsel.display.numbers import number
from modelsel.display.result import Tabulated
from modelsel.errors import ModelselError, listing
from modelsel.interpretation.rows import table_names
from modelsel.models.glm.fit import LinearFit
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.families import Family
from modelsel.solvers.regression import regress

_HIGH = 5


def vif(fit: LinearFit) -> Tabulated:
    """How much the other terms inflate the variance of each term, as `car::vif`.

    A term with several columns gets Fox and Monette's generalised factor.

    Parameters
    ----------
    fit
        A result of `lm`, `glm`, `cox`, `step` or `subsets`.

    Returns
    -------
    Tabulated
        Its `tidy()` has `term`, `vif`, `df` and `adjusted`, which is vif^(1/2df).

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.lm("MaxHR ~ Age + RestBP", ms.datasets.heart())
    >>> ms.vif(fit).tidy()["vif"].round(2).tolist()
    [1.09, 1.09]
    """
    require_fit(fit, "ms.vif", LinearFit)
    solution, layout, notes = fit.statistics.solution, fit.model.pipeline.layout, []
    if not layout.terms:
        raise ModelselError("The model has no terms whose variance could be inflated.")
    if fit.kind.compared or solution.is_separated:
        solution = regress(Family.named("gaussian"), fit.own_sample.data)
        notes.append("These factors come from the predictors alone, as for a linear model.")
    if solution.aliased.any():
        aliased = np.array(layout.names)[solution.aliased[-len(layout.names) :]]
        raise ModelselError(
            f"The other terms determine {listing(aliased)} exactly, so its inflation is "
            "infinite: leave it out of the formula."
        )
    root = solution.root[-len(layout.names) :]
    triangle = triangle_of((root / np.linalg.norm(root, axis=1, keepdims=True)).T)
    inverse = np.linalg.inv(triangle)
    rows = []
    for label, start, stop, _ in layout.terms:
        # det(R11) det(R22) / det(R) is det(R11) times the determinant of that block of R^-1.
        own, opposite = triangle[:, start:stop], inverse[start:stop]
        factor = np.exp(
            np.linalg.slogdet(own.T @ own)[1] + np.linalg.slogdet(opposite @ opposite.T)[1]
        )
        rows.append((label, factor, stop - start, factor ** (0.5 / (stop - start))))
    names = table_names(fit)
    if high := [names[label] for label, _, _, adjusted in rows if adjusted**2 > _HIGH]:
        notes.append(f"Strongly collinear, so hard to tell from the other terms: {listing(high)}.")
    if any(layout.margins):
        notes.append("An interaction inflates its own main effects, which does no harm.")
    lines = (Row((names[term], number(vif), str(df), number(root))) for term, vif, df, root in rows)
    headers = (Header("Term", "left"), *map(Header, ("VIF", "df", "VIF^(1/2df)")))
    footer = ("The last column is how many times wider collinearity makes a term's intervals.",)
    table = Table("Variance inflation", headers, tuple(lines), footer=footer, notes=tuple(notes))
    return Tabulated(pd.DataFrame(rows, columns=["term", "vif", "df", "adjusted"]), table)
