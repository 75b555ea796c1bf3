"""The increase in a number to which its effect refers: the 10 of "Age, per 10"."""

from collections.abc import Mapping, Sequence
from math import ceil, floor, inf, log10
from numbers import Real
from typing import Any

import numpy as np

from modelsel.core.fit import Fit
from modelsel.errors import ModelselError, hint, listing

Per = Mapping[str, float] | str | int | None

_STEEP = 7  # a ratio of about a thousand, on the log scale
_TOO_STEEP_FOR_AN_INDICATOR = 20
_ROUNDING = 1e-9  # 3.3 - 2.3 falls just short of 1


def steps_for(fits: Sequence[Fit], per: Per, *, suited: bool = True) -> dict[str, float]:
    """The steps other than 1, which all of `fits` share. The first to have a variable decides.

    Unless they are to be `suited` to each variable, those that `per` leaves open are 1 wherever
    that gives a ratio that can be read.
    """
    if isinstance(per, Real) and not isinstance(per, bool) and per == 1:
        return {}
    if per is not None and (rescaled := sorted(t for fit in fits for t in rescaled_terms(fit))):
        raise ModelselError(
            f"A preparation step has changed the units of {listing(rescaled, most=3)}: "
            "leave out per=, or fit without that step."
        )
    is_iqr = isinstance(per, str) and per.lower() == "iqr"
    if not (per is None or is_iqr or isinstance(per, Mapping)):
        raise ModelselError(f'per must be "iqr", 1 or amounts such as {{"age": 10}}, not {per!r}.')
    steps: dict[str, float] = {}
    for fit in reversed(fits):
        steps |= _ranges(fit) if is_iqr else _readable_steps(fit)
        if suited and not is_iqr and fit.has_coefficients and _knows_its_predictors(fit):
            steps |= _powers_of_ten(fit)
    steps |= _given_steps(fits, per) if isinstance(per, Mapping) else {}
    return {name: step for name, step in steps.items() if step != 1}


def _knows_its_predictors(fit: Fit) -> bool:
    """A model whose file does not describe them prints what it stored."""
    return fit.study is not None or bool(fit.spreads)


def zero_or_one(fit: Fit) -> set[str]:
    """The numeric variables that take only those values."""
    numeric = {part.label for part in fit.model.pipeline.parts if part.kind == "numeric"}
    return numeric.intersection(fit.level_counts) if _knows_its_predictors(fit) else set()


def _ranges(fit: Fit) -> dict[str, float]:
    flags = zero_or_one(fit)
    return {name: w for name, w in fit.quartile_ranges.items() if w > 0 and name not in flags}


def _powers_of_ten(fit: Fit) -> dict[str, float]:
    """For each column that enters as it is, the largest within its interquartile range."""
    bare = set(fit.model.pipeline.encoding.formula.bare.values()) - rescaled_variables(fit)
    ranges = _ranges(fit).items()
    return {name: power_of_ten_within(width) for name, width in ranges if name in bare}


def power_of_ten_within(width: float) -> float:
    return 10.0 ** floor(log10(width) + _ROUNDING)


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
            is_steep = sizes[start] > _TOO_STEEP_FOR_AN_INDICATOR and label not in zero_or_one(fit)
            if is_small or is_steep:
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
        step = checked_step(name, step)
        if name in numeric:
            steps[numeric[name]] = step
        elif name in used or name not in offered:  # a candidate that was not chosen is ignored
            advice = hint(name, numeric) if numeric else "The model has none."
            raise ModelselError(f"per has {name!r}, which is no numeric term. {advice}")
    return steps


def checked_step(name: str, step: Any) -> float:
    if isinstance(step, bool) or not isinstance(step, Real) or not 0 < float(step) < inf:
        raise ModelselError(f"per needs a positive number for {name!r}, not {step!r}.")
    return float(step)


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


def rescaled_variables(fit: Fit) -> set[str]:
    """The variables of those terms."""
    rescaled, terms = rescaled_terms(fit), fit.model.pipeline.layout.terms
    return {part.label for term in terms if term.label in rescaled for part in term.parts}
