"""Do intervals after a search hold what they claim? Prints a Markdown table.

    python benchmarks/selective_study.py [--studies 400] [--lines forward lasso] [--list]

A coefficient's target is its value in the chosen model fitted to the true means of the study's
rows: the effect adjusted for the other terms shown. Intercepts are not counted. A line fails if
it misses a goal by over two Monte Carlo errors, and the exit code is then 1.
"""

import argparse
import re
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import modelsel as ms
from modelsel.models.glm.crude import crude_fits

COVERAGE, WIDTH, STRONG_WIDTH = 0.93, 1.5, 1.2
EFFECTS = {"x0": 0.6, "x3": -0.45, "x6": 0.3, "x9": 0.2, "x12": -0.15, "x15": 0.1}
STRONG = 6  # standard errors between a target and 0
CLUSTER_SHARE = 0.3


@dataclass(frozen=True)
class Setting:
    """`fitter` takes a formula and data. The rest says how studies are drawn."""

    fitter: Callable
    options: dict = field(default_factory=dict)
    rows: int = 300
    numbers: int = 20
    factors: int = 0
    interacting: int = 0
    clusters: int = 0
    uneven: bool = False
    correlation: float = 0.5
    is_crude: bool = False


def lasso_refit(formula: str, frame: pd.DataFrame, **options: Any) -> Any:
    return ms.lasso(formula, frame, n_jobs=1, **options).refit()


def three_terms(formula: str, frame: pd.DataFrame, **options: Any) -> Any:
    return ms.subsets(formula, frame, **options).at(3)


def screened(by: str) -> dict:
    return {"prepare": [ms.prep.screen(5, by=by)]}


SETTINGS = {
    "forward AIC": Setting(ms.step),
    "forward BIC": Setting(ms.step, {"criterion": "bic"}),
    "backward AIC": Setting(ms.step, {"direction": "backward"}),
    "both ways AIC": Setting(ms.step, {"direction": "both"}),
    "exhaustive BIC": Setting(ms.subsets, numbers=12),
    "forward subsets Cp": Setting(ms.subsets, {"method": "forward", "criterion": "cp"}, numbers=12),
    "factors": Setting(ms.step, numbers=7, factors=5),
    "interactions": Setting(ms.step, numbers=7, interacting=4),
    "keep": Setting(ms.step, {"criterion": "bic", "keep": "x7"}),
    "screening": Setting(ms.glm, screened("test")),
    "screening then forward": Setting(ms.step, {"prepare": [ms.prep.screen(10)]}),
    "robust": Setting(ms.step, {"robust": "HC3"}, uneven=True),
    "clustered": Setting(ms.step, {"cluster": "g"}, clusters=30),
    "sampling weights": Setting(ms.step, {"weights": "w", "weight_type": "sampling"}),
    "crude estimates": Setting(ms.step, numbers=12, is_crude=True),
    "lasso refit": Setting(lasso_refit, {"rule": "min"}),
    "near-copies": Setting(ms.step, correlation=0.9),
    "many candidates": Setting(ms.step, numbers=60),
    "wide forward": Setting(ms.step, {"criterion": "bic", "max_terms": 5}, rows=150, numbers=300),
    "cross-validated size": Setting(
        ms.subsets, {"method": "forward", "criterion": "cv"}, numbers=10
    ),
    "small-sample AICc": Setting(ms.step, {"criterion": "aicc"}, rows=120, numbers=10),
    "exhaustive EBIC": Setting(ms.subsets, {"criterion": "ebic"}, numbers=14),
    "clustered exhaustive AICc": Setting(
        ms.subsets, {"criterion": "aicc", "cluster": "g"}, numbers=8, clusters=30
    ),
    "fixed size": Setting(three_terms, numbers=10),
    "swap among near-copies": Setting(ms.subsets, {"method": "swap"}, numbers=24, correlation=0.9),
    "wide swap": Setting(ms.subsets, {"method": "swap", "max_terms": 5}, rows=150, numbers=300),
    "adaptive refit": Setting(lasso_refit, {"rule": "min", "penalty": "adaptive", "folds": 5}),
    "MCP refit": Setting(lasso_refit, {"rule": "min", "penalty": "mcp", "folds": 5}),
    "screening by information": Setting(ms.glm, screened("mutual_information")),
    "group lasso refit": Setting(
        lasso_refit, {"rule": "min", "whole_terms": True}, numbers=7, factors=5
    ),
}
FAMILIES = {"linear": "gaussian", "logistic": "binomial"}
LINES = {", ".join(line): line for line in product(SETTINGS, FAMILIES, ("noise", "signal"))}


def draw_predictors(rng: np.random.Generator, setting: Setting) -> tuple:
    """The frame, and every column that a model can have, under its coefficient's name."""
    groups = np.arange(setting.rows) % (setting.clusters or setting.rows)

    def normal(width: int) -> np.ndarray:
        own = rng.normal(size=(setting.rows, width))
        if not setting.clusters:
            return own
        shared = rng.normal(size=(setting.clusters, width))[groups]
        return CLUSTER_SHARE**0.5 * shared + (1 - CLUSTER_SHARE) ** 0.5 * own

    x, correlation = normal(setting.numbers), setting.correlation
    for at in range(1, setting.numbers):
        x[:, at] = correlation * x[:, at - 1] + (1 - correlation**2) ** 0.5 * x[:, at]
    columns = {f"x{at}": column for at, column in enumerate(x.T)}
    factors = {f"f{at}": rng.choice(list("abcd"), setting.rows) for at in range(setting.factors)}
    frame = pd.DataFrame(columns | factors | {"g": groups})
    for name, level in product(factors, "bcd"):
        columns[name + level] = (factors[name] == level) * 1.0
    for one, other in product(range(setting.interacting), repeat=2):
        columns[f"x{one}:x{other}"] = x[:, one] * x[:, other]
    return frame, columns, normal(1)[:, 0]


def draw(rng: np.random.Generator, setting: Setting, family: str, has_signal: bool) -> tuple:
    frame, columns, noise = draw_predictors(rng, setting)
    effects = (EFFECTS | {"f0b": 0.5, "f1c": -0.3, "x0:x3": 0.25}) if has_signal else {}
    effects = {name: size for name, size in effects.items() if name in columns}
    eta = sum((size * columns[name] for name, size in effects.items()), np.zeros(setting.rows))
    if family == "linear":
        spread = np.sqrt(0.4 + 0.3 * (columns["x0"] ** 2 + columns["x1"] ** 2))
        mean, frame["y"] = eta, eta + noise * (spread if setting.uneven else 1)
    else:
        mean = special.expit(2 * eta)
        frame["y"] = (special.ndtr(noise) < mean).astype(int)
    return frame, columns, mean, effects


def projection(x: np.ndarray, mean: np.ndarray, weights: np.ndarray, family: str) -> np.ndarray:
    weighted = x.T * weights
    if family == "linear":
        return np.linalg.solve(weighted @ x, weighted @ mean)
    coef = np.zeros(x.shape[1])
    for _ in range(12):
        risk = special.expit(x @ coef)
        coef += np.linalg.solve((weighted * risk * (1 - risk)) @ x, weighted @ (mean - risk))
    return coef


def one_study(rng: np.random.Generator, setting: Setting, family: str, has_signal: bool) -> tuple:
    """A row for each chosen coefficient, and for each chosen factor that is noise."""
    frame, columns, mean, effects = draw(rng, setting, family, has_signal)
    terms = [name for name in frame if name not in ("y", "g")]
    frame["w"] = rng.lognormal(7, 0.6, len(frame)) if "weights" in setting.options else 1.0
    if setting.interacting:
        terms.append(f"({' + '.join(terms[: setting.interacting])})^2")
    fitter = partial(setting.fitter, "y ~ " + " + ".join(terms), family=FAMILIES[family])
    fit = fitter(frame, **setting.options)
    if setting.is_crude and fit.terms:
        fit = next(crude_fits(fit, [(str(rng.choice(fit.terms)),)]))
    found, plain, whole = fit.tidy()[1:], fit.tidy(ci="wald")[1:], fit.effects_shown().term_p
    x = np.column_stack([np.ones(len(frame)), *(columns[name] for name in found["term"])])
    coef = projection(x, mean, frame["w"].to_numpy(), family)
    target, band = coef[1:], fit.predict(type="link", interval="confidence")
    rows = pd.DataFrame(
        {
            "covered": (found.conf_low <= target) & (target <= found.conf_high),
            "wald_covered": (plain.conf_low <= target) & (target <= plain.conf_high),
            "width": (found.conf_high - found.conf_low) / (plain.conf_high - plain.conf_low),
            "is_strong": np.abs(target) > STRONG * plain.std_error,
            "is_found": found.p_value < 0.05,
            "is_kept": found.term == setting.options.get("keep"),
            "is_bounded": fit.statistics.after_selection.method == "outer_bound",
            "band_covered": ((band.conf_low <= x @ coef) & (x @ coef <= band.conf_high)).mean(),
        }
    )
    real = {name[:-1] for name in effects}
    return rows, [p < 0.05 for label, p in whole.items() if label not in real]


def share(rows: pd.DataFrame, column: str) -> tuple[float, float]:
    """With its Monte Carlo error, in which the terms of one study count as a cluster."""
    mean = rows[column].mean()
    return mean, np.linalg.norm((rows[column] - mean).groupby(rows.study).sum()) / len(rows)


def median_width(rows: pd.DataFrame) -> tuple[float, float]:
    """With its Monte Carlo error, from resampling the studies."""
    if not len(rows):
        return np.nan, np.nan
    studies = [each.to_numpy() for _, each in rows.width.groupby(rows.study)]
    picks = np.random.default_rng(0).integers(len(studies), size=(200, len(studies)))
    medians = [np.median(np.concatenate([studies[at] for at in pick])) for pick in picks]
    return rows.width.median(), np.std(medians)


def run_line(name: str, studies: int) -> list[str]:
    """The table's cells, of which the last says whether the line passes."""
    setting, family, truth = LINES[name]
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    results = [one_study(rng, SETTINGS[setting], family, truth == "signal") for _ in range(studies)]
    rows = pd.concat(each.assign(study=at) for at, (each, _) in enumerate(results))
    missing, rows = rows.width.isna().sum(), rows[rows.width.notna()].reset_index()
    kept, rows = rows[rows.is_kept], rows[~rows.is_kept]
    coverage, error = share(rows, "covered")
    # Widths have no goal with under ten rows for each candidate.
    hybrid = rows[~rows.is_bounded & (10 * SETTINGS[setting].numbers <= SETTINGS[setting].rows)]
    passes = coverage + 2 * error >= COVERAGE
    for some, goal in ((hybrid, WIDTH), (hybrid[hybrid.is_strong], STRONG_WIDTH)):
        width, width_error = median_width(some)
        passes &= not width - 2 * width_error > goal
    remarks = [f"{missing} without an interval"] * bool(missing)
    remarks += [f"outer bound {rows.is_bounded.mean():.0%}"] * bool(rows.is_bounded.any())
    if len(kept):
        kept_coverage, kept_error = share(kept, "covered")
        passes &= kept_coverage + 2 * kept_error >= COVERAGE
        remarks.append(f"kept term covered {kept_coverage:.1%}, width {kept.width.median():.2f}")
    if whole := [each for _, own in results for each in own]:
        remarks.append(f"whole noise terms with p < .05: {np.mean(whole):.1%}")
    strong = rows.width[rows.is_strong]
    return [
        name,
        f"{len(rows):,}",
        f"{100 * coverage:.1f} ± {100 * error:.1f}",
        f"{100 * rows.wald_covered.mean():.0f}",
        f"{100 * rows.is_found.mean():.1f}" * (truth == "noise"),
        f"{rows.width.median():.2f}",
        f"{strong.median():.2f}" if len(strong) else "",
        f"{100 * rows.groupby('study').band_covered.first().mean():.0f}",
        "; ".join(remarks),
        "pass" if passes else "FAIL",
    ]


HEADINGS = [
    "Line",
    "Coefficients",
    "Coverage, %",
    "Wald's, %",
    "Noise with p < .05, %",
    "Width over Wald's",
    "For strong effects",
    "Bands' coverage, %",
    "Remarks",
    "Result",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=400, help="for each line")
    parser.add_argument("--lines", nargs="+", default=[""], help="patterns for the lines' names")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    arguments = parser.parse_args()
    names = [name for name in LINES if any(re.search(each, name) for each in arguments.lines)]
    if arguments.list:
        print(*names, sep="\n")
        return 0
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    failed = False
    for name in names:
        cells = run_line(name, arguments.studies)
        print("|", " | ".join(cells), "|", flush=True)
        failed |= cells[-1] != "pass"
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
