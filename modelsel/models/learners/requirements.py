"""What the fits without coefficients share."""

from typing import Any

from modelsel.core.study import Study
from modelsel.errors import ModelselError, checks_options
from modelsel.interpretation.table import INTERVAL_OPTIONS

checks_table_options = checks_options(
    "This table", "per", *INTERVAL_OPTIONS, cure="The model has no coefficients: leave it out."
)


def study_for(method: str, formula: str, data: Any, *, classes: bool, **options: Any) -> Study:
    """A study with predictors and one outcome a row. With `classes`, numbers are classes."""
    if classes and options.get("family") is None and options["event"] is None:
        as_classes: dict[str, Any] = options | {"family": "multinomial"}
        study = Study.of(formula, data, **as_classes)
        if len(study.task.outcome.classes) == 2:
            study = Study.of(formula, data, **options)
    else:
        study = Study.of(formula, data, **options)
    study.task.kind.require("learners", method)
    if study.formula.offsets:
        raise ModelselError(f"{method} cannot use offset(): enter its variable as a predictor.")
    if not study.task.encoding.layout.terms:
        raise ModelselError(f"{method} needs a predictor that varies: add one to the formula.")
    return study
