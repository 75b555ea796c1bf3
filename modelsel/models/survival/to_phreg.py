"""A Cox model as statsmodels' own results object."""

from typing import Any

import numpy as np
import pandas as pd

from modelsel.core.fit import Fit
from modelsel.errors import ModelselError


def to_phreg(fit: Fit) -> Any:
    """`PHRegResults`, with the fit's estimates and covariance, and without its aliased columns."""
    from statsmodels.duration.hazard_regression import PHReg, PHRegResults

    fit.require_study("A statsmodels object")
    data, found = fit.own_sample.data, fit.coefficients()
    seen, kept = data.response, ~found.aliased
    if (seen.weights != 1).any() or found.diverge or not kept.any():
        raise ModelselError(
            "statsmodels' PHReg needs unweighted rows and finite coefficients: use tidy() instead."
        )
    model = PHReg(
        seen.y,
        pd.DataFrame(data.x, columns=list(fit.model.coefficient_names)).loc[:, kept],
        status=seen.happened(),
        # PHReg has a row at risk at its entry time, and R only after it.
        entry=None if seen.start is None else np.nextafter(seen.start, np.inf),
        strata=seen.stratum,
        offset=data.offset if data.offset.any() else None,
        ties=fit.outcome.family.ties,
    )
    model.groups = None  # which its own `fit` would set
    return PHRegResults(model, found.values[kept], found.root[kept] @ found.root[kept].T)
