"""Text as levels: spellings that mean the same are merged, and labels stand for their codes."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Set
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from modelsel.data.cells import TEXT, Cells, sample
from modelsel.data.file_notes import TypedColumn
from modelsel.data.spelling import DASHES, level_key
from modelsel.errors import listing

_SAMPLE = 1_000
_MOST_NOMINAL = 23  # SPSS itself takes more values than these for a scale


def levels(column: pd.Series, gaps: Set[str], *, keeps_dashes: bool = False) -> TypedColumn:
    """Text, with spellings that differ only in case or spacing merged into the commonest."""
    seen = sample(column, _SAMPLE, frozenset())
    if len(seen) > max(20, 0.9 * seen.total()):  # identifiers, in which case can matter
        return identifiers(column, gaps)
    found = [text for text in column.unique().tolist() if isinstance(text, str)]
    is_tidy = all(
        text == _tidied(text) and text not in gaps and text not in DASHES for text in found
    )
    if is_tidy and len(set(map(level_key, found))) == len(found):
        return TypedColumn(column)
    cells = Cells.of(column, gaps)
    names, written, changes = _merged(cells, keeps_dashes)
    lost = [cell for cell, name in written.items() if name is None]
    written |= dict.fromkeys(cells.gaps) if lost else cells.spelt_gaps()
    note = f"In {column.name!r}: {listing(changes, most=5)}." if changes else ""
    return TypedColumn(cells.spread(names, TEXT), note, written=written)


def identifiers(column: pd.Series, gaps: Set[str]) -> TypedColumn:
    """Text as it is written, without a look at each of its many values."""
    stripped = column.str.strip()
    if not (is_gap := stripped.isin(gaps)).any():
        return TypedColumn(stripped)
    written = Cells.of(column[is_gap | column.isna()], gaps).spelt_gaps()
    return TypedColumn(stripped.mask(is_gap), written=written)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def are_acronyms(texts: Collection[str]) -> bool:
    """Whether NA could be one more of them, as it is beside EU and APAC."""
    is_known = set(texts) <= {"YES", "NO"} or set("".join(texts)) <= set("ABCGT")  # or genotypes
    return not is_known and all(2 <= len(x) <= 5 and x.isalpha() and x.isupper() for x in texts)


def _merged(cells: Cells, keeps_dashes: bool) -> tuple[list[Any], dict[str, Any], list[str]]:
    """Each cell's level, those of them that were in doubt, and what to say of these."""
    spellings = defaultdict(list)
    for position, text in enumerate(cells.texts):
        spellings[level_key(text)].append(position)
    # A dash is a negative result beside a plus, and may be one if it is all that there is.
    signed = any("+" in text for text in cells.texts) or DASHES.issuperset(cells.texts)
    counts = np.bincount(cells.codes + 1)[1:]
    names: list[Any] = list(map(_tidied, cells.texts))
    written, changes = {}, []
    for positions in spellings.values():
        name, *others = (names[at] for at in sorted(positions, key=lambda at: -counts[at]))
        if name in DASHES and not (signed or keeps_dashes):
            changes.append(f"{name!r} was read as missing")
            name = None
        elif others:
            variants = [repr(other) for other in dict.fromkeys(others) if other != name]
            changes.append(f"{listing(variants) or 'a padded copy'} merged with {name!r}")
        else:
            continue
        for at in positions:
            names[at] = written[cells.texts[at]] = name
    return names, written, changes


def code_text(code: object) -> str:
    return str(code).removesuffix(".0")


def label_names(labels: Mapping[Any, str]) -> dict[Any, str]:
    """A name of its own for each code, even where two share a label."""
    uses = Counter(labels.values())
    return {
        code: text if uses[text] == 1 else f"{text} ({code_text(code)})"
        for code, text in labels.items()
        if text
    }


def labelled(values: pd.Series, labels: Mapping[Any, str], measure: str = "") -> TypedColumn:
    """Levels in the order of their codes, unless the column is a scale with some values marked.

    `measure` is what the file declares: "nominal", "ordinal", "scale" or nothing.
    """
    names, codes = label_names(labels), sorted(values.dropna().unique().tolist())
    if values.dtype.kind in "if" and _is_scale(codes, names, measure):
        marked = {names[code]: code for code in codes if code in names}
        said = listing(f"{code:g} is {name!r}" for name, code in marked.items())
        note = (
            f"{values.name!r} was read as numbers, although {said}. "
            "Pass any code that means missing to na=."
        )
        return TypedColumn(values, note if marked else "", codes=marked)
    used = {names.get(code) or code_text(code): code for code in codes}
    if len(used) < len(codes):  # a label that spells another value
        used = {f"{names.get(code, '')} ({code_text(code)})".strip(): code for code in codes}
    positions = pd.Index(codes).get_indexer(values)
    factor = pd.Categorical.from_codes(positions, list(used), ordered=measure == "ordinal")
    note = (
        f"The file declares {values.name!r} {measure}, so its numbers are levels: "
        f"types={{{values.name!r}: 'number'}} makes them a quantity."
    )
    column = pd.Series(factor, values.index, name=values.name)
    return TypedColumn(column, "" if names else note, codes=used)


def _is_scale(codes: list[Any], names: Mapping[Any, str], measure: str) -> bool:
    marked = [code for code in codes if code in names]
    mostly_marked = 2 * len(marked) > len(codes)
    if measure in ("nominal", "ordinal"):
        could_be_levels = 2 < len(codes) <= _MOST_NOMINAL and not any(code % 1 for code in codes)
        return not (mostly_marked or could_be_levels)
    # A 0 to 4 scale labelled at 0, 2 and 4 has anchors, not classes.
    has_anchors = len(codes) > 4 and all(
        (low in names) != (high in names) for low, high in pairwise(codes)
    )
    return not mostly_marked or (len(codes) > 2 and measure == "scale") or has_anchors
