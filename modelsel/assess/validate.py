"""`validate`: how well the whole procedure will do on new data."""

from typing import Any

from modelsel.assess.assessment import by_resampling, on_new_data
from modelsel.assess.design import Options
from modelsel.assess.validation import Validation
from modelsel.core.fit import Fit, require_fit
from modelsel.errors import ModelselError


def validate(
    fit: Fit,
    *,
    method: str = "cv",
    folds: int = 10,
    repeats: int | None = None,
    resamples: int = 200,
    groups: Any = None,
    data: Any = None,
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
        For cross-validation. By default repeats fall from 10 to 1 as rows grow.
    resamples
        For the bootstrap.
    groups : str or array, optional
        A column, or a label for each row, that ties rows together: a patient, a hospital.
    data : data frame, optional
        New rows on which to judge the fit as it stands, with no resampling.
    n_jobs
        The most processes to use; by default one for each core. Short jobs start none.
    seed
        Settles the resamples. The answer does not depend on `n_jobs`.

    Examples
    --------
    >>> import modelsel as ms
    >>> checked = ms.validate(ms.glm("disease ~ .", ms.datasets.liver()), repeats=2)
    >>> auc = checked.tidy().set_index("metric").loc["auc"]
    >>> print(f"{auc.apparent:.2f} apparent, {auc.estimate:.1f} validated")
    0.77 apparent, 0.7 validated
    """
    fits = [require_fit(fit, "ms.validate")]
    options = Options.checked(method, folds, repeats, resamples, seed)
    if data is None:
        return by_resampling(fits, options, groups, n_jobs, with_baseline=False).validations[0]
    refuse_resampling(options)
    return on_new_data(fits, data, groups).validations[0]


def refuse_resampling(options: Options) -> None:
    if options.method != "cv" or options.repeats is not None:
        raise ModelselError(
            "With data= the model is judged as it stands, with no resampling: "
            "leave out method= and repeats=, or leave out data=."
        )
