"""What is timed, and the inputs that every side reads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

FOLDS = 10


@dataclass(frozen=True)
class Workload:
    """`job` names the function on each side. The first peer supplies the answer to match."""

    name: str
    title: str
    job: str
    family: str
    rows: int
    columns: int
    target: float
    peers: tuple[str, ...]
    group_size: int = 0  # Row i is in group i modulo their number.


_GLM = ("R", "fastglm", "glum", "statsmodels")
_LASSO = ("glmnet", "adelie")
_LINEAR_LASSO = (*_LASSO, "scikit-learn")
_SURVIVAL = ("survival", "lifelines")
_COX_LASSO = (*_LASSO, "scikit-survival")
_LMER = ("lme4", "lme-python", "mixedlm-rs", "gpboost")
_GLMER = ("lme4", "gpboost")
WORKLOADS = tuple(
    Workload(*row)
    for row in [
        ("glm-tall", "Logistic glm", "glm", "binomial", 1_000_000, 20, 2, _GLM),
        ("glm-small", "Logistic glm", "glm", "binomial", 600, 10, 1, ("R", *_GLM[2:])),
        ("mixed-linear", "Linear, (1 \\| g)", "mixed", "gaussian", 200_000, 10, 2, _LMER, 40),
        ("mixed-logistic", "Logistic, (1 \\| g)", "mixed", "binomial", 50_000, 10, 2, _GLMER, 100),
        (
            "forward-linear",
            "Forward path, linear",
            "forward",
            "gaussian",
            100_000,
            100,
            8,
            ("leaps",),
        ),
        ("forward-logistic", "Forward AIC, logistic", "step", "binomial", 10_000, 40, 30, ("R",)),
        (
            "exhaustive-linear",
            "Exhaustive, linear",
            "exhaustive",
            "gaussian",
            1000,
            40,
            100,
            ("leaps",),
        ),
        (
            "exhaustive-logistic",
            "Exhaustive AIC, logistic",
            "best_aic",
            "binomial",
            1000,
            20,
            1,
            ("R",),
        ),
        ("lasso-small", "CV lasso, logistic", "lasso", "binomial", 600, 10, 3, _LASSO),
        (
            "lasso-linear-tall",
            "CV lasso, linear",
            "lasso",
            "gaussian",
            100_000,
            200,
            5,
            _LINEAR_LASSO,
        ),
        ("lasso-logistic-tall", "CV lasso, logistic", "lasso", "binomial", 50_000, 100, 6, _LASSO),
        ("lasso-linear-wide", "CV lasso, linear", "lasso", "gaussian", 500, 5000, 2, _LINEAR_LASSO),
        ("lasso-logistic-wide", "CV lasso, logistic", "lasso", "binomial", 300, 10_000, 2, _LASSO),
        ("lasso-classes", "CV lasso, three classes", "lasso", "multinomial", 2000, 20, 3, _LASSO),
        (
            "auc",
            "AUC with DeLong interval",
            "auc",
            "binomial",
            2_000_000,
            1,
            2,
            ("pROC", "scikit-learn"),
        ),
        (
            "slopes",
            "Logistic glm and its average slopes",
            "slopes",
            "binomial",
            100_000,
            20,
            10,
            ("statsmodels",),
        ),
        (
            "bootstrap",
            "200 bootstraps of backward AIC",
            "bootstrap",
            "binomial",
            1000,
            20,
            2,
            ("rms",),
        ),
        ("cox-tall", "Cox with errors", "cox", "cox", 500_000, 20, 4, _SURVIVAL),
        ("cox-forward", "Forward AIC, Cox", "step", "cox", 5000, 30, 40, ("survival",)),
        ("cox-lasso-tall", "CV lasso, Cox", "lasso", "cox", 5000, 100, 3, _COX_LASSO),
        ("cox-lasso-wide", "CV lasso, Cox, to a tenth", "lasso", "cox", 300, 5000, 3, _COX_LASSO),
        ("cox-bootstrap", "200 bootstraps, Cox", "bootstrap", "cox", 1000, 15, 2, ("rms",)),
        ("ordinal", "Ordinal, five levels", "ordinal", "ordinal", 200_000, 20, 4, ("rms",)),
        ("kaplan-meier", "Kaplan-Meier", "curve", "cox", 1_000_000, 1, 2, _SURVIVAL),
    ]
)


def simulate(
    workload: Workload, seed: int, correlation: float, signal: float, factors: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Autoregressive Gaussian predictors, of which up to 20 carry effects of ±0.85^k."""
    rng = np.random.default_rng(seed)
    n, p = workload.rows, workload.columns
    x = np.asfortranarray(rng.standard_normal((p, n)).T)
    for j in range(1, p):
        x[:, j] = correlation * x[:, j - 1] + np.sqrt(1 - correlation**2) * x[:, j]
    if factors:
        x[:, 4::5] = x[:, 4::5] > 0.5

    def predictor() -> np.ndarray:
        count = max(min(20, p // 3), 1)
        effects = signal * rng.choice([-1, 1], count) * 0.85 ** np.arange(count)
        fixed = x[:, rng.choice(p, count, replace=False)] @ effects
        groups = workload.group_size and n // workload.group_size
        return fixed + np.resize(rng.standard_normal(groups), n) if groups else fixed

    if workload.family == "gaussian":
        return x, predictor() + 1.5 * rng.standard_normal(n)
    if workload.family == "ordinal":
        return x, np.searchsorted([-2, -0.6, 0.6, 2], predictor() + rng.logistic(size=n)) * 1.0
    if workload.family == "cox":  # Whole days, censored uniformly. A censored one is negative.
        days = np.ceil(1000 * rng.exponential(size=n) * np.exp(-predictor() / 2))
        ends = np.ceil(rng.uniform(0, 3000, n))
        return x, np.where(days <= ends, days, -ends)
    classes = 3 if workload.family == "multinomial" else 2
    utilities = np.column_stack([np.zeros(n), *(predictor() for _ in range(classes - 1))])
    return x, (utilities + rng.gumbel(size=(n, classes))).argmax(axis=1).astype(float)


def write_inputs(folder: Path, x: np.ndarray, y: np.ndarray) -> None:
    """As raw doubles, column after column, which R and NumPy both read exactly."""
    x.T.tofile(folder / "x.bin")
    y.tofile(folder / "y.bin")
