"""What a report says, section by section. Every number comes from an existing result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isnan
from typing import Any

from modelsel.assess.judging.metric_names import METRICS, in_prose, with_limits
from modelsel.assess.validation.result import Validation
from modelsel.clinic.adjusted import AdjustedFit
from modelsel.core.fit import Fit
from modelsel.display import Table
from modelsel.display.numbers import count, number, percent, plural
from modelsel.errors import ModelselError, listing
from modelsel.interpretation.heading import heading, term_names, title
from modelsel.interpretation.nomogram import Nomogram
from modelsel.interpretation.steps import Per
from modelsel.models.glm.fit import LinearFit
from modelsel.models.proportional_odds import proportional_odds
from modelsel.models.survival.kaplan_meier import overall_curve
from modelsel.models.survival.proportional_hazards import proportional_hazards
from modelsel.notes import Note
from modelsel.reporting.report import closing, missing_data, participants
from modelsel.reporting.report.adequacy import Adequacy
from modelsel.reporting.report.blocks import MOST_ROWS, Drawer, attempt, first_rows
from modelsel.reporting.report.document import Block, Bullets, Figure, Omission, Section, Verbatim
from modelsel.reporting.report.equation import equation
from modelsel.reporting.report.methods import methods
from modelsel.reporting.report.performance import performance
from modelsel.reporting.tables import side_by_side
from modelsel.selection.search.fit import SearchFit

_MOST_MODELS = 10
_MOST_CRUDE = 50
_MOST_CURVES = 6
_MOST_RULERS = 16


@dataclass(frozen=True)
class Contents:
    """A fit that carries the labels to print, and its validations or why it is `unvalidated`."""

    fit: Fit
    validations: dict[str, Validation]
    unvalidated: Note
    per: Per
    figure: Drawer

    def sections(self) -> Iterator[Section]:
        writers: dict[str, Callable[[], list[Block]]] = {
            "Summary": self._summary,
            "Methods": lambda: [methods(self.fit, self.validations)],
            "Participants": self._participants,
            "Cohorts": self._cohorts,
            "Follow-up": self._follow_up,
            "Selection": self._selection,
            "Effects" if self.fit.has_coefficients else "Model": self._effects,
            "Proportional hazards": self._proportional_hazards,
            "Proportional odds": self._proportional_odds,
            "Missing data": self._missing_data,
            "Performance": self._performance,
            "Stability": self._stability,
            "Prediction equation": self._equation,
            "Nomogram": self._nomogram,
            "Cautions": self._cautions,
            "Left to the authors": closing.left_to_authors,
            "Software": lambda: [closing.software(self.fit, self._internal)],
        }
        for name, write in writers.items():
            if blocks := attempt(f"section on the {name.lower()}", write):
                yield Section(name, tuple(blocks))

    @property
    def _labels(self) -> dict[str, str]:
        return self.fit.cohort.labels

    @property
    def _internal(self) -> Validation | None:
        """The first validation by resampling."""
        return next((each for each in self.validations.values() if each.scheme), None)

    @property
    def _is_adjusted(self) -> bool:
        """Whether the model's estimates are these rows' own, and differ from crude ones."""
        fit = self.fit
        return not isinstance(fit, AdjustedFit) and len(fit.terms) > (fit.method.penalty is None)

    @cached_property
    def _identifiers(self) -> list[str]:
        return participants.identifiers(self.fit)

    def _require_anonymity(self) -> None:
        if self._identifiers:
            raise ModelselError(
                f"It would list the levels of {listing(self._identifiers)}, which are so rare "
                "that they could identify people."
            )

    @cached_property
    def _sample_size(self) -> Adequacy:
        return Adequacy.of(self.fit, self._internal)

    @property
    def _chosen(self) -> str:
        return listing(term_names(self.fit, self.fit.terms), most=12) or "none"

    def _charts(self, alt: Callable[[str], str]) -> list[Block]:
        """Those that show how the model was found, each described by `alt` of its caption."""
        fit: Any = self.fit
        charts = self.fit.method.charts.items()
        return [self.figure(fit.plot(kind), caption, alt(caption)) for kind, caption in charts]

    def _summary(self) -> list[Block]:
        fit = self.fit
        lines = [
            " ".join([f"{title(fit, method=fit.method.name)}.", *heading(fit, family=False)]),
            f"Terms in the final model: {self._chosen}.",
        ]
        lines += map(self._headline, self.validations)
        return [Bullets((*lines, *["Performance was not validated."] * (not self.validations)))]

    def _headline(self, name: str) -> str:
        fit, checked = self.fit, self.validations[name]
        estimates, how = checked.estimates, checked.how + f" ({name})" * (len(self.validations) > 1)
        shown = [name for name in ("c_index", "auc", "rmse", "r2", "slope") if name in estimates]
        if "r2" in shown and fit.procedure.formula.offsets:
            shown.remove("r2")  # It would credit the predictors with what the offset explains.
        figures = (
            f"{in_prose(name) if shown else METRICS[name].label} "
            f"{with_limits(name, estimates[name])}"
            for name in shown or estimates
            if not isnan(estimates[name].estimate)
        )
        return f"Performance {how}, with 95% confidence intervals: {'; '.join(figures)}."

    def _participants(self) -> list[Block]:
        if not (fit := self.fit).nobs:
            return []
        described = attempt("table of characteristics", lambda: participants.baseline(fit))
        return [
            participants.flow(fit),
            *attempt("judgement of the sample size", lambda: self._sample_size.describe()),
            *(first_rows(each) if isinstance(each, Table) else each for each in described),
            participants.missing_values(fit),
        ]

    def _cohorts(self) -> list[Block]:
        found = participants.cohorts(self.fit, self.validations)
        return [first_rows(each) if isinstance(each, Table) else each for each in found]

    def _follow_up(self) -> list[Block]:
        if not (self.fit.outcome.follow_up and self.fit.nobs):
            return []
        curve = overall_curve(self.fit.require_study("It"), self.fit.cohort)
        caption = (
            "The outcome over follow-up, with its 95% confidence band and the numbers at risk."
        )
        return [curve.table(), self.figure(curve.plot(), caption, f"Chart. {caption}")]

    def _proportional_hazards(self) -> list[Block]:
        if not (self.fit.outcome.follow_up and self.fit.terms and isinstance(self.fit, LinearFit)):
            return []
        return self._assumption(proportional_hazards)

    def _proportional_odds(self) -> list[Block]:
        fit = self.fit
        has_odds = fit.kind.cuts and fit.effect_scale.is_ratio and isinstance(fit, LinearFit)
        return self._assumption(proportional_odds) if has_odds and fit.terms else []

    def _assumption(self, test: Callable[[Fit], Any]) -> list[Block]:
        self._require_anonymity()
        table = test(self.fit).table()
        return [replace(table, subtitle=(), notes=tuple(Note.of(x).fact for x in table.notes))]

    def _selection(self) -> list[Block]:
        fit, chosen = self.fit, f"The terms chosen are: {self._chosen}."
        if isinstance(fit, SearchFit):
            models = fit.path_table() if fit.has_quick_path else fit.near_best_table()
            path = first_rows(models, MOST_ROWS if fit.is_stepwise else _MOST_MODELS)
            chart = partial(self._charts, lambda _: f"Chart of the search. {chosen}")
            return [path, *attempt("chart", chart)]
        if (penalty := fit.method.penalty) is None:
            return []
        self._require_anonymity()
        kept = f"The penalty was {number(penalty)}, which kept {plural(len(fit.terms), 'term')}."
        charts = partial(self._charts, lambda caption: f"Chart. {caption} {kept} {chosen}")
        return [kept, *attempt("chart of the penalty", charts)]

    def _effects(self) -> list[Block]:
        fit: Any = self.fit
        self._require_anonymity()
        if not fit.has_coefficients:
            chart = partial(self._charts, "Chart of the table above. {}".format)
            return [first_rows(fit.table()), *attempt("chart of the model", chart)]
        tables: list[Block] = []
        if self._is_adjusted:
            tables = attempt("column of crude estimates", self._crude_and_adjusted)
        if not (tables and isinstance(tables[0], Table)):
            tables.insert(0, first_rows(fit.table(per=self.per)))
        forest = attempt("forest plot", self._forest)
        return [*tables, *forest, *attempt("plot of the curves", self._curves)]

    def _curves(self) -> list[Block]:
        """The shape of each polynomial or spline, which no single effect can show."""
        fit: Any = self.fit
        parts = fit.model.pipeline.encoding.parts
        curved = {name: None for part in parts if part.is_curve for name in part.sources}
        blocks: list[Block] = []
        for name in list(curved)[:_MOST_CURVES]:
            drawing = fit.plot("effect", term=name, observed=False)
            what = "association" if fit.procedure.formula.is_conditional else "prediction"
            caption = f"The {what} along {self._labels.get(name, name)}, with all else fixed."
            blocks.append(self.figure(drawing, caption, f"Chart of a curve. {caption}"))
        rest = Omission(f"Only the first {_MOST_CURVES} of {count(len(curved))} curves are drawn.")
        return blocks + [rest] * (len(curved) > _MOST_CURVES)

    def _crude_and_adjusted(self) -> Table:
        if len(self.fit.terms) > _MOST_CRUDE:
            raise ModelselError(f"They are given for models with up to {_MOST_CRUDE} terms.")
        self.fit.require_study("It")
        both = side_by_side.table(self.fit, crude=True, per=self.per)
        return first_rows(both.table())

    def _forest(self) -> Figure:
        fit = self.fit
        if not isinstance(fit, LinearFit):
            raise ModelselError("These estimates have no confidence intervals to draw.")
        if fit.overfilled:
            raise ModelselError("With so many gaps filled in once, there are no intervals to draw.")
        shown = "adjusted " * self._is_adjusted + f"{fit.effect_scale.name.lower()}s"
        return self.figure(
            fit.plot("forest", per=self.per),
            f"{shown.capitalize()} with 95% confidence intervals. The vertical line marks no "
            "association. A measurement's effect is for one unit, unless stated otherwise.",
            f"Forest plot of the {shown} for {self._chosen}. The table above has the same numbers.",
        )

    def _missing_data(self) -> list[Block]:
        fit = self.fit
        if fit.cohort.imputations == 1 or not isinstance(fit, LinearFit):
            return []
        self._require_anonymity()
        beside = partial(missing_data.beside_complete_cases, fit, self.per)
        return [
            *attempt("share of missing information", lambda: missing_data.missing_information(fit)),
            *attempt("complete-case analysis", lambda: first_rows(beside())),
        ]

    def _performance(self) -> list[Block]:
        if not self.validations:
            return [Omission(self.unvalidated.after("There are no estimates of performance. "))]
        return performance(self.validations, self.figure)

    def _stability(self) -> list[Block]:
        if (checked := self._internal) is None:
            why = self.unvalidated or Note("It needs resampling, and the validation used new data.")
            omission = Omission(why.after("There is no estimate of stability. "))
            return [omission] if self.fit.method.selects else []
        if not checked.selects:
            return []
        self._require_anonymity()
        stability = checked.stability
        caption = "How often each term was chosen, over bootstrap samples of the whole procedure."
        named = zip(
            term_names(self.fit, stability.inclusion.index), stability.inclusion, strict=True
        )
        shares = (f"{name} {percent(share, 0)}" for name, share in named)
        alt = f"Chart of the share of resamples that chose each term: {listing(shares)}."
        chart = attempt("chart of stability", lambda: self.figure(stability.plot(), caption, alt))
        return [stability.table(), *chart]

    def _equation(self) -> list[Block]:
        self._require_anonymity()
        lines, definitions, key = equation(self.fit)
        names = (name for name in self.fit.model.pipeline.inputs if name in self._labels)
        facts = (*definitions, *(f"{name} stands for: {self._labels[name]}" for name in names))
        return [key, Verbatim(lines), *([Bullets(facts)] if facts else [])]

    def _nomogram(self) -> list[Block]:
        """It is an extra, so nothing is said where the model has none, or it needs over a page."""
        is_telling = self._identifiers or participants.identifying_strata(self.fit)
        if not self.fit.has_coefficients or is_telling:
            return []
        try:
            found = Nomogram.of(self.fit)
            if len(found.rulers) + len(found.predictions) > _MOST_RULERS:
                return []
        except ModelselError:
            return []
        caption = (
            "Read each predictor's points from the top ruler, add them up, and read the "
            "prediction below the total. A curve that turns back has a line for each way."
        )
        alt = f"Nomogram of the prediction equation above, with rulers for {self._chosen}."
        return [self.figure(found.plot(), caption, alt)]

    def _cautions(self) -> list[Block]:
        hidden = set(self._identifiers)
        notes = [note for note in self.fit.notes if hidden.isdisjoint(Note.of(note).columns)]
        notes += self._sample_size.notes if self.fit.study else ()
        if not self.validations:
            notes.append("Performance was not validated, so nothing here shows that it predicts.")
        for name, checked in self.validations.items():
            own = (*checked.notes, *(checked.by_group.notes if checked.centres else ()))
            notes += (Note.of(x).after(f"{name}: " * (len(self.validations) > 1)) for x in own)
        if all(each.held_out.setting != "external" for each in self.validations.values()):
            notes.append("This report includes no validation on data from another place or time.")
        notes.append("The model describes associations, which need not be causes.")
        return [Bullets(tuple(dict.fromkeys(Note.of(note).fact for note in notes)))]
