"""The step that imputes the training rows several times, and learns how to fill new ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.imputed import Imputed
from modelsel.core.model import Pipeline
from modelsel.core.task import Task
from modelsel.display.numbers import count, plural
from modelsel.display.progress import progress
from modelsel.errors import ModelselError, listing
from modelsel.formula import Columns
from modelsel.formula.expressions import sources
from modelsel.formula.factors import gaps
from modelsel.memory import require_memory
from modelsel.prep.multiple.chains import Chains
from modelsel.prep.multiple.coding import Coding, codings_of
from modelsel.prep.multiple.compatible import Analysis, Compatible
from modelsel.prep.multiple.conditional_means import ConditionalMeans
from modelsel.prep.multiple.plan import MARKED_SKEW, Plan, Target, bent_terms
from modelsel.public import Step
from modelsel.solvers.blocks import in_step, one_blas_thread
from modelsel.solvers.imputation.draws import Random
from modelsel.solvers.observations import Response

CYCLES = 10
FEWEST_COPIES, _MOST_BY_DEFAULT, MOST_COPIES = 20, 50, 1000
# Many imputations steady a standard error. A resample needs only estimates, which take few.
_COPIES_FOR_ESTIMATES = _CYCLES_FOR_ESTIMATES = 5
_WARM_UP = 2  # cycles of matching, from which compatible draws start
_FEWEST_VALUES = 10
MOST_INCOMPLETE, MOST_LEVELS, MOST_BENT_COLUMNS = 500, 100, 500
_CELLS_TOGETHER = 1 << 19
_SINGLY = 'or give ms.prep.impute("median").'


@dataclass(frozen=True)
class MultipleImputation(Step):
    """Unless it `is_pooled`, the training rows get the conditional means that new rows do."""

    m: int | None
    auxiliary: tuple[str, ...]
    is_pooled: bool = True

    is_given = False

    def singly(self) -> "MultipleImputation":
        return replace(self, is_pooled=False)

    def describe(self) -> str:
        if not self.is_pooled:
            return "imputation by regression on the other predictors"
        helpers = f", with {listing(self.auxiliary)} as auxiliary" * bool(self.auxiliary)
        return f"multiple imputation by chained equations{helpers}"

    def impute(
        self, task: Task, rows: Ints, analysis: Pipeline, seed: int, *, is_resample: bool
    ) -> Imputed:
        task.kind.require("imputation")
        columns, seen = task.columns.take(rows), task.response_of(rows)
        formula = task.encoding.formula
        if taken := set(self.auxiliary).intersection(formula.response_variables):
            raise ModelselError(
                f"The outcome is always used: leave {listing(taken)} out of auxiliary=."
            )
        names = tuple(dict.fromkeys((*formula.predictors, *self.auxiliary)))
        codings = codings_of(columns, names, formula)
        own = codings[: len(formula.predictors)]
        if not (share := columns.missing(formula.predictors).mean()):
            return Imputed(columns, seen, ConditionalMeans.learn(own, columns, 1, ()))
        missing = {c.name: n for c in codings if (n := int(gaps(columns[c.name]).sum()))}
        if not is_resample:
            _check(codings, missing, len(rows))
        copies = self.m or min(max(5 * math.ceil(20 * share), FEWEST_COPIES), _MOST_BY_DEFAULT)
        cycles = CYCLES
        if is_resample or not self.is_pooled:
            copies, cycles = min(copies, _COPIES_FOR_ESTIMATES), _CYCLES_FOR_ESTIMATES
        size = len(rows) * copies * (len(names) + len(analysis.layout.names))
        require_memory(size, f"Imputing {plural(len(rows), 'row')} {copies} times")
        with one_blas_thread():
            plan, suited = _planned(task, rows, columns, codings, analysis)
            # One incomplete column has nothing to wait for, unless its draws depend on the last.
            cycles = cycles + _WARM_UP if suited else cycles if len(plan.targets) > 1 else 1
            codes, chains = _run(plan, suited, copies, cycles, seed)
            completed = _completed(columns, codes)
            note = _note(missing, formula.predictors, copies * self.is_pooled, bool(suited))
            filling = ConditionalMeans.learn(own, completed, copies, (note,))
        if not self.is_pooled:
            return Imputed(filling.apply(columns), seen, filling)
        methods = _methods(cycles, bool(suited), task.clusters is not None)
        return Imputed(completed, Response.stacked([seen] * copies), filling, chains, methods)


def _check(codings: Sequence[Coding], missing: dict[str, int], rows: int) -> None:
    if bare := [name for name, n in missing.items() if rows - n < min(_FEWEST_VALUES, rows / 2)]:
        raise ModelselError(
            f"Too little is known of {listing(map(repr, bare))} to impute the rest (under "
            f"{_FEWEST_VALUES} values): leave such columns out of the formula."
        )
    if many := [c.name for c in codings if c.name in missing and len(c.levels) > MOST_LEVELS]:
        raise ModelselError(
            f"Multiple imputation takes up to {MOST_LEVELS} levels, and {listing(map(repr, many))} "
            f"has more: merge levels, {_SINGLY}"
        )
    if len(missing) > MOST_INCOMPLETE:
        raise ModelselError(
            f"Multiple imputation takes up to {MOST_INCOMPLETE} columns with gaps, and there are "
            f"{count(len(missing))} ({listing(missing, most=3)}): use fewer, {_SINGLY}"
        )


def _planned(
    task: Task, rows: Ints, columns: Columns, codings: Sequence[Coding], analysis: Pipeline
) -> tuple[Plan, Analysis | None]:
    """The regressions for these rows, and the analysis model if draws must be weighed by it."""
    seen = task.response_of(rows)
    mates = task.clusters_of(rows) if (sets := task.kind.sets(seen)) is None else sets
    setting = analysis, task.kind, seen, mates
    plan = Plan.of(columns, codings, *setting)
    if not (bent := _bent(analysis, columns, plan.targets) or _skewed(task, analysis, plan)):
        return plan, None
    # The analysis model now joins a column to the outcome, so it may have any scale in the plan.
    if logs := {t.coding: t.straightened for t in plan.targets if t.straightened != t.coding}:
        plan = Plan.of(columns, [logs.get(each, each) for each in codings], *setting)
    if seen.weight_type != "precision":  # Others do not say how precise a row's outcome is.
        seen = replace(seen, weights=np.ones(len(rows)) if seen.trials is None else seen.trials)
    return plan, Analysis(analysis, columns, task.kind, seen, bent)


def _bent(analysis: Pipeline, columns: Columns, targets: Sequence[Target]) -> tuple[str, ...]:
    """The incomplete columns that enter a curve, an interaction or an offset."""
    read = set(sources(*analysis.encoding.formula.offsets))
    read = read.union(*(names for _, names in bent_terms(analysis, columns)))
    bent = [target for target in targets if target.coding.name in read and len(target.missing)]
    if whole := [target.coding.name for target in bent if target.units is not None]:
        raise ModelselError(
            f"{listing(whole)} is missing for whole clusters, and so cannot be imputed inside a "
            "curve or an interaction: enter it as it stands, or leave those clusters out."
        )
    names = tuple(target.coding.name for target in bent)
    if names and len(analysis.layout.names) > MOST_BENT_COLUMNS:
        raise ModelselError(
            f"To impute {listing(names)} inside curves or interactions, the formula may have up "
            f"to {MOST_BENT_COLUMNS} columns: use fewer terms, {_SINGLY}"
        )
    return names


def _skewed(task: Task, analysis: Pipeline, plan: Plan) -> tuple[str, ...]:
    """The columns whose regression on the outcome is itself a curve, which matching would miss.

    An outcome of classes says too little for that to matter.
    """
    columns = len(analysis.layout.names)
    if task.outcome.classes or columns > min(MOST_BENT_COLUMNS, len(plan.matrix) / 5):
        return ()
    used = (t for t in plan.targets if t.coding.name in analysis.inputs and t.units is None)
    return tuple(target.coding.name for target in used if abs(target.skewness) > MARKED_SKEW)


def _run(
    plan: Plan, analysis: Analysis | None, copies: int, cycles: int, seed: int
) -> tuple[dict[Target, Ints], dict[str, tuple[str, Floats]]]:
    """Each target's codes by copy and row, and the mean of its imputed values by cycle and copy."""
    together = max(_CELLS_TOGETHER // plan.matrix.size, 1)
    teams = np.array_split(np.arange(copies), math.ceil(copies / together))
    randoms = np.random.default_rng(seed).spawn(len(teams))
    codes: dict[Target, Ints] = {t: np.tile(t.codes, (copies, 1)) for t in plan.targets}
    means = {t: np.empty((cycles, copies)) for t in plan.targets if len(t.missing)}

    def steps_of(team: Ints, random: Random) -> Iterator[None]:
        chains = Chains(plan, len(team), random, extrapolates=not analysis)
        for cycle, _ in enumerate(_cycles(chains, analysis, cycles)):
            for target in means:
                own = chains.codes[target][:, target.missing]
                values = own == 0 if target.coding.levels else target.values[own]
                means[target][cycle, team] = values.mean(axis=1)
            yield
        for target in plan.targets:
            codes[target][team] = chains.codes[target]

    with progress(len(teams) * cycles, "Imputing") as advance:
        in_step(list(map(steps_of, teams, randoms)), advance)
    return codes, {t.coding.name: (_traced(t), values) for t, values in means.items()}


def _traced(target: Target) -> str:
    levels = target.coding.levels
    return f"Share of {levels[target.values[0]]}" if levels else "Mean imputed"


def _cycles(chains: Chains, analysis: Analysis | None, cycles: int) -> Iterator[None]:
    for _ in range(_WARM_UP if analysis else cycles):
        for target in chains.plan.targets:
            chains.draw(target)
        yield
    if analysis:
        compatible = Compatible(analysis, chains)
        for _ in range(cycles - _WARM_UP):
            compatible.cycle()
            yield


def _completed(columns: Columns, codes: dict[Target, Ints]) -> Columns:
    copies = len(next(iter(codes.values())))
    stacked = columns.take(np.tile(np.arange(columns.n_rows), copies))
    filled = {}
    for target, own in codes.items():
        rows = np.flatnonzero(gaps(stacked[target.coding.name]))
        filled[target.coding.name] = target.completed(stacked, rows, own.ravel()[rows])
    return replace(stacked.replace(filled), gappy=frozenset())


def _methods(cycles: int, is_compatible: bool, is_clustered: bool) -> tuple[str, ...]:
    how = "numbers by predictive mean matching, and categories by logistic regression"
    if is_compatible:
        how = "from their distribution under the analysis model (substantive-model-compatible)"
    means = ", and their means in the cluster" * is_clustered
    return (
        f"Each incomplete variable was drawn given the outcome and the other variables{means}: "
        f"{how}.",
        f"Each chain ran for {plural(cycles, 'cycle')}.",
    )


def _note(missing: dict[str, int], used: Sequence[str], copies: int, is_compatible: bool) -> str:
    missing = {name: n for name, n in missing.items() if name in used}
    each = listing(f"{name} ({count(n)})" for name, n in missing.items())
    total = plural(sum(missing.values()), "missing value")
    if not copies:
        return f"Filled {total} by regression on the other predictors: {each}."
    way = ", compatibly with the model" * is_compatible
    return f"Imputed {total} {copies} times{way}: {each}."
