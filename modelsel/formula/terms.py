"""A formula once it is parsed: its outcome, terms and offsets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from modelsel.errors import ModelselError, hint
from modelsel.formula.algebra import Expansion, Term, check_variable
from modelsel.formula.expressions import (
    FACTOR_MAKERS,
    JOINERS,
    Call,
    Expression,
    bracketed,
    calls,
    label,
    sources,
    walk,
)
from modelsel.formula.functions.signatures import AS_NUMBERS
from modelsel.formula.parser import Parser, fault
from modelsel.formula.random_effects import only_one, random_terms, sides


@dataclass(frozen=True)
class RandomPart:
    """A term such as ``(1 + t | g)``: its `text`, the `group`'s column, and what varies."""

    text: str
    group: str
    formula: "Formula"


@dataclass(frozen=True)
class Formula:
    """A formula with its dot expanded. `variables` has the expression behind each label.

    Its `strata` are no terms. Like an outcome, they are read once and never filled or prepared.
    """

    text: str
    response: Expression
    terms: tuple[Term, ...]
    variables: dict[str, Expression] = field(hash=False, repr=False)
    offsets: tuple[Expression, ...]
    intercept: bool
    typed: tuple[str, ...]  # the columns that were named, rather than brought in by the dot
    notes: tuple[str, ...] = ()
    strata: tuple[Call, ...] = ()
    random: RandomPart | None = None

    @property
    def is_conditional(self) -> bool:
        """Whether a constant cancels from the likelihood, which leaves no `intercept` to fit."""
        return bool(self.strata) or calls(self.response, "Surv")

    @property
    def has_constant(self) -> bool:
        """Whether factors are coded as beside an intercept."""
        return self.intercept or self.is_conditional

    @cached_property
    def stratifier(self) -> Call | None:
        """All the `strata` as one."""
        args = tuple({label(arg): arg for call in self.strata for arg in call.args}.values())
        return Call("strata", args, ("",) * len(args)) if args else None

    @property
    def response_label(self) -> str:
        return self.response if isinstance(self.response, str) else self.response.text

    @cached_property
    def response_variables(self) -> tuple[str, ...]:
        """The columns that the outcome and the strata read."""
        return sources(self.response, *self.strata)

    @cached_property
    def typed_set(self) -> frozenset[str]:
        return frozenset(self.typed)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(":".join, self.terms))

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The columns that the terms, offsets and random slopes read."""
        return sources(*self._roots)

    @property
    def _roots(self) -> tuple[Expression, ...]:
        slopes = self.random.formula.variables.values() if self.random else ()
        return (*self.variables.values(), *self.offsets, *slopes)

    @property
    def grouping(self) -> tuple[str, ...]:
        """The column that names the groups of any random effects."""
        return (self.random.group,) if self.random else ()

    @cached_property
    def bare(self) -> dict[str, str]:
        """The label of each column that is a variable as it stands."""
        return {name: text for text, name in self.variables.items() if isinstance(name, str)}

    @cached_property
    def derived(self) -> tuple[Call, ...]:
        """The variables that have to be computed."""
        return tuple(call for call in self.variables.values() if isinstance(call, Call))

    @cached_property
    def categorical(self) -> frozenset[str]:
        """The columns that the formula declares to be factors."""
        roots = (self.response, *self.derived, *self.strata)
        return frozenset(name for root in roots for name in _declared(root))

    @cached_property
    def tested_for_gaps(self) -> tuple[str, ...]:
        """The predictors that `is.na` looks at."""
        return _tested(*self.derived, *self.offsets)

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The predictors in which a gap costs a row."""
        if not self.tested_for_gaps:
            return self.predictors
        roots = self._roots
        untested = {name for root in roots for name in sources(root) if name not in _tested(root)}
        return tuple(filter(untested.__contains__, self.predictors))

    def check_fillable(self) -> None:
        """Refuse to fill the gaps that `is.na` is there to find."""
        if names := self.tested_for_gaps:
            name = label(names[0])
            raise ModelselError(
                f"Imputation would fill {name} before is.na({name}) saw its gaps. Add that "
                f"indicator to the data as a column, or write ifelse(is.na({name}), 0, {name}) + "
                f"is.na({name}) without imputation."
            )

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {text: index for index, text in enumerate(self.labels)}

    def restrict(self, labels: Iterable[str]) -> "Formula":
        """The same formula with only these terms, in their present order."""
        terms = tuple(self.terms[at] for at in sorted({self._positions[text] for text in labels}))
        pieces = [] if self.has_constant else ["0"]
        pieces += (":".join(bracketed(self.variables[name]) for name in term) for term in terms)
        pieces += [f"offset({label(offset)})" for offset in self.offsets]
        pieces += map(label, self.strata)
        pieces += [self.random.text] if self.random else []
        text = f"{label(self.response)} ~ {' + '.join(pieces) or 1}"
        variables = {name: self.variables[name] for term in terms for name in term}
        return replace(self, text=text, terms=terms, variables=variables, notes=())

    def find(self, typed: str) -> str:
        """The label of the term that a user means, however it is spaced, quoted or ordered."""
        typed = str(typed)
        for spelling in (typed, label(typed)):
            if spelling in self._positions:
                return spelling
        try:
            wanted = list(map(set, Expansion(typed, ()).terms(Parser(typed, None).rest())))
        except ModelselError:
            wanted = []
        for term, text in zip(self.terms, self.labels, strict=True):
            if [set(term)] == wanted:
                return text
        advice = hint(typed, self.labels) if self.labels else "It has none."
        raise ModelselError(f"{typed!r} is not a term of the formula. {advice}")


def _tested(*roots: Expression) -> tuple[str, ...]:
    return sources(*(node for root in roots for node in walk(root) if calls(node, "is.na")))


def _declared(node: Expression) -> Iterator[str]:
    if not isinstance(node, Call):
        return
    if calls(node, *AS_NUMBERS) and calls(node.args[0], "as.character"):
        return  # R's way to get at the numbers that a column spells
    if calls(node, *FACTOR_MAKERS, *JOINERS, "as.character"):
        given = node.unnamed if calls(node, *JOINERS) else [node.arguments["x"]]
        yield from (each for each in given if isinstance(each, str))
    for arg in node.args:
        yield from _declared(arg)


def parse(text: str, column_names: Iterable[object], *, exclude: Iterable[str] = ()) -> Formula:
    """Read a formula against a data set's headers. The dot leaves out those in `exclude`."""
    # Walking a pandas index costs far more than asking for its list.
    names = column_names.tolist() if hasattr(column_names, "tolist") else column_names
    return _parse(text, tuple(map(str, names)), frozenset(exclude))


@lru_cache(maxsize=32)
def _parse(text: str, names: tuple[str, ...], exclude: frozenset[str]) -> Formula:
    response, right = Parser(text, names).formula()
    check_variable(response, text, outermost=("cbind", "Surv"))
    if isinstance(response, Call) and response.function == "cbind" and len(response.args) != 2:
        raise fault(text, response.at, "cbind() takes two columns: successes and failures.")
    taken = exclude.union(sources(response, *(n for n in walk(right) if calls(n, "strata"))))
    taken |= {sides(term, text)[1] for term in random_terms(right)}
    expansion = Expansion(text, [name for name in names if name not in taken])
    terms = expansion.terms(right)
    random = _take_random_part(terms, expansion, response)
    notes = []
    if (outcome := (label(response),)) in terms:
        terms.remove(outcome)
        notes.append(f"{outcome[0]} is the outcome, so it was left out of the predictors.")
    variables = {name: expansion.variables[name] for term in terms for name in term}
    offsets, strata = (_calls_to(function, variables) for function in ("offset", "strata"))
    apart = {(label(call),) for call in (*offsets, *strata)}
    terms = [term for term in terms if term not in apart]
    formula = Formula(
        text,
        response,
        tuple(terms),
        {name: variables[name] for term in terms for name in term},
        tuple(call.args[0] for call in offsets),
        expansion.intercept,
        sources(right),
        tuple(notes),
        strata,
        random,
    )
    return replace(formula, intercept=False) if formula.is_conditional else formula


def _calls_to(function: str, variables: dict[str, Expression]) -> tuple[Call, ...]:
    found = (each for each in variables.values() if isinstance(each, Call))
    return tuple(call for call in found if call.function == function)


def _take_random_part(terms: list[Term], fixed: Expansion, left: Expression) -> RandomPart | None:
    """Move any random effects out of `terms`."""
    text = fixed.text
    if (term := only_one((fixed.variables[each[0]] for each in terms), text)) is None:
        return None
    terms.remove((term.text,))
    (varying, group), own = sides(term, text), Expansion(text, ())
    slopes = tuple(own.terms(varying))
    outcome, read = set(sources(left)), set(sources(varying))
    if clash := outcome & {group, *read} or read & {group}:
        raise fault(text, term.at, f"{min(clash)} has another part in the model; take it out here.")
    used = {name: own.variables[name] for slope in slopes for name in slope}
    only_one([term, *used.values()], text)
    formula = Formula(text, left, slopes, used, (), own.intercept, sources(varying))
    return RandomPart(term.text, group, formula)
