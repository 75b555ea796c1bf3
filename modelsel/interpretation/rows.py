"""A model's terms as a reader meets them: named, with their levels, units and conditions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil, inf, log10, prod
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from modelsel.core.fit import Fit
from modelsel.errors import ModelselError, hint, listing
from modelsel.formula.contrasts import comparison
from modelsel.formula.expressions import BASES, FACTOR_MAKERS, Call, Expression, calls
from modelsel.formula.functions.splines import AnySpline
from modelsel.formula.layout import Part, TermLayout

Per = Mapping[str, float] | str | None

_STEEP = 7  # a ratio of about a thousand, on the log scale
_TOO_STEEP_FOR_AN_INDICATOR = 20


class Line(NamedTuple):
    """A coefficient, by its `column` of the design, or a reference level, which has none.

    `cell` has a level for each of the term's factors. The coefficient is shown times `step`.
    """

    label: str
    column: int | None
    cell: tuple[str, ...] = ()
    step: float = 1.0


class Block(NamedTuple):
    """One term. A curve has no lines, and a single number has one, without a label.

    `order` counts the variables that its coefficients compare: 1 for an ordinary effect, more
    for an interaction, and 0 where they are levels of the outcome and compare nothing.
    """

    term: TermLayout
    label: str
    lines: tuple[Line, ...]
    order: int

    @property
    def is_curve(self) -> bool:
        return not self.lines

    @property
    def is_factor(self) -> bool:
        return len(self.term.parts) == 1 and self.term.parts[0].kind == "factor"

    @property
    def is_one_row(self) -> bool:
        return not self.lines or not self.lines[0].label


INTERCEPT = Block(TermLayout("(Intercept)", 0, 0, ()), "Intercept", (Line("", -1),), 0)


class Entry(NamedTuple):
    """One row of a table or forest plot. A section's has no `block`; a heading has no `line`.

    `equation` numbers a multinomial model's sections, and is None in the one for whole terms.
    """

    label: str
    indent: int
    equation: int | None
    block: Block | None = None
    line: Line | None = None

    @property
    def is_heading(self) -> bool:
        return self.block is None or (
            self.line is None and self.equation is not None and not self.block.is_curve
        )


@dataclass(frozen=True)
class Wording:
    """How to name one fit's terms. `steps` has the unit of each variable that `per=` rescaled."""

    fit: Fit
    labels: dict[str, str]
    steps: dict[str, float]

    @classmethod
    def of(cls, fit: Fit, labels: Any = None, per: Per = None) -> "Wording":
        return wordings([fit], labels, per)[0]

    @cached_property
    def blocks(self) -> list[Block]:
        return [self._block(term) for term in self.fit.model.pipeline.layout.terms]

    @cached_property
    def rescaled(self) -> set[str]:
        return rescaled_terms(self.fit)

    @cached_property
    def containers(self) -> dict[str, list[TermLayout]]:
        """The interactions that contain each term."""
        layout, found = self.fit.model.pipeline.layout, defaultdict(list)
        for term, margins in zip(layout.terms, layout.margins, strict=True):
            for at in margins:
                found[layout.labels[at]].append(term)
        return dict(found)

    @cached_property
    def entangled(self) -> dict[str, list[str]]:
        """The columns that enter through several variables, such as x and I(x^2)."""
        users: dict[str, dict[str, None]] = defaultdict(dict)
        for term in self.fit.model.pipeline.layout.terms:
            for part in term.parts:
                for source in part.sources:
                    users[source][part.label] = None
        return {source: list(parts) for source, parts in users.items() if len(parts) > 1}

    def outline(self, *, intercept: bool = False) -> Iterator[Entry]:
        """The rows for the terms that the model uses, class by class."""
        compared, used = self.fit.kind.compared, set(self.fit.terms)
        depth = int(bool(compared))
        blocks = [block for block in self.blocks if block.term.label in used]
        if intercept and self.fit.model.pipeline.layout.intercept:
            blocks.insert(0, INTERCEPT)
        for equation in range(self.fit.model.slots.equations):
            if depth:
                section = f"{compared[equation]} versus {self.fit.outcome.classes[0]}"
                yield Entry(section, 0, equation)
            for block in blocks:
                if block.is_one_row:
                    yield Entry(block.label, depth, equation, block, *block.lines)
                else:
                    yield Entry(block.label, depth, equation, block)
                    for line in block.lines:
                        yield Entry(line.label, depth + 1, equation, block, line)

    @property
    def _variables(self) -> dict[str, Expression]:
        return self.fit.model.pipeline.encoding.formula.variables

    def variable(self, part: Part) -> Expression:
        """The formula's expression for `part`; a name, for one that a preparation step made."""
        return self._variables.get(part.label, part.label)

    def column(self, name: str) -> str:
        return self.labels.get(name, name)

    def name(self, part: Part) -> str:
        variable = self.variable(part)
        if part.label in self.labels or not isinstance(variable, Call):
            return self.labels.get(part.label) or self.column(str(variable))
        if variable.function in (*FACTOR_MAKERS, *BASES, "cut") and part.kind != "numeric":
            return self.spelt(variable.arguments["x"])
        if variable.function[0].isalpha() and len(variable.args) == 1:
            return f"{variable.function}({self.spelt(variable.args[0])})"
        return part.label

    def spelt(self, expression: Expression) -> str:
        return self.column(expression) if isinstance(expression, str) else expression.text

    def term_name(self, term: TermLayout) -> str:
        return self.labels.get(term.label) or " \N{MULTIPLICATION SIGN} ".join(
            map(self.name, term.parts)
        )

    def modifiers(self, term: TermLayout) -> list[Part]:
        """The other variables of the interactions that contain `term`."""
        own = {part.label for part in term.parts}
        others = (part for outer in self.containers.get(term.label, ()) for part in outer.parts)
        return list({part.label: part for part in others if part.label not in own}.values())

    def condition(self, term: TermLayout) -> str:
        """Where the coefficients of a term inside an interaction hold, as "sex is F"."""
        return listing(map(self._baseline, self.modifiers(term)), most=4)

    def _baseline(self, part: Part) -> str:
        learned = self.fit.model.pipeline.encoding.learned.get(part.label)
        if part.kind == "numeric" or not (learned or part.levels):  # or else a raw polynomial
            return f"{self.name(part)} is 0"
        if part.reference is not None:
            return f"{self.name(part)} is {part.reference}"
        if part.levels and part.kind == "basis":
            return f"{self.name(part)} is averaged over its levels"
        if isinstance(learned, AnySpline) and learned.origin is not None:
            return f"{self.name(part)} is {amount(learned.origin)}"
        return f"the columns of {part.label} are 0"

    def _block(self, term: TermLayout) -> Block:
        label = self.term_name(term)
        order = sum(part.kind != "factor" or part.reference is not None for part in term.parts)
        for part in term.parts:
            if part.is_curve:
                is_polynomial = part.levels or calls(self.variable(part), "poly", "pol")
                shape = "polynomial" if is_polynomial else "spline"
                return Block(term, f"{label} ({shape})", (), order)
        steps = [(part, self.steps[part.label]) for part in term.parts if part.label in self.steps]
        for part, step in steps:
            label += f", per {amount(step)}" + (f" of {self.name(part)}" * (len(term.parts) > 1))
        if term.label in self.rescaled and term.parts[0].label in self._variables:
            label += ", rescaled"
        if condition := self.condition(term):
            label += f", when {condition}"
        return Block(term, label, tuple(self._lines(term, prod(s for _, s in steps))), order)

    def _lines(self, term: TermLayout, step: float) -> Iterator[Line]:
        factors = [part for part in term.parts if part.levels]
        reference = term.parts[0].reference
        if len(term.parts) == 1 and reference is not None and term.label not in self.rescaled:
            yield Line(reference, None, (reference,))
        for at, backwards in enumerate(product(*(part.suffixes for part in reversed(factors)))):
            cell = backwards[::-1]
            words, size = [], step
            for part, suffix in zip(factors, cell, strict=True):
                if part.kind == "factor" and (len(term.parts) == 1 or part.reference is None):
                    words.append(suffix)
                else:
                    level, base, multiple = comparison(part, suffix)
                    words.append(f"{level} vs {base}")
                    size *= multiple
            yield Line(
                ", ".join(words) or ("(blank)" if factors else ""), term.start + at, cell, size
            )


def amount(step: float) -> str:
    """A unit of change, with no trailing zeros."""
    return f"{float(f'{step:.5g}'):,.12g}"


def wordings(fits: Sequence[Fit], labels: Any, per: Per) -> list[Wording]:
    """Check a user's `labels=` and `per=`, which all of `fits` share."""
    given, steps = _labels(fits, labels), _steps(fits, per)
    return [Wording(fit, fit.cohort.labels | given, steps) for fit in fits]


def rescaled_terms(fit: Fit) -> set[str]:
    """The terms whose columns a preparation step changed, found by passing a row through."""
    pipeline = fit.model.pipeline
    if not pipeline.matrix_maps:
        return set()
    names = pipeline.encoding.layout.names
    probe = np.random.default_rng(0).random((1, len(names)))
    before = dict(zip(names, probe[0].tolist(), strict=True))
    for matrix_map in pipeline.matrix_maps:
        probe = matrix_map.apply(probe)
    layout = pipeline.layout
    changed = [before.get(name) != x for name, x in zip(layout.names, probe[0], strict=True)]
    return {term.label for term in layout.terms if any(changed[term.start : term.stop])}


def _labels(fits: Sequence[Fit], labels: Any) -> dict[str, str]:
    if labels is None:
        return {}
    if not isinstance(labels, Mapping):
        raise ModelselError('labels must map names to text, such as {"age": "Age (years)"}.')
    # A loaded model cannot tell a misspelt name from a column that it never used.
    if all(fit.study is not None for fit in fits):
        known: dict[str, None] = {}
        for fit in fits:
            formula, columns = fit.procedure.formula, fit.require_study().frame.columns
            names = (*columns, *formula.variables, *formula.labels, *fit.terms, fit.outcome.label)
            known |= dict.fromkeys(map(str, names))
        for name in labels:
            if str(name) not in known:
                raise ModelselError(f"labels has {name!r}, which is no column. {hint(name, known)}")
    return {str(name): str(text) for name, text in labels.items()}


def _steps(fits: Sequence[Fit], per: Per) -> dict[str, float]:
    if per is None:
        return {name: step for fit in fits for name, step in _readable_steps(fit).items()}
    if rescaled := sorted(label for fit in fits for label in rescaled_terms(fit)):
        raise ModelselError(
            f"A preparation step has changed the units of {listing(rescaled, most=3)}: "
            "leave out per=, or fit without that step."
        )
    if isinstance(per, Mapping):
        return _given_steps(fits, per)
    if not (isinstance(per, str) and per.lower() == "iqr"):
        raise ModelselError(f'per must be "iqr" or amounts such as {{"age": 10}}, not {per!r}.')
    ranges = (each for fit in reversed(fits) for each in fit.quartile_ranges.items())
    return {name: width for name, width in ranges if width > 0}


def _readable_steps(fit: Fit) -> dict[str, float]:
    """A power of ten for each predictor so small that its ratio for a whole unit is absurd."""
    if not (fit.has_coefficients and fit.effect_scale.is_ratio):
        return {}
    sizes = np.nan_to_num(np.abs(fit.model.coefficients().values), posinf=0)
    sizes = fit.model.slots.slopes(sizes).max(axis=0)
    steps = {}
    for label, start, _, parts in fit.model.pipeline.layout.terms:
        if sizes[start] > _STEEP and [part.kind for part in parts] == ["numeric"]:
            is_small = 0 < fit.quartile_ranges.get(label, 0) < 0.5
            if is_small or sizes[start] > _TOO_STEEP_FOR_AN_INDICATOR:
                steps[label] = 10.0 ** -ceil(log10(sizes[start]))
    return {} if steps and rescaled_terms(fit) else steps


def _given_steps(fits: Sequence[Fit], per: Mapping[str, Any]) -> dict[str, float]:
    numeric: dict[str, str] = {}
    used, offered = set(), set()
    for fit in fits:
        formula = fit.procedure.formula
        offered |= {*formula.variables, *formula.predictors}
        for part in fit.model.pipeline.parts:
            used |= {part.label, *part.sources}
            if part.kind == "numeric":
                numeric[part.label] = part.label
        numeric |= {name: text for name, text in formula.bare.items() if text in numeric}
    steps = {}
    for name, step in per.items():
        if isinstance(step, bool) or not isinstance(step, Real) or not 0 < float(step) < inf:
            raise ModelselError(f"per needs a positive number for {name!r}, not {step!r}.")
        if name in numeric:
            steps[numeric[name]] = float(step)
        elif name in used or name not in offered:  # a candidate that was not chosen is ignored
            advice = hint(name, numeric) if numeric else "The model has none."
            raise ModelselError(f"per has {name!r}, which is no numeric term. {advice}")
    return steps
