"""The options that say how the rows came about: weights, clusters and a subset."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.data.frames import check_settled, in_days
from modelsel.errors import ModelselError, choice
from modelsel.formula import Columns, Factor, left_side, parse
from modelsel.formula.expressions import sources
from modelsel.formula.parser import Parser
from modelsel.solvers.observations import Response

WEIGHT_TYPES = ("frequency", "sampling", "precision")
MOST_COUNTED = 10**9 - 1  # NumPy's limit for dealing counts into folds


class RowOptions(NamedTuple):
    """As a user gives them to any fitting function."""

    weights: Any = None
    weight_type: str | None = None
    cluster: Any = None
    robust: str | None = None
    subset: str | None = None

    @property
    def columns(self) -> list[str]:
        """Those that describe the rows, and so stay out of a formula's dot."""
        return [each for each in (self.weights, self.cluster) if isinstance(each, str)]


def per_row(argument: str, given: Any, frame: pd.DataFrame) -> pd.Series:
    """An argument that is a column's name or has a value for each row, in the frame's order."""
    if isinstance(given, str):
        names = list(map(str, frame.columns.tolist()))
        if given not in names:
            Columns.from_frame(frame, (given,))  # raises, with the nearest name
        return frame.iloc[:, names.index(given)]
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
    return given if isinstance(given, pd.Series) else pd.Series(given)


def read_weights(weights: Any, frame: pd.DataFrame) -> Floats:
    if weights is None:
        return np.ones(len(frame))
    check_settled(given := per_row("weights", weights, frame))
    given = in_days(given)
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
    wrong = (numbers < 0) | np.isinf(numbers) | (np.isnan(numbers) & given.notna().to_numpy())
    if wrong.any():
        raise ModelselError(
            f"weights holds {given[wrong].tolist()[0]!r}: give finite numbers of at least 0."
        )
    return numbers


def checked_weight_type(options: RowOptions, prior: Floats) -> str:
    if options.weight_type is None:
        return "precision"
    name = choice("weight_type", options.weight_type, WEIGHT_TYPES)
    if options.weights is None and name != "precision":
        raise ModelselError("weight_type= describes weights=: give those, or leave it out.")
    if name == "frequency" and len(wrong := prior[prior % 1 > 0]):
        raise ModelselError(
            f"Frequency weights count rows, so {wrong[0]:g} cannot be one: give whole numbers, or "
            'weight_type="sampling" if they are inverse probabilities.'
        )
    if name == "frequency" and np.nansum(prior) > MOST_COUNTED:
        raise ModelselError(f"The frequencies add up to more than {MOST_COUNTED:,}: check them.")
    return name


def require_weight_type(seen: Response, prior: Floats) -> None:
    """Refuse to guess what unequal weights mean, unless they are the trials of shares."""
    if np.ptp(prior) > 0 and not (seen.trials is not None and np.array_equal(seen.trials, prior)):
        raise ModelselError(
            "Weights can mean three things, with different standard errors. Give "
            'weight_type="frequency" if a row stands for so many identical rows, '
            'weight_type="sampling" for survey or inverse-probability weights, or '
            'weight_type="precision" for inverse variances, as in R.'
        )


def subset_columns(subset: str) -> set[str]:
    """Those that a condition reads, which new data need not have."""
    return set(sources(Parser(f"I({subset})", None).rest()))


def rows_inside(subset: Any, frame: pd.DataFrame) -> Ints:
    """The rows that meet a condition. As in R, one where it is missing does not."""
    if not isinstance(subset, str):
        raise ModelselError(
            f'subset must be a condition as text, such as "age >= 18", not {type(subset).__name__}.'
        )
    condition = parse(f"I({subset}) ~ 1", frame.columns)
    (met,) = left_side(condition, Columns.from_frame(frame, condition.response_variables))
    if not (isinstance(met, Factor) and set(met.levels) <= {"FALSE", "TRUE"}):
        raise ModelselError(
            f'subset={subset!r} is not true or false in each row: compare, as in "age >= 18".'
        )
    if not len(rows := np.flatnonzero(met.codes_in(("TRUE",)) == 0)):
        raise ModelselError(f"No row meets subset={subset!r}: check the condition.")
    return rows
