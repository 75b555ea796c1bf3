"""A kind of outcome that the package has never seen gets its verbs through the seams alone.

It is the order of some times: Cox's model without ties or censoring. PHReg has the answers.
"""

from functools import partial
from itertools import combinations
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

import modelsel as ms
from modelsel.outcomes.kind import EffectScale, Kind
from modelsel.outcomes.table import KINDS
from modelsel.solvers import families
from modelsel.solvers.likelihoods import LIKELIHOODS, Likelihood
from modelsel.solvers.newton import Point
from modelsel.solvers.observations import Response


class PartialLikelihood(Likelihood):
    def _risk_sets(self, coef):
        """Each row's chance of being the one to fail, at each failure."""
        y = self.data.y
        risks = (y >= y[:, None]) * np.exp(self.predictor(coef))
        return risks / risks.sum(axis=1, keepdims=True)

    def __call__(self, coef):
        chances, z = self._risk_sets(coef), self.z
        means = chances @ z
        information = (z.T * chances.sum(axis=0)) @ z - means.T @ means
        return Point(-2 * np.log(chances.diagonal()).sum(), (z - means).sum(axis=0), information)

    def row_scores(self, coef):
        chances, z = self._risk_sets(coef), self.z
        means = chances @ z
        return z - means - z * chances.sum(axis=0)[:, None] + chances.T @ means

    @property
    def loglik(self):
        return lambda deviance: -deviance / 2


class Time(Kind):
    scales: ClassVar = {"log": EffectScale("Hazard ratio", "hazard", True)}
    tallied = ("Rows",)

    def encode(self, left, prior):
        return Response(left[0], prior)

    def tally(self, seen):
        return [np.ones(len(seen.y))]

    def target(self, name, scale, equation):
        return f"the hazard of {name}"

    def inverse_link(self, predictors):
        return ["Relative hazard = exp(LP)"]

    def baseline(self, *_, **__):
        raise ms.ModelselError("Times cannot be judged yet.")

    scorecard = baseline


@pytest.fixture
def data(monkeypatch):
    monkeypatch.setitem(families._FAMILIES, "ranks", ("Poisson", ("log",)))
    monkeypatch.setitem(LIKELIHOODS, "ranks", PartialLikelihood)
    monkeypatch.setitem(KINDS, "ranks", (Time, Time))
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(80, 4)), columns=list("abcd"))
    return frame.assign(time=random.exponential(np.exp(0.6 * frame["b"] - frame["a"])))


def oracle(data, terms):
    return PHReg(data["time"], data[list(terms)]).fit()


def test_estimates_and_every_kind_of_interval(data):
    fit, known = ms.glm("time ~ 0 + a + b", data, family="ranks"), oracle(data, "ab")
    assert_allclose(fit.tidy()[["estimate", "std_error"]].T, [known.params, known.bse], 1e-7)
    assert_allclose(fit.loglik, known.llf)
    scores = np.nan_to_num(known.score_residuals) @ known.cov_params()
    assert_allclose(fit.tidy(robust="HC0")["std_error"], np.linalg.norm(scores, axis=0), 1e-6)
    dropped = [2 * (known.llf - oracle(data, other).llf) for other in "ba"]
    assert_allclose(fit.tidy(ci="profile")["p_value"], stats.chi2.sf(dropped, 1), 1e-6)
    assert_allclose(ms.anova(fit).tidy()["statistic"], dropped, 1e-7)


@pytest.mark.parametrize("search", [ms.step, ms.subsets, partial(ms.subsets, method="swap")])
def test_searches(search, data):
    models = [each for size in range(1, 5) for each in combinations("abcd", size)]
    best = min(models, key=lambda terms: len(terms) - oracle(data, terms).llf)
    assert search("time ~ 0 + .", data, family="ranks", criterion="aic").terms == list(best)


def test_tables_sentences_and_files(data, tmp_path):
    fit = ms.glm("time ~ 0 + a + b", data, family="ranks")
    assert "Hazard ratio" in str(fit) and "times the hazard of time" in fit.explain()
    assert str(ms.load(ms.save(fit, tmp_path / "model.json"))) == str(fit)
    assert "Relative hazard = exp(LP)" in ms.report(fit, tmp_path / "r.html").read_text("utf-8")


def test_what_it_does_not_list_is_refused(data):
    def fitted(function=ms.glm, formula="time ~ 0 + a + b", **options):
        return function(formula, data, family="ranks", **options)

    fit = fitted()
    for verb in [
        fit.summary,
        fit.residuals,
        lambda: fit.statsmodels,
        lambda: fit.predict(interval="confidence"),
        lambda: fit.tidy(robust="HC3"),
        *(lambda kind=kind: fit.plot(kind) for kind in ("effect", "diagnostics", "boundary")),
        lambda: fitted(formula="time ~ 0 + a + offset(b)"),
        lambda: fitted(prepare=ms.prep.screen(1)),
        lambda: fitted(prepare=ms.prep.balance()),
        lambda: fitted(ms.lasso),
        lambda: fitted(ms.learn, learner="forest"),
    ]:
        with pytest.raises(ms.ModelselError):
            verb()


def test_a_family_without_a_kind_is_an_error(data, monkeypatch):
    monkeypatch.delitem(KINDS, "ranks")
    with pytest.raises(ms.ModelselError, match="No kind of outcome is known for the ranks family"):
        ms.glm("time ~ 0 + a", data, family="ranks")
