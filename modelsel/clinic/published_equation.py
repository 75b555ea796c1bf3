"""`published`: someone else's equation, as a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.clinic.adjusted import AdjustedEstimate, AdjustedFit
from modelsel.core.hazards import Hazards
from modelsel.core.model import Model, Pipeline
from modelsel.core.predictor_shapes import Spread
from modelsel.core.procedure import Method, Procedure
from modelsel.core.sample import Sample, Steps
from modelsel.core.study import Cohort
from modelsel.core.usable_rows import response_gaps
from modelsel.data.frames import as_frame, labels_of
from modelsel.errors import ModelselError, checks_options, choice, fraction, hint, listing
from modelsel.formula import Columns, Encoding, Factor, Formula, left_side, parse
from modelsel.formula.expressions import Call, calls, label, sources, walk
from modelsel.formula.factors import as_factor, level_text
from modelsel.formula.input_levels import input_levels
from modelsel.formula.learning import declared_encoding
from modelsel.formula.parser import Parser
from modelsel.outcomes.deciding import decide_outcome, declared_outcome
from modelsel.solvers.families import Family


@checks_options("ms.published")
def published(
    formula: str,
    coefficients: Any,
    *,
    family: Any,
    link: str | None = None,
    levels: Mapping[str, Any] | None = None,
    event: Any = None,
    censored: Any = None,
    survival: Mapping[float, float] | None = None,
    centre: float = 0.0,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    labels: Mapping[str, str] | None = None,
) -> "PublishedFit":
    """Type in an equation from a paper, to predict with, validate, recalibrate or save.

    Parameters
    ----------
    formula : str
        In the names of your own columns. Knots, centres and cuts must be written out.
    coefficients : dict or Series
        By R's names, such as "(Intercept)", "age" and "sexmale", and on the link's scale: log odds
        ratios, not odds ratios. An ordinal model has cut-points such as "mild|severe", with polr's
        signs. A multinomial one has a dict or a column for each class but the first.
    family, link
        As in `glm`, or "cox".
    levels : dict, optional
        For each factor, its levels with the reference first. A column that the formula compares
        with text needs them too, as do several classes.
    event, censored : optional
        As in `glm` and `cox`, where your data's values will not tell them.
    survival : dict, optional
        For a Cox model's risks, the baseline survival at each time that the paper gives.
    centre : float
        The linear predictor to which that survival belongs.
    ranges : dict, optional
        Each number's lowest and highest usual value, for plots and the calculator's warnings.
    labels : dict, optional
        Text to show in place of a column's name.

    Returns
    -------
    PublishedFit
        A model with no rows of its own. Judge it with ``ms.validate(model, data=)``.

    Examples
    --------
    >>> import modelsel as ms
    >>> model = ms.published(
    ...     "disease ~ Age + Gender",
    ...     {"(Intercept)": -0.3, "Age": 0.02, "GenderMale": 0.4},
    ...     family="binomial",
    ...     levels={"Gender": ["Female", "Male"]},
    ... )
    >>> model.predict({"Age": [50], "Gender": ["Male"]}).round(2).tolist()
    [0.75]
    """
    parsed = _parsed(formula)
    names = (*parsed.predictors, *parsed.response_variables)
    factors = {name: _factor(name, own) for name, own in _by_name("levels", levels, names).items()}
    pipeline = Pipeline((), declared_encoding(parsed, factors))
    _check_compared(pipeline.encoding, factors)
    outcome = declared_outcome(
        parsed, Family.named(family, link), factors.get(str(parsed.response)), event
    )
    model = Model(outcome, pipeline, AdjustedEstimate.given(outcome.family, np.empty(0)))
    if parsed.offsets:
        model.kind.require("offset")
    coef = _coefficients(model, coefficients)
    model = replace(model, estimate=AdjustedEstimate.given(outcome.family, coef))
    if survival is not None or centre:
        model = _with_survival(model, coef, survival, centre)
    numbers = [name for name in parsed.predictors if name not in factors]
    spreads = {x: _spread(x, ends) for x, ends in _by_name("ranges", ranges, numbers).items()}
    spreads |= {x: Spread(own.values[0], levels=own.values) for x, own in factors.items()}
    texts = {name: str(text) for name, text in _by_name("labels", labels, names).items()}
    censored = tuple(np.atleast_1d(np.array(censored, object))) if censored is not None else None
    is_settled = not outcome.follow_up and (not outcome.classes or parsed.response in factors)
    procedure = Procedure(parsed, Steps(), Published(is_settled, event, censored))
    summaries: dict[str, Any] = {"spreads": spreads, "time_columns": {}}
    summaries |= {"level_counts": {}, "quartile_ranges": {}}
    return PublishedFit(
        procedure, model, Cohort(0, 0, 0, {}, (), None, texts, ()), 0, None, summaries
    )


@dataclass(frozen=True)
class Published:
    """Unless the outcome `is_settled`, the data that it meets will say how it is spelt."""

    is_settled: bool
    event: Any
    censored: tuple[Any, ...] | None

    def learn(self, sample: Sample, seed: int) -> Model:
        raise NotImplementedError("It never has rows to learn from.")

    def describe(self) -> str:
        return "a published equation"

    def method(self, fit: AdjustedFit) -> Method:
        family = fit.outcome.family
        return Method(f"Published {family.model_name}", f"a published {family.model_phrase}")

    def account(self, fit: AdjustedFit) -> str:
        if not ((hazards := fit.model.hazards) and (follow_up := fit.outcome.follow_up)):
            return ""
        survival = zip(np.exp(-hazards.steps[0].cumsum()), hazards.times, strict=True)
        each = listing(f"{chance:g} at {follow_up.time} = {time:g}" for chance, time in survival)
        return f"Survival where the linear predictor is {hazards.centre[0]:g}: {each}."

    def cautions(self, fit: AdjustedFit) -> tuple[str, ...]:
        return ()


class PublishedFit(AdjustedFit):
    """The result of `published`."""

    _has_no_rows = "a published equation does not have: judge it on your own with data=."

    def at_horizon(self, horizon: float | None) -> Self:
        """The same Cox model, by another of the times that `survival=` gave.

        Returns
        -------
        PublishedFit
            A model whose predictions are risks by that time.
        """
        times = self.model.hazards.times.tolist() if self.model.hazards else []
        if horizon is not None and self.outcome.follow_up and horizon not in times:
            known = f"only by {listing(f'{time:g}' for time in times)}" if times else "by no time"
            raise ModelselError(
                f"The equation's baseline survival is known {known}: add it to survival=, or "
                "estimate it from your cohort with ms.recalibrate."
            )
        return super().at_horizon(horizon)

    def plot(self, kind: str = "nomogram", ax: Any = None, **options: Any) -> Any:
        """Draw the "nomogram" or the "effect" plot, over the `ranges` that were given.

        Returns
        -------
        Axes
            The matplotlib Axes.
        """
        kind = choice("kind", kind, ("nomogram", "effect"))
        if unknown := [name for name in self.model.pipeline.inputs if name not in self.spreads]:
            raise ModelselError(
                f"A plot needs the range of {listing(unknown)}: give ms.published, for instance, "
                f"ranges={{{unknown[0]!r}: (20, 80)}}."
            )
        return super().plot(kind, ax, **options)

    def require_horizon(self, purpose: str) -> float:
        if self.horizon is None:
            raise ModelselError(f"{purpose} needs the baseline: give ms.published survival=.")
        return self.horizon

    @cached_property
    def _declared(self) -> dict[str, tuple[str, ...]]:
        listed = {name: self.spreads.get(name) for name in self.model.pipeline.inputs}
        return {x: tuple(map(level_text, own.levels)) for x, own in listed.items() if own}

    def new_columns(self, frame: pd.DataFrame, names: tuple[str, ...]) -> Columns:
        """A comparison would take any value outside `levels=` for false."""
        columns = super().new_columns(frame, names)
        for name in filter(self._declared.get, names):
            found, levels = as_factor(columns[name]), self._declared[name]
            for code in found.codes[found.codes_in(levels) == -2][:1]:
                raise ModelselError(
                    f"{name} has the value {found.levels[code]!r}, which the equation's levels= "
                    f"does not list. {hint(found.levels[code], levels)}"
                )
        return columns

    def meeting(self, data: Any) -> Self:
        frame, formula, asked = as_frame(data), self.procedure.formula, self.procedure.learner
        assert isinstance(asked, Published)
        own = {name: text for name, text in labels_of(frame).items() if name in self.input_levels}
        fit = replace(self, cohort=replace(self.cohort, labels=own | self.cohort.labels))
        if asked.is_settled:
            return fit
        left = left_side(formula, Columns.from_frame(frame, formula.response_variables))
        if not len(rows := np.flatnonzero(~response_gaps(left))):
            raise ModelselError(f"{formula.response_label} is missing in every row of data.")
        family, given = self.outcome.family, self.outcome.follow_up
        told: Any = {"family": family.name, "link": family.link, "event": asked.event}
        told |= {"censored": asked.censored} if given else {}
        outcome = decide_outcome(formula, tuple(part.take(rows) for part in left), **told)
        if given and (found := outcome.follow_up):
            if found.competing:
                raise ModelselError(
                    f"The equation has no model of the competing {listing(found.competing)}: "
                    "list such causes under censored= in ms.published."
                )
            outcome = replace(
                outcome, follow_up=replace(found, ends=given.ends, horizon=given.horizon)
            )
        procedure = replace(self.procedure, learner=replace(asked, is_settled=True))
        return replace(fit, procedure=procedure, model=replace(self.model, outcome=outcome))


def _parsed(formula: Any) -> Formula:
    if not isinstance(formula, str):
        raise ModelselError('The formula comes first, as text such as "died ~ age + sex".')
    left, right = Parser(formula, None).formula()
    parsed = parse(formula, sources(left, right))
    if parsed.strata or parsed.random or "." in map(label, walk(right)):
        raise ModelselError(
            "A published equation needs each term written out, with no strata() or random effects."
        )
    return parsed


def _by_name(argument: str, given: Any, known: Any) -> Mapping[str, Any]:
    if not isinstance(given := {} if given is None else given, Mapping):
        raise ModelselError(f"{argument} must be a dict with an entry for each column.")
    for name in given:
        if name not in known:
            advice = hint(name, known) if known else "Leave it out."
            raise ModelselError(f"{argument} has {name!r}, which it cannot apply to. {advice}")
    return given


def _factor(name: str, levels: Any) -> Factor:
    given = list(levels) if np.ndim(levels) == 1 else []
    factor = Factor.of(np.arange(len(given)), given)
    if not 1 < len(factor.levels) == len(given):
        raise ModelselError(f"levels needs two or more different values for {name!r}, in a list.")
    return factor


def _check_compared(encoding: Encoding, factors: Mapping[str, Factor]) -> None:
    """With no rows to go by, only its levels can show that a column is spelt as the formula is."""
    roots = (*encoding.formula.derived, *encoding.formula.offsets)
    nodes = (node for root in roots for node in walk(root) if isinstance(node, Call))
    compared = {arg for node in nodes if calls(node, "==", "!=", "%in%") for arg in node.args}
    for name, texts in input_levels(encoding, ()).items():
        levels = factors[name].levels if name in factors else ()
        if name in compared and (absent := [text for text in texts if text not in levels]):
            raise ModelselError(
                f"The formula compares {name} with {absent[0]!r}: list all of that column's "
                f"values, as in levels={{{name!r}: [{absent[0]!r}, ...]}}."
            )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


def _spread(name: str, ends: Any) -> Spread:
    if np.shape(ends) != (2,) or not all(map(_is_number, ends)) or not ends[0] < ends[1]:
        raise ModelselError(f"ranges needs a lower and a higher number for {name!r}, not {ends!r}.")
    return Spread((ends[0] + ends[1]) / 2, float(ends[0]), float(ends[1]))


def _coefficients(model: Model, given: Any) -> Floats:
    if not (classes := model.kind.compared):
        coef = _of_one_equation(model, given, "")
        if not (np.diff(coef[: model.slots.cuts]) > 0).all():
            raise ModelselError(
                "The cut-points must rise, as in P(y <= k) = F(cut - LP). If the paper has "
                "intercepts for P(y > k), as rms does, change their signs."
            )
        return coef
    if not isinstance(given, Mapping | pd.DataFrame) or {*map(str, given)} != {*map(str, classes)}:
        raise ModelselError(f"coefficients needs a dict for each of {listing(map(repr, classes))}.")
    by_class = {str(name): own for name, own in given.items()}
    return np.hstack([_of_one_equation(model, by_class[str(x)], f" for {x!r}") for x in classes])


def _of_one_equation(model: Model, given: Any, where: str) -> Floats:
    names = model.coefficient_names
    if not isinstance(given, Mapping | pd.Series):
        raise ModelselError(f"coefficients must be a dict{where}, of {listing(map(repr, names))}.")
    spellings = {_bare(name.removesuffix("TRUE")): name for name in names}
    spellings |= {_bare(name): name for name in names} | {name: name for name in names}
    found: dict[str, float] = {}
    for typed, value in given.items():
        if (name := spellings.get(typed) or spellings.get(_bare(str(typed)))) is None:
            raise ModelselError(f"The formula has no coefficient {typed!r}. {_cure(model, typed)}")
        if name in found:
            raise ModelselError(f"coefficients has {name!r} twice{where}: keep one.")
        if not _is_number(value):
            raise ModelselError(f"The coefficient {name!r}{where} must be a number, not {value!r}.")
        found[name] = float(value)
    if absent := [repr(name) for name in names if name not in found]:
        raise ModelselError(
            f"coefficients lacks {listing(absent)}{where}: give each, if only as 0."
        )
    return np.array([found[name] for name in names])


def _bare(name: str) -> str:
    """A coefficient's name, however it is spaced or quoted, or its interaction ordered."""
    name = name.replace(" ", "").replace("`", "").replace("'", '"')
    name = ":".join(sorted(name.split(":")))
    return "(Intercept)" if name.strip("()").casefold() == "intercept" else name


def _cure(model: Model, typed: Any) -> str:
    for part in model.pipeline.parts:
        if str(typed).startswith(part.label) and typed != part.label:
            if str(typed).removeprefix(part.label) == part.reference:
                return f"{part.reference!r} is the reference, since levels= lists it first."
            if part.kind == "numeric" and part.sources == (part.label,):
                return f"If {part.label} is a factor, give levels={{{part.label!r}: [...]}}."
    return hint(typed, model.coefficient_names)


def _with_survival(model: Model, coef: Floats, survival: Any, centre: Any) -> Model:
    if not (follow_up := model.outcome.follow_up):
        raise ModelselError('survival= and centre= are for family="cox": leave them out.')
    is_timed = isinstance(survival, Mapping) and all(_is_number(x) and x > 0 for x in survival)
    if not (is_timed and survival and _is_number(centre)):
        raise ModelselError(
            "survival must give the baseline survival by time, as in {5: 0.93, 10: 0.85}, and "
            "centre must be a number."
        )
    times = np.array(sorted(survival), dtype=float)
    totals = -np.log([fraction("Baseline survival", survival[time]) for time in sorted(survival)])
    if ((steps := np.diff(totals, prepend=0)) < 0).any():
        raise ModelselError("Baseline survival cannot rise with time: give 1 minus each risk.")
    strata = np.zeros(len(times), np.intp)
    hazards = Hazards(coef[None], np.array([float(centre)]), times, strata, steps[None], times[-1:])
    follow_up = replace(follow_up, ends=(float(times[-1]),), horizon=float(times[-1]))
    return replace(model, outcome=replace(model.outcome, follow_up=follow_up), hazards=hazards)
