"""Fits and rigorous prices for models with a convex deviance, from one Newton step.

With a canonical link, any means m that satisfy a model's score equations X'w(y - m) = 0 bound
its deviance. For any means mu with linear predictor eta,

    least deviance >= D(y, mu) - D(m, mu) + 2 (y - m)'w(eta - offset),

and the last part vanishes if mu belongs to the model. A Newton step that changes eta by d gives
such means, m = mu + variance d, provided that they stay in the family's range. This is Fenchel
duality, so it holds for other convex deviances too, with their slopes in place of w(y - m).
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.blocks import matvec, vecmat
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import check_model_size
from modelsel.solvers.search.deviances import Deviance, Moments, cross_information
from modelsel.solvers.search.geometry import (
    TOLERABLE_INFLATION,
    Geometry,
    solve_by_term,
    sum_by_term,
)
from modelsel.solvers.search.iterating import Iterate, Start, converge, predictor
from modelsel.solvers.search.refitting import Refitter
from modelsel.solvers.search.space import Prices, Submodel, Terms
from modelsel.solvers.slots import Slots

_MOST_ITERATIONS = 60
_SLACK = 1e3  # precisions taken off each bound, for rounding and for rows too light to check
_BATCH_CELLS = 1 << 15
_MOST_REPAIRS = 5
_SAFE_FALL = 0.8


class Convex:
    """Models that are aliased, ill-conditioned or hard to fit go to the `careful` scorer."""

    def __init__(
        self, geometry: Geometry, data: Observations, deviance: Deviance, careful: Refitter
    ) -> None:
        self.geometry, self.deviance, self.careful = geometry, deviance, careful
        self.equations = careful.family.n_equations
        self.offset = np.tile(data.offset, self.equations)
        self.first = first = int(data.intercept)
        self.z = np.ones((first + len(geometry.live), len(data)))
        whole = len(geometry.live) == data.x.shape[1]
        x = data.x if whole else data.x[:, geometry.live]
        np.subtract(x.T, geometry.centre[geometry.live, None], out=self.z[first:])

    @property
    def is_plain(self) -> bool:
        """Whether it is logistic or Poisson, with no counts so huge that its deviance cancels."""
        family, deviance = self.careful.family, self.deviance
        is_modest = deviance.weighted.sum() < 1e17 * deviance.precision
        return bool(family.is_canonical and (family.is_binomial or family.is_count) and is_modest)

    def estimates(self, model: Submodel, terms: Terms) -> tuple[Ints, Floats, Floats]:
        """Rows of `z`, coefficients and inverse information: in this order, any intercept last."""
        columns = np.append(self.geometry.columns(terms) + self.first, np.arange(self.first))
        own = model.state.places(columns)
        root = lapack.dtrtri(model.state.factor)[0][own]
        return columns, model.state.coef[own], root @ root.T

    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        geometry, own = self.geometry, self.geometry.columns(terms)
        columns = np.concatenate([np.arange(self.first), own + self.first])
        check_model_size(self.z.shape[1], Slots(self.equations, bool(self.first), len(own)))
        if len(columns) and geometry.is_regular_in(terms):
            fit = partial(
                converge, self.deviance, self.z, columns, self.offset, most=_MOST_ITERATIONS
            )
            with np.errstate(all="ignore"):
                state = None
                if near is not None and near.state is not None:
                    state = fit(near.state.start_for(columns, self.equations))
                if state is None:
                    flat = np.zeros((len(columns), self.equations))
                    flat[: self.first] = self.deviance.level() - self.offset.mean()
                    state = fit(Start(flat.ravel()))
            if state is not None:
                least, aliases = state.deviance, geometry.has_empty(terms)
                return Submodel(terms, least, least, len(state.coef), aliases, state)
        return self.careful.fit(terms).bare()

    def price_additions(self, model: Submodel, terms: Ints) -> Prices:
        if model.state is None:
            return self.careful.price_additions(model, terms)
        state, widths, bounds = model.state, self.geometry.widths[terms], np.empty(len(terms))
        root, size = lapack.dtrtri(state.factor)[0], max(_BATCH_CELLS // len(state.change), 4)
        for width in set(widths.tolist()):
            alike = (widths == width).nonzero()[0]
            for batch in (alike[at : at + size] for at in range(0, len(alike), size)):
                fresh = self.z[self.geometry.columns(terms[batch]) + self.first]
                with np.errstate(all="ignore"):
                    larger = _Additions.of(state, root, fresh.reshape(len(batch), width, -1))
                    bounds[batch] = self._bounds_with(state.at, larger)
        ranks = model.rank + self.equations * self.geometry.least_widths(terms)
        return Prices(np.fmax(bounds, 0), ranks)

    def _bounds_with(self, at: Moments, larger: "_Additions") -> Floats:
        """Where a Newton step goes too far at some rows, it is cut back there.

        A further step hands what was cut to all rows, so that the score equations hold again.
        """
        change = larger.steps(at.residual.reshape(1, self.equations, -1))
        pending, steps = np.arange(len(change)), change
        for repairs in range(_MOST_REPAIRS + 1):
            falls = self.deviance.falls(at, steps)
            if not (outside := falls.max(axis=1) > 1).any() or repairs == _MOST_REPAIRS:
                break
            pending, larger = pending[outside], larger.take(outside)
            steps = steps[outside].reshape(len(pending), self.equations, -1)
            cut = steps * (1 - _SAFE_FALL / np.maximum(falls[outside, None], _SAFE_FALL))
            information = at.information.reshape(self.equations, self.equations, -1)
            handed_on = larger.steps(np.einsum("jki,tki->tji", information, cut))
            change[pending] = steps = (steps - cut).reshape(handed_on.shape) + handed_on
        change[pending[outside]] = np.nan
        return self._dual(at, change)

    def price_drops(self, model: Submodel, terms: Ints) -> Prices:
        state, widths = model.state, self.geometry.widths[terms] * self.equations
        if state is None:
            return self.careful.price_drops(model, terms)
        at, own = state.at, state.places(self.geometry.columns(terms) + self.first)
        root = lapack.dtrtri(state.factor)[0]
        with np.errstate(all="ignore"):
            pull = solve_by_term(root[own], (state.coef + state.step)[own], widths)
            change = predictor(sum_by_term(root[own] * pull[:, None], widths) @ -root.T, state.z)
            # Any share of the step satisfies the smaller model's equations: take one in range.
            share = 0.9 / np.maximum(self.deviance.falls(at, change).max(axis=1), 0.9)
            change *= share[:, None]
            change += state.change
            change[self.deviance.falls(at, change).max(axis=1) > 1] = np.nan
            cost = 2 * share * sum_by_term(pull * state.coef[own], widths)
            bounds = self._dual(at, change) + cost
        return Prices(np.fmax(bounds, model.misfit), model.rank - widths)

    def _dual(self, at: Moments, change: Floats) -> Floats:
        """At most D(y, mu) - D(m, mu) for each row of `change`. NaN stands for no bound."""
        return at.deviance - self.deviance.most_gained(at, change) - _SLACK * at.precision


class _Additions(NamedTuple):
    """Models that each add one term's `fresh` columns to `z`, whose information `root` inverts."""

    z: Floats
    root: Floats
    fresh: Floats  # models, columns, rows
    loadings: Floats
    inverse: Floats  # of the information that z leaves to each term; NaN if that is too little

    @classmethod
    def of(cls, state: Iterate, root: Floats, fresh: Floats) -> "_Additions":
        information = state.at.information
        loadings = cross_information(fresh.reshape(-1, fresh.shape[2]), information, state.z) @ root
        loadings = loadings.reshape(len(fresh), -1, len(root))
        own = cross_information(fresh, information, fresh)
        scale = own.diagonal(axis1=1, axis2=2)[..., None] ** -0.5
        left = (own - loadings @ loadings.mT) * scale * scale.mT
        values, vectors = np.linalg.eigh(np.where(np.isfinite(left), left, 0))
        values[values * TOLERABLE_INFLATION < 1] = np.nan
        vectors *= scale
        return cls(state.z, root, fresh, loadings, (vectors / values[:, None]) @ vectors.mT)

    def take(self, models: Mask) -> "_Additions":
        return _Additions(self.z, self.root, *(part[models] for part in self[2:]))

    def steps(self, residuals: Floats) -> Floats:
        """The change in each model's predictor, for residuals by model, equation and row."""
        z, root, fresh, loadings, inverse = self
        scores = residuals.reshape(-1, z.shape[1]) @ z.T
        shared = scores.reshape(len(residuals), -1, len(z)).mT.reshape(len(residuals), -1) @ root
        pull = (fresh @ residuals.mT).reshape(len(fresh), -1) - matvec(loadings, shared)
        slopes = matvec(inverse, pull)
        change = predictor((shared - vecmat(slopes, loadings)) @ root.T, z)
        own = np.einsum("tjk,tji->tki", slopes.reshape(*fresh.shape[:2], -1), fresh)
        return change + own.reshape(change.shape)
