"""Stands in for the public options until fits have them. Delete it then."""

from dataclasses import replace
from typing import Any

import pandas as pd

from modelsel.inference.after_selection.errors import Sampling
from modelsel.inference.sandwich import robust_root
from modelsel.inference.wald import wald
from modelsel.models.glm.after_selection import after_selection
from modelsel.selection.search.fit import Search
from modelsel.selection.search.rules import rule_of

if not hasattr(Search, "selection_rule"):
    Search.selection_rule = lambda self, candidates, estimate, n: rule_of(self, candidates, n)


def analyse(
    fitter: Any, frame: Any, robust: Any = None, cluster: Any = None, **options: Any
) -> tuple:
    """The fit, its selective and Wald tables, its whole-term p-values, and the method used."""
    fit = fitter(frame, **options)
    coefficients, codes, dfs = fit.coefficients(), None, None
    if robust or cluster:
        codes = pd.factorize(frame[cluster])[0] if cluster else None
        kind = (robust or "hc1").lower()
        root = robust_root(fit.statistics.solution, fit.own_sample.data, kind, codes)
        coefficients = coefficients.with_root(root)
        if cluster:
            coefficients = replace(coefficients, df=codes.max() * 1.0)
    found = after_selection(
        fit, coefficients, dfs=dfs, sampling=Sampling(fit.nobs, bool(robust), codes)
    )
    plain = wald(coefficients)
    tables = [
        pd.DataFrame(coefficients.keys | each._asdict())
        for each in (found.inference(plain, 0.95), plain)
    ]
    return fit, *tables, found.term_p_values(fit.whole_terms.p_values), found.method
