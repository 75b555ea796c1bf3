"""The standard errors that the replay moves estimates by, and the directions that they move in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.inference.after_selection.submodels import Fitted
from modelsel.inference.distributions import critical_value
from modelsel.solvers.search.expansion import Expansion

FEWEST_SPARE = 5  # degrees of freedom, for the model of every candidate to be of use


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the rows were drawn. `n` is their number, or the sum of their `frequencies`.

    With `clusters`, or if it `is_robust`, the covariance of the scores comes from the rows' own.
    """

    n: float
    is_robust: bool = False
    clusters: Ints | None = None
    frequencies: Floats | None = None

    @property
    def is_empirical(self) -> bool:
        return self.is_robust or self.clusters is not None


def allowing_for(df: float) -> float:
    """The factor by which a normal 95% interval becomes Student's."""
    return critical_value(0.95, df) / critical_value(0.95, np.inf)


@dataclass(frozen=True, eq=False)
class Errors:
    """For contrasts of `model`'s coefficients, in the units of the `expansion`."""

    expansion: Expansion
    model: Fitted
    sampling: Sampling

    @cached_property
    def own_dispersion(self) -> float:
        pearson, spare = self.expansion.pearson, self.sampling.n - self.model.rank
        return 1.0 if pearson is None else pearson / spare if spare > 0 else np.nan

    @cached_property
    def dispersion(self) -> tuple[float, float]:
        """With its df. A search flatters its own, so this is the full model's, else the null's."""
        expansion, models, n = self.expansion, self.model.among, self.sampling.n
        if expansion.pearson is None:
            return 1.0, np.inf
        if models.size < 2 * n:
            everything = tuple(range(len(models.places)))
            full = models.fit_columns(everything, models.columns(everything))
            left = expansion.pearson - float(full.explained(expansion.score))
            if n - full.rank >= FEWEST_SPARE and left > 0:
                return left / (n - full.rank), n - full.rank
        scores = expansion.coef[self.model.columns] @ self.model.rows
        null = models.fit_columns((), models.base)
        gained = float(self.model.explained(scores) - null.explained(scores))
        return (expansion.pearson + gained) / (n - null.rank), n - null.rank

    @cached_property
    def _score_root(self) -> Floats:
        expansion, sampling = self.expansion, self.sampling
        scores = expansion.row_scores()
        if sampling.clusters is not None:
            return np.column_stack([np.bincount(sampling.clusters, each) for each in scores.T])
        if sampling.frequencies is not None:
            scores /= np.sqrt(sampling.frequencies)[:, None]
        return scores

    def with_scores(self, contrasts: Floats) -> Floats:
        """The covariance of each contrast with the scores, for a dispersion of 1 if modelled."""
        weights = self.model.solve(contrasts)
        if not self.sampling.is_empirical:
            return weights @ self.model.rows
        return (self._score_root[:, self.model.columns] @ weights.T).T @ self._score_root

    def covariance(self, contrasts: Floats) -> Floats:
        return self.model.solve(contrasts) @ self.with_scores(contrasts)[:, self.model.columns].T

    def directions(self, contrasts: Floats) -> Floats:
        """The change in the scores that raises each contrast by 1, and leaves all else be."""
        together = self.with_scores(contrasts)
        variances = np.vecdot(self.model.solve(contrasts), together[:, self.model.columns])
        return together / np.maximum(variances, 1e-300)[:, None]

    def units(self, contrasts: Floats, std_errors: Floats, dfs: Floats) -> Floats:
        """Standard errors that allow for their df. The others are what the fit prints."""
        dispersion, df = self.dispersion
        if not self.sampling.is_empirical:
            return np.sqrt(dispersion * self.model.explained(contrasts)) * allowing_for(df)
        flattery = np.sqrt(max(dispersion / self.own_dispersion, 1)) if self.own_dispersion else 1
        return std_errors * flattery * np.array([allowing_for(each) for each in dfs])
