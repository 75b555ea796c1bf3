"""`shrink`: pulling a model's slopes in by as much as validation says that they overreach."""

from dataclasses import dataclass, replace

import numpy as np

from modelsel.assess.judging.groups import Groups, joined
from modelsel.assess.validation.replicates import (
    Resampler,
    Trainer,
    cross_validated,
    failure_notes,
    optimism_corrected,
    values_of,
)
from modelsel.assess.validation.scheme import Request, Scheme
from modelsel.assess.validation.validate import validate
from modelsel.clinic.adjusted import AdjustedEstimate, AdjustedFit, require_equation
from modelsel.core.fit import Fit
from modelsel.core.model import Model
from modelsel.core.procedure import Learner, Method, Pools, Procedure
from modelsel.core.sample import Sample
from modelsel.display.numbers import fixed
from modelsel.errors import ModelselError, checks_options, choice

_METHODS = {"bootstrap": "the bootstrap", "cv": "cross-validation"}
_INNER_RESAMPLES = 10  # Their luck moves the slope far less than that of the rows does.
_HEAVY = 0.7


@checks_options("ms.shrink")
def shrink(
    fit: Fit, *, method: str = "cv", n_jobs: int | None = None, seed: int = 0
) -> AdjustedFit:
    """Multiply a model's slopes by its validated calibration slope, and refit its intercept.

    A model predicts too extremely for new patients, the more so the smaller its study and the
    wider its search. `validate` of the result repeats the shrinking too. In R this is done by
    hand, from the slope of ``rms::validate``.

    Parameters
    ----------
    fit
        Any model with coefficients that still has its rows, and has no offset.
    method : {"cv", "bootstrap"}
        The slope is that of ``ms.validate(fit, method=method)``.
    n_jobs, seed
        As for `validate`.

    Returns
    -------
    AdjustedFit
        A model whose `factor` is that slope, or 0 if it is negative.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("AHD ~ Age + Sex + ChestPain + MaxHR", ms.datasets.heart())
    >>> round(ms.shrink(fit).factor, 1)
    0.9
    """
    fit, method = require_equation(fit, "ms.shrink"), choice("method", method, _METHODS)
    if isinstance(fit, AdjustedFit):
        raise ModelselError(
            "ms.shrink is for a model as it was fitted, and this one's slopes were set in another "
            'way. To suit them to a cohort, use ms.recalibrate(model, data, what="slope").'
        )
    if fit.procedure.formula.offsets:
        raise ModelselError(
            "The calibration slope credits the predictors with what the offset explains, so it "
            "would shrink them too little: use ms.lasso with l1_ratio=0, which is ridge."
        )
    study = replace(fit.require_study("ms.shrink"), call=None)
    slope = validate(fit, method=method, n_jobs=n_jobs, seed=seed).estimates.get("slope")
    if slope is None or np.isnan(slope.estimate):
        raise ModelselError(
            "The calibration slope cannot be estimated, since the model's predictions do not "
            "vary in its resamples, or separate the classes: there is nothing to shrink by."
        )
    own = fit.method
    words = own.search, own.estimator
    if own.penalty is not None and len(fit.terms) < len(study.formula.labels):
        words = own.estimator, "the same penalty"
    learner = Shrinking(fit.procedure.learner, method, *words)
    model = fit.sample.with_hazards(_shrunk(fit.sample, fit.model, slope.estimate))
    return AdjustedFit(replace(fit.procedure, learner=learner), model, fit.cohort, fit.seed, study)


def _shrunk(sample: Sample, model: Model, slope: float) -> Model:
    """A negative slope would reverse every effect, so it removes them instead."""
    estimate = AdjustedEstimate.of(model).refitted(sample.real_rows(model.pipeline), max(slope, 0))
    is_corrected = model.correction and model.correction.shift.any()
    return Model(
        model.outcome, model.pipeline, estimate, model.correction if is_corrected else None
    )


@dataclass(frozen=True)
class Shrinking(Pools):
    """`search` and `estimator` are the words for what the `learner` does."""

    learner: Learner
    resampling: str
    search: str
    estimator: str

    def learn(self, sample: Sample, seed: int) -> Model:
        model = sample.with_hazards(self.learner.learn(sample, seed))
        slope = self._validated_slope(sample, model, seed)
        # Without a slope, the predictions are constant or else separate the classes.
        return _shrunk(sample, model, 1.0 if np.isnan(slope) else slope)

    def _validated_slope(self, sample: Sample, model: Model, seed: int) -> float:
        """Within a resample, where the copies of a row must stay together."""
        task = replace(sample.task, rows=sample.rows, imputed=None)
        units = joined([sample.rows if task.groups is None else task.groups[sample.rows]])
        groups = Groups(units, strays="copies") if units.max() + 1 < len(units) else None
        sizes = task.kind.class_sizes(task.observed) if task.outcome.classes else ()
        folds = int(np.clip(min([units.max() + 1, *sizes]), 2, _INNER_RESAMPLES))
        request = Request(self.resampling, seed, folds, 1, _INNER_RESAMPLES)  # type: ignore[arg-type]
        scheme = Scheme.of(task, groups, request)
        trainer = Trainer(task, Procedure(task.encoding.formula, sample.steps, self.learner))
        results = list(
            map(Resampler((trainer,), scheme.plan, scheme.seeds), range(len(scheme.plan)))
        )
        failure_notes(results)
        replicates = {at: each[0] for at, each in enumerate(results) if not isinstance(each, str)}
        if scheme.method != "bootstrap":
            return cross_validated(trainer, scheme, replicates)[0]["slope"].value
        everyone = trainer.everyone
        card = trainer.scorecard(everyone, trainer.predict(model, everyone.positions))
        found = optimism_corrected(values_of(card), list(replicates.values()), scheme.n_units)
        return found["slope"].value

    def describe(self) -> str:
        return f"{self.learner.describe()}, then shrinkage"

    def method(self, fit: AdjustedFit) -> Method:
        family = fit.outcome.family
        how = (
            f"{self.estimator}; its slopes were then multiplied by {fixed(fit.factor, 2)}, the "
            f"calibration slope from {_METHODS[self.resampling]}, and {_level(fit)}"
        )
        return Method(f"Shrunk {family.model_name}", family.model_phrase, how, search=self.search)

    def account(self, fit: AdjustedFit) -> str:
        chosen = f"Terms chosen by {self.search}. " * bool(self.search)
        return (
            f"{chosen}Slopes multiplied by {fixed(fit.factor, 2)}, the calibration slope from "
            f"{_METHODS[self.resampling]}, and {_level(fit)}."
        )

    def cautions(self, fit: AdjustedFit) -> tuple[str, ...]:
        notes = ["The estimates are shrunk for prediction, so they have no intervals or p-values."]
        if fit.factor == 0:
            notes.append("Validation found no skill, so every row gets the same prediction.")
        elif fit.factor < _HEAVY:
            notes.append(
                "So much shrinkage is itself uncertain, and is no substitute for more rows or "
                "fewer candidates."
            )
        return tuple(notes)


def _level(fit: AdjustedFit) -> str:
    return f"{fit.kind.level} estimated again" if fit.kind.level else "nothing else changed"
