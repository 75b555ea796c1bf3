"""How good is the swap search? Prints Markdown tables.

    python -m benchmarks.swap_study [--problems 50] [--abess]

First, how often it finds the exhaustive search's model. Then, given an interpreter that has abess,
the time and the extended BIC of each on 1,000 rows and 1,000 candidates. Inputs are the race's.
"""

import argparse
import json
import subprocess
import tempfile
import timeit
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import modelsel as ms
from benchmarks.race.environments import command
from benchmarks.race.workloads import Workload, simulate
from modelsel.solvers.criteria import multiplicity

_ABESS = """
import json, sys, timeit, abess, numpy as np
table = np.load(sys.argv[1])
x, y = np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()
fit = lambda: abess.LinearRegression().fit(x, y)
print(json.dumps([min(timeit.repeat(fit, number=1, repeat=5)), fit().coef_.nonzero()[0].tolist()]))
"""


def draw(family: str, rows: int, columns: int, seed: int, correlation: float) -> pd.DataFrame:
    x, y = simulate(Workload("", "", "", family, rows, columns, 0, ()), seed, correlation, 1, False)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def against_exact(problems: int) -> None:
    print("| 200 rows | Correlation | Optimum found by AIC | By BIC |\n|---|--:|--:|--:|")
    for (family, columns), correlation in product([("gaussian", 40), ("binomial", 20)], [0.5, 0.9]):
        hits = dict.fromkeys(["aic", "bic"], 0)
        for seed, criterion in product(range(problems), hits):
            frame = draw(family, 200, columns, seed, correlation)
            exact, swapped = (
                ms.subsets("y ~ .", frame, family=family, criterion=criterion, method=method).terms
                for method in ("exhaustive", "swap")
            )
            hits[criterion] += exact == swapped
        shares = " | ".join(f"{count} of {problems}" for count in hits.values())
        print(f"| {family}, {columns} terms | {correlation} | {shares} |", flush=True)


def against_abess(python: str, file: Path) -> None:
    print("\n| Correlation | Seed | Seconds | abess | Ratio | Our EBIC less its |")
    print("|--:|--:|--:|--:|--:|--:|")
    for correlation, seed in product([0.5, 0.9], range(5)):
        frame = draw("gaussian", 1000, 1000, seed, correlation)
        np.save(file, frame.to_numpy())
        theirs, chosen = json.loads(subprocess.check_output([python, "-c", _ABESS, file]))

        def search(frame: pd.DataFrame = frame) -> tuple:
            fit = ms.subsets("y ~ .", frame, method="swap", criterion="ebic")
            return fit, fit.coef

        ours = min(timeit.repeat(search, number=1, repeat=5))
        rival = ms.lm("y ~ " + " + ".join(["1", *frame.columns[chosen]]), frame)
        gap = search()[0].near_best["ebic"][0] - rival.bic - multiplicity(1000, len(chosen))
        cells = f"{ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} | {gap:.1f}"
        print(f"| {correlation} | {seed} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=50, help="for each cell")
    parser.add_argument("--abess", action="store_true", help="race it, after installing it")
    options = parser.parse_args()
    if options.problems:
        against_exact(options.problems)
    if options.abess:
        with tempfile.TemporaryDirectory() as folder:
            against_abess(command("abess")[0], Path(folder) / "table.npy")


if __name__ == "__main__":
    main()
