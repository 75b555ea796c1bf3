"""How often the 95% intervals of effects, means and subgroups hold their targets.

Usage: python benchmarks/effects_study.py [--studies N] [WORD ...]
"""

import argparse
import sys
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, softmax

import modelsel as ms

FORMULA = "y ~ arm * x + g"
NOISE = [f"z{k}" for k in range(8)]
COLUMNS = ("Difference", "Ratio", "Slope", "Mean", "Subgroup", "No interaction")
SITE_SPREAD = 0.5
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class Line:
    """With `of_population`, the target is the population's average and not these rows'."""

    name: str
    family: str
    rows: int = 300
    sites: int = 0
    sampled_by: str = ""
    of_population: bool = False
    search: str = ""
    fitting: dict = field(default_factory=dict, hash=False)
    asking: dict = field(default_factory=dict, hash=False)


def lines() -> list[Line]:
    two, wide = ("gaussian", "binomial"), {"of_population": True}
    narrow, asked = {"population": False}, {"population": True}
    return [
        *(Line("Independent rows", each) for each in (*two, "poisson", "multinomial")),
        Line("Firth's fit, 80 rows", "binomial", 80, fitting={"firth": True}),
        *(Line("Robust errors", each, fitting={"robust": "HC3"}) for each in two),
        *(Line(f"{n} clusters", each, 30 * n, n) for n in (10, 40) for each in two),
        *(Line("Sampled by x", each, 600, sampled_by="x", **wide) for each in two),
        *(Line("Sampled by outcome", each, 600, sampled_by="y", **wide) for each in two),
        Line("Sampled by x, 40 clusters", "binomial", 1200, 40, "x", **wide),
        *(Line("Search", each, search="free") for each in two),
        *(Line("Search that keeps the arm", each, search="keep") for each in two),
        Line("Search, sampled by x", "binomial", 600, 0, "x", True, "keep"),
        *(Line("`population=True`", each, **wide, asking=asked) for each in two),
        *(Line("(The rows' intervals, for the population)", each, **wide) for each in two),
        *(Line("(The same, sampled by x)", each, 600, 0, "x", True, asking=narrow) for each in two),
    ]


def predictor(line: Line, arm: np.ndarray | int, x: np.ndarray, g: np.ndarray) -> np.ndarray:
    """A searched model has a weak effect, and no interaction to find."""
    effect = 0.25 if line.search else 0.5 + 0.4 * x
    return arm * effect + 0.7 * x + 0.3 * g - 0.3


def mean_of(family: str, eta: np.ndarray) -> np.ndarray:
    """For three classes, the chance of the last."""
    if family == "multinomial":
        return softmax([0 * eta, eta / 2, eta], axis=0)[2]
    return {"gaussian": eta + 3, "binomial": expit(eta), "poisson": np.exp(eta)}[family]


def draw(line: Line, random: np.random.Generator) -> pd.DataFrame:
    n = line.rows * (2 if line.sampled_by else 1)
    site = np.arange(n) % max(line.sites, 1)
    arm = site % 2 if line.sites else random.integers(2, size=n)
    frame = pd.DataFrame(random.normal(size=(n, 9)), columns=["x", *NOISE])
    frame = frame.assign(site=site, arm=arm, g=random.integers(2, size=n))
    eta = predictor(line, arm, frame["x"].to_numpy(), frame["g"].to_numpy())
    if line.family == "multinomial":
        frame["y"] = (np.array([0 * eta, eta / 2, eta]) + random.gumbel(size=(3, n))).argmax(axis=0)
    elif line.family == "poisson":
        frame["y"] = random.poisson(np.exp(eta))
    else:  # Sites share part of a normal error, so the model is right on average over them.
        shared = SITE_SPREAD * bool(line.sites)
        error = shared * random.normal(size=n)[site] + (1 - shared**2) ** 0.5 * random.normal(
            size=n
        )
        mean = mean_of(line.family, eta)
        frame["y"] = mean + error if line.family == "gaussian" else 1 * (ndtr(error) < mean)
    if not line.sampled_by:
        return frame
    above = (
        frame[line.sampled_by]
        > {"x": 0, "y": mean_of(line.family, np.zeros(1))[0]}[line.sampled_by]
    )
    chance = np.where(above, 0.75, 0.25)
    return frame.assign(weight=1 / chance)[random.random(n) < chance]


def targets(line: Line, x: np.ndarray, g: np.ndarray, weights: np.ndarray) -> list[float]:
    def mean(arm: int, shift: float = 0.0) -> float:
        return np.average(mean_of(line.family, predictor(line, arm, x + shift, g)), weights=weights)

    return [mean(1) - mean(0), mean(1) / mean(0), (mean(1, 1e-5) - mean(1, -1e-5)) / 2e-5, mean(1)]


@cache
def in_population(line: Line) -> list[float]:
    return targets(line, np.tile(NODES, 2), np.repeat([0, 1], len(NODES)), np.tile(NODE_WEIGHTS, 2))


def fitted(line: Line, frame: pd.DataFrame) -> ms.Fit:
    options = {"family": line.family, **line.fitting}
    options |= {"cluster": "site"} if line.sites else {}
    options |= {"weights": "weight", "weight_type": "sampling"} if line.sampled_by else {}
    if not line.search:
        return ms.glm(FORMULA, frame, **options)
    keep = ["x", "g", *["arm"] * (line.search == "keep")]
    return ms.step(f"y ~ arm + x + g + {' + '.join(NOISE)}", frame, keep=keep, **options)


def hits(line: Line, seed: int) -> list[float]:
    """For each column, whether the interval held. A search may leave nothing to judge."""
    frame = draw(line, np.random.default_rng(seed))
    fit, x, g = fitted(line, frame), frame["x"].to_numpy(), frame["g"].to_numpy()
    if "arm" not in fit.terms:
        return [np.nan] * len(COLUMNS)
    truths = in_population(line) if line.of_population else targets(line, x, g, np.ones(len(x)))
    results = [
        ms.effects(fit, "arm", **line.asking),
        ms.effects(fit, "arm", scale="ratio", **line.asking),
        ms.effects(fit, "x", at={"arm": 1}, **line.asking),
        ms.means(fit, "arm", **line.asking),
    ]
    last = [result.tidy().iloc[-1] for result in results]
    held = [row.conf_low <= truth <= row.conf_high for row, truth in zip(last, truths, strict=True)]
    if line.search == "free" or (line.of_population and not line.sampled_by) or line.asking:
        return [*held, np.nan, np.nan]
    row, own = ms.subgroups(fit, "arm", by="g").tidy().iloc[-1], np.zeros(1)
    own = own if line.of_population else x[g == 1]
    truth = np.mean(predictor(line, 1, own, 1) - predictor(line, 0, own, 1))
    truth = np.exp(truth) if fit.effect_scale.is_ratio else truth
    return [*held, row.conf_low <= truth <= row.conf_high, row.p_interaction >= 0.05]


def run(studies: int, words: list[str]) -> bool:
    """Print the table, and say whether every line is within two Monte Carlo errors of 95%."""
    print(f"| Rows | Family | {' | '.join(COLUMNS)} |\n|---|---|{'--:|' * len(COLUMNS)}")
    passes = True
    for line in lines():
        if all(word in f"{line.name} {line.family}" for word in words):
            found, seed = [], 0
            while len(found) < studies:
                held, seed = hits(line, seed), seed + 1
                found += [held] * (not np.isnan(held[0]))
            shares = np.mean(found, axis=0)
            cells = " | ".join("" if np.isnan(each) else f"{100 * each:.1f}" for each in shares)
            print(f"| {line.name} | {line.family} | {cells} |", flush=True)
            least = 0.95 - 2 * (0.05 * 0.95 / studies) ** 0.5
            passes &= line.name.startswith("(") or np.nanmin(shares) >= least
    return passes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the lines that have them all")
    parser.add_argument("--studies", type=int, default=400)
    options = parser.parse_args()
    sys.exit(not run(options.studies, options.words))
