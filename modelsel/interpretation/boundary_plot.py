"""The "boundary" plot of any classifier on two numeric predictors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.errors import ModelselError, checks_options, listing
from modelsel.formula import Columns, Factor
from modelsel.interpretation.heading import outcome_name
from modelsel.outcomes.prediction import likeliest_class

_CELLS = 250
_MOST_CODES = 20


@checks_options("The boundary plot")
def plot_boundary(
    fit: Fit, ax: Any = None, *, truth: Callable[[pd.DataFrame], Any] | None = None
) -> Any:
    """Colour the plane by predicted class, and draw the training rows on it.

    `truth` takes a frame of points and returns the event's true probability, or a column for each
    class. Its Bayes boundary is drawn beside the model's.
    """
    from modelsel.display.charts.learners.boundary import boundary_chart

    task = fit.require_study("The boundary plot").task
    fit.kind.require("boundary")
    names = task.encoding.formula.predictors
    names = names if len(names) == 2 else fit.model.pipeline.inputs
    if len(names) != 2 or any(isinstance(task.columns[name], Factor) for name in names):
        raise ModelselError(
            "The boundary plot needs exactly two numeric predictors, but this model has "
            f"{listing(names) or 'none'}: fit it on two."
        )
    points = task.columns.stack(names)[task.rows]
    grid = [np.linspace(np.nanmin(x), np.nanmax(x), _CELLS) for x in points.T]
    mesh = np.meshgrid(*map(_askable, grid, points.T))
    cells = {name: values.ravel() for name, values in zip(names, mesh, strict=True)}
    predicted: Any = fit.model.predict(Columns.from_arrays(cells, _CELLS**2)).classes
    return boundary_chart(
        grid,
        predicted.reshape(_CELLS, _CELLS),
        points,
        task.observed.y.astype(np.intp),
        classes=list(map(str, fit.outcome.classes)),
        labels=[fit.cohort.labels.get(name, name) for name in names],
        title=f"Observed and predicted {outcome_name(fit)}",
        truth=None if truth is None else _bayes_classes(truth, pd.DataFrame(cells)),
        ax=ax,
    )


def _askable(grid: Floats, observed: Floats) -> Floats:
    """The grid or, for a few values that a model may take as levels, the nearest of them."""
    values = np.unique(observed[~np.isnan(observed)])
    if len(values) > min(_MOST_CODES, len(observed) / 2):
        return grid
    return values[np.abs(grid[:, None] - values).argmin(axis=1)]


def _bayes_classes(truth: Callable[[pd.DataFrame], Any], cells: pd.DataFrame) -> Floats:
    probabilities = np.asarray(truth(cells) if callable(truth) else (), dtype=float)
    if probabilities.shape[:1] != (len(cells),):
        raise ModelselError(
            "truth must be a function that gives a probability for each row of a frame, "
            "such as ms.datasets.mixture_probability."
        )
    return likeliest_class(probabilities).reshape(_CELLS, _CELLS)
