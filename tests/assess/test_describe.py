import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modelsel as ms
from tests.support import dataset, r_answers

STATISTICS = [
    "n",
    "distinct",
    "mean",
    "sd",
    "min",
    "q1",
    "median",
    "q3",
    "max",
    "skewness",
    "kurtosis",
]


@pytest.mark.parametrize("name", ["liver", "hepatitis", "fetal_health"])
def test_numbers_are_those_of_r(name):
    found, r = ms.describe(dataset(name)), r_answers("describe")[name]
    summary = found.tidy().set_index("column").loc[list(r["columns"]), STATISTICS]
    np.testing.assert_allclose(summary, list(r["columns"].values()), rtol=1e-10)
    np.testing.assert_allclose(found.correlations, r["correlations"], atol=1e-12)
    assert found.duplicates == r["duplicates"]


def test_it_finds_what_the_fetal_health_study_found():
    found = ms.describe(dataset("fetal_health"), "fetal_health")
    assert found.duplicates == 13
    assert found.near_constant == ("severe_decelerations",)
    assert found.correlated == (("histogram_mode", "histogram_mean", "histogram_median"),)
    assert found.identifiers == ()
    assert found.balance.to_dict() == {"normal": 1655, "suspect": 295, "pathological": 176}
    printed = " ".join(repr(found).split())
    for finding in ("column: 13.", "or more: severe_decelerations", "imbalanced", "77.8% of rows"):
        assert finding in printed


@given(
    st.lists(
        st.tuples(*[st.sampled_from([0.0, -0.0, 1, -1, None])] * 2, st.sampled_from("ab")),
        min_size=1,
    )
)
def test_counts_agree_with_brute_force(rows):
    frame = pd.DataFrame(rows, columns=["x", "y", "g"]).astype({"x": float, "y": float})
    found = ms.describe(frame)
    assert found.duplicates == len(rows) - len(set(rows))
    assert list(found.tidy()["distinct"]) == list(frame.nunique())
    shares = [frame[name].value_counts(normalize=True).max() for name in frame]
    np.testing.assert_allclose(found.tidy()["top_share"], shares)


def test_identifiers(liver):
    n = np.arange(len(liver))
    liver = liver.assign(
        row=n + 1, code=[f"P{at}" for at in n], patient_id=n // 2 * 977, u=np.sqrt(n)
    )
    assert ms.describe(liver).identifiers == ("row", "code", "patient_id")


def test_a_duration_is_a_number_of_days():
    found = ms.describe({"stay": pd.to_timedelta(np.arange(20) ** 2 * 7, "h")})
    assert found.identifiers == () and found.tidy()["max"].item() == pytest.approx(19**2 * 7 / 24)


def test_groups_are_found_across_the_blocks_of_wide_data():
    values = np.random.default_rng(0).normal(size=(60, 1500))
    values[:, 1499], values[:, 800], values[:, 5] = -values[:, 3], values[:, 3] * 2, values[:, 900]
    found = ms.describe(pd.DataFrame(values).add_prefix("x"), "x5")
    assert found.correlated == (("x3", "x800", "x1499"),)
    assert {"x3", "x5", "x800", "x900", "x1499"} < set(found.correlations)
    assert (found.balance, len(found.tidy()), len(found.table().rows)) == (None, 1500, 60)


@pytest.mark.parametrize("shape", [(5000, 6), (60, 900)])
def test_correlations_with_gaps_in_some_columns_are_pairwise(shape):
    random = np.random.default_rng(0)
    values = random.normal(size=shape) + 0.5 * random.normal(size=(shape[0], 1))
    values[:, -1] = values[:, 1] + 0.1 * values[:, 2]
    values[:, 1::3][random.random(values[:, 1::3].shape) < 0.1] = np.nan
    frame = pd.DataFrame(values).add_prefix("x").assign(x0=1.0)
    found = ms.describe(frame)
    np.testing.assert_allclose(found.correlations, frame[found.correlations.index].corr())
    assert found.correlated == (("x1", frame.columns[-1]),)


def test_odd_columns_are_described_without_complaint():
    columns = {
        "gaps": [np.nan] * 3,
        "infinite": [1, np.inf, 2],
        "lists": [[1], [2], None],
        "flag": [True, None, False],
        "day": pd.to_datetime(["2020-01-31", None, "2021-02-01"]),
        "nullable": pd.array([1, None, 2]),
        "constant": [0.1] * 3,
    }
    found = ms.describe(columns)
    kinds = ["empty", "numeric", "factor", "logical", "date", "numeric", "numeric"]
    assert list(found.tidy()["kind"]) == kinds
    assert found.tidy()["sd"].iloc[-1] == 0
    assert "2021-02-01" in repr(found)
    assert "Infinite values, which no model can use: infinite." in found.notes
    with pytest.raises(ms.ModelselError, match="two numeric columns"):
        found.plot()
    with pytest.raises(ms.ModelselError, match="Did you mean 'flag'"):
        ms.describe(columns, "flags")


def test_a_problem_from_the_reader_is_shown_until_it_is_mended(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n<1,0\n2,1\n3,1\n")
    frame = ms.read(tmp_path / "a.csv")
    assert "'<1'" in ms.describe(frame).notes[0]
    assert ms.describe(frame.assign(x=[0.5, 2, 3])).notes == ()
    assert frame.attrs["problems"]


def test_the_heat_map_shows_the_lower_triangle(liver):
    liver.attrs["labels"] = {"Age": "Age ($years$)"}
    ax = ms.describe(liver).plot()
    assert ax.get_xticklabels()[0].get_text() == "Age ($years$)"
    assert len(ax.texts) == 36
    assert (
        ax.texts[2].get_text() == f"{liver['Total_Bilirubin'].corr(liver['Direct_Bilirubin']):.2f}"
    )


@pytest.mark.parametrize("name", ["patient", "subject", "pid", "study_id", "MRN"])
def test_whole_numbers_under_these_names_are_identifiers(name):
    assert ms.describe({name: np.arange(60) // 2 * 7}).identifiers == (name,)
