"""One plain sentence for each effect of a fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.display import Prose, numbers, printable
from modelsel.errors import listing
from modelsel.formula.contrasts import comparison
from modelsel.formula.expressions import Call, Literal
from modelsel.formula.layout import Part
from modelsel.interpretation.amounts import amount, spelt_step
from modelsel.interpretation.heading import outcome_name, spelt
from modelsel.interpretation.random_effects import variation_sentences
from modelsel.interpretation.rows import Block, Line, Wording
from modelsel.interpretation.table import Effect, Effects

_BASES = {"log": math.e, "log1p": math.e, "log2": 2.0, "log10": 10.0}
_Stratum = tuple[str, tuple[Line, ...], Floats]  # where it holds, what it sums, and its values


def explain(fit: Fit, wording: Wording, effects: Effects) -> Prose:
    sentences = list(_Narrator(fit, wording, effects).sentences())
    if len(wording.shown_blocks) < len(fit.terms):
        sentences.append(f"Each association is {wording.adjustment}.")
    elif len(fit.terms) > 1:
        sentences.append("Each association is adjusted for the model's other terms.")
    sentences += variation_sentences(fit)
    sentences += [effects.remark] * bool(sentences and effects.remark)
    lines = [*(sentences or ["The model has no predictors."]), *(f"Note: {n}" for n in fit.notes)]
    return Prose("\n".join(map(printable, lines)))


@dataclass(frozen=True)
class _Narrator:
    fit: Fit
    wording: Wording
    effects: Effects

    def sentences(self) -> Iterator[str]:
        wording = self.wording
        shown = {part.label for block in wording.shown_blocks for part in block.term.parts}
        for source, parts in wording.entangled.items():
            if not shown.isdisjoint(parts):
                yield (
                    f"The model uses {wording.column(source)} in {listing(parts)}, which change "
                    "together, so none can be read alone: follow the predictions along it."
                )
        shared = {part for parts in wording.entangled.values() for part in parts}
        for block in wording.shown_blocks:
            name = wording.term_name(block.term)
            if not shared.isdisjoint(part.label for part in block.term.parts):
                continue
            if block.has_span or not block.lines:
                yield self._curve(block, name)
            if not block.lines:
                continue
            if block.order == 0:
                yield f"{name} has no reference level, so its coefficients are not comparisons."
            elif len(block.term.parts) > 1 and block.term.label in wording.rescaled:
                yield f"The interaction {name} was rescaled, so read it from the effect plot."
            else:
                for equation in range(self.fit.model.slots.equations):
                    for line in block.lines:
                        if line.column is not None:
                            yield from self._read(block, line, equation)

    def _curve(self, block: Block, name: str) -> str:
        effects = self.effects
        tests = {
            "the whole term": effects.term_p.get(block.term.label, np.nan),
            "non-linearity": effects.bend_p(block),
        }
        known = [f"{numbers.p_equals(p)} for {what}" for what, p in tests.items() if p >= 0]
        test = f" ({'; '.join(known)})" * bool(known)
        kind = "a curve" if len(block.term.parts) == 1 else "an interaction with a curve"
        return f"No single number describes {name}, which is fitted as {kind}{test}."

    def _read(self, block: Block, line: Line, equation: int) -> Iterator[str]:
        levels, step = _levels(block, line), 1.0
        changes, within, names = [], [], []
        for part in block.term.parts:
            name = self.wording.name(part)
            if part.is_curve and not part.levels:
                column, (low, high) = self.wording.column(part.sources[0]), self.wording.span(part)
                changes.append(f"an increase in {column} from {low} to {high}, its quartiles,")
            elif block.term.label in self.wording.rescaled:
                column = f"the indicator of {name} {levels[part]}" if levels else name
                changes.append(f"an increase of 1 in {column}, as rescaled,")
            elif part.kind == "numeric":
                change, size = self._increase(part)
                changes.append(change)
                step *= size
            elif part.kind == "factor" and part.reference is None:
                within.append(f"{name} is {levels[part]}")
            else:
                level, base, multiple = comparison(part, levels[part])
                changes.append(f"{name} being {level} rather than {base}")
                step *= multiple
                names.append(name)
        for condition, lines, values in self._strata(block, line, equation):
            effect = Effect.of(values, step, self.effects.scale)
            where = listing(filter(None, [*within, condition]))
            lack = self._lack(changes, effect, lines)
            claim = lack or self._claim(changes, effect, equation)
            opens_with_name = not lack and len(changes) == len(names) == 1  # which keeps its case
            alone = claim if opens_with_name else numbers.capitalised(claim)
            yield f"When {where}, {claim}." if where else f"{alone}."

    def _increase(self, part: Part) -> tuple[str, float]:
        """The change in a number that its sentence describes, and its size in the design."""
        variable, step = self.wording.variable(part), self.wording.steps.get(part.label)
        if isinstance(variable, Call) and variable.function in (*_BASES, "scale"):
            name = spelt(variable.arguments["x"], self.wording.labels)
            given = variable.arguments.get("base")
            base = given.value if isinstance(given, Literal) else _BASES.get(variable.function)
            if len(variable.args) == 1 and variable.function == "scale":
                return f"an increase of {amount(step or 1)} SD in {name}", step or 1.0
            if isinstance(base, float | int) and base > 1 and not isinstance(given, Call | str):
                name = f"1 + {name}" if variable.function == "log1p" else name
                if step is None:
                    return f"a doubling of {name}", math.log(2, base)
                if step * math.log(base) < 20:
                    return f"a {amount(base**step)}-fold increase in {name}", step
        size = spelt_step(self.fit, part.label, step or 1)
        return f"an increase of {size} in {self.wording.name(part)}", step or 1.0

    def _strata(self, block: Block, line: Line, equation: int) -> Iterator[_Stratum]:
        """Where a coefficient holds; then, if one factor modifies it, its value at each level."""
        effects, wording = self.effects, self.wording
        own = effects.index(line, equation)
        yield wording.condition(block.term), (line,), effects.values_of(block, line, equation)
        if effects.sum_of is None or block.is_curve:
            return
        aliased = self.fit.model.coefficients().aliased
        for where, other in _modifying_lines(wording, block, line):
            lines, at = (line, other), [own, effects.index(other, equation)]
            if effects.aliasing:  # An estimable sum is the same whichever column was left out.
                at = [each for each in at if not aliased[each]]
            if not effects.is_estimable(*lines):
                yield where, lines, np.full(4, np.nan)
            elif at and np.isfinite(effects.values[at, 0]).all():
                total = effects.sum_of(*at) if len(at) == 2 else effects.values[at[0], :3]
                yield where, lines, np.append(total, np.nan)

    def _lack(self, changes: list[str], effect: Effect, lines: tuple[Line, ...]) -> str:
        """Why there is nothing to claim, if there is not."""
        scale = self.effects.scale
        subject = (
            changes[0].removesuffix(",")
            if len(changes) == 1
            else f"the interaction of {listing(changes)}"
        )
        if (aliasing := self.effects.aliasing) and aliasing.spoils(*lines):
            what = f"the effect of {subject}" if len(changes) == 1 else subject
            return f"{what} is not estimable, because {aliasing.reason(self.wording, lines)}"
        if np.isnan(effect.estimate):
            return f"the rows used give no estimate for {subject}"
        if self.effects.is_left_out(effect):
            return f"the penalty leaves out {subject}"
        if np.isinf(effect.estimate) or (scale.is_ratio and effect.estimate == 0):
            return f"there is no finite estimate for {subject}"
        return ""

    def _claim(self, changes: list[str], effect: Effect, equation: int) -> str:
        scale, name = self.effects.scale, outcome_name(self.fit, self.wording.labels)
        target = self.fit.kind.target(name, scale, equation)
        size, interval = effect.text(scale)
        if len(changes) == 1:
            amounts = f"{size} times" if scale.is_ratio else f"a difference of {size} in"
            claim = f"{changes[0]} is associated with {amounts} {target}"
        else:
            noun = scale.name.lower() if scale.is_ratio else "difference"
            first = f"the {noun} for {changes[0]}"
            if len(changes) > 2:
                first = f"the interaction of {listing(changes[:-1])}"
            verb = "is multiplied" if scale.is_ratio else "changes"
            claim = f"for {target}, {first} {verb} by {size} with {changes[-1].removesuffix(',')}"
        if interval:
            claim += f" ({self.effects.interval_name} {interval})"
        if effect.conf_low <= scale.null <= effect.conf_high:
            kind = "association" if len(changes) == 1 else "interaction"
            claim += f"; the interval includes {scale.null:g}, so there may be no {kind}"
        return claim


def _modifying_lines(wording: Wording, block: Block, line: Line) -> Iterator[tuple[str, Line]]:
    """If one factor modifies an effect: each of its other levels, and what that adds."""
    modifiers = wording.modifiers(block.term)
    if len(modifiers) != 1 or modifiers[0].reference is None or wording.rescaled:
        return
    container = wording.containers[block.term.label][0]
    outer = next(each for each in wording.blocks if each.term.label == container.label)
    for other in outer.lines if set(block.term.parts) <= set(container.parts) else ():
        levels = _levels(outer, other)
        if _levels(block, line).items() <= levels.items():
            yield f"{wording.name(modifiers[0])} is {levels[modifiers[0]]}", other


def summed_pairs(fit: Fit) -> Iterator[tuple[int, int]]:
    """The positions of the coefficients whose sums the sentences may read out."""
    wording, slots = Wording.of(fit), fit.model.slots
    for block in (each for each in wording.blocks if not each.is_curve):
        for line in (each for each in block.lines if each.column is not None):
            for _, other in _modifying_lines(wording, block, line):
                for at in range(slots.equations):
                    yield slots.at(line.column or 0, at), slots.at(other.column or 0, at)


def _levels(block: Block, line: Line) -> dict[Part, str]:
    factors = (part for part in block.term.parts if part.levels)
    return dict(zip(factors, line.cell, strict=True))
