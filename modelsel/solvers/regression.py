"""Maximum-likelihood fit of one generalised linear model."""

from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.errors import ModelselError
from modelsel.memory import require_memory
from modelsel.notes import Note
from modelsel.solvers import separation
from modelsel.solvers.basis import GLM_TOLERANCE, LM_TOLERANCE, Basis, conditioned_basis
from modelsel.solvers.blocks import blas_suited_to, by_rows, row_blocks, weighted_gram
from modelsel.solvers.counts import Counts
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods import LIKELIHOODS, FirthLikelihood, Likelihood, likelihood
from modelsel.solvers.mixed.fitting import GeneralisedMixed, LinearMixed
from modelsel.solvers.mixed.uncertainty import Uncertainty
from modelsel.solvers.newton import Optimum, inverse_root, newton
from modelsel.solvers.null_space import null_space, outside_span
from modelsel.solvers.observations import Observations
from modelsel.solvers.slots import Slots

MOST_COEFFICIENTS = 20_000
_PILOT_STRIDE = 16
_PILOT_ROWS_PER_COEFFICIENT = 100


@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted model. Vectors run over the intercept and then x's columns, class by class.

    `coef` is finite: 0 where `aliased`, and the last iterate where `limits` is not 0 (see
    `separation.limits`). `root @ root.T` is the covariance for a dispersion of 1. `family`
    carries any estimated theta. The columns of `null_space` are changes to one equation's
    coefficients that leave every training row's predictor as it is (see `null_space.py`).
    A mixed model's `family` carries its variances, and `uncertainty` how well they are known.
    """

    family: Family
    coef: Floats
    root: Floats
    aliased: Mask
    limits: Floats
    deviance: float
    iterations: int
    converged: bool
    null_space: Floats | None = None
    uncertainty: Uncertainty | None = None

    @property
    def rank(self) -> int:
        return int((~self.aliased).sum())

    @property
    def is_separated(self) -> bool:
        return bool((self.limits != 0).any())

    @property
    def is_quadratic(self) -> bool:
        """Whether the deviance is exactly what the covariance says, in every coefficient."""
        return self.family.is_linear and not self.aliased.any()

    def predictor(self, x: Floats, offset: Floats | None = None) -> Floats:
        """The linear predictor; for several classes, a column for each class but the first.

        It is missing for a row whose predictor would move along the `null_space`.
        """
        slots = self._slots(x)
        by_equation = by_rows(x, slots.slopes(self.coef).T) + slots.constants(self.coef)
        if self.null_space is not None:
            by_equation[outside_span(x, self.null_space)] = np.nan
        return self.family.predictor(by_equation, offset)

    def with_null_space(self, data: Observations) -> "Solution":
        """The same fit, knowing what these rows cannot estimate."""
        sets = LIKELIHOODS[self.family.name].compared_within(data.response)
        return replace(self, null_space=null_space(data, _tolerance(self.family), sets))

    def whiten(self, x: Floats) -> Floats:
        """Each row times `root`, by equation. Its length is the predictor's standard error."""
        return self._slots(x).times(x, self.root)

    def _slots(self, x: Floats) -> Slots:
        return self.family.slots(len(self.coef) > self.family.n_equations * x.shape[1], x.shape[1])


def pose(family: Family, data: Observations, *, firth: bool = False) -> tuple[Likelihood, Basis]:
    """The objective for these data, in a well-conditioned basis."""
    check_model_size(len(data), family.slots(data.intercept, data.x.shape[1]))
    sets = LIKELIHOODS[family.name].compared_within(data.response)
    basis = conditioned_basis(data, _tolerance(family), sets)
    return (FirthLikelihood if firth else likelihood)(family, data, basis.z), basis


def _tolerance(family: Family) -> float:
    return LM_TOLERANCE if family.without_groups.is_linear else GLM_TOLERANCE


def check_model_size(rows: int, slots: Slots) -> None:
    size = min(rows, slots.columns) * slots.equations
    if size > MOST_COEFFICIENTS:
        fact = f"The model has {size:,} coefficients, past the limit of {MOST_COEFFICIENTS:,}."
        raise ModelselError(Note(fact, "use fewer terms or classes, or ms.lasso."))
    # One copy of the design, and about six matrices with a row and column for each coefficient.
    needed = rows * slots.columns + 6 * size**2
    require_memory(needed, f"Fitting {size:,} coefficients to {rows:,} rows")


def minimise(objective: Likelihood, *starts: Floats, tolerance: float = 1e-15) -> Optimum:
    """Newton's method, stopping early where a separated fit drifts."""
    return newton(objective, *starts, tolerance=tolerance, drift_weight=objective.drift_weight)


def regress(family: Family, data: Observations, *, firth: bool = False) -> Solution:
    """Fit the model, estimating the negative binomial's theta unless it is given."""
    with blas_suited_to(data.x):
        return _regress_mixed(family, data) if family.random else _regress(family, data, firth)


def _optimum(objective: Likelihood, basis: Basis) -> tuple[Likelihood, Optimum, Floats]:
    """With any theta in the objective, and the limit of each coefficient that diverges."""
    if objective.family.estimates_theta:
        objective, optimum = _with_best_theta(objective)
    else:
        optimum = minimise(objective, *_starts(objective))
    limits = np.zeros(len(optimum.coef))
    if optimum.status != "converged" and objective.drift_weight and np.isfinite(optimum.deviance):
        limits = separation.limits(objective, optimum.coef, basis.to_design)
        if optimum.status == "drifting" and not (limits != 0).any():
            optimum = newton(objective, optimum.coef)
    return objective, optimum, limits


def _regress(family: Family, data: Observations, firth: bool) -> Solution:
    objective, basis = pose(family, data, firth=firth)
    objective, optimum, limits = _optimum(objective, basis)
    deviance, converged = optimum.deviance, optimum.status == "converged" or (limits != 0).any()
    converged = converged and not objective.is_on_edge(optimum.coef)
    if converged and firth:  # its optimum holds the penalised deviance
        mu = family.mean(objective.predictor(optimum.coef))
        deviance = family.deviance(data.y, mu, data.weights)
    to_design = basis.spread(family.slots(data.intercept, data.x.shape[1]))
    aliased, all_limits = np.count_nonzero(to_design, axis=1) == 0, np.zeros(len(to_design))
    all_limits[~aliased] = limits
    return Solution(
        family=objective.family,
        coef=to_design @ optimum.coef,
        root=_product(to_design, inverse_root(optimum.information)),
        aliased=aliased,
        limits=all_limits,
        deviance=max(deviance, 0.0),
        iterations=optimum.iterations,
        converged=bool(converged),
    )


def pose_mixed(
    family: Family, data: Observations
) -> tuple[LinearMixed | GeneralisedMixed, Basis, Floats]:
    """A mixed model in its basis, with the limits of coefficients, which groups do not change."""
    objective, basis = pose(family.without_groups, data)
    if family.has_dispersion:
        gram = weighted_gram(basis.z, data.weights) if basis.gram is None else basis.gram
        return LinearMixed(family, data, basis.z, gram), basis, np.zeros(len(basis.kept))
    _, optimum, limits = _optimum(objective, basis)
    drifts = bool((limits != 0).any())
    return GeneralisedMixed(family, data, basis.z, optimum.coef, drifts), basis, limits


def _regress_mixed(family: Family, data: Observations) -> Solution:
    """A linear model's estimates are REML's, but any deviance is that of maximum likelihood."""
    model, basis, own_limits = pose_mixed(family, data)
    if (optimum := model.optimum).status == "failed" or not (found := model.estimate()):
        raise ModelselError(
            f"The {family.model_name} did not converge, most often because the terms and the "
            "groups together predict the outcome perfectly: use fewer terms or random effects."
        )
    to_design = basis.spread(family.slots(data.intercept, data.x.shape[1]))
    aliased, limits = np.count_nonzero(to_design, axis=1) == 0, np.zeros(len(to_design))
    limits[~aliased] = own_limits
    # The restricted likelihood is the only one that depends on the columns' units.
    restricted = found.uncertainty.restricted - 2 * np.linalg.slogdet(basis.to_design)[1]
    whitener = to_design @ found.uncertainty.whitener
    return Solution(
        family=replace(family, random=found.variation),
        coef=to_design @ found.coef,
        root=to_design @ found.root,
        aliased=aliased,
        limits=limits,
        deviance=max(optimum.deviance, 0.0),
        iterations=optimum.iterations,
        converged=True,
        uncertainty=replace(found.uncertainty, whitener=whitener, restricted=float(restricted)),
    )


def diverging(family: Family, data: Observations, columns: Ints) -> Ints:
    """Those of `columns` that have no finite coefficient, in a model of them alone."""
    if not (family.can_diverge and len(columns)):
        return columns[:0]
    limits = regress(family, data.with_columns(columns)).limits
    return columns[family.slots(data.intercept, len(columns)).slopes(limits).any(axis=0)]


def _product(left: Floats, right: Floats) -> Floats:
    product = np.empty((len(left), right.shape[1]))
    for rows in row_blocks(*left.shape):
        product[rows] = left[rows] @ right
    return product


def _starts(objective: Likelihood) -> list[Floats]:
    """On tall data, the fit to a sixteenth of the rows saves most passes over all of them."""
    n, width = objective.z.shape
    if objective.family.is_linear:
        return [np.zeros(width)]
    if (
        objective.family.is_canonical
        and objective.data.response.stratum is None
        and n > _PILOT_STRIDE * _PILOT_ROWS_PER_COEFFICIENT * width > 0
    ):
        rows = slice(None, None, _PILOT_STRIDE)
        pilot = replace(
            objective, data=objective.data.take(rows), z=np.asfortranarray(objective.z[rows])
        )
        starts = _starts(pilot)
        optimum = minimise(pilot, *starts, tolerance=1e-8)
        if optimum.status == "converged" and objective.family.link in ("logit", "log"):
            return [optimum.coef, *starts]
    return objective.starts()


def _with_best_theta(objective: Likelihood) -> tuple[Likelihood, Optimum]:
    """Alternate between coefficients and theta, which are orthogonal and so settle quickly."""
    family, counts = objective.family, Counts(objective.data.y, objective.data.weights)
    theta, mean = counts.largest_theta, np.average(objective.data.y, weights=objective.data.weights)
    objective = replace(objective, family=replace(family, theta=theta))
    optimum = minimise(objective, *objective.starts())
    for _ in range(100):
        if not np.isfinite(optimum.deviance):
            break
        previous, theta = theta, counts.best_theta(family.mean(objective.predictor(optimum.coef)))
        # The variance moves by this share, which is small wherever theta is hard to pin down.
        if abs(np.log(theta / previous)) * mean / (mean + theta) < 1e-9:
            return objective, optimum
        objective = replace(objective, family=replace(family, theta=theta))
        optimum = minimise(objective, optimum.coef)
    return objective, replace(optimum, status="failed")


def theta_std_error(theta: float, y: Floats, mu: Floats, weights: Floats) -> float:
    """From the observed information for theta, as `MASS::theta.ml` reports it."""
    counts = Counts(y, weights)
    information = counts.information(theta, mu)
    return information**-0.5 if information > 0 and theta < counts.largest_theta else np.nan
