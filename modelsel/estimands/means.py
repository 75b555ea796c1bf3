"""`means`: the adjusted mean or risk at each level of a predictor."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from modelsel.core.fit import Fit, require_fit
from modelsel.errors import ModelselError, checks_options, choice, listing
from modelsel.estimands.groups import Group, split
from modelsel.estimands.question import Question
from modelsel.estimands.results import AdjustedMeans, Key, predicted_classes, quantity
from modelsel.estimands.rows import Rows
from modelsel.estimands.variables import (
    Level,
    given_levels,
    has_categories,
    own_levels,
    predictor,
)
from modelsel.formula import Column, Columns, Factor
from modelsel.formula.expressions import sources
from modelsel.inference import margins
from modelsel.inference.margins import Estimates, Scale
from modelsel.inference.wald import Inference
from modelsel.outcomes.kind import RATE_RATIO, EffectScale

_MOST_CELLS = 1_000_000
_FEW_VALUES = 12


@checks_options("ms.means")
def means(
    fit: Fit,
    variable: str,
    *,
    by: Any = None,
    at: Mapping[str, Any] | None = None,
    over: str = "rows",
    level: float = 0.95,
    ci: str | None = None,
    population: bool | None = None,
    horizon: float | None = None,
) -> AdjustedMeans:
    """Adjusted means or risks, with every row set to each level of a predictor in turn.

    R counterparts: ``marginaleffects::avg_predictions`` and ``emmeans::emmeans``.

    Parameters
    ----------
    fit
        A result of `lm`, `glm`, `cox`, `step`, `subsets` or a lasso's `refit`.
    variable : str
        A column of the data. A measurement is set to its quartiles, or to its values in `at`.
    over : {"rows", "grid"}
        The rows used in fitting, or emmeans' grid: every combination of the other factors' levels
        alike, with measurements at their means and a rate for one unit of exposure.
    by, at, level, ci, population, horizon
        As in `effects`.

    Returns
    -------
    AdjustedMeans
        Its `tidy()` has `term`, `level`, any `by` and `at`, and then broom's columns.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("AHD ~ Sex + Age", ms.datasets.heart())
    >>> ms.means(fit, "Sex").tidy()[["level", "estimate"]].round(2).values.tolist()
    [['Female', 0.24], ['Male', 0.56]]
    """
    on_grid = choice("over", over, ("rows", "grid")) == "grid"
    if on_grid and population:
        raise ModelselError("A grid is no sample of a population: leave out population=.")
    fit = require_fit(fit, "ms.means").at_horizon(horizon)
    if on_grid and fit.outcome.follow_up:
        raise ModelselError('A Cox model has no intercept to average on a grid: use over="rows".')
    question = Question.of(fit, "ms.means", level, ci, False if on_grid else population, by, at)
    fit, name = question.fit, predictor(question.fit, variable)
    fit.kind.require("means")
    notes, levels = tuple(question.notes()), question.at.get(name) or _levels(question.rows, name)
    question = replace(question, at={other: x for other, x in question.at.items() if other != name})
    on_link, scale = on_grid and not fit.kind.has_many_classes, _interval_scale(fit)
    groups, found = _on_grid(question, name) if on_grid else question.groups(), {}
    for group_at, (labels, rows) in enumerate(groups):
        for level_at, each in enumerate(levels):
            margin = question.margin(rows.set({name: each.value}), on_link=on_link)
            mean = margins.settled(margin.solution, margin.mean, 1.0) if on_link else margin.mean
            for code, label in enumerate(predicted_classes(fit, on_link=False)):
                found[code, level_at, group_at] = (
                    Key(label, name, each.label, labels),
                    mean.one(code),
                )
    keys, parts = zip(*(found[place] for place in sorted(found)), strict=True)
    numbers = _from_link(question, parts) if on_link else _by_way_of(question, parts, scale)
    noun = "rate" if on_grid and _is_per_unit(question) else quantity(fit)
    described = " ".join([_described(question, on_grid, on_link), *question.groups_said(on_link)])
    said = (described, question.intervals_said(on_grid))
    return AdjustedMeans(question, keys, numbers, EffectScale(noun.capitalize(), noun), said, notes)


def _levels(rows: Rows, name: str) -> list[Level]:
    if levels := own_levels(rows, name):
        return levels
    values = np.unique(rows.columns.numeric(name))
    values = values[~np.isnan(values)]
    values = values if len(values) <= _FEW_VALUES else rows.quantiles(name, [0.25, 0.5, 0.75])
    return given_levels(rows, name, values, "at=")


def _interval_scale(fit: Fit) -> Scale:
    """One on which the limits stay within what the outcome can be."""
    if quantity(fit) == "risk":
        return margins.LOGIT
    return margins.LOG if fit.effect_scale.is_ratio else margins.SAME


def _by_way_of(question: Question, parts: tuple[Estimates, ...], scale: Scale) -> Inference:
    whole = Estimates.stacked(parts)
    # A straight line through risks can leave their range, and then keeps its own scale.
    scale = margins.SAME if len(whole.outside(scale)) else scale
    found = question.answer([whole.on(scale)])
    error, limits = found.std_error / scale.slope(whole.values), map(scale.back, found[-2:])
    return Inference(whole.values, error, found.statistic, found.p_value, *limits)


def _from_link(question: Question, parts: tuple[Estimates, ...]) -> Inference:
    found, family = question.answer(parts), question.fit.family
    mean, low, high = family.mean_limits(np.array([found.estimate, *found[-2:]]))
    error = np.abs(family.mean_slopes(found.estimate)[0, 0]) * found.std_error
    return Inference(mean, error, found.statistic, found.p_value, low, high)


def _is_per_unit(question: Question) -> bool:
    fit = question.fit
    exposures = set(sources(*fit.procedure.formula.offsets))
    return bool(exposures) and fit.effect_scale == RATE_RATIO and exposures.isdisjoint(question.at)


def _on_grid(question: Question, name: str) -> list[Group]:
    """The groups of a grid, in which those of `by` are settings too."""
    rows, fit = question.rows, question.fit
    at = {}
    for text in question.by:
        levels = text in fit.model.pipeline.predictors and own_levels(rows, text)
        if not levels or text == name:
            raise ModelselError(
                f"On a grid, by={text!r} must be another factor of the model: "
                'use over="rows", or give a number\'s values in at=.'
            )
        at[text] = levels
    at |= question.at
    names = fit.model.pipeline.encoding.formula.predictors
    axes = {each: _axis(rows, each, is_set=each in (name, *at)) for each in names}
    sizes = [size for _, size in axes.values()]
    if prod(sizes) > _MOST_CELLS:
        factors = listing(each for each in axes if axes[each][1] > 1)
        raise ModelselError(
            f"The grid of {factors} has {prod(sizes):,} cells, past the limit of "
            f'{_MOST_CELLS:,}: use over="rows", or hold some of them with at=.'
        )
    cells, stride, columns = np.arange(prod(sizes)), 1, {}
    for each, (values, size) in axes.items():
        columns[each], stride = values.take(cells // stride % size), stride * size
    everywhere = np.zeros(len(cells), dtype=np.intp)
    grid = Rows(fit, Columns.from_arrays(columns, len(cells)), everywhere, np.ones(len(cells)))
    return list(split(replace(grid, per_unit=_is_per_unit(question)), [], at))


def _axis(rows: Rows, name: str, *, is_set: bool) -> tuple[Column, int]:
    """A predictor's values on the grid, and how many there are. As in emmeans, two are levels."""
    column = rows.columns[name]
    firsts = np.unique(column.codes if isinstance(column, Factor) else column, return_index=True)[1]
    if is_set:
        return column.take(firsts[:1]), 1
    if has_categories(rows, name) or len(firsts) == 2:
        return column.take(firsts), len(firsts)
    known = ~np.isnan(numbers := rows.columns.numeric(name))
    return np.array([np.average(numbers[known], weights=rows.weights[known])]), 1


def _described(question: Question, on_grid: bool, on_link: bool) -> str:
    if not on_grid:
        return " ".join([question.set_in_turn("Predictions"), *question.predictions_said()])
    what = "Linear predictors" if on_link else "Predictions"
    unit = " The rate is for one unit of exposure: an offset of 0." * _is_per_unit(question)
    return (
        f"{what} were averaged over a grid that weights any other factors' levels equally, with "
        f"measurements at the mean.{unit}"
    )
