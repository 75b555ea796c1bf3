"""The arrays of one regression problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Response:
    """What was observed in each row.

    `y` holds numbers, shares of events, or class codes. `weights` are R's prior weights, times
    any `trials`.
    """

    y: Floats
    weights: Floats
    trials: Floats | None = None

    def map(self, change: Callable[[Floats], Floats]) -> "Response":
        return Response(**{name: change(x) for name, x in vars(self).items() if x is not None})

    def take(self, rows: Ints | Mask | slice) -> "Response":
        return self.map(lambda part: part[rows])

    def spread(self, rows: Ints, size: int) -> "Response":
        """As these `rows` among `size` in all, of which the others are missing."""

        def placed(part: Floats) -> Floats:
            whole = np.full(size, np.nan)
            whole[rows] = part
            return whole

        return self if len(rows) == size else self.map(placed)

    def matches(self, other: "Response") -> bool:
        return np.array_equal(self.y, other.y) and np.array_equal(self.weights, other.weights)


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows of predictors with their response, whose weights are all positive.

    `x` is n by p and has no column for the intercept; it may be a read-only view in either
    memory order.
    """

    x: Floats
    response: Response
    offset: Floats
    intercept: bool = True

    @property
    def y(self) -> Floats:
        return self.response.y

    @property
    def weights(self) -> Floats:
        return self.response.weights

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Ints | slice) -> "Observations":
        return Observations(
            self.x[rows], self.response.take(rows), self.offset[rows], self.intercept
        )

    def with_columns(self, columns: Ints | slice) -> "Observations":
        return replace(self, x=self.x[:, columns])

    def with_weights(self, weights: Floats) -> "Observations":
        return replace(self, response=replace(self.response, weights=weights))
