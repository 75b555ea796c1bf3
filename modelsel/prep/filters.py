"""Steps that drop whole terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.core.model import Estimate
from modelsel.core.sample import Sample
from modelsel.display.numbers import count, plural
from modelsel.errors import choice, fraction, listing, whole_number
from modelsel.formula import Layout
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.inference.after_selection.screening import ScreeningRule
from modelsel.inference.curve_tests import chi_square
from modelsel.public import Step
from modelsel.solvers.entropy import rank_by_information
from modelsel.solvers.likelihoods import compared, likelihood
from modelsel.solvers.likelihoods.cox import martingale_residuals
from modelsel.solvers.newton import solve
from modelsel.solvers.regression import regress

_SCREENS = {
    "test": "a one-predictor test",
    "mutual_information": "mutual information",
    "cfs": "correlation-based feature selection",
    "cife": "conditional infomax feature extraction",
}
_SCORED_TOGETHER = 64
_BLOCK = 512  # columns whose correlations are held at once


@dataclass(frozen=True)
class Filtered:
    """The record of a filter. The terms that it dropped are never computed, so it does nothing."""

    layout: Layout
    notes: tuple[str, ...]

    def apply(self, x: Floats) -> Floats:
        return x

    def select(self, labels: Sequence[str]) -> "tuple[Filtered, tuple[str, ...]]":
        return Filtered(self.layout.select(labels), self.notes), tuple(labels)

    def definitions(self) -> tuple[str, ...]:
        return ()


def with_margins(layout: Layout, positions: Iterable[int]) -> list[str]:
    """The labels of these terms and of those that they contain."""
    wanted = {each for at in positions for each in (at, *layout.margins[at])}
    return [layout.labels[at] for at in sorted(wanted)]


def _keeping(sample: Sample, labels: Sequence[str], notes: Iterable[str]) -> Sample:
    smaller = sample.restrict(labels)
    return smaller.mapped(Filtered(smaller.layout, tuple(notes)))


def prune(*, correlation: float = 0.9, constant: float = 0.99) -> "Prune":
    """Drop terms that hardly vary, or that repeat an earlier term. The outcome plays no part.

    R counterparts: ``caret::nearZeroVar`` and ``caret::findCorrelation``.

    Parameters
    ----------
    correlation : float
        Of two terms correlated beyond this, the later in the formula goes. Terms built on the
        same column, such as ``x`` and ``I(x^2)``, are not compared.
    constant : float
        A term goes if at least this share of the rows have one value.

    Returns
    -------
    Step
        To be listed in ``prepare=``.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("fetal_health ~ .", ms.datasets.fetal_health(), prepare=[ms.prep.prune()])
    >>> "severe_decelerations" in fit.terms
    False
    """
    return Prune(
        fraction("correlation", correlation, ends=True), fraction("constant", constant, ends=True)
    )


@dataclass(frozen=True)
class Prune(Step):
    correlation: float
    constant: float

    def transform_sample(self, sample: Sample, seed: int) -> Sample:
        layout, x = sample.layout, sample.single_rows.x
        twins = _earlier_twins(x, self.correlation)
        owners = layout.owners
        reads = [{name for part in term.parts for name in part.sources} for term in layout.terms]
        kept: set[int] = set()
        reasons = {}
        for at, term in enumerate(layout.terms):
            rivals = [
                [one for one in owners[earlier] if one in kept and not reads[one] & reads[at]]
                for earlier in twins[term.start : term.stop]
            ]
            sizes = np.unique(_summary(x[:, term.start : term.stop]), return_counts=True)[1]
            if sizes.max() >= self.constant * len(x):
                reasons[term.label] = "nearly constant"
            elif all(rivals):
                reasons[term.label] = f"correlated with {layout.labels[rivals[0][0]]}"
            else:
                kept.add(at)
        labels = with_margins(layout, kept)
        gone = [f"{label} ({why})" for label, why in reasons.items() if label not in labels]
        return _keeping(sample, labels, [f"Pruned {listing(gone)}."] if gone else [])

    def describe(self) -> str:
        return f"removal of near-constant terms and of those correlated above {self.correlation:g}"


def _earlier_twins(x: Floats, threshold: float) -> list[Ints]:
    """For each column, the earlier ones that it is correlated with beyond `threshold`."""
    z = _unit_columns(x, np.ones(len(x)))
    twins: list[Ints] = []
    for start in range(0, z.shape[1], _BLOCK):
        close = np.abs(z[:, start : start + _BLOCK].T @ z[:, : start + _BLOCK]) > threshold + 1e-12
        twins += [np.flatnonzero(row[:at]) for at, row in enumerate(close, start)]
    return twins


def _unit_columns(x: Floats, weights: Floats) -> Floats:
    """Columns whose products are weighted correlations. A constant one becomes zeros."""
    z = (x - weights @ x / weights.sum()) * np.sqrt(weights)[:, None]
    return z / np.where(np.ptp(x, axis=0) > 0, np.linalg.norm(z, axis=0), np.inf)


def _summary(term: Floats) -> Floats:
    """One number for each row of a term: a factor's level, or a place along a basis."""
    return (term * np.arange(1, term.shape[1] + 1)).sum(axis=1)


def screen(k: int, *, by: str = "test") -> "Screen":
    """Keep the `k` terms that say most about the outcome, and any terms that they contain.

    R counterparts: ``caret::sbf`` and the FSelector package.

    Parameters
    ----------
    k : int
        The number of terms.
    by : {"test", "mutual_information", "cfs", "cife"}
        "test" ranks by each term's own score test, and "mutual_information" also finds curved
        relations. "cfs" and "cife" pass over terms that repeat those already chosen; "cfs" stops
        short of `k` when no term adds merit.

    Returns
    -------
    Step
        To be listed in ``prepare=``.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.glm("disease ~ .", ms.datasets.liver(), prepare=[ms.prep.screen(2)]).terms
    ['Total_Bilirubin', 'Direct_Bilirubin']
    """
    return Screen(whole_number("k", k, least=1), choice("by", by, _SCREENS))


@dataclass(frozen=True)
class Screen(Step):
    k: int
    by: str

    def transform_sample(self, sample: Sample, seed: int) -> Sample:
        layout = sample.layout
        if not layout.terms:
            return sample
        sample.task.kind.require("screening", "ms.prep.screen")
        if self.by == "test":
            statistics, p_values = _score_tests(sample)
            # On large data, many p-values round to 0.
            best = np.lexsort((-statistics, p_values))[: self.k].tolist()
        else:
            best = _most_informative(replace(sample, data=sample.single_rows), self.k, self.by)
        labels = with_margins(layout, best)
        chosen = set(labels)
        gone = [label for label in layout.labels if label not in chosen]
        note = (
            f"Screening by {_SCREENS[self.by]} kept {count(len(labels))} of "
            f"{plural(len(layout.labels), 'term')}, leaving out {listing(gone, most=5)}."
        )
        return _keeping(sample, labels, [note] if gone else [])

    def selection_rule(
        self, candidates: Sample, estimate: Estimate, n: float
    ) -> Rule | Unreplayable | None:
        if self.k >= len(candidates.layout.terms) and self.by != "cfs":
            return None
        if self.by != "test":
            return Unreplayable("screen_by_information")
        return ScreeningRule(self.k, n, candidates.layout.margins, _score_tests(candidates)[0])

    def describe(self) -> str:
        return f"screening for the best {plural(self.k, 'term')} by {_SCREENS[self.by]}"


def _signal(sample: Sample) -> Floats:
    """The outcome, less what an offset already explains."""
    data = sample.data
    if sample.task.outcome.follow_up:
        return martingale_residuals(sample.family, data)
    if not data.offset.any():
        return data.y
    empty = data.with_columns(slice(0, 0))
    null = regress(sample.family, empty)
    return data.y - null.family.mean(null.predictor(empty.x, empty.offset))


def _most_informative(sample: Sample, k: int, by: str) -> list[int]:
    data = sample.data
    terms = (_summary(data.x[:, term.start : term.stop]) for term in sample.layout.terms)
    codes = np.array([_binned(term) for term in terms]).T
    y = data.y.astype(np.intp) if sample.task.outcome.classes else _binned(_signal(sample))
    return rank_by_information(codes, y, data.weights, k, by)


def _score_tests(sample: Sample) -> tuple[Floats, Floats]:
    """Each term's statistic and p-value. With no other term in the model, that is n times R²."""
    data = sample.data
    if sample.task.encoding.formula.is_conditional or sample.task.kind.cuts:
        return _likelihood_tests(sample)
    if sample.task.kind.compared:
        y = (data.y[:, None] == np.unique(data.y)[1:]).astype(float)
    else:
        y = _signal(sample)[:, None]
    target, z = _span(_unit_columns(y, data.weights)), _unit_columns(data.x, data.weights)
    starts = [term.start for term in sample.layout.terms]
    explained, df = np.square(z.T @ target).sum(axis=1)[starts], np.ones(len(starts))
    for at, term in enumerate(sample.layout.terms):
        if term.stop - term.start > 1:
            basis = _span(z[:, term.start : term.stop])
            explained[at], df[at] = np.square(basis.T @ target).sum(), max(basis.shape[1], 1)
    return sample.nobs * explained, special.chdtrc(df * y.shape[1], sample.nobs * explained)


def _likelihood_tests(sample: Sample) -> tuple[Floats, Floats]:
    """The same for a conditional or ordinal likelihood, from its own score and information."""
    data, terms, tests = compared(sample.family, sample.data), sample.layout.terms, []
    cuts = regress(sample.family, data.with_columns(slice(0, 0))).coef
    for at in range(0, len(terms), _SCORED_TOGETHER):
        some = terms[at : at + _SCORED_TOGETHER]
        first, last = some[0].start, some[-1].stop
        model = likelihood(sample.family, data.with_columns(slice(first, last)))
        _, score, information = model(np.pad(cuts, (0, last - first)))
        cross, lead = information[: len(cuts)], len(cuts) - first
        information = information - cross.T @ solve(cross[:, : len(cuts)], cross)
        places = (slice(term.start + lead, term.stop + lead) for term in some)
        tests += [chi_square(score[own], information[own, own]) for own in places]
    statistics, _, p_values = np.array(tests).T
    return statistics, p_values


def _span(z: Floats) -> Floats:
    basis, sizes, _ = np.linalg.svd(z, full_matrices=False)
    return basis[:, sizes > 1e-7]


def _binned(x: Floats) -> Ints:
    """Codes for the values of `x` if they are few, or else for groups of about equal size."""
    groups = int(np.clip(len(x) ** (1 / 3), 2, 20))
    cuts = np.unique(x)
    if len(cuts) > max(groups, 20 * bool(np.all(cuts == cuts.round()))):
        cuts = np.unique(np.quantile(x, np.arange(1, groups) / groups))
    return cuts.searchsorted(x)
