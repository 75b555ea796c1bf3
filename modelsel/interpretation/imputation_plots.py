"""Pictures by which to judge a fit's imputations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from modelsel.core.fit import Fit
from modelsel.core.imputed import Imputed
from modelsel.errors import ModelselError, checks_options, choice
from modelsel.formula import Columns, Factor
from modelsel.formula.factors import as_factor, gaps

_MOST_PANELS = 12
_MOST_CODES = 6


@checks_options("The plot of chains")
def plot_chains(fit: Fit, *, ax: Any = None, columns: Any = None, labels: Any = None) -> Any:
    from modelsel.display.charts.imputation import chains_chart

    imputed, _, names = _shown(fit, columns, labels)
    if not imputed.chains:
        raise ModelselError('Imputations made elsewhere have no chains: use plot("imputed").')
    return chains_chart([(names[name], *imputed.chains[name]) for name in names], ax)


@checks_options("The plot of imputed values")
def plot_imputed(fit: Fit, *, ax: Any = None, columns: Any = None, labels: Any = None) -> Any:
    from modelsel.display.charts.imputation import Values, imputed_chart

    imputed, source, names = _shown(fit, columns, labels)
    panels = []
    for name, title in names.items():
        column, is_gap = imputed.columns[name], gaps(source[name])
        if not isinstance(column, Factor) and len(np.unique(column)) <= _MOST_CODES:
            column = as_factor(column)
        numbers, levels = (
            (column.codes, column.levels) if isinstance(column, Factor) else (column, ())
        )
        by_copy = numbers.reshape(-1, len(is_gap))
        panels.append(Values(title, by_copy[0, ~is_gap], by_copy[:, is_gap], levels))
    return imputed_chart(panels, ax)


def _shown(
    fit: Fit, columns: Any, labels: Mapping[str, str] | None
) -> tuple[Imputed, Columns, dict[str, str]]:
    """The imputations, the rows as they were, and titles for the columns: most gaps first."""
    task = fit.require_study("A plot of imputations").task
    if not task.imputed or fit.cohort.imputations == 1:
        raise ModelselError(
            "Nothing was imputed several times: this plot is for data with gaps, fitted with "
            "prepare=[ms.prep.impute()]."
        )
    source = fit.sample.task.usable_columns()
    sizes = {name: gaps(source[name]).sum() for name in source.names}
    gappy = sorted((name for name in sizes if sizes[name]), key=lambda name: -sizes[name])
    if not gappy:
        raise ModelselError("The imputations do not differ in any predictor.")
    asked = [columns] if isinstance(columns, str) else columns
    names = [choice("columns", name, gappy) for name in asked] if asked else gappy[:_MOST_PANELS]
    titles = fit.cohort.labels | dict(labels or {})
    return task.imputed, source, {name: titles.get(name, name) for name in names}


IMPUTATION_PLOTS = {"chains": plot_chains, "imputed": plot_imputed}
