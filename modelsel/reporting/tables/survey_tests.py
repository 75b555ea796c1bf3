"""How far groups differ under sampling weights, as R's survey has it for independent rows."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from modelsel.arrays import Floats, Ints
from modelsel.inference.distributions import deviance_test
from modelsel.inference.sandwich import design_effects, rao_scott
from modelsel.inference.wald import wald_statistic
from modelsel.reporting.tables.group_tests import NO_TEST


def moments(values: Floats, weights: Floats) -> Floats:
    """`svymean`, the root of `svyvar`, and the quartiles of `svyquantile`."""
    n, mean = len(values), np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights) * n / (n - 1) if n > 1 else np.nan
    # A share that falls exactly on a step must not be tipped over it by rounding.
    shares = np.array([0.25, 0.5, 0.75]) - 1e-12
    quartiles = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    return np.array([mean, np.sqrt(variance), *quartiles])


def compare_means(samples: Sequence[Floats], weights: Sequence[Floats]) -> tuple[str, float]:
    """`svyttest`, or for more than two groups `regTermTest` on `svyglm`."""
    name = "design-based " + ("t test" if len(samples) == 2 else "Wald test")
    return _compare(name, samples, weights)


def compare_ranks(samples: Sequence[Floats], weights: Sequence[Floats]) -> tuple[str, float]:
    """`svyranktest`: the same test, on the ranks that the values would have in the population."""
    if len(samples) < 2:
        return NO_TEST
    values, pooled = np.concatenate(samples), np.concatenate(weights)
    ties = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(ties, pooled)
    ranks = (totals.cumsum() - totals / 2)[ties] / totals.sum()
    by_group = np.split(ranks, np.cumsum([len(sample) for sample in samples])[:-1])
    name = "Wilcoxon rank-sum" if len(samples) == 2 else "Kruskal-Wallis"
    return _compare(f"design-based {name} test", by_group, weights)


def _compare(name: str, samples: Sequence[Floats], weights: Sequence[Floats]) -> tuple[str, float]:
    k, n = len(samples), sum(map(len, samples))
    if k < 2 or min(map(len, samples)) < 2 or sum(np.ptp(each) > 0 for each in samples) < k - 1:
        return NO_TEST
    means = np.array([np.average(x, weights=w) for x, w in zip(samples, weights, strict=True)])
    errors = [
        np.linalg.norm(w * (x - mean)) / w.sum() * np.sqrt(n / (n - 1))
        for x, w, mean in zip(samples, weights, means, strict=True)
    ]
    steps = np.diff(np.eye(k), axis=0)
    return name, deviance_test(wald_statistic(steps @ means, steps * errors), k - 1, 1.0, n - k)[1]


def compare_counts(counts: Ints, totals: Floats, squares: Floats) -> tuple[str, float]:
    """`svychisq`, from each cell's count, and the sum of its weights and of their squares."""
    used = np.ix_(counts.any(axis=1), counts.any(axis=0))
    if min(counts[used].shape) < 2:
        return NO_TEST
    n, shares, squares = counts.sum(), totals[used] / totals.sum(), squares[used].ravel()
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    pearson = n * ((shares - expected) ** 2 / expected).sum()
    # Roots of the covariance of the log shares' interactions: at random, and by design.
    rows, columns = (linalg.null_space(np.ones((1, size))) for size in shares.shape)
    p = shares.ravel()
    slopes = np.kron(rows, columns).T * np.divide(1, p, out=np.zeros(len(p)), where=p > 0)
    by_design = (np.eye(len(p)) - p[:, None]) * np.sqrt(squares * n / (n - 1)) / totals.sum()
    usual = slopes * np.sqrt(p / n)
    if np.linalg.matrix_rank(usual) < len(usual):  # Too many cells are empty.
        return NO_TEST
    effects = design_effects(usual, slopes @ by_design)
    df = (n - 1) * effects.sum() ** 2 / (effects @ effects)
    return "Rao-Scott test", rao_scott(pearson, effects, df)[1]
