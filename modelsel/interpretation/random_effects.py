"""How a mixed model's groups vary, in words."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.display.numbers import fixed, number, plural
from modelsel.errors import listing
from modelsel.solvers.families import Variation

_FEW_GROUPS = 5


def group_name(fit: Fit) -> str:
    (name,) = fit.procedure.formula.grouping
    return fit.cohort.labels.get(name, name)


def effect_names(fit: Fit) -> list[str]:
    """Such as "the intercept" and "the slope of Days"."""
    labels = fit.cohort.labels
    return [
        "the intercept" if name == "(Intercept)" else f"the slope of {labels.get(name, name)}"
        for name in fit.model.varying_names
    ]


def _variation(fit: Fit) -> Variation:
    assert fit.model.mixed and fit.model.mixed.family.random
    return fit.model.mixed.family.random


def covariance_of(fit: Fit) -> Floats:
    root = _variation(fit).root
    return root @ root.T


def variation_sentences(fit: Fit) -> Iterator[str]:
    """The standard deviations, their correlations, and how to read the effects. None without."""
    if not (solution := fit.model.mixed) or not (variation := solution.family.random):
        return
    covariance, names, scale = covariance_of(fit), effect_names(fit), fit.effect_scale
    spreads = np.sqrt(covariance.diagonal())
    link = f"log {scale.quantity}" if scale.is_ratio else solution.family.link
    on = f", on the {link} scale" * bool(link != "identity")
    each = (f"{number(sd)} for {name}" for sd, name in zip(spreads, names, strict=True))
    said = [f"SD between groups ({group_name(fit)}){on}: {listing(each)}."]
    for one, other in combinations(np.flatnonzero(spreads), 2):
        pair = f" of {names[one]} and {names[other]}" * (len(names) > 2)
        correlation = covariance[one, other] / spreads[one] / spreads[other]
        said.append(f"Correlation{pair}: {fixed(correlation, 2)}.")
    said += [f"Residual SD: {number(variation.residual**0.5)}."] * (not on)
    how = ", on average over the rows" * (fit.model.varying_names != ("(Intercept)",))
    yield " ".join([*said, f"Intraclass correlation{how}: {fixed(fit.intraclass or 0, 2)}."])
    if on and fit.terms:
        yield "Effects are those within a typical group, and not averages over groups."


def variation_notes(fit: Fit) -> Iterator[str]:
    variation = _variation(fit)
    name, rank = group_name(fit), int(variation.root.any(axis=0).sum())
    if rank == 0:
        yield (
            f"The variance between groups ({name}) is estimated as 0: they differ no more than "
            "chance would make them, so the estimates are those without random effects."
        )
    elif rank < variation.width:
        yield (
            f"The groups ({name}) vary in only {plural(rank, 'way')} of the {variation.width} that "
            "the model allows: a variance is estimated as 0, or the effects as perfectly "
            "correlated. The fit is valid, but fewer random effects may do."
        )
    if fit.cohort.n_groups < _FEW_GROUPS:
        yield (
            f"{fit.cohort.n_groups} groups say little about how groups vary. If only these ones "
            f"matter, enter {name} as a factor."
        )
