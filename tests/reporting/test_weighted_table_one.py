import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import dataset, r_answers

COLUMNS = ["Age", "Chol", "Oldpeak", "ChestPain"]


def surveyed():
    heart = dataset("heart")
    return heart.assign(
        w=heart.Chol / 100 + (heart.Sex == "Male") * heart.Age / 17,
        untied=heart.Oldpeak + np.arange(1, len(heart) + 1) / 1e6,
    )


@pytest.mark.parametrize("by", ["AHD", "Slope"])
def test_sampling_weights_match_survey(by):
    r = r_answers("curves")["surveyed"][by]
    table = ms.table_one(surveyed(), by, weights="w", summary={"Age": "mean", "untied": "median"})
    found = table.tidy().set_index("variable")
    assert_allclose(found.loc["Age", ["mean", "sd"]].T, [r["mean"], r["sd"]], 1e-10)
    assert_allclose(found.loc["Chol", ["q1", "median", "q3"]], r["quartiles"])
    assert_allclose(found.loc["ChestPain", "percent"], r["percent"], 1e-10)
    p_values = found["p_value"].groupby(level=0).first()[["Age", "untied", "ChestPain", "RestECG"]]
    assert_allclose(
        p_values, [r[f"p_{each}"] for each in ("mean", "median", "count", "sparse")], 1e-8
    )
    assert found.loc["ChestPain", "count"].sum() == 303 and "w" not in found.index


@given(st.floats(1e-3, 1e3), st.integers(0, 100))
def test_neither_the_weights_scale_nor_the_rows_order_matters(scale, seed):
    data, options = surveyed(), {"columns": COLUMNS, "weight_type": "sampling"}
    shuffled = data.sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(
        ms.table_one(shuffled, "AHD", weights=shuffled.w * scale, **options).tidy(),
        ms.table_one(data, "AHD", weights="w", **options).tidy(),
    )


def test_frequencies_give_the_table_of_the_expanded_rows(heart):
    heart["n"] = np.arange(len(heart)) % 4
    counted = ms.table_one(heart, "AHD", columns=COLUMNS, weights="n", weight_type="frequency")
    whole = ms.table_one(heart.loc[heart.index.repeat(heart.n)], "AHD", columns=COLUMNS)
    assert counted.table() == whole.table()


def test_weights_that_balance_two_groups_leave_no_difference(heart):
    chance = heart.groupby(["Sex", "AHD"], observed=True).Age.transform("size")
    weights = heart.groupby("Sex", observed=True).Age.transform("size") / chance
    table = ms.table_one(heart, "AHD", columns=["Sex"], weights=weights, p_values=False)
    assert table.tidy()["smd"].max() < 1e-12


def test_without_p_values(heart):
    table = ms.table_one(heart, "Sex", columns=COLUMNS, p_values=False)
    assert table.table().headers[-1].text == "SMD" and "test" not in repr(table).lower()
    assert "p_value" not in table.tidy()


def test_rows_without_a_weight_are_counted():
    data = surveyed()
    table = ms.table_one(data, columns=["Age"], weights=data.w.mask(data.index < 3))
    assert table.sizes == (300,) and table.notes == ("Left out: 3 rows with no weight.",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "Age"}, "can mean two things"),
        ({"weights": "w", "weight_type": "frequency"}, "count rows"),
        ({"weights": "w", "weight_type": "precision"}, "sampling"),
        ({"weight_type": "sampling"}, "give those"),
        ({"weights": np.zeros(303)}, "nothing to describe"),
        ({"weights": "Sex"}, "finite numbers"),
    ],
)
def test_bad_weights(options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.table_one(surveyed(), "AHD", **options)
