"""The splines of rms and of patsy, as plain data. R's `ns` and `bs` are among the transforms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import ModelselError
from modelsel.formula.transforms import Spline, in_full

_TIED = 0.05  # the share of rows at an extreme value that moves a knot next to it
_SMALL = 100  # in fewer rows, the outer knots are the fifth values from each end


@dataclass(frozen=True)
class RestrictedSpline(Spline):
    """A natural cubic spline in the truncated powers of rms, whose first column is x itself."""

    @classmethod
    def at(cls, knots: Sequence[float]) -> "RestrictedSpline":
        if len(places := sorted(set(knots))) < 3:
            raise ModelselError("there are fewer than 3 different knots, so give 3 or use pol()")
        return cls(tuple(places[1:-1]), (places[0], places[-1]), 3, True, False)

    @property
    def kind(self) -> str:
        return "restricted cubic spline"

    @property
    def origin(self) -> float | None:
        return 0.0 if self.boundary[0] >= 0 else None

    def apply(self, x: Floats) -> Floats:
        first, last = self.boundary
        knots = np.array([first, *self.knots, last])
        cubes = np.maximum((x[:, None] - knots) / (last - first) ** (2 / 3), 0) ** 3
        share = (last - knots[:-2]) / (last - knots[-2])
        bends = cubes[:, :-2] - share * cubes[:, -2:-1] + (share - 1) * cubes[:, -1:]
        return np.column_stack([x, bends])

    def define(self, x: str) -> str:
        knots = in_full((self.boundary[0], *self.knots, self.boundary[1]))
        return f"is rms's restricted cubic spline basis in {x}, with knots at {knots}"


def harrell_knots(x: Floats, count: int) -> list[float]:
    """Where rms puts them: at quantiles, except in small samples and among ties."""
    if len(x) < 6:
        raise ModelselError("6 values are needed to place the knots, so give their places")
    values, sizes = np.unique(x, return_counts=True)
    if len(values) <= count + 2:
        return values[1:-1].tolist()
    outer = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    is_common = sizes / len(x) >= _TIED
    low, high = ([values[at]] if is_common[end] else [] for end, at in ((0, 1), (-1, -2)))
    if is_common[1:-1].any():
        low = high = []
    rest = np.sort(x[(x > max(low, default=-np.inf)) & (x < min(high, default=np.inf))])
    count -= len(low + high)
    if count == 1:
        return np.array([*low, np.median(rest), *high]).tolist()
    knots = np.quantile(rest, np.linspace(0.5 if count == 2 else outer, 1 - outer, count))
    if len(set(knots)) < min(count, 3):
        knots = np.quantile(rest, np.linspace(outer, 1 - outer, 2 * count))
    if len(rest) < _SMALL:
        if len(rest) < 5:
            raise ModelselError("too many values are tied to place the knots, so give their places")
        knots[0] = knots[0] if low else rest[4]
        knots[count - 1] = knots[count - 1] if high else rest[-5]
    return np.array([*low, *knots, *high]).tolist()


@dataclass(frozen=True)
class LinearSpline:
    """rms's: x, and then how far it is above each knot."""

    knots: tuple[float, ...]
    kind = "linear spline"
    boundary = ()
    degree = 1

    @property
    def origin(self) -> float | None:
        return 0.0 if min(self.knots) >= 0 else None

    def apply(self, x: Floats) -> Floats:
        return np.column_stack([x, np.maximum(x[:, None] - self.knots, 0)])

    def define(self, x: str) -> str:
        return f"has the columns {x} and pmax({x} - k, 0), for k = {in_full(self.knots)}"


@dataclass(frozen=True)
class CardinalSpline:
    """patsy's `cr`, or its cyclic `cc`. `means` are those of its columns, if it is centred."""

    knots: tuple[float, ...]
    boundary: tuple[float, ...]
    cyclic: bool
    means: tuple[float, ...] = ()
    degree = 3
    origin = None

    @property
    def natural(self) -> bool:
        return not self.cyclic

    @property
    def kind(self) -> str:
        return f"{'cyclic' if self.cyclic else 'natural'} cubic spline"

    def centred(self, x: Floats) -> "CardinalSpline":
        return replace(self, means=tuple(self.apply(x).mean(axis=0).tolist()))

    def apply(self, x: Floats) -> Floats:
        import patsy

        spline, (low, high) = patsy.cc if self.cyclic else patsy.cr, self.boundary
        return spline(x, None, np.array(self.knots), low, high, self.means or None)

    def written(self, x: str) -> str:
        low, high = self.boundary
        return (
            f"{'cc' if self.cyclic else 'cr'}({x}, knots=[{in_full(self.knots)}], "
            f"lower_bound={low!r}, upper_bound={high!r}{_constraints(self.means)})"
        )

    def define(self, x: str) -> str:
        return f"is patsy's {self.written(x)}"


@dataclass(frozen=True)
class TensorProduct:
    """patsy's `te`: every product of one column from each of the `margins`."""

    margins: tuple[CardinalSpline, ...]
    means: tuple[float, ...] = ()

    def centred(self, *xs: Floats) -> "TensorProduct":
        return replace(self, means=tuple(self.apply(*xs).mean(axis=0).tolist()))

    def apply(self, *xs: Floats) -> Floats:
        return self.constrained(*(each.apply(x) for each, x in zip(self.margins, xs, strict=True)))

    def constrained(self, *bases: Floats) -> Floats:
        import patsy

        return patsy.te(*bases, constraints=self.means or None)

    def define(self, *xs: str) -> str:
        margins = (margin.written(x) for margin, x in zip(self.margins, xs, strict=True))
        return f"is patsy's te({', '.join(margins)}{_constraints(self.means)})"


AnySpline = Spline | LinearSpline | CardinalSpline


def _constraints(means: tuple[float, ...]) -> str:
    return f", constraints=[{in_full(means)}]" if means else ""
