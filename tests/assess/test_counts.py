"""Frequency weights are the rows that they count, and sampling weights have no scale."""

import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from modelsel.resamples import CountedBootstrap

TABLE = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [90, 30, 40, 80]})
JUDGES = (ms.roc, ms.confusion, ms.calibration, ms.decision_curve)


def tallies(seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"x": random.integers(6, size=60), "z": random.integers(3, size=60)})
    return data.assign(
        y=random.logistic(size=60) < data["x"] - 2.5,
        level=(data["x"] + random.normal(size=60)).round().clip(0, 5),
        events=random.binomial(4, (data["x"] + 1) / 8),
        n=random.integers(0, 9, size=60),
    )


def both(formula, data):
    rows = data.loc[data.index.repeat(data["n"])].reset_index(drop=True)
    return ms.glm(formula, data, weights="n", weight_type="frequency"), ms.glm(formula, rows), rows


def numbers(result):
    return result.tidy().select_dtypes(float).to_numpy()


@pytest.mark.parametrize("judge", [*JUDGES, ms.validate])
def test_fixed_predictions_are_judged_as_the_expanded_rows(judge):
    counted, expanded, _ = both("y ~ x + z", tallies())
    new = tallies(1).assign(z=lambda data: data["z"].mask(data.index < 3))
    pairs = [(judge(counted, data=new), judge(expanded, data=both("y ~ x", new)[2]))]
    pairs += [] if judge is ms.validate else [(judge(counted), judge(expanded))]
    for found, expected in pairs:
        assert str(found) == str(expected)
        assert numbers(found) == pytest.approx(numbers(expected), abs=1e-6, nan_ok=True)
        if judge is ms.calibration:
            assert found.curve.to_numpy() == pytest.approx(expected.curve.to_numpy(), abs=1e-6)


@pytest.mark.parametrize("formula", ["y ~ x + z", "level ~ x", "cbind(events, 4 - events) ~ x"])
def test_leaving_one_out_is_exactly_that_of_the_expanded_rows(formula):
    found, expected = (ms.validate(fit, method="loo") for fit in both(formula, tallies())[:2])
    assert numbers(found) == pytest.approx(numbers(expected), abs=1e-6)
    assert found.table().subtitle == expected.table().subtitle


@pytest.mark.parametrize("options", [{}, {"method": "bootstrap"}])
@pytest.mark.parametrize(
    ("formula", "data"),
    [("y ~ x", TABLE), ("level ~ x + z", tallies()), ("cbind(events, 4 - events) ~ x", tallies())],
)
def test_resampling_differs_from_the_expanded_rows_only_by_its_draws(formula, data, options):
    found, expected = (ms.validate(fit, **options) for fit in both(formula, data)[:2])
    assert found.table().subtitle == expected.table().subtitle and found.notes == expected.notes
    for name, (estimate, low, high) in expected.estimates.items():
        assert found.estimates[name] == pytest.approx((estimate, low, high), abs=(high - low) / 7)
    if found.held_out.classes:
        ours, theirs = (ms.confusion(each).matrix.sum(axis=1) for each in (found, expected))
        assert ours.tolist() == pytest.approx(theirs.tolist())


def test_comparisons_curves_and_thresholds_count_patients():
    (small, small_rows, _), (large, large_rows, _) = (
        both("y ~ z", tallies()),
        both("y ~ x", tallies()),
    )
    found = ms.compare({"a": small, "b": large}).gaps["b", "a", "auc"].interval
    expected = ms.compare({"a": small_rows, "b": large_rows}).gaps["b", "a", "auc"].interval
    assert found == pytest.approx(expected, abs=0.015)
    ours, theirs = (ms.learning_curve(f, shares=[0.5, 1], repeats=3) for f in (large, large_rows))
    ours, theirs = (each.tidy().query("metric == 'auc'") for each in (ours, theirs))
    assert ours["n_train"].tolist() == pytest.approx(theirs["n_train"].tolist(), abs=1)
    assert ours["conf_low"].tolist() == pytest.approx(theirs["conf_low"].tolist(), abs=0.015)
    ours, theirs = (ms.roc(fit).best() for fit in (large, large_rows))
    assert ours.sensitivity == pytest.approx(theirs.sensitivity, abs=0.03)


def test_millions_of_patients_are_never_built(monkeypatch):
    fit = ms.step("y ~ x", TABLE.assign(n=TABLE["n"] * 10**6), weights="n", weight_type="frequency")
    monkeypatch.setattr("modelsel.core.sample.repeated", None)
    for options in ({}, {"method": "bootstrap", "resamples": 20}):
        found = ms.validate(fit, **options)
        assert "240,000,000 rows" in str(found)
        assert found.estimates["auc"] == pytest.approx([ms.roc(fit).auc] * 3, abs=1e-4)
    assert len(ms.learning_curve(fit).table().rows) == 5


def test_a_counted_bootstrap_is_multinomial_and_keeps_copies_in_one_block():
    plan = CountedBootstrap.of(np.array([1.0, 1, 8, 90]), None, tuple(range(2000)))
    draws = [plan.draw(at) for at in range(len(plan))]
    counts = np.array([each.factors for each in draws]) * [1, 1, 8, 90]
    assert counts.var(axis=0) == pytest.approx([0.99, 0.99, 7.36, 9], rel=0.15)
    assert all((each.training.positions == 0).sum() <= 1 for each in draws)
    assert np.mean([each.left_out.size for each in draws]) == pytest.approx(36.6, abs=0.3)


@pytest.mark.parametrize("judge", [*JUDGES, ms.validate])
def test_sampling_weights_have_no_scale_and_add_no_precision(judge, heart):
    weights = np.random.default_rng(0).integers(900, 1100, len(heart))
    large, small = (
        ms.glm("AHD ~ Age", heart, weights=each, weight_type="sampling")
        for each in (weights, weights / 7e4)
    )
    assert numbers(judge(large)) == pytest.approx(numbers(judge(small)), abs=1e-7, nan_ok=True)
    plain = judge(ms.glm("AHD ~ Age", heart))
    widths = [each.tidy().eval("conf_high - conf_low").mean() for each in (judge(large), plain)]
    assert widths[0] == pytest.approx(widths[1], rel=0.05)
