"""The groups of options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from modelsel.errors import ModelselError

Data = Annotated[str, Argument(metavar="DATA", help="A data file, or example:liver.")]
FormulaText = Annotated[
    str, Argument(metavar="FORMULA", help='In R\'s dialect, such as "disease ~ .".')
]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help='Groups: a column, or a condition like "age > 65". Repeatable.'),
]
Json = Annotated[bool, Option("--json", help="Print unrounded numbers as JSON.")]


def _reading(text: str, *names: str, **options: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Reading the file", **options)


def _modelling(text: str, *names: str, **options: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="The model", **options)


@dataclass(frozen=True)
class Reading:
    header: Annotated[int | None, _reading("The row of the column names.", metavar="ROW")] = None
    no_header: Annotated[bool, _reading("Name the columns V1, V2...", "--no-header")] = False
    sheet: Annotated[str | None, _reading("A workbook's sheet, by name or number.")] = None
    encoding: Annotated[str | None, _reading("A code page: cp1250, cp1251...")] = None
    sep: Annotated[str | None, _reading("The character between cells.")] = None
    decimal: Annotated[str | None, _reading("The decimal mark: . or ,")] = None
    dayfirst: Annotated[
        bool | None, _reading("How to read 03/04/2020.", "--dayfirst/--monthfirst")
    ] = None
    na: Annotated[list[str] | None, _reading("A value that means missing. Repeatable.")] = None
    types: Annotated[
        list[str] | None,
        _reading("number, text, date or duration. Repeatable.", "--type", metavar="COLUMN=TYPE"),
    ] = None
    skip_rows: Annotated[
        list[int] | None,
        _reading("A row to leave out; -1 is the last. Repeatable.", "--skip-row", metavar="ROW"),
    ] = None
    keep_rows: Annotated[bool, _reading("Keep rows that look like totals.", "--keep-rows")] = False


@dataclass(frozen=True)
class Modelling:
    family: Annotated[str | None, _modelling("gaussian, binomial, poisson, ordinal...")] = None
    link: Annotated[str | None, _modelling("logit, probit, log...")] = None
    event: Annotated[str | None, _modelling("The class or cause to model.")] = None
    censored: Annotated[str | None, _modelling("The status that means censoring.")] = None
    ties: Annotated[str | None, _modelling("In a Cox model, efron or breslow.")] = None
    horizon: Annotated[
        float | None, _modelling("The time by which a Cox model gives risks.", metavar="TIME")
    ] = None
    weights: Annotated[str | None, _modelling("A column of weights.", metavar="COLUMN")] = None
    weight_type: Annotated[str | None, _modelling("frequency, sampling or precision.")] = None
    cluster: Annotated[
        str | None, _modelling("What ties rows together, such as a patient.", metavar="COLUMN")
    ] = None
    no_cluster: Annotated[
        bool, _modelling("Take repeated people as independent.", "--no-cluster")
    ] = False
    robust: Annotated[str | None, _modelling("Sandwich errors: HC0, HC1, HC2 or HC3.")] = None
    subset: Annotated[
        str | None, _modelling('The rows to use, such as "age >= 18".', metavar="CONDITION")
    ] = None
    prepare: Annotated[
        str | None,
        _modelling(
            "Such as impute,scale. Also discretize, prune, screen=K, pca=K, balance.",
            metavar="STEPS",
        ),
    ] = None
    groups: Annotated[
        str | None, _modelling("Rows that share this stay in one fold.", metavar="COLUMN")
    ] = None
    folds: Annotated[int, _modelling("The number of folds in validation.")] = 10
    seed: Annotated[int, _modelling("Fixes all that is random.")] = 0

    @property
    def fitting(self) -> dict[str, Any]:
        """The options that every fitting function takes."""
        if self.cluster and self.no_cluster:
            raise ModelselError("Give either --cluster or --no-cluster, not both.")
        names = ("family", "link", "event", "weights", "weight_type", "robust", "subset", "seed")
        cluster = False if self.no_cluster else self.cluster
        return {name: getattr(self, name) for name in (*names, "censored", "ties")} | {
            "cluster": cluster
        }

    def unvalidated(self) -> "Modelling":
        """For a command that has no folds."""
        if self.groups or self.folds != Modelling.folds:
            raise ModelselError(
                "This command validates nothing: leave out --folds and --groups. For rows that "
                "belong together, give --cluster."
            )
        return self

    @property
    def resampling(self) -> dict[str, Any]:
        return {"groups": self.groups, "folds": self.folds, "seed": self.seed}


@dataclass(frozen=True)
class Delivery:
    no_validate: Annotated[bool, Option("--no-validate", help="Skip cross-validation.")] = False
    report: Annotated[Path | None, Option(metavar="FILE", help="A .html or .docx report.")] = None
    calculator: Annotated[
        Path | None, Option(metavar="FILE", help="A .html form that predicts for a patient.")
    ] = None
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the model as JSON.")] = None
    random_effects: Annotated[
        bool, Option("--random-effects", help="Save each group's name and own effects too.")
    ] = False
    per: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=STEP", help="What an effect is per. Repeatable. Or 1 or iqr, for all."
        ),
    ] = None
    json: Json = False

    @property
    def steps(self) -> dict[str, Any]:
        """`--per` as the option of a table or report, if it was given."""
        if not self.per:
            return {}
        if self.per in (["1"], ["iqr"]):
            return {"per": 1 if self.per == ["1"] else "iqr"}
        pairs = [each.rpartition("=") for each in self.per]
        try:
            return {"per": {name: float(step if name else "") for name, _, step in pairs}}
        except ValueError:
            raise ModelselError("--per takes 1, iqr, or a column and a number: age=10.") from None


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options of the command itself."""
    parameters, groups = [], {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            fields = inspect.signature(parameter.annotation).parameters  # type: ignore[arg-type]
            groups[name] = (parameter.annotation, fields)
            parameters += [field.replace(kind=field.KEYWORD_ONLY) for field in fields.values()]
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @wraps(command)
    def regrouped(**given: Any) -> None:
        for name, (group, fields) in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields})  # type: ignore[operator]
        command(**given)

    regrouped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return regrouped
