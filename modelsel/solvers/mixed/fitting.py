"""Estimating a mixed model, in a basis of the fixed columns that has no aliased one."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.blocks import weighted_gram
from modelsel.solvers.families import Family, Variation
from modelsel.solvers.mixed import factors, quadrature
from modelsel.solvers.mixed.linear import FEW_GROUPS, LinearCriterion
from modelsel.solvers.mixed.modes import Block, blocks_of
from modelsel.solvers.mixed.rows import Rows
from modelsel.solvers.mixed.sums import GroupSums, Whitened, flat
from modelsel.solvers.mixed.uncertainty import Uncertainty
from modelsel.solvers.newton import Optimum, Point, inverse_root, solve
from modelsel.solvers.observations import Observations

_UNTOLD = 1e-9  # of the information on a covariance, a share that is only rounding


class Estimate(NamedTuple):
    """`root` is for a dispersion of 1. The `uncertainty` is of the basis's own coefficients."""

    coef: Floats
    root: Floats
    variation: Variation
    uncertainty: Uncertainty


@dataclass(frozen=True, eq=False)
class Grouped:
    """Rows whose fixed columns `x` spans, with the varying ones made orthonormal as `z`.

    The deviance is what `criteria.glm_loglik` turns into the log-likelihood. For a linear model
    that is the residual sum of squares, times the n-th root of the determinant of WV.
    """

    family: Family
    data: Observations
    x: Floats

    @cached_property
    def groups(self) -> Ints:
        """Numbered from 0."""
        codes = np.asarray(self.data.response.group).astype(np.intp)
        is_present = np.bincount(codes) > 0
        return codes if is_present.all() else (is_present.cumsum() - 1)[codes]

    @cached_property
    def to_effects(self) -> Floats:
        """From effects of `z` to those of the data's own varying columns."""
        varying, weights = np.asarray(self.data.response.varying), self.data.weights
        return inverse_root(weighted_gram(varying, weights) / weights.sum())

    @cached_property
    def z(self) -> Floats:
        return np.dot(np.asarray(self.data.response.varying), self.to_effects)

    def variation(self, factor: Floats, residual: float = 1.0) -> Variation:
        root = self.to_effects @ factor * np.sqrt(residual)
        return Variation(len(root), tuple(root.ravel().tolist()), residual)

    def factor(self, variation: Variation) -> Floats:
        """The other way."""
        return np.linalg.solve(self.to_effects, variation.root) / np.sqrt(variation.residual)

    def blocks(self, x: Floats) -> list[Block]:
        return blocks_of(self.family.link, self.data, self.groups, x, self.z)

    def _whitened(self, coef: Floats, variation: Variation) -> Whitened:
        left = self.data.y - self.data.offset - self.x @ coef
        sums = GroupSums.of(self.groups, self.z, self.x, left, self.data.weights)
        return Whitened(sums, self.factor(variation))

    def root_under(self, coef: Floats, variation: Variation) -> Floats:
        """Of the coefficients' covariance, if these were the variances."""
        if self.family.has_dispersion:
            return self._whitened(coef, variation).root * np.sqrt(variation.residual)
        return inverse_root(self.held(coef, variation).information)

    def held(self, coef: Floats, variation: Variation) -> Point:
        """The deviance, score and information in the coefficients alone."""
        factor = self.factor(variation)
        if self.family.has_dispersion:
            found = self._whitened(coef, variation)
            products = found.products * np.exp(found.log_det / self.data.response.size)
            return Point(products[-1, -1], products[-1, :-1], products[:-1, :-1])
        lengths = _lengths(self.x)
        nodes = quadrature.AMPLE_NODES if len(factor) == 1 else 1
        objective = quadrature.MarginalDeviance(self.blocks(self.x / lengths), nodes)
        triangle = factors.entries_of(triangle_of(factor.T).T)
        deviance, score, information = objective.exactly(np.append(coef * lengths, triangle))
        own = slice(len(coef))
        return Point(
            deviance, score[own] * lengths, information[own, own] * np.outer(*[lengths] * 2)
        )


def _lengths(x: Floats) -> Floats:
    squares = np.einsum("ij,ij->j", x, x) / len(x)
    return np.sqrt(np.where(squares > 0, squares, 1))


def _is_told_apart(sums: GroupSums, n: int | None = None) -> bool:
    """Whether the rows can tell every variance from the rest, and from the coefficients.

    `n` is their number, if the residual variance is one of those.
    """
    width = sums.roots.shape[1]
    found = Whitened(sums, np.eye(width) / np.sqrt(sums.typical_size))
    changes = factors.every_change(width)
    information, most = found.information(changes), found.traces(changes, found.precisions)
    if n is not None:
        left = (found.precisions - found.overlaps @ found.overlaps.mT).sum(axis=0)
        shared = flat(changes) @ left.ravel()
        information -= np.outer(shared, shared) / (2 * max(n - len(found.root), 1))
    return bool(np.linalg.eigvalsh(information)[0] > _UNTOLD * np.trace(most))


def _require_told_apart(sums: GroupSums, n: int | None = None) -> None:
    if not _is_told_apart(sums, n):
        raise ModelselError(
            "These rows cannot show how the groups vary. The fixed terms may leave nothing "
            "between groups to explain, a random slope's column may be constant within groups, or "
            "the groups may be too small: use fewer such terms, or fewer random effects."
        )


def _spread_root(information: Floats) -> Floats:
    """A root of the inverse that ignores flat directions, which a variance of 0 leaves."""
    values, vectors = np.linalg.eigh(information)
    return vectors / np.sqrt(np.where(values > _UNTOLD * values[-1], values, np.inf))


def _errors(found: Whitened) -> Floats:
    """Those of the groups' covariance, from the expected information. They never vanish at 0."""
    changes = factors.every_change(found.precisions.shape[1])
    return np.tensordot(_spread_root(found.information(changes)).T, changes, 1)


@dataclass(frozen=True, eq=False)
class LinearMixed(Grouped):
    gram: Floats  # X'WX

    @cached_property
    def _least_squares(self) -> Floats:
        """The sums are of what these coefficients leave, so that they cancel little."""
        data = self.data
        target = (data.weights * (data.y - data.offset)) @ self.x
        return solve(self.gram, target)

    @cached_property
    def _sums(self) -> GroupSums:
        data = self.data
        left = data.y - data.offset - self.x @ self._least_squares
        sums = GroupSums.of(self.groups, self.z, self.x, left, data.weights, self.gram)
        _require_told_apart(sums, data.response.size)
        lengths = np.sqrt(sums.within.diagonal() + np.square(sums.between).sum(axis=(0, 1)))
        within = sums.within / np.maximum(np.outer(lengths, lengths), 1e-300)
        explained = within[-1, :-1] @ np.linalg.lstsq(within[:-1, :-1], within[-1, :-1], 1e-12)[0]
        is_exact = lengths[-1] < 1e-10 * np.sqrt(data.weights @ data.y**2)
        if is_exact or within[-1, -1] - explained < 1e-11:
            raise ModelselError(
                "The outcome does not vary within groups, beyond what the terms explain: model "
                "one row for each group, without random effects."
            )
        return sums

    def _criterion(self, *, is_restricted: bool) -> LinearCriterion:
        return LinearCriterion(self._sums, self.data.response.size, is_restricted)

    @cached_property
    def optimum(self) -> Optimum:
        """That of the likelihood, by which models are compared."""
        return self._criterion(is_restricted=False).likeliest()

    def estimate(self) -> Estimate | None:
        """By restricted maximum likelihood. None if that does not converge."""
        criterion = self._criterion(is_restricted=True)
        if (optimum := criterion.minimum(self.optimum.coef)).status != "converged":
            return None
        factor = factors.factor_of(optimum.coef, criterion.width)
        settled = factors.settled(factor, self._sums.typical_size)
        found, changes = Whitened(self._sums, settled), factors.changes_at(factor)
        changes = np.tensordot(_spread_root(criterion(optimum.coef).information).T, changes, 1)
        identity, residual = np.eye(len(found.root)), found.rss / criterion.df
        falls = criterion.rss_slopes(found, changes)[:, None, None] * identity
        wobbles = np.array([*(found.gains(changes) - falls), identity * np.sqrt(2 / criterion.df)])
        restricted = found.log_det - 2 * np.log(found.root.diagonal()).sum()
        restricted += criterion.df * (1 + np.log(2 * np.pi * residual))
        restricted -= np.log(self.data.response.unit_weights) @ self.data.response.counts
        unused = np.zeros((factor.size, len(identity)))  # No mean depends on the covariance.
        firm, bias = wobbles, 0 * identity
        if not settled.any(axis=0).all():
            firm = np.vstack([found.gains(errors := _errors(found)), wobbles[-1:]])
            # With slopes, a singular fit takes one effect to predict another exactly. lmerTest
            # believes it, and then rejects a third of true nulls among 8 groups.
            if criterion.width > 1:
                wobbles, bias = firm, found.inflation(errors)
        elif criterion.width > 1 and len(found.precisions) <= FEW_GROUPS:
            # So few groups also pay for weights that were estimated, unless they are balanced.
            inflation = found.inflation(_errors(found))
            bias = inflation * (np.abs(inflation).max(initial=0) > _UNTOLD)
        uncertainty = Uncertainty(found.root, wobbles, firm, bias, unused, 0, restricted)
        coef = self._least_squares + found.coef
        return Estimate(coef, found.root, self.variation(settled, residual), uncertainty)


@dataclass(frozen=True, eq=False)
class GeneralisedMixed(Grouped):
    """`start` is the fit that ignores the groups. If that `drifts` to infinity, so does this."""

    start: Floats
    drifts: bool
    by_laplace: bool = False  # even for a lone effect

    @cached_property
    def _lengths(self) -> Floats:
        return _lengths(self.x)

    @cached_property
    def _found(self) -> tuple[quadrature.MarginalDeviance, Optimum]:
        data, x = self.data, self.x / self._lengths
        _require_told_apart(GroupSums.of(self.groups, self.z, x, data.y, data.weights))
        self._require_finite_variance()
        terms = Rows(self.family.link, data.y, data.weights).at(self.x @ self.start + data.offset)
        squares = np.einsum("ij,ij->i", self.z, self.z)
        sizes = np.bincount(self.groups, terms.curvature * squares) / self.z.shape[1]
        scores = np.mean([np.bincount(self.groups, terms.score * z) ** 2 for z in self.z.T], axis=0)
        # By moments: a group's score has the variance size + size² times that of its effect.
        variance = np.clip((scores - sizes).sum() / (sizes @ sizes), 0.2 / sizes.mean(), None)
        # Ignoring the groups shrinks the log odds, and with them that spread, by about so much.
        shrinkage = np.sqrt(1 + 0.35 * min(variance, 2) * (self.family.link == "logit"))
        entries = factors.entries_of(np.eye(self.z.shape[1])) * min(np.sqrt(variance), 2)
        start = np.append(self.start * self._lengths, entries) * shrinkage
        drift, by_laplace = self.drifts * data.weights.mean(), self.by_laplace or len(entries) > 1
        return quadrature.minimum(self.blocks(x), start, drift, by_laplace=by_laplace)

    def _require_finite_variance(self) -> None:
        y, groups = self.data.y, self.groups
        has_both = np.bincount(groups, y) * np.bincount(groups, 1 - y)
        if self.family.is_binomial and not has_both.any():
            raise ModelselError(
                "No group has both outcomes, so the variance between groups has no finite "
                "estimate: model one row for each group, without random effects."
            )

    @property
    def optimum(self) -> Optimum:
        return self._found[1]

    def estimate(self) -> Estimate:
        """The tests' allowance is that of the linear model which the rows resemble at the modes."""
        (objective, optimum), rank = self._found, len(self._lengths)
        coef, factor = objective.split(optimum.coef)
        weights = np.empty(len(self.x))
        order = np.argsort(self.groups, kind="stable")
        weights[order] = np.hstack([each.weights for each in objective.modes(optimum.coef)])
        sums = GroupSums.of(self.groups, self.z, self.x, 0 * weights, weights)
        working = Whitened(sums, factor)
        wobbles = working.gains(_errors(working))
        # The likelihood's score in a variance exceeds the restricted one's by half a trace.
        bias = np.tensordot(np.trace(wobbles, axis1=1, axis2=2) / 2, wobbles, 1)
        values, vectors = np.linalg.eigh(optimum.information)
        joint = vectors / np.sqrt(np.maximum(values, 1e-14 * values[-1]))
        joint = triangle_of(joint.T).T
        moves = self.to_effects @ factors.changes_at(factor) @ self.to_effects.T
        moves = flat(moves).T @ joint[rank:]
        uncertainty = Uncertainty(
            working.root, wobbles, wobbles, bias, moves, objective.nodes, np.nan
        )
        variation = self.variation(factors.settled(factor, sums.typical_size))
        root = joint[:rank, :rank] / self._lengths[:, None]
        return Estimate(coef / self._lengths, root, variation, uncertainty)
