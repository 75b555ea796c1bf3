"""How far groups differ in one variable: tests with R's defaults, and standardised differences."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import gammaln

from modelsel.arrays import Floats, Ints

_MOST_PARTIAL_TABLES = 1_500_000
_DRAWS = 20_000
_TIE = 1e-7  # Tables whose probabilities differ by less than this share are equally extreme.

NO_TEST = ("", np.nan)


def compare_means(samples: Sequence[Floats]) -> tuple[str, float]:
    """The name and p-value of R's ``t.test``, or of ``oneway.test`` for more than two groups."""
    from statsmodels.stats.oneway import anova_oneway
    from statsmodels.stats.weightstats import ttest_ind

    if len(samples) < 2 or min(map(len, samples)) < 2:
        return NO_TEST
    constant = sum(np.ptp(sample) == 0 or sample.var() == 0 for sample in samples)
    if len(samples) == 2 and constant < 2:
        return "Welch's t test", ttest_ind(*samples, usevar="unequal")[1]
    if constant:
        return NO_TEST
    return "Welch's ANOVA", anova_oneway(samples, use_var="unequal").pvalue


def compare_ranks(samples: Sequence[Floats]) -> tuple[str, float]:
    """The name and p-value of R's ``wilcox.test``, or of ``kruskal.test`` for more groups."""
    if len(samples) < 2 or np.ptp(pooled := np.concatenate(samples)) == 0:
        return NO_TEST
    if len(samples) > 2:
        return "Kruskal-Wallis test", stats.kruskal(*samples).pvalue
    exact = max(map(len, samples)) < 50 and len(np.unique(pooled)) == len(pooled)
    result = stats.mannwhitneyu(*samples, method="exact" if exact else "asymptotic")
    return "Wilcoxon rank-sum test", result.pvalue


def compare_counts(counts: Ints, seed: int) -> tuple[str, float]:
    """R's ``chisq.test``, or ``fisher.test`` where an expected count is under 5."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return NO_TEST
    if counts.sum(axis=0).min() * counts.sum(axis=1).min() >= 5 * counts.sum():
        name = "chi-squared test" + (" with Yates' correction" if counts.size == 4 else "")
        return name, stats.chi2_contingency(counts).pvalue
    # Given the margins, a table's probability falls as this sum rises.
    extreme = gammaln(counts + 1).sum() - _TIE
    margins = (np.sort(counts.sum(axis=axis)) for axis in (0, 1))
    columns, rows = sorted(margins, key=lambda totals: (len(totals), np.log1p(totals).sum()))
    exact = _fisher(rows, columns, extreme)
    if exact is not None:
        return "Fisher's exact test", exact
    tables = stats.random_table(rows, columns, seed=np.random.default_rng(seed))
    draws = (gammaln(tables.rvs(_DRAWS // 20) + 1).sum(axis=(1, 2)) for _ in range(20))
    hits = sum(np.count_nonzero(draw >= extreme) for draw in draws)
    return f"Fisher's test on {_DRAWS:,} simulated tables", (hits + 1) / (_DRAWS + 1)


def _fisher(rows: Ints, columns: Ints, extreme: float) -> float | None:
    """Sum over all tables with these margins; None if there are too many.

    statsmodels has no such test, and SciPy's is exact for two rows by two columns only.
    Each half of the rows is enumerated alone, which takes about the square root of the work. A top
    half then joins every bottom half that uses what it left and makes the table extreme.
    """
    place = np.arange(len(rows)) % 4
    in_top = (place == 0) | (place == 3)  # Rows come in rising order, so this evens the halves.
    top = _fillings(rows[in_top], columns)
    if top is None or (bottom := _fillings(rows[~in_top], columns)) is None:
        return None
    margin = list(range(len(columns)))
    bottom[margin] = columns - bottom[margin]
    bottom = bottom.sort_values("score", ascending=False)
    joins = bottom.groupby(margin).ngroup()
    bottom["scale"] = bottom["score"].groupby(joins).transform("min")
    mass = bottom.pop("ways") * np.exp(bottom["scale"] - bottom["score"])
    bottom["tail"] = mass.groupby(joins).cumsum()
    top["needed"] = extreme - top["score"]
    bottom = bottom.rename(columns={"score": "needed"})[::-1]
    both = pd.merge_asof(
        top.sort_values("needed"), bottom, on="needed", by=margin, direction="forward"
    )
    constant = gammaln(rows + 1).sum() + gammaln(columns + 1).sum() - gammaln(rows.sum() + 1)
    chances = both["ways"] * both["tail"] * np.exp(constant - both["score"] - both["scale"])
    return min(float(chances.sum()), 1.0)


def _fillings(rows: Ints, columns: Ints) -> pd.DataFrame | None:
    """The ways to fill these rows, by what they leave of each column and their log factorials."""
    left, score, ways = columns[None, :], np.zeros(1), np.ones(1)
    for row_total in rows:
        states = pd.DataFrame(left).assign(score=score, ways=ways, alike=score.round(9))
        alike = states.groupby([*range(len(columns)), "alike"], sort=False)
        first = alike.head(1).index
        left, score, ways = left[first], score[first], alike["ways"].sum().to_numpy()
        owed = np.full(len(left), row_total)
        for column in range(len(columns)):
            least = np.maximum(owed - left[:, column + 1 :].sum(axis=1), 0)
            choices = np.minimum(owed, left[:, column]) - least + 1
            if choices.sum() > _MOST_PARTIAL_TABLES:
                return None
            parent = np.repeat(np.arange(len(left)), choices)
            cell = np.arange(len(parent)) - (np.cumsum(choices) - choices - least)[parent]
            left, owed, ways = left[parent], owed[parent] - cell, ways[parent]
            left[:, column] -= cell
            score = score[parent] + gammaln(cell + 1)
    return pd.DataFrame(left).assign(score=score, ways=ways)


def difference_of_means(means: Floats, spreads: Floats) -> float:
    """The absolute standardised difference, averaged over the pairs of groups."""
    if len(means) < 2:
        return np.nan
    moments = zip(means, spreads**2, strict=True)
    with np.errstate(all="ignore"):
        pairs = [abs(a - b) / np.sqrt((u + v) / 2) for (a, u), (b, v) in combinations(moments, 2)]
    return float(np.mean(pairs))


def difference_of_shares(counts: Ints) -> float:
    """The same for levels (rows) by groups (columns), as a Mahalanobis distance."""
    shares = [column / column.sum() for column in counts.T if column.any()]
    if len(shares) < 2:
        return np.nan
    return float(np.mean([_distance(p, q) for p, q in combinations(shares, 2)]))


def _distance(p: Floats, q: Floats) -> float:
    """sqrt(d' S^- d) for d = p - q and S the mean of the two multinomial covariances.

    S is diag(m) - m m' - d d' / 4 with m = (p + q) / 2, so Sherman and Morrison's formula gives
    it with no inverse. It is infinite where the groups share no level.
    """
    if not (p * q).any():
        return np.inf
    used = p + q > 0
    chi = ((p - q)[used] ** 2 / ((p + q)[used] / 2)).sum()
    return np.sqrt(chi / (1 - chi / 4))
