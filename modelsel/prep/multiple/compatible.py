"""Imputing compatibly with an analysis that has curves or interactions, as in SMC-FCS.

A regression of x on the outcome assumes that x acts along a straight line, and so flattens what
the analysis looks for. Here x is drawn in proportion to f(y | x, others) f(x | others): both are
worked out at every level, or on a lattice of numbers through the present one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.model import Pipeline
from modelsel.errors import ModelselError, listing
from modelsel.formula import Columns
from modelsel.outcomes.kind import Kind
from modelsel.prep.multiple.chains import Chains
from modelsel.prep.multiple.plan import Target
from modelsel.solvers.blocks import matvec
from modelsel.solvers.imputation.draws import draw_linear, lattice, picked
from modelsel.solvers.imputation.posterior import Posterior, draw_posterior, with_theta
from modelsel.solvers.observations import Observations, Response


@dataclass(frozen=True, eq=False)
class Analysis:
    """The model that imputations must suit. `bent` are the incomplete columns that make it so."""

    pipeline: Pipeline
    columns: Columns
    kind: Kind
    seen: Response
    bent: tuple[str, ...]

    @cached_property
    def terms_of(self) -> dict[str, tuple[Pipeline, Ints]]:
        """For each incomplete column, the terms that read it and their place in the design."""
        layout, found = self.pipeline.layout, {}
        for name in self.columns.gappy.intersection(self.pipeline.inputs):
            labels = [t.label for t in layout.terms if any(name in p.sources for p in t.parts)]
            found[name] = self.pipeline.select(labels), layout.columns_of(labels)
        return found


class Compatible:
    """Moves `chains` on. `x` is each chain's design, and then the plan's columns beyond it."""

    def __init__(self, analysis: Analysis, chains: Chains) -> None:
        self.analysis, self.chains, self.random = analysis, chains, chains.random
        count, rows = chains.z.shape[:2]
        self.beyond = np.flatnonzero(chains.plan.beyond)
        x, self.offset = self._design(analysis.pipeline, np.arange(rows), 1, {})
        self.width = x.shape[-1]
        self.offset = _or_typical(self.offset)[..., 0]
        x = np.concatenate([x[:, :, 0], chains.z[..., self.beyond]], axis=2)
        x = _or_typical(x)  # Matching may give values that a term cannot take together.
        self.centre = x[0].mean(axis=0)
        self.spread = np.where(np.ptp(x[0], axis=0) > 0, x[0].std(axis=0), 1.0)
        self.x = (x - self.centre) / self.spread
        self.causes = analysis.kind.each_cause(analysis.seen)
        self.intercept = not analysis.pipeline.encoding.formula.is_conditional
        self.family = with_theta(analysis.kind.outcome.family, self._data(0, 0))
        self.posteriors: dict[tuple[int, int], Posterior] = {}
        self.nuisance = np.zeros((count, rows, len(self.causes)))

    def _data(self, chain: int, cause: int) -> Observations:
        return Observations(self.x[chain], self.causes[cause], self.offset[chain], self.intercept)

    def _design(
        self, pipeline: Pipeline, rows: Ints, each: int, candidates: dict[Target, Ints]
    ) -> tuple[Floats, Floats]:
        """The matrix and offset by chain, row and each of a row's candidates."""
        chains, source = self.chains, self.analysis.columns
        shape = (len(chains.z), len(rows), each)
        repeated = np.broadcast_to(rows[:, None], shape).ravel()
        needed = {name: source[name].take(repeated) for name in pipeline.inputs}
        columns = Columns.from_arrays(needed, len(repeated))
        for target, codes in chains.codes.items():
            if target.coding.name in needed:
                codes = candidates.get(target, codes[:, rows, None])
                codes = np.broadcast_to(codes, shape).ravel()
                needed[target.coding.name] = target.completed(columns, np.arange(len(codes)), codes)
        x, offset = pipeline.design(replace(columns.replace(needed), are_tentative=True))
        return x.reshape(*shape, -1), np.zeros(shape) if offset is None else offset.reshape(shape)

    def cycle(self) -> None:
        for chain, cause in np.ndindex(count := len(self.x), len(self.causes)):
            data, last = self._data(chain, cause), self.posteriors.get((chain, cause))
            if not (posterior := draw_posterior(self.family, data, last, self.random)):
                raise ModelselError(
                    f"To impute {listing(self.analysis.bent)}, the model of every term must be "
                    "fitted, and it did not converge: use fewer terms, or another link."
                )
            self.posteriors[chain, cause] = posterior
            self.nuisance[chain, :, cause] = self.analysis.kind.given_nuisance(
                data, posterior.drawn
            )
        drawn, slots = (
            list(self.posteriors.values()),
            self.family.slots(self.intercept, self.x.shape[2]),
        )
        coef = np.array([slots.by_predictor(each.drawn) for each in drawn])
        coef = coef.reshape(count, -1, 1 + slots.columns)
        dispersions = np.array([each.dispersion for each in drawn[:: len(self.causes)]])
        for target in self.chains.plan.targets:
            if len(target.missing) and target.units is None:
                self._draw(target, coef.mT, dispersions)
            elif len(target.missing):
                self.chains.draw(target)
                self._settle(target, self.chains.codes[target][:, target.missing, None], None)

    def _draw(self, target: Target, coef: Floats, dispersions: Floats) -> None:
        rows, (candidates, log_prior) = target.missing, self._candidates(target)
        places, x, offset = versions = self._versions(target, candidates)
        slopes, now = coef[:, 1:], self.x[:, rows]
        rest = coef[:, :1] + now @ slopes - now[..., places] @ slopes[:, places]
        rest += self.nuisance[:, rows]
        own = x.reshape(len(x), offset[0].size, len(places)) @ slopes[:, places]
        eta = own.reshape(*offset.shape, -1) + rest[:, :, None] + offset[..., None]
        seen = self.analysis.seen.take(np.broadcast_to(rows[:, None], offset.shape).ravel())
        misfit = self.analysis.kind.row_deviances(self.family, seen, eta.reshape(offset.size, -1))
        misfit = np.where(np.isnan(misfit), np.inf, misfit).reshape(offset.shape)
        picks = picked(log_prior - misfit / (2 * dispersions[:, None, None]), self.random)
        self._settle(target, candidates, picks, versions)

    def _candidates(self, target: Target) -> tuple[Ints, Floats]:
        """Values for each gap, and their log odds before the outcome is seen.

        The regression uses every row: those with a value differ in their outcome from the rest.
        """
        chains, rows = self.chains, target.missing
        predictors = target.predictors[~chains.plan.of_outcome[target.predictors]]
        z, codes = chains.z[..., np.r_[predictors, target.span]], chains.codes[target]
        if target.is_category:
            z = z[..., : len(predictors)]
            odds = chains.log_odds(target, z, codes, z[:, rows])
            return np.broadcast_to(np.arange(odds.shape[2]), odds.shape), odds
        size = len(predictors)
        fit = draw_linear(z.mT @ z, size, np.arange(size), z.shape[1], self.random)
        residuals, means = z[..., -1] - matvec(z, fit.estimate), matvec(z[:, rows], fit.drawn)
        now = target.support[codes[:, rows], 0]
        numbers, log_prior = lattice(residuals, fit.stretch, means, now, self.random)
        return target.nearest(numbers), log_prior

    def _versions(self, target: Target, candidates: Ints) -> tuple[Ints, Floats, Floats]:
        """The columns of `x` that the target moves, and they and the offset at each candidate."""
        if terms := self.analysis.terms_of.get(target.coding.name):
            places = terms[1]
            x, offset = self._design(
                terms[0], target.missing, candidates.shape[2], {target: candidates}
            )
        else:
            places = self.width + self.beyond.searchsorted(np.r_[target.span])
            x = target.support[candidates]
            offset = np.broadcast_to(self.offset[:, target.missing, None], candidates.shape)
        return places, (x - self.centre[places]) / self.spread[places], offset

    def _settle(
        self,
        target: Target,
        candidates: Ints,
        picks: Ints | None,
        versions: tuple[Ints, Floats, Floats] | None = None,
    ) -> None:
        places, x, offset = versions or self._versions(target, candidates)
        chosen = (*np.indices(candidates.shape[:2], sparse=True), 0 if picks is None else picks)
        self.chains.put(target, candidates[chosen])
        self.x[:, target.missing[:, None], places] = np.nan_to_num(x[chosen])
        self.offset[:, target.missing] = np.nan_to_num(offset[chosen])


def _or_typical(x: Floats) -> Floats:
    return np.where(np.isnan(x), np.nanmean(x, axis=(0, 1)), x)
