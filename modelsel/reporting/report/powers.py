"""Splines and orthogonal polynomials rewritten as plain powers, which a reader can work out."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.formula.functions.splines import CardinalSpline, LinearSpline
from modelsel.formula.transforms import Polynomial, Spline, Transform

DIGITS = 15  # Powers are large and nearly cancel, so their coefficients need every digit.
_TOLERANCE = 1e-7
_NOISE = 1e-12


class Power(NamedTuple):
    """``(x - origin)^degree``. With a `side` of 1 it is 0 below its origin; -1 mirrors that."""

    degree: int
    origin: float = 0.0
    side: int = 0

    def at(self, x: Floats) -> Floats:
        shifted = x - self.origin
        return (np.maximum(self.side * shifted, 0) if self.side else shifted) ** self.degree

    def written(self, x: str) -> str:
        """In R's notation. The constant is empty, as it adds nothing to a product."""
        if self.side < 0:
            x = f"{self.origin:.{DIGITS}g} - {x}"
        elif self.origin:
            x = f"{x} {'-' if self.origin > 0 else '+'} {abs(self.origin):.{DIGITS}g}"
        base = f"pmax({x}, 0)" if self.side else f"({x})" if self.origin else x
        return {0: "", 1: base}.get(self.degree, f"{base}^{self.degree}")


class Expansion(NamedTuple):
    """A basis, as its `powers` times `weights`, which have a row for each power."""

    powers: list[Power]
    weights: Floats


def expand(curve: Transform) -> Expansion | None:
    """The same columns in powers, or None if there are none or cancellation would spoil them."""
    if isinstance(curve, LinearSpline):
        powers = [Power(1), *(Power(1, knot, 1) for knot in curve.knots)]
        return Expansion(powers, np.eye(len(powers)))
    if isinstance(curve, Polynomial):
        return _solve(curve, *_of_polynomial(curve))
    if not (isinstance(curve, Spline) or (isinstance(curve, CardinalSpline) and curve.natural)):
        return None
    # Over a long upper tail, the customary powers that start at close knots grow too large.
    return _solve(curve, *_of_spline(curve, side=1)) or _solve(curve, *_of_spline(curve, side=-1))


def _solve(
    curve: Polynomial | Spline | CardinalSpline, powers: list[Power], x: Floats
) -> Expansion | None:
    basis, columns = curve.apply(x), np.column_stack([power.at(x) for power in powers])
    sizes = np.abs(columns).max(axis=0)
    usual = np.quantile(np.abs(basis).max(axis=1), 0.25)  # It may be huge beyond the data.
    columns /= sizes
    weights = np.linalg.lstsq(columns, basis)[0]
    weights[np.abs(weights) < _NOISE * usual] = 0
    rounding = 10.0 ** (1 - DIGITS) * np.abs(columns) @ np.abs(weights)
    if (np.abs(columns @ weights - basis) + rounding).max() > _TOLERANCE * usual:
        return None
    return Expansion(powers, weights / sizes[:, None])


def _of_polynomial(curve: Polynomial) -> tuple[list[Power], Floats]:
    """The powers that span it, and enough values of x to fix their weights."""
    mean, deviation, degree = curve.centres[0], curve.norms[1], len(curve.centres)
    return _whole_powers(degree, mean), mean + deviation * np.linspace(-3, 3, 4 * degree)


def _of_spline(curve: Spline | CardinalSpline, side: int) -> tuple[list[Power], Floats]:
    """A natural spline starts straight and bends at its boundaries too; a B-spline does neither."""
    bends = (*curve.knots, *curve.boundary) if curve.natural else curve.knots
    repeats = Counter(float(f"{knot:.{DIGITS}g}") for knot in sorted(bends))
    powers = _whole_powers(1 if curve.natural else curve.degree, min(curve.boundary))
    for knot, count in repeats.items():  # Each repeat of a knot lets one more derivative jump.
        degrees = range(max(curve.degree - count, 0) + 1, curve.degree + 1)
        powers += [Power(degree, knot, side) for degree in degrees]
    edges = np.unique([*curve.knots, *curve.boundary])
    if curve.natural:  # A B-spline's outer pieces simply carry on.
        margin = np.ptp(edges) / 4
        edges = np.array([edges[0] - margin, *edges, edges[-1] + margin])
    return powers, np.linspace(edges[:-1], edges[1:], 2 * curve.degree + 2).ravel()


def _whole_powers(degree: int, origin: float) -> list[Power]:
    """Higher powers are taken about a round number near the data, to keep them small."""
    return [Power(0), Power(1), *(Power(k, float(f"{origin:.4g}")) for k in range(2, degree + 1))]
