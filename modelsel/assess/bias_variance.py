"""`bias_variance`: where a model's error comes from, by simulation from a known function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.assess import parallel
from modelsel.core.fit import Fit
from modelsel.core.procedure import Procedure, train
from modelsel.core.sample import Steps
from modelsel.core.study import Study
from modelsel.core.task import Task
from modelsel.data.frames import as_frame
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import count, number, plural
from modelsel.errors import ModelselError, choice, whole_number
from modelsel.formula import Columns
from modelsel.models.glm.learner import GlmLearner
from modelsel.outcomes.outcome import Outcome
from modelsel.resamples import spawn_seeds
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Response

_PARTS = {
    "squared_bias": "Squared bias",
    "variance": "Variance",
    "noise": "Noise",
    "error": "Error",
}


@dataclass(frozen=True, repr=False, eq=False)
class Decomposition(Result):
    """Each model's expected squared error on a new outcome, in its three parts.

    Attributes
    ----------
    n_rows
        The rows of each simulated study.
    simulations
        How many studies were simulated.
    """

    parts: pd.DataFrame
    n_rows: int
    simulations: int
    notes: tuple[str, ...] = ()
    _internal = "parts"

    def tidy(self) -> pd.DataFrame:
        """A row for each `model`: `squared_bias`, `variance`, `noise`, and their sum, `error`."""
        return self.parts.copy()

    def table(self) -> Table:
        lines = self.parts.itertuples(index=False)
        best = self.parts["model"][self.parts["error"].idxmin()]
        return Table(
            "Bias and variance",
            (Header("Model", "left"), *map(Header, _PARTS.values())),
            tuple(Row((str(name), *map(number, values))) for name, *values in lines),
            (f"{count(self.simulations)} simulated studies of {plural(self.n_rows, 'row')}",),
            (f"The error, which is the sum of the three parts, is least for model {best}.",),
        )

    def plot(self, kind: str = "decomposition", ax: Any = None, *, xlabel: str = "Model") -> Any:
        """The parts against the models, in the order given. Numbers as names form an axis."""
        from modelsel.display.charts.curves import decomposition_chart

        choice("kind", kind, ("decomposition",))
        parts = self.parts[list(_PARTS)].to_numpy().T
        return decomposition_chart(self.parts["model"].tolist(), parts, xlabel=xlabel, ax=ax)


@dataclass(frozen=True, eq=False)
class _Simulation:
    """Called with a study's number, it gives every model's predictions from that study."""

    prepared: tuple[tuple[Procedure, Task, Columns], ...]
    means: Floats
    noise: float
    seeds: tuple[int, ...]

    def __call__(self, index: int) -> list[Any]:
        seed = self.seeds[index]
        y = np.random.default_rng(seed).normal(self.means, self.noise)
        response = Response(y, np.ones(len(y)))
        return [
            train(procedure, replace(task, response=response), None, seed).predict(points).response
            for procedure, task, points in self.prepared
        ]


def bias_variance(
    models: Mapping[Any, str | Fit],
    truth: Callable[..., Any],
    x: Any = None,
    *,
    noise: float = 1.0,
    at: Any = None,
    simulations: int = 200,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Decomposition:
    """Split each model's prediction error into squared bias, variance and noise.

    Every simulated study keeps the points `x`, and draws outcomes afresh as `truth` plus normal
    noise. R has no counterpart.

    Parameters
    ----------
    models : dict
        By name, formulas for least squares, or fits whose whole procedure is repeated.
    truth : function
        The true mean. It is given one array for each column of `x`, in their order.
    x : array or data frame, optional
        The predictors of a study; an array is the column "x". By default those of the first
        fit, or else 20 evenly spaced points from 0 to 1.
    noise : float
        The standard deviation of the outcome about the truth.
    at : array or data frame, optional
        Where predictions are judged. By default, at `x`.
    simulations, n_jobs, seed
        How many studies to simulate, and how, as for `validate`.

    Returns
    -------
    Decomposition
        Each model's expected squared error, and its three parts.

    Examples
    --------
    >>> import modelsel as ms
    >>> import numpy as np
    >>> degrees = {d: f"y ~ poly(x, {d})" for d in (1, 5, 15)}
    >>> parts = ms.bias_variance(degrees, np.sin, np.linspace(0, 7, 20), noise=0.3).tidy()
    >>> parts.set_index("model")["error"].idxmin().item()
    5
    """
    if not isinstance(models, Mapping) or not models or not callable(truth):
        raise ModelselError(
            "ms.bias_variance needs models by name and the true function, such as "
            '{"line": "y ~ x"} and np.sin.'
        )
    if not isinstance(noise, Real) or not 0 < float(noise) < np.inf:
        raise ModelselError(f"noise must be a positive standard deviation, not {noise!r}.")
    simulations = whole_number("simulations", simulations, least=2)
    seed = whole_number("seed", seed)
    frame = _usual_points(models) if x is None else _points(x, "x")
    judged = frame if at is None else _points(at, frame.columns[0])
    Columns.from_frame(judged, map(str, frame.columns))  # raises if it lacks a column
    means, targets = _true_means(truth, frame), _true_means(truth, judged[frame.columns])
    example = np.random.default_rng(seed).normal(means, noise)
    prepared = tuple(_prepared(model, frame, example, judged) for model in models.values())
    work = _Simulation(prepared, means, noise, tuple(spawn_seeds(seed, simulations)))
    said = np.array(parallel.run(work, simulations, n_jobs, "Simulating"))
    if np.isnan(said).any():
        raise ModelselError("A model gave no prediction at some point: remove gaps from at.")
    variance = said.var(axis=0, ddof=1).mean(axis=1)
    # The mean of finitely many studies keeps a little of their variance, which is not bias.
    bias = np.maximum(((said.mean(axis=0) - targets) ** 2).mean(axis=1) - variance / simulations, 0)
    columns = (list(models), bias, variance, noise**2, bias + variance + noise**2)
    parts = pd.DataFrame(dict(zip(("model", *_PARTS), columns, strict=True)))
    return Decomposition(parts, len(frame), simulations)


def _points(given: Any, name: Any) -> pd.DataFrame:
    is_array = not isinstance(given, Mapping) and np.ndim(given) == 1
    return as_frame({name: np.asarray(given)} if is_array else given)


def _usual_points(models: Mapping[Any, Any]) -> pd.DataFrame:
    fits = [model for model in models.values() if isinstance(model, Fit)]
    if not fits:
        return pd.DataFrame({"x": np.linspace(0, 1, 20)})
    study = fits[0].require_study("Simulating without x=")
    used = {name for fit in fits for name in fit.procedure.formula.predictors}
    return study.frame.iloc[study.task.rows][[c for c in study.frame.columns if str(c) in used]]


def _true_means(truth: Callable[..., Any], frame: pd.DataFrame) -> Floats:
    problem = (
        f"truth must take {plural(frame.shape[1], 'array')}, one for each column of x, and "
        "return a finite number for each row."
    )
    try:
        values = truth(*(column.to_numpy() for _, column in frame.items()))
        means = np.broadcast_to(np.asarray(values, dtype=float), len(frame))
    except (TypeError, ValueError) as error:
        raise ModelselError(problem) from error
    if not np.isfinite(means).all():
        raise ModelselError(problem)
    return means


def _prepared(
    model: Any, frame: pd.DataFrame, y: Floats, judged: pd.DataFrame
) -> tuple[Procedure, Task, Columns]:
    """A model's procedure, its task with an example of the outcome, and the points to judge."""
    if isinstance(model, Fit) and model.outcome == Outcome(
        model.outcome.label, Family.named("gaussian")
    ):
        if model.cohort.weights is not None:
            raise ModelselError("Simulated rows count alike: fit each model without weights=.")
        text, learner = model.procedure.formula.text, model.procedure.learner
        steps = model.procedure.steps
    elif isinstance(model, str) and "~" in model:
        text, learner, steps = model, GlmLearner(), Steps()
    else:
        raise ModelselError(
            'Each model must be a formula such as "y ~ x", or a gaussian fit to a measurement.'
        )
    name = text.partition("~")[0].strip().strip("`")
    if name in frame:
        raise ModelselError(f"The outcome {name!r} is simulated: leave it out of x.")
    formula = f"`{name}` ~{text.partition('~')[2]}"
    study = Study.of(formula, frame.assign(**{name: y}), family="gaussian", steps=steps)
    if study.formula.random:
        raise ModelselError("Simulated rows are independent: leave out the random effects.")
    points = Columns.from_frame(judged, study.formula.predictors)
    return Procedure.of(study.formula, study.steps, learner), study.task, points
