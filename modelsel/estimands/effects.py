"""`effects`: what a predictor changes, on average, in the units that a paper reports."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit, require_fit
from modelsel.errors import ModelselError, checks_options, choice
from modelsel.estimands.intervals import as_ratios
from modelsel.estimands.question import Question
from modelsel.estimands.results import SLOPE, AverageEffects, Key, predicted_classes, quantity
from modelsel.estimands.rows import AnyMargin, Rows
from modelsel.estimands.variables import (
    Level,
    as_list,
    beyond_the_data,
    change_of,
    given_levels,
    is_smooth,
    own_levels,
    predictor,
)
from modelsel.inference import margins
from modelsel.inference.margins import Estimates
from modelsel.outcomes.kind import ODDS_RATIO, EffectScale

_SCALES = {
    "difference": margins.SAME,
    "ratio": margins.LOG,
    "odds_ratio": margins.LOGIT,
    "link": margins.SAME,
}
_MOST_PAIRED = 30


class Effect(NamedTuple):
    """One contrast or slope. `n_means` counts the levels, if all their pairs are compared."""

    contrast: str
    found: Estimates
    n_means: int = 0


@dataclass(frozen=True, eq=False)
class Comparison:
    """How one predictor is varied: between its `levels` or, without any, along its slope."""

    name: str
    levels: list[Level]
    compare: str
    note: str = ""
    spread: float = 1.0

    @classmethod
    def of(cls, rows: Rows, name: str, compare: str, between: Any = None) -> "Comparison":
        if between is None:
            levels = own_levels(rows, name)
        elif len(levels := given_levels(rows, name, between, "between=")) < 2:
            raise ModelselError(f"between= needs two different values of {name}, as (from, to).")
        if compare == "pairwise" and len(levels) > _MOST_PAIRED:
            raise ModelselError(
                f"{name} has {len(levels):,} levels, past the {_MOST_PAIRED} whose pairs can be "
                "compared: choose some with between=."
            )
        if levels:
            return cls(name, levels, compare, "".join(beyond_the_data(rows, {name: levels})))
        spread = float(rows.columns.numeric(name).std()) or 1.0
        if is_smooth(rows, name, spread):
            return cls(name, levels, compare, spread=spread)
        ends, which = rows.quantiles(name, [0.25, 0.75]), "quartiles"
        if ends[0] == ends[1]:
            ends, which = rows.quantiles(name, [0, 1]), "extremes"
        note = f"{name} has no slope, as the model is not smooth in it: its {which} are compared."
        return cls(name, given_levels(rows, name, ends, "between="), compare, note)

    def effects(
        self, question: Question, rows: Rows, own: AnyMargin, scale: str
    ) -> Iterator[Effect]:
        """In some `rows`, whose `own` margin has them as they are."""
        if not self.levels:
            slope = own.slope(change_of(rows, self.name, self.spread))
            if _SCALES[scale] is not margins.SAME:
                slope = slope.as_slope_on(_SCALES[scale], _checked(own.mean, scale))
            yield Effect(SLOPE, slope)
            return
        each = (rows.set({self.name: level.value}) for level in self.levels)
        means = [question.margin(one, on_link=own.on_link).mean for one in each]
        means = [_checked(mean, scale).on(_SCALES[scale]) for mean in means]
        for text, weights in self._contrasts():
            found = Estimates.weighted_sum(means, weights)
            found = margins.settled(own.solution, found, 1.0) if own.on_link else found
            yield Effect(text, found, len(means) * (self.compare == "pairwise"))

    def _contrasts(self) -> Iterator[tuple[str, Floats]]:
        count, labels = len(self.levels), [level.label for level in self.levels]
        if self.compare == "trend" and count > 2:
            scores = np.arange(count) - (count - 1) / 2
            yield "trend, per level", scores / (scores @ scores)
            return
        pairs = combinations(range(count), 2)
        for first, second in pairs if self.compare == "pairwise" else islice(pairs, count - 1):
            weights = np.zeros(count)
            weights[[first, second]] = -1, 1
            yield f"{labels[second]} vs {labels[first]}", weights


def _checked(means: Estimates, scale: str) -> Estimates:
    """Means that the scale can take."""
    if len(wrong := means.outside(_SCALES[scale])):
        raise ModelselError(
            f"An averaged prediction is {wrong[0]:.3g}, which has no {scale.replace('_', ' ')} "
            'with another: use scale="difference".'
        )
    return means


@checks_options("ms.effects")
def effects(
    fit: Fit,
    variables: Any = None,
    *,
    scale: str = "difference",
    by: Any = None,
    at: Mapping[str, Any] | None = None,
    between: Any = None,
    compare: str = "reference",
    level: float = 0.95,
    ci: str | None = None,
    population: bool | None = None,
    horizon: float | None = None,
) -> AverageEffects:
    """Effects averaged over the rows, such as risk differences and risk ratios.

    Every row is set to each level of a factor in turn, and the averaged predictions are compared.
    A number gives its average slope. The intervals follow the fit's weights, clusters and search.
    R counterparts: ``marginaleffects::avg_comparisons`` and ``avg_slopes``.

    Parameters
    ----------
    fit
        A result of `lm`, `glm`, `cox`, `step`, `subsets` or a lasso's `refit`.
    variables : str or list of str, optional
        Columns of the data. By default, all that the model uses.
    scale : {"difference", "ratio", "odds_ratio", "link"}
        How the averaged predictions are compared. "link" averages the linear predictor.
    by : str or list of str, optional
        Columns, or conditions such as ``"age >= 65"``, whose groups are averaged apart.
    at : dict, optional
        Values to give other predictors in every row, such as ``{"age": [40, 60]}``.
    between : pair or dict, optional
        The values to compare, such as ``(40, 60)``, or ``{"age": (40, 60)}``.
    compare : {"reference", "pairwise", "trend"}
        Each level with the first; every pair, by Tukey's method; or a line through the levels.
    level : float
        The coverage of the intervals.
    ci : {"selective", "wald"}
        As in a fit's `tidy`.
    population : bool, optional
        Allow also for the chance in who was sampled. It is the default with sampling weights.
    horizon : float, optional
        For a Cox model, the time by which risks are compared. By default, the fit's own.

    Returns
    -------
    AverageEffects
        Its `tidy()` has `term`, `contrast`, any `by` and `at`, and then broom's columns.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("AHD ~ Sex + Age", ms.datasets.heart())
    >>> ms.effects(fit, "Sex").table().rows[1].cells
    ('Male vs Female', '0.321', '0.216 to 0.425', '<0.001')
    """
    fit = require_fit(fit, "ms.effects").at_horizon(horizon)
    question = Question.of(fit, "ms.effects", level, ci, population, by, at)
    scale = choice("scale", scale, _SCALES)
    compare = choice("compare", compare, ("reference", "pairwise", "trend"))
    shown, comparisons = (
        _effect_scale(fit, scale),
        _comparisons(question, variables, between, compare),
    )
    return answered(question, comparisons, scale, shown)


def answered(
    question: Question, comparisons: list[Comparison], scale: str, shown: EffectScale
) -> AverageEffects:
    """The effects, by class, predictor, contrast and group."""
    classes, found = predicted_classes(question.fit, on_link=scale == "link"), {}
    for group_at, (levels, rows) in enumerate(question.groups()):
        own = question.margin(rows, on_link=scale == "link")
        for name_at, each in enumerate(comparisons):
            for at, effect in enumerate(each.effects(question, rows, own, scale)):
                for code, name in enumerate(classes):
                    key = Key(name, each.name, effect.contrast, levels)
                    found[code, name_at, at, group_at] = key, effect.found.one(code), effect.n_means
    keys, parts, n_means = zip(*(found[place] for place in sorted(found)), strict=True)
    numbers = question.answer(parts, n_means)
    numbers = as_ratios(numbers) if shown.is_ratio else numbers
    said = _described(question, comparisons, scale, is_paired=max(n_means) > 2)
    notes = tuple(each.note for each in comparisons if each.note)
    return AverageEffects(question, keys, numbers, shown, tuple(said), notes)


def _comparisons(
    question: Question, variables: Any, between: Any, compare: str
) -> list[Comparison]:
    fit = question.fit
    names = [predictor(fit, name) for name in as_list(variables)]
    if isinstance(between, Mapping):
        between = {predictor(fit, name): values for name, values in between.items()}
        names = [*names, *between]
    names = list(dict.fromkeys(names or fit.model.pipeline.predictors))
    if not names:
        raise ModelselError("The model has no predictors, so it has no effects.")
    if between is not None and not isinstance(between, Mapping):
        if len(names) > 1:
            raise ModelselError(
                f"between= must say whose values they are, as in {{{names[0]!r}: {between!r}}}."
            )
        between = {names[0]: between}
    between = between or {}
    for name in between.keys() & question.at.keys():
        raise ModelselError(f"{name} is in both between= and at=: give it in one.")
    found = [Comparison.of(question.rows, name, compare, between.get(name)) for name in names]
    # A slope can be taken at a set value, but a contrast sets the variable itself.
    free = [each for each in found if not (each.levels and each.name in question.at)]
    if len(free) < len(found) and (variables is not None or not free):
        name = next(each.name for each in found if each not in free)
        raise ModelselError(f"at= holds {name} still, so it has no effect: use between= instead.")
    return free


def _effect_scale(fit: Fit, scale: str) -> EffectScale:
    noun = quantity(fit)
    if scale == "link":
        own = fit.effect_scale
        name = f"Log {own.name.lower()}" if own.is_ratio else "Link difference"
        return EffectScale(name, "link")
    if scale != "odds_ratio":
        return EffectScale(f"{noun.capitalize()} {scale}", noun, scale == "ratio")
    if noun != "risk":
        raise ModelselError(
            f"An odds ratio compares risks, which a model of {fit.outcome.label} does not give: "
            'use scale="ratio".'
        )
    return ODDS_RATIO


def _described(
    question: Question, comparisons: list[Comparison], scale: str, *, is_paired: bool
) -> Iterator[str]:
    what = "Linear predictors" if scale == "link" else "Predictions"
    over = question.averaged_over()
    if any(each.levels for each in comparisons):
        yield question.set_in_turn(what)
    if not all(each.levels for each in comparisons):
        if _SCALES[scale] is margins.SAME:
            yield f"A slope is each {question.noun}'s own, averaged over {over}."
        else:
            yield f"A slope is the rate of change in the average prediction over {over}."
    if scale != "link":
        yield from question.predictions_said()
    yield from question.groups_said(on_link=scale == "link")
    yield question.intervals_said()
    if is_paired:
        yield "Intervals and p-values allow for all pairs of a variable's levels (Tukey)."
