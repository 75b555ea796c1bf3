"""The curves that a Cox model predicts for some rows."""

from typing import Any

import numpy as np

from modelsel.core.fit import Fit
from modelsel.data.frames import as_frame
from modelsel.display.numbers import number
from modelsel.errors import ModelselError, checks_options, flag, fraction
from modelsel.models.survival.risks import risk_intervals

_MOST_CURVES, _MOST_TIMES = 8, 100


@checks_options("The survival plot")
def plot_survival(
    fit: Fit, *, ax: Any = None, new: Any = None, level: float = 0.95, bands: bool = True
) -> Any:
    """A curve for each row of `new`, named by the columns in which they differ."""
    from modelsel.display.charts.survival import Steps, survival_chart, time_ticks

    if not (follow_up := fit.outcome.follow_up):
        raise ModelselError('kind="survival" is for a Cox model: use kind="effect".')
    if new is None or not 0 < len(frame := as_frame(new)) <= _MOST_CURVES:
        raise ModelselError(
            f"Predicted curves are for 1 to {_MOST_CURVES} patients: give their rows as new=, "
            'such as new={"age": [50, 70]}.'
        )
    events = np.union1d(0, fit.model.baseline.times)
    times = np.union1d(
        np.quantile(events, np.linspace(0, 1, _MOST_TIMES), method="nearest"), follow_up.ends
    )
    at = [fit.at_horizon(time) for time in times.tolist()]
    if flag("bands", bands) and fit.study and fit.coefficients().unit_root is not None:
        wide = fit.band_widening(level := fraction("level", level))
        columns = fit.new_columns(frame, fit.model.pipeline.inputs)
        each_time = [risk_intervals(each, columns, level, wide, None) for each in at]
        risks = np.stack(each_time, axis=2)
    else:
        risks = np.array([each.predict(frame).to_numpy()[:, None] for each in at]).T
    is_rising, labels = bool(follow_up.competing), fit.cohort.labels
    differing = [name for name in fit.model.pipeline.inputs if frame[name].nunique() > 1]
    cells = frame[differing].map(lambda x: number(x) if isinstance(x, float) else str(x))
    names = [", ".join(row) for row in cells.to_numpy()]
    values = risks if is_rising else 1 - risks
    return survival_chart(
        [Steps(name, times, values[:, row], times < 0, None) for row, name in enumerate(names)],
        time_ticks(times[-1]),
        times[-1],
        x_label=labels.get(follow_up.time, follow_up.time),
        y_label=f"Predicted risk of {follow_up.what}" if is_rising else "Predicted survival",
        legend_title=", ".join(labels.get(name, name) for name in differing),
        remark="",
        is_rising=is_rising,
        ax=ax,
    )
