"""A saved model's predictions, for a file or for one patient."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd

from modelsel.cli.inputs import load_data, with_notes_told
from modelsel.cli.options import Reading
from modelsel.cli.output import complain, say
from modelsel.core.fit import Fit
from modelsel.data.new_rows import needs_text
from modelsel.data.spelling import seconds
from modelsel.display import Header, Row, Table, numbers, printable
from modelsel.display.formats.markdown_csv import inert
from modelsel.errors import ModelselError, hint, listing
from modelsel.files import write_whole
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.mixed.groups import WITHOUT_GROUPS, places_of
from modelsel.models.survival.risks import has_intervals

_BLOCK_ROWS = 2**15  # so that the design stays small, however long the file


def new_rows(fit: Fit, source: str, reading: Reading) -> pd.DataFrame:
    """A file's rows, with the columns that the model knows as text left as they are written."""
    inputs = fit.model.pipeline.inputs
    text = [name for name in inputs if needs_text(fit.input_levels.get(name, ()))]
    return with_notes_told(load_data(source, reading, text=text), set(inputs).difference(text))


def one_patient(fit: Fit, settings: list[str], decimal: str | None) -> pd.DataFrame:
    """A row from ``NAME=VALUE`` words. An empty value, or NA, is a missing one."""
    needed = fit.model.pipeline.inputs
    formula = fit.procedure.formula
    known = dict.fromkeys((*needed, *formula.predictors, *formula.grouping))
    row = {}
    for setting in settings:
        # A column's name may itself hold "=".
        named = [name for name in known if setting.startswith(f"{name}=")]
        if not named:
            if "=" not in setting:
                raise ModelselError(f"--set takes NAME=VALUE, not {setting!r}.")
            typed = setting.partition("=")[0]
            raise ModelselError(f"The model has no input {typed!r}. {hint(typed, known)}")
        name = max(named, key=len)
        if name in row:
            raise ModelselError(f"--set gives {name!r} twice: keep one.")
        text, levels = setting[len(name) + 1 :].strip(), fit.input_levels.get(name, ())
        is_group = name in formula.grouping and name not in needed
        is_label = is_group or text in levels or needs_text(levels)
        row[name] = [text if is_label else _value(text, decimal)]
    if absent := [name for name in needed if name not in row]:
        raise ModelselError(
            f"The model also needs {listing(absent, most=30)}: "
            f"add --set {absent[0]}=VALUE, or give a data file."
        )
    return pd.DataFrame(row, index=[0])


def _value(text: str, decimal: str | None) -> Any:
    if text in ("", "NA"):
        return float("nan")
    if (length := seconds(text)) is not None:
        return timedelta(seconds=length)
    try:
        return float(text.replace(",", ".") if decimal == "," and "." not in text else text)
    except ValueError:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return {"true": True, "false": False}.get(text.lower(), text)


def predictions(fit: Fit, frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the frame's: its class, its probabilities or mean, and any interval."""
    if follow_up := fit.outcome.follow_up:
        fit.require_horizon("A risk")
        complain(f"Note: risks are those of {follow_up.what} by {follow_up.when}.")
    if fit.cohort.n_sets:
        complain("Note: matched sets give no risks. Only differences in log odds mean anything.")
    try:
        return pd.concat([_predicted(fit, block) for block in _blocks(frame)], ignore_index=True)
    except ModelselError:
        return _predicted(fit, frame)  # fails again, but counts rows from the top of the file


def group_notes(fit: Fit, frame: pd.DataFrame) -> Iterator[str]:
    """How many rows a mixed model predicts without their own group's effects."""
    if isinstance(fit, LinearFit) and fit.model.mixed:
        if not fit.known_groups:
            yield WITHOUT_GROUPS
        elif new := int((places_of(fit, fit.known_groups, frame) < 0).sum()):
            yield f"No known group in {numbers.plural(new, 'row')}: the mean over groups is given."


def _blocks(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (frame.iloc[at : at + _BLOCK_ROWS] for at in range(0, len(frame), _BLOCK_ROWS))


def _predicted(fit: Fit, frame: pd.DataFrame) -> pd.DataFrame:
    if fit.cohort.n_sets:
        return fit.predict(frame, type="link").to_frame("log_odds").reset_index(drop=True)
    parts = [fit.predict(frame, type="class").rename("class")] if fit.outcome.classes else []
    name = "probability" if fit.kind.gives_risks or fit.outcome.follow_up else "estimate"
    if isinstance(fit, LinearFit) and "intervals" in fit.kind.supports and _kept_errors(fit):
        parts.append(fit.predict(frame, interval="confidence").rename(columns={"estimate": name}))
    else:
        response = fit.predict(frame)
        parts.append(
            response.rename(name) if response.ndim == 1 else response.add_prefix("probability_")
        )
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _kept_errors(fit: LinearFit) -> bool:
    return not fit.outcome.follow_up or has_intervals(fit, fit.risk_errors)


def write_csv(predicted: pd.DataFrame, path: Path | None) -> None:
    """To `path` or standard output, with rows numbered from 1."""
    if gaps := int(predicted.iloc[:, 0].isna().sum()):
        complain(f"Note: no prediction for {numbers.plural(gaps, 'row')} with a missing input.")
    lines = [_csv_line(["row", *map(printable, predicted)])]
    for block in _blocks(predicted):
        columns = [_figures(block.index + 1)]
        columns += [(_class_cells if name == "class" else _figures)(block[name]) for name in block]
        lines.append("\n".join(map(",".join, zip(*columns, strict=True))))
    text = "\n".join(lines)
    if path is None:
        say(text)
    else:
        write_whole(path, f"{text}\n".encode("utf-8-sig"))
        complain(f"Wrote {numbers.plural(len(predicted), 'row')} to {path}")


def _csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _class_cells(classes: pd.Series) -> list[str]:
    codes, distinct = classes.factorize()
    cells = [_csv_line([inert(_text(each))]) for each in distinct]
    return np.array([*cells, ""], object)[codes].tolist()


def _figures(column: pd.Series | pd.Index) -> list[str]:
    """Every digit of each number. Python's own spelling would take most of the command's time."""
    values = np.ascontiguousarray(column)
    listed = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    cells = listed[1:-1].replace("null", "").split(",")
    for at in np.flatnonzero(np.isinf(values)):
        cells[at] = str(values[at])
    return cells


def patient_table(fit: Fit, predicted: pd.DataFrame) -> Table:
    values = predicted.to_dict("records")[0]
    if pd.isna(predicted.iloc[0, 0]):
        raise ModelselError("This model cannot predict with a missing input: give every value.")
    rows = [Row(("Class", _text(values.pop("class"))))] if "class" in values else []
    limits = [values.pop(name) for name in ("conf_low", "conf_high") if name in values]
    for name, value in values.items():
        if name == "estimate":
            label = "Expected value"
        elif name == "log_odds":
            label = "Log odds, without the set's intercept"
        elif fit.outcome.follow_up:
            label = fit.kind.predicted(fit.outcome.label)
        else:
            event = name.removeprefix("probability_") if name != "probability" else fit.event
            label = f"Probability of {'the event' if event is None else event}"
        rows.append(Row((label, numbers.number(value))))
    if limits:
        rows.append(Row(("95% confidence interval", " to ".join(map(numbers.number, limits)))))
    return Table(
        "", (Header(f"Prediction of {fit.outcome.label}", "left"), Header("")), tuple(rows)
    )


def _text(value: Any) -> str:
    """A class as the data spelt it, though a gap may have turned whole numbers into floats."""
    return printable(f"{value:.15g}" if isinstance(value, float) else str(value))
