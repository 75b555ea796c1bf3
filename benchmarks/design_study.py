"""How often a true null is rejected among sampled, clustered or repeated rows.

Usage: python benchmarks/design_study.py [--studies N] [WORD ...]
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import modelsel as ms

LIMIT = 0.07
FAMILIES = ("gaussian", "binomial", "poisson", "multinomial")
Study = Callable[[np.random.Generator], tuple[pd.DataFrame, dict]]


def outcome(family: str, eta: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if family == "gaussian":
        return eta + random.normal(size=len(eta))
    if family == "poisson":
        return random.poisson(np.exp(0.5 * eta + 0.5))
    latent = eta + random.logistic(size=len(eta))
    return (latent > 0).astype(int) if family == "binomial" else np.digitize(latent, [-0.8, 0.8])


def grouped(
    random: np.random.Generator, family: str, count: int, size: int, column: str, weighted: bool
) -> tuple[pd.DataFrame, dict]:
    """Unequal groups that differ in outcome, in `arm` and partly in `x` and `g`: all null."""
    group = np.repeat(np.arange(count), random.integers(size // 2, 3 * size // 2 + 1, count))

    def partly_shared() -> np.ndarray:
        return random.normal(size=count)[group] + random.normal(size=len(group))

    frame = pd.DataFrame({column: group, "arm": group % 2, "x": partly_shared()})
    frame["g"] = pd.qcut(partly_shared(), 3, labels=list("abc"))
    frame["y"] = outcome(family, 0.7 * random.normal(size=count)[group], random)
    options = {"cluster": column} if column == "site" else {}
    if weighted:
        options |= {"weights": random.lognormal(7, 0.5, len(group)), "weight_type": "sampling"}
    return frame, options


def sampled(random: np.random.Generator, family: str, spread: float) -> tuple[pd.DataFrame, dict]:
    n = 300
    frame = pd.DataFrame({"arm": np.arange(n) % 2, "x": random.normal(size=n)})
    frame["g"] = random.choice(list("abc"), n)
    frame["y"] = outcome(family, np.zeros(n), random)
    return frame, {"weights": random.lognormal(7, spread, n).round(), "weight_type": "sampling"}


def lines() -> Iterator[tuple[str, str, Study]]:
    for family in ("gaussian", "binomial"):
        for name, spread in (("near 1,000", 0.1), ("varying tenfold", 0.6)):
            yield f"Sampling weights {name}", family, partial(sampled, family=family, spread=spread)
    settings = [
        *((f"{n} clusters", f, n, 30, "site", False) for n in (4, 6, 10, 20, 60) for f in FAMILIES),
        *(("10 clusters, sampling weights", f, 10, 30, "site", True) for f in FAMILIES[:2]),
        *(("60 patients, repeated visits", f, 60, 5, "patient_id", False) for f in FAMILIES[:2]),
    ]
    for name, family, count, size, column, weighted in settings:
        options = {"count": count, "size": size, "column": column, "weighted": weighted}
        yield name, family, partial(grouped, family=family, **options)


def rejections(family: str, study: Study, seed: int) -> list[bool]:
    """For the arm, for x, and for g as a whole term."""
    frame, options = study(np.random.default_rng(seed))
    fit = ms.glm("y ~ arm + x + g", frame, family=family, **options)
    p_values = fit.tidy().groupby("term")["p_value"].last()
    return [p < 0.05 for p in (p_values["arm"], p_values["x"], fit.whole_terms.p_values["g"])]


def run(studies: int, words: list[str]) -> bool:
    """Print the table, and say whether every line passes."""
    print("| Rows | Family | Two arms | A measurement | A whole factor |\n|---|---|--:|--:|--:|")
    bar, passes = LIMIT + 2 * np.sqrt(LIMIT * (1 - LIMIT) / studies), True
    for name, family, study in lines():
        if all(word in f"{name} {family}" for word in words):
            rates = np.mean([rejections(family, study, seed) for seed in range(studies)], axis=0)
            cells = [f"{rate:.1%}" + " (fails)" * int(rate > bar) for rate in rates]
            print(f"| {name} | {family} | {' | '.join(cells)} |", flush=True)
            passes &= bool((rates <= bar).all())
    return passes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the lines that have all of these")
    parser.add_argument("--studies", type=int, default=400)
    arguments = parser.parse_args()
    sys.exit(not run(arguments.studies, arguments.words))
