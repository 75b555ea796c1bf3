"""The result of `lasso`."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.fit import NO_ERRORS, Fit, remembered
from modelsel.core.predictor_shapes import Shape
from modelsel.core.procedure import Method
from modelsel.display import Prose, Table
from modelsel.display.numbers import capitalised, count, number, plural
from modelsel.errors import ModelselError, checks_options, choice, flag, listing
from modelsel.inference.after_selection.rivals import near_copies
from modelsel.interpretation.boundary_plot import plot_boundary
from modelsel.interpretation.effect_plot import plot_effect
from modelsel.interpretation.heading import column_names, term_names, with_labels
from modelsel.interpretation.imputation_plots import IMPUTATION_PLOTS
from modelsel.interpretation.nomogram import plot_nomogram
from modelsel.interpretation.rows import Per, Terms, Wording
from modelsel.interpretation.sentences import explain
from modelsel.interpretation.table import INTERVAL_OPTIONS, Effects, tabulate
from modelsel.models.survival.predicted_curves import plot_survival
from modelsel.notes import Note
from modelsel.selection.lasso.cross_validation import MEASURES
from modelsel.selection.lasso.learner import LassoEstimate, LassoLearner, TunedPath, separating
from modelsel.selection.lasso.refit import LassoRefit, RefitFit

RULES = ("1se", "min")


class LassoFit(Fit[LassoLearner, LassoEstimate]):
    """A penalised model at one penalty, with the path and the cross-validation behind it."""

    _internal = "effects_shown separated"

    @property
    def _record(self) -> TunedPath:
        return self._estimate.record

    @property
    def penalty(self) -> float:
        """This fit's lambda."""
        return self._estimate.penalty

    @property
    def method(self) -> Method:
        charts = {
            "cv": "Cross-validated performance by penalty, with one standard error either side.",
            "path": "The coefficients of the standardised predictors as the penalty changes.",
        }
        model, how = self.outcome.family.model_phrase, self._learner.describe()
        return Method("Penalised regression", model, how, penalty=self.penalty, charts=charts)

    @property
    def gamma(self) -> float:
        """The penalised fit's share in a relaxed one: 0 is the plain refit, 1 is not relaxed."""
        return self._estimate.gamma

    @property
    def lambda_min(self) -> float:
        """The penalty that did best in cross-validation."""
        return float(self._record.path.penalties[self._record.choose("min")[1]])

    @property
    def lambda_1se(self) -> float:
        """The largest penalty within one standard error of the best."""
        return float(self._record.path.penalties[self._record.choose("1se")[1]])

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """Every candidate's coefficient, on the scale of the data.

        As in glmnet, a multinomial model has a column for every class, the first included.
        """
        columns = self._record.candidates.layout.columns_of(self.model.terms)
        names, values = self._with_zeros(self._estimate.coef, columns)
        if self.kind.compared:
            return self._labelled(values, names)
        return pd.Series(values[:, 0], index=names, name="estimate").iloc[len(self.kind.cuts) :]

    @property
    def coef_path(self) -> pd.DataFrame:
        """A row for each penalty, and a column for each coefficient or each class and term."""
        path = self._record.path
        names, values = self._with_zeros(path.blend(self.gamma), path.columns)
        if self.kind.compared:
            names = pd.MultiIndex.from_product(
                [self.outcome.classes, names], names=["class", "term"]
            )
        values = values.transpose(0, 2, 1).reshape(len(values), -1)
        return pd.DataFrame(values, pd.Index(path.penalties, name="penalty"), names)

    @property
    def penalty_factors(self) -> pd.Series:
        """What multiplies each column's penalty, as glmnet's `penalty.factor` does."""
        layout, adaptation = self._record.candidates.layout, self._record.adaptation
        kept = [layout.labels[term] in self._learner.keep for term in layout.owners]
        factors = adaptation.factors if adaptation else np.where(kept, 0.0, 1.0)
        return pd.Series(factors, pd.Index(layout.names, name="term"), name="factor")

    def _with_zeros(self, coef: Floats, columns: Ints) -> tuple[pd.Index, Floats]:
        layout = self._record.candidates.layout
        values = np.zeros((*coef.shape[:-2], len(layout.names) + 1, coef.shape[-1]))
        values[..., np.append(0, columns + 1), :] = coef
        if cuts := self.kind.cuts:  # A column for each cut has its constant, and the same slopes.
            values = np.concatenate([-values[..., 0, :], values[..., 1:, 0]], axis=-1)
            return pd.Index((*cuts, *layout.names), name="term"), values[..., None]
        first = int(not layout.intercept)
        return pd.Index(("(Intercept)", *layout.names)[first:], name="term"), values[..., first:, :]

    @property
    def cv(self) -> pd.DataFrame:
        """`penalty`, `loss`, `std_error` and `nonzero`; for a relaxed fit, at each `gamma`.

        With ``measure="auc"``, `loss` is the AUC itself. It is missing if nothing was tuned.
        """
        record = self._record
        curve, repeats = record.curve, len(record.gammas)
        frame = pd.DataFrame(
            {
                "penalty": np.tile(record.path.penalties, repeats),
                "loss": curve.loss.ravel() if curve else np.nan,
                "std_error": curve.std_error.ravel() if curve else np.nan,
                "nonzero": np.tile(record.path.nonzero, repeats),
            }
        )
        if self._learner.is_relaxed:
            frame["gamma"] = np.repeat(record.gammas, len(record.path.penalties))
        return frame

    def at(self, penalty: str | float) -> "LassoFit":
        """The fit at "min", "1se" or any number, which is solved exactly, not interpolated.

        `validate` tunes the first two afresh in every resample, and holds a number fixed.

        Examples
        --------
        >>> import modelsel as ms
        >>> ms.lasso("disease ~ .", ms.datasets.liver()).at(0.08).terms
        ['Direct_Bilirubin']
        """
        record, learner, family = self._record, self._learner, self.outcome.family
        penalties = record.path.penalties
        if isinstance(penalty, str):
            rule = choice("penalty", penalty, RULES)
            lambdas = record.lambdas
            learner = replace(learner, rule=rule, lambdas=lambdas, gammas=record.gammas)
            pipeline, estimate = record.pick(family, *record.choose(rule), learner.keep)
        elif (
            isinstance(penalty, Real)
            and not isinstance(penalty, bool)
            and 0 <= float(penalty) < inf
        ):
            learner = replace(learner, lambdas=(float(penalty),), gammas=(self.gamma,))
            if len(found := np.flatnonzero(penalties == penalty)):
                pipeline, estimate = record.pick(family, self.gamma, found[0], learner.keep)
            else:
                self.require_study("A penalty that is not on the path")
                model = learner.learn(self.sample, self.seed)
                pipeline = model.pipeline
                estimate = replace(cast(LassoEstimate, model.estimate), record=record)
        else:
            raise ModelselError(f'at() takes "min", "1se" or a number from 0 up, not {penalty!r}.')
        model = replace(self.model, pipeline=pipeline, estimate=estimate)
        if model.hazards:
            self.require_study("The baseline hazard at another penalty")
            model = self.sample.with_hazards(model)
        procedure = replace(self.procedure, learner=learner)
        return replace(self, procedure=procedure, model=model, summaries={})

    def refit(self) -> RefitFit:
        """The unpenalised model of this fit's terms, with intervals that allow for the lasso.

        A factor or spline comes back whole if the lasso used any of its columns, and an
        interaction brings its margins. `validate` repeats the lasso and then the refit.

        Examples
        --------
        >>> import modelsel as ms
        >>> ms.lasso("disease ~ .", ms.datasets.liver(), lambdas=0.08).refit().terms
        ['Direct_Bilirubin']
        """
        study, learner = self.require_study("refit()"), LassoRefit(self._learner)
        model = self.sample.with_hazards(learner.unpenalised(self.sample, self.model))
        procedure = replace(self.procedure, learner=learner)
        return RefitFit(procedure, model, self.cohort, self.seed, replace(study, call=None))

    @checks_options("A lasso's tidy", *INTERVAL_OPTIONS, cure=NO_ERRORS)
    def tidy(self, *, exponentiate: bool = False) -> pd.DataFrame:
        """`coef` as the columns `term` and `estimate`, after `class` if there are several."""
        coef, exponentiate = self.coef, flag("exponentiate", exponentiate)
        if isinstance(coef, pd.DataFrame):
            coef = coef.rename_axis(columns="class").unstack().rename("estimate")
        elif self.kind.cuts:
            coef = pd.concat([self.thresholds, coef])
        with np.errstate(over="ignore"):
            return (np.exp(coef) if exponentiate else coef).reset_index()

    @remembered
    def separated(self) -> tuple[str, ...]:
        """The columns that a relaxed fit's refit would give infinite coefficients."""
        if self.gamma == 1:
            return ()
        used = np.zeros(len(self.sample.layout.names), dtype=bool)
        used[self.sample.layout.columns_of(self.model.terms)] = self._estimate.coef[1:].any(axis=1)
        return tuple(separating(self.sample, used))

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*super().notes, *self._record.notes]
        if lost := [label for label in self._learner.keep if label not in self.model.terms]:
            notes.append(f"A preparation step removed {listing(lost)}, in spite of keep=.")
        if self.separated:
            text = (
                f"Without the penalty {listing(self.separated)} would be infinite (separation), "
                "so the sizes of the relaxed coefficients are arbitrary: use relax=False."
            )
            notes.append(Note(text, columns=self.model.sources_of(self.separated)))
        given = self._record.lambdas
        if given and self._learner.is_tuned and self.lambda_min == given[-1] > 0:
            notes.append("The smallest of lambdas= did best, so a smaller one might do better.")
        why = "selected" if self.gamma == 0 else "shrunk towards no effect"
        return (*notes, f"The estimates are {why}, so they have no intervals or p-values.")

    @checks_options(
        "This table", *INTERVAL_OPTIONS, cure="A penalised model has no intervals: leave it out."
    )
    def table(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        per: Per = None,
        terms: Terms = None,
        digits: int | None = None,
    ) -> Table:
        """The terms that the model uses, set out as `glm`'s are, and those that it leaves out."""
        layout = self._record.candidates.layout
        used = set(self.model.terms)
        wording = Wording.of(self, labels, per, terms)
        named = with_labels(self, wording.labels)
        unused = term_names(named, (label for label in layout.labels if label not in used))
        kept = f"{count(len(used))} of {plural(len(layout.labels), 'term')} kept."
        footer = [self._tuning(), f"{kept} Left out: {listing(unused)}." if unused else kept]
        if self._learner.keep:
            footer.append(f"Not penalised: {listing(term_names(named, self._learner.keep))}.")
        method = f"{capitalised(self._learner.name)} regression"
        return tabulate(wording, self.effects_shown(), digits, method, footer)

    def explain(
        self, *, labels: Mapping[str, str] | None = None, per: Per = None, terms: Terms = None
    ) -> Prose:
        """One plain sentence for each effect that the penalty has left in the model."""
        return explain(self, Wording.of(self, labels, per, terms), self.effects_shown())

    def effects_shown(self, shapes: Mapping[str, Shape] | None = None) -> Effects:
        """The estimates, and the rises of curves with these `shapes`, or else its own."""
        return Effects.bare(self, shapes or self.shapes, is_shrunk=self.gamma * self.penalty > 0)

    def _tuning(self) -> str:
        learner, curve = self._learner, self._record.curve
        settings = [f"L1 ratio {learner.l1_ratio:g}"] * (0 < learner.l1_ratio < 1)
        settings += [f"gamma {self.gamma:g}"] * learner.is_relaxed
        text = f"Penalty {number(self.penalty)}" + f" ({', '.join(settings)})" * bool(settings)
        if curve is None or not learner.is_tuned:
            return f"{text}, as given."
        rule = "the largest within one standard error of " * (learner.rule == "1se") + "the best"
        return f"{text}: {rule} by {curve.n_folds}-fold cross-validated {MEASURES[curve.measure]}."

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw "cv", the cross-validated measure, or "path", the coefficients, by penalty.

        "boundary" draws the classes over two predictors, beside any `truth`'s Bayes boundary.
        "survival" draws a Cox model's curves for the rows of `new`, and "nomogram" is rms's.
        "effect" draws the prediction along one predictor, with a `glm` fit's options but no band.
        R counterparts: `plot` of a `cv.glmnet` and of a `glmnet` object.
        """
        others: dict[str, Any] = {"survival": plot_survival, "nomogram": plot_nomogram}
        others |= IMPUTATION_PLOTS
        kind = choice("kind", kind or "cv", ("cv", "path", "effect", "boundary", *others))
        if kind in others:
            return others[kind](self, ax=ax, **options)
        if kind == "effect":
            return plot_effect(self, ax=ax, **options)
        if kind == "boundary":
            return plot_boundary(self, ax, **options)
        return self._plot_penalties(kind, ax, **options)

    @checks_options("A plot by penalty")
    def _plot_penalties(self, kind: str, ax: Any) -> Any:
        from modelsel.display.charts import lasso as charts

        record = self._record
        path, curve = record.path, record.curve
        if curve is None or len(path.penalties) < 2:
            raise ModelselError(
                "This fit tried one penalty, so it has no curve: give more lambdas=."
            )
        marks = {"best": self.lambda_min, "within one SE": self.lambda_1se}
        if self.penalty not in marks.values():
            marks["this fit"] = self.penalty
        if kind == "cv":
            label = f"Cross-validated {MEASURES[curve.measure]}"
            curves = dict(zip(record.gammas, curve.loss, strict=True))
            errors = curve.std_error[record.gammas.index(self.gamma)]
            return charts.cv_chart(
                path.penalties, curves, self.gamma, errors, path.nonzero, marks, label, ax
            )
        return charts.path_chart(path.penalties, *self._lines(), path.nonzero, marks, ax)

    def _lines(self) -> tuple[Floats, list[str], Mask]:
        """Standardised coefficients along the path, their names, and which of them matter here.

        Those are this fit's own, and the near-copies that it left out, even if they never enter.
        """
        layout, path = self._record.candidates.layout, self._record.path
        used = layout.columns_of(self.model.terms)[self._estimate.coef[1:].any(axis=1)]
        copies = near_copies(self.sample.data, used) if self.study else []
        notable = np.union1d(used, [other for _, other, _ in copies]).astype(np.intp)
        columns, classes = np.union1d(path.columns, notable), len(self.kind.compared) + 1
        sizes = np.zeros((len(path.coef), len(columns), classes))
        sizes[:, columns.searchsorted(path.columns)] = (
            path.blend(self.gamma)[:, 1:, :classes] * path.spread[:, None]
        )
        owners = [layout.labels[term] for term in layout.owners]
        names = column_names(self, ((owners[at], layout.names[at]) for at in columns))
        if self.kind.compared:
            names = [f"{name} ({each})" for name in names for each in self.outcome.classes]
        return sizes.reshape(len(sizes), -1), names, np.isin(columns, notable).repeat(classes)
