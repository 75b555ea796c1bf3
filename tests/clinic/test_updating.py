"""Shrinking a model, and recalibrating it to a new cohort."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import modelsel as ms
from tests.kinds import data_of, fit_of, said
from tests.support import dataset, r_answers

HEART, COHORT = dataset("heart").dropna(), dataset("cirrhosis")
EARLIER = {
    "logistic": ("AHD ~ ns(Age, 3) + Sex + Thal", HEART, None),
    "poisson": ("Ca ~ Age + Oldpeak", HEART, "poisson"),
    "linear": ("MaxHR ~ Age + ExAng", HEART, None),
    "ordinal": ("Ca ~ Age + Oldpeak", HEART, "ordinal"),
    "cox": ("Surv(days, status == 'death') ~ age + log(bilirubin)", COHORT, "cox"),
}


@pytest.mark.parametrize("what", ["intercept", "slope"])
@pytest.mark.parametrize("name", EARLIER)
def test_recalibrated_predictions_are_those_of_r(name, what, tmp_path):
    formula, data, family = EARLIER[name]
    earlier = ms.load(ms.save(ms.glm(formula, data[::2], family=family), tmp_path / "m.json"))
    updated = ms.recalibrate(earlier, data[1::2], what=what)
    found = updated.predict(horizon=1825 if name == "cox" else None)
    assert_allclose(
        found, r_answers("clinic")[name][what], rtol=1e-5 if name == "ordinal" else 1e-7
    )


def test_several_classes_share_one_factor():
    earlier, new = ms.glm("Slope ~ Age + Oldpeak", HEART[::2]), HEART[1::2]
    scores, codes = earlier.predict(new, type="link").to_numpy(), new["Slope"].cat.codes

    def chances(theta):
        return special.softmax(np.pad(theta[0] * scores + theta[1:], ((0, 0), (1, 0))), axis=1)

    def loss(theta):
        return -np.log(chances(theta)[np.arange(len(new)), codes]).sum()

    best = optimize.minimize(loss, [1, 0, 0], method="Nelder-Mead", tol=1e-10).x
    assert_allclose(ms.recalibrate(earlier, new, what="slope").predict(), chances(best), atol=1e-6)
    shares = ms.recalibrate(earlier, new).predict().mean()
    assert_allclose(shares, np.bincount(codes) / len(new), atol=1e-9)


@pytest.mark.parametrize(
    "kind",
    ["logistic", "lm", "trials", "gamma", "multinomial", "components", "cox", "cox_step", "dates"],
)
def test_a_model_recalibrated_to_its_own_rows_is_unchanged(kind):
    fit, data = fit_of(kind), data_of(kind)
    own = {"weights": "Age", "weight_type": "precision"} if kind == "lm" else {}
    updated = ms.recalibrate(fit, data, what="slope", subset=fit.cohort.subset, **own)
    assert updated.factor == pytest.approx(1) and updated.nobs == fit.nobs
    assert_allclose(updated.predict(data), fit.predict(data), rtol=1e-6)


def test_a_new_cohort_may_lack_a_level_and_have_strata_of_its_own():
    earlier = ms.cox("Surv(days, status == 'death') ~ age + sex + strata(stage)", COHORT[:200])
    new = COHORT[200:].query("sex == 'female'").assign(stage=9)
    updated = ms.recalibrate(earlier, new)
    assert_allclose(updated.coef, earlier.coef)
    assert updated.predict().notna().all() and updated.outcome.follow_up.strata == ("stage=9",)


def test_recalibration_fills_gaps_as_the_model_does_and_counts_frequencies():
    hepatitis = dataset("hepatitis").assign(n=lambda frame: 1 + np.arange(len(frame)) % 3)
    earlier = fit_of("imputed")
    counted = ms.recalibrate(earlier, hepatitis, what="slope", weights="n", weight_type="frequency")
    expanded = ms.recalibrate(
        earlier, hepatitis.loc[hepatitis.index.repeat(hepatitis["n"])], what="slope"
    )
    assert counted.nobs == expanded.nobs == hepatitis["n"].sum()
    assert_allclose(counted.coef, expanded.coef)


def test_validation_repeats_the_recalibration_and_nothing_else():
    earlier = ms.lm("MaxHR ~ ns(Age, 3) + ExAng", HEART[::2])
    new = HEART[1::2]
    errors = (new["MaxHR"] - earlier.predict(new)).to_numpy()
    left_out = (errors - errors.mean()) * len(new) / (len(new) - 1)
    found = ms.validate(ms.recalibrate(earlier, new), method="loo").estimates["rmse"].estimate
    assert found == pytest.approx(np.sqrt(np.mean(left_out**2)))


@pytest.mark.parametrize("method", ["cv", "bootstrap"])
def test_slopes_are_multiplied_by_the_validated_slope(method):
    fit = ms.glm("AHD ~ Age + Sex + ChestPain + Chol", HEART)
    shrunk, slope = (
        ms.shrink(fit, method=method),
        ms.validate(fit, method=method).estimates["slope"],
    )
    assert shrunk.factor == slope.estimate < 1
    assert_allclose(shrunk.coef[1:], fit.coef[1:] * slope.estimate)
    assert shrunk.predict().mean() == pytest.approx((HEART["AHD"] == "Yes").mean())


@pytest.mark.parametrize(
    "kind",
    ["step", "multinomial", "ordinal", "cox_step", "matched", "gamma", "counted", "random_slopes"],
)
def test_any_kind_is_shrunk_saved_and_trained_again(kind, tmp_path):
    fit, data = fit_of(kind), data_of(kind)
    shrunk = ms.shrink(fit, n_jobs=1)
    slopes = (each.model.slots.slopes(each.model.estimate.equation()) for each in (shrunk, fit))
    assert_allclose(next(slopes), shrunk.factor * next(slopes))
    loaded = ms.load(ms.save(shrunk, tmp_path / "m.json", random_effects=bool(fit.model.mixed)))
    assert_allclose(said(loaded, data), said(shrunk, data))
    assert repr(loaded) == repr(shrunk)
    assert np.isfinite(ms.validate(shrunk, folds=2, repeats=1).estimates["slope"].estimate)


def test_validation_repeats_the_shrinking():
    """A search on noise validates far worse than no model, unless each fold is shrunk afresh."""
    random = np.random.default_rng(3)
    noise = pd.DataFrame(random.normal(size=(60, 13))).add_prefix("x")
    fit = ms.step("x0 ~ .", noise)
    options = {"folds": 5, "repeats": 1}
    plain, shrunk = (
        ms.validate(x, **options).estimates["r2"].estimate for x in (fit, ms.shrink(fit))
    )
    assert plain < -0.2 and -0.1 < shrunk < 0.02


@pytest.mark.parametrize(
    ("verb", "kind", "message"),
    [
        ("shrink", "tree", "needs a model with coefficients"),
        ("shrink", "separated", "firth=True"),
        ("shrink", "linear_risk", "needs an intercept"),
        ("shrink", "recalibrated", "as it was fitted"),
        ("recalibrate", "random_slopes", "fit it again"),
        ("recalibrate", "matched", 'what="slope"'),
    ],
)
def test_refusals(verb, kind, message):
    with pytest.raises(ms.ModelselError, match=message):
        getattr(ms, verb)(fit_of(kind), *[data_of(kind)] * (verb == "recalibrate"))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (HEART.assign(Sex="Other"), "'Other', which the model was not fitted on"),
        (HEART.assign(AHD="Maybe"), "never saw"),
        (HEART.query("AHD == 'No'"), "one value"),
        (HEART.drop(columns="Ca"), "no column 'Ca'"),
    ],
)
def test_a_cohort_that_does_not_suit_the_model_is_refused(new, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.recalibrate(fit_of("logistic"), new)


def test_the_new_cohort_is_weighted_clustered_and_restricted_as_the_model_was():
    data = HEART.assign(w=1 + HEART["Ca"], site=np.arange(len(HEART)) % 25)
    design = {"weights": "w", "weight_type": "sampling", "cluster": "site", "subset": "Age > 50"}
    earlier, new = ms.glm("AHD ~ MaxHR", data[::2], **design), data[1::2]
    updated, older = ms.recalibrate(earlier, new), new.query("Age > 50")
    residuals = (older["AHD"] == "Yes") - updated.predict()
    assert np.average(residuals, weights=older["w"]) == pytest.approx(0, abs=1e-9)
    assert updated.cohort.cluster == "site"
    younger = new.query("Age <= 50").assign(site=0)
    assert ms.recalibrate(earlier, younger).nobs == len(younger)


def test_a_shorter_cohort_takes_an_earlier_horizon():
    earlier = ms.cox(EARLIER["cox"][0], COHORT[::2]).at_horizon(3650)
    short = COHORT[1::2].query("days < 2000")
    with pytest.raises(ms.ModelselError, match="earlier horizon="):
        ms.recalibrate(earlier, short)
    assert ms.recalibrate(earlier, short, horizon=1000).horizon == 1000


def test_recalibration_says_what_it_filled_and_what_validation_cannot_show():
    earlier = ms.glm("AHD ~ Age + Chol", HEART[::2], prepare=[ms.prep.impute()])
    new = HEART[1::2].assign(Chol=lambda frame: frame["Chol"].where(np.arange(len(frame)) >= 7))
    updated = ms.recalibrate(earlier, new)
    assert "fills them: Chol (7)" in repr(updated) and "flatters" not in repr(updated)
    assert "not the development" in ms.validate(updated, folds=2, repeats=1).describe()
    assert "flatters" in repr(ms.recalibrate(earlier, HEART))
    with pytest.raises(ms.ModelselError, match="Every value of 'Chol' is missing"):
        ms.recalibrate(earlier, new.assign(Chol=np.nan))


def test_an_offset_cannot_pass_for_the_predictors_skill():
    fit = ms.glm("Ca ~ Chol + offset(log(Age))", HEART, family="poisson")
    with pytest.raises(ms.ModelselError, match="what the offset explains"):
        ms.shrink(fit)


def test_shrinking_does_not_hide_a_search_from_the_crude_intervals():
    shrunk = ms.shrink(ms.step("AHD ~ Age + Chol + RestBP + Fbs", HEART), n_jobs=1)
    crude = ms.table(shrunk, crude=True, per=1).tidy().set_index(["model", "term"])
    alone = ms.glm("AHD ~ Age", HEART).tidy(exponentiate=True).iloc[1]
    assert crude.loc[("Crude", "Age"), "conf_low"] < alone["conf_low"] - 1e-3


def test_rows_that_the_model_cannot_predict_are_refused():
    heart = ms.datasets.heart()
    fit = ms.glm("AHD ~ Age + twice", heart.assign(twice=2 * heart["Age"]))
    with pytest.raises(ms.ModelselError, match="could not estimate"):
        ms.recalibrate(fit, heart.assign(twice=heart["Chol"]))
