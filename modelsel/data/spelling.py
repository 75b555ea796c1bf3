"""How cells spell gaps, numbers and dates."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

GAPS = frozenset(
    {"", ".", "?", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "\\N"}
    | {"NaN", "nan", "NAN", "NaT", "NULL", "null"}
    | {"#N/A", "#N/D", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
DASHES = frozenset({"-", "--", "---", "–", "—"})

_ASCII = str.maketrans("０１２３４５６７８９．，－−\xa0\u202f\u2009’", "0123456789.,--   '")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?P<group>[{other} '])\d{{3}}(?:(?P=group)\d{{3}})*)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?|inf(?:inity)?)",
        re.ASCII | re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_WITHOUT_GROUPS = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}

# How each month's name starts in English, Catalan, Dutch, French, German, Italian, Portuguese
# and Spanish.
_MONTHS = (
    "jan|jän|ene|gen",
    "feb|f[eé]v",
    "m[aä]r|mr[tz]|maart",
    "a[pbv]r",
    "ma[iyg]|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ago|ao[uû]",
    "se[pt]",
    "o[cktu]t",
    "nov",
    "d[eé][czs]|dic",
)
_DATE = re.compile(
    r"(?:(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?"
    r"|(?:(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?:de )?([^\W\d]{3,10})\.?"
    r"|([^\W\d]{3,10})\.?[-/ ](\d\d?)(?:st|nd|rd|th)?(?!\d)),?[-/ ]?(?:de )?(\d{4}|\d\d))"
    r"(?:(?:,? |[T:])(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)?(Z|[+-]\d\d:?\d\d)?)?",
    re.IGNORECASE,
)


def number(cell: str, decimal: str) -> float | None:
    """The value of `cell` if `decimal` is the decimal mark, or None if it then has none."""
    cell = cell if cell.isascii() else cell.translate(_ASCII)
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_WITHOUT_GROUPS[decimal]))
    return None


def is_number(cell: str) -> bool:
    """Whether either decimal mark makes `cell` a number."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def proven_mark(cells: Iterable[str]) -> str:
    """The one decimal mark that makes numbers of a column: `4,2` proves a comma, `1,234` nothing.

    Words and limits such as `<5` have no say. A list such as `1,2,3` rules both marks out.
    """
    figures = [cell for cell in cells if cell.removeprefix("-")[:1].isdigit()]
    fitting = [mark for mark in ".," if all(number(cell, mark) is not None for cell in figures)]
    return fitting[0] if len(fitting) == 1 else ""


@dataclass(frozen=True)
class Date:
    """A date as written. If `either_order`, its day and month may be the other way round."""

    year: str
    month: int
    day: int
    time: str
    either_order: bool = False

    def iso(self, *, dayfirst: bool) -> str:
        """The date in ISO 8601, with a two-digit year placed as spreadsheets place it."""
        century = "" if len(self.year) == 4 else "20" if self.year < "30" else "19"
        exchange = self.either_order and not dayfirst
        month, day = (self.day, self.month) if exchange else (self.month, self.day)
        return f"{century}{self.year}-{month:02}-{day:02}{self.time}"


def date(cell: str) -> Date | None:
    """The parts of `cell`, if it has the shape of a date."""
    if not (match := _DATE.fullmatch(cell)):
        return None
    first, mark, second, third, day, name, name_first, day_second, year = match.groups()[:9]
    time = _time(*match.groups()[9:])
    if first is None:
        for month, start in enumerate(_MONTHS, 1):
            if re.match(start, (name or name_first).lower()):
                return Date(year, month, int(day or day_second), time)
        return None
    if len(first) == 4 and len(third) < 4:
        return Date(first, int(second), int(third), time)
    is_code = mark == "." and len(first + second + third) < 6  # such as 1.2.10
    if len(first) > 2 or len(third) < 2 or is_code:
        return None
    return Date(third, int(second), int(first), time, either_order=True)


def _time(hour: str | None, minutes: str, half_day: str | None, zone: str | None) -> str:
    if hour is None:
        return ""
    hours = int(hour) % 12 + 12 * (half_day.lower() == "pm") if half_day else int(hour)
    return f"T{hours:02}{minutes}{zone or ''}"
