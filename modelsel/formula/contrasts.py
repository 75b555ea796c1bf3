"""How a factor's levels become columns. The matrices are patsy's, and the names are R's."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import ModelselError, hint, listing
from modelsel.formula.factors import LOGICAL, Factor, level_text, spelt_number
from modelsel.formula.functions.call_arguments import MAX_DEGREE, MOST_PIECES, Constants, Options
from modelsel.formula.functions.signatures import CONTRASTS
from modelsel.formula.layout import Part


class Comparison(NamedTuple):
    """A coefficient, times `multiple`, is the difference between `level` and `base`."""

    level: str
    base: str
    multiple: int = 1


def factor_part(text: str, sources: tuple[str, ...], levels: tuple[str, ...]) -> Part:
    """A factor whose levels are compared with the first."""
    return Part(text, sources, "factor", levels, levels[0], levels[1:])


def coded_part(plain: Part, options: Options) -> Part:
    """A `factor_part`, coded as the arguments of ``C`` ask."""
    given, levels = options.given, list(plain.levels)
    name = _name(given.get("contr", ("treatment",)))
    if given.get("n", (len(levels),)) not in ((len(levels),), plain.levels):
        raise ModelselError(f"the contrast must be for the {len(levels)} levels {listing(levels)}")
    for option, owner in (("base", "treatment"), ("scores", "poly"), ("how.many", "poly")):
        if option in given and name != owner:
            raise ModelselError(f"{option} needs contr.{owner}, as in C(g, {owner}, {option} = )")
    if name in ("treatment", "sas"):
        at = -1 if name == "sas" else options.whole("base", 1, 1, len(levels)) - 1
        reference = levels.pop(position(given["reference"], plain) if "reference" in given else at)
        return factor_part(plain.label, plain.sources, (reference, *levels))
    if len(levels) > (most := MAX_DEGREE if name == "poly" else MOST_PIECES):
        raise ModelselError(f"there are over {most} levels, so use factor(), or ns() for a number")
    if "omit" in given:
        levels.append(levels.pop(position(given["omit"], plain)))
    scores = tuple(options.numbers("scores").tolist())
    if scores and not (
        len(set(scores)) == len(scores) == len(levels) and np.isfinite(scores).all()
    ):
        raise ModelselError(f"scores must be a different number for each of {listing(levels)}")
    width = options.whole("how.many", len(levels) - 1, 1, len(levels) - 1)
    suffixes = tuple(_suffixes(name, levels))[:width]
    return Part(plain.label, plain.sources, "basis", tuple(levels), None, suffixes, name, scores)


def _name(given: Constants) -> str:
    name = CONTRASTS.get(given[0]) or given[0]
    if len(given) != 1 or name not in CONTRASTS.values():
        raise ModelselError(
            "the contrast must be Treatment, Sum, Helmert, Diff or Poly, or R's name for one; "
            "for weights of your own, write each column with ifelse()"
        )
    return name


def is_position(wanted: Constants, levels: tuple[str, ...]) -> bool:
    """Whether a number stands for a level's place, as it can only do where no level is one."""
    is_text = levels != LOGICAL and all(np.isnan(spelt_number(level)) for level in levels)
    return is_text and len(wanted) == 1 and isinstance(wanted[0], float)


def position(wanted: Constants, part: Part) -> int:
    """The place of a level that is named or, as in Python, counted from 0 or back from the end."""
    levels, text = part.levels, ", ".join(map(level_text, wanted))
    if is_position(wanted, levels) and wanted[0] in range(-len(levels), len(levels)):
        return int(wanted[0])
    if (at := int(Factor(np.zeros(1, dtype=int), (text,)).codes_in(levels)[0])) < 0:
        raise ModelselError(f"no row has the level {text!r}. {hint(text, levels)}")
    return at


def _suffixes(name: str, levels: list[str]) -> Iterator[str]:
    if name == "poly":
        yield from (".L", ".Q", ".C", *(f"^{k}" for k in range(4, len(levels))))
    elif name == "diff":
        yield from (f"{later}-{earlier}" for earlier, later in pairwise(levels))
    else:
        yield from map(str, range(1, len(levels)))


@lru_cache(maxsize=16)
def contrast_matrix(part: Part) -> Floats:
    """A row for each of the part's columns, with its value at each level."""
    import patsy

    others = {"sum": patsy.Sum(), "helmert": patsy.Helmert(), "diff": patsy.Diff()}
    coding = others.get(part.contrast) or patsy.Poly(part.scores or None)
    return coding.code_without_intercept(list(part.levels)).matrix.T[: len(part.suffixes)]


def comparison(part: Part, suffix: str) -> Comparison:
    """What a column of a factor compares. An ordered one is read by level, against the first."""
    if part.is_curve:
        return Comparison(suffix, part.levels[0])
    if part.reference is not None:
        return Comparison(suffix, part.reference)
    column = part.suffixes.index(suffix) + 1
    earlier, level = part.levels[:column], part.levels[column]
    if part.contrast == "sum":
        return Comparison(earlier[-1], "the average level")
    if part.contrast == "diff":
        return Comparison(level, earlier[-1])
    base = f"the average of {listing(earlier, most=3)}" if column > 1 else earlier[0]
    return Comparison(level, base, column + 1)
