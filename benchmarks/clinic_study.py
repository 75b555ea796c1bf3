"""Does shrinking mend calibration, and does the observed/expected interval cover?

    python benchmarks/clinic_study.py [--studies 100] [--cohorts 2000]

Prints the tables of docs/updating.md. Predictors are independent and Gaussian, and half of them
have equal effects. Each small study's model is judged on 20,000 new rows.
"""

import argparse
import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import modelsel as ms


class Setting(NamedTuple):
    outcome: str
    rows: int
    columns: int
    spread: float  # of the true linear predictor
    searched: bool = False


SETTINGS = {
    "Logistic, 150 rows, 10 terms": Setting("event", 150, 10, 1.2),
    "Logistic, 200 rows, forward among 20": Setting("event", 200, 20, 1.2, searched=True),
    "Linear, 60 rows, 12 terms": Setting("measurement", 60, 12, 0.8),
    "Cox, 100 rows, 10 terms": Setting("time", 100, 10, 0.8),
}
LEFT = {"event": "event", "measurement": "measurement", "time": "Surv(time, status)"}


def cohort(random: np.random.Generator, setting: Setting, rows: int) -> pd.DataFrame:
    x = random.normal(size=(rows, setting.columns))
    real = setting.columns // 2
    eta = x[:, :real].sum(axis=1) * setting.spread / np.sqrt(real)
    time, lost = random.exponential(np.exp(-eta)), random.uniform(0, 3, rows)
    return (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(
            event=(random.random(rows) < special.expit(eta - 1)).astype(int),
            measurement=eta + random.normal(size=rows),
            time=np.minimum(time, lost),
            status=(time < lost).astype(int),
        )
    )


def shrinking(name: str, studies: int) -> str:
    setting, random = SETTINGS[name], np.random.default_rng(zlib.crc32(name.encode()))
    formula = f"{LEFT[setting.outcome]} ~ {' + '.join(f'x{k}' for k in range(setting.columns))}"
    new, slopes = cohort(random, setting, 20_000), []
    for _ in range(studies):
        fit = (ms.step if setting.searched else ms.glm)(
            formula, cohort(random, setting, setting.rows)
        )
        slope = ms.validate(fit, data=new).estimates["slope"].estimate
        factors = (ms.shrink(fit, method=how, n_jobs=1).factor for how in ("bootstrap", "cv"))
        # Multiplying every slope by a factor divides the calibration slope by it.
        slopes.append([slope, *(slope / max(factor, 1e-9) for factor in factors)])
    cells = (
        "{:.2f} ({:.2f} to {:.2f})".format(*np.quantile(own, [0.5, 0.1, 0.9]))
        + f"; {np.median(np.abs(own - 1)):.2f}"
        for own in np.transpose(slopes)
    )
    return f"| {name} | {' | '.join(cells)} |"


def coverage(rows: int, intercept: float, cohorts: int) -> str:
    random = np.random.default_rng(rows)
    model = ms.published("y ~ x", {"(Intercept)": intercept + 0.4, "x": 1.2}, family="binomial")
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    observed = weights @ special.expit(intercept + nodes)
    truth, covered = observed / (weights @ special.expit(intercept + 0.4 + 1.2 * nodes)), 0
    for _ in range(cohorts):
        x = random.normal(size=rows)
        y = (random.random(rows) < special.expit(intercept + x)).astype(int)
        found = ms.validate(model, data={"x": x, "y": y}).estimates["observed_expected"]
        covered += found.conf_low <= truth <= found.conf_high
    return f"| {rows} | {rows * observed / weights.sum():.0f} | {covered / cohorts:.1%} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--cohorts", type=int, default=2000)
    asked = parser.parse_args()
    print(
        "| Study | As fitted | Shrunk by the bootstrap | By cross-validation |\n|---|--:|--:|--:|"
    )
    for name in SETTINGS if asked.studies else ():
        print(shrinking(name, asked.studies), flush=True)
    print("\n| Rows | Expected events | Coverage of observed/expected |\n|--:|--:|--:|")
    for rows, intercept in ((100, -1.0), (300, -3.0), (1000, -1.0)) if asked.cohorts else ():
        print(coverage(rows, intercept, asked.cohorts), flush=True)
