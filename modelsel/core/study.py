"""From a user's formula and frame to arrays: the usable rows, the outcome and the levels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints, Mask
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
from modelsel.data.file_notes import reader_notes
from modelsel.data.frames import as_frame, labels_of
from modelsel.errors import ModelselError, choice, listing
from modelsel.formula import (
    Column,
    Columns,
    Factor,
    Formula,
    incomplete_rows,
    learn_encoding,
    left_side,
    parse,
)
from modelsel.formula.factors import gaps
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
        incomplete = response_gaps(values) | np.isnan(prior) | _unusable(parsed, columns, steps)
        may_have_gaps = incomplete.any() or steps or parsed.tested_for_gaps
        missing = _count_gaps(columns, used, counts) if may_have_gaps else {}
        if parsed.random:
            check_options(parsed.random, options._replace(weight_type=weight_type), steps)
            groups = per_row("random effects", parsed.random.group, frame)
            if (unknown := groups.isna().to_numpy()).any():
                incomplete |= unknown
                missing[parsed.random.group] = _tally(unknown, counts)
        rows: Ints = np.flatnonzero(~incomplete & (prior > 0))
        if not len(rows):
            raise _no_rows(missing, _tally(np.ones(len(frame), bool), counts))
        if missing and len(values) == 1:
            _check_still_varies(parsed, values[0], rows, missing)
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
            n_incomplete=_tally(incomplete, counts),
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
        if options.cluster is None and parsed.random:
            check_people(task, repeated_people(frame, rows, (*used, *parsed.grouping)))
        elif options.cluster is None:
            found = repeated_people(frame, rows, used)
            if found.clusters is not None and kind.are_independent(seen, found.clusters[rows]):
                found = Grouping(groups=found.groups)
            study = study._with(found)
        robust = kind.usual_robust(seen) if options.robust is None else options.robust
        return study.with_errors(robust, options.cluster)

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
            raise _too_gappy(
                problem, gappy, ' To search the complete rows, name them with subset="!is.na(...)".'
            )
        return self


def _unusable(formula: Formula, columns: Columns, steps: Steps) -> Mask:
    """The rows that will lack a predictor or an offset, even after the `steps`."""
    if steps.learned:
        x, offset = steps.learned.design(columns)
        return np.isnan(x.sum(axis=1) + (0 if offset is None else offset))
    if not steps.fills_gaps:
        return incomplete_rows(formula, columns)
    formula.check_fillable()
    # Filling cannot mend a gap that the formula makes, such as cut() outside its breaks.
    return incomplete_rows(formula, columns) & ~columns.missing(formula.predictors)


def response_gaps(values: tuple[Column, ...]) -> Mask:
    return np.logical_or.reduce([gaps(part) for part in values])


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


def _tally(marks: Mask, counts: Floats | None) -> int:
    return int(marks.sum() if counts is None else counts @ marks)


def _take(values: tuple[Column, ...], rows: Ints) -> tuple[Column, ...]:
    return tuple(part.take(rows) for part in values)


def _count_gaps(columns: Columns, names: tuple[str, ...], counts: Floats | None) -> dict[str, int]:
    found = {name: _tally(gaps(columns[name]), counts) for name in names}
    return {name: n for name, n in found.items() if n}


def _no_rows(missing: dict[str, int], n_rows: int) -> ModelselError:
    empty = [name for name, count in missing.items() if count == n_rows]
    if empty:
        return ModelselError(
            f"Every value of {listing(map(repr, empty))} is missing: "
            "leave it out of the formula, or check how the data was read."
        )
    if not missing:
        return ModelselError("No row is left to fit: every row has a weight that is 0 or missing.")
    return _too_gappy("No row is complete", missing)


def _check_still_varies(
    formula: Formula, outcome: Column, rows: Ints, missing: dict[str, int]
) -> None:
    """Blame the predictors' gaps, if they are why the outcome has one value."""
    known = ~gaps(outcome)
    y = outcome.codes if isinstance(outcome, Factor) else outcome
    gappy = {name: missing[name] for name in formula.required if name in missing}
    if gappy and np.ptp(y[rows]) == 0 < np.ptp(y[known]):
        problem = f"The outcome {formula.response_label!r} is the same in every complete row"
        raise _too_gappy(problem, gappy)


def _too_gappy(problem: str, missing: dict[str, int], more: str = "") -> ModelselError:
    worst = sorted(missing, key=lambda name: -missing[name])[:3]
    return ModelselError(
        f"{problem}, and most gaps are in {listing(map(repr, worst))}: "
        f"leave such columns out of the formula, or give prepare=[ms.prep.impute()].{more}"
    )
