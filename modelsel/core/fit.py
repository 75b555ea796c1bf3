"""What every fit has: its procedure, its model, and prediction."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.core import predictor_shapes, predictor_summaries
from modelsel.core.model import Estimate, LinearPredictor, Model
from modelsel.core.procedure import Learner, Method, Procedure, train
from modelsel.core.row_options import read_weights, rows_inside, subset_columns
from modelsel.core.sample import Sample, prepare
from modelsel.core.study import Cohort, Study, observe
from modelsel.core.updating import updated
from modelsel.core.usable_rows import response_gaps
from modelsel.data.frames import as_frame
from modelsel.data.new_rows import as_fitted
from modelsel.display import Result
from modelsel.errors import ModelselError, checks_options, choice, whole_number
from modelsel.formula import Columns, left_side
from modelsel.formula.factors import level_text, spelt_number
from modelsel.formula.input_levels import input_levels
from modelsel.inference.coefficients import Coefficients
from modelsel.memory import SMALLER_JOB
from modelsel.outcomes.kind import EffectScale, Kind
from modelsel.outcomes.outcome import FollowUp, Outcome
from modelsel.outcomes.prediction import Prediction
from modelsel.solvers.mixed.effects import intraclass
from modelsel.solvers.observations import Response
from modelsel.solvers.survival.concordance import concordance_of

_MOST_FILLED = 0.05
NO_ERRORS = "Only a model fitted without a penalty has intervals: use ms.glm, or a lasso's refit()."

Value = TypeVar("Value")
OwnLearner = TypeVar("OwnLearner", bound=Learner)
OwnEstimate = TypeVar("OwnEstimate", bound=Estimate)


class remembered(Generic[Value]):
    """A summary of the training rows, worked out on first use and saved with the model.

    It must be plain data that reveals no single row.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, holder: Any, owner: type) -> Value:
        if holder is None:
            return self  # type: ignore[return-value]
        name = self.compute.__name__
        if name not in holder.summaries:
            holder.summaries[name] = self.compute(holder)
        return holder.summaries[name]


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result, Generic[OwnLearner, OwnEstimate]):
    """What every fitted model has. One loaded from a file lacks the training rows.

    Attributes
    ----------
    seed
        The seed of every random draw in fitting.
    """

    procedure: Procedure
    model: Model
    cohort: Cohort
    seed: int
    study: Study | None
    summaries: dict[str, Any] = field(default_factory=dict)
    _wanted = "a fitted model, such as the result of ms.glm"
    _has_no_rows = (
        "a saved model does not hold: fit the model again, or judge it on new rows with data=."
    )
    _internal = (
        "band_widening coefficients cohort effect_scale has_coefficients imprint input_levels "
        "intraclass kind level_counts meeting method model new_columns origin outcome overfilled "
        "own_sample predicted_rows procedure quartile_ranges ranking require_horizon "
        "require_study row_labels sample shapes spreads study summaries time_columns trained"
    )

    @classmethod
    def trained(cls, study: Study, learner: Learner, seed: int) -> Self:
        seed = whole_number("seed", seed)
        procedure = Procedure.of(study.formula, study.steps, learner)
        try:
            study = study.imputed(procedure.steps, seed)
            model = train(procedure, study.task, None, seed)
        except MemoryError:
            raise ModelselError(f"The fit ran out of memory; {SMALLER_JOB}.") from None
        return cls(procedure, model, study.cohort, seed, study)

    @property
    def origin(self) -> "Fit":
        """The fit whose procedure chose these terms."""
        return self

    @property
    def _learner(self) -> OwnLearner:
        return cast(OwnLearner, self.procedure.learner)

    @property
    def _estimate(self) -> OwnEstimate:
        return cast(OwnEstimate, self.model.estimate)

    @property
    def outcome(self) -> Outcome:
        return self.model.outcome

    @property
    def kind(self) -> Kind:
        return self.model.kind

    @property
    def method(self) -> Method:
        """What was fitted and how."""
        return Method("Model", self.procedure.learner.describe())

    @property
    def event(self) -> Any:
        """The modelled class of a two-class outcome, or None."""
        return self.outcome.event

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self.cohort.nobs

    @property
    def terms(self) -> list[str]:
        """The labels of the terms that the model uses, without the intercept."""
        return list(self.model.terms)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.cohort.notes, *self.model.notes)

    def require_study(self, purpose: str = "This") -> Study:
        if self.study is None:
            raise ModelselError(f"{purpose} needs the training rows, which {self._has_no_rows}")
        return self.study

    @cached_property
    def sample(self) -> Sample:
        """The rows as the learner saw them, with every candidate term."""
        return prepare(self.procedure.steps, self.require_study().task, None, self.seed)

    @cached_property
    def own_sample(self) -> Sample:
        """The real training rows, with this model's terms alone."""
        chosen, sample = self.model.terms, self.sample
        return (sample if chosen == sample.layout.labels else sample.restrict(chosen)).unbalanced()

    @property
    def row_labels(self) -> pd.Index:
        """Of the rows of `own_sample`, or of one of its copies."""
        study = self.require_study()
        return study.frame.index[study.task.origins]

    @property
    def has_coefficients(self) -> bool:
        return isinstance(self.model.estimate, LinearPredictor)

    @property
    def effect_scale(self) -> EffectScale:
        return self.kind.scale(bool(self.procedure.formula.offsets))

    def coefficients(self) -> Coefficients:
        """Those of a fit that has any, with the covariance behind its Wald intervals."""
        return self.model.coefficients()

    def band_widening(self, level: float) -> float:
        """How many times wider than Wald's a band around its predictions must be."""
        return 1.0

    @remembered
    def level_counts(self) -> dict[str, Floats]:
        return predictor_summaries.level_counts(self.model.pipeline, self.require_study().task)

    @remembered
    def quartile_ranges(self) -> dict[str, float]:
        return predictor_summaries.quartile_ranges(self.model.pipeline, self.require_study().task)

    @remembered
    def spreads(self) -> dict[str, predictor_shapes.Spread]:
        """Where each input's values lie. Nothing if a model's file does not say."""
        return predictor_shapes.spreads(self.model.pipeline, self.study.task) if self.study else {}

    @remembered
    def shapes(self) -> dict[str, predictor_shapes.Shape]:
        """Each curve between its quartiles. Nothing if a model's file does not say."""
        pipeline, study = self.model.pipeline, self.study
        return predictor_shapes.shapes(pipeline, study.task, {}) if study else {}

    @remembered
    def overfilled(self) -> float:
        """The share of rows with a value filled in once, if too many to take as measured, or 0."""
        if self.origin is not self:
            return self.origin.overfilled
        if self.study is None or not self.procedure.steps.fills_gaps or self.cohort.imputations > 1:
            return 0.0
        task, names = self.study.task, self.model.pipeline.encoding.formula.predictors
        share = float(task.observed.counts @ task.usable_columns().missing(names)) / self.nobs
        return share if share > _MOST_FILLED else 0.0

    @remembered
    def imprint(self) -> tuple[tuple[float, ...], ...]:
        """By which a loaded model knows the rows that it used, and the data that they were in."""
        if (study := self.study) is None:
            return ()
        found, is_whole = [], len(study.task.rows) == len(study.source)
        for frame in (study.source,) if is_whole else (None, study.source):
            with suppress(ModelselError):
                seen, said, _ = self.predicted_rows(frame)
                found.append(said.imprint(seen))
        return tuple(dict.fromkeys(found))

    @remembered
    def intraclass(self) -> float | None:
        """A mixed model's intraclass correlation. Its file leaves out one of 0."""
        if not (solution := self.model.mixed):
            return None
        return intraclass(solution.family, self.own_sample.data.response) if self.study else 0.0

    @checks_options("This model's predict", "interval", "level", "ci", cure=NO_ERRORS)
    def predict(
        self, new: Any = None, type: str = "response", *, horizon: Any = None
    ) -> pd.Series | pd.DataFrame:
        """Predict for the rows of `new`, or for the rows used in fitting.

        Parameters
        ----------
        new : data frame, optional
            Needs only the columns that the model uses. A row that lacks one of their values
            gets a missing prediction. Under random effects, a row of a known group gets that
            group's effects, and any other the mean over groups.
        type : {"response", "link", "class"}
            The mean or probability, the linear predictor, or the predicted class.
        horizon : float or list of float, optional
            For a Cox model, the time by which to give the risk: by default, `fit.horizon`.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            On the index of `new`. A frame has a column for each class or horizon.

        Examples
        --------
        >>> import modelsel as ms
        >>> fit = ms.glm("disease ~ Age", ms.datasets.liver())
        >>> fit.predict({"Age": [30, 70]}).round(2).tolist()
        [0.66, 0.8]
        """
        kind = choice("type", type, ("response", "link", "class"))
        if np.ndim(horizon) and len(horizon):
            return pd.concat({h: self.predict(new, type, horizon=h) for h in horizon}, axis=1)
        if horizon is not None:
            return self.at_horizon(horizon).predict(new, type)
        if self.outcome.follow_up and kind == "response":
            self.require_horizon("A risk")
        if kind != "link":
            self.kind.require_predictions()
        columns, index = self._inputs(new)
        prediction = self._predicted(new, columns)
        values = prediction.classes if kind == "class" else getattr(prediction, kind)
        if values is None:
            given = "response" if prediction.response is not None else "class"
            raise ModelselError(f'This model has no {kind} to predict: use type="{given}".')
        if kind == "class":
            codes = np.nan_to_num(values, nan=-1).astype(np.intp)
            classes = pd.Series(list(self.outcome.classes))
            return classes.reindex(codes).set_axis(index).rename(self.outcome.label)
        found = self._labelled(values, index)
        is_risk = self.outcome.follow_up and kind == "response"
        return found.rename(self.kind.predicted(self.outcome.label)) if is_risk else found

    def require_horizon(self, purpose: str) -> float:
        if self.horizon is None:
            raise ModelselError(f"{purpose} needs the time by which it is wanted: give horizon=.")
        return self.horizon

    def update(self, formula: str = ". ~ .", data: Any = None, **options: Any) -> Self:
        """Fit again with some changes, as R's `update` does. A search is repeated.

        Parameters
        ----------
        formula : str
            A dot stands for that side of the present formula; after a search, for its candidates.
        data : data frame, optional
            Other rows to fit it to.
        **options
            Any of the function that made the fit. The others stay as they were.

        Examples
        --------
        >>> import modelsel as ms
        >>> fit = ms.glm("AHD ~ Age + Sex", ms.datasets.heart())
        >>> fit.update(". ~ . - Sex + Chol", subset="Age > 50").terms
        ['Age', 'Chol']
        """
        study = self.require_study("update")
        if study.call is None:
            raise ModelselError("This model was derived from another: update that one.")
        function, given = study.call
        changes = {"formula": updated(study.formula, formula), **options}
        fit = function(**given | changes | ({} if data is None else {"data": data}))
        return fit.at_horizon(study.horizon) if fit.outcome.label == self.outcome.label else fit

    def at_horizon(self, horizon: float | None) -> Self:
        """The same Cox model, whose predictions are risks by another time. None changes nothing.

        Examples
        --------
        >>> import modelsel as ms
        >>> fit = ms.cox("Surv(days, status) ~ age", ms.datasets.cirrhosis(), event="death")
        >>> fit.at_horizon(3650).predict({"age": [40, 60]}).round(2).tolist()
        [0.36, 0.67]
        """
        if horizon is None:
            return self
        if not (follow_up := self.outcome.follow_up):
            raise ModelselError(
                f"horizon= is for times to an event, which {self.outcome.label!r} is not: "
                "leave it out, or model Surv(time, status)."
            )
        return self._followed(follow_up.at(horizon))

    def judged_at(self, horizon: float | None) -> Self:
        """Start-stop rows cannot judge risks, so a horizon kept for predicting is set aside."""
        follow_up = self.outcome.follow_up
        if horizon is None and follow_up and follow_up.has_start and self.horizon is not None:
            return self._followed(replace(follow_up, horizon=None))
        return self.at_horizon(horizon)

    def _followed(self, follow_up: FollowUp) -> Self:
        outcome, study = replace(self.outcome, follow_up=follow_up), self.study
        if study:
            study = replace(
                study, task=replace(study.task, outcome=outcome), horizon=follow_up.horizon
            )
        model = replace(self.model, outcome=outcome)
        kept = {name: x for name, x in self.summaries.items() if name != "risk_errors" or not study}
        return replace(self, model=model, study=study, summaries=kept)

    @property
    def horizon(self) -> float | None:
        """The time by which a Cox model's predictions are risks."""
        return self.outcome.follow_up.horizon if self.outcome.follow_up else None

    @property
    def thresholds(self) -> pd.Series:
        """An ordinal model's cut-points, with polr's signs: P(y <= k) = F(threshold - x b)."""
        if not (cuts := self.kind.cuts):
            raise ModelselError('Only a model with family="ordinal" has thresholds.')
        values = self.model.coefficients().values[: len(cuts)]
        return pd.Series(values, pd.Index(cuts, name="term"), name="estimate")

    @remembered
    def ranking(self) -> tuple[float, float] | None:
        """A Cox or matched model's concordance in its own rows, and the standard error of that."""
        if not self.procedure.formula.is_conditional:
            return None
        task, estimate = self.require_study().task, self.model.estimate
        score = estimate.predict(*self.model.pipeline.design(task.usable_columns())).link
        clusters = None if task.clusters is None else task.clusters[task.rows]
        return concordance_of(self.kind.as_times(task.observed), cast(Floats, score), clusters)

    @property
    def concordance(self) -> float:
        """Harrell's C of a Cox model: how often the row with the higher risk fails first.

        In matched sets, it is how often a case outranks a control of its own.
        """
        if self.ranking is None:
            raise ModelselError("Concordance is for Cox and matched models: use ms.validate(fit).")
        return self.ranking[0]

    def _predicted(self, new: Any, columns: Columns) -> Prediction:
        return self.model.predict(columns)

    def _inputs(self, new: Any) -> tuple[Columns, pd.Index]:
        if new is None:
            study = self.require_study("Predicting without new data")
            return study.task.usable_columns(), study.frame.index[study.task.rows]
        frame = as_frame(new)
        return self.new_columns(frame, self.model.pipeline.inputs), frame.index

    @remembered
    def time_columns(self) -> dict[str, str] | None:
        """The columns that held dates or durations. None if a model's file does not say."""
        return None if self.study is None else self.study.task.columns.times

    @cached_property
    def input_levels(self) -> dict[str, list[str]]:
        """The levels by which the model knows each input and its outcome: none for a quantity."""
        pipeline, response = self.model.pipeline, self.procedure.formula.response
        classes = list(map(level_text, self.outcome.classes))
        outcome = {response: classes} if isinstance(response, str) else {}
        strata = self.outcome.follow_up.strata if self.outcome.follow_up else ()
        known = input_levels(pipeline.encoding, strata)
        for name in known.keys() & (self.time_columns or {}):  # A date's text is no level.
            known[name] = [level for level in known[name] if not np.isnan(spelt_number(level))]
        return {name: [] for name in pipeline.inputs} | known | outcome

    def meeting(self, data: Any) -> Self:
        """The same fit, knowing how `data` spells its outcome, as one with rows does already."""
        return self

    def new_columns(self, frame: pd.DataFrame, names: tuple[str, ...]) -> Columns:
        """Columns of new data, read by the model's own types and levels."""
        levels = {name: self.input_levels.get(name, ()) for name in names}
        columns = Columns.from_frame(as_fitted(frame, levels), names)
        if self.time_columns is not None:
            columns.check_times(self.time_columns)
        return columns

    def _named_coefficients(self) -> pd.Series | pd.DataFrame:
        alone = self.model.coefficients()
        names = pd.Index(self.model.coefficient_names, name="term")
        if self.kind.compared:
            return self._labelled(alone.slots.by_equation(alone.values).T, names)
        return pd.Series(alone.values, index=names, name="estimate").iloc[alone.slots.cuts :]

    def _labelled(self, values: Floats, index: pd.Index) -> pd.Series | pd.DataFrame:
        if values.ndim == 1:
            return pd.Series(values, index=index, name=self.outcome.label)
        return pd.DataFrame(values, index=index, columns=self.outcome.classes[-values.shape[1] :])

    def predicted_rows(self, frame: pd.DataFrame | None) -> tuple[Response, Prediction, Ints]:
        """What happened and what was predicted, in the rows of `frame` that have both.

        Those rows' positions come last. Without a frame they are the training rows.
        """
        if frame is None:
            task = self.require_study("Judging a model on its own rows").task
            if task.imputed and task.imputed.has_imputed_outcomes:
                raise ModelselError(
                    "Some outcomes were imputed, and cannot judge a prediction: give the rows "
                    "whose outcome is known with data=."
                )
            self.kind.check_judged(task.observed)
            return task.observed, self.model.predict(task.usable_columns()), task.rows
        formula, pipeline, named = self.procedure.formula, self.model.pipeline, self.cohort.weights
        columns = self.new_columns(frame, (*formula.response_variables, *pipeline.inputs))
        left = left_side(formula, columns, pipeline.encoding)
        prior = read_weights(named if named and named in frame else None, frame)
        subset = self.cohort.subset
        if subset and subset_columns(subset) <= set(map(str, frame)):
            prior = prior * np.isin(np.arange(len(frame)), rows_inside(subset, frame))
        said = self.model.predict(columns)
        gaps = response_gaps(left) | np.isnan(said.main.reshape(len(frame), -1)[:, 0])
        if not len(usable := np.flatnonzero(~gaps & (prior > 0))):
            raise ModelselError(
                f"No row of data has both the outcome {self.outcome.label!r} and every "
                "predictor: fill in or leave out the columns with gaps."
            )
        seen, rows = observe(self.kind, left, prior, usable, self.cohort.weight_type)
        self.kind.check_judged(seen)
        return seen, said.take(rows), rows


def require_fit(given: Any, function: str, kind: type[Fit] = Fit) -> Fit:
    if not isinstance(given, kind):
        raise ModelselError(f"{function} needs {kind._wanted}, not {type(given).__name__}.")
    return given
