"""A formula's procedure as a scikit-learn estimator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import modelsel as ms
from modelsel.sklearn import FormulaClassifier, FormulaRegressor
from tests.support import dataset

NUMBERS = ["Age", "MaxHR", "Oldpeak"]


REFUSED = {
    "check_sample_weight_equivalence_on_dense_data": "With more columns than rows, a prediction "
    "that the training rows do not determine is refused."
}


@parametrize_with_checks(
    [FormulaClassifier(), FormulaRegressor()], expected_failed_checks=lambda _: REFUSED
)
def test_it_passes_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("outcome", ["AHD", "ChestPain", "Slope"])
def test_a_classifier_is_unpenalised_logistic_regression(outcome):
    heart = dataset("heart")
    X, y = heart[NUMBERS], heart[outcome]
    ours = make_pipeline(StandardScaler(), FormulaClassifier()).fit(X, y)
    theirs = LogisticRegression(C=1e12, solver="newton-cg", tol=1e-9).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert (ours.predict(X) == theirs.predict(X)).all()


def test_a_regressor_is_weighted_least_squares():
    heart = dataset("heart")
    rows = heart[NUMBERS], heart["Chol"], heart["RestBP"] / 100
    ours, theirs = FormulaRegressor().fit(*rows), LinearRegression().fit(*rows)
    assert_allclose(ours.predict(rows[0]), theirs.predict(rows[0]))


def test_a_grid_can_search_over_formulas_with_factors_and_gaps():
    heart = dataset("heart")
    estimator = FormulaClassifier(method="forward", prepare=[ms.prep.impute("median")])
    grid = {"formula": ["~ Chol", "~ ChestPain + Thal + Ca"]}
    found = GridSearchCV(estimator, grid, cv=3).fit(heart.drop(columns="AHD"), heart["AHD"])
    assert found.best_estimator_.fit_.terms == ["ChestPain", "Thal", "Ca"]


def test_a_left_side_and_a_gap_to_predict_are_refused():
    heart = dataset("heart")
    with pytest.raises(ms.ModelselError, match="starts with ~"):
        FormulaClassifier("AHD ~ Age").fit(heart, heart["AHD"])
    fitted = FormulaRegressor("~ Age").fit(heart, heart["Chol"])
    with pytest.raises(ms.ModelselError, match="no prediction for 303 of the rows"):
        fitted.predict(heart.assign(Age=np.nan))
