"""Getting a seed, the user's classes, groups and weights to every part of an estimator."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from inspect import isfunction, signature
from numbers import Integral
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.sample import Sample
from modelsel.errors import ModelselError
from modelsel.memory import repeated
from modelsel.resamples import fold_labels

_DEFAULT_FOLDS = 5
# Their `cv` takes no splitter, or by default stands for a formula and not for folds.
_WITHOUT_FOLDS = ("TargetEncoder", "RidgeCV", "RidgeClassifierCV")
# The scorers that ask for a class called 1, with their functions and options.
_SCORES_OF_AN_EVENT: dict[str, tuple[str, dict[str, Any]]] = {
    **{name: (f"{name}_score", {}) for name in ("f1", "jaccard", "precision", "recall")},
    "average_precision": (
        "average_precision_score",
        {"response_method": ("decision_function", "predict_proba")},
    ),
    "neg_brier_score": (
        "brier_score_loss",
        {"response_method": "predict_proba", "greater_is_better": False},
    ),
}


def parts(value: Any) -> Iterator[Any]:
    """An estimator and all within it, those of a search's grid too. A frozen one is left alone."""
    inner: Any = ()
    if isinstance(value, Mapping | list | tuple):
        inner = value.values() if isinstance(value, Mapping) else value
    elif hasattr(type(value), "get_params") and type(value).__name__ != "FrozenEstimator":
        yield value
        inner = value.get_params(deep=False).values()
    for each in inner:
        yield from parts(each)


def sow(estimator: Any, seed: int) -> None:
    """Put `seed` in each `random_state` left open: of a part, its splitter or its score."""
    for part in parts(estimator):
        for name, value in part.get_params(deep=False).items():
            if name == "random_state" and value is None:
                part.set_params(random_state=seed)
            elif hasattr(value, "split") and getattr(value, "random_state", 0) is None:
                value.random_state = seed
            elif name == "score_func" and _is_unseeded(value):
                part.set_params(score_func=partial(value, random_state=seed))


def _is_unseeded(function: Any) -> bool:
    return isfunction(function) and "random_state" in signature(function).parameters


def class_labels(estimator: Any, classes: tuple[Any, ...]) -> Any:
    """What `estimator` is to call each class: as the data do, or else by that value's text."""
    labels = np.array(classes)
    if labels.dtype.kind not in "biuU":  # scikit-learn takes fractions for measurements
        labels = np.array(list(map(str, classes)))
    if any(type(part).__module__.startswith("xgboost.") for part in parts(estimator)):
        return labels.argsort().argsort()  # It takes nothing but 0, 1 and so on.
    return labels


def codes_in(labels: Any, said: Any) -> Ints:
    """The position in `labels` of each of the classes `said`."""
    order = labels.argsort()
    return order[labels.searchsorted(np.asarray(said, labels.dtype), sorter=order)]


def fit_on(
    estimator: Any, x: Floats, y: Any, sample: Sample, seed: int, weights: Floats | None = None
) -> None:
    """Fit to `x` and `y`, which follow the sample's `single_rows`."""
    from sklearn import config_context

    name = "" if weights is None else _weights_name(estimator)
    is_routed = weights is not None and _is_for_routing(estimator)
    options = {"sample_weight" if is_routed else name: weights} if name else {}
    scoring = _event_scoring(estimator, y, sample) if y.dtype.kind != "f" else []
    with (
        config_context(enable_metadata_routing=is_routed),
        _for_now([*scoring, *_grouped_folds(estimator, sample, seed)]),
        _for_now(_request_weights(estimator) if is_routed else []),
    ):
        estimator.fit(x, y, **options)
    for part in _seeing_every_row(estimator):
        if np.isnan(getattr(part, "best_score_", 0)):  # It has then taken its first candidate.
            raise ModelselError(
                f"{type(part).__name__} could score none of its candidates: check that scoring= "
                "suits the outcome, and that every inner fold has each class."
            )


Setting = tuple[Any, str, Any]


@contextmanager
def _for_now(settings: list[Setting]) -> Iterator[None]:
    """The fitted estimator keeps the user's settings, and so can be fitted to other rows."""
    before = [(part, name, getattr(part, name)) for part, name, _ in settings]
    for part, name, value in settings:
        setattr(part, name, value)
    yield
    for part, name, value in before:
        setattr(part, name, value)


def _seeing_every_row(estimator: Any, *, voters: bool = True) -> Iterator[Any]:
    yield estimator
    for _, step in getattr(estimator, "steps", ()):
        yield from _seeing_every_row(step, voters=voters)
        if hasattr(step, "fit_resample"):
            return
    if voters and type(estimator).__name__ in ("VotingClassifier", "VotingRegressor"):
        for _, voter in estimator.estimators:
            yield from _seeing_every_row(voter)


def _event_scoring(estimator: Any, y: Any, sample: Sample) -> list[Setting]:
    """Where no class is called 1, a score such as "recall" is of the event."""
    from sklearn import metrics

    if sample.task.kind.compared or (y == 1).any():
        return []

    def scorer(name: Any) -> Any:
        if not (isinstance(name, str) and name in _SCORES_OF_AN_EVENT):
            return name
        function, options = _SCORES_OF_AN_EVENT[name]
        event = class_labels(estimator, sample.task.outcome.classes)[1].item()
        return metrics.make_scorer(getattr(metrics, function), pos_label=event, **options)

    outermost = _seeing_every_row(estimator, voters=False)  # Voters are given 0 and 1.
    return _rescored((part for part in outermost if hasattr(part, "estimator")), scorer)


def _rescored(among: Iterator[Any], change: Any) -> list[Setting]:
    """Each part's `scoring`, which is one scorer or several, after `change`."""
    settings: list[Setting] = []
    for part in among:
        scoring = vars(part).get("scoring") if hasattr(part, "get_params") else None
        if isinstance(scoring, list | tuple | set):
            scoring = {name: name for name in scoring}
        if isinstance(scoring, dict):
            settings.append((part, "scoring", {key: change(x) for key, x in scoring.items()}))
        elif scoring is not None:
            settings.append((part, "scoring", change(scoring)))
    return settings


@dataclass(frozen=True, eq=False)
class _WithGroups:
    """A splitter that has its groups already, since few estimators pass them on."""

    splitter: Any
    groups: Ints

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        return self.splitter.split(X, y, self.groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.splitter.get_n_splits(X, y, self.groups)


def _grouped_folds(estimator: Any, sample: Sample, seed: int) -> list[Setting]:
    """A splitter is told the groups, and a mere number of folds keeps each group whole."""
    from sklearn.model_selection import PredefinedSplit

    splitting = [part for part in parts(estimator) if "cv" in vars(part)]
    groups = _groups(sample) if splitting else None
    reached = [] if groups is None else list(map(id, _seeing_every_row(estimator)))
    settings: list[Setting] = []
    for part in splitting:
        cv, name = part.cv, type(part).__name__
        if groups is None or id(part) not in reached:
            if hasattr(cv, "get_metadata_routing") and _takes_groups(cv):
                cure = 'name them with cluster=, such as cluster="patient"'
                cure = cure if groups is None else f"only an outermost {name} can be given them"
                raise ModelselError(f"{type(cv).__name__} needs the rows' groups: {cure}.")
        elif hasattr(cv, "get_n_splits"):
            settings.append((part, "cv", _WithGroups(cv, groups)))
        elif isinstance(cv, Integral | None) and name not in _WITHOUT_FOLDS:
            count = min(int(cv or _DEFAULT_FOLDS), max(len(np.unique(groups)), 2))
            strata = sample.task.kind.strata(sample.single_rows.response)
            labels = fold_labels(len(groups), count, seed, strata=strata, groups=groups)
            settings.append((part, "cv", PredefinedSplit(labels)))
    return settings


def _takes_groups(splitter: Any) -> bool:
    return splitter.get_metadata_routing().split.requests.get("groups") is True


def _groups(sample: Sample) -> Ints | None:
    """For each of `single_rows`, its group or the row that it copies. None if each is alone."""
    task = sample.task
    groups = sample.rows if task.groups is None else task.groups[sample.rows]
    if task.groups is None and task.response.is_counted:
        return None
    if sample.balancing:
        groups = groups[sample.balancing.origins]
    elif task.response.is_counted:
        groups = groups[repeated(sample.data.response.counts, 1)]
    return None if task.groups is None and np.bincount(groups).max() == 1 else groups


def _is_for_routing(estimator: Any) -> bool:
    """Whether weights need scikit-learn's metadata routing, and every part knows of it.

    Where a plain argument does as well it is preferred: some estimators fail under routing.
    """
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[-1][1]
    every = list(parts(estimator))
    is_plain = len(every) < 2 or _takes_weights(estimator) or hasattr(estimator, "estimators")
    if is_plain and not any(hasattr(part, "steps") for part in every):
        return False
    try:
        for part in every:
            part.get_metadata_routing()
    except (NotImplementedError, AttributeError):
        return False
    return True


def _request_weights(estimator: Any) -> list[Setting]:
    """Weights go to whatever predicts or scores, and not to a pipeline's transformers."""
    from sklearn.metrics import get_scorer, get_scorer_names

    def weighted(scoring: Any) -> Any:
        scorer = get_scorer(scoring) if scoring in get_scorer_names() else scoring
        if hasattr(scorer, "set_score_request"):
            scorer.set_score_request(sample_weight=True)
        return scorer

    for part in parts(estimator):
        for method in ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request and "sample_weight" in signature(request).parameters:
                request(sample_weight=_predicts(part))
    return _rescored(parts(estimator), weighted)


def _predicts(part: Any) -> bool:
    return hasattr(type(part), "predict")


def _takes_weights(estimator: Any) -> bool:
    return "sample_weight" in signature(estimator.fit).parameters


def _weights_name(estimator: Any) -> str:
    """What `fit` calls the weights without routing, provided that all who vote can use them."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{_weights_name(last)}"
    members = [each for _, each in getattr(estimator, "estimators", ()) if each != "drop"]
    for member in members:
        _weights_name(member)
    if members or _takes_weights(estimator):
        return "sample_weight"
    if inner := [part for part in parts(estimator) if part is not estimator and _predicts(part)]:
        return _weights_name(inner[0])
    raise ModelselError(
        f"{type(estimator).__name__} cannot weight its rows: leave out weights=, and balance "
        'classes with ms.prep.balance("over").'
    )
