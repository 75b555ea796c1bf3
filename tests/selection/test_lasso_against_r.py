import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import train_test_split

import modelsel as ms
from tests.support import dataset, r_answers

CASES = r_answers("lasso")["cases"]


def flat(coef, size):
    """glmnet's order, in which an absent intercept is a zero."""
    values = np.asarray(coef).T.ravel()
    return np.append(np.zeros(size - len(values)), values)


@pytest.mark.parametrize("name", CASES)
def test_matches_converged_glmnet(name):
    r = CASES[name]
    data = dataset(r["data"]).iloc[: r["rows"]]
    options = {"weight_type": "precision", **dict(r["options"])}
    fit = ms.lasso(r["formula"], data, folds=np.arange(len(data)) % r["folds"], **options)
    cv = fit.cv.query("gamma == 0.25") if "gamma" in fit.cv else fit.cv
    assert len(cv) == r["length"]
    assert cv.penalty.iloc[0] == pytest.approx(r["top"], rel=1e-6)
    assert_allclose(cv.loss.iloc[r["shown"]], r["loss"], rtol=1e-4)
    assert_allclose(cv.std_error.iloc[r["shown"]], r["std_error"], rtol=1e-4, atol=1e-5)
    assert_allclose([fit.lambda_min, fit.lambda_1se], [r["lambda_min"], r["lambda_1se"]], 1e-6)
    assert fit.gamma == r["gamma"]
    fits = {"coef_1se": fit, "coef_min": fit.at("min")}
    if "gamma" not in fit.cv:
        fits["coef_last"] = fit.at(cv.penalty.iloc[-1])
    for key, each in fits.items():
        assert_allclose(flat(each.coef, len(r[key])), r[key], rtol=1e-5, atol=1e-6)


def test_the_course(liver):
    course, rows = r_answers("lasso")["course"], liver.dropna()
    test = rows.iloc[course["test"]]
    fit = ms.lasso("disease ~ .", rows.drop(test.index), folds=course["folds"])
    assert fit.lambda_1se == pytest.approx(0.02084156582, rel=1e-8)
    assert fit.lambda_min == pytest.approx(0.002452660376, rel=1e-8)
    # The slides model health, so their signs are the opposite of ours.
    slides = [0.02023194, -0.00747596, -0.16100124, 0, -0.25720626, -0.00146804]
    slides += [-0.00256669, 0, 0, 0.03712023, 0.23039500]
    assert_allclose(-fit.coef, slides, atol=1e-4)
    assert (fit.predict(test, type="class") == test.disease).sum() == 87


def test_fetal_health_ridge():
    data = ms.datasets.fetal_health().drop(columns="severe_decelerations").drop_duplicates()
    data = data.drop(columns=["histogram_mode", "histogram_median"])
    train, test = train_test_split(data, test_size=0.3, random_state=42)
    fit = ms.lasso("fetal_health ~ .", train, l1_ratio=0, lambdas=1 / len(train))
    matrix = ms.confusion(fit, test).matrix
    assert np.asarray(matrix).tolist() == [[483, 10, 4], [25, 60, 5], [3, 6, 38]]


def test_the_intercept_is_not_shrunk():
    data = pd.DataFrame(
        {
            "x": range(1, 13),
            "y": [0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1],
            "z": [2.1, 3.4, 1.9, 5.6, 4.2, 6.8, 5.1, 8.3, 7.7, 6.0, 9.9, 9.1],
        }
    )
    assert_allclose(
        ms.lasso("y ~ x + z", data, lambdas=0.1).coef, [-1.89765, 0, 0.32449], atol=1e-5
    )
