"""The standard errors that the replay moves estimates by, and the directions that they move in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.inference.distributions import critical_value
from modelsel.solvers.imputation.pooled import between_scores
from modelsel.solvers.search.expansion import Expansion
from modelsel.solvers.search.submodels import Fitted

FEWEST_SPARE = 5  # degrees of freedom, for the model of every candidate to be of use


class Sampling(NamedTuple):
    """How the rows were drawn. `n` is their number, or the sum of their `frequencies`.

    With `clusters`, or if it `is_robust`, the covariance of the scores comes from the rows' own.
    Several imputed `copies` add the covariance between theirs.
    """

    n: float
    is_robust: bool = False
    clusters: Ints | None = None
    frequencies: Floats | None = None
    copies: int = 1

    @property
    def has_sandwich(self) -> bool:
        return self.is_robust or self.clusters is not None

    @property
    def is_empirical(self) -> bool:
        return self.has_sandwich or self.copies > 1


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
        """Rows whose cross-products are the part of the scores' covariance that is not modelled."""
        scores, (_, _, clusters, frequencies, copies) = self.expansion.row_scores(), self.sampling
        between = between_scores(scores, copies) if copies > 1 else scores[:0]
        if not self.sampling.has_sandwich:
            return between
        if clusters is not None:
            units = (np.arange(copies)[:, None] * (clusters.max() + 1) + clusters).ravel()
            scores = np.column_stack([np.bincount(units, each) for each in scores.T])
        elif frequencies is not None and copies == 1:
            scores /= np.sqrt(frequencies)[:, None]
        return np.vstack([scores * np.sqrt(copies), between]) if copies > 1 else scores

    def with_scores(self, contrasts: Floats) -> Floats:
        """The covariance of each contrast with the scores, for a dispersion of 1 if modelled."""
        weights = self.model.solve(contrasts)
        if not self.sampling.is_empirical:
            return weights @ self.model.rows
        seen = (self._score_root[:, self.model.columns] @ weights.T).T @ self._score_root
        if self.sampling.has_sandwich:
            return seen
        return seen + weights @ self.model.rows * self.own_dispersion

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
        if not (self.sampling.is_empirical or self.expansion.objective.family.random):
            return np.sqrt(dispersion * self.model.explained(contrasts)) * allowing_for(df)
        flattery = np.sqrt(max(dispersion / self.own_dispersion, 1)) if self.own_dispersion else 1
        return std_errors * flattery * np.array([allowing_for(each) for each in dfs])
