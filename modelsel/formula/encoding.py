"""What a formula has learned from its data, and the design matrix that it gives for any rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats
from modelsel.formula.columns import Columns
from modelsel.formula.contrasts import contrast_matrix, factor_part
from modelsel.formula.evaluator import Evaluator
from modelsel.formula.expressions import Call, Expression, calls, inputs, label, sources, walk
from modelsel.formula.factors import Factor
from modelsel.formula.functions.splines import RestrictedSpline
from modelsel.formula.layout import Layout, Part, TermLayout, check_design_size, lay_out
from modelsel.formula.terms import Formula
from modelsel.formula.transforms import FIXED, Transform
from modelsel.formula.unusable_columns import check_codes


@dataclass(frozen=True)
class Encoding:
    """A formula with its levels and learned constants.

    `parts` describes each variable other than a bare numeric column, and `learned` holds the
    transforms by the text of their call. Those of the `outcome` are never learned again, and nor
    is the encoding of any `random` effects.
    """

    formula: Formula
    layout: Layout
    parts: tuple[Part, ...]
    learned: dict[str, Transform]
    notes: tuple[str, ...]
    outcome: dict[str, Transform]
    random: "Encoding | None" = None

    @property
    def is_static(self) -> bool:
        """Whether a resample has nothing to learn again."""
        return all(isinstance(transform, FIXED) for transform in self.learned.values())

    def matrix(self, columns: Columns) -> Floats:
        """The design without its intercept, missing where an input is. It may be read-only."""
        check_codes(self.formula, columns)
        names, positions, others = self._plan
        if not others:
            return columns.stack(names)
        check_design_size(columns.n_rows, len(self.layout.names))
        design = np.empty((len(self.layout.names), columns.n_rows))
        columns.copy_into(design, positions, names)
        evaluator = self._evaluator(columns)
        shared: dict[Part, Floats] = {}
        for term in others:
            block = design[term.start : term.stop]
            if len(term.parts) == 1:
                self._fill(block, term.parts[0], evaluator)
                continue
            product = np.ones((1, columns.n_rows))
            for part in term.parts:
                if part not in shared:
                    shared[part] = np.empty((len(part.suffixes), columns.n_rows))
                    self._fill(shared[part], part, evaluator)
                width = len(product) * len(part.suffixes)
                product = (shared[part][:, None] * product).reshape(width, columns.n_rows)
            block[:] = product
        return design.T

    def offset(self, columns: Columns) -> Floats | None:
        """The sum of the offsets, if there are any."""
        if not self.formula.offsets:
            return None
        return np.sum(list(map(self._evaluator(columns).numeric, self.formula.offsets)), axis=0)

    def varying(self, columns: Columns) -> Floats:
        """The columns that the random effects act on, with any intercept."""
        assert self.random
        ones = np.ones((columns.n_rows, int(self.random.layout.intercept)))
        return np.hstack([ones, self.random.matrix(columns)])

    def relearn(self, columns: Columns) -> "Encoding":
        """With knots, centres and polynomials learned from these rows; levels stay as they are."""
        described = {part.label for part in self.parts}
        parts = self.parts + tuple(
            factor_part(self.formula.bare[name], (name,), column.levels)
            for name, column in columns.loose.items()
            if isinstance(column, Factor)
            and name in self.formula.bare
            and self.formula.bare[name] not in described
        )
        encoding = self
        if not self.is_static:
            learned: dict[str, Transform]
            learned = {text: t for text, t in self.learned.items() if isinstance(t, FIXED)}
            evaluator = Evaluator(columns, learned, rows=False, earlier=self.learned)
            for call in _calls(self.formula):
                if call.text in self.learned and call.text not in learned:
                    evaluator.learn(call)
            encoding = replace(self, learned=learned)
            parts = tuple(map(encoding._with_its_knots, parts))
        if parts == self.parts:
            return encoding
        return replace(encoding, parts=parts, layout=lay_out(self.formula, parts))

    def _with_its_knots(self, part: Part) -> Part:
        """Among tied values, `rcs` finds more or fewer knots in one resample than in another."""
        if not isinstance(spline := self.learned.get(part.label), RestrictedSpline):
            return part
        return curve_part(self.formula.variables[part.label], len(spline.knots) + 1)

    def select(self, labels: Iterable[str]) -> "Encoding":
        """Only these terms, with their columns exactly as they are coded now."""
        layout = self.layout.select(labels)
        formula = self.formula.restrict(layout.labels)
        parts = tuple(part for part in self.parts if part.label in formula.variables)
        learned = self.learned and {
            call.text: self.learned[call.text]
            for call in _calls(formula)
            if call.text in self.learned
        }
        return replace(self, formula=formula, layout=layout, parts=parts, learned=learned)

    def recode(self, labels: Iterable[str]) -> "Encoding":
        """Only these terms, coded as R would code the smaller formula."""
        smaller = self.select(labels)
        return replace(smaller, layout=lay_out(smaller.formula, smaller.parts))

    def definitions(self) -> tuple[str, ...]:
        """Sentences that give every learned constant at full precision."""
        learned = self.outcome | self.learned
        sentences = {
            f"{call.text} {learned[call.text].define(*map(label, inputs(call)))}.": None
            for call in _calls(self.formula, self.formula.response)
            if call.text in learned
        }
        for part in self.parts:
            if part.kind == "basis" and part.levels:
                scores = contrast_matrix(part).tolist()
                for suffix, row in zip(part.suffixes, scores, strict=True):
                    pairs = (f"{s!r} for {at}" for s, at in zip(row, part.levels, strict=True))
                    sentences[f"{part.label}{suffix} is {', '.join(pairs)}."] = None
        return tuple(sentences | dict.fromkeys(self.random.definitions() if self.random else ()))

    @cached_property
    def _plan(self) -> tuple[list[str], list[int], list[TermLayout]]:
        """The bare numeric columns and their places, which are copied at once; the other terms."""
        bare = set(self.formula.bare.values()).difference(part.label for part in self.parts)
        plain = [term for term in self.layout.terms if term.label in bare]
        others = [term for term in self.layout.terms if term.label not in bare]
        return [term.parts[0].sources[0] for term in plain], [term.start for term in plain], others

    def _evaluator(self, columns: Columns) -> Evaluator:
        return Evaluator(columns, dict(self.learned), self.formula.required, earlier=self.learned)

    def _fill(self, block: Floats, part: Part, evaluator: Evaluator) -> None:
        """Write one variable's columns into the rows of `block`."""
        variable = self.formula.variables[part.label]
        if part.levels:
            codes = evaluator.codes(variable, evaluator.column(variable), part.levels)
            count = len(part.levels)
            if part.kind == "basis":
                block[:] = contrast_matrix(part)[:, codes]
            else:
                np.equal(np.arange(count - len(block), count)[:, None], codes, out=block)
            if codes.min(initial=0) < 0:
                block[:, codes < 0] = np.nan
        elif part.kind == "basis" and isinstance(variable, Call):
            block[:] = evaluator.basis(variable).T
        else:
            block[:] = evaluator.numeric(variable)


def curve_part(call: Expression, width: int) -> Part:
    """A polynomial or a spline, with the names that R or rms gives to its columns."""
    names = sources(call)
    if calls(call, "rcs", "lsp"):
        suffixes = [names[0] + "'" * k for k in range(width)]
    elif calls(call, "pol"):
        suffixes = [names[0], *(f"{names[0]}^{k}" for k in range(2, width + 1))]
    else:
        suffixes = [str(k + 1) for k in range(width)] if width > 1 else [""]
    return Part(label(call), names, "basis", suffixes=tuple(suffixes))


def _calls(formula: Formula, *others: Expression) -> list[Call]:
    nodes = (node for root in (*others, *formula.derived, *formula.offsets) for node in walk(root))
    return [node for node in nodes if isinstance(node, Call)]
