"""Brant's (1990) comparison of the logistic regressions at each of an ordinal outcome's cuts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from modelsel.arrays import Floats, Ints
from modelsel.inference.curve_tests import ChiSquare, chi_square
from modelsel.inference.sandwich import rao_scott
from modelsel.memory import require_memory
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import regress

_LOGISTIC = Family("binomial", "logit")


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
    def of(cls, data: Observations, clusters: Ints | None, *, is_robust: bool) -> "SlopesByCut":
        (n, p), cuts, seen = data.x.shape, int(data.y.max()), data.response
        require_memory(cuts * p * (2 * n + 4 * cuts * p), "Fitting each cut by itself")
        slopes, above, pulls = np.empty((cuts, p)), np.empty((cuts, n)), np.empty((cuts, p, n))
        for cut in range(cuts):
            halved = replace(seen, y=(data.y > cut).astype(float))
            fit = regress(_LOGISTIC, replace(data, response=halved))
            is_lost = fit.aliased | (fit.limits != 0) | (not fit.converged)
            slopes[cut] = np.where(is_lost, np.nan, fit.coef)[1:]
            above[cut] = _LOGISTIC.mean(fit.predictor(data.x, data.offset))
            pulls[cut] = fit.root[1:] @ fit.whiten(data.x)[0].T
        usual = np.empty((cuts, p, cuts, p))
        for low, high in zip(*np.triu_indices(cuts), strict=True):
            shared = data.weights * above[high] * (1 - above[low])
            usual[low, :, high] = (pulls[low] * shared) @ pulls[high].T
            usual[high, :, low] = usual[low, :, high].T
        found = cls(slopes, usual.reshape(cuts * p, -1), None, seen.size - 1.0)
        if not is_robust:
            return found
        residuals = data.weights * ((data.y > np.arange(cuts)[:, None]) - above)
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
