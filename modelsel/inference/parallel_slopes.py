"""Compares the logistic regressions at each of an ordinal outcome's cuts.

Brant (1990) fits each to convergence. Taking one Newton step from the ordinal model instead turns
his Wald test into a score test, which keeps its level in small samples.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from modelsel.arrays import Floats, Ints, Mask
from modelsel.inference.curve_tests import ChiSquare, chi_square
from modelsel.inference.sandwich import rao_scott
from modelsel.memory import require_memory
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, regress

_LOGISTIC, _LINEAR = Family("binomial", "logit"), Family("gaussian", "identity")
_LEAST_VARIANCE = 1e-12


class Cut(NamedTuple):
    """A regression of lying above one cut. `chances` are those at which its variance is taken."""

    fit: Solution
    is_lost: Mask
    chances: Floats
    residuals: Floats


def converged_cuts(data: Observations) -> Iterator[Cut]:
    for cut in range(int(data.y.max())):
        is_above = (data.y > cut).astype(float)
        fit = regress(_LOGISTIC, replace(data, response=replace(data.response, y=is_above)))
        chances = _LOGISTIC.mean(fit.predictor(data.x, data.offset))
        is_lost = fit.aliased | (fit.limits != 0) | (not fit.converged)
        yield Cut(fit, is_lost[1:], chances, is_above - chances)


def stepped_cuts(family: Family, data: Observations) -> Iterator[Cut]:
    """One step of reweighted least squares, from the fit of the ordinal `family`."""
    common = regress(family, data)
    is_infinite = common.limits[-data.x.shape[1] :] != 0
    for cut, eta in enumerate(common.predictor(data.x, data.offset).T):
        chances = _LOGISTIC.mean(eta)
        variances = np.maximum(chances * (1 - chances), _LEAST_VARIANCE)
        working = eta + ((data.y > cut) - chances) / variances
        seen = replace(data.response, y=working, weights=data.weights * variances)
        fit = regress(_LINEAR, replace(data, response=seen))
        residuals = variances * (working - fit.predictor(data.x, data.offset))
        yield Cut(fit, fit.aliased[1:] | is_infinite, chances, residuals)


@dataclass(frozen=True, eq=False)
class SlopesByCut:
    """`slopes` has a row for each cut, with NaN where there is no finite estimate.

    `usual` is their covariance under the model, cut by cut. `actual` is that which allows for
    clusters, sampling weights and imputation, where there are any, on `df` degrees of freedom.
    """

    slopes: Floats
    usual: Floats
    actual: Floats | None
    df: float

    @classmethod
    def of(
        cls, data: Observations, fits: Iterator[Cut], clusters: Ints | None, *, is_robust: bool
    ) -> "SlopesByCut":
        (n, p), cuts, seen = data.x.shape, int(data.y.max()), data.response
        require_memory(cuts * p * (2 * n + 4 * cuts * p), "Fitting each cut by itself")
        slopes, pulls = np.empty((cuts, p)), np.empty((cuts, p, n))
        above, residuals = np.empty((2, cuts, n))
        for cut, (fit, is_lost, chances, left) in enumerate(fits):
            slopes[cut] = np.where(is_lost, np.nan, fit.coef[1:])
            above[cut], residuals[cut] = chances, data.weights * left
            pulls[cut] = fit.root[1:] @ fit.whiten(data.x)[0].T
        usual = np.empty((cuts, p, cuts, p))
        for low, high in zip(*np.triu_indices(cuts), strict=True):
            shared = data.weights * above[high] * (1 - above[low])
            usual[low, :, high] = (pulls[low] * shared) @ pulls[high].T
            usual[high, :, low] = usual[low, :, high].T
        found = cls(slopes, usual.reshape(cuts * p, -1), None, seen.size - 1.0)
        if not is_robust:
            return found
        moves = (pulls * residuals[:, None]).reshape(cuts * p, n)
        if clusters is not None:
            moves = np.array([np.bincount(clusters, each) for each in moves])
        units = moves.shape[1]
        return replace(found, actual=moves @ moves.T * units / (units - 1), df=units - 1.0)

    @classmethod
    def pooled(cls, copies: Sequence["SlopesByCut"]) -> "SlopesByCut":
        """By Rubin's rules, if there are several imputations."""
        if (m := len(copies)) == 1:
            return copies[0]
        slopes = np.array([each.slopes for each in copies])
        gaps = np.nan_to_num(slopes - slopes.mean(axis=0)).reshape(m, -1)
        within = np.mean([c.usual if c.actual is None else c.actual for c in copies], axis=0)
        actual = within + gaps.T @ gaps * (1 + 1 / m) / (m - 1)
        usual = np.mean([each.usual for each in copies], axis=0)
        return cls(slopes.mean(axis=0), usual, actual, copies[0].df)

    @property
    def std_errors(self) -> Floats:
        variances = (self.usual if self.actual is None else self.actual).diagonal()
        return np.sqrt(variances).reshape(self.slopes.shape) + 0 * self.slopes

    def test(self, columns: Ints) -> ChiSquare:
        """That each of these columns has one slope, at all cuts where it has any."""
        places = np.arange(self.slopes.size).reshape(self.slopes.shape)
        known = [places[np.isfinite(self.slopes[:, at]), at] for at in columns]
        contrasts = block_diag(*(np.diff(np.eye(len(each)), axis=0) for each in known))
        if not contrasts.size:
            return ChiSquare(np.nan, 0, np.nan)
        at = np.concatenate(known)
        usual = contrasts @ self.usual[np.ix_(at, at)] @ contrasts.T
        found = chi_square(contrasts @ self.slopes.ravel()[at], usual)
        if self.actual is None:
            return found
        ratio = np.linalg.solve(usual, contrasts @ self.actual[np.ix_(at, at)] @ contrasts.T)
        f, p_value = rao_scott(found.statistic, np.linalg.eigvals(ratio).real.clip(0), self.df)
        return ChiSquare(f * found.df, found.df, p_value)
