"""Several models in one table, with their rows aligned by term."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.core.fit import Fit, require_fit
from modelsel.display import Header, Row, Table, numbers
from modelsel.display.progress import progress
from modelsel.display.result import Tabulated
from modelsel.errors import ModelselError, flag, listing
from modelsel.files import PathLike
from modelsel.interpretation.heading import facts, heading, tallied, title, unit
from modelsel.interpretation.random_effects import variation_sentences
from modelsel.interpretation.rows import Entry, Terms, Wording, wordings
from modelsel.interpretation.steps import Per, steps_for
from modelsel.interpretation.table import Effect, Effects, check_digits, count_cells, guidance
from modelsel.models.glm.crude import crude_fits, predictor_groups
from modelsel.models.glm.fit import LinearFit
from modelsel.notes import Note

CRUDE = "Crude"


class _Model(NamedTuple):
    """A fit, and the `name` of the column that it fills. The crude column has many."""

    name: str
    wording: Wording
    effects: Effects


class SideBySide(Tabulated):
    """The result of `table`. It converts and saves as its `Table` does.

    `tidy()` has each estimate as a ratio where it is one, and per 1 unless `per=` asked otherwise.
    """

    def to_text(self, *, width: int = 80) -> str:
        """Plain text, at most `width` characters wide."""
        return self.shown.to_text(width=width)

    def to_markdown(self) -> str:
        """A pipe table, with the title above it and the notes below."""
        return self.shown.to_markdown()

    def to_html(self) -> str:
        """An HTML fragment that carries its own styles and loads nothing."""
        return self.shown.to_html()

    def to_latex(self) -> str:
        """LaTeX for a document that loads array, booktabs, caption and longtable."""
        return self.shown.to_latex()

    def save(self, path: PathLike) -> Path:
        """Write a .docx, .html, .tex, .md or .csv file, and return its path."""
        return self.shown.save(path)


def table(
    fits: Mapping[str, Fit] | Sequence[Fit] | Fit,
    *,
    crude: bool = False,
    labels: Mapping[str, str] | None = None,
    per: Per = None,
    terms: Terms = None,
    digits: int | None = None,
    p_values: bool = True,
    ci: str | None = None,
    level: float = 0.95,
    robust: str | None = None,
    cluster: Any = None,
) -> SideBySide:
    """Set models side by side, as `gtsummary::tbl_merge` and `finalfit` do.

    Parameters
    ----------
    fits : dict of fits by name, list of fits, or one fit
        From `lm`, `glm`, `cox`, `step`, `subsets` or `lasso`.
    crude : bool
        Begin with each predictor's estimate when it is alone in the model, on the same rows.
    p_values : bool
        False leaves out their columns, which makes room for more models.
    terms : str or list of str, optional
        Show only these, such as the exposure, and say below what each model is adjusted for.
    labels, per, digits, ci, level, robust, cluster
        As in a fit's own `table`.

    Returns
    -------
    SideBySide
        It prints as the table, and has `save` and the other formats.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ Age + Albumin", ms.datasets.liver())
    >>> ms.table(fit, crude=True).tidy()[["model", "term", "estimate"]].round(2)
          model     term  estimate
    0     Crude      Age      1.02
    1     Crude  Albumin      0.63
    2  Adjusted      Age      1.01
    3  Adjusted  Albumin      0.68
    """
    crude, p_values = flag("crude", crude), flag("p_values", p_values)
    named, digits = _named(fits, crude), check_digits(digits)
    words = wordings(list(named.values()), labels, per, terms)
    columns = [*(_crude(words) if crude else ()), *zip(named, words, strict=True)]
    models = [
        _Model(name, wording, _effects(wording, ci, level, robust, cluster))
        for name, wording in columns
    ]
    asked = steps_for(list(named.values()), per, suited=False)
    return SideBySide(_tidy(models, asked), _set_out(models, len(named), digits, p_values))


def _named(fits: Any, crude: bool) -> dict[str, Fit]:
    if isinstance(fits, Mapping):
        named = {str(name): fit for name, fit in fits.items()}
    elif isinstance(fits, list | tuple) and len(fits) != 1:
        named = {f"Model {at + 1}": fit for at, fit in enumerate(fits)}
    else:
        named = {
            "Adjusted" if crude else "Model": fits[0] if isinstance(fits, list | tuple) else fits
        }
    if not named:
        raise ModelselError('ms.table needs a model: give, for example, {"Adjusted": fit}.')
    if crude and CRUDE in named:
        raise ModelselError(f"crude=True adds a column named {CRUDE!r}: rename your model.")
    for name, fit in named.items():
        if not require_fit(fit, "ms.table").has_coefficients:
            raise ModelselError(f"{name!r} has no coefficients to show: judge it with ms.compare.")
    return named


def _crude(words: Sequence[Wording]) -> Iterator[tuple[str, Wording]]:
    """Each predictor alone, on the rows of the first model that has it."""
    outcomes = (wording.fit.outcome for wording in words)
    if len({replace(each, family=each.family.without_groups) for each in outcomes}) > 1:
        raise ModelselError(
            "crude=True needs models with one outcome, event and family: make a table for each."
        )
    done: set[str] = set()
    for wording in words:
        groups = [group for group in predictor_groups(wording.fit) if done.isdisjoint(group)]
        if wording.shown is not None:
            groups = [group for group in groups if not wording.shown.isdisjoint(group)]
        done.update(label for group in groups for label in group)
        with progress(len(groups), "Crude models") as advance:
            for fit in crude_fits(wording.fit, groups):
                yield CRUDE, replace(wording, fit=fit)
                advance()


def _effects(wording: Wording, ci: Any, level: float, robust: Any, cluster: Any) -> Effects:
    fit, shapes = wording.fit, wording.shapes
    if isinstance(fit, LinearFit):
        return fit.effects_shown(ci, level, robust, cluster, shapes)
    from modelsel.selection.lasso.fit import LassoFit  # It brings numba, which is slow to load.

    return fit.effects_shown(shapes) if isinstance(fit, LassoFit) else Effects.bare(fit, shapes)


def _entries(model: _Model) -> Iterator[Entry]:
    for entry in model.effects.entries(model.wording):
        if model.name != CRUDE or entry.block is None or entry.block.term.parts:
            yield entry


def _tidy(models: Sequence[_Model], steps: dict[str, float]) -> pd.DataFrame:
    records = []
    for shown in models:
        model = shown._replace(wording=replace(shown.wording, steps=steps))
        keys, scale = model.wording.fit.model.coefficients().keys, model.effects.scale
        for entry in _entries(model):
            if entry.line and (effect := model.effects.effect(entry)):
                at = model.effects.index(entry.line, entry.equation)
                record = {"model": model.name} | {key: names[at] for key, names in keys.items()}
                if entry.block and entry.block.is_curve:
                    record["term"] = f"{entry.block.term.label}: {entry.line.label}"
                records.append(
                    record | effect._asdict() | {"measure": scale.name, "per": entry.line.step}
                )
    return pd.DataFrame(
        records or None, columns=None if records else ["model", "term", *Effect._fields]
    )


def _aligned(models: Sequence[_Model]) -> Iterator[dict[str, tuple[_Model, Entry]]]:
    """Each row's entries by column. A term has new rows wherever it means something else."""
    tree: dict[Any, Any] = {}
    # The adjusted models set the order of the terms.
    for model in sorted(models, key=lambda model: model.name == CRUDE):
        section, wording = "", model.wording
        for entry in _entries(model):
            block, line = entry.block, entry.line
            section = entry.label if block is None else section
            variables, meaning, cell = frozenset[str](), None, frozenset[Any]()
            if block is not None:
                variables = frozenset(part.label for part in block.term.parts)
                coding = block.order if block.is_factor else frozenset(block.term.parts)
                rescaled = block.term.label in wording.rescaled
                condition = wording.condition(block.term) if block.lines else ""
                meaning = (coding, condition, rescaled, block.is_one_row)
                if block.is_curve:
                    cell = frozenset([entry.label] if line or entry.tests_bend else [])
                elif line is not None:
                    factors = (part.label for part in block.term.parts if part.levels)
                    cell = frozenset(zip(factors, line.cell, strict=True))
            node = tree
            for key in (section, variables, meaning, cell):
                node = node.setdefault(key, {})
            node[model.name] = model, entry
    for terms in tree.values():
        for variables in sorted(terms, key=len):
            for rows in terms[variables].values():
                yield from rows.values()


def _set_out(models: Sequence[_Model], n_fits: int, digits: int | None, p_values: bool) -> Table:
    own = models[-n_fits:]
    columns = {model.name: model for model in models}
    fits, aligned = [model.wording.fit for model in own], list(_aligned(models))
    is_one_cohort = all(_same_rows(fit, fits[0]) for fit in fits[1:])
    counts = [count_cells(model.wording.fit, entry) for model, entry in map(_first, aligned)]
    has_counts = is_one_cohort and any(counts)
    headers = [Header("Term", "left")]
    if has_counts:
        headers.append(Header(" / ".join(tallied(fits[0])[::-1]).capitalize()))
    widths = {}
    for name, (_, _, effects) in columns.items():
        interval = f" ({effects.interval_name})" * (effects.level is not None)
        widths[name] = 1 + bool(interval and p_values)
        texts = (effects.estimate_name + interval, "p")[: widths[name]]
        headers += [Header(text, spanner=name) for text in texts]
    rows = []
    for found, counted in zip(aligned, counts, strict=True):
        entry = _first(found)[1]
        cells = [entry.label, *["/".join(counted[::-1])] * has_counts]
        for name, width in widths.items():
            cells += (_cells(*found[name], digits) if name in found else ("", ""))[:width]
        rows.append(Row(tuple(cells), entry.indent, entry.is_heading))
    titles = {title(model.wording.fit, model.wording.labels) for model in own}
    return Table(
        titles.pop() if len(titles) == 1 else "Regression models",
        tuple(headers),
        tuple(rows),
        (*_subtitle(own), *_by_model(_gathered(models, _remarks))),
        _footer(models, own, is_one_cohort),
        _notes(models, own),
    )


def _notes(models: Sequence[_Model], own: Sequence[_Model]) -> tuple[str, ...]:
    """Every model's notes. One that is particular to a crude model names its predictor."""
    shared = {note for model in own for note in model.wording.fit.notes}
    common = _gathered(models, lambda model: filter(shared.__contains__, model.wording.fit.notes))
    particular = (
        Note.of(note).qualified(
            f"{listing(wording.term_name(b.term) for b in wording.blocks)} alone"
        )
        for _, wording, _ in models
        for note in wording.fit.notes
        if note not in shared
    )
    return (*_by_model(common), *particular)


def _subtitle(models: Sequence[_Model]) -> tuple[str, ...]:
    headings = {heading(model.wording.fit) for model in models}
    if len(headings) == 1:
        return headings.pop()
    return _lines_by_model(_gathered(models, lambda model: chain(*facts(model.wording.fit))))


def _remarks(model: _Model) -> list[str]:
    return [model.effects.remark] * bool(model.effects.remark)


def _first(found: dict[str, tuple[_Model, Entry]]) -> tuple[_Model, Entry]:
    return next(iter(found.values()))


def _cells(model: _Model, entry: Entry, digits: int | None) -> tuple[str, str]:
    estimate, interval, p_value = model.effects.cells(entry, digits)
    if model.effects.scale.is_ratio and "e-" not in interval:  # no minus sign to confuse it with
        interval = interval.replace(" to ", "\N{EN DASH}")
    return f"{estimate} ({interval})" if interval else estimate, p_value


def _same_rows(one: Fit, other: Fit) -> bool:
    """Whether two fits model the same values in the same rows, as far as that can be known."""
    if one.study is None or other.study is None or one.outcome.label != other.outcome.label:
        return False
    a, b = one.study.task, other.study.task
    is_same = one.study.frame.index[a.rows].equals(other.study.frame.index[b.rows])
    return is_same and a.observed.matches(b.observed)


def _footer(
    models: Sequence[_Model], own: Sequence[_Model], is_one_cohort: bool
) -> tuple[str, ...]:
    lines = list(dict.fromkeys(line for model in own for line in guidance(*model[1:])))
    for name, wording, _ in own if own[0].wording.shown is not None else ():
        lines.append(f"{name}: {wording.adjustment}.")
    if len(models) > len(own):
        rows = unit(own[0].wording.fit)
        rows = f"the same {rows}" if is_one_cohort else f"the {rows} of the first model that has it"
        lines.append(f"{CRUDE}: each predictor alone, on {rows}.")
    lines += _lines_by_model(_gathered(own, lambda model: variation_sentences(model.wording.fit)))
    aic = [
        f"{numbers.fixed(fit.aic, 1)} ({model.name})"
        for model in own
        if isinstance(fit := model.wording.fit, LinearFit) and np.isfinite(fit.aic)
    ]
    if is_one_cohort and aic:  # on other rows it would invite a false comparison
        lines.append(f"AIC: {listing(aic, most=len(aic))}.")
    methods = _gathered(models, lambda model: model.effects.methods)
    return (*lines, *_lines_by_model({name: texts for name, texts in methods.items() if texts}))


def _gathered(
    models: Sequence[_Model], texts_of: Callable[[_Model], Iterable[str]]
) -> dict[str, list[str]]:
    gathered: dict[str, list[str]] = {}
    for model in models:
        gathered.setdefault(model.name, []).extend(texts_of(model))
    return gathered


def _owners(texts: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Each sentence once, under the names of the models that it is about, or "" for all."""
    owners: dict[str, dict[str, None]] = {}
    for name, sentences in texts.items():
        for sentence in sentences:
            owners.setdefault(sentence, {})[name] = None
    found: dict[str, list[str]] = {}
    for sentence, names in owners.items():
        found.setdefault(listing(names) * (len(names) < len(texts)), []).append(sentence)
    return found


def _lines_by_model(texts: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """A line for each set of models, which it names first, unless that is all of them."""
    found = _owners(texts).items()
    return tuple(f"{names}. " * bool(names) + " ".join(sentences) for names, sentences in found)


def _by_model(texts: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Each sentence once. One that is not about all of the models ends by naming its own."""
    return tuple(
        Note.of(sentence).qualified(names)
        for names, sentences in _owners(texts).items()
        for sentence in sentences
    )
