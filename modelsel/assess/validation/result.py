"""The result of `validate`: its table, and a plain reading of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.assess.judging.calibration import calibration
from modelsel.assess.judging.judged_rows import HeldOut
from modelsel.assess.judging.metric_names import (
    METRICS,
    calibration_reading,
    figure,
    in_prose,
    leading_metric,
    limits,
)
from modelsel.assess.judging.roc import roc
from modelsel.assess.judging.slope_notes import slope_notes
from modelsel.assess.validation.by_group import GroupPerformance, GroupPredictions, refusal
from modelsel.assess.validation.drift import Drift
from modelsel.assess.validation.reselection import Reselection
from modelsel.assess.validation.scheme import Scheme
from modelsel.assess.validation.stability import Stability
from modelsel.core.fit import Fit
from modelsel.display import Header, Row, Table
from modelsel.display.numbers import capitalised, percent, plural
from modelsel.errors import ModelselError, choice, listing
from modelsel.metrics.intervals import (
    CORRECTION_ERROR,
    LINEAR_SLOPE_ERROR,
    Interval,
    MetricEstimate,
)
from modelsel.notes import Note

# Past this optimism in the AUC, the bootstrap is known to correct too little.
_HEAVY_OPTIMISM = 0.07
_MANY_ROWS = 20_000
_NEGLIGIBLE = 0.0005
_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class Validation(HeldOut):
    """How well a procedure predicts for rows that it has not seen.

    Attributes
    ----------
    fit
        The model whose procedure was validated.
    apparent
        Each metric on the training rows, by name.
    baseline
        Each metric for a model without predictors, by name.
    """

    fit: Fit
    apparent: dict[str, float]
    baseline: dict[str, float]
    own_notes: tuple[str, ...]
    centres: GroupPredictions | None = None
    _new_rows: pd.DataFrame | None = None  # their predictors, for a report to describe
    scheme: Scheme | None = None
    resampled: Stability | None = None  # the models of its own resamples
    reselection: Reselection | None = None  # for stability, if those are not bootstrap samples
    _internal = (
        "centres estimates how notes_on_method own_notes resampled reselection scheme selects"
    )

    @property
    def failures(self) -> int:
        """How many resamples gave no model."""
        if self.scheme is None or self.resampled is None:
            return 0
        return len(self.scheme.plan) - len(self.resampled.chosen)

    @property
    def estimates(self) -> dict[str, Interval]:
        """Each metric's estimate and 95% limits."""
        reported = self.held_out.reported
        return {name: reported[name] for name in METRICS if name in reported}

    def tidy(self) -> pd.DataFrame:
        """A row for each `metric`: `apparent`, `estimate`, `conf_low`, `conf_high`, `baseline`."""
        rows = [
            (name, self.apparent.get(name, np.nan), *interval, self.baseline.get(name, np.nan))
            for name, interval in self.estimates.items()
        ]
        return pd.DataFrame(rows, columns=["metric", "apparent", *Interval._fields, "baseline"])

    @cached_property
    def stability(self) -> Stability:
        """The terms and coefficients over bootstrap samples, as a result of its own."""
        if self.resampled is None:
            raise ModelselError("Stability needs resamples: call ms.validate without data=.")
        if self.reselection is None:
            return self.resampled
        return Stability(self.fit, *self.reselection.models())

    @property
    def selects(self) -> bool:
        """Whether a choice of terms was repeated in each resample."""
        return self.resampled is not None and (self.fit.method.selects or self.resampled.selects)

    @cached_property
    def by_group(self) -> GroupPerformance:
        """Each centre's performance, pooled, with a prediction interval for a new centre."""
        if self.centres is None:
            raise refusal(self.held_out)
        return GroupPerformance(self.held_out, self.centres)

    @property
    def inclusion(self) -> pd.Series:
        """Each term's share of resamples."""
        return self.stability.inclusion

    def stability_table(self) -> Table:
        """The table of `stability`."""
        return self.stability.table()

    @cached_property
    def notes(self) -> tuple[str, ...]:
        on_slope = slope_notes(self.held_out, self.estimates) if self._is_useful else ()
        on_groups = self.by_group.baseline_notes if self.centres else ()
        return (*self.notes_on_method, *on_slope, *on_groups)

    @property
    def notes_on_method(self) -> tuple[str, ...]:
        """The cautions on how the figures were obtained, and not on what they show."""
        notes = [*self.held_out.own_notes, *self.own_notes]
        estimates = self.estimates
        if missing := [name for name, each in estimates.items() if np.isnan(each.estimate)]:
            notes.append(
                f"The {listing(map(in_prose, missing))} cannot be estimated, as when "
                "predictions do not vary, or separate the classes, or a class is absent."
            )
        if self.held_out.setting == "loo":
            notes.append("Leave-one-out biases the AUC and calibration, so they are not given.")
        ranked = "c_index" if "c_index" in estimates else "auc"
        if self.held_out.setting == "bootstrap" and self._optimism(ranked) > _HEAVY_OPTIMISM:
            fact = "The bootstrap corrects too little for so much optimism."
            notes.append(Note(fact, 'use method="cv".'))
        return tuple(notes)

    def _optimism(self, metric: str) -> float:
        if metric not in self.estimates:
            return np.nan
        return self.apparent.get(metric, np.nan) - self.estimates[metric].estimate

    def table(self) -> Table:
        headers = [Header("", "left"), Header("Apparent"), Header("Validated")]
        headers += [Header("95% CI"), Header("No predictors")]
        lines = []
        for name, interval in self.estimates.items():
            like, is_ranked = interval.estimate, METRICS[name].direction != 0
            lines.append(
                [
                    METRICS[name].label,
                    figure(name, self.apparent.get(name, np.nan), like=like),
                    figure(name, like) or "NA",
                    limits(name, interval),
                    figure(name, self.baseline[name], like=like) if is_ranked else "",
                ]
            )
        shown = [at for at in range(len(headers)) if at != 1 or self.apparent]
        return Table(
            f"Validation of the model for {self.held_out.name}",
            tuple(headers[at] for at in shown),
            tuple(Row(tuple(line[at] for at in shown)) for line in lines),
            (self.held_out.describe_rows(), capitalised(self.how)),
            (self.reading,),
            self.notes,
        )

    @property
    def how(self) -> str:
        """The design as a phrase, such as "by 10-fold cross-validation"."""
        if self.scheme:
            return f"by {self.scheme.describe()}"
        groups, card = self.held_out.groups, self.held_out.scorecard
        where = "its own training data" if self.held_out.setting == "apparent" else "new data"
        return f"on {where}" + (f" in {groups.describe(card)}" if groups else "")

    @property
    def _leader(self) -> str | None:
        known = [name for name, each in self.estimates.items() if not np.isnan(each.estimate)]
        return "r2" if "r2" in known else leading_metric(known)

    @property
    def _is_useful(self) -> bool:
        """Whether the model predicts well enough for its other faults to be worth naming."""
        ranked = [name for name in (self._leader, "auc") if name in self.estimates]
        return not ranked or any(self._beats_baseline(name) for name in ranked if name)

    @property
    def reading(self) -> str:
        """What the table means, in a few plain sentences."""
        sentences = [] if self._leader is None else self._on_leader(self._leader)
        if self._is_useful:
            sentences += [*self._on_accuracy(), *calibration_reading(self.estimates)]
        sentences += self.held_out.on_centres if "slope" in self.estimates else ()
        if self.selects:
            sentences += ["Selection was repeated each time.", *self._on_stability()]
        return " ".join(sentences)

    @property
    def verdict(self) -> str:
        """What someone who uses the predictions must know, in a sentence or two."""
        sentences = self._on_leader(self._leader)[:1] if self._leader else []
        return " ".join([*sentences, *calibration_reading(self.estimates) * self._is_useful])

    def _on_stability(self) -> list[str]:
        if self.fit.method.memorises or self.fit.nobs > _MANY_ROWS:  # Slow fits wait to be asked.
            return []
        try:
            return [self.stability.summary()]
        except ModelselError:
            return ["Too many bootstrap samples failed to show how stable it is."]

    def _beats_baseline(self, name: str) -> bool:
        return self.estimates[name].conf_low > self.baseline[name] + _ROUNDING

    def _on_leader(self, name: str) -> list[str]:
        """On the AUC, accuracy or R², for each of which more is better."""
        found, null = self.estimates[name], self.baseline[name]
        label = in_prose(name)
        value, apparent = figure(name, found.estimate), self.apparent.get(name, np.nan)
        if not self._beats_baseline(name):
            verdict = (
                "worse than" if found.conf_high < null - _ROUNDING else "not clearly better than"
            )
            sentences = [f"The validated {label}, {value}, is {verdict} using no predictors."]
        elif self.held_out.setting == "apparent":
            sentences = [f"In the training data, which flatter it, the {label} is {value}."]
        elif self.scheme is None:
            before = figure(name, apparent)
            against = f", against {before} in the training data" if before else ""
            sentences = [f"In these data the {label} is {value}{against}."]
        else:
            article = "a" if name == "c_index" else "an"
            sentences = [f"Expect {article} {label} of about {value} on new data like these."]
        optimism, lead = self._optimism(name), apparent - null
        if self.scheme is not None and min(optimism, lead) > _NEGLIGIBLE:
            part = "all" if optimism >= lead else percent(optimism / lead, 0)
            sentences.append(f"Optimism makes up {part} of the apparent gain over no predictors.")
        return sentences

    def _on_accuracy(self) -> list[str]:
        if "accuracy" not in self.estimates or self._beats_baseline("accuracy"):
            return []
        return ["Accuracy is not clearly better than always guessing the commonest class."]

    def describe(self) -> str:
        """The method, in sentences for a paper's methods section."""
        sentences = self._on_resampling(self.scheme) if self.scheme else self._on_new_rows()
        if follow_up := self.held_out.follow_up:
            within = " within strata" * bool(follow_up.strata)
            sentences.append(f"The concordance is Harrell's{within}, over all of follow-up.")
            if follow_up.horizon is not None:
                sentences.append(
                    "The AUC, Brier score, calibration curve and net benefit are of the risk by "
                    f"{follow_up.when}, weighted by the inverse probability of censoring."
                )
        sentences += self.fit.kind.on_metrics
        if self.centres is not None:
            sentences += [*self.held_out.on_centres, self.by_group.describe()]
        return " ".join(sentences)

    def _on_new_rows(self) -> list[str]:
        rows = self.held_out
        groups, card = rows.groups, rows.scorecard
        applied = f"The model was applied unchanged to {plural(rows.nobs, 'row', rows.unit)} of "
        applied += "its own training" if rows.setting == "apparent" else "new"
        source = "Confidence intervals come from each metric's influence function"
        if groups:
            return [f"{applied} data in {groups.describe(card)}.", f"{source}, summed by group."]
        is_delongs = "auc" in self.estimates and not rows.follow_up
        delong = ", which for the AUC is DeLong's method" * is_delongs
        return [f"{applied} data.", f"{source}{delong}."]

    def _on_resampling(self, scheme: Scheme) -> list[str]:
        repeated = (
            "The recalibration, but not the development of the earlier model,"
            if self.fit.procedure.steps.learned
            else "Every step of the modelling, including any preparation of the data, selection of "
            "terms and tuning,"
        )
        sentences = [
            f"Performance was estimated by {scheme.describe()}.",
            f"{repeated} was repeated on the training data of each resample.",
        ]
        sentences += ["A group was never split between training and test data."] * scheme.is_grouped
        if scheme.method == "bootstrap":
            share = f"{percent(CORRECTION_ERROR, 0)} of the correction"
            if "rmse" in self.estimates:
                share += f" ({percent(LINEAR_SLOPE_ERROR, 0)} for the slope)"
            sentences.append(
                "Confidence intervals come from the spread of the optimism over samples, with a "
                f"further standard error of {share}."
            )
        else:
            sentences += ["The AUC was computed within folds."] * ("auc" in self.estimates)
            sentences.append(
                "Confidence intervals come from each metric's influence function, with Nadeau "
                "and Bengio's correction for overlapping training sets."
            )
        if self.failures:
            sentences.append(f"{plural(self.failures, 'resample')} gave no model.")
        return sentences

    @property
    def plot_kinds(self) -> tuple[str, ...]:
        """The kinds of plot that apply, with the default first."""
        card, stability = self.held_out.scorecard, self.resampled
        is_calibrated = card.probability is not None or card.value is not None
        is_calibrated |= "observed_expected" in self.estimates
        applies = {
            "stability": stability is not None and stability.is_telling,
            "roc": "auc" in self.estimates and np.ptp(card.y) > 0,
            "calibration": "slope" in self.estimates and is_calibrated and np.ptp(card.y) > 0,
            "groups": self.centres is not None,
        }
        kinds = [kind for kind in applies if applies[kind]]
        if not self.selects:
            kinds.sort(key=lambda kind: kind == "stability")
        return tuple(kinds)

    def plot(self, kind: str | None = None, ax: Any = None) -> Any:
        """Draw "stability", the held-out "roc" or "calibration" curve, or the "groups".

        The default is stability after a search, and otherwise the first curve that applies.
        """
        usual = (*self.plot_kinds, "calibration")[0]
        kind = choice("kind", kind or usual, ("stability", "roc", "calibration", "groups"))
        if kind == "groups":
            return self.by_group.plot(ax=ax)
        if kind == "stability":
            return self.stability.plot(ax=ax)
        return (roc(self) if kind == "roc" else calibration(self)).plot(ax=ax)


class Validations(NamedTuple):
    """Each fit's validation, and what a comparison needs. There the baseline comes last."""

    each: list[Validation]
    estimates: list[dict[str, MetricEstimate]]
    drifts: list[Drift]
