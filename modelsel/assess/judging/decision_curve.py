"""`decision_curve`: whether acting on a model does more good than harm."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Mask
from modelsel.assess.judging.from_arrays import rows_to_judge
from modelsel.assess.judging.judged_rows import JudgedRows
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import fixed
from modelsel.errors import ModelselError, choice, fraction
from modelsel.metrics.intervals import Z
from modelsel.notes import Note

_USUAL = np.arange(1, 100) / 100
_TABULATED = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_MOST_ROWS = 12
_LEAST_GAIN = 0.001


@dataclass(frozen=True, repr=False, eq=False)
class DecisionCurve(Result):
    """The net benefit of treating everyone whose risk reaches each threshold.

    Attributes
    ----------
    thresholds
        The risks from which one might treat.
    """

    judged: JudgedRows
    thresholds: Floats
    _internal = "judged"

    @cached_property
    def _treated(self) -> Floats:
        """The weight of events and of non-events whose risk reaches each threshold.

        A second layer has the same for the weights that set the variance.
        """
        card, size = self.judged.widened, len(self.thresholds) + 1
        assert card.probability is not None
        passed = np.searchsorted(self.thresholds, card.probability, side="right")
        tallies = [
            [np.bincount(passed, weights * is_class, size) for is_class in (card.y, 1 - card.y)]
            for weights in (card.weights, card.weights * card.grain)
        ]
        return np.array(tallies, float)[..., ::-1].cumsum(axis=-1)[..., ::-1][..., 1:]

    @cached_property
    def _curve(self) -> pd.DataFrame:
        card, thresholds = self.judged.widened, self.thresholds
        odds, total = thresholds / (1 - thresholds), card.weights.sum()
        helped, harmed = self._treated[0]
        benefit = (helped - odds * harmed) / total
        grains = card.weights * card.grain
        helped, harmed = self._treated[1]
        squares = helped * (1 - benefit) ** 2 + harmed * (odds + benefit) ** 2
        squares += np.maximum(grains.sum() - helped - harmed, 0) * benefit**2
        reach, prevalence = Z * np.sqrt(squares) / total, card.weights @ card.y / total
        return pd.DataFrame(
            {
                "threshold": thresholds,
                "net_benefit": benefit,
                "conf_low": benefit - reach,
                "conf_high": benefit + reach,
                "treat_all": prevalence - odds * (1 - prevalence),
                "treat_none": 0.0,
            }
        )

    def tidy(self) -> pd.DataFrame:
        """`threshold`, `net_benefit`, `conf_low`, `conf_high`, `treat_all` and `treat_none`."""
        return self._curve.copy()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.judged.notes

    def _is_clear(self) -> Mask:
        """Where score tests put the treated above the threshold's risk, and the rest below it."""
        card, risk = self.judged.widened, self.thresholds
        weights, grains = card.weights, card.weights * card.grain
        (helped, harmed), by_grain = self._treated
        excess = helped - risk * (helped + harmed)
        shortfall = excess - (weights @ card.y - risk * weights.sum())
        treated = np.add(*by_grain)
        sizes = np.array([treated, np.maximum(grains.sum() - treated, 0)])
        return (np.array([excess, shortfall]) > Z * np.sqrt(risk * (1 - risk) * sizes)).all(axis=0)

    def _longest_run(self, holds: Mask) -> str:
        edges = np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2)
        start, stop = edges[np.diff(edges).argmax()]
        ends = dict.fromkeys(map(_risk, self.thresholds[[start, stop - 1]]))
        where = f"thresholds from {' to '.join(ends)}" if len(ends) > 1 else "".join(ends)
        return where + ", and at some others" * (len(edges) > 1)

    @property
    def reading(self) -> str:
        """A sentence on the thresholds at which the model beats treating all and treating none."""
        curve = self._curve
        leads = (curve["net_benefit"] - curve["treat_all"].clip(lower=0) > _LEAST_GAIN).to_numpy()
        if not leads.any():
            return "At no threshold does the model beat both treating all and treating none."
        clear = leads & self._is_clear()
        verdict = f"clear at {self._longest_run(clear)}" if clear.any() else "nowhere clear"
        return (
            "The model is ahead of both treating all and treating none at "
            f"{self._longest_run(leads)}. Allowing for chance, its lead is {verdict}."
        )

    def table(self) -> Table:
        curve = self._curve
        if len(curve) > _MOST_ROWS:
            usual = curve[np.isin(curve["threshold"].round(9), _TABULATED)]
            is_usual = len(usual) > len(_TABULATED) // 2
            curve = usual if is_usual else curve.iloc[:: -(-len(curve) // _MOST_ROWS)]
        rows = []
        for threshold, *figures, _ in curve.itertuples(index=False):
            benefit, low, high, treat_all = (fixed(figure, 3) for figure in figures)
            rows.append(Row((_risk(threshold), benefit, f"{low} to {high}", treat_all, "0")))
        strategies = ("Model", "95% CI", "Treat all", "Treat none")
        return Table(
            self.judged.title("Decision curve"),
            (Header("Risk threshold"), *(Header(s, spanner="Net benefit") for s in strategies)),
            tuple(rows),
            self.judged.heading(),
            (
                "Net benefit is the share of true positives, less that of false ones times the "
                "odds of the threshold.",
                self.reading,
            ),
            self.notes,
        )

    def plot(self, kind: str = "net_benefit", ax: Any = None, *, label: str = "Model") -> Any:
        """Draw the curve. Pass the returned axes as `ax` to add another, each with its `label`."""
        from modelsel.display.charts.curves import decision_chart

        choice("kind", kind, ("net_benefit",))
        benefit = self._curve[["net_benefit", "conf_low", "conf_high"]].to_numpy().T
        treat_all, title = self._curve["treat_all"].to_numpy(), self.judged.title("Decision curve")
        return decision_chart(self.thresholds, benefit, treat_all, label, title=title, ax=ax)


def _risk(threshold: float) -> str:
    return f"{100 * threshold:.4g}%"


def decision_curve(
    fit: Any,
    probability: Any = None,
    *,
    data: Any = None,
    event: Any = None,
    thresholds: Any = None,
    horizon: float | None = None,
) -> DecisionCurve:
    """Net benefit against treating all and treating none. R counterpart: ``dcurves::dca``.

    Call it as ``decision_curve(fit, data)``, ``decision_curve(validation)`` or
    ``decision_curve(y, probability)``.

    Parameters
    ----------
    fit, probability, data, event, horizon
        As for `calibration`.
    thresholds : list of float, optional
        The risks from which one might treat. By default 1%, 2%, ..., 99%.

    Returns
    -------
    DecisionCurve
        The net benefit at each threshold, with its interval.

    Examples
    --------
    >>> import modelsel as ms
    >>> curve = ms.decision_curve([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.8], thresholds=[0.2])
    >>> curve.tidy()[["net_benefit", "treat_all"]].round(4).values.tolist()
    [[0.4375, 0.375]]
    """
    judged = rows_to_judge(fit, probability, data, event, "ms.decision_curve", horizon)
    judged.require_classes("ms.decision_curve")
    if judged.event is None or judged.scorecard.probability is None:
        raise ModelselError(
            Note(
                "A decision curve needs the probability of one event.",
                "use a model with two classes that gives probabilities, "
                "such as ms.glm with event=.",
            )
        )
    if thresholds is None:
        return DecisionCurve(judged, _USUAL)
    risks = [fraction("thresholds", each) for each in np.ravel(thresholds).tolist() or [None]]
    return DecisionCurve(judged, np.unique(risks))
