"""Dates compare with ISO text, as pandas and R compare them."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import dataset

CONDITIONS = {
    'seen >= "2020-02-01"': lambda seen: seen >= "2020-02-01",
    '"2020-02-01 08:00" < seen': lambda seen: seen > "2020-02-01 08:00",
    'seen != "2020-02-01T16:00"': lambda seen: seen != "2020-02-01 16:00",
    'seen %in% c("2020-01-20", "2020-01-21 08:00")': lambda seen: (
        (seen == "2020-01-20") | (seen == "2020-01-21 08:00")
    ),
}


@pytest.fixture(scope="module")
def visits():
    heart = dataset("heart")
    hours = pd.to_timedelta(heart.index % 70 * 8, unit="h")
    return heart.assign(seen=pd.Timestamp("2020-01-20") + hours)


@pytest.mark.parametrize("condition", CONDITIONS)
def test_in_terms_subsets_and_saved_models(visits, condition, tmp_path):
    marked = visits.assign(met=CONDITIONS[condition](visits["seen"]))
    fit, expected = (
        ms.lm(f"MaxHR ~ Age + I({condition})", visits),
        ms.lm("MaxHR ~ Age + met", marked),
    )
    assert_allclose(fit.coef, expected.coef)
    assert ms.lm("MaxHR ~ Age", visits, subset=condition).nobs == marked["met"].sum()
    path = ms.save(fit, tmp_path / "model.json")
    assert_allclose(ms.load(path).predict(visits), expected.predict())
    assert np.isnan(fit.predict({"Age": [50], "seen": [pd.NaT]})[0])
    assert json.loads(path.read_text())["version"] == 2


def test_through_the_verbs(visits):
    marked = visits.assign(
        met=visits["seen"] == "2020-02-01", Age=visits["Age"].mask(visits.Ca == 3)
    )
    fit, expected = (
        ms.lm(f"MaxHR ~ Age + {term}", marked, prepare=[ms.prep.impute("median")])
        for term in ('I(seen == "2020-02-01")', "met")
    )
    found = (ms.validate(each, repeats=1).estimates["rmse"].estimate for each in (fit, expected))
    assert_allclose(*found)
    at = ms.means(fit, "seen", at={"seen": ["2020-01-31", "2020-02-01"]}).tidy()["estimate"]
    assert_allclose(at, ms.means(expected, "met").tidy()["estimate"])
    with pytest.raises(ms.ModelselError, match=r"holds text, but .* fitted to dates"):
        fit.predict({"Age": [50], "seen": ["1 Feb 2020"]})


def test_a_time_zone_must_be_given(visits):
    zoned = visits.assign(seen=visits["seen"].dt.tz_localize("Etc/GMT-9"))
    with pytest.raises(ms.ModelselError, match="has a time zone"):
        ms.lm("MaxHR ~ Age", zoned, subset='seen >= "2020-02-01"')
    fit = ms.lm("MaxHR ~ Age", zoned, subset='seen >= "2020-02-01 00:00+09:00"')
    assert fit.nobs == (visits["seen"] >= "2020-02-01").sum()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ('seen == "01/02/2020"', "'01/02/2020' is not one"),
        ('seen > "2020-02-30"', "'2020-02-30' is not one"),
        ('seen %in% c("2020-02-01", "later")', "'later' is not one"),
        ('Age == "2020-02-01"', "Age does not hold dates"),
        ('spelt > "2020-02-01"', "spelt does not hold dates"),
        ('seen + 1 == "2020-02-01"', "only a column"),
        ('seen > as.Date("2020-02-01")', "with the text itself"),
    ],
)
def test_what_is_no_date_is_refused(visits, condition, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.lm("MaxHR ~ Age", visits.assign(spelt=visits["seen"].astype(str)), subset=condition)


def test_levels_may_be_spelt_as_dates(visits):
    spelt = visits.assign(day=visits["seen"].dt.strftime("%Y-%m-%d"))
    fit = ms.lm('MaxHR ~ I(day == "2020-02-01")', spelt)
    assert_allclose(
        fit.predict(spelt), spelt.groupby(spelt.day == "2020-02-01").MaxHR.transform("mean")
    )
