"""`sample_size`: how many participants a prediction model needs, by Riley's criteria."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import count, fixed, number, percent, plural
from modelsel.errors import ModelselError, checks_options, fraction, listing, whole_number

_OPTIMISM = 0.05  # in R², as a share of its greatest possible value
_RISK_MARGIN = 0.05
_RELATIVE_MARGIN = 1.1
_DF_FOR_SD = 234  # residual degrees of freedom that bring an SD within that margin
_MOST_ROWS = 10**12
_NEEDS = {
    "two classes": {"prevalence"},
    "a measurement": {"mean", "sd"},
    "a time to an event": {"rate", "horizon", "follow_up"},
}


class Criterion(NamedTuple):
    aim: str
    n: int


@dataclass(frozen=True, repr=False, eq=False)
class SampleSize(Result):
    """The size of study that a prediction model needs.

    Attributes
    ----------
    parameters
        The number of candidate coefficients, as given.
    r2
        Cox and Snell's R²: the one that was given, or that the AUC implies.
    """

    parameters: int
    r2: float
    criteria: tuple[Criterion, ...]
    events_per_row: float | None
    assumed: str
    precision: Criterion | None = None  # advised, since its margin may not suit the outcome
    _internal = "assumed criteria events_per_row precision"

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.precision or self.precision.n <= self.n:
            return ()
        return (f"To estimate {self.precision.aim} would take {count(self.precision.n)}.",)

    @property
    def n(self) -> int:
        """The fewest participants that meet every criterion."""
        return max(criterion.n for criterion in self.criteria)

    @property
    def events(self) -> float | None:
        """How many to expect among `n`. None for a measurement."""
        return self.events_per_row and self.events_per_row * self.n

    def tidy(self) -> pd.DataFrame:
        """A row for each criterion."""
        return pd.DataFrame(self.criteria, columns=["criterion", "n"])

    def table(self) -> Table:
        verdict = f"At least {count(self.n)} participants"
        if self.events:
            ratio = fixed(self.events / self.parameters, 1)
            verdict += f", with about {count(self.events)} events ({ratio} per parameter)"
        return Table(
            f"Sample size for {plural(self.parameters, 'candidate parameter')}",
            (Header("Criterion", "left"), Header("Participants")),
            tuple(Row((aim, count(n))) for aim, n in self.criteria),
            (self.assumed, f"{verdict}."),
            ("Count every parameter that will be considered, whether or not it is chosen.",),
            self.notes,
        )


@checks_options("ms.sample_size")
def sample_size(
    *,
    parameters: int,
    r2: float | None = None,
    auc: float | None = None,
    prevalence: float | None = None,
    mean: float | None = None,
    sd: float | None = None,
    rate: float | None = None,
    horizon: float | None = None,
    follow_up: float | None = None,
    shrinkage: float = 0.9,
) -> SampleSize:
    """The fewest participants from whom to develop a prediction model, as `pmsampsize` finds it.

    Parameters
    ----------
    parameters : int
        Coefficients among all of the candidate terms, without the intercept.
    r2, auc : float
        One of them, as earlier models achieved it. `r2` is Cox and Snell's, which for a
        measurement is the adjusted R². `auc` is for two classes.
    prevalence : float
        For two classes: the share that have the event.
    mean, sd : float
        For a measurement.
    rate, horizon, follow_up : float
        For a time to an event, in one unit of time: events per person and unit, the time at which
        risk is wanted, and the mean follow-up.
    shrinkage : float
        The least calibration slope to be expected on new data.

    Returns
    -------
    SampleSize
        The size `n` and its expected `events`. Its `tidy()` has each criterion's size.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.sample_size(parameters=24, prevalence=0.174, r2=0.288).n
    662
    """
    p, slope = whole_number("parameters", parameters, least=1), fraction("shrinkage", shrinkage)
    facts = {"prevalence": prevalence, "mean": mean, "sd": sd}
    facts |= {"rate": rate, "horizon": horizon, "follow_up": follow_up}
    if {name for name, value in facts.items() if value is not None} not in _NEEDS.values():
        ways = (f"{listing(f'{x}=' for x in sorted(own))} for {k}" for k, own in _NEEDS.items())
        raise ModelselError(f"Describe one outcome: give {'; or '.join(ways)}.")
    if (r2 is None) == (auc is None) or (auc is not None and prevalence is None):
        raise ModelselError("Say how well a model will predict: r2= or, for two classes, auc=.")
    if prevalence is not None:
        share = fraction("prevalence", prevalence)
        return _of_risk(p, share, fraction("r2", r2) if auc is None else r2_of(auc, share), slope)
    if sd is not None:
        if not (isinstance(mean, Real) and math.isfinite(mean) and mean):
            raise ModelselError(f"mean must be a number other than 0, not {mean!r}.")
        return _of_measurement(p, float(mean), _positive("sd", sd), fraction("r2", r2), slope)
    times = (_positive(name, facts[name]) for name in ("rate", "horizon", "follow_up"))
    return _of_survival(p, fraction("r2", r2), slope, *times)


def r2_of(auc: Any, prevalence: float) -> float:
    """Cox and Snell's, if the linear predictor is normal, and equally spread, in both classes."""
    if not fraction("auc", auc) > 0.5:
        raise ModelselError(f"auc must be above 0.5, which is chance, not {auc!r}.")
    gap, (nodes, weights) = np.sqrt(2) * special.ndtri(auc), np.polynomial.hermite_e.hermegauss(80)
    base, weights = special.logit(prevalence), weights / weights.sum()
    of_events = weights @ special.log_expit(base + gap * nodes + gap**2 / 2)
    of_others = weights @ special.log_expit(-base - gap * nodes + gap**2 / 2)
    loglik = prevalence * of_events + (1 - prevalence) * of_others
    return float(-np.expm1(2 * (_null_loglik(prevalence) - loglik)))


def greatest_r2(prevalence: float | None, events: float | None) -> float:
    """Cox and Snell's: of two classes, of follow-up with so many `events` a person, or else 1."""
    if events is not None:
        return -math.expm1(2 * events * (math.log(events) - 1))
    return 1.0 if prevalence is None else -math.expm1(2 * _null_loglik(prevalence))


def _null_loglik(prevalence: float) -> float:
    return prevalence * math.log(prevalence) + (1 - prevalence) * math.log1p(-prevalence)


def _positive(argument: str, value: Any) -> float:
    if isinstance(value, Real) and 0 < float(value) < math.inf:
        return float(value)
    raise ModelselError(f"{argument} must be a positive number, not {value!r}.")


def _against_overfitting(p: int, r2: float, most_r2: float, slope: float) -> list[Criterion]:
    if r2 >= min(most_r2, slope):
        raise ModelselError(
            f"Cox and Snell's R² must be under {number(min(most_r2, slope))} here, not "
            f"{number(r2)}. If yours is Nagelkerke's, multiply it by {number(most_r2)}."
        )

    def rows_for(wanted: float) -> int:
        return math.ceil(p / ((wanted - 1) * math.log1p(-r2 / wanted)))

    optimism = f"Optimism in Nagelkerke's R² of at most {_OPTIMISM}"
    return [
        Criterion(_slope_aim(slope), rows_for(slope)),
        Criterion(optimism, rows_for(r2 / (r2 + _OPTIMISM * most_r2))),
    ]


def _slope_aim(slope: float) -> str:
    return f"A calibration slope of at least {slope:g}"


def _of_risk(p: int, prevalence: float, r2: float, slope: float) -> SampleSize:
    criteria = _against_overfitting(p, r2, greatest_r2(prevalence, None), slope)
    n = math.ceil((1.96 / _RISK_MARGIN) ** 2 * prevalence * (1 - prevalence))
    criteria.append(Criterion(f"The overall risk to within {_RISK_MARGIN}", n))
    assumed = f"Prevalence {percent(prevalence)}; Cox and Snell's R² {number(r2)}."
    return SampleSize(p, r2, tuple(criteria), prevalence, assumed)


def _of_survival(
    p: int, r2: float, slope: float, rate: float, horizon: float, follow_up: float
) -> SampleSize:
    if (events := rate * follow_up) > 1:
        raise ModelselError(
            f"rate times follow_up is {number(events)} events a person, but each can have only "
            "one: give both in the same unit of time."
        )
    criteria = _against_overfitting(p, r2, greatest_r2(None, events), slope)

    def is_precise(n: int) -> bool:
        lowest = rate - 1.96 * math.sqrt(rate / (n * follow_up))
        return math.exp(-lowest * horizon) - math.exp(-rate * horizon) <= _RISK_MARGIN

    aim = f"the overall risk by time {horizon:g} to within {_RISK_MARGIN}"
    precision = Criterion(aim, _fewest(is_precise, 1))
    assumed = f"Rate {rate:g}; mean follow-up {follow_up:g}; Cox and Snell's R² {number(r2)}."
    return SampleSize(p, r2, tuple(criteria), events, assumed, precision)


def _of_measurement(p: int, mean: float, sd: float, r2: float, slope: float) -> SampleSize:
    def is_calibrated(n: int) -> bool:
        apparent = (r2 * (n - p - 1) + p) / (n - 1)
        return 1 + (p - 2) / (n * math.log1p(-apparent)) >= slope

    def has_precise_mean(n: int) -> bool:
        reach = special.stdtrit(n - p - 1, 0.975) * sd * math.sqrt((1 - r2) / n)
        return bool(reach <= (_RELATIVE_MARGIN - 1) * abs(mean))

    margin = percent(_RELATIVE_MARGIN - 1, 0)
    criteria = (
        Criterion(_slope_aim(slope), _fewest(is_calibrated, p + 2)),
        Criterion(
            f"Optimism in R² of at most {_OPTIMISM}", math.ceil(1 + p * (1 - r2) / _OPTIMISM)
        ),
        Criterion(f"The residual SD to within {margin}", _DF_FOR_SD + p),
    )
    precision = Criterion(f"the mean to within {margin}", _fewest(has_precise_mean, p + 2))
    assumed = f"Mean {mean:g}; SD {sd:g}; R² {number(r2)}."
    return SampleSize(p, r2, criteria, None, assumed, precision)


def _fewest(is_enough: Callable[[int], bool], least: int) -> int:
    return least + bisect_left(range(least, _MOST_ROWS), True, key=is_enough)
