"""Tables and charts that set a study's published figures beside ours."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

import modelsel as ms


def show_percentages(title: str, columns: Mapping[str, Any]) -> None:
    """Each column maps the names of rows to shares. It is blank where it has none."""
    shares = pd.concat({name: pd.Series(column) for name, column in columns.items()}, axis=1)
    ms.Table.from_frame(100 * shares, title=f"{title} (%)", digits=1).show()


def accuracies(comparison: Any) -> pd.Series:
    """Each model's validated accuracy, and the baseline's."""
    rows = comparison.tidy().query("metric == 'accuracy'")
    return rows.set_index("model")["estimate"].rename_axis(None)


def plot_splits(splits: pd.DataFrame, published: Mapping[str, float]) -> None:
    """A dot for each split's accuracy, in a row for each model, against the published figure."""
    _, ax = plt.subplots(figsize=(7, 1.3 + 0.55 * splits.shape[1]), layout="constrained")
    rows = np.arange(splits.shape[1])
    scattered = rows + np.random.default_rng(0).uniform(-0.25, 0.25, splits.shape)
    ax.scatter(splits, scattered, s=14, alpha=0.5, linewidths=0, color="#0072B2", label="A split")
    marks = [published[name] for name in splits]
    ax.vlines(marks, rows - 0.4, rows + 0.4, linewidth=2.5, color="#D55E00", label="Published")
    ax.set(yticks=rows, yticklabels=splits.columns, xlabel="Accuracy on the test rows")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
