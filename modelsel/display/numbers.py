"""Numbers as a reader wants them. All rounding happens here."""

import math

MISSING = "NA"
_MOST_DECIMALS = 6
_LARGEST_IN_FULL = 1e9


def fixed(x: float, decimals: int) -> str:
    """`x` with so many decimals: ``1,234.50``, never ``-0.00``."""
    if math.isnan(x):
        return MISSING
    if math.isinf(x):
        return "Inf" if x > 0 else "-Inf"
    return f"{x:z,.{decimals}f}"


def number(x: float, digits: int = 3) -> str:
    """`x` to so many significant digits, and all before the point: ``0.0123``, ``12,346``."""
    if x == 0 or not math.isfinite(x):
        return fixed(x, 0)
    if 1e-4 <= abs(x) < _LARGEST_IN_FULL:
        return fixed(x, decimals_for(x, digits))
    return f"{x:.{digits - 1}e}"


def decimals_for(x: float, digits: int) -> int:
    """How many decimals show `digits` significant digits of `x`."""
    if x == 0 or not math.isfinite(x):
        return 0
    exponent = int(f"{x:.{digits - 1}e}".partition("e")[2])
    return max(digits - 1 - exponent, 0)


def count(n: float) -> str:
    """A whole number: ``1,234``."""
    return fixed(n, 0)


def percent(share: float, decimals: int = 1) -> str:
    """A share as ``12.3%``. Only none reads as 0% and only all as 100%."""
    if math.isnan(share):
        return MISSING
    step = 10.0**-decimals
    if 0 < 100 * share <= step / 2:
        return f"<{fixed(step, decimals)}%"
    if 0 < 100 * (1 - share) <= step / 2:
        return f">{fixed(100 - step, decimals)}%"
    return f"{fixed(100 * share, decimals)}%"


def p_value(p: float) -> str:
    """Three decimals, or four where three would round a value up to 0.05."""
    if p < 0.001:
        return "<0.001"
    if p > 0.999:
        return ">0.999"
    if 0.0495 <= p < 0.05:
        return fixed(min(p, 0.0499), 4)
    return fixed(p, 3)


def p_equals(p: float) -> str:
    """``p = 0.012``, or ``p < 0.001``."""
    return "p < 0.001" if p < 0.001 else "p > 0.999" if p > 0.999 else f"p = {p_value(p)}"


def capitalised(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def plural(n: float, noun: str, nouns: str | None = None) -> str:
    """``1 row``, ``1,234 rows``. Give `nouns` where adding an s will not do."""
    return f"{count(n)} {noun if n == 1 else nouns or noun + 's'}"


def estimate_and_interval(
    estimate: float, low: float, high: float, *, null: float = 0.0, digits: int | None = None
) -> tuple[str, str]:
    """An estimate and its interval, ``("1.10", "0.98 to 1.24")``, with shared decimals.

    `digits` is the number of decimals; left out, it is enough to show the interval's width. Either
    way a limit gets more where it would round onto `null`. With no limits the interval is empty.
    """
    if digits is None:
        usual = min(decimals_for(estimate, 3), 2) if 0 < abs(estimate) < math.inf else 2
        if math.isfinite(high - low) and high > low:
            digits = max(usual, decimals_for(high - low, 2))
        else:
            digits = max(usual, decimals_for(estimate - null, 2))
    text = _rounded(estimate, digits, null)
    if math.isnan(low) and math.isnan(high):
        return text, ""
    limits = (_rounded(x, _clear_of(null, x, digits), null) for x in (low, high))
    return text, " to ".join(limits)


def _clear_of(null: float, x: float, decimals: int) -> int:
    """The fewest decimals, from `decimals` up, that tell `x` from `null`."""
    while x != null and round(float(x), decimals) == null:
        decimals += 1
    return decimals


def _rounded(x: float, decimals: int, null: float) -> str:
    """`fixed`, except where that would be a run of digits, or a ratio of zero."""
    if abs(x) >= _LARGEST_IN_FULL or (decimals > _MOST_DECIMALS and abs(x) < 1e-4):
        return number(x)
    if null and 0 < abs(x) < 10.0**-decimals:
        return number(x, 2)
    return fixed(x, min(decimals, 1) if abs(x) >= 100 and null else decimals)
