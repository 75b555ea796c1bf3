"""One patient's way from the form to the linear predictors, as a program."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.formula.factors import level_text
from modelsel.formula.input_levels import known_levels
from modelsel.formula.parser import Parser
from modelsel.inference.coefficients import Coefficients
from modelsel.reporting.calculator.fields import Field, prepared
from modelsel.reporting.calculator.program import joined, node, unless
from modelsel.reporting.calculator.variables import Variables
from modelsel.reporting.equation import Sums, in_data_units, linear_predictors

LEVEL = 0.95


class Answer(NamedTuple):
    """A prediction, with any confidence `limits` and any `range` of one patient's value."""

    name: str
    estimate: Any
    is_share: bool
    limits: tuple[Any, ...] = ()
    range: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Patient:
    """`errors` are the coefficients behind any intervals."""

    fit: Fit
    fields: tuple[Field, ...]
    errors: Coefficients | None

    @cached_property
    def as_typed(self) -> Variables:
        encoding, follow_up = self.fit.model.pipeline.encoding, self.fit.outcome.follow_up
        levels = known_levels(encoding, follow_up.strata if follow_up else ())
        levels |= known_levels(encoding.random, ()) if encoding.random else {}
        levels |= {x.name: list(map(level_text, x.options)) for x in self.fields if x.options}
        learned = encoding.outcome | encoding.learned
        learned |= encoding.random.learned if encoding.random else {}
        columns = {field.name: field.value(at) for at, field in enumerate(self.fields)}
        return Variables(columns, learned, levels)

    @cached_property
    def _stages(self) -> tuple[dict[str, Any], dict[str, Any]]:
        columns, filled = dict(self.as_typed.columns), dict[str, Any]()
        for step in self.fit.model.pipeline.column_maps:
            columns |= (changed := prepared(step, columns))
            filled |= changed if step.fills_gaps else {}
        return columns, filled

    @property
    def filled(self) -> dict[str, Any]:
        """What stands in each field that may be left blank."""
        return self._stages[1]

    @cached_property
    def variables(self) -> Variables:
        return replace(self.as_typed, columns=self._stages[0])

    @cached_property
    def row(self) -> Any:
        return self.variables.design(self.fit.model.pipeline.encoding)

    @cached_property
    def offset(self) -> Any:
        offsets = self.fit.model.pipeline.encoding.formula.offsets
        return np.sum(joined(map(self.variables.number, offsets)))

    def _worked_out(self, sums: Sums) -> Any:
        return sums.constants + sums.slopes.T @ self.row

    def times(self, slopes: Floats, constants: Floats | float = 0.0) -> Any:
        """The row that the learner sees, times a matrix."""
        return self._worked_out(in_data_units(self.fit.model.pipeline, slopes, constants))

    @cached_property
    def predictors(self) -> Any:
        """One for each equation: NaN for a row that the training rows say nothing of."""
        model = self.fit.model
        found = self._worked_out(linear_predictors(model)) + self.offset
        if (unknown := getattr(model.estimate, "null_space", None)) is None:
            return found
        first = len(unknown) - model.slots.columns
        along = self.times(unknown[first:], unknown[:first].sum(axis=0))
        return unless(np.sum(np.abs(along) > 1), found)

    @cached_property
    def deviations(self) -> list[Any]:
        """For each linear predictor, a vector whose length is its standard error."""
        assert self.errors
        slots, root = self.errors.slots, np.where(self.errors.aliased[:, None], 0, self.errors.root)
        slopes = [self.times(each) for each in slots.slopes(root)]
        return [own + slopes[at % len(slopes)] for at, own in enumerate(slots.constants(root))]

    def mean(self, predictor: Any) -> Any:
        """By the very formula that a report prints."""
        formula = Parser(self.fit.kind.mean_formula, None).rest()  # type: ignore[attr-defined]
        return Variables({"LP": predictor, "pi": node(np.pi)}).number(formula)
