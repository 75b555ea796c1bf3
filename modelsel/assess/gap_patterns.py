"""Which columns go missing together, as `mice::md.pattern` counts them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Ints, Mask
from modelsel.display.numbers import count, percent, plural
from modelsel.errors import ModelselError

_MOST_COLUMNS, _MOST_PATTERNS = 40, 20


class GapPatterns(NamedTuple):
    """The commonest `patterns` over the `columns` with most gaps, and their `sizes` in rows."""

    columns: Ints
    gaps: Ints
    patterns: Mask
    sizes: Ints
    n_rows: int
    n_gappy_columns: int

    @classmethod
    def of(cls, is_missing: Mask) -> "GapPatterns":
        gaps = is_missing.sum(axis=0)
        columns = np.argsort(-gaps, kind="stable")[: min(np.count_nonzero(gaps), _MOST_COLUMNS)]
        bits, codes = np.arange(len(columns)), np.zeros(len(is_missing), dtype=np.int64)
        for bit, column in enumerate(columns):
            codes |= is_missing[:, column].astype(np.int64) << bit
        codes, sizes = np.unique(codes, return_counts=True)
        top = np.argsort(-sizes, kind="stable")[:_MOST_PATTERNS]
        patterns = (codes[top, None] >> bits & 1).astype(bool)
        totals = len(is_missing), int(np.count_nonzero(gaps))
        return cls(columns, gaps[columns], patterns, sizes[top], *totals)

    def plot(self, labels: Sequence[str], ax: Any) -> Any:
        from modelsel.display.charts.canvas import shortened
        from modelsel.display.charts.imputation import pattern_chart

        if not len(self.columns):
            raise ModelselError("No value is missing, so there is no pattern to draw.")
        names = [
            f"{shortened(labels[at])}: {count(n)} ({percent(n / self.n_rows)})"
            for at, n in zip(self.columns, self.gaps, strict=True)
        ]
        title = "Missing values"
        if len(names) < self.n_gappy_columns:
            title += f" in the {len(names)} columns that have most"
        if rest := self.n_rows - int(self.sizes.sum()):
            title += f"\nRarer patterns, not shown: {plural(rest, 'row')}"
        return pattern_chart(self.patterns, self.sizes, names, title=title, ax=ax)
