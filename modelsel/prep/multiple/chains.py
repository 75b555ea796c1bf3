"""Chained equations: each incomplete column given all the others."""

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.prep.multiple.plan import Plan, Target, membership
from modelsel.solvers.blocks import matvec
from modelsel.solvers.imputation.draws import Random, draw_linear, draw_logit, matched, picked

_NEAR = 0.1  # standard deviations, within which a value that many share is passed on as it is


class Chains:
    """Several chains that move together. `codes` has each target's values in each chain.

    Unless it `extrapolates`, matching gives only values that were observed.
    """

    def __init__(self, plan: Plan, count: int, random: Random, *, extrapolates: bool) -> None:
        self.plan, self.random, self.extrapolates = plan, random, extrapolates
        self.z = np.repeat(plan.matrix[None], count, axis=0)
        self.codes = {target: np.tile(target.codes, (count, 1)) for target in plan.targets}
        self._modes: dict[tuple[Target, int, int], Floats] = {}
        self._gram: Floats | None = None
        for target in plan.targets:
            donors = random.choice(target.known, (count, len(target.missing)))
            self.put(target, target.codes[donors])

    def put(self, target: Target, codes: Ints) -> None:
        self.codes[target][:, target.missing] = codes
        self.z[:, target.missing, target.span] = target.support[codes]
        self._gram = None

    def draw(self, target: Target) -> None:
        """From its regression on all else, the outcome included, in the rows that have it."""
        if not len(target.missing):
            return
        if target.units is not None:
            self._draw_for_clusters(target, target.units)
            return
        z, span = self.z, target.span
        if len(target.predictors) + span.stop - span.start < z.shape[2]:
            own = z[:, :, np.r_[target.predictors, span]]
            self.put(target, self._drawn(target, own, target.codes))
            return
        # The known rows' cross-products are those of all rows, less those of the few others.
        lacking = z.take(target.missing, axis=1)
        gram, before = z.mT @ z if self._gram is None else self._gram, lacking.mT @ lacking
        places = target.predictors, span.start
        codes = self._drawn_from(target, z, target.codes, lacking, *places, gram - before)
        self.put(target, codes)
        lacking[..., span] = target.support[codes]
        gram[:, span] += lacking[..., span].mT @ lacking - before[:, span]
        gram[:, :, span] = gram[:, span].mT
        self._gram = gram

    def _draw_for_clusters(self, target: Target, units: Ints) -> None:
        """From the means of each cluster's rows."""
        members, own = membership(units), self.z[:, :, np.r_[target.predictors, target.span]]
        means = np.array([members @ each for each in own]) / members.sum(axis=1)[:, None]
        codes = np.empty(members.shape[0], dtype=np.intp)
        codes[units] = target.codes
        back = np.unique(units[target.missing], return_inverse=True)[1]
        self.put(target, self._drawn(target, means, codes)[:, back])

    def _drawn(self, target: Target, z: Floats, codes: Ints) -> Ints:
        """From a matrix of just the target's predictors, and then itself."""
        known, size = z[:, codes >= 0], len(target.predictors)
        places = np.arange(size), size
        return self._drawn_from(target, z, codes, z[:, codes < 0], *places, known.mT @ known)

    def _drawn_from(
        self,
        target: Target,
        z: Floats,
        codes: Ints,
        lacking: Floats,
        predictors: Ints,
        own: int,
        gram: Floats,
    ) -> Ints:
        known = np.flatnonzero(codes >= 0)
        if target.is_category:
            seen = z.take(known, axis=1)[..., predictors]
            odds = self.log_odds(target, seen, codes[known], lacking[..., predictors])
            return picked(odds, self.random)
        fit = draw_linear(gram, own, predictors, len(known), self.random)
        donors = matvec(z, fit.estimate).take(known, axis=1)
        wanted = matvec(lacking, fit.drawn)
        picks = matched(donors, wanted, target.pool, self.random)
        drawn = codes[known][picks]
        if not self.extrapolates:
            return drawn
        # The donor lends its residual, which is its whole value if its prediction is the same.
        own_values = target.support[drawn, 0]
        values = wanted + fit.stretch * (own_values - np.take_along_axis(donors, picks, axis=1))
        is_moved = np.abs(values - own_values) > _NEAR * target.is_lumpy
        drawn[is_moved] = target.nearest(values[is_moved])
        return drawn

    def log_odds(self, target: Target, known: Floats, codes: Ints, lacking: Floats) -> Floats:
        """Of each level in the `lacking` rows, against the first.

        A logit for each level gives the multinomial model, at a cost that
        grows only in step with the levels. `codes` may differ between chains.
        """
        odds = np.zeros((*lacking.shape[:2], len(target.values)))
        for level in range(1, len(target.values)):
            key, is_used = (target, level, known.shape[2]), (codes == 0) | (codes == level)
            is_ever_used = np.atleast_2d(is_used).any(axis=0)
            rows = slice(None) if is_ever_used.all() else is_ever_used
            start = self._modes.get(key, np.zeros(known.shape[::2]))
            self._modes[key], drawn = draw_logit(
                known[:, rows], codes[..., rows] == level, is_used[..., rows], start, self.random
            )
            odds[..., level] = matvec(lacking, drawn)
        return odds
