"""Tukey and Kramer's allowance for comparing every pair among some means."""

from functools import lru_cache

import numpy as np
from scipy import special

from modelsel.inference.distributions import two_sided


@lru_cache(maxsize=256)
def pairwise_level(level: float, n_means: int, df: float) -> float:
    """The coverage that one pair's interval needs, for all to hold together at `level`."""
    from scipy.stats import studentized_range

    reach = studentized_range.ppf(level, n_means, df) / np.sqrt(2)
    return float(1 - two_sided(reach, df))


def pairwise_p_value(single: float, n_means: int, df: float) -> float:
    """From the p-value that a pair would have if it were the only one."""
    from scipy.stats import studentized_range

    size = -(special.ndtri(single / 2) if np.isinf(df) else special.stdtrit(df, single / 2))
    found = studentized_range.sf(size * np.sqrt(2), n_means, df)
    # The integral loses its digits far out in the tail, where Bonferroni's bound is tight.
    bound = single * n_means * (n_means - 1) / 2
    return bound if bound < 1e-9 else float(np.clip(found, single, bound))
