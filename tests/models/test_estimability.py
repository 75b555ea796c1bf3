"""Nothing is shown or predicted that the rows do not determine."""

import numpy as np
import pandas as pd
import pytest

import modelsel as ms

CELLS = pd.DataFrame(
    {"a": list("xxyyyyzzzz"), "b": list("ppppqqppqq"), "y": [1, 2, 4, 5, 3, 4, 6, 7, 9, 10]}
)
GRID = pd.DataFrame({"a": list("xxyyzz"), "b": list("pqpqpq")})


def estimates(fit):
    table = fit.table()
    at = [header.text for header in table.headers].index(fit.effect_scale.name)
    return {row.cells[0]: row.cells[at] for row in table.rows}


def test_an_empty_cell(tmp_path):
    fit = ms.lm("y ~ a * b", CELLS)
    for each in (fit, ms.load(ms.save(fit, tmp_path / "fit.json"))):
        shown = estimates(each)
        assert [shown[key] for key in ("q", "y", "z")] == [
            "Not estimable",
            "3.00",
            "5.00",
        ]
        assert "some combinations of a and b have no rows" in " ".join(each.table().footer)
        said = each.explain()
        assert "When a is x, the effect of b being q rather than p is not estimable" in said
        for level, effect in (("y", "-1.00"), ("z", "3.00")):
            claim = f"b being q rather than p is associated with a difference of {effect}"
            assert f"When a is {level}, {claim}" in said
        np.testing.assert_allclose(each.predict(GRID), [1.5, np.nan, 4.5, 3.5, 6.5, 9.5])
        assert each.predict(GRID, interval="confidence").isna().sum(axis=1).tolist()[:2] == [0, 3]
    assert fit.coef["bq"] == pytest.approx(3)  # as in R
    assert "Not estimable" in [text.get_text() for text in fit.plot().figure.findobj(_has_text)]
    assert "Not estimable" in ms.table(fit).to_text()


def _has_text(artist):
    return hasattr(artist, "get_text")


def test_an_interaction_that_repeats_its_margin_is_no_mere_copy():
    assert estimates(ms.lm("y ~ a * b", CELLS[:6]))["q"] == "Not estimable"


def test_an_arm_that_coincides_with_the_site_has_no_effect_of_its_own():
    fit = ms.lm("y ~ b + site", CELLS.assign(site=CELLS["b"].str.upper()))
    assert estimates(fit)["q"] == "Not estimable"
    assert "because b and site cannot be told apart" in fit.explain()


def test_a_multiple_changes_nothing_else():
    liver = ms.datasets.liver()
    plain, doubled = (ms.glm(f"disease ~ Age + Gender{more}", liver) for more in ("", "+ I(2*Age)"))
    assert estimates(doubled) == estimates(plain) | {"I(2 * Age)": "No estimate"}
    new = {"Age": [0, 33.3, 1e4], "Gender": ["Male"] * 3}
    np.testing.assert_allclose(doubled.predict(new), plain.predict(new))


@pytest.mark.parametrize("seed", range(20))
def test_predictions_are_missing_exactly_where_a_row_raises_the_rank(seed):
    rng = np.random.default_rng(seed)

    def rows(n):
        factors = {name: rng.choice(list("uvw"), n) for name in "ab"}
        return pd.DataFrame(factors | {"x": 1e3 + rng.normal(size=n) * 10, "y": rng.normal(size=n)})

    def design(data):
        cells = (data["a"] + data["b"]).to_numpy()[:, None] == [a + b for a in "uvw" for b in "uvw"]
        slopes = (data["a"].to_numpy()[:, None] == list("uvw")) * data[["x"]].to_numpy()
        return np.column_stack([cells, slopes])

    data, new = rows(14), rows(30)
    new = new[new["a"].isin(data["a"]) & new["b"].isin(data["b"])]
    fit, seen = ms.lm("y ~ a * b + a * x", data), design(data)
    rank = np.linalg.matrix_rank
    outside = [rank(np.vstack([seen, row])) > rank(seen) for row in design(new)]
    assert fit.predict(new).isna().tolist() == outside
    assert fit.fitted.notna().all()


def test_more_columns_than_rows():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(21, 400))).add_prefix("v")
    fit = ms.lm("v0 ~ .", data[:20])
    assert fit.predict(data).isna().tolist() == [False] * 20 + [True]


def test_resamples_still_predict_every_row():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": ["a", "b"] * 20 + ["rare"], "y": rng.normal(size=41)})
    assert np.isfinite(ms.validate(ms.lm("y ~ g", data)).tidy()["estimate"]).all()
    assert ms.subsets("y ~ g", data, criterion="cv").nobs == 41
