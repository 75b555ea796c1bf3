"""`compare`, and the other users of validation's loop."""

import numpy as np
import pytest

import modelsel as ms


def test_models_share_rows_and_splits(heart):
    fits = {"age": ms.glm("AHD ~ Age", heart), "vessels": ms.glm("AHD ~ Age + Ca", heart)}
    found = ms.compare(fits, repeats=2)
    alone = ms.validate(ms.glm("AHD ~ Age", heart.dropna(subset="Ca")), repeats=2)
    assert found.validations["age"].tidy().equals(alone.tidy())
    assert "aic" not in set(found.tidy()["metric"])
    assert found.estimates["baseline"]["auc"].estimate == pytest.approx(0.5)
    assert found.ranking == ["vessels", "age"] and "clearly better than age" in found.reading
    assert len(found.plot().get_yticklabels()) == len(found.plot("roc").get_legend().texts) == 2


def test_a_plot_can_keep_the_order_given(heart):
    fits = {name: ms.glm(f"AHD ~ {name}", heart) for name in ("Age", "Fbs", "MaxHR")}
    found = ms.compare(fits, repeats=1)
    assert [name.get_text() for name in found.plot().get_yticklabels()] == ["MaxHR", "Age", "Fbs"]
    ax = found.plot("brier", order="given")
    assert [name.get_text() for name in ax.get_yticklabels()] == list(fits)
    assert list(ax.lines[-1].get_xdata()) == [found.estimates[n]["brier"].estimate for n in fits]
    key = found.plot("roc", order="given").get_legend().texts
    assert all(text.get_text().startswith(name) for text, name in zip(key, fits, strict=True))
    with pytest.raises(ms.ModelselError, match="given"):
        found.plot(order="input")


@pytest.mark.parametrize("options", [{"repeats": 2}, {"method": "bootstrap", "resamples": 20}])
def test_differences_are_paired(options, heart):
    one, close = ms.glm("AHD ~ MaxHR", heart), ms.glm("AHD ~ MaxHR + Fbs", heart)
    found = ms.compare({"one": one, "again": one, "close": close}, **options)
    gaps = found.differences.query("metric == 'auc' and reference == 'one'").set_index("model")
    assert gaps.loc["again", ["estimate", "conf_low", "p_value"]].tolist() == [0, 0, 1]
    _, low, high = found.estimates["one"]["auc"]
    assert gaps.eval("conf_high - conf_low")["close"] < (high - low) / 3
    assert "cannot be told apart" in found.reading
    aic = found.tidy().query("metric == 'aic'")["estimate"]
    assert aic.tolist() == [one.aic, one.aic, close.aic]
    assert max(map(len, str(found).splitlines())) <= 80


def test_on_new_data_the_difference_is_delongs(heart):
    fits = {name: ms.glm(f"AHD ~ {name}", heart[:150]) for name in ("Age", "MaxHR")}
    gaps = ms.compare(fits, data=heart[150:]).differences
    first, second = (ms.roc(fit, heart[150:]) for fit in fits.values())
    assert gaps["p_value"][0] == pytest.approx(first.test(second).p_value)


def test_likelihoods_of_different_kinds_are_not_compared(heart):
    fits = {"line": ms.lm("AHD ~ Age", heart), "logistic": ms.glm("AHD ~ Age", heart)}
    found = ms.compare(fits, repeats=1)
    assert found.metric == "auc" and not found.criteria


def test_fits_that_cannot_be_compared(heart):
    fit = ms.glm("AHD ~ Age", heart)
    for other, message in [
        (ms.glm("AHD ~ Age", heart[1:]), "different rows"),
        (ms.glm("AHD ~ Age", heart[::-1].reset_index()), "different rows"),
        (ms.glm("AHD ~ Age", heart, event="No"), "different outcomes"),
        (ms.glm("Sex ~ Age", heart, event="Male"), "different outcomes"),
        (ms.glm("AHD ~ Age", heart, weights="Chol", weight_type="precision"), "different weights"),
        ("AHD ~ Age", "needs a fitted model"),
    ]:
        with pytest.raises(ms.ModelselError, match=message):
            ms.compare({"a": fit, "b": other})
    for fits in ([fit], {"baseline": fit}):
        with pytest.raises(ms.ModelselError, match="name"):
            ms.compare(fits)


def test_learning_curve_ends_at_the_validated_score(heart):
    fit = ms.lm("MaxHR ~ .", heart)
    found = ms.learning_curve(fit, shares=[0.001, 0.2, 1], folds=5, repeats=2)
    small, whole = found.tidy().query("metric == 'rmse'").itertuples()
    assert whole.estimate == ms.validate(fit, folds=5, repeats=2).estimates["rmse"].estimate
    assert small.training < whole.training < whole.estimate < small.estimate
    assert small.n_train == pytest.approx(0.2 * whole.n_train, abs=1)
    assert "resamples failed" in found.notes[0] and "would probably help" in str(found)
    assert found.plot("r2").get_ylabel() == "R²"


def test_bias_and_variance_of_least_squares():
    x = np.linspace(1, 21, 20)
    truth = 10 * np.sin(x) + x
    degrees = {degree: f"y ~ poly(x, {degree})" for degree in (1, 10, 16)}
    found = ms.bias_variance(degrees, lambda x: 10 * np.sin(x) + x, x, noise=3, simulations=300)
    for row in found.tidy().itertuples():
        best = np.polynomial.Chebyshev.fit(x, truth, row.model)(x)
        assert row.squared_bias == pytest.approx(np.mean((best - truth) ** 2), abs=0.05)
        assert row.variance == pytest.approx(9 * (row.model + 1) / 20, rel=0.15)
        assert row.error == pytest.approx(row.squared_bias + row.variance + 9)
    assert "least for model 10" in str(found)
    assert found.plot(xlabel="Degree").get_xlabel() == "Degree"


def test_bias_variance_repeats_a_fits_procedure(heart):
    fits = {"mean": "MaxHR ~ 1", "search": ms.step("MaxHR ~ Age + Chol", heart[:30])}
    parts = ms.bias_variance(fits, lambda age, chol: age, simulations=20).tidy()
    assert parts["squared_bias"].tolist() == pytest.approx(
        [heart["Age"][:30].var(ddof=0), 0], abs=0.02
    )
    with pytest.raises(ms.ModelselError, match="2 arrays"):
        ms.bias_variance(fits, lambda age: age)
    with pytest.raises(ms.ModelselError, match="gaussian"):
        ms.bias_variance({"logistic": ms.glm("AHD ~ Age", heart)}, np.sin)


def test_rounding_error_gives_the_baseline_auc_no_interval():
    fits = {"age": ms.glm("disease ~ Age", ms.datasets.liver().dropna())}
    assert ms.compare(fits, repeats=3).table().rows[-1].cells[:3] == ("baseline", "0.500", "")
