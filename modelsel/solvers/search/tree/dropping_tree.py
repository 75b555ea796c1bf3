"""The tree of `branching`, compiled for linear, logistic and Poisson models of full rank.

A node holds the matrix [[V, b], [b', -D]], where D is its deviance, b its coefficients and V the
inverse of their information, with the free columns first. Gaussian elimination of a column gives
the same matrix for the model without it: exactly so for least squares, which therefore carries
only its free columns, and otherwise as the start of Newton's method.

For any multipliers a that are 0 on the columns that remain, a least-squares submodel has at least
the deviance D + 2 a'b - a'V a. So each free term gets a bound for dropping it, and a toll:
dropping any set of terms leaves at least the node's `base` plus their tolls. Other models replace
a'V a by the dual bound of `convex`. docs/search-methods.md has the derivations.

Everything is in one file because numba's cache does not see edits to a callee elsewhere.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.compiled import kernel
from modelsel.solvers.compiled.parts import part

FINISHED, FAILED = -1, -2
_SWEEPS = 2
_SAFE_FALL = 0.98
_MOST_ITERATIONS = 100
_SLACK = 1e3  # precisions taken off each bound, as in `convex`

# One free term of a node. `fee` is that of the terms that its child fixes.
FREE = np.dtype([("term", "i8"), ("start", "i8"), ("bound", "f8"), ("toll", "f8"), ("fee", "f8")])
# `cursor` is the child visited last, or -1 before the node is opened. `size` counts the columns
# before the cursor and of the fixed terms; `later`, those after it. Of the matrix's `last` columns,
# the first `loose` are free. `fee` is that of the fixed terms. No submodel with more than `room`
# of the free columns can earn a place.
NODE = np.dtype(
    [(name, "i8") for name in ("n_terms", "n_free", "loose", "last", "cursor", "size", "later")]
    + [("room", "i8"), ("base", "f8"), ("fee", "f8")]
)

_inner = partial(part, fastmath={"reassoc", "contract"})  # These meet infinities.


class Race(NamedTuple):
    """A model's value is its deviance joined with its charges: as a product, or else as a sum."""

    is_product: bool
    has_extras: bool  # whether anything but the number of columns is charged or limited
    least: float  # deviance, below which all is rounding error
    rate: float  # of a column, where the charges give none
    widths: Ints
    contains: Mask  # terms, and the terms inside them
    fees: Floats
    by_size: Floats  # for each number of columns
    by_count: Floats  # the least for a model with from [i] to [j] terms
    groups: Ints  # of each number of columns
    best: Floats  # groups, places
    best_terms: Mask  # groups, places, terms


class Stack(NamedTuple):
    """An entry for each depth, and then scratch."""

    nodes: Any
    free: Any
    present: Mask
    matrix: Floats
    columns: Ints  # the row of the design behind each of the matrix's
    ceilings: Floats  # a diagonal matrix that is at least V
    duals: Floats
    # For each number of columns retained after the cursor, the least of three things.
    fewest: Ints
    cheapest: Floats
    lightest: Floats
    everything: Ints  # 0, 1, 2, ...
    picked: Ints
    work: Floats


class Rows(NamedTuple):
    """The data of a logistic or Poisson model, with the `constant` of half its deviance."""

    is_logistic: bool
    constant: float
    precision: float
    z: Floats  # columns, rows
    y: Floats
    weights: Floats
    offset: Floats
    # Scratch, with rows multiplied by the root of their information.
    rooted: Floats
    shifts: Floats
    each: Floats
    products: Floats


# The rows of `Rows.each` and of `Stack.work`.
_ETA, _ROOT, _DOWN, _UP, _SKEW, _KURTOSIS, _STEP, _LOW, _HIGH, EACH = range(10)
_PULL, _SCALE, _RATE, _COEF, _MOVE, _AMOUNT, WORK = range(7)


@kernel(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
def advance(race: Race, stack: Stack, linear: Any, rows: Any, level: int, work: int) -> int:
    """Go on from the node at `level` until `work` is spent, and give the level reached.

    One of `linear` and `rows` is None, so that numba leaves out what is not needed.
    """
    times = race.is_product
    while level >= 0 and work > 0:
        node = stack.nodes[level]
        if node.cursor < 0:
            charge = _own_charge(race, stack, level)
            if rows is not None:
                wanted = _allowed(times, race.best[race.groups[node.size], -1], charge)
                if not _refit(rows, stack, level, wanted):
                    return FAILED
                work -= rows.z.shape[1] * node.last**2 // 20
            deviance = max(-stack.matrix[level, node.last, node.last], race.least)
            _record(race, stack.present[level], node.size, _joined(times, deviance, charge))
            _price(race, stack, level, charge)
            if linear is not None:
                _relax(race, stack, level)
            if rows is not None:
                _certify(race, stack, rows, level)
                _certify_tolls(race, stack, rows, level)
            _sort(race, stack, level)
            work -= node.last**2 + 50
        if _next_child(race, stack, level):
            _descend(race, stack, level, rows is not None)
            level += 1
        else:
            level -= 1
    return level


@_inner
def _joined(is_product: bool, value: float, charge: float) -> float:
    return value * charge if is_product else value + charge


@_inner
def _allowed(is_product: bool, value: float, charge: float) -> float:
    """The deviance that would have this value."""
    return value / charge if is_product else value - charge


@_inner
def _own_charge(race: Race, stack: Stack, level: int) -> float:
    node, times = stack.nodes[level], race.is_product
    charge = _joined(times, race.by_size[node.size], race.by_count[node.n_terms, node.n_terms])
    for at in range(node.n_free):
        charge = _joined(times, charge, race.fees[stack.free[level, at].term])
    return _joined(times, charge, node.fee)


@_inner
def _record(race: Race, present: Mask, size: int, value: float) -> None:
    best, terms = race.best[race.groups[size]], race.best_terms[race.groups[size]]
    at = len(best)
    while at and value < best[at - 1]:
        at -= 1
        if at + 1 < len(best):
            best[at + 1] = best[at]
            for term in range(len(present)):
                terms[at + 1, term] = terms[at, term]
    if at < len(best):
        best[at] = value
        for term in range(len(present)):
            terms[at, term] = present[term]


@_inner
def _dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@_inner
def _price(race: Race, stack: Stack, level: int, charge: float) -> None:
    """Give each free term its bound, and each free column its ceiling and its rate.

    A rate is the deviance that the criterion would trade for one more column.
    """
    node, matrix, work = stack.nodes[level], stack.matrix[level], stack.work
    pull, scale, last, times = work[_PULL], work[_SCALE], node.last, race.is_product
    for j in range(node.loose):
        scale[j] = 1 / np.sqrt(matrix[j, j])
    # By Gershgorin's theorem. The parent's ceilings hold too, since V only shrinks.
    fresh, excess = work[_AMOUNT], 0.0
    for j in range(node.loose):
        spread = 0.0
        for k in range(node.loose):
            spread += abs(matrix[j, k]) * scale[k]
        fresh[j] = spread / scale[j]
        excess += (fresh[j] - stack.ceilings[level, j]) * scale[j] ** 2
    for j in range(node.loose if excess < 0 else 0):
        stack.ceilings[level, j] = fresh[j]
    count, size = node.n_terms - node.n_free, node.size - node.loose
    best = min(race.best[race.groups[size], -1], _joined(times, -matrix[last, last], charge))
    best = _allowed(times, best, node.fee)
    now = _allowed(times, best, _joined(times, race.by_size[size], race.by_count[count, count]))
    for at in range(node.n_free):
        entry = stack.free[level, at]
        width = race.widths[entry.term]
        start, stop = entry.start, entry.start + width
        charge = _joined(times, race.by_size[size + width], race.by_count[count + 1, count + 1])
        rate = (now - _allowed(times, best, _joined(times, charge, race.fees[entry.term]))) / width
        for j in range(start, stop):
            pull[j], work[_RATE, j] = 0.0, rate if 0 < rate < np.inf else race.rate
        for _ in range(1 if width == 1 else 12):  # Gauss-Seidel, since any multipliers will do
            for j in range(start, stop):
                left = matrix[j, last] - _dot(matrix[j, start:], pull[start:], width)
                pull[j] += left / matrix[j, j]
        entry.bound = -matrix[last, last]
        for j in range(start, stop):
            moved = _dot(matrix[j, start:], pull[start:], width)
            entry.bound += pull[j] * (2 * matrix[j, last] - moved)


@_inner
def _relax(race: Race, stack: Stack, level: int) -> None:
    """Tolls for least squares, from the dual of the perspective relaxation.

    With ceilings d and M = d - V, any v gives the base D - v'M v and the tolls (b + M v)² / d.
    Sweeps seek the v that is best when a column can pay its rate in place of its toll.
    """
    node, matrix, rates = stack.nodes[level], stack.matrix[level], stack.work[_RATE]
    ceilings, duals, tolls = stack.ceilings[level], stack.duals[level], stack.work[_AMOUNT]
    loose, last = node.loose, node.last
    sweeps = _SWEEPS if loose and rates[0] > 0 else 0
    for _ in range(sweeps):
        for j in range(loose):
            own, ceiling = matrix[j, j], ceilings[j]
            left = matrix[j, last] - _dot(matrix[j], duals, loose) + own * duals[j]
            most = np.sqrt(rates[j] / ceiling)
            partly = (most * ceiling - abs(left)) / (ceiling - own + 1e-9 * own)
            duals[j] = np.copysign(max(min(abs(left) / own, partly), 0.0), left)
    lost = gain = 0.0
    for j in range(loose if sweeps else 0):
        shift = ceilings[j] * duals[j] - _dot(matrix[j], duals, loose)
        tolls[j] = (matrix[j, last] + shift) ** 2 / ceilings[j]
        lost += duals[j] * shift
        gain += min(tolls[j], rates[j]) - min(matrix[j, last] ** 2 / ceilings[j], rates[j])
    helps = gain > lost
    node.base = -matrix[last, last] - (lost if helps else 0.0)
    for at in range(node.n_free):
        entry = stack.free[level, at]
        entry.toll = 0.0
        for j in range(entry.start, entry.start + race.widths[entry.term]):
            entry.toll += tolls[j] if helps else matrix[j, last] ** 2 / ceilings[j]


@_inner
def _sort(race: Race, stack: Stack, level: int) -> None:
    """Put the costliest term first. They arrive in the parent's order, which is nearly right."""
    node, free = stack.nodes[level], stack.free[level]
    spare, fee, times = len(free) - 1, node.fee, race.is_product
    for unsorted in range(1, node.n_free):
        free[spare], at = free[unsorted], unsorted
        while at and free[at - 1].bound < free[spare].bound:
            free[at] = free[at - 1]
            at -= 1
        free[at] = free[spare]
    nothing, count, size = 1.0 if times else 0.0, node.n_terms - node.n_free, node.size - node.loose
    least = _joined(times, max(free[max(node.n_free - 1, 0)].bound, race.least), node.fee)
    least = _joined(times, least, race.by_count[count, node.n_terms])
    for at in range(node.n_free):
        free[at].fee, own = fee, race.fees[free[at].term]
        fee, least = _joined(times, fee, own), _joined(times, least, min(own, nothing))
    node.cursor, node.room = node.n_free, -1
    for more in range(node.loose):
        if (
            _joined(times, least, race.by_size[size + more])
            < race.best[race.groups[size + more], -1]
        ):
            node.room = more
    stack.fewest[level, 0], stack.cheapest[level, 0], stack.lightest[level, 0] = 0, 0.0, nothing


@_inner
def _is_held(race: Race, stack: Stack, level: int, term: int) -> bool:
    """Whether it is inside a term that the child at the cursor fixes."""
    for at in range(stack.nodes[level].cursor):
        if race.contains[stack.free[level, at].term, term]:
            return True
    return False


@_inner
def _next_child(race: Race, stack: Stack, level: int) -> bool:
    """Move the cursor back to a child among whose submodels one could earn a place."""
    node, top, times = stack.nodes[level], len(race.by_count) - 1, race.is_product
    fewest, cheapest, lightest = stack.fewest[level], stack.cheapest[level], stack.lightest[level]
    is_open = False
    while node.cursor and not is_open:
        node.cursor -= 1
        child = stack.free[level, node.cursor]
        width, fee = race.widths[child.term], race.fees[child.term]
        node.size -= width
        count = node.n_terms - node.n_free + node.cursor
        reach, start = min(node.later, node.room), node.base + child.toll
        for more in range(node.later + 1, reach + width + 1):
            fewest[more], cheapest[more], lightest[more] = top, np.inf, np.inf
        # One sweep tests the child, and counts its term among the later ones for the next.
        for more in range(reach, -1, -1):
            toll, size = cheapest[more], node.size + more
            value = _joined(times, max(child.bound, start + toll, race.least), race.by_size[size])
            cheapest[more] = toll + child.toll
            cheapest[more + width] = min(cheapest[more + width], toll)
            if race.has_extras:
                needed, fees = fewest[more], lightest[more]
                most = min(count + more, node.n_terms - 1)
                value = _joined(times, value, race.by_count[min(count + needed, top), most])
                value = _joined(times, value, _joined(times, child.fee, fees))
                fewest[more + width] = min(fewest[more + width], needed + 1)
                lightest[more + width] = min(lightest[more + width], _joined(times, fees, fee))
            is_open |= value < race.best[race.groups[size], -1]
        node.later += width
        is_open = is_open and not _is_held(race, stack, level, child.term)
    return is_open


@_inner
def _descend(race: Race, stack: Stack, level: int, carries_fixed: bool) -> None:
    """Make the child that drops the term at the cursor, and the terms that contain it."""
    node, child, free = stack.nodes[level], stack.nodes[level + 1], stack.free[level]
    dropped, present, picked = free[node.cursor].term, stack.present[level + 1], stack.picked
    for term in range(len(present)):
        present[term] = stack.present[level, term] and not race.contains[term, dropped]
    present[dropped], child.fee = False, free[node.cursor].fee
    child.n_terms, child.size, child.n_free = node.n_terms, node.size + node.later, 0
    count, times = 0, race.is_product
    for role in range(3):  # The columns of the free terms, the newly fixed and the dropped.
        for at in range(0 if role == 1 else node.cursor, node.n_free):
            term, start = free[at].term, free[at].start
            if not present[term]:
                own = 2
            else:
                own = 1 if at < node.cursor or _is_held(race, stack, level, term) else 0
            if own != role:
                continue
            if role == 0:
                entry = stack.free[level + 1, child.n_free]
                entry.term, entry.start = term, count
                child.n_free += 1
            elif role == 2:
                child.n_terms -= 1
                child.size -= race.widths[term]
            elif at > node.cursor:
                child.fee = _joined(times, child.fee, race.fees[term])
            for j in range(race.widths[term] if role != 1 or carries_fixed else 0):
                picked[count] = start + j
                count += 1
        if role == 0:
            child.loose = count
        elif role == 1:
            for j in range(node.loose, node.last + 1):
                picked[count] = j
                count += 1
            child.last = count - 1
    child.cursor, child.later = -1, 0
    for j in range(child.last):
        stack.columns[level + 1, j] = stack.columns[level, picked[j]]
        stack.ceilings[level + 1, j] = stack.ceilings[level, picked[j]]
        stack.duals[level + 1, j] = stack.duals[level, picked[j]]
    _eliminate(stack.matrix[level], stack.matrix[level + 1], picked, child.last + 1, count)


@_inner
def _eliminate(matrix: Floats, below: Floats, picked: Ints, kept: int, count: int) -> None:
    """Copy `count` picked rows and columns, and eliminate all but the first that are `kept`."""
    first = matrix[picked[count - 1]]
    for i in range(count - 1):
        row, ratio = matrix[picked[i]], first[picked[i]] / first[picked[count - 1]]
        for j in range(i + 1):
            at = np.uint64(picked[j])
            below[i, j] = below[j, i] = row[at] - ratio * first[at]
    for pivot in range(count - 2, kept - 1, -1):
        source = below[pivot]
        for i in range(pivot):
            row, ratio = below[i], source[i] / source[pivot]
            for j in range(pivot):
                row[j] -= ratio * source[j]


@_inner
def _refit(rows: Rows, stack: Stack, level: int, wanted: float) -> bool:
    """Newton's method, until its step gives a bound or, if that is below `wanted`, vanishes."""
    node, matrix, columns = stack.nodes[level], stack.matrix[level], stack.columns[level]
    coef, step, last, n = stack.work[_COEF], stack.work[_MOVE], node.last, len(rows.y)
    rooted, gram = rows.rooted[: last + 1], rows.products
    for j in range(last):
        coef[j] = matrix[j, last]
    previous = np.inf
    for _ in range(_MOST_ITERATIONS):
        deviance = _weigh(rows, columns[:last], coef)
        if deviance > previous + rows.precision:
            for j in range(last):
                step[j] /= 2
                coef[j] -= step[j]
            continue
        _gram(rooted, gram)
        if not _invert(gram, matrix, last):
            return False
        previous, gain = deviance, _dot(matrix[last], gram[last], last)
        for j in range(last):
            step[j] = matrix[last, j]
            coef[j] += step[j]
            matrix[j, last] = matrix[last, j] = coef[j]
        _combine(rooted, stack.everything[:last], step, rows.each[_STEP])
        fall = _largest_fall(rows.each[_STEP], rows.each[_DOWN], rows.each[_UP], n)
        matrix[last, last], node.base = gain - deviance, deviance - _SLACK * rows.precision
        if fall < 0.3 and (gain < 100 * rows.precision or node.base - 1.2 * gain > wanted):
            return True
    return False


@part
def _exp(x: float) -> float:
    """To 13 digits for |x| <= 100. Unlike the C library's, it vectorises."""
    value = 1.0
    for k in range(13, 0, -1):
        value = 1.0 + value * x * (1.0 / (256 * k))
    for _ in range(8):
        value *= value
    return value


@part
def _log1p(x: float) -> float:
    """The same for log(1 + x) with x from 0 to 1, as 2 artanh(x / (2 + x))."""
    t, value = x / (2 + x), 0.0
    for k in range(27, 0, -2):
        value = 2.0 / k + value * t * t
    return value * t


@part
def _combine(z: Floats, columns: Ints, coef: Floats, out: Floats) -> None:
    """``out = coef @ z[columns]``, four at a time."""
    for i in range(len(out)):
        out[i] = 0.0
    top = len(columns) - 1
    for j in range(0, len(columns), 4):
        second, third, fourth = min(j + 1, top), min(j + 2, top), min(j + 3, top)
        za, zb, zc, zd = z[columns[j]], z[columns[second]], z[columns[third]], z[columns[fourth]]
        a, b = coef[j], coef[second] * (j + 1 <= top)
        c, d = coef[third] * (j + 2 <= top), coef[fourth] * (j + 3 <= top)
        for i in range(len(out)):
            out[i] += a * za[i] + b * zb[i] + c * zc[i] + d * zd[i]


@part
def _gram(z: Floats, out: Floats) -> None:
    """``out = z @ z.T``, in tiles of three by three."""
    top = len(z) - 1
    for a in range(0, len(z), 3):
        b, c = min(a + 1, top), min(a + 2, top)
        for d in range(0, a + 1, 3):
            e, f = min(d + 1, top), min(d + 2, top)
            za, zb, zc, zd, ze, zf = z[a], z[b], z[c], z[d], z[e], z[f]
            ad = ae = af = bd = be = bf = cd = ce = cf = 0.0
            for i in range(len(za)):
                ad, ae, af = ad + za[i] * zd[i], ae + za[i] * ze[i], af + za[i] * zf[i]
                bd, be, bf = bd + zb[i] * zd[i], be + zb[i] * ze[i], bf + zb[i] * zf[i]
                cd, ce, cf = cd + zc[i] * zd[i], ce + zc[i] * ze[i], cf + zc[i] * zf[i]
            out[a, d], out[a, e], out[a, f] = ad, ae, af
            out[b, d], out[b, e], out[b, f] = bd, be, bf
            out[c, d], out[c, e], out[c, f] = cd, ce, cf
    for a in range(len(z)):
        for d in range(a):
            out[d, a] = out[a, d]


@part
def _weigh(rows: Rows, columns: Ints, coef: Floats) -> float:
    """Fill in the rooted design, the working residual and each row's part in the dual bound."""
    each, y, weights, n = rows.each, rows.y, rows.weights, len(rows.y)
    eta, root, residual = each[_ETA], each[_ROOT], rows.rooted[len(columns)]
    _combine(rows.z, columns, coef, eta)
    half, logistic = rows.constant, 1.0 if rows.is_logistic else 0.0
    for i in range(n):
        eta[i] = min(max(eta[i] + rows.offset[i], -100.0), 100.0)
        root[i] = _exp(eta[i])
        cumulant = max(eta[i], 0.0) + _log1p(min(root[i], 1 / root[i]))
        cumulant = cumulant if rows.is_logistic else root[i]
        half += weights[i] * (cumulant - y[i] * eta[i])
    for i in range(n):
        rest = 1 / (1 + logistic * root[i])
        mean = root[i] * rest
        information, chance = weights[i] * mean * rest, logistic * mean
        root[i] = np.sqrt(information)
        residual[i] = weights[i] * (y[i] - mean) / root[i]
        stretch = 1 / root[i] if information > rows.precision else 0.0
        each[_DOWN, i], each[_UP, i] = rest * stretch, chance * stretch
        each[_SKEW, i] = (chance - rest) * stretch / 3
        each[_KURTOSIS, i] = 2 * (1 - 3 * chance * rest) * stretch**2 / 3
    for j in range(len(columns)):
        column, out = rows.z[columns[j]], rows.rooted[j]
        for i in range(n):
            out[i] = column[i] * root[i]
    return 2 * half


@_inner
def _invert(gram: Floats, out: Floats, last: int) -> bool:
    """From [[H, s], [s', .]] to [[inv(H), .], [(inv(H) s)', .]], unless H is nearly singular."""
    for i in range(last + 1):
        for j in range(last):
            out[i, j] = gram[i, j]
    for pivot in range(last):
        source, own = out[pivot], out[pivot, pivot]
        if not own > 1e-12 * gram[pivot, pivot]:
            return False
        source[pivot] = 1.0
        for j in range(last):
            source[j] /= own
        for i in range(last + 1):
            if i != pivot:
                row, ratio = out[i], out[i, pivot]
                row[pivot] = 0.0
                for j in range(last):
                    row[j] -= ratio * source[j]
    for j in range(last):
        out[last, j] = -out[last, j]
    return True


@part
def _largest_fall(change: Floats, down: Floats, up: Floats, n: int) -> float:
    """The largest share that a change takes from a row's mean, or from its complement."""
    fall = 0.0
    for i in range(n):
        fall = max(fall, -change[i] * down[i], change[i] * up[i])
    return fall


@part
def _certify(race: Race, stack: Stack, rows: Rows, level: int) -> None:
    """Bounds that hold for the deviance itself, and not only for its quadratic."""
    node, matrix, work, each = stack.nodes[level], stack.matrix[level], stack.work, rows.each
    last, n, shifts = node.last, len(rows.y), rows.shifts
    for j in range(node.loose):
        _combine(rows.rooted, stack.everything[:last], matrix[j], shifts[j])
    step, down, up = each[_STEP], each[_DOWN], each[_UP]
    skew, kurtosis = each[_SKEW], each[_KURTOSIS]
    room, change = _SAFE_FALL - _largest_fall(step, down, up, n), each[_ETA]
    for at in range(node.n_free):
        entry, cost = stack.free[level, at], 0.0
        for j in range(entry.start, entry.start + race.widths[entry.term]):
            pull, shift, earlier = work[_PULL, j], shifts[j], 1.0 if j > entry.start else 0.0
            cost += 2 * pull * (matrix[j, last] - work[_MOVE, j])
            for i in range(n):
                change[i] = earlier * change[i] - pull * shift[i]
        share, gained = room / max(_largest_fall(change, down, up, n), room), 0.0
        for i in range(n):
            u = step[i] + share * change[i]
            gained += u * u * (1 + u * (skew[i] + u * kurtosis[i]))
        entry.bound = node.base + share * cost - gained


@part
def _certify_tolls(race: Race, stack: Stack, rows: Rows, level: int) -> None:
    """Each dropped column has a set multiplier, so each row's change has a known range."""
    node, matrix, work, each = stack.nodes[level], stack.matrix[level], stack.work, rows.each
    loose, last, n = node.loose, node.last, len(rows.y)
    step, down, up = each[_STEP], each[_DOWN], each[_UP]
    skew, kurtosis, stretch = each[_SKEW], each[_KURTOSIS], each[_ETA]
    shifts, products = rows.shifts[: loose + 1], rows.products
    low, high, amounts, own = each[_LOW], each[_HIGH], work[_AMOUNT], shifts[loose]
    for i in range(n):
        low[i] = high[i] = 0.0
    for j in range(loose):
        ceiling = (stack.ceilings[level, j] + matrix[j, j]) / 2
        amount, most = matrix[j, last] / ceiling, np.sqrt(work[_RATE, j] / ceiling)
        # A toll above the rate is never paid, and would only use up the rows' range.
        amounts[j] = amount = min(max(amount, -most), most) if most > 0 else amount
        shift = shifts[j]
        for i in range(n):
            low[i] += min(-amount * shift[i], 0.0)
            high[i] += max(-amount * shift[i], 0.0)
    room = _SAFE_FALL - _largest_fall(step, down, up, n)
    share = room / max(_largest_fall(low, down, up, n), _largest_fall(high, down, up, n), room)
    for i in range(n):
        least, most = step[i] + share * low[i], step[i] + share * high[i]
        excess = max(least * (skew[i] + least * kurtosis[i]), most * (skew[i] + most * kurtosis[i]))
        stretch[i] = np.sqrt(1 + excess)
        own[i] = step[i] * stretch[i]
    for j in range(loose):
        shift, amount = shifts[j], share * amounts[j]
        for i in range(n):
            shift[i] *= -amount * stretch[i]
    _gram(shifts, products)
    node.base -= products[loose, loose]
    for at in range(node.n_free):
        entry = stack.free[level, at]
        entry.toll = 0.0
        for j in range(entry.start, entry.start + race.widths[entry.term]):
            entry.toll += 2 * share * amounts[j] * (matrix[j, last] - work[_MOVE, j])
            entry.toll -= 2 * products[j, loose]
            for k in range(loose):
                entry.toll -= max(products[j, k], 0.0)
