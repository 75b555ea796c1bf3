"""Numbers, vectors and matrices as R's console shows them, 80 characters wide."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from modelsel.arrays import Floats
from modelsel.display import printable
from modelsel.display.formats.widths import length

_WIDTH = 80
_EPSILON = float(np.finfo(float).eps)
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


def together(values: Iterable[float], digits: int = 7) -> list[str]:
    """R's `format`: one notation and width, in which each value shows `digits` figures."""
    values = [float(x) + 0.0 for x in values]
    finite = [x for x in values if math.isfinite(x)]
    style = "f"
    if finite:
        shapes = [f"{abs(x):.{digits - 1}e}".split("e") for x in finite]
        figures = [max(len(mantissa.replace(".", "").rstrip("0")), 1) for mantissa, _ in shapes]
        decimals = max(n - 1 - int(power) for n, (_, power) in zip(figures, shapes, strict=True))
        styles = (f".{max(decimals, 0)}f", f".{max(figures) - 1}e")
        style = min(styles, key=lambda each: max(len(format(x, each)) for x in finite))
    special = {math.inf: "Inf", -math.inf: "-Inf"}
    texts = [format(x, style) if math.isfinite(x) else special.get(x, "NA") for x in values]
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def alone(value: float, digits: int = 7) -> str:
    return together([value], digits)[0]


def p_values(values: Floats, digits: int) -> list[str]:
    """R's `format.pval`: large and small values apart, and a bound for the smallest."""
    texts = np.full(len(values), "NA", dtype=object)
    large, tiny = values >= 1e-4, values < _EPSILON
    rest = (values >= _EPSILON) & ~large
    for group in (large, rest):
        texts[group] = together(values[group], digits)
    figures, widest = max(digits - 2, 1), max(map(len, texts[large | rest]), default=0)
    bound = alone(_EPSILON, figures)
    texts[tiny] = f"<{bound}" if figures == 1 and widest <= 6 else f"< {bound}"
    return list(texts)


def named_vector(names: Sequence[str], values: Floats, digits: int) -> Iterator[str]:
    texts = together(values, digits)
    width = max(map(length, (*names, *texts)))
    per_line = max(_WIDTH // (width + 1), 1)
    for start in range(0, len(texts), per_line):
        for row in (names, texts):
            yield "".join(f"{_right(text, width)} " for text in row[start : start + per_line])


def matrix(
    names: Sequence[str], headers: Sequence[str], columns: Sequence[Sequence[str]]
) -> Iterator[str]:
    """Columns of text beside their row names, continued below where the line is full."""
    stub = ["", *map(printable, names)]
    margin = max(map(length, stub))
    stub = [name + " " * (margin - length(name)) for name in stub]
    lines = stub
    for header, column in zip(headers, columns, strict=True):
        cells = [printable(header), *column]
        width = max(map(length, cells)) + 1
        if lines is not stub and length(lines[0]) + width >= _WIDTH:
            yield from lines
            lines = stub
        lines = [line + _right(cell, width) for line, cell in zip(lines, cells, strict=True)]
    yield from lines


def coefficients(names: Sequence[str], values: Floats, letter: str) -> Iterator[str]:
    """R's `printCoefmat` of rows of estimate, standard error, statistic and p-value."""
    pairs, statistic, p = values[:, :2].T.ravel(), values[:, 2], values[:, 3]
    sizes = np.abs(pairs[np.isfinite(pairs) & (pairs != 0)])
    decimals = max(3 - math.floor(math.log10(sizes.min())), 1) if len(sizes) else 3
    shown = together((round(x, decimals) for x in pairs.tolist()), 4)
    headers = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
    columns = [shown[: len(p)], shown[len(p) :], together(statistic.round(3), 4), p_values(p, 3)]
    if not (p < 0.1).any():
        yield from matrix(names, headers, columns)
        return
    stars = [next((mark for limit, mark in _STARS if x <= limit), " ") for x in p]
    width = max(map(len, stars))
    yield from matrix(names, [*headers, ""], [*columns, [mark.ljust(width) for mark in stars]])
    yield from ("---", _LEGEND)


def _right(text: str, width: int) -> str:
    return " " * (width - length(text)) + text
