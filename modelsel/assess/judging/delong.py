"""DeLong's test of two AUCs."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from modelsel.assess.judging.groups import joined
from modelsel.assess.judging.judged_rows import JudgedRows
from modelsel.assess.judging.metric_names import figure, limits
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import p_value, plural
from modelsel.errors import ModelselError
from modelsel.metrics.intervals import Interval, MetricEstimate
from modelsel.metrics.measures import area, estimate
from modelsel.metrics.scorecard import Scorecard


@dataclass(frozen=True, repr=False, eq=False)
class RocTest(Result):
    """Two AUCs, and the first less the second.

    Attributes
    ----------
    aucs
        The two areas.
    difference, ci
        The first less the second, and its 95% limits.
    statistic, p_value
        DeLong's test of no difference.
    paired
        Whether the curves were taken to be of the same rows.
    """

    aucs: tuple[float, float]
    difference: float
    ci: tuple[float, float]
    statistic: float
    p_value: float
    paired: bool
    notes: tuple[str, ...]

    def tidy(self) -> pd.DataFrame:
        """One row: `auc_1`, `auc_2`, `difference`, its limits, `statistic` and `p_value`."""
        names = ["auc_1", "auc_2", "difference", "conf_low", "conf_high", "statistic", "p_value"]
        row = (*self.aucs, self.difference, *self.ci, self.statistic, self.p_value)
        return pd.DataFrame([row], columns=names)

    def table(self) -> Table:
        cells = [figure("auc", value) for value in (*self.aucs, self.difference)]
        cells += [limits("auc", Interval(self.difference, *self.ci)), p_value(self.p_value)]
        return Table(
            "DeLong's test of two ROC curves",
            tuple(map(Header, ("First AUC", "Second AUC", "Difference", "95% CI", "p"))),
            (Row(tuple(cells)),),
            ("Paired: the same rows" if self.paired else "Unpaired: different rows",),
            notes=self.notes,
        )


def delong_test(first: JudgedRows, second: JudgedRows, paired: bool | None) -> RocTest:
    if first.is_resampled or second.is_resampled:
        raise ModelselError(
            "DeLong's test does not hold for resampled predictions: use ms.compare on the fits."
        )
    pair = None if paired is False else _same_rows(first, second, insist=bool(paired))
    one, two = (estimate(each, area(each)) for each in pair or (first.scorecard, second.scorecard))
    gap = one - two if pair else _unpaired(one, two)
    notes = []
    if pair and len(pair[0].y) < max(len(first.scorecard.y), len(second.scorecard.y)):
        notes.append(
            f"Both AUCs are for the {plural(pair[0].n_rows, 'row')} that the curves share."
        )
    if groups := first.groups or second.groups:
        notes.append(f"The test allows for the clusters{groups.name and ' of '}{groups.name}.")
    if "apparent" in (first.setting, second.setting):
        notes.append(
            "On training rows the test favours the larger model, and is unreliable for nested "
            "ones: use new rows, or ms.compare."
        )
    _, low, high = gap.interval()
    with np.errstate(divide="ignore"):
        statistic = float(np.divide(gap.value, gap.std_error)) if gap.value else 0.0
    aucs = one.value, two.value
    return RocTest(aucs, gap.value, (low, high), statistic, gap.p_value, bool(pair), tuple(notes))


def _unpaired(one: MetricEstimate, two: MetricEstimate) -> MetricEstimate:
    """With Welch's degrees of freedom, as in pROC."""
    errors = np.array([one.std_error, two.std_error])
    weight = (errors**4 / [one.size - 1, two.size - 1]).sum()
    df = (errors @ errors) ** 2 / weight if weight else np.inf
    return MetricEstimate(one.value - two.value, errors, one.size + two.size, df)


def _clustered_alike(one: Scorecard, two: Scorecard) -> tuple[Scorecard, Scorecard]:
    """Rows that either curve takes to be dependent are so for both."""
    known = [card.clusters for card in (one, two) if card.clusters is not None]
    clusters = joined(known) if known else None
    return replace(one, clusters=clusters), replace(two, clusters=clusters)


def _same_rows(
    first: JudgedRows, second: JudgedRows, insist: bool
) -> tuple[Scorecard, Scorecard] | None:
    """Both scorecards on the rows that they share, if these have the same labels and outcomes."""
    one, two = first.scorecard, second.scorecard
    labels = [each.index[each.scorecard.rows] for each in (first, second)]
    candidates = [(one, two)] if labels[0].equals(labels[1]) else []
    if not candidates and labels[0].is_unique and labels[1].is_unique:
        found = labels[1].get_indexer(labels[0])
        # A few rows in common do not make a paired study.
        if 2 * (found >= 0).sum() > min(map(len, labels)):
            candidates.append((one.take(found >= 0), two.take(found[found >= 0])))
    if insist or "given" in (first.setting, second.setting):  # A list has positions, not labels.
        candidates.append((one, two))
    for a, b in candidates:
        if np.array_equal(a.y, b.y):
            if not np.array_equal(a.weights, b.weights):
                raise ModelselError(
                    "The curves have the same rows but different weights: give both fits the same "
                    "weights, or compare ms.roc(y, score) of their predictions."
                )
            return _clustered_alike(a, b)
    if insist:
        raise ModelselError("A paired test needs the same rows, outcomes and event in both curves.")
    return None
