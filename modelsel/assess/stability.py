"""How much the chosen terms and their coefficients change from resample to resample."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.core.model import Model
from modelsel.display.numbers import count, number, percent, plural
from modelsel.display.result import Result
from modelsel.display.table import Header, Row, Table
from modelsel.errors import choice
from modelsel.models.heading import column_names, outcome_name

_MOST_SHOWN = 25


class Chosen(NamedTuple):
    """A model's terms, the term and name of each column, and its coefficients by equation."""

    terms: tuple[str, ...]
    columns: tuple[tuple[str, str], ...] = ()
    coefficients: Floats | None = None

    @classmethod
    def of(cls, model: Model) -> "Chosen":
        estimate: Any = model.estimate
        if not hasattr(estimate, "coefficients"):
            return cls(model.terms)
        layout = model.pipeline.layout
        columns = tuple(
            (term.label, name)
            for term in layout.terms
            for name in layout.names[term.start : term.stop]
        )
        width = layout.intercept + len(columns)
        if not width:
            return cls(model.terms, (), np.empty((0, 0)))
        by_equation = np.reshape(estimate.coefficients(), (-1, width))
        return cls(model.terms, columns, by_equation[:, int(layout.intercept) :])


@dataclass(frozen=True, repr=False, eq=False)
class Stability(Result):
    """The models that a procedure gave on resamples, beside the one it gave on all rows."""

    fit: Fit
    chosen: tuple[Chosen, ...]
    is_bootstrap: bool

    @cached_property
    def inclusion(self) -> pd.Series:
        """Each candidate term's share of resamples, highest first."""
        times = Counter(term for each in self.chosen for term in each.terms)
        candidates = self.fit.require_study().task.encoding.layout.labels
        if times and times.keys().isdisjoint(candidates):  # A step made new terms, as PCA does.
            candidates = ()
        terms = dict.fromkeys((*candidates, *self.fit.terms, *times))
        shares = [times[term] / len(self.chosen) for term in terms]
        series = pd.Series(shares, pd.Index(list(terms), name="term"), float, "inclusion")
        return series.sort_values(ascending=False, kind="stable")

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each distinct set of terms with its share of resamples, commonest first."""
        times = Counter(frozenset(each.terms) for each in self.chosen)
        spelling = {frozenset(each.terms): each.terms for each in self.chosen}
        rows = [(spelling[terms], n / len(self.chosen)) for terms, n in times.most_common()]
        return pd.DataFrame(rows, columns=["terms", "share"])

    @property
    def same_model(self) -> float:
        """The share of resamples that chose exactly the fit's own terms."""
        own = set(self.fit.terms)
        return sum(set(each.terms) == own for each in self.chosen) / len(self.chosen)

    @property
    def selects(self) -> bool:
        """Whether the procedure ever left a candidate out."""
        return bool((self.inclusion < 1).any())

    @property
    def is_telling(self) -> bool:
        """Whether anything could vary: the choice of terms, or a coefficient."""
        return self.selects or bool(self._coefficients[0])

    @cached_property
    def _coefficients(self) -> tuple[list[tuple[str, str]], Floats]:
        """The columns, and their coefficients by model (the fit's first), equation and column."""
        models = (Chosen.of(self.fit.model), *self.chosen)
        if any(each.coefficients is None for each in models):
            return [], np.empty((len(models), 0, 0))
        rank = {term: at for at, term in enumerate(self.inclusion.index)}
        seen = dict.fromkeys(column for each in models for column in each.columns)
        columns = sorted(seen, key=lambda column: rank[column[0]])
        position = {column: at for at, column in enumerate(columns)}
        blocks: list[Any] = [each.coefficients for each in models]
        values = np.zeros((len(models), max(map(len, blocks)), len(columns)))
        for row, each, block in zip(values, models, blocks, strict=True):
            row[: len(block), [position[column] for column in each.columns]] = block
        return columns, values

    def tidy(self) -> pd.DataFrame:
        """A row for each coefficient, with the median and the middle 95% of its resampled values.

        A term that was not chosen counts as 0. Without coefficients, a row for each term.
        """
        columns, values = self._coefficients
        if not columns:
            return self.inclusion.reset_index()
        equations = values.shape[1]
        values = values.reshape(len(values), -1)
        ordered, known = np.sort(values[1:], axis=0), (~np.isnan(values[1:])).sum(axis=0)
        ranks = np.maximum(np.outer([0.5, 0.025, 0.975], known - 1).round(), 0).astype(int)
        median, low, high = np.take_along_axis(ordered, ranks, axis=0)
        terms, names = (list(each) * equations for each in zip(*columns, strict=True))
        frame = pd.DataFrame({"term": terms, "coefficient": names})
        if self.fit.outcome.kind == "multiclass":
            classes = self.fit.outcome.classes[-equations:]
            frame.insert(0, "class", [each for each in classes for _ in columns])
        shares = self.inclusion[terms].to_numpy()
        return frame.assign(inclusion=shares, estimate=values[0], median=median, low=low, high=high)

    def summary(self) -> str:
        same = round(self.same_model * len(self.chosen))
        return (
            f"The same terms were chosen in {count(same)} of {count(len(self.chosen))} "
            f"resamples, which gave {plural(len(self.models), 'distinct model')}."
        )

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        """Counts of the resamples whose coefficients went missing or infinite."""
        values = self._coefficients[1]
        troubles = {
            "a coefficient could not be estimated, as when a rare level is missing from the "
            "training rows; predictions took it as 0": np.isnan(values),
            "a coefficient was infinite, because it separated the training rows": np.isinf(values),
        }
        counts = {
            text: int((marks[1:] & ~marks[0]).any(axis=(1, 2)).sum())
            for text, marks in troubles.items()
        }
        total = count(len(self.chosen))
        return tuple(
            f"In {count(n)} of {total} resamples {text}." for text, n in counts.items() if n
        )

    @property
    def notes(self) -> tuple[str, ...]:
        if self.is_bootstrap:
            return self.estimation_notes
        return (
            "Folds share most of their rows, so they agree more than new studies would. "
            'method="bootstrap" shows the full spread.',
            *self.estimation_notes,
        )

    def _shown(self) -> pd.DataFrame:
        """The rows of `tidy` for the terms most often chosen, with a name for each."""
        frame = self.tidy()
        frame = frame[frame["inclusion"] > 0] if frame["inclusion"].any() else frame
        frame = frame.sort_values("inclusion", ascending=False, kind="stable")
        columns = zip(frame["term"], frame.get("coefficient", frame["term"]), strict=True)
        names = pd.Series(column_names(self.fit, columns), frame.index, "str")
        if "class" in frame:
            names = names + " (" + frame["class"].astype(str) + ")"
        return frame.assign(name=names).head(_MOST_SHOWN)

    def table(self) -> Table:
        frame = self._shown()
        headers = [Header("Term", "left"), Header("Chosen")]
        cells = [[row.name, percent(row.inclusion, 0)] for row in frame.itertuples()]
        footer = [self.summary()] if self.selects else []
        if "median" in frame:
            over = "Over resamples"
            headers += [Header("Coefficient"), Header("Median", spanner=over)]
            headers.append(Header("Middle 95%", spanner=over))
            for line, row in zip(cells, frame.itertuples(), strict=True):
                spread = f"{number(row.low, 2)} to {number(row.high, 2)}"
                line += [number(row.estimate, 2), number(row.median, 2), spread]
            footer += ["A term counts as 0 where it was not chosen."] * self.selects
        if hidden := len(self.inclusion) - frame["term"].nunique():
            rarity = "less often" if len(frame) == _MOST_SHOWN else "in no resample"
            footer.append(f"Not shown: {plural(hidden, 'term')} chosen {rarity}.")
        return Table(
            f"Stability of the model for {outcome_name(self.fit)}",
            tuple(headers),
            tuple(Row(tuple(line)) for line in cells),
            (f"The whole procedure, repeated on {plural(len(self.chosen), 'resample')}",),
            tuple(footer),
            self.notes,
        )

    def plot(self, kind: str = "stability", ax: Any = None) -> Any:
        """How often each term is chosen and, unless `ax` is given, its coefficient's spread."""
        from modelsel.display.charts.performance import stability_chart

        choice("kind", kind, ("stability",))
        frame, spread = self._shown(), None
        if "median" in frame and ax is None:
            sample = self.fit.sample
            scales = dict(zip(sample.layout.names, sample.data.x.std(axis=0), strict=True))
            scale = np.array([scales.get(name) or np.nan for name in frame["coefficient"]])
            spread = frame[["estimate", "median", "low", "high"]].to_numpy().T * scale
        return stability_chart(
            frame["name"].tolist(),
            frame["inclusion"].to_numpy(),
            frame["term"].isin(self.fit.terms).to_numpy(),
            spread,
            title=f"The same terms in {percent(self.same_model, 0)} of resamples",
            ax=ax,
        )
