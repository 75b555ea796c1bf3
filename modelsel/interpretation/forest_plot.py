"""A table of effects as a forest plot."""

from typing import Any

import numpy as np

from modelsel.errors import ModelselError
from modelsel.interpretation.heading import title
from modelsel.interpretation.rows import Wording
from modelsel.interpretation.table import Effects, adjustment


def plot_forest(wording: Wording, effects: Effects, ax: Any) -> Any:
    from modelsel.display.charts.forest import Mark, forest_chart

    fit = wording.fit
    if not fit.terms:
        raise ModelselError("The model has no predictors, so it has no effects to plot.")
    scale, marks = effects.scale, []
    for entry in wording.outline():
        estimate, interval, _ = effects.cells(entry, None)
        text = f"{estimate} ({interval})" if interval else estimate
        effect = effects.effect(entry)
        limits = effect[:3] if effect else (scale.null if entry.line else np.nan, np.nan, np.nan)
        is_reference = entry.line is not None and effect is None
        marks.append(Mark(entry.label, entry.indent, entry.is_heading, text, *limits, is_reference))
    axis = scale.name + f" ({effects.interval_name})" * (effects.level is not None)
    remarks = " ".join([*adjustment(wording), effects.remark]).strip()
    axis += f". {remarks}" * bool(remarks)
    return forest_chart(
        marks, is_ratio=scale.is_ratio, axis=axis, title=title(fit, wording.labels), ax=ax
    )
