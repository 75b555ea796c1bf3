"""Filling gaps with one typical value for each column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.display.numbers import count, plural
from modelsel.errors import listing
from modelsel.formula import Column, Columns, Factor, Formula
from modelsel.formula.factors import as_factor, gaps


@dataclass(frozen=True)
class Filling:
    """The value that stands in for a gap, in each numeric column and in each factor."""

    numbers: dict[str, float]
    levels: dict[str, Any]
    notes: tuple[str, ...]
    fills_gaps = True

    @classmethod
    def learn(
        cls, columns: Columns, formula: Formula, centre: Callable[[Floats], Any], method: str
    ) -> "Filling":
        """`centre` summarises numbers, and `method` says how their gaps get filled."""
        numbers, levels, counts = {}, {}, {}
        for name in formula.predictors:
            column = columns[name]
            if isinstance(column, Factor):
                levels[name] = column.values[column.counts().argmax()]
            elif not len(seen := column[~np.isnan(column)]):
                numbers[name] = 0.0  # a resample with no value: constant, so never used
            elif name in formula.categorical:
                values, sizes = np.unique(seen, return_counts=True)
                numbers[name] = float(values[sizes.argmax()])
            else:
                numbers[name] = float(centre(seen))
            if name in columns.gappy and (missing := int(gaps(column).sum())):
                counts[name] = missing
        by_mode = {name for name in counts if name in levels or name in formula.categorical}
        return cls(numbers, levels, _notes(counts, by_mode, method))

    def apply(self, columns: Columns) -> Columns:
        filled: dict[str, Column] = {}
        for name in sorted(columns.gappy):
            if name in self.numbers:
                filled[name] = np.nan_to_num(columns.numeric(name), nan=self.numbers[name])
            elif name in self.levels:
                factor = as_factor(columns[name])
                codes = np.where(factor.codes < 0, len(factor.values), factor.codes)
                filled[name] = Factor.of(codes, (*factor.values, self.levels[name]))
        return columns.replace(filled)

    def needs(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(names)

    def select(self, names: Sequence[str]) -> "Filling":
        numbers = {name: self.numbers[name] for name in names if name in self.numbers}
        levels = {name: self.levels[name] for name in names if name in self.levels}
        return replace(self, numbers=numbers, levels=levels)

    def definitions(self) -> tuple[str, ...]:
        values = self.numbers | self.levels
        return tuple(f"A missing {name} is taken as {value!r}." for name, value in values.items())


def _notes(counts: dict[str, int], by_mode: set[str], method: str) -> tuple[str, ...]:
    if not counts:
        return ()
    ways = []
    for way, is_mode in ((method, False), ("the commonest level", True)):
        cells = [
            f"{name} ({count(n)})" for name, n in counts.items() if (name in by_mode) == is_mode
        ]
        if cells:
            ways.append(f"{listing(cells)} by {way}")
    return (
        f"Imputed {plural(sum(counts.values()), 'missing value')}: {'; '.join(ways)}. Any "
        "intervals treat them as measured.",
    )
