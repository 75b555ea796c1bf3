"""Values typed into a calculator give what `predict` gives."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.formula.factors import level_text
from tests.kinds import DEATH, SAVABLE, data_of, fit_of
from tests.support import dataset

pytestmark = pytest.mark.browser

READ = """() => [...document.querySelectorAll('.answer')].map(card => {
    const ends = ['limits', 'range'].map(kind => card.querySelector(`.${kind}`).dataset);
    return [card.querySelector('output').dataset.value, ...ends.flatMap(x => [x.low, x.high])];
})"""
ENTER = """values => {
    for (const input of document.querySelectorAll('form [name]')) {
        const text = values[input.name];
        const option = input.options && [...input.options].find(each => each.text === text);
        input.value = input.options ? (option ?? [...input.options].at(-1)).value : text;
        input.dispatchEvent(new Event('input', {bubbles: true}));
    }
}"""


def as_typed(value):
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return value.date().isoformat()
    if isinstance(value, bool | np.bool_):
        return "Yes" if value else "No"
    return level_text(value.days if isinstance(value, pd.Timedelta) else value)


def shown(page, rows):
    """By row and answer: the estimate, its limits, and those of one value."""
    found = []
    for row in rows.to_dict("records"):
        page.evaluate(ENTER, {name: as_typed(value) for name, value in row.items()})
        found.append(
            [
                [float(x) if x != "undefined" else np.nan for x in card]
                for card in page.evaluate(READ)
            ]
        )
    return np.array(found)


def some_rows(fit, data):
    """Some at random, and some with gaps."""
    rows = data[list(fit.model.pipeline.inputs)]
    return pd.concat([rows.sample(6, random_state=1), rows[rows.isna().any(axis=1)][:4]])


def interval_of(fit, rows, kind):
    try:
        return fit.predict(rows, interval=kind).to_numpy()[:, 1:]
    except (ms.ModelselError, TypeError):
        return np.full((len(rows), 2), np.nan)


def assert_agrees(visit, tmp_path, fit, rows, *, has_interval=True):
    seen = visit(ms.calculator(fit, tmp_path / "page.html", validation=False))
    found = shown(seen.page, rows)
    expected = fit.predict(rows).to_numpy().reshape(len(rows), -1)
    assert np.isfinite(expected).any()
    assert_allclose(found[..., 0], expected, rtol=1e-9, atol=1e-12)
    if not fit.kind.has_many_classes:
        limits = interval_of(fit, rows, "confidence") * (1 if has_interval else np.nan)
        assert_allclose(found[:, 0, 1:3], limits, rtol=1e-9, atol=1e-12)
        if not fit.outcome.classes:
            assert_allclose(found[:, 0, 3:], interval_of(fit, rows, "prediction"), rtol=1e-9)
    assert not seen.errors and not seen.requests


@pytest.mark.parametrize("kind", [kind for kind in SAVABLE if "matched" not in kind])
def test_every_kind_of_saved_model(kind, visit, tmp_path):
    fit = ms.load(ms.save(fit_of(kind), tmp_path / "model.json"))
    rows, has_interval = some_rows(fit, data_of(kind)), kind not in ("separated", "filled_once")
    assert_agrees(visit, tmp_path, fit, rows, has_interval=has_interval)


FORMULAS = [
    "log(Age, 2) + sqrt(Chol):I(1 / RestBP) + I(Age %% 7) + I((Chol - 300) %/% 50) + I(-Age^2)",
    "round(Oldpeak) + round(Chol / 7, 1) + pmax(Age, 50, RestBP / 3) + abs(Age - mean(Age))",
    "qnorm(Age / 100) + pnorm(Oldpeak - 3) + qlogis(RestBP / 300) + atan(Oldpeak) + asinh(Chol)",
    "I(Age > 50 & Sex == 'Male' | Chol < 200) + I(!(Thal %in% c('fixed', 'normal'))) + is.na(Ca)",
    "ifelse(Sex == 'Male', Age, 0) + ifelse(Chol > 250, 'high', 'low') + I(Ca %in% c(1, 3))",
    "ifelse(is.na(Ca), 0, Ca) + factor(pmin(round(Oldpeak), 2)) + as.integer(Chol / 30)",
    "interaction(Sex, Age > 55) + factor(Ca, labels = c('a', 'b', 'c', 'd')) + as.logical(Oldpeak)",
    "cut(Age, c(40, 55, 70), right = FALSE) + as.numeric(cut(Chol, 3)) + relevel(Thal, 'normal')",
    "cut(Age, quantile(Age), include.lowest = TRUE) * Sex + ordered(Ca) + C(Slope, helmert)",
    "bs(Age, df = 6) * Sex + ns(log(Chol), 3):RestBP + poly(Oldpeak, 3, raw = TRUE)",
    "poly(Age, 12) + bs(Chol, knots = c(200, 200, 250), degree = 2) + cc(RestBP, df = 4)",
    "0 + Thal:Sex + offset(Age / 10) + I(flag * Chol) + flag",
]


@pytest.mark.parametrize("terms", FORMULAS)
def test_whatever_a_formula_may_hold(terms, visit, tmp_path):
    heart = dataset("heart").assign(flag=lambda frame: frame["RestBP"] > 130)
    fit = ms.lm(f"MaxHR ~ {terms}", heart)
    beyond = heart[:2].assign(Age=[20, 95], Chol=[90, 700], RestBP=[60, 250])
    rows = pd.concat([some_rows(fit, heart), beyond[list(fit.model.pipeline.inputs)]])
    assert_agrees(visit, tmp_path, fit, rows)


def test_dates_compare_with_text(visit, tmp_path):
    heart = dataset("heart").assign(seen=lambda d: pd.to_datetime(18_270 + d.index % 40, unit="D"))
    terms = "I(seen >= '2020-02-01') + I(seen %in% c('2020-01-10', '2020-01-12'))"
    fit = ms.lm(f"MaxHR ~ {terms} + ifelse(seen == '2020-01-20', Age, 0)", heart)
    assert_agrees(visit, tmp_path, fit, heart[["seen", "Age"]].iloc[[0, 1, 3, 11, 22, 23]])


OTHERS = {
    "cloglog": (ms.glm, "AHD ~ Age + (1 | ChestPain)", {"link": "cloglog"}),
    "probit": (ms.glm, "AHD ~ Oldpeak + (Oldpeak | Age)", {"link": "probit"}),
    "counts": (ms.glm, "Ca ~ Age + (1 | ChestPain)", {"family": "poisson"}),
    "cauchit": (ms.glm, "AHD ~ Age + Chol", {"link": "cauchit"}),
    "falling": (ms.glm, "Chol ~ Age", {"family": "inverse_gaussian"}),
    "trees": (ms.chow_liu, "Slope ~ Sex + Ca + Thal + Fbs + I(Age > 55)", {}),
    "balanced": (ms.chow_liu, "AHD ~ Sex + Ca + Thal", {"prepare": [ms.prep.balance()]}),
    "filled": (ms.glm, "AHD ~ factor(Ca) + Thal + log(Chol)", {"prepare": [ms.prep.impute(m=3)]}),
    "compared": (ms.glm, "AHD ~ I(ChestPain == 'typical') + Age", {}),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_links_and_steps(name, visit, tmp_path):
    (function, formula, options), heart = OTHERS[name], dataset("heart")
    fit = function(formula, heart, **options)
    rows = some_rows(fit, heart)
    holed = rows.mask(np.arange(len(rows))[:, None] % 4 == np.arange(rows.shape[1]))
    assert_agrees(visit, tmp_path, fit, pd.concat([rows, holed.dropna(how="all")]))


@pytest.mark.parametrize("kind", ["logistic", "lm", "chow_liu", "multinomial", "dates"])
def test_files_of_the_first_format(kind, visit, tmp_path):
    fit = ms.load(f"{__file__.rpartition('browser')[0]}storage/version1/{kind}.json")
    assert_agrees(visit, tmp_path, fit, some_rows(fit, data_of(kind)))


@pytest.mark.parametrize("kind", ["matched", "matched_lasso"])
def test_matched_sets_give_an_odds_ratio_against_typical_values(kind, visit, tmp_path):
    fit = fit_of(kind)
    rows = some_rows(fit, data_of(kind))
    typical = {name: [fit.spreads[name].typical] for name in rows}
    rises = fit.predict(rows, type="link") - fit.predict(typical, type="link")[0]
    found = shown(visit(ms.calculator(fit, tmp_path / "page.html", validation=False)).page, rows)
    assert_allclose(found[:, 0, 0], np.exp(rises), rtol=1e-9)
    if kind == "matched":
        assert_allclose(found[:, 0, 1] * found[:, 0, 2], np.exp(2 * rises), rtol=1e-9)


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_each_class_has_the_interval_of_means(family, visit, tmp_path):
    fit = ms.glm("Ca ~ Age", dataset("heart"), family=family)
    page = visit(ms.calculator(fit, tmp_path / "page.html", validation=False)).page
    expected = ms.means(fit, "Age", at={"Age": 61}).tidy()[["estimate", "conf_low", "conf_high"]]
    assert_allclose(shown(page, pd.DataFrame({"Age": [61]}))[0, :, :3], expected, rtol=1e-9)


def test_several_horizons_and_strata(visit, tmp_path):
    cohort, horizons = dataset("cirrhosis"), [365, 1825, 4300]
    formula = "Surv(days, status == 'death') ~ age + log(bilirubin) + strata(sex, stage)"
    fit = ms.cox(formula, cohort)
    rows = some_rows(fit, cohort)
    page = visit(ms.calculator(fit, tmp_path / "p.html", validation=False, horizon=horizons)).page
    expected = fit.predict(rows, horizon=horizons, interval="confidence").to_numpy()
    assert_allclose(shown(page, rows)[..., :3].swapaxes(0, 1).reshape(-1, 3), expected, rtol=1e-9)


def test_a_published_equation(visit, tmp_path):
    model = ms.published(
        "Surv(days, status) ~ age + sex",
        {"age": 0.04, "sexm": 0.3},
        family="cox",
        levels={"sex": ["f", "m"]},
        survival={1825: 0.8},
        centre=2,
        event=DEATH["event"],
    )
    assert_agrees(visit, tmp_path, model, pd.DataFrame({"age": [40, 71.5], "sex": ["m", "f"]}))


@pytest.fixture(scope="module")
def liver_page(tmp_path_factory):
    fit = ms.glm("disease ~ Age + Gender + log(Total_Bilirubin)", ms.datasets.liver())
    path = tmp_path_factory.mktemp("calculator") / "liver.html"
    return fit, ms.calculator(fit, path, validation=ms.validate(fit, folds=3, repeats=1))


def estimate(page):
    return float(page.get_attribute("output", "data-value"))


def test_by_keyboard_at_a_phones_width(liver_page, visit):
    fit, path = liver_page
    seen = visit(path, width=360, height=640)
    page = seen.page
    for keys in ("62", "M", "2,5"):
        assert np.isnan(estimate(page))
        page.keyboard.press("Tab")
        page.keyboard.type(keys)
    patient = {"Age": [62], "Gender": ["Male"], "Total_Bilirubin": [2.5]}
    assert estimate(page) == pytest.approx(fit.predict(patient)[0], rel=1e-9)
    assert page.inner_text("#peek b") == f"{fit.predict(patient)[0]:.1%}"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    typical = fit.predict(patient | {"Age": [fit.spreads["Age"].typical]})[0]
    bar = page.locator("#bars li", has_text="Age").inner_text()
    assert f"+{100 * (estimate(page) - typical):.1f}" in bar
    assert all(page.get_by_label(name).count() == 1 for name in ("Age", "Gender", "bilirubin"))
    for key in ("Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert np.isnan(estimate(page)) and page.url == path.as_uri()
    assert "AUC" in page.inner_text("#about") and not seen.errors and not seen.requests


@pytest.mark.parametrize(
    ("typed", "said", "predicts"),
    [
        ("", "Still needed: Total bilirubin", False),
        ("1,500", "Write 1500 or 1.500", False),
        ("1..2", "Enter a number", False),
        ("0x10", "Enter a number", False),
        ("0", "no prediction for these values", False),
        ("70", "Outside the usual range: Total bilirubin", True),
    ],
)
def test_doubtful_values(typed, said, predicts, liver_page, visit):
    page = visit(liver_page[1]).page
    page.click("#typical")
    page.get_by_label("bilirubin").fill(typed)
    assert said in page.inner_text("main") and np.isfinite(estimate(page)) == predicts


def test_every_label_stays_text(visit, tmp_path):
    nasty = "</script><img src=x onerror=alert(1)>{title}&amp;\"'<!--"
    heart = dataset("heart").rename(columns={"Age": nasty})
    heart["Sex"] = heart["Sex"].cat.rename_categories(["NaN", nasty])
    fit = ms.glm(f"AHD ~ Sex + `{nasty}`", heart)
    words = {"title": nasty, "population": nasty, "labels": {"AHD": nasty}}
    seen = visit(ms.calculator(fit, tmp_path / "page.html", **words))
    seen.page.click("#typical")
    assert seen.page.title() == nasty and seen.page.locator("img").count() == 0
    assert seen.page.inner_text("#bars").count(nasty) == 2 and np.isfinite(estimate(seen.page))
    assert not seen.errors and not seen.requests
