"""The result of a search: the chosen model, and the path that led to it."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.core.fit import remembered
from modelsel.core.procedure import Method
from modelsel.display import Header, Row, Table
from modelsel.display.numbers import capitalised, count, decimals_for, fixed, number, plural
from modelsel.errors import ModelselError, choice, listing, whole_number
from modelsel.interpretation.heading import outcome_name, term_names, with_labels
from modelsel.interpretation.rows import Wording
from modelsel.models.glm.fit import PLOTS, LinearFit
from modelsel.models.glm.intervals import IGNORE_THE_SEARCH
from modelsel.notes import Note
from modelsel.selection.search.learner import Search
from modelsel.selection.search.problem import CRITERIA, LIKELIHOOD_CRITERIA
from modelsel.selection.search.record import NEAR_BEST, SearchEstimate, SearchPath
from modelsel.solvers.criteria import akaike_weights

_SCALES = CRITERIA | {"cv": "CV deviance"}
_RIVALS = 3
_QUICK_TERMS = 12
_MOST_DRAWN_MODELS = 30
_MOST_DRAWN_TERMS = 60


class SearchFit(LinearFit):
    """A model whose terms a search chose."""

    _internal = "every_size has_quick_path is_stepwise record"

    @property
    def _found(self) -> SearchEstimate:
        return cast(SearchEstimate, self.model.estimate)

    @property
    def record(self) -> SearchPath:
        """The models that the search itself kept: the near-best or, failing those, its path."""
        return cast(SearchPath, self._found.near_best or self._found.path)

    @property
    def has_quick_path(self) -> bool:
        """Whether `path` starts no long search."""
        n_free = len(self.record.candidates) - len(self._search.keep)
        return self._found.path is not None or n_free <= _QUICK_TERMS

    @remembered
    def every_size(self) -> SearchPath | None:
        """A path that the search did without, if it is quick to find or has been asked for."""
        is_wanted = self._found.path is None and self.study is not None and self.has_quick_path
        return self._search.whole_path(self.sample, self.model.terms) if is_wanted else None

    @property
    def _whole(self) -> SearchPath:
        if path := self._found.path or self.every_size:
            return path
        if self.study is None:
            raise ModelselError(
                "This model was saved without the best model of every size: use near_best, or "
                "fit it again and ask for its path before saving."
            )
        self.summaries["every_size"] = self._search.whole_path(self.sample, self.model.terms)
        return self._whole

    @property
    def _search(self) -> Search:
        return cast(Search, self.procedure.learner)

    @property
    def criterion(self) -> str:
        """What the search chose by, such as "aic"."""
        return self._search.criterion

    @property
    def is_stepwise(self) -> bool:
        return self._search.is_stepwise

    @property
    def method(self) -> Method:
        caption = "The terms in each of the leading models, from the best down."
        chart = {"grid" if self.has_quick_path else "near_best": caption}
        if self.is_stepwise:
            caption = "The criterion at each step of the search, with the chosen model marked."
            chart = {"path": caption}
        return replace(super().method, search=self._search.describe(), charts=chart)

    def _named(self, record: SearchPath) -> SearchPath:
        """With its terms under their labels."""
        names = dict(zip(record.candidates, term_names(self, record.candidates), strict=True))
        if len(set(names.values())) < len(names):
            return record
        terms = tuple(tuple(names[term] for term in model) for model in record.terms)
        return replace(record, candidates=tuple(names.values()), terms=terms)

    @property
    def path(self) -> pd.DataFrame:
        """A row for each step of `step`, or for the best models of each size of `subsets`.

        An exhaustive or swap search finds those on first use, which takes longer than its winner.
        """
        return _frame(self._whole)

    @property
    def near_best(self) -> pd.DataFrame:
        """The ten best models that the search found, best first, with the columns of `path`.

        `weight` is each one's Akaike or BIC weight among them, and missing for other criteria.

        Examples
        --------
        >>> import modelsel as ms
        >>> ms.subsets("disease ~ .", ms.datasets.liver()).near_best["n_terms"][0]
        np.int64(3)
        """
        order, weights = self._leading()
        return _frame(self.record).iloc[order].assign(weight=weights).reset_index(drop=True)

    def _leading(self) -> tuple[list[int], Floats]:
        """The positions in `record` of the near-best models, and their weights."""
        order = _ranked(self.record, self.criterion)[:NEAR_BEST]
        if self.criterion not in LIKELIHOOD_CRITERIA or not order:
            return order, np.full(len(order), np.nan)
        return order, akaike_weights(self.record.figures[self.criterion][order])

    def at(self, size: int) -> Self:
        """The search's best model with that many terms, kept ones included.

        A stepwise search that stopped short of it goes on. `validate` holds the size fixed.

        Examples
        --------
        >>> import modelsel as ms
        >>> ms.subsets("disease ~ .", ms.datasets.liver()).at(1).terms
        ['Direct_Bilirubin']
        """
        search = self._search
        least, most = len(search.keep), len(self.record.candidates)
        most = most if search.max_terms is None else min(search.max_terms, most)
        if not least <= whole_number("size", size) <= most:
            raise ModelselError(f"at() takes a number of terms from {least} to {most}, not {size}.")
        study = replace(self.require_study("at()"), call=None)
        learner = replace(search, criterion=search.ranked_by(self.sample), size=int(size))
        return self.trained(study, learner, self.seed)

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
        record = shown._named(self.record)
        chosen = set(record.terms[record.chosen])
        left_out = [term for term in record.candidates if term not in chosen]
        footer = [f"Left out: {listing(left_out)}."] if left_out else []
        return replace(table, footer=(*table.footer, *footer, *self._rivals(record)))

    def _rivals(self, record: SearchPath) -> list[str]:
        values, (order, weights) = record.figures[self.criterion], self._leading()
        shown = [at for at in order if at != record.chosen and not self.is_stepwise][:_RIVALS]
        lines = [
            f"Near-best, {_SCALES[self.criterion]} {_signed(values[at] - values[record.chosen])}: "
            f"{_difference(record.terms[record.chosen], record.terms[at])}."
            for at in shown
        ]
        if not (shown and self._found.near_best and self.criterion in LIKELIHOOD_CRITERIA):
            return lines
        own, *others = (_share(weights[order.index(at)]) for at in (record.chosen, *shown))
        name = "Akaike" if self.criterion.startswith("aic") else "BIC"
        among = f"{name} weights among the {len(order)} best models found"
        return [*lines, f"{among}: {own} for this one, then {listing(others)}."]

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
        return self._table_of(self._named(self._whole), self.is_stepwise)

    def near_best_table(self) -> Table:
        """`near_best`, set out for a reader."""
        order, weights = self._leading()
        table = self._table_of(self._named(self.record), False)
        rows = table.rows[: len(order)]
        if np.isnan(weights).all():
            return replace(table, rows=rows)
        rows = tuple(Row((*row.cells, _share(w))) for row, w in zip(rows, weights, strict=True))
        return replace(table, headers=(*table.headers, Header("Weight")), rows=rows)

    def _table_of(self, record: SearchPath, as_steps: bool) -> Table:
        values, scale = record.figures[self.criterion], _SCALES[self.criterion]
        if as_steps:
            order, names = list(range(len(values))), _moves(record)
            with np.errstate(invalid="ignore"):
                changes, headings = np.diff(values, prepend=np.nan), ("Step", "Change")
        else:
            order = _ranked(record, self.criterion)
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
            "path", the default for `step`, is the criterion against the model's size. "grid", the
            default for `subsets`, shows which terms the best model of each size holds, as
            `plot.regsubsets` does. "near_best" shows that for the ten best models, and is the
            default where every size is past the limit. The kinds of a `glm` fit work too.
        ax : Axes, optional
            Where to draw.
        **options
            For those three kinds, `criterion` draws another column of `path`.
        """
        own = ("path", "grid", "near_best")
        if kind is None and not self.is_stepwise:
            kind = "grid" if self._can_find_path else "near_best"
        kind = choice("kind", kind or "path", (*own, *PLOTS))
        if kind not in own:
            return super().plot(kind, ax, **options)
        figures = self.record.figures
        defined = [name for name in _SCALES if np.isfinite(figures.get(name, np.nan)).any()]
        criterion = choice("criterion", options.pop("criterion", self.criterion), defined)
        if options:
            raise ModelselError(f"The {kind} plot has no option {min(options)}=. Leave it out.")
        record = self._named(self.record if kind == "near_best" else self._whole)
        if kind == "path":
            return self._plot_path(record, criterion, ax)
        ranked = _ranked(record, criterion)[: NEAR_BEST if kind == "near_best" else None]
        return self._plot_grid(record, ranked, criterion, ax)

    @property
    def _can_find_path(self) -> bool:
        if self._found.path or self.every_size:
            return True
        return self.study is not None and self._search.can_find_path(self.sample)

    def _plot_path(self, record: SearchPath, criterion: str, ax: Any) -> Any:
        from modelsel.display.charts.search import criterion_chart

        shown, moves = list(range(len(record.df))), _moves(record) if self.is_stepwise else []
        if not self.is_stepwise:
            shown = sorted({*np.unique(record.df, return_index=True)[1].tolist(), record.chosen})
        values, chosen = record.figures[criterion][shown], shown.index(record.chosen)
        sizes, unit = np.array([len(record.terms[at]) for at in shown]), "Number of terms"
        if not self.is_stepwise and (np.diff(sizes) <= 0).any():
            sizes, unit = record.df[shown], "Number of coefficients"
        axes = unit, capitalised(_SCALES[criterion])
        return criterion_chart(sizes, values, moves, chosen, axes=axes, title=self._title(), ax=ax)

    def _plot_grid(self, record: SearchPath, ranked: list[int], criterion: str, ax: Any) -> Any:
        from modelsel.display.charts.search import subsets_chart

        models, title = [set(record.terms[at]) for at in ranked[:_MOST_DRAWN_MODELS]], self._title()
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


def _frame(record: SearchPath) -> pd.DataFrame:
    sizes = {"n_terms": list(map(len, record.terms)), "df": record.df}
    return pd.DataFrame({**sizes, "terms": list(record.terms), **record.figures})


def _ranked(record: SearchPath, criterion: str) -> list[int]:
    """The models that have a value of the criterion, best first."""
    values = record.figures[criterion]
    order: Ints = np.argsort(-values if criterion == "adjr2" else values, kind="stable")
    return order[np.isfinite(values[order])].tolist()


def _moves(record: SearchPath) -> list[str]:
    moves = [
        f"+ {min(after - before)}" if after > before else f"- {min(before - after)}"
        for before, after in pairwise(map(frozenset, record.terms))
    ]
    return [f"Start: {plural(len(record.terms[0]), 'term')}", *moves]


def _share(weight: float) -> str:
    return "<1%" if weight < 0.005 else ">99%" if weight > 0.995 else f"{weight:.0%}"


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
