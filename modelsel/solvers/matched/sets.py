"""The exact conditional likelihood of matched sets.

Given that a set has m cases, the chance of any m rows being those is in proportion to the product
of their odds. Going through the rows in turn, with k cases still to find, is a Markov chain whose
steps come from the recursion of Gail, Lubin and Rubinstein (1981). A set of n rows takes n m steps.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.solvers.blocks import weighted_gram
from modelsel.solvers.observations import Response
from modelsel.solvers.survival.risk_sets import stratum_codes

MOST_STEPS = 20_000_000  # in one set
_WIDEST = 300.0  # log odds whose ratios cannot overflow
_COST_OF_A_STEP, _BETWEEN_INTERRUPTS = 4, 1 << 27  # in multiplications


@dataclass(frozen=True, eq=False)
class MatchedSets:
    """Those with both a case and a control: no other says anything. Each imputed copy has its own.

    `codes` numbers each row's set, or is -1. Set s has the rows ``order[starts[s]:starts[s + 1]]``,
    which share its weight.
    """

    seen: Response
    codes: Ints
    order: Ints
    starts: Ints
    cases: Ints

    @classmethod
    def of(cls, seen: Response) -> "MatchedSets":
        strata = stratum_codes(seen)
        assert strata is not None
        sizes, cases = np.bincount(strata), np.bincount(strata, seen.y).astype(np.intp)
        counts = (cases > 0) & (cases < sizes)
        codes = np.where(counts, counts.cumsum() - 1, -1)[strata]
        sizes, cases = sizes[counts], cases[counts]
        if (sizes * cases).max(initial=0) > MOST_STEPS:
            raise ModelselError(
                f"A set of {sizes[(sizes * cases).argmax()]:,} rows is too large for the exact "
                "conditional likelihood: so large a set can have its own intercept, by factor()."
            )
        order = codes.argsort(kind="stable")[np.count_nonzero(codes < 0) :]
        return cls(seen, codes, order, np.append(0, sizes.cumsum()), cases)

    def __len__(self) -> int:
        return len(self.cases)

    @cached_property
    def firsts(self) -> Ints:
        """Each set's first row."""
        return self.order[self.starts[:-1]]

    def totals(self, values: Floats) -> Floats:
        """Over each set's rows, which run along the first axis."""
        return np.add.reduceat(values[self.order], self.starts[:-1])

    def at(self, eta: Floats) -> "Conditional":
        return Conditional(self, eta, *self.walk(eta, np.empty((len(eta), 0)))[:2])

    def walk(self, eta: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
        """What `kernels.walk` finds."""
        from modelsel.solvers.matched.kernels import walk

        found = np.empty(len(self)), self.seen.y.copy(), np.zeros(z.shape)
        steps = np.diff(self.starts) * (self.cases + 1)
        cells = np.empty(steps.max(initial=0))
        eta = eta - self._pivots(eta)
        excess = eta - (within := eta.clip(-_WIDEST, _WIDEST))
        given = [np.require(each, float, ("C", "W")) for each in (self.seen.y, np.exp(within), z)]
        batches = steps.cumsum() * (z.shape[1] + _COST_OF_A_STEP) // _BETWEEN_INTERRUPTS
        for first, end in pairwise([0, *np.flatnonzero(np.diff(batches)) + 1, len(self)]):
            sets = self.starts[first : end + 1], self.cases[first:end]
            walk(self.order, *sets, *given, cells, found[0][first:end], *found[1:])
        if excess.any():  # Such a row is certain to be a case, or not to be one.
            found[0][:] += self.totals((self.seen.y - (excess > 0)) * excess)
        return found

    def _pivots(self, eta: Floats) -> Floats | float:
        """What to measure eta from: over a wide range, that of each set's last likely case."""
        if np.ptp(eta) < _WIDEST:
            return float(eta.max())
        ranked = self.order[np.lexsort((-eta[self.order], self.codes[self.order]))]
        return np.append(eta[ranked[self.starts[:-1] + self.cases - 1]], 0)[self.codes]


@dataclass(frozen=True, eq=False)
class Conditional:
    """At one linear predictor: each set's log-likelihood, and each row's chance of being a case."""

    sets: MatchedSets
    eta: Floats
    logliks: Floats
    chances: Floats

    @cached_property
    def loglik(self) -> float:
        return float(self.sets.seen.weights[self.sets.firsts] @ self.logliks)

    @property
    def residuals(self) -> Floats:
        """The score of each row's linear predictor."""
        return self.sets.seen.weights * (self.sets.seen.y - self.chances)

    def information(self, z: Floats) -> Floats:
        """The covariance of the cases' total of z, summed over sets."""
        weights = self.sets.seen.weights
        between = (z.T * weights) @ self.sets.walk(self.eta, z)[2]
        own = weights * np.maximum(self.chances * (1 - self.chances), 0)
        return weighted_gram(z, own) + between + between.T

    def largest_falls(self, changes: Floats) -> Floats:
        """For each row of changes in eta, at least the largest share that a chance loses."""
        sets = self.sets
        least = np.minimum.reduceat(changes.T[sets.order], sets.starts[:-1])
        expected = sets.totals((changes * self.chances).T)
        return (expected - sets.cases[:, None] * least).max(axis=0)
