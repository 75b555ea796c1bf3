"""The result of a search: the chosen model, and the path that led to it."""

from dataclasses import dataclass
from typing import cast

import pandas as pd

from modelsel.display.numbers import plural
from modelsel.errors import listing
from modelsel.models.linear_fit import LinearFit
from modelsel.selection.contest import CRITERIA, SearchEstimate, SearchPath


@dataclass(frozen=True)
class Search:
    """The settings that every search has."""

    criterion: str
    keep: tuple[str, ...]
    max_terms: int | None

    def phrase(self, name: str) -> str:
        parts = [f"{name} by {CRITERIA.get(self.criterion, 'cross-validation')}"]
        if self.keep:
            parts.append(f"always keeping {listing(self.keep)}")
        if self.max_terms is not None:
            parts.append(f"with at most {plural(self.max_terms, 'term')}")
        return ", ".join(parts)


@dataclass(frozen=True, repr=False, eq=False)
class SearchFit(LinearFit):
    """A linear or generalised linear model whose terms a search chose."""

    @property
    def record(self) -> SearchPath:
        return cast(SearchEstimate, self.estimate).path

    @property
    def path(self) -> pd.DataFrame:
        """A row for each step of `step`, or for each model that `subsets` retained."""
        record = self.record
        sizes = {"n_terms": list(map(len, record.terms)), "df": record.df}
        return pd.DataFrame({**sizes, "terms": list(record.terms), **record.figures})

    @property
    def notes(self) -> tuple[str, ...]:
        caveat = (
            "Intervals and p-values ignore the search, so they overstate the evidence. "
            "ms.validate repeats the search to measure performance honestly."
        )
        return (*super().notes, *self.record.cautions, caveat)
