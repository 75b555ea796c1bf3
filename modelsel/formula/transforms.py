"""Transforms that learn constants from the data, and replay them on any other rows."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import ModelselError
from modelsel.formula.factors import Factor


class Transform(Protocol):
    def define(self, x: str) -> str:
        """The rest of a sentence that starts with its call, and gives every constant."""


def in_full(numbers: tuple[float, ...]) -> str:
    return ", ".join(map(repr, numbers))


@dataclass(frozen=True)
class Summary:
    """A mean, a quantile or the like."""

    values: tuple[float, ...]

    def define(self, x: str) -> str:
        return f"is {in_full(self.values)}"


@dataclass(frozen=True)
class Levels:
    """The levels that a factor had, where their positions matter, or the `numbers` behind them."""

    levels: tuple[str, ...]
    numbers: tuple[float, ...] = ()

    def define(self, x: str) -> str:
        if not self.levels:
            return f"is the number that {x} spells"
        if self.numbers:
            pairs = zip(self.numbers, self.levels, strict=True)
            return f"is {', '.join(f'{number:g} for {level}' for number, level in pairs)}"
        return f"takes the levels of {x} in the order {', '.join(self.levels)}"


@dataclass(frozen=True)
class Scaling:
    centre: float
    spread: float

    def apply(self, x: Floats) -> Floats:
        return (x - self.centre) / self.spread

    def define(self, x: str) -> str:
        return f"is ({x} - m) / s, with m = {self.centre!r} and s = {self.spread!r}"


@dataclass(frozen=True, eq=False)
class Ranks:
    """Every training value, in order. Another number falls half way between two ranks."""

    values: Floats = field(repr=False)
    ties: str

    def apply(self, x: Floats) -> Floats:
        first, last = self.values.searchsorted(x) + 1, self.values.searchsorted(x, "right")
        ranks = (first + last) / 2
        if self.ties != "average":
            ranks = np.where(first > last, ranks, first if self.ties == "min" else last)
        return np.where(np.isnan(x), np.nan, ranks)

    def define(self, x: str) -> str:
        among = f"among its {len(self.values):,} values in the training rows"
        return f"is the rank of {x} {among}, so it cannot be worked out without them"


@dataclass(frozen=True)
class Polynomial:
    """Orthonormal polynomials by their three-term recurrence (Kennedy and Gentle, 1980)."""

    centres: tuple[float, ...]
    norms: tuple[float, ...]

    @classmethod
    def learn(cls, x: Floats, degree: int) -> "Polynomial":
        if degree >= (distinct := len(np.unique(x))):
            raise ModelselError(f"the degree must be less than the {distinct} distinct values")
        mean = x.mean()
        x = x - mean
        centres, norms = [], [len(x) ** 0.5]
        before, current = np.zeros(len(x)), np.full(len(x), 1 / norms[0])
        for _ in range(degree):
            centre = x @ current**2
            following = (x - centre) * current - norms[-1] * before
            centres.append(float(centre + mean))
            norms.append(float(np.linalg.norm(following)))
            before, current = current, following / norms[-1]
        return cls(tuple(centres), tuple(norms))

    def apply(self, x: Floats) -> Floats:
        return np.array(self.columns(x)).T

    def columns(self, x: Floats) -> list[Any]:
        basis: list[Any] = [0.0, 1 / self.norms[0]]
        for k, centre in enumerate(self.centres):
            basis.append(((x - centre) * basis[-1] - self.norms[k] * basis[-2]) / self.norms[k + 1])
        return basis[2:]

    def define(self, x: str) -> str:
        return (
            f"has the columns P[k] = (({x} - a[k]) * P[k-1] - b[k-1] * P[k-2]) / b[k], where "
            f"P[-1] = 0, P[0] = 1 / b[0], a[1], ... = {in_full(self.centres)} "
            f"and b[0], ... = {in_full(self.norms)}"
        )


@dataclass(frozen=True)
class Spline:
    """R's B-spline basis, or its natural cubic one, which is straight beyond the boundary."""

    knots: tuple[float, ...]
    boundary: tuple[float, ...]
    degree: int
    natural: bool
    intercept: bool

    @property
    def kind(self) -> str:
        return "natural cubic spline" if self.natural else f"B-spline of degree {self.degree}"

    @property
    def origin(self) -> float | None:
        """Where all of its columns are 0, if anywhere."""
        return None if self.intercept else self.boundary[0]

    def apply(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        knots = np.sort([*self.knots, *self.boundary * (self.degree + 1)])
        weights = np.eye(len(knots) - self.degree - 1)[:, 0 if self.intercept else 1 :]
        if not self.natural:
            return BSpline(knots, weights, self.degree)(x)
        curvature = BSpline(knots, weights, 3)(self.boundary, nu=2)
        straight_ends = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
        spline = BSpline(knots, weights @ straight_ends, 3)
        inside = np.clip(x, self.boundary[0], self.boundary[1])
        basis = spline(inside)
        beyond = np.flatnonzero(x != inside)
        basis[beyond] += (x - inside)[beyond, None] * spline(inside[beyond], nu=1)
        return basis

    def define(self, x: str) -> str:
        kind = "natural cubic spline" if self.natural else f"degree {self.degree} B-spline"
        knots = f"interior knots at {in_full(self.knots)}" if self.knots else "no interior knots"
        return (
            f"is R's {kind} basis in {x}, with {knots} and boundaries at {in_full(self.boundary)}"
        )


def quantile_knots(x: Floats, count: int, low: float, high: float) -> tuple[float, ...]:
    """Evenly spaced quantiles. As in R, those that land on a boundary are moved inside it."""
    x = x[(low <= x) & (x <= high)]
    if not len(x):
        raise ModelselError("Boundary.knots must have some of the data between them")
    knots = np.quantile(x, np.linspace(0, 1, count + 2)[1:-1])
    for edge in (low, high):
        if (on_edge := knots == edge).any():
            if on_edge.all():
                raise ModelselError("too many values are tied to place the knots, so give knots=")
            others = knots[~on_edge]
            knots[on_edge] += (others[np.abs(others - edge).argmin()] - edge) / 8
    return tuple(knots.tolist())


@dataclass(frozen=True)
class Bins:
    """The intervals of ``cut``. `closed` takes in the outermost break too."""

    breaks: tuple[float, ...]
    labels: tuple[str, ...]
    right: bool
    closed: bool

    def apply(self, x: Floats) -> Factor:
        codes = np.searchsorted(self.breaks, x, side="left" if self.right else "right") - 1
        codes[codes >= len(self.labels)] = -1
        if self.closed:
            codes[x == self.breaks[0]] = 0
            codes[x == self.breaks[-1]] = len(self.labels) - 1
        return Factor.of(codes, self.labels)

    def define(self, x: str) -> str:
        side = "upper" if self.right else "lower"
        return f"divides {x} at {in_full(self.breaks)}, each interval holding its {side} end"


@dataclass(frozen=True)
class BinNumbers:
    """``cut(labels = FALSE)``: the number of each row's interval."""

    bins: Bins

    def apply(self, x: Floats) -> Floats:
        codes = self.bins.apply(x).codes
        return np.where(codes < 0, np.nan, codes + 1)

    def define(self, x: str) -> str:
        return f"{self.bins.define(x)}, and numbers the intervals from 1"


def interval_labels(breaks: Floats, digits: int, right: bool, closed: bool) -> tuple[str, ...]:
    """R's names for intervals, with more digits if the breaks would look alike."""
    infinity = " Inf" if breaks[0] == -np.inf else "Inf"
    for shown in range(digits, max(digits, 17) + 1):
        ends = [f"{end + 0:.{shown}g}".replace("-inf", "-Inf") for end in breaks]
        ends = [end.replace("inf", infinity) for end in ends]
        if len(set(ends)) == len(ends):
            break
    last = len(ends) - 2
    return tuple(
        ("(" if right and not (closed and at == 0) else "[")
        + f"{ends[at]},{ends[at + 1]}"
        + ("]" if right or (closed and at == last) else ")")
        for at in range(last + 1)
    )


# These decide a variable's categories, so a resample does not learn them again.
FIXED = (Levels, Bins, BinNumbers)
