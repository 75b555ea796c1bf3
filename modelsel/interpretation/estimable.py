"""Which of a table's rows mean what they say, when some columns are aliased."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from modelsel.arrays import Floats, Mask
from modelsel.core.model import Model
from modelsel.errors import listing
from modelsel.formula.layout import Layout, TermLayout
from modelsel.interpretation.rows import Line, Wording
from modelsel.solvers.null_space import is_estimable


@runtime_checkable
class _KnowsNullSpace(Protocol):
    @property
    def null_space(self) -> Floats | None: ...


def _null_space(model: Model) -> Floats | None:
    return model.estimate.null_space if isinstance(model.estimate, _KnowsNullSpace) else None


def is_determined(model: Model, weights: Floats) -> bool:
    """Whether the data determine these weighted sums of one equation's coefficients."""
    directions = _null_space(model)
    return directions is None or is_estimable(directions, weights)


@dataclass(frozen=True, eq=False)
class Aliasing:
    """The `directions` in which the coefficients could move without changing the fit."""

    layout: Layout
    directions: Floats

    @classmethod
    def of(cls, model: Model) -> "Aliasing | None":
        """None unless some row is robbed of its meaning."""
        directions, layout = _null_space(model), model.pipeline.layout
        if directions is None:
            return None
        harmful = ~_harmless(layout, directions)
        return cls(layout, directions[:, harmful]) if harmful.any() else None

    def spoils(self, *lines: Line) -> bool:
        """Whether the sum of these lines' coefficients is not estimable."""
        weights = np.zeros(len(self.directions))
        for line in lines:
            weights[np.add(line.columns, self.layout.intercept)] += line.weights
        return not is_estimable(self.directions, weights)

    def reason(self, wording: Wording, lines: Sequence[Line] | None = None) -> str:
        """Why these lines are not estimable; by default, why any is not."""
        slopes = self.directions[int(self.layout.intercept) :]
        if lines is not None:
            slopes = slopes[:, slopes[[at for line in lines for at in line.columns]].any(axis=0)]
        owners = self.layout.owners
        groups = dict.fromkeys(tuple(np.unique(owners[each != 0]).tolist()) for each in slopes.T)
        return listing(dict.fromkeys(self._cause(wording, terms) for terms in groups), most=3)

    def _cause(self, wording: Wording, involved: tuple[int, ...]) -> str:
        terms = [self.layout.terms[at] for at in involved]
        parts = terms[-1].parts
        is_within = {*involved[:-1]} <= {*self.layout.margins[involved[-1]]}
        if is_within and len(parts) > 1:
            rows = "no rows" if all(part.kind == "factor" for part in parts) else "too few rows"
            return f"some combinations of {listing(map(wording.name, parts))} have {rows}"
        names = listing(map(wording.term_name, terms))
        return f"{names} {'cannot be told apart' if terms[1:] else 'varies too little'}"


def _harmless(layout: Layout, directions: Floats) -> Mask:
    """The directions that leave the other rows their meaning.

    A number that only repeats another in new units is as good as left out, and so are its
    interactions. Factors that coincide, such as arm and site, are confounded instead. Any other
    interaction counts, since the rows of its margins still claim to hold at its reference.
    """
    involved = directions[int(layout.intercept) :] != 0
    last = len(involved) - 1 - involved[::-1].argmax(axis=0)
    term_of = layout.owners
    owners, is_copy = term_of[last], involved.sum(axis=0) <= 2
    harmless: list[int] = []
    for at in np.unique(owners).tolist():
        term, margins = layout.terms[at], layout.margins[at]
        repeats = np.count_nonzero(is_copy[owners == at]) == term.stop - term.start
        others = term_of[involved[:, owners == at].any(axis=1)]
        of_numbers = all(part.kind != "factor" for k in others for part in layout.terms[k].parts)
        is_idle = not {*margins}.isdisjoint(harmless) if margins else of_numbers
        if _has_no_reference(term) or (repeats and is_idle):
            harmless.append(at)
    return np.isin(owners, harmless)


def _has_no_reference(term: TermLayout) -> bool:
    """Such a term's rows are said to be compared with those that have no estimate."""
    return all(part.kind == "factor" and part.reference is None for part in term.parts)
