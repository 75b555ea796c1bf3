"""A note names the real cause, and appears when it matters."""

import numpy as np
import pandas as pd
import pytest

import modelsel as ms


def notes(*arguments, **options):
    return " ".join(ms.glm(*arguments, **options).notes)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_reference_without_events_is_named(family):
    data = {"g": np.repeat(list("abcde"), 4), "y": [0] * 4 + [0, 1, 1, 0] * 4}
    said = notes("y ~ g", data, family=family)
    assert "the reference level of g, a, has no events" in said
    assert "gb" not in said
    data["g"] = np.repeat(list("zbcde"), 4)
    assert "perfectly by gz, so" in notes("y ~ g", data, family=family)


def test_matched_pairs_as_a_factor():
    exposed = [1, 0] * 12 + [0, 1] * 4
    data = {"pair": np.repeat(range(16), 2), "y": [1, 0] * 16, "exposed": exposed}
    fit = ms.glm("y ~ exposed + factor(pair)", data)
    assert np.exp(fit.coef["exposed"]) == pytest.approx((12 / 4) ** 2)  # McNemar's, squared
    assert "write strata(pair)" in " ".join(fit.notes)
    assert "strata" not in notes("y ~ exposed + factor(pair)", pd.concat([pd.DataFrame(data)] * 20))


@pytest.mark.parametrize(
    ("mean", "dispersion", "least", "most"), [(3, 1.4, 95, 100), (3, 1, 0, 8), (0.1, 1, 0, 8)]
)
def test_overdispersion_in_a_hundred_studies(mean, dispersion, least, most):
    rng, flagged = np.random.default_rng(0), 0
    for _ in range(100):
        x = rng.normal(size=300)
        mu = mean * np.exp(0.3 * x)
        if dispersion > 1:
            mu = rng.gamma(mu / (dispersion - 1), dispersion - 1)
        flagged += "too narrow" in notes("y ~ x", {"x": x, "y": rng.poisson(mu)}, family="poisson")
    assert least <= flagged <= most


@pytest.mark.parametrize("event", [None, 1])
def test_deaths_over_person_time_are_not_overdispersed(event):
    rng = np.random.default_rng(0)
    time, end = rng.exponential(size=500), rng.exponential(size=500)
    data = {"died": (time < end) * 1, "years": np.minimum(time, end), "x": rng.normal(size=500)}
    fit = ms.glm("died ~ x + offset(log(years))", data, family="poisson", event=event)
    assert fit.statistics.pearson_dispersion > 1.5
    assert not fit.notes
