"""Whether a study was large enough for all of its candidates, by Riley's criteria."""

from dataclasses import replace
from typing import Any, NamedTuple

from modelsel.assess.judging.metric_names import figure, in_prose
from modelsel.assess.validation.result import Validation
from modelsel.clinic.sample_size import greatest_r2, r2_of, sample_size
from modelsel.core.fit import Fit
from modelsel.core.sample import prepare
from modelsel.display.numbers import count, percent, plural
from modelsel.interpretation.heading import unit

_USUAL_SHARE = 0.15  # of the greatest possible R²: a modest model's
_MOST_SHARE = 0.85  # near the slope of 0.9, the criteria have no answer


class Adequacy(NamedTuple):
    """`needed` has a size under each assumption about the model's skill, the best founded last."""

    evidence: str
    parameters: int
    n: int
    unit: str
    needed: dict[str, int]

    @classmethod
    def of(cls, fit: Fit, internal: Validation | None) -> "Adequacy":
        task, steps = fit.require_study("It").task, fit.procedure.steps
        layout = task.encoding.layout
        if steps.on_columns:  # Cutting into groups adds parameters.
            layout = prepare(replace(steps, on_sample=()), task, None, fit.seed).layout
        parameters = 0 if steps.learned else len(layout.names) * fit.model.slots.equations
        scarce, counted = fit.kind.scarcest(fit.cohort.class_sizes, fit.nobs)
        n, needed = sum(fit.cohort.class_sizes) or fit.nobs, {}
        if parameters and (outcome := _outcome(fit)):
            for assumption, r2 in _skills(outcome, internal).items():
                needed[assumption] = sample_size(parameters=parameters, r2=r2, **outcome).n
        rows = "trials" if "Trials" in fit.kind.tallied else unit(fit)
        return cls(f"{count(scarce)} {counted.format(rows=unit(fit))}", parameters, n, rows, needed)

    def describe(self) -> str:
        if not self.parameters:
            return f"There were {self.evidence}, and no candidate term to estimate."
        counted = (
            f"There were {self.evidence} for {plural(self.parameters, 'candidate parameter')}. "
            "Every parameter that was considered counts, chosen or not; intercepts do not."
        )
        if not self.needed:
            return f"{counted} Riley's criteria for the sample size do not cover this outcome."
        sizes = "; or ".join(f"{count(n)} {assumption}" for assumption, n in self.needed.items())
        return (
            f"{counted} The study had {count(self.n)} {self.unit}. Riley's criteria for the sample "
            f"size, which take them to be independent, ask for {sizes}."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"Riley's criteria ask for {count(n)} {self.unit} {assumption}, and there were "
            f"{count(self.n)}, so overfitting or imprecise predictions are likely."
            for assumption, n in list(self.needed.items())[-1:]
            if n > self.n
        )


def _outcome(fit: Fit) -> dict[str, Any]:
    """As `sample_size` takes it. The units of a mean or a time do not change the size."""
    sizes = fit.cohort.class_sizes
    if fit.outcome.follow_up:
        return {"rate": sizes[1] / sum(sizes), "horizon": 1, "follow_up": 1}
    if len(sizes) == 2 and not fit.cohort.n_sets:
        return {"prevalence": sizes[1] / sum(sizes)}
    return {"mean": 1, "sd": 1} if fit.kind.tallied == ("Rows",) and not sizes else {}


def _skills(outcome: dict[str, Any], internal: Validation | None) -> dict[str, float]:
    """Cox and Snell's R², under each assumption."""
    most = greatest_r2(outcome.get("prevalence"), outcome.get("rate"))
    usual = f"if the model's R² is {percent(_USUAL_SHARE, 0)} of the greatest possible"
    found = {usual: _USUAL_SHARE * most}
    name, null = ("auc", 0.5) if "prevalence" in outcome else ("r2", 0.0)
    if internal and name in internal.estimates and internal.estimates[name].conf_low > null:
        value = min(internal.estimates[name].estimate, 0.999)
        r2 = r2_of(value, outcome["prevalence"]) if name == "auc" else value
        at = f"at the validated {in_prose(name)} of {figure(name, value)}"
        found[at] = min(r2, _MOST_SHARE * most)
    return found
