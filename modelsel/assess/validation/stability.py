"""How much the chosen terms and their coefficients change from resample to resample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.core.model import LinearPredictor, Model
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import count, number, percent, plural
from modelsel.errors import choice
from modelsel.interpretation.heading import column_names, outcome_name

_MOST_SHOWN = 25


class Chosen(NamedTuple):
    """A model's terms, the term and name of each column, and its coefficients by equation."""

    terms: tuple[str, ...]
    columns: tuple[tuple[str, str], ...] = ()
    coefficients: Floats | None = None

    @classmethod
    def of(cls, model: Model) -> "Chosen":
        if not isinstance(model.estimate, LinearPredictor):
            return cls(model.terms)
        layout = model.pipeline.layout
        columns = tuple(
            (term.label, name)
            for term in layout.terms
            for name in layout.names[term.start : term.stop]
        )
        return cls(model.terms, columns, model.slots.slopes(model.estimate.coefficients()))


def _aligned(models: Sequence[Chosen]) -> list[list[tuple[str, str]]]:
    """Each model's columns under their first names, since quantile groups are cut afresh."""
    first: dict[tuple[str, int], list[tuple[str, str]]] = {}
    aligned = []
    for each in models:
        by_term = [list(own) for _, own in groupby(each.columns, key=itemgetter(0))]
        named = (first.setdefault((own[0][0], len(own)), own) for own in by_term)
        aligned.append([column for own in named for column in own])
    return aligned


@dataclass(frozen=True, repr=False, eq=False)
class Stability(Result):
    """The models that a procedure gave on resamples, beside the one it gave on all rows."""

    fit: Fit
    chosen: tuple[Chosen, ...]
    failure_notes: tuple[str, ...] = ()
    _internal = "chosen estimation_notes failure_notes fit is_telling selects"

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
        aligned = _aligned(models)
        seen = dict.fromkeys(column for own in aligned for column in own)
        columns = sorted(seen, key=lambda column: rank[column[0]])
        position = {column: at for at, column in enumerate(columns)}
        blocks: list[Any] = [each.coefficients for each in models]
        values = np.zeros((len(models), max(map(len, blocks)), len(columns)))
        for row, own, block in zip(values, aligned, blocks, strict=True):
            row[: len(block), [position[column] for column in own]] = block
        return columns, values

    def tidy(self) -> pd.DataFrame:
        """A row for each coefficient, with the median and the middle 95% of its resampled values.

        One that was not chosen counts as 0, and `inclusion` is the share that are not 0: a lasso
        chooses a factor's levels one by one. Without coefficients, a row for each term.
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
        if classes := self.fit.kind.compared:
            frame.insert(0, "class", [each for each in classes for _ in columns])
        shares = (values[1:] != 0).mean(axis=0)
        return frame.assign(inclusion=shares, estimate=values[0], median=median, low=low, high=high)

    def summary(self) -> str:
        """A sentence on how often the same terms were chosen."""
        same = round(self.same_model * len(self.chosen))
        return (
            f"The same terms were chosen in {count(same)} of {count(len(self.chosen))} "
            f"bootstrap samples, which gave {plural(len(self.models), 'distinct model')}."
        )

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        """Counts of the resamples whose coefficients went missing or infinite."""
        values = self._coefficients[1]
        troubles = {
            "a coefficient could not be estimated, as when a rare level is missing from the "
            "training rows; predictions took it as 0": np.isnan(values),
            "a coefficient was infinite, because it separated the training rows; its extreme "
            "predictions can dominate the calibration slope and any log loss": np.isinf(values),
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
        return (*self.failure_notes, *self.estimation_notes)

    def _shown(self) -> tuple[pd.DataFrame, list[str]]:
        """The rows of `tidy` most often chosen, with a name for each, and a line on the rest.

        Every term gets one row before any gets a second, so a wide factor crowds out no other.
        """
        whole = self.tidy()
        own = whole["estimate"] != 0 if "estimate" in whole else whole["term"].isin(self.fit.terms)
        whole = whole.assign(is_kept=own, rank=self.inclusion.index.get_indexer(whole["term"]))
        chosen = whole[own | (whole["inclusion"] > 0)]
        frame = (chosen if len(chosen) else whole).sort_values(
            "inclusion", ascending=False, kind="stable"
        )
        turns = frame.groupby("term").cumcount().sort_values(kind="stable")
        frame = frame.loc[turns.index[:_MOST_SHOWN]].sort_index().sort_values("rank", kind="stable")
        columns = zip(frame["term"], frame.get("coefficient", frame["term"]), strict=True)
        names = pd.Series(column_names(self.fit, columns), frame.index, "str")
        if "class" in frame:
            names = names + " (" + frame["class"].astype(str) + ")"
        hidden = {
            "term": len(self.inclusion) - frame["term"].nunique(),
            "further coefficient": int(whole["term"].isin(frame["term"]).sum()) - len(frame),
        }
        rest = " and ".join(plural(n, what) for what, n in hidden.items() if n)
        why = "for lack of room" if 0 < len(frame) < len(chosen) else "as never chosen"
        return frame.assign(name=names), [f"Not shown, {why}: {rest}."] * bool(rest)

    def table(self) -> Table:
        frame, omissions = self._shown()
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
        return Table(
            f"Stability of the model for {outcome_name(self.fit)}",
            tuple(headers),
            tuple(Row(tuple(line)) for line in cells),
            (f"The whole procedure, repeated on {plural(len(self.chosen), 'bootstrap sample')}",),
            (*footer, *omissions),
            self.notes,
        )

    def plot(self, kind: str = "stability", ax: Any = None) -> Any:
        """How often each term is chosen and, unless `ax` is given, its coefficient's spread."""
        from modelsel.display.charts.performance import stability_chart

        choice("kind", kind, ("stability",))
        frame, spread = self._shown()[0], None
        if "median" in frame and ax is None:
            sample = self.fit.sample
            x, counts = sample.data.x, sample.data.response.counts
            squares = (x - np.average(x, axis=0, weights=counts)) ** 2
            deviations = np.sqrt(np.average(squares, axis=0, weights=counts))
            scales = dict(zip(sample.layout.names, deviations, strict=True))
            scale = np.array([scales.get(name) or np.nan for name in frame["coefficient"]])
            spread = frame[["estimate", "median", "low", "high"]].to_numpy().T * scale
        return stability_chart(
            frame["name"].tolist(),
            frame["inclusion"].to_numpy(),
            frame["is_kept"].to_numpy(),
            spread,
            title=f"The same terms in {percent(self.same_model, 0)} of resamples",
            ax=ax,
        )
