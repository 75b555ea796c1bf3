"""The calculator's page. Every label is escaped here, and the script only ever copies text."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from importlib import resources
from math import isnan
from typing import Any

from modelsel.assess.validation.result import Validation
from modelsel.core.fit import Fit
from modelsel.display import printable
from modelsel.display.formats import html_latex
from modelsel.formula.factors import level_text
from modelsel.interpretation.amounts import spelt_value
from modelsel.interpretation.heading import heading
from modelsel.interpretation.heading import title as title_of
from modelsel.interpretation.random_effects import group_name
from modelsel.models.learners.chow_liu import ChowLiuFit
from modelsel.reporting.calculator.fields import Field
from modelsel.reporting.calculator.patient import Answer, Patient
from modelsel.reporting.calculator.program import listed, plain
from modelsel.reporting.calculator.variables import Category
from modelsel.reporting.validations import performance_table

_SHOWN_METRICS = ("c_index", "auc", "rmse", "r2", "slope", "observed_expected")


def _text(value: Any) -> str:
    return escape(printable(str(value)))


def _source(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def page(
    title: str,
    population: str | None,
    patient: Patient,
    said: list[Answer],
    validations: dict[str, Validation],
) -> str:
    script = _source("arithmetic.js") + _source("form.js")
    choices = (f'<option value="{at}">{_text(each.name)}</option>' for at, each in enumerate(said))
    chooser = (
        '<select id="explained" aria-label="The prediction to explain">'
        f'<option value="">The largest prediction</option>{"".join(choices)}</select>'
    )
    return _source("page.html").format(
        title=_text(title),
        population=_text(population or "Enter one person's values to see the model's prediction."),
        digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=f"{html_latex.STYLE}\n{_source('page.css')}",
        fields="\n".join(_field(patient.fit, *each) for each in enumerate(patient.fields)),
        several="several" * (len(said) > 1),
        answers="\n".join(map(_answer, said)),
        scale=", in percentage points" * said[0].is_share,
        chooser=chooser * (len(said) > 1),
        about="\n".join(_about(patient, said, validations)),
        program=_program(patient, said),
        script=script,
    )


def _field(fit: Fit, at: int, field: Field) -> str:
    shared = f'id="field{at}" name="{_text(field.name)}" aria-describedby="remark{at}"'
    hint = ""
    if field.options:
        shown = (("No", "Yes")[x] if isinstance(x, bool) else level_text(x) for x in field.options)
        options = (f'<option value="{k}">{_text(text)}</option>' for k, text in enumerate(shown))
        control = f'<select {shared}><option value=""></option>{"".join(options)}</select>'
    else:
        # A phone's keypad for decimals has no minus sign.
        keys = "decimal" if field.usual[0] >= 0 else "text"
        kind = 'type="date"' if field.is_date else f'type="text" inputmode="{keys}"'
        control = f"<input {kind} {shared}>"
        ends = (spelt_value(fit, field.name, end) for end in field.usual)
        hint = "" if isnan(field.usual[0]) else f"Usually {' to '.join(ends)} "
        hint = f"<small>{_text((hint + field.unit).strip())}</small>"
    return (
        f'<div class="field"><label for="field{at}"><span class="name">{_text(field.label)}</span> '
        f'{hint}</label>{control}<p class="remark" id="remark{at}"></p></div>'
    )


def _answer(answer: Answer) -> str:
    return (
        f'<div class="answer"><h3>{_text(answer.name)}</h3><output aria-live="off"></output>'
        '<p class="limits" hidden>95% confidence interval <b></b></p>'
        '<p class="range" hidden>95% of single values lie within <b></b></p>'
        + '<div class="track"></div>' * answer.is_share
        + "</div>"
    )


def _program(patient: Patient, said: list[Answer]) -> str:
    """Numbers and the names of operations alone, so that no text can end the script."""
    filled = {x: y.position if isinstance(y, Category) else y for x, y in patient.filled.items()}
    wanted = [node for each in said for node in (each.estimate, *each.limits, *each.range)]
    steps, numbers = listed([*wanted, *filled.values()])
    fields = [
        dict(zip(("typical", "low", "high"), plain([field.typical, *field.usual]), strict=True))
        | {"filled": numbers.get(id(filled.get(field.name))), "isText": not field.is_numeric}
        for field in patient.fields
    ]
    shown = [
        {"estimate": numbers[id(each.estimate)], "isShare": each.is_share}
        | {kind: [numbers[id(end)] for end in getattr(each, kind)] for kind in ("limits", "range")}
        for each in said
    ]
    return json.dumps({"steps": steps, "fields": fields, "answers": shown}, separators=(",", ":"))


def _about(patient: Patient, said: list[Answer], found: dict[str, Validation]) -> Iterator[str]:
    fit = patient.fit
    facts = [f"{title_of(fit, method=fit.method.name)}.", *heading(fit, family=False)]
    yield f"<p>{_text(' '.join(facts))}</p>"
    if found:
        table = performance_table(found, _SHOWN_METRICS).printable()
        yield html_latex.to_html(table, styled=False)
    yield "<ul>"
    yield from (f"<li>{_text(each)}</li>" for each in _cautions(patient, said, found))
    yield "</ul>"


def _cautions(patient: Patient, said: list[Answer], found: dict[str, Validation]) -> Iterator[str]:
    fit = patient.fit
    for name, checked in found.items():
        yield f"{name}: {checked.verdict}"
    if not found:
        yield "No validation comes with this calculator, so nothing here shows that it predicts."
    elif all(one.held_out.setting != "external" for one in found.values()):
        yield "It has not been tested here on people from another place or time."
    if fit.model.mixed:
        yield f"Predictions are means over the groups ({group_name(fit)}), as suits a new one."
    if fit.has_coefficients and fit.model.coefficients().diverge:
        yield "Some effects have no finite estimate, so predictions near 0 or 1 are overstated."
    if not all(answer.limits for answer in said):
        yield "A prediction that is shown without an interval is uncertain all the same."
    elif fit.method.selects:
        yield "The intervals are widened to allow for the choice of predictors."
    if patient.filled:
        yield "A blank field is filled in as the model fills gaps. No interval allows for that."
    if isinstance(fit, ChowLiuFit):
        yield "Any field may be left blank: the prediction then averages over its values."
