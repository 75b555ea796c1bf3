"""From whatever a user gives as `prepare=` to steps."""

import inspect
from typing import Any

from modelsel.core.sample import ColumnStep, Imputer, SampleStep, Steps
from modelsel.errors import ModelselError
from modelsel.prep.balancing import SklearnSampler
from modelsel.prep.sklearn_steps import SklearnImputer, SklearnTransformer, name_of, seeded


def as_steps(prepare: Any) -> Steps:
    given = prepare if isinstance(prepare, list | tuple) else [prepare]
    steps = [step for each in given for step in _stages(each) if step is not None]
    for step in steps:
        if inspect.isroutine(step) or isinstance(step, type):
            raise ModelselError(f"The step {step.__name__} must be called: add () after it.")
        if not isinstance(step, Imputer | ColumnStep | SampleStep):
            raise ModelselError(
                f"{step!r} is not a preparation step: write, for example, "
                "prepare=[ms.prep.impute(), ms.prep.scale()]."
            )
    on_columns = tuple(step for step in steps if isinstance(step, ColumnStep))
    imputers = [step for step in steps if isinstance(step, Imputer)]
    if imputers and len(imputers) + sum(step.fills_gaps for step in on_columns) > 1:
        raise ModelselError("Multiple imputation fills every gap: leave out the other imputation.")
    on_sample = tuple(step for step in steps if isinstance(step, SampleStep))
    return Steps(on_columns, on_sample, imputers[0] if imputers else None)


def _stages(given: Any) -> list[Any]:
    """A scikit-learn object as steps, one for each stage of a pipeline; anything else as it is."""
    if isinstance(given, type) or not hasattr(given, "__sklearn_tags__"):
        return [given]
    if hasattr(given, "steps"):
        stages = [stage for _, stage in given.steps if stage != "passthrough"]
        return [step for stage in stages for step in _stages(stage)]
    if hasattr(given, "fit_resample"):
        return [SklearnSampler(seeded(given))]
    if "Imputer" in type(given).__name__:
        return [SklearnImputer(seeded(given), name_of(given))]
    return [SklearnTransformer(seeded(given)) if hasattr(given, "transform") else given]
