"""Multiple imputation against mice: uv run --group bench python -m benchmarks.imputation_speed"""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

import modelsel as ms
from benchmarks.race.environments import command

MICE = """
data <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
formula <- reformulate(setdiff(names(data), "y"), "y")
seconds <- system.time({
  copies <- mice::complete(mice::mice(data, m = 20, maxit = 10, seed = 1, printFlag = FALSE), "all")
  pooled <- summary(mice::pool(lapply(copies, function(copy) glm(formula, binomial, copy))))
})[["elapsed"]]
cat(seconds, pooled$estimate)
"""


def study(rows: int, columns: int, shape: str) -> pd.DataFrame:
    """With 15% of the predictors' cells missing."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns)) + 0.6 * random.normal(size=(rows, 1))
    frame, eta = pd.DataFrame(np.exp(0.6 * x) if shape == "skewed" else x), x[:, :3].sum(axis=1) / 2
    if shape == "factors":
        for at in range(columns - columns // 3, columns):
            cuts = [-0.5, 0.5] if at % 3 == 0 else [0]
            frame[at] = np.array(list("abc"))[np.digitize(x[:, at], cuts)]
    y = eta + random.logistic(size=rows)
    frame = frame.add_prefix("x").mask(random.random(x.shape) < 0.15)
    return frame.assign(y=y if shape == "skewed" else (y > 0).astype(int))


def best_of_three(run: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(3):
        start, answer = perf_counter(), run()
        times.append(perf_counter() - start)
    return min(times), answer


def against_mice(frame: pd.DataFrame) -> str:
    steps = [ms.prep.impute(m=20)]
    ours, found = best_of_three(lambda: ms.glm("y ~ .", frame, prepare=steps).tidy())
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "data.csv"), index=False)
        said = subprocess.check_output([command("mice")[0], "-e", MICE, path], text=True)
    theirs, *estimates = map(float, said.split())
    gap = (abs(found["estimate"] - estimates) / found["std_error"]).max()
    return f"{ours:.1f} | {theirs:.0f} | **{theirs / ours:.0f}** | {gap:.2f}"


if __name__ == "__main__":
    print("| Workload | Rows × predictors | Ours | mice | Ratio | Largest difference, in errors |")
    print("|---|---|--:|--:|--:|--:|")
    print(f"| Pooled logistic | 5,000 × 20 | {against_mice(study(5000, 20, 'numbers'))} |")
