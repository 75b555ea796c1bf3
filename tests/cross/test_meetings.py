"""Places where two features meet, which the sample of the cross need not reach."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import modelsel as ms
from modelsel.models.glm.crude import complete_case_fit
from modelsel.reporting.report.equation import equation
from tests.cross.cells import Cell
from tests.cross.checks import expanded


def cell(outcome, weights=None, cluster=None, gaps="dropped", search=None):
    return Cell(outcome, weights, cluster, gaps, search)


ROWS = cell("binary").data


def test_a_mixed_model_whose_groups_do_not_differ_can_be_loaded(tmp_path):
    rows = ROWS.assign(level=ROWS.level - ROWS.groupby("site")["level"].transform("mean"))
    fit = ms.lm("level ~ noise + (1 | site)", rows)
    loaded = ms.load(ms.save(fit, tmp_path / "model.json"))
    assert fit.icc == loaded.icc == 0


@pytest.mark.parametrize("search", ["lasso", "subsets"])
def test_inner_folds_impute_counted_rows_as_they_do_the_expanded_ones(search):
    counted = cell("binary", "frequency", "site", "imputed", search)
    options = {"criterion": "cv"} if search == "subsets" else {}
    plain = counted._replace(weights=None).fit(expanded(ROWS), **options)
    assert_allclose(counted.fit(**options).coef, plain.coef, atol=1e-6)


def test_counted_rows_keep_their_labels_under_imputation():
    rows = ROWS.dropna().rename(index="row {}".format)
    fit = cell("survival", "frequency", gaps="imputed").fit(rows)
    each = cell("survival", "frequency").fit(rows).residuals()
    assert_allclose(fit.residuals(), each[fit.residuals().index], atol=1e-9)


def test_a_counted_cluster_that_was_drawn_twice_is_two_after_it_is_expanded():
    task = cell("binary", "frequency", "site").fit().study.task
    first = task.rows[task.clusters[task.rows] == 0]
    singles, rows = task.one_by_one(np.tile(first, 2))
    assert np.bincount(singles.clusters_of(rows)).tolist() == [ROWS.w[first].sum()] * 2


def test_fits_with_the_same_sampling_weights_and_other_gaps_can_be_compared():
    def compared(rows):
        one = cell("binary", "sampling").fit(rows)
        fits = {"one": one, "other": one.update(". ~ . - z")}
        return ms.compare(fits, folds=3, repeats=1).tidy().query("metric == 'auc'")["estimate"]

    assert_allclose(compared(ROWS), compared(ROWS.dropna()))
    other = cell("binary", "sampling").fit(ROWS.assign(w=ROWS.w + 1))
    with pytest.raises(ms.ModelselError, match="different weights"):
        ms.compare({"one": cell("binary", "sampling").fit(), "other": other})


def test_start_stop_rows_are_validated_although_the_fit_keeps_a_horizon(tmp_path):
    plain = cell("start_stop").fit()
    kept, expected = plain.at_horizon(30), ms.validate(plain, data=ROWS).tidy()["estimate"]
    loaded = ms.load(ms.save(kept, tmp_path / "model.json"))
    assert_allclose(ms.validate(loaded, data=ROWS).tidy()["estimate"], expected)
    assert len(ms.compare({"kept": kept, "plain": plain}, folds=3, repeats=1).tidy())
    page = ms.report(kept, tmp_path / "r.html", validation=ms.validate(kept, folds=3, repeats=1))
    assert "Concordance" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("design", [{"cluster": "site"}, {"weights": "sampling"}])
def test_a_separated_term_has_no_design_based_test(design):
    fit = cell("binary", **design).fit(formula="ill ~ x + rare")
    p_values = ms.anova(fit).tidy().set_index("term")["p_value"]
    assert np.isnan(p_values["rare"]) and 0 < p_values["x"] < 1


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_a_cox_model_is_calibrated_in_its_own_rows_whatever_its_ties(ties):
    judged = ms.validate(cell("survival").fit(ties=ties), data=ROWS).tidy().set_index("metric")
    assert judged["estimate"]["slope"] == pytest.approx(1, abs=1e-6)


def test_a_separated_ordinal_models_equation_gives_its_predictions():
    rows = ROWS.assign(top=(ROWS["grade"] == 3) * 1.0)
    fit = ms.glm("grade ~ top", rows, family="ordinal")
    text = "\n".join(equation(fit).lines)
    slope = float(re.search(r"\+ (\S+) \* top", text)[1])
    cuts = np.array(re.findall(r"cut \d\|\d = (\S+)", text), float)
    for top in (0, 1):
        chances = fit.predict({"top": [top]}).to_numpy()[0]
        assert_allclose(expit(cuts - slope * top), chances.cumsum()[:-1], atol=1e-8)


def test_the_risk_of_a_huge_linear_predictor_is_1():
    hazards = cell("survival").fit().model.baseline
    assert hazards.risk_at(np.array([-1e4, 1e4]), 0, 30) == pytest.approx([0, 1])


def test_a_lasso_refuses_intervals():
    fit = cell("binary", search="lasso").fit()
    with pytest.raises(ms.ModelselError, match=r"interval=.*refit\(\)"):
        fit.predict(interval="confidence")
    with pytest.raises(ms.ModelselError, match=r"ci=.*refit\(\)"):
        fit.tidy(ci="wald")


def test_the_complete_cases_of_imputed_matched_sets_are_counted_afresh():
    rows = ROWS.assign(z=ROWS.z.where(ROWS.index > 20))
    complete = complete_case_fit(cell("matched", gaps="imputed").fit(rows))
    assert complete.cohort == cell("matched").fit(rows).cohort


def test_a_swap_search_passes_over_the_groups_as_a_candidate():
    formula = "level ~ x + factor(site) + arm + (1 | site)"
    assert ms.subsets(formula, ROWS, method="swap").terms == ms.subsets(formula, ROWS).terms


def table_of(formula, **options):
    shown = ms.table([ms.glm(formula, ROWS, **options)], per=1).tidy()
    return shown[shown["term"] != "(Intercept)"][["estimate", "conf_low", "conf_high", "p_value"]]


@pytest.mark.parametrize("outcome", ["level", "kind", "Surv(stop, died)"])
def test_an_ordered_factor_reads_as_the_plain_one_does(outcome):
    formula = outcome + " ~ {}(arm) + x"
    assert_allclose(table_of(formula.format("ordered")), table_of(formula.format("factor")), 1e-6)
    crossed = outcome + " ~ {}(arm) * sex"
    ordered, plain = (table_of(crossed.format(kind))[-2:] for kind in ("ordered", "factor"))
    assert_allclose(ordered, plain, 1e-6)


@pytest.mark.parametrize("terms", ["ns(x, 3) * arm", "arm * poly(x, 2)", "ordered(arm) * ns(x, 2)"])
def test_an_interaction_with_a_curve_compares_its_rises(terms):
    fit, quartiles = ms.lm(f"level ~ {terms}", ROWS), ROWS.x.quantile([0.25, 0.75])
    rises = [np.diff(fit.predict(pd.DataFrame({"x": quartiles, "arm": arm})))[0] for arm in "abc"]
    assert_allclose(table_of(f"level ~ {terms}")["estimate"][-2:], np.subtract(rises[1:], rises[0]))
    assert "Curve" not in str(fit) and "c vs a" in str(fit)


def test_a_search_widens_an_ordered_factors_rows_and_the_file_keeps_that(tmp_path):
    fit = ms.step("level ~ ordered(grade) + x + noise + sex", ROWS[:70])
    wide, plain = (ms.table([fit], ci=ci).tidy()[1:4] for ci in ("selective", "wald"))
    assert wide["term"].str.startswith("ordered").all()
    assert (wide["p_value"] > plain["p_value"]).all()
    assert ms.load(ms.save(fit, tmp_path / "model.json")).table() == fit.table()


def test_a_factor_that_is_balanced_in_every_group_is_tested_as_without_groups():
    rows = pd.DataFrame(
        product(range(6), "abc", (0, 1), (0, 1)), columns=["site", "arm", "ill", "x"]
    )
    mixed, plain = (
        ms.anova(ms.glm(f"ill ~ arm + x{more}", rows)) for more in (" + (1 | site)", "")
    )
    assert_allclose(mixed.tidy()["p_value"], plain.tidy()["p_value"], atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_a_risk_that_separation_drives_to_one_is_not_estimable(seed):
    counted = Cell("survival", "frequency", None, "dropped", None, "singular", seed)
    effects = ms.effects(counted.fit()).tidy().set_index("term")["estimate"]
    assert np.isnan(effects["rare"]) and np.isfinite(effects["x"])


@pytest.mark.parametrize("seed", range(6))
def test_a_row_with_an_infinite_coefficient_to_itself_has_no_cooks_distance(seed):
    rows = ROWS.assign(rare=ROWS.index == 61).sample(frac=1, random_state=seed)
    influence = ms.glm("ill ~ x + arm + rare", rows).influence().loc[61]
    assert influence["leverage"] == pytest.approx(1, abs=1e-5)
    assert influence[["studentized", "cooks_distance"]].isna().all()
