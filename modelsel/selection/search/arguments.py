"""The checks that `step` and `subsets` share."""

from typing import Any

from modelsel.core.fit import Fit
from modelsel.core.row_options import RowOptions
from modelsel.core.study import Study
from modelsel.errors import ModelselError, listing
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.learner import GlmLearner
from modelsel.prep.steps import as_steps


def study_to_search(
    formula: Any, data: Any, rows: RowOptions, prepare: Any, **options: Any
) -> Study:
    """The study of a formula and data, or of the fitted model that stands in for both."""
    if not isinstance(formula, Fit):
        if data is None and isinstance(formula, str):
            raise ModelselError("The formula needs its data: give a data frame after it.")
        return Study.of(formula, data, rows, steps=as_steps(prepare), **options).for_search()
    if not isinstance(formula, LinearFit) or not isinstance(formula.procedure.learner, GlmLearner):
        raise ModelselError(
            "Only a result of ms.lm or ms.glm can stand in for the formula and data: "
            "give the formula that lists the candidates, and the data."
        )
    if formula.statistics.is_firth:
        raise ModelselError(
            "Firth's penalty differs between models, so their criteria cannot be compared: "
            "search without firth=True, then fit the chosen formula with it."
        )
    given = [
        f"{name}="
        for name, value in {"data": data, **options, **rows._asdict(), "prepare": prepare}.items()
        if value is not None and not (isinstance(value, tuple) and not value)
    ]
    if given:
        raise ModelselError(
            f"A fitted model brings its own data and settings: leave out {listing(given)}, "
            "or give a formula in place of the model."
        )
    if formula.study is None:
        raise ModelselError(
            "A search needs the training rows, which a saved model does not hold: "
            "give the formula and the data."
        )
    return formula.study.for_search()
