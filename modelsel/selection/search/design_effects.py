"""How many times too much a deviance credits each candidate, among clustered or sampled rows."""

from dataclasses import replace

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.sample import Sample
from modelsel.inference.sandwich import design_effects, robust_covariance
from modelsel.solvers import criteria
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.regression import regress

_LEAST = 0.01  # keeps a term that happens to have almost no robust variance from entering free


def candidates_design_effects(sample: Sample) -> Floats:
    """From the model with every candidate or, where that cannot say, from each term alone."""
    sample = sample.unbalanced()
    effects = _in_full_model(sample)
    if np.isnan(effects).any():
        effects = np.where(np.isnan(effects), _alone(sample), effects)
    return np.maximum(np.nan_to_num(effects, nan=1.0), _LEAST)


def _in_full_model(sample: Sample) -> Floats:
    data, terms = sample.data, sample.layout.terms
    effects = np.full(len(terms), np.nan)
    if 2 * data.x.shape[1] > data.response.size:
        return effects
    full, has_leverage = regress(sample.family, data), "diagnostics" in sample.task.kind.supports
    if not full.converged or full.is_separated:
        return effects
    dispersion = criteria.dispersion(
        full.family, data, full.predictor(data.x, data.offset), full.rank
    )
    # A jackknife in every resample would cost many times the search.
    name = None if has_leverage or sample.clusters is None else "HC1"
    root = robust_covariance(
        full, data, dispersion, name=name, clusters=sample.clusters, has_leverage=has_leverage
    ).root
    slots = full.family.slots(data.intercept, data.x.shape[1])
    for at, term in enumerate(terms):
        own = slots.of_columns(np.arange(term.start, term.stop))
        if len(own := own[~full.aliased[own]]):
            effects[at] = design_effects(full.root[own], root[own]).mean() / dispersion
    return effects


def _alone(sample: Sample) -> Floats:
    """The variance of each term's score in the model with no terms, over that of simple rows."""
    data, layout, clusters = sample.data, sample.layout, sample.clusters
    null = regress(sample.family, data.with_columns(slice(0, 0)))
    centred = replace(data, x=data.x - data.intercept * np.average(data.x, 0, data.weights))
    objective = likelihood(null.family, centred)
    slots, coef = objective.slots, np.zeros(objective.slots.size)
    slots.by_equation(coef)[:, : int(data.intercept)] = null.coef.reshape(slots.equations, -1)
    scores = objective.row_scores(coef)
    simple = 1 / (data.response.counts if data.response.weight_type != "sampling" else data.weights)
    usual = slots.slopes(simple @ scores**2).sum(axis=0)
    if clusters is not None:
        scores = np.column_stack([np.bincount(clusters, column) for column in scores.T])
    actual = slots.slopes(np.square(scores).sum(axis=0)).sum(axis=0) / (1 - 1 / len(scores))
    with np.errstate(invalid="ignore"):
        return np.bincount(layout.owners, actual) / np.bincount(layout.owners, usual)
