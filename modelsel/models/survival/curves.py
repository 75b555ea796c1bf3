"""The result of `kaplan_meier`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.core.study import Study
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import capitalised, count, number, p_equals, percent, plural
from modelsel.display.result import Tabulated
from modelsel.errors import ModelselError, choice, flag
from modelsel.formula import Factor
from modelsel.inference.curve_tests import ChiSquare, gray, log_rank
from modelsel.inference.distributions import critical_value
from modelsel.inference.sandwich import FEWEST_FOR_SANDWICH
from modelsel.interpretation.heading import design_lines, rows_used_in
from modelsel.models.survival.restricted_means import restricted_means
from modelsel.outcomes.outcome import FollowUp
from modelsel.solvers.observations import Response
from modelsel.solvers.survival.curves import Curve

_LIMITS = ["estimate", "conf_low", "conf_high"]
_HALF = 1e-8  # a curve so near to one half is at it


@dataclass(frozen=True, repr=False, eq=False)
class SurvivalCurves(Result):
    """Survival in each group or, among competing causes, the event's incidence.

    Intervals are symmetric in the logarithm of that, as `survfit`'s are.

    Attributes
    ----------
    level
        The coverage of the intervals.
    """

    study: Study
    groups: Factor
    level: float
    _internal = "groups study"

    @property
    def _follow_up(self) -> FollowUp:
        return cast(FollowUp, self.study.task.outcome.follow_up)

    @property
    def is_incidence(self) -> bool:
        """Whether other causes compete, so that the curves are cumulative incidences."""
        return bool(self._follow_up.competing)

    @cached_property
    def _seen(self) -> Response:
        task = self.study.task
        seen = task.response if len(task.rows) == task.columns.n_rows else task.observed
        return seen if self.study.formula.terms else replace(seen, stratum=None)

    @cached_property
    def _units(self) -> Ints | None:
        """What is independent, where the rows' own count would misjudge the evidence."""
        task, cohort = self.study.task, self.study.cohort
        if task.clusters is not None:
            return task.clusters[task.rows]
        return np.arange(len(task.rows)) if cohort.has_design_effects or cohort.robust else None

    @cached_property
    def _curves(self) -> dict[str, Curve]:
        seen, units, names = self._seen, self._units, self.groups.levels
        if len(names) == 1:
            return {names[0]: Curve.of(seen, units)}
        rows = (np.flatnonzero(self.groups.codes == code) for code in range(len(names)))
        curves = (Curve.of(seen.take(at), None if units is None else units[at]) for at in rows)
        return dict(zip(names, curves, strict=True))

    @cached_property
    def _df(self) -> float:
        """A few clusters know their errors only roughly, and make them too small."""
        if not 0 < self.study.cohort.n_clusters < FEWEST_FOR_SANDWICH:
            return np.inf
        return min(len(np.unique(cast(Ints, c.units))) for c in self._curves.values()) - 1 or np.nan

    @property
    def _reach(self) -> float:
        return float(critical_value(self.level, self._df) * np.sqrt(1 + 1 / self._df))

    def _band(self, curve: Curve) -> Floats:
        """The estimate, its limits and its standard error, from time 0 and then from each time."""
        error, risk = np.sqrt(np.append(0.0, curve.variance)), np.append(0.0, curve.incidence)
        value = risk if self.is_incidence else 1 - risk
        with np.errstate(all="ignore"):
            spread = np.exp(
                self._reach * np.where(risk == 0, 0, error / np.where(value > 0, value, np.nan))
            )
        return np.array([value, value / spread, np.minimum(value * spread, 1), error])

    def _at_risk(self, curve: Curve, times: Floats) -> Floats:
        """Sampled rows are counted as they are. Others count by their weights."""
        seen = curve.seen
        sizes = seen.counts if seen.weight_type == "sampling" else seen.weights
        ended = (
            curve.ended.sum(axis=0)
            if sizes is seen.weights
            else np.bincount(curve.positions, sizes)
        )
        left = np.append(ended[::-1].cumsum()[::-1], 0)
        found = left[curve.times.searchsorted(times)]
        if seen.start is not None:
            order = seen.start.argsort()
            later = np.append(sizes[order][::-1].cumsum()[::-1], 0)
            # Those who enter at the origin are shown there, though at risk only after it.
            found = found - later[seen.start[order].searchsorted(np.maximum(times, 1e-300))]
        return found

    def tidy(self, *, times: Any = None) -> pd.DataFrame:
        """`group`, `time`, `at_risk`, `estimate`, `conf_low`, `conf_high` and `std_error`.

        There is a row for each of `times` or, by default, each time at which a row ends. Beyond a
        group's follow-up its curve is unknown, unless nobody was left without an event.
        """
        frames = []
        for name, curve in self._curves.items():
            at = curve.times if times is None else _checked(times)
            values = self._band(curve)[:, curve.times.searchsorted(at, "right")]
            values[:, (at > curve.times[-1]) & (curve.free[-1] > 0)] = np.nan
            figures = dict(zip([*_LIMITS, "std_error"], values, strict=True))
            frames.append(
                {"group": name, "time": at, "at_risk": self._at_risk(curve, at), **figures}
            )
        return pd.concat(map(pd.DataFrame, frames), ignore_index=True)

    @cached_property
    def medians(self) -> pd.DataFrame:
        """By group, when the curve and its limits reach one half: NaN if they never do."""
        found = []
        for curve in self._curves.values():
            band = self._band(curve)[:3, 1:]
            falling = 1 - band[[0, 2, 1]] if self.is_incidence else band
            found.append([_halfway(curve.times, each) for each in falling])
        return pd.DataFrame(found, pd.Index(self.groups.levels, name="group"), _LIMITS)

    @property
    def median(self) -> float | pd.Series:
        """The median time, or a Series of them if there are several groups."""
        found = self.medians["estimate"].rename("median")
        return found if len(found) > 1 else float(found.iloc[0])

    @property
    def test_name(self) -> str:
        """The name of the test, such as "log-rank test"."""
        is_plain = self._units is None and self._seen.start is None
        name = "Gray's" if self.is_incidence and is_plain else "log-rank"
        name = "cause-specific " * (self.is_incidence and not is_plain) + name
        name = "robust " * (self._units is not None) + name + " test"
        return name + ", stratified" * (self._seen.stratum is not None)

    @cached_property
    def test(self) -> ChiSquare:
        """The `statistic`, `df` and `p_value` of the test that the groups are alike."""
        if len(self._curves) == 1:
            return ChiSquare(np.nan, 0, np.nan)
        if self.test_name.startswith("Gray"):
            return gray(self._seen, self.groups.codes)
        return log_rank(self._seen, self.groups.codes, self._units)

    @property
    def p_value(self) -> float:
        """The p-value of `test`."""
        return self.test.p_value

    def restricted_means(self, horizon: float | None = None) -> Tabulated:
        """Each group's mean time free of the event up to `horizon`, and its gain over the first.

        Among competing causes it is the mean time lost to the event. By default the horizon is
        the end of the shortest group's follow-up.
        """
        ends = {name: curve.times[-1] for name, curve in self._curves.items()}
        open_ended = [ends[name] for name, curve in self._curves.items() if curve.free[-1] > 0]
        limit = min(open_ended, default=max(ends.values()))
        horizon = cast(float, self._follow_up.at(limit if horizon is None else horizon).horizon)
        if horizon > limit:
            raise ModelselError(
                f"The horizon {horizon:g} is beyond the follow-up of a group, which ends at "
                f"{limit:g}: give an earlier one."
            )
        follow_up = replace(self._follow_up, horizon=horizon)
        found = restricted_means(
            self._curves, follow_up, self._units, self.level, self._df, self._by
        )
        return replace(found, shown=replace(found.shown, subtitle=self._heading()))

    @property
    def _by(self) -> str:
        formula, labels = self.study.formula, self.study.cohort.labels
        names = [
            labels.get(x, x) if isinstance(x, str) else x.text for x in formula.variables.values()
        ]
        return ", ".join(names)

    @property
    def _quantity(self) -> str:
        what = self._follow_up.what
        return f"Cumulative incidence of {what}" if self.is_incidence else "Survival"

    def _heading(self) -> tuple[str, ...]:
        study, cohort = self.study, self.study.cohort
        lines = study.task.kind.headline(cohort.class_sizes), design_lines(cohort, study.formula)
        used = rows_used_in(cohort, study.formula, is_filled=False)
        return (*(" ".join(line) for line in lines if line), used)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.study.cohort.notes

    def table(self, *, times: Any = None) -> Table:
        """Each group's size and median, and its curve at `times`: by default, one round time."""
        usual = self._follow_up.horizon
        times = _checked([usual] * (usual is not None) if times is None else times)
        at, time, ci = self.tidy(times=times), self._follow_up.time, f"{100 * self.level:g}% CI"
        headers = [
            Header(self._by, "left"),
            Header("Rows"),
            Header("Events"),
            Header(f"Median ({ci})"),
        ]
        quantity = "Incidence" if self.is_incidence else "Survival"
        headers += [Header(f"{time} = {each:g}", spanner=f"{quantity} ({ci})") for each in times]
        rows = []
        for name, curve in self._curves.items():
            sizes = (count(each.sum()) for each in self.study.task.kind.tally(curve.seen))
            shares = (
                _with_limits(percent, "unknown", *x)
                for x in at[at["group"] == name][_LIMITS].to_numpy()
            )
            median = _with_limits(_time, "NR", *self.medians.loc[name])
            rows.append(Row((name, *sizes, median, *shares)))
        footer = ["NR: not reached."] * bool(self.medians.isna().any(axis=None))
        if self.test.df:
            test = (
                f"chi-squared {number(self.test.statistic)} on {plural(self.test.df, 'df', 'df')}"
            )
            footer.insert(0, f"{self._test_title}: {test}, {p_equals(self.p_value)}.")
        title = self._quantity if self.is_incidence else "Kaplan-Meier estimates"
        title += f" for {self.study.task.outcome.label}"
        return Table(title, tuple(headers), tuple(rows), self._heading(), tuple(footer), self.notes)

    @property
    def _test_title(self) -> str:
        return capitalised(self.test_name)

    def plot(
        self,
        kind: str | None = None,
        ax: Any = None,
        *,
        times: Any = None,
        bands: bool = True,
        at_risk: bool = True,
    ) -> Any:
        """Draw the curves with marks for censoring, and return the matplotlib Axes.

        Parameters
        ----------
        kind : {"survival", "incidence"}, optional
            Falling from 1 or rising from 0. Among competing causes there is only the second.
        ax : Axes, optional
            Where to draw.
        times : list of float, optional
            The ticks, under which the numbers at risk stand. The axis ends at the last.
        bands, at_risk : bool
            Whether to draw the confidence bands, and the numbers at risk.
        """
        from modelsel.display.charts.survival import Steps, survival_chart, time_ticks

        kinds = ("incidence",) if self.is_incidence else ("survival", "incidence")
        is_rising = choice("kind", kind or kinds[0], kinds) == "incidence"
        end = max(curve.times[-1] for curve in self._curves.values())
        ticks = time_ticks(end) if times is None else np.unique(_checked(times))
        drawn = []
        for name, curve in self._curves.items():
            band = self._band(curve)[: 3 if flag("bands", bands) else 1]
            band = 1 - band if is_rising and not self.is_incidence else band
            sizes = self._at_risk(curve, ticks) if flag("at_risk", at_risk) else None
            drawn.append(
                Steps(
                    name, np.append(0, curve.times), band, np.append(0, curve.ended[0]) > 0, sizes
                )
            )
        time = self._follow_up.time
        return survival_chart(
            drawn,
            ticks,
            end if times is None else ticks[-1],
            x_label=self.study.cohort.labels.get(time, time),
            y_label=f"Cumulative incidence of {self._follow_up.what}" if is_rising else "Survival",
            legend_title=self._by,
            remark=f"{self._test_title}: {p_equals(self.p_value)}" if self.test.df else "",
            is_rising=is_rising,
            ax=ax,
        )


def _checked(times: Any) -> Floats:
    try:
        found = np.array(times, dtype=float).ravel()
    except (TypeError, ValueError):
        found = np.full(1, np.nan)
    if not ((found >= 0) & np.isfinite(found)).all():
        raise ModelselError(f"times must be numbers from 0 up, such as [365, 730], not {times!r}.")
    return found


def _halfway(times: Floats, falling: Floats) -> float:
    """As in R, a curve that rests at one half has its median in the middle of that stretch."""
    if not len(reached := np.flatnonzero(falling < 0.5 + _HALF)):
        return np.nan
    below = np.flatnonzero(falling < 0.5 - _HALF)
    return float(times[reached[0]] + times[below[0] if len(below) else reached[0]]) / 2


def _time(value: float) -> str:
    return f"{value:,.6g}" if value * 2 % 1 == 0 else number(value)


def _with_limits(spelt: Any, missing: str, *values: float) -> str:
    value, low, high = (missing if np.isnan(each) else spelt(each) for each in values)
    return value if low == high == missing else f"{value} ({low} to {high})"
