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
_AUC = ("pROC", "scikit-learn")
_PARTS = {
    "models": [
        ("glm-tall", "Logistic glm", "glm", "binomial", 1_000_000, 20, 5, _GLM),
        ("glm-small", "Logistic glm", "glm", "binomial", 600, 10, 1.2, _GLM),
        ("slopes", "Average slopes", "slopes", "binomial", 100_000, 20, 10, ("statsmodels",)),
        ("ordinal", "Ordinal, five levels", "ordinal", "ordinal", 200_000, 20, 4, ("rms",)),
        ("cox-tall", "Cox", "cox", "cox", 500_000, 20, 4, _SURVIVAL),
        ("kaplan-meier", "Kaplan-Meier", "curve", "cox", 1_000_000, 1, 2, _SURVIVAL),
        ("auc", "AUC with DeLong's interval", "auc", "binomial", 2_000_000, 1, 6, _AUC),
    ],
    "mixed": [
        ("mixed-linear", "Linear, groups of 40", "mixed", "gaussian", 200_000, 10, 2, _LMER, 40),
        ("mixed-small", "Linear, groups of 40", "mixed", "gaussian", 4000, 10, 1, _LMER, 40),
        ("mixed-logistic", "Logistic, of 100", "mixed", "binomial", 50_000, 10, 2, _GLMER, 100),
    ],
    "searches": [
        ("forward-linear", "Forward, linear", "forward", "gaussian", 100_000, 100, 20, ("leaps",)),
        ("forward-logistic", "Forward AIC, logistic", "step", "binomial", 10_000, 40, 120, ("R",)),
        ("cox-forward", "Forward AIC, Cox", "step", "cox", 5000, 30, 40, ("survival",)),
        ("every-size", "Best of every size", "exhaustive", "gaussian", 1000, 40, 100, ("leaps",)),
        ("best-aic", "Exhaustive AIC, logistic", "best_aic", "binomial", 1000, 20, 8, ("R",)),
        ("bootstrap", "200 bootstraps, logistic", "bootstrap", "binomial", 1000, 20, 6, ("rms",)),
        ("cox-bootstrap", "200 bootstraps, Cox", "bootstrap", "cox", 1000, 15, 2, ("rms",)),
    ],
    "lassos": [
        ("lasso-small", "Logistic", "lasso", "binomial", 600, 10, 8, _LASSO),
        ("lasso-logistic-tall", "Logistic", "lasso", "binomial", 50_000, 100, 12, _LASSO),
        ("lasso-linear-tall", "Linear", "lasso", "gaussian", 100_000, 200, 20, _LINEAR_LASSO),
        ("lasso-classes", "Three classes", "lasso", "multinomial", 2000, 20, 20, _LASSO),
        ("cox-lasso-tall", "Cox", "lasso", "cox", 5000, 100, 3, _COX_LASSO),
    ],
    "wide": [
        ("lasso-logistic-wide", "Logistic", "lasso", "binomial", 300, 10_000, 7, _LASSO),
        ("lasso-linear-wide", "Linear", "lasso", "gaussian", 500, 5000, 5, _LINEAR_LASSO),
        ("cox-lasso-wide", "Cox, to a tenth", "lasso", "cox", 300, 5000, 3, _COX_LASSO),
    ],
}
PARTS = {part: [Workload(*row) for row in rows] for part, rows in _PARTS.items()}
WORKLOADS = [workload for part in PARTS.values() for workload in part]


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
