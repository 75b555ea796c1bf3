"""`calculator`: a model as one page that works offline."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from modelsel.core.fit import Fit, require_fit
from modelsel.errors import ModelselError, checks_options, listing
from modelsel.files import PathLike, expanded, quoted, write_whole
from modelsel.inference.coefficients import Coefficients
from modelsel.interpretation.heading import UNIT, usual_unit, with_labels
from modelsel.interpretation.prediction_names import subject
from modelsel.interpretation.rows import Wording
from modelsel.models.glm.fit import LinearFit
from modelsel.models.learners.chow_liu import ChowLiuFit
from modelsel.reporting.calculator.answers import answers
from modelsel.reporting.calculator.fields import fields_of
from modelsel.reporting.calculator.markup import page
from modelsel.reporting.calculator.patient import LEVEL, Patient
from modelsel.reporting.report.participants import identifiers, identifying_strata
from modelsel.reporting.validations import under_labels, validations_of

MOST_FIELDS, MOST_COEFFICIENTS, MOST_HORIZONS = 100, 500, 6


@checks_options("ms.calculator")
def calculator(
    model: Fit,
    path: PathLike,
    *,
    validation: Any = True,
    title: str | None = None,
    population: str | None = None,
    labels: Mapping[str, str] | None = None,
    horizon: Any = None,
) -> Path:
    """Write a page on which a clinician enters a patient and reads the prediction.

    It is one HTML file that works offline, sends nothing and holds no row of data. R counterpart:
    ``DynNom``, which needs a server.

    Parameters
    ----------
    model
        Any that `save` takes: fitted, loaded, shrunk, recalibrated or published.
    path
        Ends in ``.html``.
    validation : bool, or one or more results of `validate`
        As in `report`. A model without its rows needs ``ms.validate(model, data=)``.
    title : str, optional
        The page's heading.
    population : str, optional
        For whom the model is meant, in a sentence.
    labels : dict, optional
        Text to show in place of a column's name. A unit goes in brackets: "Age (years)".
    horizon : float or list of float, optional
        For a Cox model, the times by which to give risks. The first is the one validated.

    Returns
    -------
    Path
        The path of the file.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ Age + Albumin", ms.datasets.liver())
    >>> ms.calculator(fit, "risk.html", validation=False).name
    'risk.html'
    """
    fit = require_fit(model, "ms.calculator")
    _check(fit, path, {"title": title, "population": population})
    horizons = list(horizon) if np.ndim(horizon) else [horizon]
    if not 0 < len(horizons) <= MOST_HORIZONS:
        raise ModelselError(f"horizon must be a time, or a list of up to {MOST_HORIZONS}.")
    names = Wording.of(fit, labels).labels | {UNIT: usual_unit(fit)}
    fit = fit.at_horizon(horizons[0])
    found = {x: under_labels(one, names) for x, one in validations_of(fit, validation)[0].items()}
    fit = with_labels(fit, names)
    if horizon is None and found:
        fit = fit.at_horizon(next(iter(found.values())).fit.horizon)
    patient = Patient(fit, tuple(fields_of(fit)), _errors(fit))
    said = answers(patient, horizons)
    return write_whole(path, page(title or subject(fit), population, patient, said, found).encode())


def _check(fit: Fit, path: PathLike, texts: Mapping[str, Any]) -> None:
    if not (isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".html"):
        raise ModelselError(f"Cannot write a calculator as {quoted(path)}: end its name in .html.")
    if not expanded(path).parent.is_dir():
        raise ModelselError(f"Cannot write {quoted(path)}: its folder does not exist.")
    for argument, text in texts.items():
        if not isinstance(text, str | None):
            raise ModelselError(f"{argument} must be text, not {type(text).__name__}.")
    if not (fit.has_coefficients or isinstance(fit, ChowLiuFit)):
        raise ModelselError("This kind of model has no equation for a calculator: use ms.glm.")
    inputs = fit.model.pipeline.inputs
    if not 0 < len(inputs) <= MOST_FIELDS or fit.model.slots.size > MOST_COEFFICIENTS:
        raise ModelselError(
            f"A calculator is for 1 to {MOST_FIELDS} predictors and up to {MOST_COEFFICIENTS} "
            f"coefficients, but this model has {len(inputs):,} and {fit.model.slots.size:,}."
        )
    if rare := [name for name in identifiers(fit) if name in inputs] + identifying_strata(fit):
        raise ModelselError(
            f"The form would list the levels of {listing(rare)}, which are so rare that they "
            "could identify people: merge them, or leave the column out."
        )


def _errors(fit: Fit) -> Coefficients | None:
    if not isinstance(fit, LinearFit) or fit.model.coefficients().diverge:
        return None
    widening = fit.band_widening(LEVEL)
    return fit.coefficients().widened(widening) if np.isfinite(widening) else None
