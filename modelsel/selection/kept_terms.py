"""The limits that every way of selecting shares: `keep=` and `max_terms=`."""

from collections.abc import Iterable
from typing import Any

from modelsel.core.study import Study
from modelsel.errors import ModelselError, listing, whole_number


def checked_limits(study: Study, keep: Any, max_terms: Any) -> tuple[tuple[str, ...], int | None]:
    """The labels of the kept terms and their margins, and the most terms in a model."""
    named = keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    layout = study.task.encoding.layout
    found = {study.formula.find(term) for term in named if term is not None}
    # A constant predictor has already left the layout, with a note of its own.
    terms = {layout.labels.index(label) for label in found if label in layout.labels}
    terms = terms.union(*(layout.margins[term] for term in terms))
    kept = tuple(layout.labels[term] for term in sorted(terms))
    if max_terms is None:
        return kept, None
    if whole_number("max_terms", max_terms) < len(kept):
        raise ModelselError(
            f"max_terms={max_terms} leaves no room for the kept terms, {listing(kept)}: "
            f"raise it to at least {len(kept)}, or keep fewer."
        )
    return kept, int(max_terms)
