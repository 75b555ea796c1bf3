"""What a user waits for: python -m benchmarks.waits [--against FOLDER] [WORD ...]

Each run has a process of its own, and every run is shown. A command is timed whole. A call is timed
after its data are made, and includes whatever it imports.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.imputation_speed import study

_ENOUGH = 30  # seconds, after which a wait is not run again
_CALL = """
import sys, time, pandas as pd, modelsel as ms
data = pd.read_pickle(sys.argv[1])
start = time.perf_counter()
str(eval(sys.argv[2]))
print(time.perf_counter() - start)
"""


class Wait(NamedTuple):
    """The `words` of a command, or with `data` a call. A `first` one finds nothing compiled."""

    words: tuple[str, ...]
    data: pd.DataFrame | None = None
    first: bool = False
    is_new: bool = False  # since version 0.1


def events(rows: int, columns: int, count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    latent = x[:, :3] @ [1, -0.5, 0.5] + random.logistic(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=(latent >= np.sort(latent)[-count]) * 1)


def waits() -> dict[str, Wait]:
    liver = ("select", "example:liver", "disease ~ .")
    fetal = ("select", "example:fetal_health", "histogram_mean ~ .", "--method=exhaustive")
    cox = ("fit", "example:cirrhosis", "Surv(days, status) ~ age + albumin", "--event=death")
    matched = ("fit", "example:liver", "disease ~ Albumin + strata(Age)")
    firth = ("ms.glm('y ~ .', data, firth=True)",)
    imputed = ("ms.validate(ms.step('y ~ .', data, prepare=ms.prep.impute()))",)
    return {
        "`modelsel --help`": Wait(("--help",)),
        '`modelsel select example:liver "disease ~ ."`': Wait(liver, first=True),
        "The same with `--report`": Wait((*liver, "--report", "liver.html"), first=True),
        "The same with `--method lasso`": Wait((*liver, "--method=lasso")),
        "First lasso": Wait((*liver, "--method=lasso"), first=True),
        "First lasso, unvalidated": Wait((*liver, "--method=lasso", "--no-validate"), first=True),
        "First exhaustive search, unvalidated": Wait((*fetal, "--no-validate"), first=True),
        "First Cox model": Wait(cox, first=True, is_new=True),
        "First matched model": Wait(matched, first=True, is_new=True),
        "Printing a Firth fit, 500 × 200": Wait(firth, events(500, 200, 250)),
        "Printing a Firth fit, 100,000 × 30 with 20 events": Wait(firth, events(100_000, 30, 20)),
        **{
            f"Validating an imputed search, 500 × 10, {shape}": Wait(
                imputed, study(500, 10, shape), is_new=True
            )
            for shape in ("numbers", "factors", "skewed")
        },
    }


def run(wait: Wait, checkout: Path) -> tuple[float, bool]:
    """The seconds, and whether anything was compiled."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        if wait.first:
            environment["NUMBA_CACHE_DIR"] = folder
        words = ["-m", "modelsel", *wait.words]
        if wait.data is not None:
            wait.data.to_pickle(Path(folder, "data.pickle"))
            words = ["-c", _CALL, "data.pickle", *wait.words]
        start = perf_counter()
        done = subprocess.run(
            [sys.executable, *words], cwd=folder, env=environment, capture_output=True, check=True
        )
        seconds = perf_counter() - start if wait.data is None else float(done.stdout)
        return seconds, b"Compiling" in done.stderr


def runs(wait: Wait, checkouts: list[Path], count: int) -> list[list[tuple[float, bool]]]:
    """Those of each checkout. They take turns, since the machine's speed drifts."""
    found: list[list[tuple[float, bool]]] = [[] for _ in checkouts]
    for checkout in checkouts if wait.data is None and not wait.first else ():
        run(wait, checkout)  # It may have to compile.
    for _ in range(count):
        for own, checkout in zip(found, checkouts, strict=True):
            if sum(seconds for seconds, _ in own) < _ENOUGH:
                own.append(run(wait, checkout))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the waits whose names contain one")
    parser.add_argument("--against", type=Path, help="a checkout of version 0.1, to time as well")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    heads = ["Compiles", "Seconds, each run", *["Version 0.1", "Share"] * bool(options.against)]
    print(f"| Wait | {' | '.join(heads)} |\n|---|---|{'--:|' * (len(heads) - 1)}")
    for name, wait in waits().items():
        if any(word in name for word in options.words or [""]):
            against = [options.against] if options.against and not wait.is_new else []
            found = runs(wait, [Path(__file__).parents[1], *against], options.runs)
            times = [[seconds for seconds, _ in each] for each in found]
            cells = [name, "yes" * any(compiles for _, compiles in found[0])]
            cells += [", ".join(f"{seconds:.1f}" for seconds in each) for each in times]
            cells += [f"{median(times[0]) / median(old):.2f}" for old in times[1:]]
            cells += [""] * (len(heads) + 1 - len(cells))
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
