"""The one order in which a model's coefficients stand."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from modelsel.arrays import Floats, Ints


class Slots(NamedTuple):
    """Equation after equation: any intercept, and then a slope for each of the design's columns.

    An ordinal model's one equation opens with its `cuts`, in place of an intercept. It has a linear
    predictor for each: the slopes' sum, less that cut-point.
    """

    equations: int
    intercept: bool
    columns: int
    cuts: int = 0

    @property
    def lead(self) -> int:
        """How many coefficients come before an equation's slopes."""
        return self.intercept + self.cuts

    @property
    def width(self) -> int:
        return self.lead + self.columns

    @property
    def size(self) -> int:
        return self.equations * self.width

    @property
    def predictors(self) -> int:
        """How many linear predictors each row has."""
        return self.cuts or self.equations

    def at(self, column: int, equation: int = 0) -> int:
        """The position of a column's slope. The intercept counts as column -1."""
        return equation * self.width + self.lead + column

    def of_columns(self, columns: Ints) -> Ints:
        """The positions of these columns' slopes, in every equation."""
        return self.slopes(np.arange(self.size))[:, columns].ravel()

    def by_equation(self, values: Any) -> Any:
        """Values, or rows of them, along a new first axis for the equations."""
        return values.reshape(self.equations, self.width, *values.shape[1:])

    def leads(self, values: Any) -> Any:
        return self.by_equation(values)[:, : self.lead]

    def slopes(self, values: Any) -> Any:
        return self.by_equation(values)[:, self.lead :]

    @property
    def sign(self) -> int:
        """That with which the leading coefficients enter a linear predictor."""
        return -1 if self.cuts else 1

    def constants(self, values: Floats) -> Floats:
        """Each linear predictor's constant, from the coefficients or from rows that follow them."""
        return -values[: self.cuts] if self.cuts else self.leads(values).sum(axis=1)

    def by_predictor(self, coef: Floats) -> Floats:
        """A row for each linear predictor: its constant, which may be 0, and then its slopes."""
        slopes = np.broadcast_to(self.slopes(coef), (self.predictors, self.columns))
        return np.column_stack([self.constants(coef), slopes])

    def joined(self, by_predictor: Floats) -> Floats:
        """The coefficients, from a column for each linear predictor: any constant, then slopes."""
        if self.cuts:
            return np.append(-by_predictor[0], by_predictor[1:, 0])
        return by_predictor.T.ravel()

    def gradients(self, by_predictor: Floats) -> Floats:
        """Those in the coefficients, from (..., linear predictor, any constant then slopes)."""
        if self.cuts:
            return np.concatenate([-by_predictor[..., 0], by_predictor[..., 1:].sum(axis=-2)], -1)
        return by_predictor.reshape(*by_predictor.shape[:-2], -1)

    def restating(self, matrix: Floats) -> Floats:
        """A map between two designs' coefficients, from that for any constant and the slopes."""
        if not self.cuts:
            return matrix if self.equations == 1 else block_diag(*[matrix] * self.equations)
        cuts = np.hstack(
            [np.eye(self.cuts) * matrix[0, 0], np.tile(-matrix[0, 1:], (self.cuts, 1))]
        )
        return np.vstack([cuts, np.pad(matrix[1:, 1:], ((0, 0), (self.cuts, 0)))])

    def times(self, x: Floats, rows: Floats) -> Floats:
        """The design times a matrix with a row for each coefficient, by linear predictor."""
        return x @ self.slopes(rows) + self.constants(rows)[:, None]
