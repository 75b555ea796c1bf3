"""The groups of a mixed model among a study's rows, and what such a model cannot be asked."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.core.grouping import Grouping
from modelsel.core.row_options import RowOptions
from modelsel.core.sample import Steps
from modelsel.core.task import Task
from modelsel.display.numbers import plural
from modelsel.errors import ModelselError
from modelsel.formula.terms import RandomPart
from modelsel.solvers.basis import LM_TOLERANCE, conditioned_basis
from modelsel.solvers.observations import Observations

MOST_EFFECTS = 6  # of one group, which have 21 variances and covariances


def check_options(random: RandomPart, options: RowOptions, steps: Steps) -> None:
    if options.weight_type == "sampling":
        raise ModelselError(
            "Random effects need sampling weights at two levels, which one column cannot give: "
            f"leave out {random.text}, and give cluster={random.group!r}."
        )
    if steps.fills_gaps:
        raise ModelselError(
            "Imputation would ignore the groups, and so bias a model with random effects: leave "
            "the step out. Rows that lack only the outcome need none."
        )
    if steps.on_columns and random.formula.terms:
        raise ModelselError(
            "A step that changes columns would leave the random slopes behind: leave it out, and "
            "write cut() in the formula."
        )


def with_groups(task: Task, labels: pd.Series) -> Task:
    """The task of a mixed model, whose folds keep its groups whole."""
    random, rows, size = task.encoding.formula.random, task.rows, len(labels)
    assert random
    varying = task.encoding.varying(task.usable_columns())
    family = task.outcome.family.with_random(varying.shape[1])
    used = slice(None) if len(rows) == size else rows
    codes, distinct = pd.factorize(labels.iloc[used])
    seen = replace(task.response.take(used), group=codes.astype(float), varying=varying)
    _check_varying(random, Observations(varying, seen, np.zeros(len(rows)), intercept=False))
    if len(distinct) < 2:
        raise ModelselError(
            f"{random.group} has one value in the rows used, so nothing varies between groups: "
            f"leave out {random.text}."
        )
    if not task.kind.can_overdisperse and seen.size <= len(distinct) * varying.shape[1]:
        cure = "use fewer random effects" if random.formula.terms else "leave it out"
        raise ModelselError(
            f"{random.text} has {plural(len(distinct) * varying.shape[1], 'effect')} for "
            f"{plural(seen.size, 'row')}, too many to tell from the rows' own variation: {cure}."
        )
    groups = np.full(size, -1, dtype=np.intp)
    groups[used] = codes
    outcome = replace(task.outcome, family=family)
    return replace(task, outcome=outcome, response=seen.spread(rows, size), groups=groups)


def check_people(task: Task, people: Grouping) -> None:
    """Ask, if the rows repeat people who are not the groups. Both codes run in order of rows."""
    random, codes = task.encoding.formula.random, people.clusters
    if random and codes is not None and (codes != task.groups).any():
        raise ModelselError(
            f"{people.name} repeats too, which {random.text} does not allow for: group by "
            f"{people.name}, and enter {random.group} as a factor. If the rows of one "
            f"{people.name} are independent, give cluster=False."
        )


def _check_varying(random: RandomPart, data: Observations) -> None:
    if not 0 < (width := data.x.shape[1]) <= MOST_EFFECTS:
        raise ModelselError(
            f"{random.text} gives each group {plural(width, 'effect')}, and a model can have "
            f"1 to {MOST_EFFECTS}: write (1 | {random.group}), with any slopes that matter most."
        )
    if width > 1 and len(conditioned_basis(data, LM_TOLERANCE).kept) < width:
        raise ModelselError(f"Some columns of {random.text} determine the others: leave one out.")


def spelt_labels(labels: Any) -> tuple[str, ...]:
    """One spelling for a group, whether it arrives as 7, 7.0 or "7". No digit is lost."""

    def spelt(value: Any) -> str:
        is_whole = isinstance(value, Integral) or (isinstance(value, Real) and value % 1 == 0)
        return str(int(value)) if is_whole and not isinstance(value, bool) else str(value)

    return tuple(map(spelt, labels.tolist()))


def positions_among(known: tuple[str, ...], labels: pd.Series) -> Ints:
    """Each row's group, or -1 for one that is new or missing."""
    codes, distinct = pd.factorize(labels)
    place = dict(zip(known, range(len(known)), strict=True))
    return np.array([*(place.get(label, -1) for label in spelt_labels(distinct)), -1])[codes]
