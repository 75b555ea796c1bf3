import pickle
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import modelsel as ms
from modelsel.core.fit import Fit
from modelsel.models.glm.learner import GlmLearner
from modelsel.resamples import Bootstrap
from tests.support import dataset, r_answers

COUNTS = ("folds", "repeats", "resamples")


def estimates(validation):
    return {name: found.estimate for name, found in validation.estimates.items()}


def with_learner(fit, learner) -> Fit:
    return replace(fit, procedure=replace(fit.procedure, learner=learner))


@dataclass(frozen=True)
class Spy:
    """Records the first column, which numbers the rows, wherever it is trained or tested."""

    outer: list = field(default_factory=list)
    inner: list = field(default_factory=list)

    def learn(self, sample, seed):
        sample, folds = sample.inner_folds(3, seed)
        training, held_out = sample.split(folds == 0, seed)
        self.inner.append((set(training.data.x[:, 0]), set(held_out.x[:, 0])))
        model = GlmLearner().learn(sample, seed)
        return replace(model, estimate=Watched(model.estimate, sample.data.x[:, 0], self.outer))


@dataclass(frozen=True)
class Watched:
    estimate: object
    trained: np.ndarray
    log: list

    def predict(self, x, offset):
        self.log.append((list(self.trained), list(x[:, 0])))
        return self.estimate.predict(x, offset)


def spied(**options):
    data = pd.DataFrame({"row": np.arange(60.0), "y": np.arange(60) % 3 == 0})
    spy = Spy()
    fit = ms.glm("y ~ row", data.assign(patient=data["row"] // 4))
    ms.validate(with_learner(fit, spy), n_jobs=1, **options)
    return spy


@pytest.mark.parametrize("groups", [None, "patient"])
def test_no_held_out_row_reaches_training(groups):
    spy, size = spied(folds=5, repeats=2, groups=groups), 4 if groups else 1
    assert sorted(row for _, tested in spy.outer for row in tested) == sorted([*range(60)] * 2)
    for trained, tested in spy.outer + spy.inner:
        assert {row // size for row in trained}.isdisjoint(row // size for row in tested)


def test_no_copy_crosses_the_inner_folds_of_a_bootstrap_sample():
    spy = spied(method="bootstrap", resamples=10)
    assert all(len(set(trained)) < len(trained) == 60 for trained, _ in spy.outer)
    assert len(spy.inner) == 10
    assert all(trained.isdisjoint(tested) for trained, tested in spy.inner)


@pytest.mark.parametrize(("kind", "outcome"), [("logistic", "low"), ("linear", "bwt")])
def test_bootstrap_is_rms_on_the_same_resamples(kind, outcome, monkeypatch):
    answer = r_answers("assess")["bootstrap"][kind]
    monkeypatch.setattr(
        Bootstrap, "copies", lambda _, i: np.array(answer["copies"][i].split(), int)
    )
    fit = ms.glm(f"{outcome} ~ age + lwt + smoke + ui", dataset("MASS/birthwt"))
    found, rms = estimates(ms.validate(fit, method="bootstrap", resamples=20)), answer["corrected"]
    assert found["slope"] == pytest.approx(rms["Slope"], abs=1e-6)
    if kind == "linear":
        assert found["r2"] == pytest.approx(rms["R-square"], abs=1e-9)
    else:
        expected = (rms["Dxy"], rms["B"])
        assert (2 * found["auc"] - 1, found["brier"]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "formula", "auc", "slope", "same"),
    [("heart", "AHD ~ .", 0.905, 0.76, 0.02), ("liver", "disease ~ .", 0.746, 0.84, 0.25)],
)
def test_backward_search_on_heart_and_liver(name, formula, auc, slope, same):
    fit = ms.step(formula, dataset(name), direction="backward")
    found = ms.validate(fit, method="bootstrap", resamples=100)
    # Both sides are means of 100 random resamples: the margins are three errors of the difference.
    assert estimates(found)["auc"] == pytest.approx(auc, abs=0.008)
    assert estimates(found)["slope"] == pytest.approx(slope, abs=0.075)
    margin = 3 * (2 * same * (1 - same) / 100) ** 0.5
    assert found.stability.same_model == pytest.approx(same, abs=margin)


def test_a_search_finds_nothing_in_noise():
    apparent, validated = [], []
    for seed in range(16):
        random = np.random.default_rng(seed)
        data = pd.DataFrame(random.normal(size=(120, 20))).add_prefix("x")
        fit = ms.step("y ~ .", data.assign(y=random.integers(2, size=120)))
        found = ms.validate(fit, folds=5, repeats=2)
        apparent.append(found.apparent["auc"])
        validated.append(estimates(found)["auc"])
    assert np.mean(apparent) > 0.65
    assert np.mean(validated) == pytest.approx(0.5, abs=0.04)


def test_the_bootstrap_does_not_vouch_for_a_slope_on_noise():
    covered = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        data = pd.DataFrame(random.normal(size=(120, 20))).add_prefix("x")
        fit = ms.glm("y ~ .", data.assign(y=random.integers(2, size=120)))
        slope = ms.validate(fit, method="bootstrap", resamples=20).estimates["slope"]
        covered.append(slope.conf_low < 0 < slope.conf_high)
    assert all(covered)


def test_no_predictors_score_one_half(heart):
    found = ms.validate(ms.glm("AHD ~ 1", heart), repeats=1)
    assert estimates(found)["auc"] == pytest.approx(0.5)
    assert np.isnan(estimates(found)["slope"])
    assert "not clearly better than using no predictors" in found.reading


def test_weighted_leave_one_out_is_press(heart):
    weights = heart["Age"].to_numpy() / 50
    fit = ms.lm("MaxHR ~ Chol + Oldpeak", heart[:40], weights=weights[:40], weight_type="precision")
    x = np.column_stack([np.ones(40), heart[["Chol", "Oldpeak"]][:40]]) * weights[:40, None] ** 0.5
    errors = fit.residuals() / (1 - np.diag(x @ np.linalg.pinv(x)))
    found = estimates(ms.validate(fit, method="loo"))
    assert found["rmse"] == pytest.approx(np.average(errors**2, weights=weights[:40]) ** 0.5)
    assert set(found) == {"rmse", "mae", "r2"}


def test_offsets_travel_with_rows_and_enter_the_baseline():
    years = np.arange(1.0, 21)
    data = pd.DataFrame({"years": years, "n": np.random.default_rng(0).poisson(3 * years)})
    found = ms.validate(ms.glm("n ~ offset(log(years))", data, family="poisson"), method="loo")
    rates = (data["n"].sum() - data["n"]) / (years.sum() - years)
    assert estimates(found)["mae"] == pytest.approx(np.abs(data["n"] - rates * years).mean())
    assert found.baseline["mae"] == pytest.approx(found.apparent["mae"])


def test_ties_within_a_row_of_counts_do_not_shrink_the_auc():
    dose = np.linspace(-2, 2, 30)
    data = pd.DataFrame({"dose": dose, "dead": (50 / (1 + np.exp(-dose))).round()})
    found = ms.validate(ms.glm("cbind(dead, 50 - dead) ~ dose", data))
    assert estimates(found)["auc"] == pytest.approx(found.apparent["auc"], abs=0.01)


def test_new_data_and_a_model_without_its_rows(heart):
    fit, new = ms.glm("AHD ~ Age + Ca", heart[:150]), heart[150:]
    found, known = ms.validate(fit, data=new), new.dropna(subset="Ca")
    assert estimates(found)["auc"] == roc_auc_score(known["AHD"] == "Yes", fit.predict(known))
    assert found.estimates["auc"][1:] == pytest.approx(ms.roc(fit, new).ci)
    loaded = replace(fit, study=None)
    bare = ms.validate(loaded, data=new)
    assert bare.estimates == found.estimates and bare.tidy()["apparent"].isna().all()
    assert "Apparent" not in str(bare) and bare.plot_kinds == ("roc", "calibration")
    with pytest.raises(ms.ModelselError, match="data="):
        ms.validate(loaded)
    assert "No row has the class 'No'" in str(ms.validate(fit, data=new[new["AHD"] == "Yes"]))


def test_copies_of_a_patient_add_no_precision(heart):
    def widths(data, **options):
        found = ms.validate(ms.glm("AHD ~ Age + MaxHR", data.reset_index()), repeats=2, **options)
        return [
            each.tidy().eval("conf_high - conf_low")[0] for each in (found, ms.confusion(found))
        ]

    assert widths(pd.concat([heart] * 4), groups="index") == pytest.approx(widths(heart), rel=0.1)


@pytest.mark.parametrize("options", [{"repeats": 5}, {"method": "bootstrap", "resamples": 40}])
def test_judges_count_each_row_once(options, heart):
    fit = ms.glm("AHD ~ Age + MaxHR", heart)
    found = ms.validate(fit, **options)
    assert (ms.roc(found).auc, *ms.roc(found).ci) == found.estimates["auc"]
    assert ms.calibration(found).slope == estimates(found)["slope"]
    matrix = ms.confusion(found)
    assert matrix.accuracy == estimates(found)["accuracy"]
    assert matrix.matrix.sum(axis=1).tolist() == pytest.approx([164, 139])
    for judge in (ms.confusion, ms.decision_curve):
        widths = [judge(each).tidy().eval("conf_high - conf_low")[1] for each in (found, fit)]
        assert widths[0] == pytest.approx(widths[1], rel=0.1)


def test_stability_counts_an_unchosen_term_as_zero(liver):
    found = ms.validate(ms.step("disease ~ .", liver, criterion="bic"), folds=5, repeats=2)
    stability = found.stability.tidy().set_index("term")
    assert len(found.inclusion) == 10 and found.inclusion.is_monotonic_decreasing
    assert (stability["median"][stability["inclusion"] < 0.5] == 0).all()
    assert stability.loc["Age", "estimate"] == found.fit.coef["Age"]
    models = found.stability.models
    ages = models["share"][["Age" in terms for terms in models["terms"]]].sum()
    assert ages == pytest.approx(found.inclusion["Age"])
    assert len(found.plot().axes) == 2 and found.plot_kinds[0] == "stability"
    for table in (found.table(), found.stability_table()):
        assert max(map(len, table.to_text().splitlines())) <= 80
    assert "stratified 5-fold cross-validation, repeated 2 times" in found.describe()
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_several_classes(heart):
    found = ms.validate(ms.glm("ChestPain ~ Age + MaxHR", heart), repeats=1)
    assert list(found.estimates) == ["auc", "brier", "log_loss", "accuracy", "slope"]
    assert ms.roc(found).tidy()["auc"][:4].mean() == pytest.approx(estimates(found)["auc"])
    assert len(found.stability.tidy()) == 6 and len(ms.calibration(found).tidy()) == 6
    apparent = ms.calibration(found.fit).tidy().groupby("metric")["estimate"]
    assert apparent.get_group("slope").item() == pytest.approx(1, abs=1e-6)
    assert apparent.get_group("intercept").abs().max() < 1e-6


def test_a_wide_factors_levels_have_their_own_shares_and_crowd_out_no_term():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(900, 6))).add_prefix("x")
    site = random.integers(30, size=900)
    data["y"] = 0.3 * data.sum(axis=1) + 3 * (site == 7) + random.normal(size=900)
    data["site"] = [f"s{at:02}" for at in site]
    formula = "y ~ site + x0 + x1 + x2 + x3 + x4 + x5"
    sparse = ms.validate(ms.lasso(formula, data, lambdas=0.15), folds=5, repeats=1)
    shares = sparse.stability.tidy().query("term == 'site'").set_index("coefficient")["inclusion"]
    assert shares[shares > 0.05].to_dict() == {"sites07": 1} and sparse.inclusion["site"] == 1
    assert f"never chosen: {(shares == 0).sum()} further coefficients" in str(sparse.stability)
    full = str(ms.validate(ms.lm(formula, data), folds=5, repeats=1).stability)
    assert all(f"x{at}" in full for at in range(6)) and "room: 10 further coefficients" in full


def test_quantile_groups_are_followed_through_their_moving_cuts(heart):
    fit = ms.glm("AHD ~ Age", heart, prepare=[ms.prep.discretize()])
    found = ms.validate(fit, repeats=1).stability.tidy()
    assert found["coefficient"].tolist() == fit.coef.index[1:].tolist()
    assert (found["inclusion"] == 1).all() and (found["low"][1:] > 0).all()
    assert found["median"].tolist() == pytest.approx(found["estimate"].tolist(), abs=0.2)


def test_groups_that_are_also_a_predictor_are_named(heart):
    for formula, is_named in (("AHD ~ Sex + Age", True), ("AHD ~ Sex", False)):
        found = ms.validate(ms.glm(formula, heart), groups="Age", folds=3, repeats=1)
        assert any("Age is both" in note for note in found.notes) == is_named


def test_a_learner_gets_only_what_it_supports(heart):
    fit = ms.learn("AHD ~ Age + MaxHR", heart, "perceptron")
    assert list(ms.validate(fit, folds=3, repeats=1).estimates) == ["auc", "accuracy"]
    with pytest.raises(ms.ModelselError, match="memorise"):
        ms.validate(fit, method="bootstrap")
    with pytest.raises(ms.ModelselError, match="no probabilities"):
        ms.calibration(fit)


def test_trouble_in_resamples_is_counted(heart):
    heart["site"] = ["rare", *["a", "b"] * 151]
    text = " ".join(ms.validate(ms.lm("MaxHR ~ site", heart), repeats=2).notes)
    assert "In 2 of 20 resamples a coefficient could not be estimated" in text
    scarce = ms.glm("y ~ x", {"x": np.arange(30), "y": np.isin(np.arange(30), [9, 20])})
    found = ms.validate(scarce, method="bootstrap", resamples=40)
    assert found.failures and f"{found.failures} of 40 resamples failed" in found.notes[0]
    with pytest.raises(ms.ModelselError, match="only 2 rows, too few for 10 folds: give folds=2"):
        ms.validate(scarce)
    by_age = ms.validate(ms.glm("AHD ~ MaxHR", heart), groups=heart["Age"] // 10)
    assert "1 of 6 held-out folds lack a class" in " ".join(by_age.notes)
    with pytest.raises(ms.ModelselError, match="2 of 2 resamples failed"):
        ms.validate(ms.glm("AHD ~ MaxHR", heart), groups="AHD")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "boot"}, "bootstrap"),
        ({"folds": 1}, "at least 2"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"groups": "Sez"}, "Sex"),
        ({"groups": [1] * 303}, "same group"),
        ({"resamples": 50}, 'resamples= does nothing.*use folds= or repeats=, or.*"bootstrap"'),
        ({"method": "bootstrap", "folds": 5}, "folds= does nothing.*use resamples="),
        ({"method": "bootstrap", "repeats": 2}, 'repeats= does nothing.*give method="cv"'),
        *(({"method": "loo", name: 5}, "leave it out") for name in COUNTS),
        ({"folds": 303, "repeats": 2}, "each of 303 rows is left out in turn"),
        ({"groups": "ChestPain", "repeats": 2}, "each of 4 groups is left out in turn"),
        ({"method": "loo", "data": {"AHD": ["No"]}}, "no resampling: leave out method="),
        *(({name: 5, "data": {}}, f"leave out {name}=") for name in ("folds", "repeats")),
    ],
)
def test_bad_input(options, message, heart):
    fit = ms.glm("AHD ~ Age", heart)
    for judge, judged in ((ms.validate, fit), (ms.compare, {"age": fit})):
        with pytest.raises(ms.ModelselError, match=message):
            judge(judged, **options)


def test_the_stability_of_a_large_study_waits_to_be_asked():
    data = dict(zip("yxz", np.random.default_rng(0).normal(size=(3, 20_001)), strict=True))
    reading = ms.validate(ms.step("y ~ x + z", data), folds=2).reading
    assert reading.endswith("Selection was repeated each time.")
