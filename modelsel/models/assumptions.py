"""What the tests of proportional hazards and of proportional odds share."""

from dataclasses import dataclass

import pandas as pd

from modelsel.core.fit import Fit
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import fixed, p_value
from modelsel.errors import listing
from modelsel.inference.curve_tests import ChiSquare
from modelsel.interpretation.heading import heading
from modelsel.interpretation.rows import table_names

GLOBAL = "GLOBAL"


@dataclass(frozen=True, repr=False, eq=False)
class AssumptionTests(Result):
    """Tests that each of a fit's effects is constant."""

    fit: Fit
    _internal = "fit tests"

    @property
    def tests(self) -> dict[str, ChiSquare]:
        """By term, with the global test last."""
        raise NotImplementedError

    @property
    def p_value(self) -> float:
        """The p-value of the global test."""
        return self.tests[GLOBAL].p_value

    def tidy(self) -> pd.DataFrame:
        """`term`, `statistic`, `df` and `p_value`, with the global test last."""
        rows = [(name, *test) for name, test in self.tests.items()]
        return pd.DataFrame(rows, columns=["term", *ChiSquare._fields])

    @property
    def _culprits(self) -> str:
        failing = [name for name in list(self.tests)[:-1] if self.tests[name].p_value < 0.05]
        return listing(map(table_names(self.fit).__getitem__, failing)) or "some terms"

    def _table(self, title: str, method: str) -> Table:
        names = [*map(table_names(self.fit).__getitem__, list(self.tests)[:-1]), "All terms"]
        rows = (
            Row((name, fixed(statistic, 2), str(df), p_value(p)) if df else (name, "", "0", ""))
            for name, (statistic, df, p) in zip(names, self.tests.values(), strict=True)
        )
        headers = (Header("Term", "left"), *map(Header, ("Chi-squared", "df", "p-value")))
        return Table(title, headers, tuple(rows), heading(self.fit), (method,), self.notes)
