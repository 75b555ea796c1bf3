"""Does `compare` find differences in noise, or `validate` skill in repeated patients?

    python benchmarks/comparison_study.py [--studies 400] [--jobs 1] [--only WORD]

Prints a Markdown table. The exit status is 1 if a line misses its target by over two Monte Carlo
errors.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import modelsel as ms
from modelsel.assess.judging.metric_names import METRICS

MOST_FALSE = 0.07
MOST_BIAS = 0.02
LEAST_POWER = 0.7


def draw(random: np.random.Generator, n: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(n, columns))).add_prefix("x")


def useless_models(
    seed: int,
    *,
    rows: int,
    models: int = 6,
    width: int = 1,
    is_linear: bool = False,
    **options: Any,
) -> dict[str, float]:
    """For each metric, the share of pairs that differ, and whether a leader is named.

    The models are alike, each with `width` columns of noise, so that no difference is real.
    """
    random = np.random.default_rng([seed, rows, width])

    def study() -> pd.DataFrame:
        y = random.normal(size=rows) if is_linear else random.random(rows) < 0.4
        return draw(random, rows, models * width).assign(y=y)

    data, terms = study(), np.arange(models * width).reshape(models, width)
    fits = {f"m{own[0]}": ms.glm("y ~ " + "+".join(f"x{at}" for at in own), data) for own in terms}
    options = {"data": study()} if options.pop("external", False) else options
    result = ms.compare(fits, seed=seed, n_jobs=1, **options)
    pairs = result.differences.query("model != 'baseline' and reference != 'baseline'")
    found = {}
    for metric, own in pairs.groupby("metric", sort=False):
        # Once they are fixed, useless models really do differ in their losses and intercepts.
        if "data" not in options or metric in ("auc", "slope"):
            found[f"differ/{metric}"] = (own["p_value"] < 0.05).mean()
        if METRICS[metric].direction:
            found[f"leader/{metric}"] = float(replace(result, metric=metric).leader is not None)
    return found


def real_difference(seed: int, **options: Any) -> dict[str, float]:
    """Whether a second predictor is seen to help. It raises the true AUC from 0.66 to 0.76."""
    random = np.random.default_rng([seed, 1])
    data = draw(random, 300, 2)
    data["y"] = random.logistic(size=300) < 0.7 * data["x0"] + 0.85 * data["x1"]
    fits = {"one": ms.glm("y ~ x0", data), "two": ms.glm("y ~ x0 + x1", data)}
    gap = ms.compare(fits, seed=seed, n_jobs=1, **options).gaps["two", "one", "auc"]
    return {"power/auc": float(gap.p_value < 0.05 and gap.interval.estimate > 0)}


def repeated_patients(seed: int, **options: Any) -> dict[str, float]:
    """60 patients have five visits each, with one outcome and nearly the same ten values."""
    random = np.random.default_rng([seed, 2])
    patients = draw(random, 60, 10).assign(y=random.random(60) < 0.5, patient_id=range(60))
    visits = patients.loc[patients.index.repeat(5)].reset_index(drop=True)
    visits.iloc[:, :10] += random.normal(scale=0.1, size=(300, 10))
    fit = ms.glm("y ~ . - patient_id", visits)
    auc = ms.validate(fit, seed=seed, n_jobs=1, **options).estimates["auc"]
    return {"validated/auc": auc.estimate, "skill/auc": float(auc.conf_low > 0.5)}


LINES: dict[str, Callable[[int], dict[str, float]]] = {
    "cross-validation, 200 rows, one column each": partial(useless_models, rows=200, repeats=3),
    "cross-validation once, 600 rows, four columns each": partial(
        useless_models, rows=600, width=4, repeats=1
    ),
    "cross-validation, linear, 100 rows": partial(
        useless_models, rows=100, is_linear=True, repeats=2
    ),
    "bootstrap of 25 samples, 200 rows, five columns each": partial(
        useless_models, rows=200, width=5, method="bootstrap", resamples=25
    ),
    "leave-one-out, 50 rows": partial(useless_models, rows=50, method="loo"),
    "new data, 200 rows": partial(useless_models, rows=200, external=True),
    "a real gain in AUC of 0.1, 300 rows": partial(real_difference, repeats=2),
    "repeated patients, 60 with five visits": partial(repeated_patients, repeats=2),
}


class Question(NamedTuple):
    words: str
    target: str
    miss: Callable[[float], float]


_RARE = f"at most {MOST_FALSE:.0%}", lambda rate: rate - MOST_FALSE
QUESTIONS = {
    "differ": Question("Two useless models differ", *_RARE),
    "leader": Question("Of six, one is named", *_RARE),
    "skill": Question("The interval is above 0.5", *_RARE),
    "power": Question("It is found", f"at least {LEAST_POWER:.0%}", lambda x: LEAST_POWER - x),
    "validated": Question("Mean", f"0.5 ± {MOST_BIAS}", lambda x: abs(x - 0.5) - MOST_BIAS),
}


def misses(found: pd.DataFrame) -> list[str]:
    """The columns whose means miss their targets by over two Monte Carlo errors."""
    return [
        name
        for name, values in found.items()
        if QUESTIONS[name.partition("/")[0]].miss(values.mean()) > 2 * values.sem()
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="run the lines that hold this text")
    options = parser.parse_args()
    print("| Setting | Question | Result | Target |\n|---|---|---|---|")
    has_failed = False
    for line, study in LINES.items():
        if options.only not in line:
            continue
        jobs = (delayed(study)(seed) for seed in range(options.studies))
        found = pd.DataFrame(Parallel(options.jobs)(jobs))
        missed = misses(found)
        has_failed |= bool(missed)
        for key, question in QUESTIONS.items():
            style = ".3f" if key == "validated" else ".1%"
            cells = [
                f"{name.partition('/')[2]} {mean:{style}}" + " (missed)" * (name in missed)
                for name, mean in found.filter(like=f"{key}/").mean().items()
            ]
            if cells:
                row = (line, question.words, ", ".join(cells), question.target)
                print(f"| {' | '.join(row)} |", flush=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
