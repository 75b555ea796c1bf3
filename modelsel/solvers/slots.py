"""The one order in which a model's coefficients stand."""

from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints


class Slots(NamedTuple):
    """Equation after equation: any intercept, and then a slope for each of the design's columns."""

    equations: int
    intercept: bool
    columns: int

    @property
    def width(self) -> int:
        return self.intercept + self.columns

    @property
    def size(self) -> int:
        return self.equations * self.width

    def at(self, column: int, equation: int = 0) -> int:
        """The position of a column's slope. The intercept counts as column -1."""
        return equation * self.width + self.intercept + column

    def of_columns(self, columns: Ints) -> Ints:
        """The positions of these columns' slopes, in every equation."""
        return self.slopes(np.arange(self.size))[:, columns].ravel()

    def by_equation(self, values: Any) -> Any:
        """Values, or rows of them, along a new first axis for the equations."""
        return values.reshape(self.equations, self.width, *values.shape[1:])

    def slopes(self, values: Any) -> Any:
        return self.by_equation(values)[:, int(self.intercept) :]

    def times(self, x: Floats, rows: Floats) -> Floats:
        """The design times a matrix with a row for each coefficient, equation by equation."""
        intercepts = self.by_equation(rows)[:, : int(self.intercept)]
        return x @ self.slopes(rows) + intercepts.sum(axis=1, keepdims=True)
