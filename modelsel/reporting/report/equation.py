"""The prediction equation, written so that a reader can work out what `predict` gives."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.core.model import Pipeline
from modelsel.formula import Encoding
from modelsel.formula.expressions import Call, Expression, bracketed, calls, quote
from modelsel.formula.factors import LOGICAL
from modelsel.formula.layout import Part
from modelsel.interpretation.random_effects import covariance_of
from modelsel.prep.rescaling import Projection, Rescaling
from modelsel.reporting.equation import linear_predictors
from modelsel.reporting.report import powers
from modelsel.reporting.report.participants import identifying_strata

_DIGITS = 12


class Equation(NamedTuple):
    """`definitions` give the constants that `lines` rely on; `key` explains the notation."""

    lines: tuple[str, ...]
    definitions: tuple[str, ...]
    key: str


def equation(fit: Fit) -> Equation:
    """The model in the data's own columns, with curves, scaling and components multiplied out."""
    pipeline = fit.model.pipeline
    encoding = pipeline.encoding
    curves = {
        text: expansion
        for text, learned in encoding.learned.items()
        if (expansion := powers.expand(learned))
    }
    digits = powers.DIGITS if curves else _DIGITS
    intercepts, slopes = linear_predictors(fit.model)
    sums = _collected([((), intercepts), *_products(encoding, slopes, curves)])
    intercepts = sums.pop("")
    offsets = [f"    + {_operand(offset)}" for offset in encoding.formula.offsets]
    names = [f"LP{at + 1}" for at in range(len(fit.kind.compared))] or ["LP"]
    lines = []
    for at, name in enumerate(names):
        lines.append(f"{name} = {intercepts[at]:z.{digits}g}")
        for column, own in sums.items():
            if slope := own[at]:
                lines.append(f"    {'-' if slope < 0 else '+'} {abs(slope):.{digits}g} * {column}")
        lines += [*offsets, ""]
    cuts = zip(fit.kind.cuts, fit.model.cut_points(), strict=True)
    lines += [f"cut {cut} = {x:.{digits}g}" for cut, x in cuts]
    lines += [*fit.kind.inverse_link(names), *_baseline_risks(fit)]
    rest = {text: learned for text, learned in encoding.learned.items() if text not in curves}
    definitions = Pipeline(pipeline.column_maps, replace(encoding, learned=rest)).definitions()
    definitions += tuple(_random_part(fit))
    return Equation(tuple(lines), definitions, _key(fit, "\n".join(lines), bool(curves)))


def _baseline_risks(fit: Fit) -> Iterator[str]:
    """What turns a Cox model's linear predictor into the risk by its horizon."""
    follow_up = fit.outcome.follow_up
    if not follow_up or follow_up.horizon is None:
        return
    if follow_up.competing:
        yield "Risks allow for the competing causes at every time, so they need the saved model."
        return
    if identifying_strata(fit):
        yield "Risks need the saved model, since its strata are small enough to identify people."
        return
    centre, totals = fit.model.baseline.centre[0], fit.model.baseline.totals(follow_up.horizon)
    shift = f"{'-' if centre >= 0 else '+'} {abs(centre):.{_DIGITS}g}"
    yield f"Risk = 1 - S0^exp(LP {shift}), of {follow_up.what} by {follow_up.when}"
    for stratum, total in zip(follow_up.strata or ("",), totals, strict=False):
        value = "unknown" if np.isnan(total) else f"{np.exp(-total):.{_DIGITS}g}"
        yield f"S0 = {value}" + f" in the stratum {stratum}" * bool(stratum)


def _random_part(fit: Fit) -> Iterator[str]:
    if not fit.model.mixed:
        return
    names = ["1" if name == "(Intercept)" else name for name in fit.model.varying_names]
    pairs = zip(product(names, repeat=2), covariance_of(fit).ravel(), strict=True)
    terms = [" * ".join([f"{x:.{_DIGITS}g}", *(n for n in pair if n != "1")]) for pair, x in pairs]
    yield (
        "This is for a typical group. Between groups, LP varies normally about that value, with "
        f"the variance {' + '.join(terms)}. A new group's prediction is the mean over that."
    )


def _products(
    encoding: Encoding, slopes: Floats, curves: Mapping[str, powers.Expansion]
) -> Iterator[tuple[tuple[str, ...], Floats]]:
    """What each coefficient multiplies, and its value in each equation."""
    for term in encoding.layout.terms:
        parts = term.parts[::-1]  # The first variable of a term varies fastest.
        block = slopes[term.start : term.stop].reshape(*(len(part.suffixes) for part in parts), -1)
        factors = []
        for axis, part in enumerate(parts):
            variable = encoding.formula.variables[part.label]
            if isinstance(variable, Call) and (curve := curves.get(variable.text)):
                x = _operand(variable.arguments["x"])
                factors.append([power.written(x) for power in curve.powers])
                block = (curve.weights @ block.swapaxes(axis, -2)).swapaxes(axis, -2)
            else:
                factors.append(_factors(part, encoding))
        cells = (tuple(filter(None, reversed(cell))) for cell in product(*factors))
        yield from zip(cells, block.reshape(-1, slopes.shape[1]), strict=True)


def _collected(products: Iterable[tuple[tuple[str, ...], Floats]]) -> dict[str, Floats]:
    """Like products added up: a curve's constant joins the intercept, or the term it modifies."""
    spellings: dict[tuple[str, ...], str] = {}
    sums: dict[str, Floats] = {}
    for factors, coefficients in products:
        text = spellings.setdefault(tuple(sorted(factors)), " * ".join(factors))
        sums[text] = sums.get(text, 0) + coefficients
    return sums


def _factors(part: Part, encoding: Encoding) -> list[str]:
    variable = encoding.formula.variables[part.label]
    name = _operand(variable)
    if part.kind == "factor":
        levels = (at if part.levels == LOGICAL else quote(at, '"') for at in part.suffixes)
        return [f"({name} == {level})" for level in levels]
    if part.kind == "numeric" or part.levels:
        return [name + suffix for suffix in part.suffixes]
    positions = range(1, len(part.suffixes) + 1)
    if (
        isinstance(variable, Call)
        and calls(variable, "poly", "pol")
        and name not in encoding.learned
    ):
        return [f"{_operand(variable.arguments['x'])}^{power}" for power in positions]
    return [f"{name}[{at}]" for at in positions]


def _operand(expression: Expression) -> str:
    """The expression, in brackets if it would otherwise come apart in a product."""
    if isinstance(expression, Call) and calls(expression, "I", "offset", "("):
        return _operand(expression.args[0])
    return bracketed(expression)


def _key(fit: Fit, text: str, has_curves: bool) -> str:
    pipeline = fit.model.pipeline
    applies = {
        "LP is the linear predictor, and every variable is in the units of the data.": True,
        "A comparison with == counts as 1 if true and 0 if false.": " == " in text,
        "Curves are written out in powers, which nearly cancel: keep every digit.": has_curves,
        "pmax(a, 0) is a if a is positive, and otherwise 0.": "pmax(" in text,
        "[k] takes column k of a basis, as defined below.": re.search(r"\)\[\d+]", text),
        "log is the natural logarithm.": "log(" in text,
        "pnorm is the standard normal distribution function.": "pnorm(" in text,
        "Scaling and principal components are multiplied out, so these coefficients differ from "
        "those in the table of effects.": any(
            isinstance(step, Rescaling | Projection) for step in pipeline.matrix_maps
        ),
        "Coefficients that separation makes infinite are given at the last finite values, which "
        "are arbitrary.": fit.coefficients().diverge,
    }
    return " ".join(sentence for sentence in applies if applies[sentence])
