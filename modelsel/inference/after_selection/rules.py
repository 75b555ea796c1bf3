"""What every replay of a selection is given, and what it must answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.search.expansion import Expansion
from modelsel.solvers.search.space import Terms
from modelsel.solvers.search.submodels import Submodels


class Versions(NamedTuple):
    """Versions of the data, a row each. A model's deviance is `totals` less what it explains.

    All that matters is whether the choice has every `required` term and no `forbidden` one, so
    a search may give up on a version once that fails. `likely` is a good first guess, and
    `observed` has the scores and the total of the real data.
    """

    scores: Floats
    totals: Floats
    required: Mask
    forbidden: Mask
    likely: Terms
    observed: tuple[Floats, float]

    def take(self, rows: Ints) -> "Versions":
        scores, totals = self.scores[rows], self.totals[rows]
        required, forbidden = self.required[rows], self.forbidden[rows]
        return Versions(scores, totals, required, forbidden, self.likely, self.observed)

    def accept(self, chosen: Mask, rows: Ints | slice = slice(None)) -> Mask:
        wrong = np.where(chosen, self.forbidden[rows], self.required[rows])
        return np.asarray(~wrong.any(axis=1))


class Rule(Protocol):
    """One stage of a selection, as plain data. Terms are positions among all the candidates."""

    @property
    def keep(self) -> Terms: ...

    @property
    def penalty(self) -> float | None:
        """What its criterion charges for a coefficient, if it has one."""

    def choose(
        self, expansion: Expansion, models: Submodels, versions: Versions, offered: Terms
    ) -> Mask:
        """The terms that it takes from those `offered`, with a row for each version."""


@dataclass(frozen=True)
class Unreplayable:
    """A selection that has no replay. If it only picks terms, the outer bound holds."""

    reason: str
    keep: Terms = ()
    penalty: float | None = None
    only_picks_terms: bool = True


def terms_of(mask: Mask) -> Terms:
    return tuple(np.flatnonzero(mask).tolist())


def alike(rows: Any) -> Iterator[Ints]:
    """The positions of each set of equal rows."""
    groups: dict[bytes, list[int]] = {}
    for at, row in enumerate(rows):
        groups.setdefault(row.tobytes(), []).append(at)
    return map(np.array, groups.values())


def with_margins(chosen: Mask, margins: tuple[Terms, ...]) -> Mask:
    for term, inside in enumerate(margins):
        if inside:
            chosen[:, inside] |= chosen[:, [term]]
    return chosen
