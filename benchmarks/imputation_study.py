"""Bias and coverage after multiple imputation, with values missing at random.

Usage: python benchmarks/imputation_study.py [--studies N] [WORD ...]
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

import modelsel as ms

COVERAGE, BIAS, NOISE = 0.93, 0.2, 0.02
ROWS, POPULATION = 400, 200_000
FAMILIES = ("gaussian", "binomial")
Random = np.random.Generator


class Line(NamedTuple):
    """`predictor` gives the outcome's, and `gaps` each column's share of missing values."""

    name: str
    formula: str
    predictor: Callable[[pd.DataFrame], Any]
    gaps: dict[str, float]
    watched: tuple[str, ...]
    function: Callable[..., Any] = ms.glm
    cluster: str | None = None
    answer: Callable[[Any], Any] = lambda fit: fit
    steepness: float = 0.8  # of the log odds of a gap, in the standardised outcome


def plain(d: pd.DataFrame) -> Any:
    return 0.8 * d.x + 0.4 * d.z


def by_level(d: pd.DataFrame) -> Any:
    return 0.5 * d.x + 0.3 * d.arm + 0.7 * (d.g == "b") - 0.5 * (d.g == "c")


def treated(d: pd.DataFrame) -> Any:
    return (0.2 + 0.8 * d.arm) * d.x


def effect_of_arm(fit: Any) -> Any:
    return ms.effects(fit, "arm", population=True)


def curved(d: pd.DataFrame) -> Any:
    return 0.4 * (d.x + d.x**2 - 1)


CANDIDATES = "y ~ x + z + arm + g + n1 + n2 + n3 + n4"
SEARCHED = {"x": 0.4, "g": 0.2, "n1": 0.4, "n2": 0.2}
X, DOSE = {"x": 0.4}, {"dose": 0.4}
LINES = (
    Line("A confounder", "y ~ arm + x + z", plain, X, ("arm", "x")),
    Line("Steep gaps", "y ~ arm + x + z", plain, X, ("x",), steepness=2.8),
    Line("A factor", "y ~ arm + x + g", by_level, {"g": 0.4, "x": 0.2}, ("arm", "gb", "gc")),
    Line("A skewed column", "y ~ arm + dose", lambda d: 0.5 * d.dose - 0.6, DOSE, ("arm", "dose")),
    Line("An interaction", "y ~ arm * x", treated, X, ("arm", "arm:x")),
    Line("A curve", "y ~ arm + x + I(x^2)", curved, X, ("x", "I(x^2)")),
    Line("40 clusters", "y ~ arm + x", lambda d: plain(d) + d.shared, X, ("x",), cluster="site"),
    Line("An average effect", "y ~ arm * x", treated, X, ("arm",), answer=effect_of_arm),
    Line("Forward by AIC", CANDIDATES, plain, SEARCHED, ("x",), ms.step),
)


def complete(line: Line, family: str, rows: int, random: Random) -> pd.DataFrame:
    """`x` confounds `arm`, and goes with `z`, `g` and `dose`. The `n`s are noise."""
    site, z = np.arange(rows) // 10, random.normal(size=rows)
    arm = random.integers(2, size=rows)
    x = 0.8 * (arm - 0.5) + 0.4 * z + 0.8 * random.normal(size=rows)
    frame = pd.DataFrame({"site": site, "arm": arm, "x": x, "z": z})
    pulls = np.column_stack([np.zeros(rows), 0.6 * x, -0.4 * x - 0.3])
    frame["g"] = np.array(list("abc"))[(pulls + random.gumbel(size=(rows, 3))).argmax(axis=1)]
    frame["dose"] = np.exp(0.4 * x + 0.5 * random.normal(size=rows))
    frame["shared"] = 0.7 * random.normal(size=site.max() + 1)[site]
    frame[["n1", "n2", "n3", "n4"]] = random.normal(size=(rows, 4))
    eta = line.predictor(frame)
    if family == "gaussian":
        return frame.assign(y=eta + random.normal(size=rows))
    return frame.assign(y=(eta + random.logistic(size=rows) > 0).astype(int))


def with_gaps(frame: pd.DataFrame, line: Line, random: Random) -> pd.DataFrame:
    """Values go missing where the outcome is high, and in one arm."""
    pull = line.steepness * (frame.y - frame.y.mean()) / frame.y.std() + 0.6 * frame.arm
    frame = frame.copy()
    for name, share in line.gaps.items():
        base = optimize.brentq(lambda a, s=share: special.expit(a + pull).mean() - s, -9, 9)
        frame[name] = frame[name].mask(random.random(len(frame)) < special.expit(base + pull))
    return frame


@cache
def truth(at: int, family: str, formula: str) -> pd.Series:
    """What the model would be with no gaps, in a vast sample."""
    fit = ms.glm(formula, population(at, family), family=family)
    return LINES[at].answer(fit).tidy().set_index("term")["estimate"]


@lru_cache(maxsize=1)
def population(at: int, family: str) -> pd.DataFrame:
    return complete(LINES[at], family, POPULATION, np.random.default_rng(2**32))


def estimates(at: int, family: str, seed: int) -> pd.DataFrame:
    """Each coefficient's error, standard error, and whether its interval covers."""
    line, random = LINES[at], np.random.default_rng(seed)
    frame = with_gaps(complete(line, family, ROWS, random), line, random)
    options = {"prepare": [ms.prep.impute(m=20)], "cluster": line.cluster}
    fit = line.function(line.formula, frame, family=family, seed=seed, **options)
    found, true = line.answer(fit).tidy().set_index("term"), truth(at, family, fit.formula)
    covers = (found.conf_low <= true) & (true <= found.conf_high)
    return pd.DataFrame({"error": found.estimate - true, "se": found.std_error, "covers": covers})


def rows_of(at: int, family: str, studies: int) -> Iterator[tuple[str, float, float, int]]:
    """A name, the bias in standard errors, the coverage, and how many intervals that counts."""
    found = pd.concat([estimates(at, family, seed) for seed in range(studies)])
    for term in LINES[at].watched:
        own = found.loc[[term]]
        yield f"`{term}`", own.error.mean() / own.se.mean(), own.covers.mean(), len(own)
    if LINES[at].function is not ms.glm:  # The search itself biases these, with or without gaps.
        own = found.drop(["(Intercept)", "x", "z"], errors="ignore")
        yield "Noise that was chosen", np.nan, own.covers.mean(), len(own)


def auc_of_noise(seed: int) -> float:
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(200, 8))).add_prefix("x")
    frame = frame.mask(random.random(frame.shape) < 0.3).assign(y=np.arange(200) % 2)
    fit = ms.step("y ~ .", frame, prepare=[ms.prep.impute()], seed=seed)
    found = ms.validate(fit, repeats=1, seed=seed, n_jobs=1).tidy().set_index("metric")
    return found.loc["auc", "estimate"]


def run(studies: int, words: list[str]) -> bool:
    """Print the table, and say whether every line passes."""
    print("| Incomplete | Family | Coefficient | Bias, in SEs | Coverage |\n|---|---|---|--:|--:|")
    passes = True
    for at, line in enumerate(LINES):
        for family in FAMILIES:
            if not all(word in f"{line.name} {family}" for word in words):
                continue
            for name, bias, coverage, n in rows_of(at, family, studies):
                error = np.sqrt(COVERAGE * (1 - COVERAGE) / n)
                fails = abs(bias) > BIAS or coverage < COVERAGE - 2 * error
                figures = "" if np.isnan(bias) else f"{bias:+.2f}", f"{coverage:.1%}"
                cells = " | ".join((line.name, family, name, *figures))
                print(f"| {cells}{' (fails)' * bool(fails)} |", flush=True)
                passes &= not fails
    if all(word in "noise" for word in words):
        aucs = [auc_of_noise(seed) for seed in range(studies // 4)]
        error = np.std(aucs) / np.sqrt(len(aucs))
        print(f"\nA search of noise validates at an AUC of {np.mean(aucs):.3f} ± {error:.3f}.")
        passes &= abs(np.mean(aucs) - 0.5) <= NOISE
    return passes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the lines that have all of these")
    parser.add_argument("--studies", type=int, default=400)
    arguments = parser.parse_args()
    sys.exit(not run(arguments.studies, arguments.words))
