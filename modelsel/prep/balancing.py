"""Making the classes equally common in the training rows."""

from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.sample import Sample
from modelsel.errors import ModelselError, choice, flag, import_extra
from modelsel.prep.rescaling import is_indicator
from modelsel.prep.sklearn_steps import resample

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

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ Age", ms.datasets.liver(), prepare=[ms.prep.balance()])
    >>> round(fit.predict().mean().item(), 2), fit.predict(type="class").nunique()
    (0.71, 2)
    """
    return Balance(choice("method", method, _METHODS), flag("correct", correct))


@dataclass(frozen=True)
class Balance:
    method: str
    correct: bool

    def transform_sample(self, sample: Sample, seed: int) -> Sample:
        classes, random = sample.classes_to_balance(), np.random.default_rng(seed)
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
        return sample.balanced(self.describe(), origins, x=x, factors=factors, correct=self.correct)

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
    made, origins = resample(sampler, x / spread, classes)
    made = np.where(is_indicator(x), x[origins], made * spread)
    made[: len(x)] = x
    return made, origins
