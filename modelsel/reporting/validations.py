"""The validations that a report or a calculator shows, alone or side by side."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from modelsel.assess.judging.metric_names import METRICS, with_limits
from modelsel.assess.validation.result import Validation
from modelsel.assess.validation.validate import validate
from modelsel.core.fit import Fit
from modelsel.display import Header, Row, Table
from modelsel.errors import ModelselError, listing
from modelsel.interpretation.heading import UNIT, outcome_name, with_labels
from modelsel.notes import Note

MOST_VALIDATIONS = 6


def validations_of(fit: Fit, given: Any) -> tuple[dict[str, Validation], Note]:
    """Those that `validation=` asks for, by name, or else why there are none."""
    if given is False:
        return {}, Note("Validation was not asked for.")
    if given is True:
        try:
            given = validate(fit)
        except ModelselError as refusal:
            return {}, refusal.note
    each = [*given.values()] if isinstance(given, Mapping) else given
    each = each if isinstance(each, list | tuple) else [given]
    if not 0 < len(each) <= MOST_VALIDATIONS:
        raise ModelselError(f"validation must list 1 to {MOST_VALIDATIONS} results of ms.validate.")
    for one in each:
        if not isinstance(one, Validation):
            raise ModelselError(
                "validation must be True, False, or one or more results of ms.validate, "
                f"not {type(one).__name__}."
            )
        if one.fit.model.estimate is not fit.model.estimate or one.fit.nobs != fit.nobs:
            raise ModelselError(
                "This validation is of another fit: pass ms.validate(fit) for the fit that you are "
                "reporting, or leave out validation=."
            )
    if len(horizons := {one.fit.horizon for one in each}) > 1:
        times = listing(sorted(map(str, horizons)))
        raise ModelselError(f"These validations judge risks by {times}: give all one horizon=.")
    names = map(str, given) if isinstance(given, Mapping) else _usual_names(each)
    return dict(zip(names, each, strict=True)), Note("")


def _usual_names(each: Any) -> list[str]:
    kinds = ["Internal" if one.scheme else "External" for one in each]
    kinds = [
        "Apparent" if one.held_out.setting == "apparent" else kind
        for one, kind in zip(each, kinds, strict=True)
    ]
    return [
        f"{kind} {kinds[: at + 1].count(kind)}" if kinds.count(kind) > 1 else kind
        for at, kind in enumerate(kinds)
    ]


def under_labels(checked: Validation, labels: dict[str, str]) -> Validation:
    fit = with_labels(checked.fit, labels)
    held_out = replace(checked.held_out, shown=outcome_name(fit), unit=labels[UNIT])
    resampled = checked.resampled and replace(checked.resampled, fit=fit)
    return replace(checked, fit=fit, held_out=held_out, resampled=resampled)


def performance_table(validations: Mapping[str, Validation], metrics: Any = METRICS) -> Table:
    """A column for each validation, and a line below on its rows and design."""
    each = [one.estimates for one in validations.values()]
    rows = (
        Row((METRICS[name].label, *(with_limits(name, x[name]) if name in x else "" for x in each)))
        for name in metrics
        if any(name in own for own in each)
    )
    below = (f"{x}: {one.held_out.describe_rows()}, {one.how}." for x, one in validations.items())
    return Table(
        "Validated performance, with 95% confidence intervals",
        (Header("", "left"), *map(Header, validations)),
        tuple(rows),
        footer=tuple(below),
    )
