"""How cells spell gaps, numbers, levels, dates and durations."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

GAPS = frozenset(
    {"", ".", "?", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "\\N"}
    | {"NaN", "nan", "NAN", "NaT", "NULL", "null"}
    | {"#N/A", "#N/D", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
DASHES = frozenset({"-", "--", "---", "–", "—"})
GAPS_AMONG_VALUES = GAPS | DASHES | {"missing", "Missing", "MISSING"}
SIGNS = "%$€£"
LOGICALS = dict.fromkeys(("true", "verdadero", "vrai", "wahr", "vero", "waar"), True) | (
    dict.fromkeys(("false", "falso", "faux", "falsch", "onwaar"), False)
)
MOST_CODES = 10  # "5 mg" and "10 mg" are levels; dozens of such cells are measurements
EXACT = 2**53  # a float cannot tell larger whole numbers apart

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
_DURATION = re.compile(
    r"(?:(?P<days>-?\d{1,5}) days?,? ?\+?)?(?P<minus>-)?"
    r"(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"(?: ?(?P<half>[ap]m))?",
    re.ASCII | re.IGNORECASE,
)
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")


def number(cell: str, decimal: str) -> float | None:
    """The value of `cell` if `decimal` is the decimal mark, or None if it then has none."""
    cell = cell if cell.isascii() else cell.translate(_ASCII)
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_WITHOUT_GROUPS[decimal]))
    return None


@lru_cache(maxsize=2**12)  # the first rows of a file are judged several times
def is_number(cell: str) -> bool:
    """Whether either decimal mark makes `cell` a number."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def has_zero_first(cell: str) -> bool:
    """Whether it starts like `007`."""
    return cell[:1] == "0" and cell[1:2].isdecimal()


def proven_mark(cells: Iterable[str]) -> str:
    """The one decimal mark that makes numbers of a column: `4,2` proves a comma, `1,234` nothing.

    Words and limits such as `<5` have no say. A list such as `1,2,3` rules both marks out.
    """
    figures = [cell for cell in cells if cell.removeprefix("-")[:1].isdigit()]
    fitting = [mark for mark in ".," if all(number(cell, mark) is not None for cell in figures)]
    return fitting[0] if len(fitting) == 1 else ""


def level_key(text: str) -> str:
    """What is left of a level without its case, its spacing and a final full stop."""
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return text if _GENOTYPE.fullmatch(key) else key  # AA, Aa and aa are three levels


def seconds(cell: str) -> float | None:
    """The length of a duration such as `1:30:00`. With one colon, it is hours and minutes."""
    if not (match := _DURATION.fullmatch(cell)):
        return None
    hours = _hours(match["hours"], match["half"])
    rest = float((match["seconds"] or "0").replace(",", "."))
    clock = 3600 * hours + 60 * int(match["minutes"]) + rest
    return 86_400 * int(match["days"] or 0) + (-clock if match["minus"] else clock)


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
    return "" if hour is None else f"T{_hours(hour, half_day):02}{minutes}{zone or ''}"


def _hours(hour: str, half_day: str | None) -> int:
    return int(hour) % 12 + 12 * (half_day.lower() == "pm") if half_day else int(hour)
