"""What the commands print and write."""

import errno
import io
import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import modelsel as ms
from modelsel.cli.flags import reading_in_flags
from modelsel.cli.options import Delivery, Modelling
from modelsel.display import Result, Table, printable
from modelsel.errors import ModelselError, listing
from modelsel.files import expanded, quoted, write_whole

if TYPE_CHECKING:
    import pandas as pd

    from modelsel.core.fit import Fit


def say(text: str, end: str = "\n") -> None:
    try:
        print(text, end=end, flush=True)  # noqa: T201
    except OSError as error:
        if error.errno == errno.EINVAL:  # Windows' word for a pipe whose reader has left
            error.errno = errno.EPIPE  # on which typer ends quietly
        raise


def complain(text: str) -> None:
    """A remark that no one is left to read must not stop the work."""
    with suppress(OSError):
        sys.stderr.writelines(f"{printable(line)}\n" for line in text.split("\n"))


@contextmanager
def _said_last() -> Iterator[None]:
    """Hold back standard output, whose reader may stall or leave, until the work is over."""
    held = io.StringIO()
    try:
        with redirect_stdout(held):
            yield
    except ModelselError:
        with suppress(OSError):  # The first failure is the one to tell.
            say(held.getvalue(), end="")
        raise
    say(held.getvalue(), end="")


def show(result: Result, *, as_json: bool) -> None:
    say(_to_json(_summary(result)) if as_json else _as_text(result.table()))


def _as_text(table: Table) -> str:
    return replace(table, notes=tuple(map(reading_in_flags, table.notes))).to_text()


def check_target(
    option: str, target: Path | None, suffixes: tuple[str, ...], *sources: Path | str | None
) -> None:
    """Refuse, before any work is done, an output that cannot be written or is an input."""
    if target is None:
        return
    target = expanded(target)
    existing = [expanded(source) for source in sources if source]
    if target.exists() and any(each.exists() and target.samefile(each) for each in existing):
        raise ModelselError(f"{option} {target} would overwrite an input: give another name.")
    if target.suffix.lower() not in suffixes:
        raise ModelselError(f"{option} needs a name that ends in {listing(suffixes, joiner='or')}.")
    if not target.parent.is_dir():
        raise ModelselError(f"There is no folder {quoted(target.parent)} for {option}: create it.")


def check_delivery(delivery: Delivery, data: str) -> None:
    check_target("--report", delivery.report, (".html", ".docx"), data)
    check_target("--calculator", delivery.calculator, (".html",), data)
    if delivery.report and delivery.report == delivery.calculator:
        raise ModelselError("--report and --calculator name the same file: give each its own.")
    check_target("--save", delivery.save, (".json",), data)
    if delivery.random_effects and not delivery.save:
        raise ModelselError("--random-effects is for a saved model: add --save, or leave it out.")


def deliver(fit: "Fit", delivery: Delivery, modelling: Modelling) -> None:
    """Print a fit and its validation, and write the files that were asked for."""
    if delivery.per and not fit.has_coefficients:
        raise ModelselError("This model has no coefficients to rescale: leave out --per.")
    writes = delivery.save or delivery.report or delivery.calculator
    is_at_risk = writes and not (sys.stdout and sys.stdout.isatty())
    with _said_last() if is_at_risk else nullcontext():
        _deliver(fit, delivery, modelling)


def _deliver(fit: "Fit", delivery: Delivery, modelling: Modelling) -> None:
    if not delivery.json:
        say(_as_text(fit.table(**delivery.steps)))
    if delivery.save:
        ms.save(fit, delivery.save, random_effects=delivery.random_effects)
        complain(f"Saved the model to {delivery.save}")
    validation, failure = None, None
    if not delivery.no_validate:
        try:
            validation = ms.validate(fit, **modelling.resampling)
        except ModelselError as error:
            failure = str(error)
    if delivery.json:
        say(_to_json(_fit_summary(fit) | {"validation": validation and _summary(validation)}))
    elif validation:
        say(f"\n{validation.table().to_text()}")
    if delivery.report:
        ms.report(fit, delivery.report, validation=validation or False, **delivery.steps)
        complain(f"Wrote the report to {delivery.report}")
    if delivery.calculator:
        ms.calculator(fit, delivery.calculator, validation=validation or False)
        complain(f"Wrote the calculator to {delivery.calculator}")
    if failure:
        raise ModelselError(f"The model could not be validated. {failure} Or give --no-validate.")


def draw(drawing: Any, path: Path) -> None:
    from modelsel.display.charts.canvas import image_bytes

    write_whole(path, image_bytes(drawing, path.suffix[1:].lower(), dpi=300))
    complain(f"Wrote the figure to {path}")


def _fit_summary(fit: "Fit") -> dict[str, Any]:
    from modelsel.models.glm.fit import LinearFit

    summary = {
        "formula": fit.formula if isinstance(fit, LinearFit) else fit.procedure.formula.text,
        "family": fit.outcome.family.name,
        "event": fit.event,
        **({"horizon": fit.horizon} if fit.outcome.follow_up else {}),
        "nobs": fit.nobs,
        "terms": fit.terms,
        **_summary(fit),
    }
    if isinstance(fit, LinearFit):
        summary["statistics"] = _records(fit.glance())[0]
    return summary


def _summary(result: Result) -> dict[str, Any]:
    return {"table": _records(result.tidy()), "notes": list(result.notes)}


def _records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    """JSON has no NaN or infinity, so they become null, "Inf" and "-Inf"."""

    def plain(value: Any) -> Any:
        infinite = isinstance(value, float) and math.isinf(value)
        return ("Inf" if value > 0 else "-Inf") if infinite else value

    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [{name: plain(value) for name, value in row.items()} for row in rows]


def _to_json(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, allow_nan=False, default=str)
