"""What each kind of model says of a patient, as a program."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from modelsel.errors import ModelselError
from modelsel.inference.distributions import critical_value
from modelsel.interpretation.prediction_names import chance_of, risk_by, subject
from modelsel.models.glm.fit import LinearFit
from modelsel.models.learners.chow_liu import ChowLiuEstimate
from modelsel.reporting.calculator.over_groups import mean_over_groups
from modelsel.reporting.calculator.patient import LEVEL, Answer, Patient
from modelsel.reporting.calculator.program import joined, node, norm, unless
from modelsel.solvers.cumulative import tails


def answers(patient: Patient, horizons: Sequence[Any]) -> list[Answer]:
    fit = patient.fit
    if isinstance(fit.model.estimate, ChowLiuEstimate):
        return _by_trees(patient, fit.model.estimate)
    if fit.outcome.follow_up:
        each = (fit.at_horizon(horizon) for horizon in horizons)
        return [_risk(patient, own) for own in sorted(each, key=lambda own: own.horizon or 0)]
    if fit.cohort.n_sets:
        return [_odds_ratio(patient)]
    if fit.kind.has_many_classes:
        return list(_chances(patient))
    is_share = bool(fit.cohort.class_sizes or fit.outcome.classes or fit.kind.gives_risks)
    find = mean_over_groups if fit.model.mixed else _mean
    estimate, limits, one_value = find(patient, _has_normal_errors(patient))
    return [Answer(subject(fit), estimate, is_share, limits, one_value)]


def _has_normal_errors(patient: Patient) -> bool:
    with suppress(ModelselError):
        if (
            patient.errors
            and isinstance(patient.fit, LinearFit)
            and not patient.fit.outcome.classes
        ):
            patient.fit.statistics.require_normal_errors()
            return True
    return False


def _limits(patient: Patient, centre: Any, error: Any) -> tuple[Any, Any]:
    assert patient.errors
    reach = critical_value(LEVEL, patient.errors.df) * error
    return centre - reach, centre + reach


def _mean(patient: Patient, with_range: bool) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    eta, errors = patient.predictors[0], patient.errors
    if not errors:
        return patient.mean(eta), (), ()
    error = norm(patient.deviations[0])
    limits = patient.fit.outcome.family.limits_in_range(*_limits(patient, eta, error))
    one_value = _limits(patient, eta, np.sqrt(error**2 + errors.dispersion)) if with_range else ()
    return patient.mean(eta), tuple(map(patient.mean, limits)), one_value


def _odds_ratio(patient: Patient) -> Answer:
    """Matched sets give no risk, so a patient is set against a typical one."""
    fit, inputs = patient.fit, patient.fit.model.pipeline.inputs
    if not fit.spreads.keys() >= set(inputs):
        raise ModelselError("Matched sets give only odds ratios, and no typical row is known.")
    typical = pd.DataFrame({name: [fit.spreads[name].typical] for name in inputs})
    x = fit.model.pipeline.design(fit.new_columns(typical, inputs))[0]
    rise = patient.predictors[0] - fit.predict(typical, type="link").iloc[0]
    answer = Answer("Odds ratio against typical values", np.exp(rise), False)
    if not patient.errors:
        return answer
    error = norm(patient.deviations[0] - x[0] @ np.nan_to_num(patient.errors.root))
    return answer._replace(limits=tuple(map(np.exp, _limits(patient, rise, error))))


def _chances(patient: Patient) -> Iterator[Answer]:
    """With limits by the delta method, on each class's log odds against the rest."""
    fit, moves = patient.fit, patient.deviations if patient.errors else []
    if fit.kind.cuts:
        edges = np.array([-np.inf, *fit.model.cut_points(), np.inf])
        found = [tails(fit.outcome.family.link, cut - patient.predictors[0]) for cut in edges]
        chances = [low.up_to(high) for low, high in pairwise(found)]
        flows = [0, *(at.density * move for at, move in zip(found[1:], moves, strict=False)), 0]
        changes = [gained - lost for gained, lost in pairwise(flows)]
    else:
        shares = _softmax(joined([0, patient.predictors]))
        chances = [shares[at] for at in range(len(fit.outcome.classes))]
        mean = sum(chance * move for chance, move in zip(chances[1:], moves, strict=False))
        changes = [p * (move - mean) for p, move in zip(chances, [0, *moves], strict=False)]
    for at, chance in enumerate(chances):
        answer = Answer(_class_name(patient, at), chance, True)
        if patient.errors:
            error = norm(changes[at]) / (chance * (1 - chance))
            limits = _limits(patient, special.logit(chance), error)
            answer = answer._replace(limits=tuple(map(special.expit, limits)))
        yield answer


def _class_name(patient: Patient, at: int) -> str:
    return chance_of(patient.fit, patient.fit.outcome.classes[at])


def _softmax(scores: Any) -> Any:
    odds = np.exp(scores - scores[np.argmax(scores)])
    return odds / np.sum(odds)


def _risk(patient: Patient, fit: Any) -> Answer:
    hazards, horizon = fit.model.baseline, fit.require_horizon("A calculator")
    name, stratum = risk_by(fit, horizon), _stratum(patient)
    if len(hazards.coef) > 1:
        return Answer(name, _incidence(patient, horizon, stratum), True)
    total = node(hazards.totals(horizon))[stratum]
    answer = Answer(
        name, -np.expm1(-np.exp(patient.predictors[0] - hazards.centre[0]) * total), True
    )
    if not (patient.errors and (saved := fit.risk_errors) and saved["horizon"] == horizon):
        return answer
    root = np.where(patient.errors.aliased[:, None], 0, patient.errors.root)
    own = node(np.column_stack([saved["errors"][:, 0], saved["errors"][:, 1:] @ root]))[stratum]
    error = norm(joined([0, patient.deviations[0]]) + np.where(total == 0, 0, own / total))
    limits = _limits(patient, patient.predictors[0] - hazards.centre[0], error)
    return answer._replace(limits=tuple(-np.expm1(-np.exp(eta) * total) for eta in limits))


def _stratum(patient: Patient) -> Any:
    formula, follow_up = patient.fit.model.pipeline.encoding.formula, patient.fit.outcome.follow_up
    if not (formula.stratifier and follow_up):
        return 0
    category = patient.as_typed.category(formula.stratifier)
    codes = category.factor.codes_in(follow_up.strata, exactly=True)
    return node(np.where(codes < 0, np.nan, codes))[category.row]


def _incidence(patient: Patient, horizon: float, stratum: Any) -> Any:
    """Among competing causes. The page gets each step of the hazards, but not its time."""
    hazards, risks = patient.fit.model.baseline, []
    others = patient.times(hazards.coef[1:].T) + patient.offset
    relative = np.exp(joined([patient.predictors, others]) - hazards.centre)
    for at, end in enumerate(hazards.ends):
        steps = hazards.steps[:, hazards.until(at, horizon)]
        total = steps.T @ relative
        free = joined([1, np.cumprod(np.maximum(1 - total, 0))])
        gains = joined([steps[0] * relative[0] / np.maximum(total, 1), 0])
        risks.append(unless(np.isnan(relative[0]) | (horizon > end), np.sum(free * gains)))
    return joined(risks)[stratum]


def _by_trees(patient: Patient, estimate: ChowLiuEstimate) -> list[Answer]:
    """A blank field is at every level at once, which sums it out."""
    nodes, correction = estimate.nodes, patient.fit.model.correction
    owners = nodes.starts.searchsorted(np.arange(len(nodes.ramp)), "right") - 1
    spans = list(map(slice, np.cumsum(nodes.sizes) - nodes.sizes, np.cumsum(nodes.sizes)))
    evidence = []
    for at, span in enumerate(spans):
        value = np.sum(joined(patient.row[x] * nodes.ramp[x] for x in np.flatnonzero(owners == at)))
        evidence.append(1 - ((value < nodes.low[span]) | (value > nodes.high[span])))
    likelihoods = []
    for tree in estimate.trees:
        below = list(evidence)
        for at in tree.order[:0:-1]:
            above = tree.parents[at]
            below[above] = below[above] * (tree.table[: nodes.sizes[above], spans[at]] @ below[at])
        likelihoods.append(np.sum(tree.table[0, spans[0]] * below[0]))
    joint = joined(likelihoods) * estimate.shares * np.exp(correction.shift if correction else 0)
    shown = range(int(estimate.is_binary), len(estimate.trees))
    return [Answer(_class_name(patient, at), joint[at] / np.sum(joint), True) for at in shown]
