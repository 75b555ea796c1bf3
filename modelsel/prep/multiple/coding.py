"""How a column of the data stands as numbers in the regressions that fill gaps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.formula import Column, Columns, Factor, Formula
from modelsel.formula.expressions import calls, sources, walk
from modelsel.formula.factors import as_factor

_FEW_VALUES = 10


@dataclass(frozen=True)
class Coding:
    """A number, which is log(x + `shift`) if there is one; or a category among `levels`.

    Each level has a column, but for the first, which is the commonest.
    """

    name: str
    levels: tuple[Any, ...] = ()
    is_factor: bool = False
    shift: float | None = None

    @property
    def width(self) -> int:
        return len(self.levels) - 1 if self.levels else 1

    def positions(self, column: Column) -> Ints:
        """Among the `levels`: -1 for a gap, and -2 for another level."""
        return as_factor(column).codes_in(Factor.of(np.empty(0, np.intp), self.levels).levels)

    def numbers(self, columns: Columns) -> Floats:
        """With a row for each of the data's, which is NaN for a gap."""
        if self.levels:
            positions = self.positions(columns[self.name])[:, None]
            return np.where(positions == -1, np.nan, positions == np.arange(1, len(self.levels)))
        return self.coded(columns.numeric(self.name)[:, None])

    def plain(self, coded: Floats) -> Floats:
        return coded if self.shift is None else np.exp(coded) - self.shift

    def coded(self, x: Floats) -> Floats:
        if self.shift is None:
            return x
        with np.errstate(all="ignore"):
            return np.log(np.where(x + self.shift > 0, x + self.shift, np.nan))

    def filled(self, columns: Columns, rows: Ints, values: Any) -> Column:
        """The column with `values` in these rows: numbers as they stand, or positions of levels."""
        if self.is_factor:
            factor = as_factor(columns[self.name])
            codes = factor.codes.copy()
            codes[rows] = len(factor.values) + values
            whole = Factor.of(codes, (*factor.values, *self.levels))
            return replace(whole, zero_and_one=factor.zero_and_one)
        numbers = columns.numeric(self.name).copy()
        numbers[rows] = np.array(self.levels, dtype=float)[values] if self.levels else values
        return numbers


def codings_of(columns: Columns, names: tuple[str, ...], formula: Formula) -> list[Coding]:
    roots = (*formula.derived, *formula.offsets)
    logs = (
        node
        for root in roots
        for node in walk(root)
        if calls(node, "log", "log2", "log10", "log1p")
    )
    computed, logged = set(sources(*roots)), set(sources(*logs))

    def coding(name: str) -> Coding:
        column = columns[name]
        if (
            isinstance(column, Factor)
            or name in formula.categorical
            or (name in computed and _is_score(column))
        ):
            factor = as_factor(column)
            sizes = factor.counts()
            order = np.argsort(-sizes, kind="stable")[: max(np.count_nonzero(sizes), 1)]
            return Coding(
                name, tuple(factor.values[at] for at in order), isinstance(column, Factor)
            )
        if name in logged and (least := np.fmin.reduce(column)) >= 0:
            return Coding(name, shift=float(least == 0))
        return Coding(name)

    return list(map(coding, names))


def _is_score(column: Floats) -> bool:
    """A few whole numbers. A formula may test them for equality, so no mean can stand in."""
    seen = column[~np.isnan(column)]
    return bool((seen == seen.round()).all()) and 0 < len(np.unique(seen)) <= min(
        _FEW_VALUES, len(seen) / 4
    )
