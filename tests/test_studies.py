"""The fetal health study's published result, by its own recipe."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import train_test_split

import modelsel as ms

CLASSES = ["normal", "suspect", "pathological"]
PUBLISHED = np.array([[483, 10, 4], [25, 60, 5], [3, 6, 38]])


@pytest.fixture(scope="module")
def found():
    exams = ms.datasets.fetal_health().drop_duplicates()
    train, test = train_test_split(exams, test_size=0.3, random_state=42)
    formula = "fetal_health ~ . - severe_decelerations - histogram_mode - histogram_median"
    return ms.confusion(ms.lasso(formula, train, l1_ratio=0, lambdas=[1 / len(train)]), test)


def test_ridge_gives_the_published_matrix(found):
    assert found.matrix.loc[CLASSES, CLASSES].to_numpy().tolist() == PUBLISHED.tolist()
    assert found.accuracy == pytest.approx(581 / 634)


def test_each_class_has_the_rates_of_the_published_matrix(found):
    truth, said = np.indices(PUBLISHED.shape).reshape(2, -1)
    rates = precision_recall_fscore_support(truth, said, sample_weight=PUBLISHED.ravel())[:3]
    assert_allclose([found.precision, found.sensitivity, found.f1], rates)
    assert_allclose(found.specificity[CLASSES], [109 / 137, 528 / 544, 578 / 587])
