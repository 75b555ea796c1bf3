"""What a report says of multiple imputation: the method, and what it changed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from modelsel.core.fit import Fit
from modelsel.display import Table
from modelsel.display.numbers import count, percent
from modelsel.errors import ModelselError, listing
from modelsel.interpretation.heading import unit
from modelsel.interpretation.steps import Per
from modelsel.models.glm.crude import complete_case_fit
from modelsel.models.glm.fit import LinearFit
from modelsel.reporting.tables import side_by_side


def imputation_method(fit: Fit) -> Iterator[str]:
    """Sentences for the methods paragraph."""
    imputer, m = fit.procedure.steps.imputer, fit.cohort.imputations
    if not imputer or m == 1:
        return
    yield f"Assuming that values were missing at random, we used {m} imputations."
    if imputed := fit.study and fit.study.task.imputed:
        yield from imputed.methods
    if fit.method.selects:
        yield "One model was chosen, on all of the imputations together."
    if isinstance(fit, LinearFit):
        yield "Estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom."
    yield "To predict, a missing value is filled from the other predictors, without the outcome."


def missing_information(fit: LinearFit) -> str:
    found = fit.tidy(ci="wald")
    found = found[(found["term"] != "(Intercept)") & np.isfinite(found["fmi"])]
    if found.empty:
        raise ModelselError("The model has no finite effect.")
    top = found.loc[found["fmi"].idxmax()]
    others = f", and at least {percent(found['fmi'].min(), 0)}" * (len(found) > 1)
    worst = listing(fit.cohort.labels.get(x, x) for x in fit.model.sources_of([top["term"]]))
    return (
        f"The share of information that was missing was {'at most ' * bool(others)}"
        f"{percent(top['fmi'], 0)}, for {worst or top['term']}{others}."
    )


def beside_complete_cases(fit: LinearFit, per: Per) -> Table:
    complete = complete_case_fit(fit)
    both = side_by_side.table({"Imputed": fit, "Complete cases": complete}, per=per).table()
    said = (
        f"Complete cases: the same terms, in the {count(complete.nobs)} {unit(fit)} that have "
        "them all. If whether a value is missing depends on the outcome, these are biased."
    )
    said += " Their intervals ignore the choice of terms." * fit.method.selects
    title = "Imputed and complete-case estimates"
    return replace(both, title=title, footer=(said, *both.footer), notes=())
