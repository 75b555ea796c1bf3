"""The models that a search may visit, and what it asks of whatever fits them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from modelsel.arrays import Floats, Ints, Mask

Terms = tuple[int, ...]


class Submodel(NamedTuple):
    """One model, with its terms in order of entry.

    `misfit` is what a fit minimises: the deviance or, where each model has its own theta, minus
    twice the log-likelihood. It is infinite if the fit failed. `has_aliases` warns that some
    term may add no coefficient. `state` is the scorer's own.
    """

    terms: Terms
    misfit: float
    deviance: float
    rank: int
    has_aliases: bool
    state: Any = None

    def bare(self) -> "Submodel":
        """Without the scorer's arrays, for keeping."""
        return Submodel(*self[:-1])

    def matches(self, other: "Submodel") -> bool:
        """Whether a model with one term more or less is the same model.

        Equal ranks are not proof: dropping a term can change how R codes the others.
        """
        alike = math.isclose(self.misfit, other.misfit, rel_tol=1e-6, abs_tol=1e-6)
        return alike and self.rank == other.rank


class Prices(NamedTuple):
    """For each move, numbers that its model's misfit and rank cannot fall below."""

    misfit: Floats
    rank: Ints


class Scorer(Protocol):
    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        """The exact fit. `near` is a model with fewer or more of these terms, to start from."""

    def price_additions(self, model: Submodel, terms: Ints) -> Prices: ...

    def price_drops(self, model: Submodel, terms: Ints) -> Prices: ...


@dataclass(frozen=True, eq=False)
class Scope:
    """The rules of a search.

    `margins` lists for each term the terms that it contains, and `widths` the most coefficients
    that it adds to the `base` that every model has. `keep` includes its own margins. A model with
    more than `max_rank` coefficients, or less deviance than `min_deviance`, fits too well to be
    believed. Given a `size`, only a model with that many terms can be chosen.
    """

    margins: tuple[Terms, ...]
    widths: Ints
    base: int
    keep: Terms
    max_terms: int
    max_rank: int
    min_deviance: float
    size: int | None = None

    @property
    def everything(self) -> Terms:
        return tuple(range(len(self.margins)))

    @cached_property
    def useful(self) -> Terms:
        """The kept terms, and those that a search can reach by adding coefficients."""
        empty = set((self.widths == 0).nonzero()[0].tolist()).difference(self.keep)
        if not empty:
            return self.everything
        return tuple(t for t in self.everything if empty.isdisjoint((t, *self.margins[t])))

    @cached_property
    def _nesting(self) -> tuple[Ints, Ints]:
        pairs = [(term, inner) for term, inside in enumerate(self.margins) for inner in inside]
        outer, inner = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return outer, inner

    def addable(self, terms: Terms) -> Ints:
        """The absent terms whose margins are all present."""
        outer, inner = self._nesting
        absent = np.ones(len(self.margins), dtype=bool)
        absent[list(terms)] = False
        absent[outer[absent[inner]]] = False
        return (absent & (self.widths > 0)).nonzero()[0]

    def droppable(self, terms: Terms) -> Ints:
        """The terms that are neither kept nor contained in another of `terms`."""
        held = set(self.keep).union(*map(self.margins.__getitem__, terms))
        return np.array([term for term in terms if term not in held], dtype=np.intp)

    def are_margins(self, inside: Ints, outside: Ints) -> Mask:
        """Whether each term `inside` is a margin of each term `outside`."""
        found, (outer, inner) = (
            np.zeros((len(inside), len(self.margins)), dtype=bool),
            self._nesting,
        )
        rows, pairs = (inside[:, None] == inner).nonzero()
        found[rows, outer[pairs]] = True
        return found[:, outside]

    def admits(self, count: Any) -> Any:
        """Whether a model with so many terms can be chosen."""
        return count <= self.max_terms if self.size is None else count == self.size

    def overfits(self, model: Submodel) -> bool:
        return model.rank > self.max_rank or model.deviance < self.min_deviance


def without(terms: Terms, dropped: int) -> Terms:
    at = terms.index(dropped)
    return terms[:at] + terms[at + 1 :]
