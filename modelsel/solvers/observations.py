"""The arrays of one regression problem."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Response:
    """What was observed in each row.

    `y` holds numbers, shares of events, or class codes. `weights` are R's prior weights, times
    any `trials`. `weight_type` is "precision", as in R; "frequency", where a row stands for so
    many like it; or "sampling". Where the same rows stand in several `copies`, one after another,
    as those of multiple imputation do, they share each row's weight and count.

    A row's `stratum` numbers its level of the formula's `strata()`. Where `y` is a time, `status`
    is 0 if it was censored, 1 for the event and more for competing causes, and a row is at risk
    after any `start`.

    Under random effects, `group` numbers each row's, and `varying` has the columns they act on.
    """

    y: Floats
    weights: Floats
    trials: Floats | None = None
    weight_type: str = "precision"
    copies: int = 1
    stratum: Floats | None = None
    status: Floats | None = None
    start: Floats | None = None
    group: Floats | None = None
    varying: Floats | None = None

    @classmethod
    def stacked(cls, copies: Sequence["Response"]) -> "Response":
        first, count = copies[0], len(copies)
        arrays: Any = {name: np.hstack([c.arrays[name] for c in copies]) for name in first.arrays}
        return replace(first, **arrays | {"weights": arrays["weights"] / count}, copies=count)

    def copy(self, number: int) -> "Response":
        """One of the copies, with the rows' whole weights."""
        one = self.map(lambda part: part.reshape(self.copies, -1, *part.shape[1:])[number])
        return replace(one, weights=one.weights * self.copies, copies=1)

    @property
    def arrays(self) -> dict[str, Any]:
        """Each field that has a value for every row."""
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def map(self, change: Callable[[Floats], Floats]) -> "Response":
        changed: dict[str, Any] = {name: change(part) for name, part in self.arrays.items()}
        return Response(**vars(self) | changed)

    def happened(self, cause: int = 1) -> Floats:
        """1 where follow-up ended in that `status`, and otherwise 0."""
        return np.asarray(self.status == cause, dtype=float)

    @property
    def is_counted(self) -> bool:
        return self.weight_type == "frequency"

    @property
    def counts(self) -> Floats:
        """How many rows each stands for."""
        if not self.is_counted or self.copies > 1:  # Counted rows are copied one by one.
            return np.full(len(self.y), 1 / self.copies)
        return self.weights if self.trials is None else (self.weights / self.trials).round()

    @property
    def size(self) -> int:
        """How many rows they stand for in all."""
        return round(self.counts.sum()) if self.is_counted else len(self.y) // self.copies

    @property
    def unit_weights(self) -> Floats:
        """The weight of one of the rows that each stands for."""
        return self.weights / self.counts if self.is_counted or self.copies > 1 else self.weights

    def quantiles(self, values: Floats, shares: Any) -> Floats:
        """R's `quantile` of a value for each row, repeated as often as that row counts."""
        if not self.is_counted or self.copies > 1:
            return np.quantile(values, shares)
        order, places = values.argsort(), (self.size - 1) * np.asarray(shares)
        ends = self.counts[order].cumsum()
        low, high = (
            values[order[ends.searchsorted(side(places), "right")]] for side in (np.floor, np.ceil)
        )
        return low + places % 1 * (high - low)

    def take(self, rows: Ints | Mask | slice) -> "Response":
        return self.map(lambda part: part[rows])

    def spread(self, rows: Ints, size: int) -> "Response":
        """As these `rows` among `size` in all, of which the others are missing."""

        def placed(part: Floats) -> Floats:
            whole = np.full((size, *part.shape[1:]), np.nan)
            whole[rows] = part
            return whole

        return self if len(rows) == size else self.map(placed)

    def matches(self, other: "Response") -> bool:
        names = ("y", "weights", "stratum", "status", "start")
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)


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

    def copy(self, number: int) -> "Observations":
        """One of the response's copies."""
        size = len(self) // self.response.copies
        rows = slice(number * size, (number + 1) * size)
        return replace(
            self, x=self.x[rows], response=self.response.copy(number), offset=self.offset[rows]
        )

    def followed_by(self, other: "Observations") -> "tuple[Observations, Ints]":
        """With other rows at the end of each copy, and where those then stand."""
        count = self.response.copies

        def joined(own: Floats, theirs: Floats) -> Floats:
            return np.concatenate(
                [part for copy in np.split(own, count) for part in (copy, theirs)]
            )

        theirs = other.response.arrays | {"weights": other.weights / count}
        arrays: Any = {
            name: joined(own, theirs[name]) for name, own in self.response.arrays.items()
        }
        both = (
            joined(self.x, other.x),
            replace(self.response, **arrays),
            joined(self.offset, other.offset),
        )
        is_other = joined(np.zeros(len(self)), np.ones(len(other)))
        return Observations(*both, self.intercept), np.flatnonzero(is_other)

    def with_columns(self, columns: Ints | slice) -> "Observations":
        return replace(self, x=self.x[:, columns])

    def with_weights(self, weights: Floats) -> "Observations":
        return replace(self, response=replace(self.response, weights=weights))
