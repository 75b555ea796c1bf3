"""`proportional_odds`: whether each odds ratio holds at every cut of an ordinal outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelsel.core.fit import Fit, require_fit
from modelsel.display import Table
from modelsel.errors import ModelselError, checks_options, choice, listing
from modelsel.inference.curve_tests import ChiSquare
from modelsel.inference.parallel_slopes import SlopesByCut, converged_cuts, stepped_cuts
from modelsel.interpretation.heading import column_names, outcome_name
from modelsel.interpretation.table import Effect
from modelsel.metrics.intervals import Z
from modelsel.models.assumptions import GLOBAL, AssumptionTests
from modelsel.notes import Note
from modelsel.outcomes.kind import ODDS_RATIO
from modelsel.solvers.blocks import blas_suited_to

_METHODS = {"score": "Score tests", "brant": "Brant's tests"}


@dataclass(frozen=True, repr=False, eq=False)
class ProportionalOdds(AssumptionTests):
    """Tests that a term's slopes are the same in the logistic regressions at all of the cuts.

    Attributes
    ----------
    method
        "score" or "brant".
    """

    method: str
    slopes: SlopesByCut
    _internal = "slopes"

    @cached_property
    def tests(self) -> dict[str, ChiSquare]:
        """By term, with the global test last."""
        layout = self.fit.model.pipeline.layout
        columns = {term.label: np.arange(term.start, term.stop) for term in layout.terms}
        columns[GLOBAL] = np.arange(len(layout.names))
        return {name: self.slopes.test(own) for name, own in columns.items()}

    @cached_property
    def _converged(self) -> SlopesByCut:
        return self.slopes if self.method == "brant" else _slopes(self.fit, "brant")

    @property
    def by_cut(self) -> pd.DataFrame:
        """`term`, `cut`, and the log odds ratio of lying above it, with its error and limits."""
        names = self.fit.model.pipeline.layout.names, self.fit.kind.cuts
        frame = pd.MultiIndex.from_product(names, names=["term", "cut"]).to_frame(index=False)
        values, errors = self._converged.slopes.T.ravel(), self._converged.std_errors.T.ravel()
        limits = {"conf_low": values - Z * errors, "conf_high": values + Z * errors}
        return frame.assign(estimate=values, std_error=errors, **limits)

    @property
    def notes(self) -> tuple[str, ...]:
        notes, model = [], self.fit.model
        is_lost = np.isnan(self.slopes.slopes).any(axis=0)
        is_lost &= ~model.slots.slopes(model.coefficients().aliased)[0]
        if lost := [model.pipeline.layout.names[at] for at in np.flatnonzero(is_lost)]:
            fact = (
                f"At some cuts {listing(lost)} has no finite estimate, so those are not compared."
            )
            notes.append(
                Note(fact, "Merge sparse levels.", joint=". ", columns=model.sources_of(lost))
            )
        if self.p_value < 0.05:
            fact = (
                f"The effect of {self._culprits} differs "
                "between cuts, so the model's odds ratio is an average over them."
            )
            advice = 'Plot it; if the differences matter, use family="multinomial".'
            notes.append(Note(fact, advice, joint=". "))
        return tuple(notes)

    def table(self) -> Table:
        how = f"{_METHODS[self.method]} of equal odds ratios in a logistic regression at each cut"
        how += ", with Rao and Scott's correction" * (self.slopes.actual is not None)
        return self._table(f"Proportional odds for {outcome_name(self.fit)}", f"{how}.")

    def plot(self, ax: Any = None) -> Any:
        """Each odds ratio at each cut, per unit, with its 95% interval."""
        from modelsel.display.charts.forest import Mark, forest_chart

        fit, layout, marks = self.fit, self.fit.model.pipeline.layout, []
        owners = (layout.labels[at] for at in layout.owners)
        names = column_names(fit, zip(owners, layout.names, strict=True))
        shown = self.by_cut[["estimate", "conf_low", "conf_high", "std_error"]].to_numpy()
        for name, own in zip(names, np.split(shown, len(names)), strict=True):
            marks.append(Mark(name, 0, True, "", np.nan, np.nan, np.nan, False))
            for level, values in zip(fit.outcome.classes, own, strict=False):
                effect = Effect.of(values, 1, ODDS_RATIO)
                text = "{} ({})".format(*effect.text(ODDS_RATIO))
                text = "No estimate" if np.isnan(effect.estimate) else text
                marks.append(Mark(f"Above {level}", 1, False, text, *effect[:3], False))
        title = f"Odds ratios at each cut of {outcome_name(fit)}"
        return forest_chart(
            marks, is_ratio=True, axis="Odds ratio per unit (95% CI)", title=title, ax=ax
        )


def _slopes(fit: Fit, method: str) -> SlopesByCut:
    sample, is_robust, copies = fit.own_sample, fit.cohort.has_design_effects, []
    with blas_suited_to(sample.data.x):
        for data in (copy.data for copy in sample.each_copy()):
            cuts = converged_cuts(data) if method == "brant" else stepped_cuts(sample.family, data)
            copies.append(SlopesByCut.of(data, cuts, sample.clusters, is_robust=is_robust))
    return SlopesByCut.pooled(copies)


@checks_options("ms.proportional_odds")
def proportional_odds(fit: Fit, *, method: str = "score") -> ProportionalOdds:
    """Test whether each odds ratio of an ordinal model is the same at every cut.

    `by_cut` and `plot()` give the odds ratios at each cut. Unlike R's tests, it allows for the
    fit's weights, offset, clusters and imputations.

    Parameters
    ----------
    fit
        An ordinal logistic result of `glm`, of a search, or of a lasso's `refit`.
    method : {"score", "brant"}
        Brant's Wald test is that of `car::poTest`. It rejects too often in small samples, so the
        default is the score test of the same hypothesis.

    Returns
    -------
    ProportionalOdds
        A test for each term, and the global test, whose `p_value` it has.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("Ca ~ Age + Sex", ms.datasets.heart(), family="ordinal")
    >>> ms.proportional_odds(fit).tidy()["term"].tolist()
    ['Age', 'Sex', 'GLOBAL']
    """
    require_fit(fit, "ms.proportional_odds").require_study("ms.proportional_odds")
    if not (fit.kind.cuts and fit.effect_scale.is_ratio) or fit.method.penalty is not None:
        raise ModelselError(
            "ms.proportional_odds needs an unpenalised ordinal model with the logit link: "
            'give it a result of ms.glm with family="ordinal", or a lasso\'s refit().'
        )
    if not fit.terms:
        raise ModelselError("The model has no odds ratio to test: add a term.")
    method = choice("method", method, _METHODS)
    return ProportionalOdds(fit, method, _slopes(fit, method))
