"""`strata()` and `Surv()`: no intercept is fitted, yet factors are coded as beside one."""

import pandas as pd
import pytest

import modelsel as ms
from modelsel.formula import Columns, learn_encoding, left_side, parse

FRAME = pd.DataFrame(
    {
        "t": [1.0, 2, 3, 4, 5, 6],
        "e": [1, 0, 1, 1, 0, 1],
        "x": [0.3, 0.1, 0.4, 0.15, 0.9, 0.2],
        "g": list("ababab"),
        "s": [1, 1, 1, 2, 2, None],
    }
)
COLUMNS = Columns.from_frame(FRAME, FRAME.columns)


# The names are those of coef(coxph(...)) in R.
@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Surv(t, e) ~ g + x", ["gb", "x"]),
        ("Surv(t, e) ~ 0 + g", ["gb"]),
        ("Surv(t, e) ~ . + strata(s)", ["x", "gb"]),
        ("e ~ g + strata(s)", ["gb"]),
        ("Surv(t, e) ~ x * strata(s)", ["x", "x:strata(s)s=2"]),
        ("Surv(t, e) ~ x:strata(g)", ["x:strata(g)a", "x:strata(g)b"]),
    ],
)
def test_columns(text, names):
    formula = parse(text, FRAME.columns)
    layout = learn_encoding(formula, COLUMNS).layout
    assert (list(layout.names), layout.intercept) == (names, False)
    again = parse(formula.restrict(formula.labels).text, FRAME.columns)
    assert (again.labels, len(again.strata)) == (formula.labels, len(formula.strata))


def test_strata_follow_the_outcome_as_one_factor():
    formula = parse("Surv(x, t, e) ~ strata(g) + strata(s)", FRAME.columns)
    start, stop, status, stratum = left_side(formula, COLUMNS)
    assert (start[0], stop[0], status[1]) == (0.3, 1, 0)
    assert stratum.levels == ("g=a, s=1", "g=a, s=2", "g=b, s=1", "g=b, s=2")
    assert stratum.codes.tolist() == [0, 2, 0, 3, 1, -1]


def test_a_model_without_a_conditional_likelihood_refuses_them():
    with pytest.raises(ms.ModelselError, match="no conditional likelihood"):
        ms.lm("t ~ x + strata(g)", FRAME)
