import html
import pickle
import re
from dataclasses import replace

import docx
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from modelsel.interpretation.heading import with_labels
from modelsel.notes import Note
from modelsel.reporting.report import blocks
from modelsel.reporting.report.adequacy import Adequacy
from modelsel.reporting.report.methods import methods

HOSTILE = ["<b>", "50% & $x_1$", "[red]", "a|b", "=1+1"]


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Give a report's text. Charts are drawn but not rendered, which takes most of the time."""

    def close(drawing, *_, **__):
        plt.close(drawing.get_figure(root=True))
        return b""

    def text(fit, **options):
        monkeypatch.setattr(blocks, "image_bytes", close)
        page = ms.report(fit, tmp_path / "r.html", **options).read_text(encoding="utf-8")
        return html.unescape(re.sub("<[^>]*>", "", page.partition("<body>")[2]))

    return text


def quickly(fit):
    return ms.validate(fit, folds=3, repeats=1, seed=7)


def test_the_liver_report_has_every_part(write, liver):
    fit = ms.step("disease ~ .", liver)
    checked = quickly(fit)
    text = write(fit, validation=checked, labels={"Age": "Age (years)"}, per={"Age": 10})
    for expected in [
        "Participants in the data: 583.\nExcluded for missing values: 4.\nAnalysed: 579.",
        "165 non-events (the rarer outcome) for 10 candidate parameters. Every",
        "Table 1. Baseline characteristics by disease",
        "no (n=165)",
        "Table 2. Missing values",
        "chosen by forward selection by AIC",
        "Crude",
        "Age (years), per 10",
        "Figure 2. Adjusted odds ratios",
        f"AUC {checked.estimates['auc'].estimate:.3f}",
        "Calibration in held-out data",
        "Net benefit in held-out data",
        "Stability of the model",
        "P(disease = yes) = 1 / (1 + exp(-LP))",
        "allow for the search",
        "TRIPOD+AI",
        f"numpy {np.__version__}",
        "seed was 0 for fitting and 7 for validation",
    ]:
        assert expected in text
    assert "There is no" not in text
    assert "ms.validate" not in text
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("make", "present", "absent"),
    [
        (
            lambda data: ms.subsets("MaxHR ~ Age + Sex + Chol", data),
            ["RMSE", "least squares", "Mean of MaxHR", "303 participants for 3", "leading models"],
            ["Discrimination", "Net benefit"],
        ),
        (
            lambda data: ms.glm("ChestPain ~ Age", data),
            ["multinomial logistic", "smallest class for 3", "Net benefit is for one event"],
            ["Stability"],
        ),
        (
            lambda data: ms.glm("Ca ~ ns(Age, 2) + offset(log(Chol))", data, family="poisson"),
            ["Poisson regression with the log link", "offset was log(Chol)", "along Age", "knots"],
            ["Discrimination"],
        ),
        (
            lambda data: ms.glm("cbind(Age, Chol) ~ Sex", data),
            ["P(event in one trial)", "ignores the model's precision weights"],
            ["There is no"],
        ),
        (
            lambda data: ms.lasso("AHD ~ Age + Sex + Chol", data, folds=3),
            ["chosen by 3-fold", "as the penalty changes", "There is no forest plot"],
            ["Wald's"],
        ),
        (
            lambda data: ms.learn("AHD ~ Age + MaxHR", data, "lda"),
            ["Importance", "has no coefficients", "Net benefit"],
            ["Crude"],
        ),
        (
            lambda data: ms.chow_liu("AHD ~ Sex + ChestPain", data),
            ["Chow-Liu", "tree of dependence"],
            ["Crude"],
        ),
    ],
    ids=["subsets", "multinomial", "count", "cbind", "lasso", "learn", "chow_liu"],
)
def test_sections_suit_the_fit(write, heart, make, present, absent):
    fit = make(heart)
    text = write(fit, validation=quickly(fit))
    assert [each for each in present if each not in text] == []
    assert [each for each in absent if each in text] == []


def test_the_methods_follow_what_ran(liver):
    steps = [ms.prep.scale(), ms.prep.impute(), ms.prep.balance("under")]
    fit = ms.step("disease ~ .", liver, direction="backward", criterion="bic", prepare=steps)
    text = methods(fit, {"": ms.validate(fit, method="bootstrap", resamples=3)})
    order = ["yes versus no", "imputation", "scaling", "balancing", "backward", "BIC", "3 samples"]
    assert re.search(".*".join(order), text) and "sandwich errors" in text
    assert "excluded" not in text
    text = methods(ms.glm("disease ~ Age", liver, firth=True), {})
    assert re.search("Firth.*profile.*not validated", text)


def test_the_methods_use_labels(liver):
    fit = ms.glm(
        "disease ~ `age now` + `a b`", liver.assign(**{"age now": liver.Age, "a b": liver.Albumin})
    )
    assert "terms were Age and a b." in methods(with_labels(fit, {"age now": "Age"}), {})


def test_the_methods_give_a_spline_s_knots(liver):
    text = methods(ms.glm("disease ~ ns(Age, knots = c(30, 50))", liver), {})
    assert "cubic spline with knots, boundaries included, at 4, 30, 50 and 90." in text


def test_table_one_counts_what_the_model_takes_as_categories(write):
    rows = np.arange(600)
    towns = [f"town {row // 10}" for row in rows]
    data = pd.DataFrame({"y": np.sin(rows), "site": rows % 24, "town": towns})
    text = write(ms.lm("y ~ factor(site) + town", data), validation=False)
    assert text.count("25 (4.2%)") == 24
    assert "town is left out. It has 60 levels." in text


def test_levels_are_set_apart_from_their_factor(write, heart):
    fit = ms.step("AHD ~ ChestPain + Age", heart)
    assert "ChestPain: typical" in write(fit, validation=quickly(fit))


def test_the_summary_takes_no_credit_for_an_offset(write, heart):
    fit = ms.glm("Ca ~ Sex + offset(log(Age))", heart, family="poisson")
    summary = re.search("Performance by .*", write(fit, validation=quickly(fit)))[0]
    assert "RMSE" in summary
    assert "R²" not in summary


def test_one_predictor_is_not_called_adjusted(write, liver):
    text = write(ms.glm("disease ~ Age", liver), validation=False)
    assert "Odds ratios with 95%" in text
    assert not re.search("Crude|Adjusted|There is no column", text)


def test_every_candidate_parameter_counts(heart):
    screened = ms.glm("AHD ~ ChestPain + poly(Age, 2)", heart, prepare=[ms.prep.screen(1)])
    assert Adequacy.of(screened, None)[:2] == ("139 events", 5)
    cut = ms.step("AHD ~ Age + Chol", heart, prepare=[ms.prep.discretize(4)], max_terms=1)
    assert Adequacy.of(cut, None).parameters == 6


def test_what_cannot_be_made_is_explained(write, liver):
    text = write(ms.step("disease ~ Age + Albumin + Gender", liver.head(25)))
    assert re.search("no estimates of performance. .* in only 5 rows", text)
    assert "There is no estimate of stability" in text
    assert "overfitting" in text
    assert "LP =" in text


@pytest.mark.parametrize("broken", ["report.blocks.image_bytes", "validations.validate"])
def test_a_fault_is_raised_and_writes_no_report(broken, liver, tmp_path, monkeypatch):
    monkeypatch.setattr(f"modelsel.reporting.{broken}", lambda *_, **__: float("bug"))
    with pytest.raises(ValueError, match="could not convert"):
        ms.report(ms.glm("disease ~ Age", liver), tmp_path / "r.html")
    assert not list(tmp_path.iterdir())


def test_a_model_without_its_rows_is_reported_on_new_data(write, liver):
    fit = ms.glm("disease ~ Age + Gender", liver[::2])
    fit.table()
    fit = replace(fit, study=None)
    text = write(fit, validation=ms.validate(fit, data=liver[1::2]))
    assert "There is no table of characteristics. It needs the training rows" in text
    assert "Calibration in new data" in text
    assert "Odds ratio" in text


def test_no_patient_is_named(write):
    random = np.random.default_rng(0)
    names = [f"Smith{at // 2}" for at in range(60)]
    data = pd.DataFrame({"y": random.normal(size=60), "x": random.normal(size=60), "who": names})
    data.index = pd.Index(names)
    assert "Smith" not in write(ms.lm("y ~ x", data), validation=False)
    text = write(ms.lm("y ~ x + who", data), validation=False)
    assert "could identify people" in text
    assert "Smith" not in text


def test_table_one_does_not_show_a_class_of_one(write):
    data = pd.DataFrame({"ill": [0] * 10 + [1] + [0] * 9, "x": np.arange(20) + 0.5})
    text = write(ms.glm("ill ~ x", data), validation=False)
    assert "not divided by outcome" in text
    assert "(n=1)" not in text


def test_many_candidates_give_a_short_report(write):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 600))).add_prefix("v")
    text = write(ms.lasso("v0 ~ .", data, l1_ratio=0, lambdas=[1]), validation=False)
    assert "40 of the 599 candidate" in text
    assert "first 120 of" in text
    assert text.count(" * v") == 599


@pytest.fixture
def hostile():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(80, 5)), columns=HOSTILE)
    data = data.assign(level=random.choice(HOSTILE, 80), y=random.choice(HOSTILE[:2], 80))
    return ms.glm("y ~ .", data, event="50% & $x_1$")


def test_names_stay_text_on_the_page(hostile, tmp_path):
    path = ms.report(hostile, tmp_path / "r.HTML", validation=False, title='"><script>\x1b')
    page = path.read_text(encoding="utf-8")
    assert not re.search("<b>|<script|\x1b", page)
    assert all(html.escape(name) in page for name in HOSTILE)


def test_the_word_file_is_editable_and_described(hostile, tmp_path):
    path = tmp_path / "r.docx"
    assert ms.report(hostile, str(path), validation=False, title="<b>\x00" * 99) == path
    file = docx.Document(path)
    assert set(HOSTILE) <= {cell.text for cell in file.tables[0].columns[0].cells}
    headings = [each.text for each in file.paragraphs if each.style.name == "Heading 1"]
    assert headings[:4] == ["Summary", "Methods", "Participants", "Effects"]
    picture, nomogram = file.inline_shapes
    assert nomogram._inline.docPr.get("descr").startswith("Nomogram")
    assert picture._inline.docPr.get("descr").startswith("Forest plot")
    assert picture.width.inches <= 6.5
    assert any('* (level == "a|b")' in each.text for each in file.paragraphs)


def test_a_column_named_id_removes_no_caution(write, heart):
    data = heart.assign(id=[f"P{at // 2}" for at in range(len(heart))])
    fit = ms.step("MaxHR ~ Age + Born + id", data.assign(Born=data.index % 3 - data["Age"]))
    text = write(fit, validation=False)
    assert "may stand in for" in text.rpartition("Cautions")[2]


def test_a_caution_that_lists_identifiers_is_withheld(write, heart):
    data = heart[:40].assign(id=[f"Smith{at // 2}" for at in range(40)])
    fit = ms.glm("AHD ~ Age + id", data)
    assert "Smith" in fit.notes[0]
    assert "Smith" not in write(fit, validation=False)


def test_a_note_keeps_its_parts():
    note = Note("It says little.", "judge it with ms.validate.", columns=["x"]).after("Mind: ")
    for each in (note, pickle.loads(pickle.dumps(note))):
        assert each == "Mind: It says little: judge it with ms.validate."
        assert (each.fact, each.columns) == ("Mind: It says little.", ("x",))


def test_bad_input_writes_nothing(liver, tmp_path):
    fit, path = ms.glm("disease ~ Age", liver), tmp_path / "r.html"
    other = quickly(ms.glm("disease ~ Albumin", liver))
    for arguments, options, message in [
        ((liver, path), {}, "needs a fitted model"),
        ((fit, tmp_path / "r.pdf"), {}, r"\.html or \.docx"),
        ((fit, None), {}, r"\.html or \.docx"),
        ((fit, tmp_path / "no" / "r.html"), {}, "folder does not exist"),
        ((fit, path), {"validation": other}, "another fit"),
        ((fit, path), {"validation": "bootstrap"}, "True, False, or one or more"),
        ((fit, path), {"labels": {"Agee": "Age"}}, "Did you mean 'Age'"),
        ((fit, path), {"per": {"Agee": 10}}, "Agee"),
        ((fit, path), {"title": 3}, "title must be text"),
    ]:
        with pytest.raises(ms.ModelselError, match=message):
            ms.report(*arguments, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("columns", "options", "unit"),
    [
        ({}, {}, "Participants"),
        ({}, {"unit": "eyes"}, "Eyes"),
        ({"patient_id": np.arange(303)}, {}, "Participants"),
        ({"patient_id": np.arange(303) // 3}, {}, "Observations"),
    ],
)
def test_rows_are_called_what_they_are(write, heart, columns, options, unit):
    fit = ms.step("AHD ~ Age + Sex + Thal", heart.assign(**columns))
    text = write(fit, validation=quickly(fit), **options)
    assert f"{unit} in the data: 303." in text
    assert not re.findall(r".{30}\b[Rr]ows?\b.{30}", text)
