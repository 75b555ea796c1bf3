"""The ways to a fitted model's intervals, and what a reader must know of them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np

from modelsel.display.numbers import fixed, percent
from modelsel.errors import ModelselError, choice, fraction, listing
from modelsel.inference.after_selection.result import AfterSelection
from modelsel.inference.wald import Inference, wald
from modelsel.interpretation.heading import term_names
from modelsel.models.glm.statistics import Statistics
from modelsel.notes import Note

IGNORE_THE_SEARCH = "Intervals and p-values ignore the search, so they overstate the evidence."

_OBSTACLES = {
    "balanced": "the classes were balanced",
    "cross_validation": "cross-validation chose the model's size",
    "foreign_selector": "a scikit-learn step chose the terms",
    "fixed_size": "the model's size was fixed",
    "adaptive_lasso": "the lasso's penalties adapted to the estimates",
    "group_lasso": "the lasso moved whole terms",
    "ill_conditioned": "the candidates are nearly collinear",
    "later_step": "a later step changed the chosen columns",
    "mixed_columns": "a step mixed the candidates' columns",
    "multinomial_lasso": "the lasso had several classes",
    "no_dispersion": "too few rows are left to estimate the dispersion",
    "no_full_model": "the model of every candidate cannot be fitted",
    "recoded": "the terms' coding depends on which are chosen",
    "screen_by_information": "the screen ranked by information",
    "separation": "the outcome is separated",
    "shrunk": "the chosen model was then shrunk",
    "supervised_transform": "a scikit-learn step made its columns from the outcome",
    "unfaithful": "the search cannot be replayed closely",
    "too_long": "the search is too long to replay",
}


class Intervals(NamedTuple):
    """Intervals and p-values, the `method` that `ci=` calls them by, and their `name` in prose."""

    numbers: Inference
    method: str
    name: str


def method_for(statistics: Statistics, ci: str | None) -> str:
    """What `ci=` comes to. Where nothing was searched, selective intervals are the usual ones."""
    if ci is None and statistics.fit.overfilled:
        return "none"
    method = choice("ci", ci or "selective", ("wald", "profile", "selective"))
    if method == "profile" and statistics.family.random:
        raise ModelselError('A mixed model has no profile intervals: leave out ci="profile".')
    if method == "profile" and statistics.robust:
        raise ModelselError('Robust errors give Wald intervals: leave out ci="profile".')
    if method != "selective" or statistics.after_selection:
        return method
    if ci and statistics.predates_selective:
        statistics.fit.require_study('ci="selective"')
    return statistics.usual_method


def infer(statistics: Statistics, ci: str | None, level: float) -> Intervals:
    """The intervals that `tidy`'s options ask for."""
    method, level = method_for(statistics, ci), fraction("level", level)
    if method == "none":
        return Intervals(wald(statistics.coefficients()).withheld(), method, "none")
    plain = statistics.usual_method if method == "selective" else method
    is_usual = (plain, level) == (statistics.usual_method, 0.95)
    numbers = statistics.usual_inference if is_usual else statistics.inference(plain, level)
    name = "profile likelihood" if plain == "profile" else "Wald"
    name = "Student's t" if statistics.family.is_linear or statistics.family.random else name
    if method == "selective" and (after := statistics.after_selection):
        numbers, name = after.inference(numbers, level), "selective"
        if after.method != "hybrid":
            name = "none" if after.method == "none" else "the outer bound of selective ones"
            name += f", because {_OBSTACLES[after.reason]}"
    return Intervals(numbers, method, name + statistics.errors_phrase)


def selective_term_tests(statistics: Statistics, plain: Mapping[str, float]) -> dict[str, float]:
    """In place of `plain` tests of whole terms. A term of one coefficient gets that one's."""
    after, model = cast(AfterSelection, statistics.after_selection), statistics.fit.model
    found, single = after.term_p_values(plain), infer(statistics, "selective", 0.95).numbers.p_value
    for term in model.pipeline.layout.terms:
        own = model.slots.of_columns(np.arange(term.start, term.stop))
        if term.label in found and len(own := own[~statistics.solution.aliased[own]]) == 1:
            found[term.label] = float(single[own[0]])
    return found


def search_remark(statistics: Statistics, method: str) -> str:
    """For the head of a table: whether its intervals allow for a search, if there was one."""
    if method == "none" or not (after := statistics.after_selection):
        return ""
    if method != "selective":
        return IGNORE_THE_SEARCH
    return "" if after.method == "none" else "Intervals and p-values allow for the search."


def band_widening(statistics: Statistics, ci: str | None, level: float) -> float:
    """After a search, a band is widened as much as any slope's interval was, on either side."""
    if (method := method_for(statistics, ci)) != "selective":
        return np.nan if method == "none" else 1.0
    wide, plain = (infer(statistics, each, level).numbers for each in (ci, "wald"))
    reach = np.maximum(wide.conf_high - wide.estimate, wide.estimate - wide.conf_low)
    reach, usual = map(statistics.fit.model.slots.slopes, (reach, plain.conf_high - plain.estimate))
    return float(np.max(reach[usual > 0] / usual[usual > 0], initial=1))


def interval_notes(statistics: Statistics) -> Iterator[str]:
    """Why an estimate has no interval, or one that is not all that it seems."""
    fit, robust, after = statistics.fit, statistics.robust, statistics.after_selection
    model, unit = fit.model, "cluster" if fit.cohort.n_clusters else "row"
    is_finite = np.isfinite(model.coefficients().values)
    if robust and (names := model.names_of(np.isnan(robust.dfs) & is_finite)):
        yield Note(
            f"No standard error, interval or p-value for {listing(names)}: the estimate rests on "
            f"a single {unit} or is fitted exactly, so the residuals cannot show how it varies.",
            columns=model.sources_of(names),
        )
    if fit.overfilled:
        yield Note(
            f"{percent(fit.overfilled)} of the rows have a value that was filled "
            "in once, so the usual intervals and p-values mislead, and are not shown unasked.",
            'For valid ones give prepare=[ms.prep.impute()], and for the usual ones ci="wald".',
            joint=". ",
        )
    if after and after.method == "none":
        yield Note(
            "No intervals or p-values: the outcome helped to choose the terms, and none can allow "
            f"for that, because {_OBSTACLES[after.reason]}.",
            "ms.validate measures the model's performance honestly.",
            joint=". ",
        )
    for term, left_out, correlation in after.rivals if after else ():
        term, left_out = term_names(fit, (term, left_out))
        yield (
            f"{term} may stand in for {left_out}, which was left out: their correlation is "
            f"{fixed(correlation, 2)}."
        )
