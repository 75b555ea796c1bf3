"""Counters and people's numbers are no predictors, but evenly spaced measurements are."""

import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from modelsel.formula import is_named_for_people

RNG = np.random.default_rng(0)
COUNTER = np.arange(1, 121)


def fit(name, values, right="."):
    y = np.arange(len(values)) >= len(values) / 2
    data = pd.DataFrame({name: values, "z": np.sin(np.arange(len(y))), "y": y + np.cos(y.cumsum())})
    return ms.lm(f"y ~ {right}", data)


def test_names_for_people():
    people = "patient_id,USUBJID,SUBJID,PatientNo,subject,pid,mrn,id,record_id,Patient ID"
    others = "hospital_id,site,patient_age,patient_weight,acid,lipid,STUDYID,case"
    assert all(map(is_named_for_people, people.split(",")))
    assert not any(map(is_named_for_people, others.split(",")))


@pytest.mark.parametrize("name", ["No", "X", "Lfd"])
@pytest.mark.parametrize(
    "values",
    [
        COUNTER,
        COUNTER[::-1] + 5000,
        RNG.permutation(COUNTER),
        np.sort(RNG.choice(COUNTER, 70, replace=False)),
        RNG.choice(COUNTER, 70, replace=False),
        np.r_[COUNTER, 7, 8],
    ],
    ids=["whole", "reversed", "sorted", "deleted", "both", "copied"],
)
def test_a_counter_is_refused_until_it_is_named(name, values):
    with pytest.raises(ms.ModelselError, match=rf"identifier.*\. - {name}.*\. \+ {name}"):
        fit(name, values)
    assert name in fit(name, values, f". + {name}").terms


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Age", np.arange(18, 80)),
        ("dose_mg", COUNTER),
        ("studyDay", COUNTER),
        ("cohort", np.arange(1950, 2020)),
        ("sbp", np.sort(RNG.integers(90, 180, 120))),
        ("income", np.sort(RNG.choice(90_000, 120, replace=False))),
        ("seen", pd.date_range("2020-01-01", periods=120)),
        ("NO", RNG.gamma(2, size=120)),
        ("patient", COUNTER % 2),
    ],
)
def test_measurements_stay(name, values):
    assert name in fit(name, values).terms


@pytest.mark.parametrize("values", [COUNTER // 5, COUNTER % 10, [f"S{n // 5}" for n in COUNTER]])
def test_people_are_refused_although_they_repeat(values):
    with pytest.raises(ms.ModelselError, match="'PatientNo' looks like an identifier"):
        fit("PatientNo", values)
