"""From a user's formula and frame to arrays: the usable rows, the outcome and the levels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.sample import Steps
from modelsel.core.task import Task
from modelsel.data.frames import as_frame, labels_of
from modelsel.errors import ModelselError, listing
from modelsel.formula import (
    Column,
    Columns,
    Factor,
    Formula,
    incomplete_rows,
    learn_encoding,
    left_side,
    parse,
)
from modelsel.formula.factors import gaps
from modelsel.outcomes.deciding import decide_outcome
from modelsel.outcomes.kind import Kind
from modelsel.outcomes.table import kind_of
from modelsel.solvers.observations import Response


@dataclass(frozen=True)
class Cohort:
    """The counts that describe a fit's rows. It holds no row itself.

    `missing` counts gaps by column, `class_sizes` follows the outcome's classes (non-events and
    events, for counted trials), and `weights` is the weight column's name: "" for an array.
    """

    n_rows: int
    nobs: int
    n_incomplete: int
    missing: dict[str, int]
    class_sizes: tuple[int, ...]
    weights: str | None
    labels: dict[str, str]
    notes: tuple[str, ...]

    @property
    def n_weightless(self) -> int:
        return self.n_rows - self.nobs - self.n_incomplete


@dataclass(frozen=True, eq=False)
class Study:
    """A formula applied to a frame. Later edits to the user's frame do not reach it."""

    formula: Formula
    steps: Steps
    task: Task
    cohort: Cohort
    frame: pd.DataFrame

    @classmethod
    def of(
        cls,
        formula: str,
        data: Any,
        *,
        family: Any = None,
        link: Any = None,
        event: Any = None,
        weights: Any = None,
        steps: Steps | None = None,
    ) -> "Study":
        if not isinstance(formula, str):
            raise ModelselError(
                f'The formula comes first, as text such as "y ~ x", not {type(formula).__name__}.'
            )
        frame, steps = as_frame(data).copy(deep=False), steps or Steps()
        named = weights if isinstance(weights, str) else None
        parsed = parse(formula, frame.columns, exclude=(named,) if named else ())
        used = tuple(dict.fromkeys((*parsed.response_variables, *parsed.predictors)))
        columns = Columns.from_frame(frame, used)
        prior = read_weights(weights, frame)
        values = left_side(parsed, columns)

        incomplete = response_gaps(values) | np.isnan(prior)
        if steps.fills_gaps:
            # Filling cannot mend a gap that the formula makes, such as cut() outside its breaks.
            incomplete |= incomplete_rows(parsed, columns) & ~columns.missing(parsed.predictors)
        else:
            incomplete |= incomplete_rows(parsed, columns)
        missing = _count_gaps(columns, used) if incomplete.any() or steps else {}
        rows: Ints = np.flatnonzero(~incomplete & (prior > 0))
        if not len(rows):
            raise _no_rows(missing, len(frame))
        if missing and len(values) == 1:
            _check_still_varies(parsed, values[0], rows, missing)
        outcome = decide_outcome(parsed, _take(values, rows), family=family, link=link, event=event)
        kind = kind_of(outcome)
        seen, rows = observe(kind, values, prior, rows)
        usable = np.zeros(len(frame), dtype=bool)
        usable[rows] = True
        encoding = learn_encoding(parsed, columns, None if usable.all() else usable)
        if parsed.offsets:
            kind.require("offset")
        task = Task(outcome, encoding, columns, seen.spread(rows, len(frame)), rows)
        reader_notes = frame.attrs.get("column_notes", {})
        cohort = Cohort(
            n_rows=len(frame),
            nobs=len(rows),
            n_incomplete=int(incomplete.sum()),
            missing=missing,
            class_sizes=kind.class_sizes(seen),
            weights=None if weights is None else named or "",
            labels={name: text for name, text in labels_of(frame).items() if name in columns},
            notes=(
                *(text for name, text in reader_notes.items() if name in columns),
                *encoding.notes,
            ),
        )
        return cls(parsed, steps, task, cohort, frame)

    def grouped(self, groups: Any) -> Task:
        """The task, with rows tied together by a column name or by a label for each row."""
        codes = pd.factorize(per_row("groups", groups, self.frame))[0]
        if (codes[self.task.rows] < 0).any():
            raise ModelselError("groups is missing for some rows: give every row a group.")
        return replace(self.task, groups=codes)


def per_row(argument: str, given: Any, frame: pd.DataFrame) -> pd.Series:
    """An argument that is a column's name or has a value for each row, in the frame's order."""
    if isinstance(given, str):
        names = {str(name): name for name in frame.columns}
        if given not in names:
            Columns.from_frame(frame, (given,))  # raises, with the nearest name
        return frame[[names[given]]].iloc[:, 0]
    if isinstance(given, pd.Series) and not given.index.equals(frame.index):
        if not (given.index.is_unique and frame.index.isin(given.index).all()):
            raise ModelselError(
                f"The index of {argument} does not match the data's: align them, "
                "or pass .to_numpy() to match by position."
            )
        return given.reindex(frame.index)
    if np.ndim(given) != 1 or len(given) != len(frame):
        raise ModelselError(
            f"{argument} must name a column, or have one value for each of the {len(frame):,} rows."
        )
    return pd.Series(given)


def read_weights(weights: Any, frame: pd.DataFrame) -> Floats:
    if weights is None:
        return np.ones(len(frame))
    given = per_row("weights", weights, frame)
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
    wrong = (numbers < 0) | np.isinf(numbers) | (np.isnan(numbers) & given.notna().to_numpy())
    if wrong.any():
        raise ModelselError(
            f"weights holds {given[wrong].tolist()[0]!r}: give finite numbers of at least 0."
        )
    return numbers


def response_gaps(values: tuple[Column, ...]) -> Mask:
    return gaps(values[0]) | gaps(values[-1])


def observe(
    kind: Kind, left: tuple[Column, ...], prior: Floats, rows: Ints
) -> tuple[Response, Ints]:
    """The response of those of `rows` that have any trials, and their positions."""
    seen = kind.encode(_take(left, rows), prior[rows])
    counts = seen.weights > 0
    return (seen, rows) if counts.all() else (seen.take(counts), rows[counts])


def _take(values: tuple[Column, ...], rows: Ints) -> tuple[Column, ...]:
    return tuple(part.take(rows) for part in values)


def _count_gaps(columns: Columns, names: tuple[str, ...]) -> dict[str, int]:
    counts = {name: int(gaps(columns[name]).sum()) for name in names}
    return {name: count for name, count in counts.items() if count}


def _no_rows(missing: dict[str, int], n_rows: int) -> ModelselError:
    empty = [name for name, count in missing.items() if count == n_rows]
    if empty:
        return ModelselError(
            f"Every value of {listing(map(repr, empty))} is missing: "
            "leave it out of the formula, or check how the data was read."
        )
    if not missing:
        return ModelselError("No row is left to fit: every row has a weight that is 0 or missing.")
    return _too_gappy("No row is complete", missing)


def _check_still_varies(
    formula: Formula, outcome: Column, rows: Ints, missing: dict[str, int]
) -> None:
    """Blame the predictors' gaps, if they are why the outcome has one value."""
    known = ~gaps(outcome)
    y = outcome.codes if isinstance(outcome, Factor) else outcome
    gappy = {name: missing[name] for name in formula.predictors if name in missing}
    if gappy and np.ptp(y[rows]) == 0 < np.ptp(y[known]):
        problem = f"The outcome {formula.response_label!r} is the same in every complete row"
        raise _too_gappy(problem, gappy)


def _too_gappy(problem: str, missing: dict[str, int]) -> ModelselError:
    worst = sorted(missing, key=lambda name: -missing[name])[:3]
    return ModelselError(
        f"{problem}, and most gaps are in {listing(map(repr, worst))}: "
        "leave such columns out of the formula, or give prepare=[ms.prep.impute()]."
    )
