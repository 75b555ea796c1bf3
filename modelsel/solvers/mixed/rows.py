"""The likelihood of single rows, given their groups' effects."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats

_LARGEST = 300.0  # a linear predictor whose exponential can still be squared


class RowTerms(NamedTuple):
    """The log-likelihood, its slope in the linear predictor, and minus its second derivative."""

    loglik: Floats
    score: Floats
    curvature: Floats


@dataclass(frozen=True, eq=False)
class Rows:
    """Normal rows for the identity link, Poisson for the log, and otherwise binomial.

    A linear predictor may have a further first axis, for the nodes of a quadrature.
    """

    link: str
    y: Floats
    weights: Floats

    @cached_property
    def _base(self) -> tuple[Floats, Floats]:
        """A count that is not 0, against which to take logarithms that cancel nothing."""
        base = np.maximum(self.y, 1)
        return base, np.log(base)

    @cached_property
    def saturated(self) -> float:
        """The most that `at` can give as the sum of its log-likelihoods."""
        if self.link in ("identity", "log"):
            return 0.0
        return -float(self.weights @ (special.entr(self.y) + special.entr(1 - self.y)))

    def at(self, eta: Floats) -> RowTerms:
        y = self.y
        if self.link == "identity":
            terms = -((y - eta) ** 2) / 2, y - eta, np.ones_like(eta)
        elif self.link == "log":
            (base, log_base), eta = self._base, np.minimum(eta, _LARGEST)
            mu, excess = np.exp(eta), eta - log_base
            terms = y * excess - base * np.expm1(excess) - (base - y), y - mu, mu
        elif self.link == "logit":
            eta = np.minimum(eta, _LARGEST)
            odds = np.exp(eta)
            total = 1 + odds
            mu = odds / total
            terms = y * eta - np.log(total), y - mu, mu / total
        else:
            terms = y * self._of_event(eta) + (1 - y) * self._of_other(eta)  # type: ignore[assignment]
        return RowTerms(*(terms if self._is_unweighted else (self.weights * x for x in terms)))

    @cached_property
    def _is_unweighted(self) -> bool:
        return bool((self.weights == 1).all())

    def expected(self, eta: Floats, found: RowTerms) -> tuple[Floats, Floats]:
        """The expected curvature, and its slope in the linear predictor."""
        if self.link == "logit":
            return found.curvature, -found.curvature * np.tanh(eta / 2)
        if self.link in ("identity", "log"):
            return found.curvature, found.curvature * (self.link == "log")
        (_, up, up_bend), (_, down, down_bend) = self._of_event(eta), self._of_other(eta)
        return -self.weights * up * down, self.weights * (up_bend * down + up * down_bend)

    def _of_event(self, eta: Floats) -> Floats:
        """The three terms of one event, for the probit and complementary log-log links."""
        if self.link == "probit":
            loglik = special.log_ndtr(eta)
            score = np.exp(-(eta**2) / 2 - loglik) / np.sqrt(2 * np.pi)
            return np.array([loglik, score, score * (eta + score)])
        rate = np.exp(np.clip(eta, -_LARGEST, np.log(_LARGEST)))
        score = rate / np.expm1(rate)
        return np.array([np.log(-np.expm1(-rate)), score, score * (rate + score - 1)])

    def _of_other(self, eta: Floats) -> Floats:
        if self.link == "probit":
            loglik, score, curvature = self._of_event(-eta)
            return np.array([loglik, -score, curvature])
        rate = np.exp(np.minimum(eta, _LARGEST))
        return np.array([-rate, -rate, rate])
