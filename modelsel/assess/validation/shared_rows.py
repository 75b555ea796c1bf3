"""The rows on which several fits are resampled together, and the groups that stay whole."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modelsel.arrays import Ints
from modelsel.assess.judging.groups import Groups, joined, own_clusters
from modelsel.core.fit import Fit
from modelsel.core.task import Task
from modelsel.errors import listing


def common_rows(each: Sequence[Ints]) -> Ints:
    """By counting, since NumPy's set functions hash each row, which takes a second a million."""
    size = max(rows.max(initial=0) for rows in each) + 1
    return np.flatnonzero(np.all([np.bincount(rows, minlength=size) for rows in each], axis=0))


def shared_tasks(
    fits: Sequence[Fit], groups: Any, purpose: str
) -> tuple[list[Task], Groups | None]:
    """Each fit's task, cut down to the rows that all can use, and those rows' groups."""
    studies = [fit.require_study(purpose) for fit in fits]
    rows = common_rows([study.task.rows for study in studies])
    if groups is None:
        found = joined_groups([own for fit in fits if (own := _default_groups(fit, rows))])
    else:
        studies[0].grouped(groups)  # refuses a gap
        found = Groups.of(groups, studies[0].per_row("groups", groups).iloc[rows])
    codes = None
    if found:
        codes = np.full(len(studies[0].frame), -1, dtype=np.intp)
        codes[rows] = found.codes
    return [replace(study.task, rows=rows, groups=codes, imputed=None) for study in studies], found


def _default_groups(fit: Fit, rows: Ints) -> Groups | None:
    if clusters := own_clusters(fit):
        kept, codes = np.unique(clusters.codes[rows], return_inverse=True)
        labels = tuple(clusters.labels[at] for at in kept if at < len(clusters.labels))
        return replace(clusters, codes=codes, labels=labels)
    study = fit.require_study()
    if (tied := study.grouped().groups) is None:
        return None
    strays = "copied records" if study.task.groups is None else "each person's records"
    strays = "matched sets" if fit.cohort.n_sets else strays
    return Groups(joined([tied[rows]]), strays=strays)


def joined_groups(found: Sequence[Groups]) -> Groups | None:
    """Groups that split those of no fit."""
    if not found:
        return None
    codes = joined([each.codes for each in found])
    for each in sorted(found, key=lambda each: bool(each.strays)):
        if each.count() == codes.max() + 1:
            return each
    if all(each.strays for each in found):
        return Groups(codes, strays=listing(dict.fromkeys(each.strays for each in found)))
    return Groups(codes, listing(dict.fromkeys(each.name for each in found if each.name)))
