"""A formula's whole procedure as a scikit-learn estimator, for pipelines and searches."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from modelsel.arrays import Floats
from modelsel.by_name import METHODS, fit_by_name
from modelsel.errors import ModelselError, choice

__all__ = ["FormulaClassifier", "FormulaRegressor"]

_OUTCOME = "outcome"


class _FormulaEstimator(BaseEstimator):
    """Fits `formula`, which has no left side, to the columns of X.

    An array's columns are called x0, x1 and so on.

    Parameters
    ----------
    formula : str
        Such as ``"~ age + log(bilirubin)"``.
    method : str
        As on the command line: "glm", a search such as "forward" or "lasso", or a learner.
    prepare : list of steps
        From `ms.prep`.
    options : dict, optional
        Any others of the function that the method stands for, such as ``{"criterion": "bic"}``.
    random_state : int
        The fit's `seed`.

    Attributes
    ----------
    fit_
        After `fit`, the modelsel fit.
    """

    def __init__(
        self,
        formula: str = "~ .",
        method: str = "glm",
        *,
        prepare: Any = (),
        options: Mapping[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.formula, self.method, self.prepare = formula, method, prepare
        self.options, self.random_state = options, random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = bool(self.prepare)
        return tags

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            finite = "allow-nan" if self.prepare else True
            X = check_array(X, ensure_all_finite=finite, ensure_min_samples=1 + reset)
        validate_data(self, X, reset=reset, skip_check_array=True)
        numbered = [f"x{at}" for at in range(self.n_features_in_)]
        return pd.DataFrame(X).set_axis(getattr(self, "feature_names_in_", numbered), axis=1)

    def _fit(self, X: Any, y: Any, sample_weight: Any, **own: Any) -> Self:
        left, tilde, right = str(self.formula).partition("~")
        if left.strip() or not tilde:
            raise ModelselError(
                f'The outcome is y, so the formula starts with ~, as in "~ a + b", not '
                f"{self.formula!r}."
            )
        frame, name = self._frame(X, reset=True), _OUTCOME
        check_consistent_length(frame, y, sample_weight)
        while name in frame:
            name += "_"
        own |= {"prepare": self.prepare, "seed": self.random_state}
        if sample_weight is not None:
            weights = column_or_1d(sample_weight, dtype=float)
            if not weights.any():
                raise ModelselError("Every sample weight is zero: give some rows a positive one.")
            kind = "frequency" if (weights == weights.round()).all() else "sampling"
            own |= {"weights": weights, "weight_type": kind}
        method, data = choice("method", self.method, METHODS), frame.assign(**{name: y})
        self.fit_ = fit_by_name(method, f"{name} ~{right}", data, own | dict(self.options or {}))
        return self

    def _predicted(self, X: Any, type: str) -> Floats:
        check_is_fitted(self)
        values = self.fit_.predict(self._frame(X, reset=False), type).to_numpy(float)
        if gaps := np.isnan(values).reshape(len(values), -1).any(axis=1).sum():
            raise ModelselError(
                f"There is no prediction for {gaps:,} of the rows, which have gaps (NaN) or values "
                "that the model cannot take: give prepare=[ms.prep.impute()], or leave them out."
            )
        return values


class FormulaClassifier(ClassifierMixin, _FormulaEstimator):
    __doc__ = _FormulaEstimator.__doc__

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Carry out the procedure. Whole weights are frequencies, and others sampling weights."""
        check_classification_targets(y := _outcome(y, None))
        check_consistent_length(y, sample_weight)
        self.classes_, codes = np.unique(y, return_inverse=True)
        counted = codes if sample_weight is None else codes[column_or_1d(sample_weight) != 0]
        if len(np.unique(counted)) == 1:
            raise ModelselError("y has one class in these rows, so there is nothing to model.")
        # Numbered classes need no guess at the event, which in scikit-learn is always the last.
        return self._fit(
            X, codes if len(self.classes_) < 3 else pd.Categorical(codes), sample_weight
        )

    def predict(self, X: Any) -> np.ndarray:
        """The predicted class of each row."""
        codes = self._predicted(X, "class").astype(np.intp)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Floats:
        """A probability for each row, and for each of the sorted `classes_`."""
        risks = self._predicted(X, "response")
        if risks.ndim == 1:
            risks = np.column_stack([1 - risks, risks])
        # A class may be in no row that the model could use.
        every = np.zeros((len(risks), len(self.classes_)))
        every[:, np.array(self.fit_.outcome.classes, dtype=float).astype(np.intp)] = risks
        return every


class FormulaRegressor(RegressorMixin, _FormulaEstimator):
    __doc__ = _FormulaEstimator.__doc__

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Carry out the procedure. Whole weights are frequencies, and others sampling weights."""
        return self._fit(X, _outcome(y, float), sample_weight, family="gaussian")

    def predict(self, X: Any) -> Floats:
        """The predicted mean of each row."""
        return self._predicted(X, "response")


def _outcome(y: Any, dtype: Any) -> np.ndarray:
    if y is None:
        raise ModelselError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
