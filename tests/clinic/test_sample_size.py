"""Riley's criteria, against pmsampsize."""

from itertools import count

import pytest
from scipy.stats import t

import modelsel as ms
from tests.support import r_answers


@pytest.mark.parametrize("case", r_answers("sample_size"), ids=lambda case: str(case["given"]))
def test_the_size_is_that_of_pmsampsize(case):
    # From an AUC, it simulates what we integrate.
    tolerance = 0.02 if "auc" in case["given"] else 0
    assert ms.sample_size(**case["given"]).n == pytest.approx(case["n"], rel=tolerance)


def test_it_prints_each_criterion_and_the_events():
    found = ms.sample_size(parameters=24, prevalence=0.174, r2=0.288)
    assert found.tidy()["n"].tolist() == [623, 662, 221]
    assert "At least 662 participants, with about 115 events (4.8 per parameter)" in str(found)


def test_a_mean_that_would_be_imprecise_gets_a_note():
    found = ms.sample_size(parameters=25, mean=0.3, sd=0.6, r2=0.2)
    n = next(n for n in count(30) if t.ppf(0.975, n - 26) * 0.6 * (0.8 / n) ** 0.5 <= 0.03)
    assert found.notes == (f"To estimate the mean to within 10% would take {n:,}.",)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"prevalence": 17.4, "r2": 0.1}, "prevalence must be a number between 0 and 1"),
        ({"prevalence": 0, "r2": 0.1}, "prevalence must be"),
        ({"prevalence": 0.02, "r2": 0.3}, "must be under 0.178.*Nagelkerke"),
        ({"prevalence": 0.2, "auc": 0.4}, "above 0.5"),
        ({"prevalence": 0.2}, "r2= or"),
        ({"prevalence": 0.2, "r2": 0.1, "auc": 0.7}, "r2= or"),
        ({"mean": 1, "sd": 1, "auc": 0.7}, "for two classes, auc="),
        ({"sd": 1, "r2": 0.1}, "mean= and sd= for a measurement"),
        ({"mean": 0, "sd": 1, "r2": 0.1}, "other than 0"),
        ({"rate": 6.5, "horizon": 2, "follow_up": 2, "r2": 0.1}, "same unit of time"),
        ({"rate": 0.1, "horizon": -2, "follow_up": 2, "r2": 0.1}, "horizon must be a positive"),
    ],
)
def test_what_cannot_be_is_refused(given, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.sample_size(parameters=10, **given)
