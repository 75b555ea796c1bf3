"""The groups that a mixed model has seen: their own effects, and predictions that use them."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.core.fit import Fit
from modelsel.core.random_effects import positions_among, spelt_labels
from modelsel.core.row_options import per_row
from modelsel.data.frames import as_frame
from modelsel.errors import ModelselError
from modelsel.formula import Columns
from modelsel.formula.factors import as_factor
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.distributions import critical_value
from modelsel.inference.over_groups import limits_over_groups
from modelsel.inference.wald import SIDES
from modelsel.outcomes.prediction import Prediction, likeliest_class
from modelsel.solvers.families import Variation
from modelsel.solvers.mixed.effects import GroupEffects
from modelsel.solvers.regression import Solution

WITHOUT_GROUPS = (
    "The saved model holds no group's own effect: it predicts each row as a new group's."
)


@dataclass(frozen=True, eq=False)
class KnownGroups:
    """In the order of their first rows. A model's file holds them only on request."""

    labels: tuple[str, ...]
    effects: GroupEffects

    @classmethod
    def of(cls, fit: Fit) -> "KnownGroups | None":
        if not (fit.study and (solution := fit.model.mixed)):
            return None
        effects = GroupEffects.of(solution.family, fit.own_sample.data, solution.coef)
        return cls(spelt_labels(_own_labels(fit).drop_duplicates()), effects)

    def frame(self, fit: Fit) -> pd.DataFrame:
        """A row for each group, in the order of a factor's levels."""
        (name,) = fit.procedure.formula.grouping
        index = pd.Index(
            _own_labels(fit).drop_duplicates() if fit.study else self.labels, name=name
        )
        frame = pd.DataFrame(self.effects.values, index, fit.model.varying_names)
        order = as_factor(Columns.from_frame(index.to_frame(), [name])[name]).codes
        return frame.iloc[np.argsort(order, kind="stable")]


def known_groups(fit: Any) -> KnownGroups:
    require_mixed(fit)
    if not fit.known_groups:
        raise ModelselError(
            "This model was saved without its groups' own effects: fit it again, and give "
            "ms.save random_effects=True."
        )
    return fit.known_groups


def require_mixed(fit: Fit) -> None:
    if not fit.model.mixed:
        raise ModelselError("The model has no random effects: add a term such as (1 | patient).")


def places_of(fit: Fit, known: KnownGroups, new: Any) -> Ints:
    """Each row's position among the known groups, or -1. None stands for the training rows."""
    if new is None:
        return positions_among(known.labels, _own_labels(fit))
    (name,), frame = fit.procedure.formula.grouping, as_frame(new)
    if name not in map(str, frame.columns):
        return np.full(len(frame), -1)
    return positions_among(known.labels, per_row("random effects", name, frame))


def _own_labels(fit: Fit) -> pd.Series:
    study = fit.require_study()
    return study.per_row("random effects", *study.formula.grouping).iloc[study.task.rows]


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """Rows to predict. `places` has each one's position among the `known` groups, or -1."""

    fit: Fit
    columns: Columns
    known: KnownGroups | None
    places: Ints

    @classmethod
    def of(cls, fit: Fit, known: KnownGroups | None, new: Any, columns: Columns) -> "GroupedRows":
        places = places_of(fit, known, new) if known else np.full(columns.n_rows, -1)
        return cls(fit, columns, known, places)

    @property
    def _solution(self) -> Solution:
        return cast(Solution, self.fit.model.mixed)

    @property
    def _varying(self) -> Floats:
        return self.fit.model.pipeline.encoding.varying(self.columns)

    def prediction(self) -> Prediction:
        """With a known group's own effects, and otherwise the mean over groups."""
        said, is_known = self.fit.model.predict(self.columns), self.places >= 0
        if not self.known:
            return said
        own = np.vecdot(self._varying, self.known.effects.values[self.places])
        link = said.link + own * is_known
        response = np.where(is_known, self._solution.family.mean(link), said.main)
        classes = None if said.classes is None else likeliest_class(response)
        return Prediction(response, link, classes)

    def limits(self, coefficients: Coefficients, level: float, kind: str, is_new: bool) -> Floats:
        """The prediction and its limits, as three rows. `is_new` asks for one more value's."""
        solution, varying, is_known = self._solution, self._varying, self.places >= 0
        variation = cast(Variation, solution.family.random)
        x, offset = self.fit.model.pipeline.design(self.columns)
        gradients = np.hstack([np.ones((len(x), int(coefficients.slots.intercept))), x])
        variance = variation.of_rows(varying) * is_new
        dfs = coefficients.dfs_along(gradients)
        if self.known:
            effects, own = self.known.effects, varying * is_known[:, None]
            gradients -= np.einsum("ni,nip->np", own, effects.pulls[self.places])
            doubt = np.einsum("ni,nij,nj->n", own, effects.covariances[self.places], own)
            variance = np.where(is_known, doubt, variance)
        variance += (
            np.square(gradients @ coefficients.root).sum(axis=1) + is_new * variation.residual
        )
        limits = self.prediction().link + SIDES * critical_value(level, dfs) * np.sqrt(variance)
        limits[0] = self.prediction().link
        if kind == "link" or is_new:
            return limits
        overall = limits_over_groups(solution, coefficients, (x, offset), varying, level)
        return np.where(is_known, solution.family.mean_limits(limits), overall)
