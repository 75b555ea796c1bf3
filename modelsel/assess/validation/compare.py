"""`compare`: several models on the same rows and the same splits."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.assess.judging.judged_rows import certainty_notes
from modelsel.assess.judging.metric_names import (
    METRICS,
    figure,
    in_prose,
    intervals,
    leading_metric,
    limits,
)
from modelsel.assess.judging.roc import roc
from modelsel.assess.validation.drift import LEFTOVER_OPTIMISM, Drift, allowing_for, noise_between
from modelsel.assess.validation.result import Validation
from modelsel.assess.validation.scheme import Request
from modelsel.assess.validation.shared_rows import common_rows
from modelsel.assess.validation.validate import validate_together
from modelsel.core.fit import Fit, require_fit
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import capitalised, fixed
from modelsel.errors import ModelselError, choice, listing
from modelsel.metrics.intervals import Interval, MetricEstimate
from modelsel.models.glm.fit import LinearFit
from modelsel.outcomes.table import are_comparable

BASELINE = "baseline"
_BESIDE = ("rmse", "r2", "auc", "brier", "accuracy")
_LEVEL = 0.05


class Gap(NamedTuple):
    interval: Interval
    p_value: float
    p_adjusted: float


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """Validated performance side by side.

    Attributes
    ----------
    validations
        Each model's own `Validation`, by name.
    metric
        The metric that ranks the models.
    """

    validations: dict[str, Validation]
    estimates: dict[str, dict[str, Interval]]
    gaps: dict[tuple[str, str, str], Gap]
    criteria: dict[str, dict[str, float]]
    metric: str
    own_notes: tuple[str, ...]
    _internal = "criteria estimates gaps own_notes"

    def tidy(self) -> pd.DataFrame:
        """A row for each model and metric. Any `aic` and `bic` have no interval."""
        rows = []
        for model, estimates in self.estimates.items():
            criteria = {name: Interval(x) for name, x in self.criteria.get(model, {}).items()}
            rows += [(model, name, *found) for name, found in (estimates | criteria).items()]
        return pd.DataFrame(rows, columns=["model", "metric", *Interval._fields])

    @property
    def differences(self) -> pd.DataFrame:
        """Each `model` less each `reference`, paired by row and split.

        `p_adjusted` is Holm's, over a metric's pairs of models, or its pairs with the baseline.
        """
        rows = [(*key, *found, *p_values) for key, (found, *p_values) in self.gaps.items()]
        names = ["model", "reference", "metric", *Interval._fields, "p_value", "p_adjusted"]
        return pd.DataFrame(rows, columns=names)

    @property
    def ranking(self) -> list[str]:
        """The models' names, best first."""
        return self._ranked(self.metric)

    def _ranked(self, metric: str) -> list[str]:
        def loss(model: str) -> float:
            value, direction = self.estimates[model][metric].estimate, METRICS[metric].direction
            return -direction * value if direction else abs(value - METRICS[metric].ideal)

        having = [model for model in self.validations if metric in self.estimates[model]]
        return sorted(having, key=lambda model: np.nan_to_num(loss(model), nan=np.inf))

    def _beats(self, model: str, other: str) -> bool:
        found, _, p_adjusted = self.gaps[model, other, self.metric]
        return METRICS[self.metric].direction * found.estimate > 0 and p_adjusted < _LEVEL

    @property
    def leader(self) -> str | None:
        """The best model, provided that it is clearly better than the baseline."""
        best = self.ranking[0]
        return best if self._beats(best, BASELINE) else None

    @property
    def reading(self) -> str:
        """The verdict, in a few plain sentences."""
        best, *others = self.ranking
        label = in_prose(self.metric)
        if self.leader is None:
            if clear := [other for other in others if self._beats(other, BASELINE)]:
                return f"By {label}, only {listing(clear)} can be told apart from the baseline."
            return f"By {label}, no model is clearly better than the baseline."
        if level := [other for other in others if not self._beats(best, other)]:
            return (
                f"By {label}, {best} leads, but cannot be told apart from "
                f"{listing(level, joiner='or')}."
            )
        return f"By {label}, {best} is clearly better than {listing([*others, 'the baseline'])}."

    @property
    def notes(self) -> tuple[str, ...]:
        """What holds for every model once, and the rest under the models' names."""
        models_of: dict[str, list[str]] = {}
        for model, validation in self.validations.items():
            on_log_loss = certainty_notes(validation.held_out.scorecard)
            for note in validation.notes_on_method:
                if self.metric == "log_loss" or note not in on_log_loss:
                    models_of.setdefault(note, []).append(model)
        own = (
            note if len(models) == len(self.validations) else f"For {listing(models)}: {note}"
            for note, models in models_of.items()
        )
        return (*self.own_notes, *own)

    def table(self) -> Table:
        metric, ranking = self.metric, self.ranking
        beside = [name for name in _BESIDE if name != metric and name in self.estimates[BASELINE]]
        beside = beside[: 1 if "r2" in self.estimates[BASELINE] else 2]
        like, rows = self.estimates[ranking[0]][metric].estimate, []
        for model in (*ranking, BASELINE):
            estimates = self.estimates[model]
            found = estimates[metric]
            is_fixed = np.isclose(found.conf_low, found.conf_high, rtol=1e-9, atol=0)
            cells = [model, figure(metric, found.estimate, like=like)]
            cells.append("" if is_fixed else limits(metric, found, like=like))
            gap = self.gaps.get((model, ranking[0], metric), (Interval(np.nan),))[0]
            cells += [figure(metric, gap.estimate, like=like), limits(metric, gap, like=like)]
            cells += [figure(n, estimates.get(n, Interval(np.nan)).estimate) for n in beside]
            rows.append(Row(tuple(cells)))
        headers = [Header("Model", "left"), Header(METRICS[metric].label), Header("95% CI")]
        headers += [Header(text, spanner="Against the leader") for text in ("Gap", "95% CI")]
        headers += [Header(METRICS[name].label.removesuffix(" score")) for name in beside]
        first = self.validations[ranking[0]]
        how = capitalised(first.how) + ", on shared splits" * bool(first.scheme)
        verdict = f"{self.reading} The baseline ignores the predictors."
        if len(ranking) > 1:
            verdict += " The verdict allows for the number of models; each interval stands alone."
        return Table(
            f"Comparison of models for {first.held_out.name}",
            tuple(headers),
            tuple(rows),
            (first.held_out.describe_rows(), how),
            (*self._criteria_lines(), verdict),
            self.notes,
        )

    def _criteria_lines(self) -> list[str]:
        lines = []
        for name in ("aic", "bic") if len(self.criteria) > 1 else ():
            values = sorted((each[name], model) for model, each in self.criteria.items())
            ranked = "; ".join(f"{model} {fixed(value, 1)}" for value, model in values)
            lines.append(f"{name.upper()}, lowest first: {ranked}.")
        return lines

    def plot(self, kind: str | None = None, ax: Any = None, *, order: str = "best") -> Any:
        """Dots and intervals for a metric (by default the ranking one), or the "roc" curves.

        The best model comes first. ``order="given"`` keeps the order of `fits`, which shows
        a trend over models that grow in size or flexibility. Returns the matplotlib Axes.
        """
        from modelsel.display.charts.performance import interval_chart

        metrics = [name for name in METRICS if any(name in e for e in self.estimates.values())]
        kind = choice("kind", kind or self.metric, (*metrics, "roc"))
        first = next(iter(self.validations.values())).held_out
        models = (self._ranked("auc") or self.ranking) if kind == "roc" else self._ranked(kind)
        if choice("order", order, ("best", "given")) == "given":
            models = [model for model in self.validations if model in models]
        if kind == "roc":
            if first.event is None:
                raise ModelselError("Curves are compared for two classes: plot a metric instead.")
            for model in models:
                ax = roc(self.validations[model]).plot(ax=ax, label=model)
            return ax
        is_ranked = METRICS[kind].direction != 0
        null = self.estimates[BASELINE].get(kind, Interval(np.nan)).estimate
        return interval_chart(
            models,
            np.array([self.estimates[model][kind] for model in models]).T,
            ("Baseline", null) if is_ranked else ("Ideal", METRICS[kind].ideal),
            quantity=f"{METRICS[kind].label}, with 95% CI",
            title=first.title("Models"),
            ax=ax,
        )


def compare(
    fits: Mapping[str, Fit],
    *,
    metric: str | None = None,
    method: str = "cv",
    folds: int = 10,
    repeats: int | None = None,
    resamples: int = 200,
    groups: Any = None,
    data: Any = None,
    horizon: float | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Validate several fits on shared rows and splits, with paired differences.

    R counterpart: ``caret::resamples`` and its ``diff``.

    Parameters
    ----------
    fits : dict
        Fits to the same data and outcome, by name. Only rows that all can use are judged.
    metric : {"c_index", "auc", "accuracy", "brier", "log_loss", "rmse", "mae", "r2"}, optional
        What ranks the models. By default the first of RMSE, concordance, AUC and accuracy that
        all support.
    method, folds, repeats, resamples, groups, data, horizon, n_jobs, seed
        As for `validate`.

    Returns
    -------
    Comparison
        Each model's metrics, their paired `differences`, and any clear `leader`.

    Examples
    --------
    >>> import modelsel as ms
    >>> liver = ms.datasets.liver()
    >>> fits = {"age": ms.glm("disease ~ Age", liver), "all": ms.glm("disease ~ .", liver)}
    >>> ms.compare(fits, repeats=1).reading
    'By AUC, all is clearly better than age and the baseline.'
    """
    named = _checked(fits, data)
    named = _by_one_horizon(named, horizon)
    if metric is not None:
        metric = choice("metric", metric, [name for name in METRICS if METRICS[name].direction])
    request = Request.checked(method, seed, folds=folds, repeats=repeats, resamples=resamples)
    found = validate_together([*named.values()], request, data, groups, n_jobs, is_comparison=True)
    estimates = {
        model: {name: each[name] for name in METRICS if name in each}
        for model, each in zip((*named, BASELINE), found.estimates, strict=True)
    }
    estimates[BASELINE].pop("slope", None)
    if not _share_strata(named):  # Each one's concordance is over pairs of its own.
        estimates = {
            m: {n: x for n, x in own.items() if n != "c_index"} for m, own in estimates.items()
        }
    metric = _ranking_metric(metric, set.intersection(*map(set, estimates.values())))
    judged = found.each[0].held_out
    nobs, card = judged.nobs, judged.scorecard
    criteria, notes = _criteria(named, nobs) if data is None else ({}, ())
    return Comparison(
        dict(zip(named, found.each, strict=True)),
        {model: intervals(each, card, resampled=data is None) for model, each in estimates.items()},
        _gaps(estimates, found.drifts, is_bootstrap=request.method == "bootstrap"),
        criteria,
        metric,
        notes,
    )


def _by_one_horizon(fits: dict[str, Fit], horizon: float | None) -> dict[str, Fit]:
    """By default it is the earliest of their own."""
    own = [each for fit in fits.values() if (each := fit.judged_at(None).horizon) is not None]
    horizon = min(own, default=None) if horizon is None else horizon
    return {name: fit.judged_at(horizon) for name, fit in fits.items()}


def _share_strata(fits: dict[str, Fit]) -> bool:
    stratifiers = (fit.procedure.formula.stratifier for fit in fits.values())
    return len({each and each.text for each in stratifiers}) <= 1


def _judged_alike(first: Fit, second: Fit) -> bool:
    is_timed = first.outcome.follow_up is not None
    return is_timed or _share_strata({"first": first, "second": second})


def _gaps(
    estimates: dict[str, dict[str, MetricEstimate]], drifts: list[Drift], *, is_bootstrap: bool
) -> dict[tuple[str, str, str], Gap]:
    """Each ordered pair's difference in each metric that both have."""
    drift = dict(zip(estimates, drifts, strict=False))
    families: dict[tuple[str, bool], dict[tuple[str, str], tuple[Interval, float]]] = {}
    for one, two in combinations(estimates, 2):
        noise = noise_between(drift.get(one), drift.get(two))
        noise *= LEFTOVER_OPTIMISM if is_bootstrap and two == BASELINE else 1
        for name in estimates[one].keys() & estimates[two].keys():
            gap = allowing_for(noise, name, estimates[one][name] - estimates[two][name])
            families.setdefault((name, two == BASELINE), {})[one, two] = gap.interval(), gap.p_value
    gaps = {}
    for (name, _), family in families.items():
        adjusted = _holm(np.array([p_value for _, p_value in family.values()]))
        for ((one, two), (found, p_value)), held in zip(family.items(), adjusted, strict=True):
            gaps[one, two, name] = Gap(found, p_value, held)
            mirrored = Interval(0 - found.estimate, 0 - found.conf_high, 0 - found.conf_low)
            gaps[two, one, name] = Gap(mirrored, p_value, held)
    keys = ((*pair, name) for pair in permutations(estimates, 2) for name in METRICS)
    return {key: gaps[key] for key in keys if key in gaps}


def _holm(p_values: Floats) -> list[float]:
    """As R's ``p.adjust``. A missing p-value stays missing, and does not count."""
    order = np.argsort(p_values)
    adjusted, known = np.empty(len(order)), np.isfinite(p_values).sum()
    adjusted[order] = np.maximum.accumulate(p_values[order] * (known - np.arange(len(order))))
    return np.minimum(adjusted, 1).tolist()


def _ranking_metric(asked: str | None, shared: set[str]) -> str:
    metric = asked or leading_metric(shared)
    if metric is None or metric not in shared:
        usable = (repr(name) for name in METRICS if name in shared and METRICS[name].direction)
        raise ModelselError(
            f"metric={asked!r} is not defined for every one of these models: "
            f"use {listing(usable, joiner='or')}."
        )
    return metric


def _checked(fits: Any, data: Any) -> dict[str, Fit]:
    if not isinstance(fits, Mapping) or not fits:
        raise ModelselError('ms.compare needs fits by name, such as {"full": a, "lasso": b}.')
    named = {str(name): require_fit(fit, "ms.compare") for name, fit in fits.items()}
    if data is not None:
        named = {name: fit.meeting(data) for name, fit in named.items()}
    if BASELINE in named or len(named) < len(fits):
        raise ModelselError(f"Give each model its own name, other than {BASELINE!r}.")
    (first_name, first), *rest = named.items()
    for name, fit in rest:
        both = f"{first_name!r} and {name!r}"
        ours, theirs = first.outcome, fit.outcome
        is_same_kind = bool(ours.classes) or first.kind.gives_risks == fit.kind.gives_risks
        if (ours.label, ours.classes, ours.event) != (
            theirs.label,
            theirs.classes,
            theirs.event,
        ) or not is_same_kind:
            raise ModelselError(
                f"{both} model different outcomes: give them the same left side, classes and event."
            )
        if not _judged_alike(first, fit):
            raise ModelselError(
                f"{both} are not judged within the same matched sets: give both one strata()."
            )
        if data is None:
            _check_rows(first, fit, both)
        elif first.cohort.weights != fit.cohort.weights:
            raise ModelselError(f"{both} have different weights: fit both with the same.")
    return named


def _check_rows(first: Fit, second: Fit, both: str) -> None:
    one, two = (fit.require_study("Comparing without data=") for fit in (first, second))
    is_same = one.frame.index.equals(two.frame.index)
    rows = common_rows([one.task.rows, two.task.rows])
    ours, theirs = (each.task.response.take(rows) for each in (one, two))
    if not (is_same and len(rows) and np.array_equal(ours.y, theirs.y)):
        raise ModelselError(
            f"{both} were fitted to different rows: fit both to one data frame, "
            "or judge them on new rows with data=."
        )
    # Sampling weights were scaled to a mean of 1 in each fit's own rows.
    ratios = ours.weights / theirs.weights
    scale = ratios[0] if ours.weight_type == theirs.weight_type == "sampling" else 1
    if not np.allclose(ratios, scale, rtol=1e-12, atol=0):
        raise ModelselError(f"{both} have different weights: fit both with the same.")


def _criteria(fits: dict[str, Fit], nobs: int) -> tuple[dict[str, Any], tuple[str, ...]]:
    """AIC and BIC of the fits that have a likelihood, if those likelihoods are of the same data."""
    notes = []
    if any(fit.nobs > nobs for fit in fits.values()):
        notes.append(f"The models use different rows, so all were refitted to the {nobs:,} shared.")
        if any(fit.procedure.steps.fills_gaps for fit in fits.values()):
            notes.append("What imputation gains from the other rows does not show here.")
    likely = {
        name: f for name, f in fits.items() if isinstance(f, LinearFit) and np.isfinite(f.aic)
    }
    is_alike = are_comparable(fit.outcome for fit in likely.values()) and _share_strata(fits)
    if all(_keeps_rows(fit, nobs) for fit in likely.values()) and is_alike:
        return {name: {"aic": f.aic, "bic": f.bic} for name, f in likely.items()}, tuple(notes)
    if len(likely) > 1:
        notes.append("AIC and BIC are left out: they need the same rows and kind of likelihood.")
    return {}, tuple(notes)


def _keeps_rows(fit: Fit, nobs: int) -> bool:
    """Whether the likelihood is of the shared rows as they are, with no balancing."""
    if fit.nobs != nobs or not fit.procedure.steps.on_sample:
        return fit.nobs == nobs
    weights, real = fit.sample.data.response.copy(0).weights, fit.sample.task.observed.weights
    return len(weights) == len(real) and np.allclose(weights, real)
