"""The commands. Each imports what it needs when it runs, so that `--help` is immediate."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import modelsel as ms
from modelsel.by_name import LEARNERS, METHODS, PENALTIES, SEARCHES
from modelsel.cli import inputs, output
from modelsel.cli.options import (
    By,
    Data,
    Delivery,
    FormulaText,
    Json,
    Modelling,
    Reading,
    with_option_groups,
)
from modelsel.errors import ModelselError, choice

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def modelsel(version: Annotated[bool, Option("--version", help="Print it.")] = False) -> None:
    """Fit, select and honestly validate models from R-style formulas."""
    if version:
        output.say(f"modelsel {ms.__version__}")
        raise Exit


@app.command()
@with_option_groups
def select(
    data: Data,
    formula: FormulaText,
    *,
    method: Annotated[str, Option(help=", ".join(SEARCHES))] = "forward",
    criterion: Annotated[
        str | None,
        Option(
            help="aic, aicc, bic, ebic, cp or adjr2. By default aic; bic if exhaustive or swap."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="TERM", help="A term to force in. Repeatable.")
    ] = None,
    delivery: Delivery,
    modelling: Modelling,
    reading: Reading,
) -> None:
    """Choose among the formula's terms, then validate the whole search."""
    method = choice("--method", method, SEARCHES)
    if criterion and method in PENALTIES:
        raise ModelselError("A penalty is chosen by cross-validation: leave out --criterion.")
    output.check_delivery(delivery, data)
    frame = inputs.load_data(data, reading)
    own = {"criterion": criterion, "keep": keep}
    output.deliver(inputs.fit_named(method, formula, frame, modelling, **own), delivery, modelling)


@app.command()
@with_option_groups
def fit(
    data: Data,
    formula: FormulaText,
    *,
    learner: Annotated[str, Option(help=", ".join(LEARNERS))] = "glm",
    delivery: Delivery,
    modelling: Modelling,
    reading: Reading,
) -> None:
    """Fit every term of the formula, then validate the model."""
    learner = choice("--learner", learner, LEARNERS)
    output.check_delivery(delivery, data)
    frame = inputs.load_data(data, reading)
    output.deliver(inputs.fit_named(learner, formula, frame, modelling), delivery, modelling)


@app.command()
@with_option_groups
def compare(
    data: Data,
    formula: FormulaText,
    *,
    models: Annotated[
        str, Option(help="Any methods of select and learners of fit, with commas between.")
    ] = "glm,forward,lasso",
    metric: Annotated[str | None, Option(help="Rank by auc, accuracy, brier, rmse...")] = None,
    json: Json = False,
    modelling: Modelling,
    reading: Reading,
) -> None:
    """Validate several kinds of model on the same folds."""
    known = METHODS
    names = dict.fromkeys(choice("--models", name.strip(), known) for name in models.split(","))
    frame = inputs.with_notes_told(inputs.load_data(data, reading))
    fits = {name: inputs.fit_named(name, formula, frame, modelling) for name in names}
    output.show(ms.compare(fits, metric=metric, **modelling.resampling), as_json=json)


def _unvalidated_fit(formula: str, data: str, modelling: Modelling, reading: Reading) -> Any:
    return inputs.fit_named(
        "glm", formula, inputs.load_data(data, reading), modelling.unvalidated()
    )


@app.command()
@with_option_groups
def effects(
    data: Data,
    formula: FormulaText,
    variables: Annotated[list[str] | None, Argument(help="By default, every predictor.")] = None,
    *,
    scale: Annotated[str, Option(help="difference, ratio, odds_ratio or link.")] = "difference",
    compare: Annotated[str, Option(help="reference, pairwise or trend.")] = "reference",
    by: By = None,
    json: Json = False,
    modelling: Modelling,
    reading: Reading,
) -> None:
    """Fit the formula, and give risk differences, ratios or slopes averaged over the rows."""
    model = _unvalidated_fit(formula, data, modelling, reading)
    output.show(ms.effects(model, variables, scale=scale, compare=compare, by=by), as_json=json)


@app.command()
@with_option_groups
def means(
    data: Data,
    formula: FormulaText,
    variable: Annotated[str, Argument(help="The predictor whose levels are set in turn.")],
    *,
    over: Annotated[str, Option(help="rows, or a balanced grid.")] = "rows",
    by: By = None,
    json: Json = False,
    modelling: Modelling,
    reading: Reading,
) -> None:
    """Fit the formula, and give the adjusted mean or risk at each level of a predictor."""
    model = _unvalidated_fit(formula, data, modelling, reading)
    output.show(ms.means(model, variable, over=over, by=by), as_json=json)


@app.command()
@with_option_groups
def subgroups(
    data: Data,
    formula: FormulaText,
    exposure: Annotated[str, Argument(help="The predictor whose effect is wanted.")],
    *,
    by: By = None,
    json: Json = False,
    modelling: Modelling,
    reading: Reading,
) -> None:
    """Fit the formula, and give an exposure's effect in subgroups, with tests of interaction."""
    model = _unvalidated_fit(formula, data, modelling, reading)
    output.show(ms.subgroups(model, exposure, by=by), as_json=json)


@app.command()
@with_option_groups
def proportional_odds(
    data: Data, formula: FormulaText, *, json: Json = False, modelling: Modelling, reading: Reading
) -> None:
    """Fit an ordinal model, and test whether each odds ratio is the same at every cut."""
    modelling = replace(modelling, family=modelling.family or "ordinal")
    model = _unvalidated_fit(formula, data, modelling, reading)
    output.show(ms.proportional_odds(model), as_json=json)


@app.command()
@with_option_groups
def kaplan_meier(
    data: Data,
    formula: Annotated[str, Argument(metavar="FORMULA", help='Such as "Surv(days, died) ~ arm".')],
    *,
    times: Annotated[
        list[float] | None, Option("--time", help="A time at which to read the curves. Repeatable.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="A .png or .svg figure.")] = None,
    json: Json = False,
    modelling: Modelling,
    reading: Reading,
) -> None:
    """Give each group's curve of survival or cumulative incidence, its median, and a test."""
    from modelsel.display.result import Tabulated

    output.check_target("--plot", plot, (".png", ".svg"), data)
    fitting = modelling.unvalidated().fitting
    given = {name: x for name, x in fitting.items() if x is not None and name != "seed"}
    if modelling.prepare:
        raise ModelselError("Curves have no predictors to prepare: leave out --prepare.")
    curves = ms.kaplan_meier(formula, inputs.load_data(data, reading), **given)
    times = times or (None if modelling.horizon is None else [modelling.horizon])
    output.show(Tabulated(curves.tidy(times=times), curves.table(times=times)), as_json=json)
    if plot:
        output.draw(curves.plot(), plot)


@app.command()
@with_option_groups
def describe(
    data: Data,
    *,
    outcome: Annotated[str | None, Option(metavar="COLUMN", help="Show its balance.")] = None,
    json: Json = False,
    reading: Reading,
) -> None:
    """Summarise each column, and point out what could mislead a model."""
    output.show(ms.describe(inputs.load_data(data, reading), outcome), as_json=json)


@app.command()
@with_option_groups
def predict(
    model: Annotated[Path, Argument(metavar="MODEL.json", help="Written by --save.")],
    data: Annotated[str | None, Argument(metavar="[DATA]", help="Rows to predict.")] = None,
    *,
    values: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="An input of one patient.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write a .csv file.")] = None,
    horizon: Annotated[
        float | None, Option(metavar="TIME", help="The time by which a Cox model gives risks.")
    ] = None,
    reading: Reading,
) -> None:
    """Apply a saved model to a file, or to one patient."""
    from modelsel.cli import prediction

    if data and values:
        raise ModelselError("Give either a data file or --set, not both.")
    output.check_target("--out", out, (".csv",), model, data)
    loaded = ms.load(model).at_horizon(horizon)
    if data:
        frame = prediction.new_rows(loaded, data, reading)
    else:
        frame = prediction.one_patient(loaded, values or [], reading.decimal)
    predicted = prediction.predictions(loaded, frame)
    for note in prediction.group_notes(loaded, frame):
        output.complain(f"Note: {note}")
    if data or out:
        prediction.write_csv(predicted, out)
    else:
        output.say(prediction.patient_table(loaded, predicted).to_text())


@app.command()
@with_option_groups
def calculator(
    model: Annotated[Path, Argument(metavar="MODEL.json", help="Written by --save.")],
    page: Annotated[
        Path | None, Argument(metavar="[PAGE.html]", help="By default, named as the model is.")
    ] = None,
    *,
    data: Annotated[
        str | None, Option(metavar="FILE", help="New rows, on which to show its performance.")
    ] = None,
    title: Annotated[str | None, Option(help="The page's heading.")] = None,
    population: Annotated[str | None, Option(help="For whom the model is meant.")] = None,
    horizons: Annotated[
        list[float] | None,
        Option("--horizon", metavar="TIME", help="By which a Cox model gives risks. Repeatable."),
    ] = None,
    reading: Reading,
) -> None:
    """Turn a saved model into a page that predicts for one patient, and works offline."""
    from modelsel.cli import prediction

    page = page or model.with_suffix(".html")
    output.check_target("The page", page, (".html",), model, data)
    loaded = ms.load(model).at_horizon(horizons[0] if horizons else None)
    checked = (
        ms.validate(loaded, data=prediction.new_rows(loaded, data, reading)) if data else False
    )
    words: dict[str, Any] = {"title": title, "population": population}
    ms.calculator(loaded, page, validation=checked, horizon=horizons or None, **words)
    output.complain(f"Wrote the calculator to {page}")


@app.command()
def render(path: Annotated[Path, Argument(help="A Quarto document, script or folder.")]) -> None:
    """Render with Quarto, using this environment's Python."""
    from modelsel.cli.quarto import render

    render(path)
