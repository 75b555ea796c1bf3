"""Each curve's rise and test of non-linearity, under the fit's own errors and any search."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, cast

import numpy as np

from modelsel.core.predictor_shapes import Shape
from modelsel.inference.after_selection.result import AfterSelection, Truncation, selective
from modelsel.inference.wald import combined, wald
from modelsel.interpretation.curves import CurveEffect, as_shown, curve_effect, curve_weights
from modelsel.models.glm.statistics import Statistics


class SelectiveCurve(NamedTuple):
    """What a search did to a curve's rises in each equation, and its test against a line."""

    rises: tuple[Truncation, ...]
    bend_p: float


def selective_curves(
    statistics: Statistics, shapes: Mapping[str, Shape]
) -> dict[str, SelectiveCurve]:
    weights = list(curve_weights(statistics.fit.model, shapes))
    if not weights or (selection := statistics.selection()) is None:
        return {}
    live = ~statistics.solution.aliased
    return {
        label: SelectiveCurve(
            tuple(selection.truncations(rises * live)), selection.joint_p_value(bends * live)
        )
        for label, (rises, bends) in weights
    }


def curve_effects(
    statistics: Statistics,
    shapes: Mapping[str, Shape],
    level: float,
    searched: Mapping[str, SelectiveCurve],
) -> dict[str, CurveEffect]:
    """Those of the `searched` curves allow for the search."""
    coefficients, found = statistics.coefficients(), {}
    for label, weights in curve_weights(statistics.fit.model, shapes):
        found[label] = curve_effect(coefficients, weights, level)
        if own := searched.get(label):
            rarity = cast(AfterSelection, statistics.after_selection).rarity
            plain = wald(combined(coefficients, weights.rises), level)
            rises = as_shown(selective(own.rises, rarity, plain, level))
            found[label] = CurveEffect(rises, float(np.maximum(own.bend_p, found[label].bend_p)))
    return found


def curve_methods(curves: Mapping[str, CurveEffect], tested: Collection[str], ci: str) -> list[str]:
    """For a table's footer: where the curves' rows differ in method from the others."""
    if curves and ci == "profile":
        return ["Curves: Wald."]
    has_test = any(label in tested and curve.bend_p >= 0 for label, curve in curves.items())
    return ["Non-linearity: Wald test."] * (has_test and ci == "wald")
