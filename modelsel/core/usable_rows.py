"""Which of a frame's rows a fit can use, and what to blame where too few are left."""

from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.sample import Steps
from modelsel.errors import ModelselError, listing
from modelsel.formula import Column, Columns, Factor, Formula, incomplete_rows
from modelsel.formula.factors import gaps


class UsableRows(NamedTuple):
    """Their positions, how many others are incomplete, and each column's count of gaps."""

    rows: Ints
    n_incomplete: int
    missing: dict[str, int]

    @classmethod
    def of(
        cls,
        formula: Formula,
        columns: Columns,
        left: tuple[Column, ...],
        steps: Steps,
        prior: Floats,
        counts: Floats | None,
        groupless: Mask | None,
    ) -> "UsableRows":
        """`counts` are any frequencies. `groupless` rows lack the group of their random effects."""
        incomplete = response_gaps(left) | np.isnan(prior) | _unusable(formula, columns, steps)
        may_have_gaps = incomplete.any() or steps or formula.tested_for_gaps
        tallies = ((x, _tally(gaps(columns[x]), counts)) for x in columns.names if may_have_gaps)
        missing = {name: n for name, n in tallies if n}
        if formula.random and groupless is not None and groupless.any():
            incomplete |= groupless
            missing[formula.random.group] = _tally(groupless, counts)
        rows = np.flatnonzero(~incomplete & (prior > 0))
        if not len(rows):
            raise _no_rows(missing, _tally(np.ones(len(prior), bool), counts))
        if missing and len(left) == 1:
            _check_still_varies(formula, left[0], rows, missing)
        return cls(rows, _tally(incomplete, counts), missing)


def response_gaps(values: tuple[Column, ...]) -> Mask:
    return np.logical_or.reduce([gaps(part) for part in values])


def _unusable(formula: Formula, columns: Columns, steps: Steps) -> Mask:
    """The rows that will lack a predictor or an offset, even after the `steps`."""
    if steps.learned:
        x, offset = steps.learned.design(columns)
        return np.isnan(x.sum(axis=1) + (0 if offset is None else offset))
    if not steps.fills_gaps:
        return incomplete_rows(formula, columns)
    formula.check_fillable()
    # Filling cannot mend a gap that the formula makes, such as cut() outside its breaks.
    return incomplete_rows(formula, columns) & ~columns.missing(formula.predictors)


def _tally(marks: Mask, counts: Floats | None) -> int:
    return int(marks.sum() if counts is None else counts @ marks)


def _no_rows(missing: dict[str, int], n_rows: int) -> ModelselError:
    empty = [name for name, count in missing.items() if count == n_rows]
    if empty:
        return ModelselError(
            f"Every value of {listing(map(repr, empty))} is missing: "
            "leave it out of the formula, or check how the data was read."
        )
    if not missing:
        return ModelselError("No row is left to fit: every row has a weight that is 0 or missing.")
    return too_gappy("No row is complete", missing)


def _check_still_varies(
    formula: Formula, outcome: Column, rows: Ints, missing: dict[str, int]
) -> None:
    """Blame the predictors' gaps, if they are why the outcome has one value."""
    known = ~gaps(outcome)
    y = outcome.codes if isinstance(outcome, Factor) else outcome
    gappy = {name: missing[name] for name in formula.required if name in missing}
    if gappy and np.ptp(y[rows]) == 0 < np.ptp(y[known]):
        problem = f"The outcome {formula.response_label!r} is the same in every complete row"
        raise too_gappy(problem, gappy)


def too_gappy(problem: str, missing: dict[str, int], more: str = "") -> ModelselError:
    worst = sorted(missing, key=lambda name: -missing[name])[:3]
    return ModelselError(
        f"{problem}, and most gaps are in {listing(map(repr, worst))}: "
        f"leave such columns out of the formula, or give prepare=[ms.prep.impute()].{more}"
    )
