"""All that it takes to undo the side effects of balancing classes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.outcomes.prediction import Prediction, likeliest_class
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.regression import Solution


@dataclass(frozen=True, eq=False)
class Correction:
    """What takes a model from balanced classes back to the real ones.

    `shift` is added to each class's log odds against the first, so it starts with 0.
    """

    shift: Floats
    notes: tuple[str, ...]

    def describe(self) -> str:
        state = "corrected" if self.shift.any() else "not corrected"
        return f"Predicted probabilities were {state} for the balancing."

    def apply(self, said: Prediction, *, is_shifted: bool) -> Prediction:
        """Probabilities for the real prevalence, and classes by the balanced threshold.

        An estimate that `is_shifted` has the correction in its intercepts already.
        """
        if said.response is None:
            return said
        if is_shifted:
            return replace(said, classes=likeliest_class(_tilted(said.response, -self.shift)))
        classes = likeliest_class(said.response) if said.classes is None else said.classes
        return Prediction(_tilted(said.response, self.shift), None, classes)

    def scaled_to(self, folds: Iterable[tuple[Response, Floats]]) -> "Correction":
        """The multiple of it at which held-out probabilities average to the real prevalence.

        A flexible learner follows balancing only in part: copying a row changes a forest little.
        The whole shift would then push the rare class's probabilities far too low.
        """
        shift, notes, multiples = self.shift, self.notes, np.linspace(0, 3, 121)
        expected, observed = np.zeros((len(multiples), len(shift))), np.zeros(len(shift))
        for real, said in folds:
            said = np.column_stack([1 - said, said]) if said.ndim == 1 else said
            expected += [real.weights @ _tilted(said, multiple * shift) for multiple in multiples]
            observed += np.bincount(real.y.astype(np.intp), real.weights, len(shift))
        errors = np.square(expected - observed).sum(axis=1).round(9)
        best = np.lexsort((np.abs(multiples - 1), errors))[0]
        if (np.abs(expected[best] - observed) > observed / 4 + 2 * np.sqrt(observed)).any():
            notes += (
                "The correction falls short, since it cannot move probabilities of 0 or 1: for "
                "risks, use a smoother learner or leave out the balancing.",
            )
        return Correction(shift * multiples[best], notes)


@dataclass(frozen=True, eq=False)
class Balancing:
    """How a sample's rows came from the real ones.

    `origins` gives the real row behind each, and so each real row's weight grew by some factor.
    `tilt` is that factor's mean in each class, and `squares` its mean square. All weights were
    then multiplied by `discount`.
    """

    origins: Ints
    tilt: Floats
    squares: Floats
    discount: float
    correction: Correction

    @classmethod
    def of(
        cls, how: str, real: Response, size: int, origins: Ints, weights: Floats, correct: bool
    ) -> "Balancing":
        """Of rows with these `origins` and `weights`, made from `real` ones in `size` classes."""
        classes = real.y.astype(np.intp)
        made = np.bincount(origins, weights, len(classes)).astype(np.float64)
        before, after = np.bincount(classes, real.weights, size), np.bincount(classes, made, size)
        if ((after == 0) & (before > 0)).any():
            raise ModelselError(f"No row of one class was left after {how}: use a gentler step.")
        tilt = np.divide(after, before, out=np.ones(size), where=after > 0)
        squares = np.bincount(classes, made**2 / real.weights, size) / np.where(before, before, 1)
        state = "corrected to the real prevalence" if correct else "not corrected, so they mislead"
        note = (
            f"After {how}, predicted classes use the balanced threshold; probabilities and any "
            f"intercept are {state}. Counts and any standard errors reflect only the real rows."
        )
        correction = Correction(np.log(tilt[0] / tilt) * correct, (note,))
        return cls(origins, tilt, squares, _discount(classes, real.weights, made), correction)

    def reweighted(self, real: Observations) -> Observations:
        """Other real rows, with their classes weighted as the balanced rows' are."""
        return real.with_weights(real.weights * (self.tilt * self.discount)[real.y.astype(np.intp)])

    def undone(self, held: Response) -> Response:
        """Rows that were `reweighted`, with their classes in the real proportions again."""
        return replace(held, weights=held.weights / self.tilt[held.y.astype(np.intp)])

    def sandwich_root(self, solution: Solution, real: Observations) -> Floats:
        """The root of the covariance of a corrected fit to balanced classes.

        The discounted likelihood is right for slopes, but with strong effects it flatters the
        intercept. So this is a sandwich, of the weighted score's slope and variance over the
        `real` rows. Both are as the model expects them: that is steadier than as observed in a rare
        class, and cannot claim more information than the real rows hold.
        """
        if solution.is_separated:
            return solution.root
        eta = solution.predictor(real.x, real.offset).reshape(len(real), -1)
        eta = np.column_stack([np.zeros(len(real)), eta]) - self.correction.shift
        balanced, actual = softmax(eta, axis=1), softmax(eta - np.log(self.tilt), axis=1)
        whitened = solution.whiten(real.x)
        centre = np.einsum("ik,kij->ij", balanced[:, 1:], whitened)
        bread, filling = np.zeros((2, centre.shape[1], centre.shape[1]))
        growth = actual @ self.tilt
        for code, own in enumerate([0.0, *whitened]):
            scores = (own - centre).T * np.sqrt(real.weights)
            bread += scores * (balanced[:, code] * growth) @ scores.T
            filling += scores * (actual[:, code] * self.squares[code]) @ scores.T
        # The limit is the balanced rows' own slope, a constant here: SMOTE's rows vary too little.
        sizes, directions = np.linalg.eigh(bread)
        inverse = directions / sizes.clip(1e-12, 1 / self.discount) @ directions.T
        sizes, directions = np.linalg.eigh(filling)
        return solution.root @ inverse @ directions * np.sqrt(sizes.clip(0))


def _tilted(probabilities: Floats, shift: Floats) -> Floats:
    """Probabilities, of the event or of every class, with `shift` added to their logarithms."""
    if probabilities.ndim == 1:
        return _tilted(np.column_stack([1 - probabilities, probabilities]), shift)[:, 1]
    scaled = probabilities * np.exp(shift)
    return scaled / scaled.sum(axis=1, keepdims=True)


def _discount(classes: Ints, real: Floats, balanced: Floats) -> float:
    """The factor that leaves balanced weights no more evidence than their real rows hold.

    Each real row has a class, its own weight, and the weight of all that was made from it. A
    contrast of two classes has the variance 1/e + 1/e', where e is Kish's effective size, but a
    likelihood takes it for 1/t + 1/t', where t is the total weight. The factor makes the two
    equal for the pair that is worst off.
    """
    totals, squares = np.bincount(classes, balanced), np.bincount(classes, balanced**2 / real)
    totals, squares = totals[totals > 0], squares[totals > 0]
    assumed, actual = 1 / totals, squares / totals**2
    ratios = np.add.outer(assumed, assumed) / np.add.outer(actual, actual)
    return float(ratios[np.triu_indices(len(totals), 1)].min(initial=1.0))
