"""Cutting numeric columns into groups, before the formula."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import ModelselError, hint, listing, whole_number
from modelsel.formula import Columns, Factor, Formula
from modelsel.formula.expressions import sources
from modelsel.formula.transforms import Bins, interval_labels
from modelsel.public import Step

_FEW_VALUES = 10


def discretize(bins: int = 4, *, columns: str | Sequence[str] | None = None) -> "Discretize":
    """Cut numeric predictors at their quantiles, so that they become factors.

    The outcome plays no part in placing the cuts, so p-values stay valid. R counterpart:
    ``recipes::step_discretize``.

    Parameters
    ----------
    bins : int
        The number of groups of about equal size. Tied values can leave fewer.
    columns : str or list of str, optional
        By default, every column with over ten values that the formula uses only as it stands.

    Returns
    -------
    Step
        To be listed in ``prepare=``.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ Age", ms.datasets.liver(), prepare=[ms.prep.discretize(3)])
    >>> list(fit.coef.index)
    ['(Intercept)', 'Age(37,52]', 'Age(52, Inf]']
    """
    if columns is not None:
        columns = tuple(map(str, np.atleast_1d(np.asarray(columns, dtype=object))))
    return Discretize(whole_number("bins", bins, least=2), columns)


@dataclass(frozen=True)
class Discretize(Step):
    bins: int
    columns: tuple[str, ...] | None
    fills_gaps = False

    def learn_columns(self, columns: Columns, formula: Formula, seed: int) -> "Cutting":
        computed = set(sources(*formula.derived, *formula.offsets))
        free = [
            name
            for name in formula.bare
            if name not in computed and not isinstance(columns[name], Factor)
        ]
        for name in self.columns or ():
            if name not in free:
                raise ModelselError(
                    f"Cannot discretize {name!r}: name a numeric column that the formula uses "
                    f"only as it stands. {hint(name, free) if free else 'It has none.'}"
                )
        fewest = _FEW_VALUES if self.columns is None else 1
        bins = {}
        for name in free if self.columns is None else self.columns:
            x = columns.numeric(name)
            x = x[~np.isnan(x)]
            if len(np.unique(x)) > fewest:
                bins[name] = self._cut(x)
        note = f"Cut {listing(bins)} at quantiles, into at most {self.bins} groups."
        return Cutting(bins, (note,) if bins else ())

    def _cut(self, x: Floats) -> Bins:
        groups = min(self.bins, len(x))
        # Cutting at observed values below the largest leaves no group empty.
        cuts = np.quantile(x, np.arange(1, groups) / groups, method="inverted_cdf")
        cuts = np.unique(np.minimum(cuts, x[x < x.max()].max()))
        breaks = np.array([-np.inf, *cuts, np.inf])
        return Bins(tuple(breaks.tolist()), interval_labels(breaks, 6, True, False), True, False)

    def describe(self) -> str:
        subject = "continuous predictors" if self.columns is None else listing(self.columns)
        return f"cutting {subject} into {self.bins} groups at quantiles"


@dataclass(frozen=True)
class Cutting:
    bins: dict[str, Bins]
    notes: tuple[str, ...]
    fills_gaps = False

    def apply(self, columns: Columns) -> Columns:
        present = (name for name in self.bins if name in columns)
        return columns.replace({n: self.bins[n].apply(columns.numeric(n)) for n in present})

    def needs(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(names)

    def select(self, names: Sequence[str]) -> "Cutting":
        return replace(self, bins={name: self.bins[name] for name in names if name in self.bins})

    def definitions(self) -> tuple[str, ...]:
        return tuple(f"Grouping {bins.define(name)}." for name, bins in self.bins.items())
