"""The members of a fit that only random effects give a meaning."""

from typing import Any

import pandas as pd

from modelsel.core.fit import Fit, remembered
from modelsel.formula import Columns
from modelsel.interpretation.random_effects import covariance_of
from modelsel.models.glm.mixed.groups import (
    WITHOUT_GROUPS,
    GroupedRows,
    KnownGroups,
    known_groups,
    require_mixed,
)
from modelsel.models.glm.mixed.output import variances
from modelsel.outcomes.prediction import Prediction


class MixedMembers(Fit):
    """What a fit with random effects adds. In any other these are errors."""

    _internal = "known_groups"

    @property
    def variances(self) -> pd.DataFrame:
        """lme4's `VarCorr`: a `group`, `term` and `variance` for each effect, and any residual.

        Examples
        --------
        >>> import modelsel as ms
        >>> fit = ms.lm("MaxHR ~ Age + (1 | ChestPain)", ms.datasets.heart())
        >>> fit.variances.round().values.tolist()
        [['ChestPain', '(Intercept)', 62.0], ['Residual', '', 390.0]]
        """
        require_mixed(self)
        return variances(self)

    @property
    def group_covariance(self) -> pd.DataFrame:
        """The covariance of one group's random effects."""
        require_mixed(self)
        return pd.DataFrame(covariance_of(self), *[list(self.model.varying_names)] * 2)

    @property
    def random_effects(self) -> pd.DataFrame:
        """lme4's `ranef`: a row for each group, and a column for each of its effects."""
        return known_groups(self).frame(self)

    @property
    def icc(self) -> float:
        """The share of the unexplained variance that lies between groups, on the link's scale."""
        require_mixed(self)
        return self.intraclass or 0.0

    @remembered
    def known_groups(self) -> KnownGroups | None:
        return KnownGroups.of(self)

    @property
    def notes(self) -> tuple[str, ...]:
        if not (self.model.mixed and self.study is None and not self.known_groups):
            return super().notes
        return (*super().notes, WITHOUT_GROUPS)

    def _among_groups(self, new: Any, columns: Columns) -> GroupedRows:
        return GroupedRows.of(self, self.known_groups, new, columns)

    def _predicted(self, new: Any, columns: Columns) -> Prediction:
        if self.model.mixed:
            return self._among_groups(new, columns).prediction()
        return super()._predicted(new, columns)
