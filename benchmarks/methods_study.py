"""Which way of selecting suits which data? Prints a Markdown table for each setting.

    python benchmarks/methods_study.py [--studies 30] [--settings few wide]

Predictors are Gaussian, with a correlation between neighbours, and the outcome's noise has
variance 1. The error is the mean squared distance of predictions from the true means, in new rows.
"""

import argparse
import time
import zlib
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import modelsel as ms


class Setting(NamedTuple):
    rows: int
    columns: int
    effects: int
    explained: float  # the share of the outcome's variance
    correlation: float


SETTINGS = {
    "few": Setting(200, 30, 5, 0.6, 0.5),
    "weak": Setting(200, 30, 15, 0.25, 0.5),
    "wide": Setting(200, 1000, 5, 0.6, 0.5),
}
lasso = partial(ms.lasso, rule="min", n_jobs=1)
METHODS = {
    "Forward, AIC": ms.step,
    "Forward, EBIC": partial(ms.step, criterion="ebic"),
    "Exhaustive, BIC": ms.subsets,
    "Swap, EBIC": partial(ms.subsets, method="swap", criterion="ebic"),
    "Lasso": lasso,
    "Adaptive lasso": partial(lasso, penalty="adaptive"),
    "MCP": partial(lasso, penalty="mcp"),
}


def one_study(rng: np.random.Generator, setting: Setting) -> list[dict]:
    places = np.arange(setting.columns)
    covariance = setting.correlation ** np.abs(places - places[:, None])
    x = rng.normal(size=(setting.rows, setting.columns)) @ np.linalg.cholesky(covariance).T
    truth = np.zeros(setting.columns)
    real = rng.choice(places, setting.effects, replace=False)
    truth[real] = rng.choice([-1, 1], setting.effects) * np.linspace(1, 0.5, setting.effects)
    truth *= np.sqrt(setting.explained / (1 - setting.explained) / (truth @ covariance @ truth))
    frame = pd.DataFrame(x).add_prefix("x")
    names, frame = frame.columns, frame.assign(y=x @ truth + rng.normal(size=setting.rows))
    rows = []
    for name, method in METHODS.items():
        if name.startswith("Exhaustive") and setting.columns > 100:
            continue
        start = time.process_time()
        coef = method("y ~ .", frame).coef
        seconds, slopes = time.process_time() - start, coef.reindex(names, fill_value=0).to_numpy()
        error = (slopes - truth) @ covariance @ (slopes - truth) + coef.iloc[0] ** 2
        found = np.count_nonzero(slopes[real])
        false = np.count_nonzero(slopes) - found
        rows.append({"method": name, "error": error, "true": found, "false": false, "s": seconds})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=30)
    parser.add_argument("--settings", nargs="+", default=list(SETTINGS), choices=list(SETTINGS))
    options = parser.parse_args()
    for name in options.settings:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        rows = [row for _ in range(options.studies) for row in one_study(rng, SETTINGS[name])]
        print(f"\n{name}: {SETTINGS[name]}\n")
        print("| Method | Error | True terms | False terms | Seconds |\n|---|--:|--:|--:|--:|")
        for method, own in pd.DataFrame(rows).groupby("method", sort=False):
            error = f"{own['error'].mean():.3f} ± {own['error'].sem():.3f}"
            counts = f"{own['true'].mean():.1f} | {own['false'].mean():.1f}"
            print(f"| {method} | {error} | {counts} | {own['s'].median():.2g} |", flush=True)


if __name__ == "__main__":
    main()
