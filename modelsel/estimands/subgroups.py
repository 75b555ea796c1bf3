"""`subgroups`: an exposure's effect within groups, each from the model with that interaction."""

from dataclasses import replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.core.predictor_summaries import reader
from modelsel.errors import ModelselError, checks_options
from modelsel.estimands.effects import Comparison, answered
from modelsel.estimands.groups import grouping, grouping_formula
from modelsel.estimands.question import Question
from modelsel.estimands.rows import Rows
from modelsel.estimands.subgroup_table import Section, Subgroups
from modelsel.estimands.variables import as_list, has_categories, only_part, parts_of, predictor
from modelsel.formula import Columns, Factor, Part, TermLayout
from modelsel.formula.expressions import label, sources
from modelsel.formula.factors import as_factor
from modelsel.inference.wald import wald_test
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.intervals import selective_term_tests
from modelsel.models.glm.term_tests import droppable_terms, term_tests
from modelsel.selection.search.fit import Search


@checks_options("ms.subgroups")
def subgroups(
    fit: Fit, exposure: str, *, by: Any = None, level: float = 0.95, ci: str | None = None
) -> Subgroups:
    """An exposure's effect in each subgroup, with counts and a test of interaction.

    For each variable in `by`, the model is fitted again with that variable and its interaction
    with the exposure. Effects are on the scale of the fit's table, such as odds ratios.

    Parameters
    ----------
    fit
        A result of `lm`, `glm` or `cox`, or of a search that keeps the exposure.
    exposure : str
        A column of the data that the model uses.
    by : str or list of str
        Columns, or conditions such as ``"age >= 65"``. They need not be in the model.
    level, ci
        As in `effects`.

    Returns
    -------
    Subgroups
        Its `plot()` is a forest plot. Its `tidy()` starts with the overall effect, and has
        `variable`, `level`, `contrast`, the counts, broom's columns and `p_interaction`.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("AHD ~ ExAng + Age", ms.datasets.heart())
    >>> ms.subgroups(fit, "ExAng", by=["Sex"]).tidy()[["level", "n"]].values.tolist()
    [['Overall', 303], ['Female', 97], ['Male', 206]]
    """
    question = Question.of(fit, "ms.subgroups", level, ci, None)
    name = predictor(question.fit, exposure)
    if not as_list(by):
        raise ModelselError('Name the subgroups with by=: columns, or conditions like "age >= 65".')
    if (part := only_part(fit, name)) is None:
        raise ModelselError(
            f"{name} shares or spans several variables of the formula, so it has no one "
            "interaction: write it as one, such as poly(x, 2), or use ms.effects with by=."
        )
    kept = _kept(question.fit, part)
    comparison = Comparison.of(question.rows, name, "reference")
    if comparison.note:
        raise ModelselError(
            f"The model has neither levels nor a slope in {name}: make it a factor, as with cut()."
        )
    sections = [_section(question, comparison, np.nan)]
    for text in dict.fromkeys(as_list(by)):
        refit, term = _with_interaction(question.rows, part, text, kept)
        own = Question.of(refit, "ms.subgroups", level, ci, None)
        modifier = next(each for each in term.parts if each.label != part.label)
        own = replace(own, by={text: _groups(own.rows, modifier)})
        sections.append(_section(own, comparison, _p_interaction(own, term)))
    return Subgroups(name, tuple(each.label for each in comparison.levels), tuple(sections))


def _kept(fit: LinearFit, exposure: Part) -> tuple[str, ...] | None:
    """The terms that a search always keeps, among which the exposure must be. None without one."""
    learner = fit.procedure.learner
    if not fit.statistics.after_selection:
        return learner.keep if isinstance(learner, Search) else None
    if isinstance(learner, Search) and exposure.label in learner.keep:
        return learner.keep
    raise ModelselError(
        f"The outcome helped to choose {exposure.label}, and no subgroup's interval can allow for "
        f"that: choose the other terms with ms.step or ms.subsets and keep={exposure.label!r}."
    )


def _with_interaction(
    rows: Rows, exposure: Part, text: Any, kept: tuple[str, ...] | None
) -> tuple[LinearFit, TermLayout]:
    """The fit's own procedure, carried out with one more interaction; and that term."""
    fit, formula = rows.fit, grouping_formula(rows, text)
    if np.count_nonzero(grouping(rows, text).counts()) < 2:
        raise ModelselError(f"by={text!r} has one value in the rows used: choose another.")
    own = (*exposure.sources, *sources(fit.procedure.formula.response))
    if clash := set(own).intersection(formula.response_variables):
        raise ModelselError(
            f"by={text!r} reads {min(clash)}, which is the exposure or the outcome: subgroups "
            "must come from other columns."
        )
    modifier, change = _modifier(rows, text)
    wanted = f"{exposure.label}:{modifier}"
    change = f". ~ . {change and f'- {exposure.label}:{change}'} + {modifier} + {wanted}"
    refit = fit.update(change, **({} if kept is None else {"keep": [*kept, wanted]}))
    found = refit.procedure.formula.find(wanted)
    for term in refit.model.pipeline.layout.terms:
        if term.label == found:
            return refit, term
    raise ModelselError(
        f"A preparation step leaves the model without the interaction {wanted}: fit it without "
        "that step."
    )


def _modifier(rows: Rows, text: str) -> tuple[str, str]:
    """The grouping as a variable of the formula, and any straight line whose place it takes."""
    fit = rows.fit
    if (part := only_part(fit, text)) and (part.levels or has_categories(rows, text)):
        return part.label, ""
    if text not in map(str, (frame := fit.require_study().frame).columns):
        return f"factor({text})", ""
    if isinstance(Columns.from_frame(frame, [text])[text], Factor):
        return label(text), ""
    return f"factor({label(text)})", label(text)


def _groups(rows: Rows, modifier: Part) -> Factor:
    found = reader(rows.fit.model.pipeline.encoding, rows.columns)(modifier)
    return Factor(found, modifier.levels) if modifier.levels else as_factor(found)


def _p_interaction(question: Question, term: TermLayout) -> float:
    """The test that the fit's own table would give that term."""
    fit = question.fit
    statistics, model = fit.statistics, fit.model
    if question.ci == "none" or term not in droppable_terms(model.pipeline.layout):
        return np.nan
    if statistics.is_maximum:
        p_value = term_tests(statistics, [term])[term.label].p_value
    else:
        places = model.slots.of_columns(np.arange(term.start, term.stop))
        p_value = wald_test(fit.coefficients(), places)
    if question.ci == "selective":
        return selective_term_tests(statistics, {term.label: p_value})[term.label]
    return p_value


def _section(question: Question, comparison: Comparison, p_interaction: float) -> Section:
    found = answered(question, [comparison], "link", question.fit.effect_scale)
    counts = {levels: _counts(rows, comparison) for levels, rows in question.groups()}
    return Section(found, counts, p_interaction)


def _counts(rows: Rows, comparison: Comparison) -> Floats:
    """A row for everyone and for each level of the exposure: its size, then any events."""
    tallied = np.array(rows.fit.kind.tally(rows.response))
    part, encoding = parts_of(rows.fit, comparison.name)[0], rows.fit.model.pipeline.encoding
    counts = [tallied.sum(axis=1)]
    for level in comparison.levels:
        own, wanted = (
            reader(encoding, each.columns)(part)
            for each in (rows, rows.set({comparison.name: level.value}))
        )
        counts.append(tallied @ (own == wanted))
    return np.array(counts)
