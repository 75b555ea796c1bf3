"""From a chosen model, its candidates and the rules that chose it to selective inference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.inference.after_selection import truncated
from modelsel.inference.after_selection.among_groups import Unflattered, solved
from modelsel.inference.after_selection.errors import FEWEST_SPARE, Errors, Sampling, allowing_for
from modelsel.inference.after_selection.lasso import LassoRule
from modelsel.inference.after_selection.regions import Lines, Replay
from modelsel.inference.after_selection.result import (
    AfterSelection,
    FullModel,
    Rival,
    TermTruncation,
    Truncation,
    selective,
)
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.distributions import critical_value, deviance_test, two_sided
from modelsel.inference.wald import Inference, wald_statistic
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution
from modelsel.solvers.search.expansion import expand
from modelsel.solvers.search.space import Terms
from modelsel.solvers.search.submodels import Submodels, TooLongError

_ROWS_PER_CANDIDATE = 10


class Candidates(NamedTuple):
    """All terms on offer: their data, columns and margins, and which are `chosen`, in order."""

    data: Observations
    columns: Sequence[Ints]
    margins: tuple[Terms, ...]
    chosen: Terms


class _Whole(NamedTuple):
    """A term's test, and the contrast that points from 0 to its estimates."""

    test: TermTruncation
    contrast: Floats


@dataclass(frozen=True, eq=False)
class Selection:
    """A chosen model with its rows at hand.

    `coefficients` and their `dfs` are what the fit prints, and `terms` has each of its terms'
    slots. `candidates` is None if the model's columns are not among theirs. `n_columns` counts
    the candidate coefficients.
    """

    solution: Solution
    coefficients: Coefficients
    dfs: Floats
    terms: dict[str, Ints]
    candidates: Candidates | None
    n_columns: int
    rules: Sequence[Rule | Unreplayable]
    sampling: Sampling
    rivals: tuple[Rival, ...] = ()

    @cached_property
    def result(self) -> AfterSelection:
        """All that a table needs, without the rows."""
        with np.errstate(divide="ignore", invalid="ignore"):
            contrasts = np.eye(len(self.dfs))
            single = self._truncations(contrasts, self.dfs)
            units = np.array([each.unit for each in single])
            live = {label: self._live(slots) for label, slots in self.terms.items()}
            wholes = [self._whole(label, contrasts[at], units[at]) for label, at in live.items()]
            wholes = [each for each in wholes if each.test.df > 1]
            regions, reason = self._regions(
                np.vstack([contrasts, *(each.contrast for each in wholes)]),
                np.append(units, [each.test.length for each in wholes]),
            )
        method = "none" if self._has_no_bound else "outer_bound" if reason else "hybrid"
        own, rest = regions[: len(single)], regions[len(single) :]
        if (tipped := self._tipped_the_tuning(single)) is not None:
            own[tipped] = None
        found = tuple(each._replace(region=at) for each, at in zip(single, own, strict=True))
        tests = [each.test._replace(region=at) for each, at in zip(wholes, rest, strict=True)]
        return AfterSelection(method, reason, self._rarity, found, tuple(tests), self.rivals)

    def contrast(
        self, weights: Floats, level: float, df: float | None = None, constant: float = 0.0
    ) -> Inference:
        """For one weighted sum of the coefficients, plus a `constant`.

        Its `df` default to the least of theirs.
        """
        contrasts = np.asarray(weights, dtype=float)[None]
        df = float(self._dfs_of(contrasts)[0]) if df is None else df
        (found,) = self.truncations(contrasts, df)
        with np.errstate(divide="ignore", invalid="ignore"):
            estimate, error = self._printed(contrasts)
            found, estimate = found.moved(constant), estimate + constant
            statistic, reach = estimate / error, critical_value(level, df) * error
        p_value = two_sided(statistic, df)
        plain = Inference(estimate, error, statistic, p_value, estimate - reach, estimate + reach)
        return selective([found], self._rarity, plain, level)

    def truncations(self, contrasts: Floats, df: float | None = None) -> list[Truncation]:
        """For the weighted sum in each row: all that its intervals need, without the data."""
        dfs = self._dfs_of(contrasts) if df is None else np.full(len(contrasts), df)
        with np.errstate(divide="ignore", invalid="ignore"):
            found = self._truncations(contrasts, dfs)
            if self.result.method != "hybrid":
                return found
            regions, _ = self._regions(contrasts, np.array([each.unit for each in found]))
        return [each._replace(region=at) for each, at in zip(found, regions, strict=True)]

    def joint_p_value(self, contrasts: Floats) -> float:
        """Against the weighted sums in all rows being 0."""
        if len(contrasts) < 2:
            return float(self.contrast(contrasts[0], 0.95).p_value[0]) if len(contrasts) else np.nan
        region = None
        with np.errstate(divide="ignore", invalid="ignore"):
            units = [each.unit for each in self._truncations(contrasts, self._dfs_of(contrasts))]
            test, pointing = self._whole("", contrasts, np.array(units))
            if self.result.method == "hybrid":
                (region,), _ = self._regions(pointing[None], np.array([test.length]))
        p_value = truncated.chi_p_value(test.length, test.df, region, self._rarity)
        return float(np.maximum(p_value, test.least_p_value))

    def _dfs_of(self, contrasts: Floats) -> Floats:
        return np.where(contrasts != 0, self.dfs, np.inf).min(axis=1)

    def _tipped_the_tuning(self, estimates: Sequence[Truncation]) -> int | None:
        """The strongest estimate, if it is so weak that a tuned lasso might have chosen nothing.

        The replay holds the penalty fixed and cannot see this, so that one gets the outer bound.
        """
        if not any(isinstance(rule, LassoRule) and rule.is_tuned for rule in self.rules):
            return None
        slots = (int(at) for own in self.terms.values() for at in own)
        free = (at for at in slots if estimates[at].unit > 0 and estimates[at].full is None)
        sizes = {at: abs(estimates[at].estimate / estimates[at].unit) for at in free}
        top = max(sizes, key=sizes.__getitem__, default=None)
        return top if top is not None and sizes[top] < truncated.cap(0.05, self._rarity) else None

    @cached_property
    def _rarity(self) -> float:
        return min(truncated.rarity(self.n_columns, rule.penalty) for rule in self.rules)

    @property
    def _has_no_bound(self) -> bool:
        return self._obstacle == "no_dispersion" or any(
            isinstance(rule, Unreplayable) and not rule.only_picks_terms for rule in self.rules
        )

    @cached_property
    def _obstacle(self) -> str:
        """Why there can be no replay, if that is so."""
        is_flattered = np.isfinite(self.dfs).any() and self.n_columns > self.sampling.n / 2
        if is_flattered and self._errors is None:  # Only the model's own errors are known.
            return "no_dispersion"
        refusals = [rule for rule in self.rules if isinstance(rule, Unreplayable)]
        if refusals:
            return min(refusals, key=lambda rule: rule.only_picks_terms).reason
        if self.solution.is_separated:
            return "separation"
        if self._errors is None:
            return "recoded" if self.candidates is None else "ill_conditioned"
        return ""

    def _live(self, slots: Ints) -> Ints:
        return slots[~self.solution.aliased[slots]]

    def _slots(self, terms: Terms) -> Ints:
        """Where the coefficients of a model of these terms stand among all the candidates'."""
        assert self.candidates is not None
        data, columns = self.candidates.data, self.candidates.columns
        slots = self.solution.family.slots(data.intercept, data.x.shape[1])
        own = [np.arange(-slots.lead, 0), *(columns[term] for term in terms)]
        return slots.by_equation(np.arange(slots.size))[:, np.hstack(own) + slots.lead].ravel()

    def _errors_at(self, solution: Solution, terms: Terms) -> Errors | None:
        assert self.candidates is not None
        data, slots = self.candidates.data, self._slots(terms)
        layout = solution.family.slots(data.intercept, data.x.shape[1])
        coef = np.zeros(layout.size)
        coef[slots] = solution.coef
        if solution.is_separated or (expansion := expand(solution.family, data, coef)) is None:
            return None
        places = list(map(layout.of_columns, self.candidates.columns))
        models = Submodels(expansion.information, self._slots(()), places)
        model = models.fit_columns(terms, slots[~solution.aliased])
        if model.has_aliases:  # more than the fit found, since cross-products lose digits
            return None
        return Errors(expansion, replace(model, has_aliases=model.rank < len(slots)), self.sampling)

    @cached_property
    def _errors(self) -> Errors | None:
        return self.candidates and self._errors_at(self.solution, self.candidates.chosen)

    @cached_property
    def _kept(self) -> Terms:
        return tuple(term for rule in self.rules for term in rule.keep)

    @cached_property
    def _full_fit(self) -> tuple[Solution | None, Terms]:
        """The model of every candidate, but for interactions that would redefine a kept term."""
        assert self.candidates
        data, _, margins, chosen = self.candidates
        terms = tuple(
            term
            for term, inside in enumerate(margins)
            if term in chosen or set(inside).isdisjoint(self._kept)
        )
        if len(own := self._columns(terms)) + FEWEST_SPARE >= self.sampling.n:
            return None, terms
        return solved(self.solution.family, data.with_columns(own)), terms

    @cached_property
    def _full(self) -> Errors | None:
        if not (self.candidates and self._errors and self._kept):
            return None
        solution, terms = self._full_fit
        return self._errors_at(solution, terms) if solution else None

    def _columns(self, terms: Terms) -> Ints:
        assert self.candidates
        return np.hstack([np.arange(0), *(self.candidates.columns[term] for term in terms)])

    @cached_property
    def _unflattered(self) -> Unflattered | None:
        if not (self.solution.family.random and self.candidates):
            return None
        (full, offered), (data, *_, chosen) = self._full_fit, self.candidates
        own, kept = self._columns(chosen), self._columns(self._kept)
        return Unflattered(self.solution, data, own, kept, full, self._columns(offered))

    def _spread(self, contrasts: Floats) -> Floats:
        """Contrasts of the model's coefficients, as contrasts of all the candidates'."""
        assert self.candidates and self._errors
        spread = np.zeros((len(contrasts), self._errors.model.among.size))
        spread[:, self._slots(self.candidates.chosen)] = contrasts
        return spread

    def _terms_in(self, contrasts: Floats) -> Mask:
        assert self._errors
        models = self._errors.model.among
        terms = np.zeros((len(contrasts), len(models.places) + 1), dtype=bool)
        rows, slots = self._spread(contrasts).nonzero()
        terms[rows, models.owners[slots]] = True
        return terms[:, :-1]

    def _printed(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """Estimates and standard errors: NaN where a coefficient is aliased or infinite."""
        values, root = self.coefficients.values, self.coefficients.root
        finite = np.isfinite(values)
        blank = np.where(contrasts[:, ~finite].any(axis=1), np.nan, 0)
        errors = np.linalg.norm(contrasts[:, finite] @ root[finite], axis=1)
        return contrasts[:, finite] @ values[finite] + blank, errors + blank

    def _truncations(self, contrasts: Floats, dfs: Floats) -> list[Truncation]:
        """As yet without their regions."""
        estimates, printed = self._printed(contrasts)
        if errors := self._errors:
            units = errors.units(errors.expansion.restated(self._spread(contrasts)), printed, dfs)
        else:
            units = printed * [allowing_for(df) for df in dfs]
        if self._unflattered and not self.solution.is_separated:
            units = np.maximum(units, self._unflattered.units(contrasts, dfs))
        units[~((units > 0) & np.isfinite(units * estimates)) | self._has_no_bound] = np.nan
        found = []
        for contrast, estimate, unit, error, df in zip(
            contrasts, estimates, units, printed, dfs, strict=True
        ):
            full = self._in_full(contrast[None], error[None], df) if unit > 0 else None
            wider = full and FullModel(float(full[0][0]), float(full[1][0, 0] ** 0.5), full[2])
            found.append(Truncation(float(estimate), float(unit), None, wider))
        return found

    def _in_full(
        self, contrasts: Floats, printed: Floats, df: float
    ) -> tuple[Floats, Floats, float] | None:
        """The full model's estimates, covariance and df, if these contrasts have a kept term."""
        full, errors = self._full, self._errors
        if not (full and errors and self._terms_in(contrasts)[:, self._kept].any()):
            return None
        spread = self._spread(contrasts)
        if not np.isin(spread.nonzero()[1], full.model.columns).all():
            return None
        if (mixed := self._unflattered) and mixed.full:
            return mixed.tested_in_full(contrasts)
        restated, n = full.expansion.restated(spread), self.sampling.n
        estimates, covariance = restated @ full.expansion.coef, full.covariance(restated)
        if not self.sampling.is_empirical:
            df = np.inf if full.expansion.pearson is None else float(n - full.model.rank)
            return estimates, covariance * full.own_dispersion, df
        # It gets the fit's own small-sample correction, and more for its further coefficients.
        bare = np.sqrt(errors.covariance(errors.expansion.restated(spread)).diagonal())
        factors = printed / bare * (n - errors.model.rank) / (n - full.model.rank)
        return estimates, covariance * np.outer(factors, factors), float(df)

    def _whole(self, label: str, contrasts: Floats, units: Floats) -> _Whole:
        """The test of several contrasts together, each of which has its unit."""
        count, used = len(contrasts), contrasts.any(axis=0)
        values, printed = self._printed(contrasts)
        root = contrasts[:, used] @ self.coefficients.root[used] / printed[:, None]
        z = values / units
        if count < 2 or not np.isfinite(z).all() or np.isnan(square := wald_statistic(z, root)):
            return _Whole(TermTruncation(label, np.nan, count), np.zeros(len(self.dfs)))
        contrast = np.linalg.lstsq(root @ root.T, z)[0] / units @ contrasts
        least = 0.0
        if full := self._in_full(contrasts, printed, self.dfs[used].min()):
            rise = full[0] @ np.linalg.lstsq(full[1], full[0])[0]
            least = deviance_test(float(rise), count, 1.0, full[2])[1]
        return _Whole(TermTruncation(label, square**0.5, count, None, least), contrast)

    @cached_property
    def _replay(self) -> Replay:
        assert self._errors
        rules = [rule for rule in self.rules if not isinstance(rule, Unreplayable)]
        return Replay(self._errors.expansion, self._errors.model, rules)

    def _regions(self, contrasts: Floats, units: Floats) -> tuple[list[Floats | None], str]:
        """The region of each contrast that has a unit, or else the reason why none has one."""
        usable, errors = np.flatnonzero(units > 0), self._errors
        found: dict[int, Floats] = {}
        reason = self._obstacle
        if errors and len(usable) and not reason:
            own, unit = contrasts[usable], units[usable]
            restated, z = errors.expansion.restated(self._spread(own)), self._printed(own)[0] / unit
            directions = errors.directions(restated) * unit[:, None]
            # Among many candidates, a search props up a weak estimate with chance correlations.
            is_crowded = self.n_columns * _ROWS_PER_CANDIDATE > self.sampling.n
            reach = truncated.cap(0.05, self._rarity)
            lines = Lines(
                restated, z, directions, self._terms_in(own), is_crowded & (abs(z) < reach)
            )
            try:
                if not self._replay.is_faithful:
                    return [None] * len(units), "unfaithful"
                regions = self._replay.regions(lines, 2 * reach)
                found = dict(zip(usable.tolist(), regions, strict=True))
            except TooLongError:
                reason = "too_long"
        return [found.get(at) for at in range(len(units))], reason
