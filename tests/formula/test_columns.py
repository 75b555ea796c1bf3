import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import pytest

from modelsel import ModelselError
from modelsel.formula import Columns, Factor, learn_encoding, parse
from tests.formula.helpers import encode, small

needs_copy_on_write = pytest.mark.skipif(
    pd.__version__.startswith("2."), reason="on pandas 2 a study copies the whole frame instead"
)


def convert(values, dtype=None):
    return Columns.from_frame(pd.DataFrame({"v": pd.Series(values, dtype=dtype)}), ["v"])["v"]


@pytest.mark.parametrize(
    "dtype", ["float32", "Int64", "UInt8", "Float64", "int64[pyarrow]", "Sparse[float]", object]
)
def test_numbers_of_any_type(dtype):
    np.testing.assert_array_equal(convert([1, None, 3], dtype), [1, np.nan, 3])


@pytest.mark.parametrize(
    "values",
    [[1, pd.NA, 2.5], [decimal.Decimal(1), None, decimal.Decimal("2.5")], [True, pd.NaT, 2.5]],
)
def test_numbers_held_as_objects(values):
    np.testing.assert_array_equal(convert(values, object), [1, np.nan, 2.5])


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", object])
def test_logicals(dtype):
    factor = convert([True, None, False], dtype)
    assert (factor.levels, factor.values) == (("FALSE", "TRUE"), (False, True))
    assert factor.codes.tolist() == [1, -1, 0]


@pytest.mark.parametrize("dtype", ["str", "string", "string[pyarrow]", object])
def test_text(dtype):
    factor = convert(["B", None, "a"], dtype)
    assert (factor.levels, factor.codes.tolist()) == (("a", "B"), [1, -1, 0])


def test_categories_keep_their_order_and_values():
    factor = convert(pd.Categorical([1, None, 2], [2, 1, 3], ordered=True))
    assert (factor.levels, factor.values) == (("2", "1", "3"), (2, 1, 3))
    assert factor.codes.tolist() == [1, -1, 0]


DATES = pd.to_datetime(["1970-01-03", None])


@pytest.mark.parametrize(
    "values",
    [
        DATES,
        DATES.as_unit("ns").tz_localize("UTC").tz_convert("Asia/Tokyo"),
        DATES.to_period("D"),
        [datetime.date(1970, 1, 3), None],
        pd.array([datetime.date(1970, 1, 3), None], dtype="date32[pyarrow]"),
        pd.to_timedelta(["48h", None]),
        pd.array([datetime.timedelta(2), None], dtype="duration[s][pyarrow]"),
    ],
)
def test_dates_and_durations_are_days(values):
    np.testing.assert_array_equal(convert(values), [2, np.nan])


@pytest.mark.parametrize("values", [[[1], [2]], [1j, 2j], [{}, {}]])
def test_other_objects_are_refused(values):
    with pytest.raises(ModelselError, match="'v' holds values that are not"):
        convert(values)


@pytest.mark.parametrize("dtype", ["float64", "Float64", object])
def test_infinity_names_column_and_row(dtype):
    with pytest.raises(ModelselError, match="'v' is infinite in row 2"):
        convert([1, -np.inf, None], dtype)


def test_absent_and_duplicate_headers():
    frame = pd.DataFrame(np.eye(3), columns=["age", "b", "b"])
    assert Columns.from_frame(frame, ["age"]).names == ("age",)
    with pytest.raises(ModelselError, match="Did you mean 'age'"):
        Columns.from_frame(frame, ["Age"])
    with pytest.raises(ModelselError, match="2 columns named 'b'"):
        Columns.from_frame(frame, ["b"])


@pytest.mark.parametrize("outcome", [float, int, bool])
@needs_copy_on_write
def test_a_large_design_shares_memory_yet_is_safe_from_edits(outcome):
    values = np.random.default_rng(0).normal(size=(6000, 20))
    frame = pd.DataFrame(values).add_prefix("x").assign(y=(values[:, 0] > 0).astype(outcome))
    encoding, _ = encode("y ~ .", frame)
    columns = Columns.from_frame(frame, frame.columns)
    matrix = encoding.matrix(columns)
    assert np.shares_memory(matrix, frame["x3"].to_numpy())
    assert not matrix.flags.writeable
    frame.iloc[0, 3] = 99.0
    assert np.array_equal(matrix, values)
    assert pickle.loads(pickle.dumps(columns)).owner is None


def test_take_replace_and_missing():
    columns = Columns.from_frame(small(m=[np.nan, *range(11)]), ["m", "g", "x"])
    taken = columns.take(np.array([2, 0, 0]))
    assert (taken["x"].tolist(), taken["g"].codes.tolist()) == ([3, 1, 1], [2, 0, 0])
    assert taken.missing(["m", "g"]).tolist() == [False, True, True]
    changed = taken.replace({"m": np.zeros(3), "x": Factor(np.array([-1, 0, 0]), ("low",))})
    assert changed.missing(changed.names).tolist() == [True, False, False]
    assert "z" not in changed


@needs_copy_on_write
def test_tall_columns_among_factors_give_the_same_design_and_are_safe_from_edits():
    numbers = np.random.default_rng(0).normal(size=(25_000, 9))
    numbers[3, 5] = np.nan
    frame = pd.DataFrame(numbers).add_prefix("x").assign(x4=numbers[:, 4] > 0)
    formula = parse("x0 ~ .", frame.columns)
    columns = Columns.from_frame(frame, frame.columns)
    frame.iloc[0, 1] = 99.0
    numbers[:, 4] = numbers[:, 4] > 0
    assert np.flatnonzero(columns.missing(formula.predictors)).tolist() == [3]
    np.testing.assert_array_equal(learn_encoding(formula, columns).matrix(columns), numbers[:, 1:])
