"""R-style model fitting, selection and honest validation, from a formula to a paper."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modelsel import datasets as datasets
    from modelsel import prep as prep
    from modelsel.assess.bias_variance import bias_variance as bias_variance
    from modelsel.assess.describe import describe as describe
    from modelsel.assess.judging.calibration import calibration as calibration
    from modelsel.assess.judging.confusion import confusion as confusion
    from modelsel.assess.judging.decision_curve import decision_curve as decision_curve
    from modelsel.assess.judging.roc import roc as roc
    from modelsel.assess.validation.compare import compare as compare
    from modelsel.assess.validation.learning_curve import learning_curve as learning_curve
    from modelsel.assess.validation.validate import validate as validate
    from modelsel.clinic.published_equation import published as published
    from modelsel.clinic.recalibration import recalibrate as recalibrate
    from modelsel.clinic.sample_size import sample_size as sample_size
    from modelsel.clinic.shrinkage import shrink as shrink
    from modelsel.core.fit import Fit as Fit
    from modelsel.data.read import read as read
    from modelsel.data.split import split as split
    from modelsel.display.table import Table as Table
    from modelsel.errors import ModelselError as ModelselError
    from modelsel.estimands.effects import effects as effects
    from modelsel.estimands.means import means as means
    from modelsel.estimands.subgroups import subgroups as subgroups
    from modelsel.models.glm.anova import anova as anova
    from modelsel.models.glm.fitting import cox as cox
    from modelsel.models.glm.fitting import glm as glm
    from modelsel.models.glm.fitting import lm as lm
    from modelsel.models.learners.chow_liu import chow_liu as chow_liu
    from modelsel.models.learners.learn import learn as learn
    from modelsel.models.pool import pool as pool
    from modelsel.models.proportional_odds import proportional_odds as proportional_odds
    from modelsel.models.survival.kaplan_meier import kaplan_meier as kaplan_meier
    from modelsel.models.survival.proportional_hazards import (
        proportional_hazards as proportional_hazards,
    )
    from modelsel.models.vif import vif as vif
    from modelsel.reporting.calculator.page import calculator as calculator
    from modelsel.reporting.report.gathered import document as document
    from modelsel.reporting.report.report import report as report
    from modelsel.reporting.tables.side_by_side import table as table
    from modelsel.reporting.tables.table_one import table_one as table_one
    from modelsel.selection.lasso.fitting import lasso as lasso
    from modelsel.selection.search.best_subsets import subsets as subsets
    from modelsel.selection.search.stepwise import step as step
    from modelsel.storage.model_file import load as load
    from modelsel.storage.model_file import save as save

# Each name loads its module on first use, so that importing the package costs nothing.
_HOMES = {
    "ModelselError": "errors",
    "Fit": "core.fit",
    "Table": "display.table",
    "lm": "models.glm.fitting",
    "glm": "models.glm.fitting",
    "cox": "models.glm.fitting",
    "kaplan_meier": "models.survival.kaplan_meier",
    "proportional_odds": "models.proportional_odds",
    "proportional_hazards": "models.survival.proportional_hazards",
    "anova": "models.glm.anova",
    "vif": "models.vif",
    "pool": "models.pool",
    "effects": "estimands.effects",
    "means": "estimands.means",
    "subgroups": "estimands.subgroups",
    "learn": "models.learners.learn",
    "chow_liu": "models.learners.chow_liu",
    "step": "selection.search.stepwise",
    "subsets": "selection.search.best_subsets",
    "lasso": "selection.lasso.fitting",
    "roc": "assess.judging.roc",
    "confusion": "assess.judging.confusion",
    "calibration": "assess.judging.calibration",
    "decision_curve": "assess.judging.decision_curve",
    "validate": "assess.validation.validate",
    "compare": "assess.validation.compare",
    "learning_curve": "assess.validation.learning_curve",
    "bias_variance": "assess.bias_variance",
    "sample_size": "clinic.sample_size",
    "shrink": "clinic.shrinkage",
    "published": "clinic.published_equation",
    "recalibrate": "clinic.recalibration",
    "calculator": "reporting.calculator.page",
    "describe": "assess.describe",
    "read": "data.read",
    "split": "data.split",
    "table": "reporting.tables.side_by_side",
    "table_one": "reporting.tables.table_one",
    "report": "reporting.report.report",
    "document": "reporting.report.gathered",
    "save": "storage.model_file",
    "load": "storage.model_file",
}
_PACKAGES = ("datasets", "prep", "sklearn")

__all__ = [*_HOMES, "datasets", "prep"]  # A star must not hide the real sklearn.


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        value = getattr(importlib.import_module(f"modelsel.{_HOMES[name]}"), name)
    elif name in _PACKAGES:
        value = importlib.import_module(f"modelsel.{name}")
    elif name == "__version__":
        value = importlib.import_module("importlib.metadata").version("modelsel")
    else:
        raise AttributeError(f"module 'modelsel' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted((*_HOMES, *_PACKAGES))
