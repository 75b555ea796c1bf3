"""statsmodels' results classes, taught to read new rows and whole terms as our fit does."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.base.data import PandasData
from statsmodels.discrete import discrete_model
from statsmodels.genmod import generalized_linear_model
from statsmodels.regression import linear_model
from statsmodels.stats.contrast import WaldTestResults

from modelsel.arrays import Floats, Mask
from modelsel.core.fit import Fit
from modelsel.errors import ModelselError, listing
from modelsel.formula.patsy_design import Design
from modelsel.solvers.null_space import outside_span


@dataclass(frozen=True, eq=False)
class Source:
    """The fit behind the results, its columns that are not aliased, and its null space."""

    fit: Fit
    kept: Mask
    null_space: Floats | None

    @property
    def names(self) -> list[str]:
        return list(compress(self.fit.model.coefficient_names, self.kept))

    def exog(self, x: Floats, index: pd.Index) -> pd.DataFrame:
        if self.fit.model.slots.intercept:
            x = np.column_stack([np.ones(len(x)), x])
        return pd.DataFrame(x if self.kept.all() else x[:, self.kept], index, self.names)

    def read(self, rows: Any) -> tuple[pd.DataFrame, Floats | None]:
        """The design and offset of new rows. It is missing where our prediction is."""
        if isinstance(rows, np.ndarray | list):
            raise ModelselError("Give a data frame, or a design matrix with transform=False.")
        if isinstance(rows, pd.Series):
            is_column = (rows.name,) == self.fit.model.pipeline.inputs
            rows = rows.to_frame() if is_column else rows.to_frame().T.infer_objects()
        elif isinstance(rows, Mapping) and not any(map(np.ndim, rows.values())):
            rows = pd.DataFrame([rows])
        columns, index = self.fit._inputs(rows)
        x, offset = self.fit.model.pipeline.design(columns)
        if self.null_space is not None:
            x = np.where(outside_span(x, self.null_space)[:, None], np.nan, x)
        return self.exog(x, index), offset

    def design(self) -> Design:
        layout = self.fit.model.pipeline.layout
        return Design(layout, self.kept, self.names, self._matrix, self._entanglement())

    def _matrix(self, rows: Any) -> pd.DataFrame:
        exog, offset = self.read(rows)
        if offset is not None:
            raise ModelselError("This would leave out the offset: use fit.statsmodels.predict.")
        return exog

    def _entanglement(self) -> str:
        """With aliased columns gone, a term's test would credit it with what another shares."""
        if self.null_space is None:
            return ""
        layout = self.fit.model.pipeline.layout
        slopes = self.null_space[int(layout.intercept) :]
        groups = (np.unique(layout.owners[each != 0]) for each in slopes.T)
        terms = sorted({at for group in groups if len(group) > 1 for at in group})
        names = listing(layout.labels[at] for at in terms)
        return names and f"statsmodels cannot test {names}, which share columns: use ms.anova."


class FormulaData(PandasData):
    """patsy's objects cannot be pickled, so the design is made whenever it is asked for."""

    source: Source

    @property
    def design_info(self) -> Design:
        return self.source.design()

    model_spec = design_info  # its name from statsmodels 0.15


class _FromFormula:
    """patsy alone would drop incomplete rows, and leave out the offset."""

    model: Any
    use_t: bool
    cov_type: str

    def _read(self, exog: Any, transform: bool, options: dict[str, Any]) -> Any:
        """The design. Its offset joins the `options`, unless the caller has given one."""
        if exog is None or not transform:
            return exog
        exog, offset = self.model.data.source.read(exog)
        if offset is not None and all(options.get(name) is None for name in ("offset", "exposure")):
            options["offset"] = offset
        return exog

    def predict(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        exog = self._read(exog, transform, options)
        return super().predict(exog, False, **options)  # type: ignore[misc]

    def get_prediction(self, exog: Any = None, *, transform: bool = True, **options: Any) -> Any:
        exog = self._read(exog, transform, options)
        said = super().get_prediction(exog, transform=False, **options)  # type: ignore[misc]
        df = getattr(self, "df_resid_inference", None)
        if df and self.use_t:  # It would take the rows' degrees of freedom, and not the clusters'.
            for each in (said, getattr(said, "linpred", said)):
                each.dist, each.df, each.dist_args = stats.t, df, (df,)
        return said

    def wald_test_terms(self, *arguments: Any, **options: Any) -> Any:
        options = {"scalar": True} | options  # the default from statsmodels 0.15
        return super().wald_test_terms(*arguments, **options)  # type: ignore[misc]

    @property
    def effects(self) -> Floats:
        """What `anova_lm` squares for its sequential tests. Its own would ignore the weights."""
        if not hasattr(self, "ssr"):
            raise ModelselError("anova_lm is for linear models: use wald_test_terms or ms.anova.")
        if self.cov_type != "nonrobust":
            raise ModelselError(
                "Sequential sums of squares cannot allow for robust errors, clusters or sampling "
                "weights: give typ=2, or use ms.anova."
            )
        data, roots = self._rows, np.sqrt(self._rows.weights)
        axes = np.linalg.qr(self.model.exog * roots[:, None]).Q
        return axes.T @ ((data.y - data.offset) * roots)

    @property
    def _rows(self) -> Any:
        return self.model.data.source.fit.own_sample.data


class _LeastSquares(_FromFormula):
    """These have no offset, so they are fitted to the outcome less it, and it is added back."""

    def _offset(self, exog: Any, options: dict[str, Any]) -> Any:
        return options.pop("offset", self._rows.offset if exog is None else 0)

    def predict(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        exog = self._read(exog, transform, options)
        offset = np.asarray(self._offset(exog, options))
        return super().predict(exog, False, **options) + offset

    def get_prediction(self, exog: Any = None, *, transform: bool = True, **options: Any) -> Any:
        exog = self._read(exog, transform, options)
        offset = np.asarray(self._offset(exog, options))
        said = super().get_prediction(exog, transform=False, **options)
        said.predicted = said.predicted + offset
        return said

    @property
    def fittedvalues(self) -> Floats:
        return self.predict()


class OLSResults(_LeastSquares, linear_model.OLSResults):
    """Of `ms.lm`."""


class WLSResults(_LeastSquares, linear_model.RegressionResults):
    """Of `ms.lm` with weights."""


class GLMResults(_FromFormula, generalized_linear_model.GLMResults):
    """Of `ms.glm`."""


class CountedResults(GLMResults):
    """A linear model of rows with frequencies, which only statsmodels' GLM can count."""

    @property
    def ssr(self) -> float:
        return self.deviance


class MultinomialResults(_FromFormula, discrete_model.MultinomialResults):
    def predict(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        said = super().predict(exog, transform, **options)
        classes = list(self.model.data.source.fit.outcome.classes)
        is_of_each = isinstance(said, pd.DataFrame) and said.shape[1] == len(classes)
        return said.set_axis(classes, axis=1) if is_of_each else said

    def wald_test_terms(self, skip_single: bool = False, *, scalar: bool = True) -> Any:
        """Each term in all equations at once. statsmodels' own knows of one equation only."""
        design, (width, equations) = self.model.data.design_info, self.params.shape
        rows = {}
        for term in design.terms:
            tested = np.kron(np.eye(equations), np.eye(width)[design.slice(term)])
            if len(tested) > skip_single:
                test = self.wald_test(tested, scalar=scalar)
                rows[term.name()] = (test.statistic, test.pvalue, len(tested), test.df_denom)
        columns = ["statistic", "pvalue", "df_constraint", "df_denom"]
        table = pd.DataFrame.from_dict(rows, "index", columns=columns)
        if not self.use_t:
            return WaldTestResults(None, "chi2", None, table=table.drop(columns="df_denom"))
        return WaldTestResults(None, "F", None, table=table)
