import numpy as np
import pandas as pd
import pytest

import modelsel as ms


@pytest.mark.parametrize(
    ("name", "shape", "complete"),
    [
        ("liver", (583, 11), 579),
        ("heart", (303, 14), 297),
        ("fetal_health", (2126, 22), 2126),
        ("breast_cancer", (699, 10), 683),
        ("hepatitis", (155, 20), 80),
    ],
)
def test_sizes_are_the_published_ones(name, shape, complete):
    frame = getattr(ms.datasets, name)()
    assert (frame.shape, len(frame.dropna()), list(frame.attrs)) == (shape, complete, ["labels"])
    assert frame.dtypes.iloc[-1] == "category"


def test_liver_patients_are_the_ones_with_high_bilirubin(liver):
    means = liver.groupby("disease", observed=True)["Total_Bilirubin"].mean().round(2)
    assert means.to_dict() == {"no": 1.14, "yes": 4.16}
    assert list(np.flatnonzero(liver.isna().any(axis=1)) + 1) == [210, 242, 254, 313]


def test_every_seed_of_the_mixture_draws_from_one_population():
    pd.testing.assert_frame_equal(ms.datasets.mixture(seed=3), ms.datasets.mixture(seed=3))
    assert not ms.datasets.mixture(seed=3).equals(ms.datasets.mixture(seed=4))
    for seed in (0, 12):
        rows = ms.datasets.mixture(30_000, seed)
        truth = ms.datasets.mixture_probability(rows)
        by_fifth = (
            rows.assign(truth=truth)
            .groupby(pd.qcut(truth, 5), observed=True)[["y", "truth"]]
            .mean()
        )
        np.testing.assert_allclose(by_fifth["y"], by_fifth["truth"], atol=0.02)
        assert np.minimum(truth, 1 - truth).mean() == pytest.approx(0.21, abs=0.005)
