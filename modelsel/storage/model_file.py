"""`save` and `load`."""

import hashlib
import json
import os
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from modelsel.core.fit import Fit, require_fit
from modelsel.errors import ModelselError, flag
from modelsel.files import PathLike, expanded, quoted, write_whole
from modelsel.formula import Columns
from modelsel.models.glm.mixed.groups import known_groups
from modelsel.process import caught_warnings
from modelsel.storage import schema
from modelsel.storage.codec import Codec, Unstorable

FORMAT = "modelsel model"
LARGEST_FILE = 1 << 30


def save(fit: Fit, path: PathLike, *, random_effects: bool = False) -> Path:
    """Write a model as JSON that holds no row of its data. R counterpart: ``saveRDS``.

    Parameters
    ----------
    fit : result of `lm`, `glm`, `cox`, `step`, `subsets`, `lasso` or `chow_liu`
        scikit-learn's learners and steps, and imputation by neighbours, are refused.
    path : str or Path
        If writing fails, a file that was already there stays as it was.
    random_effects : bool
        Keep a mixed model's groups, each with its name and its own effects. A group is often a
        patient, so by default they are left out, and every row is predicted as a new group's.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ Age", ms.datasets.liver())
    >>> ms.load(ms.save(fit, "age.json")).predict({"Age": [70]}).round(2).tolist()
    [0.8]
    """
    fit, codec = require_fit(fit, "save"), Codec(schema.RECORDS)
    if flag("random_effects", random_effects):
        known_groups(fit)
    try:
        codec.summarise(fit)
        if not random_effects and fit.model.mixed:
            fit = replace(fit, summaries=fit.summaries | {"known_groups": None})
        content = codec.encode(_without_rows(fit))
    except Unstorable as error:
        if reason := schema.REFUSALS.get(str(error)):
            raise ModelselError(reason) from None
        raise ModelselError(
            "This model holds a scikit-learn object, which cannot be saved without its code or its "
            "training rows. Use pickle, but mind that a pickle contains the patients' data."
        ) from None
    document = {
        "format": FORMAT,
        "version": codec.needs,
        "written_by": f"modelsel {metadata.version('modelsel')}",
        "sha256": _digest(content),
        "fit": content,
    }
    return write_whole(path, f"{json.dumps(document, allow_nan=False)}\n".encode())


def load(path: PathLike) -> Fit:
    """Read a model that `save` wrote. Loading runs no code from the file.

    The model predicts, prints its table and can be judged on new data. R counterpart: ``readRDS``.

    Parameters
    ----------
    path : str or Path
        The model's file.

    Returns
    -------
    Fit
        The model, of the class that was saved, without its training rows.

    Examples
    --------
    >>> import modelsel as ms
    >>> _ = ms.save(ms.step("AHD ~ .", ms.datasets.heart(), max_terms=2), "heart.json")
    >>> ms.load("heart.json").terms
    ['Ca', 'Thal']
    """
    document = _document(path)
    name = quoted(path)
    version, codec = document.get("version"), Codec(schema.RECORDS)
    if isinstance(version, int) and version > codec.latest:
        raise ModelselError(
            f"{name} has format version {version}, newer than the {codec.latest} that this "
            "modelsel reads: upgrade modelsel."
        )
    try:
        if version not in range(1, codec.latest + 1) or document["sha256"] != _digest(
            document["fit"]
        ):
            raise ValueError("the content does not match its checksum")
        fit = codec.decode(document["fit"])
        _rehearse(fit)
    except Exception as error:  # a damaged model can fail anywhere
        raise ModelselError(f"{name} is damaged or was edited: save the model again.") from error
    return fit


def _without_rows(fit: Fit) -> Fit:
    # Classes of any other type, such as intervals, are matched by their text anyway.
    classes = tuple(
        value if isinstance(value, str | int | float | np.number | np.bool_) else str(value)
        for value in fit.outcome.classes
    )
    model = replace(fit.model, outcome=replace(fit.outcome, classes=classes))
    return replace(fit, model=model, study=None)


def _digest(content: Any) -> str:
    """Of the values alone, so that indenting the file or changing its line ends does no harm."""
    return hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest()


def _document(path: PathLike) -> dict[str, Any]:
    if not isinstance(path, str | os.PathLike):
        raise ModelselError(f"ms.load takes the path of a file, not a {type(path).__name__}.")
    name = quoted(path)
    try:
        file = expanded(path)
        document = json.loads(file.read_bytes()) if file.stat().st_size <= LARGEST_FILE else None
    except OSError as error:
        raise ModelselError(f"Cannot read {name}: {error.strerror}. Check its name.") from error
    except (ValueError, RuntimeError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelselError(
            f"{name} is damaged, or is not a modelsel model: give a file that ms.save wrote."
        )
    return document


def _rehearse(fit: Fit) -> None:
    """Use the model once, so that parts which do not fit together fail now and not later."""
    if not isinstance(fit, Fit) or fit.study is not None:
        raise TypeError("not a saved fit")
    blank = {name: np.full(1, np.nan) for name in fit.model.pipeline.inputs}
    with caught_warnings():
        fit.model.predict(Columns.from_arrays(blank, 1))
        fit.table().to_text()
