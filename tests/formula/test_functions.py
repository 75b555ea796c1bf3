"""What the functions learn: it is replayed row by row, learned again, saved and stated."""

import json

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.formula import learn_encoding
from tests.formula.helpers import design, encode, small
from tests.support import dataset

LEARNERS = [
    "rcs(age, 4) * smoke + lsp(lwt, quantile(lwt, 1:2/3))",
    "cr(age, df = 3, constraints = 'center') + cc(lwt, df = 3, constraints = 'center')",
    "te(cr(age, df = 3), cr(lwt, df = 3), constraints = 'center')",
    "I(age/IQR(age)) + splines::ns(lwt, 2, Boundary.knots = range(lwt))",
]
OTHERS = [
    "C(kind, sum) * C(factor(smoke), helmert) + C(ht, Diff) + C(pmin(ftv, 2), Poly([0, 1, 3]))",
    "interaction(kind, smoke) + paste(ht, 'x') + as.character(ui) + ordered(pmin(ftv, 2))",
    "cut(age, 4, labels = FALSE) + as.integer(droplevels(kind)) + pol(lwt) + (ptl > 0)",
    "is.na(gappy) + ifelse(is.na(gappy), 0, round(gappy, -1)) + C(kind, SAS) + as.logical(ptl)",
]
RANKED = "rank(age) + qnorm(rank(lwt)/(length(lwt) + 1))"


def births():
    d = dataset("MASS/birthwt")
    return d.assign(kind=d.race.map({1: "a", 2: "b", 3: "c"}), gappy=d.lwt.mask(d.index % 7 == 0))


@pytest.mark.parametrize("right", [*LEARNERS, *OTHERS, RANKED])
def test_a_prediction_does_not_depend_on_the_other_rows(right):
    d = births()
    fit = ms.lm(f"bwt ~ {right}", d)
    alone = pd.concat(fit.predict(d[at : at + 1]) for at in range(0, 189, 21))
    assert fit.nobs == 189
    assert_allclose(alone, fit.fitted[::21], 1e-10)


@pytest.mark.parametrize("right", [*LEARNERS, RANKED])
@given(seed=st.integers(0, 1000))
@settings(max_examples=5)
def test_a_resample_learns_from_its_own_rows(right, seed):
    encoding, columns = encode(f"bwt ~ {right}", births())
    resample = columns.take(np.random.default_rng(seed).integers(189, size=150))
    again, fresh = encoding.relearn(resample), learn_encoding(encoding.formula, resample)
    assert again.definitions() == fresh.definitions() != encoding.definitions()
    assert_allclose(again.matrix(columns), fresh.matrix(columns))


@pytest.mark.parametrize("right", [*LEARNERS, RANKED, "rcs(lwt, 5)"])
def test_counted_rows_teach_what_their_copies_would(right):
    d = births()[:60].assign(n=lambda d: np.where(d.lwt == 120, 40, 1 + d.ftv))
    counted = ms.lm(f"bwt ~ {right}", d, weights="n", weight_type="frequency")
    assert_allclose(counted.coef, ms.lm(f"bwt ~ {right}", d.loc[d.index.repeat(d.n)]).coef, 1e-6)


@pytest.mark.parametrize("right", [*LEARNERS, *OTHERS, "asinh(age)"])
def test_saved_models_predict_and_print_the_same(right, tmp_path):
    fit = ms.glm(f"low ~ {right}", births())
    path = ms.save(fit, tmp_path / "model.json")
    assert json.loads(path.read_text())["version"] == 2
    assert_allclose(ms.load(path).predict(births()), fit.fitted, 1e-12)
    assert str(ms.load(path)) == str(fit)


@pytest.mark.parametrize("formula", ["bwt ~ rank(age)", "rank(bwt) ~ age"])
def test_ranks_are_not_saved(formula, tmp_path):
    with pytest.raises(ms.ModelselError, match=r"rank\(\) needs every training value"):
        ms.save(ms.lm(formula, births()), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_new_value_is_ranked_among_the_training_values():
    frame, new = small(x=[1, 2, 2, *range(4, 13)]), {"x": [0, 2, 3, 99, None]}
    ranks = design("z ~ rank(x) + rank(x, ties.method = 'max')", frame, new)
    assert_allclose(ranks.T, [[0.5, 2.5, 3.5, 12.5, np.nan], [0.5, 3, 3.5, 12.5, np.nan]])


@pytest.mark.parametrize(
    "term", ["cc(age, df = 4)", "te(cr(age, df = 3), cc(lwt, df = 3), constraints = 'center')"]
)
def test_the_definition_of_a_patsy_spline_can_be_run(term):
    (sentence,) = encode(f"bwt ~ {term}", births())[0].definitions()
    call, new = sentence.partition(" is patsy's ")[2][:-1], births()[:5]
    assert_allclose(patsy.dmatrix(f"0 + {call}", new), design(f"bwt ~ {term}", births(), new))


def test_rows_that_is_na_keeps_are_checked_and_counted_like_others():
    d = births()
    fit = ms.lm("bwt ~ is.na(gappy) + kind", d)
    assert (fit.nobs, fit.cohort.missing) == (189, {"gappy": 27})
    fewer = fit.update(data=d.assign(kind=d.kind[1:]))
    assert "1 dropped for missing kind." in str(fewer)
    with pytest.raises(ms.ModelselError, match="has the level 'z'"):
        fit.predict({"gappy": [None], "kind": ["z"]})
    with pytest.raises(ms.ModelselError, match="no finite value in 1 row"):
        ms.lm("bwt ~ is.na(gappy) + log(age)", d.assign(age=d.age.mask(d.index == 0, 0)))
    with pytest.raises(ms.ModelselError, match=r"before is.na\(gappy\) saw its gaps"):
        ms.lm("bwt ~ gappy + is.na(gappy)", d, prepare=[ms.prep.impute()])
    assert ms.lm("bwt ~ age", d, subset="!is.na(gappy)").nobs == 162


def test_a_joined_level_is_not_read_as_a_number():
    frame = small(a=[1, 2] * 6, b=[1, 1, 2, 2] * 3)
    with pytest.raises(ms.ModelselError, match=r"has the level '1\.10'"):
        design("z ~ interaction(a, b)", frame, {"a": [1], "b": [10]})


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("rcs(y)", "fewer than 3 different knots"),
        ("rcs(x, 2)", "from 3 to 200"),
        ("lsp(x, Inf)", "finite"),
        ("cr(x)", "one of df= and knots="),
        ("cr(x, knots = 50)", "between 1 and 12"),
        ("cc(x, knots = 5)", "at least 2 knots"),
        ("te(cr(x, 99), cr(z, 99))", "over 1,000 columns"),
        ("rank(x, ties.method = 'first')", '"average", "min" or "max"'),
        ("as.logical(g)", r"'a' is neither true nor false.*\(g == \"a\"\)"),
        ("as.numeric(as.character(g))", "missing in every row"),
        ("qlogis(y)", "no finite value"),
        ("cut(x, seq(0, 1e9))", "under 1,000 steps"),
        ("cut(x, seq(9, 0, by = 1))", "must be reached"),
        ("C(g, contr.sum(4))", "for the 3 levels"),
        ("C(g, Sum('d'))", "no row has the level 'd'"),
        ("C(g, c(-1, 0, 1))", "weights of your own"),
        ("C(g, sum, 1)", "how.many needs contr.poly"),
        ("C(g, Poly([1, 1, 2]))", "a different number for each"),
    ],
)
def test_bad_arguments(right, message):
    with pytest.raises(ms.ModelselError, match=message):
        encode(f"z ~ {right}", small())
