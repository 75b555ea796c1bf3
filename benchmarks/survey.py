"""Time every public function, method and command on small and large messy data.

    python benchmarks/survey.py [--cpu] [--small] [WORD ...]

Words pick the cases whose names contain one. Growth is the time on the large input over the time
on a tenth of its rows, and is bold above 12. Inputs are made, and code is loaded, before timing;
commands are timed whole, from the start of their process.
"""

import argparse
import contextlib
import dataclasses
import inspect
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import modelsel as ms
from modelsel.core.fit import Fit

SMALL, MOST_GROWTH, REPEAT_UNDER = 1_000, 12, 0.3
PLAIN = " + ".join(f"x{at}" for at in range(1, 11)) + " + sex + stage"
MESSY = PLAIN + " + site + ns(age, 4) + log(crp) + sex:x1"

Cases = dict[str, Callable[..., Any]]


def patients(n: int) -> pd.DataFrame:
    """22 columns: a 30-level factor, gaps, neighbours correlated at 0.95 and a 3% event."""
    random = np.random.default_rng(n)
    x = random.normal(size=(10, n))
    for at in range(1, 10):
        x[at] = 0.95 * x[at - 1] + np.sqrt(1 - 0.95**2) * x[at]
    age, stage, site = random.uniform(20, 90, n), random.integers(4, size=n), np.arange(n) % 30
    risk = 0.6 * x[0] - 0.4 * x[7] + ((age - 55) / 35) ** 2 + 0.3 * stage + 0.3 * np.sin(site) - 1
    latent = risk + random.logistic(size=n)
    return pd.DataFrame(x.T.round(4), columns=[f"x{at}" for at in range(1, 11)]).assign(
        age=age.round(),
        crp=np.where(random.random(n) < 0.05, np.nan, random.lognormal(size=n).round(2) + 0.1),
        sex=random.choice(["female", "male"], n),
        stage=np.array(["I", "II", "III", "IV"])[stage],
        site=np.array([f"site {at}" for at in range(30)])[site],
        w=random.integers(1, 4, n),
        score=latent.round(3),
        visits=random.poisson(np.exp(risk / 2) * random.gamma(4, 0.25, n)),
        grade=np.array(["low", "middle", "high"])[np.digitize(latent, [-1, 1])],
        ill=latent > 0.5,
        died=latent > 3.7,
        days=np.ceil(365 * random.exponential(np.exp(-risk))),
        ended=random.choice(3, n, p=[0.3, 0.5, 0.2]),
    )


def wide(n: int) -> pd.DataFrame:
    """300 rows of `n` columns, with 2% of the cells missing."""
    random = np.random.default_rng(n)
    x = np.where(random.random((300, n)) < 0.02, np.nan, random.normal(size=(300, n)).round(3))
    return pd.DataFrame(x).add_prefix("g").assign(ill=np.arange(300) % 2)


def written(frame: pd.DataFrame, name: str) -> str:
    frame.to_csv(name, index=False)
    return name


def saved(fit: Any) -> str:
    ms.save(fit, "model.json")
    return "model.json"


# A function's parameters name the inputs that it needs, all of one size `n`.
INPUTS: Cases = {
    "d": patients,
    "genes": wide,
    "nullable": lambda genes: genes.fillna(0).convert_dtypes(),
    "csv": lambda d, n: written(d, f"patients{n}.csv"),
    "genes_csv": lambda genes, n: written(genes, f"genes{n}.csv"),
    "fit": lambda d: ms.glm(f"ill ~ {MESSY}", d),
    "linear": lambda d: ms.lm(f"score ~ {MESSY}", d, weights="w", weight_type="precision"),
    "classes": lambda d: ms.glm(f"grade ~ {PLAIN}", d),
    "forward": lambda d: ms.step(f"ill ~ {MESSY}", d),
    "best": lambda d: ms.subsets(f"ill ~ {PLAIN}", d),
    "lasso": lambda d: ms.lasso(f"ill ~ {MESSY}", d),
    "forest": lambda d: ms.learn(f"ill ~ {PLAIN}", d, "forest"),
    "trees": lambda d: ms.chow_liu(f"ill ~ {PLAIN}", d, prepare=ms.prep.discretize()),
    "hazards": lambda d: ms.cox(f"Surv(days, ended > 0) ~ {MESSY}", d),
    "competing": lambda d: ms.cox(f"Surv(days, ended) ~ {MESSY}", d, event=1),
    "checked": lambda fit: ms.validate(fit),
    "fixed": lambda: ms.glm(f"ill ~ {MESSY}", patients(SMALL)),
    "model": lambda fixed: saved(fixed),
}


def png(drawn: Any) -> None:
    figure = np.ravel(drawn)[0].figure
    figure.savefig(io.BytesIO(), format="png")
    plt.close("all")


def python(*words: str, **variables: str) -> None:
    subprocess.run(
        [sys.executable, *words], env=os.environ | variables, check=True, capture_output=True
    )


def command(*words: str, **variables: str) -> None:
    python("-m", "modelsel", *words, **variables)


def prepared(step: Any) -> Callable[..., Any]:
    return lambda d: ms.glm(f"ill ~ {PLAIN} + crp", d, prepare=step)


def learned(learner: str) -> Callable[..., Any]:
    return lambda d: str(ms.learn(f"ill ~ {PLAIN}", d, learner))


def first_call(*words: str) -> None:
    """With an empty cache, so that numba compiles."""
    with tempfile.TemporaryDirectory() as empty:
        command(*words, "--no-validate", NUMBA_CACHE_DIR=empty)


LIVER = ("select", "example:liver", "disease ~ .")
FETAL = ("select", "example:fetal_health", "histogram_mean ~ .")
LEARNERS = ("knn", "tree", "forest", "boosting", "naive_bayes", "perceptron", "lda")

# The cases, under the size of their large input.
SURVEY: dict[int, Cases] = {
    1_000_000: {
        "pandas.read_csv, for scale": lambda csv: pd.read_csv(csv),
        "read": lambda csv: ms.read(csv),
        "describe": lambda d: str(ms.describe(d, "died")),
        "table_one": lambda d: str(ms.table_one(d, by="ill")),
        "split": lambda d: ms.split(d, stratify="died"),
        "formula and lm": lambda d: ms.lm(
            f"score ~ {MESSY}", d, weights="w", weight_type="precision"
        ),
        "predict": lambda fixed, d: fixed.predict(d),
        "predict with intervals": lambda fixed, d: fixed.predict(d, interval="confidence"),
        "roc and plot": lambda d: png(ms.roc(d.ill, d.x1).plot()),
        "confusion and plot": lambda d: png(ms.confusion(d.ill, d.died).plot()),
        "calibration and plot": lambda d: png(ms.calibration(d.ill, d.age / 100).plot()),
        "decision_curve and plot": lambda fixed, d: png(ms.decision_curve(fixed, d).plot()),
        "validate on new data": lambda fixed, d: str(ms.validate(fixed, data=d)),
        "modelsel predict": lambda model, csv: command("predict", model, csv, "--out", "out.csv"),
    },
    100_000: {
        "glm, logistic": lambda d: str(ms.glm(f"ill ~ {MESSY}", d)),
        "glm, rare event": lambda d: str(ms.glm(f"died ~ {MESSY}", d)),
        "glm, Firth": lambda d: str(ms.glm(f"died ~ {PLAIN}", d, firth=True)),
        "glm, Poisson": lambda d: str(ms.glm(f"visits ~ {MESSY}", d, family="poisson")),
        "glm, negative binomial": lambda d: str(
            ms.glm(f"visits ~ {MESSY}", d, family="negative_binomial")
        ),
        "glm, multinomial": lambda d: str(ms.glm(f"grade ~ {MESSY}", d)),
        "cox": lambda d: str(ms.cox(f"Surv(days, ended > 0) ~ {MESSY}", d)),
        "cox, proportional_hazards and plot": lambda hazards: png(
            ms.proportional_hazards(hazards).plot()
        ),
        "cox, effects": lambda hazards: str(ms.effects(hazards, "sex")),
        "cox, competing risks predicted": lambda competing, d: competing.predict(d),
        "cox, validate": lambda hazards: str(ms.validate(hazards)),
        "kaplan_meier and plot": lambda d: png(
            ms.kaplan_meier("Surv(days, ended) ~ stage", d, event=1).plot()
        ),
        "predict one row": lambda fit, d: fit.predict(d[:1]),
        "summary, glance, residuals": lambda fit: (fit.summary(), fit.glance(), fit.residuals()),
        "explain": lambda fit: fit.explain(),
        "robust errors": lambda fit: fit.tidy(robust="HC3"),
        "statsmodels": lambda fit: fit.statsmodels,
        "effects": lambda fit: str(ms.effects(fit)),
        "anova": lambda fit: str(ms.anova(fit)),
        "vif": lambda fit: str(ms.vif(fit)),
        "table, saved five ways": lambda fit: [
            fit.table().save(f"table.{kind}") for kind in ("docx", "html", "tex", "md", "csv")
        ],
        "table with crude estimates": lambda fit: str(ms.table(fit, crude=True)),
        "plot forest": lambda fit: png(fit.plot()),
        "plot effect": lambda fit: png(fit.plot("effect", term="age")),
        "plot diagnostics": lambda linear: png(linear.plot("diagnostics")),
        "plot boundary": lambda d: png(ms.glm("ill ~ x1 + age", d).plot("boundary")),
        "plot correlations": lambda d: png(ms.describe(d).plot()),
        "save and load": lambda fit: ms.load(saved(fit)),
        "step, forward": lambda d: str(ms.step(f"ill ~ {MESSY}", d)),
        "subsets, linear": lambda d: str(
            ms.subsets(f"score ~ {MESSY}", d, weights="w", weight_type="precision")
        ),
        "lasso, linear": lambda d: str(
            ms.lasso(f"score ~ {MESSY}", d, weights="w", weight_type="precision")
        ),
        "chow_liu and plot": lambda d: png(INPUTS["trees"](d).plot()),
        "prep.impute": prepared(ms.prep.impute()),
        "prep.discretize": prepared(ms.prep.discretize()),
        "prep.scale, prune, screen, pca": prepared(
            [ms.prep.scale(), ms.prep.prune(), ms.prep.screen(5), ms.prep.pca(3)]
        ),
        "prep.balance": prepared(ms.prep.balance()),
        "validate glm": lambda fit: str(ms.validate(fit)),
        "plot validation": lambda checked: [png(checked.plot(k)) for k in ("roc", "calibration")],
    },
    10_000: {
        "profile intervals": lambda fit: fit.tidy(ci="profile"),
        "step, both ways, Poisson": lambda d: ms.step(
            f"visits ~ {MESSY}", d, family="poisson", direction="both"
        ),
        "step, backward, multinomial": lambda d: ms.step(
            f"grade ~ {PLAIN}", d, direction="backward"
        ),
        "subsets, logistic": lambda d: ms.subsets(f"ill ~ {MESSY}", d),
        "lasso, rare event": lambda d: ms.lasso(f"died ~ {MESSY}", d),
        "lasso, whole terms": lambda d: ms.lasso(f"ill ~ {MESSY}", d, whole_terms=True),
        "lasso, Poisson": lambda d: ms.lasso(f"visits ~ {MESSY}", d, family="poisson"),
        "lasso, multinomial": lambda d: ms.lasso(f"grade ~ {PLAIN}", d),
        "plot searches": lambda forward, best: (png(forward.plot()), png(best.plot())),
        "plot lasso": lambda lasso: (png(lasso.plot("cv")), png(lasso.plot("path"))),
        "prep.impute, neighbours": prepared(ms.prep.impute("knn")),
        "prep.balance, SMOTE": prepared(ms.prep.balance("smote")),
        **{f"learn and print {learner}": learned(learner) for learner in LEARNERS},
        "validate glm, bootstrap": lambda fit: str(ms.validate(fit, method="bootstrap")),
        "validate multinomial": lambda classes: str(ms.validate(classes)),
        "validate step": lambda forward: str(ms.validate(forward)),
        "validate subsets": lambda best: str(ms.validate(best)),
        "validate lasso": lambda lasso: str(ms.validate(lasso)),
        "validate forest": lambda forest: str(ms.validate(forest)),
        "validate chow_liu": lambda trees: str(ms.validate(trees)),
        "compare and plot": lambda fit, forward: png(ms.compare({"a": fit, "b": forward}).plot()),
        "learning_curve and plot": lambda fit: png(ms.learning_curve(fit).plot()),
        "bias_variance": lambda n: ms.bias_variance(
            {k: f"y ~ poly(x, {k})" for k in (1, 3, 9)}, np.sin, np.linspace(0, 6, n)
        ),
        "report, HTML": lambda forward: ms.report(forward, "report.html"),
        "report, Word": lambda fit: ms.report(fit, "report.docx"),
        "300 rows by so many columns: pandas.read_csv": lambda genes_csv: pd.read_csv(genes_csv),
        "300 rows by so many columns: read": lambda genes_csv: ms.read(genes_csv),
        "300 rows by so many columns: describe": lambda genes: str(ms.describe(genes)),
        "300 rows by so many columns: nullable, screened": lambda nullable: ms.glm(
            "ill ~ .", nullable, prepare=ms.prep.screen(5)
        ),
    },
}
STARTS: Cases = {
    "import statsmodels.api, for scale": lambda: python("-c", "import statsmodels.api"),
    "import modelsel": lambda: python("-c", "import modelsel"),
    "modelsel --help": lambda: command("--help"),
    "modelsel describe": lambda: command("describe", "example:liver"),
    "modelsel fit": lambda: command("fit", *LIVER[1:]),
    "modelsel select": lambda: command(*LIVER),
    "modelsel select --report": lambda: command(*LIVER, "--report", "liver.html"),
    "modelsel compare": lambda: command("compare", *LIVER[1:]),
    "first subsets, compiling": lambda: first_call(*FETAL, "--method=exhaustive"),
    "first lasso, compiling": lambda: first_call(*LIVER, "--method=lasso"),
}


@cache
def given(name: str, n: int) -> Any:
    if name == "n":
        return n
    make = INPUTS[name]
    return make(*arguments(make, n))


def arguments(function: Callable[..., Any], n: int) -> Iterator[Any]:
    """Fits are copied without what they have already worked out."""
    for name in inspect.signature(function).parameters:
        value = given(name, n)
        yield dataclasses.replace(value, summaries={}) if isinstance(value, Fit) else value


def cpu_time() -> float:
    return time.process_time() + sum(os.times()[2:4])


def seconds(case: Callable[..., Any], n: int, clock: Callable[[], float]) -> float:
    """The best of up to three runs. A slow case runs once, unless it had modules to load."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < REPEAT_UNDER:
        inputs, modules = list(arguments(case, n)), len(sys.modules)
        start = clock()
        case(*inputs)
        times += [clock() - start] * (len(sys.modules) == modules)
    return min(times)


def line(name: str, case: Callable[..., Any], large: int, clock: Callable[[], float]) -> str:
    small = seconds(case, SMALL, clock)
    if not large:
        return f"| {name} | {small:.3f} | | | |"
    tenth = small if large == 10 * SMALL else seconds(case, large // 10, clock)
    whole = seconds(case, large, clock)
    for _ in range(2):  # A virtual machine is slow to hand over memory that was never used.
        if whole > MOST_GROWTH * tenth:
            whole = min(whole, seconds(case, large, clock))
    mark = "**" * (whole > MOST_GROWTH * tenth)
    return f"| {name} | {small:.3f} | {large:,} | {whole:.3f} | {mark}{whole / tenth:.1f}{mark} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="run the cases whose names contain one")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    options = parser.parse_args()
    clock = cpu_time if options.cpu else time.perf_counter
    plt.switch_backend("agg")
    print("| Case | Seconds, small | Large size | Seconds, large | Growth |\n|---|--:|--:|--:|--:|")
    for large, cases in (*SURVEY.items(), (0, STARTS)):
        for name, case in cases.items():
            if any(word in name for word in options.words or [""]):
                print(line(name, case, 0 if options.small else large, clock), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
