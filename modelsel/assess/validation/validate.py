"""`validate`: how well the whole procedure will do on new data."""

from collections.abc import Sequence
from typing import Any

from modelsel.assess.validation.external import on_new_data
from modelsel.assess.validation.internal import by_resampling
from modelsel.assess.validation.result import Validation, Validations
from modelsel.assess.validation.scheme import Request
from modelsel.core.fit import Fit, require_fit
from modelsel.errors import ModelselError, listing


def validate(
    fit: Fit,
    *,
    method: str = "cv",
    folds: int = 10,
    repeats: int | None = None,
    resamples: int = 200,
    groups: Any = None,
    data: Any = None,
    horizon: float | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Validation:
    """Estimate performance on new data, repeating every step of the modelling in each resample.

    Imputation, scaling, the search for terms and the choice of penalty are all learned again, so
    the estimate is honest about them. R counterpart: ``rms::validate``.

    Parameters
    ----------
    fit
        Any fitted model.
    method : {"cv", "bootstrap", "loo"}
        Repeated stratified cross-validation, the optimism bootstrap, or leave-one-out.
    folds, repeats
        For cross-validation alone. By default, repeats fall from 10 to 1 as rows grow.
    resamples
        For the bootstrap alone.
    groups : str or array, optional
        A column, or a label for each row, that ties rows together: a patient, a hospital.
        By default the fit's clusters; repeated people and copied rows stay together too.
    data : data frame, optional
        New rows on which to judge the fit as it stands. Of the other options, only `groups`
        then applies.
    horizon : float, optional
        For a Cox model, the time by which risks are judged. By default it is `fit.horizon`, a
        round time near the median of those observed.
    n_jobs
        The most processes to use; by default one for each core. Short jobs start none.
    seed
        Settles the resamples. The answer does not depend on `n_jobs`.

    Returns
    -------
    Validation
        Each metric's apparent and validated value, with its interval, and the terms' `stability`.
        `roc`, `confusion`, `calibration` and `decision_curve` take it in place of a fit.

    Examples
    --------
    >>> import modelsel as ms
    >>> checked = ms.validate(ms.glm("disease ~ .", ms.datasets.liver()), repeats=2)
    >>> auc = checked.tidy().set_index("metric").loc["auc"]
    >>> print(f"{auc.apparent:.2f} apparent, {auc.estimate:.1f} validated")
    0.77 apparent, 0.7 validated
    """
    fits = [require_fit(fit, "ms.validate").judged_at(horizon)]
    request = Request.checked(method, seed, folds=folds, repeats=repeats, resamples=resamples)
    return validate_together(fits, request, data, groups, n_jobs).each[0]


def validate_together(
    fits: Sequence[Fit],
    request: Request,
    data: Any,
    groups: Any,
    n_jobs: int | None,
    *,
    is_comparison: bool = False,
) -> Validations:
    """Judge fits on `data` if there is any, and otherwise by resampling."""
    if data is None:
        return by_resampling(fits, request, groups, n_jobs, is_comparison)
    usual = vars(Request("cv", request.seed))
    if idle := [f"{name}=" for name, value in vars(request).items() if value != usual[name]]:
        raise ModelselError(
            "With data= the model is judged as it stands, with no resampling: "
            f"leave out {listing(idle)}, or leave out data=."
        )
    return on_new_data(fits, data, groups)
