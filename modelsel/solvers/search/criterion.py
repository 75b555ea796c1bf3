"""What a search minimises."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers import criteria
from modelsel.solvers.search.space import Submodel, Terms

TIE = 1e-7


@dataclass(frozen=True, eq=False)
class Criterion:
    """The `scale` of a misfit, plus the `charge` for a rank, plus the `extra` of the terms.

    It is in the units of AIC, and both functions rise. But for a constant, a linear model's scale
    is `log_rows` times the misfit's logarithm or, if that is 0, the misfit over `dispersion`.

    Among clustered or sampled rows, dividing a term's change in deviance by its design effect (Rao
    and Scott) accepts the same moves as charging it that multiple of the `penalty` for each of its
    coefficients, and the latter can rank whole models. A criterion that `is_extended` also charges
    for the number of ways to choose so many terms from those `n_offered`, beyond those `n_kept`.
    """

    scale: Callable[[Any], Any]
    charge: Callable[[Any], Any]
    log_rows: float
    dispersion: float
    penalty: float
    effects: Floats
    widths: Ints
    is_extended: bool
    n_kept: int
    n_offered: int

    @cached_property
    def surcharges(self) -> Floats:
        """What each of a term's coefficients pays beyond the charge."""
        return self.penalty * (self.effects - 1)

    @cached_property
    def fees(self) -> Floats:
        return self.surcharges * self.widths

    @cached_property
    def by_count(self) -> Floats:
        """The charge for each number of terms."""
        counts = np.arange(len(self.widths) + 2)
        if not self.is_extended:
            return np.zeros(len(counts))
        free = self.n_offered - self.n_kept
        return criteria.multiplicity(free, (counts - self.n_kept).clip(0, free))

    @cached_property
    def has_extras(self) -> bool:
        return self.is_extended or bool(self.fees.any())

    @property
    def first_charge(self) -> float:
        """What the first coefficient to be chosen must gain."""
        return self.penalty + float(self.by_count[self.n_kept + 1])

    def among(self, offered: Terms) -> "Criterion":
        """Where an earlier stage has left only these candidates."""
        return replace(self, n_offered=len(offered)) if self.is_extended else self

    def extra(self, terms: Terms) -> float:
        if not self.has_extras:
            return 0.0
        return float(self.by_count[len(terms)] + self.fees[list(terms)].sum())

    def extra_after(self, terms: Terms, moved: Ints, sign: int) -> Floats:
        """That of the models with one of the `moved` terms more or, for a `sign` of -1, less."""
        change = self.by_count[len(terms) + sign] - self.by_count[len(terms)]
        return self.extra(terms) + change + sign * self.fees[moved]

    def score(self, misfit: Any, rank: Any, extra: Any) -> Any:
        return self.scale(misfit) + self.charge(rank) + extra

    def of(self, model: Submodel) -> float:
        if model.misfit == np.inf:
            return np.inf
        return float(self.score(model.misfit, model.rank, self.extra(model.terms)))
