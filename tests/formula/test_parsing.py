import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modelsel import ModelselError
from modelsel.formula import parse
from tests.formula.helpers import design, encode, small

NAMES = ["y", "x", "z", "g", "IL", "IL-1", "a b"]


@pytest.mark.parametrize(
    ("text", "message", "culprit"),
    [
        ("y ~ x + zz", "Did you mean 'z'", "zz"),
        ("y ~ x + * z", "needs a column's name", "* z"),
        ("y ~ I(x / max(x, 1))", r"write pmax\(\)", "max(x, 1))"),
        ("y ~ I(x - mean(x, 0.2))", "nothing else but na.rm", "mean(x, 0.2))"),
        ("y ~ x z", "needs an operator", "z"),
        ("y ~ (x + z", r"ends where it needs '\)'", ""),
        ("y ~ `x", "never closed", "`x"),
        ("~ x", "needs an outcome", "~ x"),
        ("y ~ x + x^2", r"write I\(x\^2\)", "^2"),
        ("y ~ x + x**2", r"write I\(x\^2\)", "**2"),
        ("y ~ x/10", r"write I\(x/10\)", "/10"),
        ("y ~ x > 3", r"inside I\(\)", "> 3"),
        ("y ~ IL-1", "backticks: `IL-1`", "IL-1"),
        ("y ~ x + a b", "backticks: `a b`", "a b"),
        ("y ~ x + 1 | g", "Random effects", "| g"),
        ("y ~ logg(x)", "Did you mean 'log'", "logg(x)"),
        ("y ~ __import__('os')", "cannot call", "__import__('os')"),
        ("y ~ x.mean()", "cannot call", "x.mean()"),
        ("y ~ ns(x, dff = 3)", "Did you mean 'df'", "dff = 3)"),
        ("y ~ cut(x)", "needs its argument 'breaks'", "cut(x)"),
        ("y ~ log(.)", "dot cannot", ".)"),
        ("y ~ x:offset(z)", "offset", ":offset(z)"),
        ("y ~ I(1 < x < 3)", "Join comparisons", "< 3)"),
        ("y ~ s(x)", r"smoothers.*ns\(x, df = 4\)", "s(x)"),
        ("y ~ lo(x, span = 1)", "smoothers", "lo(x, span = 1)"),
        ("y ~ te(x, z)", r"smoothers.*te\(cr", "te(x, z)"),
        ("y ~ mgcv::te(x, z)", "smoothers", "mgcv::te(x, z)"),
        ("z ~ Surv(x, y)", "whole outcome", "Surv(x, y)"),
        ("y ~ x + log(strata(g))", "term of its own", "log(strata(g))"),
        ("y ~ x + Error(g)", "Random effects are a term", "Error(g)"),
        ("y ~ (x || g)", "slopes that are correlated", "|| g)"),
        ("y ~ logit(x)", r"Write qlogis\(x\)", "logit(x)"),
        ("y ~ cummax(x)", "add it to the data", "cummax(x)"),
        ("y ~ dplyr::lag(x)", "other rows", "dplyr::lag(x)"),
        ("y ~ contr.sum(g)", r"inside C\(\)", "contr.sum(g)"),
        ("y ~ poly(x, z, degree = 2)", "takes one column", "poly(x, z, degree = 2)"),
        ("y ~ (x %in% 1:2)", r"write I\(x %in% 1:2\)", "%in% 1:2)"),
        ("y ~ d$x", "Name columns alone", "$x"),
        ("y ~ x[1]", "cannot index", "[1]"),
        ("y ~ ns(x, df = 2, d = 3)", "df= is given twice", "d = 3)"),
        ("cbind(y) ~ x", "two columns", "cbind(y) ~ x"),
    ],
)
def test_errors_point_at_the_place(text, message, culprit):
    with pytest.raises(ModelselError, match=message) as caught:
        parse(text, NAMES)
    _, shown, caret = str(caught.value).splitlines()
    assert shown[caret.index("^") :] == culprit


def test_patsy_spellings():
    formula = parse("y ~ np.log(x) + Q('a b') + (z + C(g))**2", NAMES)
    assert formula.labels == ("log(x)", "`a b`", "z", "C(g)", "z:C(g)")
    assert formula.categorical == {"g"}
    assert list(design("z ~ C(g, Treatment('b'))", small())) == [
        'C(g, Treatment("b"))a',
        'C(g, Treatment("b"))c',
    ]


def test_dot_leaves_out_the_outcome_and_what_is_removed_or_excluded():
    formula = parse("cbind(y, x - y) ~ . - z", NAMES, exclude=["IL"])
    assert formula.predictors == ("g", "IL-1", "a b")
    assert formula.response_variables == ("y", "x")


def test_outcome_never_predicts_itself():
    encoding, _ = encode("z ~ x + z", small())
    assert encoding.layout.names == ("x",)
    assert "z is the outcome" in encoding.notes[0]


def test_find_ignores_spacing_backticks_and_order():
    formula = parse("y ~ x * `a b` + poly(z, 2)", NAMES)
    assert formula.find("`a b` : `x`") == "x:`a b`"
    assert formula.find("a b") == "`a b`"
    assert formula.find("poly(z,2)") == "poly(z, 2)"
    with pytest.raises(ModelselError, match=r"Did you mean 'poly\(z, 2\)'"):
        formula.find("poly(z, 3)")


def test_restrict_keeps_outcome_offset_and_intercept():
    formula = parse("log(y) ~ x * g + offset(log(z)) - 1", NAMES)
    assert formula.restrict(["x:g", "g"]).text == "log(y) ~ 0 + g + x:g + offset(log(z))"
    assert formula.restrict([]).predictors == ("z",)
    tests = parse("y ~ (x > 0) * g + (!z)", NAMES)
    assert tests.restrict(tests.labels).text == "y ~ (x > 0) + g + (!z) + (x > 0):g"
    assert parse("y ~ x", NAMES).restrict([]).text == "y ~ 1"


MARKS = "ab1._ -+~:()`'\"\\\n\té²年"
AWKWARD = ["age (y)", "bp.sys", "C", "log", "Intercept", "µg", "if", ".", "", "1", "T", "a`\\n\n"]


@given(st.lists(st.sampled_from(AWKWARD) | st.text(MARKS), min_size=1, max_size=6, unique=True))
def test_any_header_survives_the_dot_and_the_rebuilt_text(headers):
    values = np.random.default_rng(0).normal(size=(5, len(headers) + 1))
    frame = pd.DataFrame(values, columns=["outcome", *headers])
    formula = parse("outcome ~ .", frame.columns)
    for text in (formula.text, formula.restrict(formula.labels).text):
        assert np.array_equal(design(text, frame), values[:, 1:])


def test_headers_that_are_not_text():
    frame = pd.DataFrame(np.eye(3))
    assert list(design("`0` ~ 0 + .", frame)) == ["`1`", "`2`"]


def test_ten_thousand_terms_by_dot_or_by_name():
    names = [f"x{i}" for i in range(10_000)]
    assert parse("y ~ .", ["y", *names]).labels == tuple(names)
    assert parse("y ~ " + " + ".join(names), ["y", *names]).labels == tuple(names)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        (".^5", "too many terms"),
        ("*".join(f"x{i}" for i in range(40)), "too many terms"),
        ("(" * 5000 + "x1" + ")" * 5000, "nests"),
        ("-" * 5000 + "x1", "nests"),
        (":".join(["x1"] * 5000), "nests"),
        ("x1 + " * 200_000, "characters"),
        (". %in% .", "joins over 50"),
        ("'\\" * 200_000, "never closed"),
    ],
    ids=range(8),
)
def test_limits(right, message):
    with pytest.raises(ModelselError, match=message):
        parse(f"y ~ {right}", ["y", *(f"x{i}" for i in range(100))])


ATOMS = ["x", "z", "g", "b", "m", ".", "0", "1", "2", "3", "1e308", "Inf", "NA", "NULL", "TRUE"]
ATOMS += ["'a'", "c(3, 6)", "1:3", "Poly", "sum", "Diff", "cr(x, 3)", "cc(m, 3)"]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", "<", "&", "|"]
FUNCTIONS = ["", "I", "I", "-", "!", "log", "exp", "factor", "relevel", "C", "cut", "poly", "ns"]
FUNCTIONS += ["bs", "scale", "offset", "cbind", "c", "ifelse", "pmin", "as.numeric", "quantile"]
FUNCTIONS += ["rcs", "pol", "lsp", "cr", "cc", "te", "seq", "round", "rank", "is.na", "ordered"]
FUNCTIONS += ["paste", "interaction", "as.integer", "as.character", "as.logical", "range", "Sum"]
TAGS = ["", "", "", "", "", "", "labels=", "levels=", "knots=", "raw=", "Boundary.knots=", "df="]


def grow(inner):
    argument = st.builds("{}{}".format, st.sampled_from(TAGS), inner)
    rest = st.lists(argument.map(", {}".format), max_size=2).map("".join)
    binary = st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner)
    return binary | st.builds("{}({}{})".format, st.sampled_from(FUNCTIONS), inner, rest)


EXPRESSIONS = st.recursive(st.sampled_from(ATOMS), grow, max_leaves=6)
MIXED = small(b=[True, False] * 6, m=[np.nan, *range(11)])


@settings(max_examples=200)
@given(st.just("y") | EXPRESSIONS, EXPRESSIONS | st.text("xzg.~+-*:^()`'\\ ,=1%é\n", max_size=12))
def test_any_formula_gives_a_finite_design_or_a_clear_error(left, right):
    try:
        encoding, columns = encode(f"{left} ~ {right}", MIXED)
        matrix = encoding.matrix(columns)
    except ModelselError:
        return
    assert matrix.shape == (columns.n_rows, len(encoding.layout.names))
    assert np.isfinite(matrix).all()
