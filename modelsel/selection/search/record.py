"""What a search keeps of the models that it did not choose."""

from dataclasses import dataclass

from modelsel.arrays import Floats, Ints
from modelsel.models.glm.learner import LinearEstimate

NEAR_BEST = 10  # models


@dataclass(frozen=True, eq=False)
class SearchPath:
    """Some models of a search, and the position of the `chosen` one.

    `figures` holds the deviance and each criterion by name. `notes` are sentences on where
    the search stopped. Among clustered or sampled rows, each candidate has a design effect.
    """

    candidates: tuple[str, ...]
    terms: tuple[tuple[str, ...], ...]
    df: Ints
    figures: dict[str, Floats]
    chosen: int
    notes: tuple[str, ...]
    design_effects: Floats | None = None


@dataclass(frozen=True, eq=False)
class SearchEstimate(LinearEstimate):
    """`path` has the steps, or the best models of each size unless the search could do without."""

    path: SearchPath | None
    near_best: SearchPath | None = None
