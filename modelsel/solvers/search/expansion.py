"""A likelihood of all candidate columns, to second order around one model's fit.

With information G and s = G b + score, the model of the coefficients m has about the deviance
``constant - s[m]' inv(G[m, m]) s[m]``. For least squares that is exact.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers import criteria
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods import GlmLikelihood, Likelihood, compared, likelihood
from modelsel.solvers.observations import Observations

MOST_DENSE = 3000  # coefficients, where they outnumber the rows
_MANY = 300  # columns, of whose information few rows will be wanted


class Information(Protocol):
    """A symmetric matrix, which may be too large to hold."""

    def rows(self, at: Ints) -> Floats: ...

    def blocks(self, at: Ints) -> Floats:
        """The square block for each row of positions."""


@dataclass(frozen=True, eq=False)
class _Dense:
    matrix: Floats

    def rows(self, at: Ints) -> Floats:
        return self.matrix[at]

    def blocks(self, at: Ints) -> Floats:
        return self.matrix[at[:, :, None], at[:, None]]


@dataclass(frozen=True, eq=False)
class Factored:
    """``root @ root.T`` over the `lengths` of root's rows, a row worked out when first wanted."""

    root: Floats
    lengths: Floats
    known: dict[int, Floats] = field(default_factory=dict)

    def rows(self, at: Ints) -> Floats:
        if new := [each for each in at.tolist() if each not in self.known]:
            rows = self.root[new] @ self.root.T / self.lengths / self.lengths[new, None]
            self.known.update(zip(new, rows, strict=True))
        return np.array([self.known[each] for each in at.tolist()]).reshape(-1, len(self.root))

    def blocks(self, at: Ints) -> Floats:
        if at.shape[1] == 1:  # without copying the rows
            return (np.vecdot(self.root, self.root) / self.lengths**2)[at[..., None]]
        own = self.root[at] / self.lengths[at, None]
        return own @ own.mT


@dataclass(frozen=True, eq=False)
class Expansion:
    """All is in centred columns, divided by `lengths` so that the information's diagonal is 1.

    `pearson` is Pearson's statistic, or None where the family fixes the dispersion.
    """

    objective: Likelihood
    centre: Floats
    lengths: Floats
    information: Information
    coef: Floats
    score: Floats
    deviance: float
    pearson: float | None

    def restated(self, contrasts: Floats) -> Floats:
        """Rows of weights on the data's own coefficients, as weights on these."""
        slots = self.objective.slots
        weights = slots.by_equation(contrasts.T.copy())
        on_leads = slots.sign * weights[:, : slots.lead].sum(axis=1, keepdims=True)
        weights[:, slots.lead :] -= on_leads * self.centre[:, None]
        return weights.reshape(slots.size, -1).T / self.lengths

    def row_scores(self) -> Floats:
        scores = self.objective.row_scores(self.coef / self.lengths)
        scores /= self.lengths
        return scores


def misfit_is_logarithmic(family: Family) -> bool:
    """Whether minus twice the log-likelihood goes as n log(deviance), rather than the deviance."""
    return family.has_dispersion and not family.is_quasi


def expand(family: Family, data: Observations, coef: Floats) -> Expansion | None:
    """Around `coef`, which has 0 for what the model leaves out. None if it would be too large."""
    data = compared(family, data)
    first, slots = int(data.intercept), family.slots(data.intercept, data.x.shape[1])
    centre = first * (data.weights @ data.x) / data.weights.sum()
    z = np.ones((len(data), first + slots.columns), order="F")
    np.subtract(data.x, centre, out=z[:, first:])
    if first:
        z[:, 1:][:, np.ptp(data.x, axis=0) == 0] = 0
    coef = coef.copy()
    slots.leads(coef)[:] += slots.sign * (slots.slopes(coef) @ centre)[:, None]
    objective, is_wide = likelihood(family, data, z), slots.width > len(data)
    information: Information
    if (is_wide or slots.width > _MANY) and type(objective) is GlmLikelihood:
        eta = objective.predictor(coef)
        residuals, weights = family.working(data.y, eta, family.mean(eta), data.weights)
        deviance, score = family.deviance(data.y, family.mean(eta), data.weights), residuals @ z
        root = z.T * np.sqrt(weights)
        lengths = _lengths(np.vecdot(root, root))
        information = Factored(root, lengths)
    elif is_wide and slots.size > MOST_DENSE:
        return None
    else:
        deviance, score, matrix = objective(coef)
        lengths = _lengths(matrix.diagonal())
        information = _Dense(matrix / lengths / lengths[:, None])
    pearson = None
    if family.has_dispersion and family.random:
        pearson = deviance
    elif family.has_dispersion:
        mu = family.mean(objective.predictor(coef))
        pearson = criteria.pearson_dispersion(family, data, mu, 0) * data.response.size
    return Expansion(
        objective, centre, lengths, information, coef * lengths, score / lengths, deviance, pearson
    )


def _lengths(squares: Floats) -> Floats:
    return np.sqrt(np.where(squares > 0, squares, 1))
