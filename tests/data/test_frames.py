import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modelsel as ms
from modelsel.data.frames import as_frame, labels_of

COLUMNS = {"x": [1.5, None, 3.0], "n": [1, 2, 3], "g": ["b", None, "a"]}


@pytest.mark.parametrize("kind", [dict, pl.DataFrame, pl.LazyFrame, pa.table])
def test_other_tables_become_frames(kind):
    pd.testing.assert_frame_equal(as_frame(kind(COLUMNS)), pd.DataFrame(COLUMNS))


def test_a_polars_enum_keeps_its_order():
    table = pl.DataFrame({"g": pl.Series(["high", None, "low"], dtype=pl.Enum(["low", "high"]))})
    assert list(as_frame(table)["g"].cat.codes) == [1, -1, 0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("liver.csv", "ms.read"),
        ([1, 2], "not list"),
        ({"a": [1], "b": [1, 2]}, "one length"),
        (pd.DataFrame({"a": []}), "no rows"),
    ],
)
def test_what_is_not_data_is_refused(data, message):
    with pytest.raises(ms.ModelselError, match=message):
        as_frame(data)


def test_labels_of_dropped_columns_are_forgotten(liver):
    liver.attrs["labels"] = {"Age": "Age (years)", "gone": "Gone"}
    assert labels_of(liver) == {"Age": "Age (years)"}


@given(
    st.lists(st.sampled_from(["a", "b", "c", None]), min_size=10),
    st.floats(0.1, 0.9),
    st.integers(0, 99),
)
def test_a_split_is_a_partition_that_keeps_each_class_share(classes, share, seed):
    frame = pd.DataFrame({"g": classes})
    train, test = ms.split(frame, test=share, stratify="g", seed=seed)
    pd.testing.assert_frame_equal(pd.concat([train, test]).sort_index(), frame)
    assert len(test) == round(share * len(frame))
    for level in "abc":
        due = classes.count(level) * len(test) / len(frame)
        assert abs((test["g"] == level).sum() - due) < 1


def test_the_seed_decides_the_split(liver):
    first, again, other = (ms.split(liver, seed=seed)[1].index for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 20}, "between 0 and 1"),
        ({"test": 1e-6}, "empty"),
        ({"stratify": "diseas"}, "'disease'"),
    ],
)
def test_bad_splits_are_refused(liver, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.split(liver, **options)
