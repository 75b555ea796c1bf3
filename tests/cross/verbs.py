"""What can be asked of a fit. Each verb takes it and some new rows, and gives a frame."""

import html
import io
import json
import re
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import modelsel as ms
from modelsel.cli import main
from modelsel.reporting.report import blocks
from tests.cross.cells import FOLDS

HORIZON = 30
PATIENTS = pd.DataFrame(
    {
        "x": [-1, 0.5],
        "arm": ["a", "c"],
        "z": [0.3, -1],
        "noise": 0,
        "years": 2,
        "rare": False,
        "flat": 1,
    }
)
BY_REGION = {"groups": "region", "folds": FOLDS, "repeats": 1, "n_jobs": 1}


def words(text):
    return pd.DataFrame({"text": str(text).splitlines()})


def cells(table):
    return words("\n".join(" | ".join(row.cells) for row in table.rows))


def shown(result):
    """Its numbers, once it has been seen to print."""
    assert not re.search(r"\bnan\b", str(result)), "it prints nan"
    found = result.tidy()
    found.attrs["notes"] = result.notes
    return found


def drawn(drawing):
    """How far each panel's marks reach, and the middle and spread of each line."""
    figure = drawing.get_figure(root=True)
    plt.close(figure)
    panels = [axes for axes in figure.axes if axes.has_data()]
    assert panels, "nothing is drawn"
    lines = [line.get_xydata() for axes in panels for line in axes.lines]
    lines = [line for line in lines if np.isfinite(line).any(axis=0).all()]
    places = [summary(line, axis=0) for line in lines for summary in (np.nanmean, np.nanstd)]
    return pd.DataFrame({"place": np.hstack([*(axes.dataLim.extents for axes in panels), *places])})


def horizon(fit):
    return {"horizon": HORIZON} if fit.outcome.follow_up else {}


def judged_by(fit):
    """Start-stop rows cannot be judged at a horizon."""
    return {} if fit.outcome.follow_up and fit.outcome.follow_up.has_start else horizon(fit)


def scale(fit):
    return "link" if fit.cohort.n_sets else "response"


def predict(fit, **options):
    return pd.DataFrame(fit.predict(PATIENTS, scale(fit), **horizon(fit), **options))


def effects(fit, **options):
    on = {"scale": "link"} if fit.cohort.n_sets else horizon(fit)
    return shown(ms.effects(fit, **on | options))


def rival(fit):
    return fit.update(". ~ . - noise + sex")


def nested(fit):
    return shown(ms.anova(fit.update(". ~ . - noise"), fit))


def unpenalised(fit):
    return fit.refit() if hasattr(fit, "refit") else fit


def compare(fit, new):
    """Against a model that can use the rows with gaps."""
    fits = {"one": fit, "other": fit.update(". ~ . - z - arm:z + sex")}
    return shown(ms.compare(fits, **BY_REGION, **judged_by(fit)))


def report(fit, new):
    def unrendered(drawing, *_, **__):
        drawn(drawing)
        return b""

    with tempfile.TemporaryDirectory() as folder, patch.object(blocks, "image_bytes", unrendered):
        path = ms.report(fit, Path(folder, "r.html"), validation=ms.validate(fit, **BY_REGION))
        return words(html.unescape(re.sub("<[^>]*>", " ", path.read_text(encoding="utf-8"))))


def recalibrated(fit, new):
    """To a cohort that came about as the fit's own did."""
    design = {name: getattr(fit.cohort, name) for name in ("weights", "cluster", "subset")}
    design["weight_type"] = fit.cohort.weights and fit.cohort.weight_type
    return predict(ms.recalibrate(fit, new, what="slope", **design))


def assumptions(fit):
    return shown((ms.proportional_hazards if fit.outcome.follow_up else ms.proportional_odds)(fit))


VERBS = {
    "print": lambda fit, new: words(fit),
    "tidy": lambda fit, new: shown(fit),
    "wald": lambda fit, new: fit.tidy(ci="wald"),
    "profile": lambda fit, new: fit.tidy(ci="profile"),
    "refit": lambda fit, new: shown(unpenalised(fit)),
    "glance": lambda fit, new: unpenalised(fit).glance(),
    "summary": lambda fit, new: words(unpenalised(fit).summary()),
    "residuals": lambda fit, new: pd.DataFrame(unpenalised(fit).residuals()).sort_index(),
    "influence": lambda fit, new: unpenalised(fit).influence().sort_index(),
    "table": lambda fit, new: cells(fit.table()),
    "crude": lambda fit, new: shown(ms.table(fit, crude=True)),
    "explain": lambda fit, new: words(re.sub("\nNote: The saved.*", "", fit.explain())),
    "plot": lambda fit, new: drawn(fit.plot()),
    "forest": lambda fit, new: drawn(unpenalised(fit).plot("forest")),
    "effect_plot": lambda fit, new: drawn(fit.plot("effect", term="x")),
    "diagnostics": lambda fit, new: drawn(fit.plot("diagnostics")),
    "predict": lambda fit, new: predict(fit),
    "intervals": lambda fit, new: predict(fit, interval="confidence"),
    "update": lambda fit, new: shown(rival(fit)),
    "anova": lambda fit, new: shown(ms.anova(fit)),
    "nested": lambda fit, new: nested(fit),
    "vif": lambda fit, new: shown(ms.vif(fit)),
    "assumptions": lambda fit, new: assumptions(fit),
    "effects": lambda fit, new: effects(unpenalised(fit)),
    "means": lambda fit, new: shown(ms.means(unpenalised(fit), "arm", **horizon(fit))),
    "subgroups": lambda fit, new: shown(ms.subgroups(fit, "x", by="sex")),
    "validate": lambda fit, new: shown(ms.validate(fit, **BY_REGION, **judged_by(fit))),
    "folds": lambda fit, new: shown(ms.validate(fit, folds=FOLDS, repeats=1, n_jobs=1)),
    "bootstrap": lambda fit, new: shown(
        ms.validate(fit, method="bootstrap", resamples=10, n_jobs=1)
    ),
    "external": lambda fit, new: shown(ms.validate(fit, data=new, **judged_by(fit))),
    "roc": lambda fit, new: shown(ms.roc(fit, **horizon(fit))),
    "calibration": lambda fit, new: shown(ms.calibration(fit, data=new, **horizon(fit))),
    "net_benefit": lambda fit, new: shown(ms.decision_curve(fit, **horizon(fit))),
    "confusion": lambda fit, new: shown(ms.confusion(fit, **horizon(fit))),
    "compare": compare,
    "shrink": lambda fit, new: predict(ms.shrink(fit, n_jobs=1)),
    "recalibrate": lambda fit, new: recalibrated(fit, new),
    "nomogram": lambda fit, new: drawn(fit.plot("nomogram")),
    "report": report,
}


def command_line(cell, folder):
    """The table that the command prints as JSON, for the cell's rows in a file."""
    cell.data.to_parquet(path := Path(folder, "rows.parquet"))
    method = {"step": "forward", "subsets": "exhaustive", "swap": "swap", "lasso": "lasso"}
    steps = ["impute=3"] * (cell.gaps == "imputed") + ["screen=3"] * (cell.search == "screen")
    options = cell.options | {"method": method.get(cell.search), "prepare": ",".join(steps)}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value]
    command = "select" if cell.search in method else "fit"
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
        try:
            main([command, str(path), cell.formula, "--json", "--no-validate", *flags])
        except SystemExit as end:
            assert not end.code, errors.getvalue()
    return pd.DataFrame(json.loads(out.getvalue())["table"])
