"""Do the intervals and tests of ordinal and matched models hold what they claim?

Usage: python benchmarks/ordinal_and_matched_study.py [--studies N] [WORD ...]
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import modelsel as ms

TRUTH = {"x": 0.7, "z": -0.5, "weak": 0.2}
NOISE = [f"n{k}" for k in range(7)]
BEND, CUTS = 0.4, np.array([-1.5, -0.3, 0.6, 2.0])
CLAIMED, ACCEPTED = 0.95, 0.92
OUTCOMES = ("ordinal", "1:3 matched", "3:3 matched")
Shares = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class Line:
    """`check` gives named hits for one seed. They should average at least `least`."""

    name: str
    check: Callable[[str, int], Shares]
    least: float
    outcomes: tuple[str, ...] = OUTCOMES


def simulate(
    outcome: str, seed: int, rows: int = 360, signal: float = 1, bend: float = 0
) -> tuple[pd.DataFrame, np.random.Generator]:
    """Matched sets differ in their mean of x, and hold a set number of cases from a population."""
    random = np.random.default_rng(seed)
    cases = 0 if outcome == "ordinal" else int(outcome[0])
    sets, size = (rows // (cases + 3), 80) if cases else (rows, 1)
    frame = pd.DataFrame(random.normal(size=(sets * size, 3)), columns=list(TRUTH))
    frame["x"] += 0.4 * frame["z"] + 0.7 * random.normal(size=sets).repeat(size)
    eta = signal * (frame @ pd.Series(TRUTH) + bend * frame["x"] * frame["z"])
    latent = eta + random.logistic(size=len(frame))
    if cases:
        frame = frame.assign(s=frame.index // size)
        frame["y"] = (latent > 2 + eta.groupby(frame["s"]).transform("mean")) * 1
        frame = frame[frame.groupby(["s", "y"]).cumcount() < np.where(frame["y"], cases, 3)]
    else:
        frame["y"] = np.searchsorted(CUTS, latent)
    noise = {name: random.normal(size=len(frame)) for name in NOISE}
    return frame.assign(**noise).reset_index(drop=True), random


def fitted(
    outcome: str, right: str, frame: pd.DataFrame, function: Any = ms.glm, **options: Any
) -> Any:
    if outcome == "ordinal":
        return function(f"y ~ {right}", frame, family="ordinal", **options)
    return function(f"y ~ {right} + strata(s)", frame, **options)


def covered(fit: Any) -> Shares:
    for row in fit.tidy().itertuples():
        if "|" not in row.term:
            truth = (TRUTH | {"x:z": BEND}).get(row.term, 0.0)
            name = "noise" if row.term in NOISE else f"`{row.term}`"
            yield name, row.conf_low <= truth <= row.conf_high


def not_rejected(fit: Any) -> Shares:
    if fit.kind.cuts:
        yield "proportional odds", ms.proportional_odds(fit).p_value > 0.05


def fixed(outcome: str, seed: int) -> Shares:
    frame = simulate(outcome, seed)[0]
    fit = fitted(outcome, "x + z + weak", frame)
    yield from (*covered(fit), *not_rejected(fit))
    if outcome == "ordinal":
        top = ms.means(fit, "z", at={"z": 1}).tidy().iloc[-1]
        truth = expit(frame[list(TRUTH)].assign(z=1) @ pd.Series(TRUTH) - CUTS[-1]).mean()
        yield "top level's risk", top.conf_low <= truth <= top.conf_high


def small(outcome: str, seed: int) -> Shares:
    fit = fitted(outcome, "x + z + weak + n0 + n1 + n2", simulate(outcome, seed, rows=150)[0])
    yield from not_rejected(fit)
    yield "Brant's test", ms.proportional_odds(fit, method="brant").p_value > 0.05


def clustered(outcome: str, seed: int) -> Shares:
    """Each of 20 sites has 15 people, who are each seen one to three times."""
    frame, random = simulate(outcome, seed, rows=300)
    frame = frame.assign(site=frame.index % 20).loc[frame.index.repeat(random.integers(1, 4, 300))]
    fit = fitted(outcome, "x + z + weak", frame, cluster="site")
    yield from (*covered(fit), *not_rejected(fit))


def sampled(outcome: str, seed: int) -> Shares:
    frame, random = simulate(outcome, seed, rows=1200)
    frame["w"] = np.where(frame["y"] > 2, 1.5, 4.5)
    frame = frame[random.random(1200) * frame["w"] < 1]
    fit = fitted(outcome, "x + z + weak", frame, weights="w", weight_type="sampling")
    yield from (*covered(fit), *not_rejected(fit))


def searched(function: Any, **options: Any) -> Callable[[str, int], Shares]:
    def check(outcome: str, seed: int) -> Shares:
        fit = fitted(outcome, ".", simulate(outcome, seed)[0], function, **options)
        return covered(fit.refit() if function is ms.lasso else fit)

    return check


def imputed(right: str) -> Callable[[str, int], Shares]:
    def check(outcome: str, seed: int) -> Shares:
        frame, random = simulate(outcome, seed, bend=BEND * ("*" in right))
        chance = expit(-1.3 + 0.5 * frame["z"] + (frame["y"] > frame["y"].mean()))
        frame["x"] = frame["x"].mask(random.random(len(frame)) < chance)
        fit = fitted(outcome, right, frame, prepare=[ms.prep.impute(m=10)], seed=seed)
        yield from (*covered(fit), *not_rejected(fit))

    return check


def validated(outcome: str, seed: int) -> Shares:
    """The target is the model's own concordance in many new rows."""
    fit = fitted(outcome, "x + z + weak + n0 + n1", simulate(outcome, seed)[0])
    found = ms.validate(fit, repeats=1, seed=seed, n_jobs=1).estimates
    truth = ms.validate(fit, data=new_rows(outcome)).estimates
    for name, label in (("c_index", "concordance"), ("slope", "calibration slope")):
        yield label, found[name].conf_low <= truth[name].estimate <= found[name].conf_high


@cache
def new_rows(outcome: str) -> pd.DataFrame:
    return simulate(outcome, 10**6, rows=12_000)[0]


def of_noise(outcome: str, seed: int) -> Shares:
    fit = fitted(outcome, "x + z + weak + n0 + n1", simulate(outcome, seed, 180, 0)[0], ms.step)
    found = ms.validate(fit, folds=5, repeats=1, seed=seed, n_jobs=1)
    yield "mean concordance", found.estimates["c_index"].estimate


LINES = (
    Line("Fixed in advance", fixed, CLAIMED),
    Line("150 rows, six terms", small, CLAIMED, OUTCOMES[:1]),
    Line("20 clusters", clustered, ACCEPTED, OUTCOMES[:1]),
    Line("Sampled by outcome", sampled, ACCEPTED, OUTCOMES[:1]),
    Line("Forward AIC", searched(ms.step), ACCEPTED),
    Line("Best subset by AIC", searched(ms.subsets, criterion="aic"), ACCEPTED, OUTCOMES[:2]),
    Line("Lasso, refitted", searched(ms.lasso, lambdas=0.03), ACCEPTED, OUTCOMES[:2]),
    Line("Imputed", imputed("x + z + weak"), ACCEPTED),
    Line("Imputed interaction", imputed("x * z + weak"), ACCEPTED, OUTCOMES[:2]),
    Line("Cross-validation", validated, ACCEPTED, OUTCOMES[:2]),
    Line("A search of noise", of_noise, 0.5, OUTCOMES[:2]),
)


def run(studies: int, words: list[str]) -> bool:
    """Print the table, and say whether every line passes."""
    print("| Analysis | Outcome | Intervals that cover, and tests that pass |\n|---|---|---|")
    passes = True
    for line, outcome in ((each, own) for each in LINES for own in each.outcomes):
        if not all(word in f"{line.name} {outcome}" for word in words):
            continue
        hits = pd.DataFrame(each for seed in range(studies) for each in line.check(outcome, seed))
        cells = []
        for name, own in hits.groupby(0, sort=False)[1]:
            fails = own.mean() < line.least - 2 * np.sqrt(line.least * (1 - line.least) / len(own))
            fails = abs(own.mean() - 0.5) > 0.02 if line.check is of_noise else fails
            fails = fails and name != "Brant's test"  # which is there for comparison
            cells.append(f"{name} {own.mean():.1%}{' (fails)' * bool(fails)}")
            passes &= not fails
        print(f"| {line.name} | {outcome} | {'; '.join(cells)} |", flush=True)
    return passes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the lines that have all of these")
    parser.add_argument("--studies", type=int, default=400)
    arguments = parser.parse_args()
    sys.exit(not run(arguments.studies, arguments.words))
