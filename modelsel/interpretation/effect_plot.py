"""What a fit predicts along one predictor, with the others held at typical values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Mask
from modelsel.core.fit import Fit
from modelsel.core.predictor_shapes import Spread, is_usual, predictor, spread_of
from modelsel.display.numbers import plural
from modelsel.errors import ModelselError, checks_options, flag, fraction, hint, listing
from modelsel.formula import Columns, Factor
from modelsel.formula.factors import as_factor, gaps, level_text
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.over_groups import limits_over_groups
from modelsel.inference.wald import combined, predict_at, risks_at, wald
from modelsel.interpretation.amounts import as_modelled, is_date, spelt_setting
from modelsel.interpretation.curves import in_each_equation
from modelsel.interpretation.estimable import is_determined
from modelsel.interpretation.heading import outcome_name
from modelsel.interpretation.rows import Wording
from modelsel.solvers.observations import Response

_GRID, _BINS, _MOST_NAMED = 200, 10, 5
_NOTHING = np.empty(0)


@checks_options("The effect plot")
def plot_effect(
    fit: Fit,
    *,
    ax: Any = None,
    term: str | None = None,
    labels: Any = None,
    level: float = 0.95,
    observed: bool = True,
    reference: Any = None,
) -> Any:
    from modelsel.display.charts.effect import MOST_CURVES, Curve, effect_chart

    fit.kind.require("effect_plot")
    level, observed = fraction("level", level), flag("observed", observed)
    wording, name, spreads = Wording.of(fit, labels), _predictor(fit, term), _spreads(fit)
    by = _modifier(fit, name, spreads, MOST_CURVES)
    if reference is None and fit.procedure.formula.is_conditional:  # It has only relative effects.
        reference = spreads[name].levels[0] if spreads[name].levels else "median"
    reference = _reference(fit, name, spreads[name], reference)
    view = _View(fit, spreads, name, by, level, observed and fit.study is not None, reference)
    curves = [Curve(*each) for each in view.curves()]
    if all(np.isnan(curve.estimate).all() for curve in curves):
        raise ModelselError(
            f"The effect of {name} is not estimable, because it has no finite estimate, or other "
            "terms determine it in the rows used: leave those out of the model."
        )
    outcome, scale = outcome_name(fit, wording.labels), fit.effect_scale
    effect = scale.name if scale.is_ratio else "Difference"
    against = f"{effect} against {spelt_setting(fit, name, reference)}"
    legend = outcome if by is None else wording.column(by)
    if reference is not None and fit.kind.compared:
        legend += f", versus {fit.outcome.classes[0]}"
    return effect_chart(
        curves,
        ticks=[level_text(each) for each in spreads[name].levels],
        x_label=wording.column(name),
        y_label=fit.kind.predicted(outcome) if reference is None else against,
        legend_title=legend,
        caption=view.caption(wording),
        is_share=bool(fit.outcome.classes) and reference is None,
        null=None if reference is None else scale.null,
        rug=view.rug,
        is_dated=is_date(fit, name) and not spreads[name].levels,
        ax=ax,
    )


@dataclass(frozen=True)
class _View:
    """Along the column `name`, for each level of any column `by`, with the data if `observed`."""

    fit: Fit
    spreads: dict[str, Spread]
    name: str
    by: str | None
    level: float
    observed: bool
    reference: Any

    @cached_property
    def _typical(self) -> dict[str, Any]:
        return {name: spread.typical for name, spread in self.spreads.items()}

    @cached_property
    def _positions(self) -> Floats:
        """Where each row lies along the axis: NaN if that is unknown, or it is an outlier."""
        task = self.fit.require_study().task
        x = predictor(task, self.name)
        if isinstance(x, Factor):
            return np.where(x.codes < 0, np.nan, x.codes)
        return np.where(is_usual(x, task.observed), x, np.nan)

    @cached_property
    def _along(self) -> Floats:
        _, low, high, levels = self.spreads[self.name]
        if levels:
            return np.arange(len(levels), dtype=float)
        if self.fit.study:
            low, high = np.nanmin(self._positions), np.nanmax(self._positions)
        along = np.linspace(low, high, _GRID)
        is_inside = self.reference is not None and low < self.reference < high
        return np.union1d(along, self.reference) if is_inside else along

    @property
    def rug(self) -> Floats:
        is_drawn = self.observed and not self.spreads[self.name].levels
        return self._positions[~np.isnan(self._positions)] if is_drawn else _NOTHING

    @property
    def _has_dots(self) -> bool:
        return self.observed and self.reference is None

    @cached_property
    def _outcomes(self) -> Floats:
        """Each row's, moved to the typical offset: NaN for an outlier."""
        task, pipeline = self.fit.require_study().task, self.fit.model.pipeline
        y = task.observed.y
        if pipeline.encoding.formula.offsets and not self.fit.kind.cuts:
            held = Columns.from_frame(pd.DataFrame([self._typical]), pipeline.inputs)
            own, usual = (pipeline.design(each)[1] for each in (task.columns.take(task.rows), held))
            y = self.fit.outcome.family.moved(y, np.asarray(usual) - own)
        is_bounded = bool(self.fit.cohort.class_sizes)
        return y if is_bounded else np.where(is_usual(y, task.observed), y, np.nan)

    @cached_property
    def _widening(self) -> float:
        """Of the bands, over Wald's. NaN where there are none."""
        coefficients = self.fit.coefficients()
        has_none = coefficients.unit_root is None or coefficients.diverge
        return np.nan if has_none else self.fit.band_widening(self.level)

    @cached_property
    def _coefficients(self) -> Coefficients:
        found = self.fit.coefficients()
        if found.unit_root is None:
            found = replace(found, unit_root=np.zeros((len(found.values), 1)))
        return found.widened(self._widening)

    def curves(self) -> Iterator[tuple[Any, ...]]:
        """Each one's name, positions, estimates, limits and dots."""
        fit, grid = self.fit, self.spreads[self.name].levels or self._along
        classes = fit.outcome.classes if self.reference is None else fit.kind.compared
        is_by_class = fit.kind.has_many_classes and bool(classes)
        for group, value in enumerate(self.spreads[self.by].levels if self.by else [None]):
            held = self._typical | ({self.by: value} if self.by else {})
            new = pd.DataFrame(held | {self.name: list(grid)})
            bands = self._bands(new) if self.reference is None else self._against(new, held)
            for code, band in enumerate(bands):
                own = spelt_setting(fit, self.by, value) if self.by else ""
                label = classes[code] if is_by_class else own
                yield str(label), self._along, *band, *self._dots(group, code)

    def _design(self, new: pd.DataFrame) -> tuple[Floats, Floats | None]:
        pipeline = self.fit.model.pipeline
        return pipeline.design(Columns.from_frame(new, pipeline.inputs))

    def _bands(self, new: pd.DataFrame) -> Floats:
        """For the one curve, or for each class's, the prediction and its limits as three rows."""
        x, offset = self._design(new)
        if solution := self.fit.model.mixed:
            pipeline = self.fit.model.pipeline
            varying = pipeline.encoding.varying(Columns.from_frame(new, pipeline.inputs))
            rows = (x, offset), varying
            return limits_over_groups(solution, self._coefficients, *rows, self.level)[None]
        said: Any = self.fit.model.estimate.predict(x, offset)
        if said.response.ndim > 1:
            slopes = self.fit.outcome.family.mean_slopes(said.link)
            bands = risks_at(self._coefficients, x, said.response.T, slopes, self.level)
        else:
            limits = predict_at(self._coefficients, x, said.link, self.level)
            bands = self.fit.outcome.family.mean_limits(limits)[None]
        bands[:, 0] = said.response.T
        return bands

    def _against(self, new: pd.DataFrame, held: dict[str, Any]) -> Floats:
        """The same for each equation's effect against the reference, on the table's scale."""
        model = self.fit.model
        base = self._design(pd.DataFrame([held | {self.name: self.reference}]))[0]
        rises = np.pad(self._design(new)[0] - base, ((0, 0), (model.slots.lead, 0)))
        found = wald(combined(self._coefficients, in_each_equation(model, rises)), self.level)
        bands = np.array([found.estimate, found.conf_low, found.conf_high])
        bands = bands.reshape(3, -1, len(new)).swapaxes(0, 1)
        bands[..., [not is_determined(model, rise) for rise in rises]] = np.nan
        with np.errstate(over="ignore"):
            return np.exp(bands) if self.fit.effect_scale.is_ratio else bands

    def _dots(self, group: int, code: int) -> tuple[Floats, Floats]:
        if not self._has_dots:
            return _NOTHING, _NOTHING
        fit, task, y = self.fit, self.fit.require_study().task, self._outcomes
        rows: Mask = ~np.isnan(self._positions + y)
        if self.by:
            rows &= as_factor(predictor(task, self.by)).codes == group
        x, y = self._positions[rows], (y == code if fit.kind.has_many_classes else y)[rows]
        if not fit.outcome.classes:
            return x, y
        return _shares(
            x, y, task.observed.take(rows), is_factor=bool(self.spreads[self.name].levels)
        )

    def caption(self, wording: Wording) -> str:
        fit, is_against = self.fit, self.reference is not None
        interval = f" with {100 * self.level:.10g}% CI" * (self._widening >= 1)
        interval += " (Wald's, widened for the search)" * (self._widening > 1)
        interval += " (penalised)" * (fit.method.penalty is not None)
        matter = _partners(fit, self.name) if is_against else self.spreads
        held = [name for name in matter if name not in (self.name, self.by)]
        values = (f"{wording.column(x)} {spelt_setting(fit, x, self._typical[x])}" for x in held)
        others = "the other predictors' medians or commonest levels"
        where = f", at {listing(values) if len(held) <= _MOST_NAMED else others}" if held else ""
        opening = (
            f"Association with {outcome_name(fit, wording.labels)}," if is_against else "Prediction"
        )
        sentences = [f"{(opening + interval).removesuffix(',')}{where}."]
        if fit.model.mixed:
            sentences += ["It is a typical group's." if is_against else "It averages over groups."]
        if self._has_dots:
            dots = "observed shares" if fit.outcome.classes else "the data"
            sentences.append(f"Dots are {dots}{', unadjusted' * bool(held)}.")
        if self.observed and (outliers := self._outliers()):
            sentences.append(f"Off the axes: {plural(outliers, 'extreme value')}.")
        return " ".join(sentences)

    def _outliers(self) -> int:
        task = self.fit.require_study().task
        is_off = np.isnan(self._positions + (self._outcomes if self._has_dots else 0))
        return int(task.observed.counts @ (is_off & ~gaps(predictor(task, self.name))))


def _spreads(fit: Fit) -> dict[str, Spread]:
    inputs = fit.model.pipeline.inputs
    if fit.study is None and fit.spreads.keys() >= set(inputs):
        return fit.spreads
    task = fit.require_study("An effect plot").task
    return {name: spread_of(predictor(task, name), task.observed) for name in inputs}


def _reference(fit: Fit, name: str, spread: Spread, given: Any) -> Any:
    """The value that `reference=` means, if any."""
    levels = {level_text(value): value for value in spread.levels}
    if given is None:
        return None
    if np.isscalar(given) and level_text(given) in levels:
        return levels[level_text(given)]
    if levels:
        raise ModelselError(f"reference={given!r} is not a level. {hint(given, levels)}")
    if isinstance(given, str) and given == "median":
        return spread.typical
    given = as_modelled(fit, name, given)
    if isinstance(given, bool) or not isinstance(given, Real) or not isfinite(given):
        raise ModelselError(f'reference must be a number or "median", not {given!r}.')
    return float(given)


def _predictor(fit: Fit, term: Any) -> str:
    """The column that `term` names, or else the first."""
    if not (known := fit.model.pipeline.predictors):
        raise ModelselError("The model has no predictors, so it has no effects to plot.")
    if name := known[0] if term is None else fit.model.pipeline.predictor(term):
        return name
    raise ModelselError(f"term={term!r} is not a predictor of the model. {hint(term, known)}")


def _partners(fit: Fit, name: str) -> list[str]:
    """The columns that share a term with `name`."""
    terms = fit.model.pipeline.encoding.layout.terms
    sources = ([source for part in term.parts for source in part.sources] for term in terms)
    return list({other: None for own in sources if name in own for other in own if other != name})


def _modifier(fit: Fit, name: str, spreads: dict[str, Spread], most: int) -> str | None:
    """The first factor that interacts with `name`, if its levels can each have a curve."""
    partners = () if fit.kind.has_many_classes else _partners(fit, name)
    return next((other for other in partners if 0 < len(spreads[other].levels) <= most), None)


def _shares(x: Floats, y: Floats, seen: Response, *, is_factor: bool) -> tuple[Floats, Floats]:
    """The observed share of events at each level, or in each tenth of a number's values."""
    if not len(x):
        return x, y
    edges = np.unique(x) if is_factor else seen.quantiles(x, np.linspace(0, 1, _BINS + 1)[1:-1])
    bins = np.searchsorted(edges, x)
    total, places, events = (np.bincount(bins, seen.weights * each) for each in (1, x, y))
    filled = total > 0
    return places[filled] / total[filled], events[filled] / total[filled]
