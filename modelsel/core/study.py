"""From a user's formula and frame to arrays: the usable rows, the outcome and the levels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.core.grouping import Grouping, codes_of, copies, given_clusters, repeated_people
from modelsel.core.random_effects import check_options, check_people, with_groups
from modelsel.core.row_options import (
    RowOptions,
    checked_weight_type,
    per_row,
    read_weights,
    require_weight_type,
    rows_inside,
)
from modelsel.core.sample import Steps, prepare
from modelsel.core.task import Task
from modelsel.core.usable_rows import UsableRows, too_gappy
from modelsel.data.file_notes import reader_notes
from modelsel.data.frames import as_frame, labels_of
from modelsel.errors import ModelselError, choice
from modelsel.formula import (
    Column,
    Columns,
    Formula,
    learn_encoding,
    left_side,
    parse,
)
from modelsel.memory import repeated
from modelsel.outcomes.deciding import carried_over, decide_outcome
from modelsel.outcomes.kind import Kind
from modelsel.outcomes.outcome import Outcome
from modelsel.outcomes.table import kind_of
from modelsel.solvers.observations import Response

_COPIES_ON_WRITE = not pd.__version__.startswith("2.")


@dataclass(frozen=True)
class Cohort:
    """The counts that describe a fit's rows. It holds no row itself.

    `missing` counts gaps by column, `class_sizes` follows the outcome's classes (non-events and
    events, for counted trials), and `weights` is the weight column's name: "" for an array.
    So is `cluster`. Under frequency weights every count is of the rows that they stand for.
    """

    n_rows: int
    nobs: int
    n_incomplete: int
    missing: dict[str, int]
    class_sizes: tuple[int, ...]
    weights: str | None
    labels: dict[str, str]
    notes: tuple[str, ...]
    weight_type: str = "precision"
    cluster: str | None = None
    n_clusters: int = 0
    robust: str | None = None
    subset: str | None = None
    n_outside: int = 0
    imputations: int = 1
    n_sets: int = 0  # matched ones
    n_groups: int = 0  # of random effects

    @property
    def has_design_effects(self) -> bool:
        """Whether the likelihood misjudges how much the rows know."""
        return self.cluster is not None or self.weight_type == "sampling"

    @property
    def n_weightless(self) -> int:
        return self.n_rows - self.nobs - self.n_incomplete


@dataclass(frozen=True, eq=False)
class Study:
    """A formula applied to a frame. Later edits to the user's frame do not reach it.

    `frame` has the rows `inside` the subset of the `source`. `call` is the function that made the
    fit, with its arguments.
    """

    formula: Formula
    steps: Steps
    task: Task
    cohort: Cohort
    frame: pd.DataFrame
    source: pd.DataFrame
    inside: Ints | slice
    call: tuple[Callable[..., Any], dict[str, Any]] | None = None
    horizon: float | None = None  # one that the user chose afterwards

    @classmethod
    def of(
        cls,
        formula: str,
        data: Any,
        options: RowOptions = RowOptions(),  # noqa: B008 (it is immutable)
        *,
        family: Any = None,
        link: Any = None,
        event: Any = None,
        steps: Steps | None = None,
        outcome: Outcome | None = None,
        **timed: Any,
    ) -> "Study":
        """An `outcome`, and the pipeline that `steps` have learned, come from an earlier model."""
        if not isinstance(formula, str):
            raise ModelselError(
                f'The formula comes first, as text such as "y ~ x", not {type(formula).__name__}.'
            )
        source, steps = as_frame(data).copy(deep=not _COPIES_ON_WRITE), steps or Steps()
        auxiliary = steps.imputer.auxiliary if steps.imputer else ()
        parsed = parse(formula, source.columns, exclude=(*options.columns, *auxiliary))
        earlier = steps.learned.encoding if steps.learned else None
        parsed = earlier.formula if earlier else parsed
        used = tuple(dict.fromkeys((*parsed.response_variables, *parsed.predictors, *auxiliary)))
        inside = slice(None) if options.subset is None else rows_inside(options.subset, source)
        frame = source if options.subset is None else source.iloc[inside]
        columns = Columns.from_frame(frame, used)
        prior = read_weights(options.weights, source)[inside]
        weight_type = checked_weight_type(options, prior)
        counts = np.nan_to_num(prior, nan=1) if weight_type == "frequency" else None
        values = left_side(parsed, columns, earlier)
        groupless = None
        if parsed.random:
            check_options(parsed.random, options._replace(weight_type=weight_type), steps)
            groups = per_row("random effects", parsed.random.group, frame)
            groupless = groups.isna().to_numpy()
        rows, n_incomplete, missing = UsableRows.of(
            parsed, columns, values, steps, prior, counts, groupless
        )
        left = values if len(rows) == len(frame) else _take(values, rows)
        asked = {"family": family, "link": link, "event": event, **timed}
        outcome = outcome and carried_over(outcome, left)
        outcome = outcome or decide_outcome(parsed, left, ordered=columns.ordered, **asked)
        kind = kind_of(outcome)
        if parsed.strata:
            kind.require("strata")
        seen, rows = observe(kind, values, prior, rows, weight_type)
        if (sets := kind.sets(seen)) is not None and options.weights is not None:
            raise ModelselError(
                "The exact conditional likelihood has no weights: give each person a row, and "
                "each matched set a value of its own in strata()."
            )
        if options.weights is not None and options.weight_type is None:
            require_weight_type(seen, prior[rows])
        usable = np.zeros(len(frame), dtype=bool)
        usable[rows] = True
        encoding = earlier or learn_encoding(parsed, columns, None if usable.all() else usable)
        if counts is not None and not (earlier or encoding.is_static):
            encoding = encoding.relearn(columns.take(repeated(counts, len(used))))
        if parsed.offsets:
            kind.require("offset")
        task = Task(outcome, encoding, columns, seen.spread(rows, len(frame)), rows)
        task = with_groups(task, groups) if parsed.random else task
        named = {*columns.names, *parsed.grouping}
        cohort = Cohort(
            n_rows=len(frame) if counts is None else int(counts.sum()),
            nobs=seen.size,
            n_incomplete=n_incomplete,
            missing=missing,
            class_sizes=kind.class_sizes(seen),
            weights=_name_of(options.weights),
            labels={name: text for name, text in labels_of(frame).items() if name in named},
            notes=(*reader_notes(frame, columns), *encoding.notes, *kind.cautions(seen)),
            weight_type=weight_type,
            subset=options.subset,
            n_outside=len(source) - len(frame),
            n_sets=0 if sets is None else len(np.unique(sets)),
            n_groups=0 if task.groups is None else int(task.groups.max()) + 1,
        )
        study = cls(parsed, steps, task, cohort, frame, source, inside)
        study = study._with_people(seen) if options.cluster is None else study
        robust = kind.usual_robust(seen) if options.robust is None else options.robust
        return study.with_errors(robust, options.cluster)

    def _with_people(self, seen: Response) -> "Study":
        """With the clusters that a column of people's numbers shows, where no option names any."""
        task, used = self.task, self.task.columns.names
        if self.formula.random:
            named = (*used, *self.formula.grouping)
            check_people(task, repeated_people(self.frame, task.rows, named))
            return self
        found = repeated_people(self.frame, task.rows, used)
        clusters = found.clusters
        if clusters is not None and task.kind.are_independent(seen, clusters[task.rows]):
            found = Grouping(groups=found.groups)
        return self._with(found)

    def imputed(self, steps: Steps, seed: int) -> "Study":
        """With any multiple imputation done, once for the fit and for all that is asked of it."""
        if not steps.imputer:
            return self
        task = self.task if steps.imputer.is_given else replace(self.task, imputed=None)
        imputed = prepare(replace(steps, on_sample=()), task, None, seed).imputed
        cohort = replace(self.cohort, imputations=imputed.response.copies if imputed else 1)
        return replace(self, task=replace(task, imputed=imputed), cohort=cohort)

    def with_errors(self, robust: Any, cluster: Any) -> "Study":
        """With other errors. None leaves an option as it is, and False takes it away."""
        study = self
        if self.formula.random:
            if any(each is not None and each is not False for each in (robust, cluster)):
                raise ModelselError(
                    f"The errors already allow for the groups of {self.formula.random.text}: leave "
                    "out either that term, or cluster= and robust=."
                )
            return self
        if cluster is False:
            study = self._with(Grouping())
        elif cluster is not None:
            labels = self.per_row("cluster", cluster)
            found = given_clusters(cluster, labels, self.task.rows)
            self.task.keeping_sets("cluster", cast(Ints, found.clusters))
            study = self._with(found)
        if robust is None:
            return study
        name = robust and choice("robust", robust, ("hc0", "hc1", "hc2", "hc3", "cluster"))
        if name == "cluster" and study.task.clusters is None:
            raise ModelselError('Name the clusters with cluster=, such as cluster="hospital".')
        name = name.upper() if name and name != "cluster" else None
        return replace(study, cohort=replace(study.cohort, robust=name))

    def _with(self, found: Grouping) -> "Study":
        task = self.task
        if found.clusters is None and self.cohort.n_sets:
            sets = np.full(len(self.frame), -1, dtype=np.intp)
            sets[task.rows] = cast(Ints, task.kind.sets(task.observed))
            found = Grouping(groups=sets)
        if found.groups is None and self.task.groups is None:
            return self
        count = 0 if found.clusters is None else int(found.clusters.max()) + 1
        task = replace(self.task, clusters=found.clusters, groups=found.groups)
        cohort = replace(self.cohort, cluster=found.name, n_clusters=count)
        return replace(self, task=task, cohort=cohort)

    def per_row(self, argument: str, given: Any) -> pd.Series:
        """For the rows of `frame`, from a column's name, or from values for all rows or those."""
        if np.ndim(given) == 1 and len(given) == len(self.frame):
            return per_row(argument, given, self.frame)
        return per_row(argument, given, self.source).iloc[self.inside]

    def grouped(self, groups: Any = None) -> Task:
        """The task, ready for folds. By default its groups are clusters, people or copied rows."""
        task = self.task
        if groups is not None:
            codes = codes_of("groups", self.per_row("groups", groups), task.rows)
            return replace(task, groups=task.keeping_sets("groups", codes))
        if task.groups is not None or task.response.is_counted:
            return task
        return replace(task, groups=copies(self.frame, task.rows))

    def for_search(self) -> "Study":
        """The study, provided that its candidates' gaps have not cost it most of its rows."""
        cohort, candidates = self.cohort, self.formula.predictors
        gappy = {name: n for name, n in cohort.missing.items() if name in self.formula.required}
        unknown = (n for name, n in cohort.missing.items() if name not in candidates)
        lost = cohort.n_incomplete - max(unknown, default=0)
        if gappy and lost > cohort.nobs:
            problem = f"The search would lose {lost:,} of {lost + cohort.nobs:,} rows"
            raise too_gappy(
                problem, gappy, ' To search the complete rows, name them with subset="!is.na(...)".'
            )
        return self


def observe(
    kind: Kind, left: tuple[Column, ...], prior: Floats, rows: Ints, weight_type: str
) -> tuple[Response, Ints]:
    """The response of those of `rows` that have any trials, and their positions."""
    own, left = prior[rows], _take(left, rows)
    if weight_type == "precision":
        seen = kind.encode(left, own)
    else:  # Such weights are no one's trials, and the scale of sampling weights means nothing.
        seen = kind.encode(left, np.ones(len(rows)))
        own = own / own.mean() if weight_type == "sampling" else own
        seen = replace(seen, weights=seen.weights * own, weight_type=weight_type)
    has_trials = seen.weights > 0
    return (seen, rows) if has_trials.all() else (seen.take(has_trials), rows[has_trials])


def _name_of(given: Any) -> str | None:
    return given if given is None or isinstance(given, str) else ""


def _take(values: tuple[Column, ...], rows: Ints) -> tuple[Column, ...]:
    return tuple(part.take(rows) for part in values)
