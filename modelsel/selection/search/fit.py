"""The result of a search: the chosen model, and the path that led to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.core.model import Estimate
from modelsel.core.procedure import Method, Pools
from modelsel.core.sample import Sample
from modelsel.display import Header, Row, Table
from modelsel.display.numbers import capitalised, count, decimals_for, fixed, number, plural
from modelsel.errors import ModelselError, choice, listing
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.interpretation.heading import outcome_name, term_names, with_labels
from modelsel.interpretation.imputation_plots import IMPUTATION_PLOTS
from modelsel.interpretation.rows import Wording
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.intervals import IGNORE_THE_SEARCH
from modelsel.notes import Note
from modelsel.selection.search.problem import CRITERIA, SearchEstimate, SearchPath, SearchProblem
from modelsel.selection.search.rules import search_rule

_SCALES = CRITERIA | {"cv": "CV deviance"}
_RIVALS = 3
_MOST_DRAWN_MODELS = 30
_MOST_DRAWN_TERMS = 60


@dataclass(frozen=True)
class Search(Pools, ABC):
    """The settings that every search has."""

    criterion: str
    keep: tuple[str, ...]
    max_terms: int | None

    is_stepwise = False

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def way(self) -> str:
        """A direction, or "exhaustive"."""

    def selection_rule(
        self, candidates: Sample, estimate: Estimate, n: float
    ) -> Rule | Unreplayable | None:
        problem = SearchProblem(candidates, self.keep, self.max_terms)
        return search_rule(problem, self.criterion, self.way, n, to_the_end=not self.is_stepwise)

    def describe(self) -> str:
        parts = [f"{self.name} by {CRITERIA.get(self.criterion, 'cross-validation')}"]
        if self.keep:
            parts.append(f"always keeping {listing(self.keep)}")
        if self.max_terms is not None:
            parts.append(f"with at most {plural(self.max_terms, 'term')}")
        return ", ".join(parts)


class SearchFit(LinearFit):
    """A linear or generalised linear model whose terms a search chose."""

    @property
    def record(self) -> SearchPath:
        return cast(SearchEstimate, self.model.estimate).path

    @property
    def _search(self) -> Search:
        return cast(Search, self.procedure.learner)

    @property
    def criterion(self) -> str:
        return self._search.criterion

    @property
    def is_stepwise(self) -> bool:
        return self._search.is_stepwise

    @property
    def method(self) -> Method:
        usual = super().method
        chart = {"grid": "The terms in each of the leading models, from the best down."}
        if self.is_stepwise:
            caption = "The criterion at each step of the search, with the chosen model marked."
            chart = {"path": caption}
        return replace(usual, search=self._search.describe(), charts=chart)

    @cached_property
    def _named(self) -> SearchPath:
        """The record, with its terms under their labels."""
        record = self.record
        names = dict(zip(record.candidates, term_names(self, record.candidates), strict=True))
        if len(set(names.values())) < len(names):
            return record
        terms = tuple(tuple(names[term] for term in model) for model in record.terms)
        return replace(record, candidates=tuple(names.values()), terms=terms)

    @property
    def path(self) -> pd.DataFrame:
        """A row for each step of `step`, or for each model that `subsets` retained."""
        record = self.record
        sizes = {"n_terms": list(map(len, record.terms)), "df": record.df}
        return pd.DataFrame({**sizes, "terms": list(record.terms), **record.figures})

    @property
    def notes(self) -> tuple[str, ...]:
        advice = "ms.validate repeats the search to measure performance honestly."
        is_unadjusted = self.statistics.predates_selective and set(self.record.candidates) != set(
            self._search.keep
        )
        caveats = [Note(IGNORE_THE_SEARCH, advice, joint=". ")] * is_unadjusted
        return (*super().notes, *self.record.notes, *caveats)

    def _search_lines(self) -> tuple[str, ...]:
        record = self.record
        return (
            f"{capitalised(self._search.describe())}: {count(len(record.terms[record.chosen]))} of "
            f"{plural(len(record.candidates), 'candidate term')} chosen.",
        )

    def table(self, **options: Any) -> Table:
        """The coefficients, with what the search tried. The options are those of a `glm` fit."""
        table = super().table(**options)
        shown = with_labels(self, Wording.of(self, options.get("labels")).labels)
        record = shown._named
        chosen = set(record.terms[record.chosen])
        left_out = [term for term in record.candidates if term not in chosen]
        footer = [f"Left out: {listing(left_out)}."] if left_out else []
        return replace(table, footer=(*table.footer, *footer, *shown._rivals()))

    def _rivals(self) -> list[str]:
        record, values = self._named, self.record.figures[self.criterion]
        rivals = [] if self.is_stepwise else self._ranked(self.criterion)
        shown = [at for at in rivals if at != record.chosen][:_RIVALS]
        return [
            f"Near-best, {_SCALES[self.criterion]} {_signed(values[at] - values[record.chosen])}: "
            f"{_difference(record.terms[record.chosen], record.terms[at])}."
            for at in shown
        ]

    def _ranked(self, criterion: str) -> list[int]:
        """The models that have a value of the criterion, best first."""
        values = self.record.figures[criterion]
        order: Ints = np.argsort(-values if criterion == "adjr2" else values, kind="stable")
        return order[np.isfinite(values[order])].tolist()

    def _moves(self) -> list[str]:
        terms = self._named.terms
        moves = [
            f"+ {min(after - before)}" if after > before else f"- {min(before - after)}"
            for before, after in pairwise(map(frozenset, terms))
        ]
        return [f"Start: {plural(len(terms[0]), 'term')}", *moves]

    def _title(self) -> str:
        return f"{self._search.name.capitalize()} for {outcome_name(self)}"

    def path_table(self) -> Table:
        """The search set out for a reader: each step, or each retained model from the best down.

        Examples
        --------
        >>> import modelsel as ms
        >>> ms.step("disease ~ .", ms.datasets.liver()).path_table().rows[1].cells
        ('+ Direct bilirubin', '2', '616.2', '620.2', '-73.8')
        """
        record, scale = self._named, _SCALES[self.criterion]
        values = record.figures[self.criterion]
        if self.is_stepwise:
            order, names = list(range(len(values))), self._moves()
            changes, headings = np.diff(values, prepend=np.nan), ("Step", "Change")
        else:
            order = self._ranked(self.criterion)
            names = [", ".join(terms) or "No terms" for terms in record.terms]
            changes, headings = values - values[record.chosen], ("Terms", "Difference")
        deviances, scores = _texts(record.figures["deviance"]), _texts(values)
        differences = _texts(changes, like=values)
        rows = (
            Row((names[at], count(record.df[at]), deviances[at], scores[at], differences[at]))
            for at in order
        )
        fit = self.family.deviance_name
        headers = map(Header, ("df", fit, capitalised(scale), headings[1]))
        return Table(
            self._title(),
            (Header(headings[0], "left"), *headers),
            tuple(rows),
            notes=record.notes,
        )

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw the search or the chosen model, and return the matplotlib Axes.

        Parameters
        ----------
        kind : str, optional
            "path", the default for `step`, is the criterion from model to model. "grid", the
            default for `subsets`, shows which terms each model holds, as `plot.regsubsets` does.
            The kinds of a `glm` fit work too.
        ax : Axes, optional
        **options
            For "path" and "grid", `criterion` draws another column of `path`.
        """
        usual = "path" if self.is_stepwise else "grid"
        kinds: tuple[str, ...]
        kinds = ("path", "grid", "forest", "diagnostics", "effect", "boundary", "survival")
        kinds += ("groups", *IMPUTATION_PLOTS)
        kind = choice("kind", usual if kind is None else kind, kinds)
        if kind not in ("path", "grid"):
            return super().plot(kind, ax, **options)
        defined = [name for name in _SCALES if name in self.record.figures and self._ranked(name)]
        criterion = choice("criterion", options.pop("criterion", self.criterion), defined)
        if options:
            raise ModelselError(f"The {kind} plot has no option {min(options)}=. Leave it out.")
        return self._plot_path(criterion, ax) if kind == "path" else self._plot_grid(criterion, ax)

    def _plot_path(self, criterion: str, ax: Any) -> Any:
        from modelsel.display.charts.search import criterion_chart

        record = self.record
        if self.is_stepwise:
            shown, names = list(range(len(record.df))), self._moves()
        else:
            shown = sorted({*np.unique(record.df, return_index=True)[1].tolist(), record.chosen})
            names = [plural(record.df[at], "coefficient") for at in shown]
        values, chosen = record.figures[criterion][shown], shown.index(record.chosen)
        return criterion_chart(
            values, names, chosen, axis=_SCALES[criterion], title=self._title(), ax=ax
        )

    def _plot_grid(self, criterion: str, ax: Any) -> Any:
        from modelsel.display.charts.search import subsets_chart

        record, ranked, title = self._named, self._ranked(criterion), self._title()
        models = [set(record.terms[at]) for at in ranked[:_MOST_DRAWN_MODELS]]
        if len(models) < len(ranked):
            title += f": best {len(models)} of {count(len(ranked))}"
        terms = list(record.candidates)
        if len(terms) > _MOST_DRAWN_TERMS:
            used = [term for term in terms if any(term in model for model in models)]
            # Where even the used terms are too many, those in every model say the least.
            telling = sorted(used, key=lambda term: all(term in model for model in models))
            terms = [term for term in used if term in telling[:_MOST_DRAWN_TERMS]]
            title += f" ({len(terms)} of {count(len(record.candidates))} terms)"
        included = np.array([[term in model for term in terms] for model in models], dtype=bool)
        values = _texts(record.figures[criterion][ranked[: len(models)]])
        return subsets_chart(included, terms, values, axis=_SCALES[criterion], title=title, ax=ax)


def _texts(values: Floats, *, like: Floats | None = None) -> list[str]:
    """A column with shared decimals: four significant digits of the largest, and at least one."""
    column = np.abs(values if like is None else like)
    decimals = max(decimals_for(column[np.isfinite(column)].max(initial=1e-300), 4), 1)
    if decimals > 8:
        return ["" if np.isnan(x) else number(x) for x in values]
    return ["" if np.isnan(x) else fixed(x, decimals) for x in values]


def _signed(difference: float) -> str:
    return f"{'-' if difference < 0 else '+'}{number(abs(difference), 2)}"


def _difference(chosen: tuple[str, ...], rival: tuple[str, ...]) -> str:
    added = [term for term in rival if term not in chosen]
    dropped = [term for term in chosen if term not in rival]
    changes = (("add", added), ("drop", dropped))
    return "; ".join(f"{verb} {listing(terms)}" for verb, terms in changes if terms)
