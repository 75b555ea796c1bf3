"""`lm`, `glm` and `cox`."""

from typing import Any

from modelsel.core.row_options import RowOptions
from modelsel.core.study import Study
from modelsel.core.updating import remembers_call
from modelsel.errors import checks_options, flag
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.learner import GlmLearner
from modelsel.prep.steps import as_steps
from modelsel.solvers.regression import check_model_size


@remembers_call
@checks_options("ms.lm", "family", "link", "firth", cure="It fits by least squares: use ms.glm.")
def lm(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    robust: str | None = None,
    subset: str | None = None,
    prepare: Any = (),
    seed: int = 0,
) -> LinearFit:
    """Fit a linear model by least squares, as R's `lm` does.

    The parameters are those of `glm`. A two-level outcome is coded 0 and 1.

    Returns
    -------
    LinearFit
        The model. It prints as a table of coefficients, and `tidy()` has them unrounded.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.lm("MaxHR ~ Age", ms.datasets.heart()).coef.round(3).to_dict()
    {'(Intercept)': 203.863, 'Age': -0.997}
    """
    rows = RowOptions(weights, weight_type, cluster, robust, subset)._asdict()
    return glm(formula, data, family="gaussian", event=event, prepare=prepare, seed=seed, **rows)


@remembers_call
@checks_options("ms.glm")
def glm(
    formula: str,
    data: Any,
    *,
    family: Any = None,
    link: str | None = None,
    event: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    robust: str | None = None,
    subset: str | None = None,
    firth: bool = False,
    prepare: Any = (),
    seed: int = 0,
) -> LinearFit:
    """Fit a generalised linear model: R's `glm`, `MASS::glm.nb`, `nnet::multinom` or `logistf`.

    Parameters
    ----------
    formula : str
        In R's dialect, such as ``"disease ~ Age + log(Albumin)"`` or ``"disease ~ ."``. A term such
        as ``(1 | patient)`` or ``(1 + week | patient)`` adds random effects, as in lme4.
    data : data frame
        Rows that lack a value which the model uses are dropped, and counted in the output.
    family : str or statsmodels family, optional
        "gaussian", "binomial", "poisson", "gamma", "inverse_gaussian", "quasibinomial",
        "quasipoisson", "negative_binomial", "multinomial" or "ordinal" (R's `polr`). With
        `strata(set)` in the formula, a binomial model is R's `clogit`. By default it is
        binomial for two values, multinomial for other text, otherwise gaussian.
    link : str, optional
        R's name for the link, such as "probit" or "log".
    event : optional
        The class to model. It is needed unless the values tell it, as 0/1 and died/survived do.
    weights : str or array, optional
        A weight for each row, or the name of their column.
    weight_type : {"frequency", "sampling", "precision"}, optional
        What unequal weights mean: a count of identical rows, an inverse probability as in
        `survey::svyglm`, or R's prior weight. The trials of shares need none.
    cluster : str, array or False, optional
        What ties rows together, such as a patient or a hospital. Every interval, test and fold
        then allows for it. By default, a column named for people whose values often repeat.
    robust : {"HC0", "HC1", "HC2", "HC3"}, optional
        Errors that allow for any variance, as `sandwich::vcovHC`; with clusters, `vcovCL`.
    subset : str, optional
        The rows to use, as a condition such as ``"age >= 18 & sex == 'f'"``.
    firth : bool
        Use Firth's penalised likelihood, which keeps a logistic model finite under separation.
    prepare : list of steps
        From `ms.prep`. They are replayed by `predict` and learned again in every resample.
    seed : int
        For steps that draw at random.

    Returns
    -------
    LinearFit
        The model. It prints as a table of effects, and `tidy()` has the coefficients unrounded.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ .", ms.datasets.liver())
    >>> fit.event, fit.nobs, round(fit.aic, 2)
    ('yes', 579, 589.94)
    """
    rows, steps = RowOptions(weights, weight_type, cluster, robust, subset), as_steps(prepare)
    study = Study.of(formula, data, rows, family=family, link=link, event=event, steps=steps)
    return _fitted(study, GlmLearner(firth=flag("firth", firth)), seed)


@remembers_call
@checks_options("ms.cox")
def cox(
    formula: str,
    data: Any,
    *,
    ties: str = "efron",
    event: Any = None,
    censored: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    robust: str | None = None,
    subset: str | None = None,
    prepare: Any = (),
    seed: int = 0,
) -> LinearFit:
    """Fit Cox's proportional hazards model, as `survival::coxph` does.

    Parameters
    ----------
    formula : str
        Such as ``"Surv(time, status) ~ age + strata(centre)"``. Rows that enter late, or whose
        predictors change with time, are ``Surv(start, stop, status)``.
    ties : {"efron", "breslow"}
        How to take events at the same time.
    event : optional
        The status that is the event. It is needed unless the values tell it, as 0/1 do. Any other
        cause competes: the hazards are then cause-specific, and predicted risks allow for it.
    censored : optional
        The status, or a list of them, that means no event, unless it is 0 or a word for that.
    data, weights, weight_type, cluster, robust, subset, prepare, seed
        As in `glm`.

    Returns
    -------
    LinearFit
        The model. It prints as a table of hazard ratios, and predicts the risk by a horizon.

    Examples
    --------
    >>> import modelsel as ms
    >>> cohort = ms.datasets.cirrhosis()
    >>> fit = ms.cox("Surv(days, status) ~ age + log(bilirubin)", cohort, event="death")
    >>> fit.coef.round(3).to_dict(), round(fit.concordance, 3)
    ({'age': 0.044, 'log(bilirubin)': 1.015}, 0.815)
    """
    rows, steps = RowOptions(weights, weight_type, cluster, robust, subset), as_steps(prepare)
    outcome = {"family": "cox", "event": event, "censored": censored, "ties": ties}
    return _fitted(Study.of(formula, data, rows, steps=steps, **outcome), GlmLearner(), seed)


def _fitted(study: Study, learner: GlmLearner, seed: int) -> LinearFit:
    task = study.task
    learner.check(task.outcome.family)
    if not study.steps.on_sample:  # or else a step may yet drop terms or rows
        layout = task.encoding.layout
        check_model_size(
            len(task.rows), task.outcome.family.slots(layout.intercept, len(layout.names))
        )
    return LinearFit.trained(study, learner, seed)
