"""The end of a report: what only its authors can add, and what made it."""

import platform
from importlib.metadata import version

from modelsel.assess.validation.result import Validation
from modelsel.core.fit import Fit
from modelsel.errors import listing
from modelsel.reporting.report.document import Block, Bullets

_LIBRARIES = ("modelsel", "numpy", "scipy", "pandas", "statsmodels", "scikit-learn", "numba")
_LEFT_TO_AUTHORS = (
    "Title, abstract and background: the clinical question, the intended users and population, "
    "and any known health inequalities.",
    "Data: their source, dates and setting, who was eligible, any treatments received, and what "
    "was cleaned or excluded before this analysis.",
    "Outcome and predictors: how and when each was measured, any blinding, and why these "
    "candidates were chosen.",
    "Sample size: why it is enough for the purpose.",
    "Fairness: how it was addressed, and performance in important subgroups and centres.",
    "Use: any risk thresholds and their reasons, and what to do when an input is poor or absent.",
    "Ethics and open science: approval and consent, funding, conflicts of interest, the protocol, "
    "registration, and access to data and code.",
    "Patient and public involvement.",
    "Discussion: interpretation, limitations and the next steps.",
)


def left_to_authors() -> list[Block]:
    return [
        "This report follows the TRIPOD+AI statement (Collins and others, BMJ 2024;385:e078378) "
        "as far as an analysis can. Complete its checklist, for which you must still supply:",
        Bullets(_LEFT_TO_AUTHORS),
    ]


def software(fit: Fit, validation: Validation | None) -> str:
    versions = listing(f"{name} {version(name)}" for name in _LIBRARIES)
    made = f"This report was made in Python {platform.python_version()} with {versions}."
    seeds = f"The random seed was {fit.seed} for fitting"
    if validation and validation.scheme:
        seeds += f" and {validation.scheme.seed} for validation"
    return f"{made} {seeds}." if fit.nobs else made
