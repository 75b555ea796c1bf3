"""scikit-learn's estimators give here what they give when they are used directly."""

import numpy as np
import pandas as pd
import pytest
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import modelsel as ms

FORMULA, GRID = "y ~ a + b", {"C": [0.01, 1]}
WEIGHTED = {"weights": "w", "weight_type": "precision"}
VOTERS = [("logistic", LogisticRegression()), ("bayes", GaussianNB())]


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 150))
    y = np.where(a + noise > 0.5, "case", "control")
    weights, family = random.uniform(0.2, 3, 150), np.arange(150) // 5
    return pd.DataFrame({"a": a, "b": b, "y": y, "w": weights, "family": family})


def direct(estimator, data, **options):
    return clone(estimator).fit(data[["a", "b"]].to_numpy(), data["y"].to_numpy(), **options)


def assert_same(fit, theirs, data):
    risks = theirs.predict_proba(data[["a", "b"]].to_numpy())
    assert_allclose(fit.predict(), risks[:, list(theirs.classes_).index(fit.event)])


@pytest.mark.parametrize(
    ("case", "control"), [("case", "control"), ("Yes", "No"), (0, 1), (2, 1), (False, True)]
)
def test_estimators_see_the_users_own_classes(data, case, control):
    data["y"] = data["y"].map({"case": case, "control": control})
    fit = ms.learn(FORMULA, data, "lda", options={"priors": [0.1, 0.9]}, event=case)
    assert_same(fit, direct(LinearDiscriminantAnalysis(priors=[0.1, 0.9]), data), data)
    weighted = LogisticRegression(class_weight={case: 5, control: 1})
    fit, theirs = ms.learn(FORMULA, data, weighted, event=case), direct(weighted, data)
    assert_same(fit, theirs, data)
    assert (fit.predict(type="class") == theirs.predict(data[["a", "b"]].to_numpy())).all()


@pytest.mark.parametrize(("values", "event"), [((0.5, 1.5), 0.5), ((2, 1, 3), 2)])
def test_classes_that_scikit_learn_would_refuse(data, values, event):
    data["y"] = np.where(data["a"] > 0, event, np.resize(values[1:], len(data)))
    fit = ms.learn(FORMULA, data, "tree", event=event)
    assert (fit.predict() == (data["a"] > 0)).all()


def test_xgboost_gets_the_numbers_that_it_insists_on(data):
    stand_in = type("XGBClassifier", (GaussianNB,), {"__module__": "xgboost.sklearn"})
    fit = ms.learn(FORMULA, data, stand_in())
    assert fit.estimator.classes_.tolist() == [0, 1]
    assert_same(fit, direct(GaussianNB(), data), data)


def test_a_trees_rules_name_the_right_class(data):
    rules = ms.learn("y ~ a", data, "tree", options={"max_depth": 1}).table().rows[-2:]
    assert [row.cells[-1].split()[-1] for row in rules] == ["control", "case"]


def test_steps_see_the_users_own_classes(data):
    sampler = RandomUnderSampler(sampling_strategy={"control": 60})
    fit = ms.glm(FORMULA, data, prepare=[sampler])
    assert (fit.sample.data.y == 0).sum() == 60
    chooser = RFE(LogisticRegression(class_weight={"case": 2, "control": 1}))
    assert ms.glm(FORMULA, data, prepare=[chooser]).terms == ["a"]


def test_a_score_of_class_1_is_of_the_event(data):
    fit = ms.learn(FORMULA, data, GridSearchCV(LogisticRegression(), GRID, scoring="recall"))
    scorer = make_scorer(recall_score, pos_label="case")
    theirs = direct(GridSearchCV(LogisticRegression(), GRID, scoring=scorer), data)
    assert_allclose(*(each.cv_results_["mean_test_score"] for each in (fit.estimator, theirs)))
    unusable = GridSearchCV(LogisticRegression(), GRID, scoring=make_scorer(recall_score))
    with pytest.raises(ms.ModelselError, match="scoring="):
        ms.learn(FORMULA, data, unusable)


@pytest.mark.parametrize(
    ("steps", "options"),
    [
        ([], {"cv": StratifiedKFold(3, shuffle=True), "param_grid": {}}),
        ([], {"param_grid": {"last": [DecisionTreeClassifier(splitter="random", max_depth=2)]}}),
        ([("first", SelectKBest(mutual_info_classif, k=1))], {"param_grid": {}}),
    ],
)
def test_the_seed_reaches_everything_within(data, steps, options):
    data = data.round({"a": 0, "b": 0})  # Mutual information breaks ties at random.
    pipeline = Pipeline([*steps, ("last", LogisticRegression())])
    search = GridSearchCV(pipeline, scoring="neg_log_loss", **options)

    def traces(seed):
        fitted = ms.learn(FORMULA, data, search, seed=seed).estimator
        return fitted.best_score_, *getattr(fitted.best_estimator_[0], "scores_", ())

    assert traces(0) == traces(0) != traces(1)
    assert getattr(search.cv, "random_state", None) is None


def test_a_splitter_gets_the_clusters(data):
    search = GridSearchCV(LogisticRegression(), GRID, cv=GroupKFold(3), scoring="neg_log_loss")
    fit = ms.learn(FORMULA, data, search, cluster="family")
    assert fit.estimator.best_score_ == direct(search, data, groups=data["family"]).best_score_
    assert isinstance(fit.estimator.cv, GroupKFold)
    assert len(ms.validate(fit, folds=2, repeats=1).tidy())
    with pytest.raises(ms.ModelselError, match="cluster="):
        ms.learn(FORMULA, data, search)
    with pytest.raises(ms.ModelselError, match="outermost"):
        ms.learn(FORMULA, data, GridSearchCV(search, {}), cluster="family")


@pytest.mark.parametrize("copied_by", ["cluster", "balancing"])
def test_inner_folds_never_reward_memorising(data, copied_by):
    random = np.random.default_rng(0)
    data["y"] = np.where(np.arange(150) % 5, "control", "case")  # No predictor tells of it.
    options = {"prepare": [ms.prep.balance("over")]}
    if copied_by == "cluster":
        data = data.assign(family=range(150)).loc[random.permutation(data.index.repeat(4))]
        options = {"cluster": "family"}
    search = GridSearchCV(KNeighborsClassifier(1), {}, scoring="roc_auc")
    # Without copies these rows score about 0.6 by chance, and with copies on both sides 0.9.
    assert ms.learn(FORMULA, data, search, **options).estimator.best_score_ < 0.7


@pytest.mark.parametrize("wrap", [clone, make_pipeline, lambda svm: GridSearchCV(svm, {})])
def test_scores_for_pairs_of_classes_become_scores_for_classes(data, wrap):
    data["y"] = pd.cut(data["a"], [-9, -0.5, 0.5, 9], labels=["z", "x", "y"]).astype(str)
    fit = ms.learn(FORMULA, data, wrap(SVC(decision_function_shape="ovo")))
    scores = direct(SVC(), data).decision_function(data[["a", "b"]].to_numpy())
    assert_allclose(fit.predict(type="link")[["x", "y", "z"]], scores)


@pytest.mark.parametrize(
    "estimator",
    [
        StackingClassifier(VOTERS),
        VotingClassifier(VOTERS, voting="soft"),
        GridSearchCV(LogisticRegression(), {"C": [0.5]}),
        GridSearchCV(AdaBoostClassifier(random_state=0), {"n_estimators": [3]}, cv=2),
    ],
    ids=lambda each: type(each).__name__,
)
def test_estimators_of_estimators_work_with_and_without_weights(data, estimator):
    assert_same(ms.learn(FORMULA, data, estimator), direct(estimator, data), data)
    theirs = direct(estimator, data, sample_weight=data["w"].to_numpy())
    assert_same(ms.learn(FORMULA, data, estimator, **WEIGHTED), theirs, data)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: VotingClassifier([("only", inner)], voting="soft"),
        lambda inner: GridSearchCV(inner, {}, scoring="roc_auc"),
        OneVsRestClassifier,
    ],
)
def test_weights_reach_the_end_of_an_inner_pipeline(data, wrap):
    inner = Pipeline([("scale", StandardScaler()), ("last", LogisticRegression())])
    theirs = direct(inner, data, last__sample_weight=data["w"].to_numpy())
    assert_same(ms.learn(FORMULA, data, wrap(inner), **WEIGHTED), theirs, data)


def test_a_search_weights_its_scores(data):
    rows = np.arange(150)
    search = GridSearchCV(GaussianNB(), {}, cv=[(rows[:100], rows[100:])])
    fit, held = ms.learn(FORMULA, data, search, **WEIGHTED), data[100:]
    first = direct(GaussianNB(), data[:100], sample_weight=data["w"][:100].to_numpy())
    right = first.predict(held[["a", "b"]].to_numpy()) == held["y"]
    assert fit.estimator.best_score_ == pytest.approx(np.average(right, weights=held["w"]))


def test_the_part_that_cannot_take_weights_is_named(data):
    voters = VotingClassifier([*VOTERS, ("near", KNeighborsClassifier())])
    with pytest.raises(ms.ModelselError, match="KNeighborsClassifier cannot weight"):
        ms.learn(FORMULA, data, voters, **WEIGHTED)
