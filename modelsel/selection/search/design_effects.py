"""How many times too much a deviance credits a candidate, in clustered, sampled or imputed rows."""

from dataclasses import replace

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.sample import Sample
from modelsel.inference.sandwich import design_effects, robust_covariance
from modelsel.solvers import criteria
from modelsel.solvers.imputation.pooled import between_scores
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.regression import Solution, regress
from modelsel.solvers.slots import Slots

_LEAST = 0.01  # keeps a term that happens to have almost no robust variance from entering free
_ENOUGH_COPIES = 5


def candidates_design_effects(sample: Sample) -> Floats:
    """That of the way the rows were drawn, plus that of any imputation."""
    sample, drawn = sample.unbalanced(), np.ones(len(sample.layout.terms))
    if sample.task.has_design_effects:
        drawn = np.mean([_of_drawing(each) for each in sample.each_copy()[:_ENOUGH_COPIES]], axis=0)
    return drawn + _of_imputing(sample) if sample.copies > 1 else drawn


def _of_drawing(sample: Sample) -> Floats:
    """From the model with every candidate or, where that cannot say, from each term alone."""
    effects = _in_full_model(sample)
    if np.isnan(effects).any():
        effects = np.where(np.isnan(effects), _alone(sample), effects)
    return np.maximum(np.nan_to_num(effects, nan=1.0), _LEAST)


def _of_imputing(sample: Sample) -> Floats:
    """The variance between imputations over that within one, from the same two sources."""
    data = sample.data
    if fitted := _full_model(sample):
        full, dispersion = fitted
        scores = likelihood(full.family, data).row_scores(full.coef) @ full.root
        root = full.root @ between_scores(scores, sample.copies).T
        return np.nan_to_num(_by_term(sample, full, root) / dispersion)
    scores, slots = _null_scores(sample)
    between = np.square(between_scores(scores, sample.copies)).sum(axis=0)
    return np.nan_to_num(_ratio(sample, slots, between, scores))


def _full_model(sample: Sample) -> tuple[Solution, float] | None:
    """With its dispersion, if there are rows enough to trust it."""
    data = sample.data
    if 2 * data.x.shape[1] > data.response.size:
        return None
    full = regress(sample.family, data)
    if not full.converged or full.is_separated:
        return None
    eta = full.predictor(data.x, data.offset)
    return full, criteria.dispersion(full.family, data, eta, full.rank)


def _in_full_model(sample: Sample) -> Floats:
    if not (fitted := _full_model(sample)):
        return np.full(len(sample.layout.terms), np.nan)
    (full, dispersion), has_leverage = fitted, "diagnostics" in sample.task.kind.supports
    # A jackknife in every resample would cost many times the search.
    name = None if has_leverage or sample.clusters is None else "HC1"
    robust = robust_covariance(
        full,
        sample.data,
        dispersion,
        name=name,
        clusters=sample.clusters,
        has_leverage=has_leverage,
    )
    return _by_term(sample, full, robust.root) / dispersion


def _by_term(sample: Sample, full: Solution, root: Floats) -> Floats:
    """A covariance as a multiple of the model's own."""
    data, terms = sample.data, sample.layout.terms
    slots, effects = full.family.slots(data.intercept, data.x.shape[1]), np.full(len(terms), np.nan)
    for at, term in enumerate(terms):
        own = slots.of_columns(np.arange(term.start, term.stop))
        if len(own := own[~full.aliased[own]]):
            effects[at] = design_effects(full.root[own], root[own]).mean()
    return effects


def _null_scores(sample: Sample) -> tuple[Floats, Slots]:
    """Each row's score for every candidate, in the model with no terms."""
    data = sample.data
    null = regress(sample.family, data.with_columns(slice(0, 0)))
    centred = replace(data, x=data.x - data.intercept * np.average(data.x, 0, data.weights))
    objective = likelihood(null.family, centred)
    slots, coef = objective.slots, np.zeros(objective.slots.size)
    slots.leads(coef)[:] = null.coef.reshape(slots.equations, -1)
    return objective.row_scores(coef), slots


def _alone(sample: Sample) -> Floats:
    (scores, slots), clusters = _null_scores(sample), sample.clusters
    units = scores
    if clusters is not None:
        units = np.column_stack([np.bincount(clusters, column) for column in scores.T])
    return _ratio(sample, slots, np.square(units).sum(axis=0) / (1 - 1 / len(units)), scores)


def _ratio(sample: Sample, slots: Slots, variances: Floats, scores: Floats) -> Floats:
    """For each term, its score's `variances` over those that simple rows would give."""
    response, owners = sample.data.response, sample.layout.owners
    simple = 1 / (response.counts if response.weight_type != "sampling" else response.weights)
    actual, usual = (slots.slopes(each).sum(axis=0) for each in (variances, simple @ scores**2))
    with np.errstate(invalid="ignore"):
        return np.bincount(owners, actual) / np.bincount(owners, usual)
