"""Outcomes and predictions that a user passes as lists, arrays or Series."""

from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.assess.judging.judged_rows import JudgedRows, rows_of_result
from modelsel.data.file_notes import zero_and_one
from modelsel.data.frames import as_column, check_settled, in_days, labels_of
from modelsel.errors import ModelselError, listing
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.deciding import MOST_CLASSES, choose_event
from modelsel.outcomes.outcome import distinct_values


def fit_or_outcomes(fit: Any, y: Any) -> Any:
    """The first argument, which has a name for each of its two meanings."""
    if fit is not None and y is not None:
        raise ModelselError("Give a fit or the outcomes y=, not both.")
    return y if fit is None else fit


def rows_to_judge(
    given: Any,
    second: Any,
    data: Any,
    event: Any,
    function: str,
    horizon: Any = None,
    *,
    is_risk: bool = True,
) -> JudgedRows:
    """The rows of ``function(fit, data)`` or ``function(y, score)``."""
    found = rows_of_result(given, second, data, event, function, horizon)
    if found is not None:
        return found
    name = "probability" if is_risk else "score"
    y, said = aligned(given, second, function, name)
    codes, values = classes_in(y)
    if isinstance(said, pd.DataFrame):
        codes, classes, score = _by_column(y, codes, values, said, event)
    else:
        codes, classes = with_event_last(y, codes, values, event)
        score = numbers(said if is_risk else _ranked(said), name)
    if is_risk and ((score < 0) | (score > 1)).any():
        raise ModelselError(
            f"probability holds {score[(score < 0) | (score > 1)][0]:g}: give probabilities "
            "between 0 and 1, not percentages or log odds."
        )
    risks = {"probability": score} if is_risk else {}
    return rows_of_arrays(y, codes, classes, score=score, **risks)


def rows_of_arrays(
    y: pd.Series, codes: Ints, classes: tuple[Any, ...], /, **said: Any
) -> JudgedRows:
    """The rows that have both an outcome and a prediction."""
    gaps = np.isnan(next(iter(said.values())))
    usable = (codes >= 0) & ~(gaps if gaps.ndim == 1 else gaps.any(axis=1))
    rows = np.flatnonzero(usable)
    nobs = len(rows)
    if not nobs:
        raise ModelselError("No row has both an outcome and a prediction: check for gaps.")
    if nobs < len(y):
        codes, said = codes[rows], {name: values[rows] for name, values in said.items()}
    ones = np.broadcast_to(1.0, nobs)
    card = Scorecard(codes.astype(float), ones, ones, rows, **said)
    name, n_dropped = label_of(y), len(y) - nobs
    shown = labels_of(y.iloc[:0].to_frame()).get(name, "")
    return JudgedRows(card, name, classes, "given", y.index, nobs, n_dropped, shown=shown)


def aligned(y: Any, said: Any, function: str, name: str) -> tuple[pd.Series, Any]:
    """Both as pandas objects, row for row. Two that have an index are matched by it."""
    if said is None or np.ndim(y) == 0:
        raise ModelselError(
            f"{function} needs a fit, or outcomes and predictions: "
            f"call {function}(fit) or {function}(y, {name})."
        )
    has_indexes = all(isinstance(each, pd.Series | pd.DataFrame) for each in (y, said))
    y = _series(y, "y")
    if not (isinstance(said, pd.DataFrame) and said.shape[1] > 1 and name != "predicted"):
        said = _series(said, name)
    if has_indexes and not y.index.equals(said.index):
        small, large = sorted((y.index, said.index), key=len)
        if not (small.is_unique and large.is_unique and small.isin(large).all()):
            raise ModelselError(
                f"The indexes of y and {name} do not match: align them, or pass .to_numpy() to "
                "match by position."
            )
        return y, said.reindex(y.index)
    if len(y) != len(said):
        raise ModelselError(
            f"y has {len(y):,} values but {name} has {len(said):,}: give one for each row."
        )
    return y, said


def _series(values: Any, name: str) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if (column := as_column(values)) is not None:
        return column
    if not isinstance(values, list | tuple | pd.api.extensions.ExtensionArray):
        values = np.asarray(values)
        values = values[:, 0] if values.shape[1:] == (1,) else values
    if getattr(values, "ndim", 1) != 1 or (len(values) and np.ndim(values[0])):
        raise ModelselError(
            f"{name} must hold one value for each row. Scores for several classes go in a data "
            "frame with a column named for each."
        )
    return pd.Series(values, copy=False)


def label_of(y: pd.Series) -> str:
    return "y" if y.name is None else str(y.name)


def _ranked(scores: pd.Series) -> pd.Series:
    """An ordered rating in words counts its levels from 1, as in pROC."""
    check_settled(scores)
    dtype = scores.dtype
    if (
        isinstance(dtype, pd.CategoricalDtype)
        and dtype.ordered
        and dtype.categories.dtype.kind == "O"
    ):
        return (scores.cat.codes + 1).mask(scores.isna())
    return in_days(scores)


def numbers(values: pd.Series, name: str) -> Floats:
    if values.dtype == np.float64:
        return values.to_numpy()
    converted = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := np.isnan(converted) & values.notna().to_numpy()).any():
        raise ModelselError(f"{name} holds {values[wrong].iloc[0]!r}: it must hold numbers.")
    return converted


def classes_in(values: pd.Series, name: str = "y") -> tuple[Ints, tuple[Any, ...]]:
    """Each value's position among the classes, or -1 for a gap, and the classes in order."""
    if values.dtype == float and len(values) and not values.hasnans:  # Hashing these is slow.
        classes, codes = distinct_values(values.to_numpy())
        if len(classes) <= MOST_CLASSES:
            return codes, classes
    codes, found = pd.factorize(values, sort=isinstance(values.dtype, pd.CategoricalDtype))
    if len(found) > MOST_CLASSES:
        raise ModelselError(
            f"{name} has {len(found):,} different values, too many for classes: "
            "give the outcomes first, and then the predictions."
        )
    seen = [int(v) if isinstance(v, float) and v.is_integer() else v for v in found.tolist()]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return codes, tuple(seen)
    classes = tuple(sorted(seen, key=_level_order))
    return recoded(codes, [classes.index(value) for value in seen]), classes


def _level_order(value: Any) -> tuple[Any, ...]:
    return (0, value) if isinstance(value, int | float) else (1, str(value).casefold())


def recoded(codes: Ints, positions: list[int]) -> Ints:
    return np.array([*positions, -1])[codes]


def with_event_last(
    y: pd.Series, codes: Ints, values: tuple[Any, ...], event: Any
) -> tuple[Ints, tuple[Any, ...]]:
    """Codes of 1 for the event and 0 for the rest, and the names of the two."""
    label = label_of(y)
    if len(values) < 2:
        found = f"is {values[0]!r}" if values else "is missing"
        raise ModelselError(f"The outcome {label!r} {found} in every row: it needs two classes.")
    if len(values) > 2 and event is None:
        raise ModelselError(
            f"The outcome {label!r} has the classes {listing(map(repr, values))}: give event= to "
            "judge one against the rest, or a frame with a column of scores for each."
        )
    event = choose_event(label, values, event, zero_and_one(y, y.name))
    rest = [value for value in values if value != event]
    classes = (rest[0] if len(rest) == 1 else f"not {event}", event)
    return recoded(codes, [int(value == event) for value in values]), classes


def _by_column(
    y: pd.Series, codes: Ints, values: tuple[Any, ...], said: pd.DataFrame, event: Any
) -> tuple[Ints, tuple[Any, ...], Floats]:
    """For a frame with a column for each class, as `predict` gives."""
    names = said.columns.tolist()
    if absent := [value for value in values if names.count(value) != 1]:
        raise ModelselError(f"The predictions need one column named {absent[0]!r}, for that class.")
    if event is not None or len(names) == 2:
        codes, classes = with_event_last(y, codes, values, event)
        return codes, classes, numbers(said[classes[1]], "score")
    score = np.column_stack([numbers(column, "score") for _, column in said.items()])
    return recoded(codes, [names.index(value) for value in values]), tuple(names), score
