"""A report's account of one validation, or of several side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from modelsel.assess.judging.calibration import calibration
from modelsel.assess.judging.decision_curve import decision_curve
from modelsel.assess.judging.metric_names import figure, with_limits
from modelsel.assess.judging.roc import roc
from modelsel.assess.validation.result import Validation
from modelsel.reporting.report.blocks import Drawer, attempt
from modelsel.reporting.report.document import Block, Figure
from modelsel.reporting.validations import performance_table


def performance(validations: Mapping[str, Validation], figure: Drawer) -> list[Block]:
    if len(validations) == 1:
        (checked,) = validations.values()
        return [replace(checked.table(), footer=()), *_Account(checked, "", figure).blocks()]
    each = (_Account(checked, name, figure).blocks() for name, checked in validations.items())
    return [performance_table(validations), *(block for blocks in each for block in blocks)]


@dataclass(frozen=True)
class _Account:
    """The reading and the curves of a validation, which has a `name` if there are several."""

    checked: Validation
    name: str
    figure: Drawer

    def blocks(self) -> list[Block]:
        fit = self.checked.fit
        has_classes = fit.kind.gives_risks or fit.outcome.follow_up
        blocks: list[Block] = [f"{self.name}: " * bool(self.name) + self.checked.reading]
        if has_classes:
            blocks += attempt("ROC curve", self._roc)
        blocks += attempt("calibration curve", self._calibration)
        if has_classes:
            blocks += attempt("decision curve", self._net_benefit)
        if self.checked.centres is not None:
            blocks += attempt("account of each group", self._by_group)
        return blocks

    @property
    def _where(self) -> str:
        where = "in held-out data" if self.checked.scheme else "in new data"
        where = "in the training data" if self.checked.held_out.setting == "apparent" else where
        each = ", for each class against the rest" * self.checked.fit.kind.has_many_classes
        return where + f" ({self.name})" * bool(self.name) + each

    def _by_group(self) -> list[Block]:
        groups = self.checked.by_group
        caption = (
            "Performance in each group, with 95% confidence intervals. The diamond is the pooled "
            "value, and the last line is the 95% prediction interval for a new group."
        )
        alt = f"Forest plot of the table above. {groups.reading}"
        return [groups.table(), self.figure(groups.plot(), caption, alt)]

    def _roc(self) -> Figure:
        curve = roc(self.checked)
        area = with_limits("auc", self.checked.estimates["auc"])
        return self.figure(
            curve.plot(),
            f"Discrimination {self._where}. The diagonal is a model with no information.",
            f"ROC curve of sensitivity against one minus specificity. The AUC is {area}.",
        )

    def _calibration(self) -> Figure:
        curve = calibration(self.checked)
        slope = figure("slope", curve.slope) or "undefined"
        where = "corrected for optimism" if self.checked.held_out.optimism else self._where
        return self.figure(
            curve.plot(),
            f"Calibration {where}. On the diagonal, predictions equal what is observed.",
            f"Smooth curve of observed against predicted values. The slope is {slope}.",
        )

    def _net_benefit(self) -> list[Block]:
        self.checked.fit.kind.require("net_benefit")
        curve = decision_curve(self.checked)
        caption = f"Net benefit {self._where}, against treating all and treating none."
        alt = f"Decision curve of net benefit by risk threshold. {curve.reading}"
        return [self.figure(curve.plot(), caption, alt), replace(curve.table(), notes=())]
