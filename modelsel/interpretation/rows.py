"""A model's terms as a reader meets them: named, with their levels, units and conditions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

from modelsel.core.fit import Fit
from modelsel.core.predictor_shapes import Shape, rises_of, shapes
from modelsel.errors import ModelselError, hint, listing
from modelsel.formula.contrasts import comparison, factor_part
from modelsel.formula.expressions import BASES, FACTOR_MAKERS, Call, Expression, calls
from modelsel.formula.functions.splines import AnySpline
from modelsel.formula.layout import Part, TermLayout
from modelsel.interpretation.amounts import spelt_step, spelt_value
from modelsel.interpretation.heading import spelt
from modelsel.interpretation.steps import (
    Per,
    rescaled_terms,
    rescaled_variables,
    steps_for,
    zero_or_one,
)

Terms = str | Iterable[str] | None

_MOST_ADJUSTERS = 60


class Line(NamedTuple):
    """A coefficient, by its `column` of the design, or a reference level, which has none.

    `cell` has a level for each of the term's factors. The coefficient is shown times `step`.
    A curve's line sums several from `column` on, with these `weights`, and is its `rise`th.
    """

    label: str
    column: int | None
    cell: tuple[str, ...] = ()
    step: float = 1.0
    weights: tuple[float, ...] = (1.0,)
    rise: int = 0

    @property
    def columns(self) -> range:
        return range(self.column or 0, (self.column or 0) + len(self.weights))


class Block(NamedTuple):
    """One term. A single number has one line, without a label, and a curve may have none.

    `order` counts the variables that its coefficients compare: 1 for an ordinary effect, more
    for an interaction, and 0 where they are levels of the outcome and compare nothing.
    """

    term: TermLayout
    label: str
    lines: tuple[Line, ...]
    order: int

    @property
    def is_curve(self) -> bool:
        return any(part.is_curve for part in self.term.parts)

    @property
    def has_span(self) -> bool:
        """Whether it has a curve along a number, and not just along ordered levels."""
        return any(part.is_curve and not part.levels for part in self.term.parts)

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
    A row that `tests_bend` has no line either.
    """

    label: str
    indent: int
    equation: int | None
    block: Block | None = None
    line: Line | None = None
    tests_bend: bool = False

    @property
    def is_heading(self) -> bool:
        if self.block is None or self.tests_bend:
            return not self.tests_bend
        return self.line is None and self.equation is not None and bool(self.block.lines)


@dataclass(frozen=True)
class Wording:
    """How to name one fit's terms, and which are `shown`, if not all.

    `steps` has each variable's increase, unless that is 1, and `spans` the values between which
    each curve is read.
    """

    fit: Fit
    labels: dict[str, str]
    steps: dict[str, float]
    spans: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    shown: frozenset[str] | None = None

    @classmethod
    def of(cls, fit: Fit, labels: Any = None, per: Per = None, terms: Terms = None) -> "Wording":
        return wordings([fit], labels, per, terms)[0]

    @cached_property
    def _terms(self) -> list[TermLayout]:
        """The model's, with each 0/1 variable as the factor that it equals."""
        flags = zero_or_one(self.fit) - rescaled_variables(self.fit) - set(self.steps)

        def read(part: Part) -> Part:
            return (
                factor_part(part.label, part.sources, ("0", "1")) if part.label in flags else part
            )

        terms = self.fit.model.pipeline.layout.terms
        return [term._replace(parts=tuple(map(read, term.parts))) for term in terms]

    @cached_property
    def blocks(self) -> list[Block]:
        return [self._block(term) for term in self._terms]

    @cached_property
    def shown_blocks(self) -> list[Block]:
        shown = set(self.fit.terms) if self.shown is None else self.shown & set(self.fit.terms)
        return [block for block in self.blocks if block.term.label in shown]

    @property
    def adjustment(self) -> str:
        """The terms that are not shown, as "adjusted for age and sex"."""
        hidden = set(self.fit.terms).difference(block.term.label for block in self.shown_blocks)
        names = [self.term_name(term) for term in self._terms if term.label in hidden]
        return f"adjusted for {listing(names, most=_MOST_ADJUSTERS)}" if names else "unadjusted"

    @cached_property
    def shapes(self) -> Mapping[str, Shape]:
        """Across the `spans`. A model without its rows has only its own quartiles."""
        fit, own = self.fit, self.fit.shapes
        if fit.study is None or all(self.spans.get(at, own[at][:2]) == own[at][:2] for at in own):
            return own
        return shapes(fit.model.pipeline, fit.study.task, self.spans)

    @cached_property
    def rescaled(self) -> set[str]:
        return rescaled_terms(self.fit)

    @cached_property
    def containers(self) -> dict[str, list[TermLayout]]:
        """The interactions that contain each term."""
        layout, found = self.fit.model.pipeline.layout, defaultdict(list)
        for term, margins in zip(self._terms, layout.margins, strict=True):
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
        """The rows for the terms that are shown, class by class."""
        compared, blocks = self.fit.kind.compared, list(self.shown_blocks)
        depth = int(bool(compared))
        if intercept and self.shown is None and self.fit.model.slots.intercept:
            blocks.insert(0, INTERCEPT)
        for equation in range(self.fit.model.slots.equations):
            if depth:
                section = f"{compared[equation]} versus {self.fit.outcome.classes[0]}"
                yield Entry(section, 0, equation)
            for block in blocks:
                if block.is_one_row:
                    yield Entry(block.label, depth, equation, block, next(iter(block.lines), None))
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
            return spelt(variable.arguments["x"], self.labels)
        return spelt(variable, self.labels)

    def value(self, label: str, x: float) -> str:
        """A value of a numeric variable, or of the one that a curve is drawn along."""
        variable = self._variables.get(label, label)
        if isinstance(variable, Call) and variable.function in BASES:
            variable = variable.arguments["x"]
        return spelt_value(self.fit, variable, x)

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
            return f"{self.name(part)} is {self.value(part.label, 0)}"
        if part.reference is not None:
            return f"{self.name(part)} is {part.reference}"
        if part.levels and part.kind == "basis":
            return f"{self.name(part)} is averaged over its levels"
        if isinstance(learned, AnySpline) and learned.origin is not None:
            return f"{self.name(part)} is {self.value(part.label, learned.origin)}"
        return f"the columns of {part.label} are 0"

    def _block(self, term: TermLayout) -> Block:
        label, is_rescaled = self.term_name(term), term.label in self.rescaled
        order = sum(part.kind != "factor" or part.reference is not None for part in term.parts)
        stepped = [p for p in term.parts if p.label in self.steps and not is_rescaled]
        lines = tuple(self._lines(term, prod(self.steps[part.label] for part in stepped)))
        if curves := [p for p in term.parts if p.is_curve and not (p.levels and lines)]:
            is_polynomial = curves[0].levels or calls(self.variable(curves[0]), "poly", "pol")
            kind = "polynomial" if is_polynomial else "spline"
            label += f", {kind}" if label.endswith(")") else f" ({kind})"
        for part in stepped if lines else ():
            label += f", per {spelt_step(self.fit, part.label, self.steps[part.label])}"
            label += f" of {self.name(part)}" * (len(term.parts) > 1)
        is_own = term.parts[0].label in self._variables
        label += ", rescaled" * (is_rescaled and is_own and not curves)
        if lines and (condition := self.condition(term)):
            label += f", when {condition}"
        return Block(term, label, lines, order)

    def span(self, part: Part) -> tuple[str, str]:
        """The values between which a curve is read."""
        low, high = (spelt_value(self.fit, part.sources[0], x) for x in self.shapes[part.label][:2])
        return low, high

    def _can_be_read(self, part: Part) -> bool:
        """A curve cannot if its quartiles are tied, or it is not the whole story."""
        if part.levels or not part.is_curve:
            return True
        shape = self.shapes.get(part.label)
        return bool(shape and shape.low < shape.high and part.sources[0] not in self.entangled)

    def _lines(self, term: TermLayout, step: float) -> Iterator[Line]:
        is_curved = any(part.is_curve for part in term.parts)
        rises = rises_of(self.fit.model.pipeline, term, self.shapes) if is_curved else ()
        if is_curved and not (len(rises) and all(map(self._can_be_read, term.parts))):
            return
        first, factors = term.parts[0], [part for part in term.parts if part.levels]
        reference = first.levels[0] if first.levels and first.is_curve else first.reference
        if len(term.parts) == 1 and reference is not None and term.label not in self.rescaled:
            yield Line(reference, None, (reference,))
        rows = (part.levels[1:] if part.is_curve else part.suffixes for part in reversed(factors))
        for at, backwards in enumerate(product(*rows)):
            cell = backwards[::-1]
            said = [
                self._said(term, part, dict(zip(factors, cell, strict=True))) for part in term.parts
            ]
            label = ", ".join(words for words, _ in said if words) or "(blank)" * bool(factors)
            size = step * prod(multiple for _, multiple in said)
            if is_curved:
                yield Line(label, term.start, cell, size, tuple(rises[at]), at)
            else:
                yield Line(label, term.start + at, cell, size)

    def _said(self, term: TermLayout, part: Part, cell: Mapping[Part, str]) -> tuple[str, int]:
        """A part's share of a line's label, and what its comparison multiplies the estimate by."""
        if part.is_curve and not part.levels:
            name, (low, high) = self.column(part.sources[0]), self.span(part)
            opening = f"{name} " * (name != self.term_name(term))  # as under log(x)
            return f"{opening}{high} vs {low}", 1
        is_alone = len(term.parts) == 1 and (part.kind == "factor" or part.is_curve)
        if is_alone or not part.levels or (part.kind == "factor" and part.reference is None):
            return cell.get(part, ""), 1
        level, base, multiple = comparison(part, cell[part])
        return f"{level} vs {base}", multiple


def table_names(fit: Fit) -> dict[str, str]:
    """Each of the model's terms as its table of coefficients names it."""
    wording = Wording(fit, fit.cohort.labels, {})
    return {term.label: wording.term_name(term) for term in fit.model.pipeline.layout.terms}


def wordings(fits: Sequence[Fit], labels: Any, per: Per, terms: Terms = None) -> list[Wording]:
    """Check a user's `labels=`, `per=` and `terms=`, which all of `fits` share."""
    given, steps, shown = _labels(fits, labels), steps_for(fits, per), _shown(fits, terms)
    tabled = [fit for fit in reversed(fits) if fit.has_coefficients]
    spans = {label: shape[:2] for fit in tabled for label, shape in fit.shapes.items()}
    return [Wording(fit, fit.cohort.labels | given, steps, spans, shown) for fit in fits]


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


def _shown(fits: Sequence[Fit], terms: Terms) -> frozenset[str] | None:
    """The terms that a user means. A variable brings its curves and interactions."""
    if terms is None:
        return None
    names = [terms] if isinstance(terms, str) or not isinstance(terms, Iterable) else list(terms)
    if not names:
        raise ModelselError('terms is empty: name what to show, such as terms=["treatment"].')
    owners: dict[str, set[str]] = defaultdict(set)
    for fit in fits:
        for term in fit.model.pipeline.layout.terms:
            for name in (term.label, *(n for p in term.parts for n in (p.label, *p.sources))):
                owners[name].add(term.label)
    shown: set[str] = set()
    for name in map(str, names):
        spellings = [name]
        for fit in fits:
            with suppress(ModelselError):
                spellings.append(fit.procedure.formula.find(name))
        if not (found := {label for each in spellings for label in owners.get(each, ())}):
            advice = "It was not chosen: force it in with keep=." if spellings[1:] else ""
            raise ModelselError(
                f"terms has {name!r}, which is not in the model. {advice or hint(name, owners)}"
            )
        shown |= found
    return frozenset(shown)
