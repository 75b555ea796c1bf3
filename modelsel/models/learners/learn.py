"""`learn`, and its presets over scikit-learn."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from modelsel.core.row_options import RowOptions
from modelsel.core.updating import remembers_call
from modelsel.errors import ModelselError, checks_options, choice, hint
from modelsel.models.learners.learned_fit import LearnedFit
from modelsel.models.learners.requirements import study_for
from modelsel.models.learners.sklearn_learner import SklearnLearner
from modelsel.prep.sklearn_steps import name_of, seeded
from modelsel.prep.steps import as_steps


@dataclass(frozen=True)
class Preset:
    """`name` is the class in `module`, with {} for "Classifier" or "Regressor" if it has both."""

    title: str
    module: str
    name: str
    scales: bool = False
    every_level: bool = True
    settings: dict[str, Any] = field(default_factory=dict)
    shown: tuple[str, ...] = ()

    @property
    def regresses(self) -> bool:
        return "{}" in self.name

    def estimator(self, classifies: bool) -> Any:
        module = importlib.import_module(f"sklearn.{self.module}")
        kind = "Classifier" if classifies else "Regressor"
        return getattr(module, self.name.format(kind))(**self.settings)


PRESETS = {
    "knn": Preset(
        "nearest neighbours", "neighbors", "KNeighbors{}", scales=True, shown=("n_neighbors",)
    ),
    "tree": Preset(
        "decision tree", "tree", "DecisionTree{}", shown=("max_depth", "min_samples_leaf")
    ),
    "forest": Preset(
        "random forest", "ensemble", "RandomForest{}", shown=("n_estimators", "max_features")
    ),
    "boosting": Preset(
        "gradient boosting",
        "ensemble",
        "HistGradientBoosting{}",
        settings={"max_depth": 3},
        shown=("max_iter", "learning_rate"),
    ),
    # Naive Bayes' floor on variances follows the widest column, so it depends on units.
    "naive_bayes": Preset(
        "Gaussian naive Bayes", "naive_bayes", "GaussianNB", scales=True, every_level=False
    ),
    "perceptron": Preset("perceptron", "linear_model", "Perceptron", scales=True),
    "lda": Preset(
        "linear discriminant analysis",
        "discriminant_analysis",
        "LinearDiscriminantAnalysis",
        every_level=False,
    ),
}


@remembers_call
@checks_options("ms.learn", "link", cure="Its models have no link: leave it out.")
def learn(
    formula: str,
    data: Any,
    learner: Any,
    *,
    options: Mapping[str, Any] | None = None,
    family: Any = None,
    event: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    subset: str | None = None,
    prepare: Any = (),
    seed: int = 0,
) -> LearnedFit:
    """Fit a machine-learning model from a formula, to set beside an interpretable one.

    R counterpart: ``caret::train``, without its tuning.

    Parameters
    ----------
    learner : str or scikit-learn estimator
        "knn", "tree", "forest" or "boosting", for classes or numbers; "naive_bayes",
        "perceptron" or "lda", for classes. These get the scaling and coding that they need. An
        estimator is copied, and gets the formula's columns as they are.
    options : dict, optional
        Settings, by scikit-learn's names, such as ``{"n_neighbors": 15}``.
    family : str, optional
        Needed only to say whether a few whole numbers are classes ("multinomial") or amounts
        ("gaussian").
    formula, data, event, weights, weight_type, cluster, subset, prepare, seed
        As for `glm`.

    Returns
    -------
    LearnedFit
        The model, with its terms' importance and the fitted `estimator`.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.learn("y ~ x1 + x2", ms.datasets.mixture(), "knn", options={"n_neighbors": 15})
    >>> fit.predict({"x1": [2, -1], "x2": [-1, 2]}, type="class").tolist()
    [0, 1]
    """
    from sklearn.base import is_classifier

    preset = PRESETS[choice("learner", learner, PRESETS)] if isinstance(learner, str) else None
    if preset:
        only_classes = not preset.regresses
    else:
        _check_estimator(learner)
        only_classes = is_classifier(learner)
        family = family or (None if only_classes else "gaussian")
    rows = RowOptions(weights, weight_type, cluster, None, subset)
    shared = {"family": family, "event": event, "options": rows, "steps": as_steps(prepare)}
    study = study_for("ms.learn", formula, data, classes=only_classes, **shared)
    chosen, classifies = study.task.outcome.family, study.task.kind.gives_risks
    if classifies != only_classes and not (preset and preset.regresses):
        raise ModelselError(
            f"{preset.title if preset else name_of(learner)} cannot model the {chosen.name} "
            "family: leave out family=, or choose another learner."
        )
    if preset:
        estimator = _with_options(preset.estimator(classifies), options)
        names = dict.fromkeys((*preset.shown, *preset.settings, *(options or ())))
        settings = {name: estimator.get_params()[name] for name in names}
        how = SklearnLearner(estimator, preset.title, settings, preset.scales, preset.every_level)
    else:
        estimator = _with_options(seeded(learner), options)
        how = SklearnLearner(estimator, name_of(estimator), {}, has_own_rule=True)
    fit = LearnedFit.trained(study, how, seed)
    fit.model.predict(study.task.columns.take(study.task.rows[:1]))  # some faults show only now
    return fit


def _check_estimator(given: Any) -> None:
    if isinstance(given, type):
        raise ModelselError(f"The learner {given.__name__} must be called: add () after it.")
    # Its class is asked, since a stack has no `predict` until it is fitted.
    if not all(hasattr(type(given), name) for name in ("fit", "predict", "__sklearn_tags__")):
        raise ModelselError(
            f"learner must be a scikit-learn estimator or a name, not {type(given).__name__}. "
            + hint("", PRESETS)
        )


def _with_options(estimator: Any, options: Mapping[str, Any] | None) -> Any:
    if options is None:
        return estimator
    if not isinstance(options, Mapping):
        raise ModelselError('options must be a dict of settings, such as {"max_depth": 3}.')
    known = estimator.get_params()
    for name in options:
        if name not in known:
            raise ModelselError(
                f"{type(estimator).__name__} has no option {name!r}. {hint(name, known)}"
            )
    return estimator.set_params(**options)
