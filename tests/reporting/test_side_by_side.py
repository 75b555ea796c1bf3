import numpy as np
import pytest

import modelsel as ms
from tests.support import dataset, r_answers

R = r_answers("summary")
LIMITS = ["estimate", "conf_low", "conf_high"]


def rows(result):
    return {row.cells[0]: row.cells[1:] for row in result.table().rows}


def crude(fit, term):
    return ms.table(fit, crude=True).tidy().set_index(["model", "term"]).loc["Crude"].loc[term]


def test_crude_estimates_use_the_rows_of_the_full_model(heart):
    found = crude(ms.glm("AHD ~ Age + Thal", heart), "Age")
    np.testing.assert_allclose(found[LIMITS].astype(float), R["crude_age"], 1e-7)


def test_crude_estimates_keep_weights_and_offset():
    data = dataset("MASS/Insurance").assign(w=[1, 2, 3, 4] * 16)
    formula = "Claims ~ District + Age + offset(log(Holders))"
    found = crude(
        ms.glm(formula, data, family="poisson", weights="w", weight_type="precision"), "District"
    )
    np.testing.assert_allclose(found[LIMITS].astype(float), R["crude_rate"], 1e-7)
    assert found["measure"] == "Rate ratio"


def test_crude_estimates_keep_imputed_values_but_not_scaling(heart):
    fit = ms.glm("AHD ~ Ca + Age", heart, prepare=[ms.prep.impute("median"), ms.prep.scale()])
    alone = ms.glm("AHD ~ Ca", heart.assign(Ca=heart.Ca.fillna(heart.Ca.median())))
    assert crude(fit, "Ca")["estimate"] == pytest.approx(np.exp(alone.coef["Ca"]))


def test_a_crude_models_own_note_names_its_predictor(heart):
    notes = ms.table(ms.glm("Chol ~ Age + Sex", heart, family="poisson"), crude=True).notes
    owners = ("(Adjusted).", "(Age alone).", "(Sex alone).")
    assert all(note.fact.endswith(each) for note, each in zip(notes, owners, strict=True))


def test_a_polynomial_stays_whole_in_its_crude_model(heart):
    found = crude(ms.lm("MaxHR ~ Age + I(Age^2) + Sex", heart), "Age")
    assert found["estimate"] == pytest.approx(ms.lm("MaxHR ~ Age + I(Age^2)", heart).coef["Age"])


def test_rows_align_by_meaning(heart):
    formulas = ("AHD ~ Sex + Age", "AHD ~ Age * Sex", "AHD ~ Sex * Age + Chol")
    result = ms.table([ms.glm(formula, heart) for formula in formulas], p_values=False)
    filled = {label: [bool(cell) for cell in cells[1:]] for label, cells in rows(result).items()}
    assert filled["Age, per 10"] == [True, False, False]
    assert (
        filled["Age, per 10, when Sex is Female"] == filled["Male vs Female"] == [False, True, True]
    )
    assert filled["Chol, per 10"] == [False, False, True]
    assert list(filled)[-1] == "Male vs Female"


def test_each_model_shows_its_own_reference(heart):
    flipped = heart.assign(
        Sex=heart.Sex.astype("category").cat.reorder_categories(["Male", "Female"])
    )
    shown = rows(ms.table([ms.glm("AHD ~ Sex", data) for data in (heart, flipped)], p_values=False))
    assert shown["Female"][1] == shown["Male"][2] == "Reference"


def test_models_on_other_rows_share_neither_counts_nor_aic(heart):
    small, large = ms.glm("AHD ~ Sex", heart), ms.glm("AHD ~ Sex + Thal", heart)
    text = ms.table({"A": small, "B": large}).to_text()
    assert "B. 138 events (45.8%). 301 of 303 rows used" in text
    assert "AIC" not in text
    assert "Events / rows" not in text
    assert "AIC" in ms.table({"A": small, "B": ms.glm("AHD ~ Age", heart)}).to_text()


def test_a_lasso_shows_estimates_alone(heart):
    lasso = ms.lasso("AHD ~ Age + Sex + Fbs", heart, lambdas=[0.05])
    result = ms.table({"Full": ms.glm("AHD ~ Age + Sex + Fbs", heart), "Lasso": lasso})
    assert result.table().headers[-1].text == "Odds ratio (shrunk)"
    assert float(rows(result)["Male"][-1]) == pytest.approx(
        np.exp(lasso.coef["SexMale"]), abs=0.005
    )
    assert rows(result)["Yes"][-1] == ""


def test_a_lasso_s_estimates_stay_beside_their_own_terms(liver):
    lasso = ms.lasso("disease ~ .", liver, lambdas=[0.03])
    shown = ms.table(lasso).tidy().set_index("term")["estimate"]
    assert "Gender" not in lasso.terms
    assert shown.to_dict() == pytest.approx(np.exp(lasso.coef[lasso.terms]).to_dict())


def test_the_result_saves_as_its_table(heart, tmp_path):
    result = ms.table(ms.glm("AHD ~ Age", heart))
    assert result.save(tmp_path / "t.md").read_text(encoding="utf-8") == result.to_markdown()


def test_bad_input(heart):
    fit = ms.glm("AHD ~ Age", heart)
    for fits, message in [
        ({}, "needs a model"),
        (heart, "needs a fitted model"),
        ({"Crude": fit}, "rename"),
        ([fit, ms.lm("Chol ~ Age", heart)], "one outcome"),
    ]:
        with pytest.raises(ms.ModelselError, match=message):
            ms.table(fits, crude=True)


def test_a_curve_has_one_row_although_it_interacts(liver):
    fit = ms.glm("disease ~ ns(Age, 2) * Gender", liver)
    labels = [row.cells[0] for row in ms.table(fit, crude=True).table().rows]
    assert labels.count("Age (spline)") == 1
