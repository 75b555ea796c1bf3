"""The areas under curves of survival, and their differences."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.display import Header, Row, Table
from modelsel.display.numbers import estimate_and_interval, p_value
from modelsel.display.result import Tabulated
from modelsel.inference.distributions import critical_value, two_sided
from modelsel.outcomes.outcome import FollowUp
from modelsel.solvers.survival.curves import Curve


def restricted_means(
    curves: Mapping[str, Curve],
    follow_up: FollowUp,
    units: Ints | None,
    level: float,
    df: float,
    by: str,
) -> Tabulated:
    """Up to the follow-up's horizon: a row for each group, then each one less the first."""
    assert follow_up.horizon is not None
    n_units = 0 if units is None else int(units.max()) + 1
    lost, parts = zip(
        *(c.time_lost(follow_up.horizon, n_units) for c in curves.values()), strict=True
    )
    means = np.array(lost) if follow_up.competing else follow_up.horizon - np.array(lost)
    deviations = np.diag(np.hstack(parts)) if units is None else np.array(parts)
    first, *others = curves
    values = np.append(means, means[1:] - means[0])
    errors = np.linalg.norm(np.vstack([deviations, deviations[1:] - deviations[0]]), axis=1)
    stretched = errors * np.sqrt(1 + 1 / df)
    reach = critical_value(level, df) * stretched
    with np.errstate(all="ignore"):
        p_values = np.where(
            np.arange(len(values)) < len(means), np.nan, two_sided(values / stretched, df)
        )
    frame = pd.DataFrame(
        {
            "group": [*curves, *(f"{name} - {first}" for name in others)],
            "estimate": values,
            "std_error": errors,
            "p_value": p_values,
            "conf_low": values - reach,
            "conf_high": values + reach,
        }
    )
    rows = (
        Row((name, *estimate_and_interval(value, low, high), "" if np.isnan(p) else p_value(p)))
        for name, value, _, p, low, high in frame.itertuples(index=False)
    )
    headers = (Header(by, "left"), *map(Header, ("Mean", f"{100 * level:g}% CI", "p-value")))
    what = "lost to" if follow_up.competing else "free of"
    title = f"Mean time {what} {follow_up.what}, up to {follow_up.when}"
    return Tabulated(frame, Table(title, headers, tuple(rows)))
