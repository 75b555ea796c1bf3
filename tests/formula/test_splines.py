import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.formula.functions.splines import RestrictedSpline, harrell_knots
from tests.formula.helpers import design, encode
from tests.support import dataset, r_answers

R = r_answers("rms")


def placed(x, count):
    try:
        spline = RestrictedSpline.at(harrell_knots(x, count))
    except ms.ModelselError:
        return None
    return pytest.approx(sorted(spline.knots + spline.boundary), rel=1e-11)


def test_knots_equal_rms():
    for case in R["knots"]:
        x = dataset(case["data"])[case["column"]].to_numpy(float)[: case["rows"]]
        assert [placed(x, count) for count in range(3, 8)] == case["knots"], case


@pytest.mark.parametrize(("formula", "r"), R["fits"].items())
def test_fits_equal_rms(formula, r):
    births = dataset("MASS/birthwt")
    fit = ms.glm(formula, births.assign(ptl=births.ptl[9:]))
    new = {"age": [10, 24, 60], "lwt": [300, 120, 60], "ptl": [0] * 3, "smoke": [0, 1, 1]}
    assert_allclose(fit.tidy()[["estimate", "std_error"]].T, [r["coef"], r["std_error"]], 1e-6)
    assert_allclose(fit.predict(new, type="link"), r["new"], 1e-6)


@pytest.mark.parametrize(
    "term",
    [
        "cr(age, df=4)",
        "cr(age, 2, constraints='center')",
        "cr(np.log(lwt), knots=[4.7, 5], lower_bound=4, upper_bound=6)",
        "cc(age, df=5)",
        "cc(age, df=3, lower_bound=0, upper_bound=48, constraints='center')",
        "te(cr(age, df=3), cc(lwt, df=4))",
        "te(cr(age, df=3), cr(lwt, df=2, constraints='center'), cr(ftv, 3), constraints='center')",
        "C(race, Treatment(reference=2))",
        "C(kind, Treatment(1))",
        "C(kind, Treatment(-1))",
        "C(kind, Sum)",
        "C(kind, Sum(omit='b'))",
        "C(kind, Sum(0))",
        "C(kind, contrast=Helmert())",
        "C(kind, Diff, levels=['c', 'a', 'b'])",
        "C(race, Poly([1, 2, 10]))",
        "np.arcsinh(age)",
    ],
)
def test_columns_equal_patsy(term):
    births = dataset("MASS/birthwt").assign(kind=lambda d: d.race.map({1: "a", 2: "b", 3: "c"}))
    new = births[:4].assign(age=[5, 20, 33, 70], lwt=[300, 60, 100, 130])
    theirs = patsy.dmatrix(term, births)
    assert_allclose(design(f"bwt ~ {term}", births), theirs[:, 1:], atol=1e-12)
    (later,) = patsy.build_design_matrices([theirs.design_info], new)
    assert_allclose(design(f"bwt ~ {term}", births, new), later[:, 1:], atol=1e-12)


def test_a_resample_that_finds_fewer_knots_gets_fewer_columns():
    frame = pd.DataFrame({"y": np.arange(40.0), "x": np.arange(40) % 10, "g": list("ab") * 20})
    encoding, columns = encode("y ~ rcs(x, 5) * g", frame)
    rows = np.flatnonzero(frame.x < 6)
    again = encoding.relearn(columns.take(rows))
    assert (len(encoding.layout.names), len(again.layout.names)) == (9, 7)
    assert_allclose(again.matrix(columns), design("y ~ rcs(x, 1:4) * g", frame))
