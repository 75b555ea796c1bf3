"""From whatever a user gives as `prepare=` to steps."""

import inspect
from typing import Any

from modelsel.core.sample import ColumnStep, SampleStep, Steps
from modelsel.errors import ModelselError
from modelsel.prep.sklearn_steps import sklearn_steps


def as_steps(prepare: Any) -> Steps:
    given = prepare if isinstance(prepare, list | tuple) else [prepare]
    steps = [step for each in given for step in sklearn_steps(each) if step is not None]
    for step in steps:
        if inspect.isroutine(step) or isinstance(step, type):
            raise ModelselError(f"The step {step.__name__} must be called: add () after it.")
        if not isinstance(step, ColumnStep | SampleStep):
            raise ModelselError(
                f"{step!r} is not a preparation step: write, for example, "
                "prepare=[ms.prep.impute(), ms.prep.scale()]."
            )
    on_columns = tuple(step for step in steps if isinstance(step, ColumnStep))
    return Steps(on_columns, tuple(step for step in steps if isinstance(step, SampleStep)))
