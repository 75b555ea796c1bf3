"""Baseline characteristics, summarised by group, and their layout as a paper's first table."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import MISSING, count, decimals_for, fixed, p_value, percent
from modelsel.errors import listing

SUMMARIES = {"mean": "mean (SD)", "median": "median [IQR]", "count": "n (%)"}
MOMENTS = ("mean", "sd", "q1", "median", "q3")
_TIDY = ("variable", "level", "group", "summary", "n", "missing", "count", "percent", *MOMENTS)


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One variable. `figures` has a column per group, and a row per level or per moment.

    `shares` go with the counts of levels, and allow for any weights.
    """

    name: str
    label: str
    summary: str
    levels: tuple[str, ...]
    figures: Floats
    known: tuple[int, ...]
    smd: float
    test: str
    p_value: float
    shares: Floats = field(default_factory=lambda: np.empty((0, 0)))


@dataclass(frozen=True, repr=False, eq=False)
class TableOne(Result):
    """Baseline characteristics, by group.

    Attributes
    ----------
    by
        The column that holds the groups, or None.
    groups, sizes
        The name and the number of rows of each group. Any overall one comes first.
    """

    by: str | None
    groups: tuple[str, ...]
    sizes: tuple[int, ...]
    overall: bool
    characteristics: tuple[Characteristic, ...]
    rule: str
    notes: tuple[str, ...]
    is_tested: bool = True
    is_weighted: bool = False
    _internal = "characteristics is_tested is_weighted overall rule"

    def tidy(self) -> pd.DataFrame:
        """A row for each variable, level and group. `n` counts the values that are not missing."""
        records = []
        for each in self.characteristics:
            for at, level in enumerate(each.levels or (None,)):
                for column, (group, size) in enumerate(zip(self.groups, self.sizes, strict=True)):
                    known, figures = each.known[column], each.figures[:, column]
                    tally = figures[at] if each.levels else np.nan
                    share = 100 * each.shares[at, column] if each.levels else np.nan
                    moments = [np.nan] * len(MOMENTS) if each.levels else figures
                    place = (each.name, level, group, each.summary, known, size - known)
                    records.append(
                        (*place, tally, share, *moments, each.smd, each.test, each.p_value)
                    )
        frame = pd.DataFrame(records, columns=[*_TIDY, "smd", "test", "p_value"])
        return frame if self.is_tested else frame.drop(columns=["test", "p_value"])

    def table(self) -> Table:
        """The characteristics, rounded and labelled for a paper."""
        headers = [Header("Characteristic", "left")]
        for at, (group, size) in enumerate(zip(self.groups, self.sizes, strict=True)):
            spanner = "" if self.overall and at == 0 else self.by or ""
            headers.append(Header(f"{group} (n={count(size)})", spanner=spanner))
        if self._compared:
            headers += [Header("SMD"), Header("p")][: 1 + self.is_tested]
        return Table(
            "Baseline characteristics" + (f" by {self.by}" if self.by else ""),
            tuple(headers),
            tuple(row for each in self.characteristics for row in self._rows(each)),
            footer=tuple(self._footer()),
            notes=self.notes,
        )

    @property
    def _compared(self) -> int:
        """The number of groups, if there are enough to compare."""
        groups = len(self.groups) - self.overall
        return groups if groups > 1 else 0

    def _rows(self, each: Characteristic) -> Iterator[Row]:
        def row(label: str, cells: list[str], *, indent: int = 0) -> Row:
            verdict = ["", ""] if indent else [fixed(each.smd, 2), p_value(each.p_value)]
            cells = [label, *cells, *(verdict[: 1 + self.is_tested] if self._compared else ())]
            return Row(tuple(cells), indent, heading=bool(each.levels) and not indent)

        yield row(each.label, [""] * len(self.groups) if each.levels else _locations(each))
        for level, tallies, shares in zip(each.levels, each.figures, each.shares, strict=False):
            yield row(level, list(map(_tally, tallies, shares)), indent=1)
        if each.known != self.sizes:
            gaps = np.subtract(self.sizes, each.known)
            yield row("Missing, n", list(map(count, gaps)), indent=1)

    def _footer(self) -> Iterator[str]:
        used = {each.summary for each in self.characteristics}
        forms = listing((form for kind, form in SUMMARIES.items() if kind in used), joiner="or")
        yield f"Values are {forms}. {self.rule}".strip()
        if self.is_weighted:
            yield "Counts are of the sample. All other figures use the sampling weights."
        if any(each.known != self.sizes for each in self.characteristics):
            figures = ("percentages", "summaries", "tests")[: 2 + self.is_tested]
            yield f"Missing values are left out of {listing(figures)}."
        if not self._compared:
            return
        pairs = ", averaged over pairs of groups" if self._compared > 2 else ""
        yield f"SMD: absolute standardised mean difference{pairs}."
        if not self.is_tested:
            return
        users: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for each in self.characteristics:
            users[each.test, each.summary].append(each.label)
        tests = []
        for (test, summary), labels in users.items():
            every = len(labels) > 2 and sum(other == summary for _, other in users) == 1
            subject = f"{summary}s" if every else listing(labels, most=len(labels))
            tests.append(f"{test or 'none possible'} for {subject}")
        yield f"Tests: {'; '.join(tests)}."


def _tally(tally: float, share: float) -> str:
    return MISSING if np.isnan(share) else f"{count(tally)} ({percent(share)})"


def _locations(each: Characteristic) -> list[str]:
    """Each group's centre and spread, all with the decimals that the variable's scale calls for."""
    mean, sd, q1, median, q3 = each.figures
    centres, spreads = (mean, sd) if each.summary == "mean" else (median, q3 - q1)
    centre, spread = (float(np.nan_to_num(np.abs(x)).max()) for x in (centres, spreads))
    decimals = max(decimals_for(spread or centre, 2), min(decimals_for(max(centre, spread), 3), 1))
    if each.summary == "mean":
        shown = [f"{fixed(m, decimals)} ({fixed(s, decimals)})" for m, s in each.figures[:2].T]
    else:
        if not np.nan_to_num(each.figures[2:] % 1).any():
            decimals = 0
        shown = [
            "{1} [{0}, {2}]".format(*(fixed(x, decimals) for x in quartiles))
            for quartiles in each.figures[2:].T
        ]
    return [text if known else MISSING for text, known in zip(shown, each.known, strict=True)]
