from functools import cache

import numpy as np
import pandas as pd
import pytest

from modelsel.formula import Columns
from tests.formula.helpers import design, encode, small
from tests.support import dataset, r_answers

DESIGNS = r_answers("formula")["designs"]


@cache
def births():
    d = dataset("MASS/birthwt")
    d["race"] = d.race.map({1: "white", 2: "Black", 3: "other"}).mask(d.index == 6)
    d["smoke"] = d.smoke == 1
    d["visits"] = pd.Categorical(
        d.ftv.clip(upper=2).map({0: "none", 1: "one", 2: "More"}), ["More", "none", "one"]
    )
    d["lwt"] = d.lwt.mask(d.index.isin([2, 49]))
    d["mother's age"] = d.age
    return d[["bwt", "age", "lwt", "race", "smoke", "ptl", "ftv", "visits", "mother's age"]]


def digest(matrix):
    rows = np.arange(1, len(matrix) + 1)
    return np.concatenate([np.sin(rows) @ matrix, np.sqrt(rows) @ matrix])


@pytest.mark.parametrize("right", DESIGNS)
def test_design_equals_model_matrix(right):
    r = DESIGNS[right]
    encoding, columns = encode(f"bwt ~ {right}", births())
    assert list(encoding.formula.labels) == r["labels"]
    assert list(encoding.layout.names) == r["names"]
    assert (encoding.layout.intercept, columns.n_rows) == (r["intercept"], r["rows"])
    assert digest(encoding.matrix(columns)) == pytest.approx(r["sums"], rel=1e-9, abs=1e-9)
    if "offset" in r:
        assert encoding.offset(columns).sum() == pytest.approx(r["offset"])
    if "new" in r:
        new = births()[7:20].assign(age=range(5, 70, 5))
        matrix = encoding.matrix(Columns.from_frame(new, encoding.formula.predictors))
        assert digest(matrix) == pytest.approx(r["new"], rel=1e-9, abs=1e-9)


def test_text_sorts_as_in_r():
    words = r_answers("formula")["sorted"]
    assert list(Columns.from_frame(pd.DataFrame({"w": words[::-1]}), ["w"])["w"].levels) == words


def least_squares(text, frame):
    matrix = design(text, frame)
    return np.linalg.lstsq(np.c_[np.ones(len(matrix)), matrix], frame.z)[0]


@pytest.mark.parametrize("square", ["I(x^2)", "I(x**2)"])
def test_square_of_integers_is_neither_xor_nor_overflow(square):
    frame = small().astype({"x": "int8"})
    expected = [1.261364, 0.806019, -0.012163]
    assert least_squares(f"z ~ x + {square}", frame) == pytest.approx(expected, abs=1e-6)


def test_unused_level_is_not_the_reference():
    frame = small().astype({"g": "category"}).query("g != 'a'")
    assert least_squares("z ~ g", frame)[1:] == pytest.approx([1.1], abs=1e-9)
