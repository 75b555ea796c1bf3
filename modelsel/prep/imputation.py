"""`impute`: the ways to fill gaps in the predictors, before the formula."""

from dataclasses import dataclass

import numpy as np

from modelsel.errors import choice
from modelsel.formula import Columns, Formula
from modelsel.prep.filling import Filling
from modelsel.prep.sklearn_steps import SklearnFilling, SklearnImputer

_NEIGHBOURS = 5


def impute(method: str = "median") -> "Impute":
    """Fill gaps in the predictors, in training and at prediction, without the outcome.

    Factors get their commonest level. R counterpart: ``recipes::step_impute_median``.

    Parameters
    ----------
    method : {"median", "mean", "knn"}
        For numbers. "knn" takes the mean of the five training rows that are nearest in the
        standardised numeric predictors, so the model holds those rows and needs those columns.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.glm("disease ~ .", ms.datasets.liver(), prepare=[ms.prep.impute()]).nobs
    583
    """
    return Impute(choice("method", method, ("median", "mean", "knn")))


@dataclass(frozen=True)
class Impute:
    method: str
    fills_gaps = True

    def learn_columns(
        self, columns: Columns, formula: Formula, seed: int
    ) -> Filling | SklearnFilling:
        if self.method != "knn":
            return Filling.learn(columns, formula, getattr(np, self.method), self._source)
        from modelsel.prep.neighbours import NeighbourImputer

        step = SklearnImputer(NeighbourImputer(_NEIGHBOURS), self._source)
        return step.learn_columns(columns, formula, seed)

    @property
    def _source(self) -> str:
        return f"the {_NEIGHBOURS} nearest rows" if self.method == "knn" else f"the {self.method}"

    def describe(self) -> str:
        return f"imputation by {self._source} (the commonest level, for categories)"
