import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.core.procedure import train
from modelsel.core.sample import prepare
from tests.support import dataset


@pytest.fixture(scope="module")
def fit():
    return ms.lasso("disease ~ .", ms.datasets.liver())


@settings(max_examples=8)
@given(
    st.integers(0, 99), st.sampled_from(["AHD", "MaxHR", "Slope"]), st.sampled_from([1e-9, 1e12])
)
def test_row_order_and_units_do_not_matter(seed, outcome, unit):
    heart = ms.datasets.heart().assign(fold=np.arange(303) % 4)
    formula = f"{outcome} ~ Age + Oldpeak + Thal"
    other = heart.sample(frac=1, random_state=seed).assign(Age=lambda d: (d.Age + 1e4) * unit)
    first, second = (ms.lasso(formula, each, folds="fold") for each in (heart, other))
    assert_allclose(first.cv, second.cv, rtol=1e-4)
    assert_allclose(first.predict(heart), second.predict(other).sort_index(), rtol=1e-5)


def test_whole_weights_equal_repeated_rows(heart):
    heart = heart.assign(w=np.arange(303) % 3, fold=np.arange(303) % 5)
    weighted = ms.lasso(
        "AHD ~ Age + Thal", heart, weights="w", weight_type="precision", folds="fold"
    )
    repeated = ms.lasso("AHD ~ Age + Thal", heart.loc[heart.index.repeat(heart.w)], folds="fold")
    assert_allclose(weighted.cv, repeated.cv, rtol=1e-4)


def test_shares_with_weights_equal_counts():
    data = dataset("MASS/menarche").assign(share=lambda d: d.Menarche / d.Total)
    counts = ms.lasso("cbind(Menarche, Total - Menarche) ~ Age", data)
    shares = ms.lasso("share ~ Age", data, family="binomial", weights="Total")
    assert_allclose(counts.coef, shares.coef)


def test_no_penalty_is_maximum_likelihood(heart):
    for formula in ("AHD ~ .", "Slope ~ Age + Oldpeak"):
        free, plain = ms.lasso(formula, heart, lambdas=0), ms.glm(formula, heart)
        assert_allclose(free.predict(type="link"), plain.predict(type="link"), atol=1e-6)


def test_whole_terms_move_together_whatever_the_reference(heart):
    fit = ms.lasso("AHD ~ ChestPain + ns(Age, 3) + Chol", heart, whole_terms=True)
    for name in ("ChestPain", "ns"):
        assert set((fit.coef_path.filter(like=name) != 0).sum(axis=1)) == {0, 3}
    formula = "AHD ~ relevel(ChestPain, 'typical') + ns(Age, 3) + Chol"
    assert_allclose(ms.lasso(formula, heart, whole_terms=True).predict(), fit.predict(), atol=1e-6)


def test_one_penalty_relaxed_is_the_refit(heart):
    relaxed = ms.lasso("AHD ~ Age + Chol + Oldpeak + Ca", heart, lambdas=0.1, relax=True)
    assert_allclose(relaxed.predict(), ms.glm("AHD ~ Oldpeak + Ca", heart).predict(), atol=1e-6)


def test_at_solves_exactly_and_can_return(fit, liver):
    other = fit.at(0.0333)
    assert_allclose(other.coef, ms.lasso("disease ~ .", liver, lambdas=0.0333).coef)
    assert other.lambda_min == fit.lambda_min
    assert other.at("1se").procedure.learner == fit.procedure.learner
    assert fit.at("min").coef.equals(ms.lasso("disease ~ .", liver, rule="min").coef)
    assert_allclose(fit.coef_path.loc[fit.lambda_1se], fit.coef)
    assert fit.at(10).terms == []
    assert_allclose(fit.at(10).predict(liver.head(2)), 414 / 579)


def test_needs_only_its_own_columns(fit, liver):
    small = pickle.loads(pickle.dumps(fit.at(0.08)))
    assert_allclose(small.predict(liver[["Direct_Bilirubin"]]), fit.at(0.08).predict(liver))


def test_a_saved_model_moves_along_its_path(fit, liver, tmp_path):
    ms.save(fit, tmp_path / "lasso.json")
    loaded = ms.load(tmp_path / "lasso.json")
    assert str(loaded) == str(fit)
    assert_allclose(loaded.at("min").predict(liver), fit.at("min").predict(liver))
    with pytest.raises(ms.ModelselError, match="needs the training rows"):
        loaded.at(0.0333)


def test_fold_labels_travel_with_their_rows(liver):
    liver["fold"] = np.arange(len(liver)) % 7
    fit = ms.lasso("disease ~ . - fold", liver, folds="fold")
    rows = fit.study.task.rows[::2]
    curve = train(fit.procedure, fit.study.task, rows, 0).estimate.record.curve
    assert_allclose(
        curve.loss[0], ms.lasso("disease ~ . - fold", liver.iloc[rows], folds="fold").cv.loss
    )


def test_copies_of_a_row_share_an_inner_fold(fit):
    rows = np.repeat(fit.study.task.rows, 2)
    _, folds = prepare(fit.procedure.steps, fit.study.task, rows, 0).inner_folds(10, 0)
    assert (folds[::2] == folds[1::2]).all()


def test_inner_folds_screen_afresh():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(60, 300))).add_prefix("x").assign(y=rng.normal(size=60))
    cv = ms.lasso("y ~ .", noise, prepare=[ms.prep.screen(8)], folds=5).cv
    assert cv.loss.min() > 0.9 * noise.y.var()


def test_scaling_first_changes_nothing(fit, liver):
    scaled = ms.lasso("disease ~ .", liver, prepare=[ms.prep.scale()])
    assert_allclose(scaled.cv, fit.cv, rtol=1e-4)


def test_balancing_is_corrected_along_the_path(liver):
    fit = ms.lasso("disease ~ Age + Albumin", liver, prepare=[ms.prep.balance("weights")], folds=3)
    for each in (fit.at(fit.cv.penalty[0]), fit.at(5)):
        assert_allclose(each.predict(), 416 / 583)


def test_a_class_missing_from_a_fold_is_survived(heart):
    heart["rare"] = heart.index == 5
    assert np.isfinite(ms.lasso("rare ~ Age + Chol", heart).cv.loss).all()
    assert "too small for an AUC" in ms.lasso("rare ~ Age", heart, measure="auc").notes[0]


def test_table(fit):
    table = fit.table()
    assert table.headers[-1].text == "Odds ratio (shrunk)"
    assert "Left out: Total bilirubin" in str(fit)
    assert max(map(len, str(fit).splitlines())) <= 80
    assert list(fit.tidy()) == ["term", "estimate"]


def test_multinomial_has_a_column_for_every_class(heart):
    fit = ms.lasso("Slope ~ Age + Oldpeak", heart)
    assert list(fit.coef) == ["downsloping", "flat", "upsloping"]
    assert list(fit.tidy()) == ["class", "term", "estimate"]
    assert_allclose(fit.coef_path.loc[fit.penalty, "flat"], fit.coef["flat"])


def test_plots(fit):
    assert_allclose(fit.plot("cv").lines[0].get_ydata(), fit.cv.loss)
    named = [text.get_text() for text in fit.plot("path").get_legend().texts]
    assert named[0] == "Direct bilirubin"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0.5}, "l1_ratio= for the mix"),
        ({"l1_ratio": 2}, "between 0 and 1"),
        ({"lambdas": [-1]}, "from 0 up"),
        ({"lambdas": "min"}, "from 0 up"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 1000}, "smaller folds="),
        ({"folds": [1, 2]}, "each of the 303 rows"),
        ({"folds": [1] * 303}, "one fold"),
        ({"folds": "Ca"}, "missing for some rows"),
        ({"folds": "Age"}, "both the folds and a predictor"),
        ({"rule": "1sd"}, "Did you mean '1se'"),
        ({"family": "gaussian", "measure": "auc"}, "needs two classes"),
        ({"link": "probit"}, "usual link"),
        ({"keep": "Agee"}, "Did you mean 'Age'"),
        ({"keep": ["Age", "sick"]}, "No term is left to penalise"),
        ({"keep": "sick"}, "separation"),
        ({"lambdas": 0}, "separation"),
        ({"relax": True, "l1_ratio": 0}, "leave out relax"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input(heart, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.lasso("AHD ~ Age + sick", heart.assign(sick=heart.AHD == "Yes"), **options)


def test_explain_and_stability_read_the_penalised_coefficients(liver):
    fit = ms.lasso("disease ~ .", liver, lambdas=[0.08])
    ratio = np.exp(fit.coef["Direct_Bilirubin"])
    assert f"Direct_Bilirubin is associated with {ratio:.3f} times the odds" in fit.explain()
    assert "Median" in ms.validate(fit, repeats=1).stability_table().to_text()
