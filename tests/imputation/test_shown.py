"""What a reader is shown of gaps, and of the ways that they were filled."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import dataset

FORMULA = "died ~ age + protime + ascites"


@pytest.fixture(autouse=True)
def _closed():
    yield
    plt.close("all")


def fitted(*how, formula=FORMULA, function=ms.glm):
    return function(formula, dataset("hepatitis"), prepare=[ms.prep.impute(*how)])


def test_a_single_imputation_of_many_rows_shows_intervals_only_on_request(tmp_path):
    fit = fitted("median")
    for each in (fit, ms.load(ms.save(fit, tmp_path / "model.json"))):
        assert each.tidy()[["p_value", "conf_low", "conf_high"]].isna().all().all()
        assert "95% CI" not in str(each) + each.explain()
        assert "95% CI" in str(each.table(ci="wald"))
    for result in (ms.anova(fit), ms.effects(fit), ms.table(fit, crude=True)):
        assert result.tidy()["p_value"].isna().all()
    assert ms.subgroups(fit, "age", by="ascites").tidy()["p_interaction"].isna().all()
    assert "CI" not in fit.plot().get_xlabel()
    data = dataset("hepatitis")
    by_hand = ms.glm(FORMULA, data.fillna({"protime": data["protime"].median(), "ascites": "yes"}))
    assert_allclose(fit.tidy(ci="wald")["conf_low"], by_hand.tidy()["conf_low"])
    assert_allclose(ms.anova(fit, ci="wald").tidy()["p_value"], ms.anova(by_hand).tidy()["p_value"])
    assert fit.predict(data.head(), interval="confidence").notna().all().all()


def test_a_single_imputation_of_a_few_rows_keeps_its_intervals():
    assert fitted("median", formula="died ~ age + ascites").tidy()["conf_low"].notna().all()


def test_the_pattern_of_gaps_counts_rows_and_columns():
    data = dataset("hepatitis")[["age", "albumin", "protime"]]
    ax = ms.describe(data).plot("missing")
    sizes = [int(label.get_text()) for label in ax.get_xticklabels()]
    assert sizes == data.isna().value_counts().tolist()
    assert [label.get_text()[-10:] for label in ax.get_yticklabels()] == [
        "67 (43.2%)",
        "16 (10.3%)",
    ]
    with pytest.raises(ms.ModelselError, match="No value is missing"):
        ms.describe(data.dropna()).plot("missing")


@pytest.mark.parametrize("function", [ms.glm, ms.step])
def test_the_chains_end_at_the_imputed_values(function):
    fit, is_gap = fitted(function=function), dataset("hepatitis")["protime"].isna()
    ends = [line.get_ydata()[-1] for line in fit.plot("chains").axes[0].lines]
    by_copy = fit.study.task.imputed.columns["protime"].reshape(-1, 155)
    assert_allclose(ends, by_copy[: len(ends), is_gap].mean(axis=1))


def test_imputed_values_are_drawn_against_observed_ones():
    fit, data = fitted(), dataset("hepatitis")
    numbers, levels = fit.plot("imputed").axes
    assert_allclose(numbers.lines[-1].get_xdata()[1:], np.sort(data["protime"].dropna()))
    shares = data["ascites"].value_counts(normalize=True, sort=False).sort_index()
    assert_allclose([bar.get_width() for bar in levels.patches], shares)
    ax = plt.subplots()[1]
    assert fit.plot("imputed", ax, columns="ascites") is ax
    with pytest.raises(ms.ModelselError, match="Nothing was imputed several times"):
        fitted("median").plot("imputed")


def test_the_report_gives_the_method_the_missing_information_and_complete_cases(tmp_path):
    fit = fitted()
    page = ms.report(fit, tmp_path / "report.html", validation=False).read_text()
    complete = ms.glm(FORMULA, dataset("hepatitis"))
    assert "we used 45 imputations" in page
    assert f"at most {fit.tidy()['fmi'][1:].max():.0%}" in page
    assert f"in the {complete.nobs} " in page
    assert (
        complete.table(per={"protime": 10}).rows[1].cells[3] in page.partition("Complete cases")[2]
    )
