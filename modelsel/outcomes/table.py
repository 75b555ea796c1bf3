"""The closed table of the kinds of outcome."""

from collections.abc import Iterable

from modelsel.errors import ModelselError
from modelsel.outcomes.classes import Classes
from modelsel.outcomes.count import Count
from modelsel.outcomes.event import Event
from modelsel.outcomes.kind import Kind
from modelsel.outcomes.matched import Matched
from modelsel.outcomes.measurement import Measurement
from modelsel.outcomes.ordinal import Ordinal
from modelsel.outcomes.outcome import Outcome
from modelsel.outcomes.survival.kind import Survival
from modelsel.outcomes.trials import Trials

# For each family: the kind of an outcome without classes, and of one that has them.
KINDS: dict[str, tuple[type[Kind], type[Kind]]] = {
    **dict.fromkeys(("gaussian", "gamma", "inverse_gaussian"), (Measurement, Event)),
    **dict.fromkeys(("poisson", "quasipoisson", "negative_binomial"), (Count, Event)),
    **dict.fromkeys(("binomial", "quasibinomial"), (Trials, Event)),
    "multinomial": (Classes, Classes),
    "ordinal": (Ordinal, Ordinal),
    "conditional": (Matched, Matched),
    "cox": (Survival, Survival),
}


def kind_of(outcome: Outcome) -> Kind:
    if outcome.family.name not in KINDS:
        raise ModelselError(f"No kind of outcome is known for the {outcome.family.name} family.")
    return KINDS[outcome.family.name][bool(outcome.classes)](outcome)


def are_comparable(outcomes: Iterable[Outcome]) -> bool:
    """Whether their likelihoods measure the same thing, as a density and a chance do not."""
    kinds = [(KINDS[each.family.name][0], each.family.ties) for each in outcomes]
    return len({(Classes if kind is Ordinal else kind, ties) for kind, ties in kinds}) <= 1
