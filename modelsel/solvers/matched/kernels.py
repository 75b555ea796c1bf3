"""The compiled loop of `sets.py`."""

import math

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.compiled import kernel

_NEGLIGIBLE = 1e-30  # a chance


@kernel(error_model="numpy")
def walk(
    order: Ints,
    starts: Ints,
    cases: Ints,
    y: Floats,
    odds: Floats,
    z: Floats,
    takes: Floats,
    logliks: Floats,
    chances: Floats,
    earlier: Floats,
) -> None:
    """Fill in each set's log-likelihood, and each row's chance of being a case.

    `earlier` gets the covariance of its being one with the total of z over the cases before it.
    """
    most, width = 0, z.shape[1]
    for wanted in cases:
        most = max(most, wanted)
    state, passes, sums = np.empty(most + 1), np.ones(most + 1), np.empty((most + 1, width))
    for number, wanted in enumerate(cases):
        first, size = starts[number], starts[number + 1] - starts[number]
        # Backwards: state[k] is the total odds of k cases among the later rows, over that of k - 1.
        # With k still to come, this row is one with the chance take[k], and else passes[k].
        for k in range(wanted + 1):
            state[k] = 0.0
        loglik, found = 0.0, 0
        for at in range(size - 1, -1, -1):
            row, take = order[first + at], takes[at * (wanted + 1) :]
            own, top = odds[row], min(wanted, size - at)
            take[0] = 0.0
            for k in range(1, top + 1):
                inverse = 1 / (state[k] + own)
                take[k], passes[k] = own * inverse, state[k] * inverse
            for k in range(1, top + 1):
                state[k] = (state[k] + own) * passes[k - 1]
            found += y[row] > 0
            loglik += math.log(take[found] if y[row] > 0 else passes[found])
        logliks[number] = loglik
        # Forwards: state[k] is the chance that k are still to come, and sums[k] the mean total of
        # z so far, times that chance.
        for k in range(wanted + 1):
            state[k] = 1.0 if k == wanted else 0.0
            for j in range(width):
                sums[k, j] = 0.0
        fewest = left = wanted
        for at in range(size):
            row, take, chance = order[first + at], takes[at * (wanted + 1) :], 0.0
            while fewest < left and state[fewest] < _NEGLIGIBLE:
                fewest += 1
            while fewest < left and state[left] < _NEGLIGIBLE:
                left -= 1
            for k in range(fewest, left + 1):
                chance += take[k] * state[k]
            chances[row] = chance
            for k in range(fewest, left + 1):
                share = take[k]
                for j in range(width):
                    earlier[row, j] += (share - chance) * sums[k, j]
                if k:
                    for j in range(width):
                        sums[k - 1, j] += share * (sums[k, j] + state[k] * z[row, j])
                        sums[k, j] *= 1 - share
                    state[k - 1] += share * state[k]
                    state[k] *= 1 - share
            fewest, left = max(fewest - 1, 0), min(left, size - at - 1)
