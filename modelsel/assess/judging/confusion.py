"""`confusion`: predicted classes against true ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.assess.judging import from_arrays
from modelsel.assess.judging.judged_rows import JudgedRows, rows_of_result
from modelsel.assess.judging.metric_names import with_limits
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import fixed, number, percent
from modelsel.errors import ModelselError, choice, listing
from modelsel.metrics.intervals import Interval, wilson

_RATES = ("sensitivity", "specificity", "precision", "npv", "f1")
_UNDER_COUNTS = {
    "precision": "Positive predictive value",
    "npv": "Negative predictive value",
    "f1": "F1",
}
_MOST_COLUMNS = 6


@dataclass(frozen=True, repr=False, eq=False)
class Confusion(Result):
    """Counts of true and predicted classes, and the rates that follow from them.

    Two classes of which neither is plainly the event are shown alike, as several are.

    Attributes
    ----------
    threshold
        The score from which the event is predicted, if one was given or chosen.
    """

    judged: JudgedRows
    threshold: float | None = None
    has_event: bool = True
    _internal = "has_event judged"

    @classmethod
    def at(cls, judged: JudgedRows, threshold: Any) -> "Confusion":
        """With the event predicted for every score of at least `threshold`."""
        card = judged.scorecard
        if judged.event is None or card.score is None:
            raise ModelselError("threshold= needs two classes and a score: leave it out.")
        if not isinstance(threshold, Real) or np.isnan(float(threshold)):
            raise ModelselError(f"threshold must be a number, not {threshold!r}.")
        if card.probability is not None and 0.5 < abs(float(threshold) - 0.5) < np.inf:
            raise ModelselError(f"threshold must be a probability from 0 to 1, not {threshold!r}.")
        card = replace(card, classes=(card.score >= float(threshold)).astype(float))
        return cls(replace(judged, scorecard=card, reported={}), float(threshold))

    @property
    def event(self) -> Any:
        """The class that the rates are about, or None if there is no one such class."""
        return self.judged.event if self.has_event else None

    @cached_property
    def _tallies(self) -> Floats:
        """The weight in each cell and, in a second layer, what sets its effective size."""
        card, k = self.judged.widened, len(self.judged.classes)
        assert card.classes is not None
        cells = (card.y * k + card.classes).astype(np.intp)
        layers = (card.weights, card.weights * card.grain)
        return np.array([np.bincount(cells, layer, k * k).reshape(k, k) for layer in layers])

    @property
    def _rated(self) -> Floats:
        """The tallies from which the rates come."""
        return self._tallies

    @property
    def matrix(self) -> pd.DataFrame:
        """True classes as rows. After repeated validation, the mean count for one repeat."""
        counts, classes = self._tallies[0], list(self.judged.classes)
        is_whole = np.allclose(counts, counts.round(), rtol=1e-12, atol=0)
        return pd.DataFrame(
            counts.round().astype(int) if is_whole else counts,
            pd.Index(classes, name="true"),
            pd.Index(classes, name="predicted"),
        )

    @cached_property
    def _rates(self) -> list[dict[str, Interval]]:
        tallies, other = self._rated, 1 - np.eye(len(self.judged.classes))
        hit = np.diagonal(tallies, axis1=1, axis2=2).T
        missed, alarmed = (tallies * other).sum(axis=2).T, (tallies * other).sum(axis=1).T
        cleared = (other @ tallies * other).sum(axis=2).T
        rates = []
        for tp, fn, fp, tn in zip(hit, missed, alarmed, cleared, strict=True):
            # F1 rises with the share of hits among hits and errors, and so takes its interval.
            f1 = Interval(*(2 * share / (1 + share) for share in _share(tp, fn + fp)))
            found = (_share(tp, fn), _share(tn, fp), _share(tp, fp), _share(tn, fn), f1)
            rates.append(dict(zip(_RATES, found, strict=True)))
        return rates

    @cached_property
    def _accuracy(self) -> Interval:
        right = np.trace(self._rated, axis1=1, axis2=2)
        wrong = (self._rated * (1 - np.eye(len(self.judged.classes)))).sum(axis=(1, 2))
        return self.judged.reported.get("accuracy") or _share(right, wrong)

    @property
    def accuracy(self) -> float:
        """The share of rows whose class is predicted rightly."""
        return self._accuracy.estimate

    @property
    def baseline(self) -> float:
        """The accuracy of always predicting the commonest class."""
        sizes = self._rated[0].sum(axis=1)
        return float(sizes.max() / sizes.sum())

    def _rate(self, name: str) -> Any:
        values = [rates[name].estimate for rates in self._rates]
        if self.event is not None:
            return values[1]
        return pd.Series(values, pd.Index(list(self.judged.classes), name="class"), name=name)

    @property
    def sensitivity(self) -> Any:
        """The share of events that are predicted.

        Where there is no single event, this and the other rates are Series by class.
        """
        return self._rate("sensitivity")

    @property
    def specificity(self) -> Any:
        """The share of non-events that are predicted to be so."""
        return self._rate("specificity")

    @property
    def precision(self) -> Any:
        """The positive predictive value."""
        return self._rate("precision")

    @property
    def npv(self) -> Any:
        """The negative predictive value."""
        return self._rate("npv")

    @property
    def f1(self) -> Any:
        """The harmonic mean of `sensitivity` and `precision`."""
        return self._rate("f1")

    @property
    def _recalls(self) -> Floats:
        values = np.array([rates["sensitivity"].estimate for rates in self._rates])
        return values[~np.isnan(values)]

    @property
    def balanced_accuracy(self) -> float:
        """The mean sensitivity of the classes that occur."""
        return float(self._recalls.mean())

    @property
    def geometric_mean(self) -> float:
        """The geometric mean of the same sensitivities."""
        return float(self._recalls.prod() ** (1 / len(self._recalls)))

    @property
    def kappa(self) -> float:
        """Cohen's agreement beyond chance."""
        shares = self._rated[0] / self._rated[0].sum()
        chance = shares.sum(axis=0) @ shares.sum(axis=1)
        return float((np.trace(shares) - chance) / (1 - chance)) if chance < 1 else np.nan

    def tidy(self) -> pd.DataFrame:
        """Each class's rates, then the overall figures, which have no class."""
        rows = [
            (name, metric, *interval)
            for name, rates in zip(self.judged.classes, self._rates, strict=True)
            for metric, interval in rates.items()
        ]
        rows.append((None, "accuracy", *self._accuracy))
        for metric in ("baseline", "balanced_accuracy", "geometric_mean", "kappa"):
            rows.append((None, metric, *Interval(getattr(self, metric))))
        frame = pd.DataFrame(rows, columns=["class", "metric", *Interval._fields])
        return frame.assign(**{"class": pd.Series([row[0] for row in rows], dtype=object)})

    @property
    def notes(self) -> tuple[str, ...]:
        notes, counts = list(self.judged.notes), self._tallies[0]
        if self._accuracy.conf_low <= self.baseline < 1 and self.threshold is None:
            commonest = self.judged.classes[counts.sum(axis=1).argmax()]
            notes.append(f"Accuracy is not clearly better than always predicting {commonest!r}.")
        unused = (counts.sum(axis=0) == 0) & (counts.sum(axis=1) > 0)
        if never := [repr(self.judged.classes[at]) for at in np.flatnonzero(unused)]:
            notes.append(f"No row is predicted to be {listing(never, joiner='or')}.")
        return tuple(notes)

    def table(self) -> Table:
        classes, matrix = [str(name) for name in self.judged.classes], self.matrix.to_numpy()
        decimals = int(matrix.dtype.kind == "f")
        counts = [[fixed(cell, decimals) for cell in line] for line in matrix]
        subtitle = list(self.judged.heading(with_event=self.has_event))
        if self.threshold is not None:
            subtitle.append(f"Predicted {classes[1]} from a score of {number(self.threshold)} up")
        if decimals and self.judged.is_resampled:
            subtitle.append("Counts are averaged over resamples, so that each row counts once")
        under = _UNDER_COUNTS if self.event is not None else {}
        footer = (
            *(f"{label} {_written(self._rates[1][rate])}." for rate, label in under.items()),
            f"Accuracy {with_limits('accuracy', self._accuracy)}, against "
            f"{percent(self.baseline)} for always predicting the commonest class.",
            f"Balanced accuracy {percent(self.balanced_accuracy)}, geometric mean "
            f"{percent(self.geometric_mean)}, kappa {fixed(self.kappa, 2)}.",
        )
        headers, rows = self._grid(classes, counts)
        title = self.judged.title("Confusion matrix")
        return Table(title, tuple(headers), tuple(rows), tuple(subtitle), footer, self.notes)

    def _grid(self, classes: list[str], counts: list[list[str]]) -> tuple[list[Header], list[Row]]:
        """Each true class's counts, with its rates beside them for an event and otherwise below."""
        headers = [Header("", "left"), *(Header(name, spanner="Predicted") for name in classes)]
        lines = [(f"Truly {name}", *line) for name, line in zip(classes, counts, strict=True)]
        if self.event is not None:
            rows = [
                Row((*line, rate.capitalize(), _written(self._rates[1][rate])))
                for line, rate in zip(lines, ("specificity", "sensitivity"), strict=True)
            ]
            return [*headers, Header("", "left"), Header("Estimate (95% CI)")], rows
        shown = {name: name.capitalize() for name in _RATES if name != "npv"}
        if len(classes) > _MOST_COLUMNS:
            rows = [
                Row((name, *(percent(rates[rate].estimate) for rate in shown)))
                for name, rates in zip(classes, self._rates, strict=True)
            ]
            return [Header("Class", "left"), *map(Header, shown.values())], rows
        rows = list(map(Row, lines))
        for rate, label in shown.items():
            found = [rates[rate] for rates in self._rates]
            rows.append(Row((label, *(percent(each.estimate) for each in found))))
            rows.append(Row(("95% CI", *map(_brief_limits, found)), indent=1))
        return headers, rows

    def plot(self, kind: str = "matrix", ax: Any = None) -> Any:
        """The counts, shaded by their share of the true class."""
        from modelsel.display.charts.performance import confusion_chart

        choice("kind", kind, ("matrix",))
        classes, counts = [str(name) for name in self.judged.classes], self.matrix.to_numpy()
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
        title = self.judged.title("Confusion matrix")
        return confusion_chart(counts, shares, classes, title=title, ax=ax)


def _share(inside: Floats, outside: Floats) -> Interval:
    weight, grains = inside + outside
    return wilson(float(inside[0] / weight), weight**2 / grains) if weight else Interval(np.nan)


def _written(rate: Interval) -> str:
    return with_limits("accuracy", rate) or "NA"


def _brief_limits(found: Interval) -> str:
    return "" if np.isnan(found.conf_low) else " to ".join(fixed(100 * x, 0) for x in found[1:])


def confusion(
    fit: Any = None,
    predicted: Any = None,
    threshold: float | None = None,
    *,
    y: Any = None,
    data: Any = None,
    event: Any = None,
    horizon: float | None = None,
) -> Confusion:
    """True against predicted classes, with Wilson's intervals: ``caret::confusionMatrix``.

    Call it as ``confusion(fit)``, ``confusion(fit, data)``, ``confusion(validation)`` or
    ``confusion(y, predicted)``.

    Parameters
    ----------
    fit, y
        A fit or a result of `validate`, or else the true classes.
    predicted
        Beside true classes, the predicted ones, or scores if there is a `threshold`.
    threshold : float, optional
        Predict the event from this probability or score up, and not by the fit's own rule.
    data : data frame, optional
        Beside a fit, new rows. Without them the figures are apparent.
    event : optional
        Beside two true classes, the one that sensitivity is about. The default is that of `glm`.
    horizon : float, optional
        Beside a Cox model, the time by which its risks are judged, weighted for censoring.

    Returns
    -------
    Confusion
        The `matrix` of counts, and the rates that follow from it.

    Examples
    --------
    >>> import modelsel as ms
    >>> result = ms.confusion(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"])
    >>> result.accuracy, result.sensitivity, result.specificity
    (0.75, 1.0, 0.5)
    """
    fit = from_arrays.fit_or_outcomes(fit, y)
    judged = rows_of_result(fit, predicted, data, event, "ms.confusion", horizon)
    if judged is None:
        y, said = from_arrays.aligned(fit, predicted, "ms.confusion", "predicted")
        codes, values = from_arrays.classes_in(y)
        is_flag = pd.api.types.infer_dtype(said) == "boolean" and not set(values) <= {0, 1}
        if threshold is None and not is_flag:
            return _of_labels(y, codes, values, said, event)
        codes, classes = from_arrays.with_event_last(y, codes, values, event)
        scores = from_arrays.numbers(said, "predicted")
        judged = from_arrays.rows_of_arrays(y, codes, classes, score=scores, classes=scores)
    judged.require_classes("ms.confusion")
    return Confusion(judged) if threshold is None else Confusion.at(judged, threshold)


def _of_labels(
    y: pd.Series, codes: Ints, values: tuple[Any, ...], said: pd.Series, event: Any
) -> Confusion:
    if said.dtype.kind == "f" and not (said.isin(values) | ~(said % 1 > 0)).all():
        raise ModelselError("predicted holds scores, not classes: give threshold=, such as 0.5.")
    guesses, guessed = from_arrays.classes_in(said, "predicted")
    classes = tuple(dict.fromkeys((*values, *guessed)))
    if values and guessed and set(values).isdisjoint(guessed) and len(classes) > 2:
        raise ModelselError(
            f"y holds {listing(map(repr, values))} but predicted holds "
            f"{listing(map(repr, guessed))}: use the same labels in both."
        )
    both: Ints = np.array(
        [codes, from_arrays.recoded(guesses, [classes.index(v) for v in guessed])]
    )
    is_coded = all(isinstance(value, Real) for value in classes) and set(classes) != {0, 1}
    has_event = event is not None or (len(classes) == 2 and not is_coded)
    if has_event:
        both, classes = from_arrays.with_event_last(y, both, classes, event)
    chosen = np.where(both[1] < 0, np.nan, both[1])
    return Confusion(
        from_arrays.rows_of_arrays(y, both[0], classes, classes=chosen), None, has_event
    )
