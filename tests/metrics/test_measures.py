from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit, log_softmax
from sklearn import metrics

from modelsel.metrics.calibration_curve import smooth_curve
from modelsel.metrics.intervals import wilson
from modelsel.metrics.measures import area, estimate, measure
from modelsel.metrics.ranking import Ranking, auc
from modelsel.metrics.scorecard import Scorecard
from modelsel.resamples import Bootstrap, arrival_times, fold_labels
from tests.support import r_answers

ROWS = st.lists(st.tuples(st.booleans(), st.integers(-4, 4), st.integers(1, 3)), min_size=6)


def card(y, **said):
    return Scorecard(y * 1.0, np.ones(len(y)), np.ones(len(y)), np.arange(len(y)), **said)


def risks(n, seed=0, slope=1.0):
    random = np.random.default_rng(seed)
    odds = random.normal(size=n)
    p = expit(odds)
    return card(random.random(n) < expit(slope * odds), probability=p, score=p)


@given(ROWS)
def test_auc_and_variance_are_those_of_all_pairs(rows):
    y, score, counts = np.array(rows, dtype=float).T
    long_y, long_score = (np.repeat(each, counts.astype(int)) for each in (y, score))
    assume(2 <= long_y.sum() <= len(long_y) - 2)
    pairs = (np.sign(np.subtract.outer(long_score[long_y == 1], long_score[long_y == 0])) + 1) / 2
    variance = sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1))
    for ranking in (Ranking.of(y, score, counts), Ranking.of(long_y, long_score)):
        assert (ranking.auc, ranking.variance) == pytest.approx((pairs.mean(), variance))
    counted = replace(card(y, score=score), weights=counts)
    assert estimate(counted, area(counted)).std_error ** 2 == pytest.approx(variance)


@pytest.mark.parametrize("decimals", [1, 5, 15])
def test_auc_and_variance_of_many_rows_are_those_of_midranks(decimals):
    each = risks(100_000)
    score, is_event = each.score.round(decimals), each.y == 1
    ranks = stats.rankdata(score)
    wins, losses = (
        (ranks[own] - stats.rankdata(score[own])) / (~own).sum() for own in (is_event, ~is_event)
    )
    variance = wins.var(ddof=1) / len(wins) + losses.var(ddof=1) / len(losses)
    ranking = Ranking.of(each.y, score)
    assert (ranking.auc, ranking.variance) == pytest.approx(
        (wins.mean(), variance), rel=1e-12, abs=0
    )


def test_one_class_has_no_auc():
    assert np.isnan(auc(np.ones(3), np.arange(3.0)))


def test_thresholds_tell_neighbouring_floats_apart():
    score = np.array([-np.inf, 1, np.nextafter(1, 2), 1e308, 1.7e308])
    y = np.array([0.0, 0, 1, 0, 1])
    for threshold, sensitivity, _ in zip(*Ranking.of(y, score).curve(), strict=True):
        assert sensitivity == (score >= threshold)[y == 1].mean()


def _of_kind(kind):
    random = np.random.default_rng(1)
    if kind == "binary":
        return risks(300)
    if kind == "number":
        value = random.normal(size=300)
        return card(value + random.normal(size=300), value=value)
    p = random.dirichlet([2, 2, 2], 300)
    y = (p.cumsum(axis=1) < random.random((300, 1))).sum(axis=1)
    return card(y, probability=p, score=p, classes=p.argmax(axis=1) * 1.0)


@pytest.mark.parametrize("kind", ["binary", "number", "classes"])
def test_influence_is_the_derivative_by_weight(kind):
    plain = _of_kind(kind)
    nudged = measure(replace(plain, weights=plain.weights + 1e-4 * (plain.rows == 7)))
    for name, (value, influence) in measure(plain).items():
        # DeLong's variance divides by n - 1, which enlarges the AUC's influence a little.
        tolerance = 1e-2 if name.startswith("auc") else 1e-4
        assert (nudged[name].value - value) / 1e-4 == pytest.approx(influence[7], rel=tolerance)


def test_several_classes_agree_with_scikit_learn():
    each = _of_kind("classes")
    found, y, p = measure(each), each.y, each.probability
    assert found["auc"].value == pytest.approx(metrics.roc_auc_score(y, p, multi_class="ovr"))
    assert found["log_loss"].value == pytest.approx(metrics.log_loss(y, p))
    # scikit-learn 1.6 scores one class at a time.
    briers = (metrics.brier_score_loss(y == k, risks) for k, risks in enumerate(p.T))
    assert found["brier"].value == pytest.approx(sum(briers))


@pytest.mark.parametrize(("power", "absent"), [(1, 9), (0.2, 9), (4, 9), (1, 0)])
def test_the_slope_of_several_classes_maximises_their_likelihood(power, absent):
    each = _of_kind("classes")
    each = each.take(each.y != absent)
    present, y = np.unique(each.y, return_inverse=True)
    logs = log_softmax(power * np.log(each.probability) + [0, 0.5, -0.3], axis=1)
    weights = 1.0 + each.rows % 3

    def loss(coef):
        fitted = log_softmax(coef[0] * logs[:, present.astype(int)] + [0, *coef[1:]], axis=1)
        return -weights @ fitted[np.arange(len(y)), y]

    best = optimize.minimize(loss, np.zeros(len(present)), jac="3-point").x[0]
    found = measure(replace(each, probability=np.exp(logs), weights=weights))
    assert found["slope"].value == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("sureness", [0, 0.3, 0.99, 1])
def test_several_classes_have_no_slope_without_overlap_or_spread(sureness):
    y = np.arange(12) % 3
    p = sureness * np.eye(3)[y] + (1 - sureness) / 3
    assert np.isnan(measure(card(y, probability=p, score=p))["slope"].value)


def test_auc_within_folds_ignores_differences_between_folds():
    y, folds = np.array([0, 0, 1, 0, 1, 1]), np.array([0, 0, 0, 1, 1, 1])
    score = np.array([0.6, 0.6, 0.6, 0.4, 0.4, 0.4])
    assert auc(y * 1.0, score) < 0.4
    within = card(y, score=score, folds=folds, clusters=np.arange(6))
    assert measure(within)["auc"].value == 0.5


@pytest.mark.parametrize("p", [[0.1, 0.2, 0.8, 0.9], [0.5] * 4, [0.0, 0, 1, 1]])
def test_no_slope_without_overlap_or_spread(p):
    p = np.array(p)
    assert np.isnan(measure(card(np.array([0, 0, 1, 1]), probability=p, score=p))["slope"][0])


def test_slope_of_certain_predictions():
    y, p = np.array([0, 0, 0, 1, 1, 1, 1, 0]), np.repeat([0.0, 1.0], 4)
    slope = measure(card(y, probability=p, score=p))["slope"].value
    assert slope == pytest.approx(np.log(3) / np.log(1e15), rel=1e-3)


def test_smooth_curve_finds_the_true_risk():
    curve = smooth_curve(risks(20_000, slope=0.5))
    truth = expit(0.5 * np.log(curve.predicted / (1 - curve.predicted)))
    assert np.abs(curve.observed - truth).max() < 0.02
    assert np.mean((curve.conf_low < truth) & (truth < curve.conf_high)) > 0.8


def test_wilson_is_rs():
    assert wilson(17 / 40, 40)[1:] == pytest.approx(r_answers("assess")["wilson_17_of_40"])


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=12), st.integers(0, 99))
def test_resamples_balance_strata_and_keep_groups_whole(rows, seed):
    strata, groups = np.array(rows).T
    units = np.unique(groups, return_inverse=True)[1]
    assume(units.max() >= 2)
    labels = fold_labels(len(rows), 3, seed, strata=strata)
    for stratum in set(strata):
        assert np.ptp(np.bincount(labels[strata == stratum], minlength=3)) <= 1
    for by_row in (
        fold_labels(len(rows), 3, seed, strata=strata, groups=groups),
        Bootstrap(units, (seed,)).copies(0),
        arrival_times(units, strata, seed),
    ):
        assert len(set(zip(groups, by_row, strict=True))) == len(set(groups))
