"""What can be said of a curve or an ordered factor: how far it rises, and if it bends."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.model import Model
from modelsel.core.predictor_shapes import Shape, rises_of
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.wald import Inference, combined, wald, wald_test
from modelsel.interpretation.estimable import is_determined


class CurveEffect(NamedTuple):
    """For each equation each rise, its limits and its p-value; and a test against a line."""

    rises: Floats
    bend_p: float = np.nan


class Weights(NamedTuple):
    """Rows over all of a model's coefficients. `bends` has none where they cannot be tested."""

    rises: Floats
    bends: Floats


def curve_weights(model: Model, shapes: Mapping[str, Shape]) -> Iterator[tuple[str, Weights]]:
    slots = model.slots
    for term in model.pipeline.layout.terms:
        if count := len(own := rises_of(model.pipeline, term, shapes)):
            own = np.vstack([own, shapes[term.label].bends]) if term.label in shapes else own
            rows = np.zeros((len(own), slots.width))
            rows[:, slots.at(term.start) : slots.at(term.stop)] = own
            rises, bends = rows[:count], rows[count:]
            bends = bends if is_determined(model, bends) else bends[:0]
            yield term.label, Weights(*(in_each_equation(model, x) for x in (rises, bends)))


def in_each_equation(model: Model, rows: Floats) -> Floats:
    """Weights over one equation's coefficients, as weights over all, equation by equation."""
    return np.kron(np.eye(model.slots.equations), rows).astype(float)


def curve_effect(coefficients: Coefficients, weights: Weights, level: float) -> CurveEffect:
    """By Wald's method, or the estimates alone if the coefficients have no covariance."""
    rises, bends = (combined(coefficients, rows) for rows in weights)
    if coefficients.unit_root is None:
        return CurveEffect(np.pad(rises.values[:, None], ((0, 0), (0, 3)), constant_values=np.nan))
    return CurveEffect(as_shown(wald(rises, level)), wald_test(bends, np.arange(len(bends.values))))


def as_shown(found: Inference) -> Floats:
    """The four columns of a table."""
    return np.column_stack([found.estimate, found.conf_low, found.conf_high, found.p_value])
