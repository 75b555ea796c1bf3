"""What a fit predicts along one predictor, with the others held at typical values."""

from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Mask
from modelsel.core.fit import Fit
from modelsel.errors import ModelselError, checks_options, flag, fraction, hint, listing
from modelsel.formula import Column, Columns, Factor
from modelsel.formula.factors import as_factor, gaps
from modelsel.inference.wald import predict_at, risks_at
from modelsel.interpretation.heading import outcome_name
from modelsel.interpretation.rows import Wording, amount
from modelsel.solvers.observations import Response

_GRID, _BINS, _MOST_NAMED = 200, 10, 5


@checks_options("The effect plot")
def plot_effect(
    fit: Fit,
    *,
    ax: Any = None,
    term: str | None = None,
    labels: Any = None,
    level: float = 0.95,
    observed: bool = True,
) -> Any:
    from modelsel.display.charts.effect import MOST_CURVES, Curve, effect_chart

    task, level = fit.require_study("An effect plot").task, fraction("level", level)
    fit.kind.require("effect_plot")
    observed = flag("observed", observed)
    wording, name = Wording.of(fit, labels), _predictor(fit, term)
    columns = {each: _column(fit, each) for each in fit.model.pipeline.inputs}
    x, by = columns[name], _modifier(fit, name, columns, MOST_CURVES)
    typical = {each: _typical(column, task.observed.counts) for each, column in columns.items()}
    if isinstance(x, Factor):
        grid, along, ticks = list(x.values), np.arange(len(x.levels), dtype=float), x.levels
        position = np.where(x.codes < 0, np.nan, x.codes)
    else:
        along, ticks, position = np.linspace(np.nanmin(x), np.nanmax(x), _GRID), (), x
        grid = along.tolist()
    y = _comparable_outcome(fit, typical)
    curves = []
    for label, setting, rows in _groups(by, columns, ~np.isnan(position) & observed):
        new = pd.DataFrame(typical | setting | {name: grid})
        for code, (estimate, low, high) in enumerate(_bands(fit, new, level)):
            seen = y == code if fit.kind.compared else y
            points = position[rows], seen[rows]
            if fit.outcome.classes:
                points = _shares(*points, task.observed.take(rows), is_factor=bool(ticks))
            text = str(fit.outcome.classes[code]) if fit.kind.compared else label
            curves.append(Curve(text, along, estimate, low, high, *points))
    if all(np.isnan(curve.estimate).all() for curve in curves):
        raise ModelselError(
            f"The effect of {name} is not estimable, because other terms determine it in the "
            "rows used: leave those out of the model."
        )
    held = {wording.column(each): at for each, at in typical.items() if each not in (name, by)}
    outcome = outcome_name(fit, wording.labels)
    return effect_chart(
        curves,
        ticks=ticks,
        x_label=wording.column(name),
        y_label=fit.kind.predicted(outcome),
        legend_title=outcome if by is None else wording.column(by),
        caption=_caption(fit, held, level, observed),
        is_share=bool(fit.outcome.classes),
        ax=ax,
    )


def _predictor(fit: Fit, term: Any) -> str:
    """The column that `term` names, itself or through a term such as ``ns(age, 3)``."""
    terms = fit.model.pipeline.encoding.layout.terms
    parts = [part for each in terms for part in each.parts]
    known = {source: source for part in parts for source in part.sources}
    if not known:
        raise ModelselError("The model has no predictors, so it has no effects to plot.")
    spellings = {part.label.replace(" ", ""): part.sources for part in parts}
    sources = spellings.get(str(term).replace(" ", ""), ())
    if term is None or str(term) in known or len(sources) == 1:
        return next(iter(known)) if term is None else known.get(str(term)) or sources[0]
    raise ModelselError(f"term={term!r} is not a predictor of the model. {hint(term, known)}")


def _column(fit: Fit, name: str) -> Column:
    """A predictor in the rows used: a factor of the levels that occur, if it is modelled as one."""
    task = fit.require_study().task
    column = task.columns[name].take(task.rows)
    if not isinstance(column, Factor) and name not in fit.procedure.formula.categorical:
        return column
    factor = as_factor(column)
    occurs = factor.counts() > 0
    codes = np.where(factor.codes < 0, -1, (np.cumsum(occurs) - 1)[factor.codes])
    return Factor.of(codes, [value for value, n in zip(factor.values, occurs, strict=True) if n])


def _typical(column: Column, counts: Floats) -> Any:
    known = ~gaps(column)
    if isinstance(column, Factor):
        return column.values[np.bincount(column.codes[known], counts[known]).argmax()]
    return float(np.quantile(column[known], 0.5, weights=counts[known], method="inverted_cdf"))


def _modifier(fit: Fit, name: str, columns: dict[str, Column], most: int) -> str | None:
    """The first factor that interacts with `name`, if its levels can each have a curve."""
    for term in () if fit.kind.compared else fit.model.pipeline.encoding.layout.terms:
        sources = [source for part in term.parts for source in part.sources]
        for other in sources if name in sources else ():
            column = columns[other]
            if other != name and isinstance(column, Factor) and len(column.levels) <= most:
                return other
    return None


def _groups(
    by: str | None, columns: dict[str, Column], known: Mask
) -> list[tuple[str, dict[str, Any], Mask]]:
    """Each curve's name, the value that it gives to the modifier, and its rows."""
    if by is None:
        return [("", {}, known)]
    factor = as_factor(columns[by])
    return [
        (level, {by: factor.values[code]}, known & (factor.codes == code))
        for code, level in enumerate(factor.levels)
    ]


def _bands(fit: Fit, new: pd.DataFrame, level: float) -> Floats:
    """For the one curve, or for each class's, the prediction and its limits as three rows."""
    pipeline, coefficients = (
        fit.model.pipeline,
        fit.coefficients().widened(fit.band_widening(level)),
    )
    x, offset = pipeline.design(Columns.from_frame(new, pipeline.inputs))
    said: Any = fit.model.estimate.predict(x, offset)
    if said.response.ndim > 1:
        bands = risks_at(coefficients, x, said.response.T, level)
    else:
        bands = fit.outcome.family.mean_limits(predict_at(coefficients, x, said.link, level))[None]
    if coefficients.diverge:
        bands[:, 1:] = np.nan
    return bands


def _comparable_outcome(fit: Fit, typical: dict[str, Any]) -> Floats:
    """The outcome, with each row's count or measurement moved to the typical offset."""
    task, pipeline = fit.require_study().task, fit.model.pipeline
    y = task.observed.y
    if not pipeline.encoding.formula.offsets:
        return y
    held = Columns.from_frame(pd.DataFrame([typical]), pipeline.inputs)
    own, usual = (pipeline.design(each)[1] for each in (task.columns.take(task.rows), held))
    return fit.outcome.family.moved(y, np.asarray(usual) - own)


def _shares(x: Floats, y: Floats, seen: Response, *, is_factor: bool) -> tuple[Floats, Floats]:
    """The observed share of events at each level, or in each tenth of a number's values."""
    if not len(x):
        return x, y
    edges = np.unique(x) if is_factor else seen.quantiles(x, np.linspace(0, 1, _BINS + 1)[1:-1])
    bins = np.searchsorted(edges, x)
    total, places, events = (np.bincount(bins, seen.weights * each) for each in (1, x, y))
    filled = total > 0
    return places[filled] / total[filled], events[filled] / total[filled]


def _caption(fit: Fit, held: dict[str, Any], level: float, observed: bool) -> str:
    widening = np.nan if fit.coefficients().diverge else fit.band_widening(level)
    interval = f" with {100 * level:.10g}% CI" * (widening >= 1)
    interval += " (Wald's, widened for the search)" * (widening > 1)
    values = (f"{name} {amount(at) if isinstance(at, float) else at}" for name, at in held.items())
    others = "the other predictors' medians or commonest levels"
    where = f", at {listing(values) if len(held) <= _MOST_NAMED else others}" if held else ""
    dots = "observed shares" if fit.outcome.classes else "the data"
    marks = f" Dots are {dots}{', unadjusted' * bool(held)}." if observed else ""
    return f"Prediction{interval}{where}.{marks}"
