"""The compiled loop of `sets.py`."""

import math

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.compiled import kernel


@kernel
def walk(
    order: Ints,
    starts: Ints,
    cases: Ints,
    y: Floats,
    eta: Floats,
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
    state, sums = np.empty(most + 1), np.empty((most + 1, width))
    for number, wanted in enumerate(cases):
        first, size = starts[number], starts[number + 1] - starts[number]
        # Backwards: state[k] is the log of the total odds of k cases among the rows from here on.
        state[0] = loglik = 0.0
        for at in range(size - 1, -1, -1):
            row = order[first + at]
            loglik += y[row] * eta[row]
            for k in range(min(wanted, size - at), max(wanted - at, 1) - 1, -1):
                taken, share = eta[row] + state[k - 1], 1.0
                if k < size - at:
                    ratio = math.exp(-abs(taken - state[k]))
                    share = (1.0 if taken > state[k] else ratio) / (1 + ratio)
                    taken = max(taken, state[k]) + math.log1p(ratio)
                state[k], takes[at * (wanted + 1) + k] = taken, share
        logliks[number] = loglik - state[wanted]
        # Forwards: state[k] is the chance that k are still to come, and sums[k] the mean total of
        # z so far, times that chance.
        for k in range(wanted + 1):
            state[k] = 1.0 if k == wanted else 0.0
            for j in range(width):
                sums[k, j] = 0.0
        for at in range(size):
            row, chance = order[first + at], 0.0
            fewest, left = max(wanted - at, 0), min(wanted, size - at)
            for k in range(max(fewest, 1), left + 1):
                chance += takes[at * (wanted + 1) + k] * state[k]
            chances[row] = chance
            for k in range(fewest, left + 1):
                share = takes[at * (wanted + 1) + k] if k else 0.0
                for j in range(width):
                    earlier[row, j] += (share - chance) * sums[k, j]
                if k:
                    for j in range(width):
                        sums[k - 1, j] += share * (sums[k, j] + state[k] * z[row, j])
                        sums[k, j] *= 1 - share
                    state[k - 1] += share * state[k]
                    state[k] *= 1 - share
