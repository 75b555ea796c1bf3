"""Cox's partial likelihood at one linear predictor, with Efron's or Breslow's ties.

Each event is a draw from its risk set, with chances in proportion to weight times exp(eta). Efron
takes d tied events as d draws, the k-th from a set in which they have lost k/d of their risk;
Breslow, as one. The formulas are those of Therneau and Grambsch (2000), chapters 3 and 4.
"""

from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.blocks import over_columns, weighted_gram
from modelsel.solvers.survival import kernels
from modelsel.solvers.survival.risk_sets import RiskSets

_WIDEST = 200.0  # a range of linear predictors that one scale can hold, even when squared


class Partial(NamedTuple):
    """`risks` are weights times exp(eta - top). `sums` are those of `kernels.share_out`.

    `observed` is each row's weight times its event, and `expected` times its cumulative hazard.
    """

    sets: RiskSets
    loglik: float
    top: Floats | float
    carry: Floats
    risks: Floats
    early: Floats
    sums: Floats
    observed: Floats
    expected: Floats

    @classmethod
    def at(cls, sets: RiskSets, eta: Floats, *, efron: bool) -> "Partial":
        top, carry, shifted, risks, early = _scaled(sets, eta)
        rows, sums = (*sets.indices, carry, risks, early), np.zeros((5, len(carry) + 1))
        logs = kernels.share_out(*rows, sets.failing, sets.steps[efron], sums)
        sums, loglik = sums[:, :-1].copy(), float(sets.observed @ shifted - logs)
        expected = _exposure(rows, sums[kernels.HAZARD], sums[kernels.LATE_HAZARD])
        return cls(sets, loglik, top, carry, risks, early, sums, sets.observed, expected)

    def weighted_by(self, factors: Floats) -> "Partial":
        """With each set's part in the score and the information times a factor of at least 0."""
        own, sums = np.append(factors, 0)[self.sets.spans.last], self.sums * factors
        expected = self.exposure(sums[kernels.HAZARD], sums[kernels.LATE_HAZARD])
        return self._replace(sums=sums, observed=self.observed * own, expected=expected)

    def exposure(self, rate: Floats, spared: Floats) -> Floats:
        """Each row's risk times its sets' total `rate`, less what its own event `spared` it."""
        return _exposure((*self.sets.indices, self.carry, self.risks, self.early), rate, spared)

    @property
    def residuals(self) -> Floats:
        """Each row's weight times its martingale residual: the score of its linear predictor."""
        return self.observed - self.expected

    def _totals(self, z: Floats, events: Ints | None = None) -> Floats:
        """By column and set, the total of risk times z: of all its rows, and of its events.

        A last 0 stands for no set.
        """
        (last, before, own), totals = (
            self.sets.indices,
            np.zeros((2, z.shape[1], len(self.carry) + 1)),
        )
        rows = last, before, own if events is None else events, self.carry, self.risks, self.early
        columns = np.ascontiguousarray(z.T)

        def add_up(some: slice) -> None:
            kernels.add_up_columns(*rows, columns[some], totals[0, some], totals[1, some])

        over_columns(add_up, *z.shape)
        totals[..., -1] = 0
        return totals

    def information(self, z: Floats) -> Floats:
        """The sum over events of z's covariance in their risk sets."""
        whole, ending = totals = self._totals(z, self.sets.tied_events)
        kernels.root_means(self.sums, totals)
        means = whole @ whole.T
        if len(self.sets.tied_events):
            means += ending @ ending.T
        return weighted_gram(z, np.maximum(self.expected, 0)) - means

    def means(self, z: Floats) -> Floats:
        """By set and column, the mean of z among those at risk."""
        whole, ending = self._totals(z)[..., :-1]
        hazard, late = self.sums[: kernels.SQUARE]
        return ((whole * hazard - ending * late) / np.maximum(self.sets.failing, 1e-300)).T

    def hazard_slopes(self, z: Floats) -> Floats:
        """By set and column, how fast the hazard, on its own scale, falls with a coefficient."""
        whole, ending = self._totals(z)[..., :-1]
        return (whole * self.sums[kernels.SQUARE] - ending * self.sums[kernels.LATE_SQUARE]).T

    def largest_falls(self, changes: Floats) -> Floats:
        """For each row of changes in eta, at least the largest share that a chance loses."""
        return np.ptp(changes, axis=1)

    def row_scores(self, z: Floats) -> Floats:
        """The score residuals, times the rows' weights."""
        square, late, latest = self.sums[kernels.SQUARE :]
        sets, scores = self.sets, z * self.residuals[:, None]
        for at, (whole, ending) in enumerate(zip(*self._totals(z)[..., :-1], strict=True)):
            rate, spared = whole * square - ending * late, whole * late - ending * latest
            scores[:, at] += self.exposure(rate, spared)
        own = self.means(z)[sets.event_sets] * sets.weights[sets.events, None]
        scores[sets.events] -= own  # `means` has any factors of `weighted_by` in it already
        return scores


def logliks(sets: RiskSets, etas: Floats, *, efron: bool) -> Floats:
    """The log-likelihood alone, for each row of linear predictors."""
    sums, found = np.empty((5, len(sets) + 1)), np.empty(len(etas))
    for at, eta in enumerate(etas):
        _, carry, shifted, *risks = _scaled(sets, eta)
        sums[: kernels.SQUARE] = 0
        logs = kernels.share_out(
            *sets.indices, carry, *risks, sets.failing, sets.steps[efron], sums
        )
        found[at] = sets.observed @ shifted - logs
    return found


def _scaled(sets: RiskSets, eta: Floats) -> tuple[Floats | float, Floats, Floats, Floats, Floats]:
    """`top` and `carry` for the sets; for the rows, eta less its top, `risks` and `early`."""
    (last, before, joined), highest = sets.spans, eta.max()
    if highest - eta.min() < _WIDEST:
        risks = np.exp(shifted := eta - highest)
        risks *= sets.weights
        return highest, sets.links, shifted, risks, risks
    kernels.raise_tops(last, joined, eta, top := np.full(len(sets) + 1, -np.inf))
    early = risks = sets.weights * np.exp(shifted := eta - top[last])
    if len(before):
        early = sets.weights * np.exp(np.minimum(eta - top[before], 0))
    return top[:-1], np.exp(np.where(joined, np.diff(top), -np.inf)), shifted, risks, early


def _exposure(rows: tuple[Any, ...], rate: Floats, spared: Floats) -> Floats:
    kernels.expose(*rows, rate, spared, out := np.empty(len(rows[0]) + len(rate) + 1))
    return out[: len(rows[0])]
