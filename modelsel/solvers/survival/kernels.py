"""The loops over risk sets, whose `last`, `before` and `joined` are those of `Spans`.

Relative hazards are measured from a `top` for each set, so that none overflows. `carry` takes a
sum from the scale of the next set to this one's, and is 0 between sets that share no row. `early`
has each row's risk on the scale of the set before it entered. Scratch by set has one more entry,
which stands for no set.
"""

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.compiled import kernel

_loop = kernel(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
HAZARD, LATE_HAZARD, SQUARE, LATE_SQUARE, LATEST_SQUARE = range(5)


@_loop
def raise_tops(last: Ints, joined: Mask, eta: Floats, top: Floats) -> None:
    """From -inf to the largest linear predictor of a row that ends at or after each set."""
    for i in range(len(eta)):
        top[last[i]] = max(top[last[i]], eta[i])
    for t in range(len(joined) - 2, -1, -1):
        if joined[t]:
            top[t] = max(top[t], top[t + 1])


@_loop
def share_out(
    last: Ints,
    before: Ints,
    events: Ints,
    carry: Floats,
    risks: Floats,
    early: Floats,
    failing: Floats,
    steps: Floats,
    sums: Floats,
) -> float:
    """Take each set's events in so many `steps`, the k-th without k / steps of their risk.

    With s the risk then left and f that share, `sums` goes from 0 to the weighted totals of 1/s,
    f/s, 1/s², f/s² and f²/s². That of log(s) is returned: logarithms are slow, so terms share them.
    """
    entering, ending = sums[HAZARD], sums[LATE_HAZARD]
    for i in range(len(risks)):
        entering[last[i]] += risks[i]
    for i in range(len(before)):
        entering[before[i]] -= early[i]
    for i in events:
        ending[last[i]] += risks[i]
    at_risk, total, product, power = 0.0, 0.0, 1.0, 1.0
    for t in range(len(carry) - 1, -1, -1):
        at_risk = entering[t] + carry[t] * at_risk
        each = 1 / max(steps[t], 1.0)
        weight = failing[t] / max(steps[t], 1.0)
        if weight != power:
            total, product, power = total + power * np.log(product), 1.0, weight
        a = b = c = d = e = 0.0
        for k in range(int(steps[t])):
            left = at_risk - k * each * ending[t]
            if not left > 0:
                return np.inf
            product *= left
            if not 1e-100 < product < 1e100:
                total, product = total + power * np.log(product), 1.0
            one = 1 / left
            late = k * each * one
            a, b, c, d, e = a + one, b + late, c + one * one, d + one * late, e + late * late
        sums[HAZARD, t], sums[LATE_HAZARD, t] = weight * a, weight * b
        sums[SQUARE, t], sums[LATE_SQUARE, t] = weight * c, weight * d
        sums[LATEST_SQUARE, t] = weight * e
    return total + power * np.log(product)


@_loop
def expose(
    last: Ints,
    before: Ints,
    events: Ints,
    carry: Floats,
    risks: Floats,
    early: Floats,
    rate: Floats,
    spared: Floats,
    out: Floats,
) -> None:
    """Each row's risk times its sets' total `rate`, less what its own event `spared` it.

    `out` has those, and then scratch by set.
    """
    total, totals = 0.0, out[len(risks) :]
    for t in range(len(carry)):
        totals[t] = total + rate[t]
        total = totals[t] * carry[t]
    totals[-1] = 0.0
    for i in range(len(risks)):
        out[i] = risks[i] * totals[last[i]]
    for i in range(len(before)):
        out[i] -= early[i] * totals[before[i]]
    for i in events:
        out[i] -= risks[i] * spared[last[i]]


@_loop
def add_up_columns(
    last: Ints,
    before: Ints,
    events: Ints,
    carry: Floats,
    risks: Floats,
    early: Floats,
    columns: Floats,
    whole: Floats,
    ending: Floats,
) -> None:
    """By row of `columns` and set, the total of it times `risks`; and that over `events` alone."""
    for j in range(len(columns)):
        column, sums, own = columns[j], whole[j], ending[j]
        for i in range(len(risks)):
            sums[last[i]] += risks[i] * column[i]
        for i in range(len(before)):
            sums[before[i]] -= early[i] * column[i]
        for i in events:
            own[last[i]] += risks[i] * column[i]
    for t in range(len(carry) - 2, -1, -1):
        for j in range(len(columns)):
            whole[j, t] += carry[t] * whole[j, t + 1]


@_loop
def root_means(sums: Floats, totals: Floats) -> None:
    """Mix the totals, so that their cross-products add up to those of every draw's mean."""
    whole, ending = totals[0], totals[1]
    for t in range(sums.shape[1]):
        square, late = sums[SQUARE, t], sums[LATE_SQUARE, t]
        shift = late / square if late > 0 else 0.0
        first, second = np.sqrt(square), np.sqrt(max(sums[LATEST_SQUARE, t] - late * shift, 0.0))
        for j in range(len(whole)):
            whole[j, t] = first * (whole[j, t] - shift * ending[j, t])
            ending[j, t] *= second


@_loop
def count_pairs(
    order: Ints, kinds: Ints, ranks: Ints, weights: Floats, trees: Floats, tallies: Floats
) -> None:
    """Walk back through time, with those at risk and the events so far in two Fenwick trees.

    Row `order[m]` comes to be at risk (kind 0), has its event (1), or leaves (2). `tallies` gets
    for each row the weight of its partners in concordant, discordant, and all pairs.
    """
    at_risk = happened = 0.0
    for m in range(len(order)):
        i, kind = order[m], kinds[m]
        is_event, rank = kind == 1, ranks[i]
        read, written = trees[0 if is_event else 1], trees[1 if is_event else 0]
        below = up_to = 0.0
        k = rank - 1
        while k > 0:
            below += read[k]
            k &= k - 1
        k = rank
        while k > 0:
            up_to += read[k]
            k &= k - 1
        sign = -1.0 if kind == 0 else 1.0  # A stay's events are those at its end less its start's.
        total = at_risk if is_event else happened
        tallies[0, i] += sign * (below if is_event else total - up_to)
        tallies[1, i] += sign * (total - up_to if is_event else below)
        tallies[2, i] += sign * total
        change = -weights[i] if kind == 2 else weights[i]
        happened, at_risk = happened + change * is_event, at_risk + change * (not is_event)
        k = rank
        while k < len(written):
            written[k] += change
            k += k & -k


@_loop
def incidence(risks: Floats, hazards: Floats, free: Floats, out: Floats) -> None:
    """Aalen and Johansen's chance of the first cause, for relative hazards by cause and row."""
    for t in range(hazards.shape[1]):
        for i in range(len(out)):
            total = 0.0
            for cause in range(len(risks)):
                total += risks[cause, i] * hazards[cause, t]
            out[i] += free[i] * risks[0, i] * hazards[0, t] / max(total, 1.0)
            free[i] *= max(1 - total, 0.0)
