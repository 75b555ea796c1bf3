"""Times modelsel or one Python peer, in that library's own environment.

Usage: python_side.py FOLDER SIDE. It reads FOLDER/spec.json and writes FOLDER/SIDE.json.
"""

import json
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

Spec = dict[str, Any]
Job = tuple[Callable[[], Any], Callable[[Any], dict[str, Any]]]


def groups_of(spec: Spec, y: np.ndarray) -> np.ndarray:
    return np.arange(len(y)) % max(len(y) // spec["group_size"], 2)


def modelsel(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    import pandas as pd

    import modelsel as ms

    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(x.shape[1])], copy=False)
    for name in frame.columns[4::5] if spec["factors"] else ():
        frame[name] = frame[name].astype(int).astype("category")
    frame["y"] = y
    model = {"formula": "y ~ .", "data": frame, "family": spec["family"]}
    folds = np.arange(len(y)) % spec["folds"]
    is_cox, grid = spec["family"] == "cox", {}
    if is_cox:
        frame["y"], frame["event"] = np.abs(y), (y > 0) * 1
        model = {"formula": "Surv(y, event) ~ .", "data": frame}
    if is_cox and x.shape[1] > len(y):
        top = ms.lasso(**model, folds=2).cv["penalty"][0]
        grid = {"lambdas": top * np.geomspace(1, 0.1, 50)}

    if spec["group_size"]:
        frame["g"], model["formula"] = groups_of(spec, y), "y ~ . + (1 | g)"

    def with_interval() -> dict[str, Any]:
        curve = ms.roc(y, x[:, 0])
        return {"auc": curve.auc, "ci": curve.ci}

    def bootstrap() -> Any:
        return ms.validate(ms.step(**model, direction="backward"), method="bootstrap")

    def lasso_answer(fit: Any) -> dict[str, Any]:
        penalty = spec.get("check_at", fit.lambda_min)
        slopes = fit.at(penalty).coef.to_numpy()[1 - is_cox :].T.ravel()
        return {"penalty": fit.cv["penalty"], "loss": fit.cv["loss"], "slopes": slopes}

    def path_answer(path: Any) -> dict[str, Any]:
        return {"rss": path.query("n_terms > 0").sort_values("df")["deviance"]}

    return {
        "glm": (
            lambda: ms.glm(**model).tidy(),
            lambda t: {"coef": t["estimate"], "se": t["std_error"]},
        ),
        "cox": (
            lambda: ms.cox(**model).tidy(),
            lambda t: {"coef": t["estimate"], "se": t["std_error"]},
        ),
        "ordinal": (
            lambda: ms.glm(**model).tidy(),
            lambda t: {"coef": t["estimate"][4:], "se": t["std_error"][4:]},
        ),
        "curve": (
            lambda: ms.kaplan_meier("Surv(y, event) ~ 1", frame).tidy(),
            lambda t: {"survival": t["estimate"]},
        ),
        "slopes": (
            lambda: ms.effects(ms.glm(**model)).tidy(),
            lambda t: {"coef": t["estimate"], "se": t["std_error"]},
        ),
        "mixed": (
            lambda: ms.glm(**model).tidy(),
            lambda t: {"fixed": t["estimate"], "se": t["std_error"]},
        ),
        "forward": (lambda: ms.subsets(**model, method="forward").path, path_answer),
        "exhaustive": (lambda: ms.subsets(**model).path, path_answer),
        "step": (lambda: ms.step(**model), lambda fit: {"aic": fit.aic, "size": len(fit.terms)}),
        "best_aic": (
            lambda: ms.subsets(**model, criterion="aic"),
            lambda fit: {"greedy_aic": fit.aic},
        ),
        "lasso": (lambda: ms.lasso(**model, folds=folds, **grid), lasso_answer),
        "auc": (with_interval, dict),
        "bootstrap": (
            bootstrap,
            lambda v: {"corrected_auc": v.tidy().set_index("metric")["estimate"].iloc[0]},
        ),
    }[spec["job"]]


def statsmodels(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    import statsmodels.api as sm

    def run() -> dict[str, Any]:
        fit = sm.GLM(y, sm.add_constant(x), sm.families.Binomial()).fit()
        return {"coef": fit.params, "se": fit.bse}

    def slopes() -> dict[str, Any]:
        found = sm.Logit(y, sm.add_constant(x)).fit(disp=False).get_margeff(dummy=spec["factors"])
        return {"coef": found.margeff, "se": found.margeff_se}

    return slopes if spec["job"] == "slopes" else run, dict


def glum(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    from glum import GeneralizedLinearRegressor

    def run() -> dict[str, Any]:
        fit = GeneralizedLinearRegressor(family="binomial", alpha=0).fit(x, y)
        errors = fit.std_errors(x, y, robust=False, dispersion=1)
        return {"coef": np.r_[fit.intercept_, fit.coef_], "se": errors}

    return run, dict


def gpboost(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    from gpboost import GPModel

    likelihood = "gaussian" if spec["family"] == "gaussian" else "bernoulli_logit"
    groups, design = groups_of(spec, y), np.column_stack([np.ones(len(y)), x])

    def run() -> Any:
        return GPModel(group_data=groups, likelihood=likelihood).fit(y, X=design)

    return run, lambda fit: {"fixed": np.asarray(fit.get_coef()).reshape(-1, design.shape[1])[0]}


def lme_python(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    import polars as pl
    from lme_python import lmer

    columns = {f"x{j}": column for j, column in enumerate(x.T)}
    frame = pl.DataFrame(columns | {"y": y, "g": groups_of(spec, y).astype(str)})
    formula = f"y ~ {' + '.join(columns)} + (1 | g)"
    return lambda: lmer(formula, frame), lambda fit: {"fixed": fit.coefficients, "se": fit.beta_se}


def mixedlm_rs(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    import pandas as pd
    from mixedlm_rs import mixedlm

    columns = {f"x{j}": column for j, column in enumerate(x.T)}
    frame = pd.DataFrame(columns | {"y": y, "g": groups_of(spec, y)})
    formula = f"y ~ {' + '.join(columns)}"
    return lambda: mixedlm(formula, frame, groups="g").fit(), lambda fit: {"fixed": fit.fe_params}


def scikit_learn(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    from sklearn.linear_model import LassoCV
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import PredefinedSplit

    if spec["job"] == "auc":
        return lambda: {"auc": roc_auc_score(y, x[:, 0])}, dict
    folds = PredefinedSplit(np.arange(len(y)) % spec["folds"])
    lasso = LassoCV(alphas=spec["penalties"], cv=folds, n_jobs=-1)
    return lambda: lasso.fit(x / x.std(axis=0), y), lambda fit: {"loss": fit.mse_path_.mean(axis=1)}


def adelie(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    import adelie as ad

    penalties = spec["penalties"]
    if spec["family"] == "multinomial":
        outcome, options = ad.glm.multinomial(np.eye(3)[y.astype(int)]), {}
    elif spec["family"] == "cox":
        outcome, options = ad.glm.cox(0 * y, np.abs(y), (y > 0) * 1.0), {"intercept": False}
    else:
        outcome, options = getattr(ad.glm, spec["family"])(y), {}
    options |= {"min_ratio": penalties[-1] / penalties[0], "lmda_path_size": len(penalties)}

    def run() -> Any:
        scaled = np.asfortranarray((x - x.mean(axis=0)) / x.std(axis=0))
        return ad.cv_grpnet(
            scaled, outcome, n_folds=spec["folds"], seed=0, progress_bar=False, **options
        )

    return run, lambda _: {}  # it draws its own folds, so its losses are not comparable


def lifelines(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    import pandas as pd
    from lifelines import CoxPHFitter, KaplanMeierFitter

    days, event = np.abs(y), y > 0
    if spec["job"] == "curve":
        return (
            lambda: KaplanMeierFitter().fit(days, event),
            lambda fit: {"survival": fit.survival_function_.iloc[1:, 0]},
        )
    frame = pd.DataFrame(x).assign(days=days, event=event)
    return (
        lambda: CoxPHFitter().fit(frame, "days", "event"),
        lambda fit: {"coef": fit.params_, "se": fit.standard_errors_},
    )


def scikit_survival(spec: Spec, x: np.ndarray, y: np.ndarray) -> Job:
    """The paths alone, with no held-out scores."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    outcome, folds = Surv.from_arrays(y > 0, np.abs(y)), np.arange(len(y)) % spec["folds"]
    lasso = CoxnetSurvivalAnalysis(l1_ratio=1, alphas=spec["penalties"])

    def run() -> None:
        scaled = (x - x.mean(axis=0)) / x.std(axis=0)
        for fold in range(-1, spec["folds"]):
            lasso.fit(scaled[folds != fold], outcome[folds != fold])

    return run, lambda _: {}


def peak_bytes(run: Callable[[], Any]) -> int:
    """Of Python's and NumPy's allocations in one more run. Our kernels make none of their own."""
    tracemalloc.start()
    run()
    return tracemalloc.get_traced_memory()[1]


def main(folder: Path, side: str) -> None:
    warnings.simplefilter("ignore")
    spec = json.loads((folder / "spec.json").read_text())
    y = np.fromfile(folder / "y.bin")
    x = np.fromfile(folder / "x.bin").reshape(-1, len(y)).T
    job = globals()[side.replace("-", "_")]
    job(spec, np.asfortranarray(x[:300, :10]), y[:300])[0]()  # loads libraries and compiled code
    run, answer = job(spec, x, y)
    if side == "modelsel":
        run()  # A large search has compiled code that a small one does without.
    times: list[float] = []
    while not times or (sum(times) < spec["patience"] and len(times) < 200):
        result = None
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    outcome = {
        "seconds": min(times),
        "memory": peak_bytes(run) if side == "modelsel" else None,
        "version": version(side),
        "answer": {name: np.ravel(value).tolist() for name, value in answer(result).items()},
    }
    (folder / f"{side}.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
