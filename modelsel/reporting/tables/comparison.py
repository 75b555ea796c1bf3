"""One column's figures in each group, with or without weights, and how far the groups differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.formula import Column, Factor
from modelsel.formula.factors import gaps
from modelsel.reporting.tables import group_tests, survey_tests
from modelsel.reporting.tables.characteristics import MOMENTS, Characteristic


@dataclass(frozen=True)
class Comparison:
    """The rows of each group, after those of all groups if `overall`, and any sampling weights."""

    members: Sequence[Ints]
    overall: bool
    weights: Floats | None
    is_tested: bool
    seed: int

    def describe(self, name: str, label: str, summary: str, column: Column) -> Characteristic:
        members = [rows[~gaps(column)[rows]] for rows in self.members]
        known = tuple(map(len, members))
        if isinstance(column, Factor):
            levels, counts, shares, smd, (test, p) = self._counts(column, members)
            return Characteristic(name, label, summary, levels, counts, known, smd, test, p, shares)
        figures = np.column_stack([self._moments(column, rows) for rows in members])
        compared = [at for at in range(self.overall, len(known)) if known[at]]
        smd = group_tests.difference_of_means(*figures[:2, compared])
        test, p = self._test(summary, column, [members[at] for at in compared])
        return Characteristic(name, label, summary, (), figures, known, smd, test, float(p))

    def _counts(
        self, column: Factor, members: list[Ints]
    ) -> tuple[tuple[str, ...], Any, Floats, float, tuple[str, float]]:
        """The levels that occur, their counts and shares by group, the SMD and the test."""
        weights = np.ones(len(column.codes)) if self.weights is None else self.weights
        sums = np.array(
            [
                [
                    np.bincount(column.codes[at], weights[at] ** k, len(column.levels))
                    for at in members
                ]
                for k in range(3)
            ]
        ).mT
        used = np.flatnonzero(sums[0].any(axis=1)) if sums.any() else np.arange(1)
        counts, totals, squares = sums[0, used].astype(np.intp), *sums[1:, used]
        own, test = np.s_[:, self.overall :], group_tests.NO_TEST
        if self.is_tested and self.weights is None:
            test = group_tests.compare_counts(counts[own], self.seed)
        elif self.is_tested:
            test = survey_tests.compare_counts(counts[own], totals[own], squares[own])
        with np.errstate(invalid="ignore"):
            shares = totals / totals.sum(axis=0)
        levels = tuple(column.levels[at] for at in used)
        return levels, counts, shares, group_tests.difference_of_shares(totals[own]), test

    def _moments(self, column: Floats, rows: Ints) -> Floats:
        if not len(rows):
            return np.full(len(MOMENTS), np.nan)
        sample = column[rows]
        if self.weights is not None:
            return survey_tests.moments(sample, self.weights[rows])
        sd = sample.std(ddof=1) if len(sample) > 1 else np.nan
        return np.array([sample.mean(), sd, *np.quantile(sample, [0.25, 0.5, 0.75])])

    def _test(self, summary: str, column: Floats, members: list[Ints]) -> tuple[str, float]:
        if not self.is_tested:
            return group_tests.NO_TEST
        samples, is_mean = [column[rows] for rows in members], summary == "mean"
        if self.weights is None:
            return (group_tests.compare_means if is_mean else group_tests.compare_ranks)(samples)
        compare = survey_tests.compare_means if is_mean else survey_tests.compare_ranks
        return compare(samples, [self.weights[rows] for rows in members])
