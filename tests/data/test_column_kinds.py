"""Whatever takes a column takes every ordinary kind of it, from any library."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import modelsel as ms

GRADES = ["low", "middle", "high"]
random = np.random.default_rng(0)
DAYS, RANKS = random.integers(1, 99, 90), random.integers(0, 3, 90)
DATA = pd.DataFrame(
    {
        "y": random.integers(0, 2, 90),
        "x": random.normal(size=90),
        "grade": pd.Categorical.from_codes(RANKS, GRADES, ordered=True),
        "wait": pd.to_timedelta(DAYS, "D"),
        "seen": pd.to_datetime(random.integers(18_000, 18_400, 90), unit="D"),
        "site": random.choice(list("abcdef"), 90),
    }
)
TABLE = pa.Table.from_pandas(DATA)
FORMS = {
    "pandas": DATA,
    "Arrow": TABLE,
    "Arrow in pandas": TABLE.to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow in a dict": {name: TABLE[name] for name in DATA},
    "polars": pl.from_arrow(TABLE).cast({"grade": pl.String}).cast({"grade": pl.Enum(GRADES)}),
}
pytestmark = pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)


def test_models_and_descriptions_are_those_of_pandas(data):
    fit = ms.glm("y ~ grade + wait + seen", data, cluster="site")
    assert list(fit.coef.index[1:3]) == ["grademiddle", "gradehigh"]
    np.testing.assert_allclose(fit.predict(data), ms.glm("y ~ grade + wait + seen", DATA).predict())
    assert str(ms.describe(data)) == str(ms.describe(DATA))
    assert str(ms.table_one(data, by="grade")) == str(ms.table_one(DATA, by="grade"))


@pytest.mark.parametrize(("name", "scores"), [("grade", RANKS), ("wait", DAYS)])
def test_ratings_and_durations_are_scores(data, name, scores):
    differences = scores[DATA["y"] == 1, None] - scores[DATA["y"] == 0]
    assert ms.roc(data["y"], data[name]).auc == pytest.approx(np.sign(differences).mean() / 2 + 0.5)


def test_ratings_compare_by_their_order(data):
    assert ms.lm("x ~ y", data, subset="grade >= 'middle'").nobs == (RANKS >= 1).sum()
    fit = ms.lm("x ~ I(grade > 'low')", data)
    means = DATA["x"].groupby(RANKS > 0).mean()
    np.testing.assert_allclose(fit.predict({"grade": ["low", "high"]}), means)
    assert fit.predict({"grade": [np.nan]}).isna().all()


def test_durations_weigh_in_days(data):
    fit = ms.lm("x ~ 1", data, weights="wait", weight_type="frequency")
    assert (fit.nobs, fit.coef.item()) == (DAYS.sum(), pytest.approx(DATA["x"] @ DAYS / DAYS.sum()))
