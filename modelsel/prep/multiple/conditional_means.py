"""Filling a new row from its other predictors, by regressions that hold no training row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.formula import Column, Columns
from modelsel.formula.factors import gaps
from modelsel.prep.multiple.coding import Coding
from modelsel.solvers.basis import triangle_of

_FEWEST_ROWS = 5  # behind any stored figure, so that none gives a patient away
_MOST_FACTORS = 100
_MOST_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class ConditionalMeans:
    """The coded columns' means and covariance, which give a regression for any pattern of gaps.

    Their correlations are ``loadings @ loadings.T``, with a diagonal of 1. A number is filled
    within its `bounds`, where the formula's functions are defined; a category gets its likeliest
    level.
    """

    codings: tuple[Coding, ...]
    centre: Floats
    spread: Floats
    loadings: Floats
    bounds: Floats
    notes: tuple[str, ...]
    fills_gaps = True

    @classmethod
    def learn(
        cls, codings: Sequence[Coding], completed: Columns, copies: int, notes: tuple[str, ...]
    ) -> "ConditionalMeans":
        """From all copies of the completed rows."""
        rows = completed.n_rows // copies
        used = completed.n_rows
        width = sum(coding.width for coding in codings)
        if used * width > _MOST_CELLS:  # So many cells need fewer copies to settle the moments.
            used = rows * max(_MOST_CELLS // (rows * width), 1)
            completed = completed.take(np.arange(used))
        z = np.hstack([np.empty((used, 0)), *(coding.numbers(completed) for coding in codings)])
        ranked, few = np.sort(z[:rows], axis=0), min(_FEWEST_ROWS, rows)
        bounds = np.array([ranked[:few].mean(axis=0), ranked[-few:].mean(axis=0)])
        is_varied = (ranked != ranked[rows // 2]).sum(axis=0) >= _FEWEST_ROWS
        centre, spread = z.mean(axis=0), np.where(is_varied, z.std(axis=0), 0.0)
        z = (z - centre) * np.divide(used**-0.5, spread, where=spread > 0, out=np.zeros(width))
        if width > used:
            sizes, axes = np.linalg.svd(z, full_matrices=False)[1:]
        else:
            squares, vectors = np.linalg.eigh(z.T @ z)
            sizes, axes = np.sqrt(squares.clip(0))[::-1], vectors.T[::-1]
        factors = min(width, rows // 2, _MOST_FACTORS)
        shrunk = np.sqrt(1 - max((factors / rows) ** 2, 1e-8))
        loadings = axes[:factors].T * sizes[:factors] * shrunk
        return cls(tuple(codings), centre, spread, loadings, bounds, notes)

    @cached_property
    def _spans(self) -> dict[str, Ints]:
        ends = np.cumsum([coding.width for coding in self.codings], dtype=np.intp)
        return {
            c.name: np.arange(end - c.width, end) for c, end in zip(self.codings, ends, strict=True)
        }

    def apply(self, columns: Columns) -> Columns:
        gappy = [coding for coding in self.codings if coding.name in columns.gappy]
        rows = np.flatnonzero(columns.missing(coding.name for coding in gappy))
        if not len(rows):
            return columns
        lacking, z = columns.take(rows), np.full((len(rows), len(self.centre)), np.nan)
        for coding in self.codings:
            if coding.name in columns:
                z[:, self._spans[coding.name]] = coding.numbers(lacking)
        means = self._means(z)
        filled: dict[str, Column] = {}
        for coding in gappy:
            own, span = gaps(lacking[coding.name]), self._spans[coding.name]
            values = means[own][:, span]
            if coding.levels:
                values = np.column_stack([1 - values.sum(axis=1), values]).argmax(axis=1)
            else:
                values = coding.plain(np.clip(values, *self.bounds[:, span])[:, 0])
            filled[coding.name] = coding.filled(columns, rows[own], values)
        return columns.replace(filled)

    def _means(self, z: Floats) -> Floats:
        """Of each column, given those of its row that are known."""
        known = ~np.isnan(z) & (self.spread > 0)
        standard = np.divide(z - self.centre, self.spread, where=known, out=np.zeros(z.shape))
        size = max(_MOST_CELLS // max(self.loadings.size, 1), 1)
        blocks = (slice(start, start + size) for start in range(0, len(z), size))
        factors = np.vstack([self._factors(standard[rows], known[rows]) for rows in blocks])
        return self.centre + self.spread * (factors @ self.loadings.T)

    def _factors(self, standard: Floats, known: Mask) -> Floats:
        weighted = self.loadings / (1 - np.square(self.loadings).sum(axis=1, keepdims=True))
        precision = (weighted.T * known[:, None]) @ self.loadings + np.eye(weighted.shape[1])
        return np.linalg.solve(precision, (standard @ weighted)[..., None])[..., 0]

    def needs(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(names)

    def select(self, names: Sequence[str]) -> "ConditionalMeans":
        codings = tuple(coding for coding in self.codings if coding.name in names)
        kept = np.concatenate([np.empty(0, np.intp), *(self._spans[c.name] for c in codings)])
        loadings = self.loadings[kept]
        if 0 < len(kept) < loadings.shape[1]:
            loadings = triangle_of(loadings.T).T
        moments = (
            self.centre[kept],
            self.spread[kept],
            loadings[:, : len(kept)],
            self.bounds[:, kept],
        )
        return ConditionalMeans(codings, *moments, self.notes)

    def definitions(self) -> tuple[str, ...]:
        if not self.codings:
            return ()
        return (
            "A missing predictor is filled by its linear regression on those that are known, or "
            "with its likeliest level. The saved model holds those regressions.",
        )
