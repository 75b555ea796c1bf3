"""Making the classes equally common in the training rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.balancing import Balancing
from modelsel.core.sample import Sample
from modelsel.errors import ModelselError, choice, flag, import_extra
from modelsel.outcomes.kind import ODDS_RATIO
from modelsel.prep.rescaling import is_indicator
from modelsel.prep.sklearn_fitting import class_labels
from modelsel.prep.sklearn_steps import name_of, running, seeded
from modelsel.public import Step

_METHODS = {
    "weights": "weighting",
    "over": "random oversampling",
    "under": "random undersampling",
    "smote": "SMOTE",
}


def balance(method: str = "over", *, correct: bool = True) -> "Balance":
    """Give each class an equal say in training, so that rare classes are predicted more often.

    Repeated and synthetic rows add nothing to n or to the evidence. R counterpart: the themis
    package.

    Parameters
    ----------
    method : {"over", "under", "smote", "weights"}
        Repeat rows of the smaller classes, drop rows of the larger ones, make new rows between
        neighbours (which needs the `balance` extra), or weight the rows.
    correct : bool
        Take probabilities and intercepts back to the real prevalence. Either way, predicted
        classes keep the balanced threshold.

    Returns
    -------
    Step
        To be listed in ``prepare=``.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ Age", ms.datasets.liver(), prepare=[ms.prep.balance()])
    >>> round(fit.predict().mean().item(), 2), fit.predict(type="class").nunique()
    (0.71, 2)
    """
    return Balance(choice("method", method, _METHODS), flag("correct", correct))


@dataclass(frozen=True)
class Balance(Step):
    method: str
    correct: bool

    def transform_sample(self, sample: Sample, seed: int) -> Sample:
        return sample.with_copies_abreast(partial(self._balance, seed=seed))

    def _balance(self, sample: Sample, seed: int) -> Sample:
        classes, random = (
            _classes(sample, draws=self.method != "weights"),
            np.random.default_rng(seed),
        )
        members = [np.flatnonzero(classes == code) for code in np.unique(classes)]
        sizes = list(map(len, members))
        origins: Ints = np.arange(len(classes))
        x = None
        if self.method == "over":
            # Whole rounds of copies first: drawing them all at random would only add noise.
            copies = [np.resize(random.permutation(rows), max(sizes)) for rows in members]
            origins = np.sort(np.concatenate(copies))
        elif self.method == "under":
            kept = [random.choice(rows, min(sizes), replace=False) for rows in members]
            origins = np.sort(np.concatenate(kept))
        elif self.method == "smote":
            x, origins = _smote(sample, classes, min(sizes), seed)
        # Classes of equal size can still differ in the user's weights.
        totals = np.bincount(classes[origins], sample.data.weights[origins])
        factors = totals.sum() / len(members) / totals[classes[origins]]
        return _balanced(sample, self.describe(), origins, x, factors, self.correct)

    def describe(self) -> str:
        return f"class balancing by {_METHODS[self.method]}"


def _smote(sample: Sample, classes: Ints, rarest: int, seed: int) -> tuple[Floats, Ints]:
    """Neighbours are found in standardised columns, and a new row takes its origin's categories."""
    library = import_extra("imblearn.over_sampling", extra="balance", purpose='balance("smote")')
    x = sample.data.x
    if rarest < 2 or not x.shape[1]:
        raise ModelselError(
            'SMOTE needs a predictor and two rows of every class: use balance("weights").'
        )
    spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)
    sampler = library.SMOTE(k_neighbors=min(5, rarest - 1), random_state=seed)
    made, origins = _resample(sampler, x / spread, classes)
    made = np.where(is_indicator(x), x[origins], made * spread)
    made[: len(x)] = x
    return made, origins


@dataclass(frozen=True, eq=False)
class SklearnSampler:
    sampler: Any

    def transform_sample(self, sample: Sample, seed: int) -> Sample:
        return sample.with_copies_abreast(partial(self._balance, seed=seed))

    def _balance(self, sample: Sample, seed: int) -> Sample:
        codes, labels = _classes(sample), class_labels(self.sampler, sample.task.outcome.classes)
        x, origins = _resample(seeded(self.sampler, seed), sample.data.x, labels[codes])
        return _balanced(sample, self.describe(), origins, x, 1.0, correct=True)

    def describe(self) -> str:
        return f"class balancing by {name_of(self.sampler)}"


def _classes(sample: Sample, *, draws: bool = True) -> Ints:
    """The class of each row, provided that balancing could be undone."""
    sample.task.kind.require("balancing")
    if draws and sample.task.response.is_counted:
        raise ModelselError('Rows with frequencies cannot be resampled: use balance("weights").')
    if sample.task.kind.scale(False) != ODDS_RATIO or not sample.data.intercept:
        raise ModelselError(
            "Balancing can be corrected only through the intercept of a model with the logit "
            "link: use one, or leave the step out."
        )
    return sample.data.y.astype(np.intp)


def _balanced(
    sample: Sample, how: str, origins: Ints, x: Floats | None, factors: Any, correct: bool
) -> Sample:
    """The rows `origins` of the sample, with any new `x`, and with weights times `factors`."""
    data, weights = sample.data.take(origins), sample.case_weights[origins] * factors
    origins = sample.balancing.origins[origins] if sample.balancing else origins
    real, size = sample.task.response.take(sample.rows), len(sample.task.outcome.classes)
    balancing = Balancing.of(how, real, size, origins, weights, correct)
    data = replace(data, x=data.x if x is None else x).with_weights(weights * balancing.discount)
    return replace(sample, data=data, columns=None, balancing=balancing)


def _resample(sampler: Any, x: Floats, classes: Ints) -> tuple[Floats, Ints]:
    """The sampler's rows, and for each the row it copies or else the nearest of its class."""
    from sklearn.metrics import pairwise_distances_argmin

    with running(sampler, len(x)):
        made, made_classes = sampler.fit_resample(np.array(x), classes)
    if hasattr(sampler, "sample_indices_"):
        return made, sampler.sample_indices_
    origins = np.full(len(made), -1)
    if np.array_equal(made[: len(x)], x) and np.array_equal(made_classes[: len(x)], classes):
        origins[: len(x)] = np.arange(len(x))
    for code in np.unique(made_classes[origins < 0]):
        real, new = np.flatnonzero(classes == code), (made_classes == code) & (origins < 0)
        with running(sampler, len(x)):
            origins[new] = real[pairwise_distances_argmin(made[new], x[real])]
    return made, origins
