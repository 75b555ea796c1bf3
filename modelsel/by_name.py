"""Each way of fitting under one word, for the command line and scikit-learn's estimators."""

from typing import TYPE_CHECKING, Any

import modelsel as ms
from modelsel.errors import ModelselError

if TYPE_CHECKING:
    import pandas as pd

    from modelsel.core.fit import Fit

PENALTIES = ("lasso", "adaptive", "mcp")
SEARCHES = ("forward", "backward", "both", "exhaustive", "swap", *PENALTIES)
LEARNERS = (
    *("glm", "cox", "firth", "knn", "tree", "forest", "boosting"),
    *("naive_bayes", "perceptron", "lda", "chow_liu"),
)
METHODS = (*SEARCHES, *LEARNERS)


def fit_by_name(name: str, formula: str, frame: "pd.DataFrame", options: dict[str, Any]) -> "Fit":
    if name == "cox" or (name == "glm" and options.keys() & {"censored", "ties"}):
        return ms.cox(formula, frame, **options)
    match name:
        case "glm" | "firth":
            return ms.glm(formula, frame, firth=name == "firth", **options)
        case "forward" | "backward" | "both":
            return ms.step(formula, frame, direction=name, **options)
        case "exhaustive" | "swap":
            return ms.subsets(formula, frame, method=name, **options)
    if name in PENALTIES:
        return ms.lasso(formula, frame, penalty=name, **options)
    if options.pop("link", None):
        raise ModelselError(f"The {name} learner has no link: leave out --link.")
    if name == "chow_liu":
        return ms.chow_liu(formula, frame, **options)
    return ms.learn(formula, frame, name, **options)
