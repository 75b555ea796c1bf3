"""The printed equation, read as a stranger would read it, gives what `predict` gives."""

import html
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn.preprocessing import QuantileTransformer

import modelsel as ms
from modelsel.reporting.report.equation import equation

FUNCTIONS = {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, "atan": np.arctan, "pi": np.pi}
FUNCTIONS |= {
    "pmax": np.maximum,
    "pnorm": special.ndtr,
    "TRUE": True,
    "FALSE": False,
    "factor": lambda x: x.astype(str),
}


def make_data(seed=0, n=150):
    random = np.random.default_rng(seed)
    x, z = random.uniform(1, 9, n), random.normal(50, 10, n)
    arm = random.choice(["a", "b", 'c "d"'], n)
    signal = 0.4 * (x - 5) + 0.05 * (z - 50) + (arm == "b")
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "twice": 2 * z,
            "gappy": np.where(random.random(n) < 0.1, np.nan, x + random.normal(size=n)),
            "arm": arm,
            "site": np.where(random.random(n) < 0.1, None, random.choice(["p", "q"], n)),
            "dose mg": random.integers(1, 4, n),
            "smoke": random.random(n) < 0.4,
            "time": random.uniform(1, 3, n),
            "y": np.exp(0.1 * signal + random.normal(2, 0.2, n)),
            "k": random.poisson(np.exp(0.3 * signal)),
            "ill": np.where(signal + random.logistic(size=n) > 1, "yes", "no"),
            "grade": pd.cut(signal + random.logistic(size=n), [-99, -1, 1, 99], labels=[*"LMH"]),
        }
    )


def numbers(text):
    return [float(each) for each in text.split(", ")]


def define(sentence, data, known):
    """Act on one definition: change a column of `data`, or add to the `known` expressions."""
    if found := re.fullmatch(r"A missing (.+) is taken as (.+)\.", sentence):
        data[found[1]] = data[found[1]].fillna(eval(found[2]))
    elif found := re.fullmatch(
        r"(.+) is \((\w+) - m\) / s, with m = (.+) and s = (.+)\.", sentence
    ):
        known[found[1]] = (data[found[2]] - float(found[3])) / float(found[4])
    elif found := re.fullmatch(r"Grouping divides (\w+) at (.+), each .* upper end\.", sentence):
        ends = [f"{end:.6g}".replace("inf", "Inf") for end in numbers(found[2])]
        names = [f"({a},{b}]".replace(",Inf", ", Inf") for a, b in pairwise(ends)]
        data[found[1]] = pd.cut(data[found[1]], numbers(found[2]), labels=names)
    else:
        pattern = r"(poly\((\w+).*\)) has .*a\[1\], \.\.\. = (.+) and b\[0\], \.\.\. = (.+)\."
        found = re.fullmatch(pattern, sentence)
        a, b = [None, *numbers(found[3])], numbers(found[4])
        p = {-1: 0, 0: 1 / b[0]}
        for k in range(1, len(b)):
            p[k] = ((data[found[2]] - a[k]) * p[k - 1] - b[k - 1] * p[k - 2]) / b[k]
        known[found[1]] = p


def work_out(text, definitions, data):
    """The values of the equation's left sides, by name."""
    data, known, values = data.copy(), {}, {}
    for sentence in definitions:
        define(sentence, data, known)
    for statement in re.split(r"\n+(?=\S)", text):
        left, right = " ".join(statement.split()).rsplit(" = ", 1)
        for at, expression in enumerate(known):
            right = right.replace(expression, f"known[{at}]")
        right = re.sub("`(.+?)`", r"data['\1']", right).replace("^", "**")
        scope = {**FUNCTIONS, **data, **values, "data": data, "known": list(known.values())}
        values[left] = eval(right, scope)
    return values


def assert_reproduces(fit, text=None):
    lines, definitions, _ = equation(fit)
    new = make_data(1, 40)
    values, expected = work_out(text or "\n".join(lines), definitions, new), fit.predict(new)
    if isinstance(expected, pd.DataFrame):
        found = np.column_stack([values[f"P(grade = {name})"] for name in expected])
    else:
        found = list(values.values())[-1]
    assert np.isfinite(expected.to_numpy()).all()
    np.testing.assert_allclose(np.asarray(found, float), expected, rtol=1e-8)


prep = ms.prep
IMPUTE = [prep.impute("median")]


@pytest.mark.parametrize(
    ("function", "formula", "options"),
    [
        ("lm", "y ~ x * arm + smoke * arm + log(z) + factor(`dose mg`)", {}),
        ("lm", "log(y) ~ 0 + arm + arm:x + I(x / z + 1):z + I(z > 50) + `dose mg`", {}),
        ("lm", "y ~ poly(x, 3) * arm + poly(z - 3, 2, raw = TRUE) + scale(time)", {}),
        ("lm", "y ~ z + twice + x + offset(time - 1)", {}),
        ("lm", "y ~ ns(x, 4) * arm + bs(z, df = 6) + ns(log(time), 1)", {}),
        ("lm", "y ~ 0 + bs(x - 5, df = 5, degree = 2, intercept = TRUE) + ns(z, 2):time", {}),
        ("lm", "y ~ ns(x, 2) * poly(z, 2) + bs(time, degree = 1, knots = 2)", {}),
        ("lm", "y ~ bs(x, knots = c(4, 4, 6)) + ns(z, knots = c(45, 45, 55))", {}),
        ("lm", "y ~ ns(x, knots = 5, Boundary.knots = c(3, 7)) + ns(scale(z), 3)", {}),
        ("lm", "y ~ ns(exp(x), 5) + bs(z + 2000, df = 5) + poly(time + 2000, 4)", {}),
        ("lm", "y ~ rcs(x, 4) * arm + lsp(z - 3, c(40, 50)):time + pol(time, 3)", {}),
        ("lm", "y ~ cr(x, df = 4, constraints = 'center') + (z > 50) * rms::rcs(log(time))", {}),
        ("glm", "grade ~ arm + smoke:ns(x, 3)", {"prepare": [prep.scale()]}),
        ("lasso", "ill ~ bs(x, df = 6) + ns(gappy, 3)", {"lambdas": [0.03], "prepare": IMPUTE}),
        ("glm", "ill ~ 1", {}),
        ("glm", "ill ~ x + arm", {"firth": True}),
        ("glm", "ill ~ x + arm", {"event": "no", "link": "probit"}),
        ("glm", "ill ~ x", {"link": "cloglog"}),
        ("glm", "ill ~ x", {"link": "cauchit"}),
        ("glm", "cbind(k, `dose mg`) ~ x + arm", {}),
        (
            "glm",
            "k ~ x + offset(log(time))",
            {"family": "poisson", "weights": "time", "weight_type": "precision"},
        ),
        ("glm", "y ~ x", {"family": "gamma"}),
        ("glm", "y ~ x", {"family": "inverse_gaussian"}),
        ("glm", "k ~ smoke", {"family": "poisson", "link": "sqrt"}),
        ("glm", "grade ~ x * arm + z", {}),
        ("glm", "grade ~ x + z", {"prepare": [prep.scale(), prep.balance("over")]}),
        (
            "glm",
            "ill ~ log(time) + gappy * site",
            {"prepare": [prep.impute("median"), prep.scale()]},
        ),
        ("glm", "ill ~ x + z", {"prepare": [prep.balance("weights")]}),
        ("glm", "ill ~ x + z", {"prepare": [prep.discretize(3)]}),
        ("glm", "ill ~ x + z + arm + time", {"prepare": [prep.scale("range"), prep.pca(2)]}),
        ("step", "ill ~ x + z + twice + arm + time", {"prepare": [prep.scale(), prep.prune()]}),
        ("step", "ill ~ x + z + arm + time", {"prepare": [prep.pca(4)], "criterion": "bic"}),
        ("lasso", "ill ~ time + x + arm + z", {"lambdas": [0.05], "prepare": [prep.balance()]}),
        ("lasso", "grade ~ time + x + arm", {"lambdas": [0.03], "prepare": [prep.scale()]}),
        ("lasso", "k ~ x + z + offset(log(time))", {"lambdas": [0.03], "family": "poisson"}),
    ],
)
def test_the_equation_gives_the_predictions(function, formula, options):
    assert_reproduces(getattr(ms, function)(formula, make_data(), **options))


@given(st.sets(st.sampled_from(["x", "arm", "smoke", "x:arm", "arm:smoke", "ns(z, 2):arm"])))
def test_any_mixture_of_terms(terms):
    assert_reproduces(ms.lm(" + ".join(["y ~ time", *sorted(terms)]), make_data()))


def test_a_natural_spline_is_a_line_and_a_cube_for_each_knot():
    fit = ms.lm("y ~ ns(x, knots = c(4, 6), Boundary.knots = c(-1, 9))", make_data())
    lines, definitions, key = equation(fit)
    cubes = [f"pmax(x {shift}, 0)^3" for shift in ("+ 1", "- 4", "- 6", "- 9")]
    assert [line.partition(" * ")[2] for line in lines[1:-2]] == ["x", *cubes]
    assert not definitions
    assert "pmax(a, 0)" in key


def test_a_curve_whose_powers_would_cancel_keeps_its_basis():
    fit = ms.lm("y ~ poly(x, 22)", make_data())
    assert "poly(x, 22)[22]" in equation(fit).lines[-3]
    assert_reproduces(fit)


def test_the_equation_survives_the_page(tmp_path):
    fit = ms.lasso("ill ~ x * arm + I(z < 50)", make_data(), lambdas=[0.001])
    page = ms.report(fit, tmp_path / "r.html", validation=False).read_text(encoding="utf-8")
    assert_reproduces(fit, html.unescape(re.search("<pre.*?>(.*)</pre>", page, re.DOTALL)[1]))


def test_a_step_that_no_equation_can_state_is_refused():
    fit = ms.glm("ill ~ x + z", make_data(), prepare=[QuantileTransformer(n_quantiles=9)])
    with pytest.raises(ms.ModelselError, match=r"QuantileTransformer.*No equation"):
        equation(fit)
