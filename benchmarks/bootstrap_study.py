"""How often do the bootstrap's 95% intervals cover the truth? Every metric, by simulation.

    python benchmarks/bootstrap_study.py [--studies 100] [--resamples 40]

The data are those of validation_study.py, and the truth is each fitted model's performance on
10,000 new rows. The exit status is 1 if a coverage is under 85%.
"""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import pandas as pd
from validation_study import draw

import modelsel as ms

SIX = " + ".join(f"x{at}" for at in range(6))
PROCEDURES: dict[str, Callable[[pd.DataFrame], Any]] = {
    "six predictors": lambda rows: ms.glm(f"y ~ {SIX}", rows),
    "forward": lambda rows: ms.step("y ~ .", rows),
    "lasso": lambda rows: ms.lasso("y ~ .", rows, folds=5),
    "forward, linear": lambda rows: ms.step("x0 ~ . - y", rows),
}
SCENARIOS = (
    ("six predictors", "signal", 100),
    ("forward", "noise", 120),
    ("forward", "signal", 250),
    ("forward", "signal", 1000),
    ("lasso", "signal", 250),
    ("forward, linear", "signal", 100),
)
LEAST_COVERAGE = 0.9


def studies(procedure: str, kind: str, n: int, count: int, resamples: int) -> pd.DataFrame:
    """A row for each study and metric, except where a model without predictors has no value."""
    population, found = draw(kind, 10_000, 0), []
    for seed in range(count):
        fit = PROCEDURES[procedure](draw(kind, n, seed))
        checked = ms.validate(fit, method="bootstrap", resamples=resamples, seed=seed, n_jobs=1)
        truth = ms.validate(fit, data=population).tidy()["estimate"]
        found.append(checked.tidy().assign(truth=truth))
    return pd.concat(found, ignore_index=True).dropna(subset=["truth", "conf_low"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--resamples", type=int, default=40)
    options = parser.parse_args()
    print("| Procedure | Data | Metric | True | Bias | Coverage | Width | Needed |")
    print("|---" * 8 + "|")
    missed = False
    for procedure, kind, n in SCENARIOS:
        found = studies(procedure, kind, n, options.studies, options.resamples)
        for metric, each in found.groupby("metric", sort=False):
            errors = each["estimate"] - each["truth"]
            coverage = each["truth"].between(each["conf_low"], each["conf_high"]).mean()
            print(
                f"| {procedure} | {kind}, {n:,} rows | {metric} | {each['truth'].mean():z.3f} "
                f"| {errors.mean():+z.3f} | {coverage:.0%} "
                f"| {(each['conf_high'] - each['conf_low']).mean():.3f} "
                f"| {2 * errors.abs().quantile(0.95):.3f} |",
                flush=True,
            )
            missed |= coverage < LEAST_COVERAGE
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
