"""Models to set beside a fit: of each predictor alone, and of the complete rows alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from modelsel.core.fit import Fit
from modelsel.core.sample import Steps
from modelsel.display.numbers import count
from modelsel.errors import ModelselError
from modelsel.formula import Columns
from modelsel.formula.expressions import sources
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.learner import GlmLearner


@dataclass(frozen=True, repr=False, eq=False)
class CrudeFit(LinearFit):
    """It is shown because its terms are `adjusted`'s, and so must allow for that one's search."""

    adjusted: Fit = field(kw_only=True)
    _internal = "adjusted"

    @property
    def origin(self) -> Fit:
        return self.adjusted


def predictor_groups(fit: Fit) -> list[tuple[str, ...]]:
    """The model's main effects. Those that read the same columns, as x and I(x^2), go together."""
    pipeline = fit.model.pipeline
    unused = set(pipeline.layout.labels).difference(fit.terms)
    groups: dict[frozenset[str], list[str]] = {}
    for term in pipeline.encoding.layout.terms:
        if len(term.parts) == 1 and term.label not in unused:
            groups.setdefault(frozenset(term.parts[0].sources), []).append(term.label)
    return [tuple(labels) for labels in groups.values()]


def crude_fits(fit: Fit, groups: Sequence[tuple[str, ...]]) -> Iterator[LinearFit]:
    """A fit for each group of terms. Imputed values are kept; steps on the design are not."""
    study, encoding = fit.require_study("crude=True"), fit.model.pipeline.encoding
    columns = fit.model.pipeline.prepared(study.task.columns)
    if imputed := study.task.imputed:
        completed = fit.model.pipeline.prepared(imputed.columns)
        imputed = replace(imputed, filling=imputed.filling.select(()))
    formula = encoding.formula
    encoding = replace(encoding, formula=replace(formula, intercept=not formula.is_conditional))
    learner = GlmLearner(firth=isinstance(fit, LinearFit) and fit.statistics.is_firth)
    for labels in groups:
        small = encoding.recode(labels)
        names = (*small.formula.predictors, *sources(*formula.strata))
        needed = {name: columns[name] for name in names}
        task = replace(
            study.task, encoding=small, columns=Columns.from_arrays(needed, columns.n_rows)
        )
        if imputed:
            copies = Columns.from_arrays({x: completed[x] for x in needed}, completed.n_rows)
            task = replace(task, imputed=replace(imputed, columns=copies))
        narrow = replace(study, formula=small.formula, steps=Steps(), task=task)
        own = LinearFit.trained(narrow, learner, fit.seed)
        yield CrudeFit(own.procedure, own.model, own.cohort, own.seed, narrow, adjusted=fit)


def complete_case_fit(fit: LinearFit) -> LinearFit:
    """The same terms, with the same knots and scales, in the rows that needed no imputation."""
    study, pipeline = fit.require_study("It"), fit.model.pipeline
    task, names = study.task, pipeline.encoding.formula.predictors
    if pipeline.matrix_maps:
        raise ModelselError("A preparation step changed the model's columns.")
    rows = task.rows[~task.usable_columns().missing(names)]
    if (seen := task.response.take(rows)).size <= fit.model.slots.size:
        raise ModelselError(f"Too few rows are complete: {count(seen.size)}.")
    task = replace(
        task,
        encoding=pipeline.encoding,
        columns=replace(pipeline, column_maps=pipeline.column_maps[1:]).prepared(task.columns),
        rows=rows,
        imputed=None,
    )
    lost, clusters = fit.nobs - seen.size, task.clusters_of(rows)
    sets, outdated = fit.kind.sets(seen), fit.kind.cautions(study.task.observed)
    other_notes = (note for note in fit.cohort.notes if note not in outdated)
    cohort = replace(
        fit.cohort,
        nobs=seen.size,
        n_incomplete=fit.cohort.n_incomplete + lost,
        class_sizes=fit.kind.class_sizes(seen),
        n_clusters=0 if clusters is None else int(clusters.max()) + 1,
        imputations=1,
        n_sets=0 if sets is None else len(np.unique(sets)),
        notes=(*other_notes, *fit.kind.cautions(seen)),
    )
    narrow = replace(study, formula=task.encoding.formula, steps=Steps(), task=task, cohort=cohort)
    return LinearFit.trained(narrow, GlmLearner(firth=fit.statistics.is_firth), fit.seed)
