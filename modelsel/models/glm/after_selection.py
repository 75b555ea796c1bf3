"""Asks a fit's steps and learner how they chose its terms, and sets up the inference."""

from dataclasses import replace
from typing import NamedTuple, Protocol, cast, runtime_checkable

import numpy as np

from modelsel.arrays import Ints
from modelsel.core.fit import Fit
from modelsel.core.model import Estimate
from modelsel.core.procedure import Learner, Procedure
from modelsel.core.sample import Sample, prepare
from modelsel.formula import Layout
from modelsel.inference.after_selection.errors import Sampling
from modelsel.inference.after_selection.result import Rival
from modelsel.inference.after_selection.rivals import near_copies
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.inference.after_selection.selection import Candidates, Selection
from modelsel.inference.coefficients import Coefficients
from modelsel.models.glm.learner import LinearEstimate
from modelsel.prep.filters import Prune
from modelsel.prep.rescaling import Scale
from modelsel.prep.sklearn_steps import SklearnTransformer


@runtime_checkable
class Selects(Protocol):
    """A step or learner that chooses terms by looking at the outcome."""

    def selection_rule(
        self, candidates: Sample, estimate: Estimate, n: float
    ) -> Rule | Unreplayable | None:
        """How it chooses among all the `candidates`, in `n` rows. None if it has no choice."""


@runtime_checkable
class _Wraps(Protocol):
    """A learner that adjusts the model of another."""

    @property
    def learner(self) -> Learner: ...


class _Stages(NamedTuple):
    candidates: Sample
    rules: list[Rule | Unreplayable]


def selection_of(fit: Fit, coefficients: Coefficients, is_robust: bool) -> Selection | None:
    """For the `coefficients` that a fit prints. None if nothing chose its terms by the outcome."""
    origin = fit.origin
    if fit.study is None or not may_select(origin.procedure):
        return None
    sample, rules = _stages(origin, fit.nobs)
    layout, slots, response = fit.model.pipeline.layout, fit.model.slots, fit.sample.data.response
    kept = {sample.layout.labels[term] for rule in rules for term in rule.keep}
    if not rules or (origin is not fit and kept.issuperset(layout.labels)):
        return None
    counts = response.counts if response.is_counted else None
    return Selection(
        solution=cast(LinearEstimate, fit.model.estimate).solution,
        coefficients=coefficients,
        dfs=np.full(
            slots.size, coefficients.df if coefficients.dfs is None else coefficients.dfs, float
        ),
        terms=dict(zip(layout.labels, map(slots.of_columns, _columns(layout)), strict=True)),
        candidates=_candidates(fit, sample),
        n_columns=len(sample.layout.names) * slots.equations,
        rules=rules,
        sampling=Sampling(fit.nobs, is_robust, fit.sample.clusters, counts, response.copies),
        rivals=_rivals(sample, layout) if origin is fit else (),
    )


def may_select(procedure: Procedure) -> bool:
    """Whether it has a stage that chooses terms by the outcome."""
    return any(map(_reads_outcome, (*procedure.steps.on_sample, procedure.learner)))


def _reads_outcome(stage: object) -> bool:
    return isinstance(stage, Selects) or _foreign_rule(stage) is not None


def _foreign_rule(stage: object) -> Unreplayable | None:
    """For a stage that has no rule of its own, and yet is led by the outcome."""
    if isinstance(stage, _Wraps):
        return Unreplayable("shrunk") if _reads_outcome(stage.learner) else None
    if not isinstance(stage, SklearnTransformer):
        return None
    transformer = stage.transformer
    if hasattr(transformer, "get_support"):
        is_blind = type(transformer).__name__ == "VarianceThreshold"
        return None if is_blind else Unreplayable("foreign_selector")
    if transformer.__sklearn_tags__().target_tags.required:
        return Unreplayable("supervised_transform", only_picks_terms=False)
    return None


def _stages(fit: Fit, n: float) -> _Stages:
    """The sample that the first selecting stage saw, and the rules from there on."""
    steps = fit.procedure.steps
    stages = (*steps.on_sample, fit.procedure.learner)
    first, sample = list(map(_reads_outcome, stages)).index(True), fit.sample
    if first < len(steps.on_sample):
        earlier = replace(steps, on_sample=steps.on_sample[:first])
        sample = prepare(earlier, sample.task, None, fit.seed)
    rules: list[Rule | Unreplayable] = []
    for stage in stages[first:]:
        rule: Rule | Unreplayable | None = _foreign_rule(stage)
        if isinstance(stage, Selects) and _is_among(fit.sample.layout, sample.layout):
            rule = stage.selection_rule(sample, fit.model.estimate, n)
        elif isinstance(stage, Selects):
            rule = Unreplayable("mixed_columns", only_picks_terms=False)
        elif rule is None and rules and stage is not stages[-1] and not isinstance(stage, Scale):
            # Any step but these may mix the chosen columns, and so add up their biases.
            is_harmless = isinstance(stage, Prune) or bool(fit.sample.balancing)
            rule = Unreplayable("later_step", only_picks_terms=is_harmless)
        rules += [rule] if rule else []
    if rules and fit.sample.balancing:
        rules.insert(0, Unreplayable("balanced"))
    return _Stages(sample, rules)


def _is_among(layout: Layout, candidates: Layout) -> bool:
    return set(layout.labels) <= set(candidates.labels)


def _columns(layout: Layout) -> list[Ints]:
    return [np.arange(term.start, term.stop) for term in layout.terms]


def _candidates(fit: Fit, sample: Sample) -> Candidates | None:
    """None unless the model's columns are those of some candidates, or those rescaled."""
    layout, own, data = sample.layout, fit.model.pipeline.layout, sample.data
    if fit.origin.sample.balancing or not (sample.is_sliceable and _is_among(own, layout)):
        return None
    columns = layout.columns_of(own.labels)
    if len(columns) != len(own.names) or own.intercept != layout.intercept:
        return None
    if sample is not fit.sample and not np.array_equal(data.x[:, columns], fit.own_sample.data.x):
        if fit.origin is not fit:  # The rules may depend on the scale that the search saw.
            return None
        data = replace(data, x=data.x.copy())
        data.x[:, columns] = fit.own_sample.data.x
    chosen = tuple(np.unique(layout.owners[columns]).tolist())
    return Candidates(data, _columns(layout), layout.margins, chosen)


def _rivals(sample: Sample, own: Layout) -> tuple[Rival, ...]:
    """For each chosen term, its closest copy that is built on other columns of the data."""
    layout, found = sample.layout, dict[str, Rival]()
    if not _is_among(own, layout):
        return ()
    owners = layout.owners
    for column, other, correlation in near_copies(sample.data, layout.columns_of(own.labels)):
        term, rival = layout.terms[owners[column]], layout.terms[owners[other]]
        sources = [{name for part in t.parts for name in part.sources} for t in (term, rival)]
        if sources[0].isdisjoint(sources[1]):
            found.setdefault(term.label, Rival(term.label, rival.label, correlation))
    return tuple(found.values())
