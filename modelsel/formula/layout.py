"""Which columns of the design matrix belong to which term, and what they are called."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Ints
from modelsel.errors import ModelselError
from modelsel.formula.algebra import Term
from modelsel.formula.terms import Formula
from modelsel.memory import require_memory

MOST_EXTRA_COLUMNS = 100_000  # beyond one for each term


class Part(NamedTuple):
    """One variable of a term. `suffixes` has what each of its columns adds to the name.

    A basis with `levels` is a factor that has no reference, coded by its `contrast`.
    """

    label: str
    sources: tuple[str, ...]
    kind: str = "numeric"  # or "factor", or "basis" for polynomials, splines and contrasts
    levels: tuple[str, ...] = ()
    reference: str | None = None
    suffixes: tuple[str, ...] = ("",)
    contrast: str = "poly"
    scores: tuple[float, ...] = ()

    @property
    def is_curve(self) -> bool:
        """Whether its columns mean nothing one by one."""
        return self.kind == "basis" and (not self.levels or self.contrast == "poly")

    def with_every_level(self) -> "Part":
        return self._replace(kind="factor", reference=None, suffixes=self.levels)


class TermLayout(NamedTuple):
    """A term's run of columns, in which the first of its `parts` varies fastest."""

    label: str
    start: int
    stop: int
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Layout:
    """The design's columns, without the intercept.

    It is `sliceable` if any subset of terms that respects marginality, coded afresh, would get
    the columns that it has here.
    """

    names: tuple[str, ...]
    terms: tuple[TermLayout, ...]
    intercept: bool
    sliceable: bool

    @classmethod
    def plain(cls, names: Iterable[str], intercept: bool) -> "Layout":
        """One numeric term for each column."""
        names = tuple(names)
        terms = (TermLayout(n, at, at + 1, (Part(n, (n,)),)) for at, n in enumerate(names))
        return cls(names, tuple(terms), intercept, True)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(term.label for term in self.terms)

    @property
    def widths(self) -> Ints:
        """The number of columns in each term."""
        return np.array([term.stop - term.start for term in self.terms], dtype=np.intp)

    @property
    def owners(self) -> Ints:
        """The position of each column's term."""
        return np.repeat(np.arange(len(self.terms)), self.widths)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.labels)}

    def _chosen(self, labels: Iterable[str]) -> list[TermLayout]:
        return [self.terms[at] for at in sorted({self._positions[label] for label in labels})]

    def columns_of(self, labels: Iterable[str]) -> Ints:
        """The positions of these terms' columns, rising."""
        columns = [at for term in self._chosen(labels) for at in range(term.start, term.stop)]
        return np.array(columns, dtype=np.intp)

    def select(self, labels: Iterable[str]) -> "Layout":
        """Only these terms, in their present order and coding."""
        names: list[str] = []
        terms = []
        for label, start, stop, parts in self._chosen(labels):
            terms.append(TermLayout(label, len(names), len(names) + stop - start, parts))
            names += self.names[start:stop]
        return Layout(tuple(names), tuple(terms), self.intercept, self.sliceable)

    @cached_property
    def margins(self) -> tuple[tuple[int, ...], ...]:
        """For each term, the positions of the other terms that it contains."""
        if all(len(term.parts) == 1 for term in self.terms):
            return ((),) * len(self.terms)
        position = {
            frozenset(part.label for part in term.parts): at for at, term in enumerate(self.terms)
        }

        def inside(term: frozenset[str]) -> Iterable[frozenset[str]]:
            if 2 ** len(term) > len(position):
                return (other for other in position if other < term)
            subsets = (frozenset(c) for k in range(1, len(term)) for c in combinations(term, k))
            return filter(position.__contains__, subsets)

        return tuple(tuple(sorted(position[other] for other in inside(term))) for term in position)


@lru_cache(maxsize=64)
def lay_out(formula: Formula, parts: tuple[Part, ...]) -> Layout:
    """R's columns for `formula`. Variables that are not among `parts` are plain numbers."""
    known = {label: Part(label, (name,)) for name, label in formula.bare.items()}
    known.update((part.label, part) for part in parts)
    factors = {part.label for part in parts if part.levels}
    implied = [(call.text,) for call in formula.strata]
    full, sliceable = _fully_coded([*implied, *formula.terms], factors, formula.has_constant)
    special = {part.label for part in parts}
    names: list[str] = []
    terms = []
    for label, term in zip(formula.labels, formula.terms, strict=True):
        start = len(names)
        if label in known and label not in special:
            coded: tuple[Part, ...] = (known[label],)
            names.append(label)
        else:
            coded = tuple(
                known[name].with_every_level() if name in full.get(term, ()) else known[name]
                for name in term
            )
            width = math.prod(len(part.suffixes) for part in coded)
            if start + width > len(formula.terms) + MOST_EXTRA_COLUMNS:
                raise ModelselError(
                    f"With {label}, the design would have over {MOST_EXTRA_COLUMNS:,} columns; "
                    "merge levels or leave the term out."
                )
            pieces = [[part.label + suffix for suffix in part.suffixes] for part in coded]
            names += (":".join(reversed(cell)) for cell in product(*reversed(pieces)))
        terms.append(TermLayout(label, start, len(names), coded))
    return Layout(tuple(names), tuple(terms), formula.intercept, sliceable)


def _fully_coded(
    terms: Sequence[Term], factors: set[str], intercept: bool
) -> tuple[Mapping[Term, set[str]], bool]:
    """The factors that get a column for every level in each term, and whether that is stable.

    R drops a factor's first level if an earlier term contains the rest of the term (Chambers and
    Hastie, 1992, chapter 2). Without an intercept, the first factor met keeps every level.
    """
    full: dict[Term, set[str]] = defaultdict(set)
    if not factors:
        return full, True
    holders: dict[str, set[int]] = defaultdict(set)
    present = set(terms)
    sliceable = intercept or sum(not factors.isdisjoint(term) for term in terms) <= 1
    needs_constant = not intercept
    for at, term in enumerate(terms):
        for name in filter(factors.__contains__, term):
            rest = tuple(other for other in term if other != name)
            if rest and rest not in present:
                if set.intersection(*(holders[other] for other in rest)):
                    sliceable = False
                else:
                    full[term].add(name)
            if needs_constant:
                full[term].add(name)
                needs_constant = False
        for name in term:
            holders[name].add(at)
    return full, sliceable


def check_design_size(n_rows: int, n_columns: int) -> None:
    require_memory(n_rows * n_columns, f"A design of {n_rows:,} rows and {n_columns:,} columns")
