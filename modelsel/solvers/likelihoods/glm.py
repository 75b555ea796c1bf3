"""The likelihoods of generalised linear models, in which each row counts by itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Mask
from modelsel.solvers import criteria
from modelsel.solvers.blocks import block_gram, over_blocks, weighted_gram
from modelsel.solvers.counts import Counts, half_deviances
from modelsel.solvers.likelihoods.base import NEAR_LIMIT, Likelihood
from modelsel.solvers.newton import Point, cholesky, inverse_root, solve

_NUDGE = 1e-5  # standard errors


class GlmLikelihood(Likelihood):
    """The deviance of a generalised linear model, with Fisher's expected information."""

    def __call__(self, coef: Floats) -> Point:
        return reduce(_added, over_blocks(partial(self._in_block, coef), len(self.z), len(coef)))

    def _in_block(self, coef: Floats, rows: slice) -> Point:
        z, y, weights = self.z[rows], self.data.y[rows], self.data.weights[rows]
        eta = z @ coef + self.data.offset[rows]
        mu = self.family.inverse_link(eta)
        if not self.family.admits(eta, mu):
            return Point(np.inf, np.zeros(len(coef)), np.zeros((len(coef), len(coef))))
        scores, information = self.family.working(y, eta, mu, weights)
        return Point(self.family.deviance(y, mu, weights), scores @ z, block_gram(z, information))

    def row_scores(self, coef: Floats) -> Floats:
        eta = self.predictor(coef)
        scores = self.family.working(self.data.y, eta, self.family.mean(eta), self.data.weights)[0]
        return self.z * scores[:, None]

    @property
    def loglik(self) -> Callable[[Any], Any]:
        return criteria.glm_loglik(self.family, self.data)

    def is_on_edge(self, coef: Floats) -> bool:
        family = self.family
        return not family.is_canonical and family.touches_edge(family.mean(self.predictor(coef)))

    def constraints(self, z: Floats, coef: Floats) -> tuple[Floats, Mask]:
        family, y = self.family, self.data.y
        left = np.abs(y - family.mean(self.predictor(coef))) * self._lightness
        rising = (y == 1) & (family.is_binomial and family.link != "log")
        return z * np.where(rising, 1.0, -1.0)[:, None], (rising | (y == 0)) & (left < NEAR_LIMIT)

    @property
    def _lightness(self) -> Floats:
        return np.minimum(self.data.weights / self.data.weights.mean(), 1)

    def starts(self) -> list[Floats]:
        """A scoring step from means near the outcome, then the model with no slopes."""
        family, y, weights = self.family, self.data.y, self.data.weights
        flat = np.zeros(self.z.shape[1])
        with np.errstate(all="ignore"):
            mu = (y + (0.5 if family.is_binomial else y.mean())) / 2
            eta = family.linked(mu)
            scores, information = family.working(y, eta, mu, weights)
            target = (scores + information * (eta - self.data.offset)) @ self.z
            scored = solve(weighted_gram(self.z, information), target)
            if self.data.intercept:
                flat[0] = family.linked(weights @ y / weights.sum()) - self.data.offset.mean()
        return [scored, flat]


def _added(one: Point, other: Point) -> Point:
    return Point(*map(add, one, other))


class MultinomialLikelihood(GlmLikelihood):
    """Logits of each class against the first. Coefficients run class by class."""

    def _in_block(self, coef: Floats, rows: slice) -> Point:
        z, y, weights = self.z[rows], self.data.y[rows], self.data.weights[rows]
        count, width = self.family.n_equations, z.shape[1]
        mu = self.family.mean((coef.reshape(count, width) @ z.T).T)
        means = mu.T[1:]
        score = (((y == np.arange(1, count + 1)[:, None]) - means) * weights) @ z
        spread = ((means * np.sqrt(weights))[:, None] * z.T).reshape(len(coef), len(z))
        information = np.empty((len(coef), len(coef)))
        for k, mean in enumerate(means):
            own, earlier = slice(k * width, (k + 1) * width), slice(k * width)
            information[own, own] = block_gram(z, weights * mean * (1 - mean))
            information[own, earlier] = -np.dot(spread[own], spread[earlier].T)
            information[earlier, own] = information[own, earlier].T
        return Point(self.family.deviance(y, mu, weights), score.ravel(), information)

    def row_scores(self, coef: Floats) -> Floats:
        happened = self.data.y[:, None] == np.arange(self.family.n_classes)
        residual = happened - self.family.mean(self.predictor(coef))
        scores = residual[:, 1:, None] * (self.z * self.data.weights[:, None])[:, None]
        return scores.reshape(len(scores), -1)

    def constraints(self, z: Floats, coef: Floats) -> tuple[Floats, Mask]:
        y, mu = self.data.y, self.family.mean(self.predictor(coef))
        rows, rivals = np.nonzero(y[:, None] != np.arange(self.family.n_classes))
        codes = np.eye(self.family.n_classes)[:, 1:]
        contrasts = codes[y[rows].astype(np.intp)] - codes[rivals]
        constraints = (contrasts[:, :, None] * z[rows][:, None, :]).reshape(len(rows), -1)
        return constraints, mu[rows, rivals] * self._lightness[rows] < NEAR_LIMIT

    def predictor(self, coef: Floats) -> Floats:
        return self.z @ coef.reshape(self.family.n_equations, -1).T

    def reach(self, step: Floats) -> float:
        return float(np.abs(self.predictor(step)).max())

    def starts(self) -> list[Floats]:
        coef = np.zeros((self.family.n_equations, self.z.shape[1]))
        if self.data.intercept:
            totals = np.bincount(
                self.data.y.astype(np.intp), self.data.weights, self.family.n_classes
            )
            totals = np.maximum(totals, 1e-3 * self.data.weights.min())
            coef[:, 0] = np.log(totals[1:] / totals[0])
        return [coef.ravel()]


@dataclass(frozen=True, eq=False)
class FirthLikelihood(GlmLikelihood):
    """The logistic deviance less log det(information), after Firth (1993), Biometrika 80, 27.

    Its score is the ordinary one for data in which each row gains half its leverage as an
    event and half as a non-event. The information is that of those augmented data.
    """

    # If given, the information is instead this matrix in the units of the unpenalised one.
    shape: Floats | None = None
    drift_weight = 0.0

    def __call__(self, coef: Floats) -> Point:
        deviance, score, information = super().__call__(coef)
        factor = cholesky(information)
        root = lapack.dtrtri(factor)[0]

        def augmentation(rows: slice) -> Point:
            z = self.z[rows]
            mu = self.family.mean(z @ coef + self.data.offset[rows])
            variance, whitened = mu * (1 - mu), root.T @ z.T
            leverage = (
                self.data.weights[rows] * variance * np.einsum("ij,ij->j", whitened, whitened)
            )
            gain = block_gram(z, leverage * variance) if self.shape is None else np.zeros(1)
            return Point(0.0, (leverage * (0.5 - mu)) @ z, gain)

        if self.shape is not None:
            information = factor.T @ self.shape @ factor
        penalised = Point(deviance + 2 * np.log(root.diagonal()).sum(), score, information)
        return reduce(_added, over_blocks(augmentation, *self.z.shape), penalised)

    def near(self, coef: Floats) -> "FirthLikelihood":
        """The penalty's own curvature has no cheap formula, so it is measured here, once."""
        plain = replace(self, shape=np.eye(len(coef)))
        _, score, information = plain(coef)
        root = inverse_root(information)
        falls = np.array([score - plain(coef + _NUDGE * axis).score for axis in root.T]) @ root
        return replace(self, shape=(falls + falls.T) / (2 * _NUDGE))


@dataclass(frozen=True, eq=False)
class ThetaLikelihood:
    """Minus twice a negative binomial log-likelihood, with the log link and observed information.

    The last coefficient is log(theta). It is not convex in that, so a start must be near.
    """

    z: Floats
    offset: Floats
    counts: Counts

    def __call__(self, coef: Floats) -> Point:
        z, counts, y = self.z, self.counts, self.counts.y
        mu, theta = np.exp(z @ coef[:-1] + self.offset), np.exp(coef[-1])
        loglik = counts.saturated(theta) - float(counts.weights @ half_deviances(y, mu, theta))
        ratio, share = counts.weights * theta / (mu + theta), mu / (mu + theta)
        residual, slope = ratio * (y - mu), theta * counts.score(theta, mu)
        information = np.empty((len(coef), len(coef)))
        information[:-1, :-1] = (z.T * (ratio * share * (y + theta))) @ z
        information[-1, :-1] = information[:-1, -1] = -(residual * share) @ z
        information[-1, -1] = theta**2 * counts.information(theta, mu) - slope
        return Point(-2 * loglik, np.append(residual @ z, slope), information)

    def reach(self, step: Floats) -> float:
        return float(np.abs(self.z @ step[:-1]).max())
