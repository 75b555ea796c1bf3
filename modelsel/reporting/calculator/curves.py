"""A basis as a program. Splines become a polynomial for each piece, in which nothing cancels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.formula.functions.splines import AnySpline, CardinalSpline, TensorProduct
from modelsel.formula.transforms import Polynomial
from modelsel.reporting.calculator.program import joined, node


def basis(curve: Any, *xs: Any) -> Any:
    """What the `curve`'s `apply` gives, for one row."""
    if isinstance(curve, Polynomial):
        return joined(curve.columns(*xs))
    if isinstance(curve, TensorProduct):
        product, width = node([1.0]), 1
        for margin, x in zip(curve.margins, xs, strict=True):
            product = joined([np.outer(product, basis(margin, x))])
            width *= margin.apply(np.array(margin.boundary)).shape[1]
        return product @ curve.constrained(np.eye(width))
    return _spline(curve, *xs)


def _spline(curve: AnySpline, x: Any) -> Any:
    edges = np.unique([*curve.knots, *curve.boundary])
    span = np.ptp(edges) or abs(edges[0]) or 1.0
    if isinstance(curve, CardinalSpline) and curve.cyclic:
        return piecewise(curve.apply, edges, 3, edges[0] + (x - edges[0]) % span)
    edges = np.array([edges[0] - span, *edges, edges[-1] + span])
    return piecewise(curve.apply, edges, curve.degree, x)


def piecewise(function: Callable[[Floats], Floats], edges: Floats, degree: int, x: Any) -> Any:
    """A `function` that is a polynomial between `edges`. The outer pieces carry on beyond them."""
    middles, halves = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
    places = np.polynomial.chebyshev.chebpts1(degree + 1)
    powers = np.vander(places, increasing=True)
    each = (function(middle + half * places) for middle, half in zip(middles, halves, strict=True))
    weights = np.array([np.linalg.solve(powers, values) for values in each])
    piece = np.sum(x >= edges[1:-1])
    place = (x - node(middles)[piece]) / node(halves)[piece]
    return place ** np.arange(degree + 1) @ node(weights)[piece]
