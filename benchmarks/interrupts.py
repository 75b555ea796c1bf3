"""How long can Ctrl-C go unheard in a large job, and how soon is one past a limit refused?

    python benchmarks/interrupts.py [--seconds 8] [WORD ...]

A timer stands in for the key: Python handles both at the same moments. Each job is interrupted
after so many seconds. It needs POSIX signals.
"""

import argparse
import signal
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import modelsel as ms

Job = Callable[[], Any]


def patients(rows: int, columns: int, gaps: float = 0, **kinds: int) -> pd.DataFrame:
    """Numbers x0, x1..., a column of codes with so many values for each of `kinds`, and `y`."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    y = x[:, :5].sum(axis=1) / 2 + random.normal(size=rows)
    x[random.random(x.shape) < gaps] = np.nan
    codes = {name: random.integers(count, size=rows) for name, count in kinds.items()}
    return pd.DataFrame(x).add_prefix("x").assign(y=y, **codes)


def job(function: Any, formula: str, *size: Any, **options: Any) -> Callable[[], Job]:
    """It makes its data when called. Options named `g` and `s` are `kinds`."""
    kinds = {name: options.pop(name) for name in "gs" if name in options}
    return lambda: partial(function, formula, patients(*size, **kinds), **options)


def of_fit(verb: Any, fitting: Callable[[], Job], *arguments: Any, **options: Any) -> Any:
    return lambda: partial(verb, fitting()(), *arguments, **options)


IMPUTED = {"prepare": [ms.prep.impute()]}
COX, SLOPES = "Surv(exp(y), s) ~ .", "(1 + x0 + x1 + x2 + x3 + x4 | g)"
LONG = {
    "effects": of_fit(ms.effects, job(ms.glm, "I(y > 0) ~ .", 500_000, 40)),
    "effects, by 200 groups": of_fit(
        ms.effects,
        job(ms.glm, "I(y > 0) ~ x0 * factor(g)", 100_000, 2, g=200),
        "x0",
        by="factor(g)",
    ),
    "effects, survival": of_fit(ms.effects, job(ms.cox, COX, 100_000, 10, s=2)),
    "effects, competing": of_fit(ms.effects, job(ms.cox, COX, 20_000, 5, s=3, event=1)),
    "imputation, tall": job(ms.lm, "y ~ .", 100_000, 20, 0.05, **IMPUTED),
    "imputation, wide": job(ms.lm, "y ~ .", 2000, 400, 0.05, **IMPUTED),
    "imputation, curves": job(ms.lm, "y ~ . + x0:x1", 50_000, 10, 0.1, **IMPUTED),
    "swap, linear": job(ms.subsets, "y ~ .", 2000, 10_000, method="swap", criterion="aic"),
    "swap, logistic": job(ms.subsets, "I(y > 0) ~ .", 5000, 2500, method="swap", criterion="aic"),
    "swap, survival": job(ms.subsets, COX, 1000, 2500, s=2, method="swap", criterion="aic"),
    "MCP": job(ms.lasso, "I(y > 0) ~ .", 5000, 3000, penalty="mcp"),
    "MCP, ordinal": job(ms.lasso, "g ~ . - y", 5000, 500, g=5, penalty="mcp", family="ordinal"),
    "survival": job(ms.cox, COX, 200_000, 200, s=2),
    "survival, lasso": job(ms.lasso, COX, 20_000, 1000, s=2),
    "survival, competing risks": of_fit(ms.Fit.predict, job(ms.cox, COX, 150_000, 5, s=3, event=1)),
    "ordinal": job(ms.glm, "g ~ .", 300_000, 100, g=50, family="ordinal"),
    "ordinal, Brant's test": of_fit(
        ms.proportional_odds, job(ms.glm, "g ~ .", 10_000, 60, g=50, family="ordinal")
    ),
    "matched, large sets": job(ms.glm, "I(y > 0) ~ . + strata(g)", 60_000, 20, g=10),
    "mixed, linear": job(ms.lm, f"y ~ . + {SLOPES}", 500_000, 20, g=50_000),
    "mixed, logistic": job(ms.glm, "I(y > 0) ~ . + (1 | g)", 500_000, 20, g=100_000),
    "mixed, logistic slopes": job(ms.glm, f"I(y > 0) ~ . + {SLOPES}", 100_000, 10, g=2000),
}
PAST_A_LIMIT = {
    "effects": of_fit(ms.effects, job(ms.lm, "y ~ x0", 200_000, 2, g=300), by="factor(g)"),
    "imputation": job(ms.lm, "y ~ .", 20_000, 600, 0.05, **IMPUTED),
    "swap": job(ms.subsets, COX, 1000, 5000, s=2, method="swap"),
    "ordinal ridge": job(ms.lasso, "g ~ .", 200, 50_000, g=5, l1_ratio=0, family="ordinal"),
    "survival": job(ms.cox, COX, 1_000_000, 10, s=13),
    "ordinal": job(ms.glm, "g ~ .", 1_000_000, 10, g=51, family="ordinal"),
    "matched": job(ms.glm, "I(y > 0) ~ . + strata(g)", 1_000_000, 10, g=2),
    "mixed": job(ms.lm, "y ~ . + (x0 + x1 + x2 + x3 + x4 + x5 | g)", 1_000_000, 10, g=100),
}


def interrupted(work: Job, seconds: float) -> tuple[str, float, float]:
    """How it ended, after how long, and the longest wait for a signal to be heard or obeyed."""
    heard = [time.perf_counter()]

    def hear(*_: object) -> None:
        heard.append(time.perf_counter())
        if heard[-1] - heard[0] > seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, hear)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        work()
        ending = "finished"
    except KeyboardInterrupt:
        ending = "stopped"
    except ms.ModelselError as error:
        ending = f"refused: {error}"
    signal.setitimer(signal.ITIMER_REAL, 0)
    heard.append(time.perf_counter())
    return ending, heard[-1] - heard[0], float(np.diff(heard).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the jobs whose names have one")
    parser.add_argument("--seconds", type=float, default=8)
    arguments = parser.parse_args()
    jobs = LONG | {f"{name}, past its limit": make for name, make in PAST_A_LIMIT.items()}
    for name, make in jobs.items():
        if any(word in name for word in arguments.words or [""]):
            ending, took, deaf = interrupted(make(), arguments.seconds)
            print(f"{name:32} {took:5.1f} s, deaf for {deaf:4.1f} s, {ending[:90]}", flush=True)


if __name__ == "__main__":
    main()
