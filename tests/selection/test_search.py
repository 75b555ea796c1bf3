import pickle

import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from modelsel.core.procedure import train
from tests.support import dataset

SMALL = pd.DataFrame(
    {
        "x": range(1, 13),
        "y": [0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1],
        "g": list("abcabcabcbca"),
        "z": [2.1, 3.4, 1.9, 5.6, 4.2, 6.8, 5.1, 8.3, 7.7, 6.0, 9.9, 9.1],
    }
)


def noise(n, p, *, binary=False):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    return frame.assign(y=rng.integers(0, 2, n) if binary else rng.normal(size=n))


def test_forward_search_starts_from_nothing_and_searches_the_formula():
    assert ms.step("z ~ .", SMALL).formula == "z ~ x"


def test_a_fit_keeps_its_own_data_for_a_later_search():
    frame = SMALL.copy()
    full = ms.lm("z ~ .", frame)
    frame.loc[:, "x"] = 0
    assert ms.step(full).terms == ["x"]


def test_subsets_moves_factors_whole():
    path = ms.subsets("z ~ g + x + y", SMALL, n_best=9).path
    assert len(path) == 8
    assert (path["df"] == 1 + path["n_terms"] + ["g" in terms for terms in path["terms"]]).all()


@pytest.mark.parametrize("search", [ms.step, ms.subsets])
def test_the_chosen_model_is_an_ordinary_fit_that_needs_only_its_own_columns(search):
    cars = dataset("datasets/mtcars")
    fit = search(
        "mpg ~ wt + qsec + factor(cyl) + drat + offset(am)",
        cars,
        weights="gear",
        weight_type="precision",
    )
    plain = ms.lm(fit.formula, cars, weights="gear", weight_type="precision")
    pd.testing.assert_frame_equal(fit.tidy(ci="wald"), plain.tidy())
    assert "drat" not in fit.terms
    new, restored = cars.drop(columns="drat"), pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(
        restored.predict(new, interval="confidence", ci="wald"),
        plain.predict(new, interval="confidence"),
    )


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_keep_brings_its_margins_and_max_terms_caps_the_model(liver, direction):
    options = {"direction": direction, "keep": "Gender : Age", "max_terms": 4}
    fit = ms.step("disease ~ . + Age:Gender", liver, **options)
    assert fit.terms == ["Age", "Gender", "Direct_Bilirubin", "Age:Gender"]


def test_of_identical_candidates_the_first_wins():
    twins = SMALL.assign(twin=SMALL.x * 3)
    for formula, first in [("z ~ x + twin", "x"), ("z ~ twin + x", "twin")]:
        assert ms.step(formula, twins).terms == [first]
        assert ms.step(formula, twins, direction="backward").terms == [first]
        assert ms.subsets(formula, twins).terms == [first]


def test_an_exact_fit_takes_no_further_terms():
    data = noise(40, 14)
    data["y"] = 3 * data.x2 - data.x5 + 100
    assert ms.step("y ~ .", data).terms == ms.subsets("y ~ .", data).terms == ["x2", "x5"]


@pytest.mark.parametrize("level", ["asymptomatic", "typical"])
@pytest.mark.parametrize("search", [ms.step, ms.subsets])
def test_a_resample_that_lacks_a_level_is_searched_as_its_own_data(heart, search, level):
    formula = f"{heart.columns[-1]} ~ Age + ChestPain * Sex + Oldpeak"
    fit, rows = search(formula, heart), np.flatnonzero(heart.ChestPain != level)
    assert len(rows) < len(heart)
    model, expected = (
        train(fit.procedure, fit.study.task, rows, 0),
        search(formula, heart.iloc[rows]),
    )
    assert list(model.terms) == expected.terms
    predicted = model.predict(fit.study.task.columns.take(rows)).response
    np.testing.assert_allclose(predicted, expected.fitted, atol=1e-7)


def test_a_search_stops_at_half_the_rows_unless_told_otherwise():
    data = noise(30, 200)
    fit = ms.step("y ~ .", data)
    assert len(fit.coef) == 15
    assert any("half the 30 rows" in note for note in fit.notes)
    assert len(ms.step("y ~ .", data, max_terms=20).terms) == 20
    assert ms.step("y ~ .", data, max_terms=99).df_residual >= 1
    best = ms.subsets("y ~ .", noise(12, 13))
    assert best.path["df"].max() == 6
    assert any("half the 12 rows" in note for note in best.notes)


@pytest.mark.parametrize("search", [ms.step, ms.subsets])
def test_a_search_stops_before_the_classes_separate(search):
    data = noise(60, 6, binary=True)
    fit = search("y ~ .", data.assign(leak=data.y + data.x0 / 100))
    assert "leak" not in fit.terms
    assert any("separate the classes" in note and "leak" in note for note in fit.notes)
    assert search("y ~ .", data.assign(leak=data.y + data.x0 / 100), max_terms=2).terms == ["leak"]


def test_cp_of_a_quasi_family_uses_the_full_models_dispersion():
    full = ms.glm("Days ~ Eth + Sex + Age + Lrn", dataset("MASS/quine"), family="quasipoisson")
    path = ms.step(full, criterion="cp").path
    np.testing.assert_allclose(path.cp, path.deviance / full.dispersion + 2 * path.df - full.nobs)
    assert path["aic"].isna().all()


def test_adjusted_r_squared_is_maximised():
    full = ms.lm("mpg ~ .", dataset("datasets/mtcars"))
    assert ms.step(full, criterion="adjr2").path["adjr2"].is_monotonic_increasing
    best = ms.subsets(full, criterion="adjr2")
    assert best.glance()["adj_r_squared"][0] == pytest.approx(best.path["adjr2"].max())


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_cross_validation_searches_again_in_each_fold(method):
    data = noise(50, 4).eval("y = y + x1")
    fit = ms.subsets("y ~ .", data, method=method, criterion="cv", n_best=2, seed=3)
    folds, errors = fit.sample.inner_folds(10, 3)[1], np.zeros(5)
    for fold in range(10):
        training, held = data[folds != fold], data[folds == fold]
        for size, terms in enumerate(ms.subsets("y ~ .", training, method=method).path["terms"]):
            model = ms.lm(f"y ~ {' + '.join(('1', *terms))}", training)
            errors[size] += ((held.y - model.predict(held)) ** 2).sum() / len(data)
    np.testing.assert_allclose(fit.path["cv"].dropna(), errors)
    assert (len(fit.path), len(fit.terms)) == (8, errors.argmin())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.step("z ~ ."), "needs its data"),
        (lambda: ms.step("z ~ .", SMALL, direction="fwd"), "direction='fwd'"),
        (lambda: ms.step("z ~ .", SMALL, criterion="cv"), "criterion='cv'"),
        (lambda: ms.step("z ~ .", SMALL, keep="xx"), "Did you mean 'x'"),
        (lambda: ms.step("z ~ .", SMALL, keep=["x", "g"], max_terms=1), "no room"),
        (lambda: ms.step("y ~ .", SMALL, criterion="adjr2"), "for linear models"),
        (lambda: ms.step("y ~ .", SMALL, family="quasibinomial"), 'criterion="cp"'),
        (lambda: ms.step("y ~ .", noise(10, 12), criterion="cp"), "cannot estimate"),
        (lambda: ms.step("y ~ .", noise(10, 12), direction="backward"), "search forward"),
        (lambda: ms.step(ms.glm("y ~ x", SMALL, firth=True)), "without firth"),
        (lambda: ms.step(ms.glm("y ~ x", SMALL), SMALL), "leave out data="),
        (lambda: ms.step(ms.step("y ~ x", SMALL)), "ms.lm or ms.glm"),
        (lambda: ms.subsets("z ~ .", SMALL, n_best=0), "n_best"),
        (lambda: ms.subsets("y ~ .", noise(999, 101)), "101 terms .* 100 .*swap.*lasso"),
        (lambda: ms.subsets("y ~ .", noise(99, 51, binary=True)), "limit of 50"),
        (lambda: ms.subsets("y ~ .", noise(99, 31, binary=True), link="probit"), "limit of 30"),
        (lambda: ms.subsets("y ~ .", noise(999, 61)).path, "every size .* max_terms=12"),
        (lambda: ms.step("y ~ .", noise(3, 2), criterion="aicc"), "AICc is not defined"),
        (lambda: ms.subsets("z ~ .", SMALL, keep="x").at(0), "from 1 to 3, not 0"),
        (lambda: ms.step("y ~ .", noise(10, 12)).at(9), "no model of 9 terms"),
        (lambda: ms.step("z ~ .", SMALL).plot(criterion="cv"), "criterion='cv'"),
    ],
)
def test_bad_input_names_its_cure(call, message):
    with pytest.raises(ms.ModelselError, match=message):
        call()


def test_the_tables_say_what_was_tried(liver):
    fit = ms.subsets("disease ~ .", liver, family="gaussian", criterion="cp")
    table = fit.table()
    assert table.subtitle[-2].endswith("search by Cp: 6 of 10 candidate terms chosen.")
    assert "Near-best, Cp +0.45: add Gender." in table.footer
    assert table.subtitle[-1] == "Intervals and p-values allow for the search."
    assert fit.path_table().rows[0].cells[-2:] == ("5.09", "0.00")


def test_the_plots_draw_the_path_and_the_grid(liver):
    steps, best = ms.step("disease ~ .", liver), ms.subsets("disease ~ .", liver)
    ax = steps.plot()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), steps.path["aic"])
    assert ax.get_xticklabels()[1].get_text() == "+ Direct_Bilirubin (1)"
    line = best.plot("path").lines[0]
    np.testing.assert_allclose(line.get_xydata(), best.path[["n_terms", "bic"]])
    ax = best.plot(criterion="bic")
    names = np.array([label.get_text() for label in ax.get_xticklabels()])
    assert names[~ax.collections[0].get_array().mask[0]].tolist() == best.terms
    assert "Odds ratio" in best.plot("forest").get_xlabel()


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_gamma_search_finds_the_same_plain_effect_whatever_the_number_of_rows(direction):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(60), "noise": rng.random(60)})
    data["y"] = rng.gamma(50, 1 / (1 + 3 * data["x"]))
    for n in range(40, 60):
        fits = [ms.glm(f"y ~ {terms}", data[:n], family="gamma") for terms in ("x", "x + noise")]
        found = ms.step(fits[1], direction=direction)
        assert found.terms == min(fits, key=lambda fit: fit.aic).terms
