"""Every output of a searched model holds the same intervals, and says which they are."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms

ALLOW, IGNORE = "allow for the search", "ignore the search"


@pytest.fixture
def best(liver):
    return ms.step("disease ~ .", liver, criterion="bic")


def test_estimates_stay_rs_and_wald_gives_the_rest(best, liver):
    plain = ms.glm(best.formula, liver.dropna()).tidy()
    pd.testing.assert_frame_equal(best.tidy(ci="wald"), plain)
    own = ["estimate", "std_error", "statistic"]
    assert_allclose(best.tidy()[own], plain[own])
    assert (best.tidy()["p_value"] >= plain["p_value"]).all()
    assert f"{plain.p_value[1]:.4f}"[:-1] in best.summary() and IGNORE in best.summary()


def test_every_output_has_the_same_numbers_and_names_them(best):
    age = best.tidy(exponentiate=True).iloc[1]
    limits, p_value = f"{age.conf_low:.3f} to {age.conf_high:.3f}", f"{age.p_value:.3f}"
    assert best.table(per=1).rows[0].cells[2:] == (limits, p_value)
    assert limits in best.explain(per=1)
    assert ms.anova(best).tidy()["p_value"][0] == pytest.approx(age.p_value)
    assert ms.table(best).tidy()["p_value"][0] == pytest.approx(age.p_value)
    for text in (best, best.explain(), ms.table(best), best.plot("forest").get_xlabel()):
        assert ALLOW in str(text) and IGNORE not in str(text)
    assert IGNORE in best.table(ci="wald").subtitle[-1]
    assert IGNORE in best.plot("forest", ci="profile").get_xlabel()


def test_a_model_that_nobody_searched_says_nothing_of_it(liver):
    for fit in (ms.glm("disease ~ Age", liver), ms.step("disease ~ Age", liver, keep="Age")):
        pd.testing.assert_frame_equal(fit.tidy(ci="selective"), fit.tidy(ci="wald"))
        assert "the search" not in str(fit)


def test_a_near_copy_that_was_left_out_is_named(best):
    assert any("Direct_Bilirubin may stand in for Total_Bilirubin" in n for n in best.notes)


def test_where_nothing_is_valid_nothing_is_printed(liver):
    fit = ms.glm("disease ~ .", liver, prepare=[ms.prep.screen(4), ms.prep.pca(2)])
    assert fit.tidy()[["p_value", "conf_low", "conf_high"]].isna().all(axis=None)
    assert fit.predict(liver[:3], interval="confidence")["conf_low"].isna().all()
    assert "No intervals or p-values" in str(fit) and ALLOW not in str(fit)
    assert fit.tidy(ci="wald").notna().all(axis=None)


def test_no_test_of_two_models_ignores_the_search(best, liver):
    nested = ms.anova(ms.glm("disease ~ Age", liver.dropna()), best)
    assert nested.tidy()["p_value"].isna().all() and "No p-values" in str(nested)


def test_a_saved_model_has_them_at_any_level(heart, tmp_path):
    fit = ms.step("MaxHR ~ Age * ExAng + Thal", heart, criterion="adjr2")
    loaded = ms.load(ms.save(fit, tmp_path / "model.json"))
    pd.testing.assert_frame_equal(loaded.tidy(level=0.8), fit.tidy(level=0.8))
    assert "When ExAng is Yes" in fit.explain() and loaded.explain() == fit.explain()


def test_errors_given_to_the_table_are_those_given_to_the_fit(heart):
    fit = ms.step("MaxHR ~ Age + Chol + RestBP + Sex", heart)
    pd.testing.assert_frame_equal(fit.tidy(robust="HC3"), fit.update(robust="HC3").tidy())


def test_on_noise_bands_and_crude_estimates_hold_the_truth():
    random, bands, crude = np.random.default_rng(0), [], []
    for _ in range(60):
        noise = pd.DataFrame(random.normal(size=(150, 13))).add_prefix("x")
        if (fit := ms.step("x0 ~ .", noise)).terms:
            band = fit.predict(interval="confidence")
            bands.append((band["conf_low"] * band["conf_high"] < 0).mean())
            crude += list(ms.table(fit, crude=True).tidy().query("model == 'Crude'")["p_value"])
    assert np.mean(bands) > 0.9 and np.mean(np.array(crude) < 0.05) < 0.1
