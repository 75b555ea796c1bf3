"""From the words on a command line to frames, steps and fits."""

from collections.abc import Container, Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import modelsel as ms
from modelsel.by_name import fit_by_name
from modelsel.cli.flags import reading_in_flags
from modelsel.cli.options import Modelling, Reading
from modelsel.cli.output import complain
from modelsel.errors import ModelselError, choice

if TYPE_CHECKING:
    import pandas as pd

    from modelsel.core.fit import Fit

_EXAMPLES = ("liver", "heart", "fetal_health", "breast_cancer", "hepatitis", "cirrhosis", "mixture")
_STEPS = ("impute", "discretize", "prune", "screen", "scale", "pca", "balance")


def load_data(source: str, reading: Reading, *, text: Iterable[str] = ()) -> "pd.DataFrame":
    """The columns in `text` stay as they are written, unless --type says otherwise."""
    if source.startswith("example:"):
        if reading != Reading():
            raise ModelselError(f"{source} is no file: leave out the options for reading one.")
        return getattr(ms.datasets, choice("example", source.removeprefix("example:"), _EXAMPLES))()
    options = asdict(reading)
    if options.pop("no_header"):
        options["header"] = False
    if options.pop("keep_rows"):
        if reading.skip_rows:
            raise ModelselError("Give either --skip-row or --keep-rows, not both.")
        options["skip_rows"] = False
    options["types"] = dict.fromkeys(text, "text") | dict(
        map(_column_and_type, reading.types or ())
    )
    return ms.read(source, **options)


def with_notes_told(frame: "pd.DataFrame", columns: Container[str] = ()) -> "pd.DataFrame":
    """For a command whose result has no place for the reader's notes."""
    from modelsel.data.file_notes import reader_notes

    for note in reader_notes(frame, columns):
        complain(f"Note: {reading_in_flags(note)}")
    return frame


def _column_and_type(word: str) -> tuple[str, str]:
    column, _, kind = word.rpartition("=")
    if not column:
        raise ModelselError(f"--type takes COLUMN=TYPE, such as age=number, not {word!r}.")
    return column, kind


def fit_named(
    name: str, formula: str, frame: "pd.DataFrame", modelling: Modelling, **own: Any
) -> "Fit":
    """Fit one of the `METHODS`. Options that were not given keep their defaults."""
    if modelling.groups and modelling.groups != modelling.cluster:
        _refuse_groups_under_dot(modelling.groups, formula, frame)
    options = {key: value for key, value in (modelling.fitting | own).items() if value is not None}
    options["prepare"] = [_step(word) for word in (modelling.prepare or "").split(",") if word]
    return fit_by_name(name, formula, frame, options).at_horizon(modelling.horizon)


def _refuse_groups_under_dot(groups: str, formula: str, frame: "pd.DataFrame") -> None:
    from modelsel.formula import parse

    parsed = parse(formula, frame.columns)
    if groups in parsed.predictors and groups not in parsed.typed:
        raise ModelselError(
            f"The dot would make {groups!r}, which only names the groups, a predictor: "
            f"subtract it in the formula, as in y ~ . - {parsed.bare[groups]}."
        )


def _step(word: str) -> Any:
    """`scale`, `impute=knn`, `impute=40` or `pca=3` as the step that it names."""
    name, _, setting = word.strip().partition("=")
    name = choice("--prepare", name, _STEPS)
    if name in ("screen", "pca") and not setting:
        raise ModelselError(f"--prepare {name} needs the number to keep, such as {name}=5.")
    if name == "prune" and setting:
        raise ModelselError("--prepare prune takes no setting: write prune alone.")
    if name == "impute" and setting.isdecimal():
        return ms.prep.impute(m=int(setting))
    arguments = [int(setting) if setting.isdecimal() else setting] if setting else []
    return getattr(ms.prep, name)(*arguments)
