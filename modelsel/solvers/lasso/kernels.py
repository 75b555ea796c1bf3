"""Proximal Newton steps at one penalty, for several fits to overlapping rows.

Each fit minimises ``loss(b) + penalty * sum(l1 |b_g| + l2 |b_g|^2 / 2)`` over blocks g of
coordinates. Coordinate ``j * classes + k`` is column j in class k. The gradient is always exact,
so the solution is too; the Hessian only sets the pace, and is kept for as long as it pays.
Under MCP a block's `l1` fades to 0 as it grows, at the rate of its `bend`.
Fits share the reading of the rows and nothing else, so no answer depends on its company.

Everything is in one file because numba's cache does not see edits to a callee elsewhere.
"""

from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.compiled import kernel
from modelsel.solvers.compiled.parts import by_reference, part

GAUSSIAN, BINOMIAL, POISSON, MULTINOMIAL, COX = range(5)
# How the quadratic model is minimised: by an updated Cholesky factor, or by coordinate descent
# on a stored Hessian or, where that would outgrow the data, on the rows.
PIVOT, DESCEND, DESCEND_ROWS = range(3)
# Stages, most urgent first: checks of all coordinates wait, so as to share one long pass.
# A CRAMPED fit waits for a larger Hessian.
ITERATE, START, CHECK, DONE, CRAMPED, FAILED = range(6)

_NOISE = 1e-12  # A gradient below this is rounding error.
_REDUNDANT = 1e-4  # A pivot below this marks a column that the others explain.
_MOST_PASSES = 500
_MOST_SWEEPS = 2000
_MOST_RENEWALS = 6
_HURRIED_PASSES = 20
_LONGEST_STEP = 5.0
_TILE = 8


@by_reference
class Data(NamedTuple):
    """What the fits share. Rows come in cache-sized chunks, padded with zero weights."""

    family: int
    method: int
    classes: int
    exact: bool  # whether the Hessian never changes
    enough: float  # a loss at which to stop, since the classes are separated; or 0
    concavity: float  # of MCP, as a share of the loss's curvature in each coordinate; or 0
    x: Floats  # chunks, columns, rows
    y: Floats  # chunks, classes, rows
    weights: Floats  # chunks, rows
    offset: Floats  # chunks, rows
    fold: Ints  # chunks, rows
    grams: Floats  # fits, columns + 1, columns + 1: if present, least squares needs no rows
    width: Ints  # per coordinate, the size of its block
    everything: Ints  # 0, 1, 2, ... up to the number of coordinates
    halt: Mask  # set from another thread to abandon the work


STATUS = np.dtype(
    [
        ("held_out", np.int64),
        ("stage", np.int64),
        ("passes", np.int64),
        ("n_members", np.int64),
        ("n_old", np.int64),  # members whose rows of the Hessian are there
        ("n_watched", np.int64),
        ("watches_all", np.int64),
        ("stale", np.int64),  # the next pass is to renew the Hessian
        ("debt", np.float64),  # passes lost to the Hessian's age
        ("ridged", np.float64),  # the penalty at which the factor's ridge is right
        ("tolerance", np.float64),
        ("size", np.float64),  # of the last step
        ("slope", np.float64),  # gradient times that step, at its start
        ("price", np.float64),  # what that step added to the penalty
        ("loss", np.float64),  # minus the log likelihood, to a constant; where it is needed
    ]
)


@by_reference
class State(NamedTuple):
    """One row per fit; a column per coordinate unless marked."""

    status: Any  # STATUS records
    beta: Floats
    gradient: Floats
    step: Floats
    aimed: Floats  # where the last penalty's first step led
    l1: Floats
    l2: Floats
    bend: Floats
    barred: Mask
    watched: Ints  # list of the coordinates whose gradient is kept up to date
    members: Ints  # list of those in the Hessian
    is_member: Mask
    hessian: Floats  # members, members; PIVOT turns the upper triangle into the Cholesky factor
    curvature: Floats  # chunks, classes, rows: the weights behind the Hessian
    rows: Floats  # classes + 1, rows: scratch for one chunk
    work: Floats  # 3, coordinates: scratch
    picked: Ints  # scratch
    shift: Floats  # 2, any: what descent's step does to the gradient or to the linear predictor


@by_reference
class Cox(NamedTuple):
    """The risk sets of `survival/risk_sets.py`, with the chunks' rows in one run."""

    last: Any
    before: Any
    joined: Floats
    events: Ints
    failing: Floats  # fits, sets: the weight of the events
    steps: Floats  # fits, sets: how many draws they are taken as
    rows: Floats  # fits, COX_ROWS, rows
    sums: Floats  # fits, 4, sets + 1: three of scratch, then the Hessian's


# The rows' residuals, their risks now and when the Hessian was renewed, and a tile of scratch.
_RESIDUALS, _RISKS, _OLD_RISKS, _BENT, COX_ROWS = 0, 1, 2, 3, 3 + _TILE


@part
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@part
def _add(out: Floats, factor: float, a: Floats) -> None:
    for i in range(len(out)):
        out[i] += factor * a[i]


@part
def _clear(out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0


@part
def _exp(x: float) -> float:
    """exp(x) to 13 digits for |x| <= 100. Unlike the C library's, it vectorises."""
    r = (-100.0 if x < -100.0 else 100.0 if x > 100.0 else x) / 256.0
    value = 1.0
    for k in range(13, 0, -1):
        value = 1.0 + value * (r * (1.0 / k))
    for _ in range(8):
        value *= value
    return value


@part
def _products(x: Floats, v: Floats, classes: int, which: Ints, out: Floats, place: Ints) -> None:
    """Add each listed coordinate's column times its class's row of `v` to ``out[place]``."""
    fours, only = len(which) // 4 * 4 if classes == 1 else 0, v[0]
    for m in range(0, fours, 4):
        xa, xb, xc, xd = x[which[m]], x[which[m + 1]], x[which[m + 2]], x[which[m + 3]]
        a = b = c = d = 0.0
        for i in range(len(only)):
            a += xa[i] * only[i]
            b += xb[i] * only[i]
            c += xc[i] * only[i]
            d += xd[i] * only[i]
        out[place[m]] += a
        out[place[m + 1]] += b
        out[place[m + 2]] += c
        out[place[m + 3]] += d
    for m in range(fours, len(which)):
        out[place[m]] += _dot(x[which[m] // classes], v[which[m] % classes])


@part
def _combine(x: Floats, beta: Floats, columns: Ints, out: Floats) -> None:
    """Add ``beta @ x[columns]`` to `out`."""
    fours = len(columns) // 4 * 4
    for m in range(0, fours, 4):
        xa, xb, xc, xd = x[columns[m]], x[columns[m + 1]], x[columns[m + 2]], x[columns[m + 3]]
        a, b, c, d = beta[m], beta[m + 1], beta[m + 2], beta[m + 3]
        for i in range(len(out)):
            out[i] += a * xa[i] + b * xb[i] + c * xc[i] + d * xd[i]
    for m in range(fours, len(columns)):
        _add(out, beta[m], x[columns[m]])


@part
def _invert_link(family: int, rows: Floats) -> None:
    """Turn linear predictors into means. The last row is scratch."""
    eta, spare = rows[0], rows[-1]
    if family == BINOMIAL:
        for i in range(len(eta)):
            eta[i] = 1.0 / (1.0 + _exp(-eta[i]))
        return
    classes = len(rows) - 1 if family == MULTINOMIAL else 0
    for k in range(classes):
        for i in range(len(eta)):
            spare[i] = rows[k, i] if k == 0 or rows[k, i] > spare[i] else spare[i]
    for k in range(len(rows) - 1 if family != GAUSSIAN else 0):
        eta = rows[k]
        for i in range(len(eta)):
            eta[i] = _exp(eta[i] - spare[i] if classes else eta[i])
    _clear(spare)
    for k in range(classes):
        _add(spare, 1.0, rows[k])
    for k in range(classes):
        eta = rows[k]
        for i in range(len(eta)):
            eta[i] /= spare[i]


@part
def _loss(family: int, y: Floats, mean: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(len(y)):
        if family == GAUSSIAN:
            total += weights[i] * (y[i] - mean[i]) ** 2 / 2
        elif y[i] > 0:
            total -= weights[i] * y[i] * np.log(mean[i])
        if family == POISSON:
            total += weights[i] * mean[i]
        elif family == BINOMIAL and y[i] < 1:
            total -= weights[i] * (1 - y[i]) * np.log(1 - mean[i] + 1e-16)
    return total


@part
def _predictors(data: Data, state: State, f: int, chunk: int) -> None:
    """Leave the chunk's linear predictors in the fit's scratch rows."""
    fit, rows, beta = state.status[f], state.rows[f], state.beta[f]
    picked, values = state.picked[f], state.work[f, 0]
    for k in range(data.classes):
        count = 0
        for c in state.watched[f, : fit.n_watched]:
            if beta[c] != 0 and (data.classes == 1 or c % data.classes == k):
                picked[count], values[count] = c // data.classes, beta[c]
                count += 1
        _clear(rows[k])
        _add(rows[k], 1.0, data.offset[chunk])
        _combine(data.x[chunk], values, picked[:count], rows[k])


@part
def _residuals(data: Data, state: State, f: int, chunk: int) -> None:
    """Leave the chunk's weighted ``mean - y`` there."""
    fit, rows = state.status[f], state.rows[f]
    _predictors(data, state, f, chunk)
    _invert_link(data.family, rows)
    weights, fold, given, held_out = rows[-1], data.fold[chunk], data.weights[chunk], fit.held_out
    for i in range(len(weights)):
        weights[i] = given[i] * (fold[i] != held_out)
    for k in range(data.classes):
        mean, y = rows[k], data.y[chunk, k]
        if held_out < 0 or data.enough > 0:
            fit.loss += _loss(data.family, y, mean, weights)
        if fit.stale:
            curvature = state.curvature[f, chunk, k]
            for i in range(len(y)):
                variance = mean[i] * (1 - mean[i]) if data.family == BINOMIAL else mean[i]
                curvature[i] = weights[i] * (1.0 if data.family == GAUSSIAN else variance)
        for i in range(len(y)):
            mean[i] = weights[i] * (mean[i] - y[i])


@part
def _over_sets(cox: Cox, values: Floats, sums: Floats) -> None:
    """Each risk set's total of the rows' values."""
    _clear(sums)
    for i in range(len(values)):
        sums[cox.last[i]] += values[i]
    for i in range(len(cox.before)):
        sums[cox.before[i]] -= values[i]
    total = 0.0
    for t in range(len(cox.joined) - 1, -1, -1):
        total = sums[t] = sums[t] + cox.joined[t] * total


@part
def _over_time(cox: Cox, rates: Floats, risks: Floats, out: Floats) -> None:
    """Each row's risk times the total of its sets' `rates`, which are used up."""
    total = rates[-1] = 0.0
    for t in range(len(cox.joined)):
        rates[t] += total
        total = rates[t] * cox.joined[t]
    for i in range(len(out)):
        out[i] = risks[i] * rates[cox.last[i]]
    for i in range(len(cox.before)):
        out[i] -= risks[i] * rates[cox.before[i]]


@part
def _cox_risks(data: Data, state: State, f: int, chunk: int, cox: Cox) -> None:
    """Leave a chunk's weighted relative hazards in the fit's rows of `cox`."""
    _predictors(data, state, f, chunk)
    fit, eta = state.status[f], state.rows[f, 0]
    given, fold, y, held_out = data.weights[chunk], data.fold[chunk], data.y[chunk, 0], fit.held_out
    risks, gained = cox.rows[f, _RISKS, chunk * len(eta) :], 0.0
    for i in range(len(eta)):
        weight = given[i] * (fold[i] != held_out)
        risks[i] = weight * _exp(eta[i])
        gained += weight * y[i] * eta[i]
    fit.loss -= gained


@part
def _cox_residuals(data: Data, state: State, f: int, cox: Cox) -> None:
    """From the risks, each row's expected less its observed events, as in `survival/partial.py`.

    The Hessian is Breslow's, which is near enough to Efron's to set the pace.
    """
    fit, risks, out = state.status[f], cox.rows[f, _RISKS], cox.rows[f, _RESIDUALS]
    at_risk, rates, spared, failing = cox.sums[f, 0], cox.sums[f, 1], cox.sums[f, 2], cox.failing[f]
    _over_sets(cox, risks, at_risk)
    if fit.stale:
        for t in range(len(failing)):
            rates[t] = failing[t] / at_risk[t] if failing[t] > 0 else 0.0
            cox.sums[f, 3, t] = rates[t] / at_risk[t] if failing[t] > 0 else 0.0
        _over_time(cox, rates, risks, out)
        for chunk in range(len(data.x)):
            _clear(state.curvature[f, chunk, 0])
            _add(state.curvature[f, chunk, 0], 1.0, out[chunk * data.x.shape[2] :])
        _clear(cox.rows[f, _OLD_RISKS])
        _add(cox.rows[f, _OLD_RISKS], 1.0, risks)
    _clear(spared)
    for i in cox.events:
        spared[cox.last[i]] += risks[i]
    for t in range(len(failing)):
        each, hazard, late = 1 / max(cox.steps[f, t], 1.0), 0.0, 0.0
        for k in range(int(cox.steps[f, t])):
            left = at_risk[t] - k * each * spared[t]
            hazard, late = hazard + 1 / left, late + k * each / left
            if fit.held_out < 0:
                fit.loss += failing[t] * each * np.log(left)
        rates[t], spared[t] = failing[t] * each * hazard, failing[t] * each * late
    _over_time(cox, rates, risks, out)
    for i in cox.events:
        out[i] -= risks[i] * spared[cox.last[i]]


@part
def _cox_chunk(data: Data, state: State, f: int, chunk: int, cox: Cox) -> None:
    """As `_residuals` does, from the expected events of all rows."""
    out, held_out = state.rows[f, 0], state.status[f].held_out
    given, fold, y = data.weights[chunk], data.fold[chunk], data.y[chunk, 0]
    expected = cox.rows[f, _RESIDUALS, chunk * len(out) :]
    for i in range(len(out)):
        out[i] = expected[i] - given[i] * y[i] * (fold[i] != held_out)


@part
def _cox_hessian(data: Data, state: State, f: int, cox: Cox) -> None:
    """As `_extend_hessians` does. A column's weights here depend on all of its rows."""
    fit, members, size = state.status[f], state.members[f], data.x.shape[2]
    risks, sums, scratch = cox.rows[f, _OLD_RISKS], cox.sums[f, 0], cox.rows[f, _RISKS]
    for first in range(fit.n_old, fit.n_members, _TILE):
        stop = min(first + _TILE, fit.n_members)
        for m in range(first, stop):
            for chunk in range(len(data.x)):
                column, start = data.x[chunk, members[m]], chunk * size
                own, out = risks[start:], scratch[start:]
                for i in range(size):
                    out[i] = own[i] * column[i]
            _over_sets(cox, scratch, sums)
            for t in range(len(cox.joined)):
                sums[t] *= cox.sums[f, 3, t]
            _over_time(cox, sums, risks, cox.rows[f, _BENT + m - first])
        for chunk in range(len(data.x)):
            x, v, curvature = data.x[chunk], state.rows[f], state.curvature[f, chunk, 0]
            for m in range(first, stop):
                column, out, shared = (
                    x[members[m]],
                    v[0],
                    cox.rows[f, _BENT + m - first, chunk * size :],
                )
                for i in range(size):
                    out[i] = curvature[i] * column[i] - shared[i]
                _products(
                    x, v, data.classes, members[: m + 1], state.hessian[f, m], data.everything
                )
        if data.halt[0]:
            return


@part
def _row_curvatures(data: Data, state: State, f: int, chunk: int, k: int) -> None:
    """From the residuals, the loss's curvature in each row's predictor, in the last scratch row."""
    residual, out, y = state.rows[f, k], state.rows[f, -1], data.y[chunk, k]
    fold, given, held_out = data.fold[chunk], data.weights[chunk], state.status[f].held_out
    is_count = data.family == POISSON or data.family == COX
    for i in range(len(out)):
        weight = given[i] * (fold[i] != held_out)
        expected = residual[i] + weight * y[i]
        out[i] = expected * (1.0 if is_count else 1 - expected / (weight + 1e-300))


@part
def _add_bends(data: Data, state: State, f: int, chunk: int) -> None:
    """Follow the curvature of the coordinates in use, as ncvreg's adaptive rescaling does."""
    beta, bend, curvature = state.beta[f], state.bend[f], state.rows[f, -1]
    for k in range(data.classes):
        _row_curvatures(data, state, f, chunk, k)
        for c in state.watched[f, : state.status[f].n_watched]:
            if beta[c] != 0 and (data.classes == 1 or c % data.classes == k):
                column, total = data.x[chunk, c // data.classes], 0.0
                for i in range(len(column)):
                    total += curvature[i] * column[i] ** 2
                bend[c] = data.concavity * total + (bend[c] if chunk else 0.0)


@part
def _block_bend(bend: Floats, start: int, width: int) -> float:
    total = 0.0
    for c in range(start, start + width):
        total += bend[c]
    return total / width


@part
def _pull(l1: float, bend: float, norm: float) -> float:
    """The slope of a block's penalty, without its ridge."""
    return l1 - bend * norm if l1 > bend * norm else 0.0


@part
def _price(l1: float, bend: float, norm: float) -> float:
    """The integral of `_pull`."""
    return norm * (l1 - bend * norm / 2) if l1 >= bend * norm else l1 * l1 / (2 * bend)


@part
def _gradient_from_gram(gram: Floats, beta: Floats, gradient: Floats) -> float:
    """Fill in the gradient of least squares, and return the loss."""
    _clear(gradient)
    _add(gradient, -1.0, gram[-1])
    for c in range(len(beta)):
        if beta[c] != 0:
            _add(gradient, beta[c], gram[c])
    return (gram[-1, -1] + _dot(beta, gradient) - _dot(beta, gram[-1])) / 2


@part
def _gradients(data: Data, state: State, fits: Ints, stage: int, cox: Any, mcp: Any) -> None:
    """One pass over the rows: all gradients at the CHECK stage, otherwise the watched ones."""
    longest = 0
    for f in fits:
        fit, gradient = state.status[f], state.gradient[f]
        which = data.everything if stage == CHECK else state.watched[f, : fit.n_watched]
        longest = len(which) if len(which) > longest else longest
        fit.loss = 0.0
        for c in which:
            gradient[c] = 0.0
        if len(data.grams):
            fit.loss = _gradient_from_gram(data.grams[f], state.beta[f], gradient)
    if cox is not None:
        for chunk in range(len(data.x)):
            for f in fits:
                _cox_risks(data, state, f, chunk, cox)
        for f in fits:
            _cox_residuals(data, state, f, cox)
    for chunk in range(len(data.x)):
        for f in fits:
            if cox is None:
                _residuals(data, state, f, chunk)
            if cox is not None:
                _cox_chunk(data, state, f, chunk, cox)
            if mcp is not None and data.family != GAUSSIAN:
                _add_bends(data, state, f, chunk)
        for start in range(0, longest, _TILE):
            for f in fits:
                n_watched = state.status[f].n_watched
                which = data.everything if stage == CHECK else state.watched[f, :n_watched]
                tile = which[start : start + _TILE]
                _products(data.x[chunk], state.rows[f], data.classes, tile, state.gradient[f], tile)
        if data.halt[0]:
            return


@part
def _watch(data: Data, state: State, f: int, cut: float) -> None:
    """List the blocks that are in the model or, by the strong rule, close to entering it."""
    fit, watched = state.status[f], state.watched[f]
    beta, gradient, barred, is_member = (
        state.beta[f],
        state.gradient[f],
        state.barred[f],
        state.is_member[f],
    )
    for _ in range(2):
        count = allowed = start = 0
        while start < len(beta):
            stop = start + data.width[start]
            if not barred[start]:
                allowed += stop - start
                norm, used = 0.0, is_member[start]
                for c in range(start, stop):
                    norm += gradient[c] ** 2
                    used |= beta[c] != 0
                if used or cut <= 0 or norm >= (cut * state.l1[f, start]) ** 2:
                    for c in range(start, stop):
                        watched[count] = c
                        count += 1
            start = stop
        fit.n_watched, fit.watches_all = count, count == allowed
        if fit.watches_all or (3 * count + 16 < allowed and len(data.grams) == 0):
            return
        cut = 0.0  # Watching the rest as well costs less than a separate check of them.


@part
def _admit(data: Data, state: State, f: int, penalty: float) -> None:
    """Make members of the blocks that are not zero, or that ought not to be."""
    fit, beta, gradient = state.status[f], state.beta[f], state.gradient[f]
    room = len(beta) if data.method == DESCEND_ROWS else state.hessian.shape[1]
    for outside in range(2):  # Those in the model come first, so they are never the redundant.
        m = 0
        while m < fit.n_watched:
            start = state.watched[f, m]
            width = data.width[start]
            m += width
            if state.is_member[f, start]:
                continue
            values = gradient if outside else beta
            norm = 0.0
            for c in range(start, start + width):
                norm += values[c] ** 2
            if norm > (outside * (penalty * state.l1[f, start] + _NOISE)) ** 2:
                if fit.n_members + width > room:
                    fit.stage = CRAMPED
                    return
                for c in range(start, start + width):
                    state.members[f, fit.n_members] = c
                    state.is_member[f, c] = True
                    fit.n_members += 1


@part
def _weigh(column: Floats, own: int, curvature: Floats, weights: Floats, out: Floats) -> None:
    """A coordinate's column times the curvature that ties class `own` to each class."""
    for k in range(len(curvature)):
        row, a, b = out[k], curvature[own], curvature[k]
        for i in range(len(row)):
            row[i] = column[i] * a[i]
        for i in range(len(row) if len(curvature) > 1 else 0):
            row[i] *= (k == own) - b[i] / (weights[i] + 1e-300)


@part
def _extend_hessians(data: Data, state: State, fits: Ints, cox: Any) -> None:
    """Fill the lower triangle's rows for the new members."""
    classes, grams = data.classes, data.grams
    for f in fits:
        members, hessian = state.members[f], state.hessian[f]
        for m in range(state.status[f].n_old, state.status[f].n_members):
            for other in range(m + 1):
                hessian[m, other] = grams[f, members[m], members[other]] if len(grams) else 0.0
        if cox is not None:
            _cox_hessian(data, state, f, cox)
    if cox is not None:
        return
    for chunk in range(len(data.x)):
        x, weights = data.x[chunk], data.weights[chunk]
        for f in fits:
            members, v, curvature = state.members[f], state.rows[f], state.curvature[f, chunk]
            for m in range(state.status[f].n_old, state.status[f].n_members):
                _weigh(x[members[m] // classes], members[m] % classes, curvature, weights, v)
                _products(x, v, classes, members[: m + 1], state.hessian[f, m], data.everything)
                if data.halt[0]:
                    return


@part
def _extend_factor(factor: Floats, old: int, new: int, halt: Mask) -> None:
    """Turn the Hessian's new rows, below the diagonal, into the factor's columns above it."""
    for row in range(old, new):  # A trace of damping lets redundant columns through.
        factor[row, row] += 1e-12 * factor[row, row] + 1e-15
    for first in range(old, new, 2 * _TILE):
        last = first + 2 * _TILE if first + 2 * _TILE < new else new
        for m in range(last):
            if m >= first:
                factor[m, m] = np.sqrt(abs(factor[m, m]) + 1e-30)
            for row in range(first if m < first else m + 1, last):
                factor[m, row] = factor[row, m] / factor[m, m]
                _add(factor[row, m + 1 : row + 1], -factor[m, row], factor[m, m + 1 :])
        if halt[0]:
            return


@part
def _substitute(factor: Floats, z: Floats) -> None:
    """Solve ``factor' factor z = z`` in place, leaving a redundant column's noise at zero."""
    for m in range(len(z)):
        matters = abs(z[m]) > 10 * _NOISE or factor[m, m] > _REDUNDANT
        z[m] = z[m] / factor[m, m] if matters else 0.0
        _add(z[m + 1 :], -z[m], factor[m, m + 1 :])
    for m in range(len(z) - 1, -1, -1):
        if z[m] != 0 or factor[m, m] > _REDUNDANT:
            z[m] = (z[m] - _dot(z[m + 1 :], factor[m, m + 1 :])) / factor[m, m]


@part
def _shrink_factor(factor: Floats, size: int, gone: int) -> None:
    """Delete a column of the Cholesky factor, and make it triangular again by rotations."""
    for m in range(size):
        row = factor[m, (gone if m <= gone else m - 1) : size]
        for i in range(len(row) - 1):
            row[i] = row[i + 1]
    for m in range(gone, size - 1):
        upper, lower = factor[m, m : size - 1], factor[m + 1, m : size - 1]
        length = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / length, lower[0] / length
        for i in range(len(upper)):
            upper[i], lower[i] = cos * upper[i] + sin * lower[i], cos * lower[i] - sin * upper[i]


@part
def _pivot(data: Data, state: State, f: int, penalty: float, mcp: Any) -> None:
    """Newton's step with the members' signs held, dropping each one that reaches zero."""
    fit, members, factor = state.status[f], state.members[f], state.hessian[f]
    beta, gradient, step = state.beta[f], state.gradient[f], state.step[f]
    pull, residual, direction = state.work[f, 0], state.work[f, 1], state.work[f, 2]
    for c in members[: fit.n_members]:
        positive = beta[c] > 0 or (beta[c] == 0 and gradient[c] < 0)
        pull[c] = _pull(penalty * state.l1[f, c], state.bend[f, c], abs(beta[c]))
        pull[c] = pull[c] if positive else -pull[c]
        residual[c] = -gradient[c] - pull[c] - penalty * state.l2[f, c] * beta[c]
    for m in range(fit.n_old, fit.n_members):
        factor[m, m] += penalty * state.l2[f, members[m]]
    _extend_factor(factor, fit.n_old, fit.n_members, data.halt)
    for m in range(fit.n_members):
        fit.stale |= (fit.ridged - penalty) * state.l2[f, members[m]] > factor[m, m] ** 2 / 4
    # Where the bends move too, running ahead of them can go round in a circle for ever.
    may_hurry = data.family == GAUSSIAN or fit.passes < _HURRIED_PASSES
    renewals = _MOST_RENEWALS if data.concavity and may_hurry else 0
    for _ in range(fit.n_members + 1 + renewals):
        size = fit.n_members
        for m in range(size):
            direction[m] = residual[members[m]]
        _substitute(factor, direction[:size])
        share, first = 1.0, -1
        for m in range(size):
            c = members[m]
            if direction[m] * pull[c] < 0 and -(beta[c] + step[c]) / direction[m] < share:
                share, first = abs((beta[c] + step[c]) / direction[m]), m
        for m in range(size - 1, -1, -1):
            c = members[m]
            step[c] = -beta[c] if m == first else step[c] + share * direction[m]
            residual[c] *= 1 - share
            if step[c] == -beta[c] and pull[c] != 0 and direction[m] * pull[c] <= 0:
                _shrink_factor(factor, fit.n_members, m)
                fit.n_members -= 1
                state.is_member[f, c] = False
                for later in range(m, fit.n_members):
                    members[later] = members[later + 1]
        renewals -= first < 0
        goes_on = first >= 0
        if mcp is not None and not goes_on and renewals >= 0:
            goes_on = _renew_pulls(state, f, penalty)
        if data.halt[0] or not goes_on:
            return


@part
def _renew_pulls(state: State, f: int, penalty: float) -> bool:
    """Take MCP's slopes afresh at the end of the step, unless that would hardly lengthen it."""
    pull, residual, direction = state.work[f, 0], state.work[f, 1], state.work[f, 2]
    beta, step, members = state.beta[f], state.step[f], state.members[f]
    whole = latest = change = 0.0
    for m in range(state.status[f].n_members):
        c = members[m]
        whole, latest = whole + step[c] ** 2, latest + direction[m] ** 2
        value = beta[c] + step[c]
        if value != 0:
            slope = _pull(penalty * state.l1[f, c], state.bend[f, c], abs(value))
            residual[c] = pull[c] - (slope if value > 0 else -slope)
            pull[c] -= residual[c]
            change += abs(residual[c])
    return change > _NOISE and latest > 1e-4 * whole


@part
def _bend(x: Floats, curvature: Floats, shift: Floats, c: int) -> tuple[float, float]:
    """From the rows: what the step so far adds to the gradient at `c`, and the curvature there."""
    chunks, classes, size = curvature.shape
    change = diagonal = 0.0
    for chunk in range(chunks):
        column, a = x[chunk, c // classes], curvature[chunk, c % classes]
        start = chunk * (classes + 1) * size
        own, mean = shift[start + c % classes * size :], shift[start + classes * size :]
        for i in range(size):
            change += column[i] * a[i] * (own[i] - mean[i])
            diagonal += column[i] * a[i] * column[i]
    return change, diagonal


@part
def _move(
    x: Floats, curvature: Floats, weights: Floats, shift: Floats, c: int, delta: float
) -> None:
    """Move the linear predictor, and its mean over the classes, along coordinate `c`."""
    chunks, classes, size = curvature.shape
    for chunk in range(chunks):
        column, a = x[chunk, c // classes], curvature[chunk, c % classes]
        start = chunk * (classes + 1) * size
        _add(shift[start + c % classes * size :][:size], delta, column)
        mean, given = shift[start + classes * size :], weights[chunk]
        for i in range(size if classes > 1 else 0):
            mean[i] += delta * column[i] * a[i] / (given[i] + 1e-300)


@part
def _update_block(data: Data, state: State, f: int, first: int, penalty: float) -> None:
    """Shrink the block at member `first`, under a bound on its curvature."""
    size, start = state.status[f].n_members, state.members[f, first]
    beta, step, target, shift = state.beta[f], state.step[f], state.work[f, 0], state.shift[f, 0]
    width, bound = data.width[start], 1e-15
    for i in range(width):
        if data.method == DESCEND_ROWS:
            target[i], diagonal = _bend(data.x, state.curvature[f], shift, start + i)
            bound += diagonal
        else:
            target[i], row_sum = shift[first + i], 0.0
            for value in state.hessian[f, first + i, first : first + width]:
                row_sum += abs(value)
            bound = row_sum if row_sum > bound else bound
    norm = length = 0.0
    for i in range(width):
        c = start + i
        length += (beta[c] + step[c]) ** 2
        target[i] = bound * (beta[c] + step[c]) - state.gradient[f, c] - target[i]
        norm += target[i] ** 2
    bend = _block_bend(state.bend[f], start, width)
    excess = np.sqrt(norm) - _pull(penalty * state.l1[f, start], bend, np.sqrt(length))
    scale = (
        excess / np.sqrt(norm) / (bound + penalty * state.l2[f, start]) if excess > _NOISE else 0
    )
    for i in range(width):
        c = start + i
        new = scale * target[i] - beta[c]
        delta, step[c] = new - step[c], new
        if delta != 0 and data.method == DESCEND_ROWS:
            _move(data.x, state.curvature[f], data.weights, shift, c, delta)
        elif delta != 0:
            _add(shift[:size], delta, state.hessian[f, first + i])


@part
def _descend(data: Data, state: State, f: int, penalty: float) -> None:
    """Block coordinate descent, there and back, with momentum that restarts when it misleads."""
    fit, step, blocks = state.status[f], state.step[f], state.picked[f]
    members, start, last = state.members[f, : fit.n_members], state.work[f, 1], state.work[f, 2]
    length = len(members) if data.method == DESCEND else state.shift.shape[2]
    shift, last_shift = state.shift[f, 0, :length], state.shift[f, 1, :length]
    for m in range(fit.n_old, len(members) if data.method == DESCEND else 0):
        for other in range(m):
            state.hessian[f, other, m] = state.hessian[f, m, other]
    _clear(shift)
    _clear(last_shift)
    _clear(last[: len(members)])
    count = m = streak = 0
    while m < len(members):
        blocks[count] = m
        count += 1
        m += data.width[members[m]]
    for _ in range(_MOST_SWEEPS):
        for m in range(len(members)):
            start[m] = step[members[m]]
        for i in range(2 * count - 1):
            _update_block(data, state, f, blocks[i if i < count else 2 * count - 2 - i], penalty)
        moved = reach = agreement = 0.0
        for m in range(len(members)):
            now = step[members[m]]
            moved += (now - start[m]) ** 2
            reach += now**2
            agreement += (now - start[m]) * (now - last[m])
        if moved <= 1e-5 * reach + 1e-5 * fit.tolerance**2 or data.halt[0]:
            return
        streak = streak + 1 if agreement > 0 else 0
        momentum = (streak - 1) / (streak + 2) if streak else 0.0
        for m in range(len(members)):
            now = step[members[m]]
            step[members[m]], last[m] = now + momentum * (now - last[m]), now
        for i in range(len(shift)):
            shift[i], last_shift[i] = shift[i] + momentum * (shift[i] - last_shift[i]), shift[i]


@part
def _enrol(data: Data, state: State, f: int, penalty: float) -> None:
    """Choose the members of the next quadratic model."""
    fit = state.status[f]
    if fit.stale and fit.stage != START:
        for c in state.members[f, : fit.n_members]:
            state.is_member[f, c] = False
        fit.n_members, fit.stale, fit.debt, fit.ridged = 0, 0, 0.0, penalty
    for c in state.watched[f, : fit.n_watched]:
        if fit.stage == START:  # Back to where the gradient was taken.
            state.beta[f, c] -= state.step[f, c]
        state.step[f, c] = 0.0
    fit.n_old = fit.n_members
    # With few rows to a column, most of what the last penalty's gradient suggests is false.
    crowded = fit.stage == START and 0 < data.weights.size < 8 * fit.n_watched
    _admit(data, state, f, 1e100 if crowded else penalty)


@part
def _allow_for_drift(state: State, f: int) -> None:
    """Correct the first step at a penalty by the error that the last such step made."""
    beta, step, aimed = state.beta[f], state.step[f], state.aimed[f]
    for c in state.watched[f, : state.status[f].n_watched]:
        error, aimed[c] = beta[c] - aimed[c], beta[c] + step[c]
        if abs(error) < abs(step[c]) and (aimed[c] + error) * aimed[c] > 0:
            step[c] += error


@part
def _take_step(data: Data, state: State, f: int, penalty: float) -> None:
    """Add `step` to the coefficients, and record its size and what it promises."""
    fit, beta, step = state.status[f], state.beta[f], state.step[f]
    size = slope = price = 0.0
    for c in state.watched[f, : fit.n_watched]:
        size = abs(step[c]) if abs(step[c]) > size else size
    scale = _LONGEST_STEP / size if size > _LONGEST_STEP and data.family != GAUSSIAN else 1.0
    m = 0
    while m < fit.n_watched:
        start = state.watched[f, m]
        m += data.width[start]
        before = after = 0.0
        for c in range(start, start + data.width[start]):
            step[c] *= scale
            slope += state.gradient[f, c] * step[c]
            before += beta[c] ** 2
            beta[c] += step[c]
            after += beta[c] ** 2
        if after != before:
            l1 = penalty * state.l1[f, start]
            bend = _block_bend(state.bend[f], start, data.width[start])
            price += _price(l1, bend, np.sqrt(after)) - _price(l1, bend, np.sqrt(before))
            price += penalty * state.l2[f, start] * (after - before) / 2
    fit.size, fit.slope, fit.price = size, slope, price


@part
def _retreat(state: State, f: int) -> bool:
    """Halve the last step if the objective rises at its end nearly as it fell at its start."""
    fit, step, slope = state.status[f], state.step[f], 0.0
    for c in state.watched[f, : fit.n_watched]:
        slope += state.gradient[f, c] * step[c]
    if fit.size < 1e-4 or slope + fit.price <= 0.7 * abs(fit.slope + fit.price) + 1e-16:
        return False
    for c in state.watched[f, : fit.n_watched]:
        step[c] /= 2
        state.beta[f, c] -= step[c]
    fit.size, fit.slope, fit.price, fit.stale = fit.size / 2, fit.slope / 2, fit.price / 2, 1
    fit.stage = ITERATE
    return True


@part
def _review(data: Data, fit: Any, previous: float) -> None:
    """Decide what a fit needs next, from the sizes of its last two steps."""
    if fit.stage == START:
        fit.stage = ITERATE
        return
    fit.passes += 1
    rate = fit.size / previous if previous > 0 and not data.exact else 0.0
    # Slow progress leaves more to go than the last step shows.
    settled = fit.size <= fit.tolerance * (1.0 if rate < 0.5 else 0.01 if rate > 0.9 else 0.1)
    if not settled and rate > 0.02:
        # Renew the Hessian once slow progress has cost as many passes as renewal does.
        fit.debt += 1 + np.log(rate) / 4
        fit.stale |= fit.debt > fit.n_members / 6 or data.method == DESCEND_ROWS
    if (settled and (fit.watches_all or fit.stage == CHECK)) or 0 < fit.loss < data.enough:
        fit.stage = DONE
    elif fit.passes >= _MOST_PASSES * (8 if data.concavity else 1):
        fit.stage = FAILED
    else:
        fit.stage = CHECK if settled else ITERATE


@kernel(fastmath=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
def solve(
    data: Data,
    state: State,
    team: Ints,
    due: Ints,
    penalty: float,
    cut: float,
    pivots: Any,
    descends: Any,
    mcp: Any,
    cox: Any,
) -> None:
    """Bring the fits in `team` to their solutions at `penalty`. `due` is scratch.

    A fit first steps from its last gradient, unless it is at CHECK and starts afresh. Blocks
    within `cut` of entering the model are watched at the next penalty. numba leaves out a
    method if `pivots`, or `descends`, is None, and likewise MCP and Cox's loss.
    """
    status = state.status
    for f in team:
        status[f].passes, status[f].stage = 0, CHECK if status[f].stage == CHECK else START
    while not data.halt[0]:
        stage, count = DONE, 0
        for f in team:
            if status[f].stage < stage:
                stage, count = status[f].stage, 0
            # With one chunk there is no reading to share, and one fit at a time stays in cache.
            if status[f].stage == stage and (count == 0 or stage == CHECK or len(data.x) > 1):
                due[count] = f
                count += 1
        if stage == DONE:
            return
        if stage != START:
            _gradients(data, state, due[:count], stage, cox, mcp)
        stepping = 0
        for f in due[:count]:
            if stage == CHECK:
                _watch(data, state, f, cut)
            if stage == START or data.family == GAUSSIAN or not _retreat(state, f):
                _enrol(data, state, f, penalty)
                due[stepping] = f
                stepping += status[f].stage != CRAMPED
        if data.method != DESCEND_ROWS:
            _extend_hessians(data, state, due[:stepping], cox)
        for f in due[:stepping]:
            previous = status[f].size
            if pivots is not None and data.method == PIVOT:
                _pivot(data, state, f, penalty, mcp)
            if descends is not None and data.method != PIVOT:
                _descend(data, state, f, penalty)
            if stage == START and not data.exact:
                _allow_for_drift(state, f)
            _take_step(data, state, f, penalty)
            _review(data, status[f], previous)
