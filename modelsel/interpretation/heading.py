"""What a fit models, and on which rows: its title, heading and terms' names."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from modelsel.core.fit import Fit
from modelsel.core.study import Cohort
from modelsel.display.numbers import capitalised, count, plural
from modelsel.errors import listing
from modelsel.formula import Formula, is_named_for_people
from modelsel.formula.expressions import Call, Expression, label

SomeFit = TypeVar("SomeFit", bound=Fit)
UNIT = "(unit)"  # Among labels, the key of a plural for the rows, such as "participants".
_OF_A_PERSON = re.compile(r"(?<![a-z])(age|sex|gender)(?![a-z])", re.IGNORECASE)


def with_labels(fit: SomeFit, labels: dict[str, str]) -> SomeFit:
    """The fit as if its data had carried these labels, which every table and chart reads."""
    return replace(fit, cohort=replace(fit.cohort, labels=labels))


def unit(fit: Fit) -> str:
    return fit.cohort.labels.get(UNIT, "rows")


def usual_unit(fit: Fit) -> str:
    """Rows are participants if they have an identifier, age or sex, and each is one person."""
    study, cohort = fit.study, fit.cohort
    names = list(map(str, study.frame.columns) if study else fit.procedure.formula.predictors)
    labelling = [at for at, name in enumerate(names) if is_named_for_people(name)]
    if study and labelling:
        people = study.frame.iloc[study.task.rows, labelling].dropna().astype(str)
        are_people = any(column.is_unique for _, column in people.items())
    else:
        are_people = cohort.cluster is None and any(map(_OF_A_PERSON.search, names))
        are_people &= not cohort.n_groups
        # Weighted means, and counts over an exposure, are often those of a group of people.
        is_weighted = cohort.weights is not None and cohort.weight_type == "precision"
        are_people &= not (is_weighted or fit.procedure.formula.offsets)
    is_pooled = "Trials" in fit.kind.tallied
    return "participants" if are_people and not is_pooled else "observations"


def tallied(fit: Fit) -> tuple[str, ...]:
    """The headings of a level's counts."""
    return tuple(capitalised(unit(fit)) if each == "Rows" else each for each in fit.kind.tallied)


def outcome_name(fit: Fit, labels: dict[str, str] | None = None) -> str:
    name = fit.outcome.label
    return (labels or fit.cohort.labels).get(name, name)


def spelt(expression: Expression, labels: dict[str, str]) -> str:
    """A column, or a function of that alone, by the column's label."""
    if isinstance(expression, Call) and expression.function[0].isalpha():
        function, args = expression.function, expression.args
        return f"{function}({spelt(args[0], labels)})" if len(args) == 1 else expression.text
    return labels.get(expression, expression) if isinstance(expression, str) else expression.text


def term_names(fit: Fit, terms: Iterable[str]) -> list[str]:
    """Terms as prose names them: by their columns' labels, and without a formula's backticks."""
    formula, labels = fit.procedure.formula, fit.cohort.labels
    parts = dict(zip(formula.labels, formula.terms, strict=True))
    names = labels | {text: labels.get(name, name) for name, text in formula.bare.items()}
    names = {label(each): spelt(each, labels) for each in formula.derived} | names
    return [
        names.get(term) or ":".join(names.get(part, part) for part in parts.get(term, (term,)))
        for term in terms
    ]


def column_names(fit: Fit, columns: Iterable[tuple[str, str]]) -> list[str]:
    """Each pair of a term and a coefficient's name, as "Sex: Male" where R has "SexMale"."""
    pairs = list(columns)
    names = []
    for (term, column), name in zip(pairs, term_names(fit, (t for t, _ in pairs)), strict=True):
        is_divisible = column.startswith(term)
        level = column.removeprefix(term)
        names.append((f"{name}: {level}" if level else name) if is_divisible else column)
    return names


def title(fit: Fit, labels: dict[str, str] | None = None, *, method: str | None = None) -> str:
    """Such as "Logistic regression of disease". `method` replaces the first two words."""
    name = method or capitalised(fit.outcome.family.model_name)
    return f"{name} of {outcome_name(fit, labels)}"


def heading(fit: Fit, *, family: bool = True) -> tuple[str, ...]:
    """The lines under any fit's title. `family` is False for a learner that has none."""
    return tuple(" ".join(line) for line in facts(fit, family=family) if line)


def facts(fit: Fit, *, family: bool = True) -> tuple[list[str], ...]:
    """The heading's sentences, line by line."""
    if not fit.nobs:
        model = [fit.kind.model_line()] * (family and not fit.outcome.follow_up)
        return model, ["A published equation, fitted to no rows here."]
    model = [*fit.kind.headline(fit.cohort.class_sizes), *[fit.kind.model_line()] * family]
    return model, design_lines(fit.cohort, fit.procedure.formula), [rows_used(fit)]


def design_lines(cohort: Cohort, formula: Formula) -> list[str]:
    """Any weights, clusters, subset, offsets and strata."""
    meaning = {"frequency": "Frequency weights", "sampling": "Sampling weights"}
    name, weights = meaning.get(cohort.weight_type, "Weights"), cohort.weights
    extras = [] if weights is None else [f"{name}: {weights or 'given for each row'}."]
    if cohort.cluster is not None:
        by = f" by {cohort.labels.get(cohort.cluster, cohort.cluster)}" * bool(cohort.cluster)
        extras.append(f"Clustered{by}: {plural(cohort.n_clusters, 'cluster')}.")
    if random := formula.random:
        extras.append(f"Random effects: {random.text}, {plural(cohort.n_groups, 'group')}.")
    if cohort.subset:
        outside = plural(cohort.n_outside, "row", cohort.labels.get(UNIT))
        extras.append(f"Subset: {cohort.subset} ({outside} outside it).")
    if offsets := formula.offsets:
        extras.append(f"Offset: {' + '.join(map(label, offsets))}.")
    if stratifier := formula.stratifier:
        names = [cohort.labels.get(text, text) for text in map(label, stratifier.args)]
        matched = f"Matched by {listing(names)}: {plural(cohort.n_sets, 'set')}."
        extras.append(matched if cohort.n_sets else f"Stratified by {listing(names)}.")
    return extras


def rows_used(fit: Fit) -> str:
    return rows_used_in(fit.cohort, fit.procedure.formula, is_filled=fit.procedure.steps.fills_gaps)


def rows_used_in(cohort: Cohort, formula: Formula, *, is_filled: bool) -> str:
    """How many rows were used, and why the others were not."""
    supplied = plural(cohort.n_rows, "row", cohort.labels.get(UNIT))
    if cohort.nobs == cohort.n_rows:
        return f"{supplied} used, none dropped."
    reasons = []
    if cohort.n_incomplete:
        costly = {*formula.response_variables, *(() if is_filled else formula.required)}
        costly.update(formula.grouping)
        gaps = {name: n for name, n in cohort.missing.items() if name in costly}
        worst = sorted(gaps, key=lambda name: -gaps[name])
        # Gaps in weights, or made by the formula, belong to no listed column.
        named = sum(gaps.values()) >= cohort.n_incomplete
        names = (cohort.labels.get(name, name) for name in worst)
        where = listing(names, joiner="or", most=4) if named else "values"
        reasons.append(f"{count(cohort.n_incomplete)} dropped for missing {where}")
    if cohort.n_weightless:
        reasons.append(f"{count(cohort.n_weightless)} dropped for zero weight or no trials")
    return f"{count(cohort.nobs)} of {supplied} used; {'; '.join(reasons)}."
