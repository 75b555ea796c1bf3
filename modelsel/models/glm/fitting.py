"""`lm` and `glm`."""

from typing import Any

from modelsel.core.study import Study
from modelsel.errors import checks_options, flag
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.learner import GlmLearner
from modelsel.prep.steps import as_steps
from modelsel.solvers.regression import check_model_size


@checks_options("ms.lm", "family", "link", "firth", cure="It fits by least squares: use ms.glm.")
def lm(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    weights: Any = None,
    prepare: Any = (),
    seed: int = 0,
) -> LinearFit:
    """Fit a linear model by least squares, as R's `lm` does.

    The parameters are those of `glm`. A two-level outcome is coded 0 and 1.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.lm("MaxHR ~ Age", ms.datasets.heart()).coef.round(3).to_dict()
    {'(Intercept)': 203.863, 'Age': -0.997}
    """
    return glm(
        formula, data, family="gaussian", event=event, weights=weights, prepare=prepare, seed=seed
    )


@checks_options("ms.glm")
def glm(
    formula: str,
    data: Any,
    *,
    family: Any = None,
    link: str | None = None,
    event: Any = None,
    weights: Any = None,
    firth: bool = False,
    prepare: Any = (),
    seed: int = 0,
) -> LinearFit:
    """Fit a generalised linear model: R's `glm`, `MASS::glm.nb`, `nnet::multinom` or `logistf`.

    Parameters
    ----------
    formula : str
        In R's dialect, such as ``"disease ~ Age + log(Albumin)"`` or ``"disease ~ ."``.
    data : data frame
        Rows that lack a value which the model uses are dropped, and counted in the output.
    family : str or statsmodels family, optional
        "gaussian", "binomial", "poisson", "gamma", "inverse_gaussian", "quasibinomial",
        "quasipoisson", "negative_binomial" or "multinomial". By default it follows the outcome:
        binomial for two values, multinomial for other text, otherwise gaussian.
    link : str, optional
        R's name for the link, such as "probit" or "log".
    event : optional
        The class to model. By default True, 1, "yes", "case", "dead" or "positive", or else
        the second level.
    weights : str or array, optional
        R's prior weights, or the name of the column that holds them.
    firth : bool
        Use Firth's penalised likelihood, which keeps a logistic model finite under separation.
    prepare : list of steps
        From `ms.prep`. They are replayed by `predict` and learned again in every resample.
    seed : int
        For steps that draw at random.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ .", ms.datasets.liver())
    >>> fit.event, fit.nobs, round(fit.aic, 2)
    ('yes', 579, 589.94)
    """
    options = {"family": family, "link": link, "event": event, "weights": weights}
    study = Study.of(formula, data, steps=as_steps(prepare), **options)
    task, learner = study.task, GlmLearner(firth=flag("firth", firth))
    learner.check(task.outcome.family)
    if not study.steps.on_sample:  # or else a step may yet drop terms or rows
        layout = task.encoding.layout
        check_model_size(
            len(task.rows), task.outcome.family.slots(layout.intercept, len(layout.names))
        )
    return LinearFit.trained(study, learner, seed)
