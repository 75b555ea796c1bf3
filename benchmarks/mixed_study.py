"""How often a mixed model's 95% intervals and 5% tests hold, with few groups and with many.

Usage: python benchmarks/mixed_study.py [--studies N] [WORD ...]

`arm` and `site` are the same within a group, and have no effect. Groups differ in size fourfold.
"""

import argparse
import sys
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import modelsel as ms

SLOPE = 0.3
NOISE = [f"z{k}" for k in range(6)]
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(25)
FIXED = ("Arm", "Three sites", "Nested", "Slope", "Mean")
SEARCHED = ("Between groups", "Within groups", "Kept arm")


class Line(NamedTuple):
    family: str
    groups: int
    spread: float
    size: int = 20
    slope_spread: float = 0.0
    is_searched: bool = False

    def __str__(self) -> str:
        design = "search" if self.is_searched else "slopes" if self.slope_spread else "intercept"
        return f"| {self.family} | {design} | {self.groups} of {self.size} | {self.spread} |"


def lines() -> list[Line]:
    families, counts = ("gaussian", "binomial", "poisson"), (8, 40)
    return [
        *(Line(f, g, spread) for f in families for g in counts for spread in (0.25, 0.8)),
        Line("binomial", 40, 1.5, size=4),
        *(Line(f, g, 0.5, slope_spread=0.4) for f in families for g in counts),
        *(Line(f, g, 0.8, is_searched=True) for f in families[:2] for g in counts),
    ]


def mean_of(family: str, eta: np.ndarray) -> np.ndarray:
    return {"gaussian": np.positive, "binomial": expit, "poisson": np.exp}[family](eta)


def draw(line: Line, random: np.random.Generator) -> pd.DataFrame:
    """Half of the noise columns are constant within groups."""
    sizes = np.maximum(random.uniform(0.4, 1.6, line.groups) * line.size, 2).round().astype(int)
    g = np.repeat(np.arange(line.groups), sizes)
    x, effects = random.normal(size=len(g)), random.normal(size=(2, line.groups))
    eta = line.spread * effects[0, g] + (SLOPE + line.slope_spread * effects[1, g]) * x
    mean = mean_of(line.family, eta)
    if line.family == "gaussian":
        y = mean + random.normal(size=len(g))
    else:
        y = random.binomial(1, mean) if line.family == "binomial" else random.poisson(mean)
    noise = np.vstack([random.normal(size=(3, line.groups))[:, g], random.normal(size=(3, len(g)))])
    columns = {"y": y, "x": x, "g": g, "arm": g % 2, "site": np.array(list("abc"))[g // 2 % 3]}
    return pd.DataFrame(columns | dict(zip(NOISE, noise, strict=True)))


def holds(rows: pd.DataFrame, truth: float) -> list[bool]:
    return ((rows["conf_low"] <= truth) & (truth <= rows["conf_high"])).tolist()


def fixed(line: Line, frame: pd.DataFrame) -> list[list[bool]]:
    random = "(1 + x | g)" if line.slope_spread else "(1 | g)"
    fit = ms.glm(f"y ~ arm + x + {random}", frame, family=line.family)
    larger, found = fit.update(". ~ . + site"), fit.tidy().set_index("term")
    x = frame["x"].to_numpy()[:, None]
    eta = SLOPE * x + np.hypot(line.spread, line.slope_spread * x) * NODES
    mean = np.average(mean_of(line.family, eta).mean(axis=0), weights=NODE_WEIGHTS)
    return [
        holds(found.loc[["arm"]], 0),
        [larger.whole_terms.p_values["site"] >= 0.05],
        [ms.anova(fit, larger).tidy()["p_value"].iloc[-1] >= 0.05],
        holds(found.loc[["x"]], SLOPE),
        holds(ms.means(fit, "arm").tidy()[:1], mean),
    ]


def searched(line: Line, frame: pd.DataFrame) -> list[list[bool]]:
    """The intervals of the noise that a search chose, and of the arm, which it had to keep."""
    formula = f"y ~ arm + x + {' + '.join(NOISE)} + (1 | g)"
    found = ms.step(formula, frame, family=line.family, keep=["arm", "x"]).tidy()
    return [holds(found[found["term"].isin(each)], 0) for each in (NOISE[:3], NOISE[3:], ["arm"])]


def study(line: Line, seed: int) -> list[list[bool]] | None:
    frame = draw(line, np.random.default_rng(seed))
    try:
        return (searched if line.is_searched else fixed)(line, frame)
    except ms.ModelselError:
        return None


def run(pool: Executor, studies: int, words: list[str]) -> bool:
    """Print the table, and say whether every line is within two Monte Carlo errors of 95%."""
    passes, names = True, ()
    for line in (each for each in lines() if all(word in str(each) for word in words)):
        if names != (names := SEARCHED if line.is_searched else FIXED):
            print(f"\n| Family | Design | Groups | SD | {' | '.join(names)} | Refused |")
            print(f"|---|---|{'--:|' * (len(names) + 3)}")
        results = list(filter(None, pool.map(partial(study, line), range(studies), chunksize=20)))
        cells = []
        for held in map(np.hstack, zip(*results, strict=True)):
            is_short = held.mean() < 0.95 - 2 * np.sqrt(0.95 * 0.05 / len(held))
            cells.append(f"{100 * held.mean():.1f}{'!' * bool(is_short)}")
            passes &= not is_short
        print(line, " | ".join(cells), f"| {studies - len(results)} |", flush=True)
    return passes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("words", nargs="*")
    with ProcessPoolExecutor() as workers:
        sys.exit(not run(workers, **vars(parser.parse_args())))
