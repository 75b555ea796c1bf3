"""Each group's effects, and the checks of a mixed model's assumptions."""

from typing import Any

import numpy as np
from scipy import special

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.display.numbers import capitalised
from modelsel.errors import checks_options, fraction
from modelsel.inference.distributions import critical_value
from modelsel.inference.wald import SIDES
from modelsel.interpretation.heading import outcome_name
from modelsel.interpretation.random_effects import effect_names, group_name
from modelsel.models.glm.mixed.groups import known_groups
from modelsel.models.glm.mixed.statistics import MixedStatistics
from modelsel.solvers.residuals import residuals


@checks_options("The plot of groups")
def plot_groups(fit: Fit, *, ax: Any = None, level: float = 0.95) -> Any:
    """As lme4's `dotplot` of `ranef`: with the errors that hold if the rest of the fit is right."""
    from modelsel.display.charts.groups import caterpillar

    known = known_groups(fit)
    effects, scale, level = known.effects, fit.effect_scale, fraction("level", level)
    errors = np.sqrt(effects.covariances.diagonal(axis1=1, axis2=2))
    order = np.argsort(effects.values[:, 0], kind="stable")
    limits = (effects.values + SIDES[..., None] * critical_value(level, np.inf) * errors)[:, order]
    noun = scale.name if scale.is_ratio else "Difference"
    return caterpillar(
        [known.labels[at] for at in order],
        dict(zip(map(capitalised, effect_names(fit)), limits.transpose(2, 0, 1), strict=True)),
        is_ratio=scale.is_ratio,
        axis=f"{noun} against a typical group ({100 * level:.10g}% interval)",
        group=group_name(fit),
        title=f"Each group's effect on {outcome_name(fit)}",
        ax=ax,
    )


@checks_options("The diagnostics plot")
def plot_checks(fit: Fit, *, ax: Any = None) -> Any:
    """The residuals given the groups' effects, and the first of those against a normal curve."""
    from modelsel.display.charts.diagnostics import Panel, diagnostics_chart

    def against_normal(label: str, values: Floats) -> Panel:
        shares = (values.argsort().argsort() + 0.5) / len(values)
        return Panel("Normal quantile", special.ndtri(shares), label, values, np.abs(values))

    fit.require_study("A plot of residuals")
    known, found, eta = (
        known_groups(fit),
        MixedStatistics(fit),
        np.asarray(fit.predict(type="link")),
    )
    pearson = residuals(found.family, found.data.response, found.means(), "pearson")
    pearson /= np.sqrt(found.dispersion)
    is_linear = found.is_restricted
    fitted = "Fitted value" if is_linear else "Linear predictor"
    name, size = "Scaled residual" if is_linear else "Pearson residual", np.abs(pearson)
    panels = (
        Panel(fitted, eta, name, pearson, size),
        against_normal(name, pearson),
        Panel(fitted, eta, f"√|{name}|", np.sqrt(size), size),
        against_normal(f"Effect on {effect_names(fit)[0]}", known.effects.values[:, 0]),
    )
    groups = np.array(known.labels)
    return diagnostics_chart(panels, fit.row_labels, rank=0, robust=is_linear, ax=ax, groups=groups)
