"""The constant arguments of a function in a formula, and the transforms that they ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import ModelselError
from modelsel.formula.factors import level_text
from modelsel.formula.transforms import (
    Bins,
    Polynomial,
    Scaling,
    Spline,
    Summary,
    Transform,
    interval_labels,
    quantile_knots,
)

MAX_DEGREE = 25
MOST_PIECES = 200  # of a spline or a cut

Constants = tuple[Any, ...]


@dataclass(frozen=True)
class Options:
    """Arguments by name. Errors are half sentences, which the evaluator completes."""

    given: dict[str, Constants]

    def numbers(self, name: str) -> Floats:
        values = self.given.get(name, ())
        if not all(isinstance(value, float) and value == value for value in values):
            raise ModelselError(f"{name} must be numbers")
        if len(values) > MOST_PIECES:
            raise ModelselError(f"{name} can have at most {MOST_PIECES} values")
        return np.array(values, dtype=np.float64)

    def whole(self, name: str, default: int, least: int, most: int) -> int:
        values = self.given.get(name, (default,))
        if len(values) != 1 or values[0] not in range(least, most + 1):
            raise ModelselError(f"{name} must be a whole number from {least} to {most}")
        return int(values[0])

    def flag(self, name: str, default: bool) -> bool:
        values = self.given.get(name, (default,))
        if values not in ((True,), (False,)):
            raise ModelselError(f"{name} must be TRUE or FALSE")
        return bool(values[0])

    def switch(self, name: str, on: float, off: float) -> float:
        """A number, for which TRUE and FALSE stand for `on` and `off`."""
        value, *others = self.given.get(name, (True,))
        if others or isinstance(value, str) or not np.isfinite(value):
            raise ModelselError(f"{name} must be TRUE, FALSE or one number")
        return (on if value else off) if isinstance(value, bool) else value


def learn_transform(function: str, x: Floats, options: Options) -> Transform:
    """What `function` learns from the values `x`, which have no gaps."""
    if not len(x):
        raise ModelselError("every value is missing, so leave the term out")
    if function in _STATISTICS:
        return Summary((float(_STATISTICS[function](x)),))
    if function == "quantile":
        shares = options.numbers("probs") if "probs" in options.given else np.linspace(0, 1, 5)
        if ((shares < 0) | (shares > 1)).any():
            raise ModelselError("probs must lie between 0 and 1")
        return Summary(tuple(np.quantile(x, shares).tolist()))
    if function == "scale":
        centre = options.switch("center", float(x.mean()), 0.0)
        return Scaling(centre, options.switch("scale", _spread(x - centre), 1.0) or 1.0)
    if function == "poly":
        return Polynomial.learn(x, options.whole("degree", 1, 1, MAX_DEGREE))
    return _bins(x, options) if function == "cut" else _spline(x, options, function == "ns")


def _spread(deviations: Floats) -> float:
    return float(np.sqrt(deviations @ deviations / max(1, len(deviations) - 1)))


_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sd": lambda x: _spread(x - x.mean()),
}


def _spline(x: Floats, options: Options, natural: bool) -> Spline:
    degree = options.whole("degree", 3, 1, MAX_DEGREE)
    intercept = options.flag("intercept", False)
    boundary = sorted(options.numbers("Boundary.knots").tolist() or [x.min(), x.max()])
    if len(boundary) != 2 or not -np.inf < boundary[0] < boundary[1] < np.inf:
        raise ModelselError("the values or Boundary.knots must span a range")
    low, high = map(float, boundary)
    if "knots" in options.given:
        knots = tuple(sorted(options.numbers("knots").tolist()))
        if not all(low < knot < high for knot in knots):
            raise ModelselError(f"the knots must lie between {low:g} and {high:g}")
    else:
        least = (1 if natural else degree) + intercept
        knots = quantile_knots(x, options.whole("df", least, least, MOST_PIECES) - least, low, high)
    return Spline(knots, (low, high), degree, natural, intercept)


def _bins(x: Floats, options: Options) -> Bins:
    breaks = np.sort(options.numbers("breaks"))
    if len(breaks) < 2:
        breaks = np.linspace(x.min(), x.max(), options.whole("breaks", 0, 2, MOST_PIECES) + 1)
        breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(x) / 1000
    if not (breaks[:-1] < breaks[1:]).all():
        raise ModelselError("the breaks must all differ")
    right, closed = options.flag("right", True), options.flag("include.lowest", False)
    if "labels" in options.given:
        labels = tuple(map(level_text, options.given["labels"]))
        if len(labels) != len(breaks) - 1:
            raise ModelselError(f"labels must name each of the {len(breaks) - 1} intervals")
    else:
        labels = interval_labels(breaks, options.whole("dig.lab", 3, 1, 17), right, closed)
    return Bins(tuple(breaks.tolist()), labels, right, closed)
