"""The Chow-Liu classifier: a tree of dependences among discrete predictors, for each class."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.fit import Fit
from modelsel.core.model import Model
from modelsel.core.predictor_summaries import reader
from modelsel.core.procedure import Method
from modelsel.core.row_options import RowOptions
from modelsel.core.sample import Sample
from modelsel.core.study import Study
from modelsel.core.updating import remembers_call
from modelsel.display import Header, Row, Table
from modelsel.display.numbers import fixed
from modelsel.errors import ModelselError, checks_options, choice, listing
from modelsel.formula import Layout
from modelsel.formula.layout import Part, TermLayout
from modelsel.interpretation.boundary_plot import plot_boundary
from modelsel.interpretation.heading import heading, outcome_name, term_names, title, with_labels
from modelsel.interpretation.rows import Wording
from modelsel.models.learners.requirements import checks_table_options, study_for
from modelsel.outcomes.prediction import Prediction
from modelsel.prep.steps import as_steps
from modelsel.solvers.chow_liu import Tree, grow_tree, log_probability

MOST_CODES = 20
MOST_FRACTIONS = 10
MOST_LEVELS = 5_000
_BLOCK_CELLS = 2**17  # few enough to stay in the processor's cache
_FEWEST_BLOCK_ROWS = 512


@remembers_call
@checks_options("ms.chow_liu", "family", "link", cure="It always models classes: leave it out.")
def chow_liu(
    formula: str,
    data: Any,
    *,
    pseudocount: float = 0.5,
    event: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    subset: str | None = None,
    prepare: Any = (),
    seed: int = 0,
) -> "ChowLiuFit":
    """Classify by Bayes' rule, with a Chow-Liu tree over the predictors for each class.

    Predictors are factors, or columns of up to 20 whole numbers; cut others with
    ``prepare=[ms.prep.discretize()]``. A value that is missing at prediction is summed out.
    R counterpart: ``bnlearn::chow.liu``, run on each class.

    Parameters
    ----------
    pseudocount : float
        Added to every count, so that no combination of levels is impossible.
    formula, data, event, weights, weight_type, cluster, subset, prepare, seed
        As for `glm`, except that a numeric outcome always stands for classes.

    Returns
    -------
    ChowLiuFit
        The classifier, whose table and plot show each class's tree.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.chow_liu("diagnosis ~ .", ms.datasets.breast_cancer())
    >>> fit.event, fit.nobs, len(fit.terms)
    ('malignant', 683, 9)
    """
    if not (isinstance(pseudocount, Real) and 1e-100 <= float(pseudocount) < 1e100):
        raise ModelselError(f"pseudocount must be above 0, such as 0.5, not {pseudocount!r}.")
    rows = RowOptions(weights, weight_type, cluster, None, subset)
    options = {"event": event, "options": rows, "steps": as_steps(prepare)}
    study = study_for("ms.chow_liu", formula, data, classes=True, **options)
    learner = ChowLiuLearner(float(pseudocount), _numeric_levels(study))
    return ChowLiuFit.trained(study, learner, seed)


def _numeric_levels(study: Study) -> dict[str, tuple[float, ...]]:
    """The values of each numeric term that has few, in all of the usable rows.

    Too many levels are refused as soon as that is certain, which is before any design is built
    unless a step may drop terms or cut numbers into groups.
    """
    task, steps = study.task, study.steps
    parts = [_only_part(term) for term in task.encoding.layout.terms]
    fewest = sum(len(part.levels) or 2 for part in parts)
    keeps_codes = all(step.fills_gaps for step in steps.on_columns)
    read, levels = reader(task.encoding, task.usable_columns()), {}
    for part in parts:
        if part.kind == "numeric":
            values = pd.unique(read(part))
            values = values[~np.isnan(values)]
            whole = (values == values.round()).all()
            if len(values) <= (MOST_CODES if whole else min(MOST_FRACTIONS, len(task.rows) / 2)):
                levels[part.label] = tuple(sorted(values.tolist()))
                fewest += len(values) - 2 if keeps_codes else 0
        if not steps.on_sample:
            _check_levels(fewest)
    return levels


def _only_part(term: TermLayout) -> Part:
    if len(term.parts) > 1 or term.parts[0].kind == "basis":
        raise ModelselError(
            f"A Chow-Liu tree links single predictors, so it cannot use {term.label}: "
            "join plain columns with +."
        )
    return term.parts[0]


def _check_levels(n_levels: int) -> None:
    if n_levels > MOST_LEVELS:
        raise ModelselError(
            f"The predictors have at least {n_levels:,} levels in all, past the limit of "
            f"{MOST_LEVELS:,}: use fewer, or give prepare=[ms.prep.screen(100)]."
        )


@dataclass(frozen=True, eq=False)
class Nodes:
    """How a design's terms become a column for each level.

    A term's columns times `ramp` add up to its value, which is at a level if it lies between that
    level's `low` and `high`.
    """

    labels: tuple[str, ...]
    starts: Ints
    ramp: Floats
    sizes: Ints
    low: Floats
    high: Floats

    @classmethod
    def of(cls, layout: Layout, numeric: dict[str, tuple[float, ...]], *, rounds: bool) -> "Nodes":
        """With `rounds`, a number between two levels, as imputation gives, goes to the nearer."""
        ramp: list[float] = []
        values: list[float] = []
        sizes = []
        for label, start, stop, (part,) in layout.terms:
            if not part.levels and label not in numeric:
                raise ModelselError(
                    f"{label} is continuous, and a Chow-Liu tree needs categories: give "
                    "prepare=[ms.prep.discretize()], or write cut() or factor() around it."
                )
            levels = range(len(part.levels)) if part.levels else numeric[label]
            ramp += levels[start - stop :] if part.levels else [1]
            sizes.append(len(levels))
            values += levels
        _check_levels(len(values))
        low, high = np.array([values, values], dtype=np.float64)
        if rounds:
            inner = np.setdiff1d(np.arange(len(values)), np.cumsum(sizes) - 1)
            high[inner] = (low[inner] + low[inner + 1]) / 2
            low[inner + 1] = np.nextafter(high[inner], np.inf)
        starts = np.array([term.start for term in layout.terms])
        return cls(layout.labels, starts, np.array(ramp), np.array(sizes), low, high)

    def blocks(self, n_rows: int) -> Iterator[slice]:
        size = max(_BLOCK_CELLS // len(self.low), _FEWEST_BLOCK_ROWS)
        return (slice(start, start + size) for start in range(0, n_rows, size))

    def indicators(self, x: Floats) -> Mask:
        """A row's levels. No comparison with a gap is true, so a gap is at all of them."""
        by_term = x.T
        if len(self.ramp) > len(self.starts):
            by_term = np.add.reduceat(by_term * self.ramp[:, None], self.starts)
        values = by_term.repeat(self.sizes, axis=0)
        return ~((values < self.low[:, None]) | (values > self.high[:, None])).T

    def check(self, z: Mask, x: Floats) -> None:
        firsts = np.cumsum(self.sizes) - self.sizes
        for row, node in np.argwhere(~np.logical_or.reduceat(z, firsts, axis=1))[:1]:
            low, high = self.low[firsts[node]], self.high[firsts[node] + self.sizes[node] - 1]
            raise ModelselError(
                f"{self.labels[node]} has the value {x[row, self.starts[node]]:g}, which the model "
                f"was not fitted on: give one of its codes from {low:g} to {high:g}, or no value."
            )


@dataclass(frozen=True, eq=False)
class ChowLiuEstimate:
    nodes: Nodes
    shares: Floats
    trees: tuple[Tree, ...]
    is_binary: bool

    def predict(self, x: Floats, offset: Floats | None) -> Prediction:
        logs = np.empty((len(x), len(self.trees)))
        for rows in self.nodes.blocks(len(x)):
            z = self.nodes.indicators(x[rows])
            self.nodes.check(z, x[rows])
            for code, tree in enumerate(self.trees):
                logs[rows, code] = log_probability(tree, z, self.nodes.sizes)
        logs[:, self.shares == 0] = -np.inf
        joint = self.shares * np.exp(logs - logs.max(axis=1, keepdims=True))
        probabilities = joint / joint.sum(axis=1, keepdims=True)
        return Prediction(probabilities[:, 1] if self.is_binary else probabilities)


@dataclass(frozen=True)
class ChowLiuLearner:
    """`levels` are those of the numeric predictors, fixed once from all rows."""

    pseudocount: float
    levels: dict[str, tuple[float, ...]]

    def learn(self, sample: Sample, seed: int) -> Model:
        if any(step.definitions() for step in sample.pipeline.matrix_maps):
            raise ModelselError(
                "A Chow-Liu tree needs the predictors' own categories: leave scaling and other "
                "transformations out of prepare=."
            )
        data, weights = sample.data, sample.case_weights
        nodes = Nodes.of(sample.layout, self.levels, rounds=sample.may_be_made_up)
        pairs = np.zeros((len(sample.task.outcome.classes), len(nodes.low), len(nodes.low)))
        # Single precision holds a block's whole counts exactly.
        roots = np.ones(len(data), np.float32) if (weights == 1).all() else np.sqrt(weights)
        for rows in nodes.blocks(len(data)):
            levels = nodes.indicators(data.x[rows]).T
            for code, counts in enumerate(pairs):
                members = data.y[rows] == code
                z = levels.compress(members, axis=1) * roots[rows][members]
                counts += z @ z.T
        totals = np.bincount(data.y.astype(np.intp), weights, len(pairs))
        trees = tuple(grow_tree(counts, nodes.sizes, self.pseudocount) for counts in pairs)
        is_binary = not sample.task.kind.compared
        return sample.model(ChowLiuEstimate(nodes, totals / totals.sum(), trees, is_binary))

    def describe(self) -> str:
        return f"a Chow-Liu tree for each class, with a pseudo-count of {self.pseudocount:g}"


class ChowLiuFit(Fit[ChowLiuLearner, ChowLiuEstimate]):
    """The result of `chow_liu`."""

    @property
    def _trees(self) -> dict[Any, Tree]:
        return dict(zip(self.outcome.classes, self._estimate.trees, strict=True))

    @property
    def method(self) -> Method:
        charts = {"trees": "The tree of dependence among the predictors in each class."}
        return replace(super().method, charts=charts)

    def tidy(self) -> pd.DataFrame:
        """A row for each link: `class`, `term`, `parent` and `mutual_information` in nats."""
        terms = self.terms
        links = [
            (value, terms[node], terms[tree.parents[node]], tree.information[node])
            for value, tree in self._trees.items()
            for node in tree.order[1:]
        ]
        return pd.DataFrame(links, columns=["class", "term", "parent", "mutual_information"])

    @checks_table_options
    def table(self, *, labels: Mapping[str, str] | None = None) -> Table:
        """Each predictor's parent in each class. `labels` gives text for columns' names."""
        named = with_labels(self, Wording.of(self, labels).labels)
        names = term_names(named, self.terms)
        headers, rows = [Header("Predictor", "left")], [[name] for name in names]
        for value, tree in self._trees.items():
            spanner = f"{outcome_name(named)} = {value}"
            headers += [Header("Depends on", "left", spanner), Header("MI", "right", spanner)]
            for node, row in enumerate(rows):
                link = [names[tree.parents[node]], fixed(tree.information[node], 3)]
                row += link if node else ["(root)", ""]
        return Table(
            title(named, method="Chow-Liu classifier"),
            tuple(headers),
            tuple(Row(tuple(row)) for row in rows),
            subtitle=heading(self, family=False),
            footer=(
                "MI is mutual information within the class, in nats. A link's direction is not "
                f"causal. Pseudo-count: {self._learner.pseudocount:g}.",
            ),
            notes=self.notes,
        )

    def plot(self, kind: str = "trees", ax: Any = None, **options: Any) -> Any:
        """Draw each class's tree, or with ``kind="boundary"`` the classes over two predictors."""
        if choice("kind", kind, ("trees", "boundary")) == "boundary":
            return plot_boundary(self, ax, **options)
        if options:
            raise ModelselError(f"The plot of trees takes no {listing(options)}: leave it out.")
        from modelsel.display.charts.learners.trees import trees_chart

        trees = {
            f"{outcome_name(self)} = {value}": (tree.parents, tree.information)
            for value, tree in self._trees.items()
        }
        return trees_chart(trees, term_names(self, self.terms), ax=ax)
