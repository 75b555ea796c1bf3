"""Many rows are predicted block by block, which must change nothing but the memory."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.core import model
from tests.kinds import SAVABLE, data_of, fit_of
from tests.support import dataset


@pytest.fixture
def small_blocks(monkeypatch):
    def shrink():
        monkeypatch.setattr(model, "_BLOCK_CELLS", 1)
        monkeypatch.setattr(model, "_FEWEST_ROWS", 37)

    return shrink


@pytest.mark.parametrize("kind", SAVABLE)
def test_blocks_predict_as_the_whole(kind, small_blocks):
    fit = fit_of(kind)
    columns = fit.new_columns(data_of(kind), fit.model.pipeline.inputs)
    whole = fit.model.predict(columns).main
    small_blocks()
    assert_allclose(fit.model.predict(columns).main, whole, rtol=1e-12)


def test_intervals_and_errors_are_those_of_all_rows(small_blocks):
    heart = dataset("heart")
    fit = ms.glm("AHD ~ log(Age) + Thal", heart)
    whole = fit.predict(heart, interval="confidence")
    small_blocks()
    assert_allclose(fit.predict(heart, interval="confidence"), whole, rtol=1e-12)
    with pytest.raises(ms.ModelselError, match="no finite value in 4 rows"):
        fit.predict(heart.assign(Age=heart["Age"] * (heart.index % 100 > 0)))


def test_equal_rows_stay_tied_and_the_design_is_never_whole():
    heart = dataset("heart")
    fit = ms.glm("AHD ~ ns(Age, 4) * ChestPain + Sex * poly(Chol, 3) + factor(RestECG)", heart)
    copied = np.arange(200_003) % len(heart)
    tall = heart.iloc[copied]
    tracemalloc.start()
    found = fit.predict(tall).to_numpy()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found == found[copied]).all() and peak < 8 * len(tall) * len(fit.coef) * 0.8
