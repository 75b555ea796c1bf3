"""Each group's own effects, and means over all the groups that there might be."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.families import Family
from modelsel.solvers.mixed.fitting import Grouped
from modelsel.solvers.mixed.modes import Modes
from modelsel.solvers.observations import Observations, Response

_LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """The likeliest `values` of each group's effects, with their `covariances` given its rows.

    `pulls` say how far they fall as each coefficient rises.
    """

    values: Floats
    covariances: Floats
    pulls: Floats

    @classmethod
    def of(cls, family: Family, data: Observations, coef: Floats) -> "GroupEffects":
        assert family.random
        x = np.column_stack([np.ones(len(data)), data.x]) if data.intercept else data.x
        grouped = Grouped(family, data.with_weights(data.weights / family.random.residual), x)
        root, parts = family.random.root, []
        factor = grouped.factor(family.random) * np.sqrt(family.random.residual)
        for block in grouped.blocks(x):
            with np.errstate(all="ignore"):
                modes = Modes(block, coef, factor)
            weighted = modes.loadings * modes.weights[:, None]
            crossed = block.summed(weighted[:, :, None] * block.x[:, None])
            shrunk = root @ modes.inverse
            parts.append((modes.u @ root.T, shrunk @ root.T, shrunk @ crossed))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class MeanOverGroups(NamedTuple):
    """With its slopes in the linear predictor, and in the variance of that between groups."""

    value: Floats
    by_predictor: Floats
    by_variance: Floats


def mean_over_groups(family: Family, eta: Floats, varying: Floats) -> MeanOverGroups:
    """For rows whose linear predictor is `eta` in a group whose effects are 0."""
    assert family.random
    variances = family.random.of_rows(varying)
    if family.link == "identity":
        return MeanOverGroups(eta + 0 * variances, np.ones(len(eta)), np.zeros(len(eta)))
    if family.link == "log":
        mean = family.mean(eta + variances / 2)
        return MeanOverGroups(mean, mean, mean / 2)
    spreads, sums = np.sqrt(variances), np.zeros((3, len(eta)))
    # The trapezium rule's error falls exponentially once its step resolves the link's curve.
    step = 0.5 / np.clip(np.fmax.reduce(spreads, initial=0), 1, 50)
    places = np.arange(-(8 // step), 8 // step + 1) * step
    for place, weight in zip(places, np.exp(-(places**2) / 2), strict=True):
        shifted = eta + spreads * place
        slopes = weight * family.mean_slopes(shifted)[0, 0]
        sums += weight * family.mean(shifted), slopes, slopes * place
    sums /= np.exp(-(places**2) / 2).sum()
    # Where the spread is 0, so is its own uncertainty, and this slope is never used.
    return MeanOverGroups(sums[0], sums[1], sums[2] / np.where(spreads > 0, 2 * spreads, np.inf))


def intraclass(family: Family, seen: Response) -> float:
    """On the link's scale, and with random slopes for an average row.

    Events have the variance of the latent value that their link implies. Counts have that of a
    log-normal one with the same coefficient of variation, at their mean.
    """
    assert family.random and seen.varying is not None
    between = np.average(family.random.of_rows(seen.varying), weights=seen.counts)
    within = _LATENT_VARIANCES.get(family.link, family.random.residual)
    if family.is_count:
        within = np.log1p(1 / np.average(seen.y, weights=seen.weights))
    return float(between / (between + within))
