"""`report`: everything that a paper on a prediction model needs, in one file."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from modelsel.assess.validation.result import Validation
from modelsel.core.fit import Fit, require_fit
from modelsel.errors import ModelselError
from modelsel.files import PathLike, expanded, quoted, write_whole
from modelsel.interpretation.heading import UNIT, outcome_name, usual_unit, with_labels
from modelsel.interpretation.rows import Wording
from modelsel.interpretation.steps import Per
from modelsel.reporting.report.blocks import drawn
from modelsel.reporting.report.document import Document
from modelsel.reporting.report.sections import Contents
from modelsel.reporting.validations import under_labels, validations_of

_IMAGE_FORMATS = {".html": "svg", ".docx": "png"}


def report(
    fit: Fit,
    path: PathLike,
    *,
    validation: bool | Validation | Sequence[Validation] | Mapping[str, Validation] = True,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    per: Per = None,
    unit: str | None = None,
) -> Path:
    """Write a report on a model, shaped by the TRIPOD+AI statement.

    It has the flow of participants, Table 1, a methods paragraph, any search, the effects,
    validated performance and the prediction equation, and no row of data. R has no single
    counterpart; it replaces a document built from ``gtsummary``, ``finalfit`` and ``rms``.

    Parameters
    ----------
    fit
        Any fitted model.
    path
        Ends in ``.html``, for one self-contained page, or ``.docx``, for Word.
    validation : bool, or one or more results of `validate`
        True runs ``validate(fit)``. Pass a result for this fit to report the bootstrap, grouped
        folds or new data. Several, in a list or by name in a dict, are set side by side. With
        False, the report says that the model was not validated.
    title : str, optional
        The report's heading.
    labels, per
        As in a fit's `table`.
    unit : str, optional
        What the rows are, in the plural, such as "eyes". By default they are "participants" if
        the data show that each is a person, and otherwise "observations".

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ Age + Albumin", ms.datasets.liver())
    >>> ms.report(fit, "liver.html").name
    'liver.html'
    """
    fit, suffix = require_fit(fit, "ms.report"), _suffix(path)
    for argument, text in {"title": title, "unit": unit}.items():
        if not isinstance(text, str | None):
            raise ModelselError(f"{argument} must be text, not {type(text).__name__}.")
    names = Wording.of(fit, labels, per).labels  # A misspelt name is refused before any long work.
    found, why_not = validations_of(fit, validation)
    fit = next((each.fit for each in found.values()), fit)  # which may have another horizon
    names = fit.cohort.labels | names | {UNIT: unit or usual_unit(fit)}
    fit, found = with_labels(fit, names), {x: under_labels(own, names) for x, own in found.items()}
    contents = Contents(fit, found, why_not, per, partial(drawn, _IMAGE_FORMATS[suffix]))
    title = title or f"A prediction model for {outcome_name(fit)}"
    return write(Document.of(title, contents.sections()), path)


def write(document: Document, path: PathLike) -> Path:
    if _suffix(path) == ".docx":
        from modelsel.reporting.report.word_file import to_word

        return write_whole(path, to_word(document))
    from modelsel.reporting.report.web_page import to_html

    return write_whole(path, to_html(document))


def image_format(path: PathLike) -> str:
    """That of the figures in such a file, provided that one can be written there."""
    return _IMAGE_FORMATS[_suffix(path)]


def _suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else ""
    if suffix not in _IMAGE_FORMATS:
        raise ModelselError(
            f"Cannot write a report as {quoted(path)}. Give a name that ends in .html or .docx."
        )
    if not expanded(path).parent.is_dir():
        raise ModelselError(
            f"Cannot write {quoted(path)}: its folder does not exist. Make the folder first."
        )
    return suffix
