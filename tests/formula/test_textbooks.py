"""A hundred formulas from textbooks and R's help pages: R's deviance, or else the way to it."""

import pytest

import modelsel as ms
from tests.support import dataset, r_answers

CASES = r_answers("textbooks")
# With what the message offers.
REFUSED = {
    "cbind(ncases, ncontrols) ~ agegp + C(tobgp, , 1) + C(alcgp, , 1)": r"C\(g, poly, 1\)",
    "wage~cbind(age,age^2,age^3,age^4)": r"join predictors with \+, as in x \+ I\(x\^2\)",
}


def fitted(case):
    data, (family, _, link) = dataset(case["data"]), case["family"].partition(" ")
    counted = family == "multinomial" and "Freq" in data
    options = {"weights": "Freq", "weight_type": "frequency"} if counted else {}
    return ms.glm(case["formula"], data, family=family, link=link or None, **options)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])
def test_deviance_equals_r(case):
    if advice := REFUSED.get(case["formula"]):
        with pytest.raises(ms.ModelselError, match=advice):
            fitted(case)
    else:
        assert fitted(case).deviance == pytest.approx(case["deviance"], rel=1e-6)
