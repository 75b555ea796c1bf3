"""`impute`: the ways to fill gaps in the predictors, before the formula."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pandas.api.types import is_list_like

from modelsel.errors import ModelselError, choice, whole_number
from modelsel.formula import Columns, Formula
from modelsel.prep.filling import Filling
from modelsel.prep.multiple.step import MOST_COPIES, MultipleImputation
from modelsel.prep.sklearn_steps import SklearnFilling, SklearnImputer
from modelsel.public import Step

_NEIGHBOURS = 5


def impute(
    method: str = "multiple", *, m: int | None = None, auxiliary: str | Iterable[str] | None = None
) -> "MultipleImputation | Impute":
    """Fill gaps in the predictors. R counterpart: ``mice`` with ``pool``.

    By default the training rows are imputed several times, by chained equations that suit the
    formula, and the fit pools them by Rubin's rules. New rows are filled from their other
    predictors, without their outcome.

    Parameters
    ----------
    method : {"multiple", "median", "mean", "knn"}
        The last three fill each gap once, and give factors their commonest level. "knn" takes the
        mean of the five training rows that are nearest in the standardised numeric predictors, so
        the model holds those rows and needs those columns.
    m : int, optional
        The number of imputations: by default the percentage of incomplete rows, from 20 to 50.
    auxiliary : str or list of str, optional
        Columns outside the formula that help to tell what is missing. The dot leaves them out.

    Returns
    -------
    Step
        To be listed in ``prepare=``.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("died ~ age + albumin", ms.datasets.hepatitis(), prepare=[ms.prep.impute()])
    >>> fit.nobs, list(fit.tidy().columns[-2:])
    (155, ['df', 'fmi'])
    """
    method = choice("method", method, ("multiple", "median", "mean", "knn"))
    auxiliary = () if auxiliary is None else auxiliary
    names = tuple(map(str, auxiliary if is_list_like(auxiliary) else [auxiliary]))
    if method != "multiple":
        if m is not None or names:
            raise ModelselError(f'm= and auxiliary= are for impute("multiple"), not "{method}".')
        return Impute(method)
    if m is not None and (m := whole_number("m", m, least=2)) > MOST_COPIES:
        raise ModelselError(f"m={m} is past the limit of {MOST_COPIES:,}: ask for fewer.")
    return MultipleImputation(m, names)


@dataclass(frozen=True)
class Impute(Step):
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
