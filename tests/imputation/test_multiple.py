"""Multiple imputation, from gaps in the data to one fit."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

import modelsel as ms
from modelsel.core.procedure import train
from modelsel.solvers import blocks
from tests.support import dataset

prep = ms.prep
IMPUTE = [prep.impute(m=5)]


def study(rows=300, seed=0, outcome=lambda d: 0.8 * d.x):
    """`x` confounds `arm`, and 40% of it is missing, above all where `y` is high."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"arm": np.arange(rows) % 2, "z": random.normal(size=rows)})
    data["x"] = data.arm + 0.4 * data.z + 0.8 * random.normal(size=rows)
    data["g"] = np.array(list("abc"))[np.digitize(data.x + random.normal(size=rows), [0, 1])]
    data["y"] = outcome(data) + random.normal(size=rows)
    data["ill"] = (data.y > data.y.median()).astype(int)
    return data.assign(x=data.x.mask(random.random(rows) < expit(data.y - data.y.mean() - 0.5)))


def completed(fit, name):
    return fit.study.task.imputed.columns[name]


@pytest.mark.parametrize(
    ("formula", "outcome", "truth"),
    [
        ("y ~ arm + x", lambda d: 0.8 * d.x, [0, 0, 0.8]),
        ("y ~ arm * x", lambda d: d.arm * d.x, [0, 0, 0, 1]),
        ("y ~ arm + x + I(x^2)", lambda d: 0.5 * d.x**2, [0, 0, 0, 0.5]),
    ],
)
def test_a_large_study_recovers_the_model_that_made_it(formula, outcome, truth):
    found = ms.lm(formula, study(6000, outcome=outcome), prepare=IMPUTE).tidy()
    assert (abs(found["estimate"] - truth) < 3 * found["std_error"]).all()
    assert found["std_error"].max() < 0.06


def test_the_number_of_imputations_follows_the_share_of_incomplete_rows():
    data = study().dropna().head(100)
    for share, m in ((3, 20), (33, 35), (80, 50)):
        gappy = data.assign(z=data.z.mask(np.arange(100) < share))
        assert ms.lm("y ~ z", gappy, prepare=[prep.impute()]).cohort.imputations == m


def test_without_gaps_it_is_the_plain_fit_and_still_fills_new_rows():
    data = study().dropna()
    fit, plain = ms.lm("y ~ x + z", data, prepare=IMPUTE), ms.lm("y ~ x + z", data)
    pd.testing.assert_frame_equal(fit.tidy().iloc[:, :-2], plain.tidy())
    assert (fit.tidy()["fmi"] == 0).all()
    x = ms.lm("x ~ z", data).predict({"z": [0.5]})
    wanted = plain.predict({"x": x, "z": [0.5]})
    assert_allclose(fit.predict({"x": [np.nan], "z": [0.5]}), wanted, atol=1e-3 * data.y.std())


def test_an_auxiliary_column_recovers_information_but_is_not_needed_to_predict():
    data = study(outcome=lambda d: d.x)[["y", "x", "arm"]]
    data["copy"] = study(outcome=lambda d: 1e3 * d.x)["y"]
    helped = ms.lm("y ~ .", data, prepare=[prep.impute(auxiliary="copy")])
    alone = ms.lm("y ~ x + arm", data, prepare=[prep.impute()])
    assert helped.terms == ["x", "arm"]
    assert helped.tidy()["fmi"].max() < 0.05 < 0.2 < alone.tidy()["fmi"].max()
    assert np.isfinite(helped.predict({"x": [np.nan], "arm": [1]})).all()


def test_the_seed_alone_decides_the_answer(monkeypatch):
    data, steps = study(4000), [prep.impute(m=60)]
    first, other = (ms.lm("y ~ x + z + g", data, prepare=steps, seed=seed).coef for seed in (1, 2))
    for cores in (1, 3):
        monkeypatch.setattr(blocks, "cores", lambda cores=cores: cores)
        assert ms.lm("y ~ x + z + g", data, prepare=steps, seed=1).coef.equals(first)
    assert not first.equals(other)


def test_validation_is_the_same_in_parallel():
    fit = ms.step("ill ~ x + z + g", study(120), prepare=IMPUTE)
    one, two = (ms.validate(fit, folds=3, repeats=1, n_jobs=jobs).tidy() for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ x * arm + ns(x, 2)"])
def test_a_held_out_outcome_reaches_neither_the_model_nor_its_own_prediction(formula):
    data, training = study(), np.arange(200)
    changed = data.assign(y=data.y.where(data.index < 200, -data.y))
    fits = [ms.lm(formula, each, prepare=IMPUTE) for each in (data, changed)]
    models = [train(fit.procedure, fit.study.task, training, 0) for fit in fits]
    one, other = (m.predict(f.study.task.columns).main for m, f in zip(models, fits, strict=True))
    assert np.array_equal(one, other)


def test_imputed_noise_validates_as_noise():
    def auc(seed):
        random = np.random.default_rng(seed)
        data = pd.DataFrame(random.normal(size=(300, 4))).add_prefix("x")
        data = data.mask(random.random(data.shape) < 0.6).assign(y=np.arange(300) % 2)
        fit = ms.glm("y ~ .", data, prepare=IMPUTE)
        return ms.validate(fit, folds=2, repeats=1).estimates["auc"].estimate

    assert np.mean([auc(seed) for seed in range(12)]) == pytest.approx(0.5, abs=0.03)


def test_a_saved_model_fills_gaps_row_by_row_and_holds_no_patients_value(tmp_path):
    data = study().assign(g=lambda d: d.g.mask(d.index % 7 == 0))
    fit = ms.glm("ill ~ x + z + g", data, prepare=IMPUTE)
    loaded = ms.load(ms.save(fit, tmp_path / "model.json"))
    new = data.drop(columns=["y", "ill"]).head(30)
    assert_allclose(loaded.predict(new), fit.predict(new))
    assert_allclose([loaded.predict(new[at : at + 1]).item() for at in range(30)], fit.predict(new))
    numbers, text = [], (tmp_path / "model.json").read_text()
    json.loads(text, parse_float=lambda word: numbers.append(float(word)))
    assert not np.isin(data[["x", "z"]], numbers).any()


def test_external_data_are_filled_from_the_stored_model_and_counted():
    fit, other = ms.glm("ill ~ x + z", study(), prepare=IMPUTE), study(seed=1)
    assert f"{other.x.isna().sum()} of x" in " ".join(ms.validate(fit, data=other).notes)


def awkward():
    data, random = study(120), np.random.default_rng(1)
    known = data.x.fillna(0)

    def gappy(values):
        return pd.Series(values).mask(random.random(120) < 0.2)

    return {
        "a near multiple": data.assign(w=gappy(2 * data.z + 1e-5 * random.normal(size=120))),
        "an exact multiple": data.assign(w=gappy(2 * data.z)),
        "a sparse level": data.assign(w=gappy(["rare", *["a", "b"] * 59, "a"]).fillna({0: "rare"})),
        "a level that predicts": data.assign(w=gappy(np.where(data.ill, "a", "b"))),
        "a constant": data.assign(w=gappy(np.ones(120))),
        "almost empty": data.assign(w=known.where(data.index < 11)),
        "mostly zeros": data.assign(w=gappy(np.maximum(known - 1, 0))),
        "huge numbers": data.assign(w=gappy(1e12 + 1e6 * random.normal(size=120))),
        "dates": data.assign(w=gappy(pd.to_datetime(18_000 + data.index, unit="D"))),
        "logicals": data.assign(w=gappy(data.z > 0).astype("boolean")),
    }


@pytest.mark.parametrize("formula", ["y ~ z + x + w", "ill ~ z + x * w"])
@pytest.mark.parametrize("name", awkward())
def test_an_awkward_column_is_imputed(name, formula):
    fit = ms.glm(formula, awkward()[name], prepare=IMPUTE)
    assert fit.nobs == 120
    assert np.isfinite(fit.sample.data.x).all()
    assert "120 rows used" in str(fit)


def test_a_near_multiple_is_imputed_from_its_twin():
    data = awkward()["a near multiple"]
    errors = (
        completed(ms.lm("y ~ z + w", data, prepare=IMPUTE), "w").reshape(5, -1) - 2 * data.z.values
    )
    assert np.abs(errors).mean() < 0.05


def test_more_columns_than_rows_are_imputed_for_a_search():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(50, 80))).add_prefix("x")
    data = data.mask(random.random(data.shape) < 0.05).assign(
        y=4 * data.x3 + random.normal(size=50)
    )
    fit = ms.step("y ~ .", data, criterion="bic", max_terms=2, prepare=IMPUTE)
    assert "x3" in fit.terms
    assert np.isfinite(fit.predict()).all()


@pytest.mark.parametrize(
    "term", ["log(w)", "sqrt(w - 1)", "cut(w, 3)", "bs(w, 4)", "qlogis(w / 9)", "sqrt(w - least)"]
)
def test_imputed_values_are_ones_that_the_formula_can_take(term):
    data = study(outcome=lambda d: 2 * d.x).assign(w=lambda d: 1 + 7.99 * expit(2 * d.x))
    data["least"] = (data.w - 0.5 * expit(data.z)).fillna(3)
    assert np.isfinite(ms.lm(f"y ~ {term} + z", data, prepare=IMPUTE).sample.data.x).all()


def test_counts_stay_counts_and_a_ceiling_stays_a_ceiling():
    data = study(outcome=lambda d: 2 * d.x).assign(w=lambda d: (10 + 4 * d.x).round().clip(1, 14))
    values = completed(ms.lm("y ~ w + z", data, prepare=IMPUTE), "w")
    assert (values == values.round()).all()
    assert 1 <= values.min() < values.max() == 14


def test_what_describes_a_cluster_is_imputed_once_for_it():
    data = study().assign(site=np.arange(300) // 6)
    data["size"] = (data.site**2 % 17).mask((data.site % 5 == 0) | (data.index % 6 == 0))
    by_site = completed(ms.lm("y ~ size + z", data, cluster="site", prepare=IMPUTE), "size")
    assert not np.ptp(by_site.reshape(-1, 6), axis=1).any()


def test_counted_rows_are_imputed_as_the_rows_that_they_stand_for():
    data = study(100).assign(n=np.arange(100) % 3 + 1)
    counted = ms.glm("ill ~ x + z", data, weights="n", weight_type="frequency", prepare=IMPUTE)
    long = ms.glm("ill ~ x + z", data.loc[data.index.repeat(data.n)], prepare=IMPUTE)
    pd.testing.assert_frame_equal(counted.tidy(), long.tidy())


@pytest.mark.parametrize(
    "step", [prep.screen(2), prep.prune(), prep.scale(), prep.pca(2), prep.discretize(3)]
    + [prep.balance(how) for how in ("weights", "smote")],
    ids=lambda step: step.describe(),
)  # fmt: skip
def test_other_steps_are_learned_once_for_all_imputations(step):
    data = study().assign(ill=lambda d: (d.y > 1.2).astype(int))
    fit = ms.glm("ill ~ x + z + arm", data, prepare=[*IMPUTE, step])
    assert fit.tidy()["fmi"].max() > 0.05
    limits = fit.predict(data.head(), interval="confidence")
    assert ((limits["conf_low"] < limits["estimate"]) & (limits["estimate"] < 1)).all().all()


def test_a_learner_without_coefficients_gets_what_new_rows_get():
    fit = ms.learn("ill ~ x + z", study(), "lda", prepare=IMPUTE)
    x = fit.model.pipeline.design(fit.study.task.columns)[0]
    assert np.array_equal(fit.sample.data.x, x)


def test_a_search_charges_a_term_for_what_its_gaps_hide():
    data = study().assign(noise=lambda d: d.z.sample(frac=1, random_state=0).to_numpy())
    data["noise"] = data.noise.mask(data.index % 7 > 1)
    fit = ms.step("y ~ arm + z + noise", data, prepare=[prep.impute()])
    full = ms.lm("y ~ arm + z + noise", data, prepare=[prep.impute()]).tidy()[1:]
    assert_allclose(fit.record.design_effects, 1 / (1 - full["fmi"]), rtol=0.15)
    # With two values in seven known, the variance is about 3.5 times as great.
    assert 2.5 < fit.record.design_effects[2] < 6


def test_nested_models_are_tested_on_the_larger_ones_imputations():
    data = study()
    large = ms.lm("y ~ x + z + g", data, prepare=IMPUTE)
    nested = ms.anova(ms.lm("y ~ x + z", data, prepare=IMPUTE), large).tidy()
    assert nested["p_value"][1] == pytest.approx(large.whole_terms.p_values["g"])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**16), st.sampled_from(["+", "*"]), st.floats(0.05, 0.5))
def test_known_values_are_never_changed_and_no_gap_is_left(seed, operator, share):
    data, random = study(80, seed), np.random.default_rng(seed)
    data[["z", "g"]] = data[["z", "g"]].mask(random.random((80, 2)) < share)
    fit = ms.glm(f"y ~ x {operator} g + z", data, prepare=[prep.impute(m=2)], seed=seed)
    for name in ("x", "z"):
        known, values = data[name].notna(), completed(fit, name).reshape(2, -1)
        assert np.isfinite(values).all()
        assert (values[:, known] == data[name][known].to_numpy()).all()
    levels = np.array(completed(fit, "g").levels)[completed(fit, "g").codes].reshape(2, -1)
    assert (levels[:, data.g.notna()] == data.g.dropna().to_numpy()).all()


@pytest.mark.parametrize(
    ("change", "steps", "message"),
    [
        (lambda d: d.assign(z=d.z[:4]), lambda: IMPUTE, "Too little is known of 'z'"),
        (lambda d: d, lambda: [prep.impute(m=1)], "m must be"),
        (lambda d: d, lambda: [prep.impute(m=5000)], "past the limit"),
        (lambda d: d, lambda: [prep.impute("mean", m=5)], 'are for impute."multiple"'),
        (lambda d: d, lambda: [prep.impute(auxiliary="y")], "outcome is always used"),
        (lambda d: d, lambda: [prep.impute(auxiliary="zz")], "zz"),
        (lambda d: d, lambda: [*IMPUTE, prep.impute("mean")], "leave out the other"),
    ],
)
def test_bad_input_is_refused_by_name(change, steps, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.lm("y ~ x + z", change(study()), prepare=steps())


def test_a_search_that_would_lose_most_rows_offers_what_then_works():
    data = dataset("hepatitis").assign(sgot=lambda d: d["sgot"].mask(d.index % 2 == 0))
    with pytest.raises(ms.ModelselError, match=r"'sgot'.*prep\.impute\(\).*subset="):
        ms.step("died ~ .", data)
    assert ms.step("died ~ .", data, prepare=IMPUTE).nobs == 155


def test_errors_allow_for_the_few_donors_in_a_tail():
    """Where gaps depend steeply on the outcome, the same donors serve nearly all of them."""
    random, found = np.random.default_rng(0), []
    for seed in range(200):
        x = random.normal(size=400)
        y = x + random.normal(size=400)
        data = {"y": y, "x": np.where(random.logistic(size=400) < 2 * y - 0.5, np.nan, x)}
        fit = ms.lm("y ~ x", data, prepare=[ms.prep.impute(m=10)], seed=seed)
        found.append((fit.coef["x"], fit.vcov.loc["x", "x"]))
    estimates, variances = np.transpose(found)
    assert 0.8 < variances.mean() / estimates.var() < 1.3


@pytest.mark.parametrize("seed", [0, 1, 22])
def test_separated_imputations_predict_as_one_fit_to_them_all(seed):
    """The mean of their last iterates can have several times the null deviance."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(24, 4)), columns=list("abcx"))
    data["y"] = (data.a + data.x > 0).astype(int)
    data["x"] = data.x.mask(random.random(24) < 0.35)
    fit = ms.glm("y ~ a + b + c + x", data, prepare=IMPUTE)
    copies = fit.own_sample.data
    stacked = ms.glm("y ~ .", pd.DataFrame(copies.x, columns=list("abcx")).assign(y=copies.y))
    assert not np.isfinite(fit.coef).any()
    assert fit.deviance == pytest.approx(stacked.deviance / 5, abs=1e-5)
    assert fit.deviance < fit.glance()["null_deviance"][0]


@pytest.mark.parametrize(
    ("left", "family"),
    [("ill", "binomial"), ("n", "poisson"), ("n", "ordinal"), ("n", "multinomial"), ("", "")],
)
@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_separated_level_leaves_the_other_pooled_estimates(left, family, rare):
    data = study(120).assign(site=np.where(np.arange(120) < 8, rare, "m"), z=lambda d: d.z + 2000)
    data["ill"] *= data.site == "m"
    data["n"], data["time"] = data.ill * (1 + (data.y > 1.5)), np.exp(-data.y)
    right = "~ x + z + site"
    if family:
        fit = ms.glm(f"{left} {right}", data, family=family, prepare=IMPUTE)
    else:
        fit = ms.cox(f"Surv(time, ill) {right}", data, prepare=IMPUTE)
    copies, values = fit.statistics.each_copy(), fit.coefficients().values
    assert np.isinf(values).any() and np.isfinite(values).any()
    assert_allclose(values, np.mean([each.coefficients().values for each in copies], axis=0))
    assert 0 < fit.deviance - np.mean([each.deviance for each in copies]) < 5
