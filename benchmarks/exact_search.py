"""How fast is the exact search, beside that of version 0.1? Prints a Markdown table.

    python -m benchmarks.exact_search [--against FOLDER] [--seeds 5] [--lines linear] [--cpu]

Inputs are the race's, with 1,000 rows. A time runs from a frame and a formula to the chosen model's
coefficients, and is the best of the repeats that fit in a second. Figures are medians over seeds.
The exit code is 1 if the two checkouts choose different terms.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd

from benchmarks.race.workloads import Workload, simulate

# The family, terms and criterion; the correlation, the signal, and whether some terms are factors.
LINES = {
    "Linear BIC, 40 terms": ("gaussian", 40, "bic", 0.5, 1, False),
    "Linear BIC, 60 terms": ("gaussian", 60, "bic", 0.5, 1, False),
    "Linear BIC, 60 terms, no signal": ("gaussian", 60, "bic", 0.5, 0, False),
    "Linear BIC, 60 terms, correlation 0.95, factors": ("gaussian", 60, "bic", 0.95, 1, True),
    "Logistic AIC, 20 terms": ("binomial", 20, "aic", 0.5, 1, False),
    "Logistic AIC, 30 terms": ("binomial", 30, "aic", 0.5, 1, False),
    "Logistic AIC, 20 terms, no signal": ("binomial", 20, "aic", 0.5, 0, False),
    "Logistic AIC, 20 terms, correlation 0.95, factors": ("binomial", 20, "aic", 0.95, 1, True),
    "Linear BIC, 100 terms": ("gaussian", 100, "bic", 0.5, 1, False),
    "Linear AIC, 100 terms": ("gaussian", 100, "aic", 0.5, 1, False),
    "Linear BIC, 100 terms, correlation 0.9": ("gaussian", 100, "bic", 0.9, 1, False),
    "Logistic BIC, 50 terms": ("binomial", 50, "bic", 0.5, 1, False),
    "Logistic AIC, 50 terms": ("binomial", 50, "aic", 0.5, 1, False),
}
_SIDE = """
import sys, time, pandas as pd, modelsel as ms
clock = getattr(time, sys.argv[1])
for line in sys.stdin:
    path, family, criterion = line.rstrip().split("|")
    frame, times = pd.read_pickle(path), []
    def search(frame):
        fit = ms.subsets("y ~ .", frame, family=family, criterion=criterion)
        return fit.coef, fit.terms
    search(frame.iloc[:, -15:])
    try:
        while sum(times) < 1:
            start, terms = clock(), search(frame)[1]
            times.append(clock() - start)
        print(min(times), *terms, flush=True)
    except ms.ModelselError:
        print("nan", flush=True)
"""


def start(folder: Path, clock: str) -> subprocess.Popen:
    command, pipe = [sys.executable, "-c", _SIDE, clock], subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.Popen(
        command, stdin=pipe, stdout=pipe, cwd=folder, env=environment, text=True
    )


def run_line(name: str, sides: list[subprocess.Popen], seeds: int, file: Path) -> list[list[float]]:
    """Each side's time for each seed."""
    family, terms, criterion, *shape = LINES[name]
    times: list[list[float]] = [[] for _ in sides]
    for seed in range(seeds):
        x, y = simulate(Workload("", "", "", family, 1000, terms, 0, ()), seed, *shape)
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_pickle(file)
        choices = set()
        for side, own in zip(sides, times, strict=True):
            print(file, family, criterion, sep="|", file=side.stdin, flush=True)
            seconds, *chosen = side.stdout.readline().split()
            own.append(float(seconds))
            choices |= set() if seconds == "nan" else {tuple(chosen)}
        if len(choices) > 1:
            sys.exit(f"{name}, seed {seed}: the choices differ: {choices}")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", type=Path, help="a checkout of version 0.1")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--lines", nargs="+", default=[""], help="patterns for the lines' names")
    parser.add_argument("--cpu", action="store_true", help="count processor time")
    options = parser.parse_args()
    folders = [Path(__file__).parents[1], *([options.against] if options.against else [])]
    sides = [start(each, "process_time" if options.cpu else "perf_counter") for each in folders]
    print("| Search | Seconds | Slowest seed | Version 0.1 | Ratio |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name in LINES:
            if any(re.search(pattern, name) for pattern in options.lines):
                own, *others = run_line(name, sides, options.seeds, Path(folder) / "frame.pickle")
                cells = [median(own), max(own)]
                for other in others:
                    cells += [median(other), median(b / a for a, b in zip(own, other, strict=True))]
                print(
                    "|",
                    " | ".join([name, *(f"{x:.3g}".replace("nan", "") for x in cells)]),
                    "|",
                    flush=True,
                )
    for side in sides:
        side.communicate()


if __name__ == "__main__":
    main()
