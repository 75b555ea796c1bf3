import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection

import modelsel as ms
from modelsel import prep
from modelsel.core.procedure import train
from tests.support import r_answers


def auc(fit):
    return ms.validate(fit, folds=5, repeats=1, n_jobs=1).tidy().set_index("metric").estimate["auc"]


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("imputed", prep.impute("median")),
        ("imputed", SimpleImputer(strategy="median")),
        ("scaled", prep.scale()),
        ("weighted", prep.balance("weights")),
    ],
)
def test_coefficients_match_r(liver, name, step):
    fit = ms.glm("disease ~ .", liver, prepare=[step])
    assert_allclose(fit.coef, r_answers("prep")[name], rtol=1e-6)


def test_components_match_r_up_to_sign(liver):
    fit = ms.glm("disease ~ .", liver, prepare=[prep.pca(3)])
    assert_allclose(fit.coef.abs(), np.abs(r_answers("prep")["pca"]), rtol=1e-6)


@pytest.mark.parametrize("left", ["Surv(days, died) ~", "died ~ strata(sets) +"])
def test_components_are_centred_where_the_intercept_cancels(left):
    data, names = ms.datasets.cirrhosis(), ["age", "albumin", "bilirubin"]
    data = data.assign(died=data["status"] == "death", sets=data.index // 4)
    data["score"] = make_pipeline(StandardScaler(), PCA(1)).fit_transform(data[names])[:, 0]
    ours = ms.glm(f"{left} {' + '.join(names)}", data, prepare=prep.pca(1))
    assert_allclose(ours.aic, ms.glm(f"{left} score", data).aic)


def test_screening_ranks_terms_as_r_score_tests_do(heart):
    ranking = r_answers("prep")["ranking"]
    for k in range(1, len(ranking)):
        assert set(ms.glm("AHD ~ .", heart, prepare=prep.screen(k)).terms) == set(ranking[:k])


def test_imputation_fills_new_rows_and_uses_modes_for_categories(heart):
    fit = ms.glm("AHD ~ Age + factor(Ca) + Thal", heart, prepare=prep.impute("mean"))
    gaps = {"Age": [np.nan], "Ca": [np.nan], "Thal": [None]}
    typical = {"Age": [heart.Age.mean()], "Ca": [0], "Thal": ["normal"]}
    assert_allclose(fit.predict(gaps), fit.predict(typical))
    assert fit.nobs == 303
    assert "Imputed 6 missing values: Ca (4) and Thal (2) by the commonest level" in fit.notes[0]


@pytest.mark.parametrize("method", ["median", "mean", "knn"])
def test_imputation_sees_neither_the_outcome_nor_held_out_rows(method):
    data = ms.datasets.hepatitis()
    other = data.assign(died=data["died"].to_numpy()[::-1])
    numbers = other.select_dtypes("float").columns
    other.loc[100:, numbers] *= 3
    first, second = (ms.glm("died ~ .", d, prepare=prep.impute(method)) for d in (data, other))
    rows = np.arange(100)
    designs = [
        train(fit.procedure, fit.study.task, rows, 0).pipeline.design(first.study.task.columns)[0]
        for fit in (first, second)
    ]
    assert np.isfinite(designs[0]).all()
    assert_allclose(*designs)


def test_a_tree_finds_nothing_in_imputed_noise():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(600, 3))).add_prefix("x")
    data = data.mask(random.random(data.shape) < 0.4).assign(y=np.arange(600) % 2)
    assert auc(ms.learn("y ~ .", data, "tree", prepare=prep.impute())) < 0.57


def test_screening_noise_and_then_balancing_validates_at_chance():
    apparent, validated = [], []
    for seed in range(4):
        data = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 300))).add_prefix("x")
        data["y"] = np.arange(200) < 50
        fit = ms.glm("y ~ .", data, prepare=[prep.screen(10), prep.balance("smote")])
        apparent.append(ms.roc(fit).auc)
        validated.append(auc(fit))
    assert min(apparent) > 0.8
    assert np.mean(validated) == pytest.approx(0.5, abs=0.07)


@given(st.sampled_from(["standard", "range"]), st.sampled_from(["", "0 +"]), st.floats(1e-3, 1e3))
def test_scaling_changes_units_and_not_the_model(method, intercept, unit):
    data = ms.datasets.heart().eval(f"Age = Age * {unit}")
    formula = f"MaxHR ~ {intercept} Age + Chol + Age:Sex"
    scaled = ms.lm(formula, data, prepare=prep.scale(method))
    assert_allclose(scaled.predict(data), ms.lm(formula, data).fitted, rtol=1e-8)
    assert "any coefficient is per" in scaled.notes[0]


def test_prune_drops_near_constant_and_repeated_terms():
    data = ms.datasets.fetal_health()
    fit = ms.glm("fetal_health ~ .", data, prepare=prep.prune())
    gone = set(data.columns[:-1]) - {term.strip("`") for term in fit.terms}
    assert gone == {"severe_decelerations", "histogram_median"}
    assert "histogram_median (correlated with histogram_mode)" in fit.notes[0]


def test_filters_respect_curves_and_margins(heart):
    assert len(ms.lm("MaxHR ~ Age + I(Age^2)", heart, prepare=prep.prune()).terms) == 2
    data = ms.datasets.mixture().eval("z = x1 * x2")
    assert ms.lm("z ~ x1 * x2 + y", data, prepare=prep.screen(1)).terms == ["x1", "x2", "x1:x2"]


@pytest.mark.parametrize(
    ("by", "second"),
    [("test", "copy"), ("mutual_information", "copy"), ("cfs", "curved"), ("cife", "curved")],
)
def test_redundancy_aware_screens_pass_over_a_copy(by, second):
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(2000, 3)), columns=["main", "curved", "noise"])
    data = data.eval("copy = main").eval("y = 1.1 * main + curved**2 > 1")
    assert ms.glm("y ~ .", data, prepare=prep.screen(2, by=by)).terms == ["main", second]


def test_discretize_cuts_at_quartiles_and_leaves_few_values_alone(heart):
    fit = ms.glm("AHD ~ Age + Ca + log(Chol)", heart, prepare=prep.discretize())
    by_hand = ms.glm("AHD ~ cut(Age, c(0, 48, 56, 61, 99)) + Ca + log(Chol)", heart)
    assert_allclose(fit.coef, by_hand.coef)
    assert fit.predict({"Age": [200, None], "Ca": 0, "Chol": 200}).isna().tolist() == [False, True]


@pytest.mark.parametrize("select", [ms.step, ms.subsets, ms.lasso])
def test_a_selected_model_needs_only_its_own_columns(heart, select):
    steps = [prep.impute(), prep.discretize(columns="Age"), prep.scale(), prep.prune()]
    fit = select("AHD ~ .", heart, prepare=[*steps, prep.screen(6), prep.balance()])
    restored = pickle.loads(pickle.dumps(fit))
    assert_allclose(restored.predict(heart[fit.terms]), fit.predict())
    assert "Chol" not in " ".join(fit.model.pipeline.definitions())
    assert auc(fit) > 0.8


def test_definitions_reproduce_the_components(liver):
    fit = ms.glm("disease ~ Age + Albumin", liver, prepare=prep.pca(1))
    (sentence,) = fit.model.pipeline.definitions()
    component = liver.eval(sentence.removeprefix("PC1 is ").removesuffix("."))
    assert_allclose(fit.coef.iloc[0] + fit.coef.iloc[1] * component, fit.predict(type="link"))


def test_foreign_steps_are_copied_seeded_and_replayed(liver):
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), PCA(3))
    ours = ms.glm("disease ~ .", liver, prepare=[prep.impute("mean"), prep.pca(3)])
    assert_allclose(ms.glm("disease ~ .", liver, prepare=pipeline).predict(liver), ours.predict())
    assert not hasattr(pipeline[0], "statistics_")
    step = GaussianRandomProjection(2)
    a, b, c = (ms.glm("disease ~ .", liver, prepare=step, seed=seed) for seed in (0, 0, 1))
    assert a.aic == b.aic != c.aic
    assert a.predict(liver).isna().sum() == 4
    assert "saw the outcome" in ms.glm("disease ~ .", liver, prepare=SelectKBest(k=2)).notes[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: prep.impute("medain"), "Did you mean 'median'"),
        (lambda: prep.scale, r"add \(\) after it"),
        (lambda: prep.pca(40), "give at most 10"),
        (lambda: prep.screen(0), "at least 1"),
        (lambda: prep.discretize(columns="Gender"), "Cannot discretize 'Gender'"),
        (lambda: PCA(40), "PCA failed"),
        (lambda: SimpleImputer(add_indicator=True), "add_indicator"),
    ],
)
def test_bad_steps_are_named(liver, make, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.glm("disease ~ .", liver, prepare=[make()])


def test_no_auxiliary_column_may_be_written_as_none():
    assert prep.impute(auxiliary=None) == prep.impute(auxiliary=[]) == prep.impute()
