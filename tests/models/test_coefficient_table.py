from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modelsel as ms
from modelsel.interpretation.rows import Wording
from modelsel.interpretation.table import Effects, tabulate
from modelsel.models.glm import term_tests
from tests.support import dataset, r_answers

R = r_answers("summary")
MAIN = "AHD ~ Age + ChestPain + Thal + ns(MaxHR, 3)"
SEPARATED = {"y": [0, 1, 0, 1, 1, 1, 1, 0], "g": list("aaaabbba"), "x": [1, 2, 3, 4, 5, 6, 7, 9]}


def rows(table):
    return {row.cells[0]: row.cells[1:] for row in table.rows}


def to_four(values):
    estimate, low, high = (f"{x:.4f}" for x in values)
    return estimate, f"{low} to {high}"


@pytest.mark.parametrize(("formula", "name"), [("disease ~ .", "liver"), ("AHD ~ .", "heart")])
def test_the_examples_fit_a_terminal_unwrapped(formula, name):
    table = ms.glm(formula, getattr(ms.datasets, name)()).table()
    assert all(row.cells[0] in table.to_text(width=80) for row in table.rows)
    assert table.to_text(width=80).count("95% CI") == 1


def test_heading_says_what_is_modelled(liver):
    text = repr(ms.glm("disease ~ .", liver))
    assert text.startswith("Logistic regression of disease\nEvent: yes (versus no). 414 events")
    assert "579 of 583 rows used; 4 dropped for missing Albumin_and_Globulin_Ratio." in text
    assert "1.14  0.97 to 1.33" in text


def test_heading_names_weights_offset_and_weightless_rows():
    data = dataset("MASS/Insurance").assign(w=[0, 1] * 32)
    table = ms.glm(
        "Claims ~ Age + offset(log(Holders))",
        data,
        family="poisson",
        weights="w",
        weight_type="precision",
    ).table()
    assert table.subtitle[1:] == (
        "Weights: w. Offset: log(Holders).",
        "32 of 64 rows used; 32 dropped for zero weight or no trials.",
    )
    old = data[(data.w > 0) & (data.Age == ">35")]
    assert rows(table)[">35"][:2] == (str(len(old)), f"{old.Claims.sum():,}")


def test_numbers_match_r(heart):
    fit = ms.glm(MAIN, heart)
    shown = rows(fit.table(per="iqr", digits=4))
    assert shown[f"Age, per {R['iqr']:g}"][2:4] == to_four(R["age_per_iqr"])
    levels = [shown[level] for level in ("fixed", "normal", "reversable")]
    assert [int(cells[0]) for cells in levels] == R["thal"]["rows"]
    assert [int(cells[1]) for cells in levels] == R["thal"]["events"]
    assert levels[0][2] == "Reference"
    assert shown["MaxHR (spline)"][2:4] == ("", "")
    np.testing.assert_allclose(list(fit.whole_terms.p_values.values()), R["whole_terms"], 1e-6)
    linear = ms.lm("MaxHR ~ Age * Sex + ChestPain + Ca", heart)
    assert linear.whole_terms.p_values == {"ChestPain": pytest.approx(R["whole_f"], 1e-8)}


def test_whole_terms_share_the_robust_covariance(heart):
    estimates = ms.glm(MAIN, heart).effects_shown(robust="HC3")
    assert estimates.term_p["Thal"] == pytest.approx(R["wald"]["robust"], 1e-5)
    assert "robust" in estimates.methods[0]


def test_costly_refits_give_way_to_a_named_wald_test(heart, monkeypatch):
    monkeypatch.setattr(term_tests, "_REFITTING_BUDGET", 0)
    fit = ms.glm(MAIN, heart)
    assert fit.whole_terms.p_values["Thal"] == pytest.approx(R["wald"]["usual"], 1e-6)
    assert "Whole terms: Wald test." in fit.table().footer[-1]


@pytest.mark.parametrize(
    ("outcome", "family", "link", "name"),
    [
        ("AHD", "binomial", "log", "Risk ratio"),
        ("AHD", "binomial", "identity", "Risk difference"),
        ("AHD", "binomial", "probit", "Coefficient"),
        ("AHD", "poisson", None, "Risk ratio"),
        ("Ca", "poisson", None, "Rate ratio"),
        ("Chol", "gamma", "log", "Mean ratio"),
        ("Chol", "gamma", None, "Coefficient"),
    ],
)
def test_the_measure_follows_family_and_link(heart, outcome, family, link, name):
    fit = ms.glm(f"{outcome} ~ Sex", heart, family=family, link=link)
    table, coef = fit.table(digits=6), fit.coef["SexMale"]
    assert table.headers[-3].text == name
    expected = np.exp(coef) if "ratio" in name else coef
    assert float(rows(table)["Male"][-3]) == pytest.approx(expected, abs=1e-6)
    assert ("Intercept" in rows(table)) == ("ratio" not in name)
    assert "odds" not in fit.explain()


def test_terms_inside_interactions_say_where_they_hold(heart):
    table = ms.glm("AHD ~ Age * Sex + ns(Chol, 2) * ExAng", heart).table(per={"Age": 10})
    assert {"Age, per 10, when Sex is Female", "Sex, when Age is 0"} <= set(rows(table))
    assert f"ExAng, when Chol is {heart.Chol.min()}" in rows(table)
    assert "ratio of odds ratios" in table.footer[0]


def test_interaction_rows_follow_the_columns(heart):
    fit = ms.lm("MaxHR ~ ChestPain * Slope", heart)
    shown = rows(fit.table(digits=6))["typical vs asymptomatic, flat vs downsloping"]
    assert float(shown[1]) == pytest.approx(fit.coef["ChestPaintypical:Slopeflat"], abs=1e-6)


def test_baselines_are_not_passed_off_as_ratios(heart):
    fit = ms.glm("AHD ~ 0 + Sex", heart)
    assert "each level's odds, not a comparison" in repr(fit)
    assert "times" not in fit.explain()


def test_multinomial_has_a_section_for_each_class(heart):
    fit = ms.glm("ChestPain ~ Sex", heart)
    cells = [row.cells for row in fit.table(digits=4).rows]
    start = [each[0] for each in cells].index("typical versus asymptomatic")
    n = pd.crosstab(heart.Sex, heart.ChestPain)
    odds = n["typical"] / n["asymptomatic"]
    expected = (n.loc["Male"].sum(), n.loc["Male", "typical"], f"{odds.Male / odds.Female:.4f}")
    assert cells[start + 3][:4] == ("Male", *map(str, expected))
    assert [each[0] for each in cells[-2:]] == ["All classes together", "Sex"]


def test_aliased_infinite_and_firth():
    fit = ms.glm("y ~ g + x + I(2 * x)", SEPARATED)
    assert rows(fit.table())["b"][2:] == ("Inf", "", "")
    assert rows(fit.table())["I(2 * x)"][2] == "No estimate"
    assert "no finite estimate for g being b" in fit.explain()
    firth = ms.glm("y ~ g", SEPARATED, firth=True).table()
    assert firth.title.startswith("Firth's")
    assert "profile likelihood" in firth.footer[-1]


def test_a_fit_without_its_rows_prints_the_same(heart):
    fit = ms.glm(MAIN + " + Age:Sex + Sex", heart)
    expected = repr(fit), fit.table(per="iqr"), fit.explain(per="iqr")
    assert fit.spreads  # Asking remembers them, as saving does.
    bare = replace(fit, study=None)
    assert (repr(bare), bare.table(per="iqr"), bare.explain(per="iqr")) == expected


def test_labels_reach_derived_terms_and_the_outcome(heart):
    labels = {"Chol": "Cholesterol", "AHD": "Disease", "Ca": "Vessels", "Age": "unused"}
    table = ms.glm("AHD ~ log(Chol) + factor(Ca)", heart).table(labels=labels)
    assert table.title.endswith("of Disease")
    assert list(rows(table))[:2] == ["log(Cholesterol)", "Vessels"]


def test_rescaled_columns_claim_no_units(heart):
    fit = ms.glm("AHD ~ Age + Sex", heart, prepare=[ms.prep.scale()])
    assert "Age, rescaled" in rows(fit.table())
    assert "Age, as rescaled," in fit.explain()
    with pytest.raises(ms.ModelselError, match="changed the units of Age"):
        fit.table(per={"Age": 10})


def test_counts_are_of_real_rows_under_balancing(liver):
    fit = ms.glm("disease ~ Age + Gender", liver, prepare=[ms.prep.balance("over")])
    assert rows(fit.table(per={"Age": 10}))["Male"][0] == str((liver.Gender == "Male").sum())


def test_estimates_alone(heart):
    fit = ms.glm("AHD ~ Age + Sex", heart)
    fit.statistics.solution.coef[:] = [1, 0, np.log(2)]
    table = tabulate(Wording.of(fit), Effects.bare(fit, {}), None, "Lasso", ())
    assert table.title == "Lasso of AHD"
    assert (rows(table)["Age, per 10"][2:], rows(table)["Male"][2:]) == (("1.00",), ("2.00",))
    penalised = ms.lasso("AHD ~ Thal", heart, lambdas=0.15)
    assert "Left out" in penalised.table().to_text().partition("Intercept")[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per": {"age": 10}}, "Did you mean 'Age'"),
        ({"per": {"Sex": 1}}, "no numeric term"),
        ({"per": {"Chol": 10}}, r"log\(Chol\)"),
        ({"per": {"Age": -1}}, "positive number"),
        ({"per": 10}, 'must be "iqr"'),
        ({"labels": {"Agee": "x"}}, "Did you mean 'Age'"),
        ({"labels": ["x"]}, "must map"),
        ({"digits": 99}, "at most 15"),
    ],
)
def test_bad_options(heart, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.glm("AHD ~ Age + Sex + log(Chol)", heart).table(**options)


@given(st.integers(-6, 6))
def test_no_unit_makes_an_interval_vanish(power):
    data = dataset("heart")
    fit = ms.glm("AHD ~ x", {"AHD": data.AHD, "x": data.Age * 10.0**power})
    _, estimate, interval, _ = fit.table().rows[0].cells
    low, high = interval.split(" to ")
    assert power < -3 or len({low, estimate, high}) == 3  # smaller units overflow any ratio
    assert len(interval) < 32


def test_explain_reads_interactions_level_by_level_and_logs_by_doubling(heart):
    text = ms.glm("AHD ~ Age * Sex + log(Chol)", heart).explain(per={"Age": 10})
    claim = "is associated with {:.2f} times the odds that AHD is Yes (95% CI {:.2f} to {:.2f})"
    assert f"When Sex is Male, an increase of 10 in Age {claim.format(*R['among_men'])}." in text
    assert f"A doubling of Chol {claim.format(*R['doubling'])}" in text
    assert "the interval includes 1, so there may be no interaction" in text
    assert "risk" not in text
    assert all(line.startswith(("When", "For")) for line in text.splitlines() if "Age" in line)


@pytest.mark.parametrize("term", ["log2(Chol)", "log10(Chol)", "log(Chol, 3)"])
def test_every_logarithm_reads_the_same(heart, term):
    assert ms.lm(f"Age ~ {term}", heart).explain() == ms.lm("Age ~ log(Chol)", heart).explain()


@pytest.mark.parametrize("terms", ["Age + I(Age^2)", "poly(Age, 2) + I(Age > 60)"])
def test_explain_gives_no_number_for_part_of_a_curve(heart, terms):
    text = ms.glm(f"AHD ~ {terms}", heart).explain()
    assert "Age" in text
    assert "times" not in text


def test_a_tiny_variable_is_shown_per_a_readable_amount(heart):
    usual = ms.glm("AHD ~ Oldpeak", heart).table().rows[0].cells
    tiny = ms.glm("AHD ~ Oldpeak", heart.assign(Oldpeak=heart["Oldpeak"] / 1000))
    assert tiny.table().rows[0].cells == ("Oldpeak, per 0.001", *usual[1:])
    assert ms.table(tiny).tidy()["per"].tolist() == [0.001]


@pytest.mark.parametrize("family", ["gamma", "inverse_gaussian"])
def test_a_link_that_reverses_signs_says_so(family, heart):
    fit = ms.glm("MaxHR ~ Age", heart, family=family)
    assert fit.coef["Age"] > 0 > heart["MaxHR"].corr(heart["Age"])
    assert "positive coefficient means a lower mean" in str(fit.explain())
    assert not ms.glm("MaxHR ~ Age", heart, family=family, link="log").notes


def test_poisson_risk_ratios_ask_for_robust_errors(heart):
    assert 'robust="HC0"' in ms.glm("AHD ~ Sex", heart, family="poisson").notes[0]
