"""A model as rulers: points for each predictor, and the prediction that their total gives."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, product
from math import ceil, floor, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.core.predictor_shapes import predictor
from modelsel.core.predictor_summaries import reader
from modelsel.display.numbers import capitalised
from modelsel.errors import ModelselError, checks_options, hint, listing
from modelsel.formula import Columns, Factor, Part
from modelsel.formula.expressions import sources
from modelsel.formula.factors import LOGICAL
from modelsel.interpretation.amounts import amount, as_modelled, spelt_setting
from modelsel.interpretation.heading import outcome_name
from modelsel.interpretation.prediction_names import risk_by, subject
from modelsel.interpretation.rows import Wording
from modelsel.notes import Note
from modelsel.solvers.mixed.effects import mean_over_groups

MOST_RULERS = 40
_FEW_VALUES = 10
_RISKS = (0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)


class Ruler(NamedTuple):
    """Its `values`, as `marks` of text, and the `points` at which they stand."""

    name: str
    values: tuple[Any, ...]
    marks: tuple[str, ...]
    points: Floats
    is_ordered: bool = True


@checks_options("The nomogram")
def plot_nomogram(fit: Fit, *, ax: Any = None, labels: Any = None, at: Any = None) -> Any:
    return Nomogram.of(fit, labels, at).plot(ax)


@dataclass(frozen=True)
class Nomogram:
    """As rms's, whose longest ruler has 100 points. `given` has the user's marks for inputs."""

    fit: Fit
    wording: Wording
    given: dict[str, tuple[Any, ...]]

    @classmethod
    def of(cls, fit: Fit, labels: Any = None, at: Any = None) -> "Nomogram":
        if fit.kind.compared or fit.model.varying_names not in ((), ("(Intercept)",)):
            raise ModelselError(
                "A nomogram adds up one score, which cannot give the predictions of a model with "
                "several classes or random slopes."
            )
        if not isinstance(at := {} if at is None else at, Mapping):
            raise ModelselError('at must give values by column, such as {"age": [40, 60, 80]}.')
        inputs = fit.model.pipeline.encoding.formula.predictors
        for name, values in at.items():
            if name not in inputs:
                raise ModelselError(f"at has {name!r}, which is no predictor. {hint(name, inputs)}")
            if np.ndim(values) != 1 or len(values) < 2:
                raise ModelselError(f"at needs a list of two or more values of {name!r}.")
        given = {name: tuple(as_modelled(fit, name, x) for x in at[name]) for name in at}
        return cls(fit, Wording.of(fit, labels), given)

    def plot(self, ax: Any = None) -> Any:
        from modelsel.display.charts.nomogram import nomogram_chart

        return nomogram_chart(self.rulers, self.totals, self.predictions, ax)

    @cached_property
    def _typical(self) -> dict[str, Any]:
        inputs, spreads = self.fit.model.pipeline.encoding.formula.predictors, self.fit.spreads
        if unknown := [name for name in inputs if name not in spreads]:
            raise ModelselError(
                f"The values of {listing(unknown)} are too rare to list, or the model's file "
                "does not describe them: merge rare levels, or fit the model again."
            )
        return {name: spreads[name].typical for name in inputs}

    def _columns(self, settings: Mapping[str, Any]) -> Columns:
        frame = pd.DataFrame(self._typical | dict(settings))
        return replace(Columns.from_frame(frame, self._typical), are_tentative=True)

    def _score(self, settings: Mapping[str, Any]) -> Floats:
        """The linear predictor with the other inputs at typical values. Of several, the first."""
        columns, model = self._columns(settings), self.fit.model
        link = model.estimate.predict(*model.pipeline.design(columns)).link
        return np.reshape(np.asarray(link), (columns.n_rows, -1))[:, 0]

    def _is_discrete(self, name: str) -> bool:
        return self._is_listed(name) or name in self._groups or self._has_few_values(name)

    def _has_few_values(self, name: str) -> bool:
        """Not merely because the rows are few, whose own values the marks would then be."""
        return len(self._distinct(name)) <= max(min(_FEW_VALUES, self.fit.nobs / 5), 1)

    def _distinct(self, name: str) -> Floats:
        """A number's values or, without the rows, many across its usual range."""
        spread, study = self.fit.spreads[name], self.fit.study
        if study is None or isinstance(column := predictor(study.task, name), Factor):
            return np.linspace(spread.low, spread.high, 1000)
        return np.unique(column[~np.isnan(column)])

    @cached_property
    def _groups(self) -> dict[str, dict[float, str]]:
        """For each number that counts only by the group that it is cut into, a value in each."""
        pipeline, found = self.fit.model.pipeline, {}
        parts = {part.label: part for term in pipeline.encoding.layout.terms for part in term.parts}
        for name in self._typical.keys() - self.given:
            part, *others = [x for x in parts.values() if name in x.sources] or [Part("", ())]
            if part.levels and part.sources == (name,) and not (others or self._is_listed(name)):
                values = self._distinct(name)
                columns = pipeline.prepared(self._columns({name: values}))
                codes, first = np.unique(reader(pipeline.encoding, columns)(part), True)
                marks = [part.levels[code] for code in codes]
                if part.levels == LOGICAL:
                    test = part.label.removeprefix("I(").removesuffix(")").removeprefix(name)
                    marks = [test.strip() if code else "otherwise" for code in codes]
                found[name] = dict(compress(zip(values[first], marks, strict=True), codes >= 0))
        return found

    def _is_listed(self, name: str) -> bool:
        return bool(self.fit.spreads[name].levels)

    def _values(self, name: str) -> tuple[Any, ...]:
        if own := self.given.get(name) or self.fit.spreads[name].levels or self._groups.get(name):
            return tuple(own)
        seen = self._distinct(name)
        if self._has_few_values(name):
            return tuple(seen.tolist())
        ticks = pretty(seen[0], seen[-1])
        if np.isnan(self._score({name: ticks[:1]})[0]) and 0 < seen[0] < ticks[1]:  # as for log(0)
            rungs = np.outer(10.0 ** np.arange(floor(log10(seen[0])), 20), [1, 2, 5]).ravel()
            rungs = rungs[rungs.searchsorted(seen[0], "right") - 1 :]
            ticks = np.append(rungs[rungs < ticks[1]], ticks[1:])
        return tuple(ticks.tolist())

    def _families(self) -> list[list[str]]:
        """The inputs that share terms. The first of each runs along the rulers of the others."""
        encoding = self.fit.model.pipeline.encoding
        linked = [{x for p in term.parts for x in p.sources} for term in encoding.layout.terms]
        families: list[set[str]] = []
        for names in (*linked, *(set(sources(offset)) for offset in encoding.formula.offsets)):
            joined = names.union(*(family for family in families if family & names))
            families = [*(family for family in families if not family & names), joined]
        order = list(self._typical).index

        def rank(name: str) -> tuple[bool, bool, int]:
            return self._is_discrete(name), name in self.given, order(name)

        ranked = [sorted(family, key=rank) for family in families]
        for first, *others in ranked:
            if loose := [x for x in others if not (self._is_discrete(x) or x in self.given)]:
                fact = f"{first} and {loose[0]} are both numbers, and act together."
                raise ModelselError(
                    Note(fact, f"give a few values, as at={{{loose[0]!r}: [...]}}.")
                )
        return sorted(ranked, key=lambda family: min(map(order, family)))

    def _mark(self, name: str, value: Any) -> str:
        if name in self._groups:
            return self._groups[name][value]
        return spelt_setting(self.fit, name, value)

    @cached_property
    def _scores(self) -> list[list[Ruler]]:
        """Each family's rulers, with the linear predictor in place of points."""
        families = [{name: self._values(name) for name in family} for family in self._families()]
        count = sum(np.prod([len(own) for own in [*each.values()][1:]]) for each in families)
        if not 0 < count <= MOST_RULERS:
            raise ModelselError(f"A nomogram has 1 to {MOST_RULERS} rulers, not {count:,.0f}.")
        return [list(self._rulers_of(family)) for family in families]

    def _rulers_of(self, family: dict[str, tuple[Any, ...]]) -> Iterator[Ruler]:
        (name, values), *others = family.items()
        for cell in product(*(own for _, own in others)):
            held = {other: value for (other, _), value in zip(others, cell, strict=True)}
            scores = self._score(held | {name: list(values)})
            if np.isnan(scores).any() and (name in self.given or np.isnan(scores).all()):
                lacking = self._mark(name, values[np.isnan(scores).argmax()])
                raise ModelselError(f"The model has no prediction where {name} is {lacking}.")
            kept = tuple(x for x, score in zip(values, scores, strict=True) if not np.isnan(score))
            where = ", ".join(f"{self.wording.column(x)} = {self._mark(x, held[x])}" for x in held)
            yield Ruler(
                self.wording.column(name) + f"\n({where})" * bool(where),
                kept,
                tuple(self._mark(name, value) for value in kept),
                scores[~np.isnan(scores)],
                not (self._is_listed(name) or name in self._groups),
            )

    @cached_property
    def _ends(self) -> Floats:
        """Each family's least and greatest score."""
        scores = (np.hstack([ruler.points for ruler in family]) for family in self._scores)
        return np.array([(each.min(), each.max()) for each in scores])

    @cached_property
    def per_unit(self) -> float:
        """The points for each unit of the linear predictor."""
        if self.fit.model.coefficients().diverge or not np.ptp(self._ends, axis=1).any():
            raise ModelselError("A nomogram needs effects that are finite, and not all 0.")
        return float(100 / np.ptp(self._ends, axis=1).max())

    @cached_property
    def least(self) -> float:
        """The linear predictor at no points."""
        typical = self._score({name: [value] for name, value in self._typical.items()})[0]
        return float(typical + (self._ends[:, 0] - typical).sum())

    @property
    def rulers(self) -> list[Ruler]:
        return [
            ruler._replace(points=(ruler.points - low) * self.per_unit)
            for family, (low, _) in zip(self._scores, self._ends, strict=True)
            for ruler in family
        ]

    @cached_property
    def totals(self) -> Floats:
        """The marks of the total."""
        return pretty(0, np.ptp(self._ends, axis=1).sum() * self.per_unit)

    @property
    def predictions(self) -> list[Ruler]:
        """Rulers whose points are totals."""
        totals, found = np.linspace(0, self.totals[-1], 4001), []
        for name, predict, is_risk in self._readings():
            said = predict(self.least + totals / self.per_unit)
            order = np.flatnonzero(np.isfinite(said))
            order = order[said[order].argsort()]
            if len(order) and (low := said[order[0]]) < (high := said[order[-1]]):
                values = _round_values(low, high, is_risk)
                points = np.interp(values, said[order], totals[order])
                found.append(Ruler(name, (*values,), (*map(amount, values),), points))
        return found

    def _readings(self) -> Iterator[tuple[str, Callable[[Floats], Floats], bool]]:
        """Each prediction's name, its function of the score, and whether it is a probability."""
        fit, family = self.fit, self.fit.outcome.family
        name, follow_up = outcome_name(fit, self.wording.labels), fit.outcome.follow_up
        if follow_up and follow_up.horizon is not None and not follow_up.competing:
            hazards = fit.model.baseline
            for at, stratum in enumerate(follow_up.strata or ("",)):
                label = risk_by(fit, follow_up.horizon) + f"\n({stratum})" * bool(stratum)
                yield label, partial(hazards.risk_at, stratum=at, horizon=follow_up.horizon), True
        elif fit.procedure.formula.is_conditional:
            label = f"{capitalised(fit.effect_scale.quantity)}, against no points"
            yield label, lambda score: np.exp(score - self.least), False
        elif fit.kind.cuts:
            gaps = fit.model.cut_points()[0] - fit.model.cut_points()
            for at, level in enumerate(fit.outcome.classes[1:], 1):
                yield (
                    f"Probability that {name} is {level}" + " or above" * (at < len(gaps)),
                    lambda score, at=at: family.mean(score[:, None] + gaps)[:, at:].sum(axis=1),  # type: ignore[misc]
                    True,
                )
        elif mixed := fit.model.mixed:
            label = f"{subject(fit)}\n(mean over groups)"
            ones = np.ones((1, 1))
            yield (
                label,
                lambda x: mean_over_groups(mixed.family, x, ones).value,
                fit.kind.gives_risks,
            )
        else:
            yield subject(fit), family.mean, fit.kind.gives_risks


def pretty(low: float, high: float) -> Floats:
    """R's `pretty` with n = 10: multiples of 1, 2 or 5 times a power of ten that span the range."""
    cell = (high - low) / 10
    unit = base = 10.0 ** floor(log10(cell))
    for multiple, bias in ((2, 1.5), (5, 2.75), (10, 1.5)):
        if multiple * base - cell < bias * (cell - unit):
            unit = multiple * base
    steps = np.arange(floor(low / unit + 1e-7), ceil(high / unit - 1e-7) + 1)
    return np.asarray(steps * unit, float).round(1 - floor(log10(unit)))


def _round_values(low: float, high: float, is_risk: bool) -> Floats:
    """Between the two, spaced to suit a probability, a ratio, or else a plain number."""
    powers = np.outer(10.0 ** np.arange(-9, 10), [1, 2, 5]).ravel() * (high > 20 * low > 0)
    for values in (np.array(_RISKS) * is_risk, powers, pretty(low, high)):
        if len(inside := np.unique(values[(low <= values) & (values <= high)])) > 3:
            break
    return inside
