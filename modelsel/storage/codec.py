"""Plain data to JSON values and back. Only the types listed here can ever be built."""

import importlib
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

# A tag is its class's name. The names and fields are the file format: see docs/model-file.md.
_HOMES = {
    "core.balancing": ("Correction",),
    "core.filling": ("Filling",),
    "core.model": ("Model", "Pipeline"),
    "core.outcome": ("Outcome",),
    "core.procedure": ("Procedure", "Steps"),
    "core.study": ("Cohort",),
    "formula.encoding": ("Encoding",),
    "formula.expressions": ("Call", "Literal"),
    "formula.layout": ("Layout", "Part", "TermLayout"),
    "formula.terms": ("Formula",),
    "formula.transforms": ("Bins", "Levels", "Polynomial", "Scaling", "Spline", "Summary"),
    "models.chow_liu": ("ChowLiuEstimate", "ChowLiuFit", "ChowLiuLearner", "Nodes"),
    "models.coefficient_table": ("WholeTerms",),
    "models.inference": ("Inference",),
    "models.linear": ("GlmLearner", "LinearEstimate"),
    "models.linear_fit": ("Goodness", "LinearFit"),
    "prep.balancing": ("Balance",),
    "prep.columns": ("Cutting", "Discretize", "Impute"),
    "prep.filters": ("Filtered", "Prune", "Screen"),
    "prep.rescaling": ("Pca", "Projection", "Rescaling", "Scale"),
    "selection.best_subsets": ("BestSubsets",),
    "selection.contest": ("SearchEstimate", "SearchPath"),
    "selection.lasso_fit": ("LassoFit",),
    "selection.lasso_learner": ("LassoEstimate", "LassoLearner", "PathRecord"),
    "selection.lasso_loss": ("Curve",),
    "selection.search_fit": ("SearchFit",),
    "selection.stepwise": ("Stepwise",),
    "solvers.chow_liu": ("Tree",),
    "solvers.families": ("Family",),
    "solvers.lasso.path": ("Path",),
    "solvers.regression": ("Solution",),
}
MODULE_OF = {name: f"modelsel.{module}" for module, names in _HOMES.items() for name in names}
_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool"}


class Unstorable(Exception):
    """A value of a type that the format lacks."""


def class_named(tag: str) -> type:
    return getattr(importlib.import_module(MODULE_OF[tag]), tag)


def field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else kind._fields


def encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if value is None or kind in (bool, int, float) or isinstance(value, str):
        return value
    if kind is tuple:
        return [encode(item) for item in value]
    if kind is dict:
        return {"type": "map", "items": {key: encode(item) for key, item in value.items()}}
    if kind is np.ndarray and value.dtype.kind in _DTYPES:
        items = [x if math.isfinite(x) else repr(x) for x in value.ravel().tolist()]
        return {"type": _DTYPES[value.dtype.kind], "shape": list(value.shape), "values": items}
    if MODULE_OF.get(kind.__name__) != kind.__module__:
        raise Unstorable(kind.__name__)
    return {"type": kind.__name__} | {
        name: encode(getattr(value, name)) for name in field_names(kind)
    }


def decode(node: Any) -> Any:
    if isinstance(node, list):
        return tuple(map(decode, node))
    if not isinstance(node, dict):
        return node
    tag = node["type"]
    if tag == "float":
        return float(node["value"])
    if tag == "map":
        return {key: decode(item) for key, item in node["items"].items()}
    if tag in _DTYPES.values():
        return np.array(node["values"], dtype=tag).reshape(node["shape"])
    kind = class_named(tag)
    return kind(**{name: decode(node[name]) for name in field_names(kind)})
