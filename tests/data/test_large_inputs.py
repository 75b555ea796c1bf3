"""Inputs large enough to be handled in blocks must give what small ones would."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

import modelsel as ms


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_accent_deep_in_a_long_file(tmp_path, encoding):
    path = tmp_path / "towns.csv"
    path.write_bytes(
        ("n,town\n" + "1,Oslo\n" * 20_000 + "2,Gijón\n" + "3,Rome\n" * 20_000).encode(encoding)
    )
    towns = ms.read(path)
    assert list(towns) == ["n", "town"]
    assert towns["town"][towns["n"] == 2].item() == "Gijón"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_file_large_enough_to_be_mapped(read, encoding):
    rows = "1,2.5,Oslo,no\n" * 350_000
    found = read(f"n,x,town,died\n{rows}2,NA,Gijón,No\n".encode(encoding))
    assert found.iloc[-1].dropna().to_dict() == {"n": 2, "town": "Gijón", "died": "no"}
    with pytest.raises(ms.ModelselError, match="not in UTF-8"):
        read(f"n,x,town,died\n2,1,Gijón,no\n{rows}".encode() + b"2,1,Gij\xf3n,no\n" + rows.encode())


def test_a_wide_file_keeps_its_order_and_types(read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1500)).round(4)).add_prefix("g")
    frame = frame.assign(g3=["a", "b"] * 30, g700=range(60), g900=[0.5] * 59 + [None])
    text = "Chip 7\n" + frame.to_csv(index=False, sep=";", decimal=",")
    pd.testing.assert_frame_equal(read(text), frame)
    frame["g700"] = frame["g700"].mask(frame["g700"] == 59)
    pd.testing.assert_frame_equal(read(text, na=59), frame)


def test_one_nul_deep_in_a_long_file(tmp_path):
    path = tmp_path / "damaged.csv"
    path.write_bytes(b"a,b\n" + b"1,2\n" * 20_000 + b"1,\0\n" + b"1,2\n" * 20_000)
    with pytest.raises(ms.ModelselError, match="binary data"):
        ms.read(path)


@pytest.mark.parametrize(
    ("rows", "columns", "gaps"), [(60, 900, 0.02), (20, 800, 0.4), (5_000, 8, 0.1), (30, 800, 0)]
)
def test_correlated_groups_match_pairwise_correlations(rows, columns, gaps):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, columns))
    half = columns // 2
    x[:, half:] = x[:, :half] + random.uniform(0.3, 0.7, half) * x[:, half:]
    x[random.random(x.shape) < gaps] = np.nan
    x[0, 1], x[0, half + 1] = 1e4, np.nan  # an outlier that only one of the pair has
    frame = pd.DataFrame(x).add_prefix("x")
    expected = frame.corr(min_periods=5)
    labels = connected_components(expected.abs().to_numpy() >= 0.9, directed=False)[1]
    groups = {tuple(frame.columns[labels == label]) for label in set(labels)}

    found = ms.describe(frame)
    assert set(found.correlated) == {group for group in groups if len(group) > 1} != set()
    shown = found.correlations.columns
    np.testing.assert_allclose(found.correlations, expected.loc[shown, shown], atol=1e-7)
