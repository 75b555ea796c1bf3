"""The result of `learn`: what there is to read in a model without coefficients."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.core.fit import Fit, remembered
from modelsel.core.procedure import Method
from modelsel.display import Header, Row, Table
from modelsel.display.numbers import count, decimals_for, fixed
from modelsel.display.progress import progress
from modelsel.errors import ModelselError, choice, listing
from modelsel.formula.layout import TermLayout
from modelsel.interpretation.boundary_plot import plot_boundary
from modelsel.interpretation.heading import heading, term_names, title, with_labels
from modelsel.interpretation.rows import Wording
from modelsel.models.learners.requirements import checks_table_options
from modelsel.models.learners.sklearn_learner import SklearnEstimate, SklearnLearner
from modelsel.models.learners.tree_rules import Node, plot_tree, readable_depth, rule_rows
from modelsel.notes import Note
from modelsel.outcomes.prediction import Prediction
from modelsel.solvers.observations import Observations

_MOST_SHUFFLED = 200
_ROWS_AT_ONCE = 4_000
_MOST_SHOWN = 25


class LearnedFit(Fit[SklearnLearner, SklearnEstimate]):
    """A scikit-learn model, fitted from a formula."""

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator."""
        return self._estimate.estimator

    @property
    def method(self) -> Method:
        charts = {"importance": "The rise in held-out error when each term is shuffled."}
        return replace(super().method, charts=charts, memorises=True)

    @property
    def _measure(self) -> str:
        if not self._estimate.n_classes:
            return "mean squared error"
        return "Brier score" if hasattr(self.estimator, "predict_proba") else "error rate"

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*super().notes, *self._estimate.notes]
        if self._estimate.n_classes and not hasattr(self.estimator, "predict_proba"):
            notes.append("This learner gives no probabilities, so measures of them are left out.")
        if len(self.terms) > _MOST_SHUFFLED:
            notes.append(f"Importance is not measured for over {_MOST_SHUFFLED} terms.")
        return (*notes, Note("Its fit to its own rows says little.", "judge it with ms.validate."))

    @remembered
    def importance(self) -> dict[str, float]:
        """The rise in held-out error when each term's values are shuffled (Breiman, 2001)."""
        if len(self.terms) > _MOST_SHUFFLED:
            return dict.fromkeys(self.terms, np.nan)
        rises, total = dict.fromkeys(self.terms, 0.0), 0.0
        random = np.random.default_rng(self.seed)
        with progress(None, "Shuffling terms") as advance:
            for training, estimate, held in self._learner.held_out(self.sample, 5, self.seed):
                total += held.weights.sum()
                terms = [term for term in training.layout.terms if term.label in rises]
                for label, rise in _rises(estimate, held, terms, random):
                    rises[label] += rise
                    advance()
        return {label: float(rise / total) if total else np.nan for label, rise in rises.items()}

    def tidy(self) -> pd.DataFrame:
        """A row for each `term`, with its `importance`, the largest first."""
        frame = pd.DataFrame(self.importance.items(), columns=["term", "importance"])
        return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    @checks_table_options
    def table(self, *, labels: Mapping[str, str] | None = None) -> Table:
        """The terms by importance, and a tree's rules. `labels` gives text for columns' names."""
        named, ranked = with_labels(self, Wording.of(self, labels).labels), self.tidy()
        top = ranked.head(_MOST_SHOWN)
        decimals = decimals_for(ranked["importance"].abs().max(), 3)
        pairs = zip(term_names(named, top["term"]), top["importance"], strict=True)
        rows = [Row((name, fixed(importance, decimals))) for name, importance in pairs]
        footer = [f"Importance is the rise in held-out {self._measure} when a term is shuffled."]
        if len(ranked) > _MOST_SHOWN:
            footer.append(f"The other {count(len(ranked) - _MOST_SHOWN)} terms are in .tidy().")
        headers = [Header("Term", "left"), Header("Importance")]
        if hasattr(self.estimator, "tree_"):
            leaves, depth = self.estimator.get_n_leaves(), readable_depth(self.estimator)
            rows += [Row(("Rules",), heading=True), *rule_rows(Node(named), depth)]
            headers += [Header("Rows"), Header("Outcome")]
            if self.model.correction:
                footer.append("The rules' rows and shares are those of the balanced classes.")
            if depth < self.estimator.get_depth():
                footer.append(
                    f"These are the first {depth} levels of a tree with {count(leaves)} leaves; "
                    'options={"max_depth": 3} gives one that can be read whole.'
                )
        return Table(
            f"{title(named, method='Model')} by {self._learner.describe()}",
            tuple(headers),
            tuple(rows),
            subtitle=heading(self, family=False),
            footer=tuple(footer),
            notes=self.notes,
        )

    def plot(self, kind: str = "importance", ax: Any = None, **options: Any) -> Any:
        """Draw the model, and return the matplotlib Axes.

        Parameters
        ----------
        kind : {"importance", "boundary", "tree"}
            The terms' importance; the classes over two predictors; or a decision tree's flow chart.
        ax : Axes, optional
            Where to draw.
        **options
            For "boundary", `truth`. For "tree", `depth`: how many levels of questions to draw. By
            default that is all of them, or three if there are over 16 leaves.
        """
        others: dict[str, Any] = {"boundary": plot_boundary, "tree": plot_tree}
        if (kind := choice("kind", kind, ("importance", *others))) in others:
            return others[kind](self, ax, **options)
        if options:
            raise ModelselError(f"The importance plot takes no {listing(options)}: leave it out.")
        from modelsel.display.charts.learners.importance import importance_chart

        top = self.tidy().head(_MOST_SHOWN)
        names = term_names(self, top["term"])
        return importance_chart(names, top["importance"].to_numpy(), self._measure, ax=ax)


def _rises(
    estimate: SklearnEstimate,
    held: Observations,
    terms: list[TermLayout],
    random: np.random.Generator,
) -> Iterator[tuple[str, float]]:
    """Each term's label, and how much shuffling it adds to the total error in `held`."""
    (before,) = _losses(estimate.predict(held.x, None), held)
    # Each call to an estimator has a fixed cost, so several shuffles share one.
    size = max(_ROWS_AT_ONCE // len(held), 1)
    for batch in (terms[at : at + size] for at in range(0, len(terms), size)):
        copies = [np.array(held.x) for _ in batch]
        for x, (_, start, stop, _) in zip(copies, batch, strict=True):
            x[:, start:stop] = random.permutation(x[:, start:stop])
        losses = _losses(estimate.predict(np.vstack(copies), None), held)
        yield from zip((term.label for term in batch), losses - before, strict=True)


def _losses(prediction: Prediction, held: Observations) -> Floats:
    """The total error in each of the copies of `held` that were predicted."""
    said = prediction.main
    copies = said.reshape(-1, len(held), *said.shape[1:])
    if prediction.response is None:
        errors = copies != held.y
    elif said.ndim == 1:
        errors = np.square(copies - held.y)
    else:
        errors = np.square(copies - (held.y[:, None] == np.arange(said.shape[1]))).sum(axis=2)
    return (errors * held.weights).sum(axis=1)
