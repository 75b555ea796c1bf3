"""Subgroups, and the document that holds them."""

import docx
import numpy as np
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import dataset


@pytest.fixture(scope="module")
def heart():
    return dataset("heart").assign(site=lambda frame: frame.index % 12)


@pytest.fixture(scope="module")
def fit(heart):
    return ms.glm("AHD ~ ExAng + Age", heart)


def test_unadjusted_odds_ratios_are_those_of_the_counts(heart):
    found = ms.subgroups(ms.glm("AHD ~ ExAng", heart), "ExAng", by=["Sex", "Age > 55"]).tidy()
    assert found["variable"].tolist() == ["Overall", "Sex", "Sex", "Age > 55", "Age > 55"]
    a, b = found["events_exposed"], found["events_reference"]
    c, d = found["n_exposed"] - a, found["n_reference"] - b
    assert_allclose(found["estimate"], a * d / (b * c))
    assert_allclose(found["std_error"] / found["estimate"], np.sqrt(1 / a + 1 / b + 1 / c + 1 / d))
    assert found["n"].tolist() == [303, 97, 206, 151, 152]


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("MaxHR", {"cluster": "site"}),
        ("AHD", {"weights": "Chol", "weight_type": "sampling"}),
        ("AHD", {"weights": "site", "weight_type": "frequency"}),
        ("AHD", {"robust": "HC3", "subset": "Age > 40"}),
        ("AHD", {"prepare": [ms.prep.scale()]}),
        ("Slope", {}),
    ],
)
def test_each_model_keeps_the_fits_options(heart, outcome, options):
    found = ms.subgroups(ms.glm(f"{outcome} ~ ExAng + Age", heart, **options), "ExAng", by="Sex")
    by_hand = ms.glm(f"{outcome} ~ ExAng * Sex + Age", heart, **options)
    expected = by_hand.tidy(exponentiate=outcome != "MaxHR").query("term == 'ExAngYes'")
    women, columns = found.tidy().query("level == 'Female'"), ["estimate", "conf_low", "p_value"]
    assert_allclose(women[columns], expected[columns], rtol=1e-6)
    assert_allclose(women["p_interaction"], ms.anova(by_hand).tidy()["p_value"].iloc[-1])


def test_codes_are_groups_even_where_the_model_has_their_line(heart):
    fit = ms.lm("MaxHR ~ Age * Ca", heart)
    by_hand = ms.lm("MaxHR ~ Age * factor(Ca)", heart)
    found = ms.subgroups(fit, "Age", by="Ca").tidy()[1:]
    assert_allclose(found["estimate"], ms.effects(by_hand, "Age", by="Ca").tidy()["estimate"])
    assert_allclose(found["p_interaction"], ms.anova(by_hand).tidy()["p_value"].item())


def test_a_curve_gives_its_average_slope(heart):
    found = ms.subgroups(ms.lm("MaxHR ~ ns(Age, 2)", heart), "Age", by="Sex").tidy()[1:]
    by_hand = ms.effects(ms.lm("MaxHR ~ ns(Age, 2) * Sex", heart), "Age", by="Sex").tidy()
    assert_allclose(found[["estimate", "conf_low"]], by_hand[["estimate", "conf_low"]])


def test_a_search_is_repeated_with_the_interaction_kept(heart):
    formula = "AHD ~ ExAng + Age + Chol + MaxHR + Fbs"
    found = ms.subgroups(ms.step(formula, heart, keep="ExAng"), "ExAng", by="Sex").tidy()
    by_hand = ms.step(f"{formula} + ExAng * Sex", heart, keep="ExAng:Sex")
    expected = by_hand.tidy(exponentiate=True).set_index("term")
    assert_allclose(found["conf_low"][1], expected["conf_low"]["ExAngYes"], rtol=1e-6)
    assert_allclose(found["p_interaction"][1], expected["p_value"].iloc[-1])
    with pytest.raises(ms.ModelselError, match="keep='ExAng'"):
        ms.subgroups(ms.step(formula, heart), "ExAng", by="Sex")


def test_gaps_and_groups_of_one_outcome_are_told(fit):
    found = ms.subgroups(fit, "ExAng", by="Ca")
    assert found.tidy()["estimate"].isna().tolist() == [False, False, False, True, True]
    assert "Ca is missing in 4 participants" in " ".join(found.notes)
    assert found.table().rows[4].cells[:4] == ("2", "17/17", "14/21", "Not estimable")
    firth = ms.subgroups(fit.update(firth=True), "ExAng", by="Ca")
    assert firth.tidy()["conf_high"].notna().all()


def test_the_forest_plot_has_every_estimate_and_test(fit):
    found = ms.subgroups(fit, "ExAng", by="Sex")
    ax = found.plot(labels={"Sex": "Gender"})
    assert_allclose(ax.lines[1].get_xdata(), found.tidy()["estimate"])
    texts = {text.get_text() for text in ax.texts}
    assert {"Gender", "Female (14/22 vs 11/75)", "Interaction: p = 0.280"} <= texts


@pytest.mark.parametrize(
    ("by", "message"),
    [
        (None, "Name the subgroups"),
        ("Chol", "is a measurement"),
        ("ExAng", "the exposure or the outcome"),
        ("AHD", "the exposure or the outcome"),
        ("Age > 0", "has one value"),
    ],
)
def test_bad_subgroups_are_named(fit, by, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.subgroups(fit, "ExAng", by=by)


def test_a_document_holds_tables_plots_and_text(fit, tmp_path):
    found = ms.subgroups(fit, "ExAng", by="Sex")

    def sections():
        return {"Risks": ms.means(fit, "ExAng"), "<Sub>": ["a & b", found.table(), found.plot()]}

    file = docx.Document(ms.document(sections(), tmp_path / "paper.docx", title="Angina"))
    texts = [paragraph.text for paragraph in file.paragraphs]
    assert (len(file.tables), len(file.inline_shapes)) == (2, 1)
    assert {"Angina", "a & b", "Table 1. Adjusted risk of AHD", "Figure 1. <Sub>"} <= set(texts)
    page = ms.document(sections(), tmp_path / "paper.html").read_text(encoding="utf-8")
    assert "a &amp; b" in page and "<Sub>" not in page and "<sub>" not in page


def test_a_document_refuses_what_it_cannot_hold(fit, tmp_path):
    for sections, name, message in (
        ({"Numbers": fit.tidy()}, "paper.docx", "from_frame"),
        ([fit], "paper.docx", "needs headings"),
        ({"Model": fit}, "paper.pdf", r"\.html or \.docx"),
    ):
        with pytest.raises(ms.ModelselError, match=message):
            ms.document(sections, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_column_outside_the_model_has_its_label():
    fit = ms.glm("AHD ~ Sex + Age", ms.datasets.heart())
    for result in (ms.subgroups(fit, "Sex", by="ExAng"), ms.means(fit, "Sex", by="ExAng")):
        assert "Angina on exercise" in repr(result) and "ExAng" not in repr(result)
