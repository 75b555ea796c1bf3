"""Replays against the real searches, and the intervals that come of them."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Lasso

import modelsel as ms
from modelsel.inference.after_selection import regions
from modelsel.inference.wald import wald


def after_selection(fit):
    return fit.statistics.after_selection


def study(seed=0, rows=80, signal=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 6)) + rng.normal(size=(rows, 1)) * 0.7
    frame = pd.DataFrame(x * [1, 10, 1, 0.1, 1, 1] + 3, columns=list("abcdeh"))
    frame["f"] = rng.choice(list("pqr"), rows)
    mean = 0.5 * x[:, 0] - 0.3 * x[:, 1] + 0.3 * x[:, 0] * x[:, 1] + 0.7 * (frame.f == "q")
    return frame.assign(y=signal * mean + rng.normal(size=rows))


def intervals(fit, level=0.95):
    return after_selection(fit).inference(wald(fit.coefficients(), level), level)


def design(fit):
    return np.column_stack([np.ones(fit.nobs), fit.own_sample.data.x])


def elastic_net(frame):
    """glmnet divides the ridge by the outcome's spread, whereas a replay holds it fixed."""
    penalty = 0.1 + 0.15 * frame.y.std()
    return ms.lasso("y ~ .", frame, lambdas=penalty, l1_ratio=0.1 / penalty, keep="e").refit()


PRODUCTS, TWINS = "y ~ a * b + a * f + c + d", "y ~ . + I(a + b) + I(2 * c)"
SEARCHES = {
    "forward": lambda d: ms.step("y ~ .", d),
    "backward": lambda d: ms.step(PRODUCTS, d, direction="backward", criterion="bic"),
    "both": lambda d: ms.step(PRODUCTS, d, direction="both", criterion="cp"),
    "kept": lambda d: ms.step("y ~ .", d, keep="e", max_terms=3, criterion="adjr2"),
    "forced drops": lambda d: ms.step("y ~ .", d, direction="backward", max_terms=2),
    "no intercept": lambda d: ms.step("y ~ 0 + a + b + c + d", d, direction="both"),
    "weighted": lambda d: ms.step(
        "y ~ .", d, weights=np.linspace(1, 3, len(d)), weight_type="precision"
    ),
    "aliased forward": lambda d: ms.step(TWINS, d),
    "aliased backward": lambda d: ms.step(TWINS, d, direction="backward"),
    "exhaustive": lambda d: ms.subsets(PRODUCTS, d, criterion="aic"),
    "exhaustive kept": lambda d: ms.subsets("y ~ .", d, criterion="adjr2", keep="e", max_terms=4),
    "forward path": lambda d: ms.subsets("y ~ .", d, method="forward"),
    "backward path": lambda d: ms.subsets(PRODUCTS, d, method="backward", criterion="aic"),
    "forward AICc": lambda d: ms.step("y ~ .", d, criterion="aicc"),
    "both EBIC": lambda d: ms.step("y ~ .", d, direction="both", criterion="ebic"),
    "exhaustive EBIC": lambda d: ms.subsets(PRODUCTS, d, criterion="ebic"),
    "screen and EBIC": lambda d: ms.subsets(
        "y ~ .", d, criterion="ebic", prepare=ms.prep.screen(4)
    ),
    "exhaustive size": lambda d: ms.subsets(PRODUCTS, d).at(3),
    "forward size": lambda d: ms.step("y ~ .", d, criterion="bic").at(4),
    "backward size": lambda d: ms.step("y ~ .", d, direction="backward").at(2),
    "screen": lambda d: ms.lm(PRODUCTS, d, prepare=[ms.prep.screen(3)]),
    "screen and scale": lambda d: ms.lm("y ~ .", d, prepare=[ms.prep.screen(3), ms.prep.scale()]),
    "screen and search": lambda d: ms.step("y ~ .", d, prepare=[ms.prep.screen(4)]),
    "lasso": lambda d: ms.lasso(PRODUCTS, d, lambdas=0.1).refit(),
    "elastic net": elastic_net,
    "MCP": lambda d: ms.lasso("y ~ .", d, penalty="mcp", lambdas=0.15).refit(),
    "swap": lambda d: ms.subsets(PRODUCTS, d, method="swap"),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_a_region_is_where_the_real_search_chooses_alike(name, monkeypatch):
    monkeypatch.setattr(regions, "_SLIGHT", -1)
    frame, search = study(), SEARCHES[name]
    fit = search(frame)
    found, x, weights = after_selection(fit), design(fit), fit.own_sample.data.weights
    x = x[:, -len(found.coefficients) :]
    moves = x @ np.linalg.inv((x.T * weights) @ x)
    moves /= weights @ moves**2
    margin, edges_seen = 0.005, 0
    for (estimate, unit, region, _), move in list(zip(found.coefficients, moves.T, strict=True))[
        1:
    ]:
        z, edges = estimate / unit, region[np.isfinite(region)]
        edges_seen += len(edges)
        for t in np.r_[edges - margin, edges + margin, z - 5, z - 2, z + 3]:
            moved = search(frame.assign(y=frame.y + (t - z) * unit * move))
            assert (moved.terms == fit.terms) == (region.ravel().searchsorted(t) % 2 == 1)
    assert edges_seen


def test_an_adaptive_lassos_region_follows_its_factors(monkeypatch):
    monkeypatch.setattr(regions, "_SLIGHT", -1)
    frame = study().drop(columns="f")
    lasso = ms.lasso("y ~ .", frame, penalty="adaptive", rule="min")
    fit, (_, scale, ridge) = lasso.refit(), lasso.model.estimate.adaptation
    z = frame.iloc[:, :6].apply(stats.zscore).to_numpy()

    def chosen(y):
        hat = z.T @ z / 80 + ridge / frame.y.std(ddof=0) * np.eye(6)
        sizes = np.abs(np.linalg.solve(hat, z.T @ y / 80))
        found = Lasso(lasso.penalty * scale, tol=1e-12, max_iter=100_000).fit(z * sizes, y)
        return frame.columns[:6][found.coef_ != 0].tolist()

    assert chosen(frame.y) == fit.terms
    move = np.linalg.pinv(design(fit))[1]
    estimate, unit, region, _ = after_selection(fit).coefficients[1]
    edge = min(region[np.isfinite(region)], key=lambda edge: abs(edge - estimate / unit))
    shifts = [((edge + step) * unit - estimate) / (move @ move) for step in (-0.02, 0.02)]
    assert sorted(chosen(frame.y + shift * move) == fit.terms for shift in shifts) == [False, True]


def test_design_effects_weigh_each_term_in_an_exhaustive_search():
    frame, effects = study(), np.array([3, 0.5, 1, 0.2, 0.1, 2, 1.5])
    fit = ms.subsets("y ~ .", frame, criterion="aic")
    (rule,) = fit.statistics.selection().rules
    rule = replace(rule, criterion=replace(rule.criterion, effects=effects))
    names, charges = np.array(list("abcdehf")), 2 * effects * [1, 1, 1, 1, 1, 1, 2]

    def score(terms):
        rss = ms.lm("y ~ " + " + ".join(["1", *names[terms]]), frame).deviance
        return len(frame) * np.log(rss) + charges[terms].sum()

    best = min((list(c) for k in range(8) for c in combinations(range(7), k)), key=score)
    choice = replace(fit.statistics.selection(), rules=[rule])._replay.choice
    assert np.flatnonzero(choice).tolist() == best


def test_only_terms_that_bear_on_an_estimate_must_be_chosen_alike():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(400, 5)), columns=list("abcde"))
    frame = frame.assign(b=frame.a + frame.b, d=frame.a + frame.d)
    frame["y"] = frame.a + frame.b + frame.c + rng.normal(size=400)
    fit = ms.step("y ~ .", frame, criterion="bic")
    assert fit.terms == list("abc")
    bearing = fit.statistics.selection()._replay.bearing(np.eye(6)[[1, 3]])
    assert bearing.tolist() == [
        [True, True, False, True, False],
        [False, False, True, False, False],
    ]


def test_clustered_errors_move_the_scores_along_their_own_covariance(monkeypatch):
    monkeypatch.setattr(regions, "_SLIGHT", -1)
    frame = study()
    fit, clusters = ms.step("y ~ a + b + c + d", frame), np.arange(len(frame)) % 16
    selection = fit.statistics.selection()
    found = replace(selection, sampling=selection.sampling._replace(clusters=clusters)).result
    every, x = np.column_stack([np.ones(len(frame)), frame[list("abcd")]]), design(fit)
    residuals, influence = fit.residuals().to_numpy(), np.linalg.pinv(x)[1]
    move = residuals * np.bincount(clusters, residuals * influence)[clusters]
    move = every @ np.linalg.lstsq(every, move)[0] / (influence @ move)
    estimate, unit, region, _ = found.coefficients[1]
    edge = region[np.isfinite(region)][
        np.abs(region[np.isfinite(region)] - estimate / unit).argmin()
    ]
    sides = [frame.y + ((edge + step) * unit - estimate) * move for step in (-0.05, 0.05)]
    alike = [ms.step("y ~ a + b + c + d", frame.assign(y=y)).terms == fit.terms for y in sides]
    assert sorted(alike) == [False, True]


def test_chosen_noise_is_covered():
    found = [intervals(ms.step("y ~ .", study(seed, signal=0))) for seed in range(150)]
    covered = np.concatenate([(each.conf_low * each.conf_high)[1:] <= 0 for each in found])
    assert covered.mean() > 0.93 - 2 * np.sqrt(0.93 * 0.07 / len(covered))


def test_age_only_just_got_into_the_liver_model():
    fit = ms.step("disease ~ .", ms.datasets.liver(), criterion="bic")
    assert intervals(fit).p_value[1] == pytest.approx(0.14, abs=0.02)
    assert after_selection(fit).rivals[0][:2] == ("Direct_Bilirubin", "Total_Bilirubin")


def test_a_kept_term_holds_its_interval_in_the_full_model():
    frame = study()
    fit = ms.step("y ~ .", frame, keep="e", criterion="bic")
    full = wald(ms.lm("y ~ .", frame).coefficients())
    found, at = intervals(fit), 1 + fit.terms.index("e")
    assert found.conf_low[at] <= full.conf_low[5] + 1e-12
    assert found.conf_high[at] >= full.conf_high[5] - 1e-12
    kept = after_selection(fit).coefficients[at].full
    assert kept == pytest.approx((full.estimate[5], full.std_error[5], len(frame) - 9))


def test_a_contrast_of_one_coefficient_is_that_coefficient():
    fit = ms.step(PRODUCTS, study())
    found = fit.statistics.selection().contrast(np.eye(len(fit.coef))[1], 0.9)
    assert np.ravel(found) == pytest.approx(np.array(intervals(fit, 0.9))[:, 1])


def test_a_size_chosen_by_cross_validation_gets_the_outer_bound():
    frame = study()
    fit = ms.subsets("y ~ .", frame, criterion="cv")
    found, full = intervals(fit), ms.lm("y ~ .", frame)
    errors = found.std_error * np.sqrt(full.dispersion / fit.dispersion)
    errors *= stats.t.isf(0.025, full.df_residual) / stats.norm.isf(0.025)
    assert after_selection(fit).reason == "cross_validation"
    assert found.conf_high - found.estimate == pytest.approx(errors * stats.norm.isf(0.005 / 8 / 2))


def test_a_long_replay_gives_way_to_the_outer_bound(monkeypatch):
    monkeypatch.setattr(regions, "_ALLOWANCE", 1e6)
    found = after_selection(ms.subsets("y ~ .", study()))
    assert (found.method, found.reason) == ("outer_bound", "too_long")


@pytest.mark.parametrize("seed", range(5))
def test_a_screen_far_from_linear_is_replayed_from_its_real_tests(seed):
    frame = study(seed, rows=150, signal=5)
    fit = ms.glm("y ~ .", frame.assign(y=frame.y > 1), prepare=[ms.prep.screen(4)])
    replayed = fit.statistics.selection()._replay.choice
    assert set(frame.columns[:-1][replayed]) == set(fit.terms)


def test_components_of_screened_columns_have_no_interval():
    fit = ms.lm("y ~ . - f", study(), prepare=[ms.prep.screen(4), ms.prep.pca(2)])
    assert after_selection(fit).method == "none"
    assert np.isnan(intervals(fit)[3:]).all()


def test_nothing_is_selected_without_a_choice():
    frame = study()
    assert after_selection(ms.lm("y ~ .", frame, prepare=[ms.prep.prune()])) is None
    assert after_selection(ms.lm("y ~ .", frame, prepare=[ms.prep.screen(7)])) is None
    assert after_selection(ms.step("y ~ a + b", frame, keep=["a", "b"])) is None


def wide(frame):
    noise = np.random.default_rng(1).normal(size=(len(frame), 200))
    return frame.join(pd.DataFrame(noise).add_prefix("n"))


def classes(frame):
    return frame.assign(y=pd.qcut(frame.y, 3, labels=list("uvw")).astype(str))


def counts(frame):
    return frame.assign(y=np.exp(frame.y).round())


def separated(frame):
    return frame.assign(y=((frame.y > 0.5) | (frame.f == "q")).astype(int))


AWKWARD = {
    "multinomial": lambda d: ms.step("y ~ .", classes(d)),
    "multinomial lasso": lambda d: ms.lasso("y ~ .", classes(d), lambdas=0.08).refit(),
    "wide multinomial": lambda d: ms.step("y ~ .", wide(classes(d)), max_terms=2),
    "negative binomial": lambda d: ms.step("y ~ .", counts(d), family="negative_binomial"),
    "quasi": lambda d: ms.step("y ~ .", counts(d), family="quasipoisson", criterion="cp"),
    "gamma": lambda d: ms.step("y ~ .", d.assign(y=np.exp(d.y)), family="gamma", link="log"),
    "separated": lambda d: ms.step("y ~ .", separated(d)),
    "aliased": lambda d: ms.step(TWINS, d, keep=["c", "I(2 * c)"]),
    "kept factor": lambda d: ms.step(PRODUCTS, d, keep="f"),
    "wide": lambda d: ms.step("y ~ .", wide(d), max_terms=4, keep="a"),
    "wide lasso": lambda d: ms.lasso("y ~ .", wide(d), lambdas=0.25).refit(),
    "empty": lambda d: ms.step("y ~ h", d, criterion="bic"),
    "empty without an intercept": lambda d: ms.step("y ~ 0 + I(h - 3)", d.assign(y=d.y - 0.5)),
    "recoded": lambda d: ms.step("y ~ 0 + f + cut(a, 3) + b", d),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_just_the_finite_estimates_have_intervals(name):
    fit = AWKWARD[name](study())
    found, plain = intervals(fit), wald(fit.coefficients())
    finite = np.isfinite(plain.estimate)
    assert (np.isfinite(found[3:]) == finite).all()
    assert (found.conf_low <= plain.conf_low)[finite].all()
    whole = fit.effects_shown().term_p
    assert not any(whole[label] < p for label, p in fit.whole_terms.p_values.items())


def test_a_refit_is_the_plain_model_of_whole_terms():
    frame = study()
    lasso = ms.lasso("y ~ .", frame, lambdas=0.15)
    assert np.count_nonzero(lasso.coef[["fq", "fr"]]) == 1
    plain = ms.lm("y ~ " + " + ".join(lasso.terms), frame)
    pd.testing.assert_series_equal(lasso.refit().coef, plain.coef)


def test_validation_repeats_the_lasso_and_the_refit():
    fit = ms.lasso("y ~ .", study(), rule="min").refit()
    again = type(fit).trained(fit.study, fit.procedure.learner, fit.seed)
    pd.testing.assert_series_equal(again.coef, fit.coef)
    ms.validate(fit)
