"""How often the 95% intervals and tests for times to an event hold their targets.

Usage: python benchmarks/survival_study.py [--studies N] [WORD ...]
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import modelsel as ms

HORIZON, ARM, SLOPE = 0.5, -0.5, 0.6
PATIENTS = pd.DataFrame({"arm": [0, 1], "x": [1.0, -1.0], "g": 0})
CANDIDATES = [f"z{k}" for k in range(12)]
EFFECTS = np.array([0.4, -0.3, 0.2, -0.15, 0.1, 0.1, *[0] * 6])


@dataclass(frozen=True)
class Line:
    name: str
    rows: int = 300
    sites: int = 0
    competes: bool = False
    left: str = "time, status"
    right: str = "arm + x"
    fitting: dict = field(default_factory=dict, hash=False)


SAMPLED, IMPUTED = {"weights": "w", "weight_type": "sampling"}, {"prepare": [ms.prep.impute(m=10)]}
MODELS = [
    Line("Independent rows"),
    Line("80 rows", 80),
    Line("Strata", right="arm + x + strata(g)"),
    Line("Late entry", left="entry, time, status"),
    Line("Competing risks", competes=True),
    Line("15 clusters", 450, 15, fitting={"cluster": "site"}),
    Line("100 clusters", 500, 100, fitting={"cluster": "site"}),
    Line("100 clusters, competing risks", 500, 100, True, fitting={"cluster": "site"}),
    Line("Sampled by outcome", 800, fitting=SAMPLED),
    Line("Imputed", fitting=IMPUTED),
    Line("Imputed, interaction, competing", competes=True, right="arm * x", fitting=IMPUTED),
]


def rates(line: Line, frame: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The constant hazards of the event, and of any competing cause."""
    own = np.exp(ARM * frame["arm"] + SLOPE * frame["x"] + ("strata" in line.right) * frame["g"])
    return own, line.competes * 0.7 * np.exp(0.5 * frame["x"]) + 1e-12


def risks(line: Line, frame: pd.DataFrame) -> pd.Series:
    own, other = rates(line, frame)
    return own / (own + other) * -np.expm1(-HORIZON * (own + other))


def draw(line: Line, random: np.random.Generator, n: int) -> pd.DataFrame:
    """A cluster shares its arm, and half the variance of its times' normal scores."""
    site = np.arange(n) % (line.sites or n)
    frame = pd.DataFrame({"site": site, "arm": site % 2, "x": random.normal(size=n)})
    frame["g"] = random.integers(2, size=n)
    own, other = rates(line, frame)
    score = (random.normal(size=n)[site] + random.normal(size=n)) / np.sqrt(2)
    time, end = -np.log(ndtr(score)) / (own + other), random.uniform(0, 2.5, n)
    cause = np.where(random.uniform(size=n) < own / (own + other), 1, 2)
    frame = frame.assign(time=np.minimum(time, end), status=cause * (time <= end))
    if "entry" in line.left:
        frame["entry"] = random.uniform(0, 0.6, n) * random.integers(2, size=n)
        return frame[frame["time"] > frame["entry"] + 1e-6]
    if line.fitting is SAMPLED:
        frame["w"] = np.where(frame["status"] == 1, 1.5, 4)
        return frame[random.uniform(size=n) < 1 / frame["w"]]
    return frame


@cache
def population(line: Line) -> float:
    frame = pd.DataFrame({"arm": 1, "x": np.random.default_rng(0).normal(size=400_000)})
    return risks(line, frame.assign(g=frame.index % 2)).mean()


def holds(row: pd.Series, truth: float) -> bool:
    return bool(row["conf_low"] <= truth <= row["conf_high"])


def of_model(line: Line, seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    whole = frame = draw(line, random, line.rows)
    if line.fitting is IMPUTED:
        is_gap = random.uniform(size=len(frame)) < expit((frame["status"] == 1) + frame["arm"] - 2)
        frame = frame.assign(x=frame["x"].mask(is_gap))
    fit = ms.cox(f"Surv({line.left}) ~ {line.right}", frame, event=1, **line.fitting)
    fit, weights = fit.at_horizon(HORIZON), whole.get("w")
    predicted = fit.predict(PATIENTS, interval="confidence")
    gains = risks(line, whole.assign(arm=1)) - risks(line, whole.assign(arm=0))
    design = {} if line.fitting is IMPUTED else line.fitting
    curves = ms.kaplan_meier(f"Surv({line.left}) ~ arm", frame, event=1, **design)
    truth = population(line) if line.competes else 1 - population(line)
    return [
        *(holds(fit.tidy().iloc[at], coef) for at, coef in enumerate((ARM, SLOPE))),
        *(holds(predicted.iloc[at], risk) for at, risk in enumerate(risks(line, PATIENTS))),
        holds(ms.effects(fit, "arm").tidy().iloc[0], np.average(gains, weights=weights)),
        holds(curves.tidy(times=HORIZON).iloc[1], truth),
        ms.proportional_hazards(fit).p_value >= 0.05,
    ]


def candidates(signal: int, seed: int, n: int = 300) -> pd.DataFrame:
    """Neighbours are correlated at 0.5."""
    random = np.random.default_rng(seed)
    z = random.normal(size=(n, len(CANDIDATES)))
    for at in range(1, z.shape[1]):
        z[:, at] = 0.5 * z[:, at - 1] + 0.75**0.5 * z[:, at]
    time, end = random.exponential(np.exp(-signal * z @ EFFECTS)), random.uniform(0, 2.5, n)
    return pd.DataFrame(z, columns=CANDIDATES).assign(time=np.minimum(time, end), died=time <= end)


@cache
def many(signal: int, n: int) -> pd.DataFrame:
    return candidates(signal, 10**6, n)


@cache
def targets(signal: int, formula: str) -> pd.Series:
    """The chosen model's coefficients in the population."""
    return signal * ms.cox(formula, many(signal, 40_000 if signal else 300)).coef


SEARCHES: dict[str, Callable[[str, pd.DataFrame], ms.Fit]] = {
    "Forward AIC": ms.step,
    "Backward BIC": lambda *given: ms.step(*given, direction="backward", criterion="bic"),
    "Exhaustive AIC": lambda *given: ms.subsets(*given, criterion="aic"),
    "Lasso, refitted": lambda *given: ms.lasso(*given, lambdas=0.06).refit(),
}


def of_search(name: str, signal: int, seed: int) -> list[float]:
    """The numbers of chosen terms whose selective and whose Wald intervals held, and of all."""
    fit = SEARCHES[name]("Surv(time, died) ~ .", candidates(signal, seed))
    if not fit.terms:
        return [0, 0, 0]
    truth = targets(signal, fit.formula).to_numpy()
    tables = (fit.tidy(ci=ci) for ci in ("selective", "wald"))
    return [
        *(((t["conf_low"] <= truth) & (truth <= t["conf_high"])).sum() for t in tables),
        len(truth),
    ]


def of_validation(method: str, signal: int, seed: int) -> list[float]:
    """The apparent and validated concordance, and whether each interval held the model's own."""
    fit = ms.step("Surv(time, died) ~ .", candidates(signal, seed)).at_horizon(HORIZON)
    options = {"repeats": 1} if method == "cv" else {"resamples": 40}
    found = ms.validate(fit, method=method, n_jobs=1, **options).tidy().set_index("metric")
    truth = ms.validate(fit, data=many(signal, 20_000)).tidy().set_index("metric")["estimate"]
    names = ("c_index", "auc", "brier", "observed_expected")
    held = [holds(found.loc[name], truth[name]) if fit.terms else np.nan for name in names]
    return [*found.loc["c_index", ["apparent", "estimate"]], *held]


def run(studies: int, words: list[str]) -> bool:
    """Print the tables, and say whether every line is within two Monte Carlo errors of 92%."""
    least, seeds, shares = 0.92 - 2 * (0.08 * 0.92 / studies) ** 0.5, range(studies), [1.0]

    def wanted(name: str) -> bool:
        return all(word in name for word in words)

    def show(name: str, *values: float, first: str = "") -> None:
        print(f"| {name} | {first}{' | '.join(f'{100 * x:.1f}' for x in values)} |", flush=True)

    print("| Rows | Arm | Slope | High risk | Low risk | Risk difference | Curve | Proportional |")
    for line in (each for each in MODELS if wanted(f"Model {each.name}")):
        shares += (found := np.mean([of_model(line, seed) for seed in seeds], axis=0).tolist())
        show(line.name, *found)
    print("\n| Search | Selective | Wald |")
    for signal, kind in enumerate(("noise", "six effects")):
        for name in filter(lambda name: wanted(f"Search {name} {kind}"), SEARCHES):
            *held, total = np.sum([of_search(name, signal, seed) for seed in seeds], axis=0)
            shares.append(held[0] / total)
            show(f"{name}, {kind}", *np.divide(held, total))
    print("\n| Validation | Apparent C | Validated C | Concordance | AUC | Brier | O/E |")
    for signal, kind in enumerate(("noise", "six effects")):
        for method in filter(lambda name: wanted(f"Validation {name} {kind}"), ("cv", "bootstrap")):
            found = np.nanmean([of_validation(method, signal, seed) for seed in seeds], axis=0)
            shares += [*found[2:], float(signal or abs(found[1] - 0.5) <= 0.02)]
            show(f"{method}, {kind}", *found[2:], first=f"{found[0]:.3f} | {found[1]:.3f} | ")
    return min(shares) >= least


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the lines that have them all")
    parser.add_argument("--studies", type=int, default=400)
    options = parser.parse_args()
    sys.exit(not run(options.studies, options.words))
