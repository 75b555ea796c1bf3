"""One of our designs as patsy's `DesignInfo`, which is how statsmodels knows a formula model."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
import patsy

from modelsel.arrays import Mask
from modelsel.errors import ModelselError
from modelsel.formula.layout import Layout


class Design(patsy.DesignInfo):
    """The terms of `layout` in its `kept` columns, the intercept first, whose `names` are given.

    patsy gets the whole matrix of some rows from `build`, so it need know no transform or contrast.
    With a `refusal`, the terms can be tested in order but not each given the others.
    """

    def __init__(
        self, layout: Layout, kept: Mask, names: list[str], build: Callable, refusal: str = ""
    ) -> None:
        whole = _Matrix(build)
        about = patsy.FactorInfo(whole, "numerical", {}, num_columns=len(names))
        coding = [patsy.SubtermInfo([whole], {}, len(names))]
        super().__init__(names, {whole: about}, OrderedDict({patsy.Term([whole]): coding}))
        self.term_slices, self.refusal = _slices(layout, kept), refusal
        self.term_name_slices = {term.name(): at for term, at in self.term_slices.items()}

    def slice(self, columns_specifier: Any) -> Any:
        # statsmodels' sequential sums of squares ask by name, and its other tests by term.
        if self.refusal and isinstance(columns_specifier, patsy.Term):
            raise ModelselError(self.refusal)
        return super().slice(columns_specifier)

    def subset(self, which_terms: Any) -> Any:
        raise ModelselError("This design cannot be cut down: fit the smaller formula.")


class _Matrix:
    """What patsy calls a factor."""

    origin = None

    def __init__(self, build: Callable) -> None:
        self.build = build

    def name(self) -> str:
        return "the whole design"

    def eval(self, state: Any, data: Any) -> Any:
        return self.build(data)


class _Term(patsy.Term):
    """Its factors are its variables' labels, by which statsmodels finds the terms within it."""

    def __init__(self, label: str, variables: list[str]) -> None:
        super().__init__(variables)
        self.label = label

    def name(self) -> str:
        return self.label


def _slices(layout: Layout, kept: Mask) -> dict[Any, slice]:
    """The place of each term that has a column left."""
    first = int(layout.intercept)
    before = np.r_[0, np.cumsum(kept)].tolist()
    spans = {patsy.INTERCEPT: slice(0, first)}
    for label, start, stop, parts in layout.terms:
        term = _Term(label, [part.label for part in parts])
        spans[term] = slice(before[first + start], before[first + stop])
    return {term: at for term, at in spans.items() if at.stop > at.start}
