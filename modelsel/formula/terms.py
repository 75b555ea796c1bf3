"""A formula once it is parsed: its outcome, terms and offsets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Formula:
    """A formula with its dot expanded. `variables` has the expression behind each label."""

    text: str
    response: Expression
    terms: tuple[Term, ...]
    variables: dict[str, Expression] = field(hash=False, repr=False)
    offsets: tuple[Expression, ...]
    intercept: bool
    typed: tuple[str, ...]  # the columns that were named, rather than brought in by the dot
    notes: tuple[str, ...] = ()

    @property
    def response_label(self) -> str:
        return self.response if isinstance(self.response, str) else self.response.text

    @cached_property
    def response_variables(self) -> tuple[str, ...]:
        return sources(self.response)

    @cached_property
    def typed_set(self) -> frozenset[str]:
        return frozenset(self.typed)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(":".join, self.terms))

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The columns that the terms and offsets read."""
        return sources(*self.variables.values(), *self.offsets)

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
        return frozenset(
            name for root in (self.response, *self.derived) for name in _declared(root)
        )

    @cached_property
    def tested_for_gaps(self) -> tuple[str, ...]:
        """The predictors that `is.na` looks at."""
        return _tested(*self.derived, *self.offsets)

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The predictors in which a gap costs a row."""
        if not self.tested_for_gaps:
            return self.predictors
        roots = (*self.variables.values(), *self.offsets)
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
        """The same outcome, offsets and intercept with only these terms, in their present order."""
        terms = tuple(self.terms[at] for at in sorted({self._positions[text] for text in labels}))
        pieces = [] if self.intercept else ["0"]
        pieces += (":".join(bracketed(self.variables[name]) for name in term) for term in terms)
        pieces += [f"offset({label(offset)})" for offset in self.offsets]
        text = f"{label(self.response)} ~ {' + '.join(pieces) or 1}"
        variables = {name: self.variables[name] for term in terms for name in term}
        return Formula(
            text, self.response, terms, variables, self.offsets, self.intercept, self.typed
        )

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
    check_variable(response, text, outermost="cbind")
    if isinstance(response, Call) and response.function == "cbind" and len(response.args) != 2:
        raise fault(text, response.at, "cbind() takes two columns: successes and failures.")
    taken = exclude.union(sources(response))
    expansion = Expansion(text, [name for name in names if name not in taken])
    terms = expansion.terms(right)
    notes = []
    if (outcome := (label(response),)) in terms:
        terms.remove(outcome)
        notes.append(f"{outcome[0]} is the outcome, so it was left out of the predictors.")
    variables = {name: expansion.variables[name] for term in terms for name in term}
    offsets = {
        name: call.args[0]
        for name, call in variables.items()
        if isinstance(call, Call) and call.function == "offset"
    }
    for name in offsets:
        terms.remove((name,))
        del variables[name]
    return Formula(
        text,
        response,
        tuple(terms),
        variables,
        tuple(offsets.values()),
        expansion.intercept,
        sources(right),
        tuple(notes),
    )
