"""The ways to a fitted model's intervals, and what a reader must know of them."""

from collections.abc import Iterator

import numpy as np

from modelsel.errors import ModelselError, choice, fraction, listing
from modelsel.inference.wald import Inference
from modelsel.models.glm.statistics import Statistics
from modelsel.notes import Note


def infer(statistics: Statistics, ci: str | None, level: float) -> tuple[Inference, str]:
    """The intervals that `tidy`'s options ask for, and their name."""
    usual = "profile" if statistics.is_firth else "wald"
    method, level = choice("ci", ci or usual, ("wald", "profile")), fraction("level", level)
    if method == "profile" and statistics.robust:
        raise ModelselError('Robust errors give Wald intervals: leave out ci="profile".')
    name = "profile likelihood" if method == "profile" else "Wald"
    name = ("Student's t" if statistics.family.is_linear else name) + statistics.errors_phrase
    if (method, level) == (usual, 0.95):
        return statistics.usual_inference, name
    return statistics.inference(method, level), name


def interval_notes(statistics: Statistics) -> Iterator[str]:
    """Why a coefficient that has an estimate has no robust error."""
    if not (robust := statistics.robust):
        return
    model, unit = statistics.fit.model, "cluster" if statistics.fit.cohort.n_clusters else "row"
    if names := model.names_of(np.isnan(robust.dfs) & np.isfinite(model.coefficients().values)):
        yield Note(
            f"No standard error, interval or p-value for {listing(names)}: the estimate rests on "
            f"a single {unit} or is fitted exactly, so the residuals cannot show how it varies.",
            columns=model.sources_of(names),
        )
