import pickle

import numpy as np
import pandas as pd
import pytest
from faraway.datasets import pima
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron
from sklearn.model_selection import FixedThresholdClassifier, train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import modelsel as ms
from modelsel.core.procedure import train
from modelsel.models.learners.learn import PRESETS

QUICK = {"forest": {"n_estimators": 10}, "boosting": {"max_iter": 10}}


@pytest.mark.parametrize("name", PRESETS)
def test_presets_predict_pickle_and_print(heart, name):
    fit = ms.learn("AHD ~ Age + Thal + Ca", heart, name, options=QUICK.get(name))
    classes = pickle.loads(pickle.dumps(fit)).predict(heart, type="class")
    assert classes.isna().equals(heart[["Thal", "Ca"]].isna().any(axis=1))
    assert (classes == heart["AHD"]).mean() > 0.65
    assert fit.predict({"Age": [None], "Thal": "normal", "Ca": 0}, type="class").isna().all()
    assert "297 of 303 rows used" in repr(fit)


def test_estimators_agree_with_our_own_models(heart):
    ours = ms.lm("MaxHR ~ Age + Sex", heart, weights="Chol", weight_type="precision")
    theirs = ms.learn(
        "MaxHR ~ Age + Sex", heart, LinearRegression(), weights="Chol", weight_type="precision"
    )
    assert_allclose(theirs.predict(), ours.predict())


def test_neighbours_ignore_units_and_the_reference_level(heart):
    levels = heart["ChestPain"].cat.categories[::-1]
    other = heart.assign(Chol=heart.Chol / 38, ChestPain=heart.ChestPain.cat.set_categories(levels))
    fits = (ms.learn("MaxHR ~ Chol + Age + Oldpeak + ChestPain", d, "knn") for d in (heart, other))
    assert_allclose(*(fit.predict() for fit in fits))


def test_the_seed_decides_and_the_users_estimator_is_untouched(heart):
    forest = RandomForestClassifier(5)
    a, b, c = (ms.learn("AHD ~ .", heart, forest, seed=seed).predict() for seed in (0, 0, 1))
    assert a.equals(b) and not a.equals(c)
    assert forest.random_state is None and not hasattr(forest, "classes_")


def test_an_estimator_keeps_its_own_threshold(heart):
    learner = FixedThresholdClassifier(LogisticRegression(), threshold=0.3)
    fit = ms.learn("AHD ~ Oldpeak", heart, learner)
    assert (fit.predict(type="class") == "Yes").equals(fit.predict() >= 0.3)


def test_no_probabilities_are_invented(heart):
    fit = ms.learn("AHD ~ .", heart, "perceptron")
    with pytest.raises(ms.ModelselError, match='type="class"'):
        fit.predict()
    assert "brier" not in set(ms.validate(fit, folds=3, repeats=1, n_jobs=1).tidy()["metric"])


def test_a_class_absent_from_training_gets_probability_zero(heart):
    fit = ms.learn("Ca ~ Age", heart, "lda")
    task = fit.study.task
    model = train(fit.procedure, task, task.rows[task.observed.y != 1], 0)
    assert (model.predict(task.columns).response.max(axis=0) > 0).tolist() == [1, 0, 1, 1]


def test_importance_is_not_earned_by_memorising():
    data = ms.datasets.mixture(1000).assign(noise=np.random.default_rng(0).normal(size=1000))
    fit = ms.learn("y ~ .", data, "forest", options=QUICK["forest"])
    importance = fit.tidy().set_index("term")["importance"]
    assert abs(importance["noise"]) < 0.01 < 0.04 < importance[["x1", "x2"]].min()
    assert len(fit.plot().patches) == 3


def test_a_tree_shows_its_rules(heart):
    table = ms.learn("AHD ~ Thal", heart, "tree", options={"max_depth": 1}).table()
    normal = heart["AHD"][heart["Thal"] == "normal"]
    share = f"{(normal == 'No').mean():.0%} No"
    assert table.rows[-1].cells == ("Thal is normal", "", str(len(normal)), share)


def test_failure_to_converge_becomes_a_note(liver):
    assert "converge" in ms.learn("disease ~ .", liver, LogisticRegression(max_iter=2)).notes[0]


@pytest.mark.parametrize(("steps", "right"), [([], 581), ([ms.prep.balance("weights")], 559)])
def test_fetal_health_by_the_published_recipe(steps, right):
    data = ms.datasets.fetal_health().drop(columns="severe_decelerations").drop_duplicates()
    training, test = train_test_split(data, test_size=0.3, random_state=42)
    ridge = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    formula = "fetal_health ~ . - histogram_mode - histogram_median"
    fit = ms.learn(formula, training, ridge, prepare=[StandardScaler(), *steps])
    assert (fit.predict(test, type="class") == test["fetal_health"]).sum() == right


def test_logistic_regression_leads_five_classifiers_on_pima():
    data = pima.load()

    def accuracy(fit, repeats=2):
        scores = ms.validate(fit, repeats=repeats, n_jobs=1).tidy().set_index("metric")
        return 100 * scores.estimate["accuracy"]

    logistic = accuracy(ms.glm("test ~ .", data))
    assert logistic == pytest.approx(77.6, abs=1)
    for learner, expected, repeats in [
        (MultinomialNB(), 59.8, 2),
        (KNeighborsClassifier(), 71.5, 2),
        ("tree", 70.6, 3),
        (Perceptron(), 56.5, 10),  # its accuracy varies by 12 points from fold to fold
        (RandomForestClassifier(10), 73.9, 2),
    ]:
        found = accuracy(ms.learn("test ~ .", data, learner), repeats)
        assert found == pytest.approx(expected, abs=2), learner
        assert found < logistic


@pytest.mark.parametrize("fitter", [ms.glm, ms.step, ms.lasso, ms.chow_liu, ms.learn])
def test_boundary_colours_follow_the_predicted_classes(fitter):
    data = ms.datasets.mixture()
    options = {ms.learn: {"learner": "tree"}, ms.chow_liu: {"prepare": ms.prep.discretize()}}
    fit = fitter("y ~ x1 + x2", data, **options.get(fitter, {}))
    ax = fit.plot("boundary", truth=ms.datasets.mixture_probability)
    low, high = data.min(), data.max()
    corners = pd.DataFrame({"x1": [low.x1, high.x1], "x2": [high.x2, low.x2]})
    is_red = ax.images[0].get_array()[[-1, 0], [0, -1], 0] > 0.5
    assert is_red.tolist() == fit.predict(corners, type="class").tolist()
    assert ax.get_legend().get_texts()[-1].get_text() == "Bayes boundary"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda d: ms.learn("AHD ~ .", d, "forrest"), "Did you mean 'forest'"),
        (lambda d: ms.learn("AHD ~ .", d, "knn", options={"neighbors": 3}), "'n_neighbors'"),
        (lambda d: ms.learn("AHD ~ .", d, "knn", options={"n_neighbors": 999}), "n_neighbors"),
        (lambda d: ms.learn("AHD ~ .", d, Perceptron), r"add \(\)"),
        (lambda d: ms.learn("AHD ~ .", d, 3), "scikit-learn estimator"),
        (lambda d: ms.learn("AHD ~ 1", d, "tree"), "needs a predictor"),
        (lambda d: ms.learn("AHD ~ Sex + offset(Age)", d, "tree"), "offset"),
        (lambda d: ms.learn("Chol ~ Age", d, "lda"), "too many for classes"),
        (lambda d: ms.learn("AHD ~ Age + Sex", d, "lda").plot("boundary"), "two numeric"),
    ],
)
def test_bad_input_is_named(heart, attempt, message):
    with pytest.raises(ms.ModelselError, match=message):
        attempt(heart)


@pytest.mark.parametrize(("fitter", "learner"), [(ms.chow_liu, ()), (ms.learn, ("lda",))])
def test_labels_reach_a_column_whose_name_needs_backticks(heart, fitter, learner):
    fit = fitter("AHD ~ `chest pain`", heart.rename(columns={"ChestPain": "chest pain"}), *learner)
    assert fit.table().rows[0].cells[0] == "chest pain"
    table = fit.table(labels={"chest pain": "Angina", "AHD": "Disease"})
    assert table.rows[0].cells[0] == "Angina" and "AHD" not in table.to_text()
