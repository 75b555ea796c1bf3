"""The constant arguments of a function in a formula, and the transforms that they ask for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import ModelselError, listing
from modelsel.formula.factors import level_text
from modelsel.formula.functions.splines import (
    CardinalSpline,
    LinearSpline,
    RestrictedSpline,
    TensorProduct,
    harrell_knots,
)
from modelsel.formula.transforms import (
    BinNumbers,
    Bins,
    Polynomial,
    Ranks,
    Scaling,
    Spline,
    Summary,
    Transform,
    interval_labels,
    quantile_knots,
)

MAX_DEGREE = 25
MOST_PIECES = 200  # of a spline or a cut
LONGEST_SEQUENCE = 1000
_LARGEST_TENSOR = 1000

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

    def number(self, name: str, default: float) -> float:
        if len(values := self.numbers(name)) > 1 or not np.isfinite(values).all():
            raise ModelselError(f"{name} must be one finite number")
        return float(values[0] if len(values) else default)

    def text(self, name: str, default: str, *choices: str) -> str:
        value, *others = self.given.get(name, (default,))
        if others or not isinstance(value, str) or (choices and value not in choices):
            wanted = listing((f'"{each}"' for each in choices), joiner="or")
            raise ModelselError(f"{name} must be {wanted or 'one text, in quotes'}")
        return value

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


def sequence(options: Options) -> Constants:
    """R's ``seq``."""
    given = options.given.keys()
    start, end, step = (options.number(name, 1) for name in ("from", "to", "by"))
    if "length.out" in given:
        count = options.whole("length.out", 1, 1, LONGEST_SEQUENCE)
        if given >= {"from", "to", "by"}:
            raise ModelselError("one of from, to, by and length.out must be left out")
        if given >= {"from", "to"}:
            return tuple(np.linspace(start, end, count).tolist())
        start = end - step * (count - 1) if "to" in given else start
        return tuple((start + step * np.arange(count)).tolist())
    if given == {"from"}:
        start, end = 1.0, start
    if "by" not in given and end < start:
        step = -1.0
    if not (step and 0 <= (steps := (end - start) / step) < LONGEST_SEQUENCE):
        raise ModelselError(f"the end must be reached in under {LONGEST_SEQUENCE:,} steps")
    values = start + step * np.arange(int(steps + 1e-10) + 1)  # R allows this much for rounding
    return tuple(values.clip(min(start, end), max(start, end)).tolist())


def plain_degree(function: str, options: Options) -> int:
    """The degree of a polynomial in plain powers, which learns nothing; 0 for any other curve."""
    if function == "pol":
        return options.whole("parms", 2, 2, MAX_DEGREE)
    return options.whole("degree", 1, 1, MAX_DEGREE) if options.flag("raw", False) else 0


def _is_centred(options: Options) -> bool:
    options.text("constraints", "center", "center")
    return "constraints" in options.given


def learn_transform(function: str, x: Floats, options: Options) -> Transform:
    """What `function` learns from the values `x`, which have no gaps."""
    if not len(x):
        raise ModelselError("every value is missing, so leave the term out")
    if function in _STATISTICS:
        return Summary(tuple(map(float, np.atleast_1d(_STATISTICS[function](x)))))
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
    if function == "rank":
        options.text("na.last", "keep", "keep")
        return Ranks(np.sort(x), options.text("ties.method", "average", "average", "min", "max"))
    if function in ("rcs", "lsp"):
        return _rms_spline(x, options, function == "lsp")
    if function in ("cr", "cc"):
        return _cardinal_spline(x, options, function == "cc")
    return _bins(x, options) if function == "cut" else _spline(x, options, function == "ns")


def learn_tensor(
    margins: tuple[CardinalSpline, ...], xs: Sequence[Floats], options: Options
) -> TensorProduct:
    if math.prod(len(margin.knots) + 2 - margin.cyclic for margin in margins) > _LARGEST_TENSOR:
        raise ModelselError(f"there would be over {_LARGEST_TENSOR:,} columns, so lower each df")
    tensor, known = TensorProduct(margins), ~np.isnan(xs).any(axis=0)
    if not known.any():
        raise ModelselError("no row has every value, so leave the term out")
    return tensor.centred(*(x[known] for x in xs)) if _is_centred(options) else tensor


def _spread(deviations: Floats) -> float:
    return float(np.sqrt(deviations @ deviations / max(1, len(deviations) - 1)))


_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sd": lambda x: _spread(x - x.mean()),
    "var": lambda x: _spread(x - x.mean()) ** 2,
    "IQR": lambda x: np.ptp(np.quantile(x, [0.25, 0.75])),
    "mad": lambda x: 1.4826 * np.median(np.abs(x - np.median(x))),
    "range": lambda x: (x.min(), x.max()),
    "sum": np.sum,
    "length": len,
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


def _rms_spline(x: Floats, options: Options, linear: bool) -> Transform:
    knots = options.numbers("parms").tolist()
    if not np.isfinite(knots).all() or (linear and not knots):
        raise ModelselError("the knots must be finite numbers")
    if linear:
        return LinearSpline(tuple(knots))
    if len(knots) < 2:
        knots = harrell_knots(x, options.whole("parms", 5, 3, MOST_PIECES))
    return RestrictedSpline.at(knots)


def _cardinal_spline(x: Floats, options: Options, cyclic: bool) -> CardinalSpline:
    """As in patsy, the knots are at quantiles of the distinct values."""
    low, high = options.number("lower_bound", x.min()), options.number("upper_bound", x.max())
    centred, knots = _is_centred(options), np.unique(options.numbers("knots"))
    if ("df" in options.given) == ("knots" in options.given):
        raise ModelselError("give one of df= and knots=")
    if "df" in options.given:
        ends = 2 - cyclic - centred  # the columns that it would have with no inner knot
        count = options.whole("df", 0, ends + 1 + cyclic, MOST_PIECES) - ends
        inside = np.unique(x[(low <= x) & (x <= high)])
        if len(inside) < 2:
            raise ModelselError("the values between the bounds must span a range")
        knots = np.quantile(inside, np.linspace(0, 1, count + 2)[1:-1])
    if not (np.diff([low, *knots, high]) > 0).all():
        raise ModelselError(f"the knots must lie between {low:g} and {high:g}")
    if cyclic and len(knots) < 2:
        raise ModelselError("a cycle needs at least 2 knots")
    spline = CardinalSpline(tuple(knots.tolist()), (low, high), cyclic)
    return spline.centred(x) if centred else spline


def _bins(x: Floats, options: Options) -> Bins | BinNumbers:
    breaks = np.sort(options.numbers("breaks"))
    if len(breaks) < 2:
        breaks = np.linspace(x.min(), x.max(), options.whole("breaks", 0, 2, MOST_PIECES) + 1)
        breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(x) / 1000
    if not (breaks[:-1] < breaks[1:]).all():
        raise ModelselError("the breaks must all differ")
    right, closed = options.flag("right", True), options.flag("include.lowest", False)
    is_numbered = options.given.get("labels") == (False,)
    if "labels" in options.given and not is_numbered:
        labels = tuple(map(level_text, options.given["labels"]))
        if len(labels) != len(breaks) - 1:
            raise ModelselError(f"labels must name each of the {len(breaks) - 1} intervals")
    else:
        labels = interval_labels(breaks, options.whole("dig.lab", 3, 1, 17), right, closed)
    bins = Bins(tuple(breaks.tolist()), labels, right, closed)
    return BinNumbers(bins) if is_numbered else bins
