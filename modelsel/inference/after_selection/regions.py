"""Where, along a line through the data, a selection still makes the same choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.inference.after_selection.rules import Rule, Versions, alike, terms_of
from modelsel.inference.after_selection.stepwise import StepwiseRule
from modelsel.solvers.search.expansion import Expansion
from modelsel.solvers.search.submodels import Fitted

_STEP = 0.25  # standard errors
_FINE = 32  # parts of a step, which place an edge to within 0.004
_SLIGHT = 0.1  # a share of an estimate's variance
_CELLS = 2**21  # scores held at once
_ALLOWANCE = 1.2e10  # multiplications: a few seconds


class Lines(NamedTuple):
    """`contrasts`, their estimates `z`, the change in the scores as each rises by 1, its terms.

    Where `is_strict`, a like choice must match in every term, however slight its bearing.
    """

    contrasts: Floats
    z: Floats
    directions: Floats
    terms: Mask
    is_strict: Mask


@dataclass(frozen=True, eq=False)
class Replay:
    """The `rules`, in turn, on the expansion around the chosen `model`.

    Its methods raise `TooLongError` rather than hold up a table.
    """

    expansion: Expansion
    model: Fitted
    rules: Sequence[Rule]

    @cached_property
    def scores(self) -> Floats:
        """Those of the data, with the model's own estimates as their exact solution."""
        model, expansion = self.model, self.expansion
        coef = expansion.coef[model.columns] - model.solve(expansion.score)
        return expansion.score + coef @ model.rows

    @cached_property
    def choice(self) -> Mask:
        """The replay's terms on the data. Unless the model is linear, they may not be its own."""
        # A line costs about as much as this one search, so a hopeless job ends early.
        self.model.among.allowance = _ALLOWANCE / max(self.model.rank, 4)
        free = np.zeros((1, len(self.model.among.places)), dtype=bool)
        return self._choose(self._versions(self.scores[None], free, free, self.model.terms))[0]

    @property
    def is_faithful(self) -> bool:
        """False if it misses most of the real choice, as it does far from a quadratic deviance."""
        if any(isinstance(rule, StepwiseRule) and rule.is_stand_in for rule in self.rules):
            return set(terms_of(self.choice)) == set(self.model.terms)
        missed = np.count_nonzero(~self.choice[list(self.model.terms)])
        return bool(missed <= max(2, len(self.model.terms) / 2))

    def _versions(
        self, scores: Floats, required: Mask, forbidden: Mask, likely: tuple[int, ...]
    ) -> Versions:
        # Moving an estimate leaves the chosen model's residuals, and so its deviance, as they are.
        totals, own = (
            self.expansion.deviance + self.model.explained(each) for each in (scores, self.scores)
        )
        return Versions(scores, totals, required, forbidden, likely, (self.scores, float(own)))

    def _choose(self, versions: Versions) -> Mask:
        models = self.model.among
        chosen = np.ones(versions.required.shape, dtype=bool)
        for stage, rule in enumerate(self.rules):
            needed = versions.required | models.mask(rule.keep)
            hopeful = ~(needed & ~chosen).any(axis=1)
            chosen[~hopeful] = False
            rows = np.flatnonzero(hopeful)
            for group in alike(chosen[rows]) if stage else [rows]:
                own, offered = rows[group], terms_of(chosen[rows[group[0]]])
                chosen[own] = rule.choose(self.expansion, models, versions.take(own), offered)
        return chosen

    def bearing(self, contrasts: Floats) -> Mask:
        """For each contrast, the terms whose presence or absence matters to it.

        To condition on the others as well would widen its interval and remove next to no bias.
        """
        model, variances = self.model, self.model.explained(contrasts)[:, None]
        # These are squared correlations with each term's estimates, were it in the model.
        gains, inside = model.gains(contrasts)[0], model.costs(contrasts)[0] / variances
        order = inside.argsort(axis=1)
        # The biases from chosen terms add up, so those passed over must be slight all together.
        np.put_along_axis(inside, order, np.take_along_axis(inside, order, 1).cumsum(axis=1), 1)
        return np.maximum(inside, gains / (variances + gains)) > _SLIGHT

    def _event(self, lines: Lines) -> tuple[Mask, Mask]:
        """For each line, the terms that a like choice must have, and those that it must not."""
        # If the replay left out an estimate's own terms, it need only choose those.
        is_chosen = ~(lines.terms & ~self.choice).any(axis=1, keepdims=True)
        matters = (self.bearing(lines.contrasts) | lines.is_strict[:, None]) & is_chosen
        return lines.terms | (matters & self.choice), matters & ~self.choice

    def _holds(self, lines: Lines, which: Ints, shifts: Floats) -> Mask:
        """Whether the choice stands, at each of these shifts along its line."""
        required, forbidden = self._event(lines)
        holds, size = np.empty(len(which), dtype=bool), max(_CELLS // len(self.scores), 1)
        for start in range(0, len(which), size):
            part = slice(start, start + size)
            own = which[part]
            scores = self.scores + shifts[part, None] * lines.directions[own]
            versions = self._versions(scores, required[own], forbidden[own], terms_of(self.choice))
            holds[part] = versions.accept(self._choose(versions))
        return holds

    def regions(self, lines: Lines, reach: float) -> list[Floats]:
        """For each line, rows of (from, to). Beyond `reach` of its estimate nothing changes."""
        count, steps = len(lines.z), int(np.ceil(reach / _STEP))
        grid = _STEP * np.arange(-steps, steps + 1)
        _ = self.choice
        self.model.among.allowance = _ALLOWANCE
        holds = self._holds(lines, np.arange(count).repeat(len(grid)), np.tile(grid, count))
        holds = holds.reshape(count, len(grid))
        which, before = np.nonzero(holds[:, 1:] != holds[:, :-1])
        between = grid[before, None] + _STEP * np.arange(1, _FINE) / _FINE
        fine = self._holds(lines, which.repeat(_FINE - 1), between.ravel()).reshape(between.shape)
        unchanged = (fine == holds[which, before, None]).sum(axis=1)
        edges = lines.z[which] + grid[before] + _STEP * (unchanged + 0.5) / _FINE
        return [
            _holding(z, np.r_[[-np.inf] * int(row[0]), edges[which == at], [np.inf] * int(row[-1])])
            for at, (z, row) in enumerate(zip(lines.z, holds, strict=True))
        ]


def _holding(z: float, edges: Floats) -> Floats:
    """The real search did choose the term, so the region must hold the estimate."""
    if edges.searchsorted(z) % 2:
        return edges.reshape(-1, 2)
    inner = max(abs(z) - _STEP / _FINE / 2, 0.0)
    if not len(edges):
        return np.array([[-np.inf, -inner], [inner, np.inf]])
    nearest = np.abs(edges - z).argmin()
    edges[nearest] = z + np.sign(z - edges[nearest]) * _STEP / _FINE / 2
    # A replay that misses the real choice is not trusted to choose any weaker estimate.
    pieces = edges.reshape(-1, 2)
    pieces = np.concatenate([np.minimum(pieces, -inner), np.maximum(pieces, inner)])
    return pieces[pieces[:, 0] < pieces[:, 1]]
